// Half-lives, repeats, and evaluation by time.
#include "support/executors.hpp"

#include "support/cf_models.hpp"

namespace gpuml::testing {
namespace {

/// The formulas of docs/recommending.md, for an implicit model, whose every event counts.
item_scores plain_timed_ranking(const cf::model& model, const io::rating_list& events, int user) {
  const std::vector<cf::pair> pairs = model.pairs(events);
  const auto count = static_cast<double>(pairs.size());
  double mean = 0;
  for (const io::rating& each : events.ratings) mean += each.value;
  mean /= count;
  const double latest = std::ranges::max(events.times);
  std::vector<double> priors(model.items().size());
  std::vector<double> counts(priors.size());
  item_scores history;
  double history_sum = 5;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const double age = (latest - events.times[i]) / 86400 / model.settings().half_life;
    ++counts[pairs[i].item];
    priors[pairs[i].item] += events.ratings[i].value >= mean ? std::pow(0.5, age) : 0;
    if (pairs[i].user != user) continue;
    history[pairs[i].item] += events.ratings[i].value / mean * std::pow(0.5, age / 10);
    history_sum += events.ratings[i].value / mean * std::pow(0.5, age / 10);
  }
  double weighted = 0;
  std::vector<double> sums(priors.size());
  for (int item = 0; item < model.items().size(); ++item) {
    for (const auto [other, weight] : plain_weights(model, item)) {
      weighted += std::max(weight, 0.F) * counts[other];
      sums[item] += history.contains(other) ? weight * history[other] / history_sum : 0;
    }
  }
  const double prior_sum = std::accumulate(priors.begin(), priors.end(), 0.);
  item_scores scores;
  for (int item = 0; item < model.items().size(); ++item) {
    if (history.contains(item) && !model.settings().repeats) continue;
    scores[item] =
        priors[item] / prior_sum * (1 + count * count / weighted / (counts[item] + 50) * sums[item]) +
        (history.contains(item) ? 2 * history[item] / history_sum : 0);
  }
  return scores;
}

TEMPLATE_TEST_CASE("with a half-life, lists follow the formulas", "[cf][sanitize]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const auto [items, count, ranking, repeats] = GENERATE(
      std::tuple{203, 9'000, cf::ranking::sum, false}, std::tuple{61, 9'000, cf::ranking::learned, true},
      std::tuple{400'003, 120'000, cf::ranking::learned, false},
      std::tuple{400'003, 120'000, cf::ranking::sum, true});
  const io::rating_list events = with_times(random_ratings(count / 9, items, count), 60);
  const cf::model model =
      cf::build(exec, events, cf::cosine{},
                {.list_size = 12, .ranking = ranking, .implicit = true, .half_life = 5, .repeats = repeats});
  const cf::recommender engine{exec, model};
  const std::vector<int> users{0, 1, 77, model.users().size() - 1, -1};
  const cf::recommendations lists = engine.recommend(users, {.top = 40, .reasons = 2});
  for (index_t i = 0; i < std::ssize(users); ++i) {
    CAPTURE(items, users[i]);
    item_scores scores = plain_timed_ranking(model, events, users[i]);
    for (const auto [item, score] : lists[i])
      REQUIRE(std::abs(score - scores.at(item)) <= 1e-5 * std::abs(score) + 1e-9);
    CHECK(lists[i].size() == std::min<std::size_t>(40, scores.size()));
    CHECK(is_best_of(lists[i], scores, 40, 1e-6));
  }
  if (repeats) CHECK(lists.reasons(2, 0)[0].item == lists[2][0].item);
  CHECK(same_lists(lists, cf::recommender{cpu{}, model}.recommend(users, {.top = 40})));
  const cf::recommendations given = engine.recommend_from(model.histories(events), {.top = 1});
  const int row = events.users.find(model.users()[77]);
  CHECK(std::abs(given[row][0].score - lists[2][0].score) < 1e-5 * lists[2][0].score);
}

TEMPLATE_TEST_CASE("a half-life gives the same lists when the ratings do not fit", "[cf]", cpu, gpu) {
  const cf::model model = cf::build(cpu{}, with_times(random_ratings(3'000, 301, 100'000), 90), cf::cosine{},
                                    {.list_size = 20, .half_life = 7});
  const cf::recommender small{make_executor<TestType>(400_KiB), model};
  CHECK(same_lists(small.recommend_all(), cf::recommender{cpu{}, model}.recommend_all()));
}

