// Grows the queued paths on a GPU. Text trees are hundreds of levels deep and a few dozen nodes wide, so
// blocks stay resident and take paths from a device-wide queue as soon as they are posted. Most of a dense
// table's nodes have too few rows for a block, and a second launch gives each of those a warp.
#pragma once

#include <gpuml/core/detail/gpu_launcher.cuh>
#include <gpuml/forest/detail/tree/cpu_grower.hpp>

#include <cuda/atomic>

namespace gpuml::forest::detail {

/// One thread of a block calls these. A block that is not resident holds no ticket, so none waits for it.
class device_queue {
 public:
  GPUML_DEVICE static device_queue of_blocks(const growing_trees& trees) {
    return {trees.queue, trees.counters};
  }
  GPUML_DEVICE static device_queue of_warps(const growing_trees& trees) {
    return {trees.warp_queue, trees.counters + 1};
  }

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

  GPUML_DEVICE void post(int position) const {
    const auto ticket = static_cast<unsigned>(atomic_add(&counters_->posted_and_done, 1));
    fence();
    shared_word<int>{queue_[ticket]}.store(position + 1, cuda::memory_order_relaxed);
  }

  GPUML_DEVICE void finish() const { atomic_add(&counters_->posted_and_done, 1ULL << 32U); }

 private:
  GPUML_DEVICE device_queue(int* queue, queue_counters* counters) : queue_(queue), counters_(counters) {}

  template <class T>
  using shared_word = cuda::atomic_ref<T, cuda::thread_scope_device>;

  GPUML_DEVICE static void fence() {
    cuda::atomic_thread_fence(cuda::memory_order_seq_cst, cuda::thread_scope_device);
  }

  int* queue_;
  queue_counters* counters_;
};

struct block_paths {
  const growth& job;

  GPUML_DEVICE static void tick() {}
  [[nodiscard]] GPUML_DEVICE bool hands_on(int rows) const { return rows <= job.warps.rows; }

  GPUML_DEVICE void post(int position, int rows) const {
    (hands_on(rows) ? device_queue::of_warps(job.growing) : device_queue::of_blocks(job.growing))
        .post(position);
  }
};

/// Only the last lane's stack is in use.
struct warp_paths : path_stack {
  device_queue shared;

  GPUML_DEVICE static void tick() {}
  GPUML_DEVICE static bool hands_on(int /*rows*/) { return false; }
  GPUML_DEVICE void post(int position, int rows) {
    rows > tuning::warp_own_rows ? shared.post(position) : push(position);
  }
};

inline namespace GPUML_ABI {

template <class Threshold, class Criterion, class Table>
GPUML_KERNEL void __launch_bounds__(tuning::resident_threads, 1)
    grow_kernel(const __grid_constant__ growth job, const __grid_constant__ Table table) {
  extern __shared__ __align__(16) std::byte near_scratch[];
  const thread_block<0> block;
  const node_scratch scratch =
      job.layout.at(near_scratch, job.block_scratch + blockIdx.x * job.layout.far_bytes());
  auto& slots = *reinterpret_cast<slot_arrays<Table::is_sparse ? sparse_slots : dense_slots>*>(scratch.slots);
  const device_queue queue = device_queue::of_blocks(job.growing);
  const block_paths paths{job};
  clear_scratch(block, job, scratch);
  while (true) {
    if (block.lane == 0) slots.position = queue.take(slots.ticket);
    block.sync();
    const int position = slots.position;
    if (position < 0) return;
    page_step* step = job.steps != nullptr ? job.steps + slots.ticket : nullptr;
    path_builder<Threshold, Criterion, Table, thread_block<0>>{block, job, table, scratch, position, step}
        .grow(paths);
    block.sync();
    if (block.lane == 0) queue.finish();
  }
}

template <class Threshold, class Criterion>
GPUML_KERNEL void __launch_bounds__(tuning::resident_threads, 1)
    grow_small_kernel(const __grid_constant__ growth job, const __grid_constant__ dense_table table) {
  extern __shared__ __align__(16) std::byte near_scratch[];
  const thread_warp warp;
  const bool schedules = warp.lane == warp_size - 1;
  const index_t number = (blockIdx.x * blockDim.x + threadIdx.x) / warp_size;
  const node_scratch scratch = job.layout.at(near_scratch + threadIdx.x / warp_size * job.layout.near_bytes(),
                                             job.block_scratch + number * job.layout.far_bytes());
  warp_paths paths{{job.growing.queue, -1}, device_queue::of_warps(job.growing)};
  clear_scratch(warp, job, scratch);
  while (true) {
    int position = 0;
    if (int ticket = 0; schedules) position = paths.top >= 0 ? paths.take() : paths.shared.take(ticket);
    warp.sync();
    position = __shfl_sync(whole_warp, position, warp_size - 1);
    if (position < 0) return;
    path_builder<Threshold, Criterion, dense_table, thread_warp, warp_slots>{warp,    job,      table,
                                                                             scratch, position, nullptr}
        .grow(paths);
    warp.sync();
    if (schedules && paths.top < 0) paths.shared.finish();
  }
}

}  // namespace GPUML_ABI

template <>
struct grower<gpu> {
  static index_t near_limit(const gpu_launcher& launcher, const scratch_needs& needs) {
    const int eighths =
        needs.items > 0 && !needs.sparse ? tuning::bin_scratch_eighths : tuning::scratch_eighths;
    return greater<index_t>(share_of_scratch(launcher, eighths, needs.block_size), 46_KiB);
  }

