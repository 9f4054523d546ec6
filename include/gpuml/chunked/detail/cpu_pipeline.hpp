// The out-of-core pipeline on the CPU: rows are used in place, and only the scratch needs chunking.
#pragma once

#include <gpuml/chunked/detail/compact.hpp>
#include <gpuml/chunked/detail/transfer.hpp>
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

  /// Throws unless the pass could run without any transfer.
  static void require_in_place(const cpu& executor, const row_pass& pass) { reaches(executor, pass.rows); }

  static transfers transfers_of(const cpu& executor, const row_pass& pass) {
    require_in_place(executor, pass);
    return {.rows = pass.ids != nullptr};
  }

  void run(const row_pass& pass, const std::function<void(const chunk&)>& work) {
    const chunk_plan plan{pass, transfers_of(executor_, pass), state_of(executor_)};
    buffer<std::byte> memory{executor_, plan.total_bytes()};
    counter fault = 0;
    for (index_t first = 0; first < pass.rows.rows;) {
      chunk piece = pass.in_place(first, plan.rows_from(first), memory.data(), plan.max_rows(), &fault);
      if (pass.ids != nullptr) {
        std::byte* gathered = memory.data() + plan.scratch_bytes();
        piece.rows =
            compact_chosen(state_of(executor_).threads(), piece.rows, pass.ids + first, gathered, gathered);
      }
      work(piece);
      first_fault::throw_if_set(fault);
      report_progress(pass.how.progress, first += piece.rows.rows, pass.rows.rows);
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
  static void upload(void* array, index_t count, index_t /*item_bytes*/, const item_visitor& write) {
    if (count > 0) write(0, count, array);
  }

  static void download_from_here() {}

  /// The reverse of `upload`. It waits.
  static void download(const void* array, index_t count, index_t /*item_bytes*/, const item_visitor& read) {
    if (count > 0) read(0, count, const_cast<void*>(array));
  }

 private:
  cpu executor_;
};

}  // namespace gpuml::detail
