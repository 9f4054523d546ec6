// The SVMs' tuning constants. The GPU's were set on an H100, and each names the benchmark that it matters to.
#pragma once

#include <gpuml/core/config.hpp>

namespace gpuml::svm::detail::tuning {

// Storage.

/// 0/1 rows are packed as bits up to this width, or while a non-zero costs no more cells than this
/// (train/a9a).
inline constexpr index_t bit_features = 128;
inline constexpr double bit_cells_per_nonzero = 256;
/// Other rows are dense up to this width, or while a non-zero costs no more cells than this (train/20ng).
inline constexpr index_t dense_features = 64;
inline constexpr double dense_cells_per_nonzero = 16;
/// Tensor cores score sparser models quicker as dense, which is worth so many cells of memory (sweep/score).
inline constexpr double tensor_cells_per_nonzero = 160;
inline constexpr index_t tensor_cells = index_t{1} << 25;

// The ladder.

/// Up to this width, halves train about as fast as one slice would.
inline constexpr index_t half_features = 64;
/// Longer sums of slices could overflow.
inline constexpr index_t sliced_features = 32'000;
/// How much further than the data the slices reach: far if the accuracy allows, and otherwise a little.
inline constexpr double headrooms[] = {3, 1.1};
/// The tensor engine's blocks each take many items, but more than one wave lets the card balance them.
inline constexpr int tensor_waves = 4;

// Scoring.

/// A batch skips packing up to so many rows, and on a GPU so many terms (score/graph, score/one-row).
inline constexpr index_t gpu_direct_rows = 512;
inline constexpr index_t gpu_direct_terms = index_t{1} << 25;
inline constexpr index_t cpu_direct_rows = 2;
/// Scratch past this size gains nothing, which is why memory does not grow with the rows (score/fraud).
inline constexpr index_t gpu_scratch_bytes = 192_MiB;
inline constexpr index_t cpu_scratch_bytes = 16_MiB;
/// With many classes a GPU takes up to four times that, for chunks of this many rows (score/classes-100).
inline constexpr index_t gpu_chunk_rows = 8192;
/// Sums by class may stay floats while no class has more pairs of tiles than this (score/classes-100).
inline constexpr int float_sum_splits = 3;
/// A vector is an outlier if it reaches this many times as far as all but a twentieth do (score/outliers).
inline constexpr double outlier_reach = 4;
/// A streamed model's pieces take this part of the budget, up to the size of a transfer.
inline constexpr index_t pieces_per_budget = 16;
/// With smaller pieces a call would be nothing but launches.
inline constexpr index_t least_piece_bytes = 32_KiB;

// Training.

/// The working set. A CPU pays for every value of its block, where a GPU would otherwise idle (train/a9a).
inline constexpr int gpu_set_size = 1024;
inline constexpr int cpu_set_size = 128;
inline constexpr int least_set_size = 32;
/// The threads that search a set (train/a9a-hard).
inline constexpr int set_threads = 256;
/// A set is solved until its gap is up to this share of the problem's, since the variables outside it would
/// undo more (train/a9a-hard). Problems side by side wait for the slowest, so its steps are capped too.
inline constexpr double set_gap_share = 0.22;
inline constexpr int set_steps = 768;
/// The steps of a small set overshoot by this share, as in successive over-relaxation (train/waves).
inline constexpr double least_overshoot = 0.3;
/// The working set is picked from the best variable of each of this many buckets for each of its places.
inline constexpr int buckets_per_place = 4;
/// Rounds after the end cost a few empty launches, and each look at the status costs a pause (train/a9a).
inline constexpr int first_rounds = 6;
inline constexpr int most_rounds = 16;
/// A batch gets another stream for each so many problems (train/letter, train/a9a-grid).
inline constexpr int problems_per_stream = 16;
inline constexpr int most_streams = 8;
inline constexpr index_t gpu_batch_problems = 4096;
inline constexpr index_t batch_bytes = 2_GiB;
/// Problems wait for another method until there are this many.
inline constexpr index_t waiting_problems = 512;
/// A grid follows C on this many folds at once, if they are so many problems or have so many rows in all
/// (train/a9a-grid).
inline constexpr index_t chained_folds = 10;
inline constexpr index_t gpu_busy_problems = 256;
inline constexpr index_t gpu_busy_rows = 4'000'000;
/// Cross-validation with probabilities keeps about this many decision values of a fold at a time.
inline constexpr index_t held_out_values = 1 << 20;
/// The kernel values, times their cost, between two reports of progress: on a GPU, and for each CPU thread.
inline constexpr index_t gpu_work_per_look = index_t{1} << 37;
inline constexpr index_t cpu_work_per_look = index_t{1} << 28;

/// The relative error of the kernel values that updates use (train/cover).
inline constexpr double quick_error = 5e-5;
/// While C times the largest kernel value is below this, rounding values to float as LIBSVM does moves the
/// objective by under 1e-5 of itself.
inline constexpr double exact_bound_limit = 200;
/// A problem of so many variables starts from the solution for one in so many (train/waves).
inline constexpr int sampled_variables = 200'000;
inline constexpr int sample_stride = 16;
/// Momentum starts when each support vector has changed this often (train/a9a-hard), and grows to a limit.
/// Steps then overshoot by a share of it (train/hard).
inline constexpr int slow_changes = 12;
inline constexpr double most_momentum = 0.8;
inline constexpr double overshoot = 0.7;
/// Momentum is halved whenever this many epochs have not halved the gap (train/hard).
inline constexpr int patient_epochs = 24;

/// A sparse column is in the dense head if this share of a sample's rows has it (train/documents).
inline constexpr index_t head_sample_rows = 1024;
inline constexpr double tensor_head_share = 0.025;
inline constexpr double plain_head_share = 0.25;
inline constexpr index_t most_head_columns = 1024;
/// The largest cache of sparse rows' dot products (train/documents-20).
inline constexpr index_t gpu_cache_bytes = 24_GiB;
inline constexpr index_t cpu_cache_bytes = 1_GiB;
/// Problems run side by side while this share of their lines fits, since misses cost less than taking turns
/// (sweep/train).
inline constexpr double least_cached_share = 0.2;

/// Newton's system is factorised for up to this many features, and otherwise solved by conjugate gradients.
inline constexpr index_t factorised_features = 256;
/// Linear problems up to these sizes first get so many SMO steps a variable (sweep/train).
inline constexpr int narrow_smo_variables = 1024;
inline constexpr int wide_smo_variables = 8192;
inline constexpr index_t brief_steps = 8;
/// Up to this size, SMO takes Newton's solution on to LIBSVM's where the two differ.
inline constexpr int libsvm_variables = 4096;

/// The largest cache of Q rows that is not asked for.
inline constexpr index_t q_cache_bytes = 4_GiB;

}  // namespace gpuml::svm::detail::tuning
