// Probability models, fitted to decision values as LIBSVM fits them.
#pragma once

#include <gpuml/svm/model.hpp>

#include <algorithm>
#include <cmath>

namespace gpuml::svm::detail {

/// Platt's sigmoid, by the safeguarded Newton method of Lin, Lin and Weng (2007).
class platt_fit {
 public:
  /// The first `positives` decision values are those of the positive class.
  platt_fit(const std::vector<double>& decisions, index_t positives)
      : decisions_(decisions),
        positives_(static_cast<double>(positives)),
        negatives_(static_cast<double>(std::ssize(decisions) - positives)) {}

  [[nodiscard]] platt_parameters solve() const {
    platt_parameters now{0, std::log((negatives_ + 1) / (positives_ + 1))};
    double value = loss(now);
    for (int round = 0; round < 100; ++round) {
      const auto [gradient, direction] = newton_step(now);
      if (std::abs(gradient.a) < 1e-5 && std::abs(gradient.b) < 1e-5) break;
      const double slope = gradient.a * direction.a + gradient.b * direction.b;
      for (int halvings = 0;; ++halvings) {
        const double step = std::ldexp(1., -halvings);
        if (step < 1e-10) return now;
        const platt_parameters next{now.a + step * direction.a, now.b + step * direction.b};
        const double next_value = loss(next);
        if (next_value < value + 1e-4 * step * slope) {
          now = next;
          value = next_value;
          break;
        }
      }
    }
    return now;
  }

 private:
  /// Short of 0 and 1, so that separable data does not drive the slope to infinity.
  [[nodiscard]] double target(std::size_t i) const {
    return static_cast<double>(i) < positives_ ? (positives_ + 1) / (positives_ + 2) : 1 / (negatives_ + 2);
  }

  [[nodiscard]] double loss(const platt_parameters& at) const {
    double sum = 0;
    for (std::size_t i = 0; i < decisions_.size(); ++i) {
      const double z = at.a * decisions_[i] + at.b;
      sum += target(i) * z - std::min(z, 0.) + std::log1p(std::exp(-std::abs(z)));
    }
    return sum;
  }

  [[nodiscard]] std::pair<platt_parameters, platt_parameters> newton_step(const platt_parameters& at) const {
    platt_parameters gradient;
    double aa = 1e-12;
    double bb = 1e-12;
    double ab = 0;
    for (std::size_t i = 0; i < decisions_.size(); ++i) {
      const double x = decisions_[i];
      const double p = 1 / (1 + std::exp(at.a * x + at.b));
      aa += x * x * p * (1 - p);
      ab += x * p * (1 - p);
      bb += p * (1 - p);
      gradient.a += x * (target(i) - p);
      gradient.b += target(i) - p;
    }
    const double determinant = aa * bb - ab * ab;
    return {gradient,
            {(ab * gradient.b - bb * gradient.a) / determinant,
             (ab * gradient.a - aa * gradient.b) / determinant}};
  }

  const std::vector<double>& decisions_;
  double positives_;
  double negatives_;
};

/// The mean absolute residual, without those beyond five standard deviations of a Laplace distribution.
inline double laplace_scale(const std::vector<double>& residuals) {
  double scale = infinity();
  for (int pass = 0; pass < 2; ++pass) {
    double sum = 0;
    double count = 0;
    for (const double residual : residuals) {
      if (std::abs(residual) > 5 * std::sqrt(2.) * scale) continue;
      sum += std::abs(residual);
      ++count;
    }
    scale = sum / count;
  }
  return scale;
}

/// The midpoints of five bins of equal count on each side of zero. Empty if a side has too few values.
inline std::vector<double> density_marks(std::vector<double> decisions) {
  constexpr index_t bins = density_mark_count / 2;
  std::ranges::sort(decisions);
  const index_t negatives = std::ranges::lower_bound(decisions, 0.) - decisions.begin();
  const index_t positives = std::ssize(decisions) - negatives;
  if (negatives < bins || positives < bins) return {};
  const auto edge = [&](index_t i) {
    if (i == bins) return 0.;
    return i < bins ? decisions[i * negatives / bins]
                    : decisions[negatives - 1 + (i - bins) * positives / bins];
  };
  std::vector<double> marks(density_mark_count);
  for (index_t i = 0; i < density_mark_count; ++i) marks[i] = (edge(i) + edge(i + 1)) / 2;
  return marks;
}

}  // namespace gpuml::svm::detail
