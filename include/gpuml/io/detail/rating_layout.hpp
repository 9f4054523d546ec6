// Works out from its first records how a ratings file is laid out.
#pragma once

#include <gpuml/io/detail/columns.hpp>
#include <gpuml/io/detail/rating_fields.hpp>
#include <gpuml/io/rating_list.hpp>

namespace gpuml::io::detail {

/// Fields count from 0, and -1 is none.
struct rating_layout {
  char delimiter = ',';
  char decimal_mark = 0;  ///< 0: either.
  int user = 0;
  int item = 1;  ///< None in the Netflix Prize's layout, where a line "item:" heads that item's ratings.
  int rating = 2;
  int most_fields = std::numeric_limits<int>::max();
};

/// Whether the line starts as a comment does. "#1,a,5" is a record, and "#user,item" is told apart later.
GPUML_ALWAYS_INLINE inline bool starts_comment(const char* at) {
  at = skip_blanks(at);
  return *at == '#' && (is_blank(at[1]) || at[1] == '\n' || at[1] == '#');
}

class rating_sniffer {
 public:
  rating_sniffer(text_input& input, const rating_options& options) : input_(input), options_(options) {
    while (input.lines().size() < sample_bytes && input.read_more()) {
    }
    layout_.delimiter = options.delimiter;
    layout_.decimal_mark = options.decimal_mark;
    if (const std::string_view start = input.lines(); start.starts_with("sep=") && start.find('\n') <= 6) {
      if (options.delimiter == 0) layout_.delimiter = start[4];
      input.consume(start.find('\n') + 1, 1);
    }
    text_ = input.lines();
  }

  /// Consumes the titles and the header.
  rating_layout sniff() {
    if (layout_.delimiter == 0) layout_.delimiter = best_delimiter();
    records_ = sample(layout_.delimiter);
    if (records_.empty()) return layout_;
    const std::optional<std::size_t> header = find_header();
    if (!header && is_item_line(records_[0])) return item_blocks();
    if (!options_.columns.empty()) {
      take_roles(options_.columns);
    } else if (header) {
      read_header(*header);
    }
    if (header) {
      layout_.most_fields = static_cast<int>(records_[*header].fields.size());
      const std::string_view preamble{text_.data(), records_[*header].end};
      input_.consume(preamble.size(), count_of(preamble, '\n'));
    }
    const std::size_t first_data = header ? *header + 1 : 0;
    bool has_ratings = false;
    for (std::size_t i = first_data; i < records_.size(); ++i)
      has_ratings |= std::ssize(records_[i].fields) > layout_.rating;
    if (options_.values == rating_values::ignored ||
        (options_.values == rating_values::optional && !has_ratings))
      layout_.rating = -1;
    if (layout_.rating < 0 && options_.values == rating_values::required)
      fail(records_[0], "no column holds the ratings; set the columns option, or the implicit one");
    return layout_;
  }

 private:
  static constexpr std::size_t sample_bytes = 64_KiB;
  enum class role : std::uint8_t { user, item, rating, time, unknown };

  struct record {
    const char* start;
    const char* end;
    std::vector<std::string> fields;  ///< Without empty ones at the end.
  };

  static bool is_numeric(const std::string& field) {
    return field_number(field, '.') || field_number(field, ',');
  }
  static bool has_number(const record& row) { return std::ranges::any_of(row.fields, is_numeric); }
  static bool is_item_line(const record& row) {
    return row.fields.size() == 1 && row.fields[0].ends_with(':');
  }

  static role role_of(const std::string& field) {
    std::string name = lower_case(field);
    std::erase_if(name, [](char c) { return c == ' ' || c == '_' || c == '-' || c == '.' || c == '#'; });
    if (name.size() > 3 && name.ends_with("id")) name.resize(name.size() - 2);
    const auto among = [&](std::string_view names) {
      return names.find(concat(' ', name, ' ')) != std::string_view::npos;
    };
    if (among(" user uid username customer cust reviewer visitor member client ")) return role::user;
    if (among(" item iid movie film isbn asin parentasin product book song track artist business anime sku "))
      return role::item;
    if (among(" rating ratings bookrating overall score stars value weight count plays "))
      return role::rating;
    return among(" time timestamp date datetime unixreviewtime ") ? role::time : role::unknown;
  }

  static int find_role(const std::vector<std::string>& names, role wanted) {
    const auto found = std::ranges::find(names, wanted, role_of);
    return found == names.end() ? -1 : static_cast<int>(found - names.begin());
  }

  [[noreturn]] void fail(const record& row, const char* problem) const {
    throw_at(input_, text_, {row.start, problem});
  }

