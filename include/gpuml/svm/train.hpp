// SVM training, cross-validation and grid search. This header serves the CPU executor and compiles without
// nvcc; train.cuh adds the GPU. Rows and labels may be on the host or the device, and every call waits.
#pragma once

#include <gpuml/svm/detail/train/trainer.hpp>

namespace gpuml::svm::inline GPUML_ABI {

/// A built-in kernel's gamma of 0 means 1 / features. One-class training takes `{}` for `y`.
template <executor Executor, kernel_policy Kernel = any_kernel>
trained<stored_kernel<Kernel>> train(const Executor& executor, const matrix_view& x, const label_view& y,
                                     const Kernel& kernel = {}, const formulation& form = {},
                                     const train_options& options = {}) {
  return detail::with_trainer<stored_kernel<Kernel>>(executor, x, y, {{kernel, form}}, options,
                                                     [](auto& job) { return job.train(); });
}

/// Folds are stratified for classifiers. As many folds as rows, or more, leaves one row out at a time.
template <executor Executor, kernel_policy Kernel = any_kernel>
validation cross_validate(const Executor& executor, const matrix_view& x, const label_view& y,
                          const Kernel& kernel = {}, const formulation& form = {}, index_t folds = 5,
                          const train_options& options = {}) {
  return detail::with_trainer<stored_kernel<Kernel>>(
      executor, x, y, {{kernel, form}}, options,
      [&](auto& job) { return job.cross_validate(folds, true)[0]; });
}

/// Cross-validates every point on the same folds, side by side. The points must have one SVM type and one
/// type of kernel.
template <executor Executor, kernel_policy Kernel = any_kernel>
grid_result grid_search(const Executor& executor, const matrix_view& x, const label_view& y,
                        const std::vector<grid_point<Kernel>>& points, index_t folds = 5,
                        const train_options& options = {}) {
  detail::require(!points.empty(), "the grid has no points");
  std::vector<grid_point<stored_kernel<Kernel>>> stored;
  stored.reserve(points.size());
  for (const grid_point<Kernel>& point : points) stored.push_back({point.kernel, point.formulation});
  grid_result result{detail::with_trainer(executor, x, y, stored, options,
                                          [&](auto& job) { return job.cross_validate(folds, false); })};
  const auto merit = [&](index_t i) {
    const agreement& score = result.points[i].score;
    return is_regression(points[0].formulation.type) ? -score.mean_squared_error() : score.accuracy();
  };
  for (index_t i = 1; i < std::ssize(points); ++i)
    result.best = merit(i) > merit(result.best) ? i : result.best;
  return result;
}

}  // namespace gpuml::svm::inline GPUML_ABI
