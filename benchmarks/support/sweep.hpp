// A sweep moves one thing and holds the rest. Its cost, the time for a unit of work, must not jump.
#pragma once

#include "support/harness.hpp"

#include <cstdio>

namespace gpuml::bench {

class sweep {
 public:
  explicit sweep(const char* name) : name_(name) {}

  /// Starts a series of points.
  void move(const std::string& what) {
    moved_ = what;
    last_cost_ = 0;
  }

  /// Times the point's call, and notes if its cost is over 1.5 times the last one's.
  void add(double point, double work, const std::function<void()>& call, std::string_view note = "") {
    add(point, [&] { return call(), work; }, note);
  }

  /// The same, where only the call knows its work, and returns it.
  void add(double point, const std::function<double()>& call, std::string_view note = "") {
    double work = 0;
    double seconds = HUGE_VAL;
    for (int run = 0; run < 3; ++run) {
      const auto start = std::chrono::steady_clock::now();
      work = call();
      seconds =
          std::min(seconds, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
      if (seconds > (run > 0 ? 0.05 : 0.25)) break;
    }
    const double cost = seconds / work;
    const double rise = last_cost_ > 0 ? cost / last_cost_ : 1;
    std::fprintf(stderr, "%s: %-16s %8g %9.3f ms %9.3g ps  x%.2f  %s\n", name_, moved_.c_str(), point,
                 1e3 * seconds, 1e12 * cost, rise, std::string{note}.c_str());
    if (rise > 1.5) detail::append(jumps_, ' ', moved_, " at ", point, ';');
    steepest_ = std::max(steepest_, rise);
    last_cost_ = cost;
    total_ += seconds;
  }

  void report(benchmark::State& state) const {
    while (state.KeepRunning()) state.SetIterationTime(total_);
    state.counters["steepest"] = steepest_;
    expect(jumps_.empty(), "the cost jumps for", jumps_);
  }

 private:
  const char* name_;
  std::string moved_;
  std::string jumps_;
  double last_cost_ = 0;
  double steepest_ = 0;
  double total_ = 0;
};

}  // namespace gpuml::bench
