// A start for a large problem, from the solution for a sample of its variables. Where most support vectors
// end at their bound, SMO would otherwise spend most of its rounds carrying them there.
#pragma once

#include <gpuml/svm/detail/train/dual_problem.hpp>
#include <gpuml/svm/detail/tuning.hpp>

#include <algorithm>

namespace gpuml::svm::detail {

/// It predicts every variable's row. A problem that needs many steps has little use for it, so those are few.
inline dual_problem sample_of(const dual_problem& whole) {
  dual_problem sample;
  for (int i = 0; i < whole.variables; i += tuning::sample_stride) {
    sample.rows.push_back(whole.rows[i]);
    // The whole stride would match the whole problem best, but takes more steps than it saves.
    sample.bounds.push_back(whole.bounds[i] * std::sqrt(tuning::sample_stride));
    sample.targets.push_back(whole.targets[i]);
  }
  sample.variables = static_cast<int>(sample.rows.size());
  sample.predicted = whole.variables;
  sample.kernel = whole.kernel;
  sample.slack = 50;
  sample.max_steps = index_t{4} * sample.variables;
  sample.rows.insert(sample.rows.end(), whole.rows.begin(), whole.rows.begin() + whole.variables);
  sample.a.resize(sample.variables);
  sample.f.resize(sample.rows.size());
  return sample;
}

/// Variables with the highest residuals go to their upper bounds, as many as keep the sum at zero.
inline void start_from_sample(dual_problem& whole, const dual_problem& sample) {
  whole.steps += sample.steps;
  index_t free = 0;
  index_t nonzero = 0;
  for (int i = 0; i < sample.variables; ++i) {
    free += is_free(sample.a[i], sample.bounds[i]) ? 1 : 0;
    nonzero += sample.a[i] != 0 ? 1 : 0;
  }
  if (sample.outcome != outcome::converged || 5 * free > 2 * nonzero) return;

  const auto residual = [&](int i) { return whole.targets[i] + sample.f[sample.variables + i]; };
  // Some of the variables are enough to find the level.
  std::vector<std::pair<double, double>> weights;
  double sum = 0;
  for (int i = 0; i < whole.variables; i += 23) {
    weights.emplace_back(residual(i), math::abs(whole.bounds[i]));
    sum += upper_of(whole.bounds[i]);
  }
  std::ranges::sort(weights);
  auto level = weights.begin();
  while ((sum -= level->second) > 0 && level + 1 != weights.end()) ++level;
  for (int i = 0; i < whole.variables; ++i)
    whole.a[i] = select(residual(i) > level->first, upper_of(whole.bounds[i]), lower_of(whole.bounds[i]));
  const double total = lesser(whole.total(1), whole.total(-1));
  whole.set_total(1, total);
  whole.set_total(-1, total);
  whole.starts_at_zero = false;
}

}  // namespace gpuml::svm::detail
