// What a fit keeps of its held-out rows' decision values. With many classes, a value for each row and pair
// would dwarf the data. So labels are kept as votes, and probabilities take the rows a slice at a time.
#pragma once

#include <gpuml/svm/detail/score/decide.hpp>

#include <algorithm>
#include <functional>

namespace gpuml::svm::detail {

using score_sink = std::function<void(int row, int label, double score)>;

class held_out_rows {
 public:
  held_out_rows(const std::vector<int>& rows, int classes, bool probability)
      : rows_(rows), classes_(classes), votes_only_(classes > 2 && !probability) {
    next_slice();
  }

  [[nodiscard]] int classes() const { return classes_; }
  [[nodiscard]] index_t pairs() const { return index_t{classes_} * (classes_ - 1) / 2; }
  [[nodiscard]] const std::vector<int>& slice() const { return slice_; }
  [[nodiscard]] bool has_more_slices() const { return taken_ < std::ssize(rows_); }

  void next_slice() {
    const index_t most = classes_ > 2 && !votes_only_
                             ? greater<index_t>(classes_ / 4, tuning::held_out_values / pairs())
                             : unlimited;
    const index_t count = lesser(std::ssize(rows_) - taken_, greater<index_t>(most, 1));
    slice_.assign(rows_.begin() + taken_, rows_.begin() + taken_ + count);
    taken_ += count;
    if (votes_only_) votes_.resize(count * classes_);
    if (!votes_only_) decisions_.resize(count * pairs());
  }

  /// Takes `value_of(place in the slice)` for the classes i < j. Pairs may come on any threads.
  template <class ValueOf>
  void record(int i, int j, const ValueOf& value_of) {
    const index_t pair = pair_index(classes_, i, j);
    const index_t count = std::ssize(slice_);
    for (int row = 0; row < count; ++row) {
      if (votes_only_) atomic_add(&votes_[(value_of(row) > 0 ? i : j) * count + row], 1);
      if (!votes_only_) decisions_[row * pairs() + pair] = value_of(row);
    }
  }

  /// The label or value for each row of the slice. If `note` is set, it gets each class's probability, or
  /// without those the decision value in favour of each of two.
  [[nodiscard]] std::vector<double> predictions(const decision_rule& rule, const score_sink& note) const {
    const index_t count = std::ssize(slice_);
    std::vector<double> values(votes_only_ ? 0 : probability_scratch(rule));
    std::vector<double> labels(count);
    for (index_t row = 0; row < count; ++row) {
      if (votes_only_) {
        int winner = 0;
        for (int i = 1; i < classes_; ++i)
          winner = votes_[i * count + row] > votes_[winner * count + row] ? i : winner;
        labels[row] = rule.labels[winner];
        continue;
      }
      std::copy_n(decisions_.data() + row * pairs(), pairs(), values.data());
      labels[row] = rule.platt == nullptr ? label_of(rule, values.data())
                                          : rule.labels[most_probable(rule, {values.data(), 1})];
      for (int i = 0; note && pairs() > 0 && i < classes_; ++i)
        note(slice_[row], rule.labels[i],
             rule.platt != nullptr ? values[pairs() + i] : (1 - 2 * i) * decisions_[row]);
      if (note && pairs() == 0) note(slice_[row], rule.labels[0], 1);
    }
    return labels;
  }

 private:
  const std::vector<int>& rows_;
  int classes_;
  bool votes_only_;
  index_t taken_ = 0;
  std::vector<int> slice_;
  std::vector<int> votes_;         ///< [class][row]
  std::vector<double> decisions_;  ///< [row][pair]
};

}  // namespace gpuml::svm::detail
