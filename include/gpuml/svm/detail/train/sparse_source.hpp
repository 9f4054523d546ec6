// Kernel values of sparse rows, from a cache of their dot products that class pairs, folds and grid points
// share. If the lines over all rows do not fit, they run only over the rows of a batch of problems.
#pragma once

#include <gpuml/svm/detail/train/arithmetic.hpp>
#include <gpuml/svm/detail/train/line_cache.hpp>
#include <gpuml/svm/detail/train/sparse_products.hpp>
#include <gpuml/svm/detail/train/table_source.hpp>

namespace gpuml::svm::detail {

struct cached_table {
  struct column {
    const double* first;
    double norm;
  };

  const double* lines;
  index_t stride;
  const int* slot_after;
  const int* places;    ///< Of each training row in a line.
  const double* norms;  ///< What each row adds to all of its sums.
  double factor;
  value_form form;

  [[nodiscard]] GPUML_INLINE column column_of(int row) const {
    return {lines + places[row] - stride, norms[row]};
  }
  [[nodiscard]] GPUML_INLINE double at(int line, const column& own) const {
    return factor * own.first[slot_after[line] * stride] + (norms[line] + own.norm);
  }
};

template <class Kernel, class Layout>
struct find_norms {
  Kernel kernel;
  typed_rows<Layout> source;
  double* norms;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    const double norm = outside_sum(kernel, source[row], 0, lanes);
    if (lanes.lane == 0) norms[row] = norm;
  }
};

