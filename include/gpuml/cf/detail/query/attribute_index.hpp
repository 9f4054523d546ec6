// Turns a condition on items' attributes into the cells that meet it.
#pragma once

#include <gpuml/cf/lists.hpp>
#include <gpuml/io/attributes.hpp>
#include <gpuml/io/detail/columns.hpp>
#include <gpuml/io/detail/csv_fields.hpp>
#include <gpuml/io/detail/missing.hpp>

namespace gpuml::cf::detail {

class attribute_index {
 public:
  /// An item passes if `passes[1 + its code]` is set. One that the table lacks has the code -1.
  struct condition {
    int column;
    std::vector<std::uint8_t> passes;
  };

  explicit attribute_index(io::attribute_table given) : table_(std::move(given)) {
    for (const io::attribute& each : table_.columns) {
      const auto is_code = [&](int code) { return code >= 0 && code < each.cells.size(); };
      require(std::ssize(each.codes) == table_.items.size() && std::ranges::all_of(each.codes, is_code),
              "the attribute '", each.name, "' needs a code for each item, which is a place in its cells");
      columns_.push_back(index_of(each.cells));
    }
  }

  [[nodiscard]] const io::attribute_table& table() const { return table_; }

  [[nodiscard]] condition parse(std::string_view text) const {
    const std::size_t sign = text.find_first_of("=!<>");
    const std::string_view relation =
        text.substr(lesser(sign, text.size()), text.substr(sign + 1).starts_with('=') ? 2 : 1);
    require(sign != std::string_view::npos && relation != "!", "the condition '", text,
            "' needs a column, one of = != < <= > >=, and a value");
    condition found{column_named(io::detail::trimmed(text.substr(0, sign))), {}};
    found.passes.resize(1 + table_.columns[found.column].cells.size());
    const std::string_view value = text.substr(sign + relation.size());
    if (relation[0] == '<' || relation[0] == '>') {
      compare(found, relation, io::detail::trimmed(value));
      return found;
    }
    for_each_tag(value, [&](std::string_view tag) { mark(found, tag); });
    for (std::uint8_t& passes : found.passes) passes ^= relation[0] == '!' ? 1U : 0U;
    return found;
  }

 private:
  struct column_index {
    io::id_table tags;
    std::vector<std::vector<int>> codes;          ///< By tag.
    std::vector<std::pair<double, int>> numbers;  ///< Ascending, each with its code.
  };

  template <class Visit>
  static void for_each_tag(std::string_view cell, const Visit& visit) {
    for (std::size_t first = 0, last = 0; first <= cell.size(); first = last + 1) {
      last = lesser(cell.find('|', first), cell.size());
      visit(io::detail::trimmed(cell.substr(first, last - first)));
    }
  }

  static std::optional<double> finite_number(std::string_view text) {
    const std::optional<double> number = io::detail::to_number<double>(text);
    return number && is_finite(*number) ? number : std::nullopt;
  }

  static column_index index_of(const io::id_table& cells) {
    column_index column;
    for (int code = 0; code < cells.size(); ++code) {
      for_each_tag(cells[code], [&](std::string_view tag) {
        if (const std::optional<double> number = finite_number(tag)) {
          column.numbers.emplace_back(*number, code);
          return;
        }
        const int place = column.tags.add(tag);
        column.codes.resize(column.tags.size());
        column.codes[place].push_back(code);
      });
    }
    std::ranges::sort(column.numbers);
    return column;
  }

  [[nodiscard]] int column_named(std::string_view name) const {
    require(!table_.columns.empty(), "a condition needs attributes, but the recommender was given none");
    std::string known;
    for (int column = 0; const io::attribute& each : table_.columns) {
      if (io::detail::lower_case(each.name) == io::detail::lower_case(std::string{name})) return column;
      append(known, column++ > 0 ? ", " : "", each.name);
    }
    throw invalid_argument{concat("there is no attribute '", name, "'; there are ", known)};
  }

  /// A word that no item has is more likely a slip than a wish for an empty list.
  void mark(condition& found, std::string_view tag) const {
    const column_index& column = columns_[found.column];
    if (finite_number(tag)) return compare(found, "=", tag);
    const int place = column.tags.find(tag);
    require(place >= 0, "no item has '", tag, "' for its attribute '", table_.columns[found.column].name,
            "'");
    for (const int code : column.codes[place]) found.passes[1 + code] = 1;
  }

  void compare(condition& found, std::string_view relation, std::string_view text) const {
    const auto& numbers = columns_[found.column].numbers;
    const double bound = finite_number(text).value_or(io::detail::not_a_number());
    require(is_finite(bound), "'", relation, "' needs a number, but has '", text, "'");
    require(!numbers.empty(), "the attribute '", table_.columns[found.column].name, "' holds no numbers");
    const io::id_table& words = columns_[found.column].tags;
    for (int i = 0; relation != "=" && i < words.size(); ++i) {
      require(io::detail::is_missing_number(words[i]), "the attribute '", table_.columns[found.column].name,
              "' has '", words[i], "' among its numbers");
    }
    const auto below = std::ranges::lower_bound(numbers, bound, {}, &std::pair<double, int>::first);
    const auto above = std::ranges::upper_bound(numbers, bound, {}, &std::pair<double, int>::first);
    const bool takes_equal = relation.ends_with('=');
    auto first = relation[0] == '<' ? numbers.begin() : (takes_equal ? below : above);
    const auto last = relation[0] == '>' ? numbers.end() : (takes_equal ? above : below);
    for (; first != last; ++first) found.passes[1 + first->second] = 1;
  }

  io::attribute_table table_;
  std::vector<column_index> columns_;
};

using shared_attributes = std::shared_ptr<const attribute_index>;

}  // namespace gpuml::cf::detail
