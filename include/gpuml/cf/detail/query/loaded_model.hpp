// A model in an executor's memory, with the tables that ranking needs. It comes from a model on the host, or
// from an update, and then makes such a model only when asked.
#pragma once

#include <gpuml/cf/detail/array_transfer.hpp>
#include <gpuml/cf/detail/query/ranking_tables.hpp>
#include <gpuml/cf/model.hpp>
#include <gpuml/chunked/detail/array_bundle.hpp>

#include <mutex>

namespace gpuml::cf::detail {

struct model_arrays {
  table_view ratings{};  ///< No users if they stay on the host.
  const double* user_biases = nullptr;
  list_view lists{};
  const double* item_biases = nullptr;
  std::vector<std::shared_ptr<const void>> owners{};

  template <class T>
  const T* keep(buffer<T> array) {
    const T* data = array.data();
    owners.push_back(std::make_shared<buffer<T>>(std::move(array)));
    return data;
  }
};

inline namespace GPUML_ABI {

/// Without its ids.
template <class Executor>
rating_table downloaded(const Executor& executor, const table_view& resident) {
  rating_table table{.matrix = {resident.users, resident.item_count}};
  download(executor, table.matrix.offsets, resident.offsets, resident.users + 1);
  download(executor, table.matrix.indices, resident.items, resident.entries);
  download(executor, table.matrix.values, resident.ratings, resident.entries);
  download(executor, table.event_offsets, resident.event_offsets,
           resident.event_offsets != nullptr ? resident.users + 1 : 0);
  download(executor, table.events, resident.events, resident.event_count);
  return table;
}

template <class Executor>
list_arrays downloaded(const Executor& executor, const list_view& resident, index_t items) {
  list_arrays lists;
  download(executor, lists.offsets, resident.offsets, items + 1);
  download(executor, lists.entries, resident.entries, resident.size);
  download(executor, lists.weights, resident.weights, resident.weights != nullptr ? resident.size : 0);
  return lists;
}

template <class Executor>
class loaded_model {
  static constexpr bool is_gpu = launcher_t<Executor>::is_gpu;

 public:
  loaded_model(const Executor& executor, const cf::model& built);

  /// `stale` ratings have changed since the weights were learned.
  loaded_model(const Executor& executor, outline_state facts, model_arrays arrays, index_t stale);

  [[nodiscard]] const Executor& executor() const { return executor_; }
  [[nodiscard]] const model_outline& outline() const { return outline_; }
  [[nodiscard]] const outline_state& facts() const { return *access::state(outline_); }
  [[nodiscard]] const model_arrays& arrays() const { return arrays_; }
  [[nodiscard]] const ranking_tables& tables() const { return tables_; }
  [[nodiscard]] bool holds_ratings() const { return arrays_.ratings.users > 0; }
  [[nodiscard]] index_t stale_ratings() const { return stale_; }
  [[nodiscard]] const cf::model& model() const;

  /// What a ranking takes for the ratings. It is where they are.
  [[nodiscard]] const float* ranked_ratings() const { return ranked_; }

 private:
  [[nodiscard]] ranking_tables tables_in(arena& space) const {
    return {space, facts().items->size(), arrays_.lists.size, facts().settings.half_life > 0};
  }

  template <class Launcher>
  [[nodiscard]] index_t scratch_bytes(const Launcher& launcher, const table_view& ratings) const {
    return measured(
        [&](arena& space) { return ranking_scratch{space, launcher, ratings, arrays_.lists.size}; });
  }

  template <class Launcher>
  void fill(const Launcher& launcher, const table_view& ratings, const list_view& lists, std::byte* scratch,
            ranking_tables& tables) const {
    arena space{scratch};
    fill_tables(launcher, ratings, lists, facts().settings.half_life, facts().summary.highest,
                {space, launcher, ratings, lists.size}, tables);
  }

  void load_ratings(const model_state& state, index_t query_bytes);
  void make_tables(const model_state* on_host);
  void age(const table_view& ratings);

  Executor executor_;
  model_outline outline_;
  model_arrays arrays_;
  index_t stale_ = 0;
  buffer<std::byte> table_memory_;
  ranking_tables tables_{};
  const float* ranked_ = nullptr;
  host_array<float> aged_on_host_;
  mutable std::once_flag has_model_;
  mutable cf::model model_;
};

template <class Executor>
loaded_model<Executor>::loaded_model(const Executor& executor, const cf::model& built)
    : executor_(executor), outline_(static_cast<const model_outline&>(built)) {
  const trace_range<Executor> range{"gpuml::cf::recommender"};
  require(built.items().size() > 0, "the model is empty");
  std::call_once(has_model_, [&] { model_ = built; });
  const model_state& state = *access::state(built);
  const list_arrays& lists = access::state(state.neighbours);
  arrays_.lists.size = lists.entries.size();
  array_bundle bundle;
  bundle.add(lists.offsets, arrays_.lists.offsets);
  bundle.add(lists.entries, arrays_.lists.entries);
  if (lists.weights.size() > 0) bundle.add(lists.weights, arrays_.lists.weights);
  bundle.add(state.item_biases, arrays_.item_biases);
  const index_t table_bytes = measured([&](arena& space) { return tables_in(space); });
  // Enough for one query from a user who has rated everything, with filters.
  const index_t query_bytes = 64_KiB + 2 * (28 + 8) * index_t{built.items().size()};
  const reservation with_one_query{state_of(executor), bundle.bytes() + table_bytes + query_bytes};
  arrays_.keep(bundle.upload(executor));
  table_memory_ = {executor, table_bytes};
  load_ratings(state, query_bytes);
  make_tables(&state);
  age(holds_ratings() ? arrays_.ratings : state.table->view());
}

template <class Executor>
loaded_model<Executor>::loaded_model(const Executor& executor, outline_state facts, model_arrays arrays,
                                     index_t stale)
    : executor_(executor), arrays_(std::move(arrays)), stale_(stale) {
  const auto state = std::make_shared<outline_state>(std::move(facts));
  access::state(outline_) = state;
  table_memory_ = {executor, measured([&](arena& space) { return tables_in(space); })};
  make_tables(nullptr);
  state->latest_time = tables_.totals.events.latest;
  age(arrays_.ratings);
}

template <class Executor>
void loaded_model<Executor>::load_ratings(const model_state& state, index_t query_bytes) {
  table_view ratings = state.table->view();
  arrays_.user_biases = state.user_biases.data();
  if constexpr (is_gpu) {
    const rating_table& table = *state.table;
    array_bundle rows;
    rows.add(table.matrix.offsets, ratings.offsets);
    rows.add(table.matrix.indices, ratings.items);
    rows.add(table.matrix.values, ratings.ratings);
    rows.add(state.user_biases, arrays_.user_biases);
    if (ratings.event_count > 0) {
      rows.add(table.event_offsets, ratings.event_offsets);
      rows.add(table.events, ratings.events);
    }
    const index_t wanted =
        rows.bytes() + (ratings.event_count > 0 ? footprint<float>(ratings.entries) : 0) + query_bytes;
    const reservation with_ratings{state_of(executor_), query_bytes, wanted};
    if (with_ratings.bytes() < wanted) return;
    arrays_.keep(rows.upload(executor_));
  }
  arrays_.ratings = ratings;
}

/// A GPU that lacks the ratings, or the room to sort, gets them from the host.
template <class Executor>
void loaded_model<Executor>::make_tables(const model_state* on_host) {
  arena space{table_memory_.data()};
  tables_ = tables_in(space);
  if (is_gpu && holds_ratings()) {
    const launcher_t<Executor> launcher{executor_};
    const index_t bytes = scratch_bytes(launcher, arrays_.ratings);
    const reservation room{state_of(executor_), on_host == nullptr ? bytes : 0, bytes, lifetime::step};
    if (room.bytes() == bytes) {
      buffer<std::byte> scratch{executor_, bytes};
      return fill(launcher, arrays_.ratings, arrays_.lists, scratch.data(), tables_);
    }
  }
  const cpu_launcher host{state_of(executor_).threads()};
  const table_view ratings = is_gpu ? on_host->table->view() : arrays_.ratings;
  host_array<std::byte> scratch{scratch_bytes(host, ratings)};
  if (!is_gpu) return fill(host, ratings, arrays_.lists, scratch.data(), tables_);
  host_array<std::byte> memory{table_memory_.size()};
  arena host_space{memory.data()};
  ranking_tables found = tables_in(host_space);
  fill(host, ratings, view_of(access::state(on_host->neighbours)), scratch.data(), found);
  pipeline<Executor>{executor_}.transfer({{memory.data(), 0, static_cast<std::size_t>(memory.size())}},
                                         table_memory_.data(), direction::upload);
  tables_.totals = found.totals;
}

template <class Executor>
void loaded_model<Executor>::age(const table_view& ratings) {
  ranked_ = ratings.ratings;
  if (facts().settings.half_life == 0) return;
  const auto run = [&](const auto& launcher, float* aged) {
    launcher.for_each_lane_group(
        ratings.users, ceil_div(ratings.entries, ratings.users),
        age_ratings{ratings, tables_.totals.events.latest, facts().settings.half_life, aged});
    launcher.wait();
    ranked_ = aged;
  };
  if (is_gpu && holds_ratings()) {
    buffer<float> aged{executor_, ratings.entries};
    run(launcher_t<Executor>{executor_}, aged.data());
    arrays_.keep(std::move(aged));
  } else {
    aged_on_host_.resize(ratings.entries);
    run(cpu_launcher{state_of(executor_).threads()}, aged_on_host_.data());
  }
}

template <class Executor>
const cf::model& loaded_model<Executor>::model() const {
  std::call_once(has_model_, [&] {
    model_state state{facts()};
    rating_table table = downloaded(executor_, arrays_.ratings);
    table.users = state.users;
    table.items = state.items;
    state.table = std::make_shared<rating_table>(std::move(table));
    access::state(state.neighbours) = downloaded(executor_, arrays_.lists, arrays_.ratings.item_count);
    download(executor_, state.user_biases, arrays_.user_biases, arrays_.ratings.users);
    model_ = model_of(std::move(state));
  });
  return model_;
}

}  // namespace GPUML_ABI
}  // namespace gpuml::cf::detail
