// The recommender's tuning constants. The GPU's were set on an H100 or H200, and each names the benchmark
// that it matters to. None of them changes a list.
#pragma once

#include <gpuml/core/config.hpp>

namespace gpuml::cf::detail::tuning {

// The fused product.

/// A multiprocessor's threads (cf/netflix, cf/top10).
inline constexpr int product_threads = 1024;
/// The loads that a lane has in flight, where registers allow (cf/netflix, cf/ml25m).
inline constexpr int loads_in_flight = 8;
/// A warp walks a list of so many entries by itself, and joins shorter ones (cf/netflix).
inline constexpr int long_list = 48;
/// A warp's task has about two to this power entries (cf/purchases-top10).
inline constexpr int task_entry_bits = 10;
/// How full a hash table may get, and what one entry in it costs in cells of a tile (cf/purchases).
inline constexpr int hash_eighths = 6;
inline constexpr int cells_per_hashed_entry = 6;
/// A team halves while its windows have so many of the eight grains (cf/ml25m), and its row would take at
/// most this part of the whole run (cf/ml10m).
inline constexpr int least_window_grains = 3;
inline constexpr float largest_row_share = 0.5;
/// A row with less work is not worth a second window (cf/top10).
inline constexpr index_t least_pruned_work = 32768;

// Building.

/// A batch lasts a fraction of a second, so that progress is reported. The CPU's work is a thread's
/// (cf/netflix).
inline constexpr index_t gpu_batch_work = index_t{1} << 38;
inline constexpr index_t cpu_batch_work = index_t{1} << 28;
inline constexpr index_t build_batch_bytes = 1_GiB;
/// A GPU's batch has a further part for each so many results (cf/purchases, cf/ml25m).
inline constexpr index_t least_part_results = 3'000'000;
inline constexpr index_t most_batch_parts = 6;
/// Each range of a paged build is a pass over every column (cf/netflix-256m).
inline constexpr index_t most_ranges = 64;
/// An item or a user with more ratings than this is indexed by a block, and any other by a warp or less
/// (cf/purchases, cf/ml25m).
inline constexpr index_t light_ratings = 1024;
inline constexpr index_t heavy_blocks = 2048;
/// Most runs are far shorter than the mean, so lanes for all of it would idle (cf/purchases-update).
inline constexpr index_t ratings_per_lane = 4;
/// A dense core's costs, in pairs of the sparse product: of a cell of its sums, a rating of a busy user, and
/// having one at all. The tensor cores do so many products in the time of a pair (cf/ml10m, cf/netflix).
inline constexpr double pairs_per_core_cell = 6;
inline constexpr double pairs_per_core_rating = 20;
inline constexpr double least_core_gain = 2e8;
inline constexpr double core_products_per_pair = 200;
/// There is none for less than this part of the rows, and no user or item in it has fewer ratings than these.
inline constexpr double least_core_share = 0.1;
inline constexpr int least_core_ratings = 64;
inline constexpr int most_core_items = 16384;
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
/// Among few rows of a wide catalogue, one with so much work is done a grain at a time (cf/purchases-update).
inline constexpr index_t most_parted_rows = 8192;
inline constexpr index_t least_parted_items = 50'000;
inline constexpr index_t least_parted_work = 100'000;

// Queries.

/// The lists of a batch, and their memory (cf/top10).
inline constexpr index_t gpu_batch_lists = index_t{1} << 16;
inline constexpr index_t cpu_batch_lists = index_t{1} << 12;
inline constexpr index_t query_batch_bytes = 128_MiB;
/// A batch marks every item's mentions if it has this many users, and one for every so many items (cf/top10).
inline constexpr index_t least_marked_users = 512;
inline constexpr index_t marked_items_per_user = 64;
/// The pairs of a chunk (cf/predict).
inline constexpr index_t gpu_chunk_pairs = index_t{1} << 19;
inline constexpr index_t cpu_chunk_pairs = index_t{1} << 16;

}  // namespace gpuml::cf::detail::tuning
