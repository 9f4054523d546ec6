// Grows the queued chains in one launch. Text trees are hundreds of levels deep and a few dozen nodes wide,
// so blocks stay resident and take chains from a device-wide queue as soon as they are posted.
#pragma once

#include <gpuml/core/detail/gpu_queue.cuh>
#include <gpuml/forest/detail/train/cpu_grower.hpp>

namespace gpuml::forest::detail {

inline constexpr int resident_threads = 1024;

/// One thread of a block calls these. A block that is not resident holds no ticket, so none waits for it.
class device_chains {
 public:
  GPUML_DEVICE explicit device_chains(const grove& trees) : queue_(trees.queue), counters_(trees.counters) {}

  /// Returns -1 once every chain is done.
  GPUML_DEVICE int take(int& ticket) const {
    ticket = static_cast<int>(atomicAdd(&counters_->taken, 1));
    volatile int& entry = queue_[ticket];
    for (unsigned spins = 1;; ++spins) {
      if (const int found = entry; found != 0) {
        entry = 0;
        __threadfence();
        return found - 1;
      }
      if (spins % 4 != 0) continue;
      const counter both = *static_cast<volatile counter*>(&counters_->posted_and_done);
      if (both >> 32U == (both & 0xffff'ffffU)) return -1;
    }
  }

  GPUML_DEVICE void post(int position, int /*rows*/) const {
    const auto ticket = static_cast<unsigned>(atomicAdd(&counters_->posted_and_done, 1ULL));
    __threadfence();
    queue_[ticket] = position + 1;
  }

  GPUML_DEVICE void finish() const { atomicAdd(&counters_->posted_and_done, 1ULL << 32U); }

 private:
  volatile int* queue_;
  queue_counters* counters_;
};

inline namespace GPUML_ABI {

template <class Threshold, class Criterion, class Table>
GPUML_KERNEL void __launch_bounds__(resident_threads, 1)
    grow_kernel(const __grid_constant__ growth job, const __grid_constant__ Table table) {
  extern __shared__ __align__(16) std::byte near_bench[];
  const block_team<0> team;
  const workbench bench = job.layout.at(near_bench, job.benches + blockIdx.x * job.layout.far_bytes());
  const device_chains chains{job.grove};
  clear_bench(team, job, bench);
  while (true) {
    if (team.lane == 0) bench.slots->position = chains.take(bench.slots->ticket);
    team.sync();
    const int position = bench.slots->position;
    if (position < 0) return;
    page_step* step = job.steps != nullptr ? job.steps + bench.slots->ticket : nullptr;
    chain_builder<Threshold, Criterion, Table, block_team<0>>{team, job, table, bench, position, step}.grow(
        chains);
    team.sync();
    if (team.lane == 0) chains.finish();
  }
}

}  // namespace GPUML_ABI

template <>
struct grower<gpu> {
  /// The rest of the shared memory serves as cache.
  static index_t near_limit(const gpu_queue& queue, int team_size) {
    return greater<index_t>(queue.properties().shared_bytes / 8 * 5 / (resident_threads / team_size), 46_KiB);
  }

  /// A few trees are bound by their depth, which large blocks shorten. Many are bound by their small nodes,
  /// unless small blocks would lack the shared memory for their histograms.
  static int team_size(const gpu_queue& queue, bool sparse, index_t trees, index_t classes) {
    if (4 * trees < queue.properties().multiprocessors) return resident_threads;
    return sparse && (classes > 30 || 4 * trees < 3 * queue.properties().multiprocessors) ? 512 : 256;
  }

  static index_t teams(const gpu_queue& queue, int team_size) {
    return queue.properties().multiprocessors * (resident_threads / team_size);
  }

  static index_t bench_bytes(const bench_layout& layout) { return layout.far_bytes(); }

  template <class Threshold, class Criterion, class Table>
  static void grow(const gpu_queue& queue, const growth& job, const Table& table) {
    queue.launch(grow_kernel<Threshold, Criterion, Table>,
                 {job.teams, job.team_size, static_cast<std::size_t>(job.layout.near_bytes())}, job, table);
  }
};

}  // namespace gpuml::forest::detail
