// Solves a batch of linear problems side by side, by the method of linear_task.hpp. The host keeps the
// scalars.
#pragma once

#include <gpuml/svm/detail/linear/line_search.hpp>
#include <gpuml/svm/detail/linear/linear_batch.hpp>

namespace gpuml::svm::detail::inline GPUML_ABI {

template <class Executor, class Policies>
class newton_solver {
 public:
  /// `foresee` is told how many support vectors to expect, at each centre. The count mostly falls.
  newton_solver(training_rows<Executor, Policies>& rows, const matrix_view* reachable,
                std::vector<dual_problem>& problems, bool frugal, double tolerance,
                const std::function<void(double)>& report, std::function<void(index_t)> foresee)
      : batch_(rows, reachable, problems, frugal),
        problems_(problems),
        states_(problems.size()),
        threads_(state_of(rows.executor()).threads()),
        // Its last bits depend on where the rows lie.
        squared_norm_(static_cast<float>(1.001 * rows.totals().squared_norm.get() + 1e-37)),
        is_narrow_(is_narrow(rows.view().columns)),
        tolerance_(tolerance),
        report_(report),
        foresee_(std::move(foresee)) {}

  /// Leaves a feasible point in each problem. It has its residuals too if it converged.
  void run() {
    threads_.run(std::ssize(problems_), [&](index_t id) { start(static_cast<int>(id)); });
    group live;
    for (state& each : states_) live.push_back(&each);
    start_warm(chosen(live, [&](const state& each) { return problems_[each.id].is_warm; }));
    while (!live.empty()) {
      evaluate(live);
      check(chosen(live, [&](const state& each) { return is_nearly_done(each); }));
      for (state* each : live) move_on_if_solved(*each);
      const group stepping = chosen(live, [](const state& each) { return !each.ended && !each.recentres; });
      find_directions(stepping);
      find_steps(stepping);
      std::erase_if(live, [](const state* each) { return each->ended; });
      report();
    }
    predict();
    batch_.download();
    threads_.run(std::ssize(problems_), [&](index_t id) { restore_totals(states_[id]); });
  }

 private:
  struct state {
    int id = 0;
    double sigma = 0;
    double step = 0;         ///< Along the direction, yet to be taken.
    bool recentres = false;  ///< The trial is yet to become the centre.
    bool ended = false;
    int rounds = 0;
    int searches = 0;

    double totals[2] = {};      ///< That each group's variables must have.
    double shortfalls[2] = {};  ///< Of the trial's. They are the biases' gradient.
    double biases[2] = {};
    double bias_directions[2] = {};
    int free[2] = {};
    index_t nonzero = 0;
    double squared_gradient = 0;
    double squared_distance = 0;  ///< From the centre to the trial.
    double drift = 0;  ///< The largest residual of a variable that has moved: half of the gap to expect.
    double first_drift = 0;
    double last_drift = 0;  ///< At the last centre.
    double tolerance = 0;
  };

  using group = std::vector<state*>;

  static constexpr int most_rounds = 500;
  static constexpr int most_searches = 500;  ///< Of conjugate gradients, for a direction.

  template <class Test>
  static group chosen(const group& all, const Test& test) {
    group some;
    for (state* each : all) {
      if (test(*each)) some.push_back(each);
    }
    return some;
  }

  /// For Newton's system. A bias with no free variable would make that singular.
  static linear_tasks tasks_of(const group& some) {
    linear_tasks tasks;
    for (const state* each : some) {
      tasks.push_back(
          {.id = each->id,
           .count = each->free[0] + each->free[1],
           .step = each->step,
           .sigma = each->sigma,
           .biases = {each->shortfalls[0], each->shortfalls[1]},
           .bias_ridges = {each->free[0] == 0 ? each->sigma : 0, each->free[1] == 0 ? each->sigma : 0}});
    }
    return tasks;
  }

  /// A bound on a row's features, its bias's 1 included, and on its norm.
  [[nodiscard]] double reach() const { return std::sqrt(squared_norm_ + 1); }

