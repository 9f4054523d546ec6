// Classes and folds, in LIBSVM's order.
#pragma once

#include <gpuml/core/config.hpp>

#include <array>
#include <unordered_map>
#include <utility>
#include <vector>

namespace gpuml::svm::detail {

/// The sequence of glibc's rand(), an additive lagged generator, kept apart from the process's own.
class glibc_random {
 public:
  explicit glibc_random(unsigned seed) {
    std::int64_t word = static_cast<std::int32_t>(seed == 0 ? 1 : seed);
    for (std::uint32_t& value : state_) {
      value = static_cast<std::uint32_t>(word);
      word = (word * 16807 % 2147483647 + 2147483647) % 2147483647;
    }
    for (int i = 0; i < 310; ++i) next();
  }

  int next() {
    const std::uint32_t sum = state_[(place_ + 3) % state_.size()] += state_[place_];
    place_ = (place_ + 1) % state_.size();
    return static_cast<int>(sum >> 1U);
  }

  void shuffle(std::vector<int>& values) {
    for (std::size_t i = 0; i < values.size(); ++i)
      std::swap(values[i], values[i + next() % (values.size() - i)]);
  }

 private:
  std::array<std::uint32_t, 31> state_{};
  std::size_t place_ = 0;
};

inline std::vector<int> counting(index_t count) {
  std::vector<int> numbers(count);
  for (int i = 0; i < count; ++i) numbers[i] = i;
  return numbers;
}

/// Classes in order of first appearance, except that -1 then +1 becomes +1 then -1.
struct class_groups {
  std::vector<int> labels;
  std::vector<std::vector<int>> rows;

  class_groups() = default;

  class_groups(const std::vector<double>& y, const std::vector<int>& members) {
    std::unordered_map<int, std::size_t> places;
    std::size_t place = 0;
    for (const int row : members) {
      const auto label = static_cast<int>(y[row]);
      if (labels.size() == 2 && labels[1 - place] == label) place = 1 - place;
      if (labels.empty() || labels[place] != label)
        place = places.try_emplace(label, labels.size()).first->second;
      if (place == labels.size()) {
        labels.push_back(label);
        rows.emplace_back();
      }
      rows[place].push_back(row);
    }
    if (labels == std::vector<int>{-1, 1}) {
      std::swap(labels[0], labels[1]);
      std::swap(rows[0], rows[1]);
    }
  }

  [[nodiscard]] int count() const { return static_cast<int>(labels.size()); }
};

/// Rows in shuffled order, cut into folds.
class fold_plan {
 public:
  /// Each of `strata` is shuffled, and dealt evenly over the folds.
  fold_plan(std::vector<std::vector<int>> strata, index_t folds, glibc_random& random) {
    for (std::vector<int>& stratum : strata) random.shuffle(stratum);
    for (index_t fold = 0; fold < folds; ++fold) {
      for (const std::vector<int>& stratum : strata) {
        order_.insert(order_.end(), stratum.begin() + fold * std::ssize(stratum) / folds,
                      stratum.begin() + (fold + 1) * std::ssize(stratum) / folds);
      }
      starts_.push_back(std::ssize(order_));
    }
  }

  [[nodiscard]] int count() const { return static_cast<int>(starts_.size()) - 1; }

  [[nodiscard]] std::vector<int> held_out(int fold) const {
    return {order_.begin() + starts_[fold], order_.begin() + starts_[fold + 1]};
  }

  [[nodiscard]] std::vector<int> kept(int fold) const {
    std::vector<int> rows(order_.begin(), order_.begin() + starts_[fold]);
    rows.insert(rows.end(), order_.begin() + starts_[fold + 1], order_.end());
    return rows;
  }

 private:
  std::vector<int> order_;
  std::vector<index_t> starts_{0};
};

}  // namespace gpuml::svm::detail
