// Works out from its first records how a CSV file was saved.
#pragma once

#include <gpuml/io/detail/columns.hpp>
#include <gpuml/io/detail/csv_fields.hpp>

namespace gpuml::io::detail {

struct csv_dialect {
  char delimiter = ',';
  char decimal_mark = '.';
  index_t width = 0;
  std::vector<std::string> names;     ///< Empty without a header.
  std::vector<index_t> text_columns;  ///< Those where most of the first records hold no number.
};

class csv_sniffer {
 public:
  csv_sniffer(text_input& input, const read_options& options) : input_(input), options_(options) {
    require(options.decimal_mark == 0 || options.decimal_mark == '.' || options.decimal_mark == ',',
            "decimal_mark must be '.' or ','");
    while (input.lines().size() < sample_bytes && input.read_more()) {
    }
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
    if (dialect_.delimiter == 0) dialect_.delimiter = best_delimiter();
    records_ = sample(dialect_.delimiter);
    dialect_.width = usual_width(records_).first;
    const std::size_t first_data = skip_preamble();
    dialect_.decimal_mark =
        options_.decimal_mark != 0 ? options_.decimal_mark : find_decimal_mark(first_data);
    find_text_columns(first_data);
    const char* end = first_data == 0 ? text_.data() : records_[first_data - 1].end;
    const std::string_view preamble = text_.substr(0, end - text_.data());
    input_.consume(preamble.size(), count_of(preamble, '\n'));
    return dialect_;
  }

 private:
  static constexpr std::size_t sample_bytes = 256_KiB;

  struct record {
    const char* start;
    const char* end;
    std::vector<std::string> fields;  ///< Without empty ones at the end.
  };

  static bool ends_line(char c) { return c == '\r' || c == '\n'; }
  static bool is_numeric(const std::string& field) {
    return field_number(field, '.') || field_number(field, ',');
  }

  static index_t numeric_fields(const record& row) {
    index_t count = 0;
    for (const std::string& field : row.fields) count += is_numeric(field) ? 1 : 0;
    return count;
  }

  [[nodiscard]] std::vector<record> sample(char delimiter) const {
    std::vector<record> records;
    const char* last = text_.data() + text_.size();
    for (const char* at = text_.data();
         at != last && (records.size() < 4 || at < text_.data() + sample_bytes / 4);) {
      if (*skip_blanks(at) == '#') {
        while (*at++ != '\n') {
        }
        continue;
      }
      record row{at, nullptr, {}};
      row.end = at = read_record(at, last, delimiter, row.fields);
      while (!row.fields.empty() && row.fields.back().empty()) row.fields.pop_back();
      if (!row.fields.empty()) records.push_back(std::move(row));
    }
    return records;
  }

  /// The commonest number of fields, the largest on a tie, and the records that have it.
  static std::pair<index_t, index_t> usual_width(const std::vector<record>& records) {
    std::vector<index_t> counts(1);
    for (const record& row : records) {
      if (row.fields.size() >= counts.size()) counts.resize(row.fields.size() + 1);
      counts[row.fields.size()] += numeric_fields(row) > 0 ? 100 : 1;
    }
    index_t width = 0;
    for (index_t i = 0; i < std::ssize(counts); ++i) width = counts[i] >= counts[width] ? i : width;
    return {width, counts[width]};
  }

  /// Commas come last, since they may be decimal marks.
  [[nodiscard]] char best_delimiter() const {
    char best = ',';
    index_t best_score = 0;
    for (const char delimiter : {'\t', ';', '|', ','}) {
      if (text_.substr(0, sample_bytes).find(delimiter) == std::string_view::npos) continue;
      const auto [width, score] = usual_width(sample(delimiter));
      if (width > 1 && score > 2 * best_score) {
        best = delimiter;
        best_score = score;
      }
    }
    return best;
  }

  [[nodiscard]] bool names_label(const record& row) const {
    // Among numbers, a word is a label as likely as a name: "y" beside "n".
    const bool may_be_data = options_.text_labels && numeric_fields(row) + 1 == std::ssize(row.fields);
    for (const std::string& field : row.fields) {
      if (is_label_name(field, options_) && !(may_be_data && recurs(field))) return true;
    }
    return false;
  }

  [[nodiscard]] bool recurs(const std::string& field) const {
    index_t count = 0;
    for (const record& row : records_) count += std::ranges::count(row.fields, field);
    return count > 1;
  }

  void find_text_columns(std::size_t first_data) {
    for (index_t column = 0; options_.text_labels && column < dialect_.width; ++column) {
      index_t lead = 0;
      for (std::size_t i = first_data; i < records_.size(); ++i) {
        const std::vector<std::string>& fields = records_[i].fields;
        if (column < std::ssize(fields) && !fields[column].empty())
          lead += is_numeric(fields[column]) ? -1 : 1;
      }
      if (lead > 0) dialect_.text_columns.push_back(column);
    }
  }

  /// What pandas writes for unnamed columns: 0, 1, 2, ...
  static bool counts_from_zero(const record& row) {
    const std::size_t first = row.fields[0].empty() ? 1 : 0;
    for (std::size_t i = first; i < row.fields.size(); ++i) {
      if (row.fields[i] != concat(i - first)) return false;
    }
    return row.fields.size() > 3;
  }

  /// Finds the header, if any, and returns the first record of data. A record that could be data is never
  /// dropped as a title.
  std::size_t skip_preamble() {
    std::size_t titles = 0;
    std::optional<std::size_t> header;
    for (std::size_t i = 0; i < records_.size(); ++i) {
      const record& row = records_[i];
      const bool full = std::ssize(row.fields) >= dialect_.width;
      const bool has_numbers = numeric_fields(row) > 0;
      if (full && !options_.header.value_or(true)) break;
      const bool named = row.fields.size() > 1 && names_label(row) && !is_numeric(row.fields[0]);
      if (options_.header.value_or(true) && (named || (full && options_.header))) {
        header = i;
        break;
      }
      if (full && !header && counts_from_zero(row)) {
        throw_at(input_, text_,
                 {row.start, "this line could be data or a header of column numbers; set the header option"});
      }
      if (has_numbers && (full || is_numeric(row.fields[0]))) break;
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
        if (place == std::string::npos || !is_numeric(field)) continue;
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
