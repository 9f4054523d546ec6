// The general engine: any kernel, term by term, in float or double, on any card.
#pragma once

#include <gpuml/svm/detail/kernel_traits.hpp>
#include <gpuml/svm/detail/tiles/epilogue.cuh>

namespace gpuml::svm::detail {

template <class T>
struct general_engine {
  static constexpr int threads = 256;
  static constexpr int min_blocks = 2;
  static constexpr int rows = 128;
  static constexpr int vectors = 64;
  static constexpr int slab = 16;
  static constexpr int per_unit = sizeof(unit) / sizeof(T);
  using shape = fragment<8, 1, 4, 16, per_unit>;

  /// Transposed, so that a thread reads its rows' values of one feature together.
  struct alignas(16) storage {
    T rows[slab][general_engine::rows + per_unit];
    T vectors[slab][general_engine::vectors + per_unit];
  };

  template <int Count>
  GPUML_DEVICE static void fetch(T (&tile)[slab][Count + per_unit], const tile_operand& operand, int units,
                                 const selection& chosen, int first, int first_feature) {
    constexpr int slab_units = slab / per_unit;
    const int place = thread_index() % slab_units;
    if (first_feature / per_unit + place >= units) return;
#pragma unroll
    for (int row = thread_index() / slab_units; row < Count; row += threads / slab_units) {
      const unit* source =
          operand.data + index_t{chosen[first + row]} * units + first_feature / per_unit + place;
      const auto loaded = load_packet<per_unit>(reinterpret_cast<const T*>(source));
#pragma unroll
      for (int i = 0; i < per_unit; ++i) tile[place * per_unit + i][row] = loaded.values[i];
    }
  }

  template <class Terms>
  GPUML_DEVICE static void accumulate(const Terms& terms, T (&sums)[shape::size], const storage& shared,
                                      int my_rows, int depth) {
#pragma unroll 2
    for (int feature = 0; feature < depth; ++feature) {
      packet<T, per_unit> a[shape::rows / per_unit];
      packet<T, per_unit> b[shape::vectors / per_unit];
#pragma unroll
      for (int i = 0; i < shape::rows; i += per_unit)
        a[i / per_unit] = load_packet<per_unit>(shared.rows[feature] + my_rows + i);
#pragma unroll
      for (int i = 0; i < shape::vectors; i += per_unit) {
        b[i / per_unit] = load_packet<per_unit>(shared.vectors[feature] + shape::vector(i));
      }
#pragma unroll
      for (int i = 0; i < shape::size; ++i) {
        const int row = i / shape::vectors;
        const int vector = i % shape::vectors;
        sums[i] += terms.term(a[row / per_unit].values[row % per_unit],
                              b[vector / per_unit].values[vector % per_unit]);
      }
    }
  }

  template <class Kernel, class Task>
  GPUML_DEVICE static void run(const tile_inputs<Kernel>& in, const Task& task, int first_row,
                               storage& shared) {
    const int my_rows = thread_index() / shape::lanes * shape::rows;
    const int width = in.format.units * per_unit;
    gpu_epilogue<Task, shape> epilogue{task, first_row + my_rows};
    for (int first = 0; first < task.vectors.count; first += vectors) {
      T sums[shape::size];
#pragma unroll
      for (int i = 0; i < shape::size; ++i) {
        sums[i] = static_cast<T>(
            in.rows.template norms_as<double>()[task.rows[first_row + my_rows + i / shape::vectors]]);
      }
      for (int feature = 0; feature < width; feature += slab) {
        __syncthreads();
        if (first == 0 || width > slab)
          fetch<rows>(shared.rows, in.rows, in.format.units, task.rows, first_row, feature);
        fetch<vectors>(shared.vectors, in.vectors, in.format.units, task.vectors, first, feature);
        __syncthreads();
        const int depth = lesser(int{slab}, width - feature);
        visit_term(in.kernel, [&](const auto& terms) { accumulate(terms, sums, shared, my_rows, depth); });
      }
      finish_values(in.kernel, in.format.form, sums, shape::size);
      epilogue.take(first, sums);
    }
    epilogue.finish();
  }
};

}  // namespace gpuml::svm::detail
