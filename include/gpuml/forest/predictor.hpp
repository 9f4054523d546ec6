// The forest predictor. This header serves the CPU executor and compiles without nvcc; predictor.cuh adds the
// GPU.
#pragma once

#include <gpuml/chunked/cpu_pipeline.hpp>
#include <gpuml/forest/detail/votes.hpp>
#include <gpuml/forest/model.hpp>

#include <memory>

namespace gpuml::forest {

/// What to compute. Leave out what you do not need. Each array is row-major, and on the host or the device.
struct outputs {
  /// One a row: the class, or the regression value.
  output_view labels{};
  /// One for each row and class, in the order of `model::labels()`.
  output_view probabilities{};
  /// One a row. With it, a bad row gets NaN results (0 as an int) instead of causing `row_error`.
  array_view<row_status> status{};
};

namespace detail {

/// The short forms of a predictor's `predict`.
template <class Predictor>
class predictor_calls {
 public:
  void predict(const matrix_view& rows, const output_view& labels) const {
    static_cast<const Predictor*>(this)->predict(rows, outputs{.labels = labels});
  }

  [[nodiscard]] std::vector<double> predict(const matrix_view& rows) const {
    std::vector<double> labels(rows.rows);
    static_cast<const Predictor*>(this)->predict(rows, outputs{.labels = labels});
    return labels;
  }

  [[nodiscard]] std::vector<double> probabilities(const matrix_view& rows) const {
    std::vector<double> values(rows.rows * classes_);
    static_cast<const Predictor*>(this)->predict(rows, outputs{.probabilities = values});
    return values;
  }

 private:
  friend Predictor;

  explicit predictor_calls(const model& trained) : classes_(std::ssize(trained.labels())) {}

  index_t classes_;
};

}  // namespace detail

inline namespace GPUML_ABI {

/// A model prepared on an executor. Copies share it, and every call is thread-safe.
template <executor Executor>
class predictor : public detail::predictor_calls<predictor<Executor>> {
 public:
  /// Uploads the model, and waits. The model is not used afterwards.
  predictor(const Executor& executor, const model& trained);

  /// Predicts any number of rows, on the host or the device, and waits. Dense rows must have the model's
  /// features. Sparse rows may have more, which are ignored, or fewer.
  void predict(const matrix_view& rows, const outputs& out, const progress_callback& progress = {}) const;

  /// The short forms: `predict(rows)`, `predict(rows, labels)` and `probabilities(rows)`.
  using predictor::predictor_calls::predict;

 private:
  [[nodiscard]] gpuml::detail::row_job checked_job(const matrix_view& rows, const outputs& out) const;
  void predict_chunk(const gpuml::detail::chunk& piece, const outputs& out,
                     gpuml::detail::counter* fault) const;

  Executor executor_;
  std::shared_ptr<buffer<std::byte>> memory_;
  detail::voters model_{};
  index_t feature_count_;
  int first_index_;
  std::vector<index_t> passes_{0};  ///< The first tree of each pass over a chunk, and the end.
  bool labels_fit_int_;
  bool labels_fit_float_ = true;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::forest

#include <gpuml/forest/detail/predictor_impl.hpp>
