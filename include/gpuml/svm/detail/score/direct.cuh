// The direct pass on a GPU: a block takes one row and one part of the support vectors.
#pragma once

#include <gpuml/core/detail/gpu_launcher.cuh>
#include <gpuml/svm/detail/score/direct.hpp>

namespace gpuml::svm::detail::inline GPUML_ABI {

inline constexpr int direct_threads = 256;

/// Adds `count` kernel values, from position `first`, to the row's sums. A warp takes a column.
GPUML_DEVICE void add_weighted(const sum_task& task, index_t row, int first, int count,
                               const double* values) {
  const auto lane = static_cast<int>(threadIdx.x % warp_size);
  for (index_t column = threadIdx.x / warp_size; column < task.columns;
       column += direct_threads / warp_size) {
    const double* weights = task.weights + column * task.weight_stride + first;
    double sum = 0;
#pragma unroll 8
    for (int i = lane; i < count; i += warp_size) sum += weights[i] * values[i];
    sum = warp_sum(sum);
    double& total = task.sums[column * task.sum_stride + row];
    if (lane == 0) total = first == 0 && !task.adds ? sum : total + sum;
  }
}

template <class Kernel, class Layout>
GPUML_KERNEL void __launch_bounds__(direct_threads, 4)
    direct_kernel(const __grid_constant__ direct_pass<Kernel, Layout> pass, int lanes_per_vector) {
  constexpr int span = 4 * direct_threads;
  extern __shared__ __align__(16) double staged_row[];
  __shared__ double values[span];
  const int thread = thread_index();
  const lane_group warp{warp_size};
  const lane_group lanes{lanes_per_vector};

  const sum_job job = pass.job.current();
  for (int item = static_cast<int>(blockIdx.x); item < job.rows * job.parts();
       item += static_cast<int>(gridDim.x)) {
    const index_t row = item / job.parts();
    const int part = item % job.parts();
    const sum_task task = job.task(part);
    const auto features = pass.source[row];
    const row_status status = inspect_row(features, warp);
    if (part == 0 && thread == 0) pass.states[row] = static_cast<std::uint8_t>(status);
    if (status != row_status::ok) continue;

    const int width = pass.staged_width();
    for (int column = thread; column < width; column += direct_threads)
      staged_row[column] = features.at(column);
    const double outside = outside_sum(pass.kernel, features, width, warp);

    for (int first = 0; first == 0 || first < task.vectors.count; first += span) {
      const int count = lesser(int{span}, task.vectors.count - first);
      __syncthreads();
      for (int i = thread / lanes.size; i < count; i += direct_threads / lanes.size) {
        const double sum = pass.sum_with(features, staged_row, outside, task.vectors[first + i], lanes);
        if (lanes.lane == 0) values[i] = sum;
      }
      __syncthreads();
      for (int i = thread; i < count; i += direct_threads) values[i] = kernel_value(pass.kernel, values[i]);
      __syncthreads();
      add_weighted(task, row, first, count, values);
    }
  }
}

template <class Kernel, class Layout>
void run_direct(const gpu_launcher& launcher, const direct_pass<Kernel, Layout>& pass) {
  const matrix_view& vectors = pass.vectors;
  const index_t length = vectors.layout == layout::dense ? vectors.columns : vectors.entries / vectors.rows;
  // The length of a list is known only on the device, so the grid is fixed and its blocks loop.
  const index_t items =
      pass.job.count.listed != nullptr ? unlimited : index_t{pass.job.rows} * pass.job.parts();
  const index_t blocks = lesser(items, launcher.concurrent_blocks());
  launcher.launch(direct_kernel<Kernel, Layout>,
                  {blocks, direct_threads, pass.staged_width() * sizeof(double)}, pass,
                  length <= 16 ? 1 : lanes_for(length / 8 + 1));
}

}  // namespace gpuml::svm::detail::inline GPUML_ABI