  void report() const {
    double done = 0;
    for (const state& each : states_)
      done += each.ended ? 0.99 : share_closed(each.first_drift, each.drift, tolerance_ / 3);
    report_(done);
  }

  /// The first sigma takes a typical variable across its range. It is less for conjugate gradients, whose
  /// iterations grow with it.
  void start(int id) {
    const dual_problem& problem = problems_[id];
    state& own = states_[id] = state{.id = id, .tolerance = tolerance_};
    const int stride = 1 + problem.variables / 1024;
    double sums[4] = {};
    for (int i = 0; i < problem.variables; i += stride) {
      sums[0] += 1;
      sums[1] += math::abs(problem.bounds[i]);
      sums[2] += problem.targets[i];
    }
    for (int i = 0; i < problem.variables; i += stride)
      sums[3] += math::abs(problem.targets[i] - sums[2] / sums[0]);
    const double bound = sums[1] / sums[0];
    const double spread = sums[3] > 0 ? sums[3] / sums[0] : bound * squared_norm_;
    own.sigma = bound / spread / (is_narrow_ ? 1 : std::sqrt(greater(1., bound * squared_norm_)));
    optimised([&, a = problem.a.data(), bounds = problem.bounds.data()] GPUML_INLINE_LAMBDA() {
      for (int i = 0; i < problem.variables && !problem.starts_at_zero; ++i) {
        if (a[i] != 0) own.totals[group_of(bounds[i], problem.groups)] += a[i];
      }
    });
    std::ranges::copy(own.totals, own.shortfalls);
  }

  /// Gives the weights of the starting point as a step.
  void start_warm(const group& some) {
    std::vector<double> sigmas;
    for (state* each : some) sigmas.push_back(std::exchange(each->sigma, 0));
    evaluate(some);
    linear_tasks tasks = tasks_of(some);
    for (linear_task& task : tasks) task.factor = 1;
    batch_.over_features(tasks, feature_work::aim_at_trial);
    multiply(some, row_work::times_direction);
    for (std::size_t i = 0; i < some.size(); ++i) {
      some[i]->sigma = sigmas[i];
      some[i]->step = 1;
      some[i]->first_drift = 0;
    }
  }

  void multiply(const group& some, row_work what) {
    linear_tasks tasks = tasks_of(some);
    for (linear_task& task : tasks) task.count = problems_[task.id].variables;
    batch_.over_rows(tasks, no_list, what);
  }

  /// Takes the steps, and finds each trial and its gradient. Only the rows whose variables change are read.
  void evaluate(const group& some) {
    if (some.empty()) return;
    linear_tasks tasks = tasks_of(some);
    for (std::size_t i = 0; i < some.size(); ++i)
      tasks[i].factor = std::exchange(some[i]->recentres, false) ? 1 : 0;
    batch_.over_variables(tasks, move_trial{});
    batch_.over_variables(tasks, write_lists{});
    std::vector<pass_totals> found = batch_.totals(tasks);
    for (std::size_t i = 0; i < some.size(); ++i) {
      state& own = *some[i];
      for (int side = 0; side < 2; ++side) {
        own.free[side] = static_cast<int>(found[i].sums[move_trial::free + side]);
        own.shortfalls[side] -= found[i].sums[move_trial::group_change + side];
        own.biases[side] += own.step * own.bias_directions[side];
      }
      own.step = 0;
      own.nonzero = static_cast<index_t>(found[i].sums[move_trial::nonzero]);
      own.squared_distance = found[i].sums[move_trial::squared_distance];
      own.drift = found[i].maxima[move_trial::distance] / own.sigma;
      if (own.drift > own.first_drift) own.first_drift = own.drift;
      if (problems_[own.id].rescaled) own.tolerance = tolerance_ * rescaled_share(own.biases);
      tasks[i].count = static_cast<int>(found[i].sums[move_trial::changed]);
      tasks[i].scale = found[i].maxima[move_trial::largest_change] * reach();
    }
    batch_.over_rows(tasks, changed_list, row_work::add_changes);
    batch_.over_features(tasks, feature_work::take_step);
    found = batch_.totals(tasks);
    for (std::size_t i = 0; i < some.size(); ++i) some[i]->squared_gradient = found[i].sums[0];
  }

