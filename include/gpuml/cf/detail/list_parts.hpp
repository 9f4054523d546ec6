// Takes runs of lists apart, and puts them together: for the batcher, and for the members of a group.
#pragma once

#include <gpuml/cf/queries.hpp>
#include <gpuml/parallel/detail/communicator.hpp>

namespace gpuml::cf::detail {

/// Appends the lists that lie between `offsets` in `entries`.
inline void append_lists(list_arrays& to, std::span<const index_t> offsets, const scored_item* entries) {
  const index_t base = to.entries.size();
  for (const index_t end : offsets.subspan(1)) to.offsets.push_back(base + end - offsets[0]);
  to.entries.resize(to.offsets.back());
  std::copy(entries + offsets.front(), entries + offsets.back(), to.entries.data() + base);
}

inline item_lists part_of(const item_lists& whole, index_t first, index_t count) {
  const list_arrays& arrays = access::state(whole);
  item_lists part;
  append_lists(access::state(part), std::span{arrays.offsets}.subspan(first, count + 1),
               arrays.entries.data());
  return part;
}

inline recommendations part_of(const recommendations& whole, index_t first, index_t count) {
  const auto& [reasons, stride] = access::state(whole);
  recommendations part;
  static_cast<item_lists&>(part) = part_of(static_cast<const item_lists&>(whole), first, count);
  access::state(part).stride = stride;
  if (reasons.size() > 0) access::state(part).lists = part_of(reasons, first * stride, count * stride);
  return part;
}

/// Replaces this member's lists by every member's, in order.
inline void gather_lists(communicator& comm, list_arrays& lists) {
  if (comm.is_alone()) return;
  message mine;
  mine.put(lists.offsets);
  mine.put(lists.entries);
  mine.put(lists.weights);
  lists = {};
  comm.exchange(std::move(mine), [&](int /*member*/, message_reader in) {
    const std::span<const index_t> offsets = in.take<index_t>();
    append_lists(lists, offsets, in.take<scored_item>().data());
    const std::span<const float> weights = in.take<float>();
    const index_t held = lists.weights.size();
    lists.weights.resize(held + std::ssize(weights));
    std::ranges::copy(weights, lists.weights.data() + held);
  });
}

}  // namespace gpuml::cf::detail
