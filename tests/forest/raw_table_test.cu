// Missing values, categories and bins in the trees.
#include "support/raw_tables.hpp"

#include <numeric>

namespace gpuml::testing {
namespace {

using forest::best_threshold;
using forest::binned_threshold;
using forest::random_threshold;

constexpr forest::candidates every_feature = forest::candidates::share(1);
const forest::bagged one_tree{1, false};

/// A weight of rows times their Gini impurity, or their squared error.
double loss_of(const table& data, const std::vector<int>& rows, bool regression) {
  std::map<double, double> counts;
  double mean = 0;
  for (const int row : rows) {
    ++counts[data.y[row]];
    mean += data.y[row] / static_cast<double>(rows.size());
  }
  double loss = 0;
  for (const auto& [target, count] : counts)
    loss += count * (regression ? std::pow(target - mean, 2) : 1 - count / static_cast<double>(rows.size()));
  return loss;
}

template <class Test>
std::array<std::vector<int>, 2> parted(const std::vector<int>& rows, const Test& test) {
  std::array<std::vector<int>, 2> sides;
  for (const int row : rows) sides[test(row) ? 1 : 0].push_back(row);
  return sides;
}

/// Calls `visit(node, rows)` with the training rows that a plain walk brings to each node of the first tree.
template <class Visit>
void for_each_node(const forest::model& model, const table& data, const Visit& visit) {
  const forest::detail::tree_view tree = trees_of(model).view()[0];
  std::vector<std::pair<int, std::vector<int>>> waiting{{0, std::vector<int>(data.x.rows)}};
  std::iota(waiting[0].second.begin(), waiting[0].second.end(), 0);
  while (!waiting.empty()) {
    const auto [node, rows] = std::move(waiting.back());
    waiting.pop_back();
    visit(node, rows);
    if (tree.features[node] < 0) continue;
    auto sides =
        parted(rows, [&](int row) { return goes_away(tree, node, data.at(row, tree.features[node])); });
    waiting.emplace_back(node + 1, std::move(sides[0]));
    waiting.emplace_back(tree.branches[node].other_child(), std::move(sides[1]));
  }
}

template <class Criterion, class Executor>
void check_best_splits(const Executor& exec, int classes, int min_leaf) {
  table data = raw_table(260, classes);
  for (index_t row = 0; row < data.x.rows; ++row) data.x.values[row * 8 + 4] = row % 5 == 0 ? NAN : 0;
  const forest::tree<best_threshold, Criterion> limits{.min_leaf = min_leaf, .candidates = every_feature};
  const forest::model model = forest::train(exec, data.x, data.y, limits, one_tree).model;
  const forest::detail::tree_view tree = trees_of(model).view()[0];
  for_each_node(model, data, [&](int node, const std::vector<int>& rows) {
    const auto loss_with = [&](const auto& test) {
      const auto [near, far] = parted(rows, test);
      if (std::min(std::ssize(near), std::ssize(far)) < min_leaf) return HUGE_VAL;
      return loss_of(data, near, classes == 0) + loss_of(data, far, classes == 0);
    };
    double least = HUGE_VAL;
    for (index_t column = 0; column < data.x.columns; ++column) {
      for (const int pivot : rows) {
        const float top = data.at(pivot, column);
        least = std::min({least, loss_with([&](int row) { return data.at(row, column) <= top; }),
                          loss_with([&](int row) { return !(data.at(row, column) > top); })});
      }
    }
    const int feature = tree.features[node];
    REQUIRE((feature < 0) == (least == HUGE_VAL || loss_of(data, rows, classes == 0) < 1e-12));
    if (feature < 0) return;
    REQUIRE(loss_with([&](int row) { return goes_away(tree, node, data.at(row, feature)); }) <= least + 1e-6);
    if (std::ranges::any_of(rows, [&](int row) { return std::isnan(data.at(row, feature)); })) return;
    const auto [near, far] =
        parted(rows, [&](int row) { return goes_away(tree, node, data.at(row, feature)); });
    REQUIRE(goes_away(tree, node, NAN) == (far.size() > near.size()));
  });
}

TEMPLATE_TEST_CASE("a split sends missing values where they do best, or else with most rows",
                   "[forest][sanitize]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  check_best_splits<forest::gini>(exec, 3, 1);
  check_best_splits<forest::gini>(exec, 2, 4);
  check_best_splits<forest::squared_error>(exec, 0, 2);
}

template <class Threshold, class Executor>
void check_leaves(const Executor& exec, const table& data) {
  const forest::tree<Threshold, forest::squared_error> limits{.min_leaf = 3,
                                                              .candidates = forest::candidates::count(3)};
  const forest::model model =
      forest::train(exec, data.x, data.y, limits, one_tree, {.categorical = raw_categories}).model;
  const forest::detail::tree_view tree = trees_of(model).view()[0];
  const std::vector<double> found = forest::predictor{exec, model}.predict(data.x);
  int stored_sets = 0;
  for_each_node(model, data, [&](int node, const std::vector<int>& rows) {
    REQUIRE(rows.size() >= 3);
    if (tree.features[node] >= 0) {
      REQUIRE(tree.branches[node].is_by_level() ==
              (std::ranges::count(raw_categories, tree.features[node]) > 0));
      stored_sets += tree.branches[node].has_stored_set() ? 1 : 0;
      return;
    }
    double mean = 0;
    for (const int row : rows) mean += data.y[row] / static_cast<double>(rows.size());
    for (const int row : rows) REQUIRE(std::abs(found[row] - mean) < 1e-6);
  });
  CHECK(stored_sets > 10);
}

TEMPLATE_TEST_CASE("a stored tree takes each training row to the leaf that was grown from it",
                   "[forest][sanitize]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const table data = raw_table(4500, 0, 12);
  check_leaves<random_threshold>(exec, data);
  check_leaves<best_threshold>(exec, data);
  check_leaves<binned_threshold>(exec, data);
}

TEMPLATE_TEST_CASE("one split finds any set of levels, and an unseen level is a missing one", "[forest]", cpu,
                   gpu) {
  const auto exec = make_executor<TestType>();
  const int levels = GENERATE(2, 5, 31, 32, 33, 255, 256, 5000);
  const int first = GENERATE(0, 1);
  const bool has_missing = GENERATE(false, true);
  CAPTURE(levels, first, has_missing);
  std::mt19937 random{static_cast<unsigned>(levels)};
  std::vector<double> x;
  std::vector<double> y;
  for (int level = 0; level < levels + (has_missing ? 1 : 0); ++level) {
    x.insert(x.end(), 3, level < levels ? first + level : NAN);
    y.insert(y.end(), 3, level < 2 ? level : static_cast<int>(random() % 3 == 2));
  }
  const matrix_view rows = row_major(x, std::ssize(x), 1);
  const forest::predictor predictor{
      exec, forest::train(exec, rows, y, forest::tree<best_threshold>{.max_depth = 1}, one_tree,
                          {.categorical = {0}})
                .model};
  CHECK((predictor.predict(rows) == y));
  const std::vector<double> strange{NAN, first == 1 ? 0 : -1., 1. + levels, 0.5, 1e9};
  const std::vector<double> found = predictor.predict(row_major(strange, 5, 1));
  CHECK(std::ranges::count(found, found[0]) == 5);
  if (const auto ones = std::ranges::count(y, 1.); !has_missing && 2 * ones != std::ssize(y))
    CHECK(found[0] == (2 * ones > std::ssize(y) ? 1 : 0));
}

TEST_CASE("a set depends on the node, and a category of noise does not crowd out a number", "[forest]") {
  std::mt19937 random{5};
  table data{{6000, 3, {}}, {}};
  for (int row = 0; row < 6000; ++row) {
    const auto level = static_cast<int>(random() % 12);
    const bool side = random() % 5 < 2;
    data.x.values.insert(data.x.values.end(),
                         {side ? 1. : 0., 1. * level, static_cast<double>(random() % 2500)});
    data.y.push_back(side ? (level % 4 == 0 ? 1 : 2) : (level % 3 == 0 ? 3 : 0));
  }
  const forest::tree<best_threshold> limits{.max_depth = 2, .candidates = every_feature};
  const forest::train_options options{.categorical = {1, 2}};
  CHECK((
      forest::predictor{cpu{}, forest::train(cpu{}, data.x, data.y, limits, one_tree, options).model}.predict(
          data.x) == data.y));

  for (int row = 0; row < 6000; ++row) data.y[row] = random() % 10 < (data.at(row, 0) > 0 ? 6U : 4U) ? 1 : 0;
  const forest::model model =
      forest::train(cpu{}, data.x, data.y, limits, forest::bagged{9, false}, options).model;
  CHECK(trees_of(model).view()[0].features[0] == 0);
}

TEST_CASE("only a model that may meet missing values takes NaN", "[forest]") {
  const table data = random_table({80, 4, 1, 2});
  const std::vector<double> row{1, NAN, 0, 2};
  const auto predict = [&](const forest::train_options& options, const std::vector<double>& cells) {
    const forest::model model = forest::train(cpu{}, data.x, data.y, {}, forest::bagged{3}, options).model;
    return forest::predictor{cpu{}, model}.predict(row_major(cells, 1, 4));
  };
  CHECK_FAILS(predict({}, row), row_error, "holds a NaN");
  CHECK(predict({.missing_values = true}, row).size() == 1);
  CHECK_FAILS(predict({.missing_values = true}, {1, HUGE_VAL, 0, 2}), row_error, "infinity");
  CHECK_FAILS(predict({.categorical = {4}}, row), invalid_argument, "categorical lists column 4");
  CHECK_FAILS(predict({.categorical = {1}}, row), row_error,
              "row 0 (counting from 0) holds no level in the categorical column 1");
}

TEMPLATE_TEST_CASE("bins lose nothing where there are few values, and share many evenly", "[forest]", cpu,
                   gpu) {
  const auto exec = make_executor<TestType>();
  table data = random_table({6000, 9, 0.8, 4});
  for (double& value : data.x.values) value = std::round(30 * value);
  const auto fitted = [&]<class Threshold>(Threshold /*policy*/) {
    const forest::model model =
        forest::train(exec, data.x, data.y, forest::tree<Threshold>{.max_depth = 9}, forest::bagged{3, false})
            .model;
    return forest::predictor{exec, model}.probabilities(data.x);
  };
  CHECK((fitted(binned_threshold{}) == fitted(best_threshold{})));

  // A third of the rows share one value, and the rest span thirty orders of magnitude.
  std::vector<double> x(30'000, 7);
  for (int row = 0; row < 20'000; ++row) x[row] = (row % 2 == 0 ? -1 : 1) * std::pow(10, row / 666. - 15);
  std::vector<double> ranks;
  ranks.reserve(x.size());
  std::vector<double> sorted = x;
  std::ranges::sort(sorted);
  for (const double value : x)
    ranks.push_back(static_cast<double>(std::ranges::lower_bound(sorted, value) - sorted.begin()));
  const matrix_view rows = row_major(x, 30'000, 1);
  const forest::model model =
      forest::train(exec, rows, ranks, forest::tree<binned_threshold, forest::squared_error>{}, one_tree)
          .model;
  std::map<double, int> bins;
  for (const double value : forest::predictor{exec, model}.predict(rows)) ++bins[value];
  CHECK((bins.size() > 245 && bins.size() <= 255));
  CHECK(std::ranges::count_if(bins, [](const auto& bin) { return bin.second > 130; }) == 1);
}

TEMPLATE_TEST_CASE("bins keep sparse rows sparse, and bytes keep a dense table small", "[forest]", cpu, gpu) {
  csr_matrix<float> wide{.columns = 3'000'000};
  dense_matrix<double> pixels{20'000, 400};
  std::vector<double> y;
  std::mt19937 random{2};
  for (int row = 0; row < 20'000; ++row) {
    y.push_back(row % 2);
    wide.push(row % 2, 1 + static_cast<float>(row));
    wide.push(2 + 149 * row, -1);
    wide.end_row();
    for (int column = 0; column < 400; ++column)
      pixels.values.push_back(static_cast<double>(random() % 256) / 255);
  }
  const auto exec = make_executor<TestType>(24_MiB);
  const forest::tree<binned_threshold> limits{.max_depth = 3, .candidates = every_feature};
  CHECK((forest::predictor{exec, forest::train(exec, wide, y, limits, one_tree).model}.predict(wide) == y));
  const auto roomy = make_executor<TestType>();
  forest::train(roomy, pixels, y, forest::tree{.max_depth = 2}, one_tree);
  CHECK(roomy.memory().peak < 8_MiB + (on_gpu<TestType> ? 56_MiB : 4_MiB));
}

TEMPLATE_TEST_CASE("many dense rows get the results of sparse ones", "[forest][sanitize]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const auto [classes, columns, depth] = GENERATE(Catch::Generators::table<int, index_t, int>(
      {{2, 8, 3}, {2, 60, 0}, {5, 8, 10}, {40, 170, 0}, {0, 8, 0}, {0, 90, 8}}));
  CAPTURE(classes, columns, depth);
  const table data = raw_table(1500, classes, columns);
  const forest::train_options options{.categorical = columns == 8 ? raw_categories : std::vector<index_t>{}};
  const forest::recipe how{
      forest::threshold_kind::best,
      classes == 0 ? forest::criterion_kind::squared_error : forest::criterion_kind::gini,
      {.max_depth = depth, .candidates = forest::candidates::sqrt()},
      forest::bagged{21}};
  const forest::predictor predictor{exec, forest::train(cpu{}, data.x, data.y, how, options).model};
  table test = raw_table(16'384 + 77, classes, columns, 2);
  // The first tiles have no missing values.
  std::replace_if(
      test.x.values.begin(), test.x.values.begin() + 2000 * columns, [](double v) { return std::isnan(v); },
      1);
  const csr_matrix<double> sparse = to_csr(test.x);
  if (classes > 0) {
    CHECK((predictor.probabilities(test.x) == predictor.probabilities(sparse)));
    return;
  }
  const std::vector<double> expected = predictor.predict(sparse);
  CHECK(std::ranges::equal(predictor.predict(test.x), expected,
                           [](double a, double b) { return std::abs(a - b) < 1e-12; }));
}

}  // namespace
}  // namespace gpuml::testing
