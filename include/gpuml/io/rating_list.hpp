// Ratings as a file lists them, and how to read such a file.
#pragma once

#include <gpuml/io/id_table.hpp>
#include <gpuml/io/unpacker.hpp>

#include <optional>
#include <vector>

namespace gpuml::io {
namespace detail {

/// False for NaN.
GPUML_ALWAYS_INLINE inline bool is_time(double seconds) { return seconds > -1e12 && seconds < 1e12; }

}  // namespace detail

/// One user's rating of one item.
struct rating {
  int user;     ///< A number in the list's `users`.
  int item;     ///< A number in the list's `items`.
  float value;  ///< Stars, a count or a weight.
};

/// Ratings with the ids of their users and items.
struct rating_list {
  id_table users{};               ///< The users' ids.
  id_table items{};               ///< The items' ids.
  std::vector<rating> ratings{};  ///< In order, with any repeats.
  std::vector<double> times{};    ///< Each rating's, in seconds since 1970, or none at all.

  /// Appends a rating, and numbers any id that is new.
  void add(std::string_view user, std::string_view item, float value = 1) {
    ratings.push_back({users.add(user), items.add(item), value});
  }

  /// The same with its time.
  void add(std::string_view user, std::string_view item, float value, double time) {
    add(user, item, value);
    times.push_back(time);
  }
};

/// Whether a file must give the value of each rating.
enum class rating_values : std::uint8_t {
  required,  ///< A file without them is an error.
  optional,  ///< A file without them gives 1 for each pair: a view, a click or a purchase.
  ignored,   ///< Only the pairs matter, and each gets 1.
};

/// How to read a file of ratings.
struct rating_options {
  /// Whether the file must have a column of ratings.
  rating_values values = rating_values::required;
  /// What the fields hold, in order: "user", "item", "rating", "time", or any other word for one to skip.
  /// Empty: by the header's names, else user, item, rating if nothing in the file speaks against that.
  std::vector<std::string> columns{};
  /// Whether there is a header. Unset: worked out from the file.
  std::optional<bool> header{};
  /// The character between fields. A blank stands for any run of blanks, and a colon for "::". 0: worked
  /// out from the file.
  char delimiter = 0;
  /// '.' or ','. 0: worked out from the file.
  char decimal_mark = 0;
  /// 0: as for the CPU executor.
  int threads = 0;
  /// How much of the file is parsed at a time.
  index_t block_bytes = 8_MiB;
  /// Drop the lines that lack an id or a rating, which are otherwise an error. "NA" and its like then count
  /// as missing among any ids, and not only among numbers.
  bool skip_incomplete = false;
  /// For compressed files, which are otherwise an error.
  unpacker unpack{};
  /// Whether the file must have times, which are read as by `parse_time`. They are in the field that
  /// `columns` calls "time", or else in the only one that has such a name or looks like times. Without any,
  /// the list has none.
  rating_values times = rating_values::ignored;
};

/// How a file of ratings was understood.
struct rating_report {
  /// Which column was taken for what, in words. A folder has one entry for each layout in it.
  std::vector<std::string> layouts{};
  /// The lines that `skip_incomplete` dropped.
  index_t skipped = 0;
  /// An id such as "NA" that was kept because the others are words too. Empty if there is none.
  std::string doubtful_id{};
};

}  // namespace gpuml::io
