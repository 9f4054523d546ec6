// Scoring of trained models, whose coefficients cancel as random ones do not.
#include "support/scoring_problems.hpp"
#include "support/sweep.hpp"
#include "support/synthetic_sets.hpp"

#include <gpuml/svm.cuh>

#include <fstream>

namespace gpuml::bench::trained_scoring {
namespace {

using benchmark::State;

struct job {
  testing::cluster_shape training;
  index_t rows = 1'048'576;
  bool labels_only = false;
  bool regression = false;
  bool outliers = false;
};

void stretch_every(index_t period, dense_matrix<float>& x) {
  for (index_t row = 0; row < x.rows; row += period) {
    for (index_t j = 0; j < x.columns; ++j) x.values[row * x.columns + j] *= 1000;
  }
}

/// A model with rows on the device, and room there for the results.
class scoring {
 public:
  scoring(const gpu& exec, const svm::model& model, const matrix_view& rows, bool labels_only)
      : model_(model),
        rows_(rows),
        labels_only_(labels_only),
        scorer_(exec, model),
        resident_(exec, rows),
        results_(exec, rows.rows * (labels_only ? 1 : model.decision_count())) {}

  void operator()() {
    svm::outputs out;
    (labels_only_ ? out.labels : out.decision_values) = results_;
    scorer_.predict(resident_, out);
  }

  [[nodiscard]] std::string method() const { return std::string{scorer_.method(labels_only_)}; }
  [[nodiscard]] std::vector<float> results() const { return results_.to_host(); }

  /// Compares the first rows with the textbook formula, and returns the error.
  double check(index_t count) const {  // NOLINT(*-nodiscard)
    std::vector<double> expected = testing::reference_decisions(model_, rows_.slice(0, count));
    if (labels_only_) expected = testing::reference_labels(model_, expected);
    std::vector<float> found = results();
    found.resize(expected.size());
    const double error = testing::relative_error(found, expected);
    expect(error <= (labels_only_ ? 0 : 1e-5), "the relative error is ", error);
    return error;
  }

