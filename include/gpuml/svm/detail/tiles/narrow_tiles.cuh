// The engine for an RBF over few features, in halves. There the exponential costs more than the products, and
// only many warps, each with its rows in registers, keep the special-function units busy.
#pragma once

#include <gpuml/svm/detail/kernel_traits.hpp>
#include <gpuml/svm/detail/tiles/tensor_products.cuh>

namespace gpuml::svm::detail {

/// For up to `Steps` times 16 features, and at most one column of weights.
template <int Steps>
struct narrow_engine {
  static constexpr int threads = 256;
  static constexpr int min_blocks = Steps == 1 ? 4 : Steps == 2 ? 3 : 2;
  static constexpr int rows = threads;
  static constexpr int vectors = threads / 2;
  static constexpr int units = 4 * Steps;
  using shape = fragment<4, 8, 8, 4, 2>;

  struct tile {
    unit data[vectors][units + 1];  ///< The spare unit makes a load span all banks.
    float terms[2 * vectors];       ///< Each pair twice, as a product's first addend.
    float weights[vectors];
  };

  struct storage {
    tile tiles[2];
  };

  template <class Kernel, class Task>
  GPUML_DEVICE static void run(const tile_inputs<Kernel>& in, const Task& task, int first_row,
                               storage& shared) {
    const auto thread = static_cast<int>(threadIdx.x);
    first_row += thread / warp_size * warp_size + thread % warp_size / 4;
    const own_rows own{in, task.rows, first_row};
    if constexpr (std::is_same_v<Task, sum_task>) {
      double total = 0;
      for_each_tile(
          in, task.vectors, task.weights, shared, [&](const tile& current, int /*first*/, int count) {
            float sums[4] = {};
#pragma unroll 1
            for (int i = 0; i < count; i += shape::tile_width) {
              own.for_each_value(current, i, [&](int row, int vector, float value) {
                sums[row] +=
                    load_packet<2>(current.weights + i + shape::vector(vector / 2 * 2)).values[vector % 2] *
                    value;
              });
            }
            reduce_and_deal<4, 4>(sums);
            total += sums[0];
          });
      const int row = first_row + thread % 4 * 8;
      if (row < task.rows.count) task.sums[row] = task.adds ? task.sums[row] + total : total;
    } else {
      const gpu_epilogue<store_task, shape> epilogue{task, first_row};
      for_each_tile(in, task.vectors, nullptr, shared, [&](const tile& current, int first, int count) {
#pragma unroll 1
        for (int i = 0; i < count; i += shape::tile_width) {
          float values[shape::size];
          own.for_each_value(current, i, [&](int row, int vector, float value) {
            values[row * shape::vectors + vector] = value;
          });
          epilogue.take(first + i, values);
        }
      });
    }
  }

 private:
  /// Calls `body(tile, its first position, its vectors)` while the next tile is fetched.
  template <class Kernel, class Body>
  GPUML_DEVICE static void for_each_tile(const tile_inputs<Kernel>& in, const selection& chosen,
                                         const double* weights, storage& shared, const Body& body) {
    // Two threads fetch a vector. One has its term, and the other its weight.
    const auto thread = static_cast<int>(threadIdx.x);
    const int vector = thread % vectors;
    const bool has_weight = thread >= vectors;
    const double note_factor = has_weight ? 1 : -0.5 / product_unit(in.format);
    double note = 0;
    const auto fetch = [&](int first, tile& to) {
      if (first >= chosen.count) return;
      const unit* from = in.vectors.data + index_t{chosen[first + thread / 2]} * in.format.units + thread % 2;

#pragma unroll
      for (int place = 0; place < units; place += 2) {
        const bool is_spare = first + thread / 2 >= chosen.count || place >= in.format.units;
        start_copy(to.data[thread / 2] + thread % 2 + place, from + (is_spare ? 0 : place), is_spare);
      }
      note = *(has_weight && weights != nullptr
                   ? weights + first + vector
                   : in.vectors.template norms_as<double>() + chosen[first + vector]);
    };
    __syncthreads();
    fetch(0, shared.tiles[0]);
#pragma unroll 1
    for (int first = 0; first < chosen.count; first += vectors) {
      tile& current = shared.tiles[first / vectors % 2];
      float* place = has_weight ? current.weights + vector : current.terms + vector / 2 * 4 + vector % 2;
      place[0] = place[has_weight ? 0 : 2] = static_cast<float>(note * note_factor);
      await_own_copies();
      __syncthreads();
      fetch(first + vectors, shared.tiles[(first / vectors + 1) % 2]);
      body(current, first, lesser(int{vectors}, chosen.count - first));
    }
  }

  /// A lane's part of its warp's 32 rows, as the products' left operands.
  class own_rows {
   public:
    template <class Kernel>
    GPUML_DEVICE own_rows(const tile_inputs<Kernel>& in, const selection& chosen, int first) {
      const double gain = -in.kernel.gamma * log2_e;
      factor_ = static_cast<float>(-2 * gain * product_unit(in.format));
#pragma unroll
      for (int row = 0; row < 4; ++row) {
        const index_t id = chosen[first + 8 * row];
        terms_[row] = static_cast<float>(gain * in.rows.template norms_as<double>()[id]);
#pragma unroll
        for (int place = 0; place < units; ++place)
          parts_[row / 2][place / 2].words[row % 2 + place % 2 * 2] =
              place < in.format.units ? in.rows.data[id * in.format.units + place].words[threadIdx.x % 4] : 0;
      }
    }

    /// Calls `take(row, vector, kernel value)` for the fragment that starts at the tile's vector `first`.
    template <class Take>
    GPUML_DEVICE void for_each_value(const tile& from, int first, const Take& take) const {
      const auto lane = static_cast<int>(threadIdx.x % warp_size);
#pragma unroll
      for (int vector = 0; vector < shape::vectors; vector += 2, first += 8) {
        const auto start = load_packet<4>(from.terms + 2 * first + lane % 4 * 4);
        packet<float, 4> dots[] = {start, start};
#pragma unroll
        for (int step = 0; step < Steps; ++step) {
          const unit both = load_matrices(shared_address(from.data[first + lane % 8] + 4 * step + lane / 8));
#pragma unroll
          for (int i = 0; i < 2; ++i) {
            multiply_add(dots[i].values, parts_[i][2 * step + 1], both.words);
            multiply_add(dots[i].values, parts_[i][2 * step], both.words + 2);
            multiply_add(dots[i].values, parts_[i][2 * step], both.words);
          }
        }
#pragma unroll
        for (int i = 0; i < 8; ++i)
          take(i / 2, vector + i % 2, hardware_exp2(dots[i / 4].values[i % 4] * factor_ + terms_[i / 2]));
      }
    }

   private:
    unit parts_[2][2 * Steps];  ///< For each 16 rows, each step's high halves and then its low.
    float terms_[4];
    float factor_;
  };
};

}  // namespace gpuml::svm::detail
