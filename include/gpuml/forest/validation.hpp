// Judges a forest on rows that it did not see: cross-validation, and permutation importance.
#pragma once

#include <gpuml/core/detail/sort.hpp>
#include <gpuml/core/scorecard.hpp>
#include <gpuml/forest/detail/ensemble/known_rows.hpp>
#include <gpuml/forest/detail/predict/shuffled_rows.hpp>
#include <gpuml/forest/group_predictor.hpp>
#include <gpuml/forest/recipe.hpp>

namespace gpuml::forest {

/// What `cross_validate` returns.
struct validation {
  std::vector<double> predictions{};  ///< For each row, from the model that did not see it.
  agreement score{};                  ///< Unweighted, over the rows that have a weight.
};

/// For `permutation_importances`.
struct permutation_options {
  int repeats = 5;               ///< The shuffles of each feature.
  std::uint64_t seed = 1;        ///< One seed gives one result.
  progress_callback progress{};  ///< Counts shuffles.
};

/// How much worse a model does once one feature is shuffled: the fall in accuracy, from 0 to 1, or the rise
/// in mean squared error.
struct permutation_importance {
  double mean = 0;       ///< Over the repeats.
  double deviation = 0;  ///< Their standard deviation.
};

namespace detail {

/// Each row's fold. The rows of one class after another, and last those without a weight, are dealt out in
/// turn.
inline std::vector<int> folds_of(const targets& known, index_t folds, std::uint64_t seed) {
  std::vector<int> order = shuffled_order(std::ssize(known.y()), seed);
  const index_t last = std::ssize(known.classes()) + 1;
  std::vector<index_t> strata(order.size());
  for (std::size_t i = 0; i < order.size(); ++i)
    strata[i] = !known.is_active(order[i]) ? last : (last > 1 ? known.class_numbers()[order[i]] : 0);
  sort_by_key(strata, order, 0, bit_length(last));
  std::vector<int> dealt(order.size());
  for (index_t i = 0; i < std::ssize(order); ++i) dealt[order[i]] = static_cast<int>(i % folds);
  return dealt;
}

/// `train(labels, options)` makes one fold's model. A row is held out by a weight of 0, so none is copied.
template <class Executor, class Rows, class Train>
validation validate(const Executor& executor, const Rows& x, const label_view& y, bool regression,
                    index_t folds, train_options options, const Train& train, scorecard* card = nullptr,
                    bool scores_classes = false) {
  using rows_layout = layout_for<policy::any_layout, Rows>;
  const matrix_view rows = view_as<rows_layout>(x);
  const targets known = targets_of(executor, rows, y, regression, {.sample_weights = options.sample_weights});
  require(folds >= 2, "folds must be at least 2, but is ", folds);
  require(known.active_rows() >= 2, "cross-validation needs two rows");
  folds = lesser(folds, known.active_rows());
  const std::vector<int> dealt = folds_of(known, folds, options.seed);
  const progress_callback whole = std::move(options.progress);
  options.missing_values = true;
  options.out_of_bag = false;
  validation result{std::vector<double>(rows.rows)};
  for (int fold = 0; fold < folds; ++fold) {
    std::vector<double> weights = known.weights();
    weights.resize(rows.rows, 1);
    for (index_t row = 0; row < rows.rows; ++row) weights[row] = dealt[row] == fold ? 0 : weights[row];
    options.sample_weights = weights;
    options.progress = part_of(whole, fold, folds);
    const model fitted = train(known.y(), options).model;
    const std::vector<double> classes{fitted.labels().begin(), fitted.labels().end()};
    std::vector<double> found(rows.rows);
    std::vector<double> shares(scores_classes ? rows.rows * classes.size() : 0);
    predictor<Executor, rows_layout>{executor, fitted}.predict(
        x, {.labels = found, .probabilities = scores_classes ? shares : output_view{}});
    for (index_t row = 0; row < rows.rows; ++row) {
      if (dealt[row] != fold) continue;
      result.predictions[row] = found[row];
      if (card == nullptr || !known.is_active(row)) continue;
      card->add(found[row], known.y()[row]);
      if (scores_classes)
        card->classes.add(known.y()[row], classes, {shares.data() + row * classes.size(), classes.size()});
    }
  }
  for (index_t row = 0; row < rows.rows; ++row) {
    if (known.is_active(row)) result.score.add(result.predictions[row], known.y()[row]);
  }
  return result;
}

}  // namespace detail

inline namespace GPUML_ABI {

/// Predicts each row by a model that did not see it. Folds are stratified for classifiers. As many folds as
/// rows, or more, leaves one row out at a time.
template <executor Executor, class Threshold = random_threshold, class Criterion = gini,
          class Rows = matrix_view>
validation cross_validate(const Executor& executor, const Rows& x, const label_view& y,
                          const tree<Threshold, Criterion>& trees = {}, const ensemble& method = boosted{},
                          index_t folds = 5, const train_options& options = {}) {
  return detail::validate(executor, x, y, std::same_as<Criterion, squared_error>, folds, options,
                          [&](const label_view& labels, const train_options& own) {
                            return forest::train(executor, x, labels, trees, method, own);
                          });
}

/// The same, as a recipe says.
template <executor Executor, class Rows = matrix_view, std::same_as<recipe> Recipe>
validation cross_validate(const Executor& executor, const Rows& x, const label_view& y, const Recipe& how,
                          index_t folds = 5, const train_options& options = {}) {
  return detail::validate(executor, x, y, how.criterion == criterion_kind::squared_error, folds, options,
                          [&](const label_view& labels, const train_options& own) {
                            return forest::train(executor, x, labels, how, own);
                          });
}

/// The same, with all that a metric needs.
template <executor Executor, class Rows = matrix_view>
scorecard cross_validate(const Executor& executor, const Rows& x, const label_view& y, const recipe& how,
                         metric by, index_t folds = 5, const train_options& options = {}) {
  scorecard card{.is_regression = how.criterion == criterion_kind::squared_error};
  detail::check_metric(by, card.is_regression);
  const auto fit = [&](const label_view& labels, const train_options& own) {
    return forest::train(executor, x, labels, how, own);
  };
  detail::validate(executor, x, y, card.is_regression, folds, options, fit, &card,
                   detail::needs_class_scores(by));
  return card;
}

/// One for each of the model's features. Unlike `model::importances()`, it does not favour features with many
/// values. The rows must be on the host, and are best ones that the model did not train on.
template <executor Executor>
std::vector<permutation_importance> permutation_importances(const Executor& executor, const model& trained,
                                                            const matrix_view& x, const label_view& y,
                                                            const permutation_options& options = {}) {
  detail::require(options.repeats >= 1, "repeats must be at least 1, but is ", options.repeats);
  if constexpr (requires { executor.stream(); })
    detail::require(!detail::pipeline<Executor>::reaches(executor, x),
                    "the rows to shuffle must be in host memory");
  const detail::targets known = detail::targets_of(executor, x, y, true, {});
  const predictor<Executor> prepared{executor, trained};
  const auto loss_on = [&](const matrix_view& rows) {
    agreement score;
    const std::vector<double> found = prepared.predict(rows);
    for (index_t row = 0; row < x.rows; ++row) score.add(found[row], known.y()[row]);
    return trained.is_regression() ? score.mean_squared_error() : -score.accuracy();
  };
  const double base = loss_on(x);
  const detail::model_state& state = detail::access::state(trained);
  const std::vector<int> used = detail::features_in(state.trees);
  detail::shuffled_rows shuffled{x, state.first_index};
  std::vector<permutation_importance> importances(trained.feature_count());
  for (index_t done = 0; const int feature : used) {
    auto& [mean, deviation] = importances[feature];
    for (int repeat = 0; repeat < options.repeats; ++repeat) {
      const std::uint64_t seed = detail::random_bits(detail::random_bits(options.seed, feature), repeat);
      const double rise = loss_on(shuffled.with_shuffled(feature, seed)) - base;
      const double step = rise - mean;
      mean += step / (repeat + 1);
      deviation += step * (rise - mean);
      detail::report_progress(options.progress, ++done, std::ssize(used) * options.repeats);
    }
    deviation = std::sqrt(deviation / options.repeats);
  }
  return importances;
}

}  // namespace GPUML_ABI
}  // namespace gpuml::forest
