// The recommender's tuning constants. The GPU's were set on an H100, and each names the benchmark that it
// matters to. None of them changes a list.
#pragma once

#include <gpuml/core/config.hpp>

namespace gpuml::cf::detail::tuning {

// The fused product.

/// A multiprocessor's threads, and the keys that a block keeps in shared memory (cf/netflix, cf/top10).
inline constexpr int product_threads = 1024;
inline constexpr int shared_keys = 2048;
/// Blocks share a multiprocessor until the largest row would take this part of the whole run (cf/ml10m).
inline constexpr double largest_row_share = 0.7;
/// The loads that a lane has in flight, where registers allow, and the longest list that a lane adds alone
/// (cf/netflix, cf/ml25m).
inline constexpr int loads_in_flight = 8;
inline constexpr int short_list = 4;

// Building.

/// A batch lasts a fraction of a second, so that progress is reported. The CPU's work is a thread's
/// (cf/netflix).
inline constexpr index_t gpu_batch_work = index_t{1} << 38;
inline constexpr index_t cpu_batch_work = index_t{1} << 28;
inline constexpr index_t build_batch_bytes = 1_GiB;
/// Each range of a paged build is a pass over every column (cf/netflix-256m).
inline constexpr index_t most_ranges = 64;
/// An item with more ratings than this is indexed by a block, and any other by a warp (cf/purchases).
inline constexpr index_t light_item_ratings = 1024;
/// The regressions that are gathered at once. Each such batch is a pass over its neighbours' rows
/// (cf/netflix-learned).
inline constexpr index_t gpu_system_bytes = 2_GiB;
inline constexpr index_t cpu_system_bytes = 512_MiB;
inline constexpr int ridge_threads = 256;

// Updating.

/// Lists are revised while they are this short, and at most one item in so many has changed. Otherwise all
/// are made anew (cf/purchases-update).
inline constexpr int longest_revised_list = 1024;
inline constexpr index_t items_per_revised_item = 4;

// Queries.

/// The lists of a batch, and their memory (cf/top10).
inline constexpr index_t gpu_batch_lists = index_t{1} << 16;
inline constexpr index_t cpu_batch_lists = index_t{1} << 12;
inline constexpr index_t query_batch_bytes = 128_MiB;
/// The pairs of a chunk (cf/predict).
inline constexpr index_t gpu_chunk_pairs = index_t{1} << 19;
inline constexpr index_t cpu_chunk_pairs = index_t{1} << 16;

}  // namespace gpuml::cf::detail::tuning
