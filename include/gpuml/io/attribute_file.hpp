// Reads a CSV table of items' attributes.
#pragma once

#include <gpuml/io/attributes.hpp>
#include <gpuml/io/detail/csv_dialect.hpp>
#include <gpuml/io/detail/rating_names.hpp>
#include <gpuml/io/detail/rating_sample.hpp>

namespace gpuml::io {

/// How to read a table of attributes.
struct attribute_options {
  /// The name of the column of ids. Empty: the one with a usual name for an item, such as movieId or sku.
  std::string item_column{};
  /// The character between fields. 0: worked out from the file.
  char delimiter = 0;
  /// '.' or ','. 0: worked out from the file.
  char decimal_mark = 0;
  /// For compressed files, which are otherwise an error.
  unpacker unpack{};
};

namespace detail {

class attribute_reader {
 public:
  attribute_reader(const std::string& path, const attribute_options& options)
      : input_(path, 8_MiB, options.unpack) {
    const read_options csv{
        .header = true, .delimiter = options.delimiter, .decimal_mark = options.decimal_mark};
    dialect_ = csv_sniffer{input_, csv}.sniff();
    if (dialect_.names.size() < 2 || std::ranges::any_of(dialect_.names, is_number))
      throw parse_error{path,
                        "a table of attributes needs a header, with names for the ids and for the rest"};
    id_ = id_column(options.item_column);
    for (index_t column = 0; column < dialect_.width; ++column) {
      if (column != id_) table_.columns.push_back({dialect_.names[column]});
    }
  }

  attribute_table read() {
    while (!input_.lines().empty()) {
      const std::string_view block = input_.lines();
      const std::vector<std::string_view> runs = split_records(block, dialect_.delimiter);
      if (runs.empty() && input_.read_more()) continue;
      if (runs.empty()) throw_at(input_, block, {block.data(), "a quote in this record is never closed"});
      const std::string_view records{block.data(), runs.back().data() + runs.back().size()};
      read_records(records);
      input_.consume(records.size(), count_of(records, '\n'));
    }
    return std::move(table_);
  }

 private:
  [[nodiscard]] index_t id_column(const std::string& wanted) const {
    const auto claim_of = [&](const std::string& name) {
      if (!wanted.empty()) return lower_case(name) == lower_case(wanted) ? claim::literal : claim::describes;
      if (meaning_of(name).role == role::item) return meaning_of(name).claim;
      return bare_name(name) == "id" ? claim::usual : claim::describes;
    };
    const auto best = std::ranges::min_element(dialect_.names, {}, claim_of);
    if (claim_of(*best) != claim::describes) return best - dialect_.names.begin();
    throw parse_error{input_.path(),
                      wanted.empty()
                          ? "no column has a known name for the items' ids; set the item column option"
                          : concat("it has no column ", in_quotes(wanted))};
  }

  void read_records(std::string_view text) {
    const char* last = text.data() + text.size();
    for (const char* at = text.data(); at != last;) {
      if (starts_comment(at)) {
        at = std::find(at, last, '\n') + 1;
        continue;
      }
      sampled_record row{at, nullptr, {}};
      at = read_record(at, last, dialect_.delimiter, row.fields);
      const index_t found = row.width();
      row.drop_empty_end();
      if (row.fields.empty()) continue;
      if (found < dialect_.width || row.width() > dialect_.width)
        throw_at(
            input_, text,
            {row.start, concat("the header has ", dialect_.width, " fields, but this line has ", found)});
      row.fields.resize(dialect_.width);
      if (row.fields[id_].empty())
        throw_at(input_, text, {row.start, "expected an item's id, but found nothing"});
      add(row.fields);
    }
  }

  /// Another row for an item adds its tags.
  void add(std::vector<std::string>& fields) {
    const int item = table_.items.add(fields[id_]);
    fields.erase(fields.begin() + id_);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      attribute& column = table_.columns[i];
      std::string& cell = fields[i];
      if (field_number(cell, dialect_.decimal_mark)) std::ranges::replace(cell, ',', '.');
      if (item == std::ssize(column.codes)) column.codes.push_back(column.cells.add(cell));
      if (const std::string held{column.cells[column.codes[item]]}; held != cell && !cell.empty())
        column.codes[item] = column.cells.add(held.empty() ? cell : concat(held, '|', cell));
    }
  }

  text_input input_;
  csv_dialect dialect_;
  index_t id_ = 0;
  attribute_table table_;
};

}  // namespace detail

/// The table needs a header. Several rows for one item add up their tags. Throws `parse_error` if it is
/// malformed.
inline attribute_table read_attributes(const std::string& path, const attribute_options& options = {}) {
  return detail::attribute_reader{path, options}.read();
}

}  // namespace gpuml::io
