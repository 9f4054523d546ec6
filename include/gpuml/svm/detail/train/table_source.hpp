// Kernel values looked up in a table, and the source for a precomputed kernel.
#pragma once

#include <gpuml/svm/detail/train/kernel_source.hpp>

namespace gpuml::svm::detail {

template <class Layout>
struct kernel_table {
  typed_rows<Layout> lines;      ///< One for each vector.
  const int* columns = nullptr;  ///< Each training row's column, where that is not its number.
  value_form form = value_form::exact;

  [[nodiscard]] GPUML_INLINE index_t column_of(int row) const {
    return columns != nullptr ? columns[row] : row;
  }

  [[nodiscard]] GPUML_INLINE double at(int line, index_t column) const {
    const auto values = lines[line].raw();
    // A precomputed row is usually full, and then needs no search.
    return column < values.size() && values.column(column) == column ? values.value(column)
                                                                     : values.at(column);
  }
};

/// Runs a job's tasks from a table. An item is one row of one part.
template <class Table, class Kernel, class Task>
struct look_up {
  Table table;
  Kernel kernel;
  task_job<Kernel, Task> job;

  GPUML_INLINE void operator()(index_t item) const {
    const auto part = static_cast<int>(item / job.rows);
    const auto position = static_cast<int>(item % job.rows);
    const Task task = job.task(part);
    if (position >= task.rows.count) return;
    const Kernel own = job.inputs({kernel, {}, {}, {}}, part).kernel;
    const auto column = table.column_of(task.rows[position]);

    // Lookups come in batches, so that many are in flight and the kernel's function vectorises.
    constexpr int batch = 8;
    double sum = 0;
    for (int first = 0; first < task.vectors.count; first += batch) {
      double values[batch];
      GPUML_UNROLL
      for (int i = 0; i < batch; ++i) values[i] = table.at(task.vectors[first + i], column);
      finish_values(own, table.form, values, batch);
      GPUML_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (first + i < task.vectors.count) take(task, position, first + i, values[i], sum);
      }
    }
    if constexpr (std::is_same_v<Task, sum_task>) task.sums[position] = sum;
  }

 private:
  GPUML_INLINE static void take(const sum_task& task, int /*position*/, int vector, double value,
                                double& sum) {
    sum += task.weights[vector] * value;
  }

  GPUML_INLINE static void take(const store_task& task, int position, int vector, double value,
                                double& /*sum*/) {
    const index_t place = task.row_axis[position] + task.vector_axis[vector];
    value *= task.sign(task.rows, position) * task.sign(task.vectors, vector);
    if (task.doubles) {
      static_cast<double*>(task.out)[place] = value;
    } else {
      static_cast<float*>(task.out)[place] = static_cast<float>(value);
    }
  }
};

template <class Launcher, class Table, class Kernel, class Task>
void run_table(const Launcher& launcher, const Table& table, const Kernel& kernel,
               const task_job<Kernel, Task>& job) {
  launcher.for_each(index_t{job.parts()} * job.rows, look_up<Table, Kernel, Task>{table, kernel, job}, 512);
}

inline namespace GPUML_ABI {

/// The column of a precomputed matrix that holds each training row's kernel values. LIBSVM text gives it as
/// `0:serial`, and in an array it is the row's number.
template <class Executor, class Policies>
std::vector<int> precomputed_columns(training_rows<Executor, Policies>& rows) {
  const matrix_view& shape = rows.view();
  require(shape.first_index != 1, "each row of a precomputed kernel must start with 0:serial");
  require(shape.first_index == 0 || shape.columns == shape.rows,
          "a precomputed kernel must be square, but is ", shape.rows, " x ", shape.columns);
  std::vector<int> columns(shape.rows);
  for (int row = 0; row < shape.rows; ++row) {
    const double column = shape.first_index == 0 ? row_reader{rows.on_host(), row}.at(0) : row;
    if (column < (shape.first_index == 0 ? 1 : 0) || column >= static_cast<double>(shape.columns) ||
        column != std::floor(column)) {
      throw row_error{row, "does not start with 0:serial, where serial is the index of one of its values"};
    }
    columns[row] = static_cast<int>(column);
  }
  return columns;
}

template <class Executor, class Policies>
class table_source final : public kernel_source<Executor> {
  using job_kernel = typename Policies::kernel;

 public:
  table_source(training_rows<Executor, Policies>& rows, const std::vector<job_kernel>& kernels,
               value_form form, const std::vector<int>& columns)
      : variants_(rows.executor(), kernels, {}),
        rows_(rows),
        columns_(rows.executor(), columns),
        table_{row_source{rows_.view()}, columns_.data(), form} {}

  void fill_blocks(const launcher_t<Executor>& launcher, const solver_batch& batch) override {
    const int splits = splits_for(launcher, index_t{batch.count} * batch.max_set, batch.max_set);
    run_table(launcher, table_, variants_[0].kernel,
              live_job(batch, batch.block_tasks, splits, batch.max_set, variants_));
  }

  void update(const launcher_t<Executor>& launcher, const solver_batch& batch) override {
    run_table(launcher, table_, variants_[0].kernel,
              live_job(batch, batch.update_tasks, batch.splits, batch.max_rows, variants_));
  }

 private:
  kernel_variants<job_kernel> variants_;
  reachable_rows<Executor, Policies> rows_;
  buffer<int> columns_;
  kernel_table<typename Policies::layout> table_;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::svm::detail
