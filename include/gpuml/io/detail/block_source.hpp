// What a data_reader does: it tells the formats apart, and reads blocks of rows.
#pragma once

#include <gpuml/io/data_reader.hpp>
#include <gpuml/io/detail/csv_table.hpp>
#include <gpuml/io/detail/libsvm_lines.hpp>

namespace gpuml::io {
namespace detail {

inline data_format detect_format(text_input& input) {
  if (input.is_npy()) return data_format::npy;
  input.read_ahead(64_KiB);
  std::string_view text = input.lines();
  bool delimited = false;
  bool has_items = false;
  bool has_words = false;
  bool has_cells = false;
  for (int seen = 0; seen < 200 && !text.empty();) {
    const std::string_view whole = text.substr(0, text.find('\n'));
    text.remove_prefix(whole.size() + 1);
    const std::string_view line = trimmed(whole.substr(0, whole.find('#')));
    if (line.empty()) continue;
    ++seen;
    const std::size_t gap = lesser(line.find_first_of(" \t"), line.size());
    const std::string_view rest = trimmed(line.substr(gap));
    const std::size_t colon = rest.find_first_not_of("+0123456789qid");
    const bool item = colon != 0 && colon != std::string_view::npos && rest[colon] == ':';
    const bool numeric = to_number<double>(line.substr(0, gap)).has_value();
    if (item && numeric) return data_format::libsvm;
    has_items |= item && line.find_first_of(",;|") == std::string_view::npos;
    has_words |= seen == 1 && !numeric && line.find(':') == std::string_view::npos;
    has_cells |= !rest.empty() && line.find(':') == std::string_view::npos;
    delimited |= !item && line.find_first_of(",;\t|") != std::string_view::npos;
  }
  return delimited || ((has_words || has_cells) && !has_items) ? data_format::csv : data_format::libsvm;
}

class block_source {
 public:
  explicit block_source(const std::string& path, const read_options& options = {})
      : threads_(options.threads),
        input_(path, options.block_bytes, options.unpack),
        format_(detect_format(input_)),
        block_bytes_(options.block_bytes),
        lines_({.skip_incomplete = options.skip_incomplete}) {
    // A file of one number a line is LIBSVM's labels, unless the options speak of columns.
    const bool bare = format_ == data_format::libsvm && input_.lines().find(':') == std::string_view::npos;
    if (bare && (!options.label.empty() || options.delimiter != 0 || options.comments))
      format_ = data_format::csv;
    require(format_ != data_format::libsvm || (options.ignore.empty() && options.categorical.empty()), path,
            " is LIBSVM text, which has no columns to ignore or to take as categories");
    if (format_ == data_format::csv) table_ = std::make_unique<csv_table<double>>(input_, options);
    if (format_ == data_format::npy)
      array_ = std::make_unique<labelled_array>(open_array(input_), path, options);
  }

  [[nodiscard]] data_format format() const { return format_; }

  [[nodiscard]] bool has_labels() const {
    if (array_) return array_->roles.label() >= 0;
    return !table_ || table_->has_labels();
  }

  [[nodiscard]] std::vector<std::string> label_names() const {
    std::vector<std::string> names;
    for (int i = 0; table_ && i < table_->label_names().size(); ++i)
      names.emplace_back(table_->label_names()[i]);
    return names;
  }

  [[nodiscard]] std::string doubtful_label() const { return table_ ? first_mark(table_->label_names()) : ""; }

  [[nodiscard]] std::vector<std::string> feature_names() const {
    return table_ ? table_->feature_names() : std::vector<std::string>{};
  }

  [[nodiscard]] io::schema schema() const {
    if (array_) return array_->roles.bare_schema();
    return table_ ? table_->schema() : io::schema{};
  }

  [[nodiscard]] index_t unknown_levels() const { return table_ ? table_->unknown_levels() : 0; }

  [[nodiscard]] const std::vector<index_t>& skipped_rows() const {
    if (array_) return array_->skipped;
    return (table_ ? table_->tally() : lines_.tally()).skipped;
  }

  [[nodiscard]] progress position() const {
    return array_ ? progress{next_row_, array_->file.rows()}
                  : progress{input_.bytes_read(), input_.file_size()};
  }

  bool next() {
    dense_.y.clear();
    dense_.x.rows = 0;
    dense_.x.values.clear();
    if (array_) return next_of_array();
    if (table_) {
      const bool more = table_->read_next(threads_, input_, dense_);
      rows_ = dense_.x;
      return more;
    }
    sparse_.rows = 0;
    sparse_.offsets.resize(1);
    sparse_.indices.clear();
    sparse_.values.clear();
    const bool more = lines_.read_block(threads_, input_, sparse_, dense_.y);
    rows_ = sparse_;
    return more;
  }

