// The end of a round: applies its update, and nominates variables for the next working set.
#pragma once

#include <gpuml/svm/detail/train/solver_state.hpp>

namespace gpuml::svm::detail {

/// Subtracts the update's sums from one bucket's residuals, and finds the bucket's violators.
struct select_candidates {
  solver_batch batch;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t item, const Lanes& lanes) const {
    const auto stride = static_cast<unsigned>(buckets_per_place * batch.max_set);
    const auto bucket = static_cast<int>(static_cast<unsigned>(item) % stride);
    const solver_state problem{batch, static_cast<unsigned>(item) / stride};
    if (problem.status.phase == phase::finished || bucket >= problem.buckets()) return;
    const solver_arrays arrays = problem.arrays;
    const int active = problem.status.active;
    const int splits = batch.update_tasks[problem.id].rows.count > 0 ? batch.splits : 0;
    const int length = (active + problem.buckets() - 1) / problem.buckets();

    violator best[4];
    for (violator& each : best) each = {-infinity(), -1};
    for (int place = bucket * length + lanes.lane; place < lesser(active, (bucket + 1) * length);
         place += lanes.size) {
      const int variable = arrays.active[place];
      double f = arrays.f[variable];
      for (index_t split = 0; split < splits; ++split) f -= arrays.sums[split * active + place];
      arrays.f[variable] = f;
      if (!is_finite(f)) batch.status[problem.id].overflowed = true;
      if (variable >= problem.settings.variables) continue;
      const double bound = arrays.bounds[variable];
      consider(best, {f, variable}, arrays.a[variable], bound, group_of(bound, problem.settings.groups));
    }
    GPUML_UNROLL
    for (int list = 0; list < 4; ++list) {
      if (list >= 2 * problem.settings.groups) break;
      const double value = lanes.max(best[list].value);
      const int variable = lanes.max(best[list].value == value ? best[list].variable : -1);
      if (lanes.lane == 0) problem.violators(list)[bucket] = {value, variable};
    }
  }

 private:
  GPUML_INLINE static void consider(violator (&best)[4], violator candidate, double a, double bound,
                                    int group) {
    GPUML_UNROLL
    for (int list = 0; list < 4; ++list) {
      const double value = list % 2 == 0 ? candidate.value : -candidate.value;
      const bool eligible = list / 2 == group && (list % 2 == 0 ? can_rise(a, bound) : can_fall(a, bound));
      if (eligible && value > best[list].value) best[list] = {value, candidate.variable};
    }
  }
};

}  // namespace gpuml::svm::detail
