// Tensor-core engines. A warp has 32 rows, and multiplies them by 8 vectors at a time.
//
// A dot product does not care in which order the features come, so long as both sides agree. Lane t of each
// quad simply takes unit t of its row, and one 16-byte load fills its part of the matrix fragments.
#pragma once

#include <gpuml/svm/detail/kernel_traits.hpp>
#include <gpuml/svm/detail/tile_endings.cuh>

namespace gpuml::svm::detail {

/// Starts a copy from global to shared memory.
template <class T>
GPUML_DEVICE void start_copy(T* shared, const T* global) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  if constexpr (sizeof(T) == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(global), "n"(sizeof(T)) : "memory");
  }
#else
  *shared = *global;
#endif
}

/// Waits for the whole block's copies.
GPUML_DEVICE void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

/// Where a unit lies in a shared tile. Odd rows of 8 units swap halves, which spreads a load over all banks.
template <int Units>
GPUML_DEVICE int swizzled(int row, int place) {
  return row * Units + (Units == 8 ? place ^ (row & 1) * 4 : place);
}

/// Adds the products of 16 features, from words `a` and `a + 1` of two rows' units and words `b` and `b + 1`
/// of a vector's, to two sums of each row.
GPUML_DEVICE void multiply_add(float* upper, float* lower, const unit& upper_row, const unit& lower_row, int a,
                               const unit& vector, int b) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])
      : "r"(upper_row.words[a]), "r"(lower_row.words[a]), "r"(upper_row.words[a + 1]),
        "r"(lower_row.words[a + 1]), "r"(vector.words[b]), "r"(vector.words[b + 1]));
#else
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])
        : "r"(upper_row.words[a + i]), "r"(lower_row.words[a + i]), "r"(vector.words[b + i]));
  }
#endif
}

/// A warp's 32 rows by `Width` vectors.
template <int Width>
struct warp_tile {
  using shape = fragment<4, 8, Width / 4, 4, 2>;

  GPUML_DEVICE static int quad() { return static_cast<int>(threadIdx.x) % warp_size / 4; }
  GPUML_DEVICE static int quad_lane() { return static_cast<int>(threadIdx.x) % 4; }
  GPUML_DEVICE static int first_row() { return static_cast<int>(threadIdx.x) / warp_size * 32 + quad(); }

  /// Adds the products over units [4 * step, 4 * step + 4) of the rows and of a shared tile of vectors.
  template <bool Split, int Units>
  GPUML_DEVICE static void multiply(float (&dots)[shape::size], const unit (&rows)[4], const unit* vectors,
                                    int step) {
    const unit* mine = vectors + swizzled<Units>(quad(), 4 * step + quad_lane());
#pragma unroll
    for (int block = 0; block < Width / 8; ++block) {
      const unit vector = mine[block * 8 * Units];
#pragma unroll
      for (int row = 0; row < 4; row += 2) {
        float* upper = dots + row * shape::vectors + 2 * block;
        float* lower = upper + shape::vectors;
        // Split: low x high, high x low, high x high. The product of the low halves is below float's precision.
        multiply_add(upper, lower, rows[row], rows[row + 1], 2, vector, Split ? 0 : 2);
        if (Split) multiply_add(upper, lower, rows[row], rows[row + 1], 0, vector, 2);
        multiply_add(upper, lower, rows[row], rows[row + 1], 0, vector, 0);
      }
    }
  }
};

/// Turns scaled dot products into kernel values. `Rbf` folds gamma in and uses the hardware's exp2 directly.
template <class Kernel, bool Rbf>
class dot_finisher {
 public:
  template <class Task>
  GPUML_DEVICE dot_finisher(const tile_inputs<Kernel>& in, const Task& task, int first_row) : kernel_(in.kernel) {
    double factor = 1;
    if constexpr (Rbf) factor = -in.kernel.gamma * log2_e;
    norm_factor_ = static_cast<float>(factor);
    dot_factor_ = norm_factor_ * static_cast<float>((uses_distance(kernel_) ? -2 : 1) / (in.format.scale * in.format.scale));
#pragma unroll
    for (int row = 0; row < 4; ++row) {
      row_norms_[row] = norm_factor_ * in.rows.template norms_as<float>()[task.rows[first_row + 8 * row]];
    }
  }

  template <class Shape>
  GPUML_DEVICE void apply(float (&values)[Shape::size], const float* vector_norms) const {
#pragma unroll
    for (int vector = 0; vector < Shape::vectors; vector += 2) {
      const auto norms = load_packet<2>(vector_norms + Shape::vector(vector));
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        float& value = values[i / 2 * Shape::vectors + vector + i % 2];
        value = fmaf(value, dot_factor_, fmaf(norms.values[i % 2], norm_factor_, row_norms_[i / 2]));
        if (Rbf) value = hardware_exp2(value);
      }
    }
    if constexpr (!Rbf) apply_kernel(kernel_, values, Shape::size);
  }

 private:
  const Kernel& kernel_;
  float norm_factor_;
  float dot_factor_;
  float row_norms_[4];
};

/// Up to 32 features: the rows stay in registers, and the exponentials set the pace.
template <int Units, bool Rbf>
struct narrow_engine {
  static constexpr int threads = 128;
  static constexpr int min_blocks = 3;
  static constexpr int rows = 128;
  static constexpr int stage_vectors = 128;
  using tile = warp_tile<64>;

