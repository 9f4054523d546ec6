// Neighbour lists, recommendations and predictions. A sample of each result must match a plain recomputation.
#include "rating_lists.hpp"

#include <gpuml/chunked/resident_matrix.hpp>

namespace gpuml::bench::recommending {
namespace {

template <class Executor>
void build(benchmark::State& state, const Executor& exec, const csr_matrix<float>& (*ratings)(),
           const cf::settings& chosen, bool from_host = false, cf::any_similarity similarity = {}) {
  const csr_matrix<float>& set = ratings();
  const resident_matrix resident = from_host ? resident_matrix{} : resident_matrix{exec, set};
  cf::item_lists lists;
  time_median(state, std::is_same_v<Executor, cpu> ? 1 : 3, [&] {
    lists =
        cf::neighbours(exec, from_host ? static_cast<matrix_view>(set) : resident.view(), similarity, chosen);
  });
  const testing::plain_similarity plain{set, similarity.kind};
  detail::thread_pool{0}.run(32, [&](index_t i) {
    const int item = i % 2 == 0 ? set.indices[1'000 * i] : static_cast<int>((set.columns - 1) * i / 31);
    expect(testing::is_best_of(lists[item], plain.of(item, chosen), chosen.list_size, 1e-6),
           "the list of item ", item);
  });
  double sum = 0;
  for (const cf::scored_item& entry : lists.entries()) sum += entry.score;
  state.counters["score_sum"] = sum;
  state.counters["peak_bytes"] = static_cast<double>(exec.memory().peak);
}

void learn(benchmark::State& state) {
  const gpu exec = make_gpu();
  const csr_matrix<float>& set = ratings_of(testing::netflix);
  const resident_matrix resident{exec, set};
  cf::item_lists lists;
  time_median(state, 3,
              [&] { lists = cf::neighbours(exec, resident.view(), cf::cosine{}, cf::settings::learned()); });
  detail::thread_pool{0}.run(8, [&](index_t i) {
    const auto item = static_cast<int>((set.columns - 1) * i / 7);
    const std::vector<double> expected = testing::plain_regression(set, false, item, lists[item]);
    for (std::size_t place = 0; place < expected.size(); ++place)
      expect(std::abs(lists[item][place].score - expected[place]) < 1e-4 * std::ranges::max(expected),
             "a weight of item ", item);
  });
  state.counters["peak_bytes"] = static_cast<double>(exec.memory().peak);
}

void check_lists(const cf::model& model, const cf::recommendations& lists, const std::vector<int>& users) {
  detail::thread_pool{0}.run(16, [&](index_t i) {
    const index_t list = (lists.size() - 1) * i / 15;
    const int user = users.empty() ? static_cast<int>(list) : users[list];
    expect(testing::is_best_of(lists[list], testing::plain_ranking(model, user), 10, 1e-5),
           "the list of user ", user);
  });
}

void ready_recommender(benchmark::State& state) {
  const gpu exec = make_gpu();
  list_of(purchases());
  std::unique_ptr<cf::recommender<gpu>> engine;
  time_median(state, 3,
              [&] { engine = std::make_unique<cf::recommender<gpu>>(exec, purchases_model(exec)); });
  const std::vector<int> users{0, 999, 999'999};
  check_lists(engine->model(), engine->recommend(users), users);
}

void update(benchmark::State& state) {
  const gpu exec = make_gpu();
  const cf::model first = purchases_model(exec);
  cf::recommender engine{exec, first};
  cf::changes all;
  std::vector<int> users(100);
  cf::recommendations lists;
  time_median(state, 9, [&] {
    cf::changes changed;
    for (int& number : users) {
      const auto [user, item] = later_purchase(std::ssize(all.ratings.ratings));
      changed.ratings.add(user, item);
      all.ratings.add(user, item);
      number = first.users().find(user);
    }
    engine = cf::update(engine, changed);
    lists = engine.recommend(users);
  });
  const cf::model fresh = cf::update(exec, first, all);
  expect(testing::same_lists(engine.model().neighbours(), fresh.neighbours()),
         "the lists differ from a fresh build's");
  check_lists(fresh, lists, users);
}

void whole_model(benchmark::State& state) {
  const gpu exec = make_gpu();
  const io::rating_list& list = netflix_list();
  cf::model model;
  time_median(state, 3, [&] { model = cf::build(exec, list); });
  expect(testing::same_lists(model.neighbours(), cf::neighbours(exec, model.ratings())) &&
             model.ratings().values == ratings_of(testing::netflix).values,
         "the model differs");
}

void top10(benchmark::State& state, const gpu& exec, const cf::model& model) {
  const cf::recommender engine{exec, model};
  cf::recommendations lists;
  time_median(state, 3, [&] { lists = engine.recommend_all(); });
  check_lists(model, lists, {});
  state.counters["lists"] = static_cast<double>(lists.size());
}

void predict(benchmark::State& state) {
  const gpu exec = make_gpu();
  const cf::model model = cf::build(exec, netflix_list());
  const cf::recommender engine{exec, model};
  std::vector<cf::pair> pairs(10'000'000);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    pairs[i] = {static_cast<int>(detail::scale_below(detail::random_bits(5, i), model.users().size())),
                static_cast<int>(detail::scale_below(detail::random_bits(6, i), model.items().size()))};
  }
  std::vector<float> ratings(pairs.size());
  std::vector<cf::prediction_status> status(pairs.size());
  time_median(state, 5, [&] { engine.predict(pairs, {ratings, status}); });
  constexpr index_t sample = 100'000;
  const std::vector<double> expected =
      cf::recommender{cpu{}, model}.predict({pairs.data() + pairs.size() - sample, sample});
  for (index_t i = 0; i < sample; ++i)
    expect(std::abs(ratings[pairs.size() - sample + i] - expected[i]) < 1e-5,
           "a prediction differs from the CPU's");
}

using benchmark::State;
const csr_matrix<float>& ml10m() { return ratings_of(testing::ml10m); }
const csr_matrix<float>& ml25m() { return ratings_of(testing::ml25m); }
const csr_matrix<float>& netflix() { return ratings_of(testing::netflix); }
constexpr cf::settings plain{.shrink = 0};

const workload workloads[] = {
    {"cf/ml10m", [](State& state) { build(state, make_gpu(), ml10m, plain); }},
    {"cf/ml10m-default", [](State& state) { build(state, make_gpu(), ml10m, {}); }},
    {"cf/ml10m-bm25", [](State& state) { build(state, make_gpu(), ml10m, plain, false, cf::bm25{}); }},
    {"cf/ml10m-pearson", [](State& state) { build(state, make_gpu(), ml10m, plain, false, cf::pearson{}); }},
    {"cf/netflix", [](State& state) { build(state, make_gpu(), netflix, plain); }},
    {"cf/netflix-default", [](State& state) { build(state, make_gpu(), netflix, {}); }},
    {"cf/ml25m", [](State& state) { build(state, make_gpu(), ml25m, plain); }},
    {"cf/ml25m-default", [](State& state) { build(state, make_gpu(), ml25m, {}); }},
    {"cf/netflix-256m", [](State& state) { build(state, make_gpu(256_MiB), netflix, plain, true); }},
    {"cf/netflix-model", whole_model},
    {"cf/netflix-learned", learn},
    {"cf/purchases", [](State& state) { build(state, make_gpu(), purchases, {}); }},
    {"cf/purchases-model", ready_recommender},
    {"cf/purchases-top10",
     [](State& state) {
       const gpu exec = make_gpu();
       top10(state, exec, purchases_model(exec));
     }},
    {"cf/purchases-update", update},
    {"cf/top10",
     [](State& state) {
       const gpu exec = make_gpu();
       top10(state, exec, cf::build(exec, netflix_list()));
     }},
    {"cf/predict", predict},
    {"cpu/cf/ml10m", [](State& state) { build(state, cpu{{.threads = 1}}, ml10m, plain, true); }},
};

}  // namespace
}  // namespace gpuml::bench::recommending
