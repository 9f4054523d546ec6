// forest-train's options, and the recipe that they make.
#pragma once

#include "../common/arguments.hpp"

#include <gpuml/forest.cuh>

namespace gpuml::cli {

struct forest_options {
  std::optional<bool> boosts;
  std::optional<forest::threshold_kind> threshold;
  forest::criterion_kind criterion = forest::criterion_kind::gini;
  forest::tree<> limits;
  std::optional<int> min_leaf;
  std::optional<forest::candidates> candidates;
  std::optional<int> rounds;
  std::optional<int> trees;
  std::optional<double> rate;
  std::optional<bool> bootstrap;
  forest::train_options options;
  std::vector<std::pair<std::string, double>> class_weights;
  std::string weights_path;
  std::string importances_path;
  index_t folds = 0;
  bool quiet = false;

  [[nodiscard]] bool is_regression() const { return criterion == forest::criterion_kind::squared_error; }

  /// Rounds and a rate speak for boosting.
  [[nodiscard]] bool leave_the_choice() const { return !boosts && !threshold && !rounds && !rate; }

  /// With the defaults for all that they do not name.
  [[nodiscard]] forest::recipe named() const {
    forest::recipe usual{threshold.value_or(forest::threshold_kind::random), criterion};
    const bool bags = is_regression() || (threshold == forest::threshold_kind::binned && !rounds && !rate);
    if (!boosts.value_or(!bags)) usual.method = forest::bagged{};
    return applied_to(usual);
  }

  [[nodiscard]] forest::recipe applied_to(forest::recipe base) const {
    base.limits = {limits.max_depth, limits.min_split, min_leaf.value_or(base.limits.min_leaf),
                   candidates.value_or(base.limits.candidates)};
    if (auto* boosting = std::get_if<forest::boosted>(&base.method)) {
      require(bootstrap.value_or(true), "boosting always bootstraps; --no-bootstrap is for --method bagged");
      *boosting = {rounds.value_or(boosting->rounds), trees.value_or(boosting->trees),
                   rate.value_or(boosting->rate)};
    } else {
      require(!rounds && !rate, "--rounds and --rate are for --method boosted");
      auto& bagging = std::get<forest::bagged>(base.method);
      bagging = {trees.value_or(bagging.trees), bootstrap ? bootstrap : bagging.bootstrap};
    }
    return base;
  }
};

/// The options that would name it.
inline std::string as_options(const forest::recipe& how) {
  constexpr const char* thresholds[] = {"random", "best", "binned"};
  const auto* bagging = std::get_if<forest::bagged>(&how.method);
  std::string text = concat("--method ", bagging != nullptr ? "bagged" : "boosted", " --threshold ",
                            thresholds[static_cast<int>(how.threshold)]);
  if (bagging == nullptr) return text;
  append(text, " --trees ", bagging->trees, " --min-leaf ", how.limits.min_leaf);
  const auto [by, amount] = how.limits.candidates;
  using rule = forest::candidates::rule;
  if (by == rule::sqrt || by == rule::log2)
    append(text, " --candidates ", by == rule::sqrt ? "sqrt" : "log2");
  if (by == rule::share || by == rule::count)
    append(text, " --candidates ", by == rule::share && amount == 1 ? "all" : concat(amount));
  if (bagging->bootstrap == (how.threshold == forest::threshold_kind::random))
    text += bagging->bootstrap == true ? " --bootstrap" : " --no-bootstrap";
  return text;
}

inline forest::candidates parse_candidates(const option_value& value) {
  if (value.text() == "sqrt") return forest::candidates::sqrt();
  if (value.text() == "log2") return forest::candidates::log2();
  if (value.text() == "all") return forest::candidates::share(1);
  if (const auto count = to_number<index_t>(value.text())) return forest::candidates::count(*count);
  if (const auto share = to_number<double>(value.text())) return forest::candidates::share(*share);
  value.refuse("sqrt, log2, all, a count, or a share such as 0.3");
}

inline void add_ensemble_options(arguments& args, forest_options& chosen) {
  using value = const option_value&;
  args.option("--method M", "boosted or bagged (with neither this nor --threshold, the data decides)",
              [&](value v) { chosen.boosts = v.choice({"boosted", "bagged"}) == 0; });
  args.option("--rounds N", "boosting rounds (default 200)",
              [&](value v) { chosen.rounds = v.number<int>(); });
  args.option("--trees N", "in a round (default 8), or in a bagged forest (default 100)",
              [&](value v) { chosen.trees = v.number<int>(); });
  args.option("--rate R", "the boosting rate (default 1)",
              [&](value v) { chosen.rate = v.number<double>(); });
  args.option("--bootstrap", "bagged: draw rows with replacement (default with best thresholds)",
              [&](value) { chosen.bootstrap = true; });
  args.option("--no-bootstrap", "bagged: every tree sees every row",
              [&](value) { chosen.bootstrap = false; });
  args.option("--seed N", "(default 1)", [&](value v) { chosen.options.seed = v.number<std::uint64_t>(); });
  args.option("--sample-weights FILE", "the rows' weights, one a line",
              [&](value v) { chosen.weights_path = v.text(); });
  args.option("--class-weight LABEL W", "multiply a class's weights; may be repeated",
              [&](value v) { chosen.class_weights.emplace_back(v.text(), v.number<double>(1)); });
  args.option("--balance-classes", "give every class the same total weight",
              [&](value) { chosen.options.balance_classes = true; });
  args.option("--out-of-bag", "print the out-of-bag score", [&](value) { chosen.options.out_of_bag = true; });
  args.option("--importances FILE", "write the features' importances as CSV",
              [&](value v) { chosen.importances_path = v.text(); });
  args.option("-v N", "cross-validate on N folds; MODEL may then be left out",
              [&](value v) { chosen.folds = v.number_within(2, std::numeric_limits<int>::max()); });
  args.option("-q", "print nothing", [&](value) { chosen.quiet = true; });
}

inline void add_tree_options(arguments& args, forest_options& chosen) {
  using value = const option_value&;
  args.option(
      "--threshold T", "random (extra trees), best (a random forest) or binned (the same, for many rows)",
      [&](value v) {
        chosen.threshold = static_cast<forest::threshold_kind>(v.choice({"random", "best", "binned"}));
      });
  args.option("--criterion C", "gini (default), entropy, or squared-error for regression", [&](value v) {
    chosen.criterion = static_cast<forest::criterion_kind>(v.choice({"gini", "entropy", "squared-error"}));
  });
  args.option("--regression", "the same as --criterion squared-error",
              [&](value) { chosen.criterion = forest::criterion_kind::squared_error; });
  args.option("--max-depth N", "(default 0: no limit)",
              [&](value v) { chosen.limits.max_depth = v.number<int>(); });
  args.option("--min-split N", "the fewest rows in a node that splits (default 2)",
              [&](value v) { chosen.limits.min_split = v.number<int>(); });
  args.option("--min-leaf N", "the fewest rows in a leaf (default 1)",
              [&](value v) { chosen.min_leaf = v.number<int>(); });
  args.option("--candidates K", "features tried in a node: sqrt, log2, all, a count or a share",
              [&](value v) { chosen.candidates = parse_candidates(v); });
}

}  // namespace gpuml::cli
