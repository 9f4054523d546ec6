// What may stand first in a call.
#pragma once

namespace gpuml {
namespace detail {

template <class T>
inline constexpr bool is_cpu_or_gpu_from_a_cuh_header_or_group = false;

}  // namespace detail

/// `cpu`, `gpu`, or a `group` of either. `gpu` is one only once an algorithm's .cuh header has been included.
template <class T>
concept executor = detail::is_cpu_or_gpu_from_a_cuh_header_or_group<T>;

}  // namespace gpuml
