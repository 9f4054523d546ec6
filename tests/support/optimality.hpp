// Judges a trained C-SVC or epsilon-SVR model by the optimality conditions, from its decision values alone.
#pragma once

#include <gpuml/svm/training.hpp>

#include <algorithm>
#include <cmath>

namespace gpuml::testing {

struct optimality {
  double gap = 0;        ///< LIBSVM's stopping measure, at its worst over the pairs. Infinite if infeasible.
  double objective = 0;  ///< Summed over the pairs.
};

class pair_conditions {
 public:
  /// One dual variable `a`, with its sign, between 0 and `bound`. `sum` is its row's weighted kernel sum.
  void add(double a, double bound, double target, double sum) {
    if (a < std::max(bound, 0.)) highest_ = std::max(highest_, target - sum);
    if (a > std::min(bound, 0.)) lowest_ = std::min(lowest_, target - sum);
    feasible_ &= a >= std::min(bound, 0.) && a <= std::max(bound, 0.);
    total_ += a;
    size_ += std::abs(a);
    objective_ += a * (sum / 2 - target);
  }

  void add_to(optimality& all) const {
    all.gap =
        std::max(all.gap, feasible_ && std::abs(total_) <= 1e-10 * size_ ? highest_ - lowest_ : HUGE_VAL);
    all.objective += objective_;
  }

 private:
  double highest_ = -HUGE_VAL;
  double lowest_ = HUGE_VAL;
  double total_ = 0;
  double size_ = 0;
  double objective_ = 0;
  bool feasible_ = true;
};

/// `decisions` are the model's on the training rows. Class weights must be folded into `weights`.
template <class Kernel>
optimality optimality_of(const svm::trained<Kernel>& result, const svm::formulation& form,
                         const std::vector<double>& y, const std::vector<double>& weights,
                         const std::vector<double>& decisions) {
  const auto& model = result.model;
  const index_t vectors = model.vector_count();
  const index_t pairs = model.decision_count();
  std::vector<index_t> place(y.size(), -1);
  for (index_t i = 0; i < vectors; ++i) place[result.report.support_vectors[i]] = i;

  const auto judge = [&](index_t i, index_t j, index_t pair) {
    pair_conditions conditions;
    for (index_t row = 0; row < std::ssize(y); ++row) {
      const auto coefficient = [&](index_t run) {
        return place[row] < 0 ? 0 : model.coefficients[run * vectors + place[row]];
      };
      const double c = form.c * (weights.empty() ? 1 : weights[row]);
      const double sum = decisions[row * pairs + pair] + model.rho[pair];
      if (is_regression(form.type)) {
        conditions.add(std::max(coefficient(0), 0.), c, y[row] - form.epsilon, sum);
        conditions.add(std::min(coefficient(0), 0.), -c, y[row] + form.epsilon, sum);
      } else if (y[row] == model.labels[i]) {
        conditions.add(coefficient(j - 1), c, 1, sum);
      } else if (y[row] == model.labels[j]) {
        conditions.add(coefficient(i), -c, -1, sum);
      }
    }
    return conditions;
  };
  optimality all;
  for (index_t i = 0, pair = 0; i < model.class_count(); ++i) {
    for (index_t j = i + 1; j < model.class_count(); ++j) judge(i, j, pair++).add_to(all);
  }
  return all;
}

}  // namespace gpuml::testing
