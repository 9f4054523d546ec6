// Packs grown trees end to end in their stored order, and keeps them until the host collects them.
#pragma once

#include <gpuml/core/detail/scan.hpp>
#include <gpuml/forest/detail/train/grove.hpp>
#include <gpuml/forest/training.hpp>

namespace gpuml::forest::detail {

struct round_result {
  round_report report;
  stop_reason stop;  ///< `completed` if training goes on.
  bool kept;
};

struct harvest {
  tree_start* starts;  ///< The first must be zeros.
  double* weights;
  round_result* rounds;
  int* features;
  branch* branches;
  float* gains;
  share* shares;

  /// `largest` bounds one tree.
  static harvest lay_out(arena& space, index_t trees, tree_start largest) {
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

/// Chains in the order of their positions are the stored order. This finds where each one's nodes and shares
/// go, and writes that over the row lists.
struct place_chains {
  detail::grove grove;

  template <class Team>
  GPUML_INLINE void operator()(index_t tree, const Team& team) const {
    const index_t first = tree * grove.capacity;
    const counter both = scan_range(
        team, first, first + grove.sizes[tree], counter{0},
        [&] GPUML_INLINE_LAMBDA(index_t position) -> counter {
          const chain_record chain = grove.chains[position];
          return chain.classes == 0 ? 0
                                    : static_cast<counter>(chain.classes > 1 ? chain.classes : 0) << 32U |
                                          (chain.splits + 1U);
        },
        [&] GPUML_INLINE_LAMBDA(index_t position, counter before) {
          grove.rows[position] = static_cast<int>(before & 0xffff'ffffU);
          grove.spare_rows[position] = static_cast<int>(before >> 32U);
        });
    if (team.lane == 0)
      grove.totals[tree] = {static_cast<index_t>(both & 0xffff'ffffU), static_cast<index_t>(both >> 32U)};
  }
};

struct place_trees {
  detail::grove grove;
  harvest crop;
  index_t first;

  GPUML_INLINE void operator()(index_t tree) const {
    tree_start end = crop.starts[first];
    for (index_t i = 0; i <= tree; ++i)
      end = {end.node + grove.totals[i].node, end.share + grove.totals[i].share};
    crop.starts[first + tree + 1] = end;
    crop.weights[first + tree] = 1;
  }
};

/// One call a position: it stores the leaf and the split that are there, and clears the chain.
struct store_nodes {
  detail::grove grove;
  harvest crop;
  index_t first;
  bool regression;

  GPUML_INLINE void operator()(index_t position) const {
    const chain_record chain = grove.chains[position];
    if (chain.classes == 0) return;
    grove.chains[position].classes = 0;
    const int tree = static_cast<int>(position) / grove.capacity;
    const tree_start start = crop.starts[first + tree];
    const share* shares = grove.shares + position;
    branch leaf{static_cast<std::uint32_t>(shares->label), 0};
    if (chain.classes > 1)
      leaf = store_shares(shares, chain.classes, start.share, grove.spare_rows[position]);
    store(start.node + grove.rows[position] + chain.splits, -chain.classes,
          regression ? bit_cast<branch>(*shares) : leaf, 0);
    if (position == index_t{tree} * grove.capacity) return;
    const split_record split = grove.splits[position];
    store(start.node + grove.rows[split.chain] + split.step, split.feature,
          {bit_cast<std::uint32_t>(split.threshold), grove.rows[position]}, split.gain);
  }

  [[nodiscard]] GPUML_INLINE branch store_shares(const share* shares, int count, index_t tree_first,
                                                 int link) const {
    share heaviest = shares[0];
    for (int i = 0; i < count; ++i) {
      const share each = shares[i];
      crop.shares[tree_first + link + i] = each;
      if (each.part > heaviest.part) heaviest = each;
    }
    return {static_cast<std::uint32_t>(heaviest.label), link};
  }

  GPUML_INLINE void store(index_t node, int feature, branch content, float gain) const {
    crop.features[node] = feature;
    crop.branches[node] = content;
    crop.gains[node] = gain;
  }
};

inline namespace GPUML_ABI {

/// Moves the grove's first `trees` trees to the harvest, from its tree `first` on.
template <class Queue>
void reap(const Queue& queue, const grove& grown, int trees, const harvest& crop, index_t first,
          bool regression) {
  queue.for_each_team(trees, place_chains{grown});
  queue.for_each(trees, place_trees{grown, crop, first});
  queue.for_each(index_t{trees} * grown.capacity, store_nodes{grown, crop, first, regression});
}

}  // namespace GPUML_ABI
}  // namespace gpuml::forest::detail
