// Reports progress while a batch of trees grows, which can take minutes, and cuts it short on a cancel.
#pragma once

#include <gpuml/core/progress.hpp>
#include <gpuml/forest/detail/tree/growth.hpp>

#include <chrono>
#include <thread>

namespace gpuml::forest::detail {

template <class Launcher>
class progress_meter {
 public:
  static constexpr std::chrono::milliseconds interval{250};

  /// `side` has a stream of its own. `tree_rows` is about how many distinct rows a tree has.
  progress_meter(const Launcher& side, const progress_callback& callback, growth_watch* watch, index_t trees,
                 double tree_rows)
      : side_(side), callback_(callback), watch_(watch), trees_(trees), tree_rows_(tree_rows) {}

  void report(index_t done) {
    done_ = greater(done_, done);
    try {
      report_progress(callback_, done_, trees_);
    } catch (...) {
      halt();
      throw;
    }
    last_ = clock::now();
  }

  /// Reports if that is due. It does nothing on any thread but the caller's.
  void tick() {
    if (!callback_ || std::this_thread::get_id() != caller_ || clock::now() - last_ < interval) return;
    counter rows = 0;
    if constexpr (Launcher::is_gpu) {
      side_.copy(&rows, &watch_->settled_rows, sizeof(rows));
    } else {
      rows = fresh_load(&watch_->settled_rows);
    }
    report(lesser(static_cast<index_t>(static_cast<double>(rows) / tree_rows_), trees_ - 1));
  }

  void await(const typename Launcher::milestone& point) {
    for (; callback_ && !point.is_reached(); std::this_thread::yield()) tick();
    point.wait();
  }

 private:
  using clock = std::chrono::steady_clock;

  void halt() const {
    if constexpr (Launcher::is_gpu) {
      const int set = 1;
      side_.copy(&watch_->halt, &set, sizeof(set));
    } else {
      atomic_add(&watch_->halt, 1);
    }
  }

  const Launcher& side_;
  const progress_callback& callback_;
  growth_watch* watch_;
  index_t trees_;
  double tree_rows_;
  index_t done_ = 0;
  std::thread::id caller_ = std::this_thread::get_id();
  clock::time_point last_ = clock::now();
};

}  // namespace gpuml::forest::detail
