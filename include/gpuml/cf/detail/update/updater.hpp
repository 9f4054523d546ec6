// Makes the next version of a loaded model, where the executor works. Whole arrays stream past once, which
// costs little beside their products: only the lists that the changes can affect are found again.
#pragma once

#include <gpuml/cf/detail/build/assemble.hpp>
#include <gpuml/cf/detail/query/loaded_model.hpp>
#include <gpuml/cf/detail/update/splice.hpp>
#include <gpuml/cf/detail/update/table_patch.hpp>

namespace gpuml::cf::detail {

struct next_version {
  outline_state facts;
  model_arrays arrays{};
  index_t stale = 0;
};

struct find_holders {
  table_view table;
  const std::uint8_t* is_removed;
  std::uint8_t* holds;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t user, const Lanes& lanes) const {
    int found = 0;
    for (index_t i = table.offsets[user] + lanes.lane; i < table.offsets[user + 1]; i += lanes.size)
      found |= is_removed[table.items[i]];
    found = lanes.max(found);
    if (lanes.lane == 0) holds[user] = static_cast<std::uint8_t>(found);
  }
};

/// A neighbour keeps its weight. One that is new to its list has none.
struct carry_weights {
  list_view old;
  list_view lists;
  const int* sources;
  float* weights;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t item, const Lanes& lanes) const {
    const index_t first = sources[item] < 0 ? 0 : old.offsets[sources[item]];
    const index_t length = sources[item] < 0 ? 0 : old.offsets[sources[item] + 1] - first;
    for (index_t i = lanes.lane; i < lists.offsets[item + 1] - lists.offsets[item]; i += lanes.size) {
      const int member = sources[lists.entries[lists.offsets[item] + i].item];
      index_t place = i < length && old.entries[first + i].item == member ? i : 0;
      while (place < length && old.entries[first + place].item != member) ++place;
      weights[lists.offsets[item] + i] = place < length ? old.weights[first + place] : 0;
    }
  }
};

inline namespace GPUML_ABI {

template <class Executor, class Similarity>
class updater {
 public:
  updater(const loaded_model<Executor>& old, const Similarity& similarity, const update_options& options)
      : executor_(old.executor()),
        launcher_(executor_),
        old_(old),
        chosen_(old.facts().settings),
        similarity_(similarity),
        options_(options) {}

  /// Enough for the new version beside the old, and for the work between them.
  [[nodiscard]] index_t bytes_for(const changes& changed) const;

  next_version apply(const changes& changed);

 private:
  [[nodiscard]] std::vector<int> touched_users(const changes& changed) const;
  [[nodiscard]] std::vector<int> sole_items(const rating_table& rows, const std::vector<int>& items,
                                            const io::id_table& kept) const;
  void splice_table(const buffer<int>& rows, const rating_table& patch, const int* new_of_old,
                    model_arrays& into) const;

  /// The items whose similarities may have changed, by their new numbers. Nothing stands for all.
  [[nodiscard]] std::optional<std::vector<int>> changed_items(const rating_table& before,
                                                              const rating_table& after,
                                                              const io::id_table& rerated) const;
  void revise_lists(list_builder<Executor, Similarity>& builder, const std::vector<int>& changed,
                    const renumbering& items, const int* new_of_old);
  void weigh_lists(list_builder<Executor, Similarity>& builder, const renumbering& items);

  const Executor& executor_;
  launcher_t<Executor> launcher_;
  const loaded_model<Executor>& old_;
  const settings& chosen_;
  Similarity similarity_;
  const update_options& options_;
  next_version next_{{chosen_, old_.facts().similarity}};
};

template <class Executor, class Similarity>
index_t updater<Executor, Similarity>::bytes_for(const changes& changed) const {
  const table_view& table = old_.arrays().ratings;
  const index_t added = std::ssize(changed.ratings.ratings);
  const index_t items = table.item_count + changed.ratings.items.size();
  const index_t entries =
      old_.arrays().lists.size + changed.ratings.items.size() * greater<index_t>(chosen_.list_size, 1);
  const index_t per_rating = 8 + 16 + (table.event_count > 0 ? 2 * sizeof(event) + 4 : 0);
  return 4_MiB + per_rating * (greater(table.entries, table.event_count) + 2 * added) +
         64 * (table.users + added) + 256 * items + 40 * entries;
}

template <class Executor, class Similarity>
std::vector<int> updater<Executor, Similarity>::touched_users(const changes& changed) const {
  const table_view& table = old_.arrays().ratings;
  std::vector<int> users;
  append_known(users, changed.ratings.users, *old_.facts().users);
  append_known(users, changed.removed_pairs.users, *old_.facts().users);
  append_known(users, changed.removed_users, *old_.facts().users);
  std::vector<int> removed;
  append_known(removed, changed.removed_items, *old_.facts().items);
  if (!removed.empty()) {
    std::vector<std::uint8_t> flags(table.item_count);
    for (const int item : removed) flags[item] = 1;
    const buffer<std::uint8_t> is_removed = uploaded(executor_, flags);
    buffer<std::uint8_t> holds{executor_, table.users};
    launcher_.for_each_lane_group(table.users, ceil_div(table.entries, table.users),
                                  find_holders{table, is_removed.data(), holds.data()});
    download(executor_, flags, holds.data(), table.users);
    for (int user = 0; user < table.users; ++user) {
      if (flags[user] != 0) users.push_back(user);
    }
  }
  sort_and_drop_repeats(users);
  return users;
}

/// Those of the rows' items that nobody else has rated, unless all are `kept` anyway.
template <class Executor, class Similarity>
std::vector<int> updater<Executor, Similarity>::sole_items(const rating_table& rows,
                                                           const std::vector<int>& items,
                                                           const io::id_table& kept) const {
  std::vector<int> still;
  append_known(still, *rows.items, kept);
  if (still.size() == items.size()) return {};
  std::vector<unsigned> all;
  download(executor_, all, old_.tables().popularity.counts, old_.arrays().ratings.item_count);
  const std::vector<unsigned> own = item_counts(rows);
  std::vector<int> sole;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (own[i] == all[items[i]]) sole.push_back(items[i]);
  }
  return sole;
}

