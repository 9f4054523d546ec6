// The GPU's loop over a working set: one block a problem, with the residuals in registers. A step is a chain
// of two reductions and two reads from the L2 cache, so everything here is arranged to keep that chain short.
#pragma once

#include <gpuml/core/detail/gpu_queue.cuh>
#include <gpuml/svm/detail/tile_endings.cuh>
#include <gpuml/svm/detail/train/set_solver.hpp>

namespace gpuml::svm::detail {

inline constexpr int set_threads = 128;

template <class T>
class gpu_set_solver {
  static constexpr int warps = set_threads / warp_size;
  static constexpr int owned = max_set_size / set_threads;
  static constexpr int run_length = sizeof(unit) / sizeof(T);

  static constexpr int place_mask = max_set_size - 1;

  /// A key holds its place in its low bits, so one integer maximum elects a variable. Each thread also posts
  /// the value that the others will need if it wins.
  struct election {
    packet<int, warps> keys;
    packet<T, run_length> values[max_set_size / run_length];
  };

 public:
  struct storage {
    election rising;
    election falling;
    double a[max_set_size];
    double bounds[max_set_size];
    T diagonal[max_set_size];
  };

  GPUML_DEVICE gpu_set_solver(const solver_state& problem, storage& shared)
      : problem_(problem),
        shared_(shared),
        block_(static_cast<const T*>(problem.arrays.block)),
        capacity_(problem.settings.set_capacity) {
    const solver_arrays& arrays = problem.arrays;
#pragma unroll
    for (int k = 0; k < owned; ++k) {
      const int place = place_of(k);
      const bool present = place < problem.status.set_size;
      const int variable = arrays.set[present ? place : 0];
      const double a = shared.a[place] = arrays.a[variable];
      const double bound = shared.bounds[place] = arrays.bounds[variable];
      const bool second = group_of(bound, problem.settings.groups) == 1;
      f_[k] =
          static_cast<T>(arrays.f[variable] - (second ? problem.status.middle[1] : problem.status.middle[0]));
      diagonal_[k] = shared.diagonal[place] = present ? block_[place * (capacity_ + 1)] : 0;
      members_ |= present ? 1U << (k + (second ? owned : 0)) : 0;
      classify(place, a, bound);
    }
  }

  GPUML_DEVICE void run(const solver_batch& batch) {
    const set_goal goal{problem_};
    const auto tolerance = static_cast<T>(goal.tolerance);
    const int groups = problem_.settings.groups;
    int steps = 0;
    for (int group = 0, idle = 0; idle < groups && steps < goal.steps; group = groups - 1 - group) {
      const bool moved = step(members_ >> (group * owned), tolerance);
      steps += moved ? 1 : 0;
      idle = moved ? 0 : idle + 1;
    }
    __syncthreads();
    store_last_step();
    __syncthreads();
    commit_set(batch, problem_, block_team<set_threads>{}, shared_.a, shared_.diagonal, steps);
  }

 private:
  GPUML_DEVICE static int place_of(int k) {
    return (k / run_length * set_threads + static_cast<int>(threadIdx.x)) * run_length + k % run_length;
  }

  GPUML_DEVICE void classify(int place, double a, double bound) {
    const auto runs = static_cast<unsigned>(place) / run_length;
    const unsigned bit =
        runs % set_threads == threadIdx.x ? 1U << (runs / set_threads * run_length + place % run_length) : 0;
    rises_ = can_rise(a, bound) ? rises_ | bit : rises_ & ~bit;
    falls_ = can_fall(a, bound) ? falls_ | bit : falls_ & ~bit;
  }

  GPUML_DEVICE void load_row(int place, T (&row)[owned]) const {
#pragma unroll
    for (int k = 0; k < owned; k += run_length) {
      // Places past the set belong to no group, so whatever is read for them is never used.
      const auto run =
          load_packet<run_length>(block_ + place * capacity_ + (place_of(k) < capacity_ ? place_of(k) : 0));
#pragma unroll
      for (int i = 0; i < run_length; ++i) row[k + i] = run.values[i];
    }
  }

  GPUML_DEVICE static int with_place(int key, int k) { return (key & ~place_mask) | place_of(k); }

  GPUML_DEVICE static int elect(int key, const T (&values)[owned], election& shared) {
    key = warp_max(key);
#pragma unroll
    for (int k = 0; k < owned; k += run_length) {
      packet<T, run_length> run;
#pragma unroll
      for (int i = 0; i < run_length; ++i) run.values[i] = values[k + i];
      shared.values[k / run_length * set_threads + threadIdx.x] = run;
    }
    if (threadIdx.x % warp_size == 0) shared.keys.values[threadIdx.x / warp_size] = key;
    __syncthreads();
    static_assert(warps == 4);
    const packet<int, warps> all = shared.keys;
    return max(max(all.values[0], all.values[1]), max(all.values[2], all.values[3]));
  }

