// Parses one piece of a ratings file. Pieces run side by side, and only read the list's id tables: an id that
// is new to them goes in the piece's own, until the piece is appended.
#pragma once

#include <gpuml/io/detail/rating_layout.hpp>

namespace gpuml::io::detail {

class rating_piece {
 public:
  /// In the Netflix Prize's layout, the item that an earlier piece named.
  static constexpr int earlier_item = std::numeric_limits<int>::min();

  void parse(const rating_layout& layout, const rating_list& list, std::string_view text, index_t lines) {
    new_users_ = {};
    new_items_ = {};
    item_ = earlier_item;
    skipped_ = 0;
    doubts_ = {};
    rating* next = ratings_.reserve(lines);
    double* next_time = times_.reserve(layout.time < 0 ? 0 : lines);
    optimised([&, first = text.data(), last = text.data() + text.size()] GPUML_INLINE_LAMBDA() {
      for (const char* at = first; at != last;) {
        if (*skip_blanks(at) == '#' && is_comment(layout, at, last)) {
          at = static_cast<const char*>(__builtin_memchr(at, '\n', last - at)) + 1;
          continue;
        }
        field_scanner scanner{at, last, layout.delimiter};
        const record found = read_record(layout, scanner);
        if (layout.item < 0 && found.width == 1 && found.user.last[-1] == ':') {
          item_ = number_of({found.user.first, found.user.last - 1}, list.items, new_items_, at, item_side);
        } else if (found.width > layout.most_fields) {
          fail_width(at, layout, found.width);
        } else if (layout.skips_incomplete && found.width > 0 && is_incomplete(layout, found)) {
          ++skipped_;
        } else if (found.width > 0) {
          *next++ = {number_of(found.user, list.users, new_users_, at, user_side),
                     layout.item < 0 ? item_ : number_of(found.item, list.items, new_items_, at, item_side),
                     layout.rating < 0 ? 1 : value_of(layout, found.rating, at)};
          if (layout.time >= 0) *next_time++ = time_of(layout, found.time, at);
        }
        at = scanner.position();
      }
    });
    ratings_.end_at(next);
    times_.end_at(next_time);
  }

  /// `item` is the last that a line "item:" named.
  void append_to(rating_list& list, int& item) const {
    const std::vector<int> users = adopt(new_users_, list.users);
    const std::vector<int> items = adopt(new_items_, list.items);
    ratings_.append_to(list.ratings);
    times_.append_to(list.times);
    optimised([last = list.ratings.data() + list.ratings.size(), count = ratings_.size(),
               users = users.data(), items = items.data(), item] GPUML_INLINE_LAMBDA() {
      for (rating* each = last - count; each != last; ++each) {
        if (each->user < 0) each->user = users[~each->user];
        if (each->item < 0) each->item = each->item == earlier_item ? item : items[~each->item];
      }
    });
    if (item_ != earlier_item) item = item_ < 0 ? items[~item_] : item_;
  }

  [[nodiscard]] index_t skipped() const { return skipped_; }

  /// For users and for items, the first new id that would be a missing one among numbers.
  [[nodiscard]] const std::array<std::optional<text_fault>, 2>& doubts() const { return doubts_; }

 private:
  enum side : std::uint8_t { user_side, item_side };

  struct record {
    field_text user;
    field_text item;
    field_text rating;
    field_text time;
    int width = 0;  ///< Up to the last field that is not empty.
  };

  GPUML_ALWAYS_INLINE static record read_record(const rating_layout& layout, field_scanner& scanner) {
    record found;
    for (int column = 0; !scanner.ended(); ++column) {
      const field_text field = scanner.next();
      if (field.size() > 0) found.width = column + 1;
      if (column == layout.user) found.user = field;
      if (column == layout.item) found.item = field;
      if (column == layout.rating) found.rating = field;
      if (column == layout.time) found.time = field;
    }
    return found;
  }

  GPUML_ALWAYS_INLINE static bool lacks(const field_text& field, bool among_numbers) {
    if (field.size() > 4 || (field.size() > 0 && is_digit(*field.first))) return false;
    const std::string_view text{field.first, static_cast<std::size_t>(field.size())};
    return among_numbers ? is_missing_number(text) : is_missing(text);
  }

  GPUML_ALWAYS_INLINE static bool is_incomplete(const rating_layout& layout, const record& found) {
    return lacks(found.user, layout.numbered_users) ||
           (layout.item >= 0 && lacks(found.item, layout.numbered_items)) ||
           (layout.rating >= 0 && lacks(found.rating, true)) || (layout.time >= 0 && lacks(found.time, true));
  }

