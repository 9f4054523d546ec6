// How a tree is grown: its two policies, and its limits.
#pragma once

#include <gpuml/core/detail/portable_math.hpp>

#include <concepts>
#include <type_traits>

/// Boosted and bagged tree ensembles.
namespace gpuml::forest {

/// Extra trees: each candidate feature gets one threshold, uniform between its extremes in the node.
struct random_threshold {};

/// Random forests: each candidate feature is tried midway between every two neighbouring values.
struct best_threshold {};

/// Random forests on large tables: each candidate feature is tried between every two of its 255 quantile
/// bins.
struct binned_threshold {};

/// `random_threshold`, `best_threshold` or `binned_threshold`.
template <class T>
concept threshold_policy =
    std::same_as<T, random_threshold> || std::same_as<T, best_threshold> || std::same_as<T, binned_threshold>;

/// Scores one child of a split by `merit(the sum over its classes of term(class weight), its weight)`. The
/// split with the highest sum of its two merits wins. Weights sum to less than 2^31, and `term(0)` is 0.
/// Terms are integers so that the order of summing cannot matter.
template <class T>
concept class_criterion = requires(std::uint32_t weight, std::int64_t terms) {
  { T::term(weight) } -> std::same_as<std::int64_t>;
  { T::merit(terms, weight) } -> std::same_as<double>;
};

/// Gini impurity.
struct gini {
  /// The weight's square.
  GPUML_INLINE static std::int64_t term(std::uint32_t weight) {
    return static_cast<std::int64_t>(std::uint64_t{weight} * weight);
  }

  /// The child's weight times its purity.
  GPUML_INLINE static double merit(std::int64_t terms, std::uint32_t weight) {
    return static_cast<double>(terms) / weight;
  }
};

/// Information gain.
struct entropy {
  /// w ln w, with 26 bits after the point.
  GPUML_INLINE static std::int64_t term(std::uint32_t weight) {
    return weight < 2 ? 0 : static_cast<std::int64_t>(gpuml::detail::portable_log(weight) * weight * 0x1p26);
  }

  /// Minus the child's weight times its entropy.
  GPUML_INLINE static double merit(std::int64_t terms, std::uint32_t weight) {
    return static_cast<double>(terms - term(weight));
  }
};

/// Makes the forest a regressor.
struct squared_error {};

/// A `class_criterion`, or `squared_error`.
template <class T>
concept criterion_policy = class_criterion<T> || std::same_as<T, squared_error>;

/// How many features compete in a node, out of those that are not constant in it. It is at least one.
struct candidates {
  /// The ways to count them.
  enum class rule : std::uint8_t {
    usual,  ///< `sqrt` for classes, and all of them for regression.
    sqrt,   ///< The square root of the columns.
    log2,   ///< Their logarithm.
    share,  ///< `amount` times the columns.
    count,  ///< `amount`.
  };

  rule by = rule::usual;  ///< Which way.
  double amount = 0;      ///< For `share` and `count`.

  /// The square root of the columns.
  static constexpr candidates sqrt() { return {rule::sqrt}; }

  /// The logarithm of the columns.
  static constexpr candidates log2() { return {rule::log2}; }

  /// A share of the columns, above 0 and at most 1.
  static constexpr candidates share(double of_all) { return {rule::share, of_all}; }

  /// A fixed number.
  static constexpr candidates count(index_t features) { return {rule::count, static_cast<double>(features)}; }
};

/// The policies and limits of each tree. Sizes count distinct rows, whatever their weights.
template <class Threshold = random_threshold, class Criterion = gini>
struct tree {
  static_assert(threshold_policy<Threshold>,
                "gpuml: a threshold_policy is random_threshold, best_threshold or binned_threshold");
  static_assert(
      criterion_policy<Criterion> || requires {
        { Criterion::term(0U) } -> std::same_as<std::int64_t>;
      }, "gpuml: this criterion_policy lacks static std::int64_t term(std::uint32_t)");
  static_assert(
      criterion_policy<Criterion> || !requires {
        { Criterion::term(0U) } -> std::same_as<std::int64_t>;
      }, "gpuml: this criterion_policy lacks static double merit(std::int64_t, std::uint32_t)");

  int max_depth = 0;                ///< 0: no limit.
  int min_split = 2;                ///< Smaller nodes become leaves.
  int min_leaf = 1;                 ///< No split leaves a smaller child.
  forest::candidates candidates{};  ///< The features that compete in a node.
};

}  // namespace gpuml::forest
