// Relaxed atomics for code that runs on both executors. Integers only, so that order never changes a result.
#pragma once

#include <gpuml/core/config.hpp>

namespace gpuml::detail {

using counter = unsigned long long;

GPUML_INLINE counter atomic_add(counter* target, counter value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(target, value);
#else
  return __atomic_fetch_add(target, value, __ATOMIC_RELAXED);
#endif
}

GPUML_INLINE unsigned atomic_add(unsigned* target, unsigned value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(target, value);
#else
  return __atomic_fetch_add(target, value, __ATOMIC_RELAXED);
#endif
}

GPUML_INLINE void atomic_set_bit(unsigned* words, unsigned place) {
#ifdef __CUDA_ARCH__
  atomicOr(words + place / 32, 1U << place % 32);
#else
  __atomic_fetch_or(words + place / 32, 1U << place % 32, __ATOMIC_RELAXED);
#endif
}

/// It may miss a bit that another thread has just set.
GPUML_INLINE bool is_bit_set(const unsigned* words, unsigned place) {
#ifdef __CUDA_ARCH__
  return (words[place / 32] >> place % 32 & 1U) != 0;
#else
  return (__atomic_load_n(words + place / 32, __ATOMIC_RELAXED) >> place % 32 & 1U) != 0;
#endif
}

GPUML_INLINE void atomic_max(counter* target, counter value) {
#ifdef __CUDA_ARCH__
  if (*static_cast<volatile counter*>(target) < value) atomicMax(target, value);
#else
  counter seen = __atomic_load_n(target, __ATOMIC_RELAXED);
  while (seen < value &&
         !__atomic_compare_exchange_n(target, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}

}  // namespace gpuml::detail
