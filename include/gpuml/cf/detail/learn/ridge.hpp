// Solves one item's ridge regression. Its system is scaled to a unit diagonal, where the penalty keeps the
// condition number near twice the list's length, so floats will do. Every element goes through the same
// operations on any executor.
#pragma once

#include <gpuml/cf/detail/product/product.hpp>
#include <gpuml/core/detail/cpu_launcher.hpp>
#include <gpuml/core/detail/portable_math.hpp>

namespace gpuml::cf::detail {

/// The upper triangle by rows, each of which ends in its right-hand side.
struct packed_system {
  float* values;
  int size;

  GPUML_INLINE static index_t floats(index_t size) { return size * (size + 3) / 2; }

  /// Its element of column c is at c, from `number` to `size`.
  [[nodiscard]] GPUML_INLINE float* row(int number) const {
    return values + number * (2 * size + 1 - number) / 2;
  }

  /// By elimination, which needs no pivoting here. The diagonal need not be set.
  template <class Block>
  GPUML_INLINE void solve(const Block& block) const {
    const auto lanes = block.part(warp_size);
    for (int i = block.lane; i < size; i += block.size) row(i)[i] = 1;
    for (int k = 0; k < size; ++k) {
      block.sync();
      const float* pivot_row = row(k);
      const float inverse = 1 / pivot_row[k];
      for (int i = k + 1 + block.lane / lanes.size; i < size; i += block.size / lanes.size) {
        float* own = row(i);
        const float factor = -pivot_row[i] * inverse;
        for (int c = i + lanes.lane; c <= size; c += lanes.size)
          own[c] = fused_floats(factor, pivot_row[c], own[c]);
      }
    }
    for (int k = size - 1; k > 0; --k) {
      block.sync();
      const float unknown = row(k)[size] / row(k)[k];
      for (int i = block.lane; i < k; i += block.size)
        row(i)[size] = fused_floats(-unknown, row(i)[k], row(i)[size]);
    }
    block.sync();
  }

  [[nodiscard]] GPUML_INLINE float unknown(int number) const {
    return row(number)[size] / row(number)[number];
  }
};

/// A batch of lists in an executor's memory, and their systems.
struct regressions {
  const int* items;
  const index_t* offsets;
  const scored_item* neighbours;
  const index_t* system_offsets;
  float* systems;
  const double* scales;  ///< Of every item: one over the root of its square and its penalty.
  float* weights;

  [[nodiscard]] GPUML_INLINE packed_system system(index_t list) const {
    return {systems + system_offsets[list], static_cast<int>(offsets[list + 1] - offsets[list])};
  }

  /// `copy` has the list's system.
  template <class Block>
  GPUML_INLINE void solve(const Block& block, index_t list, const packed_system& copy) const {
    copy.solve(block);
    for (int i = block.lane; i < copy.size; i += block.size) {
      const double unscale = scales[neighbours[offsets[list] + i].item] / scales[items[list]];
      weights[offsets[list] + i] = finite_float(copy.unknown(i) * unscale);
    }
  }
};

inline void solve_all(const cpu_launcher& launcher, const regressions& batch, index_t lists,
                      int /*longest*/) {
  launcher.for_each_block(lists, [&batch] GPUML_INLINE_LAMBDA(index_t list, single_thread block) {
    batch.solve(block, list, batch.system(list));
  });
}

}  // namespace gpuml::cf::detail
