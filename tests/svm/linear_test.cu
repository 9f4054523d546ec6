// The linear solver, on problems that are too large for SMO to be tried first.
#include "support/commands.hpp"
#include "support/executors.hpp"
#include "support/optimality.hpp"
#include "support/svm_reference.hpp"
#include "support/synthetic_sets.hpp"

#include <gpuml/svm.cuh>

using namespace gpuml;
using namespace gpuml::testing;

namespace {

struct linear_set {
  dense_matrix<double> x;
  std::vector<double> y;
};

/// Values are exact in float.
linear_set plane_of(index_t rows, index_t features, std::uint64_t seed = 1) {
  const auto [x, classes] = plane(rows, features, seed);
  return {to_dense(x), classes};
}

linear_set awkward_set(const std::string& kind, std::uint64_t seed) {
  linear_set set = kind == "wide" ? plane_of(1100, 1300, seed) : plane_of(1500, 9, seed);
  const index_t width = set.x.columns;
  for (index_t row = 0; row < set.x.rows; ++row) {
    double* features = &set.x.values[row * width];
    if (kind == "separable") features[0] += 4 * set.y[row];
    if (kind == "duplicated") std::copy_n(&set.x.values[row % 100 * width], width, features);
    if (kind == "one-sided") set.y[row] = row % 500 == 7 ? 1 : -1;
    for (index_t j = 0; kind == "unscaled" && j < width; ++j)
      features[j] = static_cast<float>(features[j] * std::exp2(j - 4) + 3 * static_cast<double>(j));
  }
  return set;
}

std::string libsvm_text(const linear_set& set) {
  std::string text;
  for (index_t row = 0; row < set.x.rows; ++row, text += '\n') {
    detail::append(text, set.y[row]);
    for (index_t j = 0; j < set.x.columns; ++j)
      detail::append(text, ' ', j + 1, ':', set.x.values[row * set.x.columns + j]);
  }
  return text;
}

/// By the weight vectors, since a sum over the support vectors would be slow.
std::vector<double> linear_decisions(const svm::model& model, const matrix_view& rows) {
  const dense_matrix<double> weights = to_dense(svm::weight_vectors(model));
  const csr_matrix<double> x = to_csr(rows);
  std::vector<double> decisions;
  for (index_t row = 0; row < x.rows; ++row) {
    for (index_t pair = 0; pair < weights.rows; ++pair) {
      double sum = -model.rho[pair];
      for (index_t i = x.offsets[row]; i < x.offsets[row + 1]; ++i)
        sum += x.values[i] * weights.values[pair * weights.columns + x.indices[i]];
      decisions.push_back(sum);
    }
  }
  return decisions;
}

/// So few iterations can only have been Newton's.
void check_newton(const svm::trained<>& result, const svm::formulation& form, const matrix_view& x,
                  const std::vector<double>& y, const std::vector<double>& weights = {}) {
  const optimality found = optimality_of(result, form, y, weights, linear_decisions(result.model, x));
  CHECK(result.report.converged);
  CHECK(found.gap < 1e-3);
  CHECK(std::abs(found.objective / result.report.objective - 1) <= 1e-6);
  CHECK(result.report.iterations <= 150 * result.model.decision_count());
}

}  // namespace

TEMPLATE_TEST_CASE("linear models are LIBSVM's on awkward data", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const shell run;
  run.need("command -v svm-train", "LIBSVM");
  const std::string kind = GENERATE("plain", "separable", "duplicated", "unscaled", "one-sided", "wide");
  const linear_set set = awkward_set(kind, 3);
  const linear_set unseen = awkward_set(kind, 4);
  run.file(libsvm_text(set), "data");
  using test_case = std::pair<std::string, svm::formulation>;
  std::vector<test_case> cases{{"-c 0.5", svm::c_svc{0.5}},
                               {"-s 3 -c 0.125 -p 0.25", svm::epsilon_svr{0.125, 0.25}}};
  if (kind == "plain") {
    cases.insert(cases.end(), {{"-c 2 -w1 4", svm::c_svc{2, {{1, 4}}}},
                               {"-s 1 -n 0.5", svm::nu_svc{0.5}},
                               {"-s 4 -n 0.25", svm::nu_svr{1, 0.25}}});
  }
  if (kind == "unscaled") cases.emplace_back("-s 2 -n 0.25", svm::one_class{0.25});
  for (const auto& [flags, form] : cases) {
    CAPTURE(kind, flags);
    const std::string log = run.output("svm-train -t 0 ", flags, " data model");
    const double objective = std::stod(log.substr(log.find("obj = ") + 6));
    const auto [model, report] = svm::train(exec, set.x, set.y, svm::linear{}, form);
    // It prints six decimals.
    CHECK(std::abs(report.objective - objective) <=
          (form.type == svm::model_type::nu_svc ? 1e-3 : 1e-5) * std::abs(objective) + 1e-6);
    if (is_regression(form.type)) continue;
    const cpu host;
    const std::vector<double> labels =
        svm::scorer{host, svm::load_libsvm(run.path("model"))}.predict(unseen.x);
    CHECK(differences(svm::scorer{host, model}.predict(unseen.x), labels) <= 1);
  }
}

