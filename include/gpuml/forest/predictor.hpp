// The forest predictor. This header serves the CPU executor and compiles without nvcc; predictor.cuh adds the
// GPU.
#pragma once

#include <gpuml/chunked/workspace.hpp>
#include <gpuml/core/detail/cpu_launcher.hpp>
#include <gpuml/forest/detail/predict/tile_votes.hpp>
#include <gpuml/forest/model.hpp>
#include <gpuml/forest/model_ref.hpp>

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

/// Scratch for `predict_async`.
using gpuml::workspace;

namespace detail {

/// The calls that wait, which a predictor has on any executor. `rows` is a `matrix_view`, an `mdspan` or the
/// named custom layout, on the host or the device. Dense rows must have the model's features. Sparse rows may
/// have more, which are ignored, or fewer.
template <class Predictor, class Layout>
class predictor_calls {
 public:
  /// Predicts any number of rows, and waits. Throws `row_error` for a bad row, unless `out.status` is given.
  template <class Rows = matrix_view>
  void predict(const Rows& rows, const outputs& out, const progress_callback& progress = {}) const {
    static_cast<const Predictor*>(this)->run(view_as<Layout>(rows), out, progress);
  }

  /// Only the labels.
  template <class Rows = matrix_view>
  void predict(const Rows& rows, const output_view& labels) const {
    predict(rows, outputs{.labels = labels});
  }

  /// The labels, on the host.
  template <class Rows = matrix_view>
  [[nodiscard]] std::vector<double> predict(const Rows& rows) const {
    return collect(view_as<Layout>(rows), &outputs::labels, 1);
  }

  /// The probabilities, on the host.
  template <class Rows = matrix_view>
  [[nodiscard]] std::vector<double> probabilities(const Rows& rows) const {
    return collect(view_as<Layout>(rows), &outputs::probabilities, classes_);
  }

 private:
  friend Predictor;

  explicit predictor_calls(const model& trained) : classes_(std::ssize(trained.labels())) {}

  [[nodiscard]] std::vector<double> collect(const matrix_view& rows, output_view outputs::* which,
                                            index_t count) const {
    std::vector<double> values(rows.rows * count);
    outputs out;
    out.*which = values;
    static_cast<const Predictor*>(this)->run(rows, out, {});
    return values;
  }

  index_t classes_;
};

}  // namespace detail

inline namespace GPUML_ABI {

/// A model prepared on an executor. Copies share it, and every call is thread-safe. Naming the layout of the
/// rows compiles only the code for it.
template <executor Executor, class Layout = policy::any_layout>
class predictor
    : public detail::predictor_calls<predictor<Executor, Layout>, detail::checked_layout<Layout>> {
  using rows_layout = detail::checked_layout<Layout>;

 public:
  /// Uploads the model, and waits. The model is not used afterwards.
  predictor(const Executor& executor, const model& trained);

  /// Allocates scratch that suits calls of up to `rows` rows, and waits. Larger calls work too, in pieces.
  [[nodiscard]] workspace reserve(index_t rows) const;

  /// Queues the prediction of device rows into device outputs on `stream` (null: the executor's). It neither
  /// allocates nor waits, so a CUDA graph can capture it. Bad rows show in `out.status` and as NaN results.
  template <class Rows = matrix_view>
  void predict_async(const Rows& rows, const outputs& out, workspace& scratch,
                     CUstream_st* stream = nullptr) const {
    run_async(detail::view_as<rows_layout>(rows), out, scratch, stream);
  }

  /// The model for use inside your own kernel.
  [[nodiscard]] model_ref ref() const { return model_ref{model_}; }

 private:
  friend typename predictor::predictor_calls;
  using launcher_type = detail::launcher_t<Executor>;

  [[nodiscard]] chunked::options pass() const;
  [[nodiscard]] chunked::options checked_pass(const matrix_view& rows, const outputs& out) const;
  void run(const matrix_view& rows, const outputs& out, const progress_callback& progress) const;
  void run_async(const matrix_view& rows, const outputs& out, workspace& scratch, CUstream_st* stream) const;
  void run_chunk(const launcher_type& launcher, const chunked::chunk& piece, index_t all_rows,
                 const outputs& out) const;
  void cast(const launcher_type& launcher, const matrix_view& chunk, index_t all_rows,
            detail::counter* votes) const;

  Executor executor_;
  std::shared_ptr<buffer<std::byte>> memory_;
  detail::resident_forest model_{};
  detail::tile_shape tiles_{};
  const detail::top_entry* tops_ = nullptr;  ///< Null without tiles.
  const detail::compact_node* compact_nodes_ = nullptr;
  int first_index_;
  std::vector<index_t> sweeps_{0};  ///< The first tree of each sweep over a chunk, and the end.
  bool labels_fit_int_ = true;
  bool labels_fit_float_ = true;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::forest

#include <gpuml/forest/detail/predict/predictor_impl.hpp>
