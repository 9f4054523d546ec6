// A non-owning view of a matrix in any of the four layouts, in host or device memory.
#pragma once

#include <gpuml/core/array_view.hpp>
#include <gpuml/core/error.hpp>

#include <limits>

namespace gpuml {

enum class layout : std::uint8_t { dense, csr, bits };

/// The most columns that a matrix may have.
inline constexpr index_t max_columns = std::numeric_limits<std::int32_t>::max();

/// Make one with `row_major`, `column_major`, `strided`, `csr` or `bit_packed`; owning matrices convert to
/// it. Layout, element type and strides are run-time values, so one compiled algorithm serves them all.
struct matrix_view {
  gpuml::layout layout = layout::dense;
  element_type type = element_type::f64;
  index_t rows = 0;
  index_t columns = 0;
  const void* values = nullptr;

  index_t row_stride = 0;     ///< Dense: in elements. Bits: in 32-bit words.
  index_t column_stride = 1;  ///< Dense.

  const void* offsets = nullptr;  ///< CSR: `rows + 1` positions of type `offset_type`.
  element_type offset_type = element_type::i64;
  const std::int32_t* indices = nullptr;  ///< CSR: columns, ascending within a row.
  index_t first_entry = 0;                ///< CSR: the position of `values[0]` and `indices[0]`.
  index_t entries = 0;                    ///< CSR: the length of `values` and `indices`.

  /// CSR read from LIBSVM text: the index that the file gave column 0. Otherwise -1.
  int first_index = -1;
  bool device_only = false;  ///< Known, from the container's type, to be out of the host's reach.

