// The GPU's thread groups. Both kinds take their size at run time, which CUB's block and logical-warp
// collectives cannot. CUB's two warp headers would add a tenth to the compile time of the README's program.
#pragma once

#include <gpuml/core/detail/thread_group.hpp>

namespace gpuml::detail {

inline constexpr unsigned whole_warp = 0xffff'ffffU;

/// nvcc does not know that it is small, and would divide it as if it could be negative.
GPUML_DEVICE int thread_index() {
  const auto index = static_cast<int>(threadIdx.x);
  __builtin_assume(index >= 0);
  return index;
}

template <class T>
GPUML_DEVICE T warp_sum(T value) {
  for (int step = warp_size / 2; step > 0; step /= 2) value += __shfl_xor_sync(whole_warp, value, step);
  return value;
}

template <class T>
GPUML_DEVICE T warp_max(T value) {
  for (int step = warp_size / 2; step > 0; step /= 2)
    value = greater(value, __shfl_xor_sync(whole_warp, value, step));
  return value;
}

#if __CUDA_ARCH__ >= 800
// These give every lane the result in one instruction.
GPUML_DEVICE int warp_sum(int value) { return __reduce_add_sync(whole_warp, value); }
GPUML_DEVICE int warp_max(int value) { return __reduce_max_sync(whole_warp, value); }
GPUML_DEVICE unsigned warp_max(unsigned value) { return __reduce_max_sync(whole_warp, value); }
#endif

GPUML_DEVICE key_pair warp_max(key_pair pair) {
  bool leading = true;
  const auto word = [&](std::uint64_t mine) {
    const unsigned top = warp_max(leading ? static_cast<unsigned>(mine) : 0U);
    leading &= top == static_cast<unsigned>(mine);
    return std::uint64_t{top};
  };
  key_pair top;
  top.major = word(pair.major >> 32U) << 32U;
  top.major |= word(pair.major);
  top.minor = word(pair.minor >> 32U) << 32U;
  top.minor |= word(pair.minor);
  return top;
}

struct atomic_updates {
  GPUML_DEVICE static int add(int* target, int value) { return atomicAdd(target, value); }
  GPUML_DEVICE static unsigned add(unsigned* target, unsigned value) { return atomicAdd(target, value); }

  /// In halves, since shared memory has no 64-bit addition of its own.
  GPUML_DEVICE static void add(counter* target, counter value) {
    auto* halves = reinterpret_cast<unsigned*>(target);
    const auto low = static_cast<unsigned>(value);
    const unsigned carry = atomicAdd(halves, low) > ~low ? 1 : 0;
    if (const unsigned high = static_cast<unsigned>(value >> 32U) + carry) atomicAdd(halves + 1, high);
  }

  GPUML_DEVICE static void raise(unsigned* target, unsigned value) { atomicMax(target, value); }
  GPUML_DEVICE static void set_bits(unsigned* target, unsigned bits) { atomicOr(target, bits); }
  GPUML_DEVICE static bool take_bit(unsigned* target, unsigned bit) {
    return (atomicAnd(target, ~bit) & bit) != 0;
  }

  GPUML_DEVICE static int claim(int* target, int value) {
    const int held = atomicCAS(target, -1, value);
    return held < 0 ? value : held;
  }
};

/// A power-of-two run of a warp's lanes.
struct lane_group : atomic_updates {
  int size;
  int lane;
  unsigned mask;

  GPUML_DEVICE explicit lane_group(int lanes)
      : size(lanes),
        lane(thread_index() & (lanes - 1)),
        mask(whole_warp >> (warp_size - lanes) << (thread_index() % warp_size - lane)) {}

  GPUML_DEVICE void sync() const { __syncwarp(mask); }
  [[nodiscard]] GPUML_DEVICE bool any(bool flag) const { return __any_sync(mask, flag) != 0; }

  template <class T>
  GPUML_DEVICE T sum(T value) const {
    for (int step = size / 2; step > 0; step /= 2) value += __shfl_xor_sync(mask, value, step);
    return value;
  }

  template <class T>
  GPUML_DEVICE T max(T value) const {
    for (int step = size / 2; step > 0; step /= 2) value = greater(value, __shfl_xor_sync(mask, value, step));
    return value;
  }

  GPUML_DEVICE int number(bool flag, int& next) const {
    const unsigned flags = __ballot_sync(mask, flag) & mask;
    const int mine = next + __popc(flags & ((1U << threadIdx.x % warp_size) - 1));
    next += __popc(flags);
    return mine;
  }

