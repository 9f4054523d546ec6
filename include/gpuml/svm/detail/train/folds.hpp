// Classes and folds, in LIBSVM's order.
#pragma once

#include <gpuml/core/detail/host_array.hpp>
#include <gpuml/core/detail/thread_pool.hpp>

#include <array>
#include <numeric>
#include <span>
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

  /// As shuffling so many values would.
  void skip(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) next();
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
  std::vector<int> numbers;
  resize_large(numbers, count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Calls `body(i, j)` for each i < j below `classes`, along a Z curve. Any run of pairs then has few classes,
/// so their rows' kernel values can be shared in little memory.
template <class Body>
void for_each_pair(int classes, const Body& body, int top = 0, int left = 0, int size = 1 << 14) {
  if (top >= left + size - 1 || left >= classes) return;
  if (size == 1) return body(top, left);
  for (int quarter = 0; quarter < 4; ++quarter)
    for_each_pair(classes, body, top + quarter / 2 * size / 2, left + quarter % 2 * size / 2, size / 2);
}

/// Classes in order of first appearance, except that -1 then +1 becomes +1 then -1.
struct class_groups {
  std::vector<int> labels;
  std::vector<std::vector<int>> rows;

  class_groups() = default;

  class_groups(const std::vector<double>& y, const std::vector<int>& members) {
    sort_out(y, members);
    put_positive_first();
  }

  /// The same, with threads for runs of the members.
  class_groups(thread_pool& threads, const std::vector<double>& y, const std::vector<int>& members) {
    constexpr index_t length = 1 << 16;
    std::vector<class_groups> runs(ceil_div(std::ssize(members), length));
    threads.run(std::ssize(runs), [&](index_t i) {
      runs[i].sort_out(
          y, std::span{members}.subspan(i * length, lesser(length, std::ssize(members) - i * length)));
    });
    std::unordered_map<int, int> places;
    for (const class_groups& run : runs) {
      for (int i = 0; i < run.count(); ++i) {
        std::vector<int>& all = rows[place_of(run.labels[i], places, std::ssize(members))];
        all.insert(all.end(), run.rows[i].begin(), run.rows[i].end());
      }
    }
    put_positive_first();
  }

  [[nodiscard]] int count() const { return static_cast<int>(labels.size()); }

 private:
  int place_of(int label, std::unordered_map<int, int>& places, index_t most_rows) {
    const auto [entry, is_new] = places.try_emplace(label, count());
    if (is_new) {
      labels.push_back(label);
      // Untouched pages cost nothing, and growing a large list would.
      reserve_large(rows.emplace_back(), count() <= 2 ? most_rows : 0);
    }
    return entry->second;
  }

  void sort_out(const std::vector<double>& y, std::span<const int> members) {
    // A small table stands before the map, since no branch could predict the next row's class.
    struct known {
      double label = 0.5;
      int place = 0;
    };
    std::array<known, 256> recent{};
    std::unordered_map<int, int> places;
    for (const int row : members) {
      const auto label = static_cast<int>(y[row]);
      known& entry = recent[label & 255];
      if (entry.label != label) entry = {y[row], place_of(label, places, std::ssize(members))};
      rows[entry.place].push_back(row);
    }
  }

  void put_positive_first() {
    if (labels != std::vector<int>{-1, 1}) return;
    std::swap(labels[0], labels[1]);
    std::swap(rows[0], rows[1]);
  }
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

/// Classes are dealt evenly, unless one row is left out at a time.
inline fold_plan folds_for(bool has_classes, const std::vector<double>& y, index_t folds,
                           glibc_random& random) {
  require(folds >= 2 && y.size() >= 2, "cross-validation needs at least 2 folds and 2 rows");
  const std::vector<int> rows = counting(std::ssize(y));
  return {
      has_classes && folds < std::ssize(y) ? class_groups{y, rows}.rows : std::vector<std::vector<int>>{rows},
      lesser(folds, std::ssize(y)), random};
}

}  // namespace gpuml::svm::detail
