// Scores one batch of rows that the executor can reach. It queues work, and neither allocates nor waits.
#pragma once

#include <gpuml/svm/detail/cpu_tiles.hpp>
#include <gpuml/svm/detail/direct.hpp>

namespace gpuml::svm::detail {

/// The support vectors packed for one tile path.
struct packed_model {
  tile_format format{};
  tile_operand vectors{};
  double margin = 0;  ///< A bound on the error of its decision values.
};

struct batch_scratch {
  tile_operand packed;
  double* sums;
  double* decisions;
  std::uint8_t* states;
  row_list unsettled;
};

template <class Kernel>
struct batch_scorer {
  model_arrays<Kernel> model;
  int first_index = 1;
  index_t largest_group = 0;
  index_t busy_rows = 1;  ///< Rows times parts that keep the executor busy.
  index_t direct_blocks = 1;

  [[nodiscard]] int max_splits() const {
    return static_cast<int>(greater<index_t>(1, ceil_div(largest_group, index_t{2} * weight_granule)));
  }

  [[nodiscard]] int splits_for(index_t rows, bool direct) const {
    // A direct pass gives each row a block, and is quickest as a single wave of them.
    const index_t wanted = direct ? lesser(busy_rows, direct_blocks) / (rows * model.table.groups)
                                  : ceil_div(busy_rows, rows * model.table.groups);
    return static_cast<int>(greater<index_t>(1, lesser<index_t>(max_splits(), wanted)));
  }

  /// Scratch for any batch of up to `rows` rows of `units` units.
  batch_scratch take_scratch(arena& space, index_t rows, int units) const {
    const index_t grouped = rows * model.table.groups;
    return {
        .packed = tile_operand::take(space, units, rows),
        .sums = space.take<double>(lesser(grouped * max_splits(), grouped + busy_rows) * model.table.columns),
        .decisions = space.take<double>(rows * decision_scratch(model.rule)),
        .states = space.take<std::uint8_t>(rows),
        .unsettled = {space.take<int>(rows), space.take<counter>(1)}};
  }

  [[nodiscard]] std::size_t scratch_bytes(index_t rows, int units) const {
    arena space;
    take_scratch(space, rows, units);
    return space.used();
  }

  /// Whether the tile paths' packing and launches would cost more than they save.
  template <class Queue>
  [[nodiscard]] bool is_small(const Queue& /*queue*/, index_t rows) const {
    const matrix_view& vectors = model.vectors;
    if (vectors.layout != layout::dense) return false;
    return Queue::is_gpu ? rows <= 512 && rows * vectors.rows * (vectors.columns + 24) <= index_t{1} << 25
                         : rows <= 2;
  }

  /// With no `path`, every row is computed directly.
  template <class Queue>
  void score(const Queue& queue, const packed_model* path, const matrix_view& rows, const batch_outputs& out,
             const batch_scratch& scratch) const {
    const row_source source{rows, column_shift(rows, first_index), model.scaling};
    const sum_job job{model.table, splits_for(rows.rows, path == nullptr), static_cast<int>(rows.rows),
                      scratch.sums};
    const index_t decision_cost = 8 * (job.parts() * index_t{job.table.columns} + 4);
    decide_rows decide{model.rule, job, scratch.decisions, scratch.states, out};

    if (model.collapsed) {
      const index_t length = rows.layout == layout::csr ? rows.entries / rows.rows : rows.columns;
      queue.for_each_group(rows.rows, length / 4, apply_weights{model.vectors, source, job, scratch.states});
      queue.for_each(rows.rows, decide, decision_cost);
      return;
    }
    if (path != nullptr) {
      tile_operand packed = scratch.packed;
      packed.source = source;
      queue.zero(scratch.unsettled.count, sizeof(counter));
      pack(queue, model.kernel, path->format, source, rows.rows, packed, scratch.states);
      run_tiles(queue, tile_inputs<Kernel>{model.kernel, path->format, packed, path->vectors}, job);
      decide_rows first_try = decide;
      first_try.unsettled = scratch.unsettled;
      first_try.margin = path->margin;
      queue.for_each(rows.rows, first_try, decision_cost);
      decide.only = scratch.unsettled;
    }
    run_direct(queue, direct_pass<Kernel>{model, source, job, scratch.states, decide.only});
    queue.for_each(rows.rows, decide, decision_cost);
  }
};

}  // namespace gpuml::svm::detail
