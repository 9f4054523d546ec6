// A sparse matrix product fused with top-k: the one computation behind neighbour lists and recommendations.
// For each row, it adds up some weighted lists in integer cells, one a target, and keeps the targets with the
// highest keys. No row is ever stored whole.
//
// A problem has `entry` and `cell` types, `planes` cells for each target in [first_target, last_target), the
// `entries` of each `list(number)`, which ascend by `target(entry)`, and
// `add<Planes>(block, cells, stride, factor, entry)`.
// `work_of(lanes, i)` bounds row i's distinct targets, those of `finish` included, with `counting_lanes`
// lanes. `open(block, i)` gives a `row` of plain data: its `work`, its number of `sources`, and room for
// `keep` results at `out` and for their number at `length`. Given a row, the problem has:
// - on a GPU, optionally the one `grain` of the targets that it is for;
// - each `source`, a list, and optionally `dense` sums to start from, which only a GPU makes;
// - `finish`, which may change the cells `at` the targets that a table `covers`, or read the `sum_for` any
//   target, once the sums are complete;
// - `may_list`, a quick test without branches, which may pass over keys below a floor;
// - for those targets a `key`, distinct for each, and 0 to leave it out; and each key's `result`;
// - if it `prunes`, whether any target from some one on `may_reach` a floor.
#pragma once

#include <gpuml/cf/lists.hpp>
#include <gpuml/core/detail/bits.hpp>
#include <gpuml/core/detail/thread_group.hpp>

namespace gpuml::cf::detail {

using sort_key = std::uint64_t;

/// A GPU parts the targets into so many equal grains.
inline constexpr int target_grains = 8;

/// Ties go to the lowest number.
GPUML_INLINE sort_key make_key(std::uint32_t score, int number) {
  return sort_key{score} << 32U | ~static_cast<unsigned>(number);
}
GPUML_INLINE std::uint32_t score_in(sort_key key) { return static_cast<std::uint32_t>(key >> 32U); }
GPUML_INLINE int number_in(sort_key key) { return static_cast<int>(~static_cast<unsigned>(key)); }

GPUML_INLINE sort_key similarity_key(scored_item neighbour) {
  return make_key(bit_cast<std::uint32_t>(neighbour.score), neighbour.item);
}

GPUML_INLINE float finite_float(double value) {
  return static_cast<float>(greater(-3.4e38, lesser(value, 3.4e38)));
}

/// The exponent of the least power of two that is above `magnitude`.
GPUML_INLINE int exponent_above(double magnitude) {
  return greater(static_cast<int>(bit_cast<std::uint64_t>(magnitude) >> 52U) - 1022, -400);
}

template <class Factor>
struct weighted_list {
  index_t first;
  index_t last;
  Factor factor;
  unsigned number;  ///< The same in every row that adds these entries.
};

struct dense_sums {
  int size = 0;
  const int* targets = nullptr;
  const int* sums = nullptr;
  index_t plane_stride = 0;
};

/// The first of the entries [first, last) whose target is not below `target`.
template <class Problem>
GPUML_INLINE index_t seek_target(const Problem& problem, index_t first, index_t last, int target) {
  const auto* entries = problem.entries + first;
  unsigned below = 0;
  for (auto length = static_cast<unsigned>(last - first) + 1; length > 1; length -= length / 2) {
    below += problem.target(entries[below + length / 2 - 1]) < target ? length / 2 : 0;
  }
  return first + below;
}

/// What sizes a run's working memory.
struct product_shape {
  index_t rows;
  index_t targets;
  int cell_bytes;  ///< Of all planes.
  int most_kept;
  index_t lists = 0;  ///< Above every list's number, or 0 if the rows are too few to prepare every list for.
  bool prunes = false;
};

/// `scratch_bytes(launcher, shape, room)` is as much as pays, within `room` if it can be, and
/// `run(launcher, problem, shape, scratch, bytes)` queues the work.
template <class Executor>
struct multiplier;

/// The least scratch that a product runs in, and the most that pays.
struct scratch_range {
  index_t least = 0;
  index_t most = 0;

  /// Its part of a step's `spare` bytes. The rest is for the batch's own arrays.
  [[nodiscard]] index_t within(index_t spare) const { return lesser(most, least + spare / 2); }
};

template <class Executor, class Launcher>
scratch_range scratch_for(const Launcher& launcher, const product_shape& shape) {
  return {multiplier<Executor>::scratch_bytes(launcher, shape, 0),
          multiplier<Executor>::scratch_bytes(launcher, shape, unlimited)};
}

}  // namespace gpuml::cf::detail
