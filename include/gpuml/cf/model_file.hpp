// Recommender model files. docs/files.md gives the format.
#pragma once

#include <gpuml/cf/model.hpp>
#include <gpuml/io/detail/container.hpp>

namespace gpuml::cf {
namespace detail {

inline constexpr io::detail::container_kind file_kind{"itcf", "recommender model", 2};

inline void write_ids(io::detail::container_writer& file, const io::id_table& ids) {
  std::vector<std::string> texts(ids.size());
  for (int i = 0; i < ids.size(); ++i) texts[i] = ids[i];
  file.texts(texts);
}

inline shared_ids read_ids(io::detail::container_reader& file) {
  io::id_table ids;
  for (const std::string& id : file.texts()) {
    file.expect(ids.size() == 0 || id_key{ids[ids.size() - 1]} < id_key{id}, "its ids are out of order");
    ids.add(id);
  }
  return std::make_shared<io::id_table>(std::move(ids));
}

inline void read_settings(io::detail::container_reader& file, model_state& state) {
  const auto whole = [&](int least, int most) {
    const auto value = file.number<index_t>();
    file.expect(value >= least && value <= most, "a setting is out of range");
    return static_cast<int>(value);
  };
  const auto real = [&](double least, double most) {
    const auto value = file.number<double>();
    file.expect(value >= least && value <= most, "a setting is out of range");
    return value;
  };
  constexpr int any = std::numeric_limits<int>::max();
  state.similarity.kind = static_cast<similarity_kind>(whole(0, static_cast<int>(similarity_kind::custom)));
  state.similarity.parameters = {real(0, 1e12), real(0, 1)};
  state.settings = {whole(0, any),
                    real(0, 1e12),
                    whole(1, any),
                    whole(0, any),
                    static_cast<centring>(whole(0, 2)),
                    real(0, 1e12),
                    real(0, 1e12),
                    static_cast<ranking>(whole(0, file.version() >= 2 ? 2 : 1)),
                    whole(0, 1) == 1};
  state.summary = {real(-1e39, 1e39), real(-1e39, 1e39), real(-1e39, 1e39)};
  if (file.version() < 2) return;
  state.settings.half_life = real(0, 1e12);
  state.settings.repeats = whole(0, 1) == 1;
  try {
    check(state.settings);
  } catch (const invalid_argument&) {
    file.expect(false, "its settings disagree");
  }
}

inline bool are_offsets(const std::vector<index_t>& offsets, index_t lists, index_t entries) {
  return std::ssize(offsets) == lists + 1 && offsets[0] == 0 && offsets.back() == entries &&
         std::ranges::is_sorted(offsets);
}

inline void check_ratings(const io::detail::container_reader& file, const model_state& state) {
  const csr_matrix<float>& ratings = state.table->matrix;
  file.expect(ratings.rows > 0 && ratings.columns > 0 &&
                  are_offsets(ratings.offsets, ratings.rows, std::ssize(ratings.indices)) &&
                  ratings.values.size() == ratings.indices.size() &&
                  std::ssize(state.user_biases) == ratings.rows &&
                  std::ssize(state.item_biases) == ratings.columns,
              "its arrays disagree in size");
  const auto is_bias = [](double bias) { return std::abs(bias) < 1e40; };
  file.expect(
      std::ranges::all_of(state.user_biases, is_bias) && std::ranges::all_of(state.item_biases, is_bias),
      "a bias is out of range");
  file.expect(optimised([view = static_cast<matrix_view>(ratings)] GPUML_INLINE_LAMBDA() {
                bool sound = true;
                for (index_t user = 0; user < view.rows; ++user)
                  sound &= row_reader{view, user}.inspect() == row_status::ok;
                return sound;
              }),
              "a rating is out of order or not finite");
}

inline void check_lists(const io::detail::container_reader& file, const list_arrays& lists, int items) {
  file.expect(are_offsets(lists.offsets, items, lists.entries.size()), "its arrays disagree in size");
  std::vector<int> last_list(items, -1);
  file.expect(
      optimised([&, offsets = lists.offsets.data(), seen_in = last_list.data()] GPUML_INLINE_LAMBDA() {
        for (int item = 0; item < items; ++item) {
          for (index_t i = offsets[item]; i < offsets[item + 1]; ++i) {
            const scored_item entry = lists.entries[i];
            if (entry.item < 0 || entry.item >= items || seen_in[entry.item] == item ||
                !is_finite(entry.score) || entry.score <= 0)
              return false;
            seen_in[entry.item] = item;
          }
        }
        return true;
      }),
      "a neighbour is out of range or repeated");
}

inline void check_weights(const io::detail::container_reader& file, const model_state& state) {
  const list_arrays& lists = access::state(state.neighbours);
  file.expect(lists.weights.size() == (state.settings.ranking == ranking::learned ? lists.entries.size() : 0),
              "its arrays disagree in size");
  file.expect(std::all_of(lists.weights.data(), lists.weights.data() + lists.weights.size(),
                          [](float weight) { return is_finite(weight); }),
              "a weight is not finite");
}

/// A user's events must be for just the items that the user has rated.
inline void check_events(const io::detail::container_reader& file, const model_state& state) {
  const rating_table& table = *state.table;
  const bool has_times = state.settings.half_life > 0;
  file.expect(has_times ? are_offsets(table.event_offsets, table.matrix.rows, table.events.size())
                        : table.event_offsets.empty() && table.events.size() == 0,
              "its arrays disagree in size");
  const auto are_sound = [all = table.view(), highest = state.summary.highest] GPUML_INLINE_LAMBDA() {
    for (index_t user = 0; user < all.users; ++user) {
      index_t i = all.event_offsets[user];
      for (index_t pair = all.offsets[user]; pair < all.offsets[user + 1]; ++pair) {
        const index_t first = i;
        while (i < all.event_offsets[user + 1] && all.events[i].item == all.items[pair] &&
               all.events[i].rating >= 0 && all.events[i].rating <= highest &&
               io::detail::is_time(all.events[i].time))
          ++i;
        if (i == first) return false;
      }
      if (i != all.event_offsets[user + 1]) return false;
    }
    return true;
  };
  file.expect(!has_times || optimised(are_sound), "an event is out of range, or is for no rating");
}

}  // namespace detail

/// Writes a model file, in the oldest version that can hold it. A failed or killed write leaves the old file
/// whole.
inline void save(const model& saved, const std::string& path) {
  detail::require(saved.items().size() > 0, "the model is empty");
  const detail::model_state& state = *detail::access::state(saved);
  const settings& chosen = state.settings;
  io::detail::container_kind kind = detail::file_kind;
  kind.version = chosen.ranking == ranking::learned || chosen.half_life > 0 ? 2 : 1;
  io::detail::container_writer file{path, kind};
  const auto put = [&]<class T>(T value) {
    file.number(static_cast<std::conditional_t<std::is_floating_point_v<T>, double, index_t>>(value));
  };
  const auto put_all = [&](auto... values) { (put(values), ...); };
  put_all(state.similarity.kind, state.similarity.parameters.k1, state.similarity.parameters.b);
  put_all(chosen.list_size, chosen.shrink, chosen.min_support, chosen.neighbours, chosen.centring,
          chosen.bias_damping, chosen.damping, chosen.ranking, chosen.implicit);
  put_all(state.summary.mean, state.summary.lowest, state.summary.highest);
  if (kind.version >= 2) put_all(chosen.half_life, chosen.repeats);
  detail::write_ids(file, saved.users());
  detail::write_ids(file, saved.items());
  file.array(state.table->matrix.offsets);
  file.array(state.table->matrix.indices);
  file.array(state.table->matrix.values);
  file.array(state.user_biases);
  file.array(state.item_biases);
  file.array(detail::access::state(state.neighbours).offsets);
  file.array(state.neighbours.entries());
  if (kind.version >= 2) {
    file.array(detail::access::state(state.neighbours).weights);
    file.array(state.table->event_offsets);
    file.array(state.table->events);
  }
  file.commit();
}

/// Reads a model file. Throws `parse_error` if it is damaged.
inline model load(const std::string& path) {
  io::detail::container_reader file{path, detail::file_kind};
  using detail::host_array;
  detail::model_state state;
  detail::read_settings(file, state);
  detail::rating_table table{detail::read_ids(file), detail::read_ids(file)};
  table.matrix = {table.users->size(), table.items->size(), file.array<index_t>(), file.array<int>(),
                  file.array<float>()};
  state.user_biases = file.array<double>();
  state.item_biases = file.array<double>();
  detail::list_arrays& lists = detail::access::state(state.neighbours);
  lists.offsets = file.array<index_t>();
  lists.entries = file.array<scored_item, host_array<scored_item>>();
  if (file.version() >= 2) {
    lists.weights = file.array<float, host_array<float>>();
    table.event_offsets = file.array<index_t>();
    table.events = file.array<detail::event, host_array<detail::event>>();
  }
  file.expect_end();
  state.set_table(std::make_shared<detail::rating_table>(std::move(table)));
  detail::check_ratings(file, state);
  detail::check_lists(file, lists, state.items->size());
  detail::check_weights(file, state);
  detail::check_events(file, state);
  return detail::model_of(std::move(state));
}

}  // namespace gpuml::cf
