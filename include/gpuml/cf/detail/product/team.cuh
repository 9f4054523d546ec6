// Some of a block's warps, which work as a block of their own. A team starts as the whole block, and may
// halve.
#pragma once

#include <gpuml/core/detail/thread_group.cuh>

namespace gpuml::cf::detail {

using namespace gpuml::detail;

/// A block has 16 barriers: enough for teams of two warps, and a lone warp needs none.
struct team_members {
  static constexpr int most_warps = warp_size;
  int size = static_cast<int>(blockDim.x);
  int lane = thread_index();

  [[nodiscard]] GPUML_DEVICE int first_warp() const {
    return static_cast<int>((threadIdx.x - lane) / warp_size);
  }

  GPUML_DEVICE void sync() const {
    __syncwarp();
    if (size > warp_size) asm volatile("bar.sync %0, %1;" ::"r"(first_warp() / 2), "r"(size) : "memory");
  }

  [[nodiscard]] GPUML_DEVICE bool any(bool flag) const {
    __syncwarp();
    int found = __any_sync(whole_warp, flag);
    if (size > warp_size) {
      asm volatile("{.reg .pred p; setp.ne.s32 p, %0, 0; bar.red.or.pred p, %1, %2, p; selp.s32 %0, 1, 0, p;}"
                   : "+r"(found)
                   : "r"(first_warp() / 2), "r"(size)
                   : "memory");
    }
    return found != 0;
  }

  /// Returns whether this thread is in the first half.
  GPUML_DEVICE bool halve() {
    sync();
    size /= 2;
    const bool is_first = lane < size;
    lane &= size - 1;
    return is_first;
  }

  /// The compiler would work out whatever follows from the lane just once, and then have to spill it.
  GPUML_DEVICE void forget() {
    asm volatile("" : "+r"(lane), "+r"(size));
    __builtin_assume(lane >= 0 && size >= 0);
  }
};

using team = warp_run<team_members>;

}  // namespace gpuml::cf::detail