  /// An id may start with '#', so such a line is a comment only if it cannot be a record.
  static bool is_comment(const rating_layout& layout, const char* at, const char* last) {
    if (starts_comment(at)) return true;
    field_scanner scanner{at, last, layout.delimiter};
    const record found = read_record(layout, scanner);
    if (layout.rating < 0) return found.width < 2;
    return !is_number(found.rating.text());
  }

  /// The complement of its number in `fresh`, if it is not `known`.
  GPUML_ALWAYS_INLINE int number_of(const field_text& id, const id_table& known, id_table& fresh,
                                    const char* line, side whose) {
    if (id.size() > 0 && !id.has_escapes) {
      if (const int number = known.find(id.first, id.size()); number >= 0) return number;
      if (const int number = fresh.find(id.first, id.size()); number >= 0) return ~number;
    }
    return add_id(id, fresh, line, whose);
  }

  int add_id(const field_text& id, id_table& fresh, const char* line, side whose) {
    const auto fault = [&] {
      return text_fault{id.first != nullptr ? id.first : line,
                        concat("expected ", whose == user_side ? "a user" : "an item", "'s id, but found ",
                               id.size() == 0 ? "nothing" : in_quotes(id.text()), skip_hint)};
    };
    if (id.size() == 0) throw fault();
    if (!doubts_[whose] && lacks(id, true)) doubts_[whose] = fault();
    return ~fresh.add(id.text());
  }

  GPUML_ALWAYS_INLINE static float value_of(const rating_layout& layout, const field_text& field,
                                            const char* line) {
    double value = 0;
    if (field.size() > 0 &&
        parse_plain_real(field.first, layout.decimal_mark == ',' ? ',' : '.', value) == field.last)
      return static_cast<float>(value);
    return odd_value_of(layout, field, line);
  }

  static float odd_value_of(const rating_layout& layout, const field_text& field, const char* line) {
    const std::string text{trimmed(field.text())};
    const char* place = field.first != nullptr ? field.first : line;
    const std::size_t comma = text.find(',');
    const char mark =
        layout.decimal_mark != 0 ? layout.decimal_mark : (comma != std::string::npos ? ',' : '.');
    const auto value =
        static_cast<float>(field_number(text, mark).value_or(truth_value(text).value_or(not_a_number())));
    if (!is_finite(value))
      throw text_fault{
          place, concat("expected a finite number for the rating, but found ",
                        text.empty() ? "nothing" : in_quotes(text),
                        is_missing_number(text) ? skip_hint
                                                : "; if it is in another field, set the columns option")};
    if (layout.decimal_mark == 0 && mark == ',' && layout.delimiter != ';' && text.size() == comma + 4 &&
        text[0] != '0')
      throw text_fault{place, "a comma here could mark decimals or thousands; set the decimal mark option"};
    return value;
  }

  GPUML_ALWAYS_INLINE static double time_of(const rating_layout& layout, const field_text& field,
                                            const char* line) {
    double count = 0;
    const bool is_plain = field.size() > 0 && !layout.has_compact_dates &&
                          parse_plain_real(field.first, '.', count) == field.last;
    return is_plain && is_time(unix_seconds(count)) ? unix_seconds(count) : odd_time_of(layout, field, line);
  }

  static double odd_time_of(const rating_layout& layout, const field_text& field, const char* line) {
    std::string text{trimmed(field.text())};
    if (text.find(',') != std::string::npos && is_number(text)) std::ranges::replace(text, ',', '.');
    if (const auto time = layout.has_compact_dates ? time_scanner{text}.seconds() : parse_time(text))
      return *time;
    throw text_fault{
        field.first != nullptr ? field.first : line,
        concat("expected a Unix time or a date such as 2024-01-31, but found ",
               text.empty() ? "nothing" : in_quotes(text), is_missing_number(text) ? skip_hint : "")};
  }

  [[noreturn]] static void fail_width(const char* line, const rating_layout& layout, int found) {
    throw text_fault{line, concat("the header has ", layout.most_fields, " fields, but this line has ", found,
                                  layout.delimiter == '\t' ? doubled_tabs_hint : "")};
  }

  static std::vector<int> adopt(const id_table& fresh, id_table& all) {
    std::vector<int> numbers(fresh.size());
    for (int i = 0; i < fresh.size(); ++i) numbers[i] = all.add(fresh[i]);
    return numbers;
  }

  piece_array<rating> ratings_;
  piece_array<double> times_;
  id_table new_users_;
  id_table new_items_;
  int item_ = earlier_item;
  index_t skipped_ = 0;
  std::array<std::optional<text_fault>, 2> doubts_;
};

}  // namespace gpuml::io::detail
