// Checks the arrays that a caller gives for a job's results.
#pragma once

#include <gpuml/chunked/plan.hpp>

namespace gpuml::detail {

/// For `count` results a row.
inline row_output checked_output(const output_view& view, index_t rows, index_t count, const char* name,
                                 bool fits_int, bool on_gpu) {
  if (!view.wanted) return {};
  require(view.size == rows * count, name, " has ", view.size, " elements, but ", rows, " rows need ",
          rows * count);
  require(view.data != nullptr || view.size == 0, name, " must not be null");
  require(fits_int || view.type != element_type::i32, name, " must be float or double for this model");
  require(on_gpu || !view.device_only, name, " is in device memory, which the CPU executor cannot write");
  return {view.data, count * size_of(view.type)};
}

inline row_output checked_status(const array_view<row_status>& status, index_t rows) {
  if (status.data() == nullptr) return {};
  require(status.size() == rows, "status has ", status.size(), " elements for ", rows, " rows");
  return {status.data(), 1};
}

}  // namespace gpuml::detail
