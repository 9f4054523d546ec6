// Revises the lists of items that have not changed, from the rows of those that have: a similarity is the
// same from either side. A list keeps its members while none falls below its old last place, and no other
// item rises above that. Any other list must be made anew.
#pragma once

#include <gpuml/cf/detail/product/product.hpp>

namespace gpuml::cf::detail {

struct revised_list {
  sort_key floor;  ///< The least key that belongs in it.
  index_t first;
  int length;
  bool is_waiting;  ///< For the similarities of changed members, which are 0 until then.
};

struct list_revision {
  revised_list* lists = nullptr;
  scored_item* entries = nullptr;
  unsigned* is_void = nullptr;  ///< By list.

  /// It may be told the same twice.
  GPUML_INLINE void offer(int owner, scored_item neighbour) const {
    if (similarity_key(neighbour) < lists[owner].floor) return;
    scored_item* members = entries + lists[owner].first;
    for (int i = 0; i < lists[owner].length; ++i) {
      if (members[i].item != neighbour.item) continue;
      members[i].score = neighbour.score;
      return;
    }
    atomic_claim(is_void + owner, 1);
  }
};

/// Copies an old list in the items' new numbers.
struct open_list : list_revision {
  const index_t* old_offsets;
  const scored_item* old_entries;
  const int* sources;  ///< Each item's old number. A new item has changed.
  const int* new_of_old;
  const std::uint8_t* has_changed;
  int list_size;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t item, const Lanes& lanes) const {
    const bool is_kept = has_changed[item] == 0;
    const index_t first = is_kept ? old_offsets[sources[item]] : 0;
    const int length = is_kept ? static_cast<int>(old_offsets[sources[item] + 1] - first) : 0;
    enum : std::uint8_t { same, changed, gone };
    int worst = same;
    for (index_t i = first + lanes.lane; i < first + length; i += lanes.size) {
      const int member = new_of_old[old_entries[i].item];
      const int fate = member < 0 ? gone : (has_changed[member] != 0 ? changed : same);
      entries[i] = {member, fate == same ? old_entries[i].score : 0};
      worst = greater(worst, fate);
    }
    worst = lanes.max(worst);
    if (lanes.lane != 0) return;
    sort_key floor = is_kept && worst != gone ? 1 : ~sort_key{0};
    if (const index_t last = first + length - 1; floor == 1 && length == list_size)
      floor = similarity_key({new_of_old[old_entries[last].item], old_entries[last].score});
    lists[item] = {floor, first, length, worst == changed};
    is_void[item] = worst == gone ? 1 : 0;
  }
};

/// Puts a list back in order. Few of its entries have moved, which suits an insertion sort.
struct close_list : list_revision {
  GPUML_INLINE void operator()(index_t item) const {
    scored_item* members = entries + lists[item].first;
    for (int i = 0; lists[item].is_waiting && is_void[item] == 0 && i < lists[item].length; ++i) {
      const scored_item next = members[i];
      if (next.score == 0) is_void[item] = 1;
      int place = i;
      for (; place > 0 && similarity_key(members[place - 1]) < similarity_key(next); --place)
        members[place] = members[place - 1];
      members[place] = next;
    }
  }
};

}  // namespace gpuml::cf::detail
