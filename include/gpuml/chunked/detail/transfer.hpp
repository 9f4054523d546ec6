// Moves many small host arrays to or from one region of an executor's memory.
#pragma once

#include <gpuml/core/detail/thread_pool.hpp>

#include <algorithm>
#include <cstring>
#include <functional>
#include <vector>

namespace gpuml::detail {

/// A host array, and its place in the region. A list of them ascends by place.
struct placed_array {
  void* host;
  std::size_t place;
  std::size_t bytes;
};

/// Writes or reads items [first, first + count) of an array, which are `at` some place on the host.
using item_visitor = std::function<void(index_t first, index_t count, void* at)>;

enum class direction : std::uint8_t { upload, download };

/// Copies between the arrays and `window`, which stands for bytes [first, last) of the region.
inline void copy_window(thread_pool& threads, const std::vector<placed_array>& arrays, std::byte* window,
                        std::size_t first, std::size_t last, direction way) {
  constexpr std::size_t piece_bytes = 128_KiB;
  threads.run(static_cast<index_t>((last - first + piece_bytes - 1) / piece_bytes), [&](index_t piece) {
    const std::size_t begin = first + piece * piece_bytes;
    const std::size_t end = lesser(last, begin + piece_bytes);
    auto array = std::partition_point(arrays.begin(), arrays.end(), [&](const placed_array& each) {
      return each.place + each.bytes <= begin;
    });
    for (; array != arrays.end() && array->place < end; ++array) {
      const std::size_t from = greater(begin, array->place);
      const std::size_t bytes = lesser(end, array->place + array->bytes) - from;
      std::byte* host = static_cast<std::byte*>(array->host) + (from - array->place);
      std::byte* staged = window + (from - first);
      if (bytes > 0)
        std::memcpy(way == direction::upload ? staged : host, way == direction::upload ? host : staged,
                    bytes);
    }
  });
}

}  // namespace gpuml::detail
