// A node's totals, and the histograms that score its splits: one kind for classes and one for regression.
// A histogram describes the other child, and the default child is what remains of the totals. Its last cell
// counts rows.
#pragma once

#include <gpuml/forest/detail/tree/growth.hpp>
#include <gpuml/forest/tree.hpp>

namespace gpuml::forest::detail {

/// A category's levels are ordered by the means of their rows' marks, which run from 0 to this.
inline constexpr int mark_bits = 15;
inline constexpr unsigned top_mark = 1U << mark_bits;

struct split_sides {
  index_t other = 0;
  index_t remaining = 0;
  unsigned other_weight = 0;
  unsigned default_weight = 0;

  /// Takes in each lane's change in turn. Returns the sides just after this lane's.
  template <class Lanes>
  GPUML_INLINE split_sides advance(const Lanes& lanes, const split_sides& change) {
    const unsigned whole = other_weight + default_weight;
    const unsigned weight = lanes.scan(change.other_weight, other_weight) + change.other_weight;
    default_weight = whole - other_weight;
    return {lanes.scan(change.other, other) + change.other,
            lanes.scan(change.remaining, remaining) + change.remaining, weight, whole - weight};
  }
};

/// Histograms have a cell only for the classes that are in the node.
template <class Criterion>
class class_histograms {
 public:
  using cell = unsigned;
  /// A user's criterion need not gain from every division, as the ceiling assumes.
  static constexpr bool has_ceiling = std::same_as<Criterion, gini> || std::same_as<Criterion, entropy>;

  /// A weight of 0 is no sample.
  struct sample {
    unsigned weight = 0;
    int label = 0;
  };

  GPUML_INLINE class_histograms(const samples& all, const unsigned* weights, const node_scratch& scratch)
      : all_(all), weights_(weights), memory_(scratch.classes) {}

  [[nodiscard]] GPUML_INLINE sample sample_of(int row) const { return {weights_[row], all_.labels[row]}; }
  [[nodiscard]] GPUML_INLINE bool same_target(int a, int b) const { return all_.labels[a] == all_.labels[b]; }

  /// Odd, so that histograms start in different banks.
  [[nodiscard]] GPUML_INLINE int stride() const { return (present_ + 1) | 1; }

  template <class Block>
  GPUML_INLINE void open(const Block& block, const int* rows, int count) {
    for (int label = block.lane; label < all_.classes; label += block.size) totals()[label] = 0;
    block.sync();
    constexpr int at_once = 4;
    for (int first = block.lane; first < count; first += at_once * block.size) {
      sample each[at_once];
      GPUML_UNROLL
      for (int i = 0; i < at_once; ++i) {
        if (first + i * block.size < count) each[i] = sample_of(rows[first + i * block.size]);
      }
      GPUML_UNROLL
      for (const sample& one : each) {
        if (one.weight != 0) block.add(totals() + one.label, one.weight);
      }
    }
    block.sync();
  }

  template <class Block>
  GPUML_INLINE void remove(const Block& block, int row) {
    const sample gone = sample_of(row);
    block.add(totals() + gone.label, 0U - gone.weight);
  }

  /// Takes stock after `open` or `remove`. Returns whether the targets differ.
  template <class Block, class Node>
  GPUML_INLINE bool settle(const Block& block, const Node& /*node*/) {
    const auto team = team_of(block);
    team.add_up(all_.classes, [&] GPUML_INLINE_LAMBDA(int label) { return totals() + label; });
    // Where each warp can number the classes by itself, that saves two barriers.
    if (const auto lanes = block.part(warp_size); all_.classes <= lanes.size && team.size == 1) {
      lanes.sync();
      number_classes(lanes, block.lane < lanes.size, false);
    } else {
      number_classes(block, true, team.rank > 0);
    }
    block.sync();
    return present_ > 1;
  }

  template <class Block, int Count>
  GPUML_INLINE void add(const Block& block, cell* cells, const sample (&each)[Count]) const {
    GPUML_UNROLL
    for (const sample& one : each) {
      if (one.weight != 0) block.add(cells + cell_of_label()[one.label], one.weight);
    }
  }

  template <class Block>
  GPUML_INLINE void add_to_bin(const Block& block, cell* cells, const sample& one,
                               bool /*for_ceiling*/) const {
    block.add(cells + cell_of_label()[one.label], one.weight);
  }

  /// Adds one sample to any number of a lone thread's histograms.
  struct adder {
    unsigned place;
    unsigned weight;
    GPUML_INLINE void operator()(cell* cells) const { cells[place] += weight; }
  };

  [[nodiscard]] GPUML_INLINE adder adder_of(const sample& one) const {
    return {cell_of_label()[one.label], one.weight};
  }

