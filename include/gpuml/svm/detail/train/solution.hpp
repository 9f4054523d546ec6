// A solved dual_problem, in LIBSVM's terms.
#pragma once

#include <gpuml/svm/detail/train/formulations.hpp>

namespace gpuml::svm::detail {

/// The decision function is `(Ka - offset) / scale`.
class solution {
 public:
  solution(thread_pool& threads, const dual_problem& problem, model_type type)
      : threads_(threads),
        problem_(problem),
        twins_(is_regression(type) ? problem.variables / 2 : 0),
        rows_(problem.variables - twins_),
        runs_(ceil_div(rows_, run_rows)) {
    threads.run(std::ssize(runs_), [&](index_t run) { runs_[run] = tally(run); });
    for (const tallies& run : runs_) all_.add(run);
    offset_ = -level(0);
    if (problem.groups == 1) return;
    half_distance_ = (level(1) + offset_) / 2;
    offset_ -= half_distance_;
    if (type != model_type::nu_svc) return;
    scale_ = half_distance_;
    require(is_finite(1 / (scale_ * scale_)),
            "nu-SVC finds no margin between two classes at this nu: raise nu, or use C-SVC");
  }

  [[nodiscard]] double scale() const { return scale_; }

  /// The decision value of the problem's i-th row.
  [[nodiscard]] double at(int i) const {
    return ((i < problem_.variables ? problem_.targets[i] : 0) - problem_.f[i] - offset_) / scale_;
  }

  [[nodiscard]] problem_report report(const formulation& form, const row_targets& data) const {
    problem_report made{.objective = all_.objective / (scale_ * scale_),
                        .rho = offset_ / scale_,
                        .iterations = problem_.steps,
                        .converged = problem_.outcome == outcome::converged,
                        .bounded_vectors = all_.bounded};
    require(is_finite(made.objective) && is_finite(made.rho),
            "the solution overflows a double: scale the data, or lower C");
    list_vectors(made);
    const auto cost = [&](int variable) { return cost_of(form, data.y[problem_.rows[variable]]); };
    if (form.type == model_type::epsilon_svr ||
        (form.type == model_type::c_svc && cost(0) == cost(rows_ - 1)))
      made.equivalent = all_.size / all_.capacity;
    if (form.type == model_type::nu_svc) made.equivalent = 1 / scale_;
    if (form.type == model_type::nu_svr) made.equivalent = -half_distance_;
    return made;
  }

 private:
  static constexpr index_t run_rows = 1 << 15;

  struct tallies {
    index_t vectors = 0;
    index_t bounded = 0;
    double size = 0;
    double capacity = 0;
    double objective = 0;
    double free[2] = {};
    double free_residuals[2] = {};

    void add(const tallies& more) {
      vectors += more.vectors;
      bounded += more.bounded;
      size += more.size;
      capacity += more.capacity;
      objective += more.objective;
      for (int group = 0; group < 2; ++group) {
        free[group] += more.free[group];
        free_residuals[group] += more.free_residuals[group];
      }
    }
  };

  [[nodiscard]] GPUML_ALWAYS_INLINE double alpha(const double* a, index_t row) const {
    return a[row] + (twins_ > 0 ? a[twins_ + row] : 0);
  }

  [[nodiscard]] tallies tally(index_t run) const {
    return optimised([&, a = problem_.a.data(), bounds = problem_.bounds.data(), f = problem_.f.data(),
                      targets = problem_.targets.data()] GPUML_INLINE_LAMBDA() {
      tallies found;
      for (index_t row = run * run_rows; row < lesser<index_t>(rows_, (run + 1) * run_rows); ++row) {
        const double size = math::abs(alpha(a, row));
        found.vectors += size > 0 ? 1 : 0;
        found.bounded += size >= math::abs(bounds[row]) ? 1 : 0;
        found.size += size;
        found.capacity += math::abs(bounds[row]);
        for (index_t i = row; i < problem_.variables; i += rows_) {
          found.objective -= a[i] * (f[i] + targets[i]) / 2;
          if (!is_free(a[i], bounds[i])) continue;
          ++found.free[group_of(bounds[i], problem_.groups)];
          found.free_residuals[group_of(bounds[i], problem_.groups)] += f[i];
        }
      }
      return found;
    });
  }

  /// The residual that a group's free variables share, or the middle of the range that its bounds allow.
  [[nodiscard]] double level(int group) const {
    if (all_.free[group] > 0) return all_.free_residuals[group] / all_.free[group];
    double highest = -infinity();
    double lowest = infinity();
    for (int i = 0; i < problem_.variables; ++i) {
      const double bound = problem_.bounds[i];
      if (group_of(bound, problem_.groups) != group) continue;
      if (can_rise(problem_.a[i], bound)) highest = greater(highest, problem_.f[i]);
      if (can_fall(problem_.a[i], bound)) lowest = lesser(lowest, problem_.f[i]);
    }
    return is_finite(highest) && is_finite(lowest) ? (highest + lowest) / 2
           : is_finite(highest)                    ? highest
                                                   : lowest;
  }

  void list_vectors(problem_report& made) const {
    made.rows.resize(all_.vectors);
    made.alphas.resize(all_.vectors);
    std::vector<index_t> starts{0};
    for (const tallies& run : runs_) starts.push_back(starts.back() + run.vectors);
    threads_.run(std::ssize(runs_), [&](index_t run) {
      // No branch could predict which rows are support vectors.
      optimised([&, a = problem_.a.data(), from = problem_.rows.data(), rows = made.rows.data(),
                 alphas = made.alphas.data(), first = starts[run], last = starts[run + 1]]
                GPUML_INLINE_LAMBDA() {
                  for (index_t row = run * run_rows, next = first; next < last; ++row) {
                    const double value = alphas[next] = alpha(a, row);
                    rows[next] = from[row];
                    next += math::abs(value) > 0 ? 1 : 0;
                  }
                });
    });
  }

  thread_pool& threads_;
  const dual_problem& problem_;
  int twins_;  ///< A regression has two variables a row, this far apart.
  int rows_;
  std::vector<tallies> runs_;
  tallies all_;
  double offset_ = 0;
  double scale_ = 1;
  double half_distance_ = 0;  ///< The nu types: half of the distance between the groups' levels.
};

}  // namespace gpuml::svm::detail
