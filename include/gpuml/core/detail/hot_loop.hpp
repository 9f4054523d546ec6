// Compiles a CPU loop with optimisation and for the processor at hand, whatever the user's flags: nvcc leaves
// host code unoptimised by default. The body must be a GPUML_INLINE_LAMBDA, and all that it calls
// always-inline.
#pragma once

#include <gpuml/core/config.hpp>

#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDA_ARCH__)
#define GPUML_DETAIL_OPTIMISE __attribute__((optimize("O3", "no-math-errno")))
#else
#define GPUML_DETAIL_OPTIMISE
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

/// Calls `body(simd_width<N>{})`, compiled for the widest registers that this processor has.
template <class Body>
void vectorised(const Body& body) {
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    run_avx512(body);
  } else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    run_avx2(body);
  } else {
    run_baseline(body);
  }
}

#else

template <class Body>
void vectorised(const Body& body) {
  run_baseline(body);
}

#endif

}  // namespace gpuml::detail
