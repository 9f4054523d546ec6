// Seeded ratings with the shapes of well-known sets. Who rates what follows popularity alone, so they measure
// speed and memory, and not quality.
#pragma once

#include <gpuml/core/detail/bits.hpp>
#include <gpuml/core/detail/random.hpp>
#include <gpuml/core/detail/thread_pool.hpp>
#include <gpuml/core/matrix.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <random>

namespace gpuml::testing {

/// How many ratings the users, or the items, have.
struct degree_shape {
  int count;
  std::array<double, 5> quartiles;  ///< With the least and the most.
  double deviation;
};

struct rating_shape {
  double ratings;
  degree_shape users;
  degree_shape items;
  float step;
};

inline constexpr rating_shape ml10m{10'000'054,
                                    {69'878, {20, 35, 69, 156, 7'359}, 216.71},
                                    {10'681, {1, 34, 135, 626, 34'864}, 2'487.33},
                                    0.5};
inline constexpr rating_shape netflix{100'480'507,
                                      {480'189, {1, 39, 96, 259, 17'653}, 302.34},
                                      {17'770, {3, 192, 561, 2'668, 232'944}, 16'909.67},
                                      1};
inline constexpr rating_shape ml25m{
    25'000'095, {162'541, {20, 36, 71, 162, 32'202}, 268.05}, {59'047, {1, 2, 6, 36, 81'491}, 2'477.89}, 0.5};

inline double sum_of_squares(const degree_shape& shape, double total) {
  return total * total / shape.count + shape.deviation * shape.deviation * (shape.count - 1);
}

/// Ascending. Their logarithm is piecewise linear in that of the share of larger ones, and the degrees at two
/// shares in the tail are nudged until the sum and the spread are right.
inline std::vector<int> degrees_of(const degree_shape& shape, double total) {
  const auto [least, lower, median, upper, most] = shape.quartiles;
  const std::array<double, 7> shares{1, 0.75, 0.5, 0.25, 0.06, 0.005, 1. / shape.count};
  std::array<double, 7> knots{least, lower, median, upper, 4 * upper, 12 * upper, most};
  std::vector<int> degrees(shape.count);
  for (int round = 0; round < 200; ++round) {
    double sum = 0;
    double squares = 0;
    for (int i = 0, knot = 0; i < shape.count; ++i) {
      const double share = 1 - static_cast<double>(i) / shape.count;
      if (knot < 5 && share < shares[knot + 1]) ++knot;
      const double along = std::log(share / shares[knot]) / std::log(shares[knot + 1] / shares[knot]);
      degrees[i] = static_cast<int>(
          std::lround(std::min(most, knots[knot] * std::pow(knots[knot + 1] / knots[knot], along))));
      sum += degrees[i];
      squares += 1. * degrees[i] * degrees[i];
    }
    const double sum_gap = total / sum;
    const double squares_gap = sum_of_squares(shape, total) / squares;
    if (std::abs(sum_gap - 1) < 1e-3 && std::abs(squares_gap - 1) < 2e-3) break;
    knots[4] *= std::pow(sum_gap, 3) / std::pow(squares_gap, 0.5);
    knots[5] *= squares_gap / std::pow(sum_gap, 1.3);
  }
  std::ranges::sort(degrees);
  return degrees;
}

/// A user of appetite a rates an item of weight w with chance 1 - exp(-a w). This fits both to their degrees.
inline std::vector<double> item_weights(const std::vector<int>& users, const std::vector<int>& items) {
  struct group {
    double count = 0;
    double ratings = 0;
    double rate = 0.01;
  };
  const auto group_of = [](int degree) { return std::lround(16 * std::log(degree)); };
  std::map<long, group> sides[2];
  for (int side = 0; side < 2; ++side) {
    for (const int degree : side == 0 ? users : items) {
      ++sides[side][group_of(degree)].count;
      sides[side][group_of(degree)].ratings += degree;
    }
  }
  for (int round = 0; round < 200; ++round) {
    for (auto& [key, mine] : sides[round % 2]) {
      double expected = 0;
      for (const auto& [other_key, other] : sides[1 - round % 2])
        expected -= other.count * std::expm1(-mine.rate * other.rate);
      mine.rate *= mine.ratings / mine.count / expected;
    }
  }
  std::vector<double> weights(items.size());
  std::ranges::transform(items, weights.begin(), [&](int degree) { return sides[1][group_of(degree)].rate; });
  return weights;
}

