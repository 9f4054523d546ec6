// Reads the records of a CSV file, a block at a time.
#pragma once

#include <gpuml/io/detail/csv_dialect.hpp>
#include <gpuml/io/detail/raw_cells.hpp>

namespace gpuml::io::detail {

template <class T>
class csv_table {
 public:
  csv_table(text_input& input, const read_options& options)
      : dialect_(csv_sniffer{input, options}.sniff()),
        roles_(input.path(), dialect_.names, dialect_.width, options, dialect_.hints),
        used_(dialect_.width),
        text_column_(options.text_labels ? roles_.label() : -1),
        skips_(options.skip_incomplete && roles_.label() >= 0) {
    for (const index_t column : roles_.features()) used_[column] = 1;
    if (roles_.label() >= 0) used_[roles_.label()] = 1;
    if (options.raw_cells) raw_.emplace(input.path(), roles_, options.schema);
    // Only a first column of text can have a cell that starts with '#'.
    const bool text_first = dialect_.width > 1 && (text_column_ == 0 || used_[0] == 0 || raw_) &&
                            !dialect_.first_column.are_numbers();
    doubts_comments_ = !options.comments && text_first;
    has_comments_ = options.comments.value_or(true);
  }

  [[nodiscard]] bool has_labels() const { return roles_.label() >= 0; }
  [[nodiscard]] const row_tally& tally() const { return tally_; }
  [[nodiscard]] const id_table& label_names() const { return label_names_; }
  [[nodiscard]] std::vector<std::string> feature_names() const { return roles_.feature_names(); }

  [[nodiscard]] io::schema schema() const { return raw_ ? raw_->schema() : roles_.bare_schema(); }
  [[nodiscard]] index_t unknown_levels() const { return raw_ ? raw_->unknown_levels() : 0; }

  /// Reads labels as numbers after all, unless the first are words.
  void keep_numeric_labels() {
    const column_hints& hints = dialect_.hints;
    if (std::ranges::count(hints.words, text_column_) + std::ranges::count(hints.truths, text_column_) == 0 &&
        schema().label.kind == column_kind::number)
      text_column_ = -1;
  }

  /// `data` must be empty. Returns false at the end of the file.
  bool read_next(thread_pool& threads, text_input& input, dataset<dense_matrix<T>>& data) {
    require(!raw_ || raw_->is_given(), "raw cells can be read a block at a time only with a schema");
    const bool more = read_block(threads, input, data);
    settle_cells(threads, data.x);
    return more;
  }

  void read_all(thread_pool& threads, text_input& input, dataset<dense_matrix<T>>& data) {
    while (read_block(threads, input, data)) reserve_for_file(data.x.values, input);
    settle_cells(threads, data.x);
    if (raw_ && text_column_ >= 0) raw_->settle_labels(label_names_, data.y);
  }

 private:
  struct piece {
    piece_array<T> values;
    piece_array<double> labels;
    id_table names;
    id_table words;
    std::vector<index_t> skipped;
    std::optional<text_fault> missing_label;             ///< The first text label that may stand for none.
    std::vector<std::optional<text_fault>> first_words;  ///< By column.
  };

  /// Appends the next block's rows. Returns false at the end of the file.
  bool read_block(thread_pool& threads, text_input& input, dataset<dense_matrix<T>>& data) {
    data.x.columns = std::ssize(roles_.features());
    if (input.lines().empty()) {
      if (missing_label_ && are_numbers_or_missing(label_names_)) throw parse_error{*missing_label_};
      return false;
    }
    std::vector<std::string_view> texts;
    while ((texts = split_records(input.lines(), dialect_.delimiter)).empty()) {
      if (!input.read_more())
        throw parse_error{input.path(), input.line(), 1, "a quote in this record is never closed"};
    }
    const index_t line = input.line();
    const std::string_view block = input.lines();
    parse_pieces(threads, input, texts, pieces_,
                 [&](piece& out, std::string_view text, index_t lines) { parse(out, text, lines); });
    for (const piece& part : pieces_) {
      part.values.append_to(data.x.values);
      if (has_labels()) part.labels.append_to(data.y);
      if (text_column_ >= 0) renumber(part, data.y.data() + (std::ssize(data.y) - part.labels.size()));
      data.x.rows += part.labels.size();
      tally_.add(part.labels.size(), part.skipped);
      if (part.missing_label && !missing_label_)
        missing_label_ = error_at(input, block, line, *part.missing_label);
      take_words(part, data.x, [&](const text_fault& fault) { return error_at(input, block, line, fault); });
    }
    return true;
  }

  /// `x` ends in the piece's rows. Only doubles hold raw cells.
  template <class Locate>
  void take_words(const piece& part, dense_matrix<T>& x, const Locate& locate) {
    if constexpr (std::is_same_v<T, double>) {
      if (!raw_) return;
      raw_->renumber(part.words, x.values.data() + (std::ssize(x.values) - part.values.size()),
                     part.values.size());
      for (index_t feature = 0; feature < x.columns; ++feature) {
        const std::optional<text_fault>& fault = part.first_words[roles_.features()[feature]];
        if (fault && !raw_->first_word(feature)) raw_->first_word(feature) = locate(*fault);
      }
    }
  }