  /// With `Clear`, leaves zeros in all but the last cell.
  template <bool Clear, class Lanes>
  GPUML_INLINE split_sides measure(const Lanes& lanes, cell* cells) const {
    split_sides sides;
    for (int i = lanes.lane; i < present_; i += lanes.size) {
      const unsigned other = cells[i];
      const unsigned remaining = total_of_cell()[i] - other;
      if constexpr (Clear) cells[i] = 0;
      sides.other += Criterion::term(other);
      sides.remaining += Criterion::term(remaining);
      sides.other_weight += other;
      sides.default_weight += remaining;
    }
    return {lanes.sum(sides.other), lanes.sum(sides.remaining), lanes.sum(sides.other_weight),
            lanes.sum(sides.default_weight)};
  }

  /// Moves each lane's row in turn to the other child of a histogram that only these lanes use. Returns the
  /// change that this lane's row makes to the sides.
  template <class Lanes>
  GPUML_INLINE split_sides move(const Lanes& lanes, cell* cells, const sample& one) const {
    const unsigned place = cell_of_label()[one.label];
    const unsigned other = cells[place] + lanes.sum_before(place, one.weight);
    const unsigned remaining = total_of_cell()[place] - other;
    lanes.sync();
    lanes.add(cells + place, one.weight);
    lanes.sync();
    return {Criterion::term(other + one.weight) - Criterion::term(other),
            Criterion::term(remaining - one.weight) - Criterion::term(remaining), one.weight,
            0U - one.weight};
  }

  [[nodiscard]] GPUML_INLINE static double merit(const split_sides& sides) {
    return Criterion::merit(sides.other, sides.other_weight) +
           Criterion::merit(sides.remaining, sides.default_weight);
  }

  /// No split beats this whose other child has all of `least`, which may be null, and no more than `most`.
  [[nodiscard]] GPUML_INLINE double ceiling(const cell* least, const cell* most) const {
    split_sides sides;
    unsigned between = 0;
    for (int i = 0; i < present_; ++i) {
      const unsigned other = least != nullptr ? least[i] : 0;
      const unsigned remaining = total_of_cell()[i] - most[i];
      sides = {sides.other + Criterion::term(other), sides.remaining + Criterion::term(remaining),
               sides.other_weight + other, sides.default_weight + remaining};
      between += most[i] - other;
    }
    // Pure leaves score their weight by Gini. By entropy they score 0, and its terms are rounded.
    return (std::same_as<Criterion, gini> ? between : 0x1p16) +
           Criterion::merit(sides.other, greater(sides.other_weight, 1U)) +
           Criterion::merit(sides.remaining, greater(sides.default_weight, 1U));
  }

  /// The merit of not splitting.
  template <class Lanes>
  [[nodiscard]] GPUML_INLINE double own_merit(const Lanes& lanes) const {
    index_t terms = 0;
    unsigned weight = 0;
    for (int i = lanes.lane; i < present_; i += lanes.size) {
      terms += Criterion::term(total_of_cell()[i]);
      weight += total_of_cell()[i];
    }
    return Criterion::merit(lanes.sum(terms), lanes.sum(weight));
  }

  /// Marks the rows of the node's heaviest class.
  struct marker {
    int label;
    GPUML_INLINE unsigned operator()(const sample& one) const { return one.label == label ? top_mark : 0; }
  };

  [[nodiscard]] GPUML_INLINE marker marks() const {
    int heaviest = 0;
    for (int i = 1; i < present_; ++i)
      heaviest = total_of_cell()[i] > total_of_cell()[heaviest] ? i : heaviest;
    return {static_cast<int>(label_of_cell()[heaviest])};
  }

  /// Returns the number of shares.
  template <class Lanes>
  GPUML_INLINE int write_leaf(const Lanes& lanes, share* shares) const {
    unsigned weight = 0;
    for (int i = lanes.lane; i < present_; i += lanes.size) weight += total_of_cell()[i];
    const double total = lanes.sum(weight);
    for (int i = lanes.lane; i < present_; i += lanes.size)
      shares[i] = {static_cast<int>(label_of_cell()[i]), static_cast<float>(total_of_cell()[i] / total)};
    return present_;
  }

  [[nodiscard]] GPUML_INLINE share leaf_like(int row) const { return {all_.labels[row], 1}; }
  [[nodiscard]] GPUML_INLINE static float gain(double merit) { return static_cast<float>(merit); }

 private:
  /// All but one of a team's blocks clear their totals, so that those still add up.
  template <class Lanes>
  GPUML_INLINE void number_classes(const Lanes& lanes, bool writes, bool clears) {
    present_ = 0;
    for (int first = 0; first < all_.classes; first += lanes.size) {
      const int label = first + lanes.lane;
      const unsigned total = label < all_.classes ? totals()[label] : 0;
      const int place = lanes.number(total != 0, present_);
      if (total == 0 || !writes) continue;
      if (clears) totals()[label] = 0;
      cell_of_label()[label] = place;
      label_of_cell()[place] = label;
      total_of_cell()[place] = total;
    }
  }

