// What counts as a missing cell, for every reader.
#pragma once

#include <gpuml/io/detail/numbers.hpp>
#include <gpuml/io/id_table.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

namespace gpuml::io::detail {

inline constexpr const char* skip_hint = "; set the skip_incomplete option to drop such rows";

/// What R, pandas, a database or a spreadsheet writes for no value.
inline constexpr std::array<std::string_view, 11> missing_marks{"NA",  "NaN", "nan",  "NULL", "null", "N/A",
                                                                "n/a", "?",   "#N/A", "<NA>", "\\N"};
/// Where numbers are expected, these can mean nothing else either.
inline constexpr std::array<std::string_view, 7> missing_number_marks{"None", "none", "na", "nil",
                                                                      "-nan", "-",    "."};

/// The cell is trimmed.
inline bool is_missing(std::string_view cell) {
  return cell.empty() ||
         (cell.size() <= 4 && !is_digit(cell[0]) && std::ranges::count(missing_marks, cell) > 0);
}

/// In an array, it is NaN.
inline bool is_missing(double cell) { return std::bit_cast<std::uint64_t>(cell) << 1U > 0x7ffULL << 53U; }

/// In any case of letters.
inline bool is_missing_number(std::string_view cell) {
  if (!cell.empty() && (cell.size() > 4 || is_digit(cell.back()))) return false;
  const std::string word = lower_case(std::string{cell});
  return is_missing(cell) || is_missing(word) || std::ranges::count(missing_number_marks, word) > 0;
}

/// Among numbered ids or labels, "NA" is a missing one. Among words it may be North America. So a reader
/// notes the first, and asks when it has seen them all.
inline bool are_numbers_or_missing(const id_table& texts) {
  bool any = false;
  for (int i = 0; i < texts.size(); ++i) {
    if (is_missing_number(texts[i])) continue;
    if (!is_number(std::string{texts[i]})) return false;
    any = true;
  }
  return any;
}

/// The first such text that was kept among words, or an empty one.
inline std::string first_mark(const id_table& texts) {
  for (int i = 0; i < texts.size(); ++i) {
    if (is_missing(texts[i])) return std::string{texts[i]};
  }
  return "";
}

/// Which of a file's rows have been dropped, counting from 0.
struct row_tally {
  index_t kept = 0;
  std::vector<index_t> skipped{};

  /// The next run of rows: how many it keeps, and how many of those come before each that it drops.
  void add(index_t rows, const std::vector<index_t>& gaps) {
    for (const index_t before : gaps) skipped.push_back(kept + before + std::ssize(skipped));
    kept += rows;
  }
};

}  // namespace gpuml::io::detail
