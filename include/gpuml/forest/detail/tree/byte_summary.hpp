// The extremes of all of a node's byte columns at once. A CPU's vectors take sixteen columns of a row in the
// time that one would take alone.
#pragma once

#include <gpuml/core/detail/hot_loop.hpp>
#include <gpuml/forest/detail/tree/listed_node.hpp>

namespace gpuml::forest::detail {

class byte_summary {
 public:
  struct column {
    int lowest;
    int highest;
    unsigned zeros;
  };

  /// Whether it is less work than reading so many columns one by one.
  GPUML_INLINE static bool pays(const dense_table& table, int rows, int columns) {
    const index_t bytes = 4 * table.row_stride;
    return table.zero_row != nullptr && bytes % width == 0 && bytes <= most_bytes &&
           bytes * (rows + 8) < index_t{2} * width * rows * columns;
  }

  GPUML_DETAIL_OUTLINE void read(const dense_table& table, row_span node) {
    const auto bytes = static_cast<int>(4 * table.row_stride);
    for (int i = 0; i < bytes; ++i) {
      lowest_[i] = 0xff;
      highest_[i] = zeros_[i] = 0;
    }
    for (int first = 0; first < node.count; first += tile) {
      for (int i = first + tile; i < lesser(node.count, first + 2 * tile); ++i)
        table.prefetch(node.rows[i], 0);
      for (int start = 0; start < bytes; start += width)
        read_tile(table, {node.rows + first, lesser(int{tile}, node.count - first)}, start);
    }
  }

  /// Its codes, for the byte at this place in a row.
  [[nodiscard]] GPUML_INLINE column at(index_t byte) const {
    return {lowest_[byte], highest_[byte], zeros_[byte]};
  }

 private:
  static constexpr int width = 16;
  static constexpr int most_bytes = 1024;
  /// So few rows stay in the cache, and a byte can count them.
  static constexpr int tile = 128;

  GPUML_INLINE void read_tile([[maybe_unused]] const dense_table& table, [[maybe_unused]] row_span part,
                              [[maybe_unused]] int start) {
#ifndef __CUDA_ARCH__
    using codes = std::uint8_t __attribute__((vector_size(width)));
    const auto load = [start] GPUML_INLINE_LAMBDA(const void* row) {
      codes loaded;
      __builtin_memcpy(&loaded, static_cast<const std::byte*>(row) + start, width);
      return loaded;
    };
    const codes zero = load(table.zero_row);
    codes low = load(lowest_);
    codes high = load(highest_);
    codes zeros{};
    for (int i = 0; i < part.count; ++i) {
      const codes row = load(table.values + part.rows[i] * table.row_stride);
      low = row < low ? row : low;
      high = row > high ? row : high;
      zeros -= reinterpret_cast<codes>(row == zero);
    }
    __builtin_memcpy(lowest_ + start, &low, width);
    __builtin_memcpy(highest_ + start, &high, width);
    for (int i = 0; i < width; ++i) zeros_[start + i] += zeros[i];
#endif
  }

  std::uint8_t lowest_[most_bytes];
  std::uint8_t highest_[most_bytes];
  unsigned zeros_[most_bytes];
};

}  // namespace gpuml::forest::detail
