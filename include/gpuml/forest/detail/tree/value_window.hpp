// The values of a candidate that are worth sorting, as a range of coarse bins.
#pragma once

#include <gpuml/forest/detail/trees.hpp>

namespace gpuml::forest::detail {

struct value_window {
  float scale;      ///< Bins for each unit of a root. 0: the candidate has no window.
  unsigned top;     ///< The order key of the highest rank inside,
  unsigned bottom;  ///< and the complement of the lowest's.
  unsigned rows;    ///< Those inside that are not zero.

  /// Roughly the square root, which spreads skewed values over more bins. It keeps the sign and the order.
  GPUML_INLINE static float root_of(float value) {
    const auto bits = bit_cast<std::uint32_t>(value);
    const std::uint32_t root = ((bits & 0x7fff'ffffU) >> 1U) + 0x1fc0'0000U;
    return value == 0 ? 0 : bit_cast<float>((bits & 0x8000'0000U) | root);
  }

  /// A bin's number, counting from zero's, which holds nothing else. Infinities stay as they are.
  [[nodiscard]] GPUML_INLINE float rank_of(float value) const {
    if (value == 0 || math::abs(value) > largest_float) return value;
    return static_cast<float>(static_cast<int>(root_of(value) * scale) + (value > 0 ? 1 : -1));
  }

  [[nodiscard]] GPUML_INLINE float highest() const { return from_order_key(top); }
  [[nodiscard]] GPUML_INLINE float lowest() const { return from_order_key(~bottom); }
};

/// Empty in a node that has no windows.
struct slot_windows {
  value_window* all = nullptr;

  [[nodiscard]] GPUML_INLINE bool has(int slot) const { return all != nullptr && all[slot].scale > 0; }
  GPUML_INLINE value_window& operator[](int slot) const { return all[slot]; }
};

}  // namespace gpuml::forest::detail
