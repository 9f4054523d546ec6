// Checks the training rows, and finds the columns that hold a non-zero and each category's levels.
#pragma once

#include <gpuml/core/detail/first_fault.hpp>
#include <gpuml/forest/detail/table/survey.hpp>
#include <gpuml/forest/detail/tree/tables.hpp>

#include <algorithm>

namespace gpuml::forest::detail {

struct row_totals {
  counter nonzeros = 0;
  counter active_nonzeros = 0;  ///< In the rows that have a weight.
  counter row_packets = 0;      ///< What the rows would take in a sparse table, at most.
  counter has_missing = 0;
  counter fault = 0;
};

struct row_statistics {
  row_totals totals;
  std::vector<int> columns;  ///< Each feature's.
  /// Each feature's highest level plus one, or 0 if it holds numbers. Empty if they all do.
  std::vector<int> levels;

  [[nodiscard]] int levels_of(index_t feature) const { return levels.empty() ? 0 : levels[feature]; }
};

template <class Layout>
struct gather_statistics {
  /// Rows share one update of the totals.
  static constexpr index_t rows_per_item = 8;

  typed_matrix<Layout> rows;
  const double* weights;  ///< Optional. A row of weight 0 adds no feature.
  unsigned* used;
  row_totals* totals;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t item, const Lanes& lanes) const {
    row_totals mine;
    for (index_t row = item * rows_per_item; row < lesser(rows.rows, (item + 1) * rows_per_item); ++row) {
      const bool active = weights == nullptr || weights[row] > 0;
      const int count = lanes.sum(nonzeros_of(row, active, lanes));
      mine.nonzeros += count;
      mine.active_nonzeros += active ? count : 0;
      mine.row_packets += ceil_div(count, entry_packet::size);
    }
    if (lanes.lane != 0) return;
    atomic_add(&totals->nonzeros, mine.nonzeros);
    atomic_add(&totals->row_packets, mine.row_packets);
    if (weights != nullptr) atomic_add(&totals->active_nonzeros, mine.active_nonzeros);
  }

  template <class Lanes>
  GPUML_INLINE int nonzeros_of(index_t row, bool active, const Lanes& lanes) const {
    const auto reader = rows.row(row);
    if (const row_status status = reader.inspect(lanes.lane, lanes.size, true); status != row_status::ok) {
      first_fault::record(&totals->fault, row, status);
      return 0;
    }
    int nonzeros = 0;
    for (index_t entry = lanes.lane; entry < reader.size(); entry += lanes.size) {
      const auto value = static_cast<float>(reader.value(entry));
      const bool held = value != 0;
      if (is_missing(value)) {
        if (active) atomic_max(&totals->has_missing, 1);
      } else if (!is_finite(value)) {
        first_fault::record(&totals->fault, row, row_status::too_large);
      }
      nonzeros += held ? 1 : 0;
      const auto column = static_cast<unsigned>(reader.column(entry));
      // `held` comes second, since a CPU cannot predict it.
      const unsigned known = cached_load(used + column / 32);
      if ((known >> column % 32 & 1U) == 0 && held && active) atomic_set_bit(used, column);
    }
    return nonzeros;
  }
};

struct category_facts {
  counter highest = 0;
  counter fault = 0;
};

template <class Layout>
struct find_levels {
  typed_matrix<Layout> rows;
  const index_t* columns;
  index_t count;
  category_facts* facts;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    const auto reader = rows.row(row);
    for (index_t i = lanes.lane; i < count; i += lanes.size) {
      const auto value = static_cast<float>(reader.at(columns[i]));
      if (is_level(value)) {
        atomic_max(&facts[i].highest, static_cast<counter>(value));
      } else if (!is_missing(value)) {
        atomic_max(&facts[i].fault, ~static_cast<counter>(row));
      }
    }
  }
};

inline namespace GPUML_ABI {

template <class Layout, class Executor>
void note_levels(const Executor& executor, const matrix_view& rows, const std::vector<index_t>& categorical,
                 row_statistics& found) {
  const index_t count = std::ssize(categorical);
  std::vector<category_facts> facts(count);
  const auto pass = [&](const auto& launcher, const index_t* columns, category_facts* into) {
    launcher.for_each_lane_group(rows.rows, count, find_levels<Layout>{rows, columns, count, into});
  };
  survey<Layout>(executor, rows, pass, categorical, facts);
  for (index_t i = 0; i < count; ++i) {
    if (facts[i].fault != 0) {
      throw row_error{static_cast<index_t>(~facts[i].fault),
                      concat("holds no level in the categorical column ", categorical[i],
                             ": levels are whole numbers from 0 to 2^24 - 1, and NaN is a missing one")
                          .c_str()};
    }
    const auto place = std::ranges::lower_bound(found.columns, categorical[i]);
    if (place == found.columns.end() || *place != categorical[i]) continue;
    found.levels.resize(found.columns.size());
    found.levels[place - found.columns.begin()] = static_cast<int>(facts[i].highest) + 1;
  }
}

/// `weights` is empty, or has one a row.
template <class Layout, class Executor>
row_statistics statistics_of(const Executor& executor, const matrix_view& rows,
                             const std::vector<double>& weights, const std::vector<index_t>& categorical) {
  const trace_range<Executor> range{"row statistics"};
  using gather = gather_statistics<Layout>;
  std::vector<unsigned> used(ceil_div(rows.columns, 32));
  std::vector<row_totals> totals(1);
  const auto pass = [&](const auto& launcher, const double* row_weights, unsigned* bits, row_totals* sums) {
    launcher.for_each_lane_group(ceil_div(rows.rows, gather::rows_per_item),
                                 mean_row_length(rows) * gather::rows_per_item,
                                 gather{rows, row_weights, bits, sums});
  };
  survey<Layout>(executor, rows, pass, weights, used, totals);
  first_fault::throw_if_set(totals[0].fault);

  row_statistics found{totals[0], {}, {}};
  if (weights.empty()) found.totals.active_nonzeros = found.totals.nonzeros;
  for (index_t word = 0; word < std::ssize(used); ++word) {
    for (unsigned bits = used[word]; bits != 0; bits &= bits - 1)
      found.columns.push_back(static_cast<int>(32 * word + lowest_one(bits)));
  }
  if (!categorical.empty()) note_levels<Layout>(executor, rows, categorical, found);
  return found;
}

}  // namespace GPUML_ABI
}  // namespace gpuml::forest::detail