 private:
  const svm::model& model_;
  matrix_view rows_;
  bool labels_only_;
  svm::scorer<gpu> scorer_;
  resident_matrix resident_;
  buffer<float> results_;
};

void score_trained(State& state, const job& asked) {
  const gpu exec = make_gpu();
  testing::cluster_set training = testing::clusters(asked.training);
  testing::cluster_shape shape = asked.training;
  shape.rows = asked.rows;
  ++shape.seed;
  dense_matrix<float> rows = testing::clusters(shape).x;
  if (asked.outliers) {
    stretch_every(asked.training.rows / 4, training.x);
    stretch_every(1000, rows);
  }
  const svm::model model =
      asked.regression
          ? svm::train(exec, training.x, training.targets, svm::rbf{}, svm::epsilon_svr{10, 0.1}).model
          : svm::train(exec, training.x, training.classes, svm::rbf{}, svm::c_svc{10}).model;
  scoring call{exec, model, rows, asked.labels_only};
  time_median(state, 7, std::ref(call));
  call.check(128);

  const svm::scorer exact{exec, model, {precision::f64}};
  const std::vector<float> found = call.results();
  const double error =
      testing::relative_error(found, asked.labels_only ? exact.predict(rows) : exact.decision_values(rows));
  expect(error <= (asked.labels_only ? 0 : 1e-5), "the relative error over all rows is ", error);
  state.counters["error"] = error;
  state.counters["vectors"] = static_cast<double>(model.vector_count());
  state.SetLabel(call.method());

  // For peers/svm_trained.py.
  if (const std::string folder = testing::environment("GPUML_PEER_DIR"); !folder.empty()) {
    svm::save_libsvm(model, folder + "/model");
    const auto save = [&](const char* name, const std::vector<float>& values) {
      std::ofstream{folder + name}.write(reinterpret_cast<const char*>(values.data()),
                                         std::ssize(values) * 4);
    };
    save("/rows", rows.values);
    save("/results", found);
  }
}

/// The work is the kernel values times their features and classes, plus the pairs of classes
/// times 1,024.
class score_sweep {
 public:
  void run(State& state) {
    points_.move("features");
    for (const index_t features : {1, 4, 16, 17, 32, 33, 64, 65, 96, 97, 128, 129, 256, 512, 1024, 4096})
      add(features, synthetic(svm::rbf{0.5 / static_cast<double>(features)}, 4096, features), 1 << 26,
          features);
    points_.move("vectors");
    for (const index_t vectors : {10, 128, 129, 1000, 10'000, 100'000, 500'000})
      add(vectors, synthetic(svm::rbf{0.02}, vectors, 24), 1 << 25, 24);
    points_.move("kernel");
    for (const svm::any_kernel& kernel : {svm::any_kernel{svm::sigmoid{0.01, -1}},
                                          {svm::polynomial{3, 0.02, 1}},
                                          {svm::rbf{0.02}},
                                          {svm::linear{}}})
      add(static_cast<int>(kernel.type), synthetic(kernel, 8192, 48), 1 << 24, 48);
    points_.move("classes");
    for (const int classes : {2, 3, 4, 5, 9, 10, 20, 50, 100, 300, 1000})
      add(classes, synthetic(svm::rbf{0.02}, 8192, 48, classes), (1 << 24) / (1 + classes * classes / 4000),
          48, true);
    move_outliers();
    move_cost();
    move_density();
    points_.report(state);
  }

 private:
  static svm::model synthetic(const svm::any_kernel& kernel, index_t vectors, index_t features,
                              int classes = 2) {
    return testing::random_model(kernel, to_dense(testing::clusters({vectors, features}).x), classes);
  }

  void add(double point, const svm::model& model, const matrix_view& rows, double features,
           bool labels_only) {
    scoring call{exec_, model, rows, labels_only};
    const double values =
        static_cast<double>(model.vector_count()) * (features + static_cast<double>(model.class_count()));
    points_.add(
        point,
        static_cast<double>(rows.rows) * (values + 1024. * static_cast<double>(model.decision_count())),
        std::ref(call), call.method());
    call.check(4);
  }

  template <class Point>
  void add(Point point, const svm::model& model, index_t cells, index_t features, bool labels_only = false) {
    const dense_matrix<float> rows = testing::clusters({.rows = std::min<index_t>(cells / features, 1 << 19) /
                                                                (1 + model.vector_count() / 30'000),
                                                        .features = features,
                                                        .seed = 2})
                                         .x;
    add(static_cast<double>(point), model, rows, static_cast<double>(features), labels_only);
  }

  void move_outliers() {
    points_.move("outliers");
    for (const index_t period : {0, 10'000, 1000, 100}) {
      dense_matrix<float> vectors = testing::clusters({10'000, 48}).x;
      dense_matrix<float> rows = testing::clusters({.rows = 1 << 19, .features = 48, .seed = 2}).x;
      if (period > 0) {
        stretch_every(period, vectors);
        stretch_every(period, rows);
      }
      add(period > 0 ? 1 / static_cast<double>(period) : 0,
          testing::random_model(svm::rbf{0.02}, to_dense(vectors)), rows, 48, false);
    }
  }

  void move_cost() {
    points_.move("C");
    const testing::cluster_set training = testing::clusters({10'000, 48});
    for (const double c : {0.1, 1., 10., 100., 1e3, 1e4})
      add(c, svm::train(exec_, training.x, training.classes, svm::rbf{}, svm::c_svc{c}).model, 1 << 25, 48);
  }

  /// The work stays that of dense rows, so that this shows any density at which sparse rows are slower.
  void move_density() {
    points_.move("density");
    constexpr index_t features = 1024;
    const auto sparse_rows = [](index_t count, double density, std::uint64_t seed) {
      csr_matrix<float> rows{.columns = features};
      for (index_t row = 0; row < count; ++row, rows.end_row()) {
        testing::row_random random{seed, row};
        const auto gap = [&] {
          return static_cast<index_t>(std::log(1 - random.uniform()) / std::log1p(-density));
        };
        for (index_t j = gap(); j < features; j += 1 + gap())
          rows.push(j, static_cast<float>(random.uniform()));
      }
      return rows;
    };
    for (const double density : {1., 0.3, 0.1, 0.02, 0.007, 0.0055, 1e-3, 1e-4}) {
      const svm::rbf kernel{1 / (1 + density * features)};
      add(density, testing::random_model(kernel, to_dense(sparse_rows(2048, density, 1))),
          sparse_rows(16'384, density, 2), features, false);
    }
  }

  gpu exec_ = make_gpu();
  sweep points_{"sweep/score"};
};

workload trained_workload(const std::string& name, const job& asked) {
  return {name, [asked](State& state) { score_trained(state, asked); }};
}

const workload workloads[] = {
    trained_workload("score/d18", {{50'000, 18}}),
    trained_workload("score/d54", {{50'000, 54}}),
    trained_workload("score/d256", {{50'000, 256}}),
    trained_workload("score/d256-labels", {.training = {50'000, 256}, .labels_only = true}),
    trained_workload("score/svr", {.training = {50'000, 18}, .regression = true}),
    trained_workload("score/outliers", {.training = {50'000, 54}, .labels_only = true, .outliers = true}),
    trained_workload("score/classes-100",
                     {.training = {20'000, 64, 100, 0.4}, .rows = 131'072, .labels_only = true}),
    {"sweep/score", [](State& state) { score_sweep{}.run(state); }},
};

}  // namespace
}  // namespace gpuml::bench::trained_scoring
