// Updates of models and of recommenders, against fresh builds.
#include "support/executors.hpp"

#include "support/cf_models.hpp"
#include "support/rating_sets.hpp"

#include <future>
#include <set>

namespace gpuml::testing {
namespace {

/// What `changed` makes of a list of ratings with times.
io::rating_list after_changes(const io::rating_list& before, const cf::changes& changed) {
  std::set<std::pair<std::string_view, std::string_view>> removed;
  for (const io::rating& each : changed.removed_pairs.ratings)
    removed.emplace(changed.removed_pairs.users[each.user], changed.removed_pairs.items[each.item]);
  io::rating_list after;
  for (const io::rating_list* list : {&before, &changed.ratings}) {
    for (std::size_t i = 0; i < list->ratings.size(); ++i) {
      const std::string_view user = list->users[list->ratings[i].user];
      const std::string_view item = list->items[list->ratings[i].item];
      const bool goes = removed.contains({user, item}) ||
                        std::ranges::count(changed.removed_users, user) > 0 ||
                        std::ranges::count(changed.removed_items, item) > 0;
      if (list != &before || !goes) after.add(user, item, list->ratings[i].value, list->times[i]);
    }
  }
  return after;
}

/// Mostly a few ratings, some by new users or of new items, and now and then removals or very many.
cf::changes random_changes(const io::rating_list& held, scale values, unsigned seed) {
  std::mt19937 random{seed};
  const int count = seed % 7 == 0 ? 900 : static_cast<int>(random() % 9);
  cf::changes changed{with_times(random_ratings(700, 1100, count, values, seed), 30 + seed, seed)};
  const auto any = [&] { return held.ratings[random() % held.ratings.size()]; };
  for (unsigned left = random() % 4; left > 0; --left) {
    const io::rating each = any();
    changed.removed_pairs.add(held.users[each.user], held.items[each.item]);
  }
  if (random() % 3 == 0) changed.removed_users = {std::string{held.users[any().user]}, "nobody"};
  if (random() % 3 == 0) changed.removed_items = {std::string{held.items[any().item]}, "nothing"};
  return changed;
}

TEMPLATE_TEST_CASE("any run of updates gives what a fresh build would", "[cf]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const unsigned variant = GENERATE(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
  const cf::any_similarity similarity{static_cast<cf::similarity_kind>(variant % 6)};
  const bool has_times = variant >= 6 && variant % 3 != 2;
  const scale values =
      variant % 4 != 3 ? scale::half_stars : (has_times ? scale::counts : scale::signed_reals);
  const cf::settings chosen{.list_size = variant == 8 ? 0 : 3 + 4 * static_cast<int>(variant % 5),
                            .shrink = variant % 2 == 0 ? 5. : 0.,
                            .min_support = variant == 4 ? 2 : 1,
                            .ranking = variant % 5 == 1 ? cf::ranking::learned : cf::ranking::sum,
                            .implicit = variant % 3 == 0,
                            .half_life = has_times ? 4. : 0.,
                            .repeats = variant == 9};
  io::rating_list held = with_times(random_ratings(600, 1000, 5'000, values), 30);
  cf::recommender engine{exec, cf::build(exec, held, similarity, chosen)};
  for (unsigned step = 1; step <= 14; ++step) {
    CAPTURE(variant, step);
    const cf::changes changed = random_changes(held, values, 14 * variant + step);
    held = after_changes(held, changed);
    const cf::model fresh = cf::build(cpu{{.threads = 1}}, held, similarity, chosen);
    if (step == 1) CHECK((bytes_of(cf::update(exec, engine.model(), changed)) == bytes_of(fresh)));
    engine = cf::update(engine, changed);
    REQUIRE(same_lists(engine.recommend_all(), cf::recommender{cpu{}, fresh}.recommend_all()));
    REQUIRE(engine.outline().users().find(held.users[0]) == fresh.users().find(held.users[0]));
    REQUIRE(engine.outline().latest_time() == fresh.latest_time());
    REQUIRE((bytes_of(engine.model()) == bytes_of(fresh)));
  }
}

TEMPLATE_TEST_CASE("an update finds few lists again, and the old recommender goes on answering",
                   "[cf][sanitize]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const cf::recommender old{
      exec, cf::build(exec, random_ratings(2'000, 3'000, 20'000), cf::cosine{}, {.list_size = 10})};
  const cf::recommendations before = old.recommend({0, 1, 2});
  std::atomic<bool> is_done = false;
  auto reader = std::async(std::launch::async, [&] {
    bool is_same = true;
    while (!is_done) is_same &= same_lists(old.recommend({0, 1, 2}), before);
    return is_same;
  });
  cf::changes changed;
  changed.ratings.add(old.outline().users()[1], old.outline().items()[before[1][0].item], 5);
  index_t lists = 0;
  std::optional<cf::recommender<TestType>> next;
  CHECK_NOTHROW(next = cf::update(old, changed, {.progress = [&](const progress& now) {
                                    return (lists = now.done) >= 0;
                                  }}));
  is_done = true;
  CHECK(reader.get());
  CHECK((lists > 0 && lists < 100));
  CHECK(next.value_or(old).recommend({1})[0][0].item != before[1][0].item);
}

TEST_CASE("an update of a wide catalogue's best sellers gives what a fresh build would", "[cf]") {
  const gpu exec = make_executor<gpu>();
  const csr_matrix<float> bought = purchases({40'000, 100'001, 1});
  io::rating_list events;
  for (index_t user = 0; user < bought.rows; ++user) {
    for (index_t i = bought.offsets[user]; i < bought.offsets[user + 1]; ++i)
      events.add(detail::concat(user), detail::concat(bought.indices[i]));
  }
  const cf::model old = cf::build(exec, events, cf::cosine{}, {.list_size = 9});
  cf::changes changed;
  for (const int rank : {0, 1, 7, 500})
    changed.ratings.add("new", detail::concat(rank * 1'000'003 % 100'001));
  CHECK(same_lists(cf::update(cf::recommender{exec, old}, changed).model().neighbours(),
                   cf::update(exec, old, changed).neighbours()));
}

TEMPLATE_TEST_CASE("learned weights drift no further than they are allowed", "[cf][sanitize]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const cf::settings chosen{.list_size = 20, .ranking = cf::ranking::learned};
  io::rating_list held = with_times(random_ratings(600, 1000, 5'000), 30);
  const cf::model first = cf::build(exec, held, cf::cosine{}, chosen);
  cf::changes changed{with_times(random_ratings(600, 1000, 20, scale::half_stars, 2), 30)};
  changed.ratings.add(held.users[0], "-1", 4, 0);
  held = after_changes(held, changed);
  const cf::model fresh = cf::build(exec, held, cf::cosine{}, chosen);
  const cf::recommender drifting = cf::update(cf::recommender{exec, first}, changed, {.max_drift = 0.01});
  CHECK((drifting.drift() > 0 && drifting.drift() <= 0.01));
  CHECK(same_lists(drifting.model().neighbours(), fresh.neighbours()));
  for (int item = 0; item < first.items().size(); ++item) {
    std::map<std::string_view, float> kept;
    for (const auto [other, weight] : plain_weights(first, item)) kept[first.items()[other]] = weight;
    for (const auto [other, weight] :
         plain_weights(drifting.model(), fresh.items().find(first.items()[item])))
      REQUIRE(weight == kept[fresh.items()[other]]);
  }
  const cf::recommender settled = cf::update(drifting, {}, {.max_drift = 0.001});
  CHECK(settled.drift() == 0);
  CHECK((bytes_of(settled.model()) == bytes_of(fresh)));
}

TEMPLATE_TEST_CASE("an update works in a small budget, and a bad one changes nothing", "[cf]", cpu, gpu) {
  const auto exec = make_executor<TestType>(GENERATE(std::size_t{0}, 2_MiB));
  io::rating_list held = with_times(random_ratings(3'000, 301, 100'000), 30);
  const cf::settings chosen{.list_size = 9, .implicit = true};
  const cf::recommender engine{exec, cf::build(exec, held, cf::cosine{}, chosen)};
  const std::size_t bytes = exec.memory().current;
  cf::changes huge;
  for (int i = 0; i < 2; ++i) huge.ratings.add("rich", "0", 3e38F);
  CHECK_FAILS(cf::update(engine, huge), invalid_argument, "of user 'rich' add up");
  cf::changes everything;
  for (int user = 0; user < held.users.size(); ++user)
    everything.removed_users.emplace_back(held.users[user]);
  CHECK_FAILS(cf::update(engine, everything), invalid_argument, "there are no ratings");
  const cf::changes changed = random_changes(held, scale::half_stars, 7);
  CHECK_THROWS_AS(cf::update(engine, changed, {.progress = [](const progress&) { return false; }}),
                  cancelled);
  CHECK(exec.memory().current == bytes);
  CHECK((bytes_of(cf::update(engine, changed).model()) ==
         bytes_of(cf::build(cpu{}, after_changes(held, changed), cf::cosine{}, chosen))));
}

}  // namespace
}  // namespace gpuml::testing
