// The definition of read_csv.
#pragma once

#include <gpuml/io/csv.hpp>
#include <gpuml/io/detail/csv_table.hpp>

namespace gpuml::io {

template <class T>
dataset<dense_matrix<T>> read_csv(const std::string& path, const read_options& options) {
  detail::require(!options.text_labels, "text_labels needs a data_reader, which also gives their names");
  detail::require(!options.raw_cells && !options.schema,
                  "raw cells need read_table, which also gives their levels");
  detail::thread_pool threads{options.threads};
  detail::text_input input{path, detail::cached_block_bytes(options.block_bytes, threads), options.unpack};
  detail::csv_table<T> table{input, options};
  dataset<dense_matrix<T>> data;
  table.read_all(threads, input, data);
  return data;
}

}  // namespace gpuml::io
