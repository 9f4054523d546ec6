// The arithmetics that a training job uses.
#pragma once

#include <gpuml/svm/detail/train/packed_rows.hpp>
#include <gpuml/svm/training.hpp>

namespace gpuml::svm::detail {

/// What a job's problems have in common, or at their most.
struct job_outline {
  index_t problems = 1;
  index_t variables = 0;
  double bound = 1;
  /// For a precomputed kernel, each row's column.
  std::vector<int> columns{};
  /// The rows, class by class.
  const std::vector<std::vector<int>>* classes = nullptr;
};

/// What a job's kernel values are like.
struct kernel_range {
  double largest = 0;  ///< 0 if it is not known.
  /// LIBSVM's rounding is copied only where it moves the optimum by a noticeable part of the objective.
  value_form form = value_form::exact;
  /// The relative error that can be ignored in a value: its sum over the variables stays far below the
  /// tolerance.
  double negligible_error = 0;

  template <class Kernel>
  kernel_range(const std::vector<Kernel>& kernels, const row_statistics& rows, const job_outline& job,
               const train_options& options) {
    const bool is_known = kernel_traits<Kernel>::has_product_form && job.columns.empty();
    for (const Kernel& kernel : kernels) {
      const double sum = uses_distance(kernel) ? 0 : rows.squared_norm.get();
      if (is_known)
        largest = greater(
            largest, greater(math::abs(kernel_value(kernel, sum)), math::abs(kernel_value(kernel, -sum))));
    }
    if (options.precision == precision::f64) return;
    if (is_known && job.bound * largest <= tuning::exact_bound_limit) {
      const double size = job.bound * largest * std::sqrt(static_cast<double>(job.variables));
      negligible_error = lesser(1e-8, options.tolerance / (60 * size));
    } else {
      form = value_form::libsvm;
    }
  }
};

struct job_formats {
  tile_format quick;    ///< For the working sets and the updates.
  tile_format refresh;  ///< For the residuals that are in doubt.
  tile_format exact;    ///< For the problems that the quick one cannot settle.
  /// The relative error of a quick value, as a float. Where the residuals are updated in double, each round
  /// corrects the last one's.
  double rounding = 1e-8;
};

inline namespace GPUML_ABI {

template <class Executor, class Policies>
job_formats choose_formats(training_rows<Executor, Policies>& rows,
                           const std::vector<typename Policies::kernel>& kernels, const kernel_range& range,
                           precision accuracy) {
  const auto steep = [](const auto& kernel) {
    return Policies::traits::steepness_of(kernel).squared_per_distance;
  };
  const auto* sharpest = kernels.data();
  for (const auto& kernel : kernels) sharpest = steep(kernel) > steep(*sharpest) ? &kernel : sharpest;

  const tile_format exact = choose_format(rows, *sharpest, precision::f64, {1e-13}).format;
  job_formats formats{exact, exact, exact};
  const chosen_format quick = choose_format(
      rows, *sharpest, accuracy == precision::f64 ? accuracy : precision::f32, {tuning::quick_error});
  if (quick.format.is_rounded()) {
    formats.quick = quick.format;
    formats.rounding = greater(quick.value_error, 6e-8);
    if (range.negligible_error > 0)
      formats.refresh = choose_format(rows, *sharpest, precision::f32, {range.negligible_error}).format;
  }
  formats.quick.form = formats.refresh.form = formats.exact.form = range.form;
  return formats;
}

}  // namespace GPUML_ABI
}  // namespace gpuml::svm::detail
