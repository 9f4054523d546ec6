// Kernel values for rows that cannot all stay packed: they exceed the budget.
// Each round packs only its vectors, and streams the rows past them through the pipeline.
#pragma once

#include <gpuml/svm/detail/train/table_source.hpp>

namespace gpuml::svm::detail {

/// Adds the parts of a task's sums to a running total.
struct add_parts {
  const double* parts;
  int splits;
  int rows;
  double* totals;

  GPUML_INLINE void operator()(index_t row) const {
    for (index_t split = 0; split < splits; ++split) totals[row] += parts[split * rows + row];
  }
};

inline namespace GPUML_ABI {

template <class Executor, class Policies>
class paged_source final : public kernel_source<Executor> {
  using job_kernel = typename Policies::kernel;

 public:
  /// `columns` is as for table_source. There is room for a working set of rows that have `set_units`.
  paged_source(training_rows<Executor, Policies>& rows, const std::vector<job_kernel>& kernels,
               const tile_format& format, const std::vector<int>& columns, int set_units)
      : launcher_(rows.executor()),
        rows_(rows),
        kernels_(kernels),
        format_(format),
        variants_(rows.executor(), kernels, format),
        columns_(rows.executor(), columns),
        set_units_(set_units) {}

  [[nodiscard]] bool is_paged() const override { return true; }

  [[nodiscard]] index_t value_cost() const override {
    return format_.path == tile_path::sparse ? 64 : 1 + format_.units / 8;
  }

  /// Frees what the last problem took. The next must leave `spare` bytes for another source.
  void start_batch(index_t spare) {
    local_.reset();
    spare_ = spare;
  }

  /// One pair of classes often fits where all of the data does not.
  bool focus(const std::vector<dual_problem>& problems) override {
    const std::vector<int>& rows = problems[0].rows;
    if (format_.path == tile_path::sparse) return false;
    // Beside the packed rows, their numbers and a few chunks are held for a moment.
    const index_t bytes = packed_rows<Executor, Policies>::bytes(format_, std::ssize(rows), 0) +
                          footprint<int>(std::ssize(rows)) + spare_;
    const reservation room{state_of(rows_.executor()), 0, bytes};
    if (room.bytes() < bytes) return false;
    const buffer<int> resident{rows_.executor(), rows};
    local_.emplace(rows_, kernels_, format_, row_ids{resident.size(), resident.data(), rows.data()});
    return true;
  }

  void fill_blocks(const launcher_t<Executor>& launcher, const solver_batch& batch) override {
    if (local_) return local_->fill_blocks(launcher, batch);
    const store_task task = read(batch.block_tasks, 1)[0];
    if (task.rows.count == 0) return;
    const std::vector<int> host = read(task.rows.ids, task.rows.count);
    const row_ids set{task.rows.count, task.rows.ids, host.data()};
    const kernel_variant<job_kernel>& variant = variants_[read(batch.kernels, 1)[0]];
    if constexpr (Policies::may_be_precomputed) {
      if (columns_.size() > 0) {
        return rows_.stream(set, {}, [&](const row_run& run) {
          store_task part = task;
          part.vectors = {.count = run.count};
          part.vector_axis.first = static_cast<int>(run.first);
          run_table(launcher_, table_of(run), variant.kernel, job_of<job_kernel>(launcher_, part));
        });
      }
    }
    stream_past(variant, set, set,
                [&](const tile_inputs<job_kernel>& inputs, const row_run& run, double* /*sums*/) {
                  store_task part = task;
                  part.rows = {.count = run.count};
                  part.vectors = {.count = task.vectors.count};
                  part.row_axis.first = static_cast<int>(run.first);
                  // The block is symmetric, and the sparse engine writes along the other axis.
                  if (format_.path == tile_path::sparse)
                    std::swap(part.row_axis.stride, part.vector_axis.stride);
                  run_tiles<Policies>(launcher_, inputs, job_of<job_kernel>(launcher_, part, max_splits()));
                });
  }

  void update(const launcher_t<Executor>& launcher, const solver_batch& batch) override {
    if (local_) return local_->update(launcher, batch);
    launcher.wait();
    for (const int id : read(batch.live, batch.count)) update_problem(batch, id);
    launcher_.wait();
  }

 private:
  void update_problem(const solver_batch& batch, int id) {
    const sum_task task = read(batch.update_tasks + id, 1)[0];
    if (task.rows.count == 0) return;
    const std::vector<int> changed = read(task.vectors.ids, task.vectors.count);
    const kernel_variant<job_kernel>& variant = variants_[read(batch.kernels + id, 1)[0]];
    launcher_.zero(task.sums, sizeof(double) * batch.splits * task.sum_stride);
    if constexpr (Policies::may_be_precomputed) {
      if (columns_.size() > 0) return update_from_table(task, variant.kernel, changed);
    }

    const std::vector<int> active =
        rows_.in_reach() ? std::vector<int>{} : read(task.rows.ids, task.rows.count);
    index_t granules = ceil_div(batch.max_set, weight_granule);
    if (format_.units > set_units_) granules = greater<index_t>(1, granules * set_units_ / format_.units);
    const auto step = static_cast<int>(granules * weight_granule);
    for (int first = 0; first < task.vectors.count; first += step) {
      const row_ids vectors{lesser(step, task.vectors.count - first), task.vectors.ids + first,
                            changed.data() + first};
      stream_past(variant, vectors, {task.rows.count, task.rows.ids, active.data()},
                  [&](const tile_inputs<job_kernel>& inputs, const row_run& run, double* sums) {
                    const sum_task part{{.count = run.count},
                                        {.count = static_cast<int>(vectors.count)},
                                        task.weights + first,
                                        task.float_weights + first,
                                        0,
                                        1,
                                        sums,
                                        run.count};
                    const auto job = job_of<job_kernel>(launcher_, part, max_splits());
                    run_tiles<Policies>(launcher_, inputs, job);
                    launcher_.for_each(run.count,
                                       add_parts{sums, job.splits, run.count, task.sums + run.first});
                  });
    }
  }

  [[nodiscard]] auto table_of(const row_run& run) const {
    return kernel_table<typename Policies::layout>{run.source, columns_.data(), format_.form};
  }

  /// The sparse engine searches its index once for each part.
  [[nodiscard]] int max_splits() const { return format_.path == tile_path::sparse ? 1 : 4; }

  template <class T>
  std::vector<T> read(const T* resident, index_t count) const {
    std::vector<T> host(count);
    launcher_.copy(host.data(), resident, count * sizeof(T));
    return host;
  }

  /// Calls `work(inputs, run, sums)` for each run of `streamed`, packed as the engine's rows.
  template <class Work>
  void stream_past(const kernel_variant<job_kernel>& variant, const row_ids& vectors, const row_ids& streamed,
                   const Work& work) {
    tile_format format = format_;
    format.table = variant.table;
    const packed_rows<Executor, Policies> packed{rows_, variant.kernel, format, vectors};
    const auto scratch_bytes = [&](index_t rows) {
      return tile_operand::bytes(format.units, rows) + footprint<double>(rows * max_splits());
    };
    rows_.stream(streamed, scratch_bytes, [&](const row_run& run) {
      arena space{run.scratch};
      tile_operand operand = tile_operand::take(space, format.units, run.count);
      operand.source = run.source;
      pack<Policies>(launcher_, variant.kernel, format, run.source, {run.count}, operand);
      work(tile_inputs<job_kernel>{variant.kernel, format, operand, packed.operand()}, run,
           space.take<double>(index_t{run.count} * max_splits()));
    });
  }

  /// A precomputed kernel streams the lines of the changed rows instead.
  void update_from_table(const sum_task& task, const job_kernel& kernel, const std::vector<int>& changed) {
    buffer<double> sums{rows_.executor(), task.rows.count};
    rows_.stream({task.vectors.count, task.vectors.ids, changed.data()}, {}, [&](const row_run& run) {
      const sum_task part{
          task.rows, {.count = run.count}, task.weights + run.first, task.float_weights, 0, 1, sums.data(),
          0};
      run_table(launcher_, table_of(run), kernel, job_of<job_kernel>(launcher_, part, 1));
      launcher_.for_each(task.rows.count, add_parts{sums.data(), 1, task.rows.count, task.sums});
    });
  }

  launcher_t<Executor> launcher_;
  training_rows<Executor, Policies>& rows_;
  std::vector<job_kernel> kernels_;
  tile_format format_;
  kernel_variants<job_kernel> variants_;
  buffer<int> columns_;
  index_t set_units_;
  index_t spare_ = 0;
  std::optional<resident_source<Executor, Policies>> local_;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::svm::detail
