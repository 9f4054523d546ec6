// Finds the column of times in a ratings file, and how they are written.
#pragma once

#include <gpuml/io/detail/rating_roles.hpp>
#include <gpuml/io/time.hpp>

namespace gpuml::io::detail {

/// Names such as "day" and "year" are mostly over numbers that are no Unix times.
inline bool are_full_times(const column_profile& column) {
  return column.are_dates() || column.are_within(1.9e7, 5e18);
}

/// Whether all are like 20240131, which as Unix times would fall in one month of 1970.
inline bool are_compact_dates(const column_profile& column) {
  if (!column.are_within(19'000'101, 21'001'231)) return false;
  for (int i = 0; i < column.distinct(); ++i) {
    if (!time_scanner{column.texts()[i]}.seconds()) return false;
  }
  return true;
}

/// The first field that the columns option gives such a name, if any.
inline std::vector<int> times_from_option(const std::vector<std::string>& columns) {
  for (int column = 0; column < std::ssize(columns); ++column) {
    if (meaning_of(columns[column]).role == role::time) return {column};
  }
  return {};
}

/// The fields that could hold the times: those with such a name, or if there is none any that look it.
inline std::vector<int> time_fields(const std::vector<std::string>& names,
                                    const std::vector<sampled_record>& records, std::size_t first,
                                    const role_places& taken) {
  std::vector<int> named;
  std::vector<int> unnamed;
  for (int column = 0; column < usual_width(records).first; ++column) {
    if (std::ranges::count(taken, column) > 0) continue;
    const role meant = column < std::ssize(names) ? meaning_of(names[column]).role : role::unknown;
    const column_profile cells = profile_of(records, first, column);
    if (meant == role::time && (are_full_times(cells) || cells.mostly_words())) named.push_back(column);
    if (meant == role::unknown && are_full_times(cells)) unnamed.push_back(column);
  }
  return named.empty() ? unnamed : named;
}

}  // namespace gpuml::io::detail
