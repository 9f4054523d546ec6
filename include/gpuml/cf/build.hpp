// Builds and updates recommenders. This header serves the CPU executor and compiles without nvcc; build.cuh
// adds the GPU. Every call waits.
#pragma once

#include <gpuml/cf/detail/build/assemble.hpp>

namespace gpuml::cf::inline GPUML_ABI {

/// Just the lists, from CSR on the host or the device: a row a user, and a column an item. A stored zero is a
/// rating. Of the settings, it reads `list_size`, `shrink` and `min_support`. For a learned `ranking` it
/// reads `implicit` too, and the entries keep their order but score their weights.
template <executor Executor, class Similarity = cosine>
item_lists neighbours(const Executor& executor, const matrix_view& ratings, const Similarity& similarity = {},
                      const settings& chosen = {}, const build_options& options = {}) {
  item_lists lists;
  detail::list_arrays& found = detail::access::state(lists);
  found =
      detail::find_lists(executor, ratings, detail::checked_similarity(similarity), chosen, options.progress)
          .lists;
  const auto weights = std::exchange(found.weights, {});
  for (index_t i = 0; i < weights.size(); ++i) found.entries[i].score = weights[i];
  return lists;
}

/// A model of the ratings. Throws `row_error` for one that is not finite.
template <executor Executor, class Similarity = cosine>
model build(const Executor& executor, const io::rating_list& ratings, const Similarity& similarity = {},
            const settings& chosen = {}, const build_options& options = {}) {
  const detail::trace_range<Executor> range{"gpuml::cf::build"};
  return detail::build_model(executor, {}, ratings, {}, detail::checked_similarity(similarity), chosen,
                             options.progress);
}

/// The model that `build` would make of the changed ratings, for a model with a similarity of your own.
template <executor Executor, class Similarity>
  requires(!std::convertible_to<Similarity, build_options>)
model update(const Executor& executor, const model& old, const changes& changed, const Similarity& similarity,
             const build_options& options = {}) {
  const detail::trace_range<Executor> range{"gpuml::cf::update"};
  return detail::build_model(executor, *detail::access::state(old)->table, changed.ratings, changed,
                             detail::checked_similarity(similarity), old.settings(), options.progress);
}

/// The same for a model with a built-in similarity.
template <executor Executor>
model update(const Executor& executor, const model& old, const changes& changed,
             const build_options& options = {}) {
  return update(executor, old, changed, old.similarity(), options);
}

}  // namespace gpuml::cf::inline GPUML_ABI
