// Forest training, prediction and files.
#include "calls.cuh"

#include <gpuml/forest.cuh>
#include <gpuml/forest/exchange.hpp>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace gpuml::python {
namespace {

using namespace nb::literals;

struct forest_predictor {
  std::variant<forest::predictor<cpu>, forest::predictor<gpu>> chosen;
};

/// With `rounds` it boosts, and `trees` are those of a round.
void make_recipe(forest::recipe* self, int threshold, int criterion, int max_depth, int min_split,
                 int min_leaf, index_t candidates, int trees, bool bootstrap, std::optional<int> rounds,
                 double rate) {
  new (self) forest::recipe{
      static_cast<forest::threshold_kind>(threshold),
      static_cast<forest::criterion_kind>(criterion),
      {max_depth, min_split, min_leaf, forest::candidates::count(candidates)},
      rounds ? forest::ensemble{forest::boosted{*rounds, trees, rate}} : forest::bagged{trees, bootstrap}};
}

nb::dict train(const any_executor& executor, const rows& x, const host_vector<double>& y,
               const forest::recipe& how, const host_vector<double>& weights,
               const std::vector<index_t>& categorical, bool out_of_bag, std::uint64_t seed) {
  auto [model, report] =
      without_gil(executor.chosen, [&](const auto& exec, const progress_callback& progress) {
        return forest::train(exec, x.view(), view_of(y), how,
                             {.seed = seed,
                              .sample_weights = view_of(weights),
                              .out_of_bag = out_of_bag,
                              .progress = progress,
                              .categorical = categorical,
                              .missing_values = true});
      });
  std::vector<double> rounds;
  for (const forest::round_report& round : report.rounds)
    rounds.insert(rounds.end(), {round.error, round.weight});
  nb::dict found;
  found["model"] = std::move(model);
  found["rounds"] = to_numpy(std::move(rounds));
  found["predictions"] = to_numpy(std::move(report.out_of_bag.predictions));
  found["probabilities"] = to_numpy(std::move(report.out_of_bag.probabilities));
  return found;
}

void prepare(forest_predictor* self, const any_executor& executor, const forest::model& model) {
  new (self) forest_predictor{
      without_gil(executor.chosen, [&](const auto& exec, const progress_callback& /*progress*/) {
        return forest_predictor{forest::predictor{exec, model}};
      })};
}

void predict(const forest_predictor& self, const rows& x, const output_array& labels,
             const output_array& probabilities) {
  const forest::outputs out{view_of(labels), view_of(probabilities)};
  without_gil(self.chosen, [&](const auto& predictor, const progress_callback& progress) {
    predictor.predict(x.view(), out, progress);
  });
}

}  // namespace

void bind_forest(nb::module_& scope) {
  using released = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<forest::recipe>(scope, "Recipe")
      .def("__init__", make_recipe, "threshold"_a, "criterion"_a, "max_depth"_a, "min_split"_a, "min_leaf"_a,
           "candidates"_a, "trees"_a, "bootstrap"_a = true, "rounds"_a = nb::none(), "rate"_a = 1.);
  nb::class_<forest::model>(scope, "Forest")
      .def_static("load", forest::load, released{})
      .def_static("load_treelite", forest::load_treelite, released{})
      .def("save", forest::save, released{})
      .def("labels", &forest::model::labels)
      .def("importances", [](const forest::model& model) { return to_numpy(model.importances()); });
  scope.def("train_forest", train, "executor"_a, "x"_a, "y"_a, "recipe"_a, "weights"_a.none(),
            "categorical"_a, "out_of_bag"_a, "seed"_a);
  nb::class_<forest_predictor>(scope, "Predictor")
      .def("__init__", prepare)
      .def("predict", predict, "x"_a, "labels"_a.noconvert() = nb::none(),
           "probabilities"_a.noconvert() = nb::none());
}

}  // namespace gpuml::python
