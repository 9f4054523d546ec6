// Extra trees: scores one random threshold for each candidate.
#pragma once

#include <gpuml/forest/detail/tree/histograms.hpp>
#include <gpuml/forest/detail/tree/recoded_node.hpp>

namespace gpuml::forest::detail {

/// `place` rounded into [low, high), so that the two go to different children.
GPUML_INLINE float separating(double place, float low, float high) {
  const auto threshold = static_cast<float>(place);
  return threshold < high ? threshold : low;
}

/// The threshold between two neighbouring values. Where one stands for missing values, no number joins them.
GPUML_INLINE float midway(float one, float other) {
  const float high = greater(one, other);
  if (high > largest_float) return largest_float;
  return separating((static_cast<double>(one) + other) / 2, lesser(one, other), high);
}

template <class Threshold>
struct threshold_search;

template <>
struct threshold_search<random_threshold> {
  /// Readies the candidate in `slot`, whose values in the node run from `low` to `high`. If those are
  /// equal, it can only part the missing values from the rest.
  template <class Slots>
  GPUML_INLINE static void admit(Slots& slots, int slot, float low, float high, std::uint64_t node_key) {
    const double part = unit_interval(random_bits(node_key, slots.rank[slot]));
    slots.threshold[slot] =
        low < high ? separating(fused(part, static_cast<double>(high) - low, low), low, high) : largest_float;
  }

  /// Offers the batch's candidates to this lane's `best`.
  template <class Node, class Histograms>
  GPUML_INLINE static void run(Node& node, const Histograms& stats, const node_scratch& scratch,
                               int /*opened*/, int candidates, split_choice& best) {
    auto* cells = reinterpret_cast<typename Histograms::cell*>(scratch.cells);
    const int at_once = static_cast<unsigned>(node.job.layout.cell_bytes() / sizeof(*cells)) / stats.stride();
    for (int first = 0; first < candidates; first += at_once) {
      const int last = lesser(candidates, first + at_once);
      if (first > 0) node.block.sync();
      fill(node, stats, cells, first, last);
      node.block.sync();
      team_of(node.block).add_up((last - first) * stats.stride(), [cells] GPUML_INLINE_LAMBDA(int i) {
        return cells + i;
      });
      score(node, stats, cells, first, last, best);
    }
  }

 private:
  template <class Node, class Histograms>
  GPUML_INLINE static void fill(Node& node, const Histograms& stats, typename Histograms::cell* cells,
                                int first, int last) {
    const auto& slots = node.slots;
    node.template for_each_run<slot_range::chosen>(
        first, last, [&] GPUML_INLINE_LAMBDA(int slot, const auto& run) {
          const int candidate = slots.candidate[slot];
          if (candidate < 0) return;
          const float threshold = slots.threshold[slot];
          constexpr int size = std::remove_reference_t<decltype(run)>::size;
          typename Histograms::sample other[size];
          typename Histograms::cell count = 0;
          GPUML_UNROLL
          for (int i = 0; i < size; ++i) {
            if (!takes_other_child(run.value[i], threshold)) continue;
            other[i] = stats.sample_of(run.index[i]);
            ++count;
          }
          if (count == 0) return;
          auto* histogram = cells + (candidate - first) * stats.stride();
          stats.add(node.block, histogram, other);
          if (node.job.rules.min_leaf > 1) node.block.add(histogram + stats.stride() - 1, count);
        });
  }

  template <class Node, class Histograms>
  GPUML_INLINE static void score(const Node& node, const Histograms& stats, typename Histograms::cell* cells,
                                 int first, int last, split_choice& best) {
    const auto lanes = node.block.part(4);
    const int min_leaf = node.job.rules.min_leaf;
    for (int candidate = first + node.block.lane / lanes.size; candidate < last;
         candidate += node.block.size / lanes.size) {
      auto* histogram = cells + (candidate - first) * stats.stride();
      const split_sides sides = stats.template measure<true>(lanes, histogram);
      if (lanes.lane != 0) continue;
      if (min_leaf > 1) {
        const auto other = static_cast<int>(histogram[stats.stride() - 1]);
        histogram[stats.stride() - 1] = 0;
        if (other < min_leaf || node.size() - other < min_leaf) continue;
      }
      if (sides.other_weight == 0) continue;
      const int slot = node.slots.chosen[candidate];
      const contender offering = node.contender_in(slot, stats);
      best.consider(offering.counted(stats.merit(sides)), offering.name, node.slots.threshold[slot]);
    }
  }
};

}  // namespace gpuml::forest::detail