  struct storage {
    unit vectors[2][stage_vectors * Units];
    float norms[2][stage_vectors];
  };

  template <class Kernel, class Task>
  GPUML_DEVICE static void run(const tile_inputs<Kernel>& in, const Task& task, int first_row, storage& shared) {
    using shape = tile::shape;
    const auto thread = static_cast<int>(threadIdx.x);
    const auto fetch = [&](int first) {
      if (first >= task.vectors.count) return;
      const int stage = first / stage_vectors % 2;
#pragma unroll
      for (int i = thread; i < stage_vectors * Units; i += threads) {
        start_copy(shared.vectors[stage] + swizzled<Units>(i / Units, i % Units),
                   in.vectors.data + index_t{task.vectors[first + i / Units]} * Units + i % Units);
      }
      start_copy(shared.norms[stage] + thread, in.vectors.template norms_as<float>() + task.vectors[first + thread]);
    };
    fetch(0);

    first_row += tile::first_row();
    unit mine[Units / 4][4];
#pragma unroll
    for (int i = 0; i < Units; ++i) {
      mine[i / 4][i % 4] = in.rows.data[index_t{task.rows[first_row + i % 4 * 8]} * Units + i / 4 * 4 + tile::quad_lane()];
    }
    const dot_finisher<Kernel, Rbf> finisher{in, task, first_row};
    gpu_ending<Task, shape> ending{task, first_row};

    for (int first = 0; first < task.vectors.count; first += shape::tile_width) {
      const int stage = first / stage_vectors % 2;
      const int within = first % stage_vectors;
      if (within == 0) {
        await_copies();
        fetch(first + stage_vectors);
      }
      float values[shape::size] = {};
#pragma unroll
      for (int step = 0; step < Units / 4; ++step) {
        tile::multiply<true, Units>(values, mine[step], shared.vectors[stage] + within * Units, step);
      }
      finisher.template apply<shape>(values, shared.norms[stage] + within);
      ending.take(first, values);
    }
    ending.finish();
  }
};

/// Any number of features: slabs of 8 units from both operands pass through two stages of shared memory.
template <bool Split, bool Rbf>
struct wide_engine {
  static constexpr int threads = 256;
  static constexpr int min_blocks = 1;
  static constexpr int rows = 256;
  static constexpr int vectors = 128;
  static constexpr int slab = 8;
  using tile = warp_tile<vectors>;

  struct storage {
    unit rows[2][wide_engine::rows * slab];
    unit vectors[2][wide_engine::vectors * slab];
    float norms[2][wide_engine::vectors];
  };

  template <class Kernel, class Task>
  GPUML_DEVICE static void run(const tile_inputs<Kernel>& in, const Task& task, int first_row, storage& shared) {
    using shape = typename tile::shape;
    constexpr int copy_rows = threads / slab;
    const auto thread = static_cast<int>(threadIdx.x);
    const int copied_row = thread / slab;
    const int copied_to = swizzled<slab>(copied_row, thread % slab);
    const int units = in.format.units;

    int row_ids[rows / copy_rows];
    int vector_ids[vectors / copy_rows];
#pragma unroll
    for (int i = 0; i < rows / copy_rows; ++i) row_ids[i] = task.rows[first_row + i * copy_rows + copied_row];

    const auto fetch = [&](int stage, int first, int first_unit) {
      if (first >= task.vectors.count) return;
      if (first_unit == 0) {
#pragma unroll
        for (int i = 0; i < vectors / copy_rows; ++i) vector_ids[i] = task.vectors[first + i * copy_rows + copied_row];
        if (thread < vectors) {
          start_copy(shared.norms[first / vectors % 2] + thread,
                     in.vectors.template norms_as<float>() + task.vectors[first + thread]);
        }
      }
      const int place = first_unit + thread % slab;
#pragma unroll
      for (int i = 0; i < rows / copy_rows; ++i) {
        start_copy(shared.rows[stage] + i * threads + copied_to, in.rows.data + place + index_t{row_ids[i]} * units);
      }
#pragma unroll
      for (int i = 0; i < vectors / copy_rows; ++i) {
        start_copy(shared.vectors[stage] + i * threads + copied_to,
                   in.vectors.data + place + index_t{vector_ids[i]} * units);
      }
    };
    fetch(0, 0, 0);

    const dot_finisher<Kernel, Rbf> finisher{in, task, first_row + tile::first_row()};
    gpu_ending<Task, shape> ending{task, first_row + tile::first_row()};
    int stage = 0;
    for (int first = 0; first < task.vectors.count; first += vectors) {
      float values[shape::size] = {};
      for (int next = slab; next <= units; next += slab, stage ^= 1) {
        await_copies();
#pragma unroll
        for (int step = 0; step < slab / 4; ++step) {
          unit mine[4];
#pragma unroll
          for (int row = 0; row < 4; ++row) {
            mine[row] = shared.rows[stage][swizzled<slab>(tile::first_row(), 4 * step + tile::quad_lane()) + 8 * row * slab];
          }
          if (step == 0) fetch(stage ^ 1, next < units ? first : first + vectors, next < units ? next : 0);
          tile::template multiply<Split, slab>(values, mine, shared.vectors[stage], step);
        }
      }
      finisher.template apply<shape>(values, shared.norms[first / vectors % 2]);
      ending.take(first, values);
    }
    ending.finish();
  }
};

}  // namespace gpuml::svm::detail
