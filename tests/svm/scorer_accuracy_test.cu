// Every kernel, precision and layout against a float64 reference, at awkward sizes.
#include "support/executors.hpp"
#include "support/svm_reference.hpp"

#include <gpuml/svm.cuh>

using namespace gpuml;
using namespace gpuml::testing;

namespace {

std::vector<svm::any_kernel> kernels_for(index_t features) {
  const double gamma = 2. / static_cast<double>(features);
  return {svm::linear{}, svm::rbf{gamma}, svm::polynomial{3, gamma, 0.5}, svm::polynomial{9, gamma / 2, 0.75},
          svm::sigmoid{gamma, -0.5}};
}

template <class Executor>
void check_against_reference(const Executor& exec, const svm::model& model, const matrix_view& rows) {
  const svm::scorer scorer{exec, model};
  const std::vector<double> expected = reference_decisions(model, rows);
  CAPTURE(scorer.method());
  CHECK(relative_error(scorer.decision_values(rows), expected) <= 1e-5);
  CHECK(differences(scorer.predict(rows), reference_labels(model, expected)) == 0);
}

}  // namespace

TEMPLATE_TEST_CASE("every kernel, precision and layout matches float64", "[svm][sanitize]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const auto [kind, features] = GENERATE(table<data_kind, index_t>({{data_kind::uniform, 7},
                                                                    {data_kind::uniform, 29},
                                                                    {data_kind::uniform, 131},
                                                                    {data_kind::very_sparse, 333},
                                                                    {data_kind::binary, 100},
                                                                    {data_kind::binary, 300}}));
  const int classes = GENERATE(2, 5);
  const dense_matrix<double> rows = random_rows(531, features, 1, kind);
  std::vector<any_matrix> layouts{rows, to_dense<float>(rows), to_dense<float>(rows, order::column_major),
                                  to_csr(rows), to_csr<float>(rows)};
  if (kind == data_kind::binary) layouts.emplace_back(to_bits(rows));

  for (const svm::any_kernel& kernel : kernels_for(kind == data_kind::very_sparse ? 8 : features)) {
    const svm::model model = random_model(kernel, random_rows(301, features, 2, kind), classes);
    const std::vector<double> expected = reference_decisions(model, rows);
    for (const precision accuracy : {precision::f64, precision::f32, precision::fast}) {
      const svm::scorer scorer{exec, model, {accuracy}};
      for (const any_matrix& input : layouts) {
        CAPTURE(kind, features, classes, kernel.type, kernel.degree, accuracy, input.get().index(),
                scorer.method());
        CHECK(relative_error(scorer.decision_values(input), expected) <= tolerance_of(accuracy));
        CHECK(relative_error(scorer.decision_values(resident_matrix{exec, input.view().slice(0, 2)}),
                             {expected.begin(), expected.begin() + 2 * model.decision_count()}) <=
              10 * tolerance_of(accuracy));
      }
      if (accuracy != precision::fast)
        CHECK(differences(scorer.predict(rows), reference_labels(model, expected)) == 0);
    }
  }
}

TEMPLATE_TEST_CASE("each kind of model takes its tuned path", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const auto method = [&](const svm::any_kernel& kernel, index_t features, data_kind kind,
                          precision accuracy) {
    svm::model model = random_model(kernel, random_rows(300, features, 2, kind));
    // Sums that do not cancel, which could rightly send a model to f64.
    for (double& coefficient : model.coefficients) coefficient += 0.5;
    return std::string{svm::scorer{exec, model, {accuracy}}.method()};
  };
  const bool tensor = on_gpu<TestType> && uses_tensor_cores();
  for (const index_t features : {10, 30, 200}) {
    const double gamma = 4. / static_cast<double>(features);
    const char* expected = !tensor ? "f32" : features <= 64 ? "tensor split f16" : "tensor 2 x int8";
    CHECK(method(svm::rbf{gamma}, features, data_kind::uniform, precision::f32) == expected);
    CHECK(method(svm::polynomial{2, gamma, 0}, features, data_kind::uniform, precision::f32) == expected);
  }
  CHECK(method(svm::rbf{0.02}, 200, data_kind::uniform, precision::fast) == (tensor ? "tensor int8" : "f32"));
  CHECK(method(svm::rbf{0.02}, 200, data_kind::uniform, precision::f64).ends_with("f64"));
  CHECK(method(svm::rbf{0.02}, 200, data_kind::binary, precision::f32) == "bits");
  CHECK(method(svm::rbf{0.02}, 200, data_kind::very_sparse, precision::f32) == "sparse");
  CHECK(method(svm::rbf{0.02}, 200, data_kind::sparse, precision::f32)
            .starts_with(tensor ? "tensor" : "sparse"));
  CHECK(method(svm::linear{}, 200, data_kind::uniform, precision::f32) == "weight vector");
}

