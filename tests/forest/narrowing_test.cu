// Sorting only part of a node's values must change no split. Sparse tables sort them all, and so are the
// reference.
#include "support/forest_reference.hpp"

#include <cmath>

namespace gpuml::testing {
namespace {

/// Columns of both signs, of each alone, with zeros, with gaps, skewed, crowded far from zero, and extreme.
table awkward_table(index_t rows, int classes, unsigned seed) {
  std::mt19937 random{seed};
  std::normal_distribution<double> normal;
  table data{{rows, 10}, {}};
  for (index_t row = 0; row < rows; ++row) {
    const double signal = normal(random);
    const auto noisy = [&] { return signal + normal(random); };
    const auto rarely = [&](double value, double other) { return random() % 7 == 0 ? value : other; };
    const double cells[] = {noisy(),
                            10 + noisy(),
                            noisy() - 10,
                            rarely(0, noisy()),
                            rarely(NAN, noisy()),
                            signal > 1 ? NAN : 5 + noisy(),
                            std::exp(4 * noisy()),
                            1e6 + noisy(),
                            noisy() * 1e37,
                            noisy() * 1e-36};
    data.x.values.insert(data.x.values.end(), std::begin(cells), std::end(cells));
    data.y.push_back(classes == 0 ? rarely(100 * signal, signal)
                                  : std::fmod(std::floor(signal + 30), classes));
  }
  return data;
}

template <class Criterion, class Executor>
void check_same_splits(const Executor& exec, int classes, int min_leaf, unsigned seed) {
  const table data = awkward_table(seed % 2 == 0 ? 1201 : 9001, classes, seed);
  const forest::tree<forest::best_threshold, Criterion> limits{
      .max_depth = 6, .min_leaf = min_leaf, .candidates = forest::candidates::count(1 + seed % 4)};
  const forest::bagged method{4};
  const csr_matrix<double> sparse = to_csr(data.x);
  CAPTURE(classes, min_leaf, seed);
  CHECK(same_bytes(
      forest::train(exec, data.x, data.y, limits, method, {.seed = seed}).model,
      forest::train<policy::csr<double>>(cpu{}, sparse, data.y, limits, method, {.seed = seed}).model));
}

TEMPLATE_TEST_CASE("coarse bins spare the sort and change no split", "[forest][sanitize]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  for (unsigned seed = 1; seed <= 8; ++seed) {
    const int min_leaf = seed % 3 == 0 ? 150 : 1;
    check_same_splits<forest::gini>(exec, seed <= 6 ? 2 : 4, min_leaf, seed);
    check_same_splits<forest::entropy>(exec, 3, min_leaf, seed);
    check_same_splits<forest::squared_error>(exec, 0, min_leaf, seed);
  }
}

}  // namespace
}  // namespace gpuml::testing
