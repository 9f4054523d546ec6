// The sums by class, as a second product on tensor cores. Its left operand is the tile of kernel values,
// where the first product left it.
#pragma once

#include <gpuml/svm/detail/tiles/fragment.cuh>
#include <gpuml/svm/detail/tiles/mma.cuh>

namespace gpuml::svm::detail {

/// Only the tensor engine has fragments of two rows.
template <class Fragment, class T>
inline constexpr bool has_class_products =
    Fragment::rows == 2 &&
    (std::is_same_v<T, float> || (std::is_same_v<T, double> && GPUML_DETAIL_DOUBLE_MMA));

template <class Fragment>
class class_products {
  static constexpr int granules = Fragment::tile_width / class_granule;

 public:
  /// For the tile that starts at position `first`, and this thread's first row.
  GPUML_DEVICE class_products(const sum_task& task, int first, int first_row)
      : task_(task), first_(first), first_row_(first_row) {}

  GPUML_DEVICE void multiply(double (&values)[Fragment::size]) const {
    const auto weights_from = [&](int first_column) {
      const index_t column = lesser(first_column + lane() / 4, task_.columns - 1);
      return reinterpret_cast<const packet<double, 2>*>(task_.weights + column * task_.weight_stride +
                                                        first_) +
             lane() % 4;
    };
    const auto add = [&](int granule, const packet<double, 2>& weights, double (&sums)[2][4]) {
#pragma unroll
      for (int i = 0; i < 2; ++i)
        multiply_add(sums[i], values[2 * granule + i], values[Fragment::vectors + 2 * granule + i],
                     weights.values[i]);
    };
    for_each_eight_columns<double, 4>(weights_from, add, {1, 1});
  }

  /// Each row's values are scaled into the range of halves and split in two, as the weights are.
  GPUML_DEVICE void multiply(float (&values)[Fragment::size]) const {
    unit parts[granules];  // both rows' low halves, and then their high
    float units[Fragment::rows];
#pragma unroll
    for (int row = 0; row < Fragment::rows; ++row) {
      const float* own = values + row * Fragment::vectors;
      float largest = 0x1p-100F;
#pragma unroll
      for (int i = 0; i < Fragment::vectors; ++i) largest = fmaxf(largest, fabsf(own[i]));
      for (int mask = 1; mask < Fragment::lanes; mask *= 2) largest = fmaxf(largest, exchange(largest, mask));
      // The power of two that brings it to between 2^14 and 2^15.
      const unsigned exponent = __float_as_uint(largest) & 0x7f80'0000U;
      const float scale = __uint_as_float(((254U + 14) << 23U) - exponent);
      units[row] = __uint_as_float(exponent - (14U << 23U)) * task_.halves.unit;
#pragma unroll
      for (int i = 0; i < granules; ++i) {
        const split_pair pair = split(own[2 * i] * scale, own[2 * i + 1] * scale);
        parts[i].words[row] = has_granule(i) ? pair.low : 0;
        parts[i].words[2 + row] = has_granule(i) ? pair.high : 0;
      }
    }
    const split_pair* first_weights = task_.halves.from(first_).pairs + lane();
    const auto weights_from = [=, stride =
                                      static_cast<unsigned>(task_.weight_stride / 2)](unsigned first_column) {
      return first_weights + std::uint64_t{first_column} * stride;
    };
    const auto add = [&](int granule, const split_pair& weights, float (&sums)[2][4]) {
      const std::uint32_t both[] = {weights.high, weights.low};
      multiply_add(sums[0], parts[granule], both);
      multiply_add(sums[1], parts[granule].words[2], parts[granule].words[3], weights.high);
    };
    for_each_eight_columns<float, warp_size>(weights_from, add, units);
  }

 private:
  GPUML_DEVICE static int lane() { return static_cast<int>(threadIdx.x % warp_size); }

  [[nodiscard]] GPUML_DEVICE bool has_granule(int i) const {
    return class_granule * i < task_.vectors.count - first_;
  }

  /// A lane's weights for one granule are `Stride` after those for the last. `add` has two sets of sums, and
  /// `units` are what each row's are worth. Floats are zeros past the task's end, so their loads need no
  /// test.
  template <class T, int Stride, class WeightsFrom, class Add>
  GPUML_DEVICE void for_each_eight_columns(const WeightsFrom& weights_from, const Add& add,
                                           const T (&units)[2]) const {
    constexpr bool is_float = std::is_same_v<T, float>;
    const auto* next = weights_from(0);
    std::decay_t<decltype(*next)> weights[granules] = {};
    const auto load = [&](int first, int last) {
#pragma unroll
      for (int i = first; i < last; ++i) {
        if (is_float || has_granule(i)) weights[i] = next[Stride * i];
      }
    };
    load(0, granules);
    int column = lane() % 4 * 2;
    index_t place = column * task_.sum_stride + first_row_;
#pragma unroll 1
    for (int done = 8; done < task_.columns + 8; done += 8, column += 8, place += 8 * task_.sum_stride) {
      next = weights_from(done < task_.columns ? done : 0);
      // A warp that waits for any of its loads waits for the last, so those must find the nearest cache
      // ready.
      if (is_float && done + 8 < task_.columns) prefetch(weights_from(done + 8) + (granules - 1) * lane());
      T sums[2][2][4] = {};  // for even and odd granules, so that the instructions overlap
#pragma unroll
      for (int half = 0; half < granules; half += granules / 2) {
        if (half > 0 && !has_granule(half)) break;
#pragma unroll
        for (int i = half; i < half + granules / 2; ++i) add(i, weights[i], sums[i % 2]);
        load(half, half + granules / 2);
      }
      T totals[4];
#pragma unroll
      for (int i = 0; i < 4; ++i)
        totals[i] = ((sums[0][0][i] + sums[1][0][i]) + (sums[0][1][i] + sums[1][1][i])) * units[i / 2];
      if (is_float && task_.keeps_floats) {
        put(reinterpret_cast<T*>(task_.sums) + place, column, totals);
      } else {
        put(task_.sums + place, column, totals);
      }
    }
  }

  GPUML_DEVICE static void prefetch(const void* line) {
    asm volatile("prefetch.global.L1 [%0];" ::"l"(line));
  }

  template <class Sum, class T>
  GPUML_DEVICE void put(Sum* first_sum, int column, const T (&totals)[4]) const {
    const auto has = [&](int i) {
      return column + i % 2 < task_.columns && first_row_ + i / 2 * Fragment::row_step < task_.rows.count;
    };
    const auto sum = [&](int i) { return first_sum + i % 2 * task_.sum_stride + i / 2 * Fragment::row_step; };
    if (first_ == 0 && !task_.adds) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (has(i)) *sum(i) = totals[i];
      }
    } else if (has(3)) {  // spares each atomic a branch
#pragma unroll
      for (int i = 0; i < 4; ++i) atomicAdd(sum(i), totals[i]);
    } else {
#pragma unroll
      for (int i = 0; i < 3; ++i) {
        if (has(i)) atomicAdd(sum(i), totals[i]);
      }
    }
  }

  const sum_task& task_;
  int first_;
  int first_row_;
};

}  // namespace gpuml::svm::detail
