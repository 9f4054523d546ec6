// Checks a training call's parameters, and works out their defaults.
#pragma once

#include <gpuml/forest/detail/tree/growth.hpp>
#include <gpuml/forest/training.hpp>

#include <algorithm>
#include <cmath>

namespace gpuml::forest::detail {

struct settings {
  tree<> limits;
  bool regression;
  index_t trees = 0;
  index_t round_trees = 0;
  double rate = 1;
  bool bootstrap = true;
  std::vector<index_t> categorical;  ///< Ascending.

  settings(const tree<>& given, bool sorts, bool regresses, const ensemble& method,
           const train_options& options, index_t columns)
      : limits(given), regression(regresses), categorical(options.categorical) {
    require(limits.max_depth >= 0, "max_depth must not be negative, but is ", limits.max_depth);
    require(limits.min_split >= 2, "min_split must be at least 2, but is ", limits.min_split);
    require(limits.min_leaf >= 1, "min_leaf must be at least 1, but is ", limits.min_leaf);
    const auto [by, amount] = limits.candidates;
    require(by != candidates::rule::share || (amount > 0 && amount <= 1),
            "the share of candidates must be above 0 and at most 1, but is ", amount);
    require(by != candidates::rule::count || amount >= 1,
            "the count of candidates must be at least 1, but is ", amount);
    if (const auto* boosting = std::get_if<boosted>(&method)) {
      require(!regression, "boosting is for classification; use a bagged forest for regression");
      require(boosting->rounds >= 1, "rounds must be at least 1, but is ", boosting->rounds);
      require(boosting->rate >= 1e-9 && boosting->rate <= 1e9, "rate must be from 1e-9 to 1e9, but is ",
              boosting->rate);
      round_trees = boosting->trees;
      trees = round_trees * boosting->rounds;
      rate = boosting->rate;
    } else {
      trees = std::get<bagged>(method).trees;
      bootstrap = std::get<bagged>(method).bootstrap.value_or(sorts);
    }
    require(trees >= 1, "trees must be at least 1");
    require(bootstrap || !options.out_of_bag, "out-of-bag results need a bootstrap");
    std::ranges::sort(categorical);
    categorical.erase(std::unique(categorical.begin(), categorical.end()), categorical.end());
    for (const index_t column : categorical)
      require(column >= 0 && column < columns, "categorical lists column ", column, ", but the rows have ",
              columns, " columns, from 0");
    if (limits.max_depth == 0) limits.max_depth = std::numeric_limits<int>::max();
  }

  /// `features` of the `columns` hold a non-zero.
  [[nodiscard]] split_rules rules(index_t columns, index_t features) const {
    require(features <= index_t{1} << 30, "at most 2^30 columns may hold a non-zero");
    return {.max_depth = limits.max_depth,
            .min_split = greater(limits.min_split, 2 * lesser(limits.min_leaf, 1 << 29)),
            .min_leaf = limits.min_leaf,
            .candidates = static_cast<int>(greater(
                1., lesser(candidates_among(static_cast<double>(columns)), static_cast<double>(features)))),
            .features = static_cast<int>(features),
            .rank_bits = rank_bits_for(features),
            .row_limit = 0};
  }

 private:
  [[nodiscard]] double candidates_among(double columns) const {
    switch (limits.candidates.by) {
      case candidates::rule::usual: return regression ? columns : std::sqrt(columns);
      case candidates::rule::sqrt: return std::sqrt(columns);
      case candidates::rule::log2: return std::ilogb(greater(columns, 1.));
      case candidates::rule::share: return limits.candidates.amount * columns;
      case candidates::rule::count: break;
    }
    return limits.candidates.amount;
  }
};

}  // namespace gpuml::forest::detail
