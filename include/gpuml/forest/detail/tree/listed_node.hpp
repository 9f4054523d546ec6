// What dense and sparse nodes share: a range of a tree's row list, and the walk along the ranks.
#pragma once

#include <gpuml/forest/detail/tree/growth.hpp>

namespace gpuml::forest::detail {

inline constexpr int prefetched_rows = 24;

struct row_span {
  int* rows;
  int count;
};

/// A node offers, besides this:
/// - `open_slots(order, search, wanted)`, which opens the next features and returns their number;
/// - `for_each_run<slot_range>(first, last, visit(slot, entry_run))` over those features' non-zeros, by row;
/// - `divide(feature, takes_other(value), leave(row))`, after which the node is its default child.
/// The block must sync after the last two.
template <class Block, int Slots>
class listed_node {
 public:
  static constexpr int max_slots = Slots;

  GPUML_INLINE listed_node(const Block& block, const growth& job, const node_scratch& scratch, int first,
                           int last, const page_step* step)
      : block(block),
        job(job),
        slots(*reinterpret_cast<slot_arrays<Slots>*>(scratch.slots)),
        first(first),
        last(last),
        page_column(step != nullptr ? step->first_column : -1) {}

  [[nodiscard]] GPUML_INLINE int size() const { return last - first; }
  [[nodiscard]] GPUML_INLINE int* rows() const { return job.growing.rows + first; }

  /// This block's part of them, in its team.
  [[nodiscard]] GPUML_INLINE row_span own_rows() const {
    const auto team = team_of(block);
    if (team.size == 1) return {rows(), size()};
    const int part = (size() >> lowest_one(team.size)) + 1;
    const int start = lesser(size(), team.rank * part);
    return {rows() + start, lesser(part, size() - start)};
  }

  /// The team shares out the node's rows.
  template <class Visit>
  GPUML_INLINE void for_each_row(const Visit& visit) const {
    const row_span own = own_rows();
    for (int i = block.lane; i < own.count; i += block.size) visit(own.rows[i]);
  }

  const Block& block;
  const growth& job;
  slot_arrays<Slots>& slots;
  int first;
  int last;
  int page_column;  ///< In a page: the column of slot 0, or of the feature that divides. Otherwise -1.

 protected:
  /// Opens the next `wanted` of all the features, and calls `opened(slot, feature)` for each.
  template <class Opened>
  GPUML_INLINE int open_by_rank(const feature_order& order, search_state& search, int wanted,
                                const Opened& opened) {
    int count = 0;
    for (unsigned tile = search.next_rank; count < wanted && tile < order.end(); tile += block.size) {
      const unsigned rank = tile + block.lane;
      const unsigned feature = order.feature(rank);
      const bool exists = rank < order.end() && feature < static_cast<unsigned>(job.rules.features);
      const int slot = block.number(exists, count);
      if (!exists || slot >= wanted) continue;
      slots.open(slot, rank);
      opened(slot, static_cast<int>(feature));
    }
    block.sync();
    search.next_rank = count >= wanted ? slots.rank[wanted - 1] + 1 : order.end();
    return lesser(count, wanted);
  }

  /// Rows that stay keep their order. Those that leave wait elsewhere while there are rows left to read, and
  /// in a team all do.
  template <class TakesOther, class Leave, class Prefetch>
  GPUML_INLINE void divide_list(const TakesOther& takes_other, const Leave& leave, const Prefetch& prefetch) {
    const auto team = team_of(block);
    const row_span own = own_rows();
    const bool one_tile = team.size == 1 && size() <= block.size;
    int* spare = job.growing.spare_rows + (own.rows - job.growing.rows);
    int* stayers = team.size == 1 ? own.rows : spare;
    int* leavers = (one_tile ? own.rows : spare) + own.count - 1;
    int moved = 0;
    for (int tile = 0; tile < own.count; tile += at_once * block.size) {
      if constexpr (at_once == 1) prefetch(own.rows[lesser(tile + prefetched_rows, own.count - 1)]);
      int row[at_once];
      bool leaves[at_once];
      load_tile(own, tile, row);
      GPUML_UNROLL
      for (int i = 0; i < at_once; ++i) leaves[i] = row[i] >= 0 && takes_other(row[i]);
      GPUML_UNROLL
      for (int i = 0; i < at_once; ++i) {
        if (tile + i * block.size >= own.count) break;
        const int before = block.number(leaves[i], moved);
        int* place = leaves[i] ? leavers - before : stayers + (tile + i * block.size + block.lane - before);
        if (row[i] >= 0) *place = row[i];
      }
      if (one_tile && leaves[0]) leave(row[0]);
    }
    int all_moved = 0;
    const int earlier = team.scan(moved, all_moved);
    last -= all_moved;
    if (one_tile) return;
    block.sync();
    for (int i = block.lane; team.size > 1 && i < own.count - moved; i += block.size)
      own.rows[i - earlier] = spare[i];
    for (int i = block.lane; i < moved; i += block.size)
      leave(job.growing.rows[last + earlier + i] = leavers[-i]);
    team.sync();
  }

 private:
  /// A lane's rows in a tile, whose loads are in flight together.
  static constexpr int at_once = std::is_same_v<Block, single_thread> ? 1 : 4;

  /// -1 stands for no row.
  GPUML_INLINE void load_tile(const row_span& own, int tile, int (&row)[at_once]) const {
    GPUML_UNROLL
    for (int i = 0; i < at_once; ++i) {
      const int place = tile + i * block.size + block.lane;
      row[i] = place < own.count ? own.rows[place] : -1;
    }
  }
};

}  // namespace gpuml::forest::detail
