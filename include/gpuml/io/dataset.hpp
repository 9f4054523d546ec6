// What the readers take and return.
#pragma once

#include <gpuml/core/matrix.hpp>
#include <gpuml/io/schema.hpp>
#include <gpuml/io/unpacker.hpp>

#include <optional>
#include <string>
#include <vector>

/// Readers for data files.
namespace gpuml::io {

/// The rows of a file, and their labels.
template <class Matrix>
struct dataset {
  Matrix x{};               ///< The features.
  std::vector<double> y{};  ///< Empty if the file has no labels.
};

/// How to read a data file. Columns are given by name, in any case, or by number from 1.
struct read_options {
  /// CSV and .npy: the label column, or "none". Empty: the column named label, target, class or y; in a file
  /// without names, the first.
  std::string label{};
  /// CSV: the feature columns, in the order wanted. Empty: all but the label.
  std::vector<std::string> columns{};
  /// CSV: a model's names for its features. They stand in for `columns` if the file has a header.
  std::vector<std::string> feature_names{};
  /// CSV, through `data_reader`: labels are any text, and are given as places in `label_names()`. Where no
  /// column has a label's usual name, the only column of text is the label.
  bool text_labels = false;
  /// CSV and .npy: the features that a model expects, if known. A file of just that width has no labels.
  std::optional<index_t> features{};
  /// CSV: whether there is a header. Unset: worked out from the file.
  std::optional<bool> header{};
  /// CSV: the character between fields. A blank stands for any run of blanks. 0: worked out from the file.
  char delimiter = 0;
  /// CSV: '.' or ','. 0: worked out from the file.
  char decimal_mark = 0;
  /// 0: as for the CPU executor.
  int threads = 0;
  /// The most of the file that is parsed at a time.
  index_t block_bytes = 8_MiB;
  /// CSV: whether a line that starts with '#' is a comment. Unset: one that could be a record is an error.
  std::optional<bool> comments{};
  /// Drop the rows that lack a label, which are otherwise an error. `data_reader::skipped_rows` lists them.
  bool skip_incomplete = false;
  /// For compressed files, which are otherwise an error.
  unpacker unpack{};
  /// CSV and .npy: columns to leave out.
  std::vector<std::string> ignore{};
  /// CSV, through `data_reader`: features may be words or missing, as for `read_table`. Without a `schema`,
  /// only `read_all` can tell what each column holds.
  bool raw_cells = false;
  /// With `raw_cells`: columns that are categories, whatever their cells look like.
  std::vector<std::string> categorical{};
  /// CSV: read raw cells as these columns, such as a model's. It stands in for `feature_names` and
  /// `features`. A word that is no level is missing, and so may a label be.
  std::optional<io::schema> schema{};
};

}  // namespace gpuml::io
