// Arithmetic that gives the same bits on every CPU and GPU. Compilers differ in which products they fuse with
// a sum, and libraries in their last digit, so here every such pair is an explicit fma.
#pragma once

#include <gpuml/core/math.hpp>

namespace gpuml::detail {

/// a * b + c, rounded once.
GPUML_INLINE double fused(double a, double b, double c) {
#ifdef __CUDA_ARCH__
  return __fma_rn(a, b, c);
#else
  return __builtin_fma(a, b, c);
#endif
}

GPUML_INLINE float fused_floats(float a, float b, float c) {
#ifdef __CUDA_ARCH__
  return __fmaf_rn(a, b, c);
#else
  return __builtin_fmaf(a, b, c);
#endif
}

/// For an exponent from -1022 to 1023.
GPUML_INLINE double power_of_two(int exponent) {
  return bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52U);
}

/// For |x| up to 700.
GPUML_INLINE double portable_exp(double x) {
  const auto n = static_cast<int>(fused(x, log2_e, x < 0 ? -0.5 : 0.5));
  const double r = fused(-n, 0x1.a39ef35793c76p-33, fused(-n, 0x1.62e42feep-1, x));
  double series = 1;
  GPUML_UNROLL
  for (int k = 13; k > 0; --k) series = fused(series * r, 1. / k, 1);
  return series * power_of_two(n);
}

/// For a positive normal x.
GPUML_INLINE double portable_log(double x) {
  // x = m * 2^exponent, with m within a factor of sqrt(2) of 1. Then log m = 2 atanh((m - 1) / (m + 1)).
  const auto bits = bit_cast<std::int64_t>(x);
  const std::int64_t exponent = (bits - 0x3fe6'a09e'667f'3bcdLL) >> 52;
  const auto m = bit_cast<double>(bits - exponent * (std::int64_t{1} << 52));
  const double s = (m - 1) / (m + 1);
  double series = 0;
  GPUML_UNROLL
  for (int k = 21; k > 0; k -= 2) series = fused(series, s * s, 2. / k);
  return fused(static_cast<double>(exponent), 0.6931471805599453, s * series);
}

}  // namespace gpuml::detail
