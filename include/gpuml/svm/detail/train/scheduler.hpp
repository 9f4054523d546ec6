// Gathers problems into batches that fit the budget, and picks their kernel source and their arithmetic.
#pragma once

#include <gpuml/svm/detail/train/batch_solver.hpp>
#include <gpuml/svm/detail/train/paged_source.hpp>
#include <gpuml/svm/training.hpp>

namespace gpuml::svm::detail {

/// An estimate of the relative error in a kernel value that has been computed in `path` and stored as a
/// float.
template <class Kernel>
double rounding_of(const Kernel& kernel, tile_path path, const spread& extent) {
  // These paths update the residuals in double, so the next round corrects the last one's rounding.
  if (path == tile_path::bits || path == tile_path::sparse || path == tile_path::f64) return 1e-8;
  if constexpr (is_builtin<Kernel>) {
    if (kernel.type == kernel_type::polynomial) return 1e-7 * (1 + kernel.degree);
    if (kernel.type == kernel_type::sigmoid) return 1e-6;
  }
  const double reach = uses_distance(kernel) ? distance_sensitivity(kernel) * extent.squared_norm() : 4;
  return 1e-7 * (1 + (path == tile_path::f32 ? std::sqrt(reach) : reach) / 4);
}

inline namespace GPUML_ABI {

template <class Executor, class Kernel>
class scheduler final : public problem_sink {
  using queue_type = queue_t<Executor>;
  static constexpr int smallest_set = 32;
  /// A CPU pays for every value of a block, where a GPU would otherwise idle.
  static constexpr int preferred_set = queue_type::is_gpu ? max_set_size : 128;

 public:
  /// `columns` is for a precomputed kernel. Progress is counted against `expected` problems.
  scheduler(training_rows<Executor>& rows, std::vector<Kernel> kernels, std::vector<int> columns,
            const train_options& options, index_t expected, index_t most_variables)
      : queue_(rows.executor()),
        rows_(rows),
        kernels_(std::move(kernels)),
        columns_(std::move(columns)),
        options_(options),
        expected_(greater<index_t>(expected, 1)),
        doubles_first_(options.precision == precision::f64) {
    const Kernel* sharpest = kernels_.data();
    for (const Kernel& kernel : kernels_)
      sharpest = distance_sensitivity(kernel) > distance_sensitivity(*sharpest) ? &kernel : sharpest;
    const index_t features = columns_.empty() ? rows.view().columns : 0;
    const solver_settings largest{.groups = 2,
                                  .variables = static_cast<int>(most_variables),
                                  .predicted = static_cast<int>(rows.view().rows / 2),
                                  .set_capacity = smallest_set};
    const tile_path storage = storage_for<Kernel>(rows.totals(), rows.view().rows, features);
    exact_format_ = format_for(columns_.empty() ? storage : tile_path::sparse, features);
    if (!doubles_first_) exact_format_.form = value_form::libsvm;
    least_bytes_ = batch_solver<Executor>::bytes_for(queue_, largest, true) + paging_bytes(smallest_set);
    memory().require_room(least_bytes_ + fixed_bytes());
    first_format_ =
        columns_.empty() && !doubles_first_ ? choose_format(rows, *sharpest, precision::f32) : exact_format_;
    first_format_.form = exact_format_.form;
    if (first_format_.path != exact_format_.path) extent_ = rows.measure(uses_distance(*sharpest));
  }

  void add(dual_problem problem) override {
    enqueue(std::move(problem), doubles_first_);
    solve_imprecise(false);
  }

  /// Solves all that have been added.
  void flush() {
    solve_pending(doubles_first_);
    solve_imprecise(true);
  }

  void finish() {
    flush();
    source_.reset();
    report_progress(options_.progress, expected_ * progress_units, expected_ * progress_units);
  }

 private:
  static constexpr index_t progress_units = 1000;

  [[nodiscard]] detail::memory& memory() const { return state_of(rows_.executor()); }

  [[nodiscard]] index_t nonzeros() const { return static_cast<index_t>(rows_.totals().nonzeros); }

  /// Kernels, bit tables, a centre, and precomputed columns.
  [[nodiscard]] std::size_t fixed_bytes() const {
    const index_t table = exact_format_.path == tile_path::bits ? exact_format_.table_size() : 0;
    return 2 * kernels_.size() * (footprint<double>(table) + sizeof(kernel_variant<Kernel>)) +
           footprint<double>(exact_format_.path == tile_path::f64 ? exact_format_.width() + 64 : 0) +
           2 * footprint<double>(std::ssize(columns_)) + 4_KiB;
  }

  /// What a paged source needs for a working set's vectors, and as much again for the rows that stream past.
  [[nodiscard]] std::size_t paging_bytes(index_t set) const {
    const index_t vectors = columns_.empty() ? round_up(set, weight_granule) : 4;
    const index_t entries = vectors * ceil_div(2 * nonzeros(), rows_.view().rows);
    const index_t row_bytes =
        rows_.view().layout == layout::csr ? 12 * entries / vectors : 8 * rows_.view().columns;
    return 2 * packed_rows<Executor>::bytes(exact_format_, vectors, entries) + 4 * footprint(row_bytes) +
           8_KiB;
  }

  std::unique_ptr<kernel_source<Executor>> make_source(const tile_format& format) {
    const index_t count = rows_.view().rows;
    // The rest is for the problems, and for the pipeline that brings the rows.
    const std::size_t spare =
        memory().available() - lesser(memory().available(), least_bytes_ + fixed_bytes());
    const auto fits = [&](std::size_t bytes) { return bytes <= spare / 3 * 2; };
    std::size_t bytes = packed_rows<Executor>::bytes(format, count, nonzeros());
    if (format.path != tile_path::sparse) {
      if (fits(bytes))
        return std::make_unique<resident_source<Executor, Kernel>>(rows_, kernels_, format, row_ids{count});
    } else {
      const std::size_t table = columns_.empty() ? footprint<double>(count * count) : 0;
      bytes = (columns_.empty() ? bytes + table : 0) + reachable_rows<Executor>::bytes(rows_);
      if (table <= (queue_type::is_gpu ? 4_GiB : 1_GiB) && fits(bytes)) {
        return std::make_unique<table_source<Executor, Kernel>>(rows_, kernels_, format.form, columns_);
      }
    }
    return std::make_unique<paged_source<Executor, Kernel>>(rows_, kernels_, format, columns_);
  }

  /// Makes the source for this arithmetic current.
  void use_source(bool doubles) {
    const tile_format& format = doubles ? exact_format_ : first_format_;
    if (source_ && source_path_ == format.path) return;
    source_.reset();
    source_ = make_source(format);
    source_path_ = format.path;
    room_ = memory().available();
  }

  [[nodiscard]] solver_settings settings_for(const dual_problem& problem, bool doubles) const {
    const int variables = problem.variables;
    solver_settings settings{
        .tolerance = options_.tolerance,
        .rounding = doubles ? 0 : rounding_of(kernels_[problem.kernel], first_format_.path, extent_),
        .max_steps = options_.max_iterations > 0 ? options_.max_iterations
                                                 : greater<index_t>(10'000'000, index_t{100} * variables),
        .drifts = first_format_.path != exact_format_.path,
        .rescaled = problem.rescaled,
        .shrinking = options_.shrinking,
        .groups = problem.groups,
        .variables = variables,
        .predicted = problem.predicted,
        .set_capacity = preferred_set};
    const auto bytes = [&] {
      return batch_solver<Executor>::bytes_for(queue_, settings, doubles) +
             (source_->is_paged() ? 2 * paging_bytes(settings.set_capacity) : 0);
    };
    while (settings.set_capacity > smallest_set && bytes() > room_) settings.set_capacity /= 2;
    settings.set_capacity =
        static_cast<int>(lesser<index_t>(settings.set_capacity, round_up(variables, smallest_set)));
    return settings;
  }

  void enqueue(dual_problem problem, bool doubles) {
    use_source(doubles);
    const solver_settings settings = settings_for(problem, doubles);
    const std::size_t bytes = batch_solver<Executor>::bytes_for(queue_, settings, doubles);
    // A CPU gains nothing from more problems than its caches hold.
    const index_t most = source_->is_paged() ? 1 : queue_type::is_gpu ? 4096 : 4 * queue_.concurrent_blocks();
    if (std::ssize(pending_) >= most || pending_bytes_ + bytes > lesser(room_, 2_GiB)) solve_pending(doubles);
    pending_.push_back(std::move(problem));
    settings_.push_back(settings);
    pending_bytes_ += bytes;
  }

  void solve_pending(bool doubles) {
    if (pending_.empty()) return;
    const auto report = [&](double done) {
      const auto units = static_cast<index_t>((static_cast<double>(solved_) + done) * progress_units);
      reported_ = greater(reported_, lesser(units, expected_ * progress_units - 1));
      report_progress(options_.progress, reported_, expected_ * progress_units);
    };
    state_of(rows_.executor()).threads().run(std::ssize(pending_), [&](index_t i) {
      if (const auto write_out = std::exchange(pending_[i].write_out, nullptr)) write_out(pending_[i]);
    });
    source_->focus({});
    const std::vector<solver_status> status =
        batch_solver<Executor>{rows_.executor(), *source_, pending_, settings_, doubles}.run(report);
    for (std::size_t i = 0; i < pending_.size(); ++i) {
      require(status[i].outcome != outcome::overflow, "the kernel's values overflow a ",
              doubles_first_ ? "double" : "float", ": scale the features, or lower gamma or the degree");
      if (status[i].outcome == outcome::imprecise) {
        imprecise_.push_back(std::move(pending_[i]));
      } else {
        ++solved_;
      }
    }
    state_of(rows_.executor()).threads().run(std::ssize(pending_), [&](index_t i) {
      dual_problem solved = std::move(pending_[i]);
      if (status[i].outcome != outcome::imprecise) solved.on_solved(solved);
    });
    pending_.clear();
    settings_.clear();
    pending_bytes_ = 0;
  }

  /// Carries on, in double, with the problems that float could not finish. Changing source has a cost, so
  /// they wait until there are many.
  void solve_imprecise(bool last_call) {
    if (imprecise_.empty() || (!last_call && std::ssize(imprecise_) < 4 * queue_.concurrent_blocks())) return;
    solve_pending(false);
    for (dual_problem& problem : std::exchange(imprecise_, {})) enqueue(std::move(problem), true);
    solve_pending(true);
  }

  queue_type queue_;
  training_rows<Executor>& rows_;
  std::vector<Kernel> kernels_;
  std::vector<int> columns_;
  const train_options& options_;
  index_t expected_;
  bool doubles_first_;
  tile_format exact_format_;
  tile_format first_format_;
  spread extent_;
  std::size_t least_bytes_ = 0;

  std::unique_ptr<kernel_source<Executor>> source_;
  tile_path source_path_ = tile_path::f64;
  std::size_t room_ = 0;  ///< What the source leaves of the budget.

  std::vector<dual_problem> pending_;
  std::vector<solver_settings> settings_;
  std::size_t pending_bytes_ = 0;
  std::vector<dual_problem> imprecise_;
  index_t solved_ = 0;
  index_t reported_ = 0;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::svm::detail
