// One problem as the executor holds it while solving it.
//
// The solver works in rounds. Each round plans (tests for the end, shrinks, picks a working set), computes
// the working set's block of kernel values, optimises over the set, and updates the residuals for what
// changed. All of the decisions are kept here, so the host can queue many rounds without looking at any.
#pragma once

#include <gpuml/core/detail/scan.hpp>
#include <gpuml/svm/detail/tiles/format.hpp>
#include <gpuml/svm/detail/train/dual_problem.hpp>

namespace gpuml::svm::detail {

inline constexpr int max_set_size = tuning::gpu_set_size;
using tuning::buckets_per_place;

enum class phase : std::uint8_t { starting, optimising, predicting, finished };

/// A bucket's most promising variable. For those that can fall, the value is -f.
struct alignas(16) violator {
  double value;
  int variable;
};

struct change_totals {
  int count;
  double squares;
};

struct variable_counts {
  int nonzero = 0;
  int free = 0;  ///< Strictly between their bounds.

  GPUML_INLINE void move(double from, double to, double bound) {
    nonzero += (to != 0 ? 1 : 0) - (from != 0 ? 1 : 0);
    free += (is_free(to, bound) ? 1 : 0) - (is_free(from, bound) ? 1 : 0);
  }

  GPUML_INLINE void add(const variable_counts& more) {
    nonzero += more.nonzero;
    free += more.free;
  }

  template <class Block>
  [[nodiscard]] GPUML_INLINE variable_counts summed(const Block& block) const {
    return {block.sum(nonzero), block.sum(free)};
  }
};

/// The part that the host reads back.
struct solver_status {
  detail::phase phase = phase::starting;
  detail::outcome outcome = outcome::unconverged;
  bool has_new_set = false;
  bool shrunk = false;
  bool near_end = false;  ///< The shrunk variables have been checked once near the end.
  bool stalled = false;
  bool overflowed = false;
  bool exact = false;  ///< The listed changes are for the exact kernel source.
  int listed = 0;      ///< A long list of changes takes several rounds.
  int applied = 0;
  int active = 0;
  int set_size = 0;
  int rounds = 0;
  int refreshes = 0;
  variable_counts counts{};
  index_t steps = 0;
  index_t changes = 0;
  double tolerance = 0;
  double first_gap = 0;
  double gap = 0;
  double middle[2] = {};  ///< Of each group's residuals.

  // What the rounding in the residuals follows.
  double largest_value = 0;  ///< Of the kernel.
  double squared_changes = 0;
  double squared_until_refresh = 0;

  index_t epoch_start = 0;  ///< In changes.
  int idle_epochs = 0;
  double epoch_gap = 0;  ///< The gap to halve.
  double trust = 1;      ///< In momentum.
  double momentum = 0;

  GPUML_INLINE void note(const change_totals& more) {
    changes += more.count;
    squared_changes += more.squares;
  }

  [[nodiscard]] GPUML_INLINE bool awaits_exact_round() const { return exact && applied < listed; }
};

struct solver_settings {
  double tolerance = 1e-3;
  double rounding = 0;  ///< The relative error of a kernel value, or 0 in double.
  index_t max_steps = 0;
  bool drifts = false;    ///< Rounding errors stay in the residuals, and not only in a round's copy of them.
  bool rescaled = false;  ///< nu-SVC
  bool shrinking = true;
  bool may_be_renumbered = false;
  int groups = 1;
  int variables = 0;
  int predicted = 0;
  int set_capacity = 0;
  double largest_value = 0;  ///< Of the kernel, as far as that is known beforehand.
};

struct solver_arrays {
  // For each variable, and where noted each predicted row after them.
  int* rows;        ///< And predicted rows.
  int* exact_rows;  ///< The same, as the exact kernel source numbers them.
  double* bounds;
  double* targets;
  double* a;
  double* f;        ///< And predicted rows. Stale for shrunk variables.
  double* saved_a;  ///< A point at which every residual is known.
  double* saved_f;
  double* earlier_a;  ///< At the end of the last epoch.
  std::uint8_t* in_set;

  // Lists: the variables whose residuals are kept up, those that changed, and the working set.
  int* active;
  int* active_rows;
  int* changed_rows;
  double* changes;
  float* float_changes;
  int* set;
  int* previous_set;
  int* set_rows;

  violator* violators;  ///< [2 * group + falling][bucket]
  void* kernel_block;   ///< [set_capacity][set_capacity], of float or double
  double* sums;         ///< [split][active]
};

/// A batch of problems. The kernels take the `count` of them that `live` lists.
struct solver_batch {
  const solver_settings* settings;
  const solver_arrays* arrays;
  solver_status* status;
  store_task* block_tasks;
  sum_task* update_tasks;
  const int* kernels;
  const int* live;
  int count = 0;
  int max_rows = 0;
  int max_set = 0;
  int splits = 1;          ///< Of each update.
  int longest_update = 0;  ///< In changes: whole granules, and at least a set.
  bool doubles;
  bool exact = false;  ///< This round only applies the changes that are for the exact kernel source.
};

/// One problem of a batch. The status is a copy, so that a block can update it without waiting for each
/// other.
struct solver_state {
  int id;
  solver_settings settings;
  const solver_arrays& arrays;
  solver_status status;