  void settle_cells(thread_pool& threads, dense_matrix<T>& x) {
    if constexpr (std::is_same_v<T, double>) {
      if (raw_) raw_->settle(threads, x);
    }
  }

  /// From the piece's numbers for its labels to the file's.
  void renumber(const piece& part, double* labels) {
    std::vector<index_t> numbers(part.names.size());
    for (int i = 0; i < part.names.size(); ++i) numbers[i] = label_names_.add(part.names[i]);
    for (index_t i = 0; i < part.labels.size(); ++i) {
      if (!is_missing(labels[i])) labels[i] = static_cast<double>(numbers[static_cast<index_t>(labels[i])]);
    }
  }

  void parse(piece& out, std::string_view text, index_t lines) const {
    const index_t features = std::ssize(roles_.features());
    // A record that parses has at least a byte a field, which bounds the memory for a block of blank lines.
    const index_t rows = lesser(lines, std::ssize(text) / greater<index_t>(dialect_.width, 1));
    T* values = out.values.reserve(rows * features);
    double* labels = out.labels.reserve(rows);
    out.names = out.words = {};
    out.first_words.assign(raw_ ? dialect_.width : 0, std::nullopt);
    out.skipped.clear();
    out.missing_label.reset();
    std::vector<double> storage(dialect_.width);
    optimised([&, first_label = labels, first = text.data(), last = text.data() + text.size(),
               record = storage.data(), used = used_.data(), sources = roles_.features().data(),
               label = roles_.label()] GPUML_INLINE_LAMBDA() {
      for (const char* at = first; at != last;) {
        if (const char* next = skip_empty_record(at, last)) {
          at = next;
          continue;
        }
        if (const char* next = skips_ ? skip_unlabelled(at, last, out, labels - first_label) : nullptr) {
          at = next;
          continue;
        }
        at = parse_record(at, last, used, record, out);
        for (index_t i = 0; i < features; ++i) *values++ = static_cast<T>(record[sources[i]]);
        *labels++ = label >= 0 ? record[label] : 0;
      }
    });
    out.values.end_at(values);
    out.labels.end_at(labels);
  }

  /// The next line, if this one is a comment or has only empty fields.
  GPUML_ALWAYS_INLINE const char* skip_empty_record(const char* at, const char* last) const {
    if (*skip_blanks(at) == '#' && is_comment(at, last)) {
      while (*at != '\n') ++at;
    }
    while (is_blank(*at) || *at == dialect_.delimiter || (*at == '"' && at[1] == '"'))
      at += *at == '"' ? 2 : 1;
    return *at == '\n' ? at + 1 : nullptr;
  }

  bool is_comment(const char* line, const char* last) const {
    if (!has_comments_ || is_spreadsheet_error(line)) return false;
    const char* at = skip_blanks(line);
    if (!doubts_comments_ || is_blank(at[1]) || at[1] == '#') return true;
    std::vector<std::string> fields;
    read_record(at + 1, std::find(at, last, '\n') + 1, dialect_.delimiter, fields);
    // A known text after the '#' shows a record that was put out of use.
    if (std::ssize(fields) < dialect_.width || std::ranges::none_of(fields, is_number) ||
        dialect_.first_column.texts().find(fields[0]) >= 0)
      return true;
    throw text_fault{at,
                     "this line could be a comment, or a record whose first cell starts with '#'; set the "
                     "comments option"};
  }

  /// The next record, if this one has no label.
  const char* skip_unlabelled(const char* at, const char* last, piece& out, index_t rows_before) const {
    std::string text;
    const char* end = at;
    index_t column = 0;
    for (; column <= roles_.label() && (column == 0 || *end != '\n'); ++column)
      end = read_field(column == 0 ? at : end + 1, last, dialect_.delimiter, text);
    const bool among_words = text_column_ >= 0 && std::ranges::count(dialect_.hints.words, text_column_) > 0;
    if (column > roles_.label() && !(among_words ? is_missing(text) : is_missing_number(text)))
      return nullptr;
    while (*end != '\n') end = read_field(end + 1, last, dialect_.delimiter, text);
    out.skipped.push_back(rows_before);
    return end + 1;
  }

  /// A cell such as #N/A starts a broken record, not a comment.
  static bool is_spreadsheet_error(const char* at) {
    for (const std::string_view error :
         {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}) {
      std::size_t matched = 0;
      while (matched < error.size() && at[matched] == error[matched]) ++matched;
      if (matched == error.size()) return true;
    }
    return false;
  }

