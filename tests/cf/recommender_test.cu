// Ranking, filters, reasons, histories, splits and model files.
#include "support/executors.hpp"

#include "support/cf_models.hpp"

namespace gpuml::testing {
namespace {

TEMPLATE_TEST_CASE("lists are the best unseen items that the filters leave", "[cf][sanitize]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const auto [items, count, values] =
      GENERATE(std::tuple{701, 9'000, scale::half_stars}, std::tuple{9, 400, scale::signed_reals},
               std::tuple{400'003, 120'000, scale::signed_reals});
  const cf::model model =
      cf::build(exec, random_ratings(count / 6, items, count, values), cf::cosine{}, {.list_size = 5});
  const cf::recommender engine{exec, model};
  std::vector<int> users(12);
  for (int i = 0; i < 12; ++i) users[i] = (model.users().size() - 1) * i / 11;
  cf::list_options filtered{.top = 600, .allow = std::vector<int>{}, .deny = {0, 4, -1, 1 << 30}};
  for (int item = 0; item < items; item += 2) filtered.allow->push_back(item);
  const cf::recommendations plain = engine.recommend(users);
  const cf::recommendations few = engine.recommend(users, filtered);
  CHECK(same_lists(plain, cf::recommender{cpu{}, model}.recommend(users)));
  for (index_t i = 0; i < std::ssize(users); ++i) {
    CAPTURE(items, users[i]);
    item_scores scores = plain_ranking(model, users[i]);
    CHECK(plain[i].size() == std::min<std::size_t>(10, scores.size()));
    CHECK(is_best_of(plain[i], scores, 10, 1e-5));
    std::erase_if(scores,
                  [](const auto& each) { return each.first % 2 == 1 || each.first == 0 || each.first == 4; });
    CHECK(few[i].size() == std::min<std::size_t>(600, scores.size()));
    CHECK(is_best_of(few[i], scores, 600, 1e-5));
    CHECK(
        std::ranges::all_of(few[i], [&](const cf::scored_item& each) { return scores.contains(each.item); }));
  }
}

TEMPLATE_TEST_CASE("reasons add up to the score, and a history gives its user's list", "[cf][sanitize]", cpu,
                   gpu) {
  const auto exec = make_executor<TestType>();
  io::rating_list list = random_ratings(90, 203, 3'000);
  const cf::model model = cf::build(exec, list);
  const cf::recommender engine{exec, model};
  const cf::recommendations lists = engine.recommend_all({.top = 3, .reasons = 1'000});
  const cf::recommendations brief = engine.recommend_all({.top = 3, .reasons = 1});
  for (index_t slot = 0; slot < 3 * lists.size(); ++slot) {
    const auto reasons = lists.reasons(slot / 3, slot % 3);
    double sum = 0;
    for (const cf::scored_item& reason : reasons) sum += reason.score;
    REQUIRE(std::abs(sum - lists[slot / 3][slot % 3].score) < 1e-4);
    REQUIRE(std::ranges::is_sorted(reasons, std::greater{}, &cf::scored_item::score));
    REQUIRE(brief.reasons(slot / 3, slot % 3)[0] == reasons[0]);
  }
  list.add(std::string{list.users[0]}, "not in the model", 5);
  const cf::recommendations given = engine.recommend_from(model.histories(list), {.top = 3});
  for (int user = 0; user < list.users.size(); ++user)
    REQUIRE(std::ranges::equal(given[user], lists[model.users().find(list.users[user])]));

  const auto all = model.neighbours()[5];
  const cf::item_lists similar = engine.similar({5, -1}, {.top = 40, .deny = {all[0].item}});
  CHECK(std::ranges::equal(similar[0], all.subspan(1, 40)));
  CHECK(similar[1].empty());
}

TEST_CASE("a GPU that stops at the weaker items gives the CPU's lists", "[cf][sanitize]") {
  const gpu exec = make_executor<gpu>();
  const scale values = GENERATE(scale::half_stars, scale::signed_reals);
  const cf::settings chosen = GENERATE(cf::settings{}, cf::settings::learned());
  const cf::model model = cf::build(exec, random_ratings(701, 9'001, 150'000, values), cf::cosine{}, chosen);
  const cf::recommender engine{exec, model};
  const cf::recommender reference{cpu{}, model};
  for (const int top : {1, 10, 300})
    CHECK(same_lists(engine.recommend_all({.top = top}), reference.recommend_all({.top = top})));
  CHECK(same_lists(engine.recommend({0, 1, 700}), reference.recommend({0, 1, 700})));
}

TEMPLATE_TEST_CASE("a recommender gives the same answers when the ratings do not fit", "[cf]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const io::rating_list list = random_ratings(9'000, 301, 400'000);
  const cf::model model = cf::build(exec, list, cf::cosine{}, {.list_size = 20});
  const cf::recommender whole{exec, model};
  const cf::recommender small{make_executor<TestType>(400_KiB), model};
  CHECK(same_lists(small.recommend_all({.reasons = 2}), whole.recommend_all()));
  std::vector<cf::pair> pairs = model.pairs(list);
  pairs.resize(20'001, {});
  pairs[7].user = -1;
  CHECK((small.predict(pairs) == whole.predict(pairs)));
  CHECK_THROWS_AS((cf::recommender{make_executor<TestType>(10_KiB), model}), budget_error);
}

TEST_CASE("ids are numbered in their order, whatever order they come in", "[cf]") {
  std::vector<std::string> ids =
      GENERATE(std::vector<std::string>{"-10", "-9.5", "+0", "0", "00", "007", "7", "7.25", "10",
                                        "999999999999999999", "1000000000000000000", "99999999999999999999",
                                        "1e3", "A", "customer-10", "customer-9", "\xc3\xa9"},
               std::vector<std::string>{"user", "user_0000001", "user_00000010", "user_0000002", "users"},
               std::vector<std::string>{"12", "120", "12-a", "12x"});
  const std::vector<std::string> expected = ids;
  std::ranges::shuffle(ids, std::mt19937{1});
  io::rating_list list;
  for (const std::string& id : ids) list.add(id, "item");
  const cf::model model = cf::build(cpu{}, list);
  for (int user = 0; user < std::ssize(ids); ++user)
    CHECK((model.users()[user] == expected[user] && model.users().find(expected[user]) == user));
}

TEST_CASE("a split holds out each user's share, by its seed", "[cf]") {
  io::rating_list all = random_ratings(50, 400, 5'000);
  const auto matrix_of = [](const io::rating_list& list) {
    return cf::build(cpu{}, list, cf::jaccard{}, {.implicit = true}).ratings();
  };
  const auto [train, test] = cf::split(all, 0.2, 7);
  CHECK(train.ratings.size() + test.ratings.size() == all.ratings.size());
  const csr_matrix<float> whole = matrix_of(all);
  const csr_matrix<float> kept = matrix_of(train);
  for (index_t user = 0; user < whole.rows; ++user) {
    const index_t count = whole.offsets[user + 1] - whole.offsets[user];
    REQUIRE(kept.offsets[user + 1] - kept.offsets[user] == count - count / 5);
  }
  std::ranges::reverse(all.ratings);
  CHECK(matrix_of(cf::split(all, 0.2, 7).train).values == kept.values);
  CHECK(matrix_of(cf::split(all, 0.2, 8).train).values != kept.values);
}

TEST_CASE("a model survives its file, and a damaged file is refused or safe", "[cf]") {
  const scratch_folder folder;
  const cf::settings chosen = GENERATE(
      cf::settings::classic(),
      cf::settings{.ranking = cf::ranking::learned, .implicit = true, .half_life = 3, .repeats = true});
  const std::string whole =
      bytes_of(cf::build(cpu{}, with_times(random_ratings(5, 6, 20), 9), cf::bm25{2, 0.5}, chosen));
  CHECK(whole[12] == (chosen.half_life > 0 ? 2 : 1));
  CHECK((bytes_of(cf::load(folder.file(whole))) == whole));
  for (std::size_t i = 0; i < whole.size(); ++i) {
    REQUIRE_THROWS_AS(cf::load(folder.file(whole.substr(0, i))), parse_error);
    std::string altered = whole;
    altered[i] = static_cast<char>(altered[i] ^ 1 << i % 8);
    REQUIRE_THROWS_AS(cf::load(folder.file(altered)), parse_error);
    io::detail::checksum sum;
    sum.add(altered.data(), altered.size() - 8);
    const std::uint64_t mended = sum.value();
    std::memcpy(&altered[altered.size() - 8], &mended, 8);
    try {
      const cf::model model = cf::load(folder.file(altered));
      CHECK(cf::recommender{cpu{{.threads = 1}}, model}.recommend_all({.reasons = 2}).size() ==
            model.users().size());
    } catch (const parse_error&) {
      continue;
    }
  }
}

}  // namespace
}  // namespace gpuml::testing