  GPUML_INLINE solver_state(const solver_batch& batch, index_t place)
      : id(batch.live[place]),
        settings(batch.settings[id]),
        arrays(batch.arrays[id]),
        status(batch.status[id]) {}

  [[nodiscard]] GPUML_INLINE int buckets() const { return buckets_per_place * settings.set_capacity; }
  [[nodiscard]] GPUML_INLINE violator* violators(int list) const {
    return arrays.violators + list * buckets();
  }

  /// The rounding error to expect in a residual, after changes whose squares have this sum.
  [[nodiscard]] GPUML_INLINE double noise(double squared_changes) const {
    return settings.rounding * status.largest_value * std::sqrt(squared_changes);
  }

  /// The gap to stop at. It leaves room for the rounding, so that the true gap is seldom found too large.
  [[nodiscard]] GPUML_INLINE double wanted_gap() const {
    const double room = status.refreshes > 0 ? infinity() : 10 * noise(status.squared_changes);
    return status.tolerance - (settings.drifts ? lesser(room, status.tolerance / 5) : 0);
  }

  /// Lists the non-zero `change_of(i)`, for i below `count`, for the next update. Rises and falls are spread
  /// evenly among each other: in runs, they would make a tile's float sum large, and so round it coarsely.
  template <class Block, class ChangeOf>
  GPUML_INLINE change_totals list_changes(const Block& block, int count, const int* rows,
                                          const ChangeOf& change_of) const {
    constexpr index_t one_fall = index_t{1} << 32;  // One word counts both signs.
    const auto count_of = [] GPUML_INLINE_LAMBDA(double change) {
      return change == 0 ? 0 : change > 0 ? 1 : one_fall;
    };
    index_t all = 0;
    double squares = 0;
    transform_range(block, count, change_of, [&] GPUML_INLINE_LAMBDA(int /*i*/, double change) {
      all += count_of(change);
      squares += change * change;
    });
    all = block.sum(all);
    const index_t rises = all % one_fall;
    const index_t falls = all / one_fall;
    // The product can pass 32 bits, but a GPU is slow to divide in 64.
    const auto scaled = [] GPUML_INLINE_LAMBDA(index_t product, index_t divisor) -> index_t {
      return product >> 32 == 0 ? static_cast<unsigned>(product) / static_cast<unsigned>(divisor)
                                : product / divisor;
    };
    scan_range<4>(
        block, 0, count, index_t{0},
        [&] GPUML_INLINE_LAMBDA(index_t i) { return count_of(change_of(static_cast<int>(i))); },
        [&] GPUML_INLINE_LAMBDA(index_t i, index_t /*own*/, index_t before) {
          const double change = change_of(static_cast<int>(i));
          if (change == 0) return;
          const bool up = change > 0;
          const index_t rank = up ? before & (one_fall - 1) : before >> 32;
          const index_t others =
              scaled(up ? rank * falls + rises - 1 : rank * rises + falls, up ? rises : falls);
          write_change(rank + (up ? others : lesser(others, rises)), rows[i], change);
        });
    for (index_t i = rises + falls + block.lane; i < round_up(rises + falls, weight_granule); i += block.size)
      write_change(i, 0, 0);
    return {static_cast<int>(rises + falls), block.sum(squares)};
  }

  /// Sets the task that applies `count` of the listed changes. One thread calls it.
  GPUML_INLINE void order_update(const solver_batch& batch, int first, int count) const {
    batch.update_tasks[id] = {.rows = {arrays.active_rows, 0, count > 0 ? status.active : 0},
                              .vectors = {arrays.changed_rows + first, 0, count},
                              .weights = arrays.changes + first,
                              .float_weights = arrays.float_changes + first,
                              .weight_stride = 0,
                              .columns = 1,
                              .sums = arrays.sums,
                              .sum_stride = status.active};
  }

 private:
  GPUML_INLINE void write_change(index_t place, int row, double change) const {
    arrays.changed_rows[place] = row;
    arrays.changes[place] = change;
    arrays.float_changes[place] = static_cast<float>(change);
  }
};

/// Orders floats as signed integers.
GPUML_INLINE int order_key(float value) {
  const int bits = bit_cast<int>(value);
  return bits ^ (bits >> 31 & 0x7fff'ffff);
}

/// Keeps a double's whole range, and twenty bits of its precision.
GPUML_INLINE int order_key(double value) {
  const auto bits = static_cast<int>(bit_cast<std::int64_t>(value) >> 32);
  return bits ^ (bits >> 31 & 0x7fff'ffff);
}

inline constexpr int no_key = -0x7fff'ffff - 1;

}  // namespace gpuml::svm::detail
