// Optimises over a working set by SMO with second-order selection (Fan, Chen and Lin, 2005): the rules that
// both executors share, and the CPU's loop. Residuals are taken relative to their group's middle and kept in
// the block's type; the variables stay in double, so the constraints hold exactly.
#pragma once

#include <gpuml/core/detail/cpu_launcher.hpp>
#include <gpuml/svm/detail/train/solver_state.hpp>

namespace gpuml::svm::detail {

/// The fewer of the active variables are outside a set, the further it is solved, and the less it overshoots.
struct set_goal {
  double tolerance;
  int steps;
  double relaxation;  ///< Steps go this many times as far as the minimum along them.

  GPUML_INLINE explicit set_goal(const solver_state& problem) {
    const solver_status& status = problem.status;
    const double outside = 1 - static_cast<double>(status.set_size) / status.active;
    tolerance =
        greater(0.7 * problem.wanted_gap(), status.gap * greater(2e-3, tuning::set_gap_share * outside));
    steps = static_cast<int>(lesser<index_t>(problem.settings.max_steps - status.steps,
                                             outside < 0.5 ? 4096 : int{tuning::set_steps}));
    relaxation =
        1 + greater(tuning::least_overshoot * outside * outside, tuning::overshoot * status.momentum);
  }
};

/// The second derivative along a step. An indefinite kernel gets LIBSVM's small positive stand-in.
template <class T>
GPUML_INLINE T curvature(T diagonal_i, T diagonal_j, T cross) {
  const T value = (diagonal_i + diagonal_j) - 2 * cross;
  constexpr auto least = static_cast<T>(1e-12);
  return select(value > least, value, least);
}

/// Moves up to `ideal` from j to i, landing exactly on a bound that is reached. Returns the amount.
GPUML_INLINE double take_step(double ideal, double& a_i, double bound_i, double& a_j, double bound_j) {
  const double room_i = upper_of(bound_i) - a_i;
  const double room_j = a_j - lower_of(bound_j);
  const double step = lesser(ideal, lesser(room_i, room_j));
  // A step below the rounded room is at most the true room, so the sum cannot round past the bound.
  a_i = step == room_i ? upper_of(bound_i) : a_i + step;
  a_j = step == room_j ? lower_of(bound_j) : a_j - step;
  return step;
}

/// Stores the set's new variables, and orders the update for those that changed. `a` becomes the changes.
template <class T, class Block>
GPUML_INLINE void commit_set(const solver_batch& batch, const solver_state& problem, const Block& block,
                             double* a, const T* diagonal, int steps) {
  const solver_arrays& arrays = problem.arrays;
  const int size = problem.status.set_size;
  struct member {
    int variable;
    double a;
    double bound;
  };
  const auto read = [&] GPUML_INLINE_LAMBDA(int i) {
    const int variable = arrays.set[i];
    return member{variable, arrays.a[variable], arrays.bounds[variable]};
  };
  double largest = 0;
  variable_counts gained;
  transform_range(block, size, read, [&, all = arrays.a] GPUML_INLINE_LAMBDA(int i, const member& earlier) {
    gained.move(earlier.a, a[i], earlier.bound);
    all[earlier.variable] = a[i];
    a[i] -= earlier.a;
    largest = is_finite(diagonal[i]) ? greater<double>(largest, math::abs(diagonal[i])) : infinity();
  });
  largest = block.max(largest);
  gained = gained.summed(block);
  const change_totals changed =
      problem.list_changes(block, size, arrays.set_rows, [&] GPUML_INLINE_LAMBDA(int i) { return a[i]; });
  if (block.lane != 0) return;
  problem.order_update(batch, 0, changed.count);
  solver_status& status = batch.status[problem.id];
  status.steps += steps;
  status.counts.add(gained);
  status.note(changed);
  status.stalled = changed.count == 0;
  status.overflowed |= !is_finite(largest);
  status.largest_value = greater(status.largest_value, largest);
}

template <class T>
class cpu_set_solver {
 public:
  GPUML_ALWAYS_INLINE explicit cpu_set_solver(const solver_state& problem)
      : problem_(problem), size_(problem.status.set_size) {
    const solver_arrays& arrays = problem.arrays;
    for (int i = 0; i < size_; ++i) {
      a_[i] = arrays.a[arrays.set[i]];
      bounds_[i] = arrays.bounds[arrays.set[i]];
      f_[i] = static_cast<T>(arrays.f[arrays.set[i]] -
                             problem.status.middle[group_of(bounds_[i], problem.settings.groups)]);
      diagonal_[i] = row(i)[i];
      classify(i);
    }
  }

