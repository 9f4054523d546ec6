// LIBSVM on the CPU executor's workloads. It has one thread, as they do.
#include "support/harness.hpp"

#include <gpuml/io/libsvm.hpp>

#include <libsvm/svm.h>

namespace gpuml::bench {
namespace {

struct libsvm_rows {
  std::vector<std::vector<svm_node>> nodes;
  std::vector<double> labels;

  explicit libsvm_rows(const std::string& name) {
    auto [x, y] = io::read_libsvm(data_file(name));
    labels = std::move(y);
    for (index_t row = 0; row < x.rows; ++row) {
      std::vector<svm_node>& items = nodes.emplace_back();
      for (index_t i = x.offsets[row]; i < x.offsets[row + 1]; ++i) items.push_back({x.indices[i] + 1, x.values[i]});
      items.push_back({-1, 0});
    }
  }
};

void score(benchmark::State& state, const std::optional<std::string>& model_file, const std::string& data, int right) {
  svm_model* model = svm_load_model(available(model_file).c_str());
  const libsvm_rows rows{data};
  int found = 0;
  time_median(state, 1, [&] {
    for (std::size_t i = 0; i < rows.nodes.size(); ++i) found += svm_predict(model, rows.nodes[i].data()) == rows.labels[i] ? 1 : 0;
  });
  svm_free_and_destroy_model(&model);
  expect(found == right, found, " labels are right, not ", right);
}

using benchmark::State;

const workload workloads[] = {
    {"libsvm/score/a9a", [](State& state) { score(state, testing::find_libsvm_model("a9a_default", "a9a", ""), "svm/a9a.t", 13809); }},
    {"libsvm/score/letter", [](State& state) {
       score(state, testing::find_libsvm_model("letter_rbf", "letter.scale", "-c 16 -g 4"), "svm/letter.scale.t", 4898);
     }},
};

}  // namespace
}  // namespace gpuml::bench
