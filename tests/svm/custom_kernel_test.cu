// A user's own kernels, on every path that they can take.
#include "support/executors.hpp"
#include "support/optimality.hpp"
#include "support/svm_reference.hpp"

#include <gpuml/svm.cuh>

using namespace gpuml;
using namespace gpuml::testing;

namespace {

struct cauchy {
  double width;

  template <class T>
  GPUML_INLINE T of_squared_distance(T distance) const {
    return 1 / (1 + distance / static_cast<T>(width));
  }
};

struct laplacian {
  double gamma;

  template <class T>
  GPUML_INLINE T term(T a, T b) const {
    return math::abs(a - b);
  }

  template <class T>
  GPUML_INLINE T of_sum(T sum) const {
    return math::exp(static_cast<T>(-gamma) * sum);
  }
};

double plain_laplacian(const double* x, const double* y, index_t width) {
  double distance = 0;
  for (index_t j = 0; j < width; ++j) distance += std::abs(x[j] - y[j]);
  return std::exp(-0.1 * distance);
}

static_assert(svm::distance_kernel<cauchy> && svm::termwise_kernel<laplacian> && !svm::kernel_policy<int>);

}  // namespace

TEMPLATE_TEST_CASE("a user's distance kernel keeps its accuracy on far-apart clusters", "[svm]", cpu, gpu) {
  dense_matrix<double> vectors = random_rows(400, 24, 1);
  dense_matrix<double> rows = random_rows(3000, 24, 2);
  for (dense_matrix<double>* matrix : {&vectors, &rows}) {
    for (std::size_t i = 0; i < matrix->values.size(); ++i) matrix->values[i] += i / 24 % 2 == 0 ? 100 : -100;
  }
  const auto model = random_model(cauchy{0.5}, vectors);
  const kernel_function plain = [](const double* x, const double* y, index_t width) {
    double distance = 0;
    for (index_t j = 0; j < width; ++j) distance += (x[j] - y[j]) * (x[j] - y[j]);
    return 1 / (1 + distance / 0.5);
  };
  const svm::scorer scorer{make_executor<TestType>(), model};
  CHECK(relative_error(scorer.decision_values(rows), reference_decisions(model, rows, plain)) < 1e-5);
}

TEMPLATE_TEST_CASE("a user's kernels match float64", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const auto [kind, features] = GENERATE(table<data_kind, index_t>({{data_kind::uniform, 9},
                                                                    {data_kind::uniform, 70},
                                                                    {data_kind::very_sparse, 200},
                                                                    {data_kind::binary, 50}}));
  const dense_matrix<double> rows = random_rows(600, features + 9, 2, kind);
  const auto check = [&, vectors = random_rows(150, features, 1, kind)](const auto& kernel,
                                                                        const kernel_function& plain) {
    const auto model = random_model(kernel, vectors, 3);
    const std::vector<double> expected = reference_decisions(model, rows, plain);
    for (const precision accuracy : {precision::f64, precision::f32}) {
      const svm::scorer scorer{exec, model, {accuracy}};
      CAPTURE(vectors.columns, scorer.method());
      CHECK(relative_error(scorer.decision_values(rows), expected) <= tolerance_of(accuracy));
      CHECK(differences(scorer.predict(to_csr(rows)), reference_labels(model, expected)) == 0);
    }
  };
  check(cauchy{2}, [](const double* x, const double* y, index_t width) {
    double distance = 0;
    for (index_t j = 0; j < width; ++j) distance += (x[j] - y[j]) * (x[j] - y[j]);
    return 1 / (1 + distance / 2);
  });
  check(laplacian{0.1}, plain_laplacian);
}

TEMPLATE_TEST_CASE("a user's kernel trains to the optimum", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const dense_matrix<double> rows = random_rows(400, 90, 2, GENERATE(data_kind::uniform, data_kind::sparse));
  const std::vector<double> y = random_rows(400, 1, 3, data_kind::binary).values;
  const auto result = svm::train(exec, rows, y, laplacian{0.1});
  const optimality found =
      optimality_of(result, {}, y, {}, reference_decisions(result.model, rows, plain_laplacian));
  CHECK(found.gap < 1.25e-3);
  CHECK(std::abs(found.objective / result.report.objective - 1) <= 1e-5);

  const double value = plain_laplacian(rows.values.data(), rows.values.data() + 90, 90);
  CHECK(std::abs(svm::q_matrix{exec, rows, {}, laplacian{0.1}}.copy_rows(std::vector{0})[1] / value - 1) <=
        1e-5);
}
