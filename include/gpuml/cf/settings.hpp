// What building a recommender takes. docs/recommending.md gives the formulas.
#pragma once

#include <gpuml/core/progress.hpp>
#include <gpuml/io/rating_list.hpp>

namespace gpuml::cf {

/// What a prediction subtracts from the neighbours' ratings, and adds back.
enum class centring : std::uint8_t {
  none,       ///< Nothing.
  item_mean,  ///< The item's mean.
  biases,     ///< The mean of all ratings, with the user's and the item's bias.
};

/// What orders recommendations.
enum class ranking : std::uint8_t {
  sum,         ///< Of similarity times rating.
  prediction,  ///< It favours obscure items, and is far slower.
  learned,     ///< The sum of rating times a weight, which a ridge regression finds for each item.
};

/// How a model is built and used.
struct settings {
  int list_size = 75;  ///< 0 keeps every neighbour.
  /// A similarity from n shared users is multiplied by n / (n + shrink).
  double shrink = 5;
  int min_support = 1;  ///< A similarity from fewer shared users is dropped.

  int neighbours = 30;  ///< The most rated entries of a list that a prediction uses. 0: all.
  cf::centring centring = centring::biases;  ///< The baseline.
  double bias_damping = 5;                   ///< Added to the count of ratings behind a bias.
  double damping = 0.5;                      ///< Added to the sum of a prediction's similarities.
  cf::ranking ranking = ranking::sum;        ///< The order of recommendations.

  /// Whether repeats of a pair add up. Otherwise the last wins.
  bool implicit = false;

  /// In days. Above 0, recommendations start from what has been popular lately, and a user's later ratings
  /// count more. The ratings then need times, and must not be negative.
  double half_life = 0;
  /// Whether a user's own items may be recommended again. It needs a `half_life`.
  bool repeats = false;

  /// The best for top-N lists.
  static constexpr settings learned() { return {.list_size = 128, .ranking = ranking::learned}; }

  /// Nascimento's: a plain weighted average, by which it also ranks.
  static constexpr settings classic() {
    return {.shrink = 0, .centring = centring::none, .damping = 0, .ranking = ranking::prediction};
  }
};

/// What does not change the model.
struct build_options {
  /// Counts items, once for each pass over them.
  progress_callback progress{};
};

/// What updating a recommender takes.
struct update_options {
  /// Learned weights are kept until this share of the ratings has changed since they were found. 0 gives
  /// just what a fresh build would.
  double max_drift = 0;
  /// Counts items, once for each pass over them.
  progress_callback progress{};
};

/// Removals apply first, and what they name need not exist.
struct changes {
  io::rating_list ratings{};                 ///< To add or change. With a half-life they need times.
  io::rating_list removed_pairs{};           ///< Their values are ignored.
  std::vector<std::string> removed_users{};  ///< Ids, with all of their ratings.
  std::vector<std::string> removed_items{};  ///< The same for items.
};

namespace detail {

inline constexpr int most_learned_neighbours = 1024;

inline void check(const settings& given) {
  using gpuml::detail::require;
  const auto in_range = [](double value) { return value >= 0 && value <= 1e12; };
  require(given.list_size >= 0, "list_size must not be negative, but is ", given.list_size);
  require(given.neighbours >= 0, "neighbours must not be negative, but is ", given.neighbours);
  require(given.min_support >= 1, "min_support must be at least 1, but is ", given.min_support);
  require(in_range(given.shrink), "shrink must be from 0 to 1e12, but is ", given.shrink);
  require(in_range(given.damping), "damping must be from 0 to 1e12, but is ", given.damping);
  require(in_range(given.bias_damping), "bias_damping must be from 0 to 1e12, but is ", given.bias_damping);
  require(given.half_life == 0 || (given.half_life >= 1e-6 && given.half_life <= 1e12),
          "half_life must be 0, or from 1e-6 to 1e12 days, but is ", given.half_life);
  require(given.half_life == 0 || given.ranking != ranking::prediction,
          "a ranking by prediction cannot have a half-life");
  require(!given.repeats || given.half_life > 0, "repeats need a half-life");
  require(given.ranking != ranking::learned ||
              (given.list_size > 0 && given.list_size <= most_learned_neighbours),
          "learned weights need a list_size from 1 to ", most_learned_neighbours, ", but it is ",
          given.list_size);
}

}  // namespace detail
}  // namespace gpuml::cf
