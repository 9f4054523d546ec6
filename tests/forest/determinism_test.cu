// One seed gives one model, wherever and however it is trained.
#include "support/raw_tables.hpp"

#include <gpuml/chunked/resident_matrix.hpp>

namespace gpuml::testing {
namespace {

using training_call = std::function<forest::trained(std::variant<cpu, gpu>, const matrix_view&)>;

template <class Tree>
training_call call_for(const table& data, const Tree& tree, const forest::ensemble& method,
                       const forest::train_options& options = {}) {
  return [&data, tree, method, options](const std::variant<cpu, gpu>& executor, const matrix_view& x) {
    return std::visit([&](const auto& exec) { return forest::train(exec, x, data.y, tree, method, options); },
                      executor);
  };
}

template <class Executor>
std::size_t least_budget(const training_call& train, const matrix_view& x) {
  try {
    train(make_executor<Executor>(256), x);
  } catch (const budget_error& refusal) {
    return refusal.required();
  }
  FAIL("256 bytes were enough");
  return 0;
}

/// Every zero in every third column is stored, some as -0.
csr_matrix<double> with_stored_zeros(const dense_matrix<double>& x) {
  csr_matrix<double> sparse{.columns = x.columns};
  for (index_t row = 0; row < x.rows; ++row) {
    for (index_t column = 0; column < x.columns; ++column) {
      const double value = x.values[row * x.columns + column];
      if (value != 0 || column % 3 == 2) sparse.push(column, value == 0 && row % 2 == 0 ? -0. : value);
    }
    sparse.end_row();
  }
  return sparse;
}

template <class Executor>
void check_one_model(const table& data, const training_call& train) {
  const forest::trained expected = train(cpu{{.threads = 1}}, data.x);
  const std::string bytes = bytes_of(expected.model);
  const auto check = [&](const Executor& exec, const matrix_view& x) {
    const forest::trained found = train(exec, x);
    CHECK((bytes_of(found.model) == bytes));
    CHECK(found.report.out_of_bag.score.matches() == expected.report.out_of_bag.score.matches());
  };
  const auto exec = make_executor<Executor>(0, 3);
  const any_matrix layouts[] = {data.x, with_stored_zeros(data.x), to_csr<float>(data.x),
                                to_dense<float>(data.x), to_dense<float>(data.x, order::column_major)};
  for (const any_matrix& x : layouts) {
    CAPTURE(x.get().index());
    check(exec, x);
    if (on_gpu<Executor>) check(exec, resident_matrix{exec, x});
  }
  for (const matrix_view& x : {layouts[0].view(), layouts[1].view()}) {
    const std::size_t least = least_budget<Executor>(train, x);
    CHECK_THROWS_AS(train(make_executor<Executor>(least - 1), x), budget_error);
    for (const std::size_t budget : {least, least * 3 / 2, least * 3}) {
      CAPTURE(x.layout, least, budget);
      const auto small = make_executor<Executor>(budget);
      check(small, x);
      CHECK(small.memory().peak <= budget);
    }
  }
}

TEMPLATE_TEST_CASE("a model is the same from any layout, budget, thread count and executor", "[forest]", cpu,
                   gpu) {
  // At a density of a tenth, dense rows make a dense table and CSR a sparse one.
  const table_shape shape = GENERATE(table_shape{1201, 403, 0.1, 7}, table_shape{1500, 131, 1, 3},
                                     table_shape{700, 2500, 0.01, 300});
  CAPTURE(shape.rows, shape.columns);
  const table data = random_table(shape);
  std::vector<double> weights(shape.rows);
  for (index_t row = 0; row < shape.rows; ++row) weights[row] = 0.37 * static_cast<double>(row % 5);

  check_one_model<TestType>(data,
                            call_for(data, forest::tree{}, forest::bagged{2}, {.sample_weights = weights}));
  check_one_model<TestType>(
      data, call_for(data, forest::tree{.max_depth = 9}, forest::boosted{.rounds = 3, .trees = 2},
                     {.seed = 5, .out_of_bag = true}));
  check_one_model<TestType>(
      data,
      call_for(data, forest::tree<forest::best_threshold, forest::entropy>{.max_depth = 12, .min_leaf = 2},
               forest::bagged{2}, {.balance_classes = true, .out_of_bag = true}));
}

TEMPLATE_TEST_CASE("a regression model is the same too", "[forest]", cpu, gpu) {
  const table data = random_table({900, 260, 0.1, 0});
  const forest::candidates few = forest::candidates::sqrt();
  check_one_model<TestType>(
      data, call_for(data, forest::tree<forest::random_threshold, forest::squared_error>{.candidates = few},
                     forest::bagged{2}));
  check_one_model<TestType>(data, call_for(data,
                                           forest::tree<forest::best_threshold, forest::squared_error>{
                                               .max_depth = 10, .candidates = few},
                                           forest::bagged{1}));
}

TEMPLATE_TEST_CASE("so is one with missing values, categories, bins and bytes", "[forest]", cpu, gpu) {
  // The first is byte-coded unless it is paged, and the second is a sparse table when it comes as CSR.
  const index_t columns = GENERATE(14, 60);
  const table data = raw_table(columns == 14 ? 4200 : 1100, 3, columns);
  CAPTURE(columns);
  const forest::train_options options{.out_of_bag = true, .categorical = raw_categories};
  check_one_model<TestType>(
      data, call_for(data, forest::tree{}, forest::boosted{.rounds = 2, .trees = 1}, options));
  check_one_model<TestType>(
      data, call_for(data, forest::tree<forest::best_threshold>{.min_leaf = 2}, forest::bagged{1}, options));
  check_one_model<TestType>(
      data, call_for(data, forest::tree<forest::binned_threshold>{}, forest::bagged{2}, options));
  const table values = raw_table(data.x.rows, 0, columns);
  const forest::tree<forest::binned_threshold, forest::squared_error> few{
      .max_depth = 9, .candidates = forest::candidates::count(4)};
  check_one_model<TestType>(values,
                            call_for(values, few, forest::bagged{1}, {.categorical = raw_categories}));
}

TEST_CASE("the executors agree on a large raw table", "[forest]") {
  const auto exec = make_executor<gpu>();
  const table data = raw_table(60'000, GENERATE(2, 30, 300), 20);
  const forest::train_options options{
      .categorical = GENERATE(std::vector<index_t>{}, std::vector<index_t>{1, 3}, raw_categories)};
  for (const training_call& train :
       {call_for(data, forest::tree{}, forest::bagged{36}, options),
        call_for(data, forest::tree<forest::best_threshold>{}, forest::bagged{2}, options),
        call_for(data, forest::tree<forest::binned_threshold>{}, forest::bagged{36}, options)}) {
    CHECK(same_bytes(train(exec, data.x).model, train(cpu{}, data.x).model));
  }
}

TEST_CASE("the executors agree where several blocks share a node", "[forest]") {
  const auto exec = make_executor<gpu>();
  const int classes = GENERATE(0, 3, 300);
  table data = raw_table(GENERATE(33'001, 140'001), classes);
  // A large pure child, which a team does not notice.
  for (index_t row = 0; row < data.x.rows; ++row) data.y[row] = data.at(row, 1) == 2 ? 1 : data.y[row];
  const forest::train_options options{.categorical = GENERATE(std::vector<index_t>{}, raw_categories)};
  for (const auto threshold : {forest::threshold_kind::random, forest::threshold_kind::binned}) {
    const forest::recipe how{
        threshold,
        classes > 0 ? forest::criterion_kind::gini : forest::criterion_kind::squared_error,
        {.max_depth = 7, .min_leaf = 3},
        forest::bagged{3}};
    CHECK(same_bytes(forest::train(exec, data.x, data.y, how, options).model,
                     forest::train(cpu{}, data.x, data.y, how, options).model));
  }
}

TEST_CASE("the executors agree on nodes and class counts too large for shared memory", "[forest]") {
  const auto exec = make_executor<gpu>();
  const table_shape shape = GENERATE(table_shape{40'000, 12, 1, 4}, table_shape{30'000, 200, 0.05, 9},
                                     table_shape{20'000, 30, 1, 40'000});
  const table data = random_table(shape);
  const csr_matrix<double> x = to_csr(data.x);
  for (const training_call& train :
       {call_for(data, forest::tree{}, forest::bagged{40}),
        call_for(data, forest::tree{}, forest::boosted{.rounds = 3}),
        call_for(data, forest::tree<forest::best_threshold>{}, forest::bagged{3})}) {
    CHECK(same_bytes(train(exec, x).model, train(cpu{}, x).model));
  }
}

TEST_CASE("the executors agree on the best thresholds for hundreds of classes", "[forest][sanitize]") {
  const auto exec = make_executor<gpu>();
  const table data = random_table(GENERATE(table_shape{3'001, 9, 1, 150}, table_shape{2'500, 16, 0.1, 700}));
  const int trees = GENERATE(2, 40);
  const forest::tree<forest::best_threshold> best{.max_depth = 6, .min_leaf = 3};
  const training_call train = call_for(data, best, forest::bagged{trees});
  CHECK(same_bytes(train(exec, data.x).model, train(cpu{}, data.x).model));
}

TEMPLATE_TEST_CASE("bit-packed rows give the model of their values", "[forest]", cpu, gpu) {
  table data = random_table({300, 70, 0.3, 3});
  for (double& value : data.x.values) value = value > 0 ? 1 : 0;
  const auto exec = make_executor<TestType>();
  const training_call train = call_for(data, forest::tree{}, forest::bagged{3});
  const forest::model model = train(exec, to_bits(data.x)).model;
  CHECK(same_bytes(model, train(cpu{}, data.x).model));
  const forest::predictor predictor{exec, model};
  CHECK(predictor.probabilities(to_bits(data.x)) == predictor.probabilities(data.x));
}

TEST_CASE("another seed gives another model", "[forest]") {
  const table data = random_table({100, 9, 1, 2});
  const auto model = [&](std::uint64_t seed) {
    return forest::train(cpu{}, data.x, data.y, {}, forest::bagged{2}, {.seed = seed}).model;
  };
  CHECK_FALSE(same_bytes(model(1), model(2)));
}

}  // namespace
}  // namespace gpuml::testing
