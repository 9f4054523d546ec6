// Cross-validation, permutation importance, the choice of a recipe, and progress within a batch.
#include "support/raw_tables.hpp"
#include "support/synthetic_sets.hpp"

#include <thread>

namespace gpuml::testing {
namespace {

TEMPLATE_TEST_CASE("a table brings its own categories and names", "[forest]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  std::string text = "size,colour,sells\n";
  for (int row = 0; row < 90; ++row)
    detail::append(text, row % 7, std::array{",blue,yes\n", ",green,no\n", ",red,yes\n"}[row % 3]);
  const scratch_folder folder;
  const io::table shop = io::read_table(folder.file(text), {.label = "sells"});
  const forest::recipe stumps{.threshold = forest::threshold_kind::best,
                              .limits = {.max_depth = 1, .candidates = forest::candidates::count(2)},
                              .method = forest::bagged{3}};
  // Only a set of levels parts the middle one from the others in one split.
  CHECK(forest::cross_validate(exec, shop, stumps, metric::auc).value(metric::accuracy) == 1);
  const forest::model model = forest::train(exec, shop, forest::choose_recipe(exec, shop)).model;
  const io::table later =
      io::read_table(folder.file("colour,size\ngreen,\nred,2\n"), {.schema = model.schema()});
  CHECK(forest::predictor{exec, model}.predict(later.x) == std::vector<double>{0, 1});
  CHECK(model.label_names() == std::vector<std::string>{"no", "yes"});
  CHECK_FAILS(forest::choose_recipe(exec, shop, forest::criterion_kind::squared_error), invalid_argument,
              "numbers");
  CHECK_FAILS(forest::train(exec, shop, stumps, {.categorical = {0}}), invalid_argument, "read_options");
}

TEMPLATE_TEST_CASE("cross-validation predicts each row without it", "[forest]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const table data = raw_table(12, 0);
  const forest::tree<forest::best_threshold, forest::squared_error> limits{.max_depth = 2};
  const forest::bagged method{1, false};
  const forest::validation found = forest::cross_validate(exec, data.x, data.y, limits, method, 100);
  CHECK(found.score.count() == 12);
  for (index_t row = 0; row < 12; ++row) {
    table others = data;
    others.x.values.erase(others.x.values.begin() + 8 * row, others.x.values.begin() + 8 * (row + 1));
    others.y.erase(others.y.begin() + row);
    --others.x.rows;
    const forest::model model =
        forest::train(exec, others.x, others.y, limits, method, {.missing_values = true}).model;
    CHECK(std::abs(forest::predictor{exec, model}.predict(data.x)[row] - found.predictions[row]) < 1e-9);
  }
  CHECK_FAILS(forest::cross_validate(exec, data.x, data.y, limits, method, 1), invalid_argument, "folds");

  // Only stratified folds always leave one of a class's two rows to train on.
  std::vector<double> classes;
  for (int label = -7; classes.size() < 80; label += 3) classes.insert(classes.end(), 2, label);
  const forest::recipe how{.method = method};
  CHECK(forest::cross_validate(exec, row_major(classes, 80, 1), classes, how, 2).score.accuracy() == 1);
}

TEMPLATE_TEST_CASE("permutation importance is what a shuffle costs", "[forest]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const auto made = [](unsigned seed) {
    std::mt19937 random{seed};
    table data{{4000, 4, {}}, {}};
    for (int row = 0; row < 4000; ++row) {
      const auto a = static_cast<double>(random() % 2);
      const auto b = static_cast<double>(random() % 2);
      data.x.values.insert(data.x.values.end(), {static_cast<double>(random()), a, 0, b});
      data.y.push_back(2 * a + b);
    }
    return data;
  };
  const table data = made(1);
  const table test = made(2);
  const auto importances = [&](forest::criterion_kind criterion, const matrix_view& rows) {
    const forest::recipe how{forest::threshold_kind::best,
                             criterion,
                             {.candidates = forest::candidates::share(1)},
                             forest::bagged{3}};
    std::vector<double> means;
    for (const auto [mean, deviation] : forest::permutation_importances(
             exec, forest::train(exec, data.x, data.y, how).model, rows, test.y)) {
      means.push_back(mean);
      CHECK((deviation > 0) == (mean > 0));
    }
    return means;
  };
  const auto are_near = [](const std::vector<double>& found, const std::vector<double>& expected) {
    return std::ranges::equal(found, expected,
                              [](double a, double b) { return std::abs(a - b) <= 0.03 * b; });
  };
  // A shuffle changes half of a feature's values.
  CHECK(are_near(importances(forest::criterion_kind::gini, test.x), {0, 0.5, 0, 0.5}));
  CHECK(are_near(importances(forest::criterion_kind::squared_error, test.x), {0, 2, 0, 0.5}));
  CHECK(importances(forest::criterion_kind::gini, to_csr(test.x)) ==
        importances(forest::criterion_kind::gini, test.x));
}

TEMPLATE_TEST_CASE("text gets boosted trees, and a noisy table larger leaves than a clean one", "[forest]",
                   cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const auto [text, topics] = documents({.rows = 300, .terms = 2000});
  for (const any_matrix& x : {any_matrix{text}, any_matrix{to_dense<float>(text)}}) {
    const forest::recipe chosen = forest::choose_recipe(exec, x, topics);
    CHECK((std::holds_alternative<forest::boosted>(chosen.method) &&
           chosen.threshold == forest::threshold_kind::random));
  }
  for (const double spread : {0.2, 3.}) {
    const cluster_set set = clusters({.rows = 600, .features = 4, .spread = spread});
    const forest::recipe chosen = forest::choose_recipe(exec, set.x, set.classes);
    CHECK(std::holds_alternative<forest::bagged>(chosen.method));
    CHECK(chosen.limits.min_leaf == (spread < 1 ? 1 : 5));
  }
}

TEST_CASE("progress within a batch counts the rows in leaves, and a cancel halts the trees", "[forest]") {
  std::vector<index_t> reports;
  const progress_callback callback = [&](const progress& now) {
    reports.push_back(now.done);
    return reports.size() < 3;
  };
  const cpu exec;
  const gpuml::detail::launcher_t<cpu> launcher{exec};
  forest::detail::growth_watch watch{};
  forest::detail::progress_meter meter{launcher, callback, &watch, 10, 100};
  const auto tick_when_due = [&](unsigned settled_rows) {
    watch.settled_rows = settled_rows;
    std::this_thread::sleep_for(decltype(meter)::interval);
    const std::size_t before = reports.size();
    std::thread{[&] { meter.tick(); }}.join();
    CHECK(reports.size() == before);
    meter.tick();
  };
  tick_when_due(350);
  tick_when_due(5000);  // only the end of the last batch may say that all is done
  CHECK(watch.halt == 0);
  CHECK_THROWS_AS(tick_when_due(5000), cancelled);
  CHECK(watch.halt != 0);
  CHECK(reports == std::vector<index_t>{3, 9, 9});
}

TEST_CASE("a cancel while large trees grow comes once, on the caller's thread, and frees all", "[forest]") {
  // Noise makes the trees slow, so that the first report usually comes before they are done.
  cluster_set set = clusters({.rows = 400'000, .features = 30});
  for (std::size_t row = 0; row < set.classes.size(); ++row) set.classes[row] = static_cast<double>(row % 7);
  std::vector<std::thread::id> reporters;
  const forest::train_options options{.progress = [&](const progress&) {
    reporters.push_back(std::this_thread::get_id());
    return false;
  }};
  const cpu exec{{.threads = 2}};
  const forest::tree<forest::best_threshold> limits{.candidates = forest::candidates::share(1)};
  CHECK_THROWS_AS(forest::train(exec, set.x, set.classes, limits, forest::bagged{2}, options), cancelled);
  CHECK(reporters == std::vector{std::this_thread::get_id()});
  CHECK(exec.memory().current == 0);
}

}  // namespace
}  // namespace gpuml::testing
