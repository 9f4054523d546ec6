// LIBLINEAR's -s 3 -B 1 -e 0.001 on the CPU executor's linear workloads. It has one thread, as they do.
#include "support/data_sets.hpp"

#include <linear.h>

namespace gpuml::bench::liblinear_peer {
namespace {

void train_liblinear(benchmark::State& state, labelled data, double least_accuracy) {
  const csr_matrix<double> x = to_csr(data.x);
  const auto features = static_cast<int>(x.columns + 1);
  std::vector<feature_node> nodes;
  nodes.reserve(x.values.size() + 2 * x.rows);
  std::vector<feature_node*> rows;
  for (index_t row = 0; row < x.rows; ++row) {
    rows.push_back(nodes.data() + nodes.size());
    for (index_t i = x.offsets[row]; i < x.offsets[row + 1]; ++i)
      nodes.push_back({x.indices[i] + 1, x.values[i]});
    nodes.insert(nodes.end(), {{features, 1}, {-1, 0}});
  }
  const problem posed{static_cast<int>(x.rows), features, data.y.data(), rows.data(), 1};
  parameter flags{};
  flags.solver_type = L2R_L1LOSS_SVC_DUAL;
  flags.eps = 1e-3;
  flags.C = 1;
  set_print_string_function([](const char*) {});
  model* fitted = nullptr;
  time_median(state, 1, [&] { fitted = train(&posed, &flags); });
  double right = 0;
  for (index_t row = 0; row < x.rows; ++row) right += predict(fitted, rows[row]) == data.y[row] ? 1 : 0;
  free_and_destroy_model(&fitted);
  expect(100 * right >= least_accuracy * static_cast<double>(x.rows), "only ", right,
         " training rows are right");
}

using benchmark::State;

const workload workloads[] = {
    {"liblinear/train/linear-a9a", [](State& state) { train_liblinear(state, sparse_set("svm/a9a"), 84.5); }},
    {"liblinear/train/linear-sparse",
     [](State& state) { train_liblinear(state, document_set({200'000}), 88.5); }},
};

}  // namespace
}  // namespace gpuml::bench::liblinear_peer