TEST_CASE("items that are hundreds of half-lives old keep their order", "[cf]") {
  io::rating_list events;
  for (const char* user : {"a", "b", "c"}) events.add(user, "ancient", 1, 0);
  events.add("d", "old", 1, 86400 * 100);
  events.add("e", "new", 1, 86400 * 500);
  const cf::model model = cf::build(cpu{}, events, cf::cosine{}, {.half_life = 1});
  const cf::recommendations lists = cf::recommender{cpu{}, model}.recommend({-1});
  CHECK((model.items()[lists[0][1].item] == "old" && model.items()[lists[0][2].item] == "ancient"));
}

TEST_CASE("a half-life refuses what it cannot weigh", "[cf]") {
  const auto build = [](const io::rating_list& list, const cf::settings& chosen) {
    return cf::build(cpu{}, list, cf::cosine{}, chosen);
  };
  io::rating_list list = random_ratings(9, 9, 50);
  CHECK_FAILS(build(list, {.half_life = 1}), invalid_argument, "a time for each rating");
  list = with_times(list, 3);
  CHECK_FAILS(build(list, {.repeats = true}), invalid_argument, "repeats need a half-life");
  CHECK_FAILS(build(list, {.ranking = cf::ranking::prediction, .half_life = 1}), invalid_argument,
              "by prediction");
  list.times[4] = NAN;
  CHECK_FAILS(build(list, {.half_life = 1}), row_error, "has a time");
  list.ratings[3].value = -1;
  CHECK_FAILS(build(list, {.half_life = 1}), row_error, "negative");
}

TEST_CASE("a split by time holds out the latest ratings, and baselines stand beside the model", "[cf]") {
  io::rating_list all;
  for (const char* user : {"a", "b", "c"}) all.add(user, "classic", 1, 0);
  for (const double day : {1, 2}) all.add("d", "milk", 1, 86400 * day);
  all.add("a", "hit", 1, 86400 * 50);
  all.add("b", "hit", 1, 86400 * 60);
  all.add("d", "milk", 1, 86400 * 60);
  const cf::rating_split parts = cf::split_by_time(all, 0.125);
  CHECK(parts.test.times == std::vector<double>(2, 86400 * 60));
  CHECK(parts.train.ratings.size() == 6);
  const cf::recommender engine{cpu{}, cf::build(cpu{}, parts.train, cf::cosine{},
                                                {.implicit = true, .half_life = 1, .repeats = true})};
  std::map<std::string, std::pair<double, double>> found;
  for (const cf::baseline& each : cf::evaluate(engine, parts.test, {.top = 1}).baselines)
    found[each.name] = {each.ndcg, each.catalogue_coverage};
  CHECK(found == decltype(found){{"most_rated", {0, 1. / 3}},
                                 {"recently_popular", {0.5, 1. / 3}},
                                 {"own_most_frequent", {0.5, 2. / 3}}});
  CHECK_FAILS(cf::split_by_time(random_ratings(3, 3, 9)), invalid_argument, "needs a time");
}

TEMPLATE_TEST_CASE("each point of a search scores as its own build does", "[cf]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const cf::rating_split parts = cf::split_by_time(with_times(random_ratings(200, 151, 5'000), 40));
  const auto [ranking, kind] = GENERATE(std::pair{cf::ranking::sum, cf::similarity_kind::cosine},
                                        std::pair{cf::ranking::learned, cf::similarity_kind::bm25});
  const cf::any_similarity similarity{kind};
  const cf::grid_result found =
      cf::grid_search(exec, parts, {{4, 30}, {0, 9}, {0, 6}}, similarity, {.ranking = ranking});
  REQUIRE(found.points.size() == 8);
  CHECK(found.baselines.size() == 2);
  for (const auto& [chosen, scores] : found.points) {
    const cf::evaluation own =
        cf::evaluate(cf::recommender{exec, cf::build(exec, parts.train, similarity, chosen)}, parts.test);
    CHECK((scores.ndcg == own.ndcg && scores.rmse == own.rmse &&
           scores.catalogue_coverage == own.catalogue_coverage));
    CHECK(scores.ndcg <= found.points[found.best].scores.ndcg);
  }
}

}  // namespace
}  // namespace gpuml::testing
