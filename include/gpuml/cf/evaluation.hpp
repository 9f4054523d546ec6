// What judging a recommender takes and finds.
#pragma once

#include <gpuml/core/progress.hpp>

#include <optional>
#include <string>
#include <vector>

namespace gpuml::cf {

/// What `evaluate` takes.
struct evaluation_options {
  int top = 10;  ///< The length of the lists that are judged.
  /// The least rating that makes an item relevant. Unset: 4, or for an implicit model anything above 0.
  std::optional<double> relevant{};
  /// Counts lists.
  progress_callback progress{};
  /// Whether to leave out the lists of users that the model lacks, which only show what is popular.
  bool known_users_only = false;
};

/// How lists do that need no model. The figures mean what `evaluation`'s do.
struct baseline {
  /// "most_rated", "recently_popular", or with repeats "own_most_frequent".
  std::string name{};
  double precision = 0;           ///< At the same length.
  double recall = 0;              ///< The same.
  double ndcg = 0;                ///< The same.
  double catalogue_coverage = 0;  ///< The same.
};

/// What `evaluate` finds.
struct evaluation {
  /// The root mean squared error over every test rating, fallbacks included.
  double rmse = 0;
  double mae = 0;       ///< The mean absolute error, over the same.
  double coverage = 0;  ///< The share that needed no fallback.
  /// The share of a list that is relevant. It and the next two are means over the users who have a relevant
  /// test item, and 0 if there are none.
  double precision = 0;
  double recall = 0;         ///< The share of a user's relevant items that are listed.
  double ndcg = 0;           ///< The normalised discounted cumulative gain.
  index_t ranked_users = 0;  ///< The users behind those three means.
  /// The share of the model's items that are in any of those users' lists.
  double catalogue_coverage = 0;
  /// For the same users. What is recently popular is known only with times.
  std::vector<baseline> baselines{};
};

}  // namespace gpuml::cf
