// Chosen rows of a matrix, as an owning matrix of the same layout and element type.
#pragma once

#include <gpuml/core/detail/gather.hpp>

namespace gpuml::detail {

/// A dense or bit-packed matrix of `rows` rows like those of `shape`. `fill` writes its elements.
template <class Fill>
any_matrix filled_like(const matrix_view& shape, index_t rows, const Fill& fill) {
  const auto elements = [&]<class T>(T /*type*/) {
    std::vector<T> values(rows * row_length(shape));
    fill(static_cast<void*>(values.data()));
    return values;
  };
  if (shape.layout == layout::bits) return bit_matrix{rows, shape.columns, elements(std::uint32_t{})};
  if (shape.type == element_type::f32) return dense_matrix<float>{rows, shape.columns, elements(float{})};
  return dense_matrix<double>{rows, shape.columns, elements(double{})};
}

/// The rows `ids` of a host matrix, in its own layout and element type.
inline any_matrix take_rows(thread_pool& threads, const matrix_view& host, const std::vector<int>& ids) {
  const index_t count = std::ssize(ids);
  if (host.layout != layout::csr) {
    return filled_like(host, count,
                       [&](void* values) { gather_rows(threads, host, ids.data(), count, values); });
  }
  const auto sparse = [&]<class T>(T /*type*/) -> any_matrix {
    csr_matrix<T> taken{.rows = count,
                        .columns = host.columns,
                        .offsets = std::vector<index_t>(count + 1),
                        .first_index = host.first_index};
    gather_offsets(host, ids.data(), count, taken.offsets.data());
    taken.indices.resize(taken.offsets.back());
    taken.values.resize(taken.offsets.back());
    gather_rows(threads, host, ids.data(), count, taken.values.data(), taken.offsets.data(),
                taken.indices.data());
    return taken;
  };
  return host.type == element_type::f32 ? sparse(float{}) : sparse(double{});
}

}  // namespace gpuml::detail
