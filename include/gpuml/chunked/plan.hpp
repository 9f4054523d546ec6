// Cuts the rows of a matrix into chunks that fit a memory budget.
#pragma once

#include <gpuml/core/detail/gather.hpp>
#include <gpuml/core/detail/memory.hpp>
#include <gpuml/core/detail/row_reader.hpp>

#include <array>
#include <functional>

namespace gpuml::detail {

inline constexpr int max_outputs = 4;

/// An array that gets `row_bytes` for each input row. Unused when `row_bytes` is 0.
struct row_output {
  void* data = nullptr;
  index_t row_bytes = 0;
};

/// A pass over the rows of a matrix.
struct row_job {
  matrix_view rows;
  std::array<row_output, max_outputs> outputs{};
  /// The largest chunk that pays.
  index_t preferred_rows = 1;
  /// The working memory for a chunk of so many rows.
  std::function<std::size_t(index_t)> scratch_bytes = [](index_t) { return std::size_t{0}; };
  /// If set, the job's rows are `ids[0]`, ..., `ids[rows.rows - 1]` of the matrix, which must be on the host.
  const int* ids = nullptr;
};

/// One piece of a job. Every pointer is in the executor's memory, and the outputs start at row `first`.
struct chunk {
  matrix_view rows;
  index_t first = 0;
  const int* ids = nullptr;  ///< Set where the chunk's rows have not been gathered: which of `rows` they are.
  std::array<void*, max_outputs> outputs{};
  std::byte* scratch = nullptr;
  index_t scratch_rows = 0;  ///< The row count that `scratch` was sized for.
};

/// Which of a job's arrays are out of the executor's reach, and so pass through its slots.
struct transfers {
  bool rows = false;
  std::array<bool, max_outputs> outputs{};
  int depth = 1;  ///< The slots in flight.
};

/// Where the arrays of a compact copy of `shape` lie in a block of memory.
struct compact_arrays {
  std::byte* values = nullptr;
  index_t* offsets = nullptr;
  std::int32_t* indices = nullptr;
  std::size_t bytes = 0;

  compact_arrays(const matrix_view& shape, index_t rows, index_t entries, std::byte* base = nullptr) {
    arena space{base};
    if (shape.layout == layout::csr) {
      values = space.take<std::byte>(entries * size_of(shape.type));
      indices = space.take<std::int32_t>(entries);
      offsets = space.take<index_t>(rows + 1);
    } else {
      values = space.take<std::byte>(rows * row_length(shape) * size_of(shape.type));
    }
    bytes = space.used();
  }
};

/// The entries in the longest row of a host CSR matrix. Throws if its offsets are not sound.
inline index_t longest_row(const matrix_view& matrix) {
  index_t longest = 0;
  const index_t bad_row = optimised([&] GPUML_INLINE_LAMBDA() {
    for (index_t row = 0; row < matrix.rows; ++row) {
      const index_t first = csr_offset(matrix, row) - matrix.first_entry;
      const index_t last = csr_offset(matrix, row + 1) - matrix.first_entry;
      if (first < 0 || last < first || last > matrix.entries) return row;
      longest = greater(longest, last - first);
    }
    return index_t{-1};
  });
  if (bad_row >= 0) throw row_error{bad_row, describe(row_status::bad_index)};
  return longest;
}

class chunk_plan {
 public:
  /// Large enough to hide a chunk's launches, and small enough that the pipeline fills quickly.
  static constexpr std::size_t slot_bytes = 16_MiB;

  /// Takes the largest chunks that pay and fit. Throws `budget_error` if a single row does not fit.
  chunk_plan(const row_job& job, const transfers& moved, const memory& space) : matrix_(job.rows) {
    if (moved.rows && matrix_.layout == layout::csr) {
      if (job.ids != nullptr) stand_in_for(job);
      longest_ = longest_row(matrix_);
      mean_entries_ = ceil_div(entries_in(0, matrix_.rows), greater<index_t>(matrix_.rows, 1));
    }
    // Half of what is left, so that other threads' jobs can run too.
    const std::size_t allowance = space.available() / 2;
    for (rows_ = greater<index_t>(1, lesser(job.preferred_rows, matrix_.rows));; rows_ = smaller(rows_)) {
      measure(job, moved);
      if (rows_ == 1 || (total_bytes() <= allowance && greater(input_bytes_, output_bytes_) <= slot_bytes))
        break;
    }
    space.require_room(total_bytes());
  }

