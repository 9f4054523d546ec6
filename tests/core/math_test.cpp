#include "support/catch.hpp"

#include <gpuml/core/math.hpp>
#include <gpuml/core/metrics.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

using namespace gpuml;

TEMPLATE_TEST_CASE("exp and tanh are within a few units in the last place", "[core]", float, double) {
  using limits = std::numeric_limits<TestType>;
  std::mt19937 random{1};
  std::uniform_real_distribution<double> share{-1, 1};
  long double worst = 0;
  for (int i = 0; i < 100'000; ++i) {
    const auto x =
        static_cast<TestType>(std::ldexp(share(random) * (sizeof(TestType) == 4 ? 87 : 708), -(i % 40)));
    const long double wide = x;
    worst = std::max(
        {worst, std::abs(math::exp(x) / std::exp(wide) - 1), std::abs(math::tanh(x) / std::tanh(wide) - 1)});
  }
  CHECK(worst < 5 * limits::epsilon());

  CHECK(math::exp(TestType{0}) == 1);
  CHECK(math::exp(TestType{-1e30F}) == 0);
  CHECK(math::exp(-limits::infinity()) == 0);
  CHECK(math::exp(TestType{1e4}) == limits::infinity());
  CHECK(math::tanh(-limits::infinity()) == -1);
  CHECK(std::isnan(math::exp(limits::quiet_NaN())));
  CHECK(std::isnan(math::tanh(limits::quiet_NaN())));
  CHECK(math::pow(TestType{-2}, 11) == -2048);
  CHECK(math::pow(TestType{0}, 0) == 1);
}

TEST_CASE("agreement survives a large offset", "[core]") {
  agreement totals;
  totals.add(1e9 + 1, 1e9 + 1);
  totals.add(1e9 + 2, 1e9 + 3);
  totals.add(1e9 + 3, 1e9 + 2);
  CHECK(totals.matches() == 1);
  CHECK(totals.mean_squared_error() == 2. / 3);
  CHECK(std::abs(totals.squared_correlation() - 0.25) < 1e-12);
}
