// How well predictions match their targets.
#pragma once

#include <gpuml/core/config.hpp>

#include <map>

namespace gpuml {

/// Takes pairs one at a time, so it suits streams. Its moments are centred, and so survive large offsets.
class agreement {
 public:
  /// Counts one row.
  void add(double predicted, double target) {
    ++count_;
    matches_ += predicted == target ? 1 : 0;
    squared_error_ += (predicted - target) * (predicted - target);
    absolute_error_ += predicted < target ? target - predicted : predicted - target;
    const double predicted_step = predicted - predicted_mean_;
    const double target_step = target - target_mean_;
    predicted_mean_ += predicted_step / static_cast<double>(count_);
    target_mean_ += target_step / static_cast<double>(count_);
    predicted_spread_ += predicted_step * (predicted - predicted_mean_);
    target_spread_ += target_step * (target - target_mean_);
    joint_spread_ += predicted_step * (target - target_mean_);
  }

  /// The rows so far.
  [[nodiscard]] index_t count() const { return count_; }
  /// The rows whose prediction equals the target.
  [[nodiscard]] index_t matches() const { return matches_; }

  /// From 0 to 1.
  [[nodiscard]] double accuracy() const {
    return static_cast<double>(matches_) / static_cast<double>(count_);
  }
  /// For regression.
  [[nodiscard]] double mean_squared_error() const { return squared_error_ / static_cast<double>(count_); }
  /// For regression.
  [[nodiscard]] double mean_absolute_error() const { return absolute_error_ / static_cast<double>(count_); }
  /// For regression: the share of the targets' variance that is explained. Predicting their mean gives 0.
  [[nodiscard]] double r_squared() const { return 1 - squared_error_ / target_spread_; }
  /// For regression, as LIBSVM reports it.
  [[nodiscard]] double squared_correlation() const {
    return joint_spread_ / predicted_spread_ * (joint_spread_ / target_spread_);
  }

 private:
  index_t count_ = 0;
  index_t matches_ = 0;
  double squared_error_ = 0;
  double absolute_error_ = 0;
  double predicted_mean_ = 0;
  double target_mean_ = 0;
  double predicted_spread_ = 0;
  double target_spread_ = 0;
  double joint_spread_ = 0;
};

/// F1 scores of one class a row, from 0 to 1.
class f1_scores {
 public:
  /// Counts one row.
  void add(double predicted, double target) {
    ++count_;
    ++classes_[predicted].mentions;
    ++classes_[target].mentions;
    if (predicted == target) ++classes_[target].matches;
  }

  /// Over all rows, which makes it the accuracy.
  [[nodiscard]] double micro() const {
    double matches = 0;
    for (const auto& [label, counts] : classes_) matches += counts.matches;
    return matches / count_;
  }

  /// The mean over the classes that occur as a prediction or as a target.
  [[nodiscard]] double macro() const {
    double sum = 0;
    for (const auto& [label, counts] : classes_) sum += 2 * counts.matches / counts.mentions;
    return sum / static_cast<double>(classes_.size());
  }

 private:
  struct class_counts {
    double matches = 0;
    double mentions = 0;
  };

  double count_ = 0;
  std::map<double, class_counts> classes_;
};

}  // namespace gpuml