  /// Making the trial feasible must not matter to the residuals either.
  [[nodiscard]] bool is_nearly_done(const state& own) const {
    const double shortfall = math::abs(own.shortfalls[0]) + math::abs(own.shortfalls[1]);
    return own.drift < 0.4 * own.tolerance && shortfall * squared_norm_ < 0.05 * own.tolerance;
  }

  /// LIBSVM's stopping test, on the trial itself.
  void check(const group& some) {
    if (some.empty()) return;
    multiply(some, row_work::times_gradient);
    linear_tasks tasks = tasks_of(some);
    for (std::size_t i = 0; i < some.size(); ++i) std::ranges::copy(some[i]->biases, tasks[i].biases);
    batch_.over_variables(tasks, measure_violations{});
    const std::vector<pass_totals> found = batch_.totals(tasks);
    for (std::size_t i = 0; i < some.size(); ++i) {
      const double* extremes = found[i].maxima;
      some[i]->ended =
          greater(extremes[0] + extremes[1], extremes[2] + extremes[3]) < 0.85 * some[i]->tolerance &&
          is_finite(some[i]->squared_gradient);
      if (some[i]->ended) problems_[some[i]->id].outcome = outcome::converged;
    }
  }

  /// A trial becomes the centre once its gradient is small beside how far it has come. The last is solved for
  /// until it passes the stopping test.
  void move_on_if_solved(state& own) const {
    if (own.ended) return;
    const dual_problem& problem = problems_[own.id];
    const double squared_gradient =
        own.squared_gradient +
        (own.shortfalls[0] * own.shortfalls[0] + own.shortfalls[1] * own.shortfalls[1]) * squared_norm_;
    own.ended =
        ++own.rounds > most_rounds || problem.steps >= problem.max_steps || !is_finite(squared_gradient);
    own.recentres = own.drift >= 0.4 * own.tolerance &&
                    squared_gradient * own.sigma <= (is_narrow_ ? 0.25 : 0.1) * own.squared_distance;
    if (!own.recentres) return;
    // Conjugate gradients slow down as sigma grows, and near the end it may be large enough.
    const bool suffices = own.drift < 10 * own.tolerance && 2 * own.drift < own.last_drift;
    own.sigma *= is_narrow_ ? 5 : suffices ? 1 : 2;
    own.last_drift = own.drift;
    foresee_(own.nonzero + own.nonzero / 50);
  }

  void find_directions(const group& some) {
    linear_tasks tasks = tasks_of(some);
    if (is_narrow_) return batch_.factorise(tasks);
    if (some.empty()) return;
    for (linear_task& task : tasks) task.scale = reach() * reach();
    batch_.over_rows(tasks, free_list, row_work::add_squares);
    batch_.over_features(tasks, feature_work::start_search);
    std::vector<search> searches;
    for (const pass_totals& found : batch_.totals(tasks)) {
      searches.push_back({some[searches.size()], 0.01 * found.sums[update_features::squared_error],
                          std::sqrt(found.sums[update_features::squared_search])});
    }
    for (int i = 0; i < most_searches && !searches.empty(); ++i) {
      search_once(searches);
      report();
    }
  }

  struct search {
    state* own;
    double wanted;  ///< The squared error to stop at.
    double length;  ///< A bound on the search direction's norm.
  };

