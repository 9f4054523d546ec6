// What the command shows: results on standard output, and progress on a terminal.
#pragma once

#include "ranks.hpp"
#include "text.hpp"

#include <gpuml/core/progress.hpp>

#include <unistd.h>
#include <chrono>
#include <cmath>
#include <cstdio>

namespace gpuml::cli {

/// Standard output, unless a model is going there.
inline std::FILE*& printed_to() {
  static std::FILE* stream = stdout;
  return stream;
}

template <class... Parts>
void print(const Parts&... parts) {
  const std::string text = concat(parts...);
  std::fwrite(text.data(), 1, text.size(), printed_to());
}

template <class... Parts>
void note(const Parts&... parts) {
  if (ranks::is_first()) std::fputs(concat("gpuml: ", parts..., '\n').c_str(), stderr);
}

template <class... Parts>
void warn(const Parts&... parts) {
  note("warning: ", parts...);
}

inline void warn_of_skipped(const std::string& path, index_t rows) {
  if (rows > 0) warn(path, ": skipped ", rows, rows == 1 ? " incomplete row" : " incomplete rows");
}

/// `text` is one such as "NA" that was kept as an id or a label, or empty.
inline void warn_of_doubtful(const std::string& path, const char* what, const std::string& text) {
  if (!text.empty())
    warn(path, ": '", text, "' was taken for a real ", what,
         "; if it is a missing one, set --skip-incomplete");
}

inline void print_laplace_scale(double scale) {
  print("Prob. model for test data: target value = predicted value + z,\n",
        "z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma=", brief(scale), '\n');
}

/// A bad row, as an error in its file.
inline parse_error in_file(const std::string& path, const row_error& bad, index_t rows_before = 0) {
  return {path, concat("row ", rows_before + bad.row() + 1, " (counting from 1) ", bad.problem())};
}

/// One line on standard error, if that is a terminal and the work lasts. It is wiped at the end.
class progress_line {
 public:
  progress_line(const char* activity, bool quiet)
      : activity_(activity), enabled_(!quiet && ranks::is_first() && isatty(STDERR_FILENO) != 0) {}
  progress_line(const progress_line&) = delete;
  progress_line& operator=(const progress_line&) = delete;
  ~progress_line() {
    if (shown_) std::fputs("\r\033[K", stderr);
  }

  void show(const progress& now) {
    if (!enabled_ || clock::now() - last_ < std::chrono::milliseconds{200}) return;
    last_ = clock::now();
    shown_ = true;
    if (now.total <= 0) {
      std::fprintf(stderr, "\r\033[K%s: %ld MiB", activity_, now.done >> 20);
      return;
    }
    constexpr index_t width = 40;
    const double share = std::min(1., static_cast<double>(now.done) / static_cast<double>(now.total));
    std::string bar(static_cast<std::size_t>(share * width), '#');
    bar.resize(width, '.');
    std::fprintf(stderr, "\r\033[K%s [%s] %3.0f%%", activity_, bar.c_str(), 100 * share);
    // The first seconds say little of the pace.
    const double spent = std::chrono::duration<double>(last_ - start_).count();
    if (spent < 2 || share < 0.01) return;
    const long left = std::lround(spent * (1 - share) / share);
    std::fprintf(stderr, ", %ld:%02ld left", left / 60, left % 60);
  }

  progress_callback callback() {
    return [this](const progress& now) {
      show(now);
      return true;
    };
  }

 private:
  using clock = std::chrono::steady_clock;

  const char* activity_;
  bool enabled_;
  bool shown_ = false;
  clock::time_point start_ = clock::now();
  clock::time_point last_ = start_;
};

}  // namespace gpuml::cli
