// Compiles a CPU loop with optimisation and for the processor at hand, whatever the user's flags: nvcc leaves
// host code unoptimised by default. The body must be a GPUML_INLINE_LAMBDA, and all that it calls
// always-inline.
#pragma once

#include <gpuml/core/config.hpp>

#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDA_ARCH__)
// A short loop that GCC turns into a memcpy stores halves of registers, and the next whole load then stalls.
#define GPUML_DETAIL_OPTIMISE \
  __attribute__((optimize("O3", "no-math-errno", "no-tree-loop-distribute-patterns")))
#else
#define GPUML_DETAIL_OPTIMISE
#endif

/// As GPUML_INLINE, but a CPU calls one optimised copy. Hot loops are compiled many times over, and this
/// keeps their rare work from being compiled with them.
#ifdef __CUDA_ARCH__
#define GPUML_DETAIL_OUTLINE GPUML_INLINE
#else
#define GPUML_DETAIL_OUTLINE GPUML_HOST_DEVICE GPUML_DETAIL_OPTIMISE __attribute__((noinline))
#endif

namespace gpuml::detail {

/// Tells a vectorised body the width of the registers that it is being compiled for.
template <int Bytes>
struct simd_width {
  static constexpr int bytes = Bytes;
};

template <class Body>
GPUML_DETAIL_OPTIMISE auto optimised(const Body& body) {
  return body();
}

template <class Body>
GPUML_DETAIL_OPTIMISE void run_baseline(const Body& body) {
  body(simd_width<16>{});
}

#if defined(__x86_64__) && !defined(__CUDA_ARCH__)

template <class Body>
GPUML_DETAIL_OPTIMISE __attribute__((target("avx2,fma,popcnt"))) void run_avx2(const Body& body) {
  body(simd_width<32>{});
}

template <class Body>
GPUML_DETAIL_OPTIMISE __attribute__((target("avx512f,avx512dq,avx512vl,avx512bw,fma,popcnt"))) void
run_avx512(const Body& body) {
  body(simd_width<64>{});
}

/// Calls `body(simd_width<N>{})`, compiled for the widest registers that this processor has, up to `Widest`.
template <int Widest = 64, class Body>
void vectorised(const Body& body) {
  if constexpr (Widest >= 64) {
    if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) return run_avx512(body);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    run_avx2(body);
  } else {
    run_baseline(body);
  }
}

#else

template <int Widest = 64, class Body>
void vectorised(const Body& body) {
  run_baseline(body);
}

#endif

}  // namespace gpuml::detail
