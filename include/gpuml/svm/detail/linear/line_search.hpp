// Finds where the slope along a direction crosses zero. It is piecewise linear and rising, and each pass over
// the variables gives it at eight points in a geometric series.
#pragma once

#include <gpuml/svm/detail/linear/variable_passes.hpp>

namespace gpuml::svm::detail {

class line_search {
  static constexpr int points = measure_slopes::sums;

 public:
  /// The slope at 0, and what the weights' norm adds to it for each unit of the step.
  line_search(double slope, double curvature) : slope_(slope), curvature_(curvature), low_{0, slope} {}

  [[nodiscard]] double first() const { return first_; }
  [[nodiscard]] double ratio() const { return ratio_; }
  /// 0 until it is found.
  [[nodiscard]] double step() const { return step_; }

  void take(const pass_totals& slopes) {
    for (int k = 0; k < points; ++k) {
      const double step = first_ * math::pow(ratio_, k);
      if (step >= high_.step) break;
      const point here{step, slope_ + step * curvature_ + slopes.sums[k]};
      // Newton's own step lands on the solution once the free variables are the right ones.
      if (step == 1 && here.slope >= slope_ / 2 && here.slope <= -slope_ / 1000) step_ = 1;
      (here.slope < 0 ? low_ : high_) = here;
    }
    if (step_ > 0) return;
    if (!is_finite(high_.step)) {
      first_ = low_.step * ratio_;
      if (first_ > 1e12) step_ = low_.step;
    } else if (low_.step == 0 && high_.step > 1e-18) {
      first_ = high_.step / math::pow(ratio_, points);
    } else if (low_.step > 0 && high_.step > 1.2 * low_.step) {
      ratio_ = std::pow(high_.step / low_.step, 1. / (points + 1));
      first_ = low_.step * ratio_;
    } else {
      step_ = low_.step + (high_.step - low_.step) * low_.slope / (low_.slope - high_.slope);
      if (!(step_ > 0)) step_ = high_.step;
    }
  }

 private:
  struct point {
    double step;
    double slope;
  };

  double slope_;
  double curvature_;
  point low_;
  point high_{infinity(), 0};
  double first_ = 0x1p-14;
  double ratio_ = 4;
  double step_ = 0;
};

}  // namespace gpuml::svm::detail
