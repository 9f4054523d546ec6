// Odd and bad input to training and prediction, progress, and the predictor's outputs.
#include "support/forest_reference.hpp"
#include "support/synthetic_sets.hpp"

#include <gpuml/chunked/resident_matrix.hpp>

#include <cmath>
#include <thread>

namespace gpuml::testing {
namespace {

using regression_tree = forest::tree<forest::random_threshold, forest::squared_error>;

TEMPLATE_TEST_CASE("bad training data is refused with its row", "[forest]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  table data = random_table({50, 6, 1, 2});
  const auto train = [&](const forest::train_options& options = {}) {
    return forest::train(exec, resident_matrix{exec, data.x}, data.y, {}, forest::bagged{1}, options);
  };
  CHECK_FAILS(forest::train(exec, dense_matrix<double>{0, 6}, std::vector<double>{}), invalid_argument,
              "no rows");
  CHECK_FAILS(forest::train(exec, data.x, std::vector<double>(49)), invalid_argument,
              "y has 49 elements for 50 rows");

  std::vector<double> weights(50);
  CHECK_FAILS(train({.sample_weights = weights}), invalid_argument, "every row has a weight of 0");
  weights[3] = -1;
  CHECK_FAILS(train({.sample_weights = weights}), row_error,
              "row 3 (counting from 0) has a weight that is negative");
  CHECK_FAILS(train({.class_weights = {{1, -2}}}), invalid_argument, "weight of class 1");

  data.x.values[30 * 6 + 2] = 1e39;
  CHECK_FAILS(train(), row_error, "row 30 (counting from 0) holds a value too large for a float");
  data.x.values[20 * 6] = HUGE_VAL;
  CHECK_FAILS(train(), row_error, "row 20 (counting from 0) holds a NaN or an infinity");
  data.y[7] = std::nan("");
  CHECK_FAILS(train(), row_error, "row 7 (counting from 0) has a label that is not finite");

  csr_matrix<double> unsorted{2, 3, {0, 1, 3}, {0, 2, 1}, {1, 1, 1}};
  CHECK_FAILS(forest::train(exec, unsorted, std::vector<double>{0, 1}), row_error,
              "row 1 (counting from 0) has CSR offsets or column");
  CHECK(exec.memory().current == 0);
}

TEST_CASE("bad parameters are refused by name", "[forest]") {
  const table data = random_table({50, 6, 1, 2});
  const auto train = [&](const auto& tree, const forest::ensemble& method = {},
                         const forest::train_options& options = {}) {
    return forest::train(cpu{}, data.x, data.y, tree, method, options);
  };
  CHECK_FAILS(train(forest::tree{.max_depth = -1}), invalid_argument, "max_depth");
  CHECK_FAILS(train(forest::tree{.min_split = 1}), invalid_argument, "min_split");
  CHECK_FAILS(train(forest::tree{.min_leaf = 0}), invalid_argument, "min_leaf");
  CHECK_FAILS(train(forest::tree{.candidates = forest::candidates::share(1.5)}), invalid_argument,
              "share of candidates");
  CHECK_FAILS(train(forest::tree{.candidates = forest::candidates::count(0)}), invalid_argument,
              "count of candidates");
  CHECK_FAILS(train(forest::tree{}, forest::boosted{.rounds = 0}), invalid_argument, "rounds");
  CHECK_FAILS(train(forest::tree{}, forest::boosted{.rate = std::nan("")}), invalid_argument, "rate");
  CHECK_FAILS(train(forest::tree{}, forest::bagged{-4}), invalid_argument, "trees");
  CHECK_FAILS(train(forest::tree{}, forest::bagged{}, {.out_of_bag = true}), invalid_argument,
              "need a bootstrap");
  CHECK_FAILS(train(regression_tree{}), invalid_argument, "boosting is for classification");
  CHECK_FAILS(train(regression_tree{}, forest::bagged{}, {.balance_classes = true}), invalid_argument,
              "no class weights");
}

TEST_CASE("the rules for candidates give their counts", "[forest]") {
  const table data = random_table({80, 150, 1, 2});
  const auto model = [&](forest::candidates rule) {
    return forest::train(cpu{}, data.x, data.y, forest::tree{.candidates = rule}, forest::bagged{2}).model;
  };
  using forest::candidates;
  CHECK(same_bytes(model({}), model(candidates::count(12))));
  CHECK(same_bytes(model(candidates::sqrt()), model(candidates::count(12))));
  CHECK(same_bytes(model(candidates::log2()), model(candidates::count(7))));
  CHECK(same_bytes(model(candidates::share(0.3)), model(candidates::count(45))));
  CHECK(same_bytes(model(candidates::share(1e-9)), model(candidates::count(1))));
  CHECK(same_bytes(model(candidates::share(1)), model(candidates::count(9999))));
}

TEMPLATE_TEST_CASE("one class, identical rows and no features give models that work", "[forest]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const table data = random_table({40, 5, 1, 2});
  std::vector<double> y(40, 7);
  for (const forest::ensemble& method : {forest::ensemble{forest::bagged{3}}, {forest::boosted{}}}) {
    const forest::predictor predictor{exec, forest::train(exec, data.x, y, {}, method).model};
    CHECK(predictor.predict(data.x) == y);
    CHECK(predictor.probabilities(data.x) == std::vector<double>(40, 1));
  }
  std::fill_n(y.begin(), 10, 2);
  const any_matrix same[] = {dense_matrix<double>{40, 3, std::vector<double>(120, 1.5)},
                             dense_matrix<float>{40, 3, std::vector<float>(120)}, dense_matrix<double>{40, 0},
                             csr_matrix<double>{40, 9, std::vector<index_t>(41)}};
  for (const any_matrix& x : same) {
    const forest::model model = forest::train(exec, x, y, {}, forest::bagged{3}).model;
    CHECK(model.node_count() == 3);
    CHECK(forest::predictor{exec, model}.probabilities(x.view().slice(0, 1)) ==
          std::vector<double>{0.25, 0.75});
    CHECK(forest::predictor{exec, forest::train(exec, x, y).model}.predict(x) == std::vector<double>(40, 7));
    CHECK(forest::predictor{exec, forest::train(exec, x, y, regression_tree{}, forest::bagged{2}).model}
              .predict(x) == std::vector<double>(40, 5.75));
  }
}

TEMPLATE_TEST_CASE("extreme and neighbouring values are told apart", "[forest]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const dense_matrix<float> x{
      8, 1, {-3.4e38F, -1e-45F, 0, 1e-45F, 1, std::nextafter(1.F, 2.F), 1e9F, 3.4e38F}};
  const std::vector<double> y{1e9 + 0.25, 1e9 + 0.5, 1e9, 1e9 + 1, 1e9 - 1e-3, 1e9 + 3, 1e9 + 1e-3, 1e9 - 7};
  CHECK(
      forest::predictor{exec, forest::train(exec, x, y, regression_tree{}, forest::bagged{4}).model}.predict(
          x) == y);
  const forest::tree<forest::best_threshold, forest::squared_error> best{};
  CHECK(forest::predictor{exec, forest::train(exec, x, y, best, forest::bagged{1, false}).model}.predict(x) ==
        y);
}

TEMPLATE_TEST_CASE("a class weight is a weight on each of its rows", "[forest]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const table data = random_table({300, 6, 1, 3});
  std::vector<double> weights;
  weights.reserve(data.y.size());
  for (const double label : data.y) weights.push_back(label == 1 ? 6 : 1);
  const auto model = [&](const forest::train_options& options) {
    return forest::train(exec, data.x, data.y, forest::tree{.max_depth = 3}, forest::bagged{2}, options)
        .model;
  };
  CHECK(same_bytes(model({.class_weights = {{1, 2}, {55, 9}, {1, 3}}}), model({.sample_weights = weights})));
  CHECK_FALSE(same_bytes(model({}), model({.sample_weights = weights})));
}

TEMPLATE_TEST_CASE("training reports progress, and can be cancelled", "[forest]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const table data = random_table({200, 6, 1, 3});
  std::vector<index_t> done;
  forest::train(exec, data.x, data.y, {}, forest::bagged{600}, {.progress = [&](const progress& now) {
                  done.push_back(now.done);
                  return now.total == 600;
                }});
  CHECK(done.size() > 2);
  CHECK(std::ranges::is_sorted(done));
  CHECK(done.back() == 600);
  CHECK_THROWS_AS(
      forest::train(exec, data.x, data.y, {}, {}, {.progress = [](const progress&) { return false; }}),
      cancelled);
  CHECK(exec.memory().current == 0);
  CHECK(forest::train(exec, data.x, data.y, {}, forest::bagged{2}).model.tree_count() == 2);
}

TEMPLATE_TEST_CASE("predictions are the trees' mean, from any layout and in any budget", "[forest]", cpu,
                   gpu) {
  const auto exec = make_executor<TestType>();
  const bool regression = GENERATE(false, true);
  const table data = random_table({500, 45, 0.2, regression ? 0 : 35});
  const table test = random_table({3001, 45, 0.2, 2, 9});
  const forest::model model =
      regression ? forest::train(exec, data.x, data.y, regression_tree{}, forest::bagged{37}).model
                 : forest::train(exec, data.x, data.y, forest::tree{.min_leaf = 2}, forest::bagged{37}).model;
  const auto results = [&](const TestType& where, const matrix_view& x) {
    const forest::predictor predictor{where, model};
    return regression ? predictor.predict(x) : predictor.probabilities(x);
  };
  const std::vector<double> found = results(exec, test.x);
  for (index_t row = 0; row < test.x.rows; row += 13) {
    std::vector<double> mean(found.size() / test.x.rows);
    for (int tree = 0; tree < 37; ++tree) {
      const std::vector<double> opinion = opinion_of(model, tree, test, row);
      for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += opinion[i] / 37;
    }
    for (std::size_t i = 0; i < mean.size(); ++i)
      REQUIRE(std::abs(found[row * mean.size() + i] - mean[i]) < 1e-7);
  }
  const auto small = make_executor<TestType>(bytes_of(model).size() + 40_KiB);
  CHECK(results(exec, to_csr(test.x)) == found);
  CHECK(results(exec, resident_matrix{exec, to_dense<float>(test.x, order::column_major)}) == found);
  CHECK(results(small, to_csr<float>(test.x)) == found);
  CHECK(results(small, test.x) == found);
  CHECK_THROWS_AS(results(make_executor<TestType>(4_KiB), test.x), budget_error);
}

TEMPLATE_TEST_CASE("sparse rows pass long runs of zeros as dense ones do", "[forest][sanitize]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  // Fewer trees than a warp has lanes, and more. With so many terms, some share a bit of the filter.
  const int trees = GENERATE(3, 71);
  const auto data = documents({.rows = 600, .classes = 5, .terms = 20'000});
  const forest::predictor predictor{
      exec, forest::train(cpu{}, data.x, data.classes, {}, forest::bagged{trees}).model};
  csr_matrix<float> test = documents({.rows = 45, .classes = 5, .terms = 20'000, .seed = 2}).x;
  test.end_row();
  CHECK((predictor.probabilities(test) == predictor.probabilities(to_dense<float>(test))));
}

TEMPLATE_TEST_CASE("the predictor checks its rows and its outputs", "[forest]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  table data = random_table({60, 4, 1, 3});
  const forest::predictor predictor{exec, forest::train(exec, data.x, data.y, {}, forest::bagged{9}).model};
  const std::vector<double> expected = predictor.predict(data.x);
  CHECK(predictor.predict(dense_matrix<double>{}).empty());
  CHECK_FAILS(predictor.predict(dense_matrix<double>{1, 3, {1, 2, 3}}), invalid_argument,
              "rows have 3 features, but the model has 4");
  CHECK_FAILS((forest::predictor{exec, forest::model{}}), invalid_argument, "no trees");

  // Text that is read in blocks keeps its indices, which start at 1, and may have features that are new.
  csr_matrix<double> text = to_csr(data.x);
  for (int& index : text.indices) ++index;
  text.first_index = 0;
  text.push(900, 1);
  text.end_row();
  CHECK(predictor.predict(matrix_view(text).slice(0, 60)) == expected);
  CHECK(predictor.predict(text).size() == 61);

  std::vector<std::vector<double>> from_threads(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(from_threads.size());
    for (std::vector<double>& labels : from_threads)
      threads.emplace_back([&] { labels = predictor.predict(data.x); });
  }
  CHECK(std::ranges::count(from_threads, expected) == 4);

  data.x.values[11 * 4 + 1] = std::nan("");
  CHECK_FAILS(predictor.predict(data.x), row_error, "row 11 (counting from 0) holds a NaN");
  std::vector<float> labels(60);
  std::vector<row_status> status(60);
  predictor.predict(data.x, {.labels = labels, .status = status});
  CHECK(std::isnan(labels[11]));
  CHECK(status[11] == row_status::not_finite);
  CHECK(labels[12] == expected[12]);
  CHECK_FAILS(predictor.predict(data.x, {.probabilities = labels}), invalid_argument,
              "probabilities has 60 elements");
}

}  // namespace
}  // namespace gpuml::testing
