// The blocks that split one large node together. Each reads its own part of the node's rows into its own
// scratch. They merge after each pass, and so all come to the same decisions, which only the first stores.
#pragma once

#include <gpuml/core/detail/thread_group.hpp>

namespace gpuml::forest::detail {

using namespace gpuml::detail;

/// Every thread of a team must make the same calls, and a block's threads with the same arguments.
struct lone_team {
  static constexpr int rank = 0;
  static constexpr int size = 1;  ///< A power of two.

  GPUML_INLINE static void sync() {}

  template <class T>
  GPUML_INLINE static T sum(T value) {
    return value;
  }

  template <class T>
  GPUML_INLINE static T max(T value) {
    return value;
  }

  GPUML_INLINE static int scan(int count, int& next) { return single_thread::scan(count, next); }

  /// Makes `*place(i)`, in each block's scratch, the sum of them all,
  template <class Place>
  GPUML_INLINE static void add_up(int /*count*/, const Place& /*place*/) {}

  /// or the greatest.
  template <class Place>
  GPUML_INLINE static void raise(int /*count*/, const Place& /*place*/) {}
};

template <class Block>
GPUML_INLINE lone_team team_of(const Block& /*block*/) {
  return {};
}

}  // namespace gpuml::forest::detail
