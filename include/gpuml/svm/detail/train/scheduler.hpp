// Gathers problems into batches, and passes each from one method to the next until it is solved.
#pragma once

#include <gpuml/svm/detail/linear/newton_method.hpp>
#include <gpuml/svm/detail/train/rough_start.hpp>
#include <gpuml/svm/detail/train/smo_method.hpp>

namespace gpuml::svm::detail::inline GPUML_ABI {

template <class Executor, class Policies>
class scheduler final : public problem_sink {
  static constexpr bool may_be_linear = Policies::traits::may_be(kernel_type::linear);

 public:
  explicit scheduler(const training_job<Executor, Policies>& job)
      : job_(job),
        least_room_(state_of(job.rows.executor()), smo_method<Executor, Policies>::least_bytes(job)) {
    if (job.options.progress)
      job.rows.watch_streams([this](const progress& /*of_the_pass*/) {
        return job_.options.progress({reported_, total_units()});
      });
    if constexpr (may_be_linear) {
      has_newton_ = Policies::traits::type_of(job.kernels[0]) == kernel_type::linear &&
                    newton_method<Executor, Policies>::suits(job);
    }
  }

  scheduler(const scheduler&) = delete;
  scheduler& operator=(const scheduler&) = delete;
  ~scheduler() { job_.rows.watch_streams({}); }

  void add(dual_problem problem) override {
    const index_t given = job_.options.max_iterations;
    problem.max_steps = given > 0 ? given : greater<index_t>(10'000'000, index_t{100} * problem.variables);
    if (given == 0 && !has_newton_ && job_.outline.problems == 1 &&
        problem.variables >= tuning::sampled_variables)
      start_roughly(problem);
    waiting_[first_stage(problem)].push_back(std::move(problem));
    drain(false);
  }

  void flush() override { drain(true); }

  void finish() {
    flush();
    method_.reset();
    report_progress(job_.options.progress, total_units(), total_units());
  }

 private:
  /// A problem only moves down this list.
  enum stage : std::uint8_t { brief_smo, newton, smo, exact_smo, stages };
  static constexpr index_t progress_units = 1000;

  [[nodiscard]] index_t total_units() const {
    return greater<index_t>(job_.outline.problems, 1) * progress_units;
  }
  [[nodiscard]] thread_pool& threads() const { return state_of(job_.rows.executor()).threads(); }
  [[nodiscard]] bool is_f64() const { return job_.options.precision == precision::f64; }
  [[nodiscard]] stage last_smo() const { return is_f64() ? exact_smo : smo; }

  /// Only a lone problem does this: several overlap each other's rounds instead.
  void start_roughly(dual_problem& problem) {
    problem.pose();
    if (!problem.starts_at_zero) return;
    use(last_smo());
    dual_problem sample = sample_of(problem);
    method_->admits(sample, 0);
    std::vector<dual_problem> batch;
    batch.push_back(std::move(sample));
    method_->solve(batch, [&](double /*done*/) { report_progress(job_.options.progress, 0, total_units()); });
    start_from_sample(problem, batch[0]);
  }

  /// SMO is quicker on a small linear problem, unless that takes very many steps.
  [[nodiscard]] stage first_stage(const dual_problem& problem) const {
    if (!has_newton_) return last_smo();
    const bool is_small =
        problem.variables <=
        (is_narrow(job_.rows.view().columns) ? tuning::narrow_smo_variables : tuning::wide_smo_variables);
    return is_small ? brief_smo : newton;
  }

  /// `stages` if the problem is done.
  [[nodiscard]] stage after(stage done, const dual_problem& problem) const {
    require(problem.outcome != outcome::overflow, "the kernel's values overflow a ",
            is_f64() ? "double" : "float", ": scale the features, or lower gamma or the degree");
    const bool converged = problem.outcome == outcome::converged;
    if (done == brief_smo) return converged || problem.steps >= problem.max_steps ? stages : newton;
    if (done != newton) return problem.outcome == outcome::imprecise ? exact_smo : stages;
    // Where LIBSVM's rounding moves the optimum, only SMO can follow it, and only on a small problem.
    const bool follows_libsvm =
        job_.range.form == value_form::libsvm && problem.variables <= tuning::libsvm_variables;
    return converged && !follows_libsvm ? stages : last_smo();
  }

  /// Changing method has a cost, so the problems for another wait until there are many.
  void drain(bool to_the_end) {
    for (int each = 0; each < stages; ++each) {
      std::vector<dual_problem>& queue = waiting_[each];
      if (each != stage_ && method_ && !to_the_end && std::ssize(queue) < tuning::waiting_problems) continue;
      if (each != stage_ && !queue.empty()) use(static_cast<stage>(each));
      for (dual_problem& problem : std::exchange(queue, {})) enqueue(std::move(problem));
      if (each == stage_ && to_the_end) solve_batch();
    }
    const auto is_waiting = [](const std::vector<dual_problem>& queue) { return !queue.empty(); };
    if (to_the_end && std::ranges::any_of(waiting_, is_waiting)) drain(true);
  }

  void use(stage next) {
    solve_batch();
    method_.reset();
    stage_ = next;
    if constexpr (may_be_linear) {
      if (next == newton) method_ = std::make_unique<newton_method<Executor, Policies>>(job_);
    }
    if (!method_)
      method_ = std::make_unique<smo_method<Executor, Policies>>(job_, next == exact_smo || is_f64());
  }

  void enqueue(dual_problem problem) {
    const index_t max_steps = problem.max_steps;
    if (stage_ == brief_smo)
      problem.max_steps = lesser(max_steps, tuning::brief_steps * (problem.variables + 100));
    while (!method_->admits(problem, std::ssize(batch_))) solve_batch();
    problem.max_steps = max_steps;
    batch_.push_back(std::move(problem));
  }

  void solve_batch() {
    if (batch_.empty()) return;
    const trace_range<Executor> range{"gpuml::svm: solve a batch"};
    threads().run(std::ssize(batch_), [&](index_t i) { batch_[i].pose(); });
    method_->solve(batch_, [&](double done) {
      const auto units = static_cast<index_t>((static_cast<double>(solved_) + done) * progress_units);
      reported_ = greater(reported_, lesser(units, total_units() - 1));
      report_progress(job_.options.progress, reported_, total_units());
    });
    std::vector<dual_problem> solved;
    for (dual_problem& problem : std::exchange(batch_, {})) {
      const stage next = after(stage_, problem);
      problem.starts_at_zero = false;
      (next == stages ? solved : waiting_[next]).push_back(std::move(problem));
    }
    solved_ += std::ssize(solved);
    threads().run(std::ssize(solved), [&](index_t i) {
      dual_problem own = std::move(solved[i]);
      own.on_solved(own);
    });
  }

  const training_job<Executor, Policies>& job_;
  reservation least_room_;
  bool has_newton_ = false;

  stage stage_ = stages;
  std::unique_ptr<solver_method> method_;
  std::vector<dual_problem> batch_;
  std::array<std::vector<dual_problem>, stages> waiting_;
  index_t solved_ = 0;
  index_t reported_ = 0;
};

}  // namespace gpuml::svm::detail::inline GPUML_ABI
