// Times as logs and exports write them.
#pragma once

#include <gpuml/io/detail/numbers.hpp>
#include <gpuml/io/rating_list.hpp>

#include <chrono>

namespace gpuml::io {
namespace detail {

/// Reads the parts of an ISO 8601 time in turn. After one that is not there, `is_sound` is false.
class time_scanner {
 public:
  explicit time_scanner(std::string_view text) : rest_(text) {}

  /// YYYY-MM-DD, YYYY/MM/DD or YYYYMMDD, and then perhaps a time of day and a zone.
  std::optional<double> seconds() {
    const int year = digits(4, 9999);
    const bool has_marks = skip("-/");
    const auto month = static_cast<unsigned>(digits(2, 12));
    is_sound_ &= skip("-/") == has_marks;
    const std::chrono::year_month_day date{std::chrono::year{year}, std::chrono::month{month},
                                           std::chrono::day{static_cast<unsigned>(digits(2, 31))}};
    double total = 86400. * static_cast<double>(std::chrono::sys_days{date}.time_since_epoch().count());
    if (skip("T ")) total += time_of_day();
    total -= zone();
    return is_sound_ && date.ok() && rest_.empty() ? std::optional{total} : std::nullopt;
  }

 private:
  bool skip(std::string_view marks) {
    const bool found = !rest_.empty() && marks.find(rest_[0]) != std::string_view::npos;
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  [[nodiscard]] bool at_digit() const { return !rest_.empty() && is_digit(rest_[0]); }

  int digits(int count, int most) {
    int value = 0;
    for (; count > 0 && at_digit(); --count, rest_.remove_prefix(1)) value = 10 * value + (rest_[0] - '0');
    is_sound_ &= count == 0 && value <= most;
    return value;
  }

  double time_of_day() {
    double total = 3600 * digits(2, 24);
    is_sound_ &= skip(":");
    total += 60 * digits(2, 59);
    if (!skip(":")) return total;
    total += digits(2, 60);
    if (!skip(".,")) return total;
    for (double unit = 1; at_digit();) total += digits(1, 9) * (unit /= 10);
    return total;
  }

  /// Its seconds east of Greenwich.
  int zone() {
    skip(" ");
    if (rest_ == "Z" || rest_ == "UTC") rest_ = {};
    const int sign = rest_.starts_with('-') ? -1 : 1;
    if (!skip("+-")) return 0;
    const int hours = digits(2, 23);
    return sign * (3600 * hours + (skip(":") || at_digit() ? 60 * digits(2, 59) : 0));
  }

  std::string_view rest_;
  bool is_sound_ = true;
};

/// Beyond 1e11 seconds, which is the year 5138, a number must be in a finer unit.
GPUML_ALWAYS_INLINE inline double unix_seconds(double count) {
  for (int finer = 0; finer < 3 && count >= 1e11; ++finer) count /= 1000;
  return count;
}

}  // namespace detail

/// The seconds since 1970 of a Unix time, in seconds, milliseconds, microseconds or nanoseconds, or of an ISO
/// 8601 date, with or without a time of day. One without a zone is in UTC. Nothing for any other text.
inline std::optional<double> parse_time(std::string_view text) {
  const std::optional<double> number = detail::to_number<double>(text);
  if (!number) return detail::time_scanner{text}.seconds();
  const double seconds = detail::unix_seconds(*number);
  return detail::is_time(seconds) ? std::optional{seconds} : std::nullopt;
}

}  // namespace gpuml::io
