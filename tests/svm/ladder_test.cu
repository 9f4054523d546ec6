// Every rung against double on hard models, and the choice among them.
#include "support/executors.hpp"
#include "support/svm_reference.hpp"
#include "support/synthetic_sets.hpp"

#include <gpuml/svm.cuh>

#include <catch2/generators/catch_generators_range.hpp>
#include <set>

using namespace gpuml;
using namespace gpuml::testing;

namespace {

using any_ladder = svm::detail::ladder<svm::detail::policies<>>;

void check_scores(const auto& exec, const svm::model& model, const matrix_view& rows) {
  const svm::scorer scorer{exec, model};
  const std::vector<double> expected = reference_decisions(model, rows);
  CAPTURE(scorer.method(), scorer.method(true));
  CHECK(relative_error(scorer.decision_values(rows), expected) <= 1e-5);
  if (is_classifier(model.type))
    CHECK(differences(scorer.predict(rows), reference_labels(model, expected)) == 0);
}

/// A seeded draw of the things that make a model hard.
struct hard_problem {
  svm::model model;
  dense_matrix<double> rows;

  template <class Executor>
  hard_problem(const Executor& exec, unsigned seed) {
    std::mt19937 random{seed};
    const auto one_of = [&](auto first, auto... rest) {
      return std::array{first, rest...}[random() % (1 + sizeof...(rest))];
    };
    const index_t features = one_of(3, 18, 40, 70, 300);
    const bool regression = seed % 3 == 0;
    const cluster_set set =
        clusters({.rows = 1200, .features = features, .classes = one_of(2, 2, 3, 11), .seed = seed});
    const double gamma = one_of(0.1, 1., 4.) / static_cast<double>(features);
    const svm::any_kernel kernels[] = {svm::rbf{gamma}, svm::polynomial{3, gamma, 1}, svm::rbf{gamma},
                                       svm::sigmoid{gamma / 4, -1}, svm::linear{}};
    const svm::any_kernel kernel = kernels[seed % 5];
    const bool is_rbf = kernel.type == svm::kernel_type::rbf;
    const double offset = is_rbf ? one_of(0., 1e4) : one_of(0., 1.);
    const double first_scale = is_rbf ? one_of(1., 30.) : 1;
    const double twin_distance = one_of(-1., 0., 1e-6);

    dense_matrix<double> x = to_dense(set.x);
    for (index_t i = 0; i < x.rows * features; ++i) {
      x.values[i] = offset + x.values[i] * (i % features == 0 ? first_scale : 1);
      if (twin_distance >= 0 && i / features % 4 == 1)
        x.values[i] = x.values[i - features] + twin_distance * scatter(i, 0);
    }
    const double c = one_of(1., 100., 1e5);
    const std::vector<double>& y = regression ? set.targets : set.classes;
    model = svm::train(exec, matrix_view(x).slice(0, 500), std::vector<double>(y.begin(), y.begin() + 500),
                       kernel, regression ? svm::formulation{svm::epsilon_svr{c}} : svm::c_svc{c},
                       {.max_iterations = 20'000})
                .model;
    rows = to_dense(matrix_view(x).slice(500, 700));
  }
};

}  // namespace

TEMPLATE_TEST_CASE("hard trained models keep the bound and their labels", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const unsigned seed = GENERATE(Catch::Generators::range(0U, on_gpu<TestType> ? 120U : 30U));
  CAPTURE(seed);
  const hard_problem problem{exec, seed};
  check_scores(exec, problem.model, problem.rows);
}

TEST_CASE("the ladder has no bulk double for a card whose double is slow", "[svm]") {
  using svm::detail::epilogue_type;
  using svm::detail::tile_path;
  const index_t features = GENERATE(8, 54, 784);
  const svm::detail::data_extent extent{
      .features = features, .reach = 5, .squared_norm = 3. * static_cast<double>(features)};
  const auto first_within = [&](const detail::device_properties& card, double tolerance) {
    const any_ladder choices{card, svm::rbf{1. / static_cast<double>(features)}, extent};
    for (const svm::detail::rung& each : choices.rungs(precision::f32)) {
      if (choices.value_error(each.error) <= tolerance) return each.format;
    }
    return svm::detail::tile_format{};
  };
  // T4, A10, L4, RTX 5090, and an A10 that runs an A100's code.
  for (const auto& [architecture, ratio] : {std::pair{75, 32}, {86, 64}, {89, 64}, {120, 64}, {80, 64}}) {
    const detail::device_properties card{40, 65'536, true, architecture, ratio};
    CAPTURE(features, architecture);
    CHECK(first_within(card, 1e-4).epilogue == epilogue_type::floats);
    CHECK(first_within(card, 1e-8).path == tile_path::slices);
    CHECK(first_within(card, 1e-8).epilogue == epilogue_type::float_pairs);
    CHECK(first_within(card, 1e-13).path == tile_path::f64);
  }
  for (const int architecture : {80, 90, 100}) {
    const detail::device_properties card{132, 232'448, true, architecture, 2};
    CHECK(first_within(card, 1e-8).epilogue == epilogue_type::doubles);
    CHECK(first_within(card, 1e-13).path == tile_path::tensor_f64);
  }
  CHECK(first_within({}, 1e-4).path == tile_path::f32);
}

TEST_CASE("a model climbs the ladder as its coefficients cancel more", "[svm][sanitize]") {
  const gpu exec = make_gpu();
  const auto [features, classes] = GENERATE(table<index_t, int>({{20, 2}, {100, 2}, {100, 12}, {1500, 2}}));
  const double gamma = 1. / static_cast<double>(features);
  const svm::any_kernel kernel =
      GENERATE_COPY(svm::any_kernel{svm::rbf{gamma}}, svm::any_kernel{svm::polynomial{2, gamma, 1}});
  const dense_matrix<double> rows = to_dense(clusters({.rows = 600, .features = features, .seed = 2}).x);
  std::set<std::string_view> methods;
  for (int step = 0; step <= 10; ++step) {
    const double gap = std::pow(6., -step);
    // Pairs of vectors that close in on each other, with opposite coefficients.
    dense_matrix<double> vectors = to_dense(clusters({index_t{2} * 7 * 12, features}).x);
    for (index_t i = 0; i < vectors.rows * features; ++i) {
      if (i / features % 2 == 1) vectors.values[i] = vectors.values[i - features] + gap * vectors.values[i];
    }
    svm::model model = random_model(kernel, vectors, classes);
    std::ranges::fill(model.class_sizes, vectors.rows / classes);
    std::ranges::fill(model.rho, 0);
    for (std::size_t i = 0; i < model.coefficients.size(); i += 2)
      model.coefficients[i + 1] = -model.coefficients[i];
    CAPTURE(features, classes, kernel.type, gap);
    check_scores(exec, model, rows);
    methods.insert(svm::scorer{exec, model}.method());
  }
  CHECK(methods.size() >= (uses_tensor_cores() ? 3 : 2));
}

TEST_CASE("a half and a byte serve between two slices and split halves", "[svm][sanitize]") {
  const gpu exec = make_gpu();
  const int classes = GENERATE(2, 7);
  std::set<std::string_view> methods;
  for (const index_t features : {128, 161, 700}) {
    dense_matrix<double> rows = random_rows(531, features, 1);
    rows.values[3 * features] = 4;  // beyond any headroom
    for (const double reach : {1., 4., 16.}) {
      const svm::model model = random_model(svm::rbf{reach / static_cast<double>(features)},
                                            random_rows(301, features, 2), classes);
      CAPTURE(features, classes, reach);
      check_scores(exec, model, rows);
      methods.insert(svm::scorer{exec, model}.method());
    }
  }
  CHECK(methods.contains("tensor f16 + int8") == uses_tensor_cores());
}

TEMPLATE_TEST_CASE("pixels take one exact slice, and rows off their grid are still right", "[svm][sanitize]",
                   cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const double step = GENERATE(1., 1. / 255);
  const auto pixels = [&](index_t count, unsigned seed) {
    dense_matrix<double> matrix = random_rows(count, 200, seed);
    for (double& value : matrix.values) value = static_cast<float>(std::floor(256 * value) * step);
    return matrix;
  };
  const double gamma = 0.02 / (255 * step * 255 * step);
  for (const svm::any_kernel& kernel : {svm::any_kernel{svm::rbf{gamma}}, {svm::polynomial{3, gamma, 0}}}) {
    const svm::model model = random_model(kernel, pixels(300, 1), 10);
    if (on_gpu<TestType> && uses_tensor_cores())
      CHECK(svm::scorer{exec, model}.method(true) == "tensor int8");
    dense_matrix<double> rows = pixels(700, 2);
    for (index_t row = 0; row < rows.rows; row += 3)
      rows.values[row * 200 + row % 200] += (row % 2 == 0 ? 0.4 : 300) * step;
    check_scores(exec, model, rows);
  }
}

TEMPLATE_TEST_CASE("outliers do not change the others' arithmetic", "[svm][sanitize]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const int classes = GENERATE(2, 4);
  dense_matrix<double> vectors = random_rows(400, 30, 1);
  dense_matrix<double> rows = random_rows(900, 30, 2);
  const std::string_view plain =
      svm::scorer{exec, random_model(svm::rbf{0.3}, vectors, classes)}.method(true);
  for (index_t i = 0; i < 6; ++i) {
    for (index_t j = 0; j < 30; ++j) {
      double& value = vectors.values[i * 61 * 30 + j];
      value *= i < 2 ? 1e9 : 1e3;
      rows.values[i * 100 * 30 + j] += value;
    }
  }
  const svm::model model = random_model(svm::rbf{0.3}, vectors, classes);
  CHECK(svm::scorer{exec, model}.method(true) == plain);
  check_scores(exec, model, rows);
  check_scores(exec, model, matrix_view(rows).slice(100, 1));
}

TEMPLATE_TEST_CASE("memory follows the size of a model with many classes", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const svm::model model = random_model(svm::rbf{2}, random_rows(900, 4, 1), 300);
  const svm::scorer scorer{exec, model};
  CHECK(exec.memory().current < 16_MiB);
  check_scores(exec, model, random_rows(70, 4, 2));
}

TEMPLATE_TEST_CASE("a model that exceeds the budget is streamed", "[svm][sanitize]", cpu, gpu) {
  const auto [kind, features, classes, is_linear] =
      GENERATE(table<data_kind, index_t, int, bool>({{data_kind::uniform, 70, 2, false},
                                                     {data_kind::uniform, 40, 5, false},
                                                     {data_kind::very_sparse, 2000, 3, false},
                                                     {data_kind::binary, 200, 2, false},
                                                     {data_kind::uniform, 900, 30, true}}));
  dense_matrix<double> vectors = random_rows(is_linear ? 100 : 6000, features, 1, kind);
  if (kind == data_kind::uniform) vectors.values[7] = 1e4;
  const svm::model model =
      random_model(is_linear ? svm::any_kernel{svm::linear{}} : svm::rbf{0.1}, vectors, classes);
  const dense_matrix<double> rows = random_rows(150, features, 2, kind);
  CAPTURE(kind, classes);

  std::size_t least = 0;
  try {
    const svm::scorer scorer{make_executor<TestType>(1000), model};
  } catch (const budget_error& error) {
    least = error.required();
  }
  REQUIRE(least < 1_MiB);
  for (const std::size_t budget : {least, 1_MiB}) {
    const auto exec = make_executor<TestType>(budget);
    check_scores(exec, model, matrix_view(rows).slice(0, budget == least ? 20 : 150));
    CHECK(exec.memory().peak <= budget);
    CHECK_FAILS((svm::scorer{exec, model}.reserve(1)), invalid_argument, "fits in the memory budget");
  }
}
