// SVM training, cross-validation and grid search. This header serves the CPU executor and compiles without
// nvcc; train.cuh adds the GPU. Rows and labels may be on the host or the device, and every call waits.
#pragma once

#include <gpuml/svm/detail/train/trainer.hpp>
#include <gpuml/svm/warm_start.hpp>
#include <gpuml/svm/weight_vectors.hpp>

namespace gpuml::io {
struct table;
}

namespace gpuml::svm {
inline namespace GPUML_ABI {

/// Trains on `x`: a `matrix_view`, an `mdspan` or a `custom_layout`. A built-in kernel's gamma of 0 means 1 /
/// features. One-class training takes `{}` for `y`.
template <executor Executor, class Kernel = any_kernel, class Rows = matrix_view>
trained<detail::trained_kernel<Kernel>> train(const Executor& executor, const Rows& x, const label_view& y,
                                              const Kernel& kernel = {}, const formulation& form = {},
                                              const train_options& options = {}) {
  return detail::train_with<detail::default_policies<Kernel, Rows>>(executor, x, y, kernel, form, options);
}

/// The same, compiled only for this kernel and these policies, as in `train<policy::f32,
/// policy::csr<float>>`.
template <class Precision, class Layout = policy::any_layout, executor Executor, class Kernel = any_kernel,
          class Rows = matrix_view>
  requires(!executor<Precision>)
trained<detail::trained_kernel<Kernel>> train(const Executor& executor, const Rows& x, const label_view& y,
                                              const Kernel& kernel = {}, const formulation& form = {},
                                              const train_options& options = {}) {
  return detail::train_with<detail::named_policies<Kernel, Precision, Layout, Rows>>(executor, x, y, kernel,
                                                                                     form, options);
}

/// Predicts each row by a model that did not see it. Folds are stratified for classifiers. As many folds as
/// rows, or more, leaves one row out at a time.
template <executor Executor, class Kernel = any_kernel, class Rows = matrix_view>
validation cross_validate(const Executor& executor, const Rows& x, const label_view& y,
                          const Kernel& kernel = {}, const formulation& form = {}, index_t folds = 5,
                          const train_options& options = {}) {
  return detail::validate_with<detail::default_policies<Kernel, Rows>>(executor, x, y, kernel, form, folds,
                                                                       options);
}

/// The same, with named policies.
template <class Precision, class Layout = policy::any_layout, executor Executor, class Kernel = any_kernel,
          class Rows = matrix_view>
  requires(!executor<Precision>)
validation cross_validate(const Executor& executor, const Rows& x, const label_view& y,
                          const Kernel& kernel = {}, const formulation& form = {}, index_t folds = 5,
                          const train_options& options = {}) {
  return detail::validate_with<detail::named_policies<Kernel, Precision, Layout, Rows>>(
      executor, x, y, kernel, form, folds, options);
}

/// Cross-validates every point on the same folds, side by side. The points must have one SVM type and one
/// type of kernel.
template <executor Executor, class Kernel = any_kernel, class Rows = matrix_view>
grid_result grid_search(const Executor& executor, const Rows& x, const label_view& y,
                        const std::vector<grid_point<Kernel>>& points, index_t folds = 5,
                        const train_options& options = {}) {
  return detail::search_with<detail::default_policies<Kernel, Rows>>(executor, x, y, points, folds, options);
}

/// The same, with named policies.
template <class Precision, class Layout = policy::any_layout, executor Executor, class Kernel = any_kernel,
          class Rows = matrix_view>
  requires(!executor<Precision>)
grid_result grid_search(const Executor& executor, const Rows& x, const label_view& y,
                        const std::vector<grid_point<Kernel>>& points, index_t folds = 5,
                        const train_options& options = {}) {
  return detail::search_with<detail::named_policies<Kernel, Precision, Layout, Rows>>(executor, x, y, points,
                                                                                      folds, options);
}

/// The same by any metric. It fits probabilities for the log loss, and for the AUC of more than two classes.
template <executor Executor, class Kernel = any_kernel, class Rows = matrix_view>
  requires(!std::same_as<Rows, io::table>)
scored_grid grid_search(const Executor& executor, const Rows& x, const label_view& y,
                        const std::vector<grid_point<Kernel>>& points, metric by, index_t folds = 5,
                        const train_options& options = {}) {
  return detail::search_with<detail::default_policies<Kernel, Rows>>(executor, x, y, points, by, folds,
                                                                     options);
}

/// The same, with named policies.
template <class Precision, class Layout = policy::any_layout, executor Executor, class Kernel = any_kernel,
          class Rows = matrix_view>
  requires(!executor<Precision>)
scored_grid grid_search(const Executor& executor, const Rows& x, const label_view& y,
                        const std::vector<grid_point<Kernel>>& points, metric by, index_t folds = 5,
                        const train_options& options = {}) {
  return detail::search_with<detail::named_policies<Kernel, Precision, Layout, Rows>>(executor, x, y, points,
                                                                                      by, folds, options);
}

}  // namespace GPUML_ABI
}  // namespace gpuml::svm
