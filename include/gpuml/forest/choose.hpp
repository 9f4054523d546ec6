// Chooses a forest's recipe from the data.
#pragma once

#include <gpuml/forest/detail/ensemble/recipe_search.hpp>

namespace gpuml::forest::inline GPUML_ABI {

/// A recipe that suits the data. Text, which is wide and mostly zeros, gets extra trees, boosted if they
/// classify. A table gets the bagged forest that does best out of bag in a few small trials. Give it the
/// options that `train` will get.
template <executor Executor, class Rows = matrix_view>
recipe choose_recipe(const Executor& executor, const Rows& x, const label_view& y,
                     criterion_kind criterion = criterion_kind::gini, const train_options& options = {}) {
  return detail::recipe_search<Executor, Rows>{executor, x, y, criterion, options}.choose();
}

}  // namespace gpuml::forest::inline GPUML_ABI
