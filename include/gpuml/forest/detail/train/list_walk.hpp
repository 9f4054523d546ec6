// Shares the blocks of some rows or columns evenly among a team, since their lengths differ a thousandfold.
#pragma once

#include <gpuml/forest/detail/train/growth.hpp>

namespace gpuml::forest::detail {

/// Lays the lists `name_of(0)` to `name_of(count - 1)` end to end. Takes at most `max_slots`.
template <class Team, class NameOf>
GPUML_INLINE void line_up(const Team& team, slot_arrays& slots, const block_lists& lists, int count,
                          const NameOf& name_of) {
  int total = 0;
  for (int tile = 0; tile < count; tile += team.size) {
    const int i = tile + team.lane;
    const int name = i < count ? name_of(i) : 0;
    const index_t offset = i < count ? lists.offsets[name] : 0;
    const int length = i < count ? static_cast<int>(lists.offsets[name + 1] - offset) : 0;
    const int start = team.scan(length, total);
    if (i >= count) continue;
    slots.name[i] = name;
    slots.start[i] = start;
    slots.source[i] = offset - start;
    if (i == count - 1) slots.start[count] = start + length;
  }
  team.sync();
}

/// Calls `visit(i, block)` for each block of the lined-up lists [first, last).
template <class Team, class Visit>
GPUML_INLINE void walk(const Team& team, const slot_arrays& slots, const block_lists& lists, int first,
                       int last, const Visit& visit) {
  int list = first;
  for (int place = slots.start[first] + team.lane, end = slots.start[last]; place < end; place += team.size) {
    if constexpr (std::is_same_v<Team, solo_team>) {
      while (slots.start[list + 1] <= place) ++list;
    } else {
      for (int length = last - list; length > 1; length -= length / 2) {
        if (slots.start[list + length / 2] <= place) list += length / 2;
      }
    }
    visit(list, lists.blocks[slots.source[list] + place]);
  }
}

}  // namespace gpuml::forest::detail
