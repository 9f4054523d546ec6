// Finds the first bad row, whatever the order in which rows are visited.
#pragma once

#include <gpuml/core/detail/atomics.hpp>
#include <gpuml/core/error.hpp>
#include <gpuml/core/row_status.hpp>

namespace gpuml::detail {

/// One word that keeps, under `atomic_max`, the first bad row and its status. 0 means none.
struct first_fault {
  GPUML_INLINE static void record(counter* word, index_t row, row_status status) {
    atomic_max(word, ~(static_cast<counter>(row) << 8U | static_cast<counter>(status)));
  }

  static void throw_if_set(counter word) {
    if (word != 0)
      throw row_error{static_cast<index_t>(~word >> 8U), describe(static_cast<row_status>(~word & 0xffU))};
  }
};

}  // namespace gpuml::detail