  [[nodiscard]] const matrix_view& rows() const { return rows_; }
  [[nodiscard]] const std::vector<double>& labels() const { return dense_.y; }

  dataset<matrix_view> read_all() {
    if (array_) {
      block_bytes_ = index_t{1} << 62;
      next();
    } else if (table_) {
      table_->read_all(threads_, input_, dense_);
      rows_ = dense_.x;
    } else {
      rows_ = sparse_ = lines_.read_all(threads_, input_, dense_.y);
    }
    return {rows_, std::move(dense_.y)};
  }

 private:
  struct labelled_array {
    labelled_array(npy_file opened, const std::string& path, const read_options& options)
        : file(std::move(opened)),
          roles(path, {}, file.rows() > 0 ? file.columns() : 0, options),
          skips(options.skip_incomplete) {}

    npy_file file;
    column_roles roles;
    bool skips;
    std::vector<index_t> skipped;
  };

  static npy_file open_array(text_input& input) {
    return input.file_size() < 0 || input.is_packed() ? npy_file{input.bytes()} : npy_file{input.path()};
  }

  void take_array_labels(index_t first) {
    for (index_t row = first; has_labels() && row < next_row_; ++row) {
      const double label = array_->file.at(row, array_->roles.label());
      const bool missing = is_missing(label);
      if (missing && array_->skips) {
        array_->skipped.push_back(row);
      } else if (is_finite(label)) {
        dense_.y.push_back(label);
      } else {
        throw row_error{row, concat("has a label that is not finite", missing ? skip_hint : "").c_str()};
      }
    }
  }

  bool next_of_array() {
    const npy_file& file = array_->file;
    file.check_size();
    const std::vector<index_t>& features = array_->roles.features();
    const index_t first = next_row_;
    const index_t count = lesser(file.rows() - first, 1 + block_bytes_ / (8 + file.columns()));
    if (count == 0) return false;
    next_row_ += count;
    take_array_labels(first);
    const index_t kept = has_labels() ? std::ssize(dense_.y) : count;

    bool in_place = file.viewable() && !features.empty() && kept == count;
    for (index_t i = 1; i < std::ssize(features); ++i) in_place &= features[i] == features[0] + i;
    if (in_place) {
      rows_ = file.view().slice(first, count);
      rows_.values =
          static_cast<const char*>(rows_.values) + features[0] * rows_.column_stride * size_of(rows_.type);
      rows_.columns = std::ssize(features);
      return true;
    }
    for (index_t row = first; row < next_row_; ++row) {
      if (std::ranges::binary_search(array_->skipped, row)) continue;
      for (const index_t column : features) dense_.x.values.push_back(file.at(row, column));
    }
    rows_ = row_major(dense_.x.values, kept, std::ssize(features));
    return true;
  }

  thread_pool threads_;
  text_input input_;
  data_format format_;
  index_t block_bytes_;
  libsvm_lines<double> lines_;
  std::unique_ptr<csv_table<double>> table_;
  std::unique_ptr<labelled_array> array_;
  index_t next_row_ = 0;

  csr_matrix<double> sparse_;
  dataset<dense_matrix<double>> dense_;
  matrix_view rows_;
};

}  // namespace detail

GPUML_API data_reader::data_reader(const std::string& path, const read_options& options)
    : source_(std::make_unique<detail::block_source>(path, detail::with_schema_applied(options))) {}
GPUML_API data_reader::~data_reader() = default;
GPUML_API data_format data_reader::format() const { return source_->format(); }
GPUML_API bool data_reader::has_labels() const { return source_->has_labels(); }
GPUML_API std::vector<std::string> data_reader::label_names() const { return source_->label_names(); }
GPUML_API std::string data_reader::doubtful_label() const { return source_->doubtful_label(); }
GPUML_API std::vector<std::string> data_reader::feature_names() const { return source_->feature_names(); }
GPUML_API io::schema data_reader::schema() const { return source_->schema(); }
GPUML_API index_t data_reader::unknown_levels() const { return source_->unknown_levels(); }
GPUML_API const std::vector<index_t>& data_reader::skipped_rows() const { return source_->skipped_rows(); }
GPUML_API progress data_reader::position() const { return source_->position(); }
GPUML_API bool data_reader::next() { return source_->next(); }
GPUML_API const matrix_view& data_reader::rows() const { return source_->rows(); }
GPUML_API const std::vector<double>& data_reader::labels() const { return source_->labels(); }
GPUML_API dataset<matrix_view> data_reader::read_all() { return source_->read_all(); }

}  // namespace gpuml::io
