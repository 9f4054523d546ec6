// Launches the votes for tiles of dense rows.
#pragma once

#include <gpuml/core/detail/gpu_launcher.cuh>
#include <gpuml/forest/detail/predict/tile_votes.hpp>

namespace gpuml::forest::detail::inline GPUML_ABI {

template <class Layout>
GPUML_KERNEL void __launch_bounds__(tuning::tile_threads, 2)
    tile_votes_kernel(const __grid_constant__ cast_tile_votes<Layout> votes) {
  extern __shared__ __align__(16) std::byte tile_memory[];
  votes(blockIdx.x, thread_block<tuning::tile_threads>{}, tile_memory);
}

template <class Layout>
void launch_tiles(const gpu_launcher& launcher, const cast_tile_votes<Layout>& votes) {
  launcher.launch(tile_votes_kernel<Layout>,
                  {ceil_div(votes.rows.rows, votes.shape.rows), votes.shape.threads,
                   static_cast<std::size_t>(votes.shape.shared_bytes(votes.model.feature_count))},
                  votes);
}

}  // namespace gpuml::forest::detail::inline GPUML_ABI
