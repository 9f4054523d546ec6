// Progress reports, and cancelling through them.
#pragma once

#include <gpuml/core/error.hpp>

#include <functional>

namespace gpuml {

/// How far a job has come, in units of its own.
struct progress {
  index_t done = 0;   ///< So far.
  index_t total = 0;  ///< In all.
};

/// Called on the calling thread during long work. Return false to stop the work with `gpuml::cancelled`.
using progress_callback = std::function<bool(const progress&)>;

namespace detail {

inline void report_progress(const progress_callback& callback, index_t done, index_t total) {
  if (callback && !callback({.done = done, .total = total})) throw cancelled{};
}

/// For part `number` of a job of `parts` equal ones.
inline progress_callback part_of(const progress_callback& whole, index_t number, index_t parts) {
  if (!whole) return {};
  return [=](const progress& now) { return whole({number * now.total + now.done, parts * now.total}); };
}

}  // namespace detail
}  // namespace gpuml
