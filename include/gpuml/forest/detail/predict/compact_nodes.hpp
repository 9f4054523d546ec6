// The nodes below the tops in eight bytes each, so that a step down a tree is one load and not two.
#pragma once

#include <gpuml/core/detail/hot_loop.hpp>
#include <gpuml/core/detail/thread_pool.hpp>
#include <gpuml/forest/detail/predict/votes.hpp>

namespace gpuml::forest::detail {

/// A split on a number, or a leaf of one class. Any other node is all zeros, and must be read from the model.
struct alignas(8) compact_node {
  static constexpr unsigned child_bits = 22;
  static constexpr unsigned feature_bits = 9;
  static constexpr std::uint32_t child_mask = (1U << child_bits) - 1;
  static constexpr std::uint32_t pure_leaf = branch::missing_goes_away;

  std::uint32_t word;  ///< As in its `branch`.
  std::uint32_t rest;  ///< From the top: where missing values go, the feature, and the other child.

  GPUML_INLINE static compact_node of(int feature, branch fork, bool leaves_hold_values) {
    if (feature == -1 && !leaves_hold_values) return {fork.word, pure_leaf};
    const auto link = static_cast<std::uint32_t>(fork.link);
    const bool fits = static_cast<unsigned>(feature) >> feature_bits == 0 &&
                      (link & ~branch::missing_goes_away) <= child_mask;
    return fits ? compact_node{fork.word, link | static_cast<unsigned>(feature) << child_bits}
                : compact_node{};
  }

  [[nodiscard]] GPUML_INLINE bool is_split() const { return (rest & child_mask) != 0; }
  [[nodiscard]] GPUML_INLINE int feature() const { return static_cast<int>(rest << 1U >> (child_bits + 1)); }

  [[nodiscard]] GPUML_INLINE int child_of(int node, float value) const {
    const bool goes_away = is_missing(value) ? rest >= branch::missing_goes_away
                                             : takes_other_child(value, bit_cast<float>(word));
    return goes_away ? static_cast<int>(rest & child_mask) : node + 1;
  }
};

/// One for each node. `model` points to the host's arrays.
inline host_array<compact_node> compact_nodes_of(thread_pool& threads, const resident_forest& model) {
  constexpr index_t grain = 1 << 16;
  host_array<compact_node> nodes{model.trees.starts[model.tree_count].node};
  threads.run(ceil_div(nodes.size(), grain), [&](index_t task) {
    optimised([model, to = nodes.data(), first = task * grain,
               last = lesser(nodes.size(), (task + 1) * grain)] GPUML_INLINE_LAMBDA() {
      for (index_t i = first; i < last; ++i)
        to[i] =
            compact_node::of(model.trees.features[i], model.trees.branches[i], model.leaves_hold_values());
    });
  });
  return nodes;
}

}  // namespace gpuml::forest::detail
