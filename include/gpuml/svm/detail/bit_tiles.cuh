// The engine for 0/1 data. A distance or a dot product is a bit count, and the count indexes a table of the
// kernel's values in double.
#pragma once

#include <gpuml/svm/detail/kernel_traits.hpp>
#include <gpuml/svm/detail/tile_endings.cuh>

namespace gpuml::svm::detail {

struct bit_engine {
  static constexpr int threads = 128;
  static constexpr int min_blocks = 6;
  static constexpr int rows = 256;
  using shape = fragment<2, threads, 8, 1, 2>;

  /// A run of vectors: their numbers and their first units, which are often all that they have.
  struct storage {
    unit heads[threads];
    int ids[threads];
  };

  /// The set bits of `a ^ b` where `differences` is all ones, or of `a & b` where it is zero.
  GPUML_DEVICE static int count_bits(const unit& a, const unit& b, std::uint32_t differences) {
    std::uint32_t w[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      w[i] = ((a.words[i] ^ b.words[i]) & differences) | (a.words[i] & b.words[i] & ~differences);
    }
    // Population counts are the bottleneck, and a carry-save adder trades one for two logic operations.
    return __popc(w[0] ^ w[1] ^ w[2]) + 2 * __popc((w[0] & w[1]) | (w[2] & (w[0] | w[1]))) + __popc(w[3]);
  }

  template <class Kernel, class Task>
  GPUML_DEVICE static void run(const tile_inputs<Kernel>& in, const Task& task, int first_row, storage& shared) {
    first_row += static_cast<int>(threadIdx.x);
    const int units = in.format.units;
    const std::uint32_t differences = uses_distance(in.kernel) ? ~0U : 0U;
    const unit* mine[shape::rows];
    unit heads[shape::rows];
    int outside[shape::rows];
#pragma unroll
    for (int row = 0; row < shape::rows; ++row) {
      const int id = task.rows[first_row + row * shape::row_step];
      mine[row] = in.rows.data + index_t{id} * units;
      heads[row] = *mine[row];
      outside[row] = in.rows.template norms_as<int>()[id];
    }

    gpu_ending<Task, shape> ending{task, first_row};
    for (int first = 0; first < task.vectors.count; first += shape::tile_width) {
      const int staged = first % threads;
      if (staged == 0) {
        const int id = task.vectors[first + static_cast<int>(threadIdx.x)];
        const unit head = in.vectors.data[index_t{id} * units];
        __syncthreads();
        shared.heads[threadIdx.x] = head;
        shared.ids[threadIdx.x] = id;
        __syncthreads();
      }
      int counts[shape::size];
#pragma unroll
      for (int i = 0; i < shape::size; ++i) {
        const int row = i / shape::vectors;
        counts[i] = outside[row] + count_bits(heads[row], shared.heads[staged + i % shape::vectors], differences);
      }
#pragma unroll 1
      for (int place = 1; place < units; ++place) {
        const unit bits[shape::rows] = {mine[0][place], mine[1][place]};
#pragma unroll
        for (int i = 0; i < shape::vectors; ++i) {
          const unit vector = (in.vectors.data + place)[index_t{shared.ids[staged + i]} * units];
#pragma unroll
          for (int row = 0; row < shape::rows; ++row) counts[row * shape::vectors + i] += count_bits(bits[row], vector, differences);
        }
      }
      double values[shape::size];
#pragma unroll
      for (int i = 0; i < shape::size; ++i) values[i] = __ldg(in.format.table + counts[i]);
      ending.take(first, values);
    }
    ending.finish();
  }
};

}  // namespace gpuml::svm::detail
