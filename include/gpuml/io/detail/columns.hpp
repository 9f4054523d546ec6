// Decides which column of a table is the label, and which are the features.
#pragma once

#include <gpuml/io/dataset.hpp>
#include <gpuml/io/detail/numbers.hpp>

#include <algorithm>

namespace gpuml::io::detail {

/// Whether a header would call the label column this.
inline bool is_label_name(const std::string& name, const read_options& options) {
  const std::string lower = lower_case(name);
  if (!options.label.empty() && !to_number<double>(options.label) && lower == lower_case(options.label))
    return true;
  return lower == "label" || lower == "target" || lower == "class" || lower == "y";
}

/// With the options that a schema stands in for.
inline read_options with_schema_applied(read_options options) {
  if (!options.schema) return options;
  options.raw_cells = true;
  options.features = std::ssize(options.schema->features);
  options.feature_names = options.schema->distinct_names();
  options.text_labels |= options.schema->label.kind == column_kind::category;
  return options;
}

/// What pandas, R and readr call the row numbers that they write, and read back.
inline bool is_row_number_name(std::string_view name) {
  return name.empty() || name == "Unnamed: 0" || name.starts_with("Unnamed: 0.") || name == "...1";
}

/// What a table's first records show of its columns.
struct column_hints {
  std::vector<index_t> words{};     ///< With `text_labels`, the columns of words,
  std::vector<index_t> truths{};    ///< and those of True and False.
  std::vector<index_t> counters{};  ///< Named like an index, and counting up.
  bool classes_first = false;       ///< The first column could hold class numbers.
  bool label_first = false;         ///< The names come from a comment, and the cells show where the label is.
};

class column_roles {
 public:
  /// `names` is empty for a table without a header.
  column_roles(std::string path, std::vector<std::string> names, index_t width, const read_options& options,
               const column_hints& hints = {})
      : path_(std::move(path)),
        names_(std::move(names)),
        width_(width),
        row_numbers_(find_row_numbers(options)) {
    for (const std::string& name : options.ignore) {
      if (const index_t column = find(name); !is_left_out(column)) ignored_.push_back(column);
    }
    for (const std::string& name : options.columns) features_.push_back(find(name));
    if (options.columns.empty() && !names_.empty()) {
      for (const std::string& name : options.feature_names) features_.push_back(find_feature(name));
    }
    const bool are_chosen = !features_.empty();
    if (options.label.empty()) {
      label_ = guess_label(options, hints);
    } else if (options.label != "none") {
      label_ = find(options.label);
    }
    for (index_t column = 0; !are_chosen && column < width_; ++column) {
      if (column == label_ || is_left_out(column)) continue;
      if (!options.features && has(hints.counters, column)) {
        throw parse_error{
            path_, concat("the column ", in_quotes(names_[column]),
                          " could be a feature or row numbers; list the features in the columns option")};
      }
      features_.push_back(column);
    }
    for (const index_t column : ignored_) {
      if (column == label_ || has(features_, column))
        throw parse_error{path_, concat(describe(column), " is both ignored and needed")};
    }
    require(options.raw_cells || options.categorical.empty(), "categorical columns need raw_cells");
    for (const std::string& name : options.categorical) {
      categorical_.push_back(find(name));
      if (!has(features_, categorical_.back()))
        throw parse_error{path_,
                          concat(describe(categorical_.back()), " is to be a category, but is no feature")};
    }
  }

  /// -1 if there is none.
  [[nodiscard]] index_t label() const { return label_; }
  [[nodiscard]] const std::vector<index_t>& features() const { return features_; }

  /// Empty without a header.
  [[nodiscard]] std::vector<std::string> feature_names() const {
    std::vector<std::string> names;
    if (names_.empty()) return names;
    for (const index_t column : features_) names.push_back(names_[column]);
    return names;
  }

  /// What the header and the options say, before any cell is read.
  [[nodiscard]] schema bare_schema() const {
    const auto bare = [&](index_t place) {
      return column{names_.empty() || place < 0 ? "" : names_[place],
                    has(categorical_, place) ? column_kind::category : column_kind::number};
    };
    schema known{.label = bare(label_)};
    for (const index_t place : features_) known.features.push_back(bare(place));
    return known;
  }

  [[nodiscard]] std::string describe(index_t column) const {
    return names_.empty() ? concat("field ", column + 1) : concat("field ", in_quotes(names_[column]));
  }

 private:
  static bool has(const std::vector<index_t>& columns, index_t column) {
    return std::ranges::count(columns, column) > 0;
  }

  [[nodiscard]] bool is_left_out(index_t column) const {
    return has(row_numbers_, column) || has(ignored_, column);
  }

