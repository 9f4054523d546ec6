// Histograms for each bin of some candidates' values.
//
// Bins are added up from each extreme in towards zero. That gives the other child at every threshold, and the
// default child by subtraction, so zeros are never counted.
#pragma once

#include <gpuml/forest/detail/tree/random_search.hpp>
#include <gpuml/forest/detail/tree/value_window.hpp>

namespace gpuml::forest::detail {

/// Candidates [first, last), whose bins fit in the cells. Once they are counted, a histogram's last cell is
/// twice its rows, plus one if its own bin has any. Each step ends with a sync.
template <class Node, class Histograms>
struct bin_group {
  using cell = typename Histograms::cell;

  Node& node;
  const Histograms& stats;
  slot_windows windows;
  cell* cells;
  const index_t* starts;
  int first;
  int last;

  [[nodiscard]] GPUML_INLINE int start(int candidate) const {
    return static_cast<int>(starts[candidate] - starts[first]);
  }
  [[nodiscard]] GPUML_INLINE int bins(int candidate) const { return start(candidate + 1) - start(candidate); }
  [[nodiscard]] GPUML_INLINE cell& count_of(int bin) const { return cells[(bin + 1) * stats.stride() - 1]; }

  /// -1 where the node has no zeros, so that every bin is above it.
  [[nodiscard]] GPUML_INLINE int zero_bin(int candidate) const {
    const int slot = node.slots.chosen[candidate];
    return node.slots.holders[slot] < static_cast<unsigned>(node.size()) ? -node.slots.first_bin[slot] : -1;
  }

  /// The next of a candidate's bins towards zero that has any rows, or zero's.
  [[nodiscard]] GPUML_INLINE int bin_after(int candidate, int bin) const {
    const int zero = zero_bin(candidate);
    const int step = bin < zero ? 1 : -1;
    int next = bin + step;
    while (next != zero && count_of(start(candidate) + next) % 2 == 0) next += step;
    return next;
  }

  /// The whole number that a bin stands for, which is infinite for missing values.
  [[nodiscard]] GPUML_INLINE float rank_of(int candidate, int bin) const {
    const int slot = node.slots.chosen[candidate];
    const bool low = node.missing() == missing_side::low;
    if (node.gaps(slot) > 0 && bin == (low ? 0 : bins(candidate) - 1))
      return static_cast<float>(low ? -infinity() : infinity());
    return static_cast<float>(node.slots.first_bin[slot] + bin);
  }

  /// Lanes share the bins that have rows, for `visit(candidate, its bin, that bin's place in the group)`.
  template <class Visit>
  GPUML_INLINE void for_each_bin(const Visit& visit) const {
    for (int bin = node.block.lane, candidate = first; bin < start(last); bin += node.block.size) {
      while (start(candidate + 1) <= bin) ++candidate;
      if (count_of(bin) % 2 != 0) visit(candidate, bin - start(candidate), bin);
    }
    node.block.sync();
  }

  GPUML_INLINE void count() const {
    fill();
    mark_occupied();
    accumulate();
  }

  GPUML_INLINE void clear() const {
    const int used = start(last) * stats.stride();
    for (int i = node.block.lane; i < used; i += node.block.size) cells[i] = 0;
    node.block.sync();
  }

 private:
  /// A lone thread's way, which decodes nothing. It counts zeros too, since a branch would cost more.
  [[nodiscard]] GPUML_INLINE bool fill_from_bytes() const {
    struct {
      index_t byte;
      index_t first_cell;
    } columns[Node::max_slots];
    const int stride = stats.stride();
    const int count = last - first;
    for (int i = 0; i < count; ++i) {
      const int slot = node.slots.chosen[first + i];
      const byte_dictionary* words = node.dictionary(slot);
      if (words == nullptr || node.is_category(slot) || node.gaps(slot) > 0) return false;
      const int bin_of_code_0 =
          start(first + i) + static_cast<int>(words->ranks[0]) - node.slots.first_bin[slot];
      columns[i] = {node.byte_of(slot), index_t{bin_of_code_0} * stride};
    }
    constexpr int tile = 64;
    const bool counts_rows = node.job.rules.min_leaf > 1;
    for (int done = 0; done < node.size(); done += tile) {
      const int* rows = node.rows() + done;
      const int size = lesser(int{tile}, node.size() - done);
      typename Histograms::sample each[tile];
      for (int k = 0; k < size; ++k) each[k] = stats.sample_of(rows[k]);
      for (int k = 0; k < size; ++k) {
        const std::uint8_t* bytes = node.bytes_of(rows[k]);
        node.prefetch(done + k);
        const auto adder = stats.adder_of(each[k]);
        for (int i = 0; i < count; ++i) {
          cell* histogram = cells + (columns[i].first_cell + bytes[columns[i].byte] * stride);
          adder(histogram);
          if (counts_rows) histogram[stride - 1] += 2;
        }
      }
    }
    for (int candidate = first; candidate < last; ++candidate) {
      const int zero = zero_bin(candidate);
      for (int i = 0; zero >= 0 && i < stride; ++i) cells[(start(candidate) + zero) * stride + i] = 0;
    }
    return true;
  }