TEMPLATE_TEST_CASE("Newton's method reaches the optimum for any C and layout", "[svm][sanitize]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const auto [rows, features, c] = GENERATE(table<index_t, index_t, double>(
      {{5000, 1, 1}, {4099, 7, 0.01}, {6001, 33, 1e4}, {4500, 256, 0.1}, {8200, 257, 0.01}}));
  const linear_set set = plane_of(rows, features);
  const std::vector<any_matrix> layouts{set.x, to_dense<float>(set.x, order::column_major),
                                        to_csr<float>(set.x)};
  const any_matrix& host = layouts[features % 3];
  const resident_matrix resident{exec, host};
  std::vector<double> weights(rows);
  for (index_t row = 0; row < rows; ++row) weights[row] = 0.5 + static_cast<double>(row % 3);
  CAPTURE(features, c);
  check_newton(svm::train(exec, resident, set.y, svm::linear{}, svm::c_svc{c}), svm::c_svc{c}, host, set.y);
  const svm::epsilon_svr form{c, 0.3};
  check_newton(svm::train(exec, host, set.y, svm::linear{}, form, {.sample_weights = weights}), form, host,
               set.y, weights);
}

TEMPLATE_TEST_CASE("Newton's method takes raw features, bits and text", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  linear_set raw = plane_of(6000, 6);
  for (index_t i = 0; i < std::ssize(raw.x.values); ++i)
    raw.x.values[i] = (raw.x.values[i] + 5) * std::pow(10., i % 6 - 2);
  check_newton(svm::train(exec, raw.x, raw.y, svm::linear{}), svm::c_svc{}, raw.x, raw.y);

  const bit_matrix bits = to_bits(random_rows(6000, 70, 1, data_kind::binary));
  check_newton(svm::train(exec, bits, raw.y, svm::linear{}), svm::c_svc{}, bits, raw.y);

  const auto [words, classes] = documents({.rows = 13'000, .classes = 3, .terms = 4000});
  const resident_matrix resident{exec, words};
  const svm::trained<> result = svm::train(exec, resident, classes, svm::linear{});
  check_newton(result, svm::c_svc{}, words, classes);
  CHECK(svm::train(exec, words, classes, svm::linear{}).model.coefficients == result.model.coefficients);
}

TEMPLATE_TEST_CASE("the linear solver streams rows that exceed the budget", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>(2_MiB);
  const index_t features = GENERATE(90, 300);
  const linear_set set = plane_of(9000, features);
  const svm::c_svc form{0.01};
  check_newton(svm::train(exec, set.x, set.y, svm::linear{}, form), form, set.x, set.y);
  CHECK(exec.memory().peak <= 2_MiB);
}

TEMPLATE_TEST_CASE("linear folds, grids and probabilities agree with SMO's", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const cluster_set set = clusters({.rows = 4000, .features = 5, .classes = 3});
  const svm::polynomial same{1, 1, 0};  // which only SMO solves
  const auto grid = [&](const svm::any_kernel& kernel) {
    return svm::grid_search(
        exec, set.x, set.classes,
        std::vector<svm::grid_point<>>{{kernel, svm::c_svc{0.3}}, {kernel, svm::c_svc{0.01}}}, 3);
  };
  const svm::grid_result found = grid(svm::linear{});
  const svm::grid_result expected = grid(same);
  for (int i = 0; i < 2; ++i)
    CHECK(std::abs(found.points[i].score.accuracy() - expected.points[i].score.accuracy()) <= 2e-3);

  const auto probabilities = [&](const svm::any_kernel& kernel) {
    return svm::scorer{
        exec, svm::train(exec, set.x, set.classes, kernel, svm::c_svc{0.1}, {.probability = true}).model}
        .probabilities(set.x);
  };
  CHECK(relative_error(probabilities(svm::linear{}), probabilities(same)) < 2e-3);
}

TEMPLATE_TEST_CASE("a linear problem can be capped, cancelled and warmed", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const linear_set set = plane_of(5000, 12);
  const auto train = [&](const svm::train_options& options) {
    return svm::train(exec, set.x, set.y, svm::linear{}, svm::c_svc{}, options);
  };
  CHECK_THROWS_AS(train({.progress = [](const progress&) { return false; }}), cancelled);
  CHECK(exec.memory().current == 0);

  const svm::trained<> capped = train({.max_iterations = 3});
  const optimality found =
      optimality_of(capped, svm::c_svc{}, set.y, {}, linear_decisions(capped.model, set.x));
  CHECK((!capped.report.converged && capped.report.iterations == 3 && std::isfinite(found.gap)));

  const svm::trained<> cold = train({});
  const svm::trained<> warm = train({.warm_start = &cold.report});
  check_newton(warm, svm::c_svc{}, set.x, set.y);
  CHECK(warm.report.iterations < cold.report.iterations);
}

TEST_CASE("a linear model's weight vectors give its decision values", "[svm]") {
  const dense_matrix<double> rows = random_rows(40, 90, 1, GENERATE(data_kind::uniform, data_kind::sparse));
  const svm::model model = random_model(svm::linear{}, rows, 4);
  CHECK(relative_error(linear_decisions(model, rows), reference_decisions(model, rows)) < 1e-12);
  CHECK_FAILS(svm::weight_vectors(random_model(svm::rbf{1}, rows)), invalid_argument, "only a linear model");
}
