// Checks the labels and the weights, and turns them into the integers that trees are grown from.
#pragma once

#include <gpuml/core/detail/atomics.hpp>
#include <gpuml/core/detail/cpu_launcher.hpp>
#include <gpuml/core/detail/labels.hpp>
#include <gpuml/core/math.hpp>
#include <gpuml/forest/training.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

namespace gpuml::forest::detail {

/// Weights are kept above this, relative to the largest, so that scaling them never overflows.
inline constexpr double least_weight = 1e-250;

class targets {
 public:
  template <class Executor>
  targets(const Executor& executor, index_t rows, const label_view& y, bool regression,
          const train_options& options)
      : y_(host_doubles(executor, y, rows, "y")), active_(rows) {
    if (options.sample_weights.data() != nullptr)
      weights_ = host_doubles(executor, {options.sample_weights.data(), options.sample_weights.size()}, rows,
                              "sample_weights");
    const cpu_launcher host{state_of(executor).threads()};
    check_values(host, regression);
    require(!regression || (options.class_weights.empty() && !options.balance_classes),
            "regression takes no class weights");
    if (!regression) weigh_classes(host, options);
    normalise_weights();
    if (!regression) number_classes(host);
  }

  [[nodiscard]] const std::vector<double>& y() const { return y_; }

  /// Empty if all are equal. Otherwise the largest is from 1 to 2.
  [[nodiscard]] const std::vector<double>& weights() const { return weights_; }

  /// The rows whose weight is not 0.
  [[nodiscard]] index_t active_rows() const { return active_; }
  [[nodiscard]] bool is_active(index_t row) const { return weights_.empty() || weights_[row] > 0; }

  /// Of the active rows.
  [[nodiscard]] const std::vector<index_t>& classes() const { return classes_; }
  [[nodiscard]] const host_array<int>& class_numbers() const { return class_numbers_; }

  /// For trees without a bootstrap. They sum to less than 2^31, and whole weights keep their ratios.
  [[nodiscard]] std::vector<unsigned> whole_weights() const {
    std::vector<unsigned> whole(y_.size(), 1);
    double total = 0;
    bool equal = true;
    for (const double weight : weights_) {
      total += weight;
      equal &= weight == 0 || weight == largest_weight_;
    }
    for (std::size_t row = 0; row < weights_.size(); ++row) {
      const double scaled = equal ? 1 : std::round(std::ldexp(weights_[row], 29 - std::ilogb(total)));
      whole[row] = weights_[row] == 0 ? 0 : static_cast<unsigned>(greater(1., scaled));
    }
    return whole;
  }

  /// From the lowest active target to the highest.
  [[nodiscard]] double range() const {
    double low = infinity();
    double high = -infinity();
    for (index_t row = 0; row < std::ssize(y_); ++row) {
      low = is_active(row) ? lesser(low, y_[row]) : low;
      high = is_active(row) ? greater(high, y_[row]) : high;
    }
    return high - low;
  }

 private:
  /// Null if there is none.
  GPUML_INLINE static const char* fault_of(double label, double weight, bool regression) {
    if (!is_finite(label)) return "has a label that is not finite";
    if (regression && math::abs(label) > 1e150) return "has a target beyond 1e150";
    if (!regression && math::abs(label) >= 0x1p53)
      return "has a class label of 2^53 or more, which a double cannot hold exactly";
    if (!regression && label != static_cast<double>(static_cast<index_t>(label)))
      return "has a fractional class label; for regression, use the squared error criterion";
    return is_finite(weight) && weight >= 0 ? nullptr : "has a weight that is negative or not finite";
  }

  [[nodiscard]] const double* weights_or_null() const { return weights_.empty() ? nullptr : weights_.data(); }

  /// It also turns -0 into 0.
  void check_values(const cpu_launcher& host, bool regression) {
    counter first_bad = 0;  // complemented
    host.for_each(
        std::ssize(y_),
        [=, y = y_.data(), weights = weights_or_null(), bad = &first_bad] GPUML_INLINE_LAMBDA(index_t row) {
          if (bit_cast<std::uint64_t>(y[row]) == 1ULL << 63U) y[row] = 0;
          if (fault_of(y[row], weights != nullptr ? weights[row] : 1, regression) != nullptr)
            atomic_max(bad, ~static_cast<counter>(row));
        },
        1);
    if (const auto row = static_cast<index_t>(~first_bad); first_bad != 0)
      throw row_error{row, fault_of(y_[row], weights_.empty() ? 1 : weights_[row], regression)};
  }

