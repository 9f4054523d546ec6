// Streams a data file of any supported format and any size.
#pragma once

#include <gpuml/core/progress.hpp>
#include <gpuml/io/csv.hpp>
#include <gpuml/io/id_table.hpp>
#include <gpuml/io/libsvm.hpp>
#include <gpuml/io/npy.hpp>
#include <gpuml/io/table.hpp>

namespace gpuml::io {

/// The formats that `data_reader` tells apart.
enum class data_format : std::uint8_t {
  libsvm,  ///< A label and `index:value` items on each line.
  csv,     ///< Delimited text.
  npy,     ///< A NumPy array.
};

namespace detail {

class block_source;
}  // namespace detail

/// Reads LIBSVM text, CSV or .npy, told apart by content, a block of rows at a time. Text may come from a
/// pipe.
class data_reader {
 public:
  /// Opens the file, and works out its format and columns from its start.
  GPUML_API explicit data_reader(const std::string& path, const read_options& options = {});
  GPUML_API ~data_reader();

  /// What the file turned out to be.
  [[nodiscard]] GPUML_API data_format format() const;

  /// False for a table without a label column.
  [[nodiscard]] GPUML_API bool has_labels() const;

  /// With `text_labels`, a CSV file's labels so far, in the order that they first appeared.
  [[nodiscard]] GPUML_API std::vector<std::string> label_names() const;

  /// One of those, such as "NA", that was kept because the others are words too. Empty if there is none.
  [[nodiscard]] GPUML_API std::string doubtful_label() const;

  /// From a CSV file's header, if it has one.
  [[nodiscard]] GPUML_API std::vector<std::string> feature_names() const;

  /// The columns of a CSV or .npy file. With `raw_cells`, `read_all` finds their kinds and levels, and gives
  /// labels as values or as places among the label's levels.
  [[nodiscard]] GPUML_API io::schema schema() const;

  /// With a `schema`, the cells so far whose word is no level, and which were taken as missing.
  [[nodiscard]] GPUML_API index_t unknown_levels() const;

  /// With `skip_incomplete`, the rows dropped so far, by their places among the file's rows, from 0.
  [[nodiscard]] GPUML_API const std::vector<index_t>& skipped_rows() const;

  /// In stored bytes of text, or rows of .npy. The total is -1 for text from a pipe.
  [[nodiscard]] GPUML_API progress position() const;

  /// Moves to the next block, which may have no rows. Returns false at the end of the file.
  GPUML_API bool next();

  /// The block's rows, valid until the next call of `next`. For LIBSVM text, each index is its column.
  [[nodiscard]] GPUML_API const matrix_view& rows() const;

  /// The block's labels. Empty if the file has none.
  [[nodiscard]] GPUML_API const std::vector<double>& labels() const;

  /// All of the rows at once, in place of `next`. They are valid while the reader lives, and a .npy file
  /// stays mapped rather than being copied.
  GPUML_API dataset<matrix_view> read_all();

 private:
  std::unique_ptr<detail::block_source> source_;
};

}  // namespace gpuml::io

#ifdef GPUML_DEFINES_HOST_CODE
#include <gpuml/io/detail/block_source.hpp>
#endif
