// A job of whole tasks, each split along its vectors, and each with a kernel of its own if need be.
#pragma once

#include <gpuml/svm/detail/tiles/format.hpp>

namespace gpuml::svm::detail {

template <class Kernel>
struct kernel_variant {
  Kernel kernel;
  const double* table;  ///< For the bit path.
};

template <class Kernel, class Task>
struct task_job {
  Task single{};  ///< The task, where there is no list.
  int splits = 1;
  int rows = 0;

  int count = 1;
  const int* live = nullptr;  ///< Which of `tasks` to run.
  const Task* tasks = nullptr;
  const int* kernels = nullptr;  ///< Which of `variants` each task uses.
  const kernel_variant<Kernel>* variants = nullptr;

  [[nodiscard]] GPUML_INLINE int parts() const { return count * splits; }
  [[nodiscard]] GPUML_INLINE int max_rows() const { return rows; }

  [[nodiscard]] GPUML_INLINE Task task(int part) const {
    Task whole = single;
    if (live != nullptr) whole = tasks[live[part / splits]];
    // Said here, it spares compiling the epilogues for several columns.
    if constexpr (std::is_same_v<Task, sum_task>) whole.columns = 1;
    return whole.part(part % splits, splits);
  }

  [[nodiscard]] GPUML_INLINE tile_inputs<Kernel> inputs(tile_inputs<Kernel> shared, int part) const {
    if (kernels == nullptr) return shared;
    const kernel_variant<Kernel>& variant = variants[kernels[live[part / splits]]];
    shared.kernel = variant.kernel;
    shared.format.table = variant.table;
    return shared;
  }
};

/// The splits that give `rows` rows enough blocks, with at least a granule of vectors in each.
template <class Launcher>
int splits_for(const Launcher& launcher, index_t rows, index_t vectors, int granule = weight_granule) {
  const index_t wanted =
      Launcher::is_gpu ? ceil_div(launcher.saturating_rows(), greater<index_t>(rows, 1)) : 1;
  return static_cast<int>(greater<index_t>(1, lesser(wanted, ceil_div(vectors, granule))));
}

/// A job of one task.
template <class Kernel, class Launcher, class Task>
task_job<Kernel, Task> job_of(const Launcher& launcher, const Task& task, int max_splits = 1 << 20) {
  return {task, lesser(max_splits, splits_for(launcher, task.rows.count, task.vectors.count)),
          task.rows.count};
}

}  // namespace gpuml::svm::detail
