// Times SVM training, and checks the model.
#pragma once

#include "support/data_sets.hpp"
#include "support/optimality.hpp"
#include "support/svm_reference.hpp"

#include <gpuml/svm.cuh>

namespace gpuml::bench::training {

struct job {
  std::function<labelled()> data;
  svm::any_kernel kernel;
  svm::formulation form;
  std::optional<double> objective;  ///< LIBSVM's, summed over the pairs, where it is known.
  std::function<labelled()> test = nullptr;
  double accuracy = 0;
};

/// The objective is checked against LIBSVM's where that is known, and always against the model itself: scored
/// in double, it must meet the stopping criterion and give the objective that was reported.
template <class Executor>
void check(benchmark::State& state, const Executor& exec, const job& given, const labelled& data,
           const svm::trained<>& result) {
  const svm::scorer scorer{exec, result.model, {precision::f64}};
  const testing::optimality found =
      testing::optimality_of(result, given.form, data.y, {}, scorer.decision_values(data.x));
  expect(result.report.converged && found.gap < 1e-3, "the gap is ", found.gap);
  for (const double expected : {found.objective, given.objective.value_or(found.objective)}) {
    expect(std::abs(result.report.objective / expected - 1) <= 1e-5, "the objective is ",
           result.report.objective, ", not ", expected);
  }
  if (given.test) {
    const labelled test = given.test();
    const double accuracy =
        100 - 100. * testing::differences(scorer.predict(test.x), test.y) / std::ssize(test.y);
    expect(std::abs(accuracy - given.accuracy) < 0.5, "the accuracy is ", accuracy);
    state.counters["accuracy"] = accuracy;
  }
  state.counters["vectors"] = static_cast<double>(result.model.vector_count());
  state.counters["steps"] = static_cast<double>(result.report.iterations);
}

template <class Executor>
void train(benchmark::State& state, const Executor& exec, const job& given, int runs,
           bool from_host = false) {
  const labelled data = given.data();
  const resident_matrix resident = from_host ? resident_matrix{} : resident_matrix{exec, data.x};
  svm::trained<> result;
  time_median(state, runs, [&] {
    result = svm::train(exec, from_host ? data.x.view() : resident.view(), data.y, given.kernel, given.form);
  });
  state.counters["peak_bytes"] = static_cast<double>(exec.memory().peak);
  check(state, Executor{}, given, data, result);
}

}  // namespace gpuml::bench::training
