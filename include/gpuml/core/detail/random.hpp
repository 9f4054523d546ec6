// Random numbers without state: each is a function of a key and a number, so the order of work never matters.
#pragma once

#include <gpuml/core/config.hpp>

namespace gpuml::detail {

/// Number `i` of the stream `key`, by SplitMix64. It serves as the key of a further stream.
GPUML_INLINE std::uint64_t random_bits(std::uint64_t key, std::uint64_t i) {
  std::uint64_t bits = key + (i + 1) * 0x9e37'79b9'7f4a'7c15ULL;
  bits = (bits ^ bits >> 30U) * 0xbf58'476d'1ce4'e5b9ULL;
  bits = (bits ^ bits >> 27U) * 0x94d0'49bb'1331'11ebULL;
  return bits ^ bits >> 31U;
}

/// Maps random bits to [0, bound).
GPUML_INLINE std::uint64_t scale_below(std::uint64_t bits, std::uint64_t bound) {
#ifdef __CUDA_ARCH__
  return __umul64hi(bits, bound);
#else
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(bits) * bound >> 64U);
#endif
}

/// Maps random bits to [0, 1).
GPUML_INLINE double unit_interval(std::uint64_t bits) {
  return static_cast<double>(static_cast<std::uint32_t>(bits >> 32U)) * 0x1p-32;
}

}  // namespace gpuml::detail
