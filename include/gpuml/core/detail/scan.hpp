// Prefix sums of integers, by one team or by a whole executor.
#pragma once

#include <gpuml/core/config.hpp>

namespace gpuml::detail {

/// Calls `put(i, the sum of get(j) for j below i)` for each i in [first, last). Returns `start` plus them
/// all.
template <class Team, class T, class Get, class Put>
GPUML_INLINE T scan_range(const Team& team, index_t first, index_t last, T start, const Get& get,
                          const Put& put) {
  constexpr int share = 8;
  for (index_t tile = first; tile < last; tile += index_t{share} * team.size) {
    const index_t mine = tile + index_t{share} * team.lane;
    T values[share];
    T total = 0;
    GPUML_UNROLL
    for (int i = 0; i < share; ++i) {
      values[i] = mine + i < last ? get(mine + i) : T{0};
      total += values[i];
    }
    T before = team.scan(total, start);
    GPUML_UNROLL
    for (int i = 0; i < share; ++i) {
      if (mine + i < last) put(mine + i, before);
      before += values[i];
    }
  }
  return start;
}

/// The elements of scratch that `exclusive_scan` takes.
inline constexpr index_t scan_parts = 256;

struct scan_part {
  index_t* values;
  index_t count;
  index_t length;
  index_t* totals;
  bool only_total;

  template <class Team>
  GPUML_INLINE void operator()(index_t part, const Team& team) const {
    const index_t last = lesser(count, (part + 1) * length);
    index_t sum = 0;
    if (only_total) {
      for (index_t i = part * length + team.lane; i < last; i += team.size) sum += values[i];
      sum = team.sum(sum);
      if (team.lane == 0) totals[part] = sum;
      return;
    }
    for (index_t i = team.lane; i < part; i += team.size) sum += totals[i];
    scan_range(
        team, part * length, last, team.sum(sum), [&] GPUML_INLINE_LAMBDA(index_t i) { return values[i]; },
        [&] GPUML_INLINE_LAMBDA(index_t i, index_t before) { values[i] = before; });
  }
};

/// Replaces each value by the sum of those before it.
template <class Queue>
void exclusive_scan(const Queue& queue, index_t* values, index_t count, index_t* scratch) {
  const index_t length = greater<index_t>(8192, ceil_div(count, scan_parts));
  const index_t parts = ceil_div(count, length);
  if (parts > 1) queue.for_each_team(parts - 1, scan_part{values, count, length, scratch, true});
  queue.for_each_team(parts, scan_part{values, count, length, scratch, false});
}

}  // namespace gpuml::detail
