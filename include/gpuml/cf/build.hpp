// Builds and updates recommenders. This header serves the CPU executor and compiles without nvcc; build.cuh
// adds the GPU. Every call waits.
#pragma once

#include <gpuml/cf/detail/build/assemble.hpp>

namespace gpuml::cf::inline GPUML_ABI {

/// Just the lists, from CSR on the host or the device: a row a user, and a column an item. A stored zero is a
/// rating. Of the settings, it reads `list_size`, `shrink` and `min_support`.
template <executor Executor, similarity_policy Similarity = cosine>
item_lists neighbours(const Executor& executor, const matrix_view& ratings, const Similarity& similarity = {},
                      const settings& chosen = {}, const build_options& options = {}) {
  item_lists lists;
  detail::access::state(lists) = detail::find_lists(executor, ratings, similarity, chosen, options).lists;
  return lists;
}

template <executor Executor, similarity_policy Similarity = cosine>
model build(const Executor& executor, const io::rating_list& ratings, const Similarity& similarity = {},
            const settings& chosen = {}, const build_options& options = {}) {
  const detail::rating_table none;
  detail::rating_table table =
      detail::table_merger{detail::state_of(executor).threads(), none, ratings}.merge({}, chosen.implicit);
  return detail::assemble(executor, std::move(table), similarity, chosen, options);
}

/// The model that `build` would make of the changed ratings, for a model with a similarity of your own.
template <executor Executor, similarity_policy Similarity>
model update(const Executor& executor, const model& old, const changes& changed, const Similarity& similarity,
             const build_options& options = {}) {
  const detail::rating_table& before = detail::access::state(old)->table;
  detail::rating_table table =
      detail::table_merger{detail::state_of(executor).threads(), before, changed.ratings}.merge(
          changed, old.settings().implicit);
  return detail::assemble(executor, std::move(table), similarity, old.settings(), options);
}

/// The same for a model with a built-in similarity.
template <executor Executor>
model update(const Executor& executor, const model& old, const changes& changed,
             const build_options& options = {}) {
  return update(executor, old, changed, old.similarity(), options);
}

}  // namespace gpuml::cf::inline GPUML_ABI
