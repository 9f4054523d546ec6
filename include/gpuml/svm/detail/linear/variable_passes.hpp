// The linear solver's passes over the variables. None of them reads a row.
#pragma once

#include <gpuml/svm/detail/linear/linear_task.hpp>

namespace gpuml::svm::detail {

/// Takes a step along the direction, and finds the new trial. With a `factor`, the old trial becomes the
/// centre.
struct move_trial : reports<7, 2> {
  enum sum : std::uint8_t {
    changed,
    free,
    group_change = free + 2,
    squared_distance = group_change + 2,
    nonzero
  };
  enum maximum : std::uint8_t { largest_change, distance };

  template <class Block>
  GPUML_INLINE void operator()(const linear_arrays& problem, const linear_task& task, const task_part& part,
                               const Block& block, pass_totals& found) const {
    int counts[3] = {};
    for (int i = part.first + block.lane; i < part.last; i += block.size) {
      const double bound = problem.bounds[i];
      const double earlier = problem.trial[i];
      const double centre = task.factor != 0 ? earlier : problem.centre[i];
      const double residual = problem.residuals[i] - task.step * problem.work[i];
      const double trial = within(centre + task.sigma * residual, bound);
      if (task.factor != 0) problem.centre[i] = centre;
      problem.residuals[i] = residual;
      problem.trial[i] = trial;
      problem.work[i] = trial - earlier;
      const bool second = group_of(bound, problem.groups) == 1;
      counts[0] += trial != earlier ? 1 : 0;
      counts[1] += is_free(trial, bound) && !second ? 1 : 0;
      counts[2] += is_free(trial, bound) && second ? 1 : 0;
      found.sums[group_change] += second ? 0 : trial - earlier;
      found.sums[group_change + 1] += second ? trial - earlier : 0;
      found.sums[nonzero] += trial != 0 ? 1 : 0;
      found.sums[squared_distance] += (trial - centre) * (trial - centre);
      found.maxima[largest_change] = greater(found.maxima[largest_change], math::abs(trial - earlier));
      found.maxima[distance] = greater(found.maxima[distance], math::abs(trial - centre));
    }
    GPUML_UNROLL
    for (int i = 0; i < 3; ++i) found.sums[i] = counts[i];
    const int sizes[] = {block.sum(counts[0]), block.sum(counts[1] + counts[2])};
    if (block.lane != 0) return;
    problem.list_sizes[2 * part.number + changed_list] = sizes[0];
    problem.list_sizes[2 * part.number + free_list] = sizes[1];
  }
};

/// Follows `move_trial`, in the same parts.
struct write_lists : reports<> {
  template <class Block>
  GPUML_INLINE void operator()(const linear_arrays& problem, const linear_task& /*task*/,
                               const task_part& part, const Block& block, pass_totals& /*found*/) const {
    int next[2] = {};
    for (int earlier = block.lane; earlier < part.number; earlier += block.size) {
      next[changed_list] += problem.list_sizes[2 * earlier + changed_list];
      next[free_list] += problem.list_sizes[2 * earlier + free_list];
    }
    GPUML_UNROLL
    for (int& start : next) start = block.sum(start);
    for (int i = part.first + block.lane; i - block.lane < part.last; i += block.size) {
      const bool members[] = {i < part.last && problem.work[i] != 0,
                              i < part.last && is_free(problem.trial[i], problem.bounds[i])};
      GPUML_UNROLL
      for (int list = 0; list < 2; ++list) {
        const int place = block.number(members[list], next[list]);
        if (members[list]) problem.lists[list][place] = i;
      }
    }
  }
};

/// What the variables add to the slope along the direction, at `step` and at seven more points, each `factor`
/// times the last.
struct measure_slopes : reports<8> {
  template <class Block>
  GPUML_INLINE void operator()(const linear_arrays& problem, const linear_task& task, const task_part& part,
                               const Block& block, pass_totals& found) const {
    double steps[sums];
    GPUML_UNROLL
    for (int k = 0; k < sums; ++k) steps[k] = k == 0 ? task.sigma * task.step : steps[k - 1] * task.factor;
    for (int i = part.first + block.lane; i < part.last; i += block.size) {
      const double unclipped = problem.centre[i] + task.sigma * problem.residuals[i];
      const double bound = problem.bounds[i];
      const double trial = problem.trial[i];
      const double along = problem.work[i];
      if (within(unclipped - steps[sums - 1] * along, bound) == trial) continue;
      GPUML_UNROLL
      for (int k = 0; k < sums; ++k)
        found.sums[k] += (trial - within(unclipped - steps[k] * along, bound)) * along;
    }
  }
};

/// From the rows times the gradient, finds the trial's residuals in the dual, and each group's extremes.
struct measure_violations : reports<0, 4> {
  template <class Block>
  GPUML_INLINE void operator()(const linear_arrays& problem, const linear_task& task, const task_part& part,
                               const Block& block, pass_totals& found) const {
    for (int i = part.first + block.lane; i < part.last; i += block.size) {
      const double bound = problem.bounds[i];
      const double trial = problem.trial[i];
      const int group = group_of(bound, problem.groups);
      const double f = problem.work[i] +=
          problem.residuals[i] + (group == 1 ? task.biases[1] : task.biases[0]);
      GPUML_UNROLL
      for (int list = 0; list < 4; ++list) {
        if (list / 2 == group && (list % 2 == 0 ? can_rise(trial, bound) : can_fall(trial, bound)))
          found.maxima[list] = greater(found.maxima[list], list % 2 == 0 ? f : -f);
      }
    }
  }
};

}  // namespace gpuml::svm::detail
