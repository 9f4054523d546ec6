// The GPU's loop over a working set: one block a problem. A step is bound by its latency, most of which is
// one read of two kernel rows from the L2 cache. So the warps are specialised: the *searchers* keep the
// residuals in registers, and while they wait for the rows a *keeper* finds how far the two variables move. A
// step also elects the next one's rising variable, which saves a second read for about 2 % more steps.
#pragma once

#include <gpuml/core/detail/gpu_launcher.cuh>
#include <gpuml/svm/detail/tiles/fragment.cuh>
#include <gpuml/svm/detail/train/set_solver.hpp>

namespace gpuml::svm::detail {

template <class T>
class gpu_set_solver {
  static constexpr int searchers = tuning::set_threads;
  static constexpr int warps = searchers / warp_size;
  static constexpr int owned = max_set_size / searchers;
  static constexpr int run_length = sizeof(unit) / sizeof(T);
  static constexpr int place_mask = max_set_size - 1;
  static constexpr float far = 1e38F;

 public:
  static constexpr int threads = searchers + warp_size;

  /// A step has two barriers. The searchers write their part before the first, and the keeper before the
  /// second.
  struct storage {
    /// A key holds its place in its low bits, so one integer maximum elects a variable.
    packet<int, warps> rising_keys;
    packet<int, warps> falling_keys;
    alignas(16) T f[max_set_size];
    alignas(16) T ideal_steps[max_set_size];

    /// For each group. A residual that is held to these cannot win if its variable cannot move.
    alignas(16) float ceilings[2][max_set_size];
    alignas(16) float floors[2][max_set_size];
    T moved;

    alignas(16) T diagonal[max_set_size];

    // The keeper's own.
    double a[max_set_size];
    double bounds[max_set_size];
    float falling_room[max_set_size];  ///< It spares floats a chain of doubles.
  };

  GPUML_DEVICE gpu_set_solver(const solver_state& problem, storage& shared)
      : problem_(problem),
        shared_(shared),
        goal_(problem),
        kernel_block_(static_cast<const T*>(problem.arrays.kernel_block)),
        capacity_(problem.settings.set_capacity),
        groups_(problem.settings.groups) {}

  GPUML_DEVICE void run(const solver_batch& batch) {
    load_set();
    __syncthreads();
    // The shuffle tells the compiler that a warp's number is uniform.
    if (__shfl_sync(whole_warp, threadIdx.x / warp_size, 0) < warps) {
      search();
    } else {
      keep();
    }
    __syncthreads();
    commit_set(batch, problem_, thread_block<threads>{}, shared_.a, shared_.diagonal, steps_);
  }

 private:
  struct election {
    int riser;   ///< For the next step. -1 if there is none.
    int faller;  ///< For this one.
  };

  GPUML_DEVICE static void meet() { asm volatile("barrier.sync 1;" ::: "memory"); }

  GPUML_DEVICE void load_set() const {
    const solver_arrays& arrays = problem_.arrays;
    const int size = problem_.status.set_size;
    struct member {
      double a;
      double bound;
      double f;
      T diagonal;
    };
    const auto read = [&](int place) {
      const int variable = arrays.set[min(place, size - 1)];
      return member{arrays.a[variable], arrays.bounds[variable], arrays.f[variable],
                    kernel_block_[min(place, size - 1) * (capacity_ + 1)]};
    };
    transform_range(thread_block<threads>{}, max_set_size, read, [&](int place, const member& own) {
      const bool present = place < size;
      const double a = shared_.a[place] = own.a;
      const double bound = shared_.bounds[place] = own.bound;
      const double middle =
          group_of(bound, groups_) == 1 ? problem_.status.middle[1] : problem_.status.middle[0];
      shared_.f[place] = static_cast<T>(own.f - middle);
      shared_.diagonal[place] = own.diagonal;
      shared_.ceilings[0][place] = shared_.ceilings[1][place] = -far;
      shared_.floors[0][place] = shared_.floors[1][place] = far;
      if (present && can_rise(a, bound)) shared_.ceilings[group_of(bound, groups_)][place] = far;
      if (present && can_fall(a, bound)) shared_.floors[group_of(bound, groups_)][place] = -far;
      shared_.falling_room[place] = room_to_fall(a, bound);
    });
  }

  /// Rounded down, so that a shorter step cannot reach the bound.
  template <class Real>
  GPUML_DEVICE static Real room(double distance) {
    if constexpr (std::is_same_v<Real, float>) return __double2float_rd(distance);
    return static_cast<Real>(distance);
  }

  GPUML_DEVICE static float room_to_fall(double a, double bound) { return room<float>(a - lower_of(bound)); }

  [[nodiscard]] GPUML_DEVICE int next_group() const { return groups_ - 1 - group_; }

