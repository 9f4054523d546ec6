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

  struct candidate {
    int key;
    int place;
    T value;
  };

  /// Each warp's best, with the key above the place so that one comparison orders both.
  struct election {
    packet<long long, 2> ballots[warps / 2];
    T values[warps];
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
      : problem_(problem), shared_(shared), block_(static_cast<const T*>(problem.arrays.block)),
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
      f_[k] = static_cast<T>(arrays.f[variable] - (second ? problem.status.middle[1] : problem.status.middle[0]));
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
    const unsigned bit = runs % set_threads == threadIdx.x ? 1U << (runs / set_threads * run_length + place % run_length) : 0;
    rises_ = can_rise(a, bound) ? rises_ | bit : rises_ & ~bit;
    falls_ = can_fall(a, bound) ? falls_ | bit : falls_ & ~bit;
  }

  GPUML_DEVICE void load_row(int place, T (&row)[owned]) const {
#pragma unroll
    for (int k = 0; k < owned; k += run_length) {
      // Places past the set belong to no group, so whatever is read for them is never used.
      const auto run = load_packet<run_length>(block_ + place * capacity_ + (place_of(k) < capacity_ ? place_of(k) : 0));
#pragma unroll
      for (int i = 0; i < run_length; ++i) row[k + i] = run.values[i];
    }
  }

  GPUML_DEVICE static int warp_max(int key) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(whole_warp, key);
#else
    return lane_group{warp_size}.max(key);
#endif
  }

  /// The block's best candidate. Its key is `no_key` if there is none.
  GPUML_DEVICE static candidate elect(candidate (&mine)[owned], election& shared) {
#pragma unroll
    for (int span = 1; span < owned; span *= 2) {
#pragma unroll
      for (int k = 0; k < owned; k += 2 * span) mine[k] = mine[k + span].key > mine[k].key ? mine[k + span] : mine[k];
    }
    const unsigned leaders = __ballot_sync(whole_warp, mine[0].key == warp_max(mine[0].key));
    if ((leaders & (0U - leaders)) == 1U << threadIdx.x % warp_size) {
      const unsigned warp = threadIdx.x / warp_size;
      shared.ballots[warp / 2].values[warp % 2] = static_cast<long long>(mine[0].key) << 32 | mine[0].place;
      shared.values[warp] = mine[0].value;
    }
    __syncthreads();
    static_assert(warps == 4);
    const packet<long long, 2> low = shared.ballots[0];
    const packet<long long, 2> high = shared.ballots[1];
    const long long best = greater(greater(low.values[0], low.values[1]), greater(high.values[0], high.values[1]));
    const auto place = static_cast<unsigned>(best);
    return {static_cast<int>(best >> 32), static_cast<int>(place), shared.values[place / (run_length * warp_size) % warps]};
  }

  GPUML_DEVICE static T divide(T a, T b) {
    if constexpr (std::is_same_v<T, float>) {
      return __fdividef(a, b);
    } else {
      // A step of a slightly wrong length is still a valid step.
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
    candidate mine[owned];
#pragma unroll
    for (int k = 0; k < owned; ++k) mine[k] = {((rises_ & members) >> k & 1U) != 0 ? order_key(f_[k]) : no_key, place_of(k), f_[k]};
    const candidate i = elect(mine, shared_.rising);
    T row_i[owned];
    load_row(i.place, row_i);
    store_last_step();

    const T diagonal_i = shared_.diagonal[i.place];
    const unsigned partners = i.key != no_key ? falls_ & members : 0;
#pragma unroll
    for (int k = 0; k < owned; ++k) {
      const T violation = i.value - f_[k];
      const T ideal = divide(violation, curvature(diagonal_i, diagonal_[k], row_i[k]));
      mine[k] = {(partners >> k & 1U) != 0 && violation > tolerance ? order_key(violation * ideal) : no_key, place_of(k), ideal};
    }
    const candidate j = elect(mine, shared_.falling);
    if (j.key == no_key) return false;
    T row_j[owned];
    load_row(j.place, row_j);

    double a_i = shared_.a[i.place];
    double a_j = shared_.a[j.place];
    const auto moved = static_cast<T>(take_step(j.value, a_i, shared_.bounds[i.place], a_j, shared_.bounds[j.place]));
    classify(i.place, a_i, shared_.bounds[i.place]);
    classify(j.place, a_j, shared_.bounds[j.place]);
    unstored_place_ = threadIdx.x == 0 ? i.place : j.place;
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
GPUML_KERNEL void __launch_bounds__(set_threads) solve_sets_kernel(const __grid_constant__ solver_batch batch) {
  __shared__ typename gpu_set_solver<T>::storage shared;
  const solver_state problem{batch, blockIdx.x};
  if (problem.status.set_size > 0) gpu_set_solver<T>{problem, shared}.run(batch);
}

template <std::same_as<gpu_queue> Queue>
void solve_sets(const Queue& queue, const solver_batch& batch) {
  queue.launch(batch.doubles ? solve_sets_kernel<double> : solve_sets_kernel<float>, {batch.count, set_threads}, batch);
}

}  // namespace GPUML_ABI
}  // namespace gpuml::svm::detail
