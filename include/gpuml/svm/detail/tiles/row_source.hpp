// Rows as a model sees them: aligned to its feature numbering, scaled, and perhaps reordered.
#pragma once

#include <gpuml/core/detail/row_reader.hpp>

namespace gpuml::svm::detail {

using namespace gpuml::detail;

struct scaling_ref {
  const double* offsets = nullptr;  ///< Null when all are zero, which keeps sparse rows sparse.
  const double* factors = nullptr;  ///< Null for no scaling.
  index_t size = 0;
};

/// How gpuml keeps a model's vectors: as doubles, in dense rows or CSR.
struct stored_layout {};

}  // namespace gpuml::svm::detail

template <>
inline constexpr gpuml::detail::layout_facts gpuml::detail::facts_of<gpuml::svm::detail::stored_layout>{
    .dense = true, .csr = true, .adjacent_in_row = true};

namespace gpuml::svm::detail {

/// A row with the scaling applied.
template <class Layout>
class feature_row {
 public:
  GPUML_INLINE explicit feature_row(const basic_row_reader<Layout>& raw, const scaling_ref& scaling = {})
      : raw_(raw), scaling_(scaling) {}

  [[nodiscard]] GPUML_INLINE const basic_row_reader<Layout>& raw() const { return raw_; }
  [[nodiscard]] GPUML_INLINE bool scaled() const { return scaling_.factors != nullptr; }
  [[nodiscard]] GPUML_INLINE index_t size() const { return filled() ? scaling_.size : raw_.size(); }
  [[nodiscard]] GPUML_INLINE index_t column(index_t entry) const {
    return filled() ? entry : raw_.column(entry);
  }

  [[nodiscard]] GPUML_INLINE double value(index_t entry) const {
    if (filled()) return scale(entry, raw_.at(entry));
    return scaled() ? scale(raw_.column(entry), raw_.value(entry)) : raw_.value(entry);
  }

  [[nodiscard]] GPUML_INLINE index_t seek(index_t column) const {
    return filled() ? greater<index_t>(0, lesser(column, scaling_.size)) : raw_.seek(column);
  }

  [[nodiscard]] GPUML_INLINE double at(index_t wanted) const {
    const index_t entry = seek(wanted);
    return entry < size() && column(entry) == wanted ? value(entry) : 0;
  }

  /// Writes columns [first, first + Count) to `out`. `first` is not negative.
  template <int Count>
  GPUML_INLINE void read(index_t first, double (&out)[Count]) const {
    if (const float* floats = raw_.adjacent_floats()) {
      GPUML_UNROLL
      for (int i = 0; i < Count; ++i) out[i] = first + i < raw_.size() ? floats[first + i] : 0;
    } else {
      index_t entry = raw_.seek(first);
      GPUML_UNROLL
      for (int i = 0; i < Count; ++i)
        out[i] = entry < raw_.size() && raw_.column(entry) == first + i ? raw_.value(entry++) : 0;
    }
    if (!scaled()) return;
    GPUML_UNROLL
    for (int i = 0; i < Count; ++i) out[i] = scale(first + i, out[i]);
  }

 private:
  [[nodiscard]] GPUML_INLINE double scale(index_t feature, double stored) const {
    if (feature < 0 || feature >= scaling_.size) return 0;
    return (stored - (filled() ? scaling_.offsets[feature] : 0)) * scaling_.factors[feature];
  }

  /// Offsets give absent entries a value.
  [[nodiscard]] GPUML_INLINE bool filled() const { return scaling_.offsets != nullptr; }

  basic_row_reader<Layout> raw_;
  scaling_ref scaling_;
};

struct row_source {
  matrix_view matrix{};
  int shift = 0;  ///< Added to CSR columns.
  scaling_ref scaling{};
  const int* order = nullptr;

  GPUML_INLINE feature_row<policy::any_layout> operator[](index_t row) const {
    return read<policy::any_layout>(row, {});
  }

  template <class Layout>
  [[nodiscard]] GPUML_INLINE feature_row<Layout> read(
      index_t row, const typename basic_row_reader<Layout>::source& from) const {
    return feature_row<Layout>{{matrix, order != nullptr ? order[row] : row, shift, from}, scaling};
  }
};

/// A source as kernels take it, with its layout in its type.
template <class Layout>
class typed_rows {
 public:
  typed_rows(const row_source& rows) : rows_(rows), from_(rows.matrix) {}

  GPUML_INLINE feature_row<Layout> operator[](index_t row) const { return rows_.read<Layout>(row, from_); }

  /// Has a CPU start to fetch where a CSR row begins.
  GPUML_INLINE void prefetch_place([[maybe_unused]] index_t row) const {
#ifndef __CUDA_ARCH__
    const matrix_view& matrix = rows_.matrix;
    if (matrix.layout == layout::csr)
      __builtin_prefetch(static_cast<const char*>(matrix.offsets) + row * size_of(matrix.offset_type));
#endif
  }

 private:
  row_source rows_;
  typename basic_row_reader<Layout>::source from_;
};

GPUML_INLINE feature_row<stored_layout> stored_row(const matrix_view& vectors, index_t i) {
  return feature_row<stored_layout>{{vectors, i}};
}

/// LIBSVM's index for column 0 of a model's support vectors.
inline int first_index_of(const matrix_view& vectors) {
  return vectors.first_index < 0 ? 1 : vectors.first_index;
}

}  // namespace gpuml::svm::detail
