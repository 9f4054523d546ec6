// The engine for 0/1 data. A distance or a dot product is a bit count, and the count indexes a table of the
// kernel's values in double.
#pragma once

#include <gpuml/svm/detail/kernel_traits.hpp>
#include <gpuml/svm/detail/tiles/epilogue.cuh>

namespace gpuml::svm::detail {

/// A warp has 32 rows by 32 vectors, laid out as the tensor cores leave them.
using bit_fragment = fragment<4, 8, 8, 4, 2>;

// A counter holds one unit of each of a lane's rows, and adds their counts with a tile of vectors: the set
// bits of `a ^ b` where `differences` is all ones, or of `a & b` where it is zero.

struct plain_bit_counter {
  unit rows[bit_fragment::rows];

  GPUML_DEVICE void load(int row, const unit& bits) { rows[row] = bits; }

  template <class VectorAt>
  GPUML_DEVICE void add(int (&counts)[bit_fragment::size], std::uint32_t differences,
                        const VectorAt& vector_at) const {
#pragma unroll
    for (int i = 0; i < bit_fragment::vectors; ++i) {
      const unit vector = *vector_at(bit_fragment::vector(i));
#pragma unroll
      for (int row = 0; row < bit_fragment::rows; ++row)
        counts[row * bit_fragment::vectors + i] += count(rows[row], vector, differences);
    }
  }

  GPUML_DEVICE static int count(const unit& a, const unit& b, std::uint32_t differences) {
    std::uint32_t w[4];
#pragma unroll
    for (int i = 0; i < 4; ++i)
      w[i] = ((a.words[i] ^ b.words[i]) & differences) | (a.words[i] & b.words[i] & ~differences);
    // Population counts are the bottleneck, and a carry-save adder trades one for two logic operations.
    return __popc(w[0] ^ w[1] ^ w[2]) + 2 * __popc((w[0] & w[1]) | (w[2] & (w[0] | w[1]))) + __popc(w[3]);
  }
};

#if __CUDA_ARCH__ >= 800 && __CUDA_ARCH__ < 1000

/// The tensor cores count only `a & b`, so a difference is counted as `a & ~b` beside `~a & b`.
struct tensor_bit_counter {
  std::uint32_t rows[bit_fragment::rows];

  GPUML_DEVICE void load(int row, const unit& bits) { rows[row] = bits.words[threadIdx.x % 4]; }

  template <class VectorAt>
  GPUML_DEVICE void add(int (&counts)[bit_fragment::size], std::uint32_t differences,
                        const VectorAt& vector_at) const {
#pragma unroll
    for (int block = 0; block < bit_fragment::tile_width / 8; ++block) {
      const std::uint32_t vector =
          vector_at(8 * block + static_cast<int>(threadIdx.x % warp_size / 4))->words[threadIdx.x % 4];
#pragma unroll
      for (int row = 0; row < bit_fragment::rows; row += 2) {
        int* upper = counts + row * bit_fragment::vectors + 2 * block;
        int* lower = upper + bit_fragment::vectors;
        asm("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc {%0,%1,%2,%3}, {%4,%5,%6,%7}, "
            "{%8,%9}, {%0,%1,%2,%3};"
            : "+r"(upper[0]), "+r"(upper[1]), "+r"(lower[0]), "+r"(lower[1])
            : "r"(rows[row]), "r"(rows[row + 1]), "r"(~rows[row] & differences),
              "r"(~rows[row + 1] & differences), "r"(vector ^ differences), "r"(vector));
      }
    }
  }
};

#else
using tensor_bit_counter = plain_bit_counter;
#endif

template <bool TensorCores>
struct bit_engine {
  static constexpr int threads = 256;
  static constexpr int min_blocks = 2;
  static constexpr int rows = 256;
  using shape = bit_fragment;

  /// A run of vectors: their numbers and their first units, which are often all that they have.
  struct storage {
    unit heads[threads];
    int ids[threads];
  };

  template <class Kernel, class Task>
  GPUML_DEVICE static void run(const tile_inputs<Kernel>& in, const Task& task, int first_row,
                               storage& shared) {
    using counter_type = std::conditional_t<TensorCores, tensor_bit_counter, plain_bit_counter>;
    const int thread = thread_index();
    first_row += thread / warp_size * 32 + thread % warp_size / 4;
    const int units = in.format.units;
    const std::uint32_t differences = uses_distance(in.kernel) ? ~0U : 0U;
    int ids[shape::rows];
    int outside[shape::rows];
    counter_type heads;
#pragma unroll
    for (int row = 0; row < shape::rows; ++row) {
      ids[row] = task.rows[first_row + row * shape::row_step];
      heads.load(row, in.rows.data[index_t{ids[row]} * units]);
      outside[row] = in.rows.template norms_as<int>()[ids[row]];
    }

    gpu_epilogue<Task, shape> epilogue{task, first_row};
    for (int first = 0; first < task.vectors.count; first += shape::tile_width) {
      const int staged = first % threads;
      if (staged == 0) {
        const int id = task.vectors[first + thread];
        const unit head = in.vectors.data[index_t{id} * units];
        __syncthreads();
        shared.heads[thread] = head;
        shared.ids[thread] = id;
        __syncthreads();
      }
      int counts[shape::size];
#pragma unroll
      for (int i = 0; i < shape::size; ++i) counts[i] = outside[i / shape::vectors];
      heads.add(counts, differences, [&](int vector) { return shared.heads + staged + vector; });
#pragma unroll 1
      for (int place = 1; place < units; ++place) {
        counter_type later;
#pragma unroll
        for (int row = 0; row < shape::rows; ++row)
          later.load(row, in.rows.data[index_t{ids[row]} * units + place]);
        later.add(counts, differences, [&](int vector) {
          return in.vectors.data + index_t{shared.ids[staged + vector]} * units + place;
        });
      }
      double values[shape::size];
#pragma unroll
      for (int i = 0; i < shape::size; ++i) values[i] = __ldg(in.format.table + counts[i]);
      epilogue.take(first, values);
    }
    epilogue.finish();
  }
};

}  // namespace gpuml::svm::detail