  template <class T>
  GPUML_DEVICE T scan(T count, T& next) const {
    T through = count;
    for (int step = 1; step < size; step *= 2) {
      const T earlier = __shfl_up_sync(mask, through, step, size);
      if (lane >= step) through += earlier;
    }
    const T mine = next + through - count;
    next += __shfl_sync(mask, through, size - 1, size);
    return mine;
  }

  GPUML_DEVICE unsigned sum_before(unsigned key, unsigned value) const {
    const unsigned own = 1U << threadIdx.x % warp_size;
    unsigned sum = 0;
    for (unsigned peers = __match_any_sync(mask, key) & (own - 1); __any_sync(mask, peers != 0) != 0;
         peers &= peers - 1) {
      const unsigned theirs = __shfl_sync(mask, value, __ffs(static_cast<int>(peers | own)) - 1);
      if (peers != 0) sum += theirs;
    }
    return sum;
  }
};

/// A whole warp in the place of a block. Its reductions and scans also `sync`.
struct thread_warp : atomic_updates {
  static constexpr int size = warp_size;
  int lane = thread_index() % warp_size;

  GPUML_DEVICE static void sync() { __syncwarp(); }
  GPUML_DEVICE static lane_group part(int lanes) { return lane_group{lanes}; }
  GPUML_DEVICE static bool any(bool flag) { return synced(__any_sync(whole_warp, flag) != 0); }
  GPUML_DEVICE static int number(bool flag, int& next) { return synced(part(size).number(flag, next)); }

  template <class T>
  GPUML_DEVICE static T sum(T value) {
    return synced(warp_sum(value));
  }

  template <class T>
  GPUML_DEVICE static T max(T value) {
    return synced(warp_max(value));
  }

  template <class T>
  GPUML_DEVICE static T scan(T count, T& next) {
    return synced(part(size).scan(count, next));
  }

 private:
  template <class T>
  GPUML_DEVICE static T synced(T result) {
    sync();
    return result;
  }
};

template <int Threads>
struct block_size {
  static constexpr int size = Threads;
};

template <>
struct block_size<0> {
  int size = static_cast<int>(blockDim.x);
};

template <int Threads>
struct whole_block : block_size<Threads> {
  static constexpr int most_warps = Threads > 0 ? Threads / warp_size : warp_size;
  int lane = thread_index();

  GPUML_DEVICE static int first_warp() { return 0; }
  GPUML_DEVICE static void sync() { __syncthreads(); }
  GPUML_DEVICE static bool any(bool flag) { return __syncthreads_or(static_cast<int>(flag)) != 0; }
};

/// Whole warps that work together. Their reductions and scans also `sync`.
template <class Members>
struct warp_run : Members, atomic_updates {
  using Members::lane;

  GPUML_DEVICE static lane_group part(int lanes) { return lane_group{lanes}; }

  template <class T>
  GPUML_DEVICE T sum(T value) const {
    return warp_sum(across_warps(warp_sum(value), T{0}));
  }

  template <class T>
  GPUML_DEVICE T max(T value) const {
    return warp_max(across_warps(warp_max(value), value));
  }

  GPUML_DEVICE int number(bool flag, int& next) const {
    const unsigned flags = __ballot_sync(whole_warp, flag);
    return after_earlier_warps(__popc(flags), next) + __popc(flags & ((1U << lane % warp_size) - 1));
  }

  template <class T>
  GPUML_DEVICE T scan(T count, T& next) const {
    T through = count;
    for (int step = 1; step < warp_size; step *= 2) {
      const T earlier = __shfl_up_sync(whole_warp, through, step);
      if (lane % warp_size >= step) through += earlier;
    }
    return after_earlier_warps(__shfl_sync(whole_warp, through, warp_size - 1), next) + through - count;
  }

 private:
  template <class T>
  GPUML_DEVICE T after_earlier_warps(T warp_total, T& next) const {
    const T total = across_warps(warp_total, T{0});
    const T first = next + warp_sum(lane % warp_size < lane / warp_size ? total : T{0});
    next += warp_sum(total);
    return first;
  }

  /// Lane i of every warp gets warp i's value.
  template <class T>
  GPUML_DEVICE T across_warps(T value, T otherwise) const {
    __shared__ alignas(T) unsigned char bytes[sizeof(T) * Members::most_warps];
    T* values = reinterpret_cast<T*>(bytes) + this->first_warp();
    this->sync();
    if (lane % warp_size == 0) values[lane / warp_size] = value;
    this->sync();
    return lane % warp_size < this->size / warp_size ? values[lane % warp_size] : otherwise;
  }
};

/// A block of `Threads` threads, or with 0 of as many as were launched.
template <int Threads>
using thread_block = warp_run<whole_block<Threads>>;

}  // namespace gpuml::detail
