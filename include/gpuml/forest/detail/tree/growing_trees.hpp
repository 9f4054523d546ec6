// Trees while they grow.
//
// Each tree has a list of its rows, and a node is a range of that list. A split moves its other child to the
// end of the range. A path is a node and its default children down to a leaf, and all of them start at one
// position. So every path, leaf and split has a position of its own, and is stored there: no node is
// allocated, and the order in which nodes are grown leaves no trace.
#pragma once

#include <gpuml/core/detail/atomics.hpp>
#include <gpuml/core/detail/memory.hpp>
#include <gpuml/forest/detail/trees.hpp>

namespace gpuml::forest::detail {

/// Stored where the path starts. Until it ends in a leaf, it describes the node that it has reached.
struct alignas(16) path_record {
  int last;
  int depth;
  int splits;
  int classes;  ///< In its leaf; 1 for regression. 0 where no path has ended.
};

/// Stored where the other child starts.
struct split_record {
  int feature;
  std::uint32_t word;  ///< As in a `branch`, but a stored set is in the tree's pool.
  float gain;
  int path;
  std::uint32_t step;  ///< The splits above it in its path, under a `branch`'s flags.

  [[nodiscard]] GPUML_INLINE branch fork() const { return {word, static_cast<int>(step)}; }
};

/// Where a tree's sets of levels wait, in no order.
struct set_pool {
  level_word* words;
  int* used;
};

/// The paths that wait for a block. Producers and consumers work on different cache lines.
struct queue_counters {
  alignas(128) unsigned taken;
  alignas(128) counter posted_and_done;  ///< In the low and the high half, so that one load compares them.
};

struct growing_shape {
  index_t capacity;
  index_t set_capacity;
  bool sorts;
  bool has_stages;
};

struct growing_trees {
  int capacity;      ///< The positions of one tree,
  int set_capacity;  ///< and the words of its pool.
  int* rows;
  int* spare_rows;
  path_record* paths;  ///< `classes` is 0 throughout between one set of trees and the next.
  split_record* splits;
  share* shares;              ///< A leaf's classes from its position on, or the bits of its regression value.
  std::uint64_t* sort_items;  ///< Best thresholds: two a position.
  level_word* set_words;
  int* set_words_used;
  int* sizes;                ///< The rows in each tree.
  tree_start* totals;        ///< Each tree's nodes and shares.
  int* queue;                ///< A path's position plus one. Taking it leaves 0.
  int* second_queue;         ///< Stages use the two in turn.
  queue_counters* counters;  ///< Of each stage.

  static growing_trees lay_out(arena& space, index_t trees, const growing_shape& shape) {
    const index_t positions = trees * shape.capacity;
    growing_trees laid{};
    laid.capacity = static_cast<int>(shape.capacity);
    laid.set_capacity = static_cast<int>(shape.set_capacity);
    laid.paths = space.take<path_record>(positions);
    laid.queue = space.take<int>(positions + max_takers);
    laid.second_queue = space.take<int>(shape.has_stages ? positions + max_takers : 0);
    laid.rows = space.take<int>(positions);
    laid.spare_rows = space.take<int>(positions);
    laid.splits = space.take<split_record>(positions);
    laid.shares = space.take<share>(positions);
    laid.sort_items = space.take<std::uint64_t>(shape.sorts ? 2 * positions : 0);
    laid.set_words = space.take<level_word>(trees * shape.set_capacity);
    laid.set_words_used = space.take<int>(shape.set_capacity > 0 ? trees : 0);
    laid.sizes = space.take<int>(trees);
    laid.totals = space.take<tree_start>(trees);
    laid.counters = space.take<queue_counters>(max_stages);
    return laid;
  }

  /// The bytes from `paths` on that must start as zeros.
  [[nodiscard]] std::size_t cleared_bytes() const {
    return reinterpret_cast<const std::byte*>(rows) - reinterpret_cast<const std::byte*>(paths);
  }

  [[nodiscard]] GPUML_INLINE set_pool sets_at(int position) const {
    const index_t tree = position / capacity;
    return {set_words + tree * set_capacity, set_words_used + tree};
  }

  /// The set of the split at a position, from its head on, or null if it stores none.
  [[nodiscard]] GPUML_INLINE const level_word* stored_set(int position) const {
    if (set_capacity == 0 || position % capacity == 0) return nullptr;
    const branch fork = splits[position].fork();
    return fork.has_stored_set() ? sets_at(position).words + fork.set_start() : nullptr;
  }

  /// Queues the first `count` paths, one a call.
  GPUML_INLINE void seed(int i, int count, int first, const path_record& path) const {
    for (int stage = 0; i == 0 && stage < max_stages; ++stage)
      counters[stage] = {0, static_cast<counter>(stage == 0 ? count : 0)};
    if (i >= count) return;
    paths[first] = path;
    queue[i] = first + 1;
  }

  [[nodiscard]] GPUML_INLINE int* queue_of(int stage) const { return stage % 2 == 0 ? queue : second_queue; }

  static constexpr int max_stages = 3;
  /// Each block or warp waits on one place past the end of its queue.
  static constexpr index_t max_takers = 8192;
};

}  // namespace gpuml::forest::detail
