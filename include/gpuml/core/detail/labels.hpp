// Brings labels or weights to the host, from wherever they lie.
#pragma once

#include <gpuml/core/array_view.hpp>
#include <gpuml/core/detail/host_array.hpp>
#include <gpuml/core/detail/memory.hpp>

#include <vector>

namespace gpuml::detail {

template <class Executor>
std::vector<double> host_doubles(const Executor& executor, const label_view& values, index_t rows,
                                 const char* name) {
  require(values.size == rows, name, " has ", values.size, " elements for ", rows, " rows");
  require(values.data != nullptr, name, " must not be null");
  require(
      !values.device_only || requires { executor.stream(); }, name,
      " is in device memory, which the CPU executor cannot read");
  const auto read = [&]<class T>(T /*type*/) {
    std::vector<T> host;
    resize_large(host, rows);
    state_of(executor).copy(host.data(), values.data, rows * sizeof(T));
    if constexpr (std::is_same_v<T, double>) {
      return host;
    } else {
      std::vector<double> doubles;
      reserve_large(doubles, rows);
      doubles.assign(host.begin(), host.end());
      return doubles;
    }
  };
  if (values.type == element_type::i32) return read(int{});
  if (values.type == element_type::i64) return read(index_t{});
  return values.type == element_type::f32 ? read(float{}) : read(double{});
}

}  // namespace gpuml::detail
