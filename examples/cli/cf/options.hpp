// What the cf- subcommands share: reading ratings and lists of ids, and writing ids.
#pragma once

#include "../common/common_options.hpp"
#include "../common/console.hpp"
#include "../common/result_lines.hpp"

#include <gpuml/cf/model_file.hpp>
#include <gpuml/io/line_reader.hpp>
#include <gpuml/io/ratings.hpp>

namespace gpuml::cli {

/// What a ratings file must give.
struct rating_needs {
  io::rating_values values;
  io::rating_values times = io::rating_values::ignored;
};

inline io::rating_values required_if(bool is_read) {
  return is_read ? io::rating_values::required : io::rating_values::ignored;
}
inline io::rating_values optional_if(bool is_read) {
  return is_read ? io::rating_values::optional : io::rating_values::ignored;
}

/// To build or update such a model.
inline rating_needs needs_of(const cf::settings& chosen) {
  return {chosen.implicit ? io::rating_values::optional : io::rating_values::required,
          required_if(chosen.half_life > 0)};
}

inline void add_decimal_mark(arguments& args, char& mark) {
  args.option("--decimal-mark C", ". or ,",
              [&mark](const option_value& v) { mark = ".,"[v.choice({".", ","})]; });
}

class rating_files {
 public:
  explicit rating_files(arguments& args) : device(args) {
    using value = const option_value&;
    args.option("--columns A,B,...", "what a ratings file's fields hold, such as item,user,rating",
                [this](value v) { options_.columns = v.list(); });
    args.option("--header yes|no", "whether it has a header",
                [this](value v) { options_.header = v.choice({"no", "yes"}) == 1; });
    args.option("--delimiter C", "the character between its fields, or tab, space or ::", [this](value v) {
      options_.delimiter = v.text().size() == 1 ? v.text()[0] : "\t :"[v.choice({"tab", "space", "::"})];
    });
    add_decimal_mark(args, options_.decimal_mark);
    args.option("--skip-incomplete", "drop the lines that lack an id or a rating",
                [this](value) { options_.skip_incomplete = true; });
  }

  [[nodiscard]] io::rating_list read(const std::string& path, rating_needs needs,
                                     bool may_be_empty = false) const {
    io::rating_options options = options_;
    options.values = needs.values;
    options.times = needs.times;
    options.threads = device.threads();
    options.unpack = unpack;
    io::rating_report report;
    io::rating_list list = io::read_ratings(input_path(path), options, report);
    for (const std::string& layout : report.layouts) {
      if (tells_columns) note(path, ": ", layout);
    }
    warn_of_skipped(path, report.skipped);
    warn_of_doubtful(path, "id", report.doubtful_id);
    for (const io::id_table* ids : {&list.users, &list.items}) {
      // Data frames write a column of whole numbers like this once it has had a gap.
      if (ids->size() > 0 && (*ids)[0].ends_with(".0"))
        note("warning: ", path, ": ids are kept as written, so '", (*ids)[0],
             "' is not the id without its '.0'");
    }
    require(may_be_empty || !list.ratings.empty(), path, ": the file is empty: it has no ",
            needs.values == io::rating_values::ignored ? "pairs" : "ratings");
    return list;
  }

  [[nodiscard]] char decimal_mark() const { return options_.decimal_mark; }

  device_options device;
  bool tells_columns = false;

 private:
  io::rating_options options_;
};

inline cf::model read_recommender(const std::string& name) {
  return plain_file{input_path(name)}.read([](const std::string& path) { return cf::load(path); });
}

/// Of a CSV record, without its quotes.
inline std::string first_field(std::string_view record) {
  std::string field;
  for (std::size_t close = 0;
       record.starts_with('"') && (close = record.find('"', 1)) != std::string_view::npos;) {
    // Of a doubled quote, the first is kept and the second opens the next run.
    field += record.substr(1, record.substr(close + 1).starts_with('"') ? close : close - 1);
    record.remove_prefix(close + 1);
  }
  return std::string{trimmed(field.append(record.substr(0, record.find(','))))};
}

/// The ids of a file with one a line that are in `known`. A line may also be a CSV record that starts with
/// one.
inline std::vector<int> read_known_ids(const std::string& path, const io::id_table& known) {
  std::vector<int> numbers;
  index_t unknown = 0;
  for (io::line_reader lines{input_path(path), unpack}; lines.next();) {
    const std::string field = first_field(trimmed(lines.text()));
    const int whole = known.find(trimmed(lines.text()));
    if (const int number = whole >= 0 ? whole : known.find(field); number >= 0) {
      numbers.push_back(number);
    } else if (!field.empty() && field[0] != '#') {
      ++unknown;
    }
  }
  if (unknown > 0) warn(path, ": ", unknown, " of its ids are not in the model");
  return numbers;
}

class id_writer {
 public:
  explicit id_writer(arguments& args) {
    args.option("--spreadsheet", "put ' before an id that a spreadsheet would run as a formula",
                [this](const option_value&) { escapes_ = true; });
  }

  void operator()(std::string& line, std::string_view id) const {
    const bool is_formula = escapes_ &&
                            std::string_view{"=+-@\t\r"}.find(id.substr(0, 1)) != std::string_view::npos &&
                            !to_number<double>(id);
    is_formula ? append_field(line, concat('\'', id)) : append_field(line, id);
  }

 private:
  bool escapes_ = false;
};

}  // namespace gpuml::cli