  [[nodiscard]] GPUML_INLINE unsigned* totals() const { return memory_; }
  [[nodiscard]] GPUML_INLINE unsigned* cell_of_label() const { return memory_ + all_.classes; }
  [[nodiscard]] GPUML_INLINE unsigned* label_of_cell() const { return memory_ + 2 * all_.classes; }
  [[nodiscard]] GPUML_INLINE unsigned* total_of_cell() const { return memory_ + 3 * all_.classes; }

  const samples& all_;
  const unsigned* weights_;
  unsigned* memory_;
  int present_ = 0;
};

/// A histogram is a weight, a weighted sum and a row count. Values are in fixed point between the node's own
/// extremes, so an outlier costs the other rows no digits once it has been split off.
class value_histograms {
 public:
  using cell = counter;
  static constexpr bool has_ceiling = true;

  struct sample {
    unsigned weight = 0;
    counter value = 0;
  };

  GPUML_INLINE value_histograms(const samples& all, const unsigned* weights, const node_scratch& /*scratch*/)
      : all_(all), weights_(weights) {}

  [[nodiscard]] GPUML_INLINE sample sample_of(int row) const {
    return {weights_[row], static_cast<counter>(static_cast<index_t>((all_.values[row] - low_) * scale_))};
  }
  [[nodiscard]] GPUML_INLINE bool same_target(int a, int b) const { return all_.values[a] == all_.values[b]; }
  [[nodiscard]] GPUML_INLINE static int stride() { return 3; }

  /// The first `settle` finds no extremes, and so sums the rows.
  template <class Block>
  GPUML_INLINE static void open(const Block& /*block*/, const int* /*rows*/, int /*count*/) {}

  template <class Block>
  GPUML_INLINE void remove(const Block& /*block*/, int row) {
    const sample gone = sample_of(row);
    my_weight_ -= gone.weight;
    my_sum_ -= gone.weight * gone.value;
    my_extremes_ -= extremes_of(row);
  }