  /// The first riser that finds no partner was elected before the last step, so each group gets another try.
  GPUML_DEVICE bool goes_on(const election& last) {
    steps_ += last.faller >= 0 ? 1 : 0;
    idle_ = last.faller >= 0 ? 0 : idle_ + 1;
    group_ = next_group();
    return idle_ <= groups_ && steps_ < goal_.steps;
  }

  GPUML_DEVICE static int largest(const packet<int, warps> keys) {
    int key = keys.values[0];
#pragma unroll
    for (int i = 1; i < warps; ++i) key = max(key, keys.values[i]);
    return key;
  }

  [[nodiscard]] GPUML_DEVICE election await_election() const {
    meet();
    const int rising = largest(shared_.rising_keys);
    const int falling = largest(shared_.falling_keys);
    return {rising > order_key(-far / 2) ? (rising ^ rising >> 31) & place_mask : -1,
            falling > place_mask ? falling & place_mask : -1};
  }

  GPUML_DEVICE void publish(int i, const election& won, T moved, bool stops_i, bool stops_j) const {
    shared_.moved = moved;
    if (i >= 0) shared_.ceilings[group_][i] = stops_i ? -far : far;
    if (won.faller >= 0) {
      shared_.floors[group_][i] = -far;
      shared_.floors[group_][won.faller] = stops_j ? far : -far;
      shared_.ceilings[group_][won.faller] = far;
    }
    if (won.riser >= 0) shared_.ceilings[next_group()][won.riser] = -far;  // not twice in a row
  }

  /// The searchers wait only for what their own type can decide. The variables move in double while they
  /// search.
  GPUML_DEVICE void keep() {
    const bool writes = threadIdx.x == searchers;
    const auto relaxation = static_cast<T>(goal_.relaxation);
    double a_i = 0;
    double bound_i = 0;
    T room_i = 0;
    for (int i = -1;;) {
      const election won = await_election();
      const int j = max(won.faller, 0);
      T room_j = shared_.falling_room[j];
      if constexpr (std::is_same_v<T, double>) room_j = shared_.a[j] - lower_of(shared_.bounds[j]);
      const T moved =
          won.faller >= 0 ? lesser<T>(relaxation * shared_.ideal_steps[j], lesser(room_i, room_j)) : 0;
      const bool stops_i = won.faller >= 0 && moved == room_i;
      const bool stops_j = moved == room_j;
      if (writes) publish(i, won, moved, stops_i, stops_j);
      __syncwarp();
      meet();

      if (won.faller >= 0) {
        double a_j = shared_.a[j];
        const double bound_j = shared_.bounds[j];
        take_step(stops_i || stops_j ? infinity() : moved, a_i, bound_i, a_j, bound_j);
        __syncwarp();
        if (writes) {
          shared_.a[i] = a_i;
          shared_.a[j] = a_j;
          shared_.falling_room[i] = room_to_fall(a_i, bound_i);
          shared_.falling_room[j] = room_to_fall(a_j, bound_j);
        }
        __syncwarp();
      }
      if (!goes_on(won)) break;
      i = won.riser;
      a_i = shared_.a[max(i, 0)];
      bound_i = shared_.bounds[max(i, 0)];
      room_i = room<T>(upper_of(bound_i) - a_i);
    }
  }

  GPUML_DEVICE static int place_of(int k) {
    return (k / run_length * searchers + thread_index()) * run_length + k % run_length;
  }

  /// This thread's part of an array over the set.
  template <class Value>
  GPUML_DEVICE static void read_own(const Value* all, Value (&own)[owned]) {
#pragma unroll
    for (int k = 0; k < owned; k += run_length) unpack(all + place_of(k), own + k);
  }

  template <class Value>
  GPUML_DEVICE static void unpack(const Value* from, Value* to) {
    const auto run = load_packet<run_length>(from);
#pragma unroll
    for (int i = 0; i < run_length; ++i) to[i] = run.values[i];
  }

  GPUML_DEVICE static void write_own(const T (&own)[owned], T* all) {
#pragma unroll
    for (int k = 0; k < owned; k += run_length) {
      packet<T, run_length> run;
#pragma unroll
      for (int i = 0; i < run_length; ++i) run.values[i] = own[k + i];
      *reinterpret_cast<packet<T, run_length>*>(all + place_of(k)) = run;
    }
  }

  GPUML_DEVICE static int with_place(int key, int k) { return (key & ~place_mask) | place_of(k); }

  /// The bits of a positive value, which order as it does.
  GPUML_DEVICE static int high_bits(float value) { return __float_as_int(value); }
  GPUML_DEVICE static int high_bits(double value) { return __double2hiint(value); }

  GPUML_DEVICE static float raised(float f, float floor) { return fmaxf(f, floor); }
  GPUML_DEVICE static double raised(double f, float floor) { return floor < 0 ? f : infinity(); }

