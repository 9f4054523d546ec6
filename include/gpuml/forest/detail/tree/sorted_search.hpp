// Scores every threshold of each candidate, by sorting its values.
//
// A candidate's non-zeros are sorted into two runs, one of each sign, from the extreme in towards zero. Along
// a run the other child only grows, so zeros are never listed. Runs are cut into pieces, and a lane sweeps
// each piece from the histogram of those before it. With many classes few histograms fit, and a warp does.
// Of a candidate with a window, only the values inside are sorted, and those further out start the histogram.
#pragma once

#include <gpuml/forest/detail/tree/random_search.hpp>
#include <gpuml/forest/detail/tree/segment_sort.hpp>
#include <gpuml/forest/detail/tuning.hpp>

namespace gpuml::forest::detail {

/// The complement of a float's bits sorts negatives first, and each sign by falling magnitude.
GPUML_INLINE std::uint64_t item_of(float value, int row) {
  return std::uint64_t{~bit_cast<std::uint32_t>(value)} << 32U | static_cast<unsigned>(row);
}

GPUML_INLINE float value_of(std::uint64_t item) {
  return bit_cast<float>(~static_cast<std::uint32_t>(item >> 32U));
}
GPUML_INLINE int row_of(std::uint64_t item) { return static_cast<int>(item & 0xffff'ffffU); }

/// A part of one run.
struct sweep_piece {
  const std::uint64_t* run;
  int length;
  int first;
  int last;
  int candidate;
  float facing;  ///< The other run's last value, or if that is empty, this one's.

  /// Pieces of positive runs come first, since most data has no others.
  GPUML_INLINE sweep_piece(const segments& parts, const std::uint64_t* items, int pieces, int number)
      : candidate(number / pieces % parts.count) {
    const std::uint64_t* all = items + parts.start(candidate);
    const int count = parts.start(candidate + 1) - parts.start(candidate);
    const int negatives = value_of(all[0]) > 0 ? 0 : count_below(all, count, 1ULL << 63U);
    const bool negative = number / pieces >= parts.count;
    run = negative ? all : all + negatives;
    length = negative ? negatives : count - negatives;
    const int share = (length + pieces - 1) / pieces;
    first = lesser(length, number % pieces * share);
    last = lesser(length, first + share);
    facing = value_of(all[negative || negatives == 0 ? count - 1 : negatives - 1]);
  }
};

class sorted_search {
 public:
  template <class Node, class Histograms>
  GPUML_INLINE static void run(Node& node, const Histograms& stats, const node_scratch& scratch,
                               slot_windows windows, int candidates, split_choice& best) {
    const int longest = place_items(node, windows, scratch.item_starts, candidates);
    const int capacity = greater(node.size(), node.job.layout.items());
    std::uint64_t* items = capacity > node.job.layout.items()
                               ? node.job.growing.sort_items + 2 * index_t{node.first}
                               : scratch.items;
    auto* cells = reinterpret_cast<typename Histograms::cell*>(scratch.cells);
    const int histograms =
        static_cast<unsigned>(node.job.layout.cell_bytes() / sizeof(*cells)) / stats.stride();

    for (int first = 0, last = 0; first < candidates; first = last) {
      const index_t* starts = scratch.item_starts;
      last =
          static_cast<int>(first_not_below(starts, first + 1, lesser(candidates, first + histograms / 2) + 1,
                                           starts[first] + capacity + 1)) -
          1;
      const segments parts{starts + first, last - first, longest};
      const bool by_warps =
          histograms * tuning::threads_per_swept_histogram <= node.block.size && longest > warp_size;
      const int sweepers = by_warps ? warp_size : 1;
      const int groups = node.block.size / sweepers;
      const int pieces =
          greater(1, lesser(lesser(2 * groups, histograms) / (2 * parts.count), longest / (4 * sweepers)));
      gather(node, parts, first, items, [&] GPUML_INLINE_LAMBDA(int slot, int part, auto& run) {
        if (windows.has(slot))
          keep_inside(node, stats, windows[slot], run, cells + part * pieces * stats.stride(),
                      parts.count * pieces * stats.stride());
      });
      const std::uint64_t* sorted = sort_segments(node.block, parts, items, items + capacity);
      const auto sweep_by = [&] GPUML_INLINE_LAMBDA(const auto& lanes) {
        if (pieces > 1) sum_earlier_pieces(node, lanes, stats, parts, sorted, pieces, cells);
        for (int number = node.block.lane / lanes.size; number < 2 * parts.count * pieces; number += groups) {
          const sweep_piece piece{parts, sorted, pieces, number};
          auto* histogram = cells + number * stats.stride();
          if (piece.length == 0) continue;
          if (piece.first < piece.last)
            sweep(node, lanes, stats, windows, piece, node.slots.chosen[first + piece.candidate], histogram,
                  best);
          lanes.sync();
          for (int i = lanes.lane; i < stats.stride(); i += lanes.size) histogram[i] = 0;
        }
      };
      if (by_warps) {
        sweep_by(node.block.part(warp_size));
      } else {
        sweep_by(single_thread{});
      }
      node.block.sync();
    }
  }

 private:
  /// Returns the most non-zeros that a candidate has.
  template <class Node>
  GPUML_INLINE static int place_items(const Node& node, slot_windows windows, index_t* starts,
                                      int candidates) {
    index_t total = 0;
    int longest = 0;
    for (int tile = 0; tile < candidates; tile += node.block.size) {
      const int i = tile + node.block.lane;
      const int slot = node.slots.chosen[lesser(i, candidates - 1)];
      const unsigned rows = windows.has(slot) ? windows[slot].rows : node.slots.holders[slot];
      const int count = i < candidates ? static_cast<int>(rows) : 0;
      const index_t start = node.block.scan(index_t{count}, total);
      longest = greater(longest, count);
      if (i >= candidates) continue;
      starts[i] = start;
      node.slots.gathered[slot] = 0;
    }
    if (node.block.lane == 0) starts[candidates] = total;
    return node.block.max(longest);
  }

  /// `sift(slot, its segment, run)` may make values zero, to leave them out.
  template <class Node, class Sift>
  GPUML_INLINE static void gather(Node& node, const segments& parts, int first, std::uint64_t* items,
                                  const Sift& sift) {
    auto& slots = node.slots;
    node.template for_each_run<slot_range::chosen>(
        first, first + parts.count, [&] GPUML_INLINE_LAMBDA(int slot, auto run) {
          const int part = slots.candidate[slot] - first;
          sift(slot, part, run);
          unsigned count = 0;
          GPUML_UNROLL
          for (const float value : run.value) count += value != 0 ? 1 : 0;
          if (count == 0 || part < 0) return;
          std::uint64_t* next = items + parts.start(part) + node.block.add(slots.gathered + slot, count);
          GPUML_UNROLL
          for (int i = 0; i < decltype(run)::size; ++i) {
            if (run.value[i] != 0) *next++ = item_of(run.value[i], run.index[i]);
          }
        });
    node.block.sync();
  }

  /// Rows that come before the window join their run's first histogram. The negative one's is `apart` later.
  template <class Node, class Histograms, class Run>
  GPUML_INLINE static void keep_inside(const Node& node, const Histograms& stats, const value_window& window,
                                       Run& run, typename Histograms::cell* histogram, int apart) {
    const float highest = window.highest();
    const float lowest = window.lowest();
    unsigned before = 0;
    GPUML_UNROLL
    for (int i = 0; i < Run::size; ++i) {
      const float rank = window.rank_of(run.value[i]);
      if (rank >= lowest && rank <= highest) continue;
      run.value[i] = 0;
      before |= (rank > highest ? (highest > 0 ? 1U : 0U) : (lowest < 0 ? 1U << Run::size : 0U)) << i;
    }
    GPUML_ROLLED
    for (; before != 0; before >>= Run::size, histogram += apart) {
      typename Histograms::sample other[Run::size];
      typename Histograms::cell count = 0;
      GPUML_UNROLL
      for (int i = 0; i < Run::size; ++i) {
        if ((before >> i & 1U) == 0) continue;
        other[i] = stats.sample_of(run.index[i]);
        ++count;
      }
      stats.add(node.block, histogram, other);
      if (node.job.rules.min_leaf > 1) node.block.add(histogram + stats.stride() - 1, count);
    }
  }

  template <class Node, class Lanes, class Histograms>
  GPUML_INLINE static void sum_earlier_pieces(const Node& node, const Lanes& lanes, const Histograms& stats,
                                              const segments& parts, const std::uint64_t* sorted, int pieces,
                                              typename Histograms::cell* cells) {
    const int stride = stats.stride();
    for (int number = node.block.lane / lanes.size; number < 2 * parts.count * pieces;
         number += node.block.size / lanes.size) {
      const sweep_piece piece{parts, sorted, pieces, number};
      if (piece.last == piece.length) continue;
      for (int i = piece.first + lanes.lane; i < piece.last; i += lanes.size) {
        const typename Histograms::sample one[] = {stats.sample_of(row_of(piece.run[i]))};
        stats.add(lanes, cells + (number + 1) * stride, one);
      }
    }
    node.block.sync();
    for (int i = node.block.lane; i < 2 * parts.count * stride; i += node.block.size) {
      auto* cell = cells + i / stride * pieces * stride + i % stride;
      typename Histograms::cell sum = 0;
      for (int piece = 0; piece < pieces; ++piece, cell += stride) *cell = sum += *cell;
    }
    node.block.sync();
  }

  template <class Node, class Lanes, class Histograms>
  GPUML_INLINE static void sweep(const Node& node, const Lanes& lanes, const Histograms& stats,
                                 slot_windows windows, const sweep_piece& piece, int slot,
                                 typename Histograms::cell* histogram, split_choice& best) {
    const contender offering = node.contender_in(slot, stats);
    const int min_leaf = node.job.rules.min_leaf;
    const auto unsorted = static_cast<int>(histogram[stats.stride() - 1]);
    const bool meets_zero =
        node.slots.holders[slot] < static_cast<unsigned>(node.size()) &&
        (!windows.has(slot) || (windows[slot].lowest() <= 0 && windows[slot].highest() >= 0));
    split_sides swept = stats.template measure<false>(lanes, histogram);
    for (int tile = piece.first; tile < piece.last; tile += lanes.size) {
      const bool is_idle = tile + lanes.lane >= piece.last;
      const int i = is_idle ? tile : tile + lanes.lane;
      const float value = value_of(piece.run[i]);
      const float next = i + 1 < piece.length ? value_of(piece.run[i + 1]) : (meets_zero ? 0 : piece.facing);
      typename Histograms::sample one = stats.sample_of(row_of(piece.run[i]));
      if (is_idle) one.weight = 0;
      const split_sides sides = swept.advance(lanes, stats.move(lanes, histogram, one));
      const int rows = unsorted + i + 1;
      if (is_idle || next == value || lesser(rows, node.size() - rows) < min_leaf) continue;
      best.consider(offering.counted(stats.merit(sides)), offering.name, midway(value, next));
    }
  }
};

}  // namespace gpuml::forest::detail
