// Draws a grid's scores as a contour plot, through gnuplot.
#pragma once

#include "../common/console.hpp"

#include <csignal>
#include <map>

namespace gpuml::cli {

/// The score at each (log2 C, log2 gamma).
using grid_scores = std::map<std::pair<double, double>, double>;

/// In single quotes, within which gnuplot runs and expands nothing.
inline std::string gnuplot_text(const std::string& text) {
  std::string quoted_text = "'";
  for (const char c : text) quoted_text += c == '\'' ? "''" : c < ' ' && c >= 0 ? "?" : std::string(1, c);
  return quoted_text + "'";
}

/// Returns false if the program could not be run.
inline bool plot_grid(const std::string& program, const std::string& picture, const std::string& title,
                      const std::string& legend, const grid_scores& scores) {
  std::string script =
      concat("set terminal png noenhanced size 900,600\nset output ", gnuplot_text(picture), "\nset title ",
             gnuplot_text(title),
             "\nset xlabel 'log2(C)'\nset ylabel 'log2(gamma)'\nset view map\nset contour\nunset surface\n"
             "set key outside\nset cntrparam levels auto 10\nsplot '-' with lines title ",
             gnuplot_text(legend), '\n');
  double column = scores.begin()->first.first;
  for (const auto& [place, score] : scores) {
    append(script, place.first != column ? "\n" : "", place.first, ' ', place.second, ' ', score, '\n');
    column = place.first;
  }
  std::string command = "'";
  for (const char c : program) command += c == '\'' ? "'\\''" : std::string(1, c);
  std::fflush(stdout);
  std::FILE* pipe = popen((command + "' >/dev/null 2>&1").c_str(), "w");
  if (pipe == nullptr) return false;
  const auto handler = std::signal(SIGPIPE, SIG_IGN);
  std::fputs((script + "e\n").c_str(), pipe);
  const bool drawn = pclose(pipe) == 0;
  std::signal(SIGPIPE, handler);
  return drawn;
}

}  // namespace gpuml::cli