  GPUML_ALWAYS_INLINE void run(const solver_batch& batch) {
    const set_goal goal{problem_};
    const int groups = problem_.settings.groups;
    int steps = 0;
    for (int group = 0, idle = 0; idle < groups && steps < goal.steps; group = groups - 1 - group) {
      const bool moved = step(group, static_cast<T>(goal.tolerance), goal.relaxation);
      steps += moved ? 1 : 0;
      idle = moved ? 0 : idle + 1;
    }
    commit_set(batch, problem_, single_thread{}, a_, diagonal_, steps);
  }

 private:
  [[nodiscard]] GPUML_ALWAYS_INLINE const T* row(index_t i) const {
    return static_cast<const T*>(problem_.arrays.kernel_block) + i * problem_.settings.set_capacity;
  }

  GPUML_ALWAYS_INLINE void classify(int i) {
    const int group = group_of(bounds_[i], problem_.settings.groups);
    rises_[i] = can_rise(a_[i], bounds_[i]) ? group : -1;
    falls_[i] = can_fall(a_[i], bounds_[i]) ? group : -1;
  }

  /// The first place of the largest key, or -1 if there is no key.
  template <class Key>
  GPUML_ALWAYS_INLINE int best(const Key& key_of) {
    const int size = size_;
    int keys[max_set_size];
    int largest = no_key;
    for (int i = 0; i < size; ++i) largest = greater(largest, keys[i] = key_of(i));
    int first = size;
    for (int i = 0; i < size; ++i) first = lesser(first, keys[i] == largest ? i : size);
    return largest == no_key ? -1 : first;
  }

  GPUML_ALWAYS_INLINE static int key_if(bool eligible, T value) {
    const int mask = -static_cast<int>(eligible);
    return (order_key(value) & mask) | (no_key & ~mask);
  }

  GPUML_ALWAYS_INLINE bool step(int group, T tolerance, double relaxation) {
    const int i = best([&] GPUML_INLINE_LAMBDA(int k) { return key_if(rises_[k] == group, f_[k]); });
    if (i < 0) return false;
    const T* __restrict row_i = row(i);
    const T f_i = f_[i];
    const T diagonal_i = diagonal_[i];
    const int j = best([&] GPUML_INLINE_LAMBDA(int k) {
      const T violation = f_i - f_[k];
      const int conditions = static_cast<int>(falls_[k] == group) & static_cast<int>(violation > tolerance);
      return key_if(conditions != 0, violation * (violation / curvature(diagonal_i, diagonal_[k], row_i[k])));
    });
    if (j < 0) return false;
    const T ideal = (f_i - f_[j]) / curvature(diagonal_i, diagonal_[j], row_i[j]);
    const auto moved = static_cast<T>(take_step(relaxation * ideal, a_[i], bounds_[i], a_[j], bounds_[j]));
    const T* __restrict row_j = row(j);
    for (int k = 0, size = size_; k < size; ++k) f_[k] -= moved * (row_i[k] - row_j[k]);
    classify(i);
    classify(j);
    return true;
  }

  const solver_state& problem_;
  int size_;
  alignas(64) T f_[max_set_size];
  T diagonal_[max_set_size];
  int rises_[max_set_size];  ///< The variable's group if it can rise, else -1.
  int falls_[max_set_size];
  double a_[max_set_size];
  double bounds_[max_set_size];
};

inline void solve_sets(const cpu_launcher& launcher, const solver_batch& batch) {
  launcher.for_each_block(batch.count, [&] GPUML_INLINE_LAMBDA(index_t place, single_thread /*block*/) {
    const solver_state problem{batch, place};
    if (!problem.status.has_new_set) return;
    if (batch.doubles) {
      cpu_set_solver<double>{problem}.run(batch);
    } else {
      cpu_set_solver<float>{problem}.run(batch);
    }
  });
}

}  // namespace gpuml::svm::detail
