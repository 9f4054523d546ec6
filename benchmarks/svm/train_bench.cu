// SVM training, Q rows and grid search.
#include "support/training_jobs.hpp"

namespace gpuml::bench::training {
namespace {

/// 1,024 rows that the cache does not hold.
void q_rows(benchmark::State& state, const labelled& data, double gamma) {
  const gpu exec = make_gpu();
  svm::q_matrix q{exec, resident_matrix{exec, data.x}, data.y, svm::rbf{gamma}};
  std::vector<int> ids(1024);
  int calls = 0;
  constexpr int runs = 13;
  time_median(state, runs, [&] {
    for (int i = 0; i < 1024; ++i) ids[i] = 31 * i + calls;
    ++calls;
    q.rows(ids);
  });
  expect(q.rows_computed() == index_t{1024} * calls, "some rows came from the cache");

  const dense_matrix<double> x = to_dense(data.x);
  const testing::kernel_function kernel = testing::reference_kernel(svm::rbf{gamma});
  std::vector<double> expected(x.rows);
  for (index_t j = 0; j < x.rows; ++j) {
    expected[j] = ((data.y[j] > 0) == (data.y[ids[1023]] > 0) ? 1 : -1) *
                  kernel(&x.values[ids[1023] * x.columns], &x.values[j * x.columns], x.columns);
  }
  state.counters["error"] = testing::relative_error(q.copy_rows({&ids[1023], 1}), expected);
  expect(state.counters["error"] <= 1e-5, "the relative error is ", state.counters["error"].value);
}

/// 25 points on a9a at once. `separately` is the time of 25 cross-validations, whose scores must agree.
void grid(benchmark::State& state) {
  const gpu exec = make_gpu();
  const labelled data = sparse_set("svm/a9a");
  std::vector<svm::grid_point<>> points;
  for (int c = -3; c <= 5; c += 2) {
    for (int gamma = -9; gamma <= -1; gamma += 2)
      points.push_back({svm::rbf{std::exp2(gamma)}, svm::c_svc{std::exp2(c)}});
  }
  svm::grid_result result;
  time_median(state, 3, [&] { result = svm::grid_search(exec, data.x, data.y, points); });
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < points.size(); ++i) {
    const agreement alone =
        svm::cross_validate(exec, data.x, data.y, points[i].kernel, points[i].formulation).score;
    expect(std::abs(alone.accuracy() - result.points[i].score.accuracy()) <= 1e-3, "point ", i,
           " scores differently alone");
  }
  state.counters["separately_ms"] =
      std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

const job a9a{[] { return sparse_set("svm/a9a"); }, svm::rbf{}, svm::c_svc{}, -11596.354818};
const job a9a_dense{[] { return dense_set("svm/a9a"); }, svm::rbf{}, svm::c_svc{}, -11596.354818};
const job a9a_hard{a9a.data, svm::rbf{0.5}, svm::c_svc{100}, -294310.709195};
const job cadata{[] { return dense_set("svm/cadata.scale.tr"); }, svm::rbf{1}, svm::epsilon_svr{1, 0.05},
                 -705.049937};
const job letter{[] { return dense_set("svm/letter.scale"); },   svm::rbf{4}, svm::c_svc{16}, -22903.2981,
                 [] { return dense_set("svm/letter.scale.t"); }, 97.96};
const job fashion{[] { return fashion_set("train"); },
                  svm::rbf{0.01},
                  svm::c_svc{10},
                  {},
                  [] { return fashion_set("t10k"); },
                  90};
const job waves{[] { return waves_set(500'000, 1); },
                svm::rbf{0.25},
                svm::c_svc{},
                {},
                [] { return waves_set(100'000, 2); },
                86};
const job news{[] { return text_set("text/20ng.train.svm"); }, svm::rbf{0.5}, svm::c_svc{4}, {},
               [] { return text_set("text/20ng.test.svm"); },  83.9};
const job cover{[] { return cover_set(false); }, svm::rbf{32}, svm::c_svc{32}, {},
                [] { return cover_set(true); },  96.2};
const job hard{[] { return cluster_set({100'000, 18}); }, svm::rbf{}, svm::c_svc{100}, {}};
const job million{[] { return cluster_set({1'000'000, 28}); }, svm::rbf{}, svm::c_svc{}, {}};
const job documents{[] { return document_set({70'000}); },
                    svm::rbf{0.5},
                    svm::c_svc{4},
                    {},
                    [] { return document_set({.rows = 50'000, .seed = 2}); },
                    88.5};
const job documents_20{[] { return document_set({40'000, 20}); }, svm::rbf{0.5}, svm::c_svc{4}, {}};
const job linear_dense{[] { return plane_set(1'000'000, 1); }, svm::linear{}, svm::c_svc{}, {},
                       [] { return plane_set(100'000, 2); },   88.3};
const job linear_sparse{
    [] { return document_set({200'000}); }, svm::linear{}, svm::c_svc{}, {}, documents.test, 88.5};
const job linear_a9a{a9a.data, svm::linear{}, svm::c_svc{}, {}, [] { return sparse_set("svm/a9a.t"); }, 85};

using benchmark::State;

const workload workloads[] = {
    {"q/a9a", [](State& state) { q_rows(state, bit_set("svm/a9a"), 1. / 123); }},
    {"q/fashion", [](State& state) { q_rows(state, fashion.data(), 0.01); }},
    {"train/linear-dense", [](State& state) { train(state, make_gpu(), linear_dense, 5); }},
    {"train/linear-sparse", [](State& state) { train(state, make_gpu(), linear_sparse, 3); }},
    {"train/cover", [](State& state) { train(state, make_gpu(), cover, 1); }},
    {"train/hard", [](State& state) { train(state, make_gpu(), hard, 3); }},
    {"train/clusters-1m", [](State& state) { train(state, make_gpu(), million, 3); }},
    {"train/documents", [](State& state) { train(state, make_gpu(), documents, 3); }},
    {"train/documents-20", [](State& state) { train(state, make_gpu(), documents_20, 3); }},
    {"train/a9a", [](State& state) { train(state, make_gpu(), a9a, 9); }},
    {"train/a9a-dense", [](State& state) { train(state, make_gpu(), a9a_dense, 9); }},
    {"train/a9a-hard", [](State& state) { train(state, make_gpu(), a9a_hard, 5); }},
    {"train/cadata", [](State& state) { train(state, make_gpu(), cadata, 9); }},
    {"train/letter", [](State& state) { train(state, make_gpu(), letter, 9); }},
    {"train/fashion", [](State& state) { train(state, make_gpu(), fashion, 3); }},
    {"train/waves", [](State& state) { train(state, make_gpu(), waves, 3); }},
    {"train/20ng", [](State& state) { train(state, make_gpu(), news, 3); }},
    {"train/fashion-128m", [](State& state) { train(state, make_gpu(128_MiB), fashion, 3, true); }},
    {"train/a9a-grid", grid},
    {"cpu/train/linear-a9a", [](State& state) { train(state, cpu{{.threads = 1}}, linear_a9a, 3); }},
    {"cpu/train/linear-sparse", [](State& state) { train(state, cpu{{.threads = 1}}, linear_sparse, 1); }},
    {"cpu/train/a9a", [](State& state) { train(state, cpu{{.threads = 1}}, a9a, 3); }},
    {"cpu/train/letter", [](State& state) { train(state, cpu{{.threads = 1}}, letter, 3); }},
};

}  // namespace
}  // namespace gpuml::bench::training
