// What can be wrong with one input row.
#pragma once

#include <cstdint>

namespace gpuml {

enum class row_status : std::uint8_t {
  ok,
  not_finite,  ///< A feature is NaN or infinite.
  bad_index,   ///< CSR: its offsets or column indices are out of order or out of range.
  overflow,    ///< Its result is too large for a double.
  too_large,   ///< Forest training: a feature is too large for a float.
};

/// Completes the sentence "This row ...".
constexpr const char* describe(row_status status) {
  switch (status) {
    case row_status::ok: return "is fine";
    case row_status::not_finite: return "holds a NaN or an infinity";
    case row_status::bad_index: return "has CSR offsets or column indices out of order or out of range";
    case row_status::overflow: return "gives a result that overflows";
    case row_status::too_large: return "holds a value too large for a float";
  }
  return "has an unknown status";
}

}  // namespace gpuml
