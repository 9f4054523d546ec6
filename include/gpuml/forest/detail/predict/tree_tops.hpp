// The first levels of every tree as a complete binary heap, which a row descends without a branch.
#pragma once

#include <gpuml/core/detail/device_properties.hpp>
#include <gpuml/forest/detail/predict/votes.hpp>
#include <gpuml/forest/detail/tuning.hpp>

namespace gpuml::forest::detail {

/// Entry 0 of a top is its tree's scaled weight. Entry i is a test, whose values above the threshold go to
/// entry 2i + 1 and others to 2i. The last half are exits: a leaf's value, its parts of two classes, or the
/// node from which to go on.
struct alignas(8) top_entry {
  static constexpr std::uint32_t missing_goes_above = 1U << 31U;
  static constexpr std::uint32_t goes_on = ~0U;  ///< As the second word of a double or a float, it is NaN.

  std::uint32_t first;   ///< A threshold, or the node.
  std::uint32_t second;  ///< The byte at which the feature starts in a tile.
};

/// A block takes a tile of rows through a stage of tops at a time, with both in shared memory.
struct tile_shape {
  /// A thread descends this many trees side by side.
  static constexpr int abreast = 4;

  int threads = 0;  ///< 0 where rows are too long for a tile.
  int rows = 0;
  int depth = 0;
  int stage_trees = 0;

  /// Two blocks share a multiprocessor, so that one works while the other loads.
  static tile_shape for_card(const device_properties& card, index_t features, int deepest) {
    const index_t stage = index_t{1} << (bit_length(card.shared_bytes / 6) - 1);
    tile_shape shape{tuning::tile_threads, tuning::tile_threads,
                     greater(1, lesser(deepest, tuning::top_depth)), 0};
    while (shape.rows > 0 && 4 * features * shape.rows > card.shared_bytes / 2 - stage - 1024)
      shape.rows /= 2;
    if (shape.rows < tuning::least_tile_rows || features == 0) return {};
    const auto trees = [&] { return static_cast<int>(stage / sizeof(top_entry)) / shape.top_entries(); };
    while (trees() < abreast * shape.threads / shape.rows) --shape.depth;
    shape.stage_trees = trees();
    return shape;
  }

  [[nodiscard]] GPUML_INLINE int top_entries() const { return 2 << depth; }
  [[nodiscard]] GPUML_INLINE int stage_entries() const { return stage_trees * top_entries(); }
  [[nodiscard]] index_t shared_bytes(index_t features) const {
    return index_t{sizeof(top_entry)} * stage_entries() + 4 * features * rows;
  }
};

/// Counts no further than `most`.
inline int depth_of(const tree_view& tree, int most, int node = 0) {
  if (most == 0 || tree.features[node] < 0) return 0;
  const int near = depth_of(tree, most - 1, node + 1);
  return 1 + (near == most - 1 ? near
                               : greater(near, depth_of(tree, most - 1, tree.branches[node].other_child())));
}

/// Lays out one tree's top. A leaf or a split by level that comes early fills all the entries below it.
class top_writer {
 public:
  top_writer(const resident_forest& model, const tile_shape& shape, index_t number, top_entry* top)
      : model_(model), shape_(shape), tree_(model.trees[number]), top_(top) {
    top[0] = bit_cast<top_entry>(model.trees.weights[number] * model.scale);
    write(1, 0);
  }

 private:
  void write(int entry, int node) const {
    if (entry >= 1 << shape_.depth) {
      top_[entry] = exit_at(node);
      return;
    }
    const branch fork = tree_.branches[node];
    int below = node;
    int above = node;
    top_[entry] = {};
    if (tree_.features[node] >= 0 && !fork.is_by_level()) {
      const bool away_is_above = !(0.F > fork.threshold());
      below = away_is_above ? node + 1 : fork.other_child();
      above = away_is_above ? fork.other_child() : node + 1;
      top_[entry] = {fork.word,
                     static_cast<std::uint32_t>(4 * tree_.features[node] * shape_.rows) |
                         (fork.sends_missing_away() == away_is_above ? top_entry::missing_goes_above : 0)};
    }
    write(2 * entry, below);
    write(2 * entry + 1, above);
  }

  [[nodiscard]] top_entry exit_at(int node) const {
    if (tree_.features[node] < 0 && model_.leaves_hold_values())
      return bit_cast<top_entry>(tree_.branches[node]);
    if (tree_.features[node] >= 0 || model_.classes != 2)
      return {static_cast<std::uint32_t>(node), top_entry::goes_on};
    return {bit_cast<std::uint32_t>(tree_.part_of(node, 0)), bit_cast<std::uint32_t>(tree_.part_of(node, 1))};
  }

  const resident_forest& model_;
  const tile_shape& shape_;
  tree_view tree_;
  top_entry* top_;
};

/// `model` points to the host's arrays. Empty trees make the count a multiple of `abreast`.
inline std::vector<top_entry> tops_of(const resident_forest& model, const tile_shape& shape) {
  std::vector<top_entry> tops(round_up(model.tree_count, tile_shape::abreast) * shape.top_entries());
  for (index_t tree = 0; tree < model.tree_count; ++tree)
    top_writer{model, shape, tree, tops.data() + tree * shape.top_entries()};
  return tops;
}

}  // namespace gpuml::forest::detail
