// The start of a round: decides what a problem does next.
//
// Updates use a quick arithmetic, whose rounding builds up in the residuals. Before that could decide
// anything, a *refresh* has the exact kernel source recompute the few residuals that are in doubt.
#pragma once

#include <gpuml/svm/detail/train/working_set.hpp>

namespace gpuml::svm::detail {

template <class Block>
class round_planner {
 public:
  GPUML_INLINE round_planner(const solver_batch& batch, index_t place, const Block& block)
      : batch_(batch),
        block_(block),
        problem_(batch, place),
        settings_(problem_.settings),
        status_(problem_.status),
        active_(problem_, block),
        set_(problem_, active_, block) {}

  GPUML_INLINE void run() {
    if (status_.phase == phase::finished) return;
    block_.sync();
    status_.has_new_set = false;
    if (!batch_.exact && status_.applied == status_.listed) {
      status_.applied = 0;
      status_.listed = take(decide()).count;
    }
    if (block_.lane != 0) return;
    const int count =
        status_.exact == batch_.exact ? lesser(status_.listed - status_.applied, batch_.longest_update) : 0;
    problem_.order_update(batch_, status_.applied, count);
    status_.applied += count;
    const selection set{problem_.arrays.set_rows, 0, status_.has_new_set ? status_.set_size : 0};
    batch_.block_tasks[problem_.id] = {
        set, set, problem_.arrays.kernel_block, batch_.doubles, {}, {.stride = settings_.set_capacity}};
    batch_.status[problem_.id] = status_;
  }

 private:
  enum class action : std::uint8_t { none, start, solve, extrapolate, unshrink, refresh, predict };

  /// More refreshes than this show that the quick arithmetic cannot settle the problem.
  static constexpr int most_refreshes = 8;

  /// Returns the changes that it lists itself; a working set's are listed when it has been solved.
  GPUML_INLINE change_totals take(action next) {
    if (next == action::solve) {
      ++status_.rounds;
      const bool due = settings_.shrinking && status_.active > 2 * settings_.set_capacity &&
                       status_.rounds % (4 + status_.active / 32768) == 0;
      set_.select(due && active_.shrink());
      return {};
    }
    if (next == action::unshrink || next == action::refresh) set_.clear();
    if (next == action::unshrink) return active_.unshrink();
    if (next == action::refresh) return active_.refresh(margin_, objective_in_doubt_);
    if (next == action::predict) return active_.predict();
    if (next == action::none) return {};
    const change_totals changed = next == action::start ? active_.start() : active_.extrapolate();
    status_.note(changed);
    status_.epoch_start = status_.changes;
    return changed;
  }

  GPUML_INLINE action decide() {
    if (status_.phase == phase::starting) {
      status_.phase = phase::optimising;
      status_.largest_value = settings_.largest_value;
      return action::start;
    }
    if (status_.overflowed) return finish(settings_.rounding > 0 ? outcome::imprecise : outcome::overflow);
    if (status_.phase == phase::predicting) {
      status_.phase = phase::finished;
      return action::none;
    }
    measure_gap();
    if (status_.exact) {
      status_.exact = false;
      active_.end_refresh();
      if (status_.gap < 0.9 * status_.tolerance) return finish(outcome::converged);
      if (status_.refreshes >= most_refreshes) return finish(outcome::imprecise);
    }

    const bool converged = status_.gap < problem_.wanted_gap();
    const bool stuck = status_.stalled && !converged;
    const double noise = problem_.noise(status_.squared_changes - status_.squared_until_refresh);
    const bool needs_double_set = !settings_.drifts && noise > status_.tolerance / 4;
    if (needs_double_set || (stuck && settings_.rounding > 0)) return finish(outcome::imprecise);

    const bool gives_up = stuck || status_.steps >= settings_.max_steps;
    const bool pauses = converged || (settings_.drifts && status_.gap < noise);
    const bool first_near_end = !status_.near_end && status_.gap <= 10 * status_.tolerance;
    status_.near_end |= first_near_end;
    if (status_.shrunk && (gives_up || pauses || first_near_end)) return action::unshrink;
    if (pauses && settings_.drifts && is_in_doubt()) {
      status_.exact = true;
      status_.squared_until_refresh = status_.squared_changes;
      ++status_.refreshes;
      return action::refresh;
    }
    if (converged || gives_up) return finish(converged ? outcome::converged : outcome::unconverged);
    return ends_epoch() ? action::extrapolate : action::solve;
  }

  GPUML_INLINE action finish(outcome result) {
    const bool predicts =
        settings_.predicted > 0 && result != outcome::imprecise && result != outcome::overflow;
    status_.outcome = result;
    status_.phase = predicts ? phase::predicting : phase::finished;
    status_.exact = predicts && status_.refreshes > 0;
    return predicts ? action::predict : action::none;
  }

  GPUML_INLINE void measure_gap() {
    active_.measure_gap();
    status_.first_gap = greater(status_.first_gap, status_.gap);
    status_.tolerance = settings_.tolerance * (settings_.rescaled ? rescaled_share(status_.middle) : 1);
  }

  /// Whether rounding could put the true gap over the tolerance, or reach the objective's sixth digit.
  GPUML_INLINE bool is_in_doubt() {
    const solution_size size = active_.size();
    const double noise = problem_.noise(greater(status_.squared_changes, size.squared_norm));
    margin_ = 8 * noise + 2 * status_.tolerance;
    objective_in_doubt_ = noise * std::sqrt(size.squared_norm) > 4e-6 * math::abs(size.objective);
    return objective_in_doubt_ || status_.gap + 6 * noise >= status_.tolerance;
  }

  /// An epoch changes each free variable about once. If they outnumber a working set and keep being
  /// revisited, successive epochs mostly move them the same way, so momentum pays, and the more the longer
  /// that goes on. It fades whenever the gap stops falling, which leaves plain SMO and its convergence.
  GPUML_INLINE bool ends_epoch() {
    const variable_counts& counts = status_.counts;
    const int length = greater(counts.free, 3 * settings_.set_capacity);
    if (counts.free < settings_.set_capacity ||
        status_.changes < index_t{tuning::slow_changes} * counts.nonzero ||
        status_.changes - status_.epoch_start < length)
      return false;
    status_.epoch_start = status_.changes;
    const bool is_first = status_.epoch_gap == 0;
    if (is_first || status_.gap < status_.epoch_gap / 2) {
      status_.epoch_gap = status_.gap;
      status_.idle_epochs = 0;
      status_.trust = 1;
    } else if (++status_.idle_epochs % tuning::patient_epochs == 0) {
      status_.trust /= 2;
    }
    const double visits = static_cast<double>(status_.changes) / counts.nonzero;
    status_.momentum =
        status_.trust * lesser(double{tuning::most_momentum}, 1 - 0.5 * tuning::slow_changes / visits);
    if (is_first) active_.mark_epoch();
    return !is_first;
  }

  const solver_batch& batch_;
  Block block_;
  solver_state problem_;
  const solver_settings& settings_;
  solver_status& status_;
  active_set<Block> active_;
  working_set<Block> set_;
  double margin_ = 0;
  bool objective_in_doubt_ = false;
};

struct plan_round {
  solver_batch batch;

  template <class Block>
  GPUML_INLINE void operator()(index_t place, const Block& block) const {
    round_planner<Block>{batch, place, block}.run();
  }
};

}  // namespace gpuml::svm::detail
