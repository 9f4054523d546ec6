// Boosting's arithmetic and the out-of-bag results, against a plain recomputation from the finished trees.
#include "support/forest_reference.hpp"

#include <cmath>
#include <numeric>

namespace gpuml::testing {
namespace {

using votes_type = std::vector<std::vector<double>>;

bool near(double found, double expected, double tolerance = 1e-9) {
  return std::abs(found - expected) <= tolerance * std::max(1., std::abs(expected));
}

double sum_of(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.); }

void add_scaled(std::vector<double>& to, const std::vector<double>& values, double scale) {
  for (std::size_t i = 0; i < values.size(); ++i) to[i] += scale * values[i];
}

/// Returns the rows without a vote.
index_t check_votes(const votes_type& votes, const forest::model& model, const std::vector<double>& labels,
                    const std::vector<double>& probabilities) {
  index_t unseen = 0;
  for (std::size_t row = 0; row < votes.size(); ++row) {
    const double total = sum_of(votes[row]);
    unseen += total == 0 ? 1 : 0;
    REQUIRE(std::isnan(labels[row]) == (total == 0));
    for (std::size_t i = 0; i < votes[row].size(); ++i) {
      const double found = probabilities[row * votes[row].size() + i];
      REQUIRE((total == 0 ? std::isnan(found) : near(found, votes[row][i] / total, 1e-7)));
      if (static_cast<double>(model.labels()[i]) == labels[row])
        REQUIRE(near(votes[row][i], std::ranges::max(votes[row]), 1e-7));
    }
  }
  return unseen;
}

class replay {
 public:
  replay(const table& data, const forest::model& model, std::vector<double> weights)
      : out_of_bag(data.y.size(), std::vector<double>(model.labels().size())),
        all(out_of_bag),
        data_(data),
        model_(model),
        weights_(std::move(weights)) {}

  forest::round_report round(int number, const forest::boosted& method) {
    votes_type votes(data_.y.size(), std::vector<double>(model_.labels().size()));
    std::vector<int> excess_of_wrong(data_.y.size());
    std::vector<double> tree_weights;
    for (int tree = number * method.trees; tree < (number + 1) * method.trees; ++tree)
      tree_weights.push_back(vote(tree, votes, excess_of_wrong));
    const double error = error_of(votes);
    const double alpha = method.rate * (std::log((1 - error) / error) +
                                        std::log(static_cast<double>(model_.labels().size() - 1)));
    for (index_t row = 0; row < std::ssize(votes); ++row) {
      if (sum_of(votes[row]) > 0) add_scaled(out_of_bag[row], votes[row], alpha / sum_of(votes[row]));
      if (excess_of_wrong[row] > 0) weights_[row] *= std::exp(alpha);
      for (int i = 0; i < method.trees; ++i)
        add_scaled(all[row], opinion_of(model_, number * method.trees + i, data_, row),
                   alpha * tree_weights[i] / method.trees);
    }
    const double total = sum_of(weights_);
    for (double& weight : weights_) weight /= total;
    return {error, alpha};
  }

  votes_type out_of_bag;
  votes_type all;

 private:
  [[nodiscard]] bool is_wrong(const std::vector<double>& vote, index_t row) const {
    return static_cast<double>(model_.labels()[first_largest(vote)]) != data_.y[row];
  }

  [[nodiscard]] double error_of(const votes_type& votes) const {
    double wrong = 0;
    double seen = 0;
    for (index_t row = 0; row < std::ssize(votes); ++row) {
      if (sum_of(votes[row]) == 0) continue;
      seen += weights_[row];
      wrong += is_wrong(votes[row], row) ? weights_[row] : 0;
    }
    return wrong / seen;
  }

  /// Returns the tree's weight.
  double vote(int tree, votes_type& votes, std::vector<int>& excess_of_wrong) const {
    const std::vector<double> counts = bootstrap_counts(1, tree, weights_);
    votes_type own(votes.size());
    for (index_t row = 0; row < std::ssize(votes); ++row) {
      if (counts[row] > 0) continue;
      own[row] = opinion_of(model_, tree, data_, row);
      excess_of_wrong[row] += is_wrong(own[row], row) ? 1 : -1;
    }
    const double weight = std::exp(1 - error_of(own));
    for (std::size_t row = 0; row < votes.size(); ++row) add_scaled(votes[row], own[row], weight);
    return weight;
  }