TEMPLATE_TEST_CASE("sizes around every tile boundary are right", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const auto [kind, features] = GENERATE(table<data_kind, index_t>({{data_kind::uniform, 3},
                                                                    {data_kind::uniform, 40},
                                                                    {data_kind::very_sparse, 90},
                                                                    {data_kind::binary, 33}}));
  const precision accuracy = GENERATE(precision::f32, precision::f64);
  const dense_matrix<double> rows = random_rows(1026, features, 3, kind);
  for (const index_t vectors : {1, 2, 31, 33, 63, 64, 65, 127, 128, 129, 255, 257, 1023, 1025}) {
    const svm::model model =
        random_model(svm::rbf{0.3}, random_rows(vectors, features, 4, kind), vectors % 2 == 0 ? 2 : 3);
    const svm::scorer scorer{exec, model, {accuracy}};
    const std::vector<double> expected = reference_decisions(model, rows);
    for (const index_t count : {0, 1, 3, 31, 32, 33, 511, 512, 513, 639, 640, 641, 767, 768, 769, 1025}) {
      CAPTURE(kind, features, vectors, count, scorer.method());
      // A handful of values has no meaningful relative error, so they stand in for the start of the whole.
      std::vector<double> found = expected;
      std::ranges::copy(scorer.decision_values(matrix_view(rows).slice(0, count)), found.begin());
      CHECK(relative_error(found, expected) <= tolerance_of(accuracy));
    }
  }
}

TEMPLATE_TEST_CASE("feature counts around every boundary are right", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  for (const index_t features : {0, 1, 4, 5, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 4100}) {
    for (const data_kind kind : {data_kind::uniform, data_kind::binary}) {
      CAPTURE(features, kind);
      const svm::rbf kernel{3. / static_cast<double>(features + 1)};
      check_against_reference(exec, random_model(kernel, random_rows(40, features, 5, kind)),
                              random_rows(520, features, 6, kind));
    }
  }
}

TEMPLATE_TEST_CASE("rows may be wider or narrower than the model", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const data_kind kind = GENERATE(data_kind::uniform, data_kind::very_sparse, data_kind::binary);
  for (const index_t features : {10, 100}) {
    for (const svm::any_kernel& kernel : kernels_for(100)) {
      const svm::model model = random_model(kernel, random_rows(50, features, 1, kind), 3);
      for (const index_t width : {features - 3, features + 1, features + 150}) {
        CAPTURE(kind, features, width, kernel.type);
        const dense_matrix<double> rows = random_rows(520, width, 2, kind);
        check_against_reference(exec, model, rows);
        check_against_reference(exec, model, to_csr(rows));
        check_against_reference(exec, model, matrix_view(rows).slice(7, 2));
      }
    }
  }
}

TEMPLATE_TEST_CASE("rows unlike the model's are still right", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  SECTION("real rows on a 0/1 model") {
    check_against_reference(exec, random_model(svm::rbf{0.1}, random_rows(90, 40, 1, data_kind::binary)),
                            random_rows(600, 40, 2));
  }
  SECTION("dense rows on a sparse model") {
    check_against_reference(exec,
                            random_model(svm::rbf{0.01}, random_rows(90, 200, 1, data_kind::very_sparse)),
                            random_rows(600, 200, 2));
  }
  SECTION("rows beyond the range of f16 and of float") {
    dense_matrix<double> rows = random_rows(600, 40, 2);
    rows.values[41] = 3e5;
    rows.values[4000] = -1e60;
    for (const svm::any_kernel& kernel :
         {svm::any_kernel{svm::rbf{0.1}}, {svm::sigmoid{0.05, -0.5}}, {svm::polynomial{2, 0.1, -1}}}) {
      check_against_reference(exec, random_model(kernel, random_rows(90, 40, 1)), rows);
    }
  }
}

