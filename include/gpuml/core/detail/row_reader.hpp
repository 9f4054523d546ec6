// One row of a matrix, read the same way whatever the layout. A named layout settles the branches at compile
// time.
#pragma once

#include <gpuml/core/matrix_view.hpp>
#include <gpuml/core/policy.hpp>
#include <gpuml/core/row_status.hpp>

namespace gpuml::detail {

GPUML_INLINE index_t csr_offset(const matrix_view& matrix, index_t row) {
  return matrix.offset_type == element_type::i64 ? static_cast<const index_t*>(matrix.offsets)[row]
                                                 : static_cast<const std::int32_t*>(matrix.offsets)[row];
}

/// The address of a CSR matrix's column index `entry`.
GPUML_INLINE const std::int32_t* csr_index(const matrix_view& matrix, index_t entry) {
  return matrix.indices + (matrix.index_type == element_type::i64 ? 2 * entry : entry);
}

/// The elements of a row of a built-in layout.
template <class Layout, bool IsCustom = facts_of<Layout>.is_custom>
class row_elements {
  static constexpr bool has_type = facts_of<Layout>.has_type;
  static constexpr element_type named_type = facts_of<Layout>.type;
  static constexpr bool adjacent = facts_of<Layout>.adjacent_in_row;

 public:
  /// What a kernel needs beside the view.
  struct source {
    source() = default;
    GPUML_INLINE explicit source(const matrix_view& /*matrix*/) {}
  };

  GPUML_INLINE row_elements(source /*none*/, const matrix_view& matrix, index_t /*row*/, index_t first)
      : type_(matrix.type),
        stride_(matrix.layout == layout::dense ? matrix.column_stride : 1),
        values_(static_cast<const char*>(matrix.values) + first * size_of(type())) {}

  GPUML_INLINE double operator[](index_t i) const {
    return element_at(type(), values_, adjacent ? i : i * stride_);
  }

  [[nodiscard]] GPUML_INLINE const std::uint32_t* words() const {
    return type() == element_type::u32 ? static_cast<const std::uint32_t*>(values_) : nullptr;
  }

  /// The elements, if they are of this type and have no gaps.
  template <class T>
  [[nodiscard]] GPUML_INLINE const T* adjacent_as() const {
    return type() == element_type_of<T> && (adjacent || stride_ == 1) ? static_cast<const T*>(values_)
                                                                      : nullptr;
  }

 private:
  [[nodiscard]] GPUML_INLINE element_type type() const { return has_type ? named_type : type_; }

  element_type type_;
  index_t stride_;
  const void* values_;
};

template <class Layout>
class row_elements<Layout, true> {
 public:
  struct source {
    Layout rows;
    explicit source(const matrix_view& matrix) : rows(*static_cast<const Layout*>(matrix.own_layout)) {}
  };

  GPUML_INLINE row_elements(const source& from, const matrix_view& matrix, index_t row, index_t /*first*/)
      : rows_(from.rows), row_(matrix.first_entry + row) {}

  GPUML_INLINE double operator[](index_t i) const { return static_cast<double>(rows_(row_, i)); }
  [[nodiscard]] GPUML_INLINE static const std::uint32_t* words() { return nullptr; }
  template <class T>
  [[nodiscard]] GPUML_INLINE static const T* adjacent_as() {
    return nullptr;
  }

 private:
  Layout rows_;
  index_t row_;
};

/// A sequence of (column, value) entries: the stored ones of a CSR row, or every column of any other.
template <class Layout>
class basic_row_reader {
  static constexpr bool may_be_sparse = facts_of<Layout>.csr;
  static constexpr bool may_be_full = facts_of<Layout>.dense || facts_of<Layout>.bits;

 public:
  using source = typename row_elements<Layout>::source;

  /// `shift` is added to the columns of a CSR row.
  GPUML_INLINE basic_row_reader(const matrix_view& matrix, index_t row, int shift = 0,
                                const source& from = {})
      : size_(static_cast<int>(matrix.columns)),
        columns_(size_),
        shift_(shift),
        wide_(matrix.index_type == element_type::i64 ? 1 : 0),
        sparse_(matrix.layout == layout::csr),
        values_(from, matrix, row, locate(matrix, row)) {}

  [[nodiscard]] GPUML_INLINE bool sparse() const { return may_be_sparse && (!may_be_full || sparse_); }
  [[nodiscard]] GPUML_INLINE index_t size() const { return size_; }

  /// The words of a bit-packed row, else null.
  [[nodiscard]] GPUML_INLINE const std::uint32_t* words() const { return values_.words(); }

  /// The values of a row of the commonest kind, else null.
  [[nodiscard]] GPUML_INLINE const float* adjacent_floats() const {
    return sparse() ? nullptr : values_.template adjacent_as<float>();
  }

  [[nodiscard]] GPUML_INLINE index_t column(index_t entry) const {
    return sparse() ? index_t{stored_column(entry)} + shift_ : entry;
  }

  [[nodiscard]] GPUML_INLINE double value(index_t entry) const { return values_[entry]; }

  /// The first entry at or after `column`.
  [[nodiscard]] GPUML_INLINE index_t seek(index_t column) const {
    if (!sparse()) return greater<index_t>(0, lesser<index_t>(column, size_));
    unsigned first = 0;
    for (auto last = static_cast<unsigned>(size_); first < last;) {
      const unsigned middle = (first + last) / 2;
      if (stored_column(middle) < column - shift_) {
        first = middle + 1;
      } else {
        last = middle;
      }
    }
    return first;
  }

