// What long runs, sparse rows and many classes bring into play: refreshes, momentum, the cache, and warm
// starts.
#include "support/executors.hpp"
#include "support/files.hpp"
#include "support/optimality.hpp"
#include "support/svm_reference.hpp"
#include "support/synthetic_sets.hpp"

#include <gpuml/svm.cuh>

using namespace gpuml;
using namespace gpuml::testing;

namespace {

template <class Executor>
void check_true_gap(const Executor& exec, const svm::trained<>& result, const svm::formulation& form,
                    const matrix_view& x, const std::vector<double>& y) {
  const svm::scorer exact{exec, result.model, {precision::f64}};
  const optimality found = optimality_of(result, form, y, {}, exact.decision_values(x));
  CHECK(result.report.converged);
  CHECK(found.gap < 1e-3);
  CHECK(std::abs(found.objective / result.report.objective - 1) <= 1e-5);
}

}  // namespace

TEMPLATE_TEST_CASE("a long run ends within the tolerance in double, in any budget", "[svm]", cpu, gpu) {
  const std::size_t budget = GENERATE(std::size_t{0}, 1500_KiB);
  const auto exec = make_executor<TestType>(budget);
  const cluster_set set = clusters({budget == 0 && std::same_as<TestType, gpu> ? 12'000 : 2500, 40});
  CAPTURE(budget);
  const svm::c_svc classes{150};
  check_true_gap(make_executor<TestType>(), svm::train(exec, set.x, set.classes, svm::rbf{}, classes),
                 classes, set.x, set.classes);
  const svm::epsilon_svr values{20, 0.2};
  check_true_gap(make_executor<TestType>(), svm::train(exec, set.x, set.targets, svm::rbf{}, values), values,
                 set.x, set.targets);
}

TEMPLATE_TEST_CASE("momentum keeps both of nu-SVR's sums", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const index_t rows = std::same_as<TestType, gpu> ? 6000 : 1500;
  const cluster_set set = clusters({rows, 18});
  const auto [model, report] = svm::train(exec, set.x, set.targets, svm::rbf{}, svm::nu_svr{30, 0.3});
  double sums[2] = {};
  for (const double alpha : model.coefficients) sums[alpha > 0 ? 0 : 1] += std::abs(alpha);
  CHECK(report.converged);
  for (const double sum : sums) CHECK(std::abs(sum / (30 * 0.3 / 2 * static_cast<double>(rows)) - 1) < 1e-9);
}

TEMPLATE_TEST_CASE("sparse rows train to the optimum however little of their cache fits", "[svm][sanitize]",
                   cpu, gpu) {
  const int classes = GENERATE(2, 9);
  const auto [x, y] = documents({.rows = 1500, .classes = classes, .terms = 20'000});
  const svm::c_svc form{4};
  const double accuracy =
      svm::cross_validate(make_executor<TestType>(), x, y, svm::rbf{0.5}, form, 3).score.accuracy();
  for (const std::size_t budget : {std::size_t{0}, 24_MiB, 12_MiB}) {
    CAPTURE(classes, budget);
    const auto exec = make_executor<TestType>(budget);
    const svm::any_kernel kernel =
        budget == 24_MiB ? svm::any_kernel{svm::polynomial{2, 1, 0.5}} : svm::rbf{0.5};
    const svm::trained<> result = svm::train(exec, x, y, kernel, form);
    check_true_gap(make_executor<TestType>(), result, form, x, y);
    CHECK(svm::train(exec, x, y, kernel, form).model.coefficients == result.model.coefficients);
    CHECK(std::abs(svm::cross_validate(exec, x, y, svm::rbf{0.5}, form, 3).score.accuracy() - accuracy) <=
          2e-3);
    CHECK((budget == 0 || exec.memory().peak <= budget));
  }
}

TEMPLATE_TEST_CASE("folds with probabilities take many classes a slice at a time", "[svm]", cpu, gpu) {
  // Each class is a tight knot of its own, so every row has one right answer.
  constexpr int classes = 64;
  const dense_matrix<double> knots = random_rows(classes, 8, 1);
  dense_matrix<double> x = random_rows(index_t{18} * classes, 8, 2);
  std::vector<double> y(x.rows);
  for (index_t i = 0; i < std::ssize(x.values); ++i)
    x.values[i] = knots.values[i % (index_t{8} * classes)] + x.values[i] / 100;
  for (index_t row = 0; row < x.rows; ++row) y[row] = static_cast<double>(row % classes);
  REQUIRE(x.rows / 2 * classes * (classes - 1) / 2 > svm::detail::tuning::held_out_values);
  const bool probability = GENERATE(false, true);
  const auto exec = make_executor<TestType>();
  CHECK(svm::cross_validate(exec, x, y, svm::rbf{4}, svm::c_svc{4}, 2, {.probability = probability})
            .predictions == y);
}

TEMPLATE_TEST_CASE("a saved model warms a run on shuffled and added rows", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const cluster_set set = clusters({.rows = 2000, .features = 9, .classes = 3});
  const auto [before, after] =
      GENERATE(table<svm::formulation, svm::formulation>({{svm::c_svc{1}, svm::c_svc{1.1}},
                                                          {svm::nu_svc{0.4}, svm::nu_svc{0.4}},
                                                          {svm::epsilon_svr{}, svm::epsilon_svr{}}}));
  const std::vector<double>& y = is_regression(after.type) ? set.targets : set.classes;
  const scratch_folder folder;
  svm::save_libsvm(
      svm::train(exec, matrix_view(set.x).slice(0, 1980), {y.data(), 1980}, svm::rbf{}, before).model,
      folder.path("model"));

  dense_matrix<float> reversed{set.x.rows, 9};
  for (index_t row = set.x.rows; row-- > 0;)
    reversed.values.insert(reversed.values.end(), &set.x.values[9 * row], &set.x.values[9 * row] + 9);
  const std::vector<double> reversed_y(y.rbegin(), y.rend());
  const svm::model saved = svm::load_libsvm(folder.path("model"));
  const svm::training_report start = svm::warm_start_from(saved, reversed, reversed_y);
  const svm::training_report warm =
      svm::train(exec, reversed, reversed_y, svm::rbf{}, after, {.warm_start = &start}).report;
  const svm::training_report cold = svm::train(exec, reversed, reversed_y, svm::rbf{}, after).report;
  CAPTURE(after.type);
  CHECK(std::ssize(start.problems[0].rows) ==
        std::ranges::count_if(saved.coefficients.begin(),
                              saved.coefficients.begin() +
                                  (is_regression(after.type) ? saved.vector_count()
                                                             : saved.class_sizes[0] + saved.class_sizes[1]),
                              [](double alpha) { return alpha != 0; }));
  CHECK(std::abs(warm.objective / cold.objective - 1) <=
        (after.type == svm::model_type::nu_svc ? 1e-3 : 1e-5));
  CHECK(warm.iterations < cold.iterations);
}

TEMPLATE_TEST_CASE("a problem that starts from a sample of itself reaches the optimum", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  // Few rows lie near the boundary, which keeps so large a problem quick.
  const index_t rows = svm::detail::tuning::sampled_variables;
  dense_matrix<double> x = random_rows(rows, 2, 1);
  std::vector<double> y(rows);
  for (index_t row = 0; row < rows; ++row) {
    y[row] = static_cast<double>(row % 3 == 0);
    x.values[2 * row] += 0.99 * y[row];
  }
  const svm::c_svc form{1};
  check_true_gap(exec, svm::train(exec, x, y, svm::rbf{20}, form), form, x, y);
}
