// Plain, slow versions of the recommender's formulas, in double, and ratings to compare them on.
#pragma once

#include <gpuml/cf.cuh>

#include <map>
#include <random>

namespace gpuml::testing {

using item_scores = std::map<int, double>;

/// The ratings by item, and the formulas of docs/recommending.md.
class plain_similarity {
 public:
  plain_similarity(const csr_matrix<float>& ratings, cf::similarity_kind kind)
      : ratings_(ratings),
        kind_(kind),
        counts_(ratings.columns),
        lengths_(ratings.columns),
        squares_(ratings.columns),
        means_(ratings.rows) {
    for (index_t user = 0; user < ratings.rows; ++user) {
      for (index_t i = ratings.offsets[user]; i < ratings.offsets[user + 1]; ++i) {
        ++counts_[ratings.indices[i]];
        lengths_[ratings.indices[i]] += std::abs(ratings.values[i]);
        total_length_ += std::abs(ratings.values[i]);
        means_[user] += ratings.values[i];
      }
      means_[user] /= size_of(user);
    }
    for (index_t user = 0; user < ratings.rows; ++user) {
      for (index_t i = ratings.offsets[user]; i < ratings.offsets[user + 1]; ++i)
        squares_[ratings.indices[i]] += weight(user, i) * weight(user, i);
    }
  }

  /// With every other item that shares enough users.
  [[nodiscard]] item_scores of(int item, const cf::settings& chosen) const {
    std::vector<std::array<long double, 6>> sums(ratings_.columns);
    for (index_t user = 0; user < ratings_.rows; ++user) {
      const index_t last = ratings_.offsets[user + 1];
      const index_t own =
          detail::first_not_below(ratings_.indices.data(), ratings_.offsets[user], last, item);
      if (own == last || ratings_.indices[own] != item) continue;
      for (index_t i = ratings_.offsets[user]; i < last; ++i) {
        const long double x = weight(user, own);
        const long double y = weight(user, i);
        auto& [n, xy, xx, yy, sx, sy] = sums[ratings_.indices[i]];
        sums[ratings_.indices[i]] = {n + 1, xy + x * y, xx + x * x, yy + y * y, sx + x, sy + y};
      }
    }
    item_scores found;
    for (int other = 0; other < ratings_.columns; ++other) {
      const auto n = static_cast<double>(sums[other][0]);
      if (other == item || n < chosen.min_support) continue;
      if (const double value = score(sums[other], item, other) * n / (n + chosen.shrink); value > 0)
        found[other] = value;
    }
    return found;
  }

 private:
  [[nodiscard]] double size_of(index_t user) const {
    return static_cast<double>(ratings_.offsets[user + 1] - ratings_.offsets[user]);
  }

  [[nodiscard]] double weight(index_t user, index_t i) const {
    const double rating = ratings_.values[i];
    const auto items = static_cast<double>(ratings_.columns);
    if (kind_ == cf::similarity_kind::adjusted_cosine) return rating - means_[user];
    if (kind_ != cf::similarity_kind::bm25) return rating;
    const double length = 0.25 + 0.75 * lengths_[ratings_.indices[i]] * items / total_length_;
    return rating * 2.2 / (1.2 * length + std::abs(rating)) * (std::log(items) - std::log1p(size_of(user)));
  }

  [[nodiscard]] double score(const std::array<long double, 6>& sums, int a, int b) const {
    const auto [n, xy, xx, yy, x, y] = sums;
    switch (kind_) {
      case cf::similarity_kind::corated_cosine: return static_cast<double>(xy / std::sqrt(xx * yy));
      case cf::similarity_kind::jaccard: return static_cast<double>(n / (counts_[a] + counts_[b] - n));
      case cf::similarity_kind::bm25: return static_cast<double>(xy);
      case cf::similarity_kind::pearson:
        if (n * xx - x * x < 1e-17 * n * xx || n * yy - y * y < 1e-17 * n * yy) return 0;
        return static_cast<double>((n * xy - x * y) / std::sqrt((n * xx - x * x) * (n * yy - y * y)));
      default: return static_cast<double>(xy / std::sqrt(squares_[a] * squares_[b]));
    }
  }