  /// A few trees are bound by their depth, which large blocks shorten. Many are bound by their small nodes,
  /// unless small blocks would lack the shared memory for their histograms.
  static int block_size(const gpu_launcher& launcher, bool sparse, index_t trees, index_t classes) {
    if (4 * trees < launcher.properties().multiprocessors) return tuning::resident_threads;
    return sparse && (classes > tuning::many_classes || 4 * trees < 3 * launcher.properties().multiprocessors)
               ? tuning::sparse_block_threads
               : tuning::small_block_threads;
  }

  static index_t blocks(const gpu_launcher& launcher, int block_size) {
    return launcher.properties().multiprocessors * (tuning::resident_threads / block_size);
  }

  /// None where a warp's scratch would be large, as with very many classes or levels.
  static warp_stage warps(const gpu_launcher& launcher, scratch_needs needs) {
    if (needs.sparse) return {};
    needs.slots = warp_slots;
    needs.items = lesser(needs.items, tuning::warp_sort_items);
    const index_t limit = share_of_scratch(launcher, tuning::scratch_eighths, warp_size);
    const scratch_layout layout{needs, limit};
    if (layout.near_bytes() > limit || layout.far_bytes() > tuning::warp_far_bytes) return {};
    return {needs.items > 0 ? tuning::warp_sorted_rows : tuning::warp_rows, layout};
  }

  static index_t scratch_bytes(const growth& job) {
    return greater(job.layout.far_bytes(), job.block_size / warp_size * job.warps.layout.far_bytes());
  }

  template <class Threshold, class Criterion, class Table>
  static void grow(const gpu_launcher& launcher, const growth& job, const Table& table) {
    launcher.launch(grow_kernel<Threshold, Criterion, Table>,
                    {job.blocks, job.block_size, static_cast<std::size_t>(job.layout.near_bytes())}, job,
                    table);
    if constexpr (!Table::is_sparse) {
      if (job.warps.rows == 0 || job.steps != nullptr) return;
      growth small = job;
      small.layout = job.warps.layout;
      const int warps = job.block_size / warp_size;
      launcher.launch(grow_small_kernel<Threshold, Criterion>,
                      {lesser<index_t>(job.blocks, growing_trees::max_warps / warps), job.block_size,
                       static_cast<std::size_t>(warps * small.layout.near_bytes())},
                      small, table);
    }
  }

 private:
  static index_t share_of_scratch(const gpu_launcher& launcher, int eighths, int threads) {
    return launcher.properties().shared_bytes / 8 * eighths / (tuning::resident_threads / threads);
  }
};

}  // namespace gpuml::forest::detail
