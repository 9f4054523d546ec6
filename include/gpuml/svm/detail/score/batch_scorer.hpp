// Scores one batch of rows that the executor can reach. With a resident model it only queues work.
#pragma once

#include <gpuml/svm/detail/score/direct.hpp>
#include <gpuml/svm/detail/score/vector_store.hpp>
#include <gpuml/svm/detail/tiles/cpu_tiles.hpp>

namespace gpuml::svm::detail {

/// The passes that a batch takes. Each lists the rows that it could not hold or settle for the next, and the
/// last is exact. What even that cannot hold is computed directly.
struct route {
  static constexpr int most_passes = 4;
  std::vector<tile_pass> passes;

  /// Of the widest packed row.
  [[nodiscard]] int units() const {
    int most = 0;
    for (const tile_pass& pass : passes) most = greater(most, pass.format.units);
    return most;
  }
};

struct batch_scratch {
  tile_operand packed;
  double* sums;
  double* pairs;
  unsigned* votes;
  std::uint8_t* states;
  int* lists[2];
  counter* list_sizes;
};

/// The sizes that a batch's scratch and its jobs depend on.
struct batch_shape {
  int groups = 1;
  int columns = 1;
  int max_splits = 1;
  int busy_rows = 1;
  int direct_blocks = 1;
  index_t pair_scratch = 0;  ///< A row.
  index_t tallies = 0;       ///< A row.

  [[nodiscard]] index_t row_bytes(int units) const {
    return sizeof(unit) * units + 17 + sizeof(double) * (index_t{groups} * columns + pair_scratch) +
           sizeof(unsigned) * tallies;
  }

  /// Scratch for any batch of up to `rows` rows of `units` units.
  batch_scratch take_scratch(arena& space, index_t rows, int units) const {
    const index_t parts = greater(rows * groups, lesser<index_t>(rows * groups * max_splits, busy_rows));
    return {tile_operand::take(space, units, rows),  space.take<double>(parts * columns),
            space.take<double>(rows * pair_scratch), space.take<unsigned>(rows * tallies),
            space.take<std::uint8_t>(rows),          {space.take<int>(rows), space.take<int>(rows)},
            space.take<counter>(route::most_passes)};
  }

