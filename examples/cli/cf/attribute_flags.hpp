// The options that name a table of items' attributes.
#pragma once

#include "options.hpp"

#include <gpuml/io/attribute_file.hpp>

namespace gpuml::cli {

class attribute_flags {
 public:
  explicit attribute_flags(arguments& args) {
    args.option("--attributes FILE", "a CSV table of the items, to filter by",
                [this](const option_value& v) { path_ = v.text(); });
    args.option("--item-column NAME", "its column of ids (default: one with a usual name)",
                [this](const option_value& v) { item_column_ = v.text(); });
  }

  [[nodiscard]] bool are_given() const { return !path_.empty(); }

  [[nodiscard]] io::attribute_table read(const cf::model& model, char decimal_mark) const {
    if (!are_given()) return {};
    io::attribute_table table = io::read_attributes(
        input_path(path_), {.item_column = item_column_, .decimal_mark = decimal_mark, .unpack = unpack});
    int lacking = 0;
    for (int item = 0; item < model.items().size(); ++item)
      lacking += table.items.find(model.items()[item]) < 0 ? 1 : 0;
    if (lacking > 0)
      warn(path_, " has no row for ", lacking, " of the model's ", model.items().size(), " items");
    return table;
  }

 private:
  std::string path_;
  std::string item_column_;
};

}  // namespace gpuml::cli
