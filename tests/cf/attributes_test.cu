// Filters on items' attributes.
#include "support/executors.hpp"

#include "support/cf_models.hpp"

namespace gpuml::testing {
namespace {

TEMPLATE_TEST_CASE("conditions leave what an allow list of the same items would", "[cf][sanitize]", cpu,
                   gpu) {
  const auto exec = make_executor<TestType>();
  const cf::model model =
      cf::build(exec, random_ratings(300, 9'001, 30'000), cf::cosine{}, {.list_size = 30});
  // Every seventh item has no row.
  std::string text = "sku,Tags,price\n";
  for (int id = 0; id < 9'001; ++id) {
    if (id % 7 != 0)
      detail::append(text, id, ",all", id % 2 == 0 ? "|even" : "", id % 3 == 0 ? " | third" : "", ',',
                     id * 0.5, '\n');
  }
  const scratch_folder folder;
  const cf::recommender engine{exec, model, io::read_attributes(folder.file(text))};
  const auto check = [&](const std::vector<std::string>& where, const auto& holds) {
    cf::list_options listed{.top = 25, .allow = std::vector<int>{}, .deny = {2, 4}};
    for (int item = 0; item < model.items().size(); ++item) {
      if (holds(std::stoi(std::string{model.items()[item]}))) listed.allow->push_back(item);
    }
    const cf::list_options filtered{.top = 25, .deny = {2, 4}, .where = where};
    CAPTURE(where);
    CHECK(same_lists(engine.recommend({0, 9, -1}, filtered), engine.recommend({0, 9, -1}, listed)));
    CHECK(same_lists(cf::batcher{engine}.similar({0, 5}, filtered), engine.similar({0, 5}, listed)));
  };
  check({"tags=even"}, [](int id) { return id % 7 != 0 && id % 2 == 0; });
  check({"tags = even|third", "price<100"},
        [](int id) { return id % 7 != 0 && (id % 2 == 0 || id % 3 == 0) && id < 200; });
  check({"tags!=all"}, [](int id) { return id % 7 == 0; });
  check({"price>=10", "price<=13.0", "price!=11"},
        [](int id) { return id >= 20 && id <= 26 && id != 21 && id != 22; });
  check({"price>1e9"}, [](int /*id*/) { return false; });

  const auto ask = [&](const char* condition) { return engine.recommend({0}, {.where = {condition}}); };
  CHECK_FAILS(ask("colour=red"), invalid_argument, "there are Tags, price");
  CHECK_FAILS(ask("tags=Even"), invalid_argument, "no item has 'Even'");
  CHECK_FAILS(ask("tags>1"), invalid_argument, "holds no numbers");
  CHECK_FAILS(ask("price<cheap"), invalid_argument, "needs a number");
  const cf::recommender dirty{exec, model, io::read_attributes(folder.file("sku,price\n1,2\n2,NA\n3,$4\n"))};
  CHECK_FAILS(dirty.recommend({0}, {.where = {"price<5"}}), invalid_argument, "has '$4' among its numbers");
  CHECK_FAILS(ask("even"), invalid_argument, "needs a column");

  cf::changes changed{.removed_items = {std::string{model.items()[0]}}};
  changed.ratings.add("someone", "8998", 5);
  const cf::recommender next = cf::update(engine, changed);
  const cf::recommendations dearest = next.recommend({-1}, {.where = {"price=4499"}});
  REQUIRE(dearest[0].size() == 1);
  CHECK(next.outline().items()[dearest[0][0].item] == "8998");
}

}  // namespace
}  // namespace gpuml::testing