  void weigh_classes(const cpu_launcher& host, const train_options& options) {
    if (options.class_weights.empty() && !options.balance_classes) return;
    weights_.resize(y_.size(), 1);
    scale_weights();
    number_classes(host);
    std::vector<double> totals(classes_.size(), options.balance_classes ? 0 : 1);
    for (index_t row = 0; options.balance_classes && row < class_numbers_.size(); ++row)
      totals[class_numbers_[row]] += weights_[row];
    std::map<index_t, double> by_label;
    for (const class_weight& given : options.class_weights) {
      double& factor = by_label.try_emplace(given.label, 1).first->second;
      factor *= given.weight;
      require(is_finite(2 * factor) && given.weight >= 0, "the weight of class ", given.label,
              " must be finite and not negative");
    }
    std::vector<double> factors;
    factors.reserve(classes_.size());
    for (const index_t label : classes_) factors.push_back(by_label.try_emplace(label, 1).first->second);
    for (index_t row = 0; row < class_numbers_.size(); ++row)
      weights_[row] = weights_[row] / totals[class_numbers_[row]] * factors[class_numbers_[row]];
  }

  /// By a power of two, which loses nothing.
  void scale_weights() {
    const double largest = *std::max_element(weights_.begin(), weights_.end());
    require(largest > 0, "every row has a weight of 0");
    const int exponent = std::ilogb(largest);
    for (double& weight : weights_)
      weight = weight > 0 ? greater(std::ldexp(weight, -exponent), least_weight) : 0;
    largest_weight_ = std::ldexp(largest, -exponent);
  }

  void normalise_weights() {
    if (weights_.empty()) return;
    scale_weights();
    active_ -= std::count(weights_.begin(), weights_.end(), 0.);
    if (std::count(weights_.begin(), weights_.end(), largest_weight_) != active_) return;
    for (double& weight : weights_) weight = weight > 0 ? 1 : 0;
    largest_weight_ = 1;
    if (active_ == std::ssize(y_)) weights_.clear();
  }

  static constexpr index_t small_labels = 1024;

  /// Labels are nearly always small whole numbers, which have a place in a table. Others share the one after.
  GPUML_INLINE static index_t place_of(double label) {
    return label >= -1 && label < small_labels - 1 ? static_cast<index_t>(label) + 1 : small_labels;
  }

  void number_classes(const cpu_launcher& host) {
    const index_t rows = std::ssize(y_);
    const double* weights = weights_or_null();
    std::vector<counter> table(small_labels + 1);
    host.for_each(
        rows,
        [=, y = y_.data(), seen = table.data()] GPUML_INLINE_LAMBDA(index_t row) {
          if (weights == nullptr || weights[row] > 0) atomic_max(seen + place_of(y[row]), 1);
        },
        1);
    std::unordered_set<double> others;
    for (index_t row = 0; table[small_labels] != 0 && row < rows; ++row) {
      if (is_active(row) && place_of(y_[row]) == small_labels) others.insert(y_[row]);
    }
    classes_.assign(others.begin(), others.end());
    for (index_t place = 0; place < small_labels; ++place) {
      if (table[place] != 0) classes_.push_back(place - 1);
    }
    std::ranges::sort(classes_);
    const index_t count = std::ssize(classes_);
    for (index_t number = 0; number < count; ++number)
      table[place_of(static_cast<double>(classes_[number]))] = number;
    class_numbers_.resize(rows);
    host.for_each(
        rows,
        [=, y = y_.data(), known = table.data(), labels = classes_.data(), numbers = class_numbers_.data()]
        GPUML_INLINE_LAMBDA(index_t row) {
          const index_t place = place_of(y[row]);
          const index_t number = place < small_labels
                                     ? static_cast<index_t>(known[place])
                                     : first_not_below(labels, 0, count - 1, static_cast<index_t>(y[row]));
          numbers[row] = weights == nullptr || weights[row] > 0 ? static_cast<int>(number) : 0;
        },
        1);
  }

  std::vector<double> y_;
  std::vector<double> weights_;
  double largest_weight_ = 1;
  index_t active_;
  std::vector<index_t> classes_;
  host_array<int> class_numbers_;
};

}  // namespace gpuml::forest::detail
