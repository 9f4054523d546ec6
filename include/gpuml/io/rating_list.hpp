// Ratings as a file lists them, and how to read such a file.
#pragma once

#include <gpuml/io/id_table.hpp>

#include <optional>
#include <vector>

namespace gpuml::io {

/// The user and the item are numbers in a list's id tables.
struct rating {
  int user;
  int item;
  float value;
};

/// In order, with any repeats.
struct rating_list {
  id_table users{};
  id_table items{};
  std::vector<rating> ratings{};

  void add(std::string_view user, std::string_view item, float value = 1) {
    ratings.push_back({users.add(user), items.add(item), value});
  }
};

enum class rating_values : std::uint8_t {
  required,
  optional,  ///< A file without them gives 1 for each pair: a view, a click or a purchase.
  ignored,   ///< Only the pairs matter, and each gets 1.
};

struct rating_options {
  rating_values values = rating_values::required;
  /// What the fields hold, in order: "user", "item", "rating", or anything else for a field to skip. Empty:
  /// by the header's names, else user, item, rating.
  std::vector<std::string> columns{};
  /// These three are worked out from the file unless they are set. A blank stands for any run of blanks, and
  /// a colon for "::".
  std::optional<bool> header{};
  char delimiter = 0;
  char decimal_mark = 0;
  /// 0: as for the CPU executor.
  int threads = 0;
  /// How much of the file is parsed at a time.
  index_t block_bytes = 8_MiB;
};

}  // namespace gpuml::io
