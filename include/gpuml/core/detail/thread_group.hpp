// A thread group works on one item together, and its members can wait for each other: a block or some lanes
// of a warp on a GPU, and one thread on the CPU. Every member must make the same calls, and gets the same
// results from the reductions. The updates through a pointer are for memory that only this group uses, and
// members may make them alone.
#pragma once

#include <gpuml/core/detail/atomics.hpp>

namespace gpuml::detail {

inline constexpr int warp_size = 32;

/// Ordered by `major`, and then by `minor`.
struct key_pair {
  std::uint64_t major = 0;
  std::uint64_t minor = 0;

  GPUML_INLINE bool operator<(const key_pair& other) const {
    return major != other.major ? major < other.major : minor < other.minor;
  }
};

struct single_thread {
  static constexpr int lane = 0;
  static constexpr int size = 1;

  GPUML_INLINE static void sync() {}
  GPUML_INLINE static bool any(bool flag) { return flag; }

  /// This member's part, when the group divides into parts of `lanes` members.
  GPUML_INLINE static single_thread part(int /*lanes*/) { return {}; }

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

  /// The sum of the values of the earlier members that have the same key.
  GPUML_INLINE static unsigned sum_before(unsigned /*key*/, unsigned /*value*/) { return 0; }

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

}  // namespace gpuml::detail
