// Training, judged by the optimality conditions and by what equivalent problems must share.
#include "support/executors.hpp"
#include "support/optimality.hpp"
#include "support/svm_reference.hpp"

#include <gpuml/svm.cuh>

using namespace gpuml;
using namespace gpuml::testing;

namespace {

/// Classes that overlap, and that follow the features.
std::vector<double> noisy_classes(const dense_matrix<double>& rows, int classes) {
  std::mt19937 random{5};
  std::vector<double> labels(rows.rows);
  for (index_t row = 0; row < rows.rows; ++row) {
    double sum = 0;
    for (index_t j = 0; j < rows.columns; ++j)
      sum += rows.values[row * rows.columns + j] * (j % 2 == 0 ? 1 : -1);
    labels[row] = static_cast<double>(
        (random() % 8 == 0 ? random() : static_cast<unsigned>(std::floor(sum) + 1000)) % classes);
  }
  return labels;
}

void check_optimal(const svm::trained<>& result, const svm::formulation& form, const matrix_view& x,
                   const std::vector<double>& y, const std::vector<double>& weights = {}) {
  const optimality found = optimality_of(result, form, y, weights, reference_decisions(result.model, x));
  CHECK(result.report.converged);
  CHECK(found.gap < 1e-3);
  CHECK(std::abs(found.objective / result.report.objective - 1) <= 1e-5);
}

bool near(double a, double b, double tolerance = 1e-5) { return std::abs(a - b) <= tolerance * std::abs(b); }

dense_matrix<double> gram_matrix(const dense_matrix<double>& rows, const svm::any_kernel& kernel) {
  const kernel_function value = reference_kernel(kernel);
  dense_matrix<double> gram{rows.rows, rows.rows};
  for (index_t i = 0; i < rows.rows * rows.rows; ++i) {
    gram.values.push_back(value(&rows.values[i / rows.rows * rows.columns],
                                &rows.values[i % rows.rows * rows.columns], rows.columns));
  }
  return gram;
}

template <class Job>
std::size_t least_budget(const Job& job) {
  try {
    job(1000);
  } catch (const budget_error& error) {
    return error.required();
  }
  return 0;
}

}  // namespace

TEMPLATE_TEST_CASE("every kernel and layout trains to the optimum", "[svm][sanitize]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const auto [kind, features] = GENERATE(table<data_kind, index_t>({{data_kind::uniform, 7},
                                                                    {data_kind::uniform, 30},
                                                                    {data_kind::uniform, 70},
                                                                    {data_kind::sparse, 300},
                                                                    {data_kind::binary, 150}}));
  const dense_matrix<double> rows = random_rows(301, features, 1, kind);
  const std::vector<double> y = noisy_classes(rows, 3);
  std::vector<any_matrix> layouts{rows, to_dense<float>(rows, order::column_major), to_csr<float>(rows)};
  if (kind == data_kind::binary) layouts.emplace_back(to_bits(rows));
  const double gamma = kind == data_kind::sparse ? 0.2 : 1. / static_cast<double>(features);
  std::size_t turn = 0;
  for (const svm::any_kernel& kernel : {svm::any_kernel{svm::rbf{gamma}},
                                        {svm::linear{}},
                                        {svm::polynomial{2, gamma, 1}},
                                        {svm::sigmoid{gamma, -1}}}) {
    for (const svm::formulation& form : {svm::formulation{svm::c_svc{0.5}}, {svm::epsilon_svr{0.25, 0.2}}}) {
      const any_matrix& host = layouts[turn++ % layouts.size()];
      const resident_matrix resident{exec, host};
      const precision accuracy = turn % 5 == 0 ? precision::f64 : precision::f32;
      CAPTURE(kind, features, kernel.type, form.type, turn);
      check_optimal(svm::train(exec, turn / 2 % 2 == 0 ? host.view() : resident.view(), y, kernel, form,
                               {.precision = accuracy}),
                    form, rows, y);
    }
  }
}

TEMPLATE_TEST_CASE("sizes around the working set's train to the optimum", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const index_t count = GENERATE(2, 3, 31, 33, 127, 128, 129, 513, 1023, 1024, 1025, 4097);
  const dense_matrix<double> rows = random_rows(count, 5, 2);
  std::vector<double> y = noisy_classes(rows, 2);
  y[0] = 1 - y[1];
  CAPTURE(count);
  const svm::c_svc form{8};
  check_optimal(svm::train(exec, rows, y, svm::rbf{2}, form, {.shrinking = GENERATE(true, false)}), form,
                rows, y);
}

