// Audits every node of trained trees against the definition of a split.
#include "support/forest_reference.hpp"

#include <cmath>
#include <numeric>

namespace gpuml::testing {
namespace {

using rows_type = std::vector<int>;

template <class Threshold, class Criterion>
class audit {
 public:
  audit(const table& data, const forest::tree<Threshold, Criterion>& limits, const forest::model& model,
        index_t number, std::vector<double> weights)
      : data_(data),
        limits_(limits),
        model_(model),
        number_(number),
        tree_(trees_of(model).view()[number]),
        weights_(std::move(weights)) {
    for (int row = 0; row < data.x.rows; ++row) {
      if (weights_[row] > 0) root_.push_back(row);
    }
    for (int column = 0; column < data.x.columns; ++column) {
      bool used = false;
      for (int row = 0; row < data.x.rows; ++row) used |= data.at(row, column) != 0;
      if (used) columns_.push_back(column);
    }
  }

  /// Adds each split's decrease in impurity to `gains`.
  void run(std::vector<double>& gains) const { visit(0, root_, 0, 0, gains); }

 private:
  static constexpr bool regression = std::is_same_v<Criterion, forest::squared_error>;

  /// Weight times impurity.
  [[nodiscard]] double loss(const rows_type& rows) const {
    std::map<double, double> classes;
    double total = 0;
    double sum = 0;
    for (const int row : rows) {
      classes[data_.y[row]] += weights_[row];
      total += weights_[row];
      sum += weights_[row] * data_.y[row];
    }
    double loss = 0;
    for (const auto& [target, weight] : classes) {
      const double part = weight / total;
      if (regression) loss += weight * std::pow(target - sum / total, 2);
      if (!regression)
        loss += weight * (std::is_same_v<Criterion, forest::gini> ? 1 - part : -std::log(part));
    }
    return classes.size() == 1 ? 0 : loss;
  }

  /// The zero side, and the other.
  [[nodiscard]] std::pair<rows_type, rows_type> divide(const rows_type& rows, int column,
                                                       float threshold) const {
    std::pair<rows_type, rows_type> sides;
    for (const int row : rows)
      ((data_.at(row, column) <= threshold) == (0 <= threshold) ? sides.first : sides.second).push_back(row);
    return sides;
  }

  /// The loss of every split that the node may take.
  [[nodiscard]] std::map<std::pair<int, float>, double> options(const rows_type& rows,
                                                                index_t position) const {
    const std::uint64_t key =
        detail::random_bits(forest::detail::tree_key(1, number_), position << 32 | std::ssize(rows));
    const forest::detail::feature_order order{key, forest::detail::rank_bits_for(std::ssize(columns_))};
    std::map<std::pair<int, float>, double> losses;
    int candidates = 0;
    for (unsigned rank = 0; rank < order.end() && candidates < limits_.candidates.amount; ++rank) {
      if (order.feature(rank) >= columns_.size()) continue;
      const int column = columns_[order.feature(rank)];
      std::set<float> values;
      for (const int row : rows) values.insert(data_.at(row, column));
      if (values.size() == 1) continue;
      ++candidates;
      for (const float threshold : thresholds({values.begin(), values.end()},
                                              detail::unit_interval(detail::random_bits(key, rank)))) {
        const auto [near, far] = divide(rows, column, threshold);
        if (std::min(std::ssize(near), std::ssize(far)) >= limits_.min_leaf)
          losses[{column, threshold}] = loss(near) + loss(far);
      }
    }
    return losses;
  }

  static std::vector<float> thresholds(const std::vector<double>& values, double part) {
    if (std::is_same_v<Threshold, forest::random_threshold>)
      return {static_cast<float>(std::fma(part, values.back() - values.front(), values.front()))};
    std::vector<float> middles;
    for (std::size_t i = 1; i < values.size(); ++i)
      middles.push_back(static_cast<float>((values[i - 1] + values[i]) / 2));
    return middles;
  }

  void visit(int node, const rows_type& rows, index_t position, int depth, std::vector<double>& gains) const {
    const bool may_split = loss(rows) > 0 && std::ssize(rows) >= limits_.min_split &&
                           (limits_.max_depth == 0 || depth < limits_.max_depth);
    const auto losses = may_split ? options(rows, position) : decltype(options(rows, 0)){};
    REQUIRE((tree_.features[node] < 0) == losses.empty());
    if (losses.empty()) return check_leaf(rows);
    const auto taken = losses.find({tree_.features[node], tree_.branches[node].threshold()});
    REQUIRE(taken != losses.end());
    double least = taken->second;
    for (const auto& option : losses) least = std::min(least, option.second);
    REQUIRE(taken->second <= least + 1e-6);
    gains[tree_.features[node]] += loss(rows) - taken->second;
    const auto [near, far] = divide(rows, taken->first.first, taken->first.second);
    visit(node + 1, near, position, depth + 1, gains);
    visit(tree_.branches[node].link, far, position + std::ssize(near), depth + 1, gains);
  }

