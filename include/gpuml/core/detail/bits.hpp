// Bit counts, and keys whose unsigned order is that of the real numbers behind them.
#pragma once

#include <gpuml/core/math.hpp>

namespace gpuml::detail {

GPUML_INLINE int count_ones(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __popc(word);
#else
  return __builtin_popcount(word);
#endif
}

/// The place of the lowest one, which must exist.
GPUML_INLINE int lowest_one(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(word)) - 1;
#else
  return __builtin_ctz(word);
#endif
}

/// The bits needed to write `value`.
GPUML_INLINE int bit_length(std::uint64_t value) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(static_cast<long long>(value));
#else
  return value == 0 ? 0 : 64 - __builtin_clzll(value);
#endif
}

GPUML_INLINE bool has_bit(const std::uint32_t* words, std::uint32_t place) {
  return (words[place / 32] >> place % 32 & 1U) != 0;
}

/// Never 0 for a number, so 0 can stand for none.
GPUML_INLINE std::uint32_t order_key(float value) {
  const auto bits = bit_cast<std::uint32_t>(value);
  return bits ^ ((0U - (bits >> 31U)) | 0x8000'0000U);
}

GPUML_INLINE std::uint64_t order_key(double value) {
  const auto bits = bit_cast<std::uint64_t>(value);
  return bits ^ ((0ULL - (bits >> 63U)) | 0x8000'0000'0000'0000ULL);
}

GPUML_INLINE float from_order_key(std::uint32_t key) {
  return bit_cast<float>(key ^ (((key >> 31U) - 1U) | 0x8000'0000U));
}

GPUML_INLINE double from_order_key(std::uint64_t key) {
  return bit_cast<double>(key ^ (((key >> 63U) - 1U) | 0x8000'0000'0000'0000ULL));
}

}  // namespace gpuml::detail