TEMPLATE_TEST_CASE("offset data and a large C train to the optimum", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  dense_matrix<double> rows = random_rows(400, 6, 2);
  const std::vector<double> y = noisy_classes(rows, 2);
  const double plain = svm::train(exec, rows, y, svm::rbf{1}, svm::c_svc{4}).report.objective;
  for (double& value : rows.values) value += 1e7;
  CHECK(near(svm::train(exec, rows, y, svm::rbf{1}, svm::c_svc{4}).report.objective, plain));
  const svm::c_svc form{2e4};
  check_optimal(svm::train(exec, rows, y, svm::rbf{0.1}, form, {.precision = precision::f64}), form, rows, y);
}

TEMPLATE_TEST_CASE("rounding does not take the true gap past the tolerance", "[svm]", cpu, gpu) {
  // Kernel values near 1, and many variables that go straight to C, give the largest float sums.
  const auto exec = make_executor<TestType>();
  const index_t features = GENERATE(20, 100);
  const dense_matrix<double> rows = random_rows(6000, features, 1);
  const std::vector<double> y = noisy_classes(rows, 3);
  const svm::rbf kernel{1. / static_cast<double>(features)};
  svm::trained<> earlier;
  for (const double c : {10., 11.}) {
    const svm::c_svc form{c};
    earlier = svm::train(exec, rows, y, kernel, form, {.warm_start = c > 10 ? &earlier.report : nullptr});
    const svm::scorer exact{exec, earlier.model, {precision::f64}};
    CAPTURE(features, c);
    CHECK(optimality_of(earlier, form, y, {}, exact.decision_values(rows)).gap < 1e-3);
  }
}

TEMPLATE_TEST_CASE("a weight acts as repeated rows, and a weight of zero as none", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const dense_matrix<double> rows = random_rows(200, 5, 3);
  const std::vector<double> y = noisy_classes(rows, 2);
  std::vector<double> weights;
  dense_matrix<double> repeated{0, 5};
  std::vector<double> repeated_y;
  for (int row = 0; row < 200; ++row) {
    weights.push_back((row + 1) % 4);
    for (int copy = 0; copy < weights.back(); ++copy, ++repeated.rows) {
      repeated.values.insert(repeated.values.end(), rows.values.begin() + row * 5,
                             rows.values.begin() + row * 5 + 5);
      repeated_y.push_back(y[row]);
    }
  }
  for (const svm::formulation& form : {svm::formulation{svm::c_svc{2, {{1, 3}}}},
                                       {svm::nu_svc{0.6}},
                                       {svm::one_class{0.3}},
                                       {svm::epsilon_svr{}},
                                       {svm::nu_svr{1, 0.4}}}) {
    CAPTURE(form.type);
    const auto weighted =
        svm::train(exec, rows, y, svm::rbf{3}, form, {.tolerance = 1e-6, .sample_weights = weights});
    const auto plain = svm::train(exec, repeated, repeated_y, svm::rbf{3}, form, {.tolerance = 1e-6});
    CHECK(near(weighted.report.objective, plain.report.objective));
    CHECK(relative_error(reference_decisions(weighted.model, rows), reference_decisions(plain.model, rows)) <
          1e-4);
  }
}

TEMPLATE_TEST_CASE("a warm start reaches the same optimum in fewer steps", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const dense_matrix<double> rows = random_rows(1500, 5, 3);
  const std::vector<double> y = noisy_classes(rows, 3);
  const auto [before, after] = GENERATE(
      table<svm::formulation, svm::formulation>({{svm::c_svc{4.1}, svm::c_svc{4}},
                                                 {svm::nu_svc{0.25}, svm::nu_svc{0.26}},
                                                 {svm::one_class{0.3}, svm::one_class{0.31}},
                                                 {svm::epsilon_svr{1, 0.1}, svm::epsilon_svr{1, 0.11}},
                                                 {svm::nu_svr{1, 0.5}, svm::nu_svr{1, 0.49}}}));
  CAPTURE(after.type);
  const svm::rbf kernel{30};
  const auto earlier = svm::train(exec, matrix_view(rows).slice(0, 1490), {y.data(), 1490}, kernel, before,
                                  {.tolerance = 1e-4});
  const auto cold = svm::train(exec, rows, y, kernel, after, {.tolerance = 1e-4});
  const auto warm =
      svm::train(exec, rows, y, kernel, after, {.tolerance = 1e-4, .warm_start = &earlier.report});
  const auto again = svm::train(exec, rows, y, kernel, after, {.warm_start = &cold.report});
  CHECK(near(warm.report.objective, cold.report.objective,
             after.type == svm::model_type::nu_svc ? 1e-3 : 1e-5));
  CHECK(warm.report.iterations < cold.report.iterations);
  CHECK(again.report.iterations == 0);
}

