// Random forests: scores every threshold of each candidate. The two ways to do that give the same splits.
#pragma once

#include <gpuml/forest/detail/tree/counted_search.hpp>
#include <gpuml/forest/detail/tree/sorted_search.hpp>

namespace gpuml::forest::detail {

template <>
struct threshold_search<best_threshold> {
  template <class Slots>
  GPUML_INLINE static void admit(Slots& /*slots*/, int /*slot*/, float /*low*/, float /*high*/,
                                 std::uint64_t /*node_key*/) {}

  template <class Node, class Histograms>
  GPUML_INLINE static void run(Node& node, const Histograms& stats, const node_scratch& scratch, int opened,
                               int candidates, split_choice& best) {
    slot_windows windows;
    // A sparse column seldom has more non-zeros in a node than bins.
    if constexpr (!Node::is_sparse) {
      if (Histograms::has_ceiling && Node::max_slots == dense_slots && !node.job.rules.binned &&
          least_coarse_bins(stats) <=
              lesser(node.size() / tuning::coarse_bin_rows, int{tuning::most_coarse_bins}))
        windows = {scratch.windows};
      if (node.job.rules.has_codes || windows.all != nullptr) {
        const auto pays = [&]
            GPUML_INLINE_LAMBDA(int slot) { return counted_search::pays(node, stats, slot); };
        const int counted = node.list_candidates(opened, [&] GPUML_INLINE_LAMBDA(int slot) {
          if (windows.all != nullptr) windows[slot] = window_for(node, stats, slot, candidates);
          return windows.has(slot) || pays(slot);
        });
        if (counted > 0) counted_search::run(node, stats, scratch, windows, counted, best);
        if (counted == candidates && windows.all == nullptr) return;
        candidates = node.list_candidates(opened, [&] GPUML_INLINE_LAMBDA(int slot) {
          return windows.has(slot) ? windows[slot].rows > 0 : !pays(slot);
        });
      }
    }
    if (candidates > 0) sorted_search::run(node, stats, scratch, windows, candidates, best);
  }
};

}  // namespace gpuml::forest::detail