template <class Executor, class Similarity>
void updater<Executor, Similarity>::splice_table(const buffer<int>& rows, const rating_table& patch,
                                                 const int* new_of_old, model_arrays& into) const {
  const table_view& old = old_.arrays().ratings;
  splice<Executor> pairs{executor_, rows, old.offsets, patch.matrix.offsets};
  into.ratings.users = rows.size();
  into.ratings.entries = pairs.entries();
  into.ratings.items = into.keep(pairs.join(old.items, patch.matrix.indices, new_of_old));
  into.ratings.ratings = into.keep(pairs.join(old.ratings, patch.matrix.values));
  into.ratings.offsets = into.keep(pairs.take_offsets());
  if (old.event_count == 0) return;
  splice<Executor> events{executor_, rows, old.event_offsets, patch.event_offsets};
  into.ratings.event_count = events.entries();
  into.ratings.events = into.keep(events.join(old.events, patch.events, new_of_old));
  into.ratings.event_offsets = into.keep(events.take_offsets());
}

template <class Executor, class Similarity>
std::optional<std::vector<int>> updater<Executor, Similarity>::changed_items(
    const rating_table& before, const rating_table& after, const io::id_table& rerated) const {
  const similarity_kind kind = built_in<Similarity> ? next_.facts.similarity.kind : similarity_kind::custom;
  const bool is_shifted =
      kind == similarity_kind::pearson && next_.facts.summary.lowest != old_.facts().summary.lowest;
  if (kind >= similarity_kind::bm25 || is_shifted || chosen_.list_size == 0 ||
      chosen_.list_size > tuning::longest_revised_list)
    return std::nullopt;
  const io::id_table& known = *next_.facts.items;
  std::vector<int> items;
  append_known(items, rerated, known);
  if (kind == similarity_kind::adjusted_cosine) {
    append_known(items, *before.items, known);
    append_known(items, *after.items, known);
  }
  sort_and_drop_repeats(items);
  if (std::ssize(items) * tuning::items_per_revised_item > known.size()) return std::nullopt;
  return items;
}

template <class Executor, class Similarity>
void updater<Executor, Similarity>::revise_lists(list_builder<Executor, Similarity>& builder,
                                                 const std::vector<int>& changed, const renumbering& items,
                                                 const int* new_of_old) {
  const list_view& old = old_.arrays().lists;
  const index_t count = items.ids->size();
  buffer<int> sources = uploaded_or_counted(executor_, items.sources, count);
  buffer<revised_list> lists{executor_, count};
  buffer<scored_item> entries{executor_, old.size};
  buffer<unsigned> is_void{executor_, count};
  const list_revision revision{lists.data(), entries.data(), is_void.data()};
  {
    std::vector<std::uint8_t> flags(count);
    for (const int item : changed) flags[item] = 1;
    const buffer<std::uint8_t> has_changed = uploaded(executor_, flags);
    launcher_.for_each_lane_group(count, chosen_.list_size,
                                  open_list{revision, old.offsets, old.entries, sources.data(), new_of_old,
                                            has_changed.data(), chosen_.list_size});
  }
  list_arrays patch = builder.lists_of(changed, revision);
  launcher_.for_each(count, close_list{revision});

  std::vector<unsigned> flags;
  download(executor_, flags, is_void.data(), count);
  std::vector<int> remade = changed;
  for (int item = 0; item < count; ++item) {
    if (flags[item] != 0) remade.push_back(item);
  }
  const list_arrays more = builder.lists_of(std::span{remade}.subspan(changed.size()));
  append_lists(patch, more.offsets, more.entries.data());
  take_from_patch(executor_, remade, sources);
  splice<Executor> joined{executor_, sources, old.offsets, patch.offsets};
  model_arrays& arrays = next_.arrays;
  arrays.lists.size = joined.entries();
  arrays.lists.entries = arrays.keep(joined.join(entries.data(), patch.entries));
  arrays.lists.offsets = arrays.keep(joined.take_offsets());
}

