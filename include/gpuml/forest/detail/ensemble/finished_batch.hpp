// Packs grown trees end to end in their stored order, and keeps them until the host collects them.
#pragma once

#include <gpuml/core/detail/scan.hpp>
#include <gpuml/forest/detail/tree/growing_trees.hpp>
#include <gpuml/forest/training.hpp>

namespace gpuml::forest::detail {

struct round_result {
  round_report report;
  stop_reason stop;  ///< `completed` if training goes on.
  bool kept;
};

struct finished_batch {
  tree_start* starts;  ///< The first must be zeros.
  double* weights;
  round_result* rounds;
  int* features;
  branch* branches;
  float* gains;
  share* shares;

  /// `largest` bounds one tree.
  static finished_batch lay_out(arena& space, index_t trees, tree_start largest) {
    return {space.take<tree_start>(trees + 1),        space.take<double>(trees),
            space.take<round_result>(trees),          space.take<int>(trees * largest.node),
            space.take<branch>(trees * largest.node), space.take<float>(trees * largest.node),
            space.take<share>(trees * largest.share)};
  }

  /// The trees from `first` on.
  [[nodiscard]] GPUML_INLINE trees_view view(index_t first) const {
    return {starts + first, weights + first, features, branches, shares};
  }
};

/// Paths in the order of their positions are the stored order. This finds where each one's nodes and shares
/// go, and writes that over the row lists.
struct place_paths {
  detail::growing_trees growing;

  template <class Block>
  GPUML_INLINE void operator()(index_t tree, const Block& block) const {
    const index_t first = tree * growing.capacity;
    const counter both = scan_range(
        block, first, first + growing.sizes[tree], counter{0},
        [&] GPUML_INLINE_LAMBDA(index_t position) -> counter {
          const path_record path = growing.paths[position];
          if (path.classes == 0) return 0;
          const level_word* set = growing.stored_set(static_cast<int>(position));
          const int shares = (path.classes > 1 ? path.classes : 0) + (set != nullptr ? set->number + 1 : 0);
          return static_cast<counter>(shares) << 32U | (path.splits + 1U);
        },
        [&] GPUML_INLINE_LAMBDA(index_t position, counter own, counter before) {
          if (own == 0) return;
          growing.rows[position] = static_cast<int>(before & 0xffff'ffffU);
          growing.spare_rows[position] = static_cast<int>(before >> 32U);
        });
    if (block.lane == 0)
      growing.totals[tree] = {static_cast<index_t>(both & 0xffff'ffffU), static_cast<index_t>(both >> 32U)};
  }
};

struct place_trees {
  detail::growing_trees growing;
  finished_batch finished;
  index_t first;

  GPUML_INLINE void operator()(index_t tree) const {
    tree_start end = finished.starts[first];
    for (index_t i = 0; i <= tree; ++i)
      end = {end.node + growing.totals[i].node, end.share + growing.totals[i].share};
    finished.starts[first + tree + 1] = end;
    finished.weights[first + tree] = 1;
  }
};

/// One call a position: it stores the leaf and the split that are there, and clears the path.
struct store_nodes {
  detail::growing_trees growing;
  finished_batch finished;
  index_t first;
  bool regression;

  GPUML_INLINE void operator()(index_t position) const {
    const path_record path = growing.paths[position];
    if (path.classes == 0) return;
    growing.paths[position].classes = 0;
    const int tree = static_cast<int>(position) / growing.capacity;
    const tree_start start = finished.starts[first + tree];
    const share* shares = growing.shares + position;
    branch leaf{static_cast<std::uint32_t>(shares->label), 0};
    if (path.classes > 1)
      leaf = store_shares(shares, path.classes, start.share, growing.spare_rows[position]);
    store(start.node + growing.rows[position] + path.splits, -path.classes,
          regression ? bit_cast<branch>(*shares) : leaf, 0);
    if (position == index_t{tree} * growing.capacity) return;
    const split_record split = growing.splits[position];
    branch fork{split.word, static_cast<int>(split.step & branch::flags) | growing.rows[position]};
    if (const level_word* set = growing.stored_set(static_cast<int>(position))) {
      const int link = growing.spare_rows[position] + (path.classes > 1 ? path.classes : 0);
      for (int i = 0; i <= set->number; ++i)
        finished.shares[start.share + link + i] = bit_cast<share>(set[i]);
      fork.word = branch::stored_set | static_cast<unsigned>(link);
    }
    store(start.node + growing.rows[split.path] + (split.step & ~branch::flags), split.feature, fork,
          split.gain);
  }

  [[nodiscard]] GPUML_INLINE branch store_shares(const share* shares, int count, index_t tree_first,
                                                 int link) const {
    share heaviest = shares[0];
    for (int i = 0; i < count; ++i) {
      const share each = shares[i];
      finished.shares[tree_first + link + i] = each;
      if (each.part > heaviest.part) heaviest = each;
    }
    return {static_cast<std::uint32_t>(heaviest.label), link};
  }

  GPUML_INLINE void store(index_t node, int feature, branch content, float gain) const {
    finished.features[node] = feature;
    finished.branches[node] = content;
    finished.gains[node] = gain;
  }
};

inline namespace GPUML_ABI {

/// Moves the first `trees` grown trees to the finished batch, from its tree `first` on.
template <class Launcher>
void store_trees(const Launcher& launcher, const growing_trees& grown, int trees,
                 const finished_batch& finished, index_t first, bool regression) {
  launcher.for_each_block(trees, place_paths{grown});
  launcher.for_each(trees, place_trees{grown, finished, first});
  launcher.for_each(index_t{trees} * grown.capacity, store_nodes{grown, finished, first, regression});
}

}  // namespace GPUML_ABI
}  // namespace gpuml::forest::detail
