// SMO for a job's problems: picks the kernel sources and the working set's size that the budget allows.
#pragma once

#include <gpuml/svm/detail/train/batch_solver.hpp>
#include <gpuml/svm/detail/train/paged_source.hpp>
#include <gpuml/svm/detail/train/solver_method.hpp>
#include <gpuml/svm/detail/train/sparse_source.hpp>

namespace gpuml::svm::detail::inline GPUML_ABI {

template <class Executor, class Policies>
class smo_method final : public solver_method {
  using launcher_type = launcher_t<Executor>;
  using job_type = training_job<Executor, Policies>;
  using source_type = kernel_source<Executor>;
  static constexpr int smallest_set = tuning::least_set_size;
  static constexpr int preferred_set = launcher_type::is_gpu ? tuning::gpu_set_size : tuning::cpu_set_size;

 public:
  /// The least that any of the job's problems can be solved in.
  static index_t least_bytes(const job_type& job) {
    const solver_settings largest{.may_be_renumbered = true,
                                  .groups = 2,
                                  .variables = static_cast<int>(job.outline.variables),
                                  .predicted = static_cast<int>(job.rows.view().rows / 2),
                                  .set_capacity = smallest_set};
    return batch_solver<Executor>::bytes_for(launcher_type{job.rows.executor()}, largest, true) +
           paging_bytes(job, widest_of(job), smallest_set) + fixed_bytes(job);
  }

  /// With `doubles`, all of the arithmetic is exact.
  smo_method(const job_type& job, bool doubles)
      : launcher_(job.rows.executor()),
        job_(job),
        doubles_(doubles),
        least_(least_bytes(job) - fixed_bytes(job)) {
    const trace_range<Executor> range{"gpuml::svm: pack rows"};
    formats_.quick = formats_.refresh = formats_.exact =
        tile_format{.path = tile_path::sparse, .form = job.range.form};
    if (job.outline.columns.empty())
      formats_ = choose_formats(job.rows, job.kernels, job.range, job.options.precision);
    if (doubles) formats_.quick = formats_.refresh = formats_.exact;
    source_ = make_source();
    const index_t bytes = packed_rows<Executor, Policies>::bytes(formats_.refresh, job.rows.view().rows, 0);
    refresh_fits_ = has_own_refresh() && !source_->is_paged() && reserve(refresh_room_, bytes, bytes) > 0;
    if (refresh_fits_) unclaimed_ = bytes;
    room_ = batch_room_.emplace(memory(), unclaimed_ + least_, unclaimed_ + tuning::batch_bytes).bytes() -
            unclaimed_;
  }

  bool admits(dual_problem& problem, index_t earlier) override {
    if (earlier == 0) {
      settings_.clear();
      bytes_ = 0;
    }
    const solver_settings settings = settings_for(problem);
    const index_t bytes = batch_solver<Executor>::bytes_for(launcher_, settings, doubles_);
    if (earlier > 0 &&
        (earlier >= most_problems(launcher_) || bytes_ + bytes + paging_room(preferred_set) > room_))
      return false;
    if (!source_->admits(problem, earlier, settings.set_capacity)) return false;
    settings_.push_back(settings);
    bytes_ += bytes;
    return true;
  }

  void solve(std::vector<dual_problem>& problems, const std::function<void(double)>& report) override {
    if (paged_ != nullptr) paged_->start_batch(paging_room(settings_[0].set_capacity));
    batch_solver<Executor>{job_.rows.executor(),
                           *source_,
                           [this]() -> source_type& { return refresh_source(); },
                           problems,
                           settings_,
                           doubles_}
        .run(report);
  }

 private:
  static tile_format storage_of(const job_type& job) {
    const matrix_view& rows = job.rows.view();
    if (!job.outline.columns.empty()) return format_for(tile_path::sparse, 0);
    return format_for(storage_for<Policies>(job.rows.totals(), rows.rows, rows.columns), rows.columns);
  }

  /// Kernels, bit tables, a centre, and precomputed columns.
  static index_t fixed_bytes(const job_type& job) {
    const tile_format storage = storage_of(job);
    const index_t table = storage.path == tile_path::bits ? storage.table_size() : 0;
    return 2 * job.kernels.size() *
               (footprint<double>(table) + sizeof(kernel_variant<typename Policies::kernel>)) +
           footprint<double>(table == 0 ? 2 * centre_length(storage.width()) : 0) +
           2 * footprint<double>(std::ssize(job.outline.columns)) + 4_KiB;
  }

  /// The slices of a few features take more room than their doubles.
  static tile_format widest_of(const job_type& job) {
    tile_format widest = storage_of(job);
    if (launcher_type::is_gpu && widest.features_per_unit() == 2 && widest.units > 0)
      widest.units = greater(widest.units, format_for(tile_path::slices, widest.width(), 4).units);
    return widest;
  }

  /// What a paged source needs for a working set's vectors, and as much again for the rows that stream past.
  static index_t paging_bytes(const job_type& job, const tile_format& format, index_t set) {
    const matrix_view& rows = job.rows.view();
    const index_t vectors = job.outline.columns.empty() ? round_up(set, weight_granule) : 4;
    const index_t entries = vectors * ceil_div(2 * job.rows.nonzeros(), rows.rows);
    const index_t row_bytes = rows.layout == layout::csr ? 12 * entries / vectors : 8 * rows.columns;
    return 2 * packed_rows<Executor, Policies>::bytes(format, vectors, entries) + 4 * footprint(row_bytes) +
           8_KiB;
  }

