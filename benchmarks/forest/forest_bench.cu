// Forest training and prediction. Each model must reach its score on the test rows.
#include "support/data_sets.hpp"

#include <gpuml/chunked/resident_matrix.hpp>

#include <gpuml/forest.cuh>

namespace gpuml::bench::trees {
namespace {

struct job {
  std::function<labelled(bool test)> data;
  forest::ensemble method;
  int max_depth;
  double micro_f1;
  double macro_f1;
};

std::function<labelled(bool)> text(const std::string& name) {
  return [name](bool test) { return sparse_set("text/" + name + (test ? ".test.svm" : ".train.svm")); };
}

labelled fashion(bool test) { return fashion_set(test ? "t10k" : "train"); }

labelled cover(bool test) { return cover_set(test, true); }

labelled clustered(bool test) {
  return cluster_set({.rows = test ? 100'000 : 1'000'000, .features = 28, .seed = test ? 2U : 1U});
}

labelled many_documents(bool test) {
  return document_set({.rows = test ? 20'000 : 500'000, .classes = 20, .seed = test ? 2U : 1U});
}

void check(benchmark::State& state, const job& given, const std::vector<double>& predicted,
           const std::vector<double>& y) {
  f1_scores scores;
  for (std::size_t row = 0; row < y.size(); ++row) scores.add(predicted[row], y[row]);
  state.counters["micro_f1"] = 100 * scores.micro();
  state.counters["macro_f1"] = 100 * scores.macro();
  expect(100 * scores.micro() >= given.micro_f1 && 100 * scores.macro() >= given.macro_f1,
         "the F1 scores are ", scores.micro(), " and ", scores.macro());
}

template <class Threshold = forest::random_threshold, class Executor>
void train(benchmark::State& state, const Executor& exec, const job& given, int runs,
           bool from_host = false) {
  const labelled data = given.data(false);
  const resident_matrix resident = from_host ? resident_matrix{} : resident_matrix{exec, data.x};
  forest::model model;
  time_median(state, runs, [&] {
    model = forest::train(exec, from_host ? data.x.view() : resident.view(), data.y,
                          forest::tree<Threshold>{.max_depth = given.max_depth}, given.method)
                .model;
  });
  state.counters["peak_bytes"] = static_cast<double>(exec.memory().peak);
  state.counters["trees"] = static_cast<double>(model.tree_count());
  state.counters["nodes"] = static_cast<double>(model.node_count());
  const labelled test = given.data(true);
  check(state, given, forest::predictor{exec, model}.predict(test.x), test.y);
}

void predict(benchmark::State& state, const job& given) {
  const gpu exec = make_gpu();
  const labelled data = given.data(false);
  const labelled test = given.data(true);
  const forest::predictor predictor{exec, forest::train(exec, data.x, data.y, {}, given.method).model};
  const resident_matrix rows{exec, test.x};
  buffer<double> labels{exec, std::ssize(test.y)};
  time_median(state, 15, [&] { predictor.predict(rows, labels); });
  check(state, given, labels.to_host(), test.y);
}

void regress(benchmark::State& state) {
  const gpu exec = make_gpu();
  const testing::cluster_set data = testing::clusters({.rows = 1'000'000, .features = 50});
  const resident_matrix rows{exec, data.x};
  const forest::tree<forest::random_threshold, forest::squared_error> limits{
      .min_leaf = 5, .candidates = forest::candidates::share(1. / 3)};
  forest::model model;
  time_median(state, 3,
              [&] { model = forest::train(exec, rows, data.targets, limits, forest::bagged{}).model; });
  const testing::cluster_set test = testing::clusters({.rows = 100'000, .features = 50, .seed = 2});
  const std::vector<double> found = forest::predictor{exec, model}.predict(test.x);
  const double mean =
      std::accumulate(test.targets.begin(), test.targets.end(), 0.) / static_cast<double>(found.size());
  agreement own;
  agreement constant;
  for (std::size_t row = 0; row < found.size(); ++row) {
    own.add(found[row], test.targets[row]);
    constant.add(mean, test.targets[row]);
  }
  const double explained = 1 - own.mean_squared_error() / constant.mean_squared_error();
  state.counters["r2"] = explained;
  expect(explained >= 0.77, "R2 is ", explained);
}

/// The first and the last rows' probabilities must be the CPU executor's.
void predict_dense(benchmark::State& state, const gpu& exec, const forest::model& model,
                   const matrix_view& x) {
  const forest::predictor predictor{exec, model};
  const resident_matrix rows{exec, x};
  const index_t classes = std::ssize(model.labels());
  buffer<float> probabilities{exec, x.rows * classes};
  time_median(state, 7, [&] { predictor.predict(rows, {.probabilities = probabilities}); });
  state.counters["nodes"] = static_cast<double>(model.node_count());
  const std::vector<float> found = probabilities.to_host();
  constexpr index_t checked = 5000;
  for (const index_t first : {index_t{0}, x.rows - checked}) {
    std::vector<float> expected(checked * classes);
    forest::predictor{cpu{}, model}.predict(x.slice(first, checked), {.probabilities = expected});
    expect(std::equal(expected.begin(), expected.end(), found.begin() + first * classes),
           "the probabilities differ");
  }
}

void predict_shallow(benchmark::State& state) {
  const gpu exec = make_gpu();
  const labelled data = cluster_set({.rows = 200'000, .features = 28});
  const forest::tree<forest::binned_threshold> limits{.max_depth = 8};
  predict_dense(state, exec, forest::train(exec, data.x, data.y, limits, forest::bagged{500}).model,
                cluster_set({.rows = 10'000'000, .features = 28, .seed = 2}).x);
}

void predict_deep(benchmark::State& state) {
  const gpu exec = make_gpu();
  const labelled data = cover(false);
  dense_matrix<float> all = to_dense<float>(data.x);
  const dense_matrix<float> rest = to_dense<float>(cover(true).x);
  all.values.insert(all.values.end(), rest.values.begin(), rest.values.end());
  all.rows += rest.rows;
  predict_dense(
      state, exec,
      forest::train(exec, data.x, data.y, forest::tree<forest::binned_threshold>{}, forest::bagged{}).model,
      all);
}

const job clusters_bagged{clustered, forest::bagged{}, 16, 90.8, 90.8};
const job clusters_few{clustered, forest::bagged{4}, 16, 80, 80};
const job cover_best{cover, forest::bagged{}, 0, 96.5, 90};
const job cover_extra{cover, forest::bagged{}, 0, 97, 90};
const job cover_few{cover, forest::bagged{10}, 0, 94, 88};
const job documents_bagged{many_documents, forest::bagged{}, 0, 75, 72};
const job news_shallow{text("20ng"), forest::boosted{.rounds = 200}, 4, 67, 64};
const job news_boosted{text("20ng"), forest::boosted{.rounds = 50}, 0, 79.9, 79.2};
const job reuters_boosted{text("reut90"), forest::boosted{.rounds = 50}, 0, 72, 25};
const job news_bagged{text("20ng"), forest::bagged{}, 0, 78, 77};
const job webkb_bagged{text("webkb"), forest::bagged{}, 0, 79, 57};
const job fashion_bagged{fashion, forest::bagged{}, 0, 87, 86.8};

using benchmark::State;

const workload workloads[] = {
    {"forest/clusters-1m",
     [](State& state) { train<forest::binned_threshold>(state, make_gpu(), clusters_bagged, 3); }},
    {"forest/few-trees",
     [](State& state) { train<forest::binned_threshold>(state, make_gpu(), clusters_few, 5); }},
    {"forest/cover-best",
     [](State& state) { train<forest::binned_threshold>(state, make_gpu(), cover_best, 3); }},
    {"forest/cover-exact",
     [](State& state) { train<forest::best_threshold>(state, make_gpu(), cover_best, 3); }},
    {"forest/cover-extra", [](State& state) { train(state, make_gpu(), cover_extra, 3); }},
    {"forest/regress", regress},
    {"forest/documents", [](State& state) { train(state, make_gpu(), documents_bagged, 1); }},
    {"forest/predict-shallow", predict_shallow},
    {"forest/predict-deep", predict_deep},
    {"forest/20ng-shallow", [](State& state) { train(state, make_gpu(), news_shallow, 5); }},
    {"forest/20ng-boosted", [](State& state) { train(state, make_gpu(), news_boosted, 3); }},
    {"forest/reut90-boosted", [](State& state) { train(state, make_gpu(), reuters_boosted, 3); }},
    {"forest/20ng-bagged", [](State& state) { train(state, make_gpu(), news_bagged, 5); }},
    {"forest/fashion", [](State& state) { train(state, make_gpu(), fashion_bagged, 3); }},
    {"forest/fashion-128m", [](State& state) { train(state, make_gpu(128_MiB), fashion_bagged, 1, true); }},
    {"forest/fashion-best",
     [](State& state) { train<forest::best_threshold>(state, make_gpu(), fashion_bagged, 3); }},
    {"forest/predict", [](State& state) { predict(state, news_boosted); }},
    {"cpu/forest/webkb", [](State& state) { train(state, cpu{{.threads = 1}}, webkb_bagged, 1, true); }},
    {"cpu/forest/cover",
     [](State& state) { train<forest::binned_threshold>(state, cpu{{.threads = 1}}, cover_few, 1, true); }},
};

}  // namespace
}  // namespace gpuml::bench::trees
