// Brings lists to the host from the slots that an executor wrote them in.
#pragma once

#include <gpuml/cf/lists.hpp>
#include <gpuml/chunked/detail/upload.hpp>

namespace gpuml::cf::detail {

/// A slot's list may be shorter than the slot.
struct list_slots {
  index_t count = 0;
  index_t capacity = 0;  ///< Of them all.
  int* lengths = nullptr;
  scored_item* entries = nullptr;

  list_slots() = default;
  list_slots(arena& space, index_t lists, index_t room)
      : count(lists),
        capacity(room),
        lengths(space.take<int>(lists)),
        entries(space.take<scored_item>(room)) {}

  /// Appends the lists, whose slots start at `starts`.
  template <class Executor>
  void append_to(const Executor& executor, pipeline<Executor>& bus, list_arrays& lists,
                 std::span<const index_t> starts) const {
    if (count == 0) return;
    thread_pool& threads = state_of(executor).threads();
    const index_t first = lists.entries.size();
    lists.entries.resize(first + capacity);
    lists.offsets.resize(lists.offsets.size() + count);
    // The executor is still at work, so the page faults cost nothing now.
    touch_pages(threads, lists.entries.data() + first, capacity);
    index_t* offsets = &lists.offsets.back() - count;
    const auto take = [&](index_t list, index_t skipped, index_t length, const scored_item* from) {
      const index_t to = offsets[list] + skipped;
      if (const index_t used = lesser(length, offsets[list + 1] - to); used > 0)
        std::memcpy(lists.entries.data() + to, from, used * sizeof(scored_item));
    };
    const item_visitor take_all = by_runs<scored_item>(threads, starts, take);
    // The lengths lead the same download, since each one waits its turn behind other threads' work.
    const index_t lead = footprint<int>(count) / index_t{sizeof(scored_item)};
    bus.download(lengths, lead + capacity, sizeof(scored_item), [&](index_t done, index_t some, void* at) {
      for (index_t i = 2 * done; i < lesser(count, 2 * (done + some)); ++i)
        offsets[i + 1] = offsets[i] + static_cast<int*>(at)[i - 2 * done];
      const index_t skipped = greater<index_t>(lead - done, 0);
      if (some > skipped)
        take_all(done + skipped - lead, some - skipped, static_cast<scored_item*>(at) + skipped);
    });
    lists.entries.resize(lists.offsets.back());
  }

  /// The same for slots of one size.
  template <class Executor>
  void append_to(const Executor& executor, pipeline<Executor>& bus, list_arrays& lists) const {
    std::vector<index_t> starts(count + 1);
    for (index_t i = 1; i <= count; ++i) starts[i] = starts[i - 1] + capacity / count;
    append_to(executor, bus, lists, starts);
  }
};

}  // namespace gpuml::cf::detail