/// Draws without replacement: by rejection, or where that would be slow by a race of exponentials.
inline void draw_items(std::uint64_t key, const std::vector<double>& sums, int count, int* items) {
  const auto uniform = [&](index_t i) {
    return detail::unit_interval(detail::random_bits(key, i)) + 0x1p-33;
  };
  std::vector<std::uint32_t> taken(sums.size() / 32 + 1);
  const auto take = [&](index_t item) { taken[item / 32] |= 1U << item % 32; };
  if (count > 1000) {
    std::vector<std::pair<float, int>> times(sums.size());
    for (int item = 0; item < std::ssize(sums); ++item)
      times[item] = {-std::log(uniform(item)) / (sums[item] - (item > 0 ? sums[item - 1] : 0)), item};
    std::ranges::nth_element(times, times.begin() + count - 1);
    for (int i = 0; i < count; ++i) take(times[i].second);
  }
  for (index_t draw = 0, left = count > 1000 ? 0 : count; left > 0; ++draw) {
    const index_t item = std::ranges::lower_bound(sums, uniform(draw) * sums.back()) - sums.begin();
    left -= detail::has_bit(taken.data(), item) ? 0 : 1;
    take(item);
  }
  for (int word = 0; word < std::ssize(taken); ++word) {
    for (std::uint32_t bits = taken[word]; bits != 0; bits &= bits - 1)
      *items++ = 32 * word + detail::lowest_one(bits);
  }
}

inline csr_matrix<float> rating_set(const rating_shape& shape) {
  std::vector<int> users = degrees_of(shape.users, shape.ratings);
  std::vector<double> sums = item_weights(users, degrees_of(shape.items, shape.ratings));
  std::mt19937 random{1};
  std::ranges::shuffle(users, random);
  std::ranges::shuffle(sums, random);
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  csr_matrix<float> set{shape.users.count, shape.items.count};
  for (const int degree : users) set.offsets.push_back(set.offsets.back() + degree);
  set.indices.resize(set.offsets.back());
  set.values.resize(set.offsets.back());
  detail::thread_pool{0}.run(set.rows, [&](index_t user) {
    draw_items(detail::random_bits(1, user), sums, users[user], &set.indices[set.offsets[user]]);
    for (index_t i = set.offsets[user]; i < set.offsets[user + 1]; ++i) {
      const double liking = std::sqrt(detail::unit_interval(detail::random_bits(2, i)));
      set.values[i] = shape.step * static_cast<float>(1 + std::floor(liking * 5 / shape.step));
    }
  });
  return set;
}

struct purchase_shape {
  int users = 1'000'000;
  int items = 300'000;
  double rank_offset = 100;  ///< An item's popularity is 1 / (its rank + this).
};

/// The rank of an item that is drawn by its popularity, spread over the items' numbers.
inline int purchased_item(const purchase_shape& shape, std::uint64_t bits) {
  const double rank =
      shape.rank_offset * (std::pow(1 + shape.items / shape.rank_offset, detail::unit_interval(bits)) - 1);
  return static_cast<int>(static_cast<index_t>(rank) * 1'000'003 % shape.items);
}

/// Ones. A user's activity is log-normal, with a median of 12.
inline csr_matrix<float> purchases(const purchase_shape& shape = {}) {
  std::vector<std::vector<int>> rows(shape.users);
  detail::thread_pool{0}.run(shape.users, [&](index_t user) {
    const std::uint64_t key = detail::random_bits(3, user);
    const auto uniform = [&](index_t i) {
      return detail::unit_interval(detail::random_bits(~key, i)) + 0x1p-33;
    };
    const double normal = std::sqrt(-2 * std::log(uniform(0))) * std::cos(2 * std::numbers::pi * uniform(1));
    std::vector<int>& row = rows[user];
    row.resize(static_cast<std::size_t>(std::min(2000., std::ceil(12 * std::exp(normal)))));
    for (index_t i = 0; i < std::ssize(row); ++i) row[i] = purchased_item(shape, detail::random_bits(key, i));
    std::ranges::sort(row);
    row.erase(std::unique(row.begin(), row.end()), row.end());
  });
  csr_matrix<float> set{.columns = shape.items};
  for (const std::vector<int>& row : rows) {
    for (const int item : row) set.push(item, 1);
    set.end_row();
  }
  return set;
}

}  // namespace gpuml::testing
