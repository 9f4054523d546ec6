// Python's arrays as gpuml's views, and gpuml's results as NumPy arrays. Nothing is copied either way.
#pragma once

#include <gpuml/core/array_view.hpp>
#include <gpuml/core/matrix.hpp>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <memory>

namespace gpuml::python {

namespace nb = nanobind;

/// On the host or a GPU.
using input_matrix = nb::ndarray<nb::ro, nb::ndim<2>>;
using input_vector = nb::ndarray<nb::ro, nb::ndim<1>, nb::c_contig>;
using output_array = nb::ndarray<nb::c_contig>;

template <class T>
using host_vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
using numpy_array = nb::ndarray<nb::numpy, T>;

inline element_type type_of(nb::dlpack::dtype given) {
  using enum nb::dlpack::dtype_code;
  const auto is = [&](nb::dlpack::dtype_code code, int bits) {
    return given.code == static_cast<int>(code) && given.bits == bits;
  };
  if (is(Float, 64)) return element_type::f64;
  if (is(Float, 32)) return element_type::f32;
  if (is(Float, 16)) return element_type::f16;
  if (is(Bfloat, 16)) return element_type::bf16;
  if (is(UInt, 8)) return element_type::u8;
  if (is(Int, 32)) return element_type::i32;
  if (is(Int, 64)) return element_type::i64;
  throw nb::type_error("gpuml cannot read an array of this type");
}

/// A matrix, and the arrays that keep it alive.
class rows {
 public:
  explicit rows(const input_matrix& values)
      : view_(strided(static_cast<const float*>(values.data()), static_cast<index_t>(values.shape(0)),
                      static_cast<index_t>(values.shape(1)), values.stride(0), values.stride(1))),
        dense_(values) {
    view_.type = type_of(values.dtype());
  }

  rows(const input_vector& offsets, const input_vector& indices, const input_vector& values, index_t columns)
      : view_(csr(static_cast<const int*>(offsets.data()), static_cast<const int*>(indices.data()),
                  static_cast<const float*>(values.data()), static_cast<index_t>(offsets.size()) - 1, columns,
                  static_cast<index_t>(std::min(indices.size(), values.size())))),
        sparse_{offsets, indices, values} {
    view_.offset_type = type_of(offsets.dtype());
    view_.index_type = type_of(indices.dtype());
    view_.type = type_of(values.dtype());
  }

  [[nodiscard]] const matrix_view& view() const { return view_; }

 private:
  matrix_view view_;
  input_matrix dense_;
  input_vector sparse_[3];
};

/// None asks for nothing.
inline output_view view_of(const output_array& results) {
  if (!results.is_valid()) return {};
  output_view view{static_cast<float*>(results.data()), static_cast<index_t>(results.size())};
  view.type = type_of(results.dtype());
  return view;
}

template <class T>
array_view<const T> view_of(const host_vector<T>& values) {
  return values.is_valid() ? array_view<const T>{values.data(), static_cast<index_t>(values.size())}
                           : array_view<const T>{};
}

template <class T>
std::vector<T> copy_of(const host_vector<T>& values) {
  return {values.data(), values.data() + values.size()};
}

/// Gives a value to Python, which frees it with the last array that names the capsule as its owner.
template <class T>
std::pair<T*, nb::capsule> adopted(T value) {
  auto held = std::make_unique<T>(std::move(value));
  nb::capsule owner{held.get(), [](void* pointer) noexcept { delete static_cast<T*>(pointer); }};
  return {held.release(), std::move(owner)};
}

template <class T>
numpy_array<T> to_numpy(std::vector<T> values) {
  const auto [held, owner] = adopted(std::move(values));
  return {held->data(), {held->size()}, owner};
}

}  // namespace gpuml::python
