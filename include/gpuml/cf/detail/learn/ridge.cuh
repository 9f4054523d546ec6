// Solves a batch of ridge regressions on a GPU: a block each, in shared memory where they fit.
#pragma once

#include <gpuml/cf/detail/learn/ridge.hpp>
#include <gpuml/cf/detail/tuning.hpp>
#include <gpuml/core/detail/gpu_launcher.cuh>

namespace gpuml::cf::detail::inline GPUML_ABI {

template <bool IsNear>
GPUML_KERNEL void __launch_bounds__(tuning::ridge_threads) ridge_kernel(const regressions batch) {
  extern __shared__ float near_system[];
  const thread_block<tuning::ridge_threads> block;
  packed_system system = batch.system(blockIdx.x);
  if constexpr (IsNear) {
    for (int i = block.lane; i < packed_system::floats(system.size); i += block.size)
      near_system[i] = system.values[i];
    system.values = near_system;
    block.sync();
  }
  batch.solve(block, blockIdx.x, system);
}

template <std::same_as<gpu_launcher> Launcher>
void solve_all(const Launcher& launcher, const regressions& batch, index_t lists, int longest) {
  const std::size_t bytes = packed_system::floats(longest) * sizeof(float);
  const bool is_near = static_cast<index_t>(bytes) <= launcher.properties().shared_bytes;
  launcher.launch(is_near ? ridge_kernel<true> : ridge_kernel<false>,
                  {lists, tuning::ridge_threads, is_near ? bytes : 0}, batch);
}

}  // namespace gpuml::cf::detail::inline GPUML_ABI
