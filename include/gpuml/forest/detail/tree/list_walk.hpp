// Shares the packets of some rows or columns evenly among a block, since their lengths differ a thousandfold.
#pragma once

#include <gpuml/forest/detail/tree/growth.hpp>

namespace gpuml::forest::detail {

/// Lays the lists `name_of(0)` to `name_of(count - 1)` end to end. Takes at most `sparse_slots`.
template <class Block, class NameOf>
GPUML_INLINE void line_up(const Block& block, slot_arrays<sparse_slots>& slots, const packet_lists& lists,
                          int count, const NameOf& name_of) {
  int total = 0;
  for (int tile = 0; tile < count; tile += block.size) {
    const int i = tile + block.lane;
    const int name = i < count ? name_of(i) : 0;
    const index_t offset = i < count ? lists.offsets[name] : 0;
    const int length = i < count ? static_cast<int>(lists.offsets[name + 1] - offset) : 0;
    const int start = block.scan(length, total);
    if (i >= count) continue;
    slots.name[i] = name;
    slots.start[i] = start;
    slots.source[i] = offset - start;
    if (i == count - 1) slots.start[count] = start + length;
  }
  block.sync();
}

/// Calls `visit(i, packet)` for each packet of the lined-up lists [first, last).
template <class Block, class Visit>
GPUML_INLINE void walk(const Block& block, const slot_arrays<sparse_slots>& slots, const packet_lists& lists,
                       int first, int last, const Visit& visit) {
  int list = first;
  for (int place = slots.start[first] + block.lane, end = slots.start[last]; place < end;
       place += block.size) {
    if constexpr (std::is_same_v<Block, single_thread>) {
      while (slots.start[list + 1] <= place) ++list;
    } else {
      for (int length = last - list; length > 1; length -= length / 2) {
        if (slots.start[list + length / 2] <= place) list += length / 2;
      }
    }
    visit(list, lists.packets[slots.source[list] + place]);
  }
}

}  // namespace gpuml::forest::detail
