// A category in one node. Its levels are put in order of their mean target, so that the best set is a
// threshold on that order (Fisher, 1958), and every search treats it as a feature of small whole numbers.
// Missing values are one more level.
#pragma once

#include <gpuml/core/detail/hot_loop.hpp>
#include <gpuml/core/detail/portable_math.hpp>
#include <gpuml/forest/detail/tree/growth.hpp>

namespace gpuml::forest::detail {

/// Of the marks of a node's rows. A mark is a target in 15 bits, or says whether a row is of the node's
/// heaviest class.
struct mark_moments {
  unsigned rows;
  unsigned weight;
  counter sum;
  counter squares;

  [[nodiscard]] GPUML_INLINE double mean() const { return static_cast<double>(sum) / weight; }

  /// The weighted sum of squares about the mean.
  [[nodiscard]] GPUML_INLINE double spread() const {
    const counter whole = sum / weight;
    const auto excess = static_cast<double>(sum - whole * weight);
    return static_cast<double>(squares - 2 * whole * sum + whole * whole * weight) - excess * excess / weight;
  }
};

class level_table {
 public:
  GPUML_INLINE level_table(level_cell* cells, int levels) : cells_(cells), levels_(levels) {}

  /// The cells that a category of so many levels takes.
  GPUML_INLINE static constexpr int cells_for(int levels) { return levels + 2; }

  GPUML_INLINE void start() const { listed() = 0; }

  /// Counts a row whose value is not 0. What those leave of the node is level 0.
  template <class Block>
  GPUML_INLINE void add(const Block& block, float value, unsigned weight, unsigned mark) const {
    const int level = level_of(value);
    if (block.add(&cells_[level].rows, 1U) == 0) cells_[block.add(&listed(), 1U)].listed = level;
    block.add(&cells_[level].weight, weight);
    if (mark != 0) block.add(&cells_[level].sum, counter{weight} * mark);
  }

  /// Follows a team's `add` calls.
  template <class Block>
  GPUML_INLINE void merge(const Block& block) const {
    const auto team = team_of(block);
    team.add_up(levels_ + 1, [&] GPUML_INLINE_LAMBDA(int level) { return &cells_[level].sum; });
    team.add_up(levels_ + 1, [&] GPUML_INLINE_LAMBDA(int level) { return &cells_[level].weight; });
    if (block.lane == 0) start();
    team.add_up(levels_ + 1, [&] GPUML_INLINE_LAMBDA(int level) { return &cells_[level].rows; });
    for (int level = block.lane; level <= levels_; level += block.size) {
      if (cells_[level].rows != 0) cells_[block.add(&listed(), 1U)].listed = level;
    }
    block.sync();
  }

  /// Gives each level in the node its code, and level 0 the code 0. Returns the part of their differences
  /// that chance does not explain: without it, a category of many levels would win on noise.
  template <class Lanes>
  GPUML_DETAIL_OUTLINE float rank(const Lanes& lanes, const mark_moments& node) const {
    const bool has_zero = list_zero(lanes, node);
    const auto count = static_cast<int>(listed());
    double low = infinity();
    double high = 0;
    index_t between = 0;
    for (int i = lanes.lane; i < count; i += lanes.size) {
      const level_cell& cell = cells_[cells_[i].listed];
      const double offset = mean_of(cell) - node.mean();
      low = lesser(low, mean_of(cell));
      high = greater(high, mean_of(cell));
      between += static_cast<index_t>(offset * offset * cell.weight);
    }
    low = -lanes.max(-low);
    high = lanes.max(high);
    between = lanes.sum(between);

    // Levels that are all alike still differ in their numbers, which lets a tree go on to pure leaves.
    const bool alike = low == high;
    if (alike) {
      low = -lanes.max(-extreme_level<false>(lanes, count));
      high = lanes.max(extreme_level<true>(lanes, count));
    }
    const double scale = low < high ? most_code / (high - low) : 0;
    const auto code_of = [&] GPUML_INLINE_LAMBDA(int level) {
      return static_cast<int>(fused((alike ? level : mean_of(cells_[level])) - low, scale, 0.5));
    };
    const int zero_code = has_zero ? code_of(0) : -1;
    lanes.sync();
    for (int i = lanes.lane; i < count; i += lanes.size) {
      level_cell& cell = cells_[cells_[i].listed];
      cell.code = static_cast<float>(code_of(cells_[i].listed) - zero_code);
      cells_[i].listed_rows = cell.rows;
      cell.sum = cell.weight = cell.rows = 0;
    }
    if (count <= 2) return 1;
    const double by_chance = chance_margin * (count - 2) * node.spread() / (node.rows - 1);
    return static_cast<float>(
        greater(1 - by_chance / (static_cast<double>(between) + 1), double{least_trust}));
  }

  [[nodiscard]] GPUML_INLINE float code(float value) const {
    return value == 0 ? 0 : cells_[level_of(value)].code;
  }

