// Neighbour lists against a plain recomputation, and against each other.
#include "support/executors.hpp"

#include "support/cf_reference.hpp"
#include "support/rating_sets.hpp"

#include <gpuml/chunked/resident_matrix.hpp>

namespace gpuml::testing {
namespace {

csr_matrix<float> matrix_of(const io::rating_list& list) {
  return cf::build(cpu{}, list, cf::cosine{}, {.list_size = 1}).ratings();
}

template <class Executor>
void check_lists(const Executor& exec, const csr_matrix<float>& ratings, cf::similarity_kind kind,
                 const cf::settings& chosen, int samples) {
  const cf::item_lists lists = cf::neighbours(exec, ratings, cf::any_similarity{kind}, chosen);
  REQUIRE(lists.size() == ratings.columns);
  const plain_similarity plain{ratings, kind};
  for (int i = 0; i < samples; ++i) {
    const int item = i % 2 == 0 ? ratings.indices[i * 31 % ratings.indices.size()]
                                : static_cast<int>((ratings.columns - 1) * i / (samples - 1));
    CAPTURE(kind, item, chosen.list_size, ratings.columns);
    REQUIRE(is_best_of(lists[item], plain.of(item, chosen),
                       chosen.list_size > 0 ? chosen.list_size : ratings.columns, 1e-5));
    const auto out_of_order = [](const cf::scored_item& a, const cf::scored_item& b) {
      return a.score == b.score && a.item > b.item;
    };
    REQUIRE(std::ranges::adjacent_find(lists[item], out_of_order) == lists[item].end());
  }
}

TEMPLATE_TEST_CASE("every similarity follows its formula", "[cf][sanitize]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const scale values = GENERATE(scale::half_stars, scale::signed_reals, scale::counts);
  CAPTURE(values);
  const csr_matrix<float> ratings = matrix_of(random_ratings(301, 131, 5'000, values));
  for (int kind = 0; kind < static_cast<int>(cf::similarity_kind::custom); ++kind) {
    check_lists(exec, ratings, static_cast<cf::similarity_kind>(kind), {.list_size = 7, .shrink = 0}, 40);
    check_lists(exec, ratings, static_cast<cf::similarity_kind>(kind),
                {.list_size = 0, .shrink = 3, .min_support = 2}, 40);
  }
}

TEMPLATE_TEST_CASE("wide catalogues and long lists are right", "[cf]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  // Rows of every weight: on a GPU some are hashed, and others take several tiles.
  const csr_matrix<float> wide = matrix_of(random_ratings(40'000, 90'001, 300'000));
  check_lists(exec, wide, cf::similarity_kind::cosine, {}, 60);
  check_lists(exec, wide, cf::similarity_kind::bm25, {.list_size = 3, .shrink = 0}, 30);
  check_lists(exec, wide, cf::similarity_kind::pearson, {}, 30);
  const csr_matrix<float> deep = matrix_of(random_ratings(300, 4'999, 30'000));
  for (const int size : {1, 512, 513, 0})
    check_lists(exec, deep, cf::similarity_kind::jaccard, {.list_size = size}, 30);
}

TEMPLATE_TEST_CASE("lists are identical on any executor, budget and thread count", "[cf]", cpu, gpu) {
  const csr_matrix<float> ratings = matrix_of(random_ratings(3'001, 1'201, 90'000));
  for (int kind = 0; kind < static_cast<int>(cf::similarity_kind::custom); ++kind) {
    CAPTURE(kind);
    const cf::any_similarity similarity{static_cast<cf::similarity_kind>(kind)};
    const cf::item_lists expected = cf::neighbours(cpu{{.threads = 1}}, ratings, similarity);
    const auto exec = make_executor<TestType>(0, 3);
    CHECK(same_lists(cf::neighbours(exec, resident_matrix{exec, ratings}, similarity), expected));
    std::size_t least = 0;
    try {
      cf::neighbours(make_executor<TestType>(1'000), ratings, similarity);
    } catch (const budget_error& error) {
      least = error.required();
    }
    REQUIRE(least > 0);
    CHECK(least < 250_KiB);
    CHECK_THROWS_AS(cf::neighbours(make_executor<TestType>(least - 1), ratings, similarity), budget_error);
    for (const std::size_t budget : {kind == 0 ? least : 300_KiB, 1_MiB}) {
      const auto small = make_executor<TestType>(budget);
      CHECK(same_lists(cf::neighbours(small, ratings, similarity), expected));
      CHECK(small.memory().current == 0);
    }
  }
}

/// Every user has a different appetite, and every item a different appeal. One rating in fifty is `odd`.
csr_matrix<float> crowded(int users, int items, int stars, float odd) {
  csr_matrix<float> ratings{.columns = items};
  for (index_t user = 0; user < users; ++user) {
    for (index_t item = 0; item < items; ++item) {
      const auto draw = [&](std::uint64_t stream) {
        return detail::random_bits(stream, user * items + item);
      };
      if (detail::unit_interval(draw(1)) * static_cast<double>((20 + item * 37 % items) * (3 + user % 16)) <
          600)
        ratings.push(item, draw(2) % 50 == 0 ? odd : static_cast<float>(1 + draw(3) % stars));
    }
    ratings.end_row();
  }
  return ratings;
}

TEST_CASE("the tensor cores' share of the pairs changes no list and no weight", "[cf]") {
  const gpu exec = make_executor<gpu>();
  const auto [stars, odd] =
      GENERATE(std::pair{1, 1.F}, std::pair{15, 0.F}, std::pair{5, -2.F}, std::pair{5, 16.F});
  CAPTURE(stars, odd);
  const csr_matrix<float> ratings = crowded(5'003, 1'531, stars, odd);
  for (const cf::settings& chosen :
       {cf::settings{.shrink = 0}, cf::settings{.min_support = 30}, cf::settings::learned()}) {
    const gpu plain = make_executor<gpu>(8 * ratings.values.size());
    CHECK(same_lists(cf::neighbours(exec, ratings, cf::cosine{}, chosen),
                     cf::neighbours(plain, ratings, cf::cosine{}, chosen)));
  }
  CHECK(same_lists(cf::neighbours(exec, ratings), cf::neighbours(cpu{}, ratings)));
}

TEST_CASE("a catalogue whose rated items are bunched together gives the CPU's lists", "[cf][sanitize]") {
  const gpu exec = make_executor<gpu>();
  // Item 0's row is hashed in parts by number, and the first part overflows.
  csr_matrix<float> ratings{.columns = 1'000'003};
  for (index_t user = 0; user < 9'000; ++user) {
    ratings.push(0, 1);
    for (index_t i = 1; i <= 7; ++i) ratings.push(7 * user + i, static_cast<float>(1 + (user + i) % 5));
    ratings.end_row();
  }
  CHECK(same_lists(cf::neighbours(exec, ratings), cf::neighbours(cpu{}, ratings)));
}

TEMPLATE_TEST_CASE("a million items take memory that follows the ratings", "[cf]", cpu, gpu) {
  const auto exec = make_executor<TestType>(0, 2);
  csr_matrix<float> ratings;
  for (index_t user = 0; user < 500'000; ++user) {
    for (index_t item = 2 * user; item < 2 * user + 3; ++item)
      ratings.push(item, static_cast<float>(1 + item % 5));
    ratings.end_row();
  }
  check_lists(exec, ratings, cf::similarity_kind::cosine, {}, 6);
  CHECK(exec.memory().peak < 256_MiB);
}

TEST_CASE("the MovieLens 25M shape gives the same lists in a gigabyte, and in far less", "[cf]") {
  const gpu exec = make_executor<gpu>();
  const csr_matrix<float> ratings = rating_set(ml25m);
  const cf::item_lists expected = cf::neighbours(exec, ratings);
  CHECK(same_lists(cf::neighbours(make_executor<gpu>(1'000'000'000), ratings), expected));
  CHECK(same_lists(cf::neighbours(make_executor<gpu>(64_MiB), ratings), expected));
}

TEST_CASE("a batch that is downloaded in parts gives the CPU's lists", "[cf][sanitize]") {
  const gpu exec = make_executor<gpu>();
  const csr_matrix<float> ratings = purchases({30'000, 20'011, 1e4});
  const cf::settings chosen{.list_size = 400};
  const cf::item_lists lists = cf::neighbours(exec, ratings, cf::cosine{}, chosen);
  REQUIRE(std::ssize(lists.entries()) > 2 * cf::detail::tuning::least_part_results);
  CHECK(same_lists(lists, cf::neighbours(cpu{}, ratings, cf::cosine{}, chosen)));
}

TEMPLATE_TEST_CASE("bad ratings and settings are refused, and a build can be cancelled", "[cf]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  csr_matrix<double> ratings{2, 2, {0, 2, 3}, {0, 1, 1}, {1, 2, 3}};
  CHECK_THROWS_AS(
      cf::neighbours(exec, ratings, cf::cosine{}, {}, {.progress = [](const progress&) { return false; }}),
      cancelled);
  CHECK_FAILS(cf::neighbours(exec, ratings, cf::cosine{}, {.shrink = -1}), invalid_argument, "shrink");
  CHECK_FAILS(cf::neighbours(exec, ratings, cf::bm25{.b = 2}), invalid_argument, "bm25");
  CHECK_FAILS(cf::neighbours(exec, to_dense(ratings)), invalid_argument, "CSR");
  CHECK_FAILS(cf::build(exec, {}), invalid_argument, "no ratings");
  CHECK(cf::neighbours(exec, ratings)[1].size() == 1);
  ratings.values[2] = 1e300;
  CHECK_FAILS(cf::neighbours(exec, ratings), row_error, "row 1");
  ratings.indices[1] = 0;
  CHECK_FAILS(cf::neighbours(exec, ratings), row_error, "row 0");
  io::rating_list list;
  list.add("a", "x", std::nanf(""));
  CHECK_FAILS(cf::build(exec, list), row_error, "not a finite number");
  CHECK(exec.memory().current == 0);
}

}  // namespace
}  // namespace gpuml::testing
