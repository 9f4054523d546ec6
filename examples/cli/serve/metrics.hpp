// Counters and histograms in Prometheus's text format.
#pragma once

#include "../common/text.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

namespace gpuml::cli {

/// Thread-safe. Labels are given as they are written, such as `route="/healthz"`.
class metric_family {
 public:
  /// With bounds it is a histogram, and without a counter.
  metric_family(const char* name, const char* help, std::vector<double> bounds = {})
      : name_(name), help_(help), bounds_(std::move(bounds)) {}

  void add(const std::string& labels, double value = 1) {
    const std::scoped_lock lock{mutex_};
    series& found = series_[labels];
    found.counts.resize(bounds_.size() + 1);
    ++found.counts[std::ranges::lower_bound(bounds_, value) - bounds_.begin()];
    found.sum += value;
  }

  void write(std::string& text) const {
    const std::scoped_lock lock{mutex_};
    describe(text, name_, help_, bounds_.empty() ? "counter" : "histogram");
    for (const auto& [labels, found] : series_) {
      long total = 0;
      for (std::size_t i = 0; !bounds_.empty() && i <= bounds_.size(); ++i) {
        append(text, name_, "_bucket{", labels, ",le=\"", i < bounds_.size() ? decimal(bounds_[i]) : "+Inf",
               "\"} ", total += found.counts[i], '\n');
      }
      if (!bounds_.empty()) append(text, name_, "_count{", labels, "} ", total, '\n');
      append(text, name_, bounds_.empty() ? "{" : "_sum{", labels, "} ", decimal(found.sum), '\n');
    }
  }

  static void write_gauge(std::string& text, const char* name, const char* help, long value) {
    describe(text, name, help, "gauge");
    append(text, name, ' ', value, '\n');
  }

 private:
  struct series {
    std::vector<long> counts;
    double sum = 0;
  };

  static std::string decimal(double value) { return concat(rounded{value, 15}); }

  static void describe(std::string& text, const char* name, const char* help, const char* type) {
    append(text, "# HELP ", name, ' ', help, "\n# TYPE ", name, ' ', type, '\n');
  }

  const char* name_;
  const char* help_;
  std::vector<double> bounds_;
  mutable std::mutex mutex_;
  std::map<std::string, series> series_;
};

struct service_metrics {
  metric_family requests{"gpuml_requests_total", "Requests, by route and status."};
  metric_family latency{"gpuml_request_seconds",
                        "From the end of a request's headers to its reply.",
                        {0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.5, 2, 10}};
  metric_family batches{
      "gpuml_batch_size", "Queries in a device batch.", {1, 2, 4, 8, 16, 32, 64, 128, 512, 4096}};
  metric_family builds{"gpuml_builds_total", "Updates, reloads and folds, by outcome."};
};

}  // namespace gpuml::cli
