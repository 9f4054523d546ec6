// Moves whole arrays between the host and an executor's memory.
#pragma once

#include <gpuml/cf/lists.hpp>
#include <gpuml/chunked/detail/upload.hpp>

namespace gpuml::cf::detail::inline GPUML_ABI {

/// The host's array is free again on return.
template <class Executor, class Array>
auto uploaded(const Executor& executor, const Array& host) {
  buffer<std::remove_cvref_t<decltype(*host.data())>> copy{executor, static_cast<index_t>(host.size())};
  pipeline<Executor> bus{executor};
  upload_array(executor, bus, copy.data(), host.data(), copy.size());
  return copy;
}

/// Waits.
template <class Executor, class Array, class T>
void download(const Executor& executor, Array& host, const T* resident, index_t count) {
  host.resize(count);
  pipeline<Executor> bus{executor};
  download_array(executor, bus, host.data(), resident, count);
}

}  // namespace gpuml::cf::detail::inline GPUML_ABI
