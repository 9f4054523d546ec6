// The SVM scorer. This header serves the CPU executor and compiles without nvcc; scorer.cuh adds the GPU.
#pragma once

#include <gpuml/chunked/cpu_pipeline.hpp>
#include <gpuml/svm/detail/prepared_model.hpp>
#include <gpuml/svm/model_ref.hpp>

#include <memory>
#include <string_view>

struct CUstream_st;

namespace gpuml::svm {

struct scorer_options {
  gpuml::precision precision = precision::f32;
};

/// What to compute. Leave out what you do not need. Each array is row-major, and on the host or the device.
struct outputs {
  /// One a row: the class, +1 or -1 for one-class, or the regression value. With `probabilities`, a
  /// classifier's label is its most probable class.
  output_view labels{};
  /// `model.decision_count()` a row.
  output_view decision_values{};
  /// `model.probability_count()` a row.
  output_view probabilities{};
  /// One a row. With it, a bad row gets NaN results (0 as an int) instead of causing `row_error`.
  array_view<row_status> status{};
};

/// Scratch for `predict_async`. Give each stream its own, and keep it until that stream's work is done.
class workspace {
 public:
  workspace() = default;

 private:
  friend gpuml::detail::access;

  struct state {
    buffer<std::byte> memory;
    index_t rows = 0;
    std::shared_ptr<const void> model;
  } state_;
};

namespace detail {

/// The short forms of a scorer's `predict`.
template <class Scorer>
class scorer_calls {
 public:
  void predict(const matrix_view& rows, const output_view& labels) const {
    static_cast<const Scorer*>(this)->predict(rows, outputs{.labels = labels});
  }

  [[nodiscard]] std::vector<double> predict(const matrix_view& rows) const {
    return collect(rows, &outputs::labels, 1);
  }

  [[nodiscard]] std::vector<double> decision_values(const matrix_view& rows) const {
    return collect(rows, &outputs::decision_values, decision_count_);
  }

  [[nodiscard]] std::vector<double> probabilities(const matrix_view& rows) const {
    return collect(rows, &outputs::probabilities, probability_count_);
  }

 private:
  friend Scorer;

  template <class Kernel>
  explicit scorer_calls(const basic_model<Kernel>& model)
      : decision_count_(model.decision_count()), probability_count_(model.probability_count()) {}

  [[nodiscard]] std::vector<double> collect(const matrix_view& rows, output_view outputs::* which,
                                            index_t count) const {
    std::vector<double> values(rows.rows * count);
    outputs out;
    out.*which = values;
    static_cast<const Scorer*>(this)->predict(rows, out);
    return values;
  }

  index_t decision_count_;
  index_t probability_count_;
};

}  // namespace detail

inline namespace GPUML_ABI {

template <executor Executor>
class record_scorer;

/// A model prepared on an executor. Copies share it, and every call is thread-safe.
template <executor Executor, class Kernel = any_kernel>
class scorer : public detail::scorer_calls<scorer<Executor, Kernel>> {
  static_assert(
      kernel_policy<Kernel>,
      "gpuml: a kernel needs of_dot, of_squared_distance, or term and of_sum, for float and double");

 public:
  /// Prepares and uploads the model, and waits. The model is not used afterwards.
  scorer(const Executor& executor, const basic_model<Kernel>& model, const scorer_options& options = {});

  /// Scores any number of rows, on the host or the device, and waits.
  void predict(const matrix_view& rows, const outputs& out, const progress_callback& progress = {}) const;

  /// The short forms: `predict(rows)`, `predict(rows, labels)`, `decision_values(rows)` and
  /// `probabilities(rows)`.
  using scorer::scorer_calls::predict;

  /// Allocates scratch that suits calls of up to `rows` rows, and waits. Larger calls work too, in pieces.
  [[nodiscard]] workspace reserve(index_t rows) const;

  /// Queues the scoring of device rows into device outputs on `stream` (null: the executor's). It neither
  /// allocates nor waits, so a CUDA graph can capture it. Bad rows show in `out.status` and as NaN results.
  void predict_async(const matrix_view& rows, const outputs& out, workspace& scratch,
                     CUstream_st* stream = nullptr) const;

  [[nodiscard]] model_ref<Kernel> ref() const { return model_ref<Kernel>{model_->scorer().model}; }

  /// For logs: the arithmetic that large batches use for decision values, or for labels alone.
  [[nodiscard]] std::string_view method(bool labels_only = false) const {
    if (model_->scorer().model.collapsed) return "weight vector";
    return name_of(model_->path(labels_only && !is_regression(model_->scorer().model.rule.type)).format.path);
  }

 private:
  friend record_scorer<Executor>;
  using queue_type = detail::queue_t<Executor>;

  [[nodiscard]] const detail::packed_model& path_for(const outputs& out) const {
    return model_->path(!out.decision_values.wanted && !out.probabilities.wanted &&
                        !is_regression(model_->scorer().model.rule.type));
  }

  [[nodiscard]] detail::row_job job_for(const matrix_view& rows, int units) const;
  [[nodiscard]] detail::row_job checked_job(const matrix_view& rows, const outputs& out) const;
  void score_chunk(const queue_type& queue, const detail::chunk& piece, const outputs& out,
                   const detail::packed_model& path, detail::counter* fault) const;

  std::shared_ptr<const detail::prepared_model<Executor, Kernel>> model_;
  index_t kernel_columns_;  ///< Precomputed kernels: the columns that every row must have.
  bool labels_fit_float_ = true;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::svm

#include <gpuml/svm/detail/scorer_impl.hpp>