  GPUML_ALWAYS_INLINE const char* parse_record(const char* at, const char* last, const char* used,
                                               double* record, piece& out) const {
    const char delimiter = dialect_.delimiter;
    const char unpadded = delimiter == ' ' ? '\n' : delimiter;
    const char mark = dialect_.decimal_mark;
    for (index_t column = 0; column < dialect_.width; ++column) {
      if (column > 0 && *at++ == '\n') fail_width(at - 1, concat(column));
      const char* start = skip_padding(at, unpadded);
      if (column == text_column_) {
        at = parse_label(start, last, out, record[column]);
        continue;
      }
      const char* end = mark != delimiter ? parse_plain_real(start, mark, record[column]) : nullptr;
      // A plain number is finite, and a check of it would wait for its division.
      if (end == nullptr && mark == '.' && mark != delimiter) {
        end = parse_any_real(start, last, record[column]);
        if (!is_finite(static_cast<T>(record[column]))) end = nullptr;
      }
      if (end != nullptr && *end != delimiter) end = skip_padding(end, delimiter);
      const bool plain = end != nullptr && (*end == delimiter || *end == '\n');
      at = plain ? end : parse_odd_field(start, last, column, used[column] != 0, record[column], out);
    }
    while (is_blank(*at) || *at == delimiter || (*at == '"' && at[1] == '"')) at += *at == '"' ? 2 : 1;
    if (*at != '\n') fail_width(at, "more");
    return at + 1;
  }

  const char* parse_label(const char* at, const char* last, piece& out, double& number) const {
    std::string text;
    const char* end = read_field(at, last, dialect_.delimiter, text);
    const auto fault = [&] {
      return text_fault{at, concat("expected a label in ", roles_.describe(text_column_), ", but found ",
                                   text.empty() ? "nothing" : in_quotes(text),
                                   is_missing_number(text) && !skips_ ? skip_hint : "")};
    };
    if (may_lack_label(text)) {
      number = not_a_number();
      return end;
    }
    if (text.empty() || text == "NaN" || text == "nan" || is_spreadsheet_error(at)) throw fault();
    if (!out.missing_label && is_missing_number(text)) out.missing_label = fault();
    number = static_cast<double>(out.names.add(text));
    return end;
  }

  [[nodiscard]] bool has_given_schema() const { return raw_ && raw_->is_given(); }

  /// Rows to predict need no labels.
  [[nodiscard]] bool may_lack_label(const std::string& text) const {
    if (!raw_ || !has_given_schema() || !is_missing_number(text)) return false;
    return std::ranges::count(raw_->schema().label.levels, text) == 0;
  }

  [[nodiscard]] std::string complaint(index_t column, const std::string& text) const {
    const bool other_mark = text.find(dialect_.decimal_mark == '.' ? ',' : '.') != std::string::npos;
    return concat("expected a finite number in ", roles_.describe(column), ", but found ",
                  text.empty() ? "nothing" : in_quotes(text),
                  other_mark ? concat(" (the decimal mark is '", dialect_.decimal_mark, "')") : "",
                  column == roles_.label() && is_missing_number(text) ? skip_hint : "",
                  text.empty() && dialect_.delimiter == '\t' ? doubled_tabs_hint : "");
  }

  double raw_cell(const char* at, index_t column, std::string& text, piece& out) const {
    if (is_missing(text)) return not_a_number();
    const std::optional<double> number = field_number(text, dialect_.decimal_mark);
    if (number && is_finite(*number)) return *number;
    if (!out.first_words[column] && !meaning_among_numbers(text)) {
      const char* hint = has_given_schema() ? "" : "; if it is a category, name it in the categorical option";
      out.first_words[column].emplace(at, complaint(column, text) + hint);
    }
    // A no-break space looks like a blank, so it must not make another level.
    for (std::size_t i = 0; (i = text.find("\xc2\xa0", i)) != std::string::npos;) text.replace(i, 2, " ");
    return word_cell(out.words.add(text));
  }

  const char* parse_odd_field(const char* at, const char* last, index_t column, bool used, double& value,
                              piece& out) const {
    std::string text;
    const char* end = read_field(at, last, dialect_.delimiter, text);
    if (!used) return end;
    if (raw_ && column != roles_.label()) {
      value = raw_cell(at, column, text, out);
      return end;
    }
    value = field_number(text, dialect_.decimal_mark).value_or(truth_value(text).value_or(not_a_number()));
    if (is_finite(static_cast<T>(value)) || may_lack_label(text)) return end;
    throw text_fault{at, complaint(column, text)};
  }

  [[noreturn]] void fail_width(const char* at, const std::string& found) const {
    throw text_fault{at, concat("expected ", dialect_.width, " fields, but found ", found)};
  }

  csv_dialect dialect_;
  column_roles roles_;
  std::vector<char> used_;
  index_t text_column_;
  bool skips_;
  bool has_comments_ = true;
  bool doubts_comments_ = false;
  id_table label_names_;
  std::optional<parse_error> missing_label_;
  std::optional<raw_cells> raw_;
  row_tally tally_;
  std::vector<piece> pieces_;
};

}  // namespace gpuml::io::detail
