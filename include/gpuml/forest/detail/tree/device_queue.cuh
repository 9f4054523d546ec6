// The device-wide queue of paths that wait to be grown, and how blocks and warps post to it.
#pragma once

#include <gpuml/core/detail/gpu_launcher.cuh>
#include <gpuml/forest/detail/tree/cpu_grower.hpp>

#include <cuda/atomic>

namespace gpuml::forest::detail {

/// One thread of a block calls these. A block that is not resident holds no ticket, so none waits for it.
class device_queue {
 public:
  GPUML_DEVICE device_queue(const growing_trees& trees, int stage)
      : queue_(trees.queue_of(stage)), counters_(trees.counters + stage) {}

  /// Returns -1 once every path is done.
  GPUML_DEVICE int take(int& ticket) const {
    ticket = static_cast<int>(atomic_add(&counters_->taken, 1));
    const shared_word<int> entry{queue_[ticket]};
    for (unsigned spins = 1;; ++spins) {
      if (const int found = entry.load(cuda::memory_order_relaxed); found != 0) {
        entry.store(0, cuda::memory_order_relaxed);
        fence();
        return found - 1;
      }
      if (spins % 4 != 0) continue;
      const counter both = shared_word<counter>{counters_->posted_and_done}.load(cuda::memory_order_relaxed);
      if (both >> 32U == (both & 0xffff'ffffU)) return -1;
    }
  }

  GPUML_DEVICE void post(const int* positions, int count) const {
    const auto ticket = static_cast<unsigned>(atomic_add(&counters_->posted_and_done, count));
    fence();
    for (int i = 0; i < count; ++i)
      shared_word<int>{queue_[ticket + i]}.store(positions[i] + 1, cuda::memory_order_relaxed);
  }

  GPUML_DEVICE void finish() const { atomic_add(&counters_->posted_and_done, 1ULL << 32U); }

 private:
  template <class T>
  using shared_word = cuda::atomic_ref<T, cuda::thread_scope_device>;

  GPUML_DEVICE static void fence() {
    cuda::atomic_thread_fence(cuda::memory_order_acq_rel, cuda::thread_scope_device);
  }

  int* queue_;
  queue_counters* counters_;
};

/// A post keeps the whole block waiting for a fence, so paths that are in no hurry share one.
struct held_paths {
  int count;
  int positions[tuning::most_held_paths];
};

/// Only the last lane posts.
struct block_paths {
  const growth& job;
  held_paths& held;

  GPUML_DEVICE static void tick() {}
  [[nodiscard]] GPUML_DEVICE bool hands_on(int rows) const { return rows <= job.handed_rows; }

  GPUML_DEVICE void post(int position, int rows, bool may_wait) const {
    if (hands_on(rows)) return device_queue{job.growing, job.stage + 1}.post(&position, 1);
    held.positions[held.count++] = position;
    if (!may_wait || held.count == tuning::most_held_paths) release();
  }

  GPUML_DEVICE void release() const {
    if (held.count > 0) device_queue{job.growing, job.stage}.post(held.positions, held.count);
    held.count = 0;
  }
};

/// Only the last lane's stack is in use.
struct warp_paths : path_stack {
  device_queue shared;

  GPUML_DEVICE static void tick() {}
  GPUML_DEVICE static bool hands_on(int /*rows*/) { return false; }
  GPUML_DEVICE void post(int position, int rows, bool /*may_wait*/) {
    rows > tuning::warp_own_rows ? shared.post(&position, 1) : push(position);
  }
};

}  // namespace gpuml::forest::detail
