// The forests' tuning constants. The GPU's were set on an H100, and each names the benchmark that it matters
// to. None of them changes a model.
#pragma once

#include <gpuml/core/config.hpp>

namespace gpuml::forest::detail::tuning {

// Tables.

/// The table is dense while a non-zero costs no more cells than this. For CSR that makes it no larger, and
/// mostly empty dense rows are far quicker as sparse ones (forest/20ng-bagged, forest/fashion).
inline constexpr index_t csr_cells_per_nonzero = 4;
inline constexpr index_t dense_cells_per_nonzero = 24;
/// A sparse node reads columns once its rows are this many times their work, and never below so many rows
/// (forest/20ng-boosted, forest/reut90-boosted). Near the root few columns are empty, and three quarters of
/// that will do (forest/20ng-shallow).
inline constexpr index_t column_work_factor = 4;
inline constexpr int full_column_depth = 8;
inline constexpr index_t least_column_rows = 32;
/// A table is byte-coded from so many rows on, if that leaves at most so many quarters of it (forest/fashion,
/// forest/cover-extra).
inline constexpr index_t least_coded_rows = 4096;
inline constexpr index_t most_coded_quarters = 3;

// Growing.

/// A multiprocessor's threads. A few trees get them as one block, and many as smaller blocks
/// (forest/20ng-boosted, forest/fashion). Sparse nodes of many classes need the shared memory of a larger one
/// (forest/reut90-boosted).
inline constexpr int resident_threads = 1024;
inline constexpr int sparse_block_threads = 512;
inline constexpr int small_block_threads = 256;
inline constexpr index_t many_classes = 30;
inline constexpr index_t many_sparse_rows = 100'000;  ///< forest/documents
/// On text, a multiprocessor's one block does better with twice the registers a thread (forest/20ng-boosted).
inline constexpr int lone_text_threads = 512;
/// The small paths that a block posts at once (forest/20ng-boosted).
inline constexpr int most_held_paths = 8;
/// The eighths of the shared memory that hold scratch. The rest serves as cache (forest/20ng-bagged).
inline constexpr int scratch_eighths = 5;
/// What a block sorts at once in a small node (forest/cover-best).
inline constexpr int block_sort_items = 8192;
/// A candidate is counted, not sorted, while its bins have at most so many cells for each of its non-zeros
/// (forest/clusters-1m).
inline constexpr index_t cells_per_sorted_item = 16;
/// Before a sort, values are counted in bins of about so many rows, if that makes enough for the size of a
/// histogram. Candidates share the cells, unless that leaves fewer bins than usual (forest/cover-exact).
inline constexpr int coarse_bin_rows = 8;
inline constexpr int coarse_bins_per_squared_cell = 4;
inline constexpr int usual_coarse_bins = 256;
inline constexpr int most_coarse_bins = 1024;
/// Warps sweep sorted values once there is only one histogram for so many threads (sweep/forest).
inline constexpr int threads_per_swept_histogram = 2;
/// The largest dense nodes get teams of up to so many large blocks, while each has so many rows, and until
/// there are so many nodes for each of the usual blocks (forest/clusters-1m, forest/few-trees).
inline constexpr int most_team_blocks = 8;
inline constexpr int team_block_rows = 8192;
inline constexpr int nodes_per_block = 16;
/// A dense node of up to so many rows gets a warp, which sorts so many items at once, and does not offer the
/// smallest to other warps (forest/cover-extra, forest/cover-best).
inline constexpr int warp_rows = 512;
inline constexpr int warp_sorted_rows = 64;
inline constexpr int warp_sort_items = 1024;
inline constexpr int warp_own_rows = 32;
inline constexpr index_t warp_far_bytes = 48_KiB;
/// What a CPU thread's cache holds, and the largest node that it does not offer to the others.
inline constexpr index_t cpu_near_bytes = 256_KiB;
inline constexpr int cpu_own_rows = 256;
/// Enough trees, and their rows, to keep every block busy between two progress reports (forest/fashion).
inline constexpr index_t gpu_batch_trees = 256;
inline constexpr index_t gpu_batch_rows = index_t{1} << 27;
/// With teams, fewer fill the card, in less memory, and the host collects while more grow
/// (forest/clusters-1m).
inline constexpr index_t least_teamed_trees = 32;
inline constexpr index_t teamed_batch_rows = 34'000'000;
/// Small rounds are collected together, up to so many of them or of their nodes (forest/20ng-shallow).
inline constexpr index_t gpu_batch_rounds = 16;
inline constexpr index_t gpu_batch_nodes = index_t{1} << 18;

// Paging.

/// The page gets this many bytes for each one that the trees get: the larger it is, the fewer the steps
/// (forest/fashion-128m).
inline constexpr index_t page_bytes_per_tree_byte = 3;
inline constexpr index_t most_page_bytes = 64_GiB;

// Prediction.

/// The votes of a chunk, where a row counts as at least so many classes (forest/predict).
inline constexpr index_t gpu_vote_bytes = 64_MiB;
inline constexpr index_t cpu_vote_bytes = 8_MiB;
inline constexpr index_t gpu_least_votes = 8;
inline constexpr index_t cpu_least_votes = 64;
/// From so many dense rows on, a GPU takes tiles of them through the first levels of the trees in shared
/// memory (forest/predict-shallow, forest/predict-deep).
inline constexpr index_t least_tiled_rows = 16384;
inline constexpr int tile_threads = 512;
inline constexpr int least_tile_rows = 64;
inline constexpr int top_depth = 8;
/// A lane passes up to so many groups of four nodes whose features a sparse row lacks, before the lanes that
/// have found one go on (forest/predict).
inline constexpr int loads_per_skip = 8;
/// A CPU takes a chunk through as many trees at a time as stay in its cache.
inline constexpr index_t cpu_cached_nodes = 65536;

}  // namespace gpuml::forest::detail::tuning
