// Chosen rows of a matrix, as an owning matrix of the same layout. Narrow elements become floats.
#pragma once

#include <gpuml/core/detail/cpu_launcher.hpp>
#include <gpuml/core/detail/gather.hpp>
#include <gpuml/core/detail/page_faults.hpp>
#include <gpuml/core/detail/spare_elements.hpp>

namespace gpuml::detail {

/// Writes row `ids[i]` of a dense or bit-packed matrix as row i of a block without gaps.
template <class Layout>
struct copy_row {
  typed_matrix<Layout> matrix;
  const int* ids;
  void* out;

  [[nodiscard]] index_t row_bytes() const {
    return row_length(matrix) * (matrix.type == element_type::f64 ? 8 : 4);
  }

  template <class Lanes>
  GPUML_INLINE void operator()(index_t i, const Lanes& lanes) const {
    const auto row = matrix.row(ids[i]);
    const index_t length = row_length(matrix);
    for (index_t j = lanes.lane; j < length; j += lanes.size) {
      if (row.words() != nullptr) {
        static_cast<std::uint32_t*>(out)[i * length + j] = row.words()[j];
      } else if (matrix.type == element_type::f64) {
        static_cast<double*>(out)[i * length + j] = row.value(j);
      } else {
        static_cast<float*>(out)[i * length + j] = static_cast<float>(row.value(j));
      }
    }
  }
};

/// Writes entry `first + i` of the CSR rows `ids`, laid end to end, as entry i.
template <class Layout>
struct copy_entry {
  typed_matrix<Layout> matrix;
  const int* ids;
  const index_t* offsets;
  index_t rows;
  index_t first;
  std::int32_t* indices;
  void* values;

  GPUML_INLINE void operator()(index_t i) const {
    const index_t place = first_not_below(offsets, 0, rows, first + i + 1) - 1;
    const auto row = matrix.row(ids[place]);
    const index_t entry = first + i - offsets[place];
    indices[i] = static_cast<std::int32_t>(row.column(entry));
    if (matrix.type == element_type::f64) static_cast<double*>(values)[i] = row.value(entry);
    if (matrix.type != element_type::f64)
      static_cast<float*>(values)[i] = static_cast<float>(row.value(entry));
  }
};

/// A dense or bit-packed matrix of `rows` rows like those of `shape`. `fill` writes them with `copy_row`.
template <class Fill>
any_matrix filled_like(thread_pool& threads, const matrix_view& shape, index_t rows, const Fill& fill,
                       spare_elements* spare = nullptr) {
  const auto elements = [&]<class T>(T /*type*/) {
    std::vector<T> values;
    if (spare != nullptr) spare->give(values, rows * row_length(shape));
    resize_with(threads, values, rows * row_length(shape));
    fill(static_cast<void*>(values.data()));
    return values;
  };
  if (shape.layout == layout::bits) return bit_matrix{rows, shape.columns, elements(std::uint32_t{})};
  if (shape.type == element_type::f64) return dense_matrix<double>{rows, shape.columns, elements(double{})};
  return dense_matrix<float>{rows, shape.columns, elements(float{})};
}

/// For the CSR rows `ids`, with only its offsets filled in. Those of `host` must be on the host.
template <class T>
csr_matrix<T> sized_for(thread_pool& threads, const matrix_view& host, const std::vector<int>& ids) {
  const index_t count = std::ssize(ids);
  csr_matrix<T> taken{.rows = count,
                      .columns = host.columns,
                      .offsets = std::vector<index_t>(count + 1),
                      .first_index = host.first_index};
  gather_offsets(host, ids.data(), count, taken.offsets.data());
  resize_with(threads, taken.indices, taken.offsets.back());
  resize_with(threads, taken.values, taken.offsets.back());
  return taken;
}

template <class T>
csr_matrix<T> take_sparse_rows(const cpu_launcher& launcher, const matrix_view& host,
                               const std::vector<int>& ids) {
  const index_t count = std::ssize(ids);
  csr_matrix<T> taken = sized_for<T>(launcher.threads(), host, ids);
  const auto copy = [host, ids = ids.data(), offsets = taken.offsets.data(), indices = taken.indices.data(),
                     values = taken.values.data()] GPUML_INLINE_LAMBDA(index_t i) {
    const row_reader row{host, ids[i]};
    for (index_t entry = 0; entry < row.size(); ++entry) {
      indices[offsets[i] + entry] = static_cast<std::int32_t>(row.column(entry));
      values[offsets[i] + entry] = static_cast<T>(row.value(entry));
    }
  };
  launcher.for_each(count, copy, 4 * taken.offsets.back() / (count + 1) + 4);
  return taken;
}

/// The rows `ids` of a host matrix.
template <class Layout>
any_matrix take_rows(thread_pool& threads, const matrix_view& host, const std::vector<int>& ids) {
  const cpu_launcher launcher{threads};
  if constexpr (facts_of<Layout>.csr) {
    if (host.layout == layout::csr && host.type == element_type::f64)
      return take_sparse_rows<double>(launcher, host, ids);
    if (host.layout == layout::csr) return take_sparse_rows<float>(launcher, host, ids);
  }
  return filled_like(threads, host, std::ssize(ids), [&](void* values) {
    launcher.for_each_lane_group(std::ssize(ids), row_length(host),
                                 copy_row<Layout>{host, ids.data(), values});
  });
}

}  // namespace gpuml::detail
