// The metrics. The expected values are scikit-learn's.
#include "support/catch.hpp"

#include <gpuml/core/scorecard.hpp>

#include <array>

namespace gpuml::testing {
namespace {

TEST_CASE("a classifier's metrics count ties, and classes that were never a target", "[core]") {
  const std::array labels{1., 2., 5.};
  const std::array targets{1., 1., 2., 2., 2., 5., 1.};
  const std::array predicted{1., 2., 2., 2., 1., 5., 7.};
  const std::array<std::array<double, 3>, 7> shares{
      {{.6, .3, .1}, {.3, .5, .2}, {.3, .5, .2}, {.1, .8, .1}, {.5, .4, .1}, {.2, .2, .6}, {.4, .4, .2}}};
  scorecard card;
  for (std::size_t row = 0; row < targets.size(); ++row) {
    card.add(predicted[row], targets[row]);
    card.classes.add(targets[row], labels, shares[row]);
  }
  CHECK(std::abs(card.value(metric::balanced_accuracy) - 0.6666666666666666) < 1e-12);
  CHECK(std::abs(card.value(metric::auc) - 0.875) < 1e-12);
  CHECK(std::abs(card.value(metric::log_loss) - 0.710642321068626) < 1e-12);
  CHECK(card.confusion.labels() == std::vector<double>{1, 2, 5, 7});
  CHECK((card.confusion.count(2, 2) == 2 && card.confusion.count(7, 1) == 1 &&
         card.confusion.count(1, 7) == 0));
}

TEST_CASE("a regression's metrics survive an offset", "[core]") {
  const double offset = GENERATE(0., 1e9);
  scorecard card{.is_regression = true};
  for (const auto [predicted, target] : {std::array{2.5, 3.}, {0, -0.5}, {2, 2}, {8, 7}})
    card.add(offset + predicted, offset + target);
  CHECK(card.value(metric::mean_absolute_error) == 0.5);
  CHECK(std::abs(card.value(metric::r_squared) - 0.9486081370449679) < 1e-7);
}

}  // namespace
}  // namespace gpuml::testing