TEMPLATE_TEST_CASE("raw data keeps its accuracy", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const index_t features = GENERATE(6, 50);
  const auto [offset, spread, gamma] = GENERATE(table<double, double, double>({{1e5, 1, 0.5},
                                                                               {1e9, 1, 0.5},
                                                                               {0, 1e-7, 5e13},
                                                                               {0, 1e7, 5e-15},
                                                                               {0, 1e20, 5e-41},
                                                                               {0, 300, 0.5},
                                                                               {0, 1e5, 0.5},
                                                                               {0, 1, 1e-7}}));
  CAPTURE(features, offset, spread, gamma);
  dense_matrix<double> vectors = random_rows(600, features, 1);
  dense_matrix<double> rows = random_rows(600, features, 2);
  for (std::size_t i = 0; i < rows.values.size(); ++i) {
    vectors.values[i] = offset + spread * vectors.values[i];
    rows.values[i] = vectors.values[i] + (rows.values[i] - 0.5) * std::min(spread, 0.5 / std::sqrt(gamma));
  }
  svm::model model = random_model(svm::rbf{gamma}, vectors);
  // Coefficients that add up to zero, as a trained model's do, cancel when gamma is tiny.
  for (std::size_t i = 0; i < model.coefficients.size(); i += 2)
    model.coefficients[i + 1] = -model.coefficients[i];
  model.rho = {0};
  check_against_reference(exec, model, rows);
}

TEMPLATE_TEST_CASE("a huge feature does not cancel on the sparse path", "[svm]", cpu, gpu) {
  dense_matrix<double> vectors = random_rows(80, 400, 1, data_kind::very_sparse);
  dense_matrix<double> rows = random_rows(80, 400, 2, data_kind::very_sparse);
  for (index_t i = 0; i < 80; ++i) vectors.values[i * 400] = rows.values[i * 400] = 1.7e9;
  check_against_reference(make_executor<TestType>(), random_model(svm::rbf{0.2}, vectors), to_csr(rows));
}

TEMPLATE_TEST_CASE("labels next to the boundary are those of float64", "[svm]", cpu, gpu) {
  const index_t features = GENERATE(5, 70);
  const dense_matrix<double> vectors = random_rows(200, features, 1);
  svm::model model = random_model(svm::rbf{3. / static_cast<double>(features)}, vectors);
  // Rows within 1e-9 of one point, which the boundary is moved through.
  dense_matrix<double> rows = random_rows(600, features, 2);
  for (double& value : rows.values) value = 0.3 + 1e-9 * (value - 0.5);
  const std::vector<double> centre(features, 0.3);
  model.rho[0] += reference_decisions(model, row_major(centre, 1, features))[0];

  const std::vector<double> expected = reference_labels(model, reference_decisions(model, rows));
  const svm::scorer scorer{make_executor<TestType>(), model};
  CHECK(!scorer.method(true).ends_with("f64"));
  CHECK(std::ranges::count(expected, 7) > 100);
  CHECK(std::ranges::count(expected, 4) > 100);
  CHECK(differences(scorer.predict(rows), expected) == 0);
}

TEMPLATE_TEST_CASE("features are scaled before scoring", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const auto [kind, features] =
      GENERATE(table<data_kind, index_t>({{data_kind::uniform, 9}, {data_kind::very_sparse, 120}}));
  const bool shifts = GENERATE(false, true);
  for (const svm::any_kernel& kernel : kernels_for(features)) {
    svm::model model = random_model(kernel, random_rows(70, features, 1, kind), 3);
    const dense_matrix<double> rows = random_rows(520, features + 2, 2, kind);
    dense_matrix<double> scaled = widened(rows, features);
    for (index_t j = 0; j < features; ++j) {
      model.scaling.offsets.push_back(shifts ? 0.01 * static_cast<double>(j % 7) : 0);
      model.scaling.factors.push_back(1.5 - 0.25 * static_cast<double>(j % 8));
      for (index_t i = 0; i < rows.rows; ++i) {
        double& value = scaled.values[i * features + j];
        value = (value - model.scaling.offsets[j]) * model.scaling.factors[j];
      }
    }
    const svm::scorer scorer{exec, model};
    const std::vector<double> expected = reference_decisions(model, scaled);
    CAPTURE(kind, shifts, kernel.type);
    CHECK(relative_error(scorer.decision_values(rows), expected) <= 1e-5);
    CHECK(relative_error(scorer.decision_values(to_csr(rows)), expected) <= 1e-5);
  }
}