  /// It stops at a fault, which the parser will report.
  [[nodiscard]] std::vector<record> sample(char delimiter) const {
    std::vector<record> records;
    const char* last = text_.data() + text_.size();
    try {
      for (const char* at = text_.data(); at != last && records.size() < 200;) {
        if (starts_comment(at)) {
          at = std::find(at, last, '\n') + 1;
          continue;
        }
        record row{at, nullptr, {}};
        field_scanner scanner{at, last, delimiter};
        while (!scanner.ended()) row.fields.push_back(scanner.next().text());
        row.end = at = scanner.position();
        while (!row.fields.empty() && row.fields.back().empty()) row.fields.pop_back();
        if (!row.fields.empty()) records.push_back(std::move(row));
      }
    } catch (const text_fault&) {
      return records;
    }
    return records;
  }

  /// Ties go to the earlier, since commas may be decimal marks and blanks may be padding.
  [[nodiscard]] char best_delimiter() const {
    char best = ',';
    int best_score = 0;
    for (const char delimiter : {':', '\t', ';', '|', ',', ' '}) {
      int score = 0;
      for (const record& row : sample(delimiter)) {
        if (row.fields.size() < 2 ||
            (delimiter == ' ' && (row.fields[0] + row.fields[1]).find_first_of(",;|") != std::string::npos))
          continue;
        score += row.fields.size() > 2 && has_number(row) ? 2 : 1;
      }
      if (score > best_score) best = delimiter;
      best_score = greater(best_score, score);
    }
    return best;
  }

  rating_layout item_blocks() {
    const auto first = std::ranges::find_if_not(records_, is_item_line);
    const bool rated = first == records_.end() || (first->fields.size() > 1 && is_numeric(first->fields[1]));
    const bool reads =
        options_.values == rating_values::required || (options_.values == rating_values::optional && rated);
    return {.item = -1, .rating = reads ? 1 : -1};
  }

  /// A record that could be data is never dropped as a title.
  [[nodiscard]] std::optional<std::size_t> find_header() const {
    if (!options_.header.value_or(true)) return std::nullopt;
    for (std::size_t i = 0; i < lesser<std::size_t>(records_.size(), 10); ++i) {
      const std::vector<std::string>& fields = records_[i].fields;
      if (fields.size() >= 2 && has_number(records_[i]) && (fields.size() > 2 || is_numeric(fields[0])))
        break;
      if (find_role(fields, role::user) >= 0 && find_role(fields, role::item) >= 0) return i;
    }
    const record& first = records_[0];
    if (options_.header) return 0;
    if (first.fields.size() < 3 || has_number(first) || records_.size() < 2) return std::nullopt;
    const std::vector<std::string>& next = records_[1].fields;
    const bool named = std::ranges::any_of(
        first.fields, [](const std::string& name) { return role_of(name) != role::unknown; });
    if (named || (next.size() > 2 && is_numeric(next[0]) && is_numeric(next[1]))) return 0;
    if (has_number(records_[1]))
      fail(first, "this line is a header, or its rating is not a number; set the header option");
    return std::nullopt;
  }

  void take_roles(const std::vector<std::string>& names) {
    layout_.user = find_role(names, role::user);
    layout_.item = find_role(names, role::item);
    layout_.rating = find_role(names, role::rating);
    require(layout_.user >= 0 && layout_.item >= 0, "columns must include user and item");
  }

  /// Columns whose names say nothing take the roles that are left, in the usual order.
  void read_header(std::size_t header) {
    const std::vector<std::string>& names = records_[header].fields;
    int spare = 0;
    const auto place_of = [&](role wanted) {
      if (std::ranges::count(names, wanted, role_of) > 1 &&
          find_role(names, wanted) != static_cast<int>(wanted))
        fail(records_[header], "two columns have names for the same thing; set the columns option");
      if (const int place = find_role(names, wanted); place >= 0) return place;
      while (spare < std::ssize(names) && (names[spare].empty() || role_of(names[spare]) != role::unknown))
        ++spare;
      return spare < std::ssize(names) ? spare++ : -1;
    };
    layout_.user = place_of(role::user);
    layout_.item = place_of(role::item);
    layout_.rating = place_of(role::rating);
    if (layout_.user < 0 || layout_.item < 0)
      fail(records_[header], "the header names no user or no item; set the columns option");
  }

  text_input& input_;
  const rating_options& options_;
  std::string_view text_;
  std::vector<record> records_;
  rating_layout layout_;
};

}  // namespace gpuml::io::detail
