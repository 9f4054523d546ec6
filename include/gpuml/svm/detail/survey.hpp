// What a set of rows looks like, and which tile formats suit it.
#pragma once

#include <gpuml/core/detail/first_fault.hpp>
#include <gpuml/core/precision.hpp>
#include <gpuml/svm/detail/cpu_tiles.hpp>
#include <gpuml/svm/detail/pair_sums.hpp>
#include <gpuml/svm/detail/tile_format.hpp>

#include <cmath>
#include <vector>

namespace gpuml::svm::detail {

struct census {
  counter nonzeros = 0;
  counter has_fractions = 0;  ///< Some value is neither 0 nor 1.
  counter fault = 0;
};

struct take_census {
  row_source source;
  census* totals;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    const feature_row features = source[row];
    int nonzeros = 0;
    int fractions = 0;
    for (index_t entry = lanes.lane; entry < features.size(); entry += lanes.size) {
      const double value = features.value(entry);
      nonzeros += value != 0 ? 1 : 0;
      fractions |= value != 0 && value != 1 ? 1 : 0;
    }
    nonzeros = lanes.sum(nonzeros);
    fractions = lanes.max(fractions);
    const row_status status = inspect_row(features, lanes);
    if (lanes.lane != 0) return;
    atomic_add(&totals->nonzeros, nonzeros);
    atomic_max(&totals->has_fractions, fractions);
    if (status != row_status::ok) first_fault::record(&totals->fault, row, status);
  }
};

/// Bits, sparse, or f64 standing for all of the dense formats. Memory always follows the non-zeros.
template <class Kernel>
tile_path storage_for(const census& totals, index_t rows, index_t features) {
  const double cells_per_nonzero =
      static_cast<double>(rows) * static_cast<double>(features) / static_cast<double>(totals.nonzeros + 1);
  if (has_product_form<Kernel> && totals.has_fractions == 0 &&
      (features <= 128 || cells_per_nonzero <= 256)) {
    return tile_path::bits;
  }
  return features <= 64 || cells_per_nonzero <= 16 ? tile_path::f64 : tile_path::sparse;
}

/// Each column's mean over a sample of the rows: any point inside the data will do as a centre.
struct find_centre {
  static constexpr index_t sample_rows = 1024;

  row_source source;
  index_t rows;
  double* centre;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t column, const Lanes& lanes) const {
    const index_t count = lesser(rows, index_t{sample_rows});
    double sum = 0;
    for (index_t i = lanes.lane; i < count; i += lanes.size) sum += source[i * rows / count].at(column);
    sum = lanes.sum(sum);
    if (lanes.lane == 0) centre[column] = sum / static_cast<double>(count);
  }
};

/// How far the rows reach from the centre. Non-negative doubles order as their bits do.
struct spread {
  counter largest_value = 0;
  counter largest_norm = 0;

  [[nodiscard]] double value() const { return bit_cast<double>(largest_value); }
  [[nodiscard]] double squared_norm() const { return bit_cast<double>(largest_norm); }
};

struct find_spread {
  row_source source;
  index_t features;
  const double* centre;
  spread* found;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    const feature_row values = source[row];
    double largest = 0;
    double norm = 0;
    for (index_t column = lanes.lane; column < features; column += lanes.size) {
      const double value = values.at(column) - (centre != nullptr ? centre[column] : 0);
      largest = greater(largest, math::abs(value));
      norm += value * value;
    }
    largest = lanes.max(largest);
    norm = lanes.sum(norm);
    if (lanes.lane != 0) return;
    atomic_max(&found->largest_value, bit_cast<counter>(largest));
    atomic_max(&found->largest_norm, bit_cast<counter>(norm));
  }
};

/// The paths below double precision that the executor offers for dense rows, quickest first.
template <class Kernel, class Queue>
std::vector<tile_path> rounded_paths(const Queue& queue, index_t features, precision accuracy) {
  std::vector<tile_path> paths;
  for (const tile_path path : {tile_path::half_single, tile_path::half_split, tile_path::f32}) {
    const bool wanted = path == tile_path::half_single
                            ? accuracy == precision::fast && features > narrow_features
                            : accuracy != precision::f64;
    if (wanted && supports<Kernel>(queue, format_for(path, features))) paths.push_back(path);
  }
  return paths;
}

/// Whether rounding to `path` leaves squared distances accurate even for the outermost rows, which a sample
/// could miss. The error grows with gamma x the norm for dot products, and with its root for differences.
/// A caller that will not check the error by other means allows only a `share` of the usual reach.
template <class Kernel>
bool within_reach(const Kernel& kernel, tile_path path, const spread& extent, double share = 1) {
  if (extent.value() > 1e15 || (extent.value() < 1e-15 && extent.value() > 0)) return false;
  if (!is_builtin<Kernel> || !uses_distance(kernel)) return true;
  return distance_sensitivity(kernel) * extent.squared_norm() <= share * (path == tile_path::f32 ? 1e4 : 128);
}

/// A float or f16 format for data of the given spread.
template <class Kernel>
tile_format rounded_format(const Kernel& kernel, tile_path path, index_t features, const double* centre,
                           const spread& extent) {
  tile_format format = format_for(path, features);
  format.centre = centre;
  // Near 2^9, rows may be a hundred times larger, and low halves a million times smaller stay normal.
  if (format.is_half() && extent.value() > 0) format.scale = std::ldexp(1., 9 - std::ilogb(extent.value()));
  if (!uses_distance(kernel)) format.norm_limit = 64 * extent.squared_norm();
  return format;
}

/// The sparse engine forms distances from norms, which cancel when they are huge.
template <class Kernel>
tile_format sparse_format(const Kernel& kernel) {
  tile_format format = format_for(tile_path::sparse, 0);
  if (uses_distance(kernel) && distance_sensitivity(kernel) > 0)
    format.norm_limit = 1e6 / distance_sensitivity(kernel);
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
