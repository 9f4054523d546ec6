// What a table's columns are called, and what they hold.
#pragma once

#include <gpuml/io/id_table.hpp>

#include <string>
#include <vector>

namespace gpuml::io {

/// What a column holds.
enum class column_kind : std::uint8_t {
  number,    ///< Its cells' values. True and False are 1 and 0.
  category,  ///< Each cell's place among its levels.
};

/// One column of a table. A missing cell is NaN in either kind.
struct column {
  std::string name{};                      ///< Empty without a header.
  column_kind kind = column_kind::number;  ///< What it holds.
  std::vector<std::string> levels{};       ///< A category's words, in byte order.

  /// Member by member.
  bool operator==(const column&) const = default;
};

/// The columns of a table that are in use.
struct schema {
  std::vector<column> features{};  ///< In the order of the matrix.
  column label{};                  ///< A category if the labels are words.

  /// The features that are categories, from 0.
  [[nodiscard]] std::vector<index_t> categorical() const {
    std::vector<index_t> found;
    for (index_t feature = 0; feature < std::ssize(features); ++feature) {
      if (features[feature].kind == column_kind::category) found.push_back(feature);
    }
    return found;
  }

  /// The features' names, or none unless each has its own: only then can they find their columns again.
  [[nodiscard]] std::vector<std::string> distinct_names() const {
    std::vector<std::string> names;
    id_table seen;
    for (const column& feature : features) {
      if (feature.name.empty() || seen.add(feature.name) < std::ssize(names)) return {};
      names.push_back(feature.name);
    }
    return names;
  }

  /// Member by member.
  bool operator==(const schema&) const = default;
};

}  // namespace gpuml::io