  GPUML_DEVICE static T posted(const election& shared, int place) {
    return reinterpret_cast<const T*>(shared.values)[place];
  }

  /// The bits of a positive value, which order as it does.
  GPUML_DEVICE static int high_bits(float value) { return __float_as_int(value); }
  GPUML_DEVICE static int high_bits(double value) { return __double2hiint(value); }

  /// Approximate: a step of a slightly wrong length is still a valid step.
  GPUML_DEVICE static T divide(T a, T b) {
    if constexpr (std::is_same_v<T, float>) {
      float inverse = 0;
      asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
      return a * inverse;
    } else {
      double inverse = 0;
      asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(b));
      return a * inverse;
    }
  }

  /// Every thread reads the last step's variables, so they are stored only after the next barrier.
  GPUML_DEVICE void store_last_step() {
    if (threadIdx.x < 2 && unstored_place_ >= 0) shared_.a[unstored_place_] = unstored_a_;
  }

  GPUML_DEVICE bool step(unsigned members, T tolerance) {
    const auto none = static_cast<float>(-infinity());
    const unsigned risers = rises_ & members;
    float highest[2] = {none, none};
#pragma unroll
    for (int k = 0; k < owned; ++k) {
      const float tagged = __int_as_float(with_place(__float_as_int(static_cast<float>(f_[k])), k));
      if ((risers >> k & 1U) != 0) highest[k % 2] = fmaxf(highest[k % 2], tagged);
    }
    const int key_i = elect(order_key(fmaxf(highest[0], highest[1])), f_, shared_.rising);
    const int i = (key_i ^ key_i >> 31) & place_mask;
    T row_i[owned];
    load_row(i, row_i);
    store_last_step();

    const T f_i = posted(shared_.rising, i);
    const T diagonal_i = shared_.diagonal[i];
    const unsigned partners = key_i != order_key(none) ? falls_ & members : 0;
    T ideal[owned];
    int best[2] = {-1, -1};
#pragma unroll
    for (int k = 0; k < owned; ++k) {
      const T violation = f_i - f_[k];
      const bool eligible = (partners >> k & 1U) != 0 && violation > tolerance;
      ideal[k] = divide(violation, curvature(diagonal_i, diagonal_[k], row_i[k]));
      best[k % 2] = max(best[k % 2], with_place(high_bits(violation * ideal[k]), k) | (eligible ? 0 : -1));
    }
    const int key_j = elect(max(best[0], best[1]), ideal, shared_.falling);
    if (key_j < 0) return false;
    const int j = key_j & place_mask;
    T row_j[owned];
    load_row(j, row_j);

    double a_i = shared_.a[i];
    double a_j = shared_.a[j];
    const auto moved =
        static_cast<T>(take_step(posted(shared_.falling, j), a_i, shared_.bounds[i], a_j, shared_.bounds[j]));
    classify(i, a_i, shared_.bounds[i]);
    classify(j, a_j, shared_.bounds[j]);
    unstored_place_ = threadIdx.x == 0 ? i : j;
    unstored_a_ = threadIdx.x == 0 ? a_i : a_j;
#pragma unroll
    for (int k = 0; k < owned; ++k) f_[k] -= moved * (row_i[k] - row_j[k]);
    return true;
  }

  const solver_state& problem_;
  storage& shared_;
  const T* block_;
  int capacity_;
  T f_[owned];
  T diagonal_[owned];
  unsigned members_ = 0;  ///< A bit for each owned place in group 0, then in group 1.
  unsigned rises_ = 0;
  unsigned falls_ = 0;
  int unstored_place_ = -1;
  double unstored_a_ = 0;
};

inline namespace GPUML_ABI {

template <class T>
GPUML_KERNEL void __launch_bounds__(set_threads)
    solve_sets_kernel(const __grid_constant__ solver_batch batch) {
  __shared__ typename gpu_set_solver<T>::storage shared;
  const solver_state problem{batch, blockIdx.x};
  if (problem.status.set_size > 0) gpu_set_solver<T>{problem, shared}.run(batch);
}

template <std::same_as<gpu_queue> Queue>
void solve_sets(const Queue& queue, const solver_batch& batch) {
  queue.launch(batch.doubles ? solve_sets_kernel<double> : solve_sets_kernel<float>,
               {batch.count, set_threads}, batch);
}

}  // namespace GPUML_ABI
}  // namespace gpuml::svm::detail
