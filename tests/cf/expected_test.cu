// MovieLens answers from scikit-learn, Surprise and the reference.
#include "support/executors.hpp"

#include "support/cf_models.hpp"

#include <gpuml/io/csv.hpp>

namespace gpuml::testing {
namespace {

struct expected_table {
  dense_matrix<double> cells;

  explicit expected_table(const std::string& name)
      : cells(io::read_csv(data_file("ratings/expected/" + name + ".csv"), {.label = "none"}).x) {}
  double operator()(index_t row, index_t column) const {
    return cells.values[row * cells.columns + (column + cells.columns) % cells.columns];
  }
  [[nodiscard]] std::string id(index_t row, index_t column) const {
    return detail::concat(static_cast<int>((*this)(row, column)));
  }
};

template <class Executor>
cf::evaluation check_predictions(const cf::recommender<Executor>& engine, const std::string& name) {
  const io::rating_list test = movielens("test");
  const expected_table expected{name};
  const std::vector<double> found = engine.predict(engine.model().pairs(test));
  REQUIRE(std::ssize(found) == expected.cells.rows);
  for (index_t row = 0; row < expected.cells.rows; ++row) {
    CAPTURE(name, row, found[row]);
    if (expected(row, -1) == 1) REQUIRE(std::abs(found[row] - expected(row, 0)) < 1e-4);
  }
  return cf::evaluate(engine, test);
}

TEMPLATE_TEST_CASE("cosine lists are scikit-learn's", "[cf]", cpu, gpu) {
  const cf::model model =
      cf::build(make_executor<TestType>(), movielens("train"), cf::cosine{}, cf::settings::classic());
  const expected_table expected{"sklearn_cosine_top75"};
  for (index_t row = 0; row < expected.cells.rows; ++row) {
    const auto list = model.neighbours()[model.items().find(expected.id(row, 0))];
    const auto rank = static_cast<std::size_t>(expected(row, 1)) - 1;
    CAPTURE(row);
    REQUIRE(rank < list.size());
    REQUIRE(std::abs(list[rank].score - expected(row, 3)) < 1e-6);
    const auto place =
        std::ranges::find(list, model.items().find(expected.id(row, 2)), &cf::scored_item::item);
    if (expected(row, 4) == 0)
      REQUIRE((place != list.end() && std::abs(place->score - expected(row, 3)) < 1e-6));
  }
}

TEMPLATE_TEST_CASE("the defaults give the reference's predictions, lists and scores", "[cf]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const cf::recommender engine{exec, cf::build(exec, movielens("train"))};
  const cf::evaluation scores = check_predictions(engine, "ref_default_predictions");
  CHECK(std::abs(scores.rmse - 0.842454) < 2e-5);
  CHECK(std::abs(scores.mae - 0.642167) < 2e-5);
  CHECK(std::abs(scores.coverage - 0.922166) < 2e-4);
  CHECK(std::abs(scores.precision - 0.205184) < 1e-5);
  CHECK(std::abs(scores.recall - 0.203183) < 1e-5);
  CHECK(std::abs(scores.ndcg - 0.279104) < 1e-5);
  CHECK(scores.ranked_users == 598);

  const expected_table expected{"ref_default_top10"};
  const cf::recommendations lists = engine.recommend_all();
  REQUIRE(std::ssize(lists.entries()) == expected.cells.rows);
  for (index_t row = 0; row < expected.cells.rows; ++row) {
    CAPTURE(row);
    REQUIRE(std::abs(lists.entries()[row].score - expected(row, 3)) < 1e-4);
    REQUIRE(engine.model().items()[lists.entries()[row].item] == expected.id(row, 2));
  }
}

TEMPLATE_TEST_CASE("the classic preset gives the thesis's figures", "[cf]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const cf::recommender engine{exec,
                               cf::build(exec, movielens("train"), cf::cosine{}, cf::settings::classic())};
  const cf::evaluation scores = check_predictions(engine, "ref_thesis_predictions");
  CAPTURE(scores.rmse, scores.coverage, scores.ndcg);
  CHECK(std::abs(scores.rmse - 0.93404) < 2e-3);
  CHECK(std::abs(scores.coverage - 0.83796) < 2e-3);
  CHECK(std::abs(scores.ndcg - 0.00383) < 1e-3);
}

TEMPLATE_TEST_CASE("unlimited lists give Surprise's predictions", "[cf]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const io::rating_list train = movielens("train");
  cf::settings chosen{.list_size = 0, .shrink = 0, .centring = cf::centring::none, .damping = 0};
  const double basic =
      check_predictions(cf::recommender{exec, cf::build(exec, train, cf::corated_cosine{}, chosen)},
                        "surprise_knnbasic_cosine")
          .rmse;
  CHECK(std::abs(basic - 1.006310) < 1e-3);
  chosen.centring = cf::centring::item_mean;
  const double centred =
      check_predictions(cf::recommender{exec, cf::build(exec, train, cf::pearson{}, chosen)},
                        "surprise_knnwithmeans_pearson")
          .rmse;
  CHECK(std::abs(centred - 0.914305) < 1e-3);
}

}  // namespace
}  // namespace gpuml::testing
