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

/// A row_reader with the scaling applied.
class feature_row {
 public:
  GPUML_INLINE explicit feature_row(const row_reader& raw, const scaling_ref& scaling = {})
      : raw_(raw), scaling_(scaling) {}

  [[nodiscard]] GPUML_INLINE const row_reader& raw() const { return raw_; }
  [[nodiscard]] GPUML_INLINE bool scaled() const { return scaling_.factors != nullptr; }
  [[nodiscard]] GPUML_INLINE index_t size() const { return filled() ? scaling_.size : raw_.size(); }
  [[nodiscard]] GPUML_INLINE index_t column(index_t entry) const {
    return filled() ? entry : raw_.column(entry);
  }

  [[nodiscard]] GPUML_INLINE double value(index_t entry) const {
    if (filled()) return (raw_.at(entry) - scaling_.offsets[entry]) * scaling_.factors[entry];
    const double stored = raw_.value(entry);
    if (!scaled()) return stored;
    const index_t feature = raw_.column(entry);
    return feature >= 0 && feature < scaling_.size ? stored * scaling_.factors[feature] : 0;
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
    index_t entry = raw_.seek(first);
    GPUML_UNROLL
    for (int i = 0; i < Count; ++i)
      out[i] = entry < raw_.size() && raw_.column(entry) == first + i ? raw_.value(entry++) : 0;
    if (!scaled()) return;
    GPUML_UNROLL
    for (int i = 0; i < Count; ++i) {
      const index_t feature = first + i;
      out[i] = feature < scaling_.size
                   ? (out[i] - (filled() ? scaling_.offsets[feature] : 0)) * scaling_.factors[feature]
                   : 0;
    }
  }

 private:
  /// Offsets give absent entries a value.
  [[nodiscard]] GPUML_INLINE bool filled() const { return scaling_.offsets != nullptr; }

  row_reader raw_;
  scaling_ref scaling_;
};

struct row_source {
  matrix_view matrix{};
  int shift = 0;  ///< Added to CSR columns.
  scaling_ref scaling{};
  const int* order = nullptr;

  GPUML_INLINE feature_row operator[](index_t row) const {
    return feature_row{row_reader{matrix, order != nullptr ? order[row] : row, shift}, scaling};
  }
};

/// LIBSVM's index for column 0 of a model's support vectors.
inline int first_index_of(const matrix_view& vectors) {
  return vectors.first_index < 0 ? 1 : vectors.first_index;
}

}  // namespace gpuml::svm::detail
