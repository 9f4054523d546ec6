// Draws each tree's rows, and starts its root.
#pragma once

#include <gpuml/core/detail/portable_math.hpp>
#include <gpuml/core/detail/scan.hpp>
#include <gpuml/forest/detail/tree/growth.hpp>

namespace gpuml::forest::detail {

/// The running sums of weights below 2, as integers.
struct cumulative_weights {
  index_t* sums;
  index_t rows;
  index_t active_rows;

  /// What makes such a weight an integer, with room to add them all.
  [[nodiscard]] GPUML_INLINE double scale() const { return power_of_two(61 - bit_length(active_rows)); }

  /// Without sums, the rows are equally likely.
  [[nodiscard]] GPUML_INLINE index_t pick(std::uint64_t bits) const {
    if (sums == nullptr) return static_cast<index_t>(scale_below(bits, rows));
    const auto target = static_cast<index_t>(scale_below(bits, sums[rows]));
    index_t row = 0;
    for (index_t length = rows; length > 1; length -= length / 2)
      row += sums[row + length / 2] <= target ? length / 2 : 0;
    return row;
  }
};

/// Writes the terms that a scan makes the running sums of.
struct scale_weight {
  cumulative_weights cumulative;
  const double* weights;

  GPUML_INLINE void operator()(index_t row) const {
    cumulative.sums[row] =
        row < cumulative.rows ? static_cast<index_t>(weights[row] * cumulative.scale()) : 0;
  }
};

GPUML_INLINE std::uint64_t draw_bits(std::uint64_t seed, index_t tree, index_t draw) {
  return random_bits(random_bits(random_bits(seed, 1), tree), draw);
}

/// One call a draw. The counts must start as zeros.
struct draw_rows {
  cumulative_weights cumulative;
  std::uint64_t seed;
  index_t first_tree;
  unsigned* counts;

  GPUML_INLINE void operator()(index_t i) const {
    const index_t tree = i / cumulative.active_rows;
    const index_t row =
        cumulative.pick(draw_bits(seed, first_tree + tree, i - tree * cumulative.active_rows));
    atomic_add(counts + tree * cumulative.rows + row, 1U);
  }
};

/// Lists each tree's rows, and with `seeds` queues its root. Once boosting has stopped, trees get no rows.
struct start_trees {
  detail::growing_trees growing;
  detail::samples samples;
  index_t rows;
  int trees;
  const int* stopped;
  bool seeds;

  template <class Block>
  GPUML_INLINE void operator()(index_t tree, const Block& block) const {
    const unsigned* weights = samples.weights + tree * samples.tree_stride;
    const int first = static_cast<int>(tree) * growing.capacity;
    const int last = scan_range(
        block, 0, *stopped != 0 ? 0 : rows, first,
        [&] GPUML_INLINE_LAMBDA(index_t row) { return weights[row] != 0 ? 1 : 0; },
        [&] GPUML_INLINE_LAMBDA(index_t row, int is_drawn, int place) {
          if (is_drawn != 0) growing.rows[place] = static_cast<int>(row);
        });
    if (block.lane != 0) return;
    growing.sizes[tree] = last - first;
    if (growing.set_capacity > 0) growing.set_words_used[tree] = 0;
    if (seeds) growing.seed(static_cast<int>(tree), last > first ? trees : 0, first, {last, 0, 0, 0});
  }
};

}  // namespace gpuml::forest::detail
