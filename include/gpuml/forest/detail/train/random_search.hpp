// Extra trees: scores one random threshold for each candidate.
#pragma once

#include <gpuml/core/detail/portable_math.hpp>
#include <gpuml/forest/detail/train/tallies.hpp>

namespace gpuml::forest::detail {

/// `place` rounded into [low, high), so that the two go to different sides.
GPUML_INLINE float separating(double place, float low, float high) {
  const auto threshold = static_cast<float>(place);
  return threshold < high ? threshold : low;
}

template <class Threshold>
struct threshold_search;

template <>
struct threshold_search<random_threshold> {
  /// Readies the candidate in `slot`, whose values in the node run from `low` to `high`.
  GPUML_INLINE static void admit(slot_arrays& slots, int slot, float low, float high,
                                 std::uint64_t node_key) {
    const double part = unit_interval(random_bits(node_key, slots.rank[slot]));
    slots.threshold[slot] = separating(fused(part, static_cast<double>(high) - low, low), low, high);
  }

  /// Offers the batch's candidates to this lane's `best`.
  template <class Node, class Tally>
  GPUML_INLINE static void run(Node& node, const Tally& tally, const workbench& bench, int candidates,
                               split_choice& best) {
    auto* cells = reinterpret_cast<typename Tally::cell*>(bench.cells);
    const int at_once = static_cast<unsigned>(node.job.layout.cell_bytes() / sizeof(*cells)) / tally.stride();
    for (int first = 0; first < candidates; first += at_once) {
      const int last = lesser(candidates, first + at_once);
      if (first > 0) node.team.sync();
      fill(node, tally, cells, first, last);
      node.team.sync();
      score(node, tally, cells, first, last, best);
    }
  }

 private:
  template <class Node, class Tally>
  GPUML_INLINE static void fill(Node& node, const Tally& tally, typename Tally::cell* cells, int first,
                                int last) {
    const slot_arrays& slots = node.slots;
    node.for_each_run(slots.chosen[first], slots.chosen[last - 1] + 1,
                      [&] GPUML_INLINE_LAMBDA(int slot, const auto& run) {
                        const int candidate = slots.candidate[slot];
                        if (candidate < 0) return;
                        const float threshold = slots.threshold[slot];
                        constexpr int size = std::remove_reference_t<decltype(run)>::size;
                        typename Tally::sample away[size];
                        typename Tally::cell count = 0;
                        GPUML_UNROLL
                        for (int i = 0; i < size; ++i) {
                          if (!goes_away(run.value[i], threshold)) continue;
                          away[i] = tally.sample_of(run.index[i]);
                          ++count;
                        }
                        if (count == 0) return;
                        auto* histogram = cells + (candidate - first) * tally.stride();
                        tally.add(node.team, histogram, away);
                        if (node.job.rules.min_leaf > 1) node.team.add(histogram + tally.stride() - 1, count);
                      });
  }

  template <class Node, class Tally>
  GPUML_INLINE static void score(const Node& node, const Tally& tally, typename Tally::cell* cells, int first,
                                 int last, split_choice& best) {
    const auto lanes = node.team.part(4);
    const int min_leaf = node.job.rules.min_leaf;
    for (int candidate = first + node.team.lane / lanes.size; candidate < last;
         candidate += node.team.size / lanes.size) {
      auto* histogram = cells + (candidate - first) * tally.stride();
      const split_sides sides = tally.template measure<true>(lanes, histogram);
      if (lanes.lane != 0) continue;
      if (min_leaf > 1) {
        const auto away = static_cast<int>(histogram[tally.stride() - 1]);
        histogram[tally.stride() - 1] = 0;
        if (away < min_leaf || node.size() - away < min_leaf) continue;
      }
      const int slot = node.slots.chosen[candidate];
      best.consider(tally.merit(sides), node.slots.rank[slot], node.slots.threshold[slot]);
    }
  }
};

}  // namespace gpuml::forest::detail
