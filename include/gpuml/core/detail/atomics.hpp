// Relaxed atomics for code that runs on both executors. Integers only, so that order never changes a result.
// <cuda/atomic> would add a twentieth to the compile time of the README's program.
#pragma once

#include <gpuml/core/config.hpp>

#include <atomic>

namespace gpuml::detail {

using counter = unsigned long long;

/// May come from the nearest cache, and so be out of date.
template <class T>
GPUML_INLINE T cached_load(T* source) {
#ifdef __CUDA_ARCH__
  return *source;
#else
  return std::atomic_ref{*source}.load(std::memory_order_relaxed);
#endif
}

/// Sees what other blocks and the host have written.
template <class T>
GPUML_INLINE T fresh_load(T* source) {
#ifdef __CUDA_ARCH__
  return *static_cast<volatile T*>(source);
#else
  return cached_load(source);
#endif
}

/// Stores `value` if the target is 0. Returns what it held.
GPUML_INLINE unsigned atomic_claim(unsigned* target, unsigned value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(target, 0U, value);
#else
  unsigned held = 0;
  std::atomic_ref{*target}.compare_exchange_strong(held, value, std::memory_order_relaxed);
  return held;
#endif
}

template <class T>
GPUML_INLINE T atomic_add(T* target, std::type_identity_t<T> value) {
#ifdef __CUDA_ARCH__
  using word = std::conditional_t<sizeof(T) == 8, counter, unsigned>;
  return static_cast<T>(atomicAdd(reinterpret_cast<word*>(target), static_cast<word>(value)));
#else
  return std::atomic_ref{*target}.fetch_add(value, std::memory_order_relaxed);
#endif
}

/// Most bits are set already, and a read spares them the atomic.
GPUML_INLINE void atomic_set_bit(unsigned* words, unsigned place) {
  const unsigned bit = 1U << place % 32;
  if ((cached_load(words + place / 32) & bit) != 0) return;
#ifdef __CUDA_ARCH__
  atomicOr(words + place / 32, bit);
#else
  std::atomic_ref{words[place / 32]}.fetch_or(bit, std::memory_order_relaxed);
#endif
}

GPUML_INLINE void atomic_max(counter* target, counter value) {
  counter seen = cached_load(target);
#ifdef __CUDA_ARCH__
  if (seen < value) atomicMax(target, value);
#else
  while (seen < value &&
         !std::atomic_ref{*target}.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
#endif
}

}  // namespace gpuml::detail
