// What a set of rows looks like, and how to store it.
#pragma once

#include <gpuml/core/detail/first_fault.hpp>

#include <gpuml/svm/detail/tiles/cpu_tiles.hpp>
#include <gpuml/svm/detail/tiles/format.hpp>
#include <gpuml/svm/detail/tiles/pair_sums.hpp>

#include <array>
#include <cmath>
#include <vector>

namespace gpuml::svm::detail {

/// Raises a maximum of doubles that starts as zero bytes, by keys that order as the doubles do.
class running_maximum {
 public:
  GPUML_INLINE void raise(double value) {
    const auto bits = bit_cast<counter>(value);
    atomic_max(&key_, bits >= sign ? ~bits : bits | sign);
  }

  [[nodiscard]] double get() const { return bit_cast<double>(key_ >= sign ? key_ ^ sign : ~key_); }

 private:
  static constexpr counter sign = counter{1} << 63U;
  counter key_ = 0;
};

struct row_statistics {
  counter nonzeros = 0;
  counter has_fractions = 0;  ///< Some value is neither 0 nor 1.
  counter fault = 0;
  running_maximum squared_norm{};
};

/// An item is a run of unscaled rows, so that few meet at the totals.
template <class Layout>
struct gather_statistics {
  typed_rows<Layout> source;
  index_t rows;
  row_statistics* totals;
  index_t run = 1 + lesser<index_t>(rows / 32768, 63);

  [[nodiscard]] index_t items() const { return ceil_div(rows, run); }

  template <class Lanes>
  GPUML_INLINE void operator()(index_t item, const Lanes& lanes) const {
    index_t nonzeros = 0;
    int fractions = 0;
    double longest = 0;
    GPUML_ROLLED
    for (index_t row = item * run; row < lesser(rows, (item + 1) * run); ++row) {
      const auto features = source[row];
      double norm = 0;
      features.raw().for_each(lanes.lane, lanes.size,
                              [&] GPUML_INLINE_LAMBDA(index_t /*column*/, double value, int /*chain*/) {
                                norm += value * value;
                                nonzeros += value != 0 ? 1 : 0;
                                fractions |= value != 0 && value != 1 ? 1 : 0;
                              });
      norm = lanes.sum(norm);
      longest = greater(longest, norm);
      // A dense row shows any fault in its norm.
      const row_status status =
          features.raw().sparse() || !is_finite(norm) ? inspect_row(features, lanes) : row_status::ok;
      if (status != row_status::ok && lanes.lane == 0) first_fault::record(&totals->fault, row, status);
    }
    nonzeros = lanes.sum(nonzeros);
    fractions = lanes.max(fractions);
    if (lanes.lane != 0) return;
    atomic_add(&totals->nonzeros, nonzeros);
    atomic_max(&totals->has_fractions, fractions);
    totals->squared_norm.raise(longest);
  }
};

/// Bits, sparse, or f64 standing for all of the dense formats. If the rows may be CSR, memory follows the
/// non-zeros.
template <class Policies>
tile_path storage_for(const row_statistics& totals, index_t rows, index_t features,
                      double dense_limit = tuning::dense_cells_per_nonzero) {
  const double cells_per_nonzero =
      static_cast<double>(rows) * static_cast<double>(features) / static_cast<double>(totals.nonzeros + 1);
  const bool bits_pay =
      features <= tuning::bit_features || cells_per_nonzero <= tuning::bit_cells_per_nonzero;
  if (Policies::uses_bits && totals.has_fractions == 0 && (bits_pay || !Policies::uses_sparse))
    return tile_path::bits;
  const bool dense_pays = features <= tuning::dense_features || cells_per_nonzero <= dense_limit;
  return dense_pays || !Policies::uses_sparse ? tile_path::f64 : tile_path::sparse;
}

inline constexpr index_t centre_sample_rows = 1024;

/// Each column's mean over a sample of the rows: any point inside the data will do as a centre.
template <class Layout>
struct find_centre {
  typed_rows<Layout> source;
  index_t rows;
  double* centre;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t column, const Lanes& lanes) const {
    const index_t count = lesser(rows, index_t{centre_sample_rows});
    double sum = 0;
    for (index_t i = lanes.lane; i < count; i += lanes.size) sum += source[i * rows / count].at(column);
    sum = lanes.sum(sum);
    if (lanes.lane == 0) centre[column] = sum / static_cast<double>(count);
  }
};

struct spread {
  running_maximum reach;         ///< Of a feature, from the centre.
  running_maximum squared_norm;  ///< Of a row, about the centre.
  running_maximum highest;
  running_maximum minus_lowest;
};

