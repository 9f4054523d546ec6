// Works out from its first records how a CSV file was saved.
#pragma once

#include <gpuml/io/detail/columns.hpp>
#include <gpuml/io/detail/csv_sample.hpp>

namespace gpuml::io::detail {

struct csv_dialect {
  char delimiter = ',';
  char decimal_mark = '.';
  index_t width = 0;
  std::vector<std::string> names;  ///< Empty without a header.
  column_hints hints;
  column_profile first_column;
};

class csv_sniffer {
 public:
  csv_sniffer(text_input& input, const read_options& options) : input_(input), options_(options) {
    require(options.decimal_mark == 0 || options.decimal_mark == '.' || options.decimal_mark == ',',
            "decimal_mark must be '.' or ','");
    input.read_ahead(csv_sample_bytes);
    if (count_of(input.lines(), '\n') < 64) input.read_ahead(8_MiB);  // long records
    dialect_.delimiter = options.delimiter;
    if (const std::string_view start = input.lines();
        start.starts_with("sep=") && start.size() > 5 && ends_line(start[5])) {
      if (options.delimiter == 0) dialect_.delimiter = start[4];
      input.consume(start.find('\n') + 1, 1);
    }
    text_ = input.lines();
  }

  /// Consumes the titles and the header.
  csv_dialect sniff() {
    if (dialect_.delimiter == 0) dialect_.delimiter = best_csv_delimiter(text_, options_);
    records_ = sample_csv(text_, dialect_.delimiter, options_);
    dialect_.width = usual_width(records_).first;
    const char* end = take_commented_header();
    std::size_t first_data = 0;
    if (end == nullptr) {
      first_data = options_.raw_cells && are_mostly_words() ? skip_header_of_words() : skip_preamble();
      end = first_data == 0 ? text_.data() : records_[first_data - 1].end;
    }
    dialect_.decimal_mark =
        options_.decimal_mark != 0 ? options_.decimal_mark : find_decimal_mark(first_data);
    survey_columns(first_data);
    const std::string_view preamble = text_.substr(0, end - text_.data());
    input_.consume(preamble.size(), count_of(preamble, '\n'));
    return dialect_;
  }

 private:
  using record = sampled_record;

  static bool ends_line(char c) { return c == '\r' || c == '\n'; }

  [[nodiscard]] bool names_label(const record& row) const {
    // Among numbers, a word is a label as likely as a name: "y" beside "n".
    const bool may_be_data =
        options_.raw_cells || (options_.text_labels && row.numbers() + 1 == std::ssize(row.fields));
    for (const std::string& field : row.fields) {
      if (is_label_name(field, options_) && !(may_be_data && recurs(field))) return true;
    }
    return false;
  }

  /// Whether it has most of the names of a model's features.
  [[nodiscard]] bool names_features(const record& row) const {
    if (!options_.raw_cells || options_.feature_names.empty() || row.numbers() > 0) return false;
    id_table fields;
    for (const std::string& field : row.fields) fields.add(lower_case(field));
    const auto is_named = [&](const std::string& name) { return fields.find(lower_case(name)) >= 0; };
    return 2 * std::ranges::count_if(options_.feature_names, is_named) > std::ssize(options_.feature_names);
  }

  /// In a table of words alone, only a header has none that comes again below it. Returns the first record of
  /// data.
  std::size_t skip_header_of_words() {
    std::size_t first = 0;
    while (records_[first].width() < dialect_.width) ++first;
    const record& row = records_[first];
    bool is_fresh = true;
    for (index_t column = 0; column < row.width(); ++column)
      is_fresh &= profile_of(records_, first + 1, column).texts().find(row.fields[column]) < 0;
    if (!options_.header.value_or(is_fresh || is_header(first))) return first;
    dialect_.names = row.fields;
    dialect_.width = row.width();
    return first + 1;
  }

  [[nodiscard]] bool are_mostly_words() const {
    const auto lacks_numbers = [&](const record& row) {
      return row.numbers() == 0 && row.width() >= dialect_.width;
    };
    const index_t count = std::ranges::count_if(records_, lacks_numbers);
    return count > 2 && 2 * count > std::ssize(records_);
  }

  [[nodiscard]] bool recurs(const std::string& field) const {
    index_t count = 0;
    for (const record& row : records_) count += std::ranges::count(row.fields, field);
    return count > 1;
  }

  void survey_columns(std::size_t first_data) {
    column_hints& hints = dialect_.hints;
    dialect_.first_column = profile_of(records_, first_data, 0);
    hints.classes_first = dialect_.first_column.could_be_classes();
    for (index_t column = 0; column < dialect_.width; ++column) {
      const std::string name = dialect_.names.empty() ? "" : lower_case(dialect_.names[column]);
      const bool index = name == "index" || name == "level_0" || name == "rownames" || name == "row_number";
      if (!index && !options_.text_labels) continue;
      const column_profile cells = profile_of(records_, first_data, column);
      if (index && cells.counts_up(8)) hints.counters.push_back(column);
      if (options_.text_labels && (cells.mostly_words() || cells.are_all_marked_missing()))
        hints.words.push_back(column);
      if (options_.text_labels && cells.are_truths()) hints.truths.push_back(column);
    }
  }

