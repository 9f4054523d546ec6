// A stable sort of items by keys, by CUB.
#pragma once

#include <gpuml/cf/detail/query/sort_items.hpp>
#include <gpuml/core/detail/gpu_launcher.cuh>

#include <cub/device/device_radix_sort.cuh>

// Beside the launcher, where a call that was written before this header finds them.
namespace gpuml::detail::inline GPUML_ABI {

struct sort_buffers {
  cub::DoubleBuffer<unsigned> keys;
  cub::DoubleBuffer<counter> items;
};

/// With no scratch it only finds how many bytes of that it needs.
template <std::same_as<gpu_launcher> Launcher>
std::size_t radix_sort(const Launcher& launcher, sort_buffers& buffers, index_t count, int bits,
                       std::byte* scratch, std::size_t bytes) {
  cudaGetLastError();  // CUB would take an earlier, unrelated error for its own
  check(cub::DeviceRadixSort::SortPairs(scratch, bytes, buffers.keys, buffers.items, count, 0, bits,
                                        launcher.stream()),
        "launch a sort");
  return bytes;
}

template <std::same_as<gpu_launcher> Launcher>
index_t sort_scratch_bytes(const Launcher& launcher, index_t count) {
  sort_buffers none;
  return footprint<unsigned>(count) + footprint<counter>(count) +
         footprint(static_cast<index_t>(radix_sort(launcher, none, count, 32, nullptr, 0)));
}

template <std::same_as<gpu_launcher> Launcher>
void sort_items(const Launcher& launcher, unsigned* keys, cf::scored_item* items, index_t count, int bits,
                std::byte* scratch) {
  if (count == 0 || bits == 0) return;
  arena space{scratch};
  sort_buffers buffers{{keys, space.take<unsigned>(count)},
                       {reinterpret_cast<counter*>(items), space.take<counter>(count)}};
  radix_sort(launcher, buffers, count, bits, scratch + space.used(),
             radix_sort(launcher, buffers, count, bits, nullptr, 0));
  if (buffers.keys.Current() == keys) return;
  launcher.copy_async(keys, buffers.keys.Current(), count * sizeof(*keys));
  launcher.copy_async(items, buffers.items.Current(), count * sizeof(*items));
}

}  // namespace gpuml::detail::inline GPUML_ABI