template <class Layout>
struct find_spread {
  typed_rows<Layout> source;
  index_t features;
  const double* centre;
  spread* found;
  double* reaches = nullptr;  ///< Optional: one a row.

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    const auto values = source[row];
    double reach = 0;
    double norm = 0;
    double highest = -infinity();
    double lowest = infinity();
    for (index_t column = lanes.lane; column < features; column += lanes.size) {
      const double value = values.at(column);
      const double centred = value - centre[column];
      reach = greater(reach, math::abs(centred));
      norm += centred * centred;
      highest = greater(highest, value);
      lowest = lesser(lowest, value);
    }
    reach = lanes.max(reach);
    norm = lanes.sum(norm);
    highest = lanes.max(highest);
    const double minus_lowest = lanes.max(-lowest);
    if (lanes.lane != 0) return;
    if (reaches != nullptr) reaches[row] = reach;
    found->reach.raise(reach);
    found->squared_norm.raise(norm);
    found->highest.raise(highest);
    found->minus_lowest.raise(minus_lowest);
  }
};

/// 256 evenly spaced values, which one slice holds. Pixels and counts lie on such a grid.
struct byte_grid {
  double lowest = 0;
  double scale = 1;    ///< Points to a unit.
  double slack = 0.5;  ///< How far the features lie from the points, in steps.

  /// A grid that ends at the highest value, and one whose step is a power of two.
  static std::array<byte_grid, 2> candidates(const spread& found) {
    const double lowest = -found.minus_lowest.get();
    const double range = found.highest.get() - lowest;
    const double scale = range > 1e-15 && range < 1e15 ? 255 / range : 1;
    return {{{lowest, scale}, {lowest, std::ldexp(1., std::ilogb(scale))}}};
  }

  [[nodiscard]] double middle() const { return lowest + 128 / scale; }
};

template <class Layout>
struct find_slack {
  typed_rows<Layout> source;
  index_t features;
  byte_grid grids[2];
  running_maximum* found;  ///< One a grid.

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    const auto values = source[row];
    double slack[2] = {};
    for (index_t column = lanes.lane; column < features; column += lanes.size) {
      const double value = values.at(column);
      for (int i = 0; i < 2; ++i) {
        const double place = (value - grids[i].lowest) * grids[i].scale;
        slack[i] = greater(slack[i], math::abs(place - (place + 0x1.8p52 - 0x1.8p52)));
      }
    }
    for (int i = 0; i < 2; ++i) {
      const double most = lanes.max(slack[i]);
      if (lanes.lane == 0) found[i].raise(most);
    }
  }
};

/// What the choice of a dense format depends on.
struct data_extent {
  index_t features = 0;
  double reach = 0;
  double squared_norm = 0;
  double centre_norm = 0;
  byte_grid grid{};
  /// In the executor's memory: the centre, then the grid's middle, each `centre_length` long.
  const double* centres = nullptr;
};

inline index_t centre_length(index_t features) { return format_for(tile_path::slices, features).width(); }

/// Measures rows about a centre, and appends the grid's middle to that. `collect(results, pass)` must run
/// `pass(launcher, results, centre)` where the rows lie. Only tensor cores have a use for the grid.
template <class Layout, class Collect>
data_extent measure_rows(const row_source& source, index_t rows, index_t features,
                         std::vector<double>& centre, bool with_grid, const Collect& collect) {
  std::vector<spread> found(1);
  collect(found, [&](const auto& launcher, spread* out, const double* origin) {
    launcher.for_each_lane_group(rows, features / 8, find_spread<Layout>{source, features, origin, out});
  });
  data_extent extent{features, found[0].reach.get(), found[0].squared_norm.get()};
  for (const double value : centre) extent.centre_norm += value * value;
  extent.centre_norm = std::sqrt(extent.centre_norm);

  const auto grids = byte_grid::candidates(found[0]);
  extent.grid = grids[0];
  if (with_grid) {
    std::vector<running_maximum> slack(2);
    collect(slack, [&](const auto& launcher, running_maximum* out, const double* /*origin*/) {
      launcher.for_each_lane_group(rows, features / 8,
                                   find_slack<Layout>{source, features, {grids[0], grids[1]}, out});
    });
    // Other rows may be the same fractions rounded to float.
    extent.grid.slack = lesser(0.5, greater(2 * slack[0].get(), 1e-5));
    if (slack[1].get() == 0) extent.grid = {grids[1].lowest, grids[1].scale, 0};
  }
  centre.resize(centre_length(features) + features, extent.grid.middle());
  centre.resize(2 * centre_length(features));
  return extent;
}

/// The sparse engine forms distances from norms, which cancel when they are huge.
template <class Kernel>
tile_format sparse_format(const Kernel& kernel) {
  tile_format format = format_for(tile_path::sparse, 0);
  const double steep = kernel_traits<Kernel>::steepness_of(kernel).squared_per_distance;
  if (uses_distance(kernel) && steep > 0) format.norm_limit = 1e6 / steep;
  return format;
}

template <class Kernel>
std::vector<double> bit_table(const Kernel& kernel, const tile_format& format) {
  std::vector<double> table(format.table_size());
  for (std::size_t count = 0; count < table.size(); ++count) table[count] = static_cast<double>(count);
  finish_values(kernel, format.form, table.data(), static_cast<int>(table.size()));
  return table;
}

}  // namespace gpuml::svm::detail
