// The linear solver for a job's problems: keeps the rows in reach if the budget allows, and else streams
// them.
#pragma once

#include <gpuml/svm/detail/linear/newton_solver.hpp>
#include <gpuml/svm/detail/train/solver_method.hpp>

namespace gpuml::svm::detail::inline GPUML_ABI {

template <class Executor, class Policies>
class newton_method final : public solver_method {
  using job_type = training_job<Executor, Policies>;
  using batch_type = linear_batch<Executor, Policies>;

 public:
  /// The weights must not outweigh the data, nor the budget, and their sums must not overflow.
  static bool suits(const job_type& job) {
    const auto& rows = job.rows;
    if (rows.view().columns > greater(rows.nonzeros(), tuning::factorised_features) ||
        !(rows.totals().squared_norm.get() < 1e30))
      return false;
    return reservation{state_of(rows.executor()), 0, least_bytes(job)}.bytes() == least_bytes(job);
  }

  explicit newton_method(const job_type& job) : job_(job) {
    detail::memory& memory = state_of(job.rows.executor());
    const index_t least = least_bytes(job);
    const index_t with_rows = least + reachable_rows<Executor, Policies>::bytes(job.rows);
    if (const reservation room{memory, least, with_rows}; room.bytes() == with_rows) rows_.emplace(job.rows);
    room_ = batch_room_.emplace(memory, least, tuning::batch_bytes).bytes() - streaming_bytes(job);
  }

  bool admits(dual_problem& problem, index_t earlier) override {
    const index_t bytes = batch_type::bytes_for(job_.rows, problem, false);
    if (earlier > 0 && (!rows_ || bytes_ + bytes > room_ ||
                        earlier >= most_problems(launcher_t<Executor>{job_.rows.executor()})))
      return false;
    bytes_ = (earlier > 0 ? bytes_ : 0) + bytes;
    return true;
  }

  void solve(std::vector<dual_problem>& problems, const std::function<void(double)>& report) override {
    for (dual_problem& problem : problems) problem.outcome = outcome::unconverged;
    const auto foresee = [&](index_t vectors) {
      if (job_.outline.problems == 1) job_.rows.expect_to_take(vectors);
    };
    newton_solver<Executor, Policies>{job_.rows,      rows_ ? &rows_->view() : nullptr, problems,
                                      bytes_ > room_, job_.options.tolerance,           report,
                                      foresee}
        .run();
  }

 private:
  /// For a few chunks of the longest row that there can be.
  static index_t streaming_bytes(const job_type& job) {
    return job.rows.in_reach() ? 0 : 4 * footprint(16 * job.rows.view().columns) + 8_KiB;
  }

  static index_t least_bytes(const job_type& job) {
    const problem_shape largest{.variables = static_cast<int>(job.outline.variables),
                                .predicted = static_cast<int>(job.rows.view().rows / 2),
                                .groups = 2};
    return batch_type::bytes_for(job.rows, largest, true) + streaming_bytes(job);
  }

  const job_type& job_;
  std::optional<reachable_rows<Executor, Policies>> rows_;
  std::optional<reservation> batch_room_;
  index_t room_ = 0;
  index_t bytes_ = 0;
};

}  // namespace gpuml::svm::detail::inline GPUML_ABI
