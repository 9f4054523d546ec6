// Updates a recommender where its executor works. This header serves the CPU executor and compiles without
// nvcc; update.cuh adds the GPU.
#pragma once

#include <gpuml/cf/build.hpp>
#include <gpuml/cf/detail/update/updater.hpp>
#include <gpuml/cf/recommender.hpp>

namespace gpuml::cf::inline GPUML_ABI {

/// The same as the call below, for a model with a similarity of your own.
template <class Executor, class Similarity>
  requires(!std::convertible_to<Similarity, update_options>)
recommender<Executor> update(const recommender<Executor>& old, const changes& changed,
                             const Similarity& similarity, const update_options& options = {}) {
  using prepared = detail::prepared_model<Executor>;
  const detail::trace_range<Executor> range{"gpuml::cf::update"};
  detail::require(options.max_drift >= 0, "max_drift must not be negative, but is ", options.max_drift);
  const prepared& earlier = *detail::access::state(old);
  recommender<Executor> next = old;
  if constexpr (requires { typename detail::launcher_t<Executor>; }) {
    detail::updater job{earlier.loaded(), detail::checked_similarity(similarity), options};
    const index_t bytes = earlier.loaded().holds_ratings() ? job.bytes_for(changed) : 0;
    const detail::reservation room{detail::state_of(earlier.executor()), 0, bytes, detail::lifetime::step};
    if (bytes > 0 && room.bytes() == bytes) {
      auto [facts, arrays, stale] = job.apply(changed);
      detail::access::state(next) =
          std::make_shared<prepared>(earlier, std::move(facts), std::move(arrays), stale);
      return next;
    }
  }
  detail::access::state(next) = std::make_shared<prepared>(
      earlier.executor(), update(earlier.executor(), old.model(), changed, similarity, {options.progress}),
      earlier.attributes());
  return next;
}

/// A recommender of the changed ratings, with what a fresh build would give. It finds only the lists that
/// can have changed, and waits. `old` goes on answering meanwhile, and afterwards, with its own numbers for
/// users and items. On a group, or in a budget without room for that, it builds afresh.
template <class Executor>
recommender<Executor> update(const recommender<Executor>& old, const changes& changed,
                             const update_options& options = {}) {
  return update(old, changed, old.outline().similarity(), options);
}

}  // namespace gpuml::cf::inline GPUML_ABI
