// A forest's policies and ensemble as run-time values. Training by one compiles the builder for every policy.
#pragma once

#include <gpuml/forest/train.hpp>

namespace gpuml::forest {

/// Stands for a threshold policy.
enum class threshold_kind : std::uint8_t { random, best, binned };

/// Stands for a built-in criterion.
enum class criterion_kind : std::uint8_t { gini, entropy, squared_error };

/// What `train` otherwise takes as a `tree` and an `ensemble`.
struct recipe {
  threshold_kind threshold = threshold_kind::random;  ///< The first policy.
  criterion_kind criterion = criterion_kind::gini;    ///< The second.
  tree<> limits{};                                    ///< Its own policies have no effect.
  ensemble method = boosted{};                        ///< How the trees are combined.
};

inline namespace GPUML_ABI {

/// Trains as the recipe says.
template <executor Executor, class Rows = matrix_view, std::same_as<recipe> Recipe>
trained train(const Executor& executor, const Rows& x, const label_view& y, const Recipe& how,
              const train_options& options = {}) {
  const auto with = [&]<class Threshold, class Criterion>(Threshold /*first*/, Criterion /*second*/) {
    const auto [max_depth, min_split, min_leaf, candidates] = how.limits;
    return forest::train(executor, x, y,
                         tree<Threshold, Criterion>{max_depth, min_split, min_leaf, candidates}, how.method,
                         options);
  };
  const auto with_criterion = [&](auto criterion) {
    if (how.threshold == threshold_kind::random) return with(random_threshold{}, criterion);
    return how.threshold == threshold_kind::best ? with(best_threshold{}, criterion)
                                                 : with(binned_threshold{}, criterion);
  };
  if (how.criterion == criterion_kind::squared_error) return with_criterion(squared_error{});
  return how.criterion == criterion_kind::gini ? with_criterion(gini{}) : with_criterion(entropy{});
}

}  // namespace GPUML_ABI
}  // namespace gpuml::forest
