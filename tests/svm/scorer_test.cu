// The scorer's behaviour: outputs, errors, memory and threads.
#include "support/executors.hpp"
#include "support/svm_reference.hpp"

#include <gpuml/svm.cuh>

#include <sys/mman.h>

using namespace gpuml;
using namespace gpuml::testing;

namespace {

svm::model small_model(int classes = 2, data_kind kind = data_kind::uniform, index_t features = 12) {
  return random_model(svm::rbf{0.5}, random_rows(150, features, 1, kind), classes);
}

}  // namespace

TEMPLATE_TEST_CASE("outputs may be of any type, on either side", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const svm::model model = small_model(3);
  const dense_matrix<double> rows = random_rows(700, 12, 2);
  const std::vector<double> expected = reference_decisions(model, rows);
  const resident_matrix resident{exec, rows};
  for (const matrix_view& input : {matrix_view(rows), resident.view()}) {
    buffer<int> labels{exec, 700};
    std::vector<float> decisions(2100);
    svm::scorer{exec, model}.predict(input, {.labels = labels, .decision_values = decisions});
    CHECK(differences(labels.to_host(), reference_labels(model, expected)) == 0);
    CHECK(relative_error(decisions, expected) <= 1e-5);
  }
}

TEMPLATE_TEST_CASE("a zero decision and tied votes follow LIBSVM", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const std::vector<double> row{1};
  const auto label = [&](svm::model_type type, std::vector<int> labels, std::vector<double> rho) {
    const std::vector<index_t> sizes(labels.size());
    const svm::model model{
        .type = type, .rho = std::move(rho), .labels = std::move(labels), .class_sizes = sizes};
    return svm::scorer{exec, model}.predict(row_major(row, 1, 1))[0];
  };
  CHECK(label(svm::model_type::c_svc, {5, 6}, {0}) == 6);
  CHECK(label(svm::model_type::c_svc, {5, 6, 7}, {-1, 1, -1}) == 5);
  CHECK(label(svm::model_type::c_svc, {9}, {}) == 9);
  CHECK(label(svm::model_type::one_class, {}, {0}) == -1);
  CHECK(label(svm::model_type::epsilon_svr, {}, {-2.5}) == 2.5);
}

TEMPLATE_TEST_CASE("a model from plain arrays has its bias, labels and Platt parameters", "[svm]", cpu, gpu) {
  const std::vector<float> vectors{1, 2, 3, 4};
  const std::vector<double> coefficients{-0.5, 0.25};
  const svm::model model = svm::make_model(svm::linear{}, row_major(vectors, 2, 2), coefficients, 1,
                                           {.positive_label = 8, .negative_label = 3, .platt = {{-2, 0.5}}});
  const svm::scorer scorer{make_executor<TestType>(), model};
  const std::vector<double> values{4, 9, -8, 9};
  const matrix_view rows = row_major(values, 2, 2);
  CHECK(scorer.decision_values(rows) == std::vector<double>{2, -1});
  CHECK(scorer.predict(rows) == std::vector<double>{8, 3});
  const double first = 1 / (1 + std::exp(-3.5));
  const double second = 1 / (1 + std::exp(2.5));
  CHECK(relative_error(scorer.probabilities(rows), {first, 1 - first, second, 1 - second}) < 1e-14);
}

TEMPLATE_TEST_CASE("a bad row is named, or reported in the status array", "[svm][sanitize]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const data_kind kind = GENERATE(data_kind::uniform, data_kind::very_sparse, data_kind::binary);
  svm::model model = small_model(2, kind, 70);
  if (GENERATE(false, true)) model.kernel = svm::linear{};
  const svm::scorer scorer{exec, model};
  const dense_matrix<double> clean = random_rows(900, 200, 2, kind);
  const std::vector<double> expected = scorer.predict(clean);

  dense_matrix<double> rows = clean;
  rows.values[611 * 200 + 3] = std::nan("");
  rows.values[800 * 200 + 199] = HUGE_VAL;
  CHECK_FAILS(scorer.predict(rows), row_error, "row 611 (counting from 0) holds a NaN");
  CHECK_FAILS(scorer.predict(to_csr(rows)), row_error, "row 611");
  CHECK_FAILS(scorer.predict(matrix_view(rows).slice(799, 2)), row_error, "row 1 ");

  std::vector<double> labels(900);
  std::vector<row_status> status(900, row_status::overflow);
  scorer.predict(rows, {.labels = labels, .status = status});
  CHECK(std::ranges::count(status, row_status::ok) == 898);
  CHECK((status[611] == row_status::not_finite && status[800] == row_status::not_finite));
  CHECK((std::isnan(labels[611]) && std::isnan(labels[800])));
  CHECK(differences(labels, expected) == 2);

  csr_matrix<double> sparse = to_csr(random_rows(900, 70, 3));
  std::swap(sparse.indices[70 * 5 + 1], sparse.indices[70 * 5 + 2]);
  CHECK_FAILS(scorer.predict(sparse), row_error, "row 5 (counting from 0) has CSR offsets or column indices");
  sparse.offsets[3] = index_t{1} << 40;
  CHECK_FAILS(scorer.predict(sparse), row_error, "row 2 ");
  CHECK(differences(scorer.predict(clean), expected) == 0);
}

