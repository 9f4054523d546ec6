// Training rows packed as an operand of the tile engine, and the choice of their format.
#pragma once

#include <gpuml/svm/detail/tiles/cpu_tiles.hpp>
#include <gpuml/svm/detail/tiles/ladder.hpp>
#include <gpuml/svm/detail/tiles/pack.hpp>
#include <gpuml/svm/detail/tiles/postings.hpp>
#include <gpuml/svm/detail/train/training_rows.hpp>

namespace gpuml::svm::detail::inline GPUML_ABI {

struct chosen_format {
  tile_format format;
  double value_error = 0;  ///< As `ladder::value_error`, but for a typical pair of rows.
};

struct value_tolerance {
  double most;
  double if_cheap = most;  ///< For slices and wide halves, whose next finer rung costs little more.
};

/// The quickest format for the rows whose kernel values are within `tolerance`, or as near as double comes.
template <class Executor, class Policies>
chosen_format choose_format(training_rows<Executor, Policies>& rows,
                            [[maybe_unused]] const typename Policies::kernel& kernel,
                            [[maybe_unused]] precision accuracy, [[maybe_unused]] value_tolerance tolerance) {
  const index_t features = rows.view().columns;
  const tile_path storage = storage_for<Policies>(rows.totals(), rows.view().rows, features);
  if constexpr (Policies::uses_reals) {
    if (storage == tile_path::f64) {
      const ladder<Policies> choices{launcher_t<Executor>{rows.executor()}.properties(), kernel,
                                     rows.extent()};
      for (const rung& each : choices.rungs(accuracy)) {
        // Rows on a grid are not centred, so floats would round their sums too coarsely.
        if (each.needs_grid() && each.format.epilogue == epilogue_type::floats && accuracy != precision::fast)
          continue;
        const bool can_be_finer = each.format.is_split() &&
                                  (each.format.path != tile_path::halves || features > tuning::half_features);
        const double allowed = can_be_finer ? tolerance.if_cheap : tolerance.most;
        if (!(choices.value_error(each.error) <= allowed) && each.format.path != tile_path::f64) continue;
        rounding_model typical = each.error;
        typical.of_sum /= 3;  // few pairs are both among the longest rows and near each other
        return {each.format, choices.value_error(typical)};
      }
    }
  }
  return {format_for(storage, features)};
}

template <class Executor, class Policies>
class packed_rows {
  using job_kernel = typename Policies::kernel;

 public:
  packed_rows() = default;

  /// Sparse rows are indexed, and so can be the engine's vectors but not its rows.
  packed_rows(training_rows<Executor, Policies>& rows, const job_kernel& kernel, const tile_format& format,
              const row_ids& ids)
      : memory_(rows.executor(), tile_operand::bytes(format.units, ids.count)) {
    arena space{memory_.data()};
    operand_ = tile_operand::take(space, format.units, ids.count);
    const launcher_t<Executor> launcher{rows.executor()};
    const index_t norm_bytes = format.path == tile_path::bits ? 4 : 8;
    rows.stream(ids, {}, [&](const row_run& run) {
      pack<Policies>(launcher, kernel, format, run.source, {run.count},
                     {.data = operand_.data + run.first * format.units,
                      .norms = operand_.norms_as<char>() + run.first * norm_bytes});
    });
    if constexpr (Policies::uses_sparse) {
      if (format.path != tile_path::sparse) return;
      const postings inverted{gather_nonzeros({.matrix = rows.on_host(), .order = ids.host}, ids.count)};
      keys_ = {rows.executor(), inverted.keys};
      values_ = {rows.executor(), inverted.values};
      operand_.index = {keys_.data(), values_.data(), keys_.size()};
    }
  }

  static index_t bytes(const tile_format& format, index_t rows, index_t nonzeros) {
    return tile_operand::bytes(format.units, rows) +
           (format.path == tile_path::sparse ? 2 * footprint<double>(nonzeros) : 0);
  }

  [[nodiscard]] const tile_operand& operand() const { return operand_; }

 private:
  buffer<std::byte> memory_;
  buffer<index_t> keys_;
  buffer<double> values_;
  tile_operand operand_;
};

}  // namespace gpuml::svm::detail::inline GPUML_ABI