  /// Turns a threshold on the codes into a split, whose link has only its flags. A level's code is then 0 if
  /// it stays. The set holds the levels that part from the missing values, so any other level goes with
  /// those: where the node has none, to the child with more rows.
  template <class Lanes>
  GPUML_DETAIL_OUTLINE branch settle(const Lanes& lanes, float threshold, const set_pool& pool) const {
    const auto count = static_cast<int>(listed());
    int lead = 0;
    int has_zero = 0;
    int missing_lead = 0;
    for (int i = lanes.lane; i < count; i += lanes.size) {
      const int side = takes_other_child(cells_[cells_[i].listed].code, threshold) ? 1 : -1;
      lead += side * static_cast<int>(cells_[i].listed_rows);
      has_zero += cells_[i].listed == 0 ? 1 : 0;
      missing_lead += cells_[i].listed == levels_ ? side : 0;
    }
    lead = lanes.sum(lead);
    missing_lead = lanes.sum(missing_lead);
    const bool missing_leaves = (missing_lead != 0 ? missing_lead : lead) > 0;
    // Level 0 must stay, even where it is absent and so goes with the missing values.
    const bool swaps = lanes.sum(has_zero) == 0 && missing_leaves;

    int highest = 0;
    lanes.sync();
    for (int i = lanes.lane; i < count; i += lanes.size) {
      const int level = cells_[i].listed;
      const bool leaves = takes_other_child(cells_[level].code, threshold);
      cells_[level].code = leaves != swaps ? 1 : 0;
      if (leaves == missing_leaves) continue;
      lanes.set_bits(&cells_[level / 32].set_bits, 1U << level % 32);
      highest = greater(highest, level);
    }
    highest = lanes.max(highest);
    lanes.sync();
    return {take_set(lanes, highest, pool),
            static_cast<int>(branch::by_level | (missing_leaves && !swaps ? branch::missing_goes_away : 0))};
  }

 private:
  static constexpr int most_code = 254;
  /// A bootstrap's uneven weights add about a quarter to what chance gives.
  static constexpr double chance_margin = 1.25;
  static constexpr double least_trust = 0x1p-10;

  [[nodiscard]] GPUML_INLINE unsigned& listed() const { return cells_[levels_ + 1].rows; }
  [[nodiscard]] GPUML_INLINE int level_of(float value) const {
    return is_missing(value) ? levels_ : static_cast<int>(value);
  }
  GPUML_INLINE static double mean_of(const level_cell& cell) {
    return static_cast<double>(cell.sum) / cell.weight;
  }

  template <bool Highest, class Lanes>
  [[nodiscard]] GPUML_INLINE int extreme_level(const Lanes& lanes, int count) const {
    int found = Highest ? 0 : levels_;
    for (int i = lanes.lane; i < count; i += lanes.size)
      found = Highest ? greater(found, cells_[i].listed) : lesser(found, cells_[i].listed);
    return found;
  }

  /// Returns whether the node has level 0.
  template <class Lanes>
  GPUML_INLINE bool list_zero(const Lanes& lanes, const mark_moments& node) const {
    mark_moments others{};
    for (unsigned i = lanes.lane; i < listed(); i += lanes.size) {
      const level_cell& cell = cells_[cells_[i].listed];
      others = {others.rows + cell.rows, others.weight + cell.weight, others.sum + cell.sum, 0};
    }
    others = {lanes.sum(others.rows), lanes.sum(others.weight), lanes.sum(others.sum), 0};
    if (others.rows == node.rows) return false;
    lanes.sync();
    if (lanes.lane == 0) {
      cells_[0].rows = node.rows - others.rows;
      cells_[0].weight = node.weight - others.weight;
      cells_[0].sum = node.sum - others.sum;
      cells_[listed()++].listed = 0;
    }
    lanes.sync();
    return true;
  }

  /// Moves the set out of the cells, and returns a split's word for it. Only lane 0's counts, and none
  /// without a pool.
  template <class Lanes>
  GPUML_INLINE std::uint32_t take_set(const Lanes& lanes, int highest, const set_pool& pool) const {
    if (highest < branch::inline_levels) {
      if (lanes.lane != 0) return 0;
      const std::uint32_t bits = cells_[0].set_bits;
      cells_[0].set_bits = 0;
      return bits;
    }
    if (pool.used == nullptr) {
      for (int word = lanes.lane; word <= highest / 32; word += lanes.size) cells_[word].set_bits = 0;
      return 0;
    }
    int words = 0;
    for (int word = lanes.lane; word <= highest / 32; word += lanes.size)
      words += cells_[word].set_bits != 0 ? 1 : 0;
    words = lanes.sum(words);
    const int start = lanes.sum(lanes.lane == 0 ? atomic_add(pool.used, words + 1) : 0);
    if (lanes.lane == 0) pool.words[start] = {words, 0};
    for (int tile = 0, next = start + 1; tile <= highest / 32; tile += lanes.size) {
      const int word = tile + lanes.lane;
      const std::uint32_t bits = word <= highest / 32 ? cells_[word].set_bits : 0;
      const int place = lanes.number(bits != 0, next);
      if (bits == 0) continue;
      pool.words[place] = {word, bits};
      cells_[word].set_bits = 0;
    }
    return branch::stored_set | static_cast<unsigned>(start);
  }

  level_cell* cells_;
  int levels_;
};

}  // namespace gpuml::forest::detail
