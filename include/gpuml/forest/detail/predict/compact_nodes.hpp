// The nodes below the tops in eight bytes each, so that a step down a tree is one load and not two.
#pragma once

#include <gpuml/core/detail/hot_loop.hpp>
#include <gpuml/core/detail/thread_pool.hpp>
#include <gpuml/forest/detail/predict/votes.hpp>

namespace gpuml::forest::detail {

/// A split on a number, or a leaf of one class. Any other node only says that it must be read from the model.
struct alignas(8) compact_node {
  static constexpr unsigned feature_shift = 23;
  static constexpr std::uint32_t missing_goes_away = 1U << 22U;
  static constexpr std::uint32_t distance_mask = missing_goes_away - 1;
  // What `rest` is without a distance. Each names feature 0, which can always be read.
  static constexpr std::uint32_t other_split = 0;
  static constexpr std::uint32_t leaf = missing_goes_away;
  /// As a leaf's word.
  static constexpr std::uint32_t no_one_class = ~0U;

  std::uint32_t word;  ///< As in its `branch`.
  std::uint32_t
      rest;  ///< From the top: the feature, where missing values go, and how far the other child is.

  /// `node` counts from its tree's root.
  GPUML_INLINE static compact_node of(int node, int feature, branch fork, bool leaves_hold_values) {
    if (feature < 0) return {feature == -1 && !leaves_hold_values ? fork.word : no_one_class, leaf};
    const auto distance = static_cast<std::uint32_t>(fork.other_child() - node);
    if (fork.is_by_level() || feature >= 1 << (32 - feature_shift) || distance > distance_mask)
      return {0, other_split};
    return {fork.word, static_cast<unsigned>(feature) << feature_shift |
                           (fork.sends_missing_away() ? missing_goes_away : 0) | distance};
  }

  [[nodiscard]] GPUML_INLINE bool is_split() const { return (rest & distance_mask) != 0; }
  [[nodiscard]] GPUML_INLINE unsigned feature() const { return rest >> feature_shift; }

  /// 0 unless `is_split`.
  template <bool HasMissing>
  [[nodiscard]] GPUML_INLINE unsigned distance_to_child(float value) const {
    bool goes_away = takes_other_child(value, bit_cast<float>(word));
    if (HasMissing && is_missing(value)) goes_away = (rest & missing_goes_away) != 0;
    return lesser(rest & distance_mask, goes_away ? distance_mask : 1);
  }
};

/// One for each node. `model` points to the host's arrays.
inline host_array<compact_node> compact_nodes_of(thread_pool& threads, const resident_forest& model) {
  host_array<compact_node> nodes{model.trees.starts[model.tree_count].node};
  threads.run(model.tree_count, [&](index_t number) {
    const tree_start* start = model.trees.starts + number;
    optimised([tree = model.trees[number], to = nodes.data() + start->node,
               count = static_cast<int>(start[1].node - start->node), values = model.leaves_hold_values()]
              GPUML_INLINE_LAMBDA() {
                for (int i = 0; i < count; ++i)
                  to[i] = compact_node::of(i, tree.features[i], tree.branches[i], values);
              });
  });
  return nodes;
}

}  // namespace gpuml::forest::detail