  /// One iteration of conjugate gradients. The new error's norm follows from sums of the old, which spares a
  /// wait.
  void search_once(std::vector<search>& searches) {
    group some;
    for (const search& each : searches) some.push_back(each.own);
    linear_tasks tasks = tasks_of(some);
    for (std::size_t i = 0; i < some.size(); ++i) tasks[i].scale = searches[i].length * reach() * reach();
    batch_.over_rows(tasks, free_list, row_work::add_curvature);
    batch_.over_features(tasks, feature_work::take_product);
    const std::vector<pass_totals> found = batch_.totals(tasks);
    for (std::size_t i = 0; i < some.size(); ++i) {
      using sum = update_features::sum;
      const double* sums = found[i].sums;
      const double step = sums[sum::curvature] > 0 ? sums[sum::squared_error] / sums[sum::curvature] : 0;
      const double error = sums[sum::squared_error] +
                           step * (step * sums[sum::squared_product] - 2 * sums[sum::error_by_product]);
      ++some[i]->searches;
      tasks[i].step = step;
      if (step == 0 || !(error > searches[i].wanted)) {
        searches[i].own = nullptr;
        continue;
      }
      tasks[i].factor = error / sums[sum::squared_error];
      searches[i].length = std::sqrt(error / std::sqrt(lesser(1., some[i]->sigma))) +
                           tasks[i].factor * std::sqrt(sums[sum::squared_search]);
    }
    batch_.over_features(tasks, feature_work::turn_search);
    std::erase_if(searches, [](const search& each) { return each.own == nullptr; });
  }

  void find_steps(group some) {
    if (some.empty()) return;
    linear_tasks tasks = tasks_of(some);
    batch_.over_features(tasks, feature_work::measure);
    multiply(some, row_work::times_direction);
    std::vector<std::pair<state*, line_search>> lines;
    const std::vector<pass_totals> found = batch_.totals(tasks);
    for (std::size_t i = 0; i < some.size(); ++i) {
      const double* sums = found[i].sums;
      some[i]->ended = sums[0] >= 0 || !is_finite(sums[0] + sums[1]);
      some[i]->bias_directions[0] = sums[2];
      some[i]->bias_directions[1] = sums[3];
      ++problems_[some[i]->id].steps;
      if (!some[i]->ended) lines.emplace_back(some[i], line_search{sums[0], sums[1]});
    }
    while (!lines.empty()) {
      tasks.clear();
      for (const auto& [own, line] : lines)
        tasks.push_back({.id = own->id, .step = line.first(), .sigma = own->sigma, .factor = line.ratio()});
      batch_.over_variables(tasks, measure_slopes{});
      const std::vector<pass_totals> slopes = batch_.totals(tasks);
      for (std::size_t i = 0; i < lines.size(); ++i) {
        lines[i].second.take(slopes[i]);
        lines[i].first->step = lines[i].second.step();
      }
      std::erase_if(lines, [](const auto& each) { return each.first->step > 0; });
    }
  }

  void predict() {
    linear_tasks tasks;
    for (int id = 0; id < std::ssize(problems_); ++id) {
      if (problems_[id].predicted > 0) tasks.push_back({.id = id, .factor = -1});
    }
    batch_.over_features(tasks, feature_work::aim_at_trial);
    for (linear_task& task : tasks) {
      task.first = problems_[task.id].variables;
      task.count = problems_[task.id].predicted;
    }
    batch_.over_rows(tasks, no_list, row_work::times_direction);
  }

  /// The free variables make up what a group lacks, if they can.
  void restore_totals(const state& own) const {
    dual_problem& problem = problems_[own.id];
    problem.is_warm = true;
    for (int side = 0; side < problem.groups; ++side) {
      double missing = own.shortfalls[side];
      for (int pass = 0; pass < 2; ++pass) {
        for (int i = 0; i < problem.variables && missing != 0; ++i) {
          const double bound = problem.bounds[i];
          if (group_of(bound, problem.groups) != side || (pass == 0 && !is_free(problem.a[i], bound)))
            continue;
          const double next = within(problem.a[i] + missing, bound);
          missing = next == problem.a[i] + missing ? 0 : missing - (next - problem.a[i]);
          problem.a[i] = next;
        }
        if (math::abs(missing) <= 1e-12 * math::abs(problem.bounds[0])) break;
      }
    }
  }

  linear_batch<Executor, Policies> batch_;
  std::vector<dual_problem>& problems_;
  std::vector<state> states_;
  thread_pool& threads_;
  double squared_norm_;  ///< Of the longest row.
  bool is_narrow_;
  double tolerance_;
  const std::function<void(double)>& report_;
  std::function<void(index_t)> foresee_;
};

}  // namespace gpuml::svm::detail::inline GPUML_ABI