  /// numpy.savetxt writes its header as a comment above the data. Returns its end, or null if there is none.
  const char* take_commented_header() {
    if (records_.empty() || !options_.header.value_or(true)) return nullptr;
    const record& first = records_[0];
    const bool is_data =
        first.numbers() + (options_.text_labels ? 1 : 0) >= first.width() && first.numbers() > 0;
    if (!is_data || names_label(first) || counted_fields(first) > 3) return nullptr;
    const auto comments = comments_in({text_.data(), first.start});
    for (std::size_t i = comments.size(); i-- > 0;) {
      const std::string& line = comments[i].first;
      record names{};
      read_record(line.data(), line.data() + line.size(), dialect_.delimiter, names.fields);
      names.drop_empty_end();
      if (names.width() != dialect_.width || !could_be_names(names, i + 1 == comments.size())) continue;
      dialect_.names = names.fields;
      dialect_.hints.label_first = profile_of(records_, 0, 0).could_be_classes() &&
                                   !profile_of(records_, 0, dialect_.width - 1).could_be_classes();
      return comments[i].second;
    }
    return nullptr;
  }

  /// A comment may as well be prose, or a record that was put out of use.
  [[nodiscard]] bool could_be_names(const record& row, bool is_last) const {
    const auto is_wanted = [&](const std::string& name) {
      return is_label_name(name, options_) || std::ranges::count(options_.feature_names, name) > 0;
    };
    const auto is_phrase = [](const std::string& name) {
      return name.find_first_of(" :=") != std::string::npos;
    };
    if (row.numbers() > 0 && counted_fields(row) < row.numbers()) return false;
    if (row.width() > 1 && row.numbers() < row.width() && std::ranges::any_of(row.fields, is_wanted))
      return row.numbers() == 0 || !recurs(row.fields.back());
    return is_last && row.width() > 1 && row.numbers() == 0 && std::ranges::none_of(row.fields, is_phrase);
  }

  /// How many fields number the columns from 0, as pandas does for an array. 0 if any other number is there.
  static index_t counted_fields(const record& row) {
    index_t count = 0;
    for (const std::string& field : row.fields) {
      if (is_number(field) && field != concat(count++)) return 0;
    }
    return count;
  }

  /// Whether a word in this record stands above a column of numbers.
  [[nodiscard]] bool heads_numbers(std::size_t place, bool only_label) const {
    const record& row = records_[place];
    for (index_t column = 0; column < row.width(); ++column) {
      const std::string& name = row.fields[column];
      if (is_number(name) || is_missing_number(name) || truth_value(name)) continue;
      if ((!only_label || is_label_name(name, options_)) &&
          profile_of(records_, place + 1, column).are_numbers())
        return true;
    }
    return false;
  }

  /// A header may have numbers for names: years, or pandas' 0, 1, 2, ... beside a column that was added.
  [[nodiscard]] bool is_header(std::size_t place) const {
    const record& row = records_[place];
    if (row.width() < 2) return false;
    if (names_features(row)) return true;
    const index_t counted = counted_fields(row);
    if (names_label(row)) return !is_number(row.fields[0]) || counted > 1 || heads_numbers(place, true);
    if (row.width() < dialect_.width || counted < 3) return false;
    return heads_numbers(place, false) ||
           (row.fields[0].empty() && profile_of(records_, place + 1, 0).counts_up(2));
  }

  [[nodiscard]] bool could_be_column_numbers(const record& row) const {
    const auto is_data = [&](const std::string& field) {
      return !is_number(field) && !field.empty() && recurs(field);
    };
    return row.width() > 3 && counted_fields(row) >= 3 && std::ranges::none_of(row.fields, is_data);
  }

  /// Finds the header, if any, and returns the first record of data. A record that could be data is never
  /// dropped as a title.
  std::size_t skip_preamble() {
    std::size_t titles = 0;
    std::optional<std::size_t> header;
    for (std::size_t i = 0; i < records_.size(); ++i) {
      const record& row = records_[i];
      const bool full = std::ssize(row.fields) >= dialect_.width;
      const bool has_numbers = row.numbers() > 0;
      if (full && !options_.header.value_or(true)) break;
      if (options_.header.value_or(true) && (is_header(i) || (full && options_.header))) {
        header = i;
        break;
      }
      if (full && !header && could_be_column_numbers(row)) {
        throw_at(input_, text_,
                 {row.start, "this line could be data or a header of column numbers; set the header option"});
      }
      if (has_numbers && (full || is_number(row.fields[0]))) break;
      // Below a header, a record may have every number missing.
      if (header && options_.raw_cells && std::ranges::any_of(row.fields, is_missing_number)) break;
      // A header that is one name short is kept, so that the mismatch is reported.
      if (full || (row.fields.size() > 2 && std::ssize(row.fields) + 1 == dialect_.width)) header = i;
      titles = i + 1;
    }
    if (!header) return titles;
    dialect_.names = records_[*header].fields;
    dialect_.width = std::ssize(dialect_.names);
    return *header + 1;
  }

  /// Whether the mark at `place` could as well separate thousands, as in 1,234.
  static bool could_group(const std::string& field, std::size_t place) {
    const std::size_t first = field.find_first_of("0123456789");
    return field.size() == place + 4 && first < place && place - first <= 3 && field[first] != '0';
  }

  [[nodiscard]] char find_decimal_mark(std::size_t first_data) const {
    const record* doubtful = nullptr;
    for (std::size_t i = first_data; i < records_.size(); ++i) {
      for (const std::string& field : records_[i].fields) {
        const std::size_t place = field.find_first_of(".,");
        if (place == std::string::npos || !is_number(field)) continue;
        if (!could_group(field, place)) return field[place];
        if (field[place] == ',' && doubtful == nullptr) doubtful = &records_[i];
      }
    }
    if (doubtful == nullptr) return '.';
    if (dialect_.delimiter == ';') return ',';
    throw_at(input_, text_,
             {doubtful->start, "a comma here could mark decimals or thousands; set the decimal mark option"});
  }

  text_input& input_;
  const read_options& options_;
  std::string_view text_;
  std::vector<record> records_;
  csv_dialect dialect_;
};

}  // namespace gpuml::io::detail
