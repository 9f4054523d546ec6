// The tile engine on a GPU: picks the engine for a format, and gives each block some rows of one task.
#pragma once

#include <gpuml/svm/detail/bit_tiles.cuh>
#include <gpuml/svm/detail/general_tiles.cuh>
#include <gpuml/svm/detail/sparse_tiles.cuh>
#include <gpuml/svm/detail/tensor_tiles.cuh>

namespace gpuml::svm::detail::inline GPUML_ABI {

template <class Engine, class Kernel, class Job>
GPUML_KERNEL void __launch_bounds__(Engine::threads, Engine::min_blocks)
    tile_kernel(const __grid_constant__ tile_inputs<Kernel> in, const __grid_constant__ Job job) {
  extern __shared__ unit dynamic_shared[];
  // Parts vary fastest, so that blocks which run together share their rows through the L2 cache.
  const auto parts = static_cast<unsigned>(job.parts());
  const auto part = static_cast<int>(blockIdx.x % parts);
  const auto task = job.task(part);
  const int first_row = static_cast<int>(blockIdx.x / parts) * Engine::rows;
  if (first_row >= task.rows.count) return;
  Engine::run(job.inputs(in, part), task, first_row,
              *reinterpret_cast<typename Engine::storage*>(dynamic_shared));
}

template <class Engine, class Kernel, class Job>
void launch_tiles(const gpu_queue& queue, const tile_inputs<Kernel>& in, const Job& job) {
  const index_t blocks = job.parts() * ceil_div(job.max_rows(), Engine::rows);
  queue.launch(tile_kernel<Engine, Kernel, Job>, {blocks, Engine::threads, sizeof(typename Engine::storage)},
               in, job);
}

template <bool Rbf, class Kernel, class Job>
void launch_tensor_tiles(const gpu_queue& queue, const tile_inputs<Kernel>& in, const Job& job) {
  if (in.format.path == tile_path::half_single) return launch_tiles<wide_engine<false, Rbf>>(queue, in, job);
  if (in.format.units == 4) return launch_tiles<narrow_engine<4, Rbf>>(queue, in, job);
  if (in.format.units == 8) return launch_tiles<narrow_engine<8, Rbf>>(queue, in, job);
  launch_tiles<wide_engine<true, Rbf>>(queue, in, job);
}

template <class Kernel>
bool supports(const gpu_queue& queue, const tile_format& format) {
  if (!format.is_half()) return true;
  const bool narrow = format.path == tile_path::half_split && format.width() <= narrow_features;
  const auto wide_bytes = static_cast<int>(sizeof(wide_engine<true, false>::storage));
  return has_product_form<Kernel> && queue.properties().tensor_cores &&
         (narrow || queue.properties().shared_bytes >= wide_bytes);
}

template <class Kernel, class Job>
void run_tiles(const gpu_queue& queue, const tile_inputs<Kernel>& in, const Job& job) {
  const tile_path path = in.format.path;
  if (path == tile_path::sparse) return launch_tiles<sparse_engine>(queue, in, job);
  if (path == tile_path::f32) return launch_tiles<general_engine<float>>(queue, in, job);
  if (path == tile_path::f64) return launch_tiles<general_engine<double>>(queue, in, job);
  if constexpr (has_product_form<Kernel>) {
    if (path == tile_path::bits && queue.properties().tensor_cores)
      return launch_tiles<bit_engine<true>>(queue, in, job);
    if (path == tile_path::bits) return launch_tiles<bit_engine<false>>(queue, in, job);
    if constexpr (is_builtin<Kernel>) {
      if (uses_distance(in.kernel)) return launch_tensor_tiles<true>(queue, in, job);
    }
    launch_tensor_tiles<false>(queue, in, job);
  }
}

}  // namespace gpuml::svm::detail::inline GPUML_ABI