  [[nodiscard]] index_t scratch_bytes(index_t rows, int units) const {
    return measured([&](arena& space) { take_scratch(space, rows, units); });
  }
};

inline namespace GPUML_ABI {

template <class Executor, class Policies>
class batch_scorer {
  using model_kernel = typename Policies::kernel;
  using row_layout = typename Policies::layout;
  using launcher_type = launcher_t<Executor>;

 public:
  batch_scorer(const launcher_type& launcher, const model_arrays<model_kernel>& model,
               const vector_store<Executor, Policies>& store, const batch_shape& shape,
               const batch_outputs& out, const batch_scratch& scratch)
      : launcher_(launcher), model_(model), store_(store), shape_(shape), out_(out), scratch_(scratch) {}

  /// With no `way`, every row is computed directly.
  void score(const route* way, row_source source) const {
    row_count count{source.matrix.rows};
    if (model_.collapsed) return score_linear(source, count);
    if constexpr (Policies::uses_tiles) {
      if (way != nullptr) launcher_.zero(scratch_.list_sizes, route::most_passes * sizeof(counter));
      for (int i = 0; way != nullptr && i < std::ssize(way->passes); ++i) {
        const row_list unsettled{scratch_.lists[i % 2], scratch_.list_sizes + i};
        score_tiles<row_layout>(way->passes[i], way->passes.back(), source, count, unsettled);
        source.order = unsettled.rows;
        count = size_of_list(unsettled, count.most);
        if (count.most == 0) return;
      }
      score_directly(source, count);
    }
  }

  /// Outliers take the exact format, whatever the pass's.
  template <class Layout>
  void score_tiles(const tile_pass& pass, const tile_pass& exact, const row_source& source,
                   const row_count& count, const row_list& unsettled) const {
    sum_job job = job_for(count, shape_.busy_rows);
    job.keeps_floats = keeps_floats(pass.format);
    tile_operand rows = scratch_.packed;
    rows.source = source;
    const auto add_sums = [&](vector_kind kind, const tile_pass& own) {
      store_.for_each(launcher_, kind, &own, [&](const model_piece& piece, const tile_operand& vectors) {
        run_tiles<Policies>(launcher_, tile_inputs<model_kernel>{model_.kernel, own.format, rows, vectors},
                            job.over(piece));
      });
    };
    pack<Policies, Layout>(launcher_, model_.kernel, pass.format, source, count, rows, scratch_.states);
    add_sums(vector_kind::inliers, pass);
    if (store_.has_outliers() && pass.format.is_rounded())
      pack<Policies, Layout>(launcher_, model_.kernel, exact.format, source, count, rows);
    add_sums(vector_kind::outliers, exact);
    decide(job, source.order, unsettled, pass.margin);
  }

 private:
  [[nodiscard]] sum_job job_for(const row_count& count, int busy_rows) const {
    return sum_job{{shape_.groups, shape_.columns}, count, shape_.max_splits, busy_rows, scratch_.sums}
        .with_rows(count.most);
  }

  /// Many small classes are bound by the traffic of their sums, which a few tiles' floats lose little in.
  [[nodiscard]] bool keeps_floats(const tile_format& format) const {
    return format.is_split() && format.epilogue == epilogue_type::floats &&
           shape_.columns >= least_split_columns && shape_.max_splits <= tuning::float_sum_splits &&
           store_.is_resident() && !store_.has_outliers();
  }

  /// The host reads it where it is waiting anyway.
  [[nodiscard]] row_count size_of_list(const row_list& list, index_t most) const {
    if (launcher_type::is_gpu && store_.is_resident()) return {most, list.count};
    counter size = 0;
    launcher_.copy(&size, list.count, sizeof(size));
    return {static_cast<index_t>(size)};
  }

  void score_linear(const row_source& source, const row_count& count) const {
    const sum_job job = job_for(count, 1);
    const matrix_view& rows = source.matrix;
    const index_t length = rows.layout == layout::csr ? rows.entries / rows.rows : rows.columns;
    const auto apply = [&](const model_piece& piece, const tile_operand& /*packed*/) {
      launcher_.for_each_lane_group(
          rows.rows, length / 4,
          apply_weights<row_layout>{piece.vectors, piece.first, source, job, scratch_.states});
    };
    // With one class there are no weights, but the rows must still be checked.
    if (shape_.columns == 0) apply({}, {});
    store_.for_each(launcher_, vector_kind::inliers, nullptr, apply);
    decide(job, nullptr, {}, 0);
  }

  void score_directly(const row_source& source, const row_count& count) const {
    // Each row and part is a block, and a single wave of them is quickest.
    const sum_job job = job_for(count, lesser(shape_.busy_rows, shape_.direct_blocks));
    for (const vector_kind kind : {vector_kind::inliers, vector_kind::outliers}) {
      store_.for_each(
          launcher_, kind, nullptr, [&](const model_piece& piece, const tile_operand& /*packed*/) {
            run_direct(launcher_, direct_pass<model_kernel, row_layout>{model_.kernel, piece.vectors, source,
                                                                        job.over(piece), scratch_.states});
          });
    }
    decide(job, source.order, {}, 0);
  }

  void decide(const sum_job& job, const int* ids, const row_list& unsettled, double margin) const {
    const pass_results results{model_.rule,    job,  ids,       scratch_.states, scratch_.votes,
                               scratch_.pairs, out_, unsettled, margin};
    if (shape_.tallies > 0) {
      const count_votes votes{results};
      launcher_.zero(scratch_.votes, job.count.most * shape_.tallies * sizeof(unsigned));
      launcher_.for_each(votes.launched(), votes,
                         index_t{8} * job.splits * count_votes::run * count_votes::run);
    }
    launcher_.for_each(job.count.launched(), decide_rows{results},
                       8 * (job.splits + shape_.tallies + shape_.pair_scratch + 4));
  }

  const launcher_type& launcher_;
  const model_arrays<model_kernel>& model_;
  const vector_store<Executor, Policies>& store_;
  const batch_shape& shape_;
  batch_outputs out_;
  batch_scratch scratch_;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::svm::detail