  [[nodiscard]] std::vector<index_t> find_row_numbers(const read_options& options) const {
    std::vector<index_t> found;
    if (names_.size() < 2) return found;
    if (names_[0].empty()) found.push_back(0);
    // A model without names whose width includes the other kind was trained on them.
    const bool labelled =
        options.label.empty()
            ? std::ranges::any_of(names_,
                                  [&](const std::string& name) { return is_label_name(name, options); })
            : options.label != "none";
    if (options.features == width_ - std::ssize(found) - (labelled ? 1 : 0)) return found;
    for (index_t column = 0; column < std::ssize(names_); ++column) {
      if (!names_[column].empty() && is_row_number_name(names_[column])) found.push_back(column);
    }
    return found;
  }

  /// The one column of this name, or -1. An exact match wins over one in another case.
  [[nodiscard]] index_t find_name(const std::string& name) const {
    for (const bool exact : {true, false}) {
      index_t found = -1;
      for (index_t column = 0; column < std::ssize(names_); ++column) {
        if (exact ? names_[column] != name : lower_case(names_[column]) != lower_case(name)) continue;
        if (found >= 0) throw parse_error{path_, concat("two columns are named ", in_quotes(name))};
        found = column;
      }
      if (found >= 0) return found;
    }
    return -1;
  }

  [[nodiscard]] index_t find(const std::string& name) const {
    if (const index_t column = find_name(name); column >= 0) return column;
    const index_t number = to_number<index_t>(name).value_or(0);
    if (number >= 1 && number <= width_) return number - 1;
    throw parse_error{path_, concat("there is no column ", in_quotes(name), " among its ", width_,
                                    names_.empty() ? " unnamed columns" : " columns")};
  }

  [[nodiscard]] index_t find_feature(const std::string& name) const {
    if (const index_t column = find_name(name); column >= 0) return column;
    throw parse_error{
        path_,
        concat("the model needs a column ", in_quotes(name),
               ", which the header lacks; list its features, by name or number, in the columns option")};
  }

  /// The columns that could hold text labels. True and False are as often a feature.
  [[nodiscard]] std::vector<index_t> text_columns(const column_hints& hints) const {
    const auto free_of = [&](std::vector<index_t> columns) {
      std::erase_if(columns, [&](index_t column) { return is_left_out(column) || has(features_, column); });
      return columns;
    };
    const std::vector<index_t> words = free_of(hints.words);
    return words.empty() ? free_of(hints.truths) : words;
  }

  [[nodiscard]] bool is_doubtful(index_t column, const column_hints& hints) const {
    if (!has(hints.truths, column) || !features_.empty() || column == std::ssize(row_numbers_)) return false;
    return column != width_ - 1 || (names_.empty() && hints.classes_first);
  }

  [[nodiscard]] index_t guess_label(const read_options& options, const column_hints& hints) const {
    const index_t width = width_ - std::ssize(row_numbers_) - std::ssize(ignored_);
    const bool only_features = !features_.empty() || options.features == width;
    const std::string known = options.schema && !names_.empty() ? options.schema->label.name : "";
    if (const index_t column = known.empty() ? -1 : find_name(known); column >= 0 && !has(features_, column))
      return has(ignored_, column) ? -1 : column;
    for (const char* name : {"label", "target", "class", "y"}) {
      const index_t column = find_name(name);
      bool is_feature = options.features == width && std::string_view{name} == "y";
      for (const index_t feature : features_) is_feature |= feature == column;
      if (column >= 0 && !is_feature && !has(ignored_, column)) return column;
    }
    // Words say nothing of the label where its name is known, or where features hold some too.
    const bool has_levels = options.schema && !options.schema->categorical().empty();
    const std::vector<index_t> texts =
        known.empty() && !has_levels ? text_columns(hints) : std::vector<index_t>{};
    const bool one_text = texts.size() == 1 && options.features != width;
    if (one_text && !is_doubtful(texts[0], hints)) return texts[0];
    if (only_features || width == 0) return -1;
    const bool by_place = (names_.empty() || hints.label_first) && !is_left_out(0) &&
                          (names_.empty() || row_numbers_.empty()) && !has_levels &&
                          (!options.raw_cells || texts.size() < 2);
    if (by_place && !one_text && options.features.value_or(width - 1) == width - 1) return 0;
    throw parse_error{
        path_, concat("it is not clear which of its ", width, " columns is the label",
                      options.features ? concat(" (the model has ", *options.features, " features)") : "",
                      "; give its name or number, or 'none', as the label option")};
  }

  std::string path_;
  std::vector<std::string> names_;
  index_t width_;
  std::vector<index_t> row_numbers_;
  std::vector<index_t> ignored_;
  std::vector<index_t> categorical_;
  index_t label_ = -1;
  std::vector<index_t> features_;
};

}  // namespace gpuml::io::detail
