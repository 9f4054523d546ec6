// A way of solving a job's problems, a batch at a time.
#pragma once

#include <gpuml/svm/detail/train/arithmetic.hpp>
#include <gpuml/svm/detail/train/dual_problem.hpp>

namespace gpuml::svm::detail {

/// While it lives it holds its share of the budget, so a job has one at a time.
class solver_method {
 public:
  solver_method() = default;
  solver_method(const solver_method&) = delete;
  solver_method& operator=(const solver_method&) = delete;
  virtual ~solver_method() = default;

  /// Adds the problem to a batch that has `earlier` problems, unless that is full. An empty one never is.
  virtual bool admits(dual_problem& problem, index_t earlier) = 0;

  /// Leaves each problem's solution and outcome in it. Calls `report(problems done)` now and then.
  virtual void solve(std::vector<dual_problem>& problems, const std::function<void(double)>& report) = 0;

 protected:
  /// A CPU gains nothing from more problems than its caches hold.
  template <class Launcher>
  static index_t most_problems(const Launcher& launcher) {
    return Launcher::is_gpu ? tuning::gpu_batch_problems : 4 * launcher.concurrent_blocks();
  }
};

inline namespace GPUML_ABI {

template <class Executor, class Policies>
struct training_job {
  training_rows<Executor, Policies>& rows;
  std::vector<typename Policies::kernel> kernels;
  job_outline outline;
  const train_options& options;
  kernel_range range{kernels, rows.totals(), outline, options};
};

}  // namespace GPUML_ABI
}  // namespace gpuml::svm::detail
