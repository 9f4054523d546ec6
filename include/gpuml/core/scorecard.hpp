// The scores that judge a model beyond its accuracy, and one card that gathers them all.
#pragma once

#include <gpuml/core/error.hpp>
#include <gpuml/core/metrics.hpp>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

namespace gpuml {

/// How often each class is taken for each other.
class confusion_matrix {
 public:
  /// Counts one row.
  void add(double predicted, double target) {
    ++counts_[{target, predicted}];
    ++targets_[target];
    targets_.try_emplace(predicted, 0);
  }

  /// Those that occur as a prediction or as a target, ascending.
  [[nodiscard]] std::vector<double> labels() const {
    std::vector<double> found;
    found.reserve(targets_.size());
    for (const auto& [label, rows] : targets_) found.push_back(label);
    return found;
  }

  /// The rows of this target that got this prediction.
  [[nodiscard]] index_t count(double predicted, double target) const {
    const auto found = counts_.find({target, predicted});
    return found == counts_.end() ? 0 : found->second;
  }

  /// The mean over the targets' classes of the share of each that was found, from 0 to 1.
  [[nodiscard]] double balanced_accuracy() const {
    double sum = 0;
    double classes = 0;
    for (const auto& [label, rows] : targets_) {
      if (rows == 0) continue;
      sum += static_cast<double>(count(label, label)) / static_cast<double>(rows);
      ++classes;
    }
    return sum / classes;
  }

 private:
  std::map<std::pair<double, double>, index_t> counts_;
  std::map<double, index_t> targets_;
};

/// Judges a score for each class of each row, all of which it keeps.
class class_scores {
 public:
  /// Counts one row. `scores` has one for each of `labels`, and a higher one means likelier.
  void add(double target, std::span<const double> labels, std::span<const double> scores) {
    detail::require(labels.size() == scores.size(), "there are ", scores.size(), " scores for ",
                    labels.size(), " labels");
    double likelihood = 0;
    for (std::size_t i = 0; i < labels.size(); ++i) {
      detail::require(!std::isnan(scores[i]), "a class's score is not a number");
      by_class_[labels[i]].emplace_back(scores[i], labels[i] == target);
      if (labels[i] == target) likelihood = scores[i];
    }
    loss_ -= std::log(std::max(likelihood, 0x1p-52));
    ++count_;
  }

  /// The rows so far.
  [[nodiscard]] index_t count() const { return count_; }

  /// The area under the ROC curve, from 0 to 1. With more than two classes it is the mean of each against the
  /// rest. NaN if the rows are all of one class.
  [[nodiscard]] double auc() const {
    double sum = 0;
    double classes = 0;
    for (auto [label, rows] : by_class_) {
      const auto own = static_cast<double>(std::ranges::count(rows, true, &scored::second));
      const double pairs = own * (static_cast<double>(rows.size()) - own);
      if (pairs == 0) continue;
      sum += ordered_pairs(rows) / pairs;
      ++classes;
    }
    return sum / classes;
  }

  /// For scores that are probabilities: the mean of minus the natural logarithm of the target's, taken as at
  /// least 2^-52.
  [[nodiscard]] double log_loss() const { return loss_ / static_cast<double>(count_); }

 private:
  using scored = std::pair<double, bool>;

  /// Of a row of the class above another row. A tie counts half.
  static double ordered_pairs(std::vector<scored>& rows) {
    std::ranges::sort(rows);
    double pairs = 0;
    double below = 0;
    double level = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (i > 0 && rows[i].first != rows[i - 1].first) below += std::exchange(level, 0);
      pairs += rows[i].second ? below + level / 2 : 0;
      level += rows[i].second ? 0 : 1;
    }
    return pairs;
  }

  std::map<double, std::vector<scored>> by_class_;
  double loss_ = 0;
  index_t count_ = 0;
};

/// One way to judge a model.
enum class metric : std::uint8_t {
  accuracy,             ///< `agreement::accuracy`.
  balanced_accuracy,    ///< `confusion_matrix::balanced_accuracy`.
  auc,                  ///< `class_scores::auc`.
  log_loss,             ///< `class_scores::log_loss`.
  mean_squared_error,   ///< `agreement::mean_squared_error`.
  mean_absolute_error,  ///< `agreement::mean_absolute_error`.
  r_squared,            ///< `agreement::r_squared`.
};

/// Whether less of it is better.
constexpr bool is_loss(metric kind) { return kind >= metric::log_loss && kind != metric::r_squared; }

/// All that is known of some predictions.
struct scorecard {
  bool is_regression = false;    ///< Then there are no classes.
  agreement score{};             ///< Of the predictions.
  confusion_matrix confusion{};  ///< The same, by class.
  class_scores classes{};        ///< Empty unless a model's scores were added.

  /// Counts one row's prediction.
  void add(double predicted, double target) {
    score.add(predicted, target);
    if (!is_regression) confusion.add(predicted, target);
  }

  /// That metric's value.
  [[nodiscard]] double value(metric kind) const {
    switch (kind) {
      case metric::accuracy: return score.accuracy();
      case metric::balanced_accuracy: return confusion.balanced_accuracy();
      case metric::auc: return classes.auc();
      case metric::log_loss: return classes.log_loss();
      case metric::mean_squared_error: return score.mean_squared_error();
      case metric::mean_absolute_error: return score.mean_absolute_error();
      case metric::r_squared: break;
    }
    return score.r_squared();
  }
};

namespace detail {

constexpr bool needs_class_scores(metric kind) { return kind == metric::auc || kind == metric::log_loss; }

inline void check_metric(metric kind, bool is_regression) {
  require((kind >= metric::mean_squared_error) == is_regression, "that metric is for ",
          is_regression ? "classification" : "regression");
}

}  // namespace detail
}  // namespace gpuml
