// Scores every threshold of candidates that have few values, from a histogram for each value. Candidates with
// windows are counted in the same pass.
#pragma once

#include <gpuml/forest/detail/tree/narrowing.hpp>

namespace gpuml::forest::detail {

class counted_search {
 public:
  /// Whether the candidate has bins, they fit, and they are less work than a sort, which a team cannot share.
  template <class Node, class Histograms>
  GPUML_INLINE static bool pays(const Node& node, const Histograms& stats, int slot) {
    if (!node.is_whole(slot) && node.dictionary(slot) == nullptr) return false;
    const index_t cells = index_t{range_of(node, {}, slot).bins} * stats.stride();
    return cells * index_t{sizeof(typename Histograms::cell)} <= node.job.layout.cell_bytes() &&
           (cells <= tuning::cells_per_sorted_item * node.slots.holders[slot] ||
            team_of(node.block).size > 1);
  }

  template <class Node, class Histograms>
  GPUML_INLINE static void run(Node& node, const Histograms& stats, const node_scratch& scratch,
                               slot_windows windows, int candidates, split_choice& best) {
    index_t* starts = scratch.item_starts;
    place_bins(node, windows, starts, candidates);
    auto* cells = reinterpret_cast<typename Histograms::cell*>(scratch.cells);
    const int room = static_cast<unsigned>(node.job.layout.cell_bytes() / sizeof(*cells)) / stats.stride();
    std::uint64_t floor = order_key(-infinity());
    for (int first = 0, last = 0; first < candidates; first = last) {
      last =
          static_cast<int>(first_not_below(starts, first + 1, candidates + 1, starts[first] + room + 1)) - 1;
      const bin_group<Node, Histograms> group{node, stats, windows, cells, starts, first, last};
      group.count();
      score(group, best, floor);
      if constexpr (Histograms::has_ceiling) {
        if (windows.all != nullptr)
          narrow(group, from_order_key(node.block.max(greater(floor, best.key.major))));
      }
      group.clear();
    }
  }

 private:
  struct bin_range {
    int first;
    int bins;
  };

  /// Missing values have a bin beyond one end.
  template <class Node>
  GPUML_INLINE static bin_range range_of(const Node& node, slot_windows windows, int slot) {
    float low = from_order_key(~node.slots.bottom[slot]);
    float high = from_order_key(node.slots.top[slot]);
    if (windows.has(slot)) {
      low = windows[slot].rank_of(low);
      high = windows[slot].rank_of(high);
    } else if (!node.is_whole(slot)) {
      const byte_dictionary* dictionary = node.dictionary(slot);
      low = dictionary->ranks[dictionary->code_of(low)];
      high = dictionary->ranks[dictionary->code_of(high)];
    }
    const int gap = node.gaps(slot) > 0 ? 1 : 0;
    return {static_cast<int>(low) - (node.missing() == missing_side::low ? gap : 0),
            static_cast<int>(high - low) + 1 + gap};
  }

  template <class Node>
  GPUML_INLINE static void place_bins(const Node& node, slot_windows windows, index_t* starts,
                                      int candidates) {
    int total = 0;
    for (int tile = 0; tile < candidates; tile += node.block.size) {
      const int i = tile + node.block.lane;
      const bin_range range = i < candidates ? range_of(node, windows, node.slots.chosen[i]) : bin_range{};
      const int start = node.block.scan(range.bins, total);
      if (i >= candidates) continue;
      starts[i] = start;
      node.slots.first_bin[node.slots.chosen[i]] = range.first;
    }
    if (node.block.lane == 0) starts[candidates] = total;
    node.block.sync();
  }

  /// An edge between coarse bins is no threshold, and only raises `floor`, the order key of a merit.
  template <class Node, class Histograms>
  GPUML_INLINE static void score(const bin_group<Node, Histograms>& group, split_choice& best,
                                 std::uint64_t& floor) {
    const Node& node = group.node;
    const Histograms& stats = group.stats;
    const int min_leaf = node.job.rules.min_leaf;
    group.for_each_bin([&] GPUML_INLINE_LAMBDA(int candidate, int bin, int place) {
      const auto rows = static_cast<int>(group.count_of(place) / 2);
      if (min_leaf > 1 && lesser(rows, node.size() - rows) < min_leaf) return;
      const split_sides sides =
          stats.template measure<false>(single_thread{}, group.cells + place * stats.stride());
      if (sides.default_weight == 0) return;
      const int slot = node.slots.chosen[candidate];
      const contender offering = node.contender_in(slot, stats);
      const double merit = offering.counted(stats.merit(sides));
      const auto value_of = [&] GPUML_INLINE_LAMBDA(int its_bin) {
        const float rank = group.rank_of(candidate, its_bin);
        if (node.is_whole(slot) || math::abs(rank) > largest_float) return rank;
        return node.dictionary(slot)->value_of_rank(static_cast<int>(rank));
      };
      if (group.windows.has(slot)) {
        floor = greater(floor, order_key(merit));
      } else if (best.may_lose_to(merit)) {
        best.consider(merit, offering.name, midway(value_of(bin), value_of(group.bin_after(candidate, bin))));
      }
    });
  }
};

}  // namespace gpuml::forest::detail
