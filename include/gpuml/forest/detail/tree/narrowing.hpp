// Spares the sort most of a large node's values, and changes no split.
//
// A candidate is counted in coarse bins. The best edge between bins is a floor for the node's best split. No
// split inside a bin beats what the rows on either side score by themselves, with the bin's own rows told
// apart perfectly. Only bins whose ceiling reaches the floor are sorted: most candidates have none.
#pragma once

#include <gpuml/forest/detail/tree/bin_group.hpp>
#include <gpuml/forest/detail/tuning.hpp>

namespace gpuml::forest::detail {

/// The more classes there are, the less a split gains and the more a bin's rows could.
template <class Histograms>
GPUML_INLINE int least_coarse_bins(const Histograms& stats) {
  const int cells = lesser(stats.stride(), int{tuning::most_coarse_bins});
  return tuning::coarse_bins_per_squared_cell * cells * cells;
}

/// An empty window if coarse bins are likely to pay, and otherwise none.
template <class Node, class Histograms>
GPUML_INLINE value_window window_for(const Node& node, const Histograms& stats, int slot, int candidates) {
  constexpr int spare_bins = 8;  // for zero, missing values and rounding
  const int room = static_cast<unsigned>(node.job.layout.cell_bytes() / sizeof(typename Histograms::cell)) /
                   stats.stride();
  const int least = least_coarse_bins(stats);
  const int share = greater(room / candidates, greater(least + spare_bins, int{tuning::usual_coarse_bins}));
  const int bins = lesser(lesser(lesser(room, share), int{tuning::most_coarse_bins}) - spare_bins,
                          static_cast<int>(node.slots.holders[slot] / tuning::coarse_bin_rows));
  const float low = value_window::root_of(from_order_key(~node.slots.bottom[slot]));
  const float high = value_window::root_of(from_order_key(node.slots.top[slot]));
  if (node.is_whole(slot) || node.dictionary(slot) != nullptr || low == high || bins < least) return {};
  // Ranks must stay whole numbers in a float.
  return {lesser(static_cast<float>(bins) / (high - low), 0x1p22F / greater(-low, high)), 0, 0, 0};
}

/// Widens the group's windows to the bins that may hold a split as good as `floor`, and the next after each.
template <class Node, class Histograms>
GPUML_INLINE void narrow(const bin_group<Node, Histograms>& group, double floor) {
  const Node& node = group.node;
  const int stride = group.stats.stride();
  const auto outer_of = [&] GPUML_INLINE_LAMBDA(int candidate, int bin) -> const typename Histograms::cell* {
    const int outer = bin < group.zero_bin(candidate) ? bin - 1 : bin + 1;
    if (outer < 0 || outer == group.bins(candidate)) return nullptr;
    return group.cells + (group.start(candidate) + outer) * stride;
  };
  group.for_each_bin([&] GPUML_INLINE_LAMBDA(int candidate, int bin, int place) {
    const int slot = node.slots.chosen[candidate];
    if (!group.windows.has(slot)) return;
    const float rank = group.rank_of(candidate, bin);
    const bool divisible = math::abs(rank) <= largest_float;
    const auto* through = group.cells + place * stride;
    const double ceiling = group.stats.ceiling(divisible ? outer_of(candidate, bin) : through, through);
    if (ceiling + 1e-9 * math::abs(ceiling) < floor) return;
    const int after = group.bin_after(candidate, bin);
    const float next = after < 0 ? rank : group.rank_of(candidate, after);
    node.block.raise(&group.windows[slot].top, order_key(greater(rank, next)));
    node.block.raise(&group.windows[slot].bottom, ~order_key(lesser(rank, next)));
  });
  group.for_each_bin([&] GPUML_INLINE_LAMBDA(int candidate, int bin, int place) {
    const int slot = node.slots.chosen[candidate];
    if (!group.windows.has(slot)) return;
    value_window& window = group.windows[slot];
    const unsigned key = order_key(group.rank_of(candidate, bin));
    if (key > window.top || ~key > window.bottom) return;
    const auto* outer = outer_of(candidate, bin);
    const auto rows = group.count_of(place) / 2 - (outer != nullptr ? outer[stride - 1] / 2 : 0);
    node.block.add(&window.rows, static_cast<unsigned>(rows));
  });
}

}  // namespace gpuml::forest::detail
