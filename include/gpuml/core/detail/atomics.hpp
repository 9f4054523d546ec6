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