  [[nodiscard]] detail::memory& memory() const { return state_of(job_.rows.executor()); }

  [[nodiscard]] bool has_own_refresh() const {
    return formats_.refresh.path != formats_.quick.path || formats_.refresh.parts != formats_.quick.parts ||
           formats_.refresh.scale != formats_.quick.scale ||
           formats_.refresh.epilogue != formats_.quick.epilogue;
  }

  /// A refresh is rare, so where room is short it takes fewer vectors at a time than a working set has.
  [[nodiscard]] const tile_format& paged_set_format() const {
    const bool is_roomy = room_ >= least_ + 2 * paging_bytes(job_, formats_.refresh, preferred_set);
    return is_roomy && formats_.refresh.units > formats_.quick.units ? formats_.refresh : formats_.quick;
  }

  [[nodiscard]] index_t paging_room(index_t set) const {
    if (!source_->is_paged() && (!has_own_refresh() || refresh_fits_)) return 0;
    return greater(paging_bytes(job_, paged_set_format(), set),
                   paging_bytes(job_, formats_.refresh, smallest_set));
  }

  /// Returns what a source gets beside the job's least, or 0 if that is below `least`.
  index_t reserve(std::optional<reservation>& room, index_t least, index_t wanted) {
    const index_t whole = least_ + fixed_bytes(job_);
    const index_t granted = room.emplace(memory(), least_, whole + wanted).bytes() - whole;
    if (granted >= least) return greater<index_t>(granted, 1);
    room.reset();
    return 0;
  }

  std::unique_ptr<source_type> make_source() {
    auto& rows = job_.rows;
    const tile_format& format = formats_.quick;
    if (format.path != tile_path::sparse) {
      const index_t bytes = packed_rows<Executor, Policies>::bytes(format, rows.view().rows, 0);
      if (reserve(source_room_, bytes, bytes) > 0) return resident(format);
    } else if (job_.outline.columns.empty()) {
      if constexpr (Policies::uses_sparse) {
        using cached = sparse_source<Executor, Policies>;
        if (const index_t bytes =
                reserve(source_room_, cached::least_bytes(rows), cached::useful_bytes(rows))) {
          auto made = std::make_unique<cached>(rows, job_.kernels, job_.range, job_.outline, bytes);
          unclaimed_ = made->line_bytes();
          return made;
        }
      }
    } else if constexpr (Policies::may_be_precomputed) {
      const index_t bytes = reachable_rows<Executor, Policies>::bytes(rows);
      if (reserve(source_room_, bytes, bytes) > 0)
        return std::make_unique<table_source<Executor, Policies>>(rows, job_.kernels, format.form,
                                                                  job_.outline.columns);
    }
    auto made = paged(format);
    paged_ = made.get();
    return made;
  }

  auto resident(const tile_format& format) const {
    return std::make_unique<resident_source<Executor, Policies>>(job_.rows, job_.kernels, format,
                                                                 row_ids{job_.rows.view().rows});
  }

  auto paged(const tile_format& format) const {
    return std::make_unique<paged_source<Executor, Policies>>(job_.rows, job_.kernels, format,
                                                              job_.outline.columns, paged_set_format().units);
  }

  /// Many jobs never need it.
  source_type& refresh_source() {
    if (!has_own_refresh() && !source_->is_paged()) return *source_;
    if (!refresh_source_ && refresh_fits_) refresh_source_ = resident(formats_.refresh);
    if (!refresh_source_) refresh_source_ = paged(formats_.refresh);
    return *refresh_source_;
  }

  [[nodiscard]] solver_settings settings_for(const dual_problem& problem) const {
    const int variables = problem.variables;
    solver_settings settings{
        .tolerance = job_.options.tolerance * problem.slack,
        .rounding = doubles_ ? 0 : formats_.rounding,
        .max_steps = problem.max_steps,
        .drifts = formats_.quick.is_rounded(),
        .rescaled = problem.rescaled,
        .shrinking = job_.options.shrinking,
        .may_be_renumbered = source_->is_paged(),
        .groups = problem.groups,
        .variables = variables,
        .predicted = problem.predicted,
        .set_capacity = static_cast<int>(lesser<index_t>(preferred_set, source_->largest_set())),
        .largest_value = job_.range.largest};
    const auto bytes = [&] {
      return batch_solver<Executor>::bytes_for(launcher_, settings, doubles_) +
             paging_room(settings.set_capacity);
    };
    while (settings.set_capacity > smallest_set && bytes() > room_)
      settings.set_capacity -= settings.set_capacity > weight_granule ? weight_granule : smallest_set;
    settings.set_capacity =
        static_cast<int>(lesser<index_t>(settings.set_capacity, round_up(variables, smallest_set)));
    return settings;
  }

  launcher_type launcher_;
  const job_type& job_;
  bool doubles_;
  index_t least_;  ///< For the problems, and for the pipeline that brings the rows.
  job_formats formats_;

  // In the order of their nesting.
  std::optional<reservation> source_room_;
  std::optional<reservation> refresh_room_;
  std::optional<reservation> batch_room_;

  std::unique_ptr<source_type> source_;
  std::unique_ptr<source_type> refresh_source_;
  paged_source<Executor, Policies>* paged_ = nullptr;  ///< The source, if it is one.
  bool refresh_fits_ = false;
  index_t unclaimed_ = 0;  ///< What the sources will allocate later.
  index_t room_ = 0;       ///< For a batch of problems.

  std::vector<solver_settings> settings_;
  index_t bytes_ = 0;
};

}  // namespace gpuml::svm::detail::inline GPUML_ABI
