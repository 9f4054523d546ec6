// A team is the threads that work on one item together and can wait for each other: a block on a GPU, and one
// thread on the CPU. Every member must make the same calls, and gets the same results from the reductions.
#pragma once

#include <gpuml/core/config.hpp>

namespace gpuml::detail {

struct solo_team {
  static constexpr int lane = 0;
  static constexpr int size = 1;

  GPUML_INLINE static void sync() {}

  template <class T>
  GPUML_INLINE static T sum(T value) {
    return value;
  }

  template <class T>
  GPUML_INLINE static T max(T value) {
    return value;
  }

  /// Numbers the members that have `flag` set, from `next` on, and moves `next` past them all.
  GPUML_INLINE static int number(bool flag, int& next) {
    const int mine = next;
    next += flag ? 1 : 0;
    return mine;
  }
};

#ifdef __CUDACC__

template <class T>
GPUML_DEVICE T warp_sum(T value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(~0U, value, step);
  return value;
}

template <class T>
GPUML_DEVICE T warp_max(T value) {
  for (int step = 16; step > 0; step /= 2) value = greater(value, __shfl_xor_sync(~0U, value, step));
  return value;
}

#if __CUDA_ARCH__ >= 800
GPUML_DEVICE int warp_sum(int value) { return __reduce_add_sync(~0U, value); }
GPUML_DEVICE int warp_max(int value) { return __reduce_max_sync(~0U, value); }
#endif

template <int Threads>
struct block_team {
  static constexpr int size = Threads;
  int lane = static_cast<int>(threadIdx.x);

  GPUML_DEVICE static void sync() { __syncthreads(); }

  template <class T>
  GPUML_DEVICE T sum(T value) const {
    return warp_sum(across_warps(warp_sum(value), T{0}));
  }

  template <class T>
  GPUML_DEVICE T max(T value) const {
    return warp_max(across_warps(warp_max(value), value));
  }

  GPUML_DEVICE int number(bool flag, int& next) const {
    const unsigned flags = __ballot_sync(~0U, flag);
    const int count = across_warps(__popc(flags), 0);
    const int mine =
        next + warp_sum(lane % 32 < lane / 32 ? count : 0) + __popc(flags & ((1U << lane % 32) - 1));
    next += warp_sum(count);
    return mine;
  }

 private:
  static constexpr int warps = Threads / 32;

  /// Lane i of every warp gets warp i's value.
  template <class T>
  GPUML_DEVICE T across_warps(T value, T otherwise) const {
    __shared__ T values[warps];
    __syncthreads();
    if (lane % 32 == 0) values[lane / 32] = value;
    __syncthreads();
    return lane % 32 < warps ? values[lane % 32] : otherwise;
  }
};

#endif

}  // namespace gpuml::detail