  void check_leaf(const rows_type& rows) const {
    const std::vector<double> found = opinion_of(model_, number_, data_, rows[0]);
    for (std::size_t i = 0; i < found.size(); ++i) {
      double total = 0;
      double sum = 0;
      for (const int row : rows) {
        total += weights_[row];
        sum +=
            weights_[row] *
            (regression ? data_.y[row] : (data_.y[row] == static_cast<double>(model_.labels()[i]) ? 1 : 0));
      }
      REQUIRE(std::abs(found[i] - sum / total) < 1e-7);
    }
  }

  const table& data_;
  forest::tree<Threshold, Criterion> limits_;
  const forest::model& model_;
  index_t number_;
  forest::detail::tree_view tree_;
  std::vector<double> weights_;
  rows_type root_;
  std::vector<int> columns_;
};

struct audit_case {
  table_shape shape;
  int candidates;
  int max_depth;
  int min_split;
  int min_leaf;
  bool bootstrap;
  bool weighted;
};

template <class Threshold, class Criterion, class Executor>
void check_trees(const Executor& exec, audit_case given) {
  if (std::is_same_v<Criterion, forest::squared_error>) given.shape.classes = 0;
  const table data = random_table(given.shape);
  std::vector<double> weights(data.y.size(), 1);
  for (std::size_t row = 0; given.weighted && row < weights.size(); ++row)
    weights[row] = static_cast<double>(1 + row % 3);
  const forest::tree<Threshold, Criterion> limits{given.max_depth, given.min_split, given.min_leaf,
                                                  forest::candidates::count(given.candidates)};
  constexpr int trees = 2;
  const forest::model model =
      forest::train(exec, to_csr(data.x), data.y, limits, forest::bagged{trees, given.bootstrap},
                    {.sample_weights = weights})
          .model;

  std::vector<double> importances(data.x.columns);
  for (int tree = 0; tree < trees; ++tree) {
    std::vector<double> gains(data.x.columns);
    audit{data, limits, model, tree, given.bootstrap ? bootstrap_counts(1, tree, weights) : weights}.run(
        gains);
    const double total = std::accumulate(gains.begin(), gains.end(), 0.);
    for (std::size_t i = 0; i < gains.size(); ++i) importances[i] += gains[i] / total / trees;
  }
  const std::vector<double> found = model.importances();
  for (std::size_t i = 0; i < found.size(); ++i) REQUIRE(std::abs(found[i] - importances[i]) < 1e-6);
}

TEMPLATE_TEST_CASE("every node takes the best of its candidates' splits", "[forest]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const audit_case cases[] = {
      {{211, 9, 1, 3}, 3, 0, 2, 1, false, false},     {{150, 1, 1, 2}, 1, 0, 2, 1, true, false},
      {{333, 70, 0.05, 5}, 2, 0, 2, 1, false, true},  {{260, 300, 0.02, 40}, 17, 0, 7, 1, true, true},
      {{301, 40, 0.15, 4}, 6, 5, 2, 3, false, false}, {{90, 1300, 0.1, 3}, 700, 3, 2, 1, false, false},
      {{70, 600, 0.9, 3}, 550, 2, 2, 2, true, false},
  };
  for (const audit_case& given : cases) {
    CAPTURE(given.shape.rows, given.shape.columns);
    check_trees<forest::random_threshold, forest::gini>(exec, given);
    check_trees<forest::random_threshold, forest::entropy>(exec, given);
    check_trees<forest::random_threshold, forest::squared_error>(exec, given);
    check_trees<forest::best_threshold, forest::gini>(exec, given);
    check_trees<forest::best_threshold, forest::entropy>(exec, given);
    check_trees<forest::best_threshold, forest::squared_error>(exec, given);
  }
}

TEST_CASE("a node's order of features is a bijection, and favours none", "[forest]") {
  for (const int bits : {6, 11, 31}) {
    const forest::detail::feature_order order{detail::random_bits(7, bits), bits};
    for (unsigned i = 0; i < 64; ++i) {
      const unsigned feature = i * 0x9e37'79b9U % order.end();
      REQUIRE(order.feature(order.rank(feature)) == feature);
    }
  }
  for (const unsigned features : {4U, 16U, 64U}) {
    // How often each pair of features comes first.
    constexpr int nodes = 400'000;
    std::map<std::pair<unsigned, unsigned>, double> pairs;
    for (int node = 0; node < nodes; ++node) {
      const forest::detail::feature_order order{detail::random_bits(3, node),
                                                forest::detail::rank_bits_for(features)};
      std::vector<unsigned> first;
      for (unsigned rank = 0; first.size() < 2; ++rank) {
        if (order.feature(rank) < features) first.push_back(order.feature(rank));
      }
      ++pairs[std::minmax(first[0], first[1])];
    }
    const double expected = 2. * nodes / features / (features - 1);
    CHECK(pairs.size() == features * (features - 1) / 2);
    double worst = 0;
    for (const auto& [pair, count] : pairs)
      worst = std::max(worst, std::abs(count - expected) - 5 * std::sqrt(expected));
    CAPTURE(features);
    CHECK(worst < 0.1 * expected);
  }
}

}  // namespace
}  // namespace gpuml::testing
