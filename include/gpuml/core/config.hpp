// The version, and the annotations that let one function serve both executors.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error \
    "gpuml: -ffast-math, -Ofast and -ffinite-math-only remove its checks for NaN; add -fno-fast-math for this file"
#endif

#define GPUML_VERSION_MAJOR 0
#define GPUML_VERSION_MINOR 2
#define GPUML_VERSION_PATCH 0

#define GPUML_ALWAYS_INLINE __attribute__((always_inline))

// The same for a lambda, between its captures and its parameters: nvcc drops every other spelling.
#ifdef __clang__
#define GPUML_INLINE_LAMBDA
#else
#define GPUML_INLINE_LAMBDA [[gnu::always_inline]]
#endif

#ifdef __CUDACC__
#define GPUML_HOST_DEVICE __host__ __device__
#define GPUML_DEVICE __device__ inline GPUML_ALWAYS_INLINE
#define GPUML_KERNEL static __global__
#else
#define GPUML_HOST_DEVICE
#endif

/// Marks a function that hot loops call on either executor. It is inlined even in an unoptimised build.
#define GPUML_INLINE GPUML_HOST_DEVICE inline GPUML_ALWAYS_INLINE

#ifdef __CUDA_ARCH__
#define GPUML_UNROLL _Pragma("unroll")
/// For a loop off the hot path, which nvcc would otherwise spend time unrolling in every kernel.
#define GPUML_ROLLED _Pragma("unroll 1")
#else
#define GPUML_UNROLL
#define GPUML_ROLLED
#endif

// Host code that has no policies, such as the readers, is declared GPUML_API and defined in a detail header.
// Neither nvcc's device pass nor a user of gpuml::compiled has to parse those definitions.
#if defined(GPUML_COMPILING_HOST_CODE)
#define GPUML_API
#define GPUML_DEFINES_HOST_CODE
#elif defined(GPUML_COMPILED) || defined(__CUDA_ARCH__)
#define GPUML_API
#else
#define GPUML_API inline
#define GPUML_DEFINES_HOST_CODE
#endif

// Whatever launches a kernel lives in the inline namespace GPUML_ABI. Its name holds the version and the
// architecture list, so that two shared libraries in one process never bind to each other's launchers.
#define GPUML_DETAIL_PASTE(major, minor, patch, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, ...) \
  v##major##_##minor##_##patch##_sm##a##b##c##d##e##f##g##h##i##j##k##l##m##n##o##p
#define GPUML_DETAIL_ABI(...) GPUML_DETAIL_PASTE(__VA_ARGS__, , , , , , , , , , , , , , , , )
#ifdef __CUDA_ARCH_LIST__
#define GPUML_ABI \
  GPUML_DETAIL_ABI(GPUML_VERSION_MAJOR, GPUML_VERSION_MINOR, GPUML_VERSION_PATCH, __CUDA_ARCH_LIST__)
#else
#define GPUML_ABI GPUML_DETAIL_ABI(GPUML_VERSION_MAJOR, GPUML_VERSION_MINOR, GPUML_VERSION_PATCH, 0)
#endif

/// The library: executors, views and errors here, and a namespace for each algorithm.
namespace gpuml {

/// Counts and offsets: rows, columns, elements.
using index_t = std::int64_t;

/// Sizes in bytes, for budgets.
inline namespace literals {
/// 2^10 bytes.
constexpr std::size_t operator""_KiB(unsigned long long count) { return count << 10U; }
/// 2^20 bytes.
constexpr std::size_t operator""_MiB(unsigned long long count) { return count << 20U; }
/// 2^30 bytes.
constexpr std::size_t operator""_GiB(unsigned long long count) { return count << 30U; }
}  // namespace literals

namespace detail {

template <class T>
GPUML_INLINE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
GPUML_INLINE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

GPUML_INLINE constexpr index_t ceil_div(index_t value, index_t divisor) {
  return (value + divisor - 1) / divisor;
}

GPUML_INLINE constexpr index_t round_up(index_t value, index_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// The first position in [first, last) of an ascending array whose element is not below `value`.
template <class T>
GPUML_INLINE index_t first_not_below(const T* sorted, index_t first, index_t last, index_t value) {
  while (first < last) {
    const index_t middle = (first + last) >> 1;
    if (sorted[middle] < value) {
      first = middle + 1;
    } else {
      last = middle;
    }
  }
  return first;
}

}  // namespace detail
}  // namespace gpuml