TEMPLATE_TEST_CASE("any budget that is accepted holds, and gives the optimum", "[svm][sanitize]", cpu, gpu) {
  const auto [kind, features, classes] =
      GENERATE(table<data_kind, index_t, int>({{data_kind::uniform, 200, 2},
                                               {data_kind::uniform, 60, 5},
                                               {data_kind::sparse, 300, 2},
                                               {data_kind::binary, 50, 3}}));
  const dense_matrix<double> rows = random_rows(1200, features, 1, kind);
  const any_matrix x = kind == data_kind::sparse ? any_matrix{to_csr(rows)} : any_matrix{rows};
  const std::vector<double> y = noisy_classes(rows, classes);
  const svm::c_svc form{2};
  const auto job = [&](std::size_t budget) {
    const auto exec = make_executor<TestType>(budget);
    const auto result = svm::train(exec, x, y, svm::rbf{0.1}, form);
    CHECK(exec.memory().peak <= budget);
    CHECK(exec.memory().current == 0);
    check_optimal(result, form, rows, y);
  };
  const std::size_t least = least_budget(job);
  CAPTURE(kind, features, least);
  CHECK_THROWS_AS(job(least - 1), budget_error);
  job(least);
  job(2 * least);
}

TEMPLATE_TEST_CASE("a precomputed kernel gives its kernel's model, in any budget", "[svm][sanitize]", cpu,
                   gpu) {
  const dense_matrix<double> rows = random_rows(500, 4, 1);
  const std::vector<double> y = noisy_classes(rows, 3);
  const dense_matrix<double> gram = gram_matrix(rows, svm::rbf{2});
  const auto direct = svm::train(make_executor<TestType>(), rows, y, svm::rbf{2});
  for (const std::size_t budget : {std::size_t{0}, 400_KiB}) {
    const auto exec = make_executor<TestType>(budget);
    const auto [model, report] = svm::train(exec, gram, y, svm::precomputed{});
    CHECK(near(report.objective, direct.report.objective));
    CHECK(relative_error(svm::scorer{exec, model}.decision_values(gram),
                         reference_decisions(direct.model, rows)) < 5e-3);
  }
  CHECK_FAILS(svm::train(make_executor<TestType>(), rows, y, svm::precomputed{}), invalid_argument,
              "must be square");
}

TEMPLATE_TEST_CASE("cross-validation equals training on each fold", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const dense_matrix<double> rows = random_rows(24, 3, 1);
  const std::vector<double> y = noisy_classes(rows, 3);
  for (const svm::formulation& form :
       {svm::formulation{svm::c_svc{4}}, {svm::nu_svr{}}, {svm::one_class{}}}) {
    std::vector<double> expected;
    for (int left_out = 0; left_out < 24; ++left_out) {
      std::vector<double> weights(24, 1);
      weights[left_out] = 0;
      const svm::model model =
          svm::train(exec, rows, y, svm::rbf{3}, form, {.tolerance = 1e-8, .sample_weights = weights}).model;
      expected.push_back(svm::scorer{exec, model}.predict(matrix_view(rows).slice(left_out, 1))[0]);
    }
    CAPTURE(form.type);
    CHECK(relative_error(
              svm::cross_validate(exec, rows, y, svm::rbf{3}, form, 1000, {.tolerance = 1e-8}).predictions,
              expected) < 1e-5);
  }
}

TEMPLATE_TEST_CASE("a grid's points score as they do alone", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const data_kind kind = GENERATE(data_kind::uniform, data_kind::sparse, data_kind::binary);
  const dense_matrix<double> rows = random_rows(300, kind == data_kind::sparse ? 100 : 6, 1, kind);
  const std::vector<double> y = noisy_classes(rows, 2);
  std::vector<svm::grid_point<svm::rbf>> points;
  for (const double c : {0.1, 3., 900.}) {
    for (const double gamma : {0.05, 2.}) points.push_back({{gamma}, svm::epsilon_svr{c}});
  }
  // A point that starts from another's solution stops elsewhere within the tolerance.
  const svm::train_options options{.tolerance = 1e-4};
  const svm::grid_result grid = svm::grid_search(exec, rows, y, points, 3, options);
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double alone =
        svm::cross_validate(exec, rows, y, points[i].kernel, points[i].formulation, 3, options)
            .score.mean_squared_error();
    CAPTURE(kind, i, alone, grid.points[i].score.mean_squared_error());
    CHECK(near(grid.points[i].score.mean_squared_error(), alone, 1e-3));
    CHECK(grid.points[grid.best].score.mean_squared_error() <= grid.points[i].score.mean_squared_error());
  }
}

