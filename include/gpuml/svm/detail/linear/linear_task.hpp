// What the linear solver's passes work on. Each pass runs a task for each of several problems, in parts.
//
// The solver is the proximal point method on the dual, after Yan and Li, "An efficient augmented Lagrangian
// method for support vector machine" (2020). For a *centre* a and a step size sigma, the weights w and the
// biases b give the residuals r = target - Xw - b, and the *trial* variables clip(a + sigma r). Newton's
// method finds the w and b at which the gradient w - X'trial is zero and the trial is feasible. That is the
// next centre.
#pragma once

#include <gpuml/svm/detail/train/dual_problem.hpp>
#include <gpuml/svm/detail/tuning.hpp>

namespace gpuml::svm::detail {

inline bool is_narrow(index_t features) { return features <= tuning::factorised_features; }

struct linear_arrays {
  int variables;
  int groups;
  int features;
  int copies;  ///< Of `cells`.
  int grams;

  // For each variable.
  int* rows;  ///< And predicted rows.
  double* bounds;
  double* residuals;
  double* centre;
  double* trial;
  /// And predicted rows. In turn: the trial's last change, the rows times the direction, and the dual's
  /// residuals.
  double* work;

  int* lists[2];  ///< The variables that changed, and those that are free.
  int* list_sizes;

  // For each feature, and then each group's bias.
  double* weights;
  double* gradient;  ///< The biases' part is on the host.
  double* direction;
  double* cells;  ///< Sums over rows. All zero between their uses.

  // Conjugate gradients.
  double* error;
  double* search;
  double* product;
  double* preconditioner;

  // A factorised system.
  double* panels;
  double* gram;  ///< One a part. All zero between their uses.
  double* system;

  [[nodiscard]] GPUML_INLINE int unknowns() const { return features + groups; }
  [[nodiscard]] GPUML_INLINE int padded() const { return static_cast<int>(round_up(unknowns(), 4)); }
  [[nodiscard]] GPUML_INLINE int bias_of(int variable) const {
    return features + (groups == 2 && variable < variables ? group_of(bounds[variable], 2) : 0);
  }
};

inline constexpr int changed_list = 0;
inline constexpr int free_list = 1;
inline constexpr int gram_panel_rows = 64;

/// Not every pass uses every member.
struct linear_task {
  int id = 0;
  int count = 0;  ///< Of the items that the parts share.
  int parts = 1;
  int first = 0;  ///< Of the items, in their list.
  int copies = 1;
  double step = 0;
  double sigma = 0;
  double factor = 0;
  double scale = 1;  ///< Of `cells`.
  double biases[2] = {};
  double bias_ridges[2] = {};
};

/// What a part reports. The host adds up the sums in order, so results repeat exactly.
struct pass_totals {
  double sums[8] = {};
  double maxima[4] = {-1e300, -1e300, -1e300, -1e300};

  void add(const pass_totals& part) {
    for (int i = 0; i < 8; ++i) sums[i] += part.sums[i];
    for (int i = 0; i < 4; ++i) maxima[i] = greater(maxima[i], part.maxima[i]);
  }
};

struct task_part {
  int number;
  int first;
  int last;
};

/// Runs `Body` on each part. It has `sums` and `maxima`: how many of the totals it sets.
template <class Body>
struct linear_pass {
  Body body;
  const linear_arrays* arrays;
  linear_task only;          ///< A lone task needs no upload.
  const linear_task* tasks;  ///< Else these.
  int parts;
  pass_totals* totals;

  template <class Block>
  GPUML_INLINE void operator()(index_t item, const Block& block) const {
    const linear_task task = tasks != nullptr ? tasks[item / parts] : only;
    const index_t part = item % parts;
    if (part >= task.parts) return;
    const task_part own{static_cast<int>(part), static_cast<int>(part * task.count / task.parts),
                        static_cast<int>((part + 1) * task.count / task.parts)};
    const linear_arrays problem = arrays[task.id];
    pass_totals found;
    body(problem, task, own, block, found);
    GPUML_UNROLL
    for (int i = 0; i < Body::sums; ++i) found.sums[i] = block.sum(found.sums[i]);
    GPUML_UNROLL
    for (int i = 0; i < Body::maxima; ++i) found.maxima[i] = block.max(found.maxima[i]);
    if (Body::sums + Body::maxima > 0 && block.lane == 0) totals[item] = found;
  }
};

template <int Sums = 0, int Maxima = 0>
struct reports {
  static constexpr int sums = Sums;
  static constexpr int maxima = Maxima;
};

// A CPU's part has a copy of the cells to itself. A GPU's blocks share copies, and add in fixed point, so
// that their order leaves no trace.

GPUML_INLINE void add_to_cell(double* cell, double value) {
#ifdef __CUDA_ARCH__
  if (value != 0) atomic_add(reinterpret_cast<index_t*>(cell), __double2ll_rn(value));
#else
  *cell += value;
#endif
}

/// Returns unknown j's sum, and leaves zeros.
GPUML_INLINE double take_cells(const linear_arrays& problem, const linear_task& task, int j) {
  double sum = 0;
  for (index_t copy = 0; copy < task.copies; ++copy) {
    const double cell = problem.cells[copy * problem.unknowns() + j];
#ifdef __CUDA_ARCH__
    sum += static_cast<double>(bit_cast<index_t>(cell));
#else
    sum += cell;
#endif
  }
  for (index_t copy = 0; copy < task.copies; ++copy) problem.cells[copy * problem.unknowns() + j] = 0;
  return sum / task.scale;
}

}  // namespace gpuml::svm::detail