  /// Approximate: a step of a slightly wrong length is still a valid step.
  GPUML_DEVICE static float inverse(float value) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
  }

  GPUML_DEVICE static double inverse(double value) {
    asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(value));
    return value;
  }

  GPUML_DEVICE void search() {
    const auto tolerance = static_cast<T>(goal_.tolerance);
    const T* block = kernel_block_;
    __builtin_assume(__isGlobal(block));
    // What is read for places past the set is never used.
    const char* runs[owned / run_length];
#pragma unroll
    for (int k = 0; k < owned; k += run_length)
      runs[k / run_length] =
          reinterpret_cast<const char*>(block + (place_of(k) < capacity_ ? place_of(k) : 0));
    const auto read_row = [&, row_bytes = static_cast<unsigned>(capacity_ * sizeof(T))](unsigned place,
                                                                                        T(&row)[owned]) {
#pragma unroll
      for (int k = 0; k < owned; k += run_length)
        unpack(reinterpret_cast<const T*>(runs[k / run_length] + std::uint64_t{place} * row_bytes), row + k);
    };
    T f[owned];
    T diagonal[owned];
    read_own(shared_.f, f);
    read_own(shared_.diagonal, diagonal);

    int i = 0;
    T f_i = -far;
    T diagonal_i = 0;
    T row_i[owned] = {};
    float ceilings[owned];
    float floors[owned];
    read_own(shared_.ceilings[next_group()], ceilings);
    read_own(shared_.floors[group_], floors);
    for (bool more = true; more;) {
      T ideal[owned];
      float highest = -far;
      int best = 0;
#pragma unroll
      for (int k = 0; k < owned; ++k) {
        const T violation = f_i - raised(f[k], floors[k]);
        ideal[k] = violation * inverse(curvature(diagonal_i, diagonal[k], row_i[k]));
        best = max(best, with_place(high_bits(violation > tolerance ? violation * ideal[k] : 0), k));
        const float rising = fminf(static_cast<float>(f[k]), ceilings[k]);
        highest = fmaxf(highest, __int_as_float(with_place(__float_as_int(rising), k)));
      }
      write_own(f, shared_.f);
      write_own(ideal, shared_.ideal_steps);
      const int rising_key = warp_max(order_key(highest));
      const int falling_key = warp_max(best);
      if (threadIdx.x % warp_size == 0) {
        shared_.rising_keys.values[threadIdx.x / warp_size] = rising_key;
        shared_.falling_keys.values[threadIdx.x / warp_size] = falling_key;
      }

      const election won = await_election();
      const int j = max(won.faller, 0);
      const int next = max(won.riser, 0);
      T row_j[owned];
      T next_row[owned];
      read_row(j, row_j);
      read_row(next, next_row);
      const T pull_i = block[i * capacity_ + next];
      const T pull_j = block[j * capacity_ + next];
      f_i = won.riser >= 0 ? shared_.f[next] : static_cast<T>(-infinity());
      diagonal_i = shared_.diagonal[next];

      more = goes_on(won);

      meet();
      const T moved = shared_.moved;
      read_own(shared_.ceilings[next_group()], ceilings);
      read_own(shared_.floors[group_], floors);
      f_i -= moved * (pull_i - pull_j);
#pragma unroll
      for (int k = 0; k < owned; ++k) {
        f[k] -= moved * (row_i[k] - row_j[k]);
        row_i[k] = next_row[k];
      }
      i = next;
    }
  }

  const solver_state& problem_;
  storage& shared_;
  set_goal goal_;
  const T* kernel_block_;
  int capacity_;
  int groups_;
  int group_ = 0;
  int steps_ = 0;
  int idle_ = -1;  ///< The first step has no riser.
};

inline namespace GPUML_ABI {

template <class Solver>
GPUML_KERNEL void __launch_bounds__(Solver::threads)
    solve_sets_kernel(const __grid_constant__ solver_batch batch) {
  extern __shared__ __align__(32) std::byte set_memory[];
  const solver_state problem{batch, blockIdx.x};
  if (problem.status.has_new_set)
    Solver{problem, *reinterpret_cast<typename Solver::storage*>(set_memory)}.run(batch);
}

template <std::same_as<gpu_launcher> Launcher>
void solve_sets(const Launcher& launcher, const solver_batch& batch) {
  using of_floats = gpu_set_solver<float>;
  using of_doubles = gpu_set_solver<double>;
  const std::size_t bytes = batch.doubles ? sizeof(of_doubles::storage) : sizeof(of_floats::storage);
  launcher.launch(batch.doubles ? solve_sets_kernel<of_doubles> : solve_sets_kernel<of_floats>,
                  {batch.count, of_floats::threads, bytes}, batch);
}

}  // namespace GPUML_ABI
}  // namespace gpuml::svm::detail
