// Divides a job's share of the budget: how many trees grow, and wait for the host, at once.
#pragma once

#include <gpuml/forest/detail/ensemble/boosting.hpp>
#include <gpuml/forest/detail/paging/paged_source.hpp>
#include <gpuml/forest/detail/tree/levels.hpp>

namespace gpuml::forest::detail {

/// A training job, whatever its policies.
struct job_shape {
  index_t rows;
  index_t active_rows;
  index_t features;
  index_t classes;      ///< 0 for regression.
  index_t trees;        ///< In all.
  index_t round_trees;  ///< Boosting: in a round. Otherwise 0.
  int max_depth;
  bool bootstrap;
  bool weighted;
  bool out_of_bag;
  bool sorts;
  bool has_stages = false;
  index_t level_cells = 0;   ///< Of all categories.
  index_t set_capacity = 0;  ///< The most words that a tree's stored sets can take.

  [[nodiscard]] bool boosts() const { return round_trees > 0; }

  [[nodiscard]] tree_start largest_tree() const {
    return {2 * most_leaves() - 1,
            (classes > 1 ? lesser(active_rows, most_leaves() * classes) : 0) + set_capacity};
  }

  [[nodiscard]] index_t most_leaves() const {
    return lesser(active_rows, index_t{1} << lesser(max_depth, 31));
  }

  /// Makes room for the categories. Returns where each feature's level cells start, and the end.
  std::vector<int> add_levels(const row_statistics& found) {
    std::vector<int> starts(found.levels.empty() ? 0 : 1);
    index_t words = 0;
    index_t large = 0;
    for (const int levels : found.levels) {
      level_cells += levels > 0 ? level_table::cells_for(levels) : 0;
      require(level_cells < index_t{1} << 30, "the categories must have fewer than 2^30 levels in all");
      starts.push_back(static_cast<int>(level_cells));
      words = greater(words, ceil_div(levels, 32));
      large += levels > branch::inline_levels ? 1 : 0;
    }
    // A set has no more words than rows. It is the smaller child's, which a row is in once for each doubling,
    // unless the missing values go there, which leaves the other child without any in that category.
    const index_t for_each_row = 2 + bit_length(words) + (found.totals.has_missing != 0 ? large : 0);
    set_capacity = large == 0 ? 0 : lesser(most_leaves() * (1 + words), active_rows * for_each_row);
    require(largest_tree().share <= std::numeric_limits<int>::max(),
            "there are too many rows for categories of so many levels; limit the depth");
    return starts;
  }
};

struct memory_plan {
  index_t concurrent_trees = 1;  ///< Grown at once.
  index_t batch_trees = 1;       ///< Collected at once. Whole rounds.
  int batches = 1;               ///< With two, the executor works while the host collects.
  index_t blocks = 1;
  index_t scratch_bytes = 0;  ///< A block's.
};

/// The arrays that a job keeps in the executor's memory, other than its table.
struct job_arrays {
  int* stopped;
  growth_watch* watch;
  int* level_starts;
  int* labels;
  double* values;
  unsigned* counts;  ///< A bootstrap's for each tree of a round, or the weights that all trees share.
  row_weights weights;
  std::byte* scan_scratch;
  int* leaves;
  verdict* tree_verdicts;
  verdict* verdicts;
  bool* mostly_wrong;
  double* votes;
  detail::growing_trees growing;
  std::byte* block_scratch;
  finished_batch batches[2];

  static job_arrays lay_out(arena& space, const job_shape& job, const memory_plan& plan) {
    const index_t round_trees = job.boosts() ? job.round_trees : plan.concurrent_trees;
    const bool draws_by_weight = job.boosts() || (job.bootstrap && job.weighted);
    const auto per_row = [&]<class T>(T*& array, index_t count) {
      array = count > 0 ? space.take<T>(count * job.rows) : nullptr;
    };
    job_arrays laid{};
    laid.stopped = space.take<int>(1);
    laid.watch = space.take<growth_watch>(1);
    laid.level_starts = space.take<int>(job.level_cells > 0 ? job.features + 1 : 0);
    per_row(laid.labels, job.classes > 0 ? 1 : 0);
    per_row(laid.values, job.classes > 0 ? 0 : 1);
    per_row(laid.counts, job.bootstrap ? round_trees : 1);
    per_row(laid.weights.values, draws_by_weight ? 1 : 0);
    laid.weights.cumulative = {draws_by_weight ? space.take<index_t>(job.rows + 1) : nullptr, job.rows,
                               job.active_rows};
    laid.scan_scratch = space.take<std::byte>(draws_by_weight ? scan_scratch_bytes(job.rows + 1) : 0);
    per_row(laid.leaves, job.boosts() || job.out_of_bag ? round_trees : 0);
    per_row(laid.tree_verdicts, job.round_trees);
    per_row(laid.verdicts, job.boosts() ? 1 : 0);
    per_row(laid.mostly_wrong, job.boosts() ? 1 : 0);
    per_row(laid.votes, job.out_of_bag ? greater<index_t>(job.classes, 1) + 1 : 0);
    laid.growing = growing_trees::lay_out(space, plan.concurrent_trees,
                                          {job.active_rows, job.set_capacity, job.sorts, job.has_stages});
    laid.block_scratch = space.take<std::byte>(plan.blocks * plan.scratch_bytes);
    for (int i = 0; i < plan.batches; ++i)
      laid.batches[i] = finished_batch::lay_out(space, plan.batch_trees, job.largest_tree());
    return laid;
  }
};

inline index_t bytes_of(const job_shape& job, const memory_plan& plan) {
  return measured([&](arena& space) { job_arrays::lay_out(space, job, plan); });
}

/// The least that runs the job: one tree at a time, by one block.
inline memory_plan least_plan(const job_shape& job, index_t scratch_bytes) {
  return {.batch_trees = greater<index_t>(job.round_trees, 1), .scratch_bytes = scratch_bytes};
}

/// Grows `plan` towards `wish` within `room` bytes: blocks and trees together, and then the overlap.
inline memory_plan widest_plan(const job_shape& job, memory_plan plan, const memory_plan& wish,
                               index_t room) {
  const auto adopt = [&](memory_plan wider) {
    if (!job.boosts()) wider.batch_trees = wider.concurrent_trees;
    if (bytes_of(job, wider) > room) return false;
    plan = wider;
    return true;
  };
  const auto widen = [&](index_t memory_plan::* count, index_t step) {
    memory_plan wider = plan;
    wider.*count = lesser(wish.*count, plan.*count + step);
    return wider.*count > plan.*count && adopt(wider);
  };
  for (bool widened = true; widened;) {
    widened = widen(&memory_plan::blocks, plan.blocks);
    widened |= widen(&memory_plan::concurrent_trees, ceil_div(plan.concurrent_trees, 8));
  }
  memory_plan overlapped = plan;
  overlapped.batches = plan.batch_trees < job.trees ? wish.batches : 1;
  adopt(overlapped);
  while (job.boosts() && widen(&memory_plan::batch_trees, job.round_trees)) {
  }
  return plan;
}

}  // namespace gpuml::forest::detail
