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

template <int Threads>
struct block_team {
  static constexpr int size = Threads;
  int lane = static_cast<int>(threadIdx.x);

  GPUML_DEVICE static void sync() { __syncthreads(); }

  template <class T>
  GPUML_DEVICE T sum(T value) const {
    return reduce(value, T{0}, [](T a, T b) { return a + b; });
  }

  template <class T>
  GPUML_DEVICE T max(T value) const {
    return reduce(value, value, [](T a, T b) { return greater(a, b); });
  }

  GPUML_DEVICE int number(bool flag, int& next) const {
    const unsigned flags = __ballot_sync(~0U, flag);
    const int count = across_warps(__popc(flags), 0);
    int through = count;
    for (int step = 1; step < warps; step *= 2) {
      const int earlier = __shfl_up_sync(~0U, through, step);
      if (lane % 32 >= step) through += earlier;
    }
    const int mine = next + __shfl_sync(~0U, through - count, lane / 32) + __popc(flags & ((1U << lane % 32) - 1));
    next += __shfl_sync(~0U, through, warps - 1);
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

  template <class T, class Combine>
  GPUML_DEVICE T reduce(T value, T neutral, Combine combine) const {
    for (int step = 16; step > 0; step /= 2) value = combine(value, __shfl_xor_sync(~0U, value, step));
    value = across_warps(value, neutral);
    for (int step = 16; step > 0; step /= 2) value = combine(value, __shfl_xor_sync(~0U, value, step));
    return value;
  }
};

#endif

}  // namespace gpuml::detail
