// Passes over the training rows where they lie, which learn something about their columns.
#pragma once

#include <gpuml/chunked/detail/cpu_pipeline.hpp>
#include <gpuml/core/detail/cpu_launcher.hpp>
#include <gpuml/core/detail/row_reader.hpp>
#include <gpuml/forest/detail/policies.hpp>

namespace gpuml::forest::detail {

inline index_t mean_row_length(const matrix_view& rows) {
  return rows.layout == layout::csr ? ceil_div(rows.entries, rows.rows) : rows.columns;
}

inline namespace GPUML_ABI {

template <class Executor>
bool surveys_on_device(const Executor& executor, const matrix_view& rows) {
  return launcher_t<Executor>::is_gpu && pipeline<Executor>::reaches(executor, rows);
}

/// Calls `pass(launcher, pointers...)`. For rows on a device the pointers are to copies of the vectors, and
/// those that are not const are copied back. An empty vector's is null.
template <class Layout, class Executor, class Pass, class... Vectors>
void survey(const Executor& executor, const matrix_view& rows, const Pass& pass, Vectors&... arrays) {
  if (surveys_on_device(executor, rows)) {
    const launcher_t<Executor> launcher{executor};
    const auto copy_back = [&]<class Vector>(Vector& host, const auto& resident) {
      if constexpr (!std::is_const_v<Vector>)
        launcher.copy(host.data(), resident.data(), host.size() * sizeof(*host.data()));
    };
    [&](auto... residents) {
      pass(launcher, residents.data()...);
      launcher.wait();
      (copy_back(arrays, residents), ...);
    }(buffer<typename Vectors::value_type>{executor, arrays}...);
  } else if constexpr (host_may_read<launcher_t<Executor>, Layout>) {
    pass(cpu_launcher{state_of(executor).threads()}, (arrays.empty() ? nullptr : arrays.data())...);
  }
}

}  // namespace GPUML_ABI
}  // namespace gpuml::forest::detail
