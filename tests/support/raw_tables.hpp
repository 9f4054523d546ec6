// Tables with categories and missing values, and a plain walk down a tree that has both.
#pragma once

#include "support/forest_reference.hpp"

namespace gpuml::testing {

inline const std::vector<index_t> raw_categories{1, 3, 4};

/// Columns 1, 3 and 4 are categories of 3, 40 and 700 levels, the second without level 0. Column 2 has few
/// values, column 5 is mostly zeros, and any further ones are indicators. A tenth of most columns is missing.
inline table raw_table(index_t rows, int classes, index_t columns = 8, unsigned seed = 1) {
  std::mt19937 random{seed};
  const auto below = [&](unsigned end) { return static_cast<double>(random() % end); };
  table data{{rows, columns, std::vector<double>(rows * columns)}, {}};
  for (index_t row = 0; row < rows; ++row) {
    double* cells = &data.x.values[row * columns];
    const double first[] = {
        below(100'000) / 25'000 - 2,    below(3), below(9) / 4 - 1, 1 + below(39), below(700),
        below(6) == 0 ? below(5000) : 0};
    for (index_t column = 0; column < columns; ++column) {
      cells[column] = column < 6 ? first[column] : (below(40) == 0 ? 1 : 0);
      if (column < 5 && column != 1 && below(10) == 0) cells[column] = row % 2 == 0 ? NAN : -NAN;
    }
    const auto or_else = [&](int column, double value) {
      return std::isnan(cells[column]) ? value : cells[column];
    };
    const double signal = or_else(0, 1.5) + (cells[1] == 1 ? 1 : 0) + or_else(2, 0) +
                          std::fmod(or_else(3, 2), 3) + 2 * std::fmod(or_else(4, 1), 2) + below(100) / 100 +
                          3;
    data.y.push_back(classes == 0 ? signal : std::fmod(std::floor(signal * classes / 10), classes));
  }
  return data;
}

/// As docs/files.md describes it.
inline bool goes_away(const forest::detail::tree_view& tree, int node, float value) {
  const forest::detail::branch fork = tree.branches[node];
  if (std::isnan(value)) return fork.link < 0;
  if ((fork.link >> 30 & 1) == 0) return (value <= fork.threshold()) != (0 <= fork.threshold());
  const std::vector<int> set = tree.levels_of(node);
  return std::ranges::count(set, value) != std::ranges::count(set, 0);
}

}  // namespace gpuml::testing
