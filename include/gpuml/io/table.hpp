// Reads a CSV table as it is: numbers, words and missing cells.
#pragma once

#include <gpuml/io/dataset.hpp>

namespace gpuml::io {

/// What `read_table` returns.
struct table {
  dense_matrix<double> x{};             ///< The features. `schema` says what each column holds.
  std::vector<double> y{};              ///< Empty without a label. Words are places among its levels.
  io::schema schema{};                  ///< The columns' names, kinds and levels.
  std::vector<index_t> skipped_rows{};  ///< With `skip_incomplete`, by their places in the file, from 0.
};

/// Reads a whole table, with `raw_cells`. Labels may be words. Throws `parse_error` for a malformed or
/// ambiguous table, a word among a column's numbers, or a column of ids.
GPUML_API table read_table(const std::string& path, const read_options& options = {});

}  // namespace gpuml::io

#ifdef GPUML_DEFINES_HOST_CODE
#include <gpuml/io/detail/table_impl.hpp>
#endif
