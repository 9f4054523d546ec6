// The one optimisation problem behind all five SVM types, after Chang and Lin, "LIBSVM: a library for support
// vector machines". With each variable's sign folded in (a = y alpha), it is
//
//   minimise  a'Ka / 2 - target'a   subject to  each a between 0 and its signed bound,  and  sum(a) constant.
//
// The nu types keep the sum constant within each sign. The residual f = target - Ka is the negated gradient.
// Moving weight from j to i helps while f[i] > f[j]; the largest such difference is the gap.
#pragma once

#include <gpuml/core/detail/host_array.hpp>
#include <gpuml/core/math.hpp>

#include <cmath>
#include <functional>
#include <vector>

namespace gpuml::svm::detail {

using namespace gpuml::detail;

GPUML_INLINE double upper_of(double bound) { return bit_cast<std::int64_t>(bound) < 0 ? 0 : bound; }
GPUML_INLINE double lower_of(double bound) { return bit_cast<std::int64_t>(bound) < 0 ? bound : 0; }
GPUML_INLINE bool can_rise(double a, double bound) { return a < upper_of(bound); }
GPUML_INLINE bool can_fall(double a, double bound) { return a > lower_of(bound); }
/// One comparison, since few variables are free but which bound the others are at is a toss-up.
GPUML_INLINE bool is_free(double a, double bound) { return lesser(math::abs(a), math::abs(bound - a)) > 0; }
GPUML_INLINE double within(double a, double bound) {
  return greater(lower_of(bound), lesser(a, upper_of(bound)));
}
GPUML_INLINE int group_of(double bound, int groups) { return groups == 2 && bound < 0 ? 1 : 0; }

/// nu-SVC divides its solution by the margin, which magnifies what is left of the gap. So it needs this share
/// of the tolerance, given the middle of each group's residuals.
GPUML_INLINE double rescaled_share(const double (&middle)[2]) {
  return greater(1. / 32, lesser((middle[1] - middle[0]) / 4, 1.));
}

/// The share of a problem's work that is done, judged by how far its gap has fallen.
inline double share_closed(double first_gap, double gap, double tolerance) {
  if (gap <= 0 || first_gap <= tolerance) return 0;
  return lesser(0.99, std::log(first_gap / gap) / std::log(first_gap / tolerance));
}

enum class outcome : std::uint8_t {
  converged,
  unconverged,  ///< Out of steps, or no step changes anything.
  imprecise,    ///< It must go on in double.
  overflow,
};

struct problem_shape {
  int variables = 0;
  int predicted = 0;  ///< Rows that ride along, only to be predicted.
  int groups = 1;
  bool rescaled = false;  ///< nu-SVC
  int kernel = 0;         ///< Which of the job's kernels.
};

struct dual_problem : problem_shape {
  /// Sizes the five arrays below, and fills in four. `pose` calls it once, on any thread.
  std::function<void(dual_problem&)> write_out;
  bool is_warm = false;  ///< It starts near a solution.
  bool starts_at_zero = false;
  index_t max_steps = 0;
  double slack = 1;       ///< Multiplies the tolerance.
  std::vector<int> rows;  ///< Each variable's training row, then any rows that are only to be predicted.
  std::vector<double> bounds;
  std::vector<double> targets;
  std::vector<double> a;  ///< Feasible at the start, and the solution at the end.

  std::vector<double> f;  ///< At the end, for each of `rows`. A predicted row's target is 0.
  index_t steps = 0;
  detail::outcome outcome = outcome::unconverged;
  std::function<void(dual_problem&)> on_solved;

  void pose() {
    if (const auto write = std::exchange(write_out, nullptr)) write(*this);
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
};

/// Takes problems, and solves them side by side when it has enough. Each one's `on_solved` is called on any
/// thread, during a later `add` or at the end.
class problem_sink {
 public:
  virtual void add(dual_problem problem) = 0;
  /// Solves all that have been added.
  virtual void flush() = 0;

 protected:
  ~problem_sink() = default;
};

}  // namespace gpuml::svm::detail
