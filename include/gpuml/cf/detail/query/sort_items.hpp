// A stable sort of items by keys, on the CPU executor. sort_items.cuh has the same calls for a GPU.
#pragma once

#include <gpuml/cf/lists.hpp>
#include <gpuml/core/detail/cpu_launcher.hpp>
#include <gpuml/core/detail/sort.hpp>

namespace gpuml::cf::detail {

inline index_t sort_scratch_bytes(const cpu_launcher& /*launcher*/, index_t count) {
  return footprint<unsigned>(count) + footprint<scored_item>(count);
}

/// By the low `bits` of the keys, which move too.
inline void sort_items(const cpu_launcher& /*launcher*/, unsigned* keys, scored_item* items, index_t count,
                       int bits, std::byte* scratch) {
  arena space{scratch};
  auto* spare_keys = space.take<unsigned>(count);
  sort_by_key(keys, items, spare_keys, space.take<scored_item>(count), count, 0, bits);
}

}  // namespace gpuml::cf::detail
