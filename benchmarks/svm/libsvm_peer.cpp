// LIBSVM on the CPU executor's workloads. It has one thread, as they do.
#include "support/scoring_problems.hpp"

#include <gpuml/io/libsvm.hpp>
#include <gpuml/svm/model_file.hpp>

#include <libsvm/svm.h>

namespace gpuml::bench {
namespace {

struct libsvm_rows {
  std::vector<std::vector<svm_node>> nodes;
  std::vector<double> labels;

  explicit libsvm_rows(const std::string& name) : libsvm_rows(io::read_libsvm(data_file(name))) {}

  explicit libsvm_rows(const io::dataset<csr_matrix<double>>& data) : labels(data.y) {
    const csr_matrix<double>& x = data.x;
    for (index_t row = 0; row < x.rows; ++row) {
      std::vector<svm_node>& items = nodes.emplace_back();
      for (index_t i = x.offsets[row]; i < x.offsets[row + 1]; ++i)
        items.push_back({x.indices[i] + 1, x.values[i]});
      items.push_back({-1, 0});
    }
  }
};

void score(benchmark::State& state, const std::optional<std::string>& model_file, const std::string& data,
           int right) {
  svm_model* model = svm_load_model(available(model_file).c_str());
  const libsvm_rows rows{data};
  int found = 0;
  time_median(state, 1, [&] {
    for (std::size_t i = 0; i < rows.nodes.size(); ++i)
      found += svm_predict(model, rows.nodes[i].data()) == rows.labels[i] ? 1 : 0;
  });
  svm_free_and_destroy_model(&model);
  expect(found == right, found, " labels are right, not ", right);
}

void score_fraud(benchmark::State& state) {
  const problem job{fraud_sample};
  const std::string path = testing::build_folder() / "fraud.model";
  svm::save_libsvm(job.model, path);
  svm_model* model = svm_load_model(path.c_str());
  const libsvm_rows rows{{to_csr(job.rows)}};
  std::vector<double> decisions(job.rows.rows);
  time_median(state, 3, [&] {
    for (index_t i = 0; i < job.rows.rows; ++i)
      svm_predict_values(model, rows.nodes[i].data(), &decisions[i]);
  });
  svm_free_and_destroy_model(&model);
  job.check(state, {decisions.begin(), decisions.end()});
}

void train(benchmark::State& state, const std::string& data, double c, double gamma, int vectors) {
  libsvm_rows rows{data};
  std::vector<svm_node*> starts;
  starts.reserve(rows.nodes.size());
  for (std::vector<svm_node>& row : rows.nodes) starts.push_back(row.data());
  const svm_problem problem{static_cast<int>(starts.size()), rows.labels.data(), starts.data()};
  svm_parameter parameters{};
  parameters.kernel_type = RBF;
  parameters.gamma = gamma;
  parameters.C = c;
  parameters.cache_size = 4000;
  parameters.eps = 1e-3;
  parameters.shrinking = 1;
  svm_set_print_string_function([](const char*) {});
  svm_model* model = nullptr;
  time_median(state, 1, [&] { model = svm_train(&problem, &parameters); });
  const int found = svm_get_nr_sv(model);
  svm_free_and_destroy_model(&model);
  expect(std::abs(found - vectors) <= vectors / 50, "there are ", found, " support vectors");
}

using benchmark::State;

const workload workloads[] = {
    {"libsvm/train/a9a", [](State& state) { train(state, "svm/a9a", 1, 1. / 123, 11958); }},
    {"libsvm/train/letter", [](State& state) { train(state, "svm/letter.scale", 16, 4, 8883); }},
    {"libsvm/score/fraud", score_fraud},
    {"libsvm/score/a9a",
     [](State& state) {
       score(state, testing::find_libsvm_model("a9a_default", "a9a", ""), "svm/a9a.t", 13809);
     }},
    {"libsvm/score/letter",
     [](State& state) {
       score(state, testing::find_libsvm_model("letter_rbf", "letter.scale", "-c 16 -g 4"),
             "svm/letter.scale.t", 4898);
     }},
};

}  // namespace
}  // namespace gpuml::bench