TEMPLATE_TEST_CASE("a result that overflows is an error", "[svm]", cpu, gpu) {
  const svm::scorer scorer{make_executor<TestType>(),
                           random_model(svm::polynomial{35, 1, 0}, random_rows(20, 4, 1))};
  dense_matrix<double> rows = random_rows(600, 4, 2);
  rows.values[4] = 1e3;  // too large for float, but not for double
  CHECK_NOTHROW(scorer.predict(rows));
  rows.values[8] = 1e30;
  CHECK_FAILS(scorer.predict(rows), row_error, "row 2 (counting from 0) gives a result that overflows");
}

TEMPLATE_TEST_CASE("wrong arguments are named", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  svm::model model = small_model(3);
  const svm::scorer scorer{exec, model};
  const dense_matrix<double> rows = random_rows(4, 12, 2);
  std::vector<double> three(3);
  std::vector<int> twelve(12);
  CHECK_FAILS(scorer.predict(rows, three), invalid_argument, "labels has 3 elements, but 4 rows need 4");
  CHECK_FAILS(scorer.predict(rows, {.decision_values = twelve}), invalid_argument,
              "decision_values must be float or double");
  CHECK_FAILS(scorer.probabilities(rows), invalid_argument, "no class probabilities");
  svm::workspace unreserved;
  CHECK_FAILS(scorer.predict_async(rows, {}, unreserved), invalid_argument, "reserve");

  const auto prepare = [&](const auto& change) {
    svm::model changed = model;
    change(changed);
    return svm::scorer{exec, changed};
  };
  CHECK_FAILS(prepare([](svm::model& m) { m.rho.pop_back(); }), invalid_argument, "rho has 2 elements");
  CHECK_FAILS(prepare([](svm::model& m) { ++m.class_sizes[0]; }), invalid_argument, "class_sizes adds up");
  CHECK_FAILS(prepare([](svm::model& m) { m.coefficients[9] = HUGE_VAL; }), invalid_argument,
              "coefficients[9]");
  CHECK_FAILS(prepare([](svm::model& m) { m.kernel.gamma = -1; }), invalid_argument, "gamma");
  dense_matrix<double> vectors = to_dense(model.support_vectors);
  vectors.values[25] = std::nan("");
  CHECK_FAILS(prepare([&](svm::model& m) { m.support_vectors = vectors; }), invalid_argument,
              "support vector 2 holds a NaN");
}

TEMPLATE_TEST_CASE("the budget holds, and an error names the least that would do", "[svm]", cpu, gpu) {
  const auto [kind, features] = GENERATE(table<data_kind, index_t>({{data_kind::uniform, 12},
                                                                    {data_kind::uniform, 90},
                                                                    {data_kind::very_sparse, 300},
                                                                    {data_kind::binary, 50}}));
  const svm::model model = small_model(GENERATE(2, 4), kind, features);
  const dense_matrix<double> rows = random_rows(3001, features, 2, kind);
  const std::vector<double> expected = reference_decisions(model, rows);

  std::size_t least = 0;
  try {
    const svm::scorer refused{make_executor<TestType>(1000), model};
  } catch (const budget_error& error) {
    least = error.required();
  }
  REQUIRE(least > 1000);
  CHECK_THROWS_AS((svm::scorer{make_executor<TestType>(least - 1), model}), budget_error);
  for (const std::size_t budget : {least, least + 300_KiB, least + 2_MiB}) {
    const auto exec = make_executor<TestType>(budget);
    {
      const svm::scorer scorer{exec, model};
      CHECK(relative_error(scorer.decision_values(rows), expected) <= 1e-5);
      CHECK(differences(scorer.predict(to_csr(rows)), reference_labels(model, expected)) == 0);
    }
    CHECK(exec.memory().peak <= budget);
    CHECK(exec.memory().current == 0);
  }
}

