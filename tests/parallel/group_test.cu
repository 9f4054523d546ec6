// Groups of executors, as threads and as MPI ranks, against one executor.
#include "support/cf_reference.hpp"
#include "support/ranks.hpp"
#include "support/raw_tables.hpp"
#include "support/svm_reference.hpp"

#include <gpuml/svm.cuh>

#include <ranges>

#ifdef GPUML_HAS_MPI
#include <gpuml/parallel/mpi.hpp>
#endif

namespace gpuml::testing {
namespace {

/// Runs a job, and checks that each of this process's members did about its part of the tasks.
template <class Member, class Job>
auto in_shares(const group<Member>& exec, index_t tasks, const Job& job) {
  const std::vector<index_t> before = exec.tasks();
  auto result = job();
  for (std::size_t i = 0; i < before.size(); ++i) {
    const auto share =
        static_cast<double>((exec.tasks()[i] - before[i]) * exec.size()) / static_cast<double>(tasks);
    CAPTURE(tasks, i);
    CHECK(share > 0.55);
    CHECK(share < 1.45);
  }
  return result;
}

template <class Member>
void check_svm(const group<Member>& exec) {
  const Member& one = exec.members()[0];
  const dense_matrix<double> x = random_rows(601, 9, 1);
  std::vector<double> y(x.rows);
  for (index_t row = 0; row < x.rows; ++row)
    y[row] = std::floor(std::abs(x.values[row * 9]) * 100 + x.values[row * 9 + 1]);
  for (double& label : y) label = std::fmod(std::abs(label), 5);
  const svm::rbf kernel{0.5};
  const svm::train_options options{.probability = true};
  const auto alone = svm::train(one, x, y, kernel, svm::c_svc{4}, options);
  const auto shared =
      in_shares(exec, 60, [&] { return svm::train(exec, x, y, kernel, svm::c_svc{4}, options); });
  CHECK(std::abs(shared.report.objective / alone.report.objective - 1) < 1e-6);
  const svm::scorer expected{one, alone.model};
  CHECK(relative_error(svm::scorer{one, shared.model}.probabilities(x), expected.probabilities(x)) < 1e-3);

  std::vector<svm::grid_point<svm::rbf>> grid;
  for (const double c : {0.5, 2., 8.}) grid.push_back({kernel, svm::epsilon_svr{c}});
  const svm::grid_result searched =
      in_shares(exec, 12, [&] { return svm::grid_search(exec, x, y, grid, 4); });
  for (std::size_t i = 0; i < grid.size(); ++i) {
    const svm::validation single = svm::cross_validate(one, x, y, kernel, grid[i].formulation, 4);
    CHECK(std::abs(searched.points[i].score.mean_squared_error() / single.score.mean_squared_error() - 1) <
          1e-3);
  }

  CHECK(relative_error(svm::grid_search(exec, x, y, grid, metric::r_squared, 4).values,
                       svm::grid_search(one, x, y, grid, metric::r_squared, 4).values) < 1e-3);
  const table plane = random_table({.rows = 2000, .columns = 5, .density = 1, .classes = 3});
  CHECK(std::abs(svm::train(exec, plane.x, plane.y, svm::linear{}).report.objective /
                     svm::train(one, plane.x, plane.y, svm::linear{}).report.objective -
                 1) < 1e-6);

  const svm::scorer scorer{exec, alone.model};
  CHECK(relative_error(in_shares(exec, x.rows, [&] { return scorer.decision_values(x); }),
                       expected.decision_values(x)) < 1e-5);
  for (const index_t rows : {0, 1, 2, 601}) {
    const csr_matrix<double> sparse = to_csr(static_cast<matrix_view>(x).slice(0, rows));
    CHECK(scorer.predict(sparse) == expected.predict(sparse));
  }
}

template <class Member>
void check_forests(const group<Member>& exec) {
  const table data = random_table({.rows = 400, .columns = 30, .density = 0.5, .classes = 3});
  const csr_matrix<double> sparse = to_csr(data.x);
  const forest::train_options options{.out_of_bag = true};
  for (const forest::ensemble& method :
       {forest::ensemble{forest::boosted{3, 7}}, forest::ensemble{forest::bagged{21, true}}}) {
    const forest::tree<> tree{.max_depth = 6};
    const forest::trained alone = forest::train(cpu{}, data.x, data.y, tree, method, options);
    const forest::trained shared =
        in_shares(exec, 21, [&] { return forest::train(exec, sparse, data.y, tree, method, options); });
    CHECK(same_bytes(shared.model, alone.model));
    CHECK(shared.report.out_of_bag.score.matches() == alone.report.out_of_bag.score.matches());
    const forest::predictor predictor{exec, alone.model};
    CHECK(in_shares(exec, 400, [&] { return predictor.probabilities(data.x); }) ==
          forest::predictor{exec.members()[0], alone.model}.probabilities(data.x));
  }
  const table raw = raw_table(700, 2);
  const forest::train_options levels{.categorical = raw_categories};
  const forest::recipe how{.threshold = forest::threshold_kind::binned, .method = forest::bagged{5}};
  CHECK(same_bytes(forest::train(exec, raw.x, raw.y, how, levels).model,
                   forest::train(cpu{}, raw.x, raw.y, how, levels).model));
  CHECK(forest::cross_validate(exec, raw.x, raw.y, how, 2, levels).predictions ==
        forest::cross_validate(cpu{}, raw.x, raw.y, how, 2, levels).predictions);
  // Fewer trees than members, and a stop in the first round.
  const std::vector<double> one_class(400, 1);
  CHECK(same_bytes(forest::train(exec, data.x, one_class, {}, forest::boosted{5, 1}).model,
                   forest::train(cpu{}, data.x, one_class, {}, forest::boosted{5, 1}).model));
}

template <class Member>
void check_cf(const group<Member>& exec) {
  io::rating_list ratings;
  std::mt19937 random{1};
  for (int i = 0; i < 20'000; ++i)
    ratings.add(detail::concat(random() % 500), detail::concat(random() % 300),
                static_cast<float>(1 + random() % 5));
  const cf::model alone = cf::build(cpu{}, ratings);
  CHECK(same_lists(in_shares(exec, 300, [&] { return cf::build(exec, ratings); }).neighbours(),
                   alone.neighbours()));
  CHECK(same_lists(cf::build(exec, random_ratings(3, 2, 5)).neighbours(),
                   cf::build(cpu{}, random_ratings(3, 2, 5)).neighbours()));

  const cf::recommender engine{exec, alone};
  const cf::recommender single{exec.members()[0], alone};
  const cf::recommendations lists =
      in_shares(exec, 500, [&] { return engine.recommend_all({.reasons = 2}); });
  const cf::recommendations expected = single.recommend_all({.reasons = 2});
  CHECK(same_lists(lists, expected));
  CHECK(std::ranges::equal(lists.reasons(499, 9), expected.reasons(499, 9)));
  CHECK(same_lists(engine.similar({7}), single.similar({7})));
  CHECK(engine.predict(alone.pairs(ratings)) == single.predict(alone.pairs(ratings)));

  const cf::settings learned{.list_size = 9, .ranking = cf::ranking::learned};
  CHECK(same_lists(cf::neighbours(exec, alone.ratings(), cf::cosine{}, learned),
                   cf::neighbours(cpu{}, alone.ratings(), cf::cosine{}, learned)));
  const cf::changes changed{.removed_items = {"7"}};
  CHECK(same_lists(cf::update(engine, changed).recommend_all(), cf::update(single, changed).recommend_all()));
}

template <class Member>
void check_failures(const group<Member>& exec) {
  dense_matrix<double> x = random_rows(300, 4, 1);
  const svm::scorer scorer{exec, random_model(svm::rbf{1}, random_rows(20, 4, 2))};
  x.values[299 * 4] = x.values[290 * 4] = std::nan("");
  CHECK_FAILS(scorer.predict(x), row_error, "row 290 (counting from 0) holds a NaN");
  std::vector<double> too_few(7);
  CHECK_FAILS(scorer.predict(x, too_few), invalid_argument, "7 elements for 300 rows");

  // Only one member cancels.
  const table data = random_table({.rows = 400, .columns = 30, .density = 0.5, .classes = 3});
  const forest::train_options cancels{.progress = [&](const progress&) { return exec.rank() != 0; }};
  CHECK_THROWS_AS(forest::train(exec, data.x, data.y, {}, forest::bagged{100'000}, cancels), cancelled);
}

template <class Member>
void check_everything(const group<Member>& exec) {
  check_failures(exec);
  check_svm(exec);
  check_forests(exec);
  check_cf(exec);
}

}  // namespace

TEMPLATE_TEST_CASE("a group shares each job, and gives one executor's results", "[parallel]", cpu, gpu) {
  std::vector<TestType> members(GENERATE(1, 2, 3), make_executor<TestType>(0, 1));
  for (TestType& member : members) member = make_executor<TestType>(0, 1);
  CAPTURE(members.size());
  check_everything(group{members});
}

TEMPLATE_TEST_CASE("members keep their own budgets, and one that lacks room fails the job", "[parallel]", cpu,
                   gpu) {
  const io::rating_list ratings = random_ratings(3000, 400, 100'000);
  const table data = random_table({.rows = 2000, .columns = 100, .density = 0.5, .classes = 3});
  const group uneven{make_executor<TestType>(), make_executor<TestType>(1_MiB)};
  CHECK(same_lists(cf::build(uneven, ratings).neighbours(), cf::build(cpu{}, ratings).neighbours()));
  CHECK(same_bytes(forest::train(uneven, data.x, data.y, {}, forest::bagged{9}).model,
                   forest::train(cpu{}, data.x, data.y, {}, forest::bagged{9}).model));
  CHECK(uneven.members()[1].memory().peak <= 1_MiB);

  const group starved{make_executor<TestType>(), make_executor<TestType>(256)};
  CHECK_FAILS(cf::build(starved, ratings), budget_error, "budget of 256 bytes");
  CHECK_FAILS(svm::train(starved, data.x, data.y), budget_error, "budget of 256 bytes");
  CHECK_FAILS(forest::train(starved, data.x, data.y), budget_error, "budget of 256 bytes");
  CHECK(starved.members()[0].memory().current == 0);
}

TEST_CASE("1, 2 and 3 ranks share each job, and give one process's results", "[parallel]") {
  const int ranks = GENERATE(1, 2, 3);
  const outcome result = shell{}(mpirun(ranks), "gpuml_tests '[on-ranks]'");
  INFO(result.out << result.err);
  CHECK(result.status == 0);
  CHECK_THAT(result.out, Catch::Matchers::ContainsSubstring("All tests passed"));
}

#ifdef GPUML_HAS_MPI
namespace {

/// A rank that read a row outside its share would find a NaN.
void check_own_rows(const group<cpu>& exec) {
  dense_matrix<double> x = random_rows(600, 4, 1);
  const svm::model model = random_model(svm::rbf{1}, random_rows(20, 4, 2));
  const std::vector<double> expected = svm::scorer{cpu{}, model}.predict(x);
  for (index_t row = 0; row < x.rows; ++row) {
    if (row / (600 / exec.size()) != exec.rank()) x.values[row * 4] = std::nan("");
  }
  const svm::scorer scorer{exec, model};
  CHECK(scorer.predict(x) == expected);
  if (exec.size() == 1) return;
  const dense_matrix<double> differing = random_rows(10 + exec.rank(), 4, 1);
  CHECK_FAILS(scorer.predict(differing), invalid_argument, "not given the same job");
}

void check_large_message(const group<cpu>& exec) {
  constexpr index_t words = (index_t{1} << 28) + 3;
  detail::on_members(
      exec, {}, [&](const cpu& /*member*/, detail::communicator& others, const progress_callback& /*watch*/) {
        detail::message mine;
        index_t* content = mine.add<index_t>(others.rank() == 1 ? words : 0);
        if (others.rank() == 1) std::iota(content, content + words, 0);
        others.exchange(std::move(mine), [&](int member, detail::message_reader in) {
          CHECK(std::ranges::equal(in.take<index_t>(), std::views::iota(index_t{0}, member * words)));
        });
        return true;
      });
}

}  // namespace

TEST_CASE("the jobs of one rank", "[.][on-ranks]") {
  MPI_Init(nullptr, nullptr);
  const group exec = mpi_group(cpu{{.threads = 1}});
  check_everything(exec);
  check_own_rows(exec);
  if (exec.size() == 2) check_large_message(exec);
  if (exec.size() == 2 && gpu::count() > 0) {
    if (exec.rank() == 0) check_forests(mpi_group(make_gpu()));
    if (exec.rank() == 1) check_forests(mpi_group(cpu{}));
    check_svm(mpi_group(make_gpu()));
  }
  MPI_Finalize();
}
#endif

}  // namespace gpuml::testing