  /// The value in `column`, zero where there is no entry.
  [[nodiscard]] GPUML_INLINE double at(index_t wanted) const {
    const index_t entry = seek(wanted);
    return entry < size_ && column(entry) == wanted ? value(entry) : 0;
  }

  /// Calls `body(column, value, chain)` for every `step`-th entry from `first`, with a tight loop for the
  /// usual types. `chain` is a constant below 4, with which the body can keep several sums going.
  template <class Body>
  GPUML_INLINE void for_each(int first, int step, const Body& body) const {
    if (!sparse() || (wide_ == 0 && shift_ == 0)) {
      if (const float* floats = values_.template adjacent_as<float>()) return walk(floats, first, step, body);
      if (const double* doubles = values_.template adjacent_as<double>())
        return walk(doubles, first, step, body);
    }
    GPUML_ROLLED
    for (int entry = first; entry < size_; entry += step) body(column(entry), value(entry), 0);
  }

  /// Has a CPU start to fetch the row, where it follows no pattern that the hardware could see.
  GPUML_INLINE void prefetch() const {
#ifndef __CUDA_ARCH__
    const auto fetch = [&] GPUML_INLINE_LAMBDA(const auto* array) {
      for (int i = 0; array != nullptr && i < lesser(size_, 256) + 8; i += 64 / sizeof(*array))
        __builtin_prefetch(array + i);
    };
    fetch(values_.template adjacent_as<float>());
    fetch(values_.template adjacent_as<double>());
    fetch(indices_);
#endif
  }

  /// Checks every `step`-th entry from `first`.
  [[nodiscard]] GPUML_INLINE row_status inspect(int first = 0, int step = 1, bool allows_nan = false) const {
    bool bad_index = bad_offsets_;
    bool finite = true;
    for (index_t entry = first; entry < size_; entry += step) {
      finite &= allows_nan ? math::abs(value(entry)) != infinity() : is_finite(value(entry));
      if (!sparse()) continue;
      const int stored = stored_column(entry);
      bad_index |= stored <= (entry > 0 ? stored_column(entry - 1) : -1) || stored >= columns_;
      if (wide_ != 0) bad_index |= word(2 * entry + 1) != 0;
    }
    if (bad_index) return row_status::bad_index;
    return finite ? row_status::ok : row_status::not_finite;
  }

 private:
  template <class T, class Body>
  GPUML_INLINE void walk(const T* values, int first, int step, const Body& body) const {
    const auto with = [&] GPUML_INLINE_LAMBDA(const auto& column_of) {
#ifdef __CUDA_ARCH__
      // All of a lane's loads are in flight at once.
      constexpr int batch = 32 / sizeof(T);
#pragma unroll 1
      for (int entry = first; entry < size_; entry += batch * step) {
        int columns[batch];
        T loaded[batch];
#pragma unroll
        for (int i = 0; i < batch; ++i) {
          columns[i] = static_cast<int>(column_of(lesser(entry + i * step, size_ - 1)));
          loaded[i] = values[lesser(entry + i * step, size_ - 1)];
        }
#pragma unroll
        for (int i = 0; i < batch; ++i) {
          if (entry + i * step < size_) body(columns[i], loaded[i], 0);
        }
      }
#else
      index_t entry = first;
      for (; entry + 3 * step < size_; entry += 4 * step) {
        for (int i = 0; i < 4; ++i) body(column_of(entry + i * step), values[entry + i * step], i);
      }
      for (; entry < size_; entry += step) body(column_of(entry), values[entry], 0);
#endif
    };
    if (!sparse()) return with([] GPUML_INLINE_LAMBDA(index_t entry) { return entry; });
    with([&] GPUML_INLINE_LAMBDA(index_t entry) { return index_t{word(entry)}; });
  }

  /// Returns the place of the row's first value.
  GPUML_INLINE index_t locate(const matrix_view& matrix, index_t row) {
    if (!sparse()) return row * matrix.row_stride;
    index_t first = csr_offset(matrix, row) - matrix.first_entry;
    const index_t last = csr_offset(matrix, row + 1) - matrix.first_entry;
    bad_offsets_ = first < 0 || last < first || last > matrix.entries || last - first > matrix.columns;
    if (bad_offsets_) first = 0;
    size_ = bad_offsets_ ? 0 : static_cast<int>(last - first);
    indices_ = csr_index(matrix, first);
    return first;
  }

  /// A 64-bit index is read by its low half, which spares each read a branch. `inspect` checks the other.
  [[nodiscard]] GPUML_INLINE int stored_column(index_t entry) const {
    return word(static_cast<unsigned>(entry) << wide_);
  }

  [[nodiscard]] GPUML_INLINE int word(index_t place) const {
#ifdef __CUDA_ARCH__
    return indices_[place];
#else
    int found = 0;
    __builtin_memcpy(&found, indices_ + place, sizeof(found));
    return found;
#endif
  }

  const std::int32_t* indices_ = nullptr;
  int size_;
  int columns_;
  int shift_;
  unsigned wide_;
  bool sparse_;
  bool bad_offsets_ = false;
  row_elements<Layout> values_;
};

using row_reader = basic_row_reader<policy::any_layout>;

/// A view as kernels take it, with its layout in its type.
template <class Layout>
struct typed_matrix : matrix_view {
  typename basic_row_reader<Layout>::source source;

  typed_matrix(const matrix_view& view) : matrix_view(view), source(view) {}

  [[nodiscard]] GPUML_INLINE basic_row_reader<Layout> row(index_t number, int shift = 0) const {
    return {*this, number, shift, source};
  }
};

}  // namespace gpuml::detail
