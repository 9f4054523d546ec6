// Where the solver's kernel values come from.
#pragma once

#include <gpuml/svm/detail/train/packed_rows.hpp>
#include <gpuml/svm/detail/train/solver_state.hpp>
#include <gpuml/svm/detail/train/task_job.hpp>

namespace gpuml::svm::detail {

inline namespace GPUML_ABI {

template <class Executor>
class kernel_source {
 public:
  kernel_source() = default;
  kernel_source(const kernel_source&) = delete;
  kernel_source& operator=(const kernel_source&) = delete;
  virtual ~kernel_source() = default;

  /// Whether the source involves the host in every round, and so takes one problem at a time, on the
  /// executor's own stream.
  [[nodiscard]] virtual bool is_paged() const { return false; }

  [[nodiscard]] virtual bool serves_many_streams() const { return !is_paged(); }

  /// The work for a kernel value, where 1 is that of a few features.
  [[nodiscard]] virtual index_t value_cost() const { return 4; }
  [[nodiscard]] virtual index_t largest_set() const { return max_set_size; }
  /// The most changes that each of so many problems can have applied at once.
  [[nodiscard]] virtual index_t longest_update(int /*problems*/) const { return unlimited; }

  /// As `solver_method::admits`, for a problem with a working set of this size.
  virtual bool admits(dual_problem& /*problem*/, index_t earlier, index_t /*set*/) {
    return earlier == 0 || !is_paged();
  }

  /// Prepares for the problems that it has admitted. Returns true if it has renumbered a lone problem's rows
  /// 0, 1, ...
  virtual bool focus(const std::vector<dual_problem>& /*problems*/) { return false; }

  /// Runs each live problem's block task.
  virtual void fill_blocks(const launcher_t<Executor>& launcher, const solver_batch& batch) = 0;

  /// Runs each live problem's update task, in `batch.splits` parts.
  virtual void update(const launcher_t<Executor>& launcher, const solver_batch& batch) = 0;
};

/// A job's kernels, with their bit tables, in the executor's memory.
template <class Kernel>
class kernel_variants {
 public:
  template <class Executor>
  kernel_variants(const Executor& executor, const std::vector<Kernel>& kernels, const tile_format& format) {
    std::vector<double> tables;
    for (const Kernel& kernel : kernels) {
      if (format.path != tile_path::bits) break;
      const std::vector<double> table = bit_table(kernel, format);
      tables.insert(tables.end(), table.begin(), table.end());
    }
    tables_ = {executor, tables};
    for (const Kernel& kernel : kernels) {
      host_.push_back(
          {kernel, tables.empty() ? nullptr : tables_.data() + host_.size() * format.table_size()});
    }
    resident_ = {executor, host_};
  }

  [[nodiscard]] const kernel_variant<Kernel>& operator[](index_t i) const { return host_[i]; }
  [[nodiscard]] const kernel_variant<Kernel>* resident() const { return resident_.data(); }

 private:
  buffer<double> tables_;
  std::vector<kernel_variant<Kernel>> host_;
  buffer<kernel_variant<Kernel>> resident_;
};

template <class Kernel, class Task>
task_job<Kernel, Task> live_job(const solver_batch& batch, const Task* tasks, int splits, int rows,
                                const kernel_variants<Kernel>& variants) {
  return {{}, splits, rows, batch.count, batch.live, tasks, batch.kernels, variants.resident()};
}

/// Dense or bit rows, packed once and shared by every problem. Kernel values are recomputed when needed,
/// which on tensor cores is quicker than reading them back from memory.
template <class Executor, class Policies>
class resident_source final : public kernel_source<Executor> {
  using job_kernel = typename Policies::kernel;

 public:
  resident_source(training_rows<Executor, Policies>& rows, const std::vector<job_kernel>& kernels,
                  const tile_format& format, const row_ids& ids)
      : variants_(rows.executor(), kernels, format),
        packed_(rows, kernels[0], format, ids),
        inputs_{kernels[0], format, packed_.operand(), packed_.operand()} {}

  [[nodiscard]] index_t value_cost() const override { return 1 + inputs_.format.units / 8; }

  void fill_blocks(const launcher_t<Executor>& launcher, const solver_batch& batch) override {
    // Parts no narrower than the engine's tiles.
    const int granule = inputs_.format.path == tile_path::bits ? store_task::granule : weight_granule;
    const int splits = splits_for(launcher, index_t{batch.count} * batch.max_set, batch.max_set, granule);
    run_tiles<Policies>(launcher, inputs_,
                        live_job(batch, batch.block_tasks, splits, batch.max_set, variants_));
  }

  void update(const launcher_t<Executor>& launcher, const solver_batch& batch) override {
    run_tiles<Policies>(launcher, inputs_,
                        live_job(batch, batch.update_tasks, batch.splits, batch.max_rows, variants_));
  }

 private:
  kernel_variants<job_kernel> variants_;
  packed_rows<Executor, Policies> packed_;
  tile_inputs<job_kernel> inputs_;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::svm::detail
