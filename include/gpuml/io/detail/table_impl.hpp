// The definition of read_table.
#pragma once

#include <gpuml/io/detail/csv_table.hpp>
#include <gpuml/io/table.hpp>

namespace gpuml::io {

GPUML_API table read_table(const std::string& path, const read_options& options) {
  read_options own = detail::with_schema_applied(options);
  own.raw_cells = own.text_labels = true;
  detail::thread_pool threads{own.threads};
  detail::text_input input{path, detail::cached_block_bytes(own.block_bytes, threads), own.unpack};
  detail::csv_table<double> reader{input, own};
  if (!options.text_labels) reader.keep_numeric_labels();
  dataset<dense_matrix<double>> data;
  reader.read_all(threads, input, data);
  return {std::move(data.x), std::move(data.y), reader.schema(), reader.tally().skipped};
}

}  // namespace gpuml::io