inline namespace GPUML_ABI {

template <class Executor, class Policies>
class sparse_source final : public kernel_source<Executor> {
  using job_kernel = typename Policies::kernel;
  using launcher_type = launcher_t<Executor>;
  using rows_type = training_rows<Executor, Policies>;

 public:
  static index_t least_bytes(const rows_type& rows) {
    return fixed_bytes(rows) + weight_granule * slot_bytes(rows.view().rows);
  }

  static index_t useful_bytes(const rows_type& rows) {
    const index_t count = rows.view().rows;
    return least_bytes(rows) + 2 * footprint<double>(count * (tuning::most_head_columns + 64)) +
           useful_line_bytes(count);
  }

  sparse_source(rows_type& rows, const std::vector<job_kernel>& kernels, const kernel_range& range,
                const job_outline& job, index_t bytes)
      : executor_(rows.executor()),
        count_(rows.view().rows),
        classes_(*job.classes),
        variants_(executor_, kernels, {}),
        rows_(rows),
        products_(rows, rows_.view(), kernels[0], (bytes - least_bytes(rows)) / 2,
                  product_tolerance(rows, kernels, range)),
        line_bytes_(lesser(bytes - products_.head_bytes() - fixed_bytes(rows), useful_line_bytes(count_))),
        norms_(executor_, count_),
        uses_(count_),
        form_(range.form) {
    launcher_type{executor_}.for_each_lane_group(count_, rows.mean_length(),
                                                 find_norms<job_kernel, typename Policies::layout>{
                                                     kernels[0], row_source{rows_.view()}, norms_.data()});
  }

  /// What it has yet to allocate.
  [[nodiscard]] index_t line_bytes() const { return line_bytes_ + directory_bytes(count_); }

  [[nodiscard]] bool serves_many_streams() const override { return false; }
  [[nodiscard]] index_t value_cost() const override { return 16; }
  [[nodiscard]] index_t largest_set() const override {
    return holds_all() ? max_set_size : slots_for(count_) / weight_granule * weight_granule;
  }
  [[nodiscard]] index_t longest_update(int problems) const override {
    return cache_.slots >= lines_needed_ ? unlimited : cache_.slots / problems;
  }

  /// Yes if enough of the batch's lines would fit, or if the problem makes them little longer than its own.
  bool admits(dual_problem& problem, index_t earlier, index_t set) override {
    if (holds_all()) return true;
    problem.pose();
    if (earlier == 0) {
      std::ranges::fill(uses_, unused);
      wanted_ = {};
    }
    const extent together = wanted_.with(problem, uses_);
    const index_t slots = slots_for(together.columns);
    const bool alike = 4 * together.columns <= 5 * std::ssize(problem.rows);
    const bool enough_fit =
        static_cast<double>(slots) >= tuning::least_cached_share * static_cast<double>(together.lines);
    const bool holds_sets = slots >= (earlier + 1) * round_up(set, weight_granule);
    if (earlier > 0 && slots < together.lines && !(holds_sets && (alike || enough_fit))) return false;
    for (int i = 0; i < std::ssize(problem.rows); ++i)
      uses_[problem.rows[i]] =
          greater(uses_[problem.rows[i]], i < problem.variables ? line_and_column : column_only);
    wanted_ = together;
    return true;
  }

  bool focus(const std::vector<dual_problem>& /*problems*/) override {
    std::vector<int> ids;
    std::vector<int> places(count_, -1);
    const auto add = [&](int row) {
      if (places[row] >= 0 || (!holds_all() && uses_[row] == unused)) return;
      places[row] = static_cast<int>(ids.size());
      ids.push_back(row);
    };
    lines_needed_ = holds_all() ? count_ : wanted_.lines;
    if (holds_all() && !ids_.empty()) return false;
    // A class's rows lie together, so that a pair's look-ups do.
    for (const std::vector<int>& members : classes_) std::ranges::for_each(members, add);
    for (int row = 0; row < count_; ++row) add(row);
    if (ids != ids_) restart(std::move(ids), places);
    return false;
  }

  void fill_blocks(const launcher_type& launcher, const solver_batch& batch) override {
    fetch_lines(launcher, batch, false);
    const int splits =
        splits_for(launcher, index_t{batch.count} * batch.max_set, batch.max_set, store_task::granule);
    run_table(launcher, table(), variants_[0].kernel,
              live_job(batch, batch.block_tasks, splits, batch.max_set, variants_));
  }

  void update(const launcher_type& launcher, const solver_batch& batch) override {
    fetch_lines(launcher, batch, true);
    run_table(launcher, table(), variants_[0].kernel,
              live_job(batch, batch.update_tasks, batch.splits, batch.max_rows, variants_));
  }

 private:
  enum use : std::uint8_t { unused, column_only, line_and_column };

  struct extent {
    index_t columns = 0;
    index_t lines = 0;

    /// A regression's rows count twice, which errs on the safe side.
    [[nodiscard]] extent with(const dual_problem& problem, const std::vector<use>& uses) const {
      extent sum = *this;
      for (int i = 0; i < std::ssize(problem.rows); ++i) {
        sum.columns += uses[problem.rows[i]] == unused ? 1 : 0;
        sum.lines += i < problem.variables && uses[problem.rows[i]] != line_and_column ? 1 : 0;
      }
      return {lesser(sum.columns, std::ssize(uses)), lesser(sum.lines, std::ssize(uses))};
    }
  };

  static index_t slot_bytes(index_t columns) { return footprint<double>(columns) + 20; }

  static index_t useful_line_bytes(index_t rows) {
    const index_t most = launcher_type::is_gpu ? tuning::gpu_cache_bytes : tuning::cpu_cache_bytes;
    const index_t set = launcher_type::is_gpu ? tuning::gpu_set_size : tuning::cpu_set_size;
    return lesser(rows, greater(most / slot_bytes(rows), set)) * slot_bytes(rows);
  }

  static index_t directory_bytes(index_t rows) { return 4 * footprint<int>(rows) + 8 * allocation_alignment; }

  static index_t fixed_bytes(const rows_type& rows) {
    return reachable_rows<Executor, Policies>::bytes(rows) +
           sparse_products<Executor, Policies>::least_bytes(rows) + footprint<double>(rows.view().rows) +
           directory_bytes(rows.view().rows);
  }

  /// The error in a dot product that is negligible in every kernel's value.
  static double product_tolerance(const rows_type& rows, const std::vector<job_kernel>& kernels,
                                  const kernel_range& range) {
    double reach = rows.totals().squared_norm.get();
    for (const job_kernel& kernel : kernels) {
      if (uses_distance(kernel))
        reach = lesser(reach, 1 / Policies::traits::steepness_of(kernel).per_squared_distance);
    }
    return range.negligible_error * reach / 8;
  }

  [[nodiscard]] index_t slots_for(index_t columns) const { return line_bytes_ / slot_bytes(columns); }
  [[nodiscard]] bool holds_all() const { return slots_for(count_) >= count_; }

  void restart(std::vector<int> ids, const std::vector<int>& places) {
    const launcher_type launcher{executor_};
    const index_t columns = std::ssize(ids);
    const index_t slots = lesser(slots_for(columns), columns);
    const index_t stride = footprint<double>(columns) / sizeof(double);
    ids_.clear();
    directory_ = {};
    places_ = {};
    columns_ = {};
    lines_ = {};
    lines_ = {executor_, slots * stride};
    directory_ = {executor_, measured([&](arena& space) { line_cache::take(space, count_, slots); })};
    places_ = {executor_, places};
    columns_ = {executor_, ids};
    launcher.zero(directory_.data(), directory_.size());
    arena space{directory_.data()};
    cache_ = line_cache::take(space, count_, slots);
    cache_.columns = {columns_.data(), 0, static_cast<int>(columns)};
    cache_.lines = lines_.data();
    cache_.stride = stride;
    products_.index_rows(launcher, columns_.data(), columns);
    ids_ = std::move(ids);
  }

  void fetch_lines(const launcher_type& launcher, const solver_batch& batch, bool for_update) {
    ++requests_;
    launcher.for_each_block(batch.count, request_lines{cache_, batch, for_update, requests_});
    launcher.for_each_block(1, assign_slots{cache_, requests_});
    products_.run(launcher, &cache_.totals->task, &cache_.totals->zero, cache_.columns.count,
                  batch.max_set / 2);
  }

  [[nodiscard]] cached_table table() const {
    return {cache_.lines,   cache_.stride, cache_.slot_after,
            places_.data(), norms_.data(), uses_distance(variants_[0].kernel) ? -2. : 1.,
            form_};
  }

  Executor executor_;
  index_t count_;
  const std::vector<std::vector<int>>& classes_;
  kernel_variants<job_kernel> variants_;
  reachable_rows<Executor, Policies> rows_;
  sparse_products<Executor, Policies> products_;
  index_t line_bytes_;
  buffer<double> norms_;

  std::vector<use> uses_;  ///< Of each training row, by the batch that is being gathered.
  extent wanted_;

  std::vector<int> ids_;
  index_t lines_needed_ = 0;
  buffer<int> columns_;
  buffer<int> places_;
  buffer<std::byte> directory_;
  buffer<double> lines_;
  line_cache cache_{};
  counter requests_ = 0;
  value_form form_;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::svm::detail
