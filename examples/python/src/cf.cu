// The recommender. Ids cross as texts, each distinct one once.
#include "calls.cuh"

#include <gpuml/cf.cuh>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace gpuml::python {
namespace {

using namespace nb::literals;
using texts = std::vector<std::string>;
using padded_lists = std::pair<numpy_array<int>, numpy_array<float>>;

struct any_recommender {
  std::variant<cf::recommender<cpu>, cf::recommender<gpu>> chosen;

  [[nodiscard]] const cf::model_outline& outline() const {
    return std::visit([](const auto& engine) -> const cf::model_outline& { return engine.outline(); },
                      chosen);
  }
};

std::vector<int> numbers_of(const texts& ids, const io::id_table& known) {
  std::vector<int> numbers(ids.size());
  std::ranges::transform(ids, numbers.begin(), [&](const std::string& id) { return known.find(id); });
  return numbers;
}

std::vector<std::string_view> ids_in(const io::id_table& table) {
  std::vector<std::string_view> ids(table.size());
  for (int i = 0; i < table.size(); ++i) ids[i] = table[i];
  return ids;
}

/// `users` and `items` are places in the two lists of ids.
void make_events(io::rating_list* self, const texts& user_ids, const host_vector<int>& users,
                 const texts& item_ids, const host_vector<int>& items, const host_vector<float>& values,
                 const host_vector<double>& times) {
  if (items.size() != users.size() || values.size() != users.size())
    throw invalid_argument{"users, items and ratings differ in length"};
  const nb::gil_scoped_release released;
  io::rating_list list{.times = copy_of(times)};
  for (const std::string& id : user_ids) list.users.add(id);
  for (const std::string& id : item_ids) list.items.add(id);
  list.ratings.reserve(users.size());
  for (std::size_t i = 0; i < users.size(); ++i) list.ratings.push_back({users(i), items(i), values(i)});
  new (self) io::rating_list{std::move(list)};
}

void make_settings(cf::settings* self, int list_size, double shrink, int min_support, int neighbours,
                   int centring, double bias_damping, double damping, int ranking, bool implicit,
                   double half_life, bool repeats) {
  new (self) cf::settings{list_size,
                          shrink,
                          min_support,
                          neighbours,
                          static_cast<cf::centring>(centring),
                          bias_damping,
                          damping,
                          static_cast<cf::ranking>(ranking),
                          implicit,
                          half_life,
                          repeats};
}

any_recommender build(const any_executor& executor, const io::rating_list& events, int similarity,
                      const cf::settings& chosen) {
  return without_gil(executor.chosen, [&](const auto& exec, const progress_callback& progress) {
    const cf::any_similarity kind{static_cast<cf::similarity_kind>(similarity)};
    return any_recommender{cf::recommender{exec, cf::build(exec, events, kind, chosen, {progress})}};
  });
}

any_recommender load(const any_executor& executor, const std::string& path) {
  return without_gil(executor.chosen, [&](const auto& exec, const progress_callback& /*progress*/) {
    return any_recommender{cf::recommender{exec, cf::load(path)}};
  });
}

void save(const any_recommender& self, const std::string& path) {
  without_gil(self.chosen, [&](const auto& engine, const progress_callback& /*progress*/) {
    cf::save(engine.model(), path);
  });
}

any_recommender updated(const any_recommender& self, const io::rating_list& added,
                        const io::rating_list& removed, const texts& users, const texts& items) {
  return without_gil(self.chosen, [&](const auto& engine, const progress_callback& progress) {
    return any_recommender{
        cf::update(engine, {added, removed, users, items}, cf::update_options{.progress = progress})};
  });
}

/// For users, or with `similar` for items. Short lists are filled up with -1 and NaN.
padded_lists lists(const any_recommender& self, const texts& ids, bool similar, int top,
                   const std::optional<texts>& allow, const texts& deny) {
  const cf::model_outline& known = self.outline();
  std::vector<int> items;
  std::vector<float> scores;
  without_gil(self.chosen, [&](const auto& engine, const progress_callback& progress) {
    cf::list_options options{.top = top, .deny = numbers_of(deny, known.items()), .progress = progress};
    if (allow) options.allow = numbers_of(*allow, known.items());
    const cf::item_lists found =
        similar ? engine.similar(numbers_of(ids, known.items()), options)
                : cf::item_lists{engine.recommend(numbers_of(ids, known.users()), options)};
    items.resize(ids.size() * top, -1);
    scores.resize(items.size(), std::numeric_limits<float>::quiet_NaN());
    for (index_t list = 0; list < found.size(); ++list) {
      for (index_t place = list * top; const auto [item, score] : found[list]) {
        items[place] = item;
        scores[place++] = score;
      }
    }
  });
  return {to_numpy(std::move(items)), to_numpy(std::move(scores))};
}

numpy_array<double> predict(const any_recommender& self, const io::rating_list& pairs) {
  std::vector<double> ratings(pairs.ratings.size());
  without_gil(self.chosen, [&](const auto& engine, const progress_callback& progress) {
    engine.predict(engine.outline().pairs(pairs), {.ratings = ratings}, progress);
  });
  return to_numpy(std::move(ratings));
}

}  // namespace

void bind_cf(nb::module_& scope) {
  nb::class_<io::rating_list>(scope, "Events").def(nb::init<>()).def("__init__", make_events);
  nb::class_<cf::settings>(scope, "Settings").def("__init__", make_settings);
  nb::class_<any_recommender>(scope, "Recommender")
      .def_static("build", build)
      .def_static("load", load)
      .def("save", save)
      .def("updated", updated)
      .def("lists", lists, "ids"_a, "similar"_a, "top"_a, "allow"_a.none(), "deny"_a)
      .def("predict", predict)
      .def("users", [](const any_recommender& self) { return ids_in(self.outline().users()); })
      .def("items", [](const any_recommender& self) { return ids_in(self.outline().items()); });
}

}  // namespace gpuml::python
