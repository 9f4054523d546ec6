// SVMs that are trained on raw tables.
#include "support/executors.hpp"

#include <gpuml/pmml/train.hpp>
#include <gpuml/svm.cuh>

#include <random>

namespace gpuml::testing {
namespace {

/// A number with blanks, a category with blanks, and a constant. There are `classes` word labels, or with 0
/// numbers.
io::table small_table(int rows, int classes, unsigned seed) {
  using io::column_kind;
  io::table data{
      {rows, 3, {}},
      {},
      {{{"size & <weight>"}, {"kind", column_kind::category, {"(blank)", "a b", "c\"d"}}, {"one"}}, {"y"}}};
  for (int i = 0; i < classes; ++i) data.schema.label.levels.push_back(detail::concat("class ", i));
  if (classes > 0) data.schema.label.kind = column_kind::category;
  std::mt19937 random{seed};
  for (int row = 0; row < rows; ++row) {
    const double size = static_cast<double>(random() % 1000) / 250;
    const auto kind = static_cast<double>(random() % 4);
    data.x.values.insert(data.x.values.end(), {row % 7 == 0 ? NAN : size - 1, kind == 3 ? NAN : kind, 1});
    data.y.push_back(classes == 0 ? size + kind : std::floor((size + kind) / 7 * classes));
  }
  return data;
}

/// Every feature is centred, and the indicators run over the levels and then the blank.
dense_matrix<double> plain_features(const io::table& data, bool standardizes) {
  dense_matrix<double> x{data.x.rows, 6};
  for (index_t row = 0; row < x.rows; ++row) {
    const double kind = std::isnan(data.x.values[3 * row + 1]) ? 3 : data.x.values[3 * row + 1];
    x.values.push_back(data.x.values[3 * row]);
    for (const double level : {0, 1, 2, 3}) x.values.push_back(kind == level ? 1 : 0);
    x.values.push_back(1);
  }
  for (index_t column = 0; column < 6; ++column) {
    std::vector<double> known;
    for (index_t i = column; i < 6 * x.rows; i += 6) {
      if (!std::isnan(x.values[i])) known.push_back(x.values[i]);
    }
    const double mean = std::accumulate(known.begin(), known.end(), 0.) / static_cast<double>(known.size());
    double variance = 0;
    for (const double value : known)
      variance += (value - mean) * (value - mean) / static_cast<double>(x.rows);
    for (index_t i = column; i < 6 * x.rows; i += 6) {
      if (std::isnan(x.values[i])) x.values[i] = mean;
      if (standardizes) x.values[i] = variance > 0 ? (x.values[i] - mean) / std::sqrt(variance) : 0;
    }
  }
  return x;
}

TEMPLATE_TEST_CASE("a table's model predicts as one of its features would, and so does its file", "[pmml]",
                   cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const auto kernel = GENERATE(svm::any_kernel{svm::linear{}}, svm::any_kernel{svm::rbf{}},
                               svm::any_kernel{svm::polynomial{2, 0.1, 1}});
  const auto [form, classes] = GENERATE(std::pair{svm::formulation{}, 2}, std::pair{svm::formulation{}, 4},
                                        std::pair{svm::formulation{svm::epsilon_svr{}}, 0});
  const bool standardizes = GENERATE(false, true);
  const io::table data = small_table(150, classes, 1);
  const svm::train_options tight{.tolerance = 1e-8, .precision = precision::f64};
  const scratch_folder folder;
  const svm::record_model trained = pmml::train(exec, data, {standardizes}, kernel, form, tight).model;
  pmml::save(trained, folder.path("model.pmml"));
  const svm::record_model model = pmml::load(folder.path("model.pmml"));
  REQUIRE(model.fields() == data.schema.distinct_names());
  CHECK((model.target() == "y" && model.labels() == trained.labels()));
  CHECK_FAILS(pmml::save(model, folder.path("again")), invalid_argument, "copy");

  dense_matrix<double> records = data.x;
  for (index_t i = 1; i < 3 * records.rows; i += 3) {
    if (!std::isnan(records.values[i]))
      records.values[i] =
          model.encode(1, data.schema.features[1].levels[static_cast<int>(records.values[i])]);
  }
  std::vector<double> found(records.rows);
  svm::record_scorer{exec, model, {precision::f64}}.predict(records, {.labels = found});
  const dense_matrix<double> x = plain_features(data, standardizes);
  const std::vector<double> expected =
      svm::scorer{exec, svm::train(exec, x, data.y, kernel, form, tight).model, {precision::f64}}.predict(x);
  for (index_t row = 0; row < x.rows; ++row) {
    CAPTURE(row, classes, standardizes, kernel.type);
    if (classes == 0) REQUIRE(std::abs(found[row] - expected[row]) < 1e-3);
    if (classes > 0)
      REQUIRE(model.labels()[static_cast<int>(found[row])] == detail::concat("class ", expected[row]));
  }
}

TEST_CASE("what the table reader takes for a blank, a table's model does too", "[pmml]") {
  const svm::record_model model = pmml::train(cpu{}, small_table(30, 2, 1)).model;
  for (const char* mark : {"", "NA", "n/a", "null", "#N/A", "<NA>", "\\N", "?"}) {
    CAPTURE(mark);
    CHECK(std::isnan(model.encode(0, mark)));
    CHECK(std::isnan(model.encode(1, mark)));
  }
  CHECK(std::isnan(model.encode(0, "None")));
  CHECK(!std::isnan(model.encode(1, "None")));
}

TEMPLATE_TEST_CASE("a fold learns nothing from the rows that it holds out", "[pmml]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  io::table data = small_table(9, 0, 2);
  data.x.values[3] = 1e4;
  const std::vector<svm::grid_point<>> points{{svm::rbf{0.3}, svm::epsilon_svr{}}};
  const svm::train_options tight{.tolerance = 1e-8, .precision = precision::f64};
  double error = 0;
  for (index_t row = 0; row < 9; ++row) {
    io::table others = data;
    others.x.values.erase(others.x.values.begin() + 3 * row, others.x.values.begin() + 3 * (row + 1));
    others.y.erase(others.y.begin() + row);
    --others.x.rows;
    const svm::record_model model =
        pmml::train(exec, others, {true}, points[0].kernel, points[0].formulation, tight).model;
    const double kind = data.x.values[3 * row + 1];
    const std::vector record{
        data.x.values[3 * row],
        std::isnan(kind) ? kind : model.encode(1, data.schema.features[1].levels[static_cast<int>(kind)]),
        1.};
    std::vector<double> found(1);
    svm::record_scorer{exec, model, {precision::f64}}.predict(row_major(record, 1, 3), {.labels = found});
    error += std::abs(found[0] - data.y[row]) / 9;
  }
  const svm::scored_grid grid =
      svm::grid_search(exec, data, {true}, points, metric::mean_absolute_error, 9, tight);
  CHECK(std::abs(grid.values[0] - error) < 1e-4);
  CHECK_FAILS(svm::grid_search(exec, data, {}, points, metric::auc), invalid_argument, "for classification");
}

TEMPLATE_TEST_CASE("a grid's metrics are those of a model for each fold", "[pmml]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const int classes = GENERATE(2, 3);
  const io::table data = small_table(120, classes, 3);
  const dense_matrix<double> x = plain_features(data, true);
  const std::vector<svm::grid_point<>> points{{svm::rbf{2}, svm::c_svc{9}}, {svm::rbf{0.1}, svm::c_svc{1}}};
  const svm::train_options tight{.tolerance = 1e-8, .precision = precision::f64};
  const auto grid_by = [&](metric by) { return svm::grid_search(exec, x, data.y, points, by, 4, tight); };
  svm::detail::glibc_random random{tight.seed};
  const svm::detail::fold_plan folds = svm::detail::folds_for(true, data.y, 4, random);
  scorecard card;
  for (int fold = 0; fold < folds.count(); ++fold) {
    std::vector<double> weights(data.y.size(), 1);
    for (const int row : folds.held_out(fold)) weights[row] = 0;
    svm::train_options own = tight;
    own.sample_weights = weights;
    const svm::model model = svm::train(exec, x, data.y, points[1].kernel, points[1].formulation, own).model;
    const svm::scorer scorer{exec, model, {precision::f64}};
    const std::vector<double> labels = scorer.predict(x);
    const std::vector<double> values = scorer.decision_values(x);
    const std::vector<double> order{model.labels.begin(), model.labels.end()};
    for (const int row : folds.held_out(fold)) {
      card.add(labels[row], data.y[row]);
      if (classes == 2) card.classes.add(data.y[row], order, std::array{values[row], -values[row]});
    }
  }
  CHECK(grid_by(metric::balanced_accuracy).values[1] == card.value(metric::balanced_accuracy));
  const svm::scored_grid by_auc = grid_by(metric::auc);
  CHECK((classes == 2 ? by_auc.values[1] == card.value(metric::auc) : by_auc.values[1] > 0.9));
  CHECK(by_auc.values[by_auc.best] == std::ranges::max(by_auc.values));
  const svm::scored_grid by_loss = grid_by(metric::log_loss);
  CHECK(by_loss.values[by_loss.best] == std::ranges::min(by_loss.values));
  CHECK(by_loss.values[1] < std::log(classes) / 2);
}

}  // namespace
}  // namespace gpuml::testing
