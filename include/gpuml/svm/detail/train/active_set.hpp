// The variables whose residuals are kept up. One block works on them.
#pragma once

#include <gpuml/svm/detail/train/solver_state.hpp>

namespace gpuml::svm::detail {

/// What the rounding in the residuals depends on, and what it matters to.
struct solution_size {
  double squared_norm = 0;
  double objective = 0;
};

template <class Block>
class active_set {
 public:
  GPUML_INLINE active_set(solver_state& problem, const Block& block)
      : block_(block),
        problem_(problem),
        arrays_(problem.arrays),
        settings_(problem.settings),
        status_(problem.status) {}

  /// Finds the gap among the active variables, and each group's middle.
  GPUML_INLINE void measure_gap() {
    status_.gap = -infinity();
    GPUML_UNROLL
    for (int group = 0; group < 2; ++group) {
      if (group == settings_.groups) break;
      GPUML_UNROLL
      for (int list = 2 * group; list < 2 * group + 2; ++list) {
        double best = -infinity();
        transform_range(
            block_, problem_.buckets(),
            [&, violators = problem_.violators(list)]
            GPUML_INLINE_LAMBDA(int i) { return violators[i].value; },
            [&] GPUML_INLINE_LAMBDA(int /*i*/, double value) { best = greater(best, value); });
        extremes_[list] = block_.max(best);
      }
      const double gap = extremes_[2 * group] + extremes_[2 * group + 1];
      status_.gap = greater(status_.gap, gap);
      status_.middle[group] = is_finite(gap) ? extremes_[2 * group] - gap / 2 : 0;
    }
  }

  /// Whether the variable is at a bound, and no other now comes within `margin` of inviting it to leave.
  [[nodiscard]] GPUML_INLINE bool is_settled(int variable, double margin = 0) const {
    const double a = arrays_.a[variable];
    const double bound = arrays_.bounds[variable];
    const double f = arrays_.f[variable];
    const bool second = group_of(bound, settings_.groups) == 1;
    const double highest = second ? extremes_[2] : extremes_[0];
    const double lowest = -(second ? extremes_[3] : extremes_[1]);
    return can_rise(a, bound) ? !can_fall(a, bound) && f < lesser(lowest, highest) - margin
                              : f > greater(lowest, highest) + margin;
  }

  /// Starts from the point 0, whose residuals are the targets.
  GPUML_INLINE change_totals start() {
    variable_counts counts;
    for_each_value(settings_.variables, [&] GPUML_INLINE_LAMBDA(int i, const value& own) {
      counts.move(0, own.a, own.bound);
      arrays_.saved_a[i] = 0;
      arrays_.saved_f[i] = own.target;
      arrays_.in_set[i] = 0;
    });
    status_.counts = counts.summed(block_);
    return unshrink();
  }

  /// Drops the settled variables, if there are enough of them to repay bringing them back.
  GPUML_INLINE bool shrink() {
    int settled = 0;
    transform_range(
        block_, status_.active, [&] GPUML_INLINE_LAMBDA(int i) { return is_settled(arrays_.active[i]); },
        [&] GPUML_INLINE_LAMBDA(int /*i*/, bool is) { settled += is ? 1 : 0; });
    if (block_.sum(settled) < status_.active / (status_.shrunk ? 8 : 2)) return false;
    keep_unsettled(0, false);
    return true;
  }

  /// Makes every variable active, and has its residual computed from the saved point.
  GPUML_INLINE change_totals unshrink() {
    status_.shrunk = false;
    status_.stalled = false;
    activate(0, settings_.variables, arrays_.rows, arrays_.saved_f);
    if (status_.momentum > 0) mark_epoch();
    return list_changes(arrays_.rows, arrays_.saved_a);
  }

  /// Of all the variables, keeps those that an error of `margin` could unsettle, and has the exact source
  /// compute their residuals from the targets.
  GPUML_INLINE change_totals refresh(double margin, bool with_nonzero) {
    keep_unsettled(margin, with_nonzero);
    for (int i = block_.lane; i < status_.active; i += block_.size) {
      const int variable = arrays_.active[i];
      arrays_.active_rows[i] = arrays_.exact_rows[variable];
      arrays_.f[variable] = arrays_.targets[variable];
    }
    return list_changes(arrays_.exact_rows, nullptr);
  }

  /// The saved point gets the exact residuals.
  GPUML_INLINE void end_refresh() {
    for (int i = block_.lane; i < status_.active; i += block_.size) {
      const int variable = arrays_.active[i];
      arrays_.active_rows[i] = arrays_.rows[variable];
      arrays_.saved_f[variable] = arrays_.f[variable];
    }
    block_.sync();
  }

  GPUML_INLINE change_totals predict() {
    const int* rows = status_.exact ? arrays_.exact_rows : arrays_.rows;
    activate(settings_.variables, settings_.predicted, rows, nullptr);
    return list_changes(rows, nullptr);
  }

  /// With no variable shrunk.
  [[nodiscard]] GPUML_INLINE solution_size size() const {
    solution_size share;
    for_each_value(settings_.variables, [&] GPUML_INLINE_LAMBDA(int /*i*/, const value& own) {
      share.squared_norm += own.a * own.a;
      share.objective -= own.a * (own.f + own.target) / 2;
    });
    return {block_.sum(share.squared_norm), block_.sum(share.objective)};
  }

