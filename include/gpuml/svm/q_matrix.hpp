// Rows of Q[i][j] = y_i y_j K(x_i, x_j), for solvers of your own. This header serves the CPU executor and
// compiles without nvcc; q_matrix.cuh adds the GPU.
#pragma once

#include <gpuml/svm/detail/train/row_cache.hpp>
#include <gpuml/svm/detail/train/trainer.hpp>

namespace gpuml::svm {

/// How to compute and keep rows of Q.
struct q_options {
  /// The arithmetic, unless a precision policy is named. The rows are floats in any case.
  gpuml::precision precision = precision::f32;
  /// The most for cached rows. 0: the job's share of the budget, up to 4 GiB.
  std::size_t cache_bytes = 0;
};

/// Some rows of Q in the executor's memory. Pass it to a kernel by value.
struct q_rows {
  const float* cache = nullptr;  ///< All of the cached rows.
  const int* slots = nullptr;    ///< The place there of each row that was asked for.
  index_t stride = 0;            ///< The floats from one place to the next.

  /// The k-th row that was asked for.
  GPUML_INLINE const float* operator[](index_t k) const { return cache + slots[k] * stride; }
};

namespace detail {

template <class Kernel, class Layout>
struct find_diagonal {
  Kernel kernel;
  kernel_table<Layout> table;
  index_t first;
  float* diagonal;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t i, const Lanes& lanes) const {
    const auto row = table.lines[i];
    double sum = 0;
    for (index_t entry = lanes.lane; table.columns == nullptr && entry < row.size(); entry += lanes.size) {
      sum += term_of(kernel, row.value(entry), row.value(entry));
    }
    sum = table.columns != nullptr
              ? table.at(static_cast<int>(i), table.column_of(static_cast<int>(first + i)))
              : lanes.sum(sum);
    if (lanes.lane == 0) diagonal[first + i] = static_cast<float>(kernel_value(kernel, sum));
  }
};

}  // namespace detail

