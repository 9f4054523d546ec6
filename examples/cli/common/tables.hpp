// What the subcommands that read tables share: the options, and the rows that are dropped.
#pragma once

#include "common_options.hpp"
#include "console.hpp"

#include <gpuml/io/data_reader.hpp>

namespace gpuml::cli {

inline void add_table_options(arguments& args, io::read_options& options) {
  using value = const option_value&;
  options.unpack = unpack;
  args.option("--label NAME", "CSV, .npy: the label column's name or number, or none",
              [&options](value v) { options.label = v.text(); });
  args.option("--columns A,B,...", "CSV, .npy: the feature columns, in order",
              [&options](value v) { options.columns = v.list(); });
  args.option("--header yes|no", "CSV: whether there is a header",
              [&options](value v) { options.header = v.choice({"no", "yes"}) == 1; });
  args.option("--delimiter C", "CSV: the character between fields, or tab or space", [&options](value v) {
    options.delimiter = v.text().size() == 1 ? v.text()[0] : "\t "[v.choice({"tab", "space"})];
  });
  args.option("--decimal-mark C", "CSV: . or ,",
              [&options](value v) { options.decimal_mark = ".,"[v.choice({".", ","})]; });
  args.option("--comments yes|no", "CSV: whether a line that starts with # is a comment",
              [&options](value v) { options.comments = v.choice({"no", "yes"}) == 1; });
  args.option("--skip-incomplete", "drop the rows that lack a label",
              [&options](value) { options.skip_incomplete = true; });
}

inline void add_ignore_option(arguments& args, io::read_options& options) {
  args.option("--ignore A,B,...", "CSV, .npy: columns to leave out",
              [&options](const option_value& value) { options.ignore = value.list(); });
}

inline void report_skipped(const std::string& path, const io::data_reader& reader) {
  warn_of_skipped(path, std::ssize(reader.skipped_rows()));
}

/// A file of weights has one for each row of the data file, whether that was dropped or not.
inline void drop_skipped(std::vector<double>& weights, const io::data_reader& reader) {
  const std::vector<index_t>& skipped = reader.skipped_rows();
  if (weights.empty() || skipped.empty()) return;
  const index_t rows = reader.rows().rows + std::ssize(skipped);
  require(std::ssize(weights) == rows, "--sample-weights has ", weights.size(), " weights, but the data has ",
          rows, " rows, with the incomplete ones");
  std::vector<double> kept;
  for (index_t row = 0; row < rows; ++row) {
    if (!std::ranges::binary_search(skipped, row)) kept.push_back(weights[row]);
  }
  weights = std::move(kept);
}

/// A bad row among those kept, as an error in its file.
inline parse_error in_file(const std::string& path, const io::data_reader& reader, const row_error& bad,
                           index_t rows_before = 0) {
  for (const index_t skipped : reader.skipped_rows())
    rows_before += skipped <= rows_before + bad.row() ? 1 : 0;
  return in_file(path, bad, rows_before);
}

}  // namespace gpuml::cli
