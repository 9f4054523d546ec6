// From the user's columns and values to the builder's features and values.
#pragma once

#include <gpuml/forest/detail/branch.hpp>

namespace gpuml::forest::detail {

/// A feature's bins are numbered from the one that holds 0, so that sparse rows stay sparse.
struct feature_bins {
  index_t first_edge;
  int edges;  ///< 0 for a category, which keeps its levels.
  int zero;   ///< The edges below 0.
};

struct feature_map {
  const int* columns;
  int features;
  int unused;                          ///< The columns that are no feature.
  const feature_bins* bins = nullptr;  ///< With binned thresholds.
  const float* edges = nullptr;        ///< A value that equals one is below it.

  /// -1 for an unused column.
  [[nodiscard]] GPUML_INLINE int feature_of(index_t column) const {
    const index_t last = lesser<index_t>(column + 1, features);
    const index_t feature = first_not_below(columns, greater<index_t>(column - unused, 0), last, column);
    return feature < last && columns[feature] == column ? static_cast<int>(feature) : -1;
  }

  /// What a table holds for it.
  [[nodiscard]] GPUML_INLINE float code(int feature, float value) const {
    if (bins == nullptr || value == 0 || is_missing(value)) return value;
    const feature_bins own = bins[feature];
    if (own.edges == 0) return value;
    const float* first = edges + own.first_edge;
    int below = 0;
    for (int length = own.edges; length > 1; length -= length / 2)
      below += select(first[below + length / 2 - 1] < value, length / 2, 0);
    return static_cast<float>(below + (first[below] < value ? 1 : 0) - own.zero);
  }

  /// For a threshold between two bins, the edge nearest to it from below. Any other stays as it is.
  [[nodiscard]] GPUML_INLINE float edge_at(int feature, float threshold) const {
    const feature_bins own = bins[feature];
    const float place = threshold + static_cast<float>(own.zero);
    return place >= 0 && place < static_cast<float>(own.edges)
               ? edges[own.first_edge + static_cast<int>(place)]
               : threshold;
  }
};

}  // namespace gpuml::forest::detail
