// One row of a matrix_view, read the same way whatever the layout.
#pragma once

#include <gpuml/core/math.hpp>
#include <gpuml/core/matrix_view.hpp>
#include <gpuml/core/row_status.hpp>

namespace gpuml::detail {

GPUML_INLINE index_t csr_offset(const matrix_view& matrix, index_t row) {
  return matrix.offset_type == element_type::i64 ? static_cast<const index_t*>(matrix.offsets)[row]
                                                 : static_cast<const std::int32_t*>(matrix.offsets)[row];
}

/// A sequence of (column, value) entries: the stored ones of a CSR row, or every column of any other.
class row_reader {
 public:
  /// `shift` is added to the columns of a CSR row.
  GPUML_INLINE row_reader(const matrix_view& matrix, index_t row, int shift = 0)
      : size_(static_cast<int>(matrix.columns)),
        columns_(size_),
        shift_(shift),
        type_(matrix.type),
        sparse_(matrix.layout == layout::csr) {
    index_t first = row * matrix.row_stride;
    if (sparse_) {
      first = csr_offset(matrix, row) - matrix.first_entry;
      const index_t last = csr_offset(matrix, row + 1) - matrix.first_entry;
      bad_offsets_ = first < 0 || last < first || last > matrix.entries || last - first > matrix.columns;
      if (bad_offsets_) first = 0;
      size_ = bad_offsets_ ? 0 : static_cast<int>(last - first);
      indices_ = matrix.indices + first;
    } else {
      stride_ = matrix.column_stride;
    }
    values_ = static_cast<const char*>(matrix.values) + first * size_of(type_);
  }

  [[nodiscard]] GPUML_INLINE bool sparse() const { return sparse_; }
  [[nodiscard]] GPUML_INLINE index_t size() const { return size_; }

  /// The words of a bit-packed row, else null.
  [[nodiscard]] GPUML_INLINE const std::uint32_t* words() const {
    return type_ == element_type::u32 ? static_cast<const std::uint32_t*>(values_) : nullptr;
  }

  [[nodiscard]] GPUML_INLINE index_t column(index_t entry) const {
    return sparse_ ? index_t{indices_[entry]} + shift_ : entry;
  }

  [[nodiscard]] GPUML_INLINE double value(index_t entry) const {
    if (type_ == element_type::f32) return static_cast<const float*>(values_)[entry * stride_];
    if (type_ == element_type::f64) return static_cast<const double*>(values_)[entry * stride_];
    return (static_cast<const std::uint32_t*>(values_)[entry >> 5] >> (entry & 31) & 1U) != 0 ? 1. : 0.;
  }

  /// The first entry at or after `column`.
  [[nodiscard]] GPUML_INLINE index_t seek(index_t column) const {
    if (sparse_) return first_not_below(indices_, 0, size_, column - shift_);
    return greater<index_t>(0, lesser<index_t>(column, size_));
  }

  /// The value in `column`, zero where there is no entry.
  [[nodiscard]] GPUML_INLINE double at(index_t wanted) const {
    const index_t entry = seek(wanted);
    return entry < size_ && column(entry) == wanted ? value(entry) : 0;
  }

  /// Checks every `step`-th entry from `first`.
  [[nodiscard]] GPUML_INLINE row_status inspect(int first = 0, int step = 1) const {
    bool bad_index = bad_offsets_;
    bool finite = true;
    for (index_t entry = first; entry < size_; entry += step) {
      finite &= is_finite(value(entry));
      if (sparse_) {
        bad_index |= indices_[entry] <= (entry > 0 ? indices_[entry - 1] : -1) || indices_[entry] >= columns_;
      }
    }
    if (bad_index) return row_status::bad_index;
    return finite ? row_status::ok : row_status::not_finite;
  }

 private:
  const void* values_ = nullptr;
  const std::int32_t* indices_ = nullptr;
  index_t stride_ = 1;
  int size_;
  int columns_;
  int shift_;
  element_type type_;
  bool sparse_;
  bool bad_offsets_ = false;
};

}  // namespace gpuml::detail