  chunk_plan(const chunk_plan&) = delete;
  chunk_plan& operator=(const chunk_plan&) = delete;
  ~chunk_plan() = default;

  [[nodiscard]] index_t max_rows() const { return rows_; }
  [[nodiscard]] int depth() const { return depth_; }
  [[nodiscard]] std::size_t input_bytes() const { return input_bytes_; }
  [[nodiscard]] std::size_t output_bytes() const { return output_bytes_; }
  [[nodiscard]] std::size_t scratch_bytes() const { return scratch_bytes_; }
  [[nodiscard]] std::size_t total_bytes() const {
    return depth_ * (input_bytes_ + output_bytes_) + scratch_bytes_;
  }

  /// The rows in the chunk that starts at row `first`.
  [[nodiscard]] index_t rows_from(index_t first) const {
    index_t most = lesser(rows_, matrix_.rows - first);
    if (longest_ == 0) return most;
    index_t fitting = 1;
    while (fitting < most) {
      const index_t middle = (fitting + most + 1) / 2;
      if (entries_in(first, middle) <= entries_) {
        fitting = middle;
      } else {
        most = middle - 1;
      }
    }
    return fitting;
  }

 private:
  /// Plans by the offsets that the chosen rows will have once they are gathered.
  void stand_in_for(const row_job& job) {
    gathered_offsets_.resize(matrix_.rows + 1);
    gather_offsets(job.rows, job.ids, matrix_.rows, gathered_offsets_.data());
    matrix_.offsets = gathered_offsets_.data();
    matrix_.offset_type = element_type::i64;
    matrix_.first_entry = 0;
    matrix_.entries = gathered_offsets_.back();
  }

  /// The next size to try: whole tiles while chunks are large.
  static index_t smaller(index_t rows) {
    const index_t fewer = rows - ceil_div(rows, 8);
    return fewer > 1024 ? fewer / 256 * 256 : fewer;
  }

  [[nodiscard]] index_t entries_in(index_t first, index_t count) const {
    return csr_offset(matrix_, first + count) - csr_offset(matrix_, first);
  }

  void measure(const row_job& job, const transfers& moved) {
    entries_ = greater(longest_, mean_entries_ * rows_);
    depth_ =
        static_cast<int>(lesser<index_t>(moved.depth, ceil_div(greater<index_t>(matrix_.rows, 1), rows_)));
    input_bytes_ = moved.rows ? compact_arrays{matrix_, rows_, entries_}.bytes : 0;
    output_bytes_ = 0;
    for (int i = 0; i < max_outputs; ++i) {
      if (moved.outputs[i]) output_bytes_ += footprint(rows_ * job.outputs[i].row_bytes);
    }
    scratch_bytes_ = footprint(static_cast<index_t>(job.scratch_bytes(rows_)));
  }

  matrix_view matrix_;
  std::vector<index_t> gathered_offsets_;
  index_t longest_ = 0;
  index_t mean_entries_ = 0;
  index_t rows_ = 1;
  index_t entries_ = 0;
  int depth_ = 1;
  std::size_t input_bytes_ = 0;
  std::size_t output_bytes_ = 0;
  std::size_t scratch_bytes_ = 0;
};

/// The chunk of `count` rows from `first`, with every array used where it lies.
inline chunk chunk_in_place(const row_job& job, index_t first, index_t count, std::byte* scratch,
                            index_t scratch_rows) {
  chunk piece{.rows = job.rows.slice(job.ids != nullptr ? 0 : first, count),
              .first = first,
              .ids = job.ids != nullptr ? job.ids + first : nullptr,
              .scratch = scratch,
              .scratch_rows = scratch_rows};
  for (int i = 0; i < max_outputs; ++i) {
    const row_output& output = job.outputs[i];
    if (output.row_bytes > 0)
      piece.outputs[i] = static_cast<std::byte*>(output.data) + first * output.row_bytes;
  }
  return piece;
}

}  // namespace gpuml::detail
