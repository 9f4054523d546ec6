// Decides which column of a table is the label, and which are the features.
#pragma once

#include <gpuml/io/dataset.hpp>
#include <gpuml/io/detail/numbers.hpp>

#include <algorithm>

namespace gpuml::io::detail {

inline std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

/// Whether a header would call the label column this.
inline bool is_label_name(const std::string& name, const read_options& options) {
  const std::string lower = lower_case(name);
  if (!options.label.empty() && !to_number<double>(options.label) && lower == lower_case(options.label))
    return true;
  return lower == "label" || lower == "target" || lower == "class" || lower == "y";
}

class column_roles {
 public:
  /// `names` is empty for a table without a header. `text_columns` hold words.
  column_roles(std::string path, std::vector<std::string> names, index_t width, const read_options& options,
               const std::vector<index_t>& text_columns = {})
      : path_(std::move(path)),
        names_(std::move(names)),
        width_(width),
        // pandas and R write row numbers under an empty name.
        first_(names_.size() > 1 && names_[0].empty() ? 1 : 0) {
    for (const std::string& name : options.columns) features_.push_back(find(name));
    if (options.columns.empty() && !names_.empty()) {
      for (const std::string& name : options.feature_names) features_.push_back(find_feature(name));
    }
    const bool are_chosen = !features_.empty();
    if (options.label.empty()) {
      label_ = guess_label(options, text_columns);
    } else if (options.label != "none") {
      label_ = find(options.label);
    }
    for (index_t column = first_; !are_chosen && column < width_; ++column) {
      if (column != label_) features_.push_back(column);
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

  [[nodiscard]] std::string describe(index_t column) const {
    return names_.empty() ? concat("field ", column + 1) : concat("field ", in_quotes(names_[column]));
  }

 private:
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
    throw parse_error{path_,
                      concat("the model needs a column ", in_quotes(name), ", which the header lacks")};
  }

  [[nodiscard]] index_t guess_label(const read_options& options, std::vector<index_t> text_columns) const {
    const index_t width = width_ - first_;
    const bool only_features = !features_.empty() || options.features == width;
    for (const char* name : {"label", "target", "class", "y"}) {
      const index_t column = find_name(name);
      bool is_feature = options.features == width && std::string_view{name} == "y";
      for (const index_t feature : features_) is_feature |= feature == column;
      if (column >= 0 && !is_feature) return column;
    }
    std::erase_if(text_columns, [&](index_t column) {
      return column < first_ || std::ranges::count(features_, column) > 0;
    });
    if (options.text_labels && text_columns.size() == 1 && options.features != width) return text_columns[0];
    if (only_features || width == 0) return -1;
    if (names_.empty() && options.features.value_or(width - 1) == width - 1) return 0;
    throw parse_error{
        path_, concat("it is not clear which of its ", width, " columns is the label",
                      options.features ? concat(" (the model has ", *options.features, " features)") : "",
                      "; give its name or number, or 'none', as the label option")};
  }

  std::string path_;
  std::vector<std::string> names_;
  index_t width_;
  index_t first_;
  index_t label_ = -1;
  std::vector<index_t> features_;
};

}  // namespace gpuml::io::detail