inline namespace GPUML_ABI {

/// Keeps the rows packed on the executor, with a cache of the rows of Q that were used last. Sparse and
/// precomputed rows that the executor can reach are read in place, and must outlive it. One thread at a time.
template <executor Executor, class Kernel = any_kernel, class Precision = policy::any_precision,
          class Layout = policy::any_layout>
class q_matrix {
  using policies = detail::policies<detail::checked_kernel<Kernel>, detail::checked_precision<Precision>,
                                    detail::checked_layout<Layout>>;
  using job_kernel = typename policies::kernel;

 public:
  /// A label above zero counts as +1, and any other as -1. With no labels, Q is the kernel matrix. A built-in
  /// kernel's gamma of 0 means 1 / features.
  template <class Rows = matrix_view>
  q_matrix(const Executor& executor, const Rows& x, const label_view& y, const Kernel& kernel,
           const q_options& options = {})
      : q_matrix(detail::view_as<typename policies::layout>(x), executor, y, detail::if_sound(kernel),
                 options) {}

  /// The rows of Q, and its columns.
  [[nodiscard]] index_t size() const { return diagonal_.size(); }

  /// The most rows that one call can ask for.
  [[nodiscard]] index_t cache_rows() const { return cache_.slots(); }

  /// The rows computed so far; the others came from the cache.
  [[nodiscard]] index_t rows_computed() const { return computed_; }

  /// In the executor's memory.
  [[nodiscard]] const buffer<float>& diagonal() const { return diagonal_; }

  /// Queues the rows `ids`, given in host memory. The result is valid until the next call, for work that
  /// follows on the executor's stream.
  q_rows rows_async(array_view<const int> ids);

  /// The same, and waits.
  q_rows rows(array_view<const int> ids) {
    const q_rows result = rows_async(ids);
    launcher_type{rows_.executor()}.wait();
    return result;
  }

  /// The rows `ids`, one after another, in host memory.
  std::vector<float> copy_rows(array_view<const int> ids);

 private:
  using launcher_type = detail::launcher_t<Executor>;

  q_matrix(const matrix_view& x, const Executor& executor, const label_view& y, const job_kernel& kernel,
           const q_options& options);

  struct host_lists {
    std::vector<int> values;
    typename launcher_type::milestone uploaded;
  };

  void compute(const launcher_type& launcher, const int* ids, const int* slots, int count);

  detail::training_rows<Executor, policies> rows_;
  job_kernel kernel_;
  detail::tile_format format_;
  detail::reachable_rows<Executor, policies> reachable_;
  detail::packed_rows<Executor, policies> packed_;
  buffer<int> columns_;
  buffer<double> table_;
  buffer<float> signs_;
  buffer<float> diagonal_;
  index_t stride_;
  detail::row_cache cache_{0, 0};
  buffer<float> values_;
  buffer<int> lists_;
  std::unique_ptr<host_lists> host_lists_ = std::make_unique<host_lists>();
  index_t computed_ = 0;
};

/// With no policies named, the built-in kernels share their code.
template <executor Executor, class Kernel, class Rows = matrix_view>
q_matrix(const Executor&, const Rows&, const label_view&, const Kernel&, const q_options& = {})
    -> q_matrix<Executor, stored_kernel<Kernel>, policy::any_precision,
                detail::layout_for<policy::any_layout, Rows>>;

template <executor Executor, class Kernel, class Precision, class Layout>
q_matrix<Executor, Kernel, Precision, Layout>::q_matrix(const matrix_view& x, const Executor& executor,
                                                        const label_view& y, const job_kernel& kernel,
                                                        const q_options& options)
    : rows_(executor, x), kernel_(detail::with_defaults(kernel, x)), stride_(detail::round_up(x.rows, 32)) {
  using namespace detail;
  const trace_range<Executor> range{"gpuml::svm::q_matrix"};
  const launcher_type launcher{executor};
  const bool precomputed = is_precomputed(kernel_);
  const precision accuracy = chosen_precision<typename policies::precision>(options.precision);
  const double tolerance = accuracy == precision::f64 ? 1e-13 : accuracy == precision::f32 ? 8e-7 : 2e-4;
  format_ = precomputed ? format_for(tile_path::sparse, 0)
                        : choose_format(rows_, kernel_, accuracy,
                                        {tolerance, accuracy == precision::f32 ? 3e-7 : tolerance})
                              .format;
  const bool in_place = format_.path == tile_path::sparse;
  const index_t row_bytes = stride_ * sizeof(float) + 3 * sizeof(int);
  const index_t slack = 4_KiB + footprint<double>(format_.table_size());
  const reservation room{
      state_of(executor),
      packed_rows<Executor, policies>::bytes(format_, x.rows, precomputed ? 0 : rows_.nonzeros()) +
          (in_place ? reachable_rows<Executor, policies>::bytes(rows_) : 0) + 7 * row_bytes + 2 * slack};

  if (in_place) reachable_ = reachable_rows<Executor, policies>{rows_};
  if (precomputed) columns_ = {executor, precomputed_columns(rows_)};
  if (!precomputed) packed_ = {rows_, kernel_, format_, {x.rows}};
  if (format_.path == tile_path::bits) table_ = {executor, bit_table(kernel_, format_)};
  format_.table = table_.data();
  if (y.size > 0) {
    std::vector<float> signs;
    for (const double label : checked_targets(executor, x.rows, y, model_type::epsilon_svr, {}).y)
      signs.push_back(label > 0 ? 1 : -1);
    signs_ = {executor, signs};
  }
  diagonal_ = {executor, x.rows};
  rows_.stream({x.rows}, {}, [&](const row_run& run) {
    launcher.for_each_lane_group(run.count, x.columns / 4,
                                 find_diagonal<job_kernel, typename policies::layout>{
                                     kernel_, {run.source, columns_.data()}, run.first, diagonal_.data()});
  });
  const std::vector<float> host = diagonal_.to_host();
  for (index_t row = 0; row < x.rows; ++row) {
    if (!is_finite(host[row])) throw row_error{row, "has a kernel value that overflows a float"};
  }

  // A size that the user asks for may take all that is free.
  const index_t wanted = options.cache_bytes > 0
                             ? static_cast<index_t>(lesser<std::size_t>(options.cache_bytes, unlimited))
                             : tuning::q_cache_bytes;
  const reservation cache{state_of(executor), 2 * row_bytes + 1024, wanted + 1024,
                          options.cache_bytes > 0 ? lifetime::step : lifetime::lasting};
  const index_t slots = lesser(x.rows, (cache.bytes() - 1024) / row_bytes);
  cache_ = {x.rows, static_cast<int>(slots)};
  values_ = {executor, slots * stride_};
  lists_ = {executor, 3 * slots};
}

template <executor Executor, class Kernel, class Precision, class Layout>
void q_matrix<Executor, Kernel, Precision, Layout>::compute(const launcher_type& launcher, const int* ids,
                                                            const int* slots, int count) {
  using namespace detail;
  store_task task{{.count = static_cast<int>(size())},
                  {ids, 0, count},
                  values_.data(),
                  false,
                  {},
                  {stride_, slots},
                  signs_.data()};
  if constexpr (policies::may_be_precomputed) {
    if (columns_.size() > 0)
      return run_table(
          launcher, kernel_table<typename policies::layout>{row_source{reachable_.view()}, columns_.data()},
          kernel_, job_of<job_kernel>(launcher, task));
  }
  tile_operand operand = packed_.operand();
  if (format_.path == tile_path::sparse) {
    // The sparse engine can choose its rows, but not its vectors.
    std::swap(task.rows, task.vectors);
    std::swap(task.row_axis, task.vector_axis);
    operand.source = {reachable_.view()};
  }
  const int most_splits =
      format_.path == tile_path::sparse ? 1 + task.vectors.count / 1024 : task.vectors.count;
  run_tiles<policies>(launcher, tile_inputs<job_kernel>{kernel_, format_, operand, operand},
                      job_of<job_kernel>(launcher, task, most_splits));
}

template <executor Executor, class Kernel, class Precision, class Layout>
q_rows q_matrix<Executor, Kernel, Precision, Layout>::rows_async(array_view<const int> ids) {
  const detail::trace_range<Executor> range{"gpuml::svm::q_matrix::rows"};
  detail::require(ids.size() <= cache_rows(), "ids has ", ids.size(), " rows, but the cache holds ",
                  cache_rows());
  const auto count = static_cast<int>(ids.size());
  for (int i = 0; i < count; ++i) {
    if (ids.data()[i] < 0 || ids.data()[i] >= size())
      throw invalid_argument{detail::concat("ids[", i, "] is not a row of Q")};
  }
  host_lists_->uploaded.wait();
  host_lists_->values.resize(3 * ids.size());
  int* lists = host_lists_->values.data();
  const int missing = cache_.assign(ids.data(), count, lists, lists + count, lists + 2 * count);
  try {
    const launcher_type launcher{rows_.executor()};
    launcher.copy_async(lists_.data(), lists, 3 * ids.size() * sizeof(int));
    launcher.mark(host_lists_->uploaded);
    if (missing > 0) compute(launcher, lists_.data() + count, lists_.data() + 2 * count, missing);
  } catch (...) {
    cache_.clear();
    throw;
  }
  computed_ += missing;
  return {values_.data(), lists_.data(), stride_};
}

template <executor Executor, class Kernel, class Precision, class Layout>
std::vector<float> q_matrix<Executor, Kernel, Precision, Layout>::copy_rows(array_view<const int> ids) {
  const launcher_type launcher{rows_.executor()};
  std::vector<float> host(ids.size() * size());
  for (index_t first = 0; first < ids.size(); first += cache_rows()) {
    const index_t count = detail::lesser(cache_rows(), ids.size() - first);
    rows_async({ids.data() + first, count});
    for (index_t i = 0; i < count; ++i) {
      launcher.copy(host.data() + (first + i) * size(), values_.data() + host_lists_->values[i] * stride_,
                    size() * sizeof(float));
    }
  }
  return host;
}

}  // namespace GPUML_ABI
}  // namespace gpuml::svm
