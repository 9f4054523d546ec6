// Which rows have a line of dot products in the executor's memory. The executor decides, so the host can
// queue rounds without looking at any.
#pragma once

#include <gpuml/core/detail/random.hpp>
#include <gpuml/svm/detail/train/solver_state.hpp>

namespace gpuml::svm::detail {

/// All zeros is an empty cache.
struct line_cache {
  struct tallies {
    int zero;
    int missing;
    int filled;
    store_task task;  ///< Computes the lines that the last request lacked.
  };

  int* slot_after;  ///< For each training row, one more than its slot.
  int* requests;    ///< For each training row, while it is missing.
  int* row_after;   ///< For each slot, one more than its row.
  counter* last_use;
  int* missing_rows;
  int* missing_slots;
  tallies* totals;

  int slots;
  selection columns;  ///< The rows that a line runs over.
  double* lines;
  index_t stride;

  static line_cache take(arena& space, index_t rows, index_t slots) {
    return {space.take<int>(rows),
            space.take<int>(rows),
            space.take<int>(slots),
            space.take<counter>(slots),
            space.take<int>(slots),
            space.take<int>(slots),
            space.take<tallies>(1),
            static_cast<int>(slots),
            {},
            nullptr,
            0};
  }
};

/// Marks the lines that a live problem's task needs, and lists those that are missing.
struct request_lines {
  line_cache cache;
  solver_batch batch;
  bool for_update;
  counter request;

  template <class Block>
  GPUML_INLINE void operator()(index_t place, const Block& block) const {
    const int id = batch.live[place];
    const selection vectors = for_update ? batch.update_tasks[id].vectors : batch.block_tasks[id].vectors;
    for (int i = block.lane; i < vectors.count; i += block.size) {
      const int row = vectors[i];
      if (cache.slot_after[row] > 0) {
        atomic_max(cache.last_use + cache.slot_after[row] - 1, request);
      } else if (atomic_add(cache.requests + row, 1) == 0) {
        cache.missing_rows[atomic_add(&cache.totals->missing, 1)] = row;
      }
    }
  }
};

/// Gives the missing lines slots. The solver visits its variables in cycles, so evicting the oldest would
/// miss every time once a cycle outgrew the cache. Evicting at random loses hits only in proportion.
struct assign_slots {
  line_cache cache;
  counter request;

  template <class Block>
  GPUML_INLINE void operator()(index_t /*only*/, const Block& block) const {
    const int missing = cache.totals->missing;
    const int filled = cache.totals->filled;
    const auto start =
        static_cast<int>(filled < cache.slots ? filled : random_bits(request, 0) % cache.slots);
    block.sync();
    for (int i = block.lane, given = 0; given < missing && i - block.lane < cache.slots; i += block.size) {
      const int slot = (start + i) % cache.slots;
      const bool is_free = i < cache.slots && cache.last_use[slot] != request;
      const int place = block.number(is_free, given);
      if (!is_free || place >= missing) continue;
      const int row = cache.missing_rows[place];
      if (cache.row_after[slot] > 0) cache.slot_after[cache.row_after[slot] - 1] = 0;
      cache.row_after[slot] = row + 1;
      cache.slot_after[row] = slot + 1;
      cache.requests[row] = 0;
      cache.missing_slots[place] = slot;
    }
    if (block.lane != 0) return;
    *cache.totals = {0,
                     0,
                     lesser(filled + missing, cache.slots),
                     {{cache.columns.ids, 0, missing > 0 ? cache.columns.count : 0},
                      {cache.missing_rows, 0, missing},
                      cache.lines,
                      true,
                      {},
                      {cache.stride, cache.missing_slots}}};
  }
};

}  // namespace gpuml::svm::detail
