// Scores on real data, against the expected table and against scikit-learn.
#include "support/commands.hpp"
#include "support/forest_reference.hpp"

#include <cmath>

namespace gpuml::testing {
namespace {

struct expected_scores {
  std::string set;
  std::string method;
  double micro;
  double macro;
};

std::vector<expected_scores> expected_table() {
  std::istringstream lines{read_file(data_file("text/expected.tsv"))};
  std::vector<expected_scores> rows;
  std::string line;
  for (std::getline(lines, line); std::getline(lines, line);) {
    const std::size_t first = line.find('\t');
    const std::size_t second = line.find('\t', first + 1);
    const std::vector<double> scores = numbers_in(line.substr(second));
    rows.push_back(
        {line.substr(0, first), line.substr(first + 1, second - first - 1), scores.at(2), scores.at(3)});
  }
  return rows;
}

TEMPLATE_TEST_CASE("the text sets reach their expected scores", "[forest]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const std::vector<expected_scores> rows = expected_table();
  REQUIRE(rows.size() == 12);
  for (const expected_scores& expected : rows) {
    const std::vector<double> sizes = numbers_in(expected.method);
    const bool quick = expected.set == "r52" || (expected.set == "webkb" && sizes[0] == 50);
    if (!on_gpu<TestType> && !quick) continue;
    const auto [x, y] = io::read_libsvm(data_file("text/" + expected.set + ".train.svm"));
    const auto [test_x, test_y] = io::read_libsvm(data_file("text/" + expected.set + ".test.svm"));
    const auto count = static_cast<int>(sizes[0]);
    const forest::ensemble method = expected.method.starts_with("bagged")
                                        ? forest::ensemble{forest::bagged{count}}
                                        : forest::boosted{.rounds = count};
    const forest::model model =
        forest::train(exec, x, y,
                      forest::tree{.max_depth = sizes.size() > 2 ? static_cast<int>(sizes[2]) : 0}, method)
            .model;
    const std::vector<double> predicted = forest::predictor{exec, model}.predict(test_x);
    f1_scores scores;
    for (std::size_t row = 0; row < test_y.size(); ++row) scores.add(predicted[row], test_y[row]);
    CAPTURE(expected.set, expected.method);
    CHECK(100 * scores.micro() >= expected.micro);
    CHECK(100 * scores.macro() >= expected.macro);
  }
}

constexpr int seeds = 5;
constexpr int trees = 20;

/// The error rate or the mean squared error, for each seed.
std::vector<double> sklearn_losses(const std::string& estimator, const std::string& train,
                                   const std::string& test) {
  const shell run;
  run.need(python() + " -c 'import sklearn'", "scikit-learn");
  run.file(
      detail::concat(
          "import sys\nfrom sklearn.datasets import load_svmlight_files\nfrom sklearn.ensemble import *\n",
          "x, y, test_x, test_y = load_svmlight_files(sys.argv[1:])\nfor seed in range(", seeds, "):\n",
          "    model = ", estimator, ".set_params(n_estimators=", trees, ", random_state=seed, n_jobs=-1)\n",
          "    found = model.fit(x.toarray(), y).predict(test_x.toarray())\n",
          "    print((found != test_y if hasattr(model, 'classes_') else (found - test_y) ** 2).mean())\n"),
      "peer.py");
  return numbers_in(run.output(python(), " peer.py ", data_word(train), " ", data_word(test)));
}

template <class Threshold, class Criterion, class Executor>
void check_like_sklearn(const Executor& exec, const std::string& estimator, const std::string& train,
                        const std::string& test) {
  const std::vector<double> theirs = sklearn_losses(estimator, train, test);
  REQUIRE(theirs.size() == seeds);
  const auto [x, y] = io::read_libsvm(data_file(train));
  const auto [test_x, test_y] = io::read_libsvm(data_file(test));
  agreement all;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const forest::model model =
        forest::train(exec, x, y, forest::tree<Threshold, Criterion>{}, forest::bagged{trees}, {.seed = seed})
            .model;
    const std::vector<double> predicted = forest::predictor{exec, model}.predict(test_x);
    for (std::size_t row = 0; row < test_y.size(); ++row) all.add(predicted[row], test_y[row]);
  }
  const double ours =
      std::is_same_v<Criterion, forest::squared_error> ? all.mean_squared_error() : 1 - all.accuracy();
  const auto [least, most] = std::ranges::minmax(theirs);
  double mean = 0;
  for (const double loss : theirs) mean += loss / seeds;
  CAPTURE(estimator, theirs, ours);
  CHECK(std::abs(ours - mean) <= most - least);
}

TEMPLATE_TEST_CASE("forests score as scikit-learn's do, within its spread over seeds", "[forest]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  using forest::best_threshold;
  using forest::random_threshold;
  check_like_sklearn<random_threshold, forest::squared_error>(exec, "ExtraTreesRegressor()", "svm/cadata.tr",
                                                              "svm/cadata.te");
  check_like_sklearn<best_threshold, forest::squared_error>(exec, "RandomForestRegressor()", "svm/cadata.tr",
                                                            "svm/cadata.te");
  check_like_sklearn<random_threshold, forest::gini>(exec, "ExtraTreesClassifier()", "svm/letter.scale",
                                                     "svm/letter.scale.t");
  check_like_sklearn<best_threshold, forest::gini>(exec, "RandomForestClassifier()", "svm/letter.scale",
                                                   "svm/letter.scale.t");
  check_like_sklearn<best_threshold, forest::entropy>(exec, "RandomForestClassifier(criterion='entropy')",
                                                      "svm/letter.scale", "svm/letter.scale.t");
}

}  // namespace
}  // namespace gpuml::testing
