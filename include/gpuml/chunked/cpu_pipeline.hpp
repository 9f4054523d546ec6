// The out-of-core pipeline on the CPU: rows are used in place, and only the scratch needs chunking.
#pragma once

#include <gpuml/chunked/plan.hpp>
#include <gpuml/chunked/transfer.hpp>
#include <gpuml/core/buffer.hpp>
#include <gpuml/core/cpu.hpp>
#include <gpuml/core/detail/atomics.hpp>
#include <gpuml/core/progress.hpp>

namespace gpuml::detail {

template <class Executor>
class pipeline;

template <>
class pipeline<cpu> {
 public:
  explicit pipeline(cpu executor) : executor_(std::move(executor)) {}

  /// Whether the executor can read the matrix where it lies.
  static bool reaches(const cpu& /*executor*/, const matrix_view& matrix) {
    require(!matrix.device_only, "the rows are in device memory, which the CPU executor cannot read");
    return true;
  }

  /// Throws unless the job could run without any transfer.
  static void require_in_place(const cpu& executor, const row_job& job) { reaches(executor, job.rows); }

  /// A word, zero at first, that the work may write and the caller may read after `run`.
  counter* flag() { return &flag_; }

  /// Calls `work(chunk)` for each chunk of the job, in order. Stops early once the flag is set.
  void run(const row_job& job, const std::function<void(const chunk&)>& work,
           const progress_callback& progress = {}) {
    require_in_place(executor_, job);
    if (job.rows.rows == 0) return;
    const chunk_plan plan{job, {}, state_of(executor_)};
    buffer<std::byte> scratch{executor_, static_cast<index_t>(plan.scratch_bytes())};
    for (index_t first = 0; first < job.rows.rows && flag_ == 0;) {
      const index_t count = plan.rows_from(first);
      work(chunk_in_place(job, first, count, scratch.data(), plan.max_rows()));
      first += count;
      report_progress(progress, first, job.rows.rows);
    }
  }

  /// Copies between the arrays and a region of the executor's memory, and waits. An upload leaves the gaps
  /// between the arrays undefined.
  void transfer(const std::vector<placed_array>& arrays, std::byte* region, direction way) {
    copy_window(state_of(executor_).threads(), arrays, region, 0, arrays.back().place + arrays.back().bytes,
                way);
  }

  /// Fills an array in the executor's memory with items that the host makes, in order with the executor's
  /// work.
  static void upload(void* array, index_t count, index_t /*item_bytes*/, const item_writer& write) {
    if (count > 0) write(0, count, array);
  }

 private:
  cpu executor_;
  counter flag_ = 0;
};

}  // namespace gpuml::detail
