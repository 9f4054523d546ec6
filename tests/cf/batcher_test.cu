// The batcher gives each caller what the recommender would.
#include "support/cf_reference.hpp"
#include "support/executors.hpp"

#include <future>
#include <latch>

namespace gpuml::testing {

TEMPLATE_TEST_CASE("calls that wait for a batch are merged, and get their own results", "[cf]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const cf::recommender engine{exec, cf::build(exec, random_ratings(300, 200, 6000))};
  std::atomic<index_t> largest = 0;
  const cf::batcher shared{engine, {.max_batch = 12, .on_batch = [&](const char* /*kind*/, index_t queries) {
                                      largest = std::max<index_t>(largest, queries);
                                      std::this_thread::sleep_for(std::chrono::milliseconds{2});
                                    }}};
  std::vector<std::future<bool>> callers(16);
  for (int number = 0; std::future<bool>& caller : callers) {
    caller = std::async(std::launch::async, [&, mine = number++] {
      bool same = true;
      for (int round = 0; round < 10; ++round) {
        const std::vector<int> asked{mine * 10 + round, mine - 1};
        const cf::list_options options{
            .top = 3 + mine % 2, .deny = std::vector<int>(mine == 5 ? 1 : 0, 0), .reasons = 2};
        const cf::recommendations found = shared.recommend(asked, options);
        const cf::recommendations expected = engine.recommend(asked, options);
        same &=
            same_lists(found, expected) && std::ranges::equal(found.reasons(1, 2), expected.reasons(1, 2));
        same &= same_lists(shared.similar(asked, options), engine.similar(asked, options));
        const std::vector<cf::pair> pairs{{asked[0], asked[1]}};
        same &= shared.predict(pairs)[0].rating == static_cast<float>(engine.predict(pairs)[0]);
      }
      return same;
    });
  }
  for (std::future<bool>& caller : callers) CHECK(caller.get());
  CHECK(largest > 2);
  CHECK(largest <= 12);
  CHECK_FAILS(shared.recommend({1}, {.top = -1}), invalid_argument, "top must not be negative");
  CHECK(shared.recommend({}).size() == 0);
}

TEST_CASE("a batcher refuses calls past its limit", "[cf]") {
  std::latch started{1};
  std::latch released{1};
  const cf::batcher shared{cf::recommender{cpu{}, cf::build(cpu{}, random_ratings(30, 20, 100))},
                           {.max_pending = 2, .on_batch = [&](const char* /*kind*/, index_t queries) {
                              if (queries == 2) started.count_down();
                              released.wait();
                            }}};
  auto running = std::async(std::launch::async, [&] { return shared.recommend({0, 1}).size(); });
  started.wait();
  CHECK_FAILS(shared.recommend({2}), overloaded, "limit of 2");
  released.count_down();
  CHECK(running.get() == 2);
  CHECK(shared.recommend({2}).size() == 1);
}

}  // namespace gpuml::testing