template <class Executor, class Similarity>
void updater<Executor, Similarity>::weigh_lists(list_builder<Executor, Similarity>& builder,
                                                const renumbering& items) {
  model_arrays& arrays = next_.arrays;
  const index_t count = items.ids->size();
  if (static_cast<double>(next_.stale) > options_.max_drift * static_cast<double>(next_.facts.rating_count)) {
    list_arrays lists = downloaded(executor_, arrays.lists, count);
    builder.learn(numbers_in({0, count}), lists);
    arrays.lists.weights = arrays.keep(uploaded(executor_, lists.weights));
    next_.stale = 0;
    return;
  }
  const buffer<int> sources = uploaded_or_counted(executor_, items.sources, count);
  buffer<float> weights{executor_, arrays.lists.size};
  launcher_.for_each_lane_group(
      count, chosen_.list_size,
      carry_weights{old_.arrays().lists, arrays.lists, sources.data(), weights.data()});
  arrays.lists.weights = arrays.keep(std::move(weights));
}

template <class Executor, class Similarity>
next_version updater<Executor, Similarity>::apply(const changes& changed) {
  thread_pool& threads = state_of(executor_).threads();
  const outline_state& was = old_.facts();
  const std::vector<int> touched = touched_users(changed);
  rating_table before = [&] {
    model_arrays rows;
    splice_table(uploaded(executor_, touched), {}, nullptr, rows);
    return downloaded(executor_, rows.ratings);
  }();
  const std::vector<int> touched_items = name_rows(before, touched, *was.users, *was.items);
  rating_table after = merged_table(threads, before, changed.ratings, changed, chosen_);
  const table_difference difference{before, after};
  const renumbering users{threads, was.users, *after.users, touched};
  const renumbering items{threads, was.items, *after.items, sole_items(before, touched_items, *after.items)};
  require(users.ids->size() > 0, "there are no ratings");

  auto& [facts, arrays, stale] = next_;
  buffer<int> user_sources = uploaded_or_counted(executor_, users.sources, users.ids->size());
  take_from_patch(executor_, users.new_of_patch, user_sources);
  renumber_items(after, [&](int item) { return items.new_of_patch[item]; });
  const buffer<int> new_of_old = uploaded_or_counted(executor_, items.new_of_old, was.items->size());
  splice_table(user_sources, after, items.ids == was.items ? nullptr : new_of_old.data(), arrays);
  arrays.ratings.item_count = items.ids->size();
  facts.users = users.ids;
  facts.items = items.ids;
  facts.rating_count = arrays.ratings.entries;

  auto builder = naming_overflow(*users.ids, [&] {
    return list_builder<Executor, Similarity>{executor_, next_.arrays.ratings.matrix(), similarity_, chosen_,
                                              options_.progress};
  });
  find_item_biases(threads, builder.summary(), facts);
  arrays.item_biases = arrays.keep(uploaded(executor_, facts.item_biases));
  buffer<double> user_biases{executor_, arrays.ratings.users};
  launcher_.for_each(user_biases.size(),
                     find_user_bias{facts, arrays.ratings, arrays.item_biases, user_biases.data()}, 256);
  arrays.user_biases = arrays.keep(std::move(user_biases));

  if (const auto some = changed_items(before, after, difference.items)) {
    revise_lists(builder, *some, items, new_of_old.data());
  } else {
    const list_arrays all = builder.lists_of(numbers_in({0, items.ids->size()}));
    arrays.lists = {arrays.keep(uploaded(executor_, all.offsets)),
                    arrays.keep(uploaded(executor_, all.entries)), nullptr, all.entries.size()};
  }
  if (chosen_.ranking == ranking::learned) {
    stale = old_.stale_ratings() + difference.ratings;
    weigh_lists(builder, items);
  }
  return std::move(next_);
}

}  // namespace GPUML_ABI
}  // namespace gpuml::cf::detail
