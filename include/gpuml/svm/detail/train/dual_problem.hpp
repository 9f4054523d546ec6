// The one optimisation problem behind all five SVM types, after Chang and Lin, "LIBSVM: a library for support
// vector machines". With each variable's sign folded in (a = y alpha), it is
//
//   minimise  a'Ka / 2 - target'a   subject to  each a between 0 and its signed bound,  and  sum(a) constant.
//
// The nu types keep the sum constant within each sign. The residual f = target - Ka is the negated gradient.
// Moving weight from j to i helps while f[i] > f[j]; the largest such difference is the gap.
#pragma once

#include <gpuml/core/math.hpp>

#include <functional>
#include <vector>

namespace gpuml::svm::detail {

using namespace gpuml::detail;

GPUML_INLINE double upper_of(double bound) { return bit_cast<std::int64_t>(bound) < 0 ? 0 : bound; }
GPUML_INLINE double lower_of(double bound) { return bit_cast<std::int64_t>(bound) < 0 ? bound : 0; }
GPUML_INLINE bool can_rise(double a, double bound) { return a < upper_of(bound); }
GPUML_INLINE bool can_fall(double a, double bound) { return a > lower_of(bound); }
GPUML_INLINE int group_of(double bound, int groups) { return groups == 2 && bound < 0 ? 1 : 0; }

struct problem_shape {
  int variables = 0;
  int predicted = 0;  ///< Rows that ride along, only to be predicted.
  int groups = 1;
  bool rescaled = false;  ///< nu-SVC
  int kernel = 0;         ///< Which of the job's kernels.
};

struct dual_problem : problem_shape {
  /// Fills in the four arrays below. It is called once, when the problem's batch starts, on any thread.
  std::function<void(dual_problem&)> write_out;
  std::vector<int> rows;  ///< Each variable's training row, then any rows that are only to be predicted.
  std::vector<double> bounds;
  std::vector<double> targets;
  std::vector<double> a;  ///< Feasible at the start, and the solution at the end.

  std::vector<double> f;  ///< At the end, for each of `rows`. A predicted row's target is 0.
  index_t steps = 0;
  bool converged = false;
  std::function<void(dual_problem&)> on_solved;

  void add(int row, double bound, double target) {
    rows.push_back(row);
    bounds.push_back(bound);
    targets.push_back(target);
    a.push_back(0);
  }

  /// The sum of the magnitudes of the variables of one sign.
  [[nodiscard]] double total(int sign) const {
    double sum = 0;
    for (const double value : a) sum += greater(sign * value, 0.);
    return sum;
  }

  /// Brings that sum to `wanted`, or as near as the bounds allow, by filling or emptying variables in order.
  void set_total(int sign, double wanted) {
    double missing = wanted - total(sign);
    if (math::abs(missing) <= 1e-13 * wanted) return;
    for (int i = 0; i < variables && missing != 0; ++i) {
      if (sign * bounds[i] < 0) continue;
      const double now = sign * a[i];
      const double next = greater(0., lesser(now + missing, sign * bounds[i]));
      missing = next == now + missing ? 0 : missing - (next - now);
      a[i] = sign * next;
    }
  }

  [[nodiscard]] double objective() const {
    double sum = 0;
    for (int i = 0; i < variables; ++i) sum -= a[i] * (f[i] + targets[i]);
    return sum / 2;
  }

  /// The residual that a group's free variables share, or the middle of the range that its bounds allow.
  [[nodiscard]] double level(int group) const {
    double highest = -infinity();
    double lowest = infinity();
    double sum = 0;
    index_t free = 0;
    for (int i = 0; i < variables; ++i) {
      if (group_of(bounds[i], groups) != group) continue;
      if (can_rise(a[i], bounds[i]) && can_fall(a[i], bounds[i])) {
        sum += f[i];
        ++free;
      } else if (can_rise(a[i], bounds[i])) {
        highest = greater(highest, f[i]);
      } else {
        lowest = lesser(lowest, f[i]);
      }
    }
    if (free > 0) return sum / static_cast<double>(free);
    return is_finite(highest) && is_finite(lowest) ? (highest + lowest) / 2
           : is_finite(highest)                    ? highest
                                                   : lowest;
  }
};

/// Takes problems, and solves them side by side when it has enough. Each one's `on_solved` is called on any
/// thread, during a later `add` or at the end.
class problem_sink {
 public:
  virtual void add(dual_problem problem) = 0;

 protected:
  ~problem_sink() = default;
};

}  // namespace gpuml::svm::detail
