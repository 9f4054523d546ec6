// Learned weights.
#include "support/executors.hpp"

#include "support/cf_models.hpp"

namespace gpuml::testing {
namespace {

TEMPLATE_TEST_CASE("learned weights solve each item's ridge regression", "[cf][sanitize]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  // The long lists outgrow a GPU's shared memory, and the many items need its hash tables and tiles.
  const auto [items, count, values, list_size, implicit] = GENERATE(
      std::tuple{203, 6'000, scale::half_stars, 128, false},
      std::tuple{97, 3'000, scale::signed_reals, 33, false}, std::tuple{60, 2'000, scale::counts, 1, true},
      std::tuple{401, 30'000, scale::half_stars, 350, true},
      std::tuple{400'003, 120'000, scale::signed_reals, 7, false});
  const cf::any_similarity similarity{list_size == 33 ? cf::similarity_kind::jaccard
                                                      : cf::similarity_kind::cosine};
  const cf::settings chosen{.list_size = list_size, .ranking = cf::ranking::learned, .implicit = implicit};
  const io::rating_list list = random_ratings(count / 12, items, count, values);
  const cf::model model = cf::build(exec, list, similarity, chosen);
  CAPTURE(items);
  for (const int item : {0, 1, model.items().size() / 2}) {
    const std::vector<double> expected =
        plain_regression(model.ratings(), implicit, item, model.neighbours()[item]);
    REQUIRE(model.weights(item).size() == expected.size());
    double largest = 0;
    for (const double weight : expected) largest = std::max(largest, std::abs(weight));
    for (std::size_t i = 0; i < expected.size(); ++i)
      REQUIRE(std::abs(model.weights(item)[i] - expected[i]) <= 2e-5 * largest);
  }
  if (on_gpu<TestType>) CHECK((bytes_of(model) == bytes_of(cf::build(cpu{}, list, similarity, chosen))));
  CHECK(std::ranges::equal(cf::neighbours(exec, model.ratings(), similarity, chosen)[1],
                           plain_weights(model, 1)));

  // A ranking's terms are rounded in proportion to the user's largest rating, and here they cancel.
  const csr_matrix<float>& ratings = model.ratings();
  const cf::recommendations lists =
      cf::recommender{exec, model}.recommend({3, 4, 5}, {.top = 50, .reasons = 3});
  for (int user = 3; user < 6; ++user) {
    double largest = 0;
    for (index_t i = ratings.offsets[user]; i < ratings.offsets[user + 1]; ++i)
      largest = std::max<double>(largest, std::abs(ratings.values[i]));
    CHECK(is_best_of(lists[user - 3], plain_ranking(model, user), 50, 1e-6 * largest));
    const auto is_for = [](cf::scored_item reason) { return reason.score > 0; };
    CHECK((values == scale::signed_reals || std::ranges::all_of(lists.reasons(user - 3, 0), is_for)));
  }
}

TEMPLATE_TEST_CASE("learned weights keep their bytes in any budget", "[cf]", cpu, gpu) {
  const io::rating_list list = random_ratings(2'000, 301, 60'000);
  const cf::settings chosen{.list_size = 40, .ranking = cf::ranking::learned};
  const cf::model whole = cf::build(make_executor<TestType>(), list, cf::cosine{}, chosen);
  CHECK(same_lists(whole.neighbours(), cf::build(cpu{}, list, cf::cosine{}, {.list_size = 40}).neighbours()));
  for (const std::size_t budget : {160_KiB, 1300_KiB}) {
    const auto exec = make_executor<TestType>(budget);
    CHECK((bytes_of(cf::build(exec, list, cf::cosine{}, chosen)) == bytes_of(whole)));
    CHECK(exec.memory().current == 0);
  }
  CHECK_FAILS(cf::build(cpu{}, list, cf::cosine{}, {.list_size = 0, .ranking = cf::ranking::learned}),
              invalid_argument, "list_size from 1 to 1024");
}

// The figures are from the same formulas in NumPy and SciPy, with the whole Gram matrix.
TEMPLATE_TEST_CASE("learned weights and half-lives give the reference's nDCG on MovieLens", "[cf]", cpu,
                   gpu) {
  const auto exec = make_executor<TestType>();
  constexpr auto learned = cf::ranking::learned;
  const auto [chosen, ndcg] =
      GENERATE(std::pair{cf::settings::learned(), 0.3311},
               std::pair{cf::settings{.list_size = 128, .ranking = learned, .implicit = true}, 0.3249},
               std::pair{cf::settings{.list_size = 128, .ranking = learned, .half_life = 300}, 0.1841},
               std::pair{cf::settings{.half_life = 300}, 0.1582});
  const cf::recommender engine{exec, cf::build(exec, movielens("train"), cf::cosine{}, chosen)};
  const cf::evaluation scores = cf::evaluate(engine, movielens("test"), {.relevant = 4});
  CHECK(std::abs(scores.ndcg - ndcg) < 1e-4);
  CHECK(std::abs(scores.baselines[0].ndcg - 0.164) < 1e-3);
}

}  // namespace
}  // namespace gpuml::testing