  template <class Block, class Node>
  GPUML_INLINE bool settle(const Block& block, const Node& node) {
    const auto team = team_of(block);
    const counter extremes = team.sum(block.sum(my_extremes_));
    if (extremes >> 32U == 0 || (extremes & 0xffff'ffffU) == 0) rescale(block, node);
    weight_ = team.sum(block.sum(my_weight_));
    const counter sum = team.sum(block.sum(my_sum_));
    mean_ = sum / weight_;
    excess_ = static_cast<unsigned>(sum - mean_ * weight_);
    return low_ < high_;
  }

  template <class Block, int Count>
  GPUML_INLINE static void add(const Block& block, cell* cells, const sample (&each)[Count]) {
    counter weight = 0;
    counter sum = 0;
    GPUML_UNROLL
    for (const sample& one : each) {
      weight += one.weight;
      sum += one.weight * one.value;
    }
    if (weight == 0) return;
    block.add(cells, weight);
    block.add(cells + 1, sum);
  }

  /// For a ceiling, the weight's high half sums the merits that the rows would have alone, rounded up.
  template <class Block>
  GPUML_INLINE void add_to_bin(const Block& block, cell* cells, const sample& one, bool for_ceiling) const {
    const counter marks = ((greater(one.value, mean_) - lesser(one.value, mean_)) >> this->marks().shift) + 1;
    const counter alone = for_ceiling ? (one.weight * marks * marks >> bit_length(weight_)) + 1 : 0;
    block.add(cells, alone << 32U | one.weight);
    block.add(cells + 1, one.weight * one.value);
  }

  struct adder {
    counter weight;
    counter sum;
    GPUML_INLINE void operator()(cell* cells) const {
      cells[0] += weight;
      cells[1] += sum;
    }
  };

  [[nodiscard]] GPUML_INLINE static adder adder_of(const sample& one) {
    return {one.weight, one.weight * one.value};
  }

  /// Sums are taken about the node's mean, so that their squares keep their digits.
  template <bool Clear, class Lanes>
  GPUML_INLINE split_sides measure(const Lanes& lanes, cell* cells) const {
    const auto weight = static_cast<unsigned>(cells[0]);
    const auto other = static_cast<index_t>(cells[1] - weight * mean_);
    lanes.sync();
    if (Clear && lanes.lane == 0) cells[0] = cells[1] = 0;
    return {other, excess_ - other, weight, weight_ - weight};
  }

  template <class Lanes>
  GPUML_INLINE split_sides move(const Lanes& /*lanes*/, cell* /*cells*/, const sample& one) const {
    const auto part = static_cast<index_t>(one.weight * (one.value - mean_));
    return {part, -part, one.weight, 0U - one.weight};
  }

  [[nodiscard]] GPUML_INLINE static double merit(const split_sides& sides) {
    return side_merit(sides.other, sides.other_weight) + side_merit(sides.remaining, sides.default_weight);
  }

  [[nodiscard]] GPUML_INLINE double ceiling(const cell* least, const cell* most) const {
    cell outer[2] = {least != nullptr ? least[0] : 0, least != nullptr ? least[1] : 0};
    cell through[2] = {most[0], most[1]};
    const split_sides before = measure<false>(single_thread{}, outer);
    const split_sides after = measure<false>(single_thread{}, through);
    const auto alone = static_cast<double>((through[0] - outer[0]) >> 32U);
    return alone * power_of_two(2 * marks().shift + bit_length(weight_)) +
           side_merit(before.other, greater(before.other_weight, 1U)) +
           side_merit(after.remaining, greater(after.default_weight, 1U));
  }

  template <class Lanes>
  [[nodiscard]] GPUML_INLINE double own_merit(const Lanes& /*lanes*/) const {
    return side_merit(excess_, weight_);
  }

  struct marker {
    int shift;
    GPUML_INLINE unsigned operator()(const sample& one) const {
      return static_cast<unsigned>(one.value >> shift);
    }
  };

  [[nodiscard]] GPUML_INLINE marker marks() const { return {all_.value_bits + 1 - mark_bits}; }

  template <class Lanes>
  GPUML_INLINE int write_leaf(const Lanes& lanes, share* shares) const {
    if (lanes.lane == 0)
      *shares = bit_cast<share>(fused(static_cast<double>(mean_) + static_cast<double>(excess_) / weight_,
                                      power_of_two(exponent_), low_));
    return 1;
  }

  [[nodiscard]] GPUML_INLINE share leaf_like(int row) const { return bit_cast<share>(all_.values[row]); }

  /// From this node's units to those that all nodes share.
  [[nodiscard]] GPUML_INLINE float gain(double merit) const {
    return static_cast<float>(merit * power_of_two(greater(2 * (exponent_ - all_.gain_exponent), -1022)));
  }

  /// The power of two that one step of the fixed point stands for.
  GPUML_INLINE static int exponent_for(double range, int value_bits) {
    return greater(static_cast<int>(bit_cast<std::uint64_t>(range) >> 52U) - 1023 - value_bits, -1022);
  }

 private:
  GPUML_INLINE static double side_merit(index_t sum, unsigned weight) {
    return static_cast<double>(sum) * static_cast<double>(sum) / weight;
  }

  /// Counts the rows at the lowest value in its low half, and those at the highest in its high half.
  [[nodiscard]] GPUML_INLINE counter extremes_of(int row) const {
    return (all_.values[row] == low_ ? 1 : 0) | (all_.values[row] == high_ ? 1ULL << 32U : 0);
  }

  template <class Block, class Node>
  GPUML_INLINE void rescale(const Block& block, const Node& node) {
    key_pair ends;
    node.for_each_row([&] GPUML_INLINE_LAMBDA(int row) {
      const std::uint64_t key = order_key(all_.values[row]);
      ends = {greater(ends.major, key), greater(ends.minor, ~key)};
    });
    high_ = from_order_key(team_of(block).max(block.max(ends.major)));
    low_ = from_order_key(~team_of(block).max(block.max(ends.minor)));
    exponent_ = exponent_for(high_ - low_, all_.value_bits);
    scale_ = power_of_two(-exponent_);
    my_sum_ = my_extremes_ = my_weight_ = 0;
    node.for_each_row([&] GPUML_INLINE_LAMBDA(int row) {
      const sample one = sample_of(row);
      my_weight_ += one.weight;
      my_sum_ += one.weight * one.value;
      my_extremes_ += extremes_of(row);
    });
  }

  const samples& all_;
  const unsigned* weights_;
  // This lane's part of the totals, which wraps round when it removes rows that another added.
  unsigned my_weight_ = 0;
  counter my_sum_ = 0;
  counter my_extremes_ = 0;
  double low_ = 0;
  double high_ = 0;
  double scale_ = 1;
  int exponent_ = 0;
  unsigned weight_ = 0;
  counter mean_ = 0;     ///< Rounded down,
  unsigned excess_ = 0;  ///< and what that leaves of the sum.
};

template <class Criterion>
using histograms_for = std::conditional_t<std::is_same_v<Criterion, squared_error>, value_histograms,
                                          class_histograms<Criterion>>;

}  // namespace gpuml::forest::detail