  /// Notes where the active variables are, for the next `extrapolate`.
  GPUML_INLINE void mark_epoch() const {
    for (int i = block_.lane; i < status_.active; i += block_.size)
      arrays_.earlier_a[arrays_.active[i]] = arrays_.a[arrays_.active[i]];
  }

  /// Moves the free variables on by `momentum` times their change since the last call, as Nesterov's method
  /// does. They stop at their bounds, and the larger of a group's rises and falls is cut to match the other.
  GPUML_INLINE change_totals extrapolate() {
    double totals[4] = {};
    double* moves = arrays_.sums;
    transform_range(
        block_, status_.active, [&] GPUML_INLINE_LAMBDA(int i) { return move_of(arrays_.active[i]); },
        [&] GPUML_INLINE_LAMBDA(int /*i*/, const move& own) {
          GPUML_UNROLL
          for (int side = 0; side < 4; ++side)
            totals[side] += side == side_of(own) ? math::abs(own.to - own.from) : 0;
        });
    GPUML_UNROLL
    for (double& total : totals) total = block_.sum(total);
    variable_counts gained;
    transform_range(
        block_, status_.active, [&] GPUML_INLINE_LAMBDA(int i) { return move_of(arrays_.active[i]); },
        [&] GPUML_INLINE_LAMBDA(int i, move own) {
          double share = 1;
          GPUML_UNROLL
          for (int side = 0; side < 4; ++side) {
            if (side == side_of(own) && totals[side] > totals[side ^ 1])
              share = totals[side ^ 1] / totals[side];
          }
          if (share < 1) own.to = within(own.from + share * (own.to - own.from), own.bound);
          gained.move(own.from, own.to, own.bound);
          arrays_.earlier_a[own.variable] = own.from;
          arrays_.a[own.variable] = own.to;
          moves[i] = own.to - own.from;
        });
    status_.counts.add(gained.summed(block_));
    return problem_.list_changes(block_, status_.active, arrays_.active_rows,
                                 [&] GPUML_INLINE_LAMBDA(int i) { return moves[i]; });
  }

 private:
  struct value {
    double a;
    double bound;
    double target;
    double f;
  };

  struct move {
    int variable;
    double from;
    double to;
    double bound;
  };

  template <class Put>
  GPUML_INLINE void for_each_value(int count, const Put& put) const {
    transform_range(
        block_, count,
        [&] GPUML_INLINE_LAMBDA(int i) {
          return value{arrays_.a[i], arrays_.bounds[i], arrays_.targets[i], arrays_.f[i]};
        },
        put);
  }

  [[nodiscard]] GPUML_INLINE move move_of(int variable) const {
    const double a = arrays_.a[variable];
    const double bound = arrays_.bounds[variable];
    const double further = within(a + status_.momentum * (a - arrays_.earlier_a[variable]), bound);
    return {variable, a, is_free(a, bound) ? further : a, bound};
  }

  [[nodiscard]] GPUML_INLINE int side_of(const move& own) const {
    return 2 * group_of(own.bound, settings_.groups) + (own.to < own.from ? 1 : 0);
  }

  /// Lists the variables that differ from `from`, or from zero.
  GPUML_INLINE change_totals list_changes(const int* rows, const double* from) const {
    return problem_.list_changes(block_, settings_.variables, rows, [&] GPUML_INLINE_LAMBDA(int i) {
      return arrays_.a[i] - (from != nullptr ? from[i] : 0);
    });
  }

  GPUML_INLINE void activate(int first, int count, const int* rows, const double* residuals) {
    struct entry {
      int row;
      double f;
    };
    transform_range(
        block_, count,
        [&] GPUML_INLINE_LAMBDA(int i) {
          return entry{rows[first + i], residuals != nullptr ? residuals[i] : 0};
        },
        [&] GPUML_INLINE_LAMBDA(int i, const entry& own) {
          arrays_.active[i] = first + i;
          arrays_.active_rows[i] = own.row;
          arrays_.f[first + i] = own.f;
        });
    status_.active = count;
    block_.sync();
  }

  GPUML_INLINE void keep_unsettled(double margin, bool with_nonzero) {
    if (!status_.shrunk) {
      for_each_value(settings_.variables, [&] GPUML_INLINE_LAMBDA(int i, const value& own) {
        arrays_.saved_a[i] = own.a;
        arrays_.saved_f[i] = own.f;
      });
    }
    constexpr int share = 4;
    int kept = 0;
    for (int tile = 0; tile < status_.active; tile += share * block_.size) {
      int variables[share];
      int rows[share];
      int count = 0;
      GPUML_UNROLL
      for (int i = 0; i < share; ++i) {
        const int place = tile + share * block_.lane + i;
        const int variable = arrays_.active[lesser(place, status_.active - 1)];
        const bool stays = !is_settled(variable, margin) || (with_nonzero && arrays_.a[variable] != 0);
        variables[i] = place < status_.active && stays ? variable : -1;
        rows[i] = arrays_.rows[variable];
        count += variables[i] >= 0 ? 1 : 0;
      }
      int place = block_.scan(count, kept);
      GPUML_UNROLL
      for (int i = 0; i < share; ++i) {
        if (variables[i] < 0) continue;
        arrays_.active[place] = variables[i];
        arrays_.active_rows[place++] = rows[i];
      }
    }
    block_.sync();
    status_.active = kept;
    status_.shrunk = true;
  }

  Block block_;
  solver_state& problem_;
  const solver_arrays& arrays_;
  const solver_settings& settings_;
  solver_status& status_;
  double extremes_[4] = {};  ///< Each list's best value.
};

}  // namespace gpuml::svm::detail
