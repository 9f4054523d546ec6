// How a tree is grown: its two policies, and its limits.
#pragma once

#include <gpuml/core/detail/portable_math.hpp>

#include <concepts>

namespace gpuml::forest {

/// Extra trees: each candidate feature gets one threshold, uniform between its extremes in the node.
struct random_threshold {};

/// Random forests: each candidate feature is tried midway between every two neighbouring values.
struct best_threshold {};

template <class T>
concept threshold_policy = std::same_as<T, random_threshold> || std::same_as<T, best_threshold>;

/// Scores one side of a split by `merit(the sum over its classes of term(class weight), its weight)`. The
/// split with the highest sum of its two merits wins. Weights sum to less than 2^31, and `term(0)` is 0.
/// Terms are integers so that the order of summing cannot matter.
template <class T>
concept class_criterion = requires(std::uint32_t weight, std::int64_t terms) {
  { T::term(weight) } -> std::same_as<std::int64_t>;
  { T::merit(terms, weight) } -> std::same_as<double>;
};

struct gini {
  GPUML_INLINE static std::int64_t term(std::uint32_t weight) {
    return static_cast<std::int64_t>(std::uint64_t{weight} * weight);
  }

  GPUML_INLINE static double merit(std::int64_t terms, std::uint32_t weight) {
    return static_cast<double>(terms) / weight;
  }
};

struct entropy {
  /// w ln w, with 26 bits after the point.
  GPUML_INLINE static std::int64_t term(std::uint32_t weight) {
    return weight < 2 ? 0 : static_cast<std::int64_t>(gpuml::detail::portable_log(weight) * weight * 0x1p26);
  }

  GPUML_INLINE static double merit(std::int64_t terms, std::uint32_t weight) {
    return static_cast<double>(terms - term(weight));
  }
};

/// Makes the forest a regressor.
struct squared_error {};

template <class T>
concept criterion_policy = class_criterion<T> || std::same_as<T, squared_error>;

/// How many features compete in a node, out of those that are not constant in it. It is at least one. The
/// default is `sqrt()` for classes, and all of them for regression.
struct candidates {
  enum class rule : std::uint8_t { usual, sqrt, log2, share, count };

  rule by = rule::usual;
  double amount = 0;

  static constexpr candidates sqrt() { return {rule::sqrt}; }
  static constexpr candidates log2() { return {rule::log2}; }
  static constexpr candidates share(double of_all) { return {rule::share, of_all}; }
  static constexpr candidates count(index_t features) { return {rule::count, static_cast<double>(features)}; }
};

/// Sizes count distinct rows, whatever their weights.
template <threshold_policy Threshold = random_threshold, criterion_policy Criterion = gini>
struct tree {
  int max_depth = 0;  ///< 0: no limit.
  int min_split = 2;  ///< Smaller nodes become leaves.
  int min_leaf = 1;
  forest::candidates candidates{};
};

}  // namespace gpuml::forest