  const csr_matrix<float>& ratings_;
  cf::similarity_kind kind_;
  std::vector<double> counts_;
  std::vector<double> lengths_;
  std::vector<double> squares_;
  std::vector<double> means_;
  double total_length_ = 0;
};

/// Whether `list` is the best `size` of `scores`, in order. Scores within the tolerance may swap, and one
/// that is that near to 0 may come or go.
inline bool is_best_of(std::span<const cf::scored_item> list, item_scores scores, index_t size,
                       double tolerance) {
  double previous = std::numeric_limits<double>::infinity();
  for (const auto [item, score] : list) {
    if (std::abs(scores[item] - score) > tolerance * (1 + std::abs(score)) || score > previous) return false;
    scores[item] = -1e300;
    previous = score;
  }
  const double floor = std::ssize(list) == size ? previous : 0;
  return std::ssize(list) <= size && std::ranges::all_of(scores, [&](const auto& rest) {
           return rest.second <= floor + tolerance * (1 + std::abs(floor));
         });
}

/// What an item's neighbours count for in a ranking.
inline std::vector<cf::scored_item> plain_weights(const cf::model& model, int item) {
  std::vector<cf::scored_item> list{model.neighbours()[item].begin(), model.neighbours()[item].end()};
  for (std::size_t i = 0; i < model.weights(item).size(); ++i) list[i].score = model.weights(item)[i];
  return list;
}

/// What each item that the user has not rated scores in a ranking by sum.
inline item_scores plain_ranking(const cf::model& model, int user) {
  const csr_matrix<float>& ratings = model.ratings();
  item_scores rated;
  for (index_t i = ratings.offsets[user]; i < ratings.offsets[user + 1]; ++i)
    rated[ratings.indices[i]] = ratings.values[i];
  item_scores scores;
  for (int item = 0; item < ratings.columns; ++item) {
    if (rated.contains(item)) continue;
    double& score = scores[item];
    for (const auto [other, weight] : plain_weights(model, item))
      score += rated.contains(other) ? weight * rated[other] : 0;
  }
  return scores;
}

enum class scale : std::uint8_t { half_stars, signed_reals, counts };

/// A few items and users are far busier than the rest.
inline io::rating_list random_ratings(int users, int items, int count, scale values = scale::half_stars,
                                      unsigned seed = 1) {
  std::mt19937 random{seed};
  const auto uniform = [&] { return static_cast<double>(random()) * 0x1p-32; };
  const auto skewed = [&](int bound) {
    return detail::concat(static_cast<int>(std::pow(uniform(), 3) * bound) * 7919LL % bound);
  };
  io::rating_list list;
  for (int i = 0; i < count; ++i) {
    const std::string user = skewed(users);
    const std::string item = skewed(items);
    const double choices[] = {std::floor(11 * uniform()) / 2, 20 * uniform() - 10,
                              std::floor(std::exp(12 * uniform()))};
    list.add(user, item, static_cast<float>(choices[static_cast<int>(values)]));
  }
  return list;
}

/// Each rating gets a time within `days` of the others.
inline io::rating_list with_times(io::rating_list list, double days, unsigned seed = 1) {
  std::mt19937 random{seed};
  list.times.resize(list.ratings.size());
  for (double& time : list.times)
    time = 1.7e9 + std::floor(days * 86400 * static_cast<double>(random()) * 0x1p-32);
  return list;
}

/// The ridge regression of an item on its neighbours, by Gauss and Seidel's iteration.
inline std::vector<double> plain_regression(const csr_matrix<float>& ratings, bool takes_ones, int item,
                                            std::span<const cf::scored_item> neighbours) {
  const std::size_t size = neighbours.size();
  std::vector<index_t> places(ratings.columns, -1);
  for (std::size_t i = 0; i < size; ++i) places[neighbours[i].item] = static_cast<index_t>(i);
  places[item] = static_cast<index_t>(size);
  std::vector gram(size + 1, std::vector<double>(size + 1));
  double squares = 0;
  for (index_t user = 0; user < ratings.rows; ++user) {
    std::vector<std::pair<index_t, double>> row;
    for (index_t i = ratings.offsets[user]; i < ratings.offsets[user + 1]; ++i) {
      const double rating = takes_ones ? 1 : ratings.values[i];
      squares += rating * rating;
      if (places[ratings.indices[i]] >= 0) row.emplace_back(places[ratings.indices[i]], rating);
    }
    for (const auto& [a, x] : row) {
      for (const auto& [b, y] : row) gram[a][b] += x * y;
    }
  }
  const double penalty = 50 * squares / static_cast<double>(ratings.values.size());
  std::vector<double> weights(size);
  for (int sweep = 0; sweep < 3000; ++sweep) {
    for (std::size_t i = 0; i < size; ++i) {
      double rest = gram[i][size];
      for (std::size_t j = 0; j < size; ++j) rest -= j == i ? 0 : gram[i][j] * weights[j];
      weights[i] = rest / (1.5 * gram[i][i] + penalty);
    }
  }
  return weights;
}

inline bool same_lists(const cf::item_lists& a, const cf::item_lists& b) {
  return detail::access::state(a).offsets == detail::access::state(b).offsets &&
         std::ranges::equal(a.entries(), b.entries());
}

}  // namespace gpuml::testing