TEMPLATE_TEST_CASE("training reports progress, can be cancelled, and says when it was cut short", "[svm]",
                   cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const dense_matrix<double> rows = random_rows(3000, 5, 1);
  const std::vector<double> y = noisy_classes(rows, 2);
  const auto run = [&](const svm::train_options& options) {
    return svm::train(exec, rows, y, svm::rbf{2}, svm::c_svc{100}, options).report;
  };
  CHECK_THROWS_AS(run({.progress = [](const progress&) { return false; }}), cancelled);
  CHECK(exec.memory().current == 0);

  std::vector<double> shares;
  CHECK(run({.progress = [&](const progress& now) {
          shares.push_back(static_cast<double>(now.done) / static_cast<double>(now.total));
          return true;
        }}).converged);
  CHECK((shares.size() > 2 && std::ranges::is_sorted(shares) && shares.back() == 1));

  const svm::training_report capped = run({.max_iterations = 1234});
  CHECK((!capped.converged && capped.iterations == 1234));
}

TEMPLATE_TEST_CASE("degenerate data gives LIBSVM's result or a clear error", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const std::vector<double> same{0.5, 2, 0.5, 2, 0.5, 2, 0.5, 2};
  const matrix_view rows = row_major(same, 4, 2);
  const auto train = [&](const std::vector<double>& y, const svm::formulation& form = {},
                         const svm::train_options& options = {}) {
    return svm::train(exec, rows.slice(0, std::ssize(y)), y, svm::rbf{}, form, options);
  };
  const svm::model one_class = train({7, 7, 7}).model;
  CHECK((one_class.labels == std::vector<int>{7} && one_class.vector_count() == 0));
  CHECK(svm::scorer{exec, train({3}).model}.predict(rows) == std::vector<double>(4, 3));
  CHECK(
      near(svm::scorer{exec, train({2.5}, svm::epsilon_svr{}, {.probability = true}).model}.predict(rows)[0],
           2.5));
  CHECK(train({1}, svm::one_class{}).model.coefficients == std::vector<double>{0.5});
  CHECK(near(train({1, 1, 1}, svm::one_class{1}).model.rho[0], 3));

  const auto opposite = train({1, -1, 1, -1}, svm::c_svc{}, {.probability = true});
  CHECK(opposite.model.coefficients == std::vector<double>{1, 1, -1, -1});
  CHECK((near(opposite.report.objective, -4) && std::abs(opposite.model.rho[0]) < 1e-6));

  CHECK_FAILS(train({1, -1, 1, -1}, svm::nu_svc{}), invalid_argument, "no margin");
  CHECK_FAILS(train({1, -1, 1, 1}, svm::nu_svc{0.6}), invalid_argument, "nu is infeasible");
  CHECK_FAILS(train({}), invalid_argument, "no rows");
  CHECK_FAILS(train({1, 1.5}), row_error, "row 1 (counting from 0) has a class label that is not");
  CHECK_FAILS(train({1, std::nan("")}, svm::nu_svr{}), row_error, "label that is not finite");
  CHECK_FAILS(train({1, 2}, svm::c_svc{0}), invalid_argument, "C must be positive");
  CHECK_FAILS(train({1, 2}, svm::c_svc{1, {{2, -1}}}), invalid_argument, "class's weight");
  CHECK_FAILS(train({1, 2}, svm::one_class{1.5}), invalid_argument, "nu must be");
  CHECK_FAILS(train({1, 2}, svm::epsilon_svr{1, -1}), invalid_argument, "epsilon must be");
  CHECK_FAILS(train({1, 2}, {}, {.tolerance = 0}), invalid_argument, "tolerance");
  CHECK_FAILS(train({1, 2}, {}, {.sample_weights = same}), invalid_argument, "sample_weights has 8 elements");
  CHECK_FAILS(train({1, 2}, svm::nu_svr{}, {.warm_start = &opposite.report}), invalid_argument, "warm_start");
  const std::vector<double> broken{1, 2, 3, std::nan("")};
  CHECK_FAILS(svm::train(exec, row_major(broken, 2, 2), std::vector{1, 2}), row_error,
              "row 1 (counting from 0) holds a NaN");
}

TEST_CASE("threads group the rows of classes as one pass does", "[svm]") {
  std::vector<double> y(150'001);
  // Later runs of rows meet the classes in other orders, and bring new ones.
  for (std::size_t i = 0; i < y.size(); ++i) y[i] = static_cast<double>(i * 7919 % (2 + i / 20'000)) - 1;
  const std::vector<int> members = svm::detail::counting(std::ssize(y));
  detail::thread_pool threads{3};
  const svm::detail::class_groups found{threads, y, members};
  const svm::detail::class_groups expected{y, members};
  CHECK(found.count() == 9);
  CHECK(found.labels == expected.labels);
  CHECK((found.rows == expected.rows));
}