  GPUML_INLINE void fill() const {
    if constexpr (Node::summarises) {
      if (fill_from_bytes()) return;
    }
    const auto& slots = node.slots;
    node.read_ranks(true);
    node.template for_each_run<slot_range::chosen>(first, last, [&] GPUML_INLINE_LAMBDA(int slot, auto run) {
      const int candidate = slots.candidate[slot];
      const bool coarse = windows.has(slot);
      const bool counts_rows = coarse || node.job.rules.min_leaf > 1;
      typename Histograms::sample each[decltype(run)::size];
      GPUML_UNROLL
      for (int i = 0; i < decltype(run)::size; ++i) {
        if (run.value[i] != 0) each[i] = stats.sample_of(run.index[i]);
      }
      if (coarse) {
        GPUML_UNROLL
        for (float& value : run.value) value = windows[slot].rank_of(value);
      }
      const auto origin = static_cast<float>(slots.first_bin[slot]);
      const auto top = static_cast<float>(bins(candidate) - 1);
      const int base = start(candidate);
      GPUML_UNROLL
      for (int i = 0; i < decltype(run)::size; ++i) {
        if (run.value[i] == 0) continue;
        const int bin = base + static_cast<int>(lesser(greater(run.value[i] - origin, 0.F), top));
        stats.add_to_bin(node.block, cells + bin * stats.stride(), each[i], coarse);
        if (counts_rows) node.block.add(&count_of(bin), cell{2});
      }
    });
    node.read_ranks(false);
    node.block.sync();
    team_of(node.block).add_up(start(last) * stats.stride(), [&] GPUML_INLINE_LAMBDA(int i) {
      return cells + i;
    });
  }

  GPUML_INLINE void mark_occupied() const {
    for (int bin = node.block.lane; bin < start(last); bin += node.block.size) {
      cell any = 0;
      for (int i = 0; i < stats.stride(); ++i) any |= cells[bin * stats.stride() + i];
      count_of(bin) |= any != 0 ? 1 : 0;
    }
    node.block.sync();
  }

  /// Some lanes share each cell's run of bins.
  GPUML_INLINE void accumulate() const {
    const int stride = stats.stride();
    const int runs = (last - first) * stride;
    const auto lanes = node.block.part(1 << lesser(5, bit_length(node.block.size / runs / 2)));
    for (int run = node.block.lane / lanes.size; run < runs; run += node.block.size / lanes.size) {
      const int candidate = first + run / stride;
      cell* column = cells + start(candidate) * stride + run % stride;
      const cell kept = run % stride == stride - 1 ? 1 : 0;
      const int zero = zero_bin(candidate);
      if (zero > 0) sum_along(lanes, column, stride, zero, kept);
      sum_along(lanes, column + (bins(candidate) - 1) * stride, -stride, bins(candidate) - 1 - zero, kept);
    }
    node.block.sync();
  }

  /// The bits of `kept` stay as they are.
  template <class Lanes>
  GPUML_INLINE static void sum_along(const Lanes& lanes, cell* values, int step, int length, cell kept) {
    const int share = (length + lanes.size - 1) / lanes.size | 1;  // odd, for the banks
    const int begin = lesser(length, lanes.lane * share);
    const int end = lesser(length, begin + share);
    cell sum = 0;
    if (lanes.size > 1) {
      for (int i = begin; i < end; ++i) sum += values[i * step] & ~kept;
      cell all = 0;
      sum = lanes.scan(sum, all);
    }
    for (int i = begin; i < end; ++i) {
      const cell own = values[i * step];
      values[i * step] = sum + own;
      sum += own & ~kept;
    }
  }
};

}  // namespace gpuml::forest::detail
