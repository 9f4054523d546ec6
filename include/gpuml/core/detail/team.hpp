// A team is the threads that work on one item together and can wait for each other: a block or part of a warp
// on a GPU, and one thread on the CPU. Every member must make the same calls, and gets the same results from
// the reductions. The updates through a pointer are for memory that only this team uses, and members may
// make them alone.
#pragma once

#include <gpuml/core/detail/atomics.hpp>

namespace gpuml::detail {

inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = 0xffff'ffffU;

/// Ordered by `major`, and then by `minor`.
struct key_pair {
  std::uint64_t major = 0;
  std::uint64_t minor = 0;

  GPUML_INLINE bool operator<(const key_pair& other) const {
    return major != other.major ? major < other.major : minor < other.minor;
  }
};

struct solo_team {
  static constexpr int lane = 0;
  static constexpr int size = 1;

  GPUML_INLINE static void sync() {}
  GPUML_INLINE static bool any(bool flag) { return flag; }

  /// This member's part, when the team divides into parts of `lanes` members.
  GPUML_INLINE static solo_team part(int /*lanes*/) { return {}; }

  template <class T>
  GPUML_INLINE static T sum(T value) {
    return value;
  }

  template <class T>
  GPUML_INLINE static T max(T value) {
    return value;
  }

  /// Numbers the members that have `flag` set, from `next` on, and moves `next` past them all.
  GPUML_INLINE static int number(bool flag, int& next) { return scan(flag ? 1 : 0, next); }

  /// Gives each member `count` places from `next` on, and moves `next` past them all.
  template <class T>
  GPUML_INLINE static T scan(T count, T& next) {
    const T mine = next;
    next += count;
    return mine;
  }

  /// Returns the earlier value, except for a 64-bit target.
  template <class T>
  GPUML_INLINE static T add(T* target, T value) {
    return scan(value, *target);
  }

  GPUML_INLINE static void raise(unsigned* target, unsigned value) { *target = greater(*target, value); }
  GPUML_INLINE static void set_bits(unsigned* target, unsigned bits) { *target |= bits; }

  /// Clears a bit, and returns whether it was set.
  GPUML_INLINE static bool take_bit(unsigned* target, unsigned bit) {
    const bool was_set = (*target & bit) != 0;
    *target &= ~bit;
    return was_set;
  }

  /// Stores `value` if the target is negative. Returns what the target then holds.
  GPUML_INLINE static int claim(int* target, int value) { return *target = *target < 0 ? value : *target; }
};

#ifdef __CUDACC__

template <class T>
GPUML_DEVICE T warp_sum(T value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(whole_warp, value, step);
  return value;
}

template <class T>
GPUML_DEVICE T warp_max(T value) {
  for (int step = 16; step > 0; step /= 2) value = greater(value, __shfl_xor_sync(whole_warp, value, step));
  return value;
}

#if __CUDA_ARCH__ >= 800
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
        lane(static_cast<int>(threadIdx.x) & (lanes - 1)),
        mask(whole_warp >> (warp_size - lanes) << (static_cast<int>(threadIdx.x) % warp_size - lane)) {}

  GPUML_DEVICE void sync() const { __syncwarp(mask); }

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
};

template <int Threads>
struct block_size {
  static constexpr int size = Threads;
};

template <>
struct block_size<0> {
  int size = static_cast<int>(blockDim.x);
};

/// A block of `Threads` threads, or with 0 of as many as were launched. Its reductions and scans also `sync`.
template <int Threads>
struct block_team : block_size<Threads>, atomic_updates {
  int lane = static_cast<int>(threadIdx.x);

  GPUML_DEVICE static void sync() { __syncthreads(); }
  GPUML_DEVICE static bool any(bool flag) { return __syncthreads_or(static_cast<int>(flag)) != 0; }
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
    __shared__ alignas(T) unsigned char bytes[sizeof(T) * (Threads > 0 ? Threads / warp_size : warp_size)];
    T* values = reinterpret_cast<T*>(bytes);
    __syncthreads();
    if (lane % warp_size == 0) values[lane / warp_size] = value;
    __syncthreads();
    return lane % warp_size < this->size / warp_size ? values[lane % warp_size] : otherwise;
  }
};

#endif

}  // namespace gpuml::detail