  /// Rows [first, first + count).
  [[nodiscard]] matrix_view slice(index_t first, index_t count) const {
    detail::require(first >= 0 && count >= 0 && first <= rows - count, "slice: ", count, " rows from row ",
                    first, " are not within ", rows, " rows");
    matrix_view part = *this;
    part.rows = count;
    if (layout == layout::csr) {
      part.offsets = static_cast<const std::byte*>(offsets) + first * detail::size_of(offset_type);
    } else {
      part.values = static_cast<const std::byte*>(values) + first * row_stride * detail::size_of(type);
    }
    return part;
  }
};

namespace detail {

inline void check_shape(index_t rows, index_t columns) {
  require(rows >= 0, "rows must not be negative, but is ", rows);
  require(columns >= 0 && columns <= max_columns, "columns must be from 0 to ", max_columns, ", but is ",
          columns);
}

/// Rows read from LIBSVM text line up with a model by the indices in their files; any others by column.
inline int column_shift(const matrix_view& rows, int model_first_index) {
  return rows.first_index < 0 ? 0 : rows.first_index - model_first_index;
}

/// Checks that `range` is long enough for `view`, and notes where it lives.
template <class Range>
matrix_view backed_by(const Range& range, matrix_view view, index_t row_length) {
  const auto size = static_cast<index_t>(range.size());
  require(row_length == 0 || view.rows <= size / row_length, "a matrix of ", view.rows, " x ", view.columns,
          " does not fit in its array of ", size, " elements");
  view.device_only = device_range<const Range>;
  return view;
}

}  // namespace detail

/// Element (i, j) is `values[i * row_stride + j * column_stride]`.
template <class T>
matrix_view strided(const T* values, index_t rows, index_t columns, index_t row_stride,
                    index_t column_stride) {
  static_assert(detail::one_of<T, float, double>, "gpuml: matrix elements must be float or double");
  detail::check_shape(rows, columns);
  detail::require(values != nullptr || rows == 0 || columns == 0, "values must not be null");
  detail::require(row_stride >= 0 && column_stride >= 0, "strides must not be negative");
  return {.type = detail::element_type_of<T>,
          .rows = rows,
          .columns = columns,
          .values = values,
          .row_stride = row_stride,
          .column_stride = column_stride};
}

/// Wraps a two-dimensional `cuda::std::mdspan` or `std::mdspan` of any strided layout.
template <class Mdspan>
  requires(Mdspan::rank() == 2)
matrix_view strided(const Mdspan& span) {
  return strided(span.data_handle(), static_cast<index_t>(span.extent(0)),
                 static_cast<index_t>(span.extent(1)), static_cast<index_t>(span.stride(0)),
                 static_cast<index_t>(span.stride(1)));
}

template <class T>
matrix_view row_major(const T* values, index_t rows, index_t columns) {
  return strided(values, rows, columns, columns, 1);
}

template <detail::contiguous Range>
matrix_view row_major(const Range& values, index_t rows, index_t columns) {
  return detail::backed_by(values, row_major(detail::raw_pointer(values.data()), rows, columns), columns);
}

template <class T>
matrix_view column_major(const T* values, index_t rows, index_t columns) {
  return strided(values, rows, columns, 1, rows);
}

template <detail::contiguous Range>
matrix_view column_major(const Range& values, index_t rows, index_t columns) {
  return detail::backed_by(values, column_major(detail::raw_pointer(values.data()), rows, columns), columns);
}

/// Compressed sparse rows. Offsets are 32-bit or 64-bit; indices start at 0 and ascend within a row.
template <class Offset, class T>
matrix_view csr(const Offset* offsets, const std::int32_t* indices, const T* values, index_t rows,
                index_t columns, index_t entries) {
  static_assert(detail::one_of<T, float, double>, "gpuml: matrix elements must be float or double");
  static_assert(detail::one_of<Offset, int, long, long long, unsigned long, unsigned long long>,
                "gpuml: CSR offsets must be int or a 64-bit integer");
  detail::check_shape(rows, columns);
  detail::require(offsets != nullptr, "offsets must not be null");
  detail::require(entries == 0 || (entries > 0 && indices != nullptr && values != nullptr),
                  "entries must not be negative, nor indices and values null");
  return {.layout = layout::csr,
          .type = detail::element_type_of<T>,
          .rows = rows,
          .columns = columns,
          .values = values,
          .offsets = offsets,
          .offset_type = detail::element_type_of<Offset>,
          .indices = indices,
          .entries = entries};
}

template <detail::contiguous Offsets, detail::contiguous Indices, detail::contiguous Values>
matrix_view csr(const Offsets& offsets, const Indices& indices, const Values& values, index_t columns) {
  static_assert(detail::one_of<detail::element_of<Indices>, std::int32_t>,
                "gpuml: CSR column indices must be 32-bit signed integers");
  const auto entries = static_cast<index_t>(values.size());
  detail::require(static_cast<index_t>(offsets.size()) > 0, "offsets must hold one more element than rows");
  detail::require(static_cast<index_t>(indices.size()) == entries, "indices has ", indices.size(),
                  " elements, but values has ", entries);
  matrix_view view =
      csr(detail::raw_pointer(offsets.data()), detail::raw_pointer(indices.data()),
          detail::raw_pointer(values.data()), static_cast<index_t>(offsets.size()) - 1, columns, entries);
  view.device_only = detail::device_range<const Values>;
  return view;
}

/// 0/1 data. Each row takes whole 32-bit words, and column j is bit `j % 32` of its word `j / 32`.
inline matrix_view bit_packed(const std::uint32_t* words, index_t rows, index_t columns) {
  detail::check_shape(rows, columns);
  detail::require(words != nullptr || rows == 0 || columns == 0, "words must not be null");
  return {.layout = layout::bits,
          .type = element_type::u32,
          .rows = rows,
          .columns = columns,
          .values = words,
          .row_stride = detail::ceil_div(columns, 32)};
}

template <detail::contiguous Range>
matrix_view bit_packed(const Range& words, index_t rows, index_t columns) {
  const matrix_view view = bit_packed(detail::raw_pointer(words.data()), rows, columns);
  return detail::backed_by(words, view, view.row_stride);
}

}  // namespace gpuml
