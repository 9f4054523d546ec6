// Checks a build's arguments, and makes a model of its table and its lists.
#pragma once

#include <gpuml/cf/detail/build/biases.hpp>
#include <gpuml/cf/detail/build/list_builder.hpp>
#include <gpuml/cf/detail/build/table_merger.hpp>
#include <gpuml/parallel/group.hpp>

namespace gpuml::cf::detail {

template <class Similarity>
concept built_in =
    one_of<Similarity, any_similarity, cosine, corated_cosine, adjusted_cosine, pearson, jaccard, bm25>;

/// A wrong similarity gets one message and is then replaced, so that no other errors follow.
template <class Similarity>
auto if_sound([[maybe_unused]] const Similarity& policy) {
  if constexpr (similarity_policy<Similarity>) {
    return policy;
  } else {
    if constexpr (!std::is_trivially_copyable_v<Similarity>) {
      static_assert(similarity_policy<Similarity>, "gpuml: a similarity_policy must be trivially copyable");
    } else if constexpr (!requires {
                           { policy.needs() } -> std::same_as<sums_needed>;
                         }) {
      static_assert(similarity_policy<Similarity>,
                    "gpuml: this similarity_policy lacks sums_needed needs() const");
    } else if constexpr (!requires { double(policy.weight(rating_context{})); }) {
      static_assert(similarity_policy<Similarity>,
                    "gpuml: this similarity_policy lacks double weight(rating_context) const");
    } else {
      static_assert(
          similarity_policy<Similarity>,
          "gpuml: this similarity_policy lacks double operator()(pair_sums, item_sums, item_sums) const");
    }
    return cosine{};
  }
}

inline void check(const any_similarity& given) {
  require(given.kind < similarity_kind::custom,
          "this model has a similarity of its user's own: pass that policy to update it");
  const auto [k1, b] = given.parameters;
  require(k1 >= 0 && k1 <= 1e12 && b >= 0 && b <= 1,
          "bm25 needs k1 from 0 to 1e12 and b from 0 to 1, but has ", k1, " and ", b);
}

/// What a `list_builder` takes for a similarity.
template <class Similarity>
auto checked_similarity(const Similarity& given) {
  if constexpr (similarity_policy<Similarity> && !built_in<Similarity>) {
    return given;
  } else {
    const any_similarity known = if_sound(given);
    check(known);
    return known;
  }
}

inline void check_ratings(const matrix_view& ratings) {
  require(ratings.layout == layout::csr, "ratings must be in CSR, where an absent entry means unrated");
  require(ratings.rows > 0 && ratings.columns > 0, "there are no ratings");
  require(ratings.rows <= std::numeric_limits<int>::max(), "there must be fewer than 2^31 users");
}

/// Each rating in a table was finite, so a row that `index()` refuses has a sum that is not.
template <class Index>
auto naming_overflow(const io::id_table& users, const Index& index) {
  try {
    return index();
  } catch (const row_error& bad) {
    throw invalid_argument{concat("the repeated ratings of user '", users[static_cast<int>(bad.row())],
                                  "' add up to more than a float holds")};
  }
}

template <class Similarity>
model assemble(thread_pool& threads, std::shared_ptr<const rating_table> table, const Similarity& similarity,
               const settings& chosen, const index_summary& summary, list_arrays lists) {
  model_state state{{chosen, any_similarity{similarity_kind::custom}}};
  if constexpr (built_in<Similarity>) state.similarity = similarity;
  state.set_table(std::move(table));
  access::state(state.neighbours) = std::move(lists);
  find_item_biases(threads, summary, state);
  resize_large(state.user_biases, state.users->size());
  cpu_launcher{threads}.for_each(
      state.users->size(),
      find_user_bias{state, state.table->view(), state.item_biases.data(), state.user_biases.data()}, 256);
  return model_of(std::move(state));
}

inline namespace GPUML_ABI {

template <class Executor, class Similarity>
found_lists find_lists(const Executor& executor, const matrix_view& ratings, const Similarity& similarity,
                       const settings& chosen, const progress_callback& progress) {
  check(chosen);
  check_ratings(ratings);
  return on_members(
      executor, progress,
      [&]<class Member>(const Member& member, communicator& comm, const progress_callback& watch) {
        list_builder<Member, Similarity> builder{member, ratings, similarity, chosen, watch};
        list_arrays lists = builder.build(comm);
        return found_lists{builder.take_summary(), std::move(lists)};
      });
}

/// Of an old table, with the ratings `added` and without what is `removed`.
template <class Executor, class Similarity>
model build_model(const Executor& executor, const rating_table& old, const io::rating_list& added,
                  const changes& removed, const Similarity& similarity, const settings& chosen,
                  const progress_callback& progress) {
  check(chosen);
  thread_pool& threads = state_of(executor).threads();
  const auto table = [&] {
    const trace_range<Executor> stage{"merge ratings"};
    return std::make_shared<const rating_table>(merged_table(threads, old, added, removed, chosen));
  }();
  found_lists found = naming_overflow(
      *table->users, [&] { return find_lists(executor, table->matrix, similarity, chosen, progress); });
  const trace_range<Executor> stage{"assemble model"};
  return assemble(threads, table, similarity, chosen, found.summary, std::move(found.lists));
}

}  // namespace GPUML_ABI
}  // namespace gpuml::cf::detail