  const table& data_;
  const forest::model& model_;
  std::vector<double> weights_;
};

TEMPLATE_TEST_CASE("boosting follows its formulas", "[forest]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const auto [shape, depth, rate] = GENERATE(std::tuple{table_shape{777, 12, 1, 5}, 0, 1.},
                                             std::tuple{table_shape{530, 14, 0.12, 37}, 4, 0.5});
  const table data = random_table(shape);
  std::vector<double> weights(shape.rows, 1);
  for (index_t row = 0; depth > 0 && row < shape.rows; ++row)
    weights[row] = 0.3 * static_cast<double>(row % 4 + 1);
  const forest::boosted method{.rounds = 35, .trees = 3, .rate = rate};
  const auto [model, report] = forest::train(exec, to_csr(data.x), data.y, forest::tree{.max_depth = depth},
                                             method, {.sample_weights = weights, .out_of_bag = true});
  CAPTURE(shape.rows, report.rounds[0].error, report.stopped);
  REQUIRE(report.rounds.size() >= 10);
  REQUIRE(model.tree_count() == std::ssize(report.rounds) * method.trees);

  replay plain{data, model, weights};
  for (int round = 0; round < std::ssize(report.rounds); ++round) {
    const forest::round_report expected = plain.round(round, method);
    CAPTURE(round, report.rounds[round].error, expected.error);
    REQUIRE(near(report.rounds[round].error, expected.error));
    REQUIRE(near(report.rounds[round].weight, expected.weight));
  }
  check_votes(plain.out_of_bag, model, report.out_of_bag.predictions, report.out_of_bag.probabilities);
  const forest::predictor predictor{exec, model};
  check_votes(plain.all, model, predictor.predict(data.x), predictor.probabilities(data.x));
}

TEMPLATE_TEST_CASE("out-of-bag results come from the trees that did not draw the row", "[forest]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const bool regression = GENERATE(false, true);
  const table data = random_table({401, 20, 0.8, regression ? 0 : 4});
  constexpr int trees = 5;
  const forest::bagged method{trees, true};
  const auto [model, report] =
      regression
          ? forest::train(exec, data.x, data.y,
                          forest::tree<forest::random_threshold, forest::squared_error>{}, method,
                          {.out_of_bag = true})
          : forest::train(exec, data.x, data.y, forest::tree{.min_leaf = 3}, method, {.out_of_bag = true});
  votes_type votes(data.y.size(), std::vector<double>(regression ? 1 : model.labels().size()));
  std::vector<double> voters(data.y.size());
  for (int tree = 0; tree < trees; ++tree) {
    const std::vector<double> counts = bootstrap_counts(1, tree, std::vector<double>(data.y.size(), 1));
    for (index_t row = 0; row < data.x.rows; ++row) {
      add_scaled(votes[row], opinion_of(model, tree, data, row), counts[row] == 0 ? 1 : 0);
      voters[row] += counts[row] == 0 ? 1 : 0;
    }
  }
  const forest::out_of_bag_report& found = report.out_of_bag;
  agreement score;
  for (index_t row = 0; row < data.x.rows; ++row) {
    if (regression)
      REQUIRE((voters[row] == 0 ? std::isnan(found.predictions[row])
                                : near(found.predictions[row], votes[row][0] / voters[row])));
    if (voters[row] > 0) score.add(found.predictions[row], data.y[row]);
  }
  if (!regression)
    CHECK(check_votes(votes, model, found.predictions, found.probabilities) == data.x.rows - score.count());
  CHECK(score.count() < data.x.rows);
  CHECK(found.score.count() == score.count());
  CHECK(found.score.mean_squared_error() == score.mean_squared_error());
}

TEMPLATE_TEST_CASE("boosting says why it stopped", "[forest]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  dense_matrix<double> x{200, 1, {}};
  std::vector<double> y;
  for (int row = 0; row < 200; ++row) {
    x.values.push_back(row % 2);
    y.push_back(row % 2);
  }
  const auto [perfect, perfect_report] = forest::train(exec, x, y);
  CHECK(perfect_report.stopped == forest::stop_reason::no_error);
  CHECK(perfect.tree_count() == 8);
  CHECK(perfect_report.rounds.at(0).weight == 1);

  // Identical rows with both labels: a row that a tree did not draw tends to be of its minority.
  x.values.assign(200, 3);
  const auto [chance, chance_report] = forest::train(exec, x, y);
  CHECK(chance_report.stopped == forest::stop_reason::chance_error);
  CHECK(chance.tree_count() == 8 * std::ssize(chance_report.rounds));
  for (const double probability : forest::predictor{exec, chance}.probabilities(x))
    REQUIRE(std::abs(probability - 0.5) < 0.1);

  const auto [lone, lone_report] =
      forest::train(exec, matrix_view(x).slice(0, 1), label_view{y.data() + 1, 1});
  CHECK(lone_report.stopped == forest::stop_reason::no_rows_left);
  CHECK(forest::predictor{exec, lone}.predict(x) == std::vector<double>(200, 1));
}

}  // namespace
}  // namespace gpuml::testing
