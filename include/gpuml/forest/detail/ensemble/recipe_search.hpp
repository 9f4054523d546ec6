// Chooses a recipe. It starts from a plain random forest, and keeps each change that lowers the squared error
// of the out-of-bag probabilities or values.
#pragma once

#include <gpuml/forest/detail/ensemble/known_rows.hpp>
#include <gpuml/forest/recipe.hpp>

namespace gpuml::forest::detail {
inline namespace GPUML_ABI {

template <class Executor, class Rows>
class recipe_search {
 public:
  recipe_search(const Executor& executor, const Rows& x, const label_view& y, criterion_kind criterion,
                const train_options& options)
      : executor_(executor),
        x_(x),
        rows_(view_as<layout_for<policy::any_layout, Rows>>(x)),
        regression_(criterion == criterion_kind::squared_error),
        targets_(targets_of(executor, rows_, y, regression_, options)),
        options_(options),
        best_{.criterion = criterion} {}

  recipe choose() {
    if (is_text()) {
      if (regression_) best_.method = bagged{};
      return best_;
    }
    const index_t rows = targets_.active_rows();
    best_.threshold = rows >= least_binned_rows ? threshold_kind::binned : threshold_kind::best;
    best_.limits.candidates = regression_ ? candidates::share(1. / 3) : candidates::sqrt();
    weights_ = trial_weights();
    least_loss_ = loss_of(best_);
    consider([](recipe& trial) { trial.limits.min_leaf = 5; });
    consider([&](recipe& trial) { trial.limits.candidates = candidates::share(wider_share()); });
    consider([](recipe& trial) { trial.threshold = threshold_kind::random; });
    // Extra trees do without a bootstrap, unless the rows that it leaves out are wanted.
    best_.method = bagged{rows < most_small_rows ? 500 : 100,
                          best_.threshold != threshold_kind::random || options_.out_of_bag};
    return best_;
  }

 private:
  static constexpr index_t least_text_features = 500;
  static constexpr index_t least_text_cells = 10;  ///< For each non-zero.
  static constexpr index_t least_binned_rows = 100'000;
  static constexpr index_t most_small_rows = 10'000;
  static constexpr index_t most_trial_rows = 50'000;
  static constexpr int trials = 4;
  /// Few trees favour a recipe whose trees are alike, so a change must gain this much.
  static constexpr double least_gain = 0.01;

  [[nodiscard]] bool is_text() const {
    if (!options_.categorical.empty()) return false;
    const row_statistics found = on_members(executor_, {}, [&](const auto& member, auto&&...) {
      return statistics_of<layout_for<policy::any_layout, Rows>>(member, rows_, {}, {});
    });
    const index_t features = std::ssize(found.columns);
    return features >= least_text_features && found.totals.has_missing == 0 &&
           least_text_cells * static_cast<index_t>(found.totals.nonzeros) <= rows_.rows * features;
  }

  /// All of a regression's features, and half of a classifier's, up to what is worth the time.
  [[nodiscard]] double wider_share() const {
    const auto columns = static_cast<double>(greater<index_t>(rows_.columns, 1));
    return regression_ ? 1 : lesser(0.5, 4 / std::sqrt(columns));
  }

  /// Those of the training, but 0 for all but a sample of a large table's rows.
  [[nodiscard]] std::vector<double> trial_weights() const {
    std::vector<double> weights = targets_.weights();
    weights.resize(rows_.rows, 1);
    for (index_t row = 0; row < rows_.rows; ++row) {
      if (scale_below(random_bits(options_.seed, row), targets_.active_rows()) >= most_trial_rows)
        weights[row] = 0;
    }
    return weights;
  }

  template <class Change>
  void consider(const Change& change) {
    recipe trial = best_;
    change(trial);
    const double loss = loss_of(trial);
    if (!(loss < (1 - least_gain) * least_loss_)) return;
    best_ = trial;
    least_loss_ = loss;
  }

  double loss_of(recipe trial) {
    const int trees = targets_.active_rows() < most_small_rows ? 200 : 50;
    trial.method = bagged{trees, true};
    train_options own{.seed = options_.seed,
                      .sample_weights = weights_,
                      .out_of_bag = true,
                      .categorical = options_.categorical,
                      .missing_values = true};
    own.progress = part_of(options_.progress, done_++, trials);
    const trained result = forest::train(executor_, x_, targets_.y(), trial, own);
    const out_of_bag_report& found = result.report.out_of_bag;
    const std::vector<index_t>& labels = result.model.labels();
    double loss = 0;
    for (index_t row = 0; row < rows_.rows; ++row) {
      if (!is_finite(found.predictions[row])) continue;
      const double target = targets_.y()[row];
      double own_loss = regression_ ? square(found.predictions[row] - target) : 0;
      for (index_t label = 0; label < std::ssize(labels); ++label)
        own_loss +=
            square(found.probabilities[row * std::ssize(labels) + label] - (labels[label] == target ? 1 : 0));
      loss += own_loss * (targets_.weights().empty() ? 1 : targets_.weights()[row]);
    }
    return loss;
  }

  static double square(double value) { return value * value; }

  const Executor& executor_;
  const Rows& x_;
  matrix_view rows_;
  bool regression_;
  targets targets_;
  const train_options& options_;
  recipe best_;
  std::vector<double> weights_;
  double least_loss_ = 0;
  int done_ = 0;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::forest::detail
