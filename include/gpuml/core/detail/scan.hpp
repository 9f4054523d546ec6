// Passes of one thread group over a long range. Each member has several loads in flight.
#pragma once

#include <gpuml/core/config.hpp>

namespace gpuml::detail {

/// Calls `put(i, get(i), the sum of get(j) for j below i)` for each i in [first, last). Returns `start` plus
/// them all.
template <int Share = 8, class Block, class T, class Get, class Put>
GPUML_INLINE T scan_range(const Block& block, index_t first, index_t last, T start, const Get& get,
                          const Put& put) {
  for (index_t tile = first; tile < last; tile += index_t{Share} * block.size) {
    const index_t mine = tile + index_t{Share} * block.lane;
    T values[Share];
    T total = 0;
    GPUML_UNROLL
    for (int i = 0; i < Share; ++i) {
      values[i] = mine + i < last ? get(mine + i) : T{0};
      total += values[i];
    }
    T before = block.scan(total, start);
    GPUML_UNROLL
    for (int i = 0; i < Share; ++i) {
      if (mine + i < last) put(mine + i, values[i], before);
      before += values[i];
    }
  }
  return start;
}

/// Calls `put(i, get(i))` for each i below `count`. No `get` may depend on a `put`.
template <class Block, class Get, class Put>
GPUML_INLINE void transform_range(const Block& block, int count, const Get& get, const Put& put) {
  constexpr int share = 4;
  GPUML_ROLLED
  for (int first = block.lane; first < count; first += share * block.size) {
    decltype(get(0)) values[share];
    GPUML_UNROLL
    for (int i = 0; i < share; ++i) values[i] = get(lesser(first + i * block.size, count - 1));
    GPUML_UNROLL
    for (int i = 0; i < share; ++i) {
      if (first + i * block.size < count) put(first + i * block.size, values[i]);
    }
  }
}

}  // namespace gpuml::detail
