// Grows the queued paths on a GPU. Text trees are hundreds of levels deep and a few dozen nodes wide, so
// blocks stay resident and take paths from a device-wide queue as soon as they are posted. A dense table's
// first nodes are too few to fill the card, and most of the rest too small for a block: see `dense_stages`.
#pragma once

#include <gpuml/core/detail/gpu_launcher.cuh>
#include <gpuml/forest/detail/tree/cpu_grower.hpp>
#include <gpuml/forest/detail/tree/device_queue.cuh>
#include <gpuml/forest/detail/tree/team.cuh>

namespace gpuml::forest::detail {
inline namespace GPUML_ABI {

template <class Threshold, class Criterion, class Table, int Threads = tuning::resident_threads>
GPUML_KERNEL void __launch_bounds__(Threads, 1)
    grow_kernel(const __grid_constant__ growth job, const __grid_constant__ Table table) {
  extern __shared__ __align__(16) std::byte near_scratch[];
  using block_type = std::conditional_t<Table::is_sparse, thread_block<0>, teamed_block>;
  block_type block;
  if constexpr (!Table::is_sparse) block.far_bytes = job.layout.far_bytes();
  const bool schedules = block.lane == 0 && team_of(block).rank == 0;
  const node_scratch scratch =
      job.layout.at(near_scratch, job.block_scratch + blockIdx.x * job.layout.far_bytes());
  auto& slots = *reinterpret_cast<slot_arrays<Table::is_sparse ? sparse_slots : dense_slots>*>(scratch.slots);
  const device_queue queue{job.growing, job.stage};
  __shared__ held_paths held;
  const block_paths paths{job, held};
  const bool posts = block.lane == block.size - 1;
  if (posts) held.count = 0;
  clear_scratch(block, job, scratch);
  while (true) {
    if (block.lane == 0) slots.position = schedules ? queue.take(slots.ticket) : -1;
    block.sync();
    const int position = team_of(block).max(slots.position);
    if (position < 0) return;
    page_step* step = !is_plain<Table> && job.steps != nullptr ? job.steps + slots.ticket : nullptr;
    path_builder<Threshold, Criterion, Table, block_type>{block, job, table, scratch, position, step}.grow(
        paths);
    if (posts) paths.release();
    block.sync();
    if (schedules) queue.finish();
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
  warp_paths paths{{job.growing.queue_of(job.stage + 1), -1}, {job.growing, job.stage}};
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
    return greater<index_t>(share_of_scratch(launcher, needs.block_size), 46_KiB);
  }

  /// A few trees are bound by their depth, which large blocks shorten. Many are bound by their small nodes,
  /// unless small blocks would lack the shared memory for their histograms, or their paths are very long.
  static int block_size(const gpu_launcher& launcher, bool sparse, index_t trees, index_t rows,
                        index_t classes) {
    if (4 * trees < launcher.properties().multiprocessors) return tuning::resident_threads;
    return sparse && (classes > tuning::many_classes || rows > tuning::many_sparse_rows ||
                      4 * trees < 3 * launcher.properties().multiprocessors)
               ? tuning::sparse_block_threads
               : tuning::small_block_threads;
  }

  static index_t blocks(const gpu_launcher& launcher, int block_size) {
    return launcher.properties().multiprocessors * (tuning::resident_threads / block_size);
  }

  /// `bins` is the most that a feature has, or 0 if the table is not binned.
  static dense_stages stages(const gpu_launcher& launcher, const scratch_needs& needs, int bins) {
    dense_stages planned;
    if (needs.sparse) return planned;
    plan_teams(launcher, needs, bins, planned);
    plan_warps(launcher, needs, planned);
    return planned;
  }

  static index_t scratch_bytes(const growth& job) {
    const index_t for_teams =
        ceil_div(job.stages.team_layout.far_bytes() * job.block_size, tuning::resident_threads);
    const index_t for_warps = job.block_size / warp_size * job.stages.warp_layout.far_bytes();
    return greater(job.layout.far_bytes(), greater(for_teams, for_warps));
  }

  template <class Threshold, class Criterion, class Table>
  static void grow(const gpu_launcher& launcher, const growth& job, const Table& table) {
    // Text is bound by each split's latency, to which the code for other tables adds an eighth.
    if constexpr (std::is_same_v<Table, sparse_table> && std::is_same_v<Threshold, random_threshold>) {
      if (!job.rules.recodes() && job.steps == nullptr)
        return grow<Threshold, Criterion>(launcher, job, plain_table<Table>{table});
    }
    growth stage = job;
    const auto launch = [&](auto kernel, const scratch_layout& layout, int handed_rows,
                            const launch_shape& shape) {
      stage.layout = layout;
      stage.handed_rows = handed_rows;
      launcher.launch(kernel, shape, stage, table);
      ++stage.stage;
    };
    const auto near = [](const scratch_layout& layout) {
      return static_cast<std::size_t>(layout.near_bytes());
    };
    if constexpr (is_plain<Table>) {
      if (job.block_size == tuning::resident_threads)
        return launch(grow_kernel<Threshold, Criterion, Table, tuning::lone_text_threads>, job.layout, 0,
                      {job.blocks, tuning::lone_text_threads, near(job.layout)});
    }
    const dense_stages& stages = job.stages;
    if (const team_launch teams = teams_for(job); teams.blocks > 0)
      launch(grow_kernel<Threshold, Criterion, Table>, stages.team_layout, teams.handed_rows,
             {teams.blocks, tuning::resident_threads, near(stages.team_layout), teams.size});
    const int warp_rows = job.steps == nullptr ? stages.warp_rows : 0;
    launch(grow_kernel<Threshold, Criterion, Table>, job.layout, warp_rows,
           {job.blocks, job.block_size, near(job.layout)});
    if constexpr (!Table::is_sparse) {
      if (const int warps = job.block_size / warp_size; warp_rows > 0)
        launch(grow_small_kernel<Threshold, Criterion>, stages.warp_layout, 0,
               {lesser<index_t>(job.blocks, growing_trees::max_takers / warps), job.block_size,
                warps * near(stages.warp_layout)});
    }
  }

 private:
  struct team_launch {
    int blocks = 0;
    int size = 1;
    int handed_rows = 0;
  };

  /// Teams are as large as the roots leave room for, and stop once there are nodes enough for single blocks.
  static team_launch teams_for(const growth& job) {
    const int blocks = job.blocks * job.block_size / tuning::resident_threads;
    if (job.roots == 0 || job.stages.team_blocks == 0 || blocks == 0) return {};
    int size = 1;
    while (2 * size <= job.stages.team_blocks && 2 * size * job.roots <= blocks &&
           4 * size * tuning::team_block_rows <= job.growing.capacity)
      size *= 2;
    const index_t handed =
        greater<index_t>(size * tuning::team_block_rows,
                         index_t{job.roots} * job.growing.capacity / (tuning::nodes_per_block * job.blocks));
    if (2 * handed > job.growing.capacity || size * tuning::resident_threads == job.block_size) return {};
    return {blocks / size * size, size, static_cast<int>(handed)};
  }

  /// Only histograms can be merged, so a node that may need a sort gets one block.
  static void plan_teams(const gpu_launcher& launcher, scratch_needs needs, int bins, dense_stages& planned) {
    if (needs.items > 0) needs.histograms += 2 * (tuning::resident_threads - needs.block_size);
    needs.block_size = tuning::resident_threads;
    planned.team_layout = {needs, near_limit(launcher, needs)};
    const bool merges =
        needs.items == 0 || (bins > 0 && bins * needs.histogram_bytes <= planned.team_layout.cell_bytes());
    planned.team_blocks = merges && launcher.properties().architecture >= 90 ? tuning::most_team_blocks : 1;
  }

  /// None where a warp's scratch would be large, as with very many classes or levels.
  static void plan_warps(const gpu_launcher& launcher, scratch_needs needs, dense_stages& planned) {
    needs.slots = warp_slots;
    needs.items = lesser(needs.items, tuning::warp_sort_items);
    const index_t limit = share_of_scratch(launcher, warp_size);
    const scratch_layout layout{needs, limit};
    if (layout.near_bytes() > limit || layout.far_bytes() > tuning::warp_far_bytes) return;
    planned.warp_rows = needs.items > 0 ? tuning::warp_sorted_rows : tuning::warp_rows;
    planned.warp_layout = layout;
  }

  static index_t share_of_scratch(const gpu_launcher& launcher, int threads) {
    return launcher.properties().shared_bytes / 8 * tuning::scratch_eighths /
           (tuning::resident_threads / threads);
  }
};

}  // namespace gpuml::forest::detail
