// A model rearranged, on the host, the way that the scorer keeps it.
#pragma once

#include <gpuml/core/detail/cpu_launcher.hpp>
#include <gpuml/svm/detail/score/weight_vectors.hpp>
#include <gpuml/svm/detail/tiles/row_statistics.hpp>

#include <algorithm>

namespace gpuml::svm::detail {

struct arrangement {
  bool collapsed = false;
  tile_path storage = tile_path::f64;
  index_t features = 0;
  dense_matrix<double> dense;  ///< The vectors, in the model's order, if the storage is f64,
  csr_matrix<double> sparse;   ///< and otherwise.
  int columns = 1;
  const double* coefficients = nullptr;
  float largest_weight = 0x1p-100F;
  std::vector<int> group_starts{0};  ///< And the end.

  /// The order of scoring: by group, and then the outliers by group.
  std::vector<int> order;
  int inliers = 0;
  data_extent extent;  ///< Of the inliers.
  std::vector<double> centres;

  [[nodiscard]] int groups() const { return static_cast<int>(group_starts.size()) - 1; }
  [[nodiscard]] int count() const { return static_cast<int>(order.size()); }
  [[nodiscard]] bool is_dense() const { return storage == tile_path::f64; }
};

/// Alternates the signs of the coefficients, so that partial sums in float stay small.
inline std::vector<int> alternating_order(const std::vector<double>& coefficients) {
  std::vector<int> positive;
  std::vector<int> negative;
  for (int i = 0; i < std::ssize(coefficients); ++i) (coefficients[i] > 0 ? positive : negative).push_back(i);
  std::vector<int> order;
  order.reserve(coefficients.size());
  for (std::size_t p = 0, n = 0; order.size() < coefficients.size();) {
    const bool positive_due = p < positive.size() && p * negative.size() <= n * positive.size();
    order.push_back(positive_due ? positive[p++] : negative[n++]);
  }
  return order;
}

inline dense_matrix<double> padded_dense(const cpu_launcher& host, const row_source& source, index_t rows) {
  const index_t width = format_for(tile_path::f64, source.matrix.columns).width();
  dense_matrix<double> dense{rows, width, std::vector<double>(rows * width)};
  const auto copy_row = [source, width, values = dense.values.data()] GPUML_INLINE_LAMBDA(index_t row) {
    const row_reader stored = source[row].raw();
    for (index_t entry = 0; entry < stored.size(); ++entry)
      values[row * width + stored.column(entry)] = stored.value(entry);
  };
  host.for_each(rows, copy_row, width);
  return dense;
}

inline row_statistics statistics_of_vectors(const cpu_launcher& host, const matrix_view& vectors) {
  row_statistics totals;
  const gather_statistics<policy::any_layout> pass{row_source{vectors}, vectors.rows, &totals};
  host.for_each_lane_group(pass.items(), 64 * pass.run, pass);
  try {
    first_fault::throw_if_set(totals.fault);
  } catch (const row_error& fault) {
    throw invalid_argument{concat("support vector ", fault.row(), " ", fault.problem())};
  }
  return totals;
}

/// Moves the vectors that lie far beyond the rest to the end of the inliers, and returns whether there were
/// any.
inline bool set_outliers_aside(const cpu_launcher& host, arrangement& out) {
  const row_source source{.matrix = out.dense, .order = out.order.data()};
  out.centres.assign(centre_length(out.features), 0);
  host.for_each_lane_group(out.features, centre_sample_rows,
                           find_centre<stored_layout>{source, out.inliers, out.centres.data()});
  std::vector<double> reaches(out.inliers);
  spread unused;
  host.for_each_lane_group(
      out.inliers, out.features,
      find_spread<stored_layout>{source, out.features, out.centres.data(), &unused, reaches.data()});

  // The reach that all but a twentieth are within, to the next power of two.
  std::vector<int> by_exponent(2048);
  for (const double reach : reaches) ++by_exponent[bit_cast<std::uint64_t>(reach) >> 52U];
  int exponent = 2047;
  for (int beyond = 0; (beyond += by_exponent[exponent]) <= out.inliers / 20;) --exponent;
  const double limit = exponent == 0 ? infinity() : tuning::outlier_reach * std::ldexp(1., exponent - 1023);

  std::vector<int> outliers;
  int kept = 0;
  for (int i = 0; i < out.inliers; ++i) {
    if (reaches[i] > limit) {
      outliers.push_back(out.order[i]);
    } else {
      out.order[kept++] = out.order[i];
    }
  }
  std::copy(outliers.begin(), outliers.end(), out.order.begin() + kept);
  return std::exchange(out.inliers, kept) != kept;
}

inline void measure_vectors(const cpu_launcher& host, bool with_grid, arrangement& out) {
  // The wildest outliers move the centre, and so can hide others.
  while (set_outliers_aside(host, out) && out.inliers > out.count() / 4 * 3) {
  }
  std::sort(out.order.begin() + out.inliers, out.order.end());
  const row_source source{.matrix = out.dense, .order = out.order.data()};
  out.extent = measure_rows<stored_layout>(
      source, out.inliers, out.features, out.centres, with_grid,
      [&](auto& results, const auto& pass) { pass(host, results.data(), out.centres.data()); });
}

template <class Policies, class Kernel>
arrangement arrange(const cpu_launcher& host, const basic_model<Kernel>& model, bool tensor_cores) {
  validate(model);
  const matrix_view vectors = model.support_vectors;
  const row_statistics totals = statistics_of_vectors(host, vectors);

  arrangement out;
  out.features = vectors.columns;
  out.collapsed = is_linear(model.kernel) || vectors.rows == 0 || model.decision_count() == 0;
  if (out.collapsed) {
    out.columns = static_cast<int>(model.decision_count());
    out.sparse = weight_vectors(model, gather_nonzeros({vectors}, vectors.rows));
    const bool full = out.sparse.rows * out.features <= 16 * std::ssize(out.sparse.values);
    out.storage = full ? tile_path::f64 : tile_path::sparse;
    if (full) out.dense = padded_dense(host, {out.sparse}, out.sparse.rows);
  } else {
    out.columns = static_cast<int>(model.class_count() - 1);
    out.coefficients = model.coefficients.data();
    for (const double weight : model.coefficients)
      out.largest_weight = greater(out.largest_weight, static_cast<float>(lesser(math::abs(weight), 1e38)));
    const bool roomy = tensor_cores && vectors.columns <= tuning::tensor_cells / vectors.rows;
    out.storage =
        storage_for<Policies>(totals, vectors.rows, vectors.columns,
                              roomy ? tuning::tensor_cells_per_nonzero : tuning::dense_cells_per_nonzero);
    if (out.is_dense()) {
      out.dense = padded_dense(host, {vectors}, vectors.rows);
    } else {
      out.sparse = gather_nonzeros({vectors}, vectors.rows);
    }
  }

  out.inliers = out.collapsed ? out.columns : static_cast<int>(vectors.rows);
  const bool grouped = !out.collapsed && model.class_count() > 2;
  for (const index_t size : grouped ? model.class_sizes : std::vector<index_t>{out.inliers})
    out.group_starts.push_back(out.group_starts.back() + static_cast<int>(size));
  out.order =
      grouped || out.collapsed ? std::vector<int>(out.inliers) : alternating_order(model.coefficients);
  for (int i = 0; (grouped || out.collapsed) && i < out.inliers; ++i) out.order[i] = i;
  if (!out.collapsed && out.is_dense()) measure_vectors(host, tensor_cores, out);
  return out;
}

}  // namespace gpuml::svm::detail
