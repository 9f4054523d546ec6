// What is known of items besides their ratings: genres, brands, prices.
#pragma once

#include <gpuml/io/id_table.hpp>

#include <string>
#include <vector>

namespace gpuml::io {

/// One column of an `attribute_table`. A cell is empty, a number, or tags with '|' between them.
struct attribute {
  std::string name{};        ///< As the header has it.
  id_table cells{};          ///< Its distinct cells.
  std::vector<int> codes{};  ///< Each item's place in `cells`.
};

/// A row an item.
struct attribute_table {
  id_table items{};                  ///< The items' ids.
  std::vector<attribute> columns{};  ///< All but the ids.
};

}  // namespace gpuml::io