TEMPLATE_TEST_CASE("memory follows the non-zeros, not the largest index", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>(4_MiB);
  const auto stretched = [](const dense_matrix<double>& rows) {
    csr_matrix<double> sparse = to_csr(rows);
    for (std::int32_t& index : sparse.indices) index *= 5'000'000;
    sparse.columns = max_columns;
    return sparse;
  };
  const dense_matrix<double> rows = random_rows(600, 400, 2, data_kind::very_sparse);
  for (const svm::any_kernel& kernel : {svm::any_kernel{svm::rbf{0.2}}, {svm::linear{}}}) {
    svm::model model = random_model(kernel, random_rows(200, 400, 1, data_kind::very_sparse), 3);
    const std::vector<double> expected = reference_decisions(model, rows);
    model.support_vectors = stretched(to_dense(model.support_vectors));
    CHECK(relative_error(svm::scorer{exec, model}.decision_values(stretched(rows)), expected) <= 1e-12);
  }
}

TEMPLATE_TEST_CASE("more than 2^31 elements are scored in constant memory", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  constexpr index_t features = 64;
  constexpr index_t rows = (index_t{1} << 25) + 1001;
  // Untouched pages read as zeros and take no memory.
  constexpr std::size_t bytes = rows * features * sizeof(float);
  void* pages =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(pages != MAP_FAILED);
  const std::shared_ptr<float> values{static_cast<float*>(pages), [](float* first) { munmap(first, bytes); }};
  const dense_matrix<double> tail = random_rows(2000, features, 2);
  std::ranges::copy(to_dense<float>(tail).values, values.get() + (rows - tail.rows) * features);

  const svm::model model = random_model(svm::rbf{0.05}, random_rows(4, features, 1));
  const svm::scorer scorer{exec, model};
  const matrix_view all = row_major(values.get(), rows, features);
  std::vector<float> decisions(rows);
  scorer.predict(all.slice(0, rows / 32), {.decision_values = {decisions.data(), rows / 32}});
  const std::size_t peak = exec.memory().peak;
  scorer.predict(all, {.decision_values = decisions});
  CHECK(exec.memory().peak == peak);
  CHECK(relative_error(std::vector<float>(decisions.end() - tail.rows, decisions.end()),
                       reference_decisions(model, tail)) <= 1e-5);
}

TEMPLATE_TEST_CASE("progress is reported, and can cancel", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>(1_MiB);
  const svm::scorer scorer{exec, small_model()};
  const dense_matrix<double> rows = random_rows(30'000, 12, 2);
  std::vector<int> labels(rows.rows);
  const std::size_t resident = exec.memory().current;
  CHECK_THROWS_AS(scorer.predict(rows, {.labels = labels}, [](const progress&) { return false; }), cancelled);
  CHECK(exec.memory().current == resident);

  std::vector<index_t> done;
  scorer.predict(rows, {.labels = labels}, [&](const progress& now) {
    done.push_back(now.done);
    return now.total == rows.rows;
  });
  CHECK(done.size() > 3);
  CHECK(std::ranges::is_sorted(done));
  CHECK(done.back() == rows.rows);
}

TEMPLATE_TEST_CASE("eight threads share a scorer, and get the same bytes", "[svm]", cpu, gpu) {
  const data_kind kind = GENERATE(data_kind::uniform, data_kind::very_sparse);
  const svm::scorer scorer{make_executor<TestType>(), small_model(4, kind, 100)};
  const dense_matrix<double> rows = random_rows(3000, 100, 2, kind);
  const std::vector<double> expected = scorer.decision_values(rows);
  std::vector<std::vector<double>> found(8);
  {
    std::vector<std::jthread> threads;
    threads.reserve(found.size());
    for (std::vector<double>& result : found)
      threads.emplace_back([&] { result = scorer.decision_values(rows); });
  }
  for (const std::vector<double>& result : found) CHECK(differences(result, expected) == 0);
}
