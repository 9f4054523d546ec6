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
    // A sparse column seldom has more non-zeros in a node than bins.
    if constexpr (!Node::is_sparse) {
      if (node.job.rules.has_codes) {
        const auto pays = [&]
            GPUML_INLINE_LAMBDA(int slot) { return counted_search::pays(node, stats, slot); };
        const int counted = node.list_candidates(opened, pays);
        if (counted > 0) counted_search::run(node, stats, scratch, counted, best);
        if (counted == candidates) return;
        candidates = node.list_candidates(opened, [&] GPUML_INLINE_LAMBDA(int slot) { return !pays(slot); });
      }
    }
    sorted_search::run(node, stats, scratch, candidates, best);
  }
};

}  // namespace gpuml::forest::detail
