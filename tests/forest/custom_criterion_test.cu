#include "support/forest_reference.hpp"

namespace gpuml::testing {
namespace {

/// Gini with its sign turned: it takes the split that separates least.
struct contrary : forest::gini {
  GPUML_INLINE static double merit(std::int64_t terms, std::uint32_t weight) {
    return -forest::gini::merit(terms, weight);
  }
};

TEMPLATE_TEST_CASE("a user's criterion decides the splits", "[forest]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const dense_matrix<float> x{4, 2, {0, 0, 0, 1, 1, 0, 1, 1}};
  const std::vector<int> y{5, 5, 7, 7};
  const auto all = forest::candidates::share(1);
  const auto root = [&](const auto& trees) {
    return trees_of(forest::train(exec, x, y, trees, forest::bagged{1}).model).features[0];
  };
  CHECK(root(forest::tree{.candidates = all}) == 0);
  CHECK(root(forest::tree<forest::random_threshold, contrary>{.candidates = all}) == 1);
}

}  // namespace
}  // namespace gpuml::testing
