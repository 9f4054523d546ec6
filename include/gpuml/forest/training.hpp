// What forest training takes and returns.
#pragma once

#include <gpuml/core/array_view.hpp>
#include <gpuml/core/metrics.hpp>
#include <gpuml/core/progress.hpp>
#include <gpuml/forest/model.hpp>
#include <gpuml/forest/tree.hpp>

#include <optional>
#include <variant>

namespace gpuml::forest {

/// Rounds of bootstrapped trees, each round drawing more of the rows that the last got wrong out of bag. With
/// random thresholds this is BERT, and with best thresholds BROOF. Classification only.
struct boosted {
  int rounds = 200;  ///< The most to run.
  int trees = 8;     ///< In a round.
  double rate = 1;   ///< Multiplies each round's weight.
};

/// Independent trees with equal votes.
struct bagged {
  int trees = 100;  ///< In all.
  /// Whether each tree draws its rows with replacement. Unset: unless its thresholds are random.
  std::optional<bool> bootstrap{};
};

/// How the trees are combined.
using ensemble = std::variant<boosted, bagged>;

/// Multiplies the weights of one class's rows. Repeats multiply, and a label that is not in the data has no
/// effect.
struct class_weight {
  index_t label = 0;  ///< The class.
  double weight = 1;  ///< The factor.
};

/// Everything here is optional.
struct train_options {
  /// One seed gives one model.
  std::uint64_t seed = 1;
  /// One a row. A bootstrap draws rows in proportion to their weights, and without one the weights enter the
  /// criterion. A row of weight 0 is left out.
  array_view<const double> sample_weights{};
  /// Classifiers only.
  std::vector<class_weight> class_weights{};
  /// Gives every class the same total weight, before `class_weights` apply.
  bool balance_classes = false;
  /// Fills `training_report::out_of_bag`, which takes a double for each row and class. It needs a bootstrap.
  bool out_of_bag = false;
  /// Counts trees.
  progress_callback progress{};
  /// The columns, from 0, that hold a category's levels. Those are whole numbers from 0, best without gaps.
  std::vector<index_t> categorical{};
  /// Lets the model predict rows with NaN, as a missing value, even if no training row has one. With any NaN
  /// or category in training, it always does.
  bool missing_values = false;
};

/// Why training ended.
enum class stop_reason : std::uint8_t {
  completed,     ///< Every tree that was asked for was grown.
  no_error,      ///< A round's error was 1e-5 or less.
  chance_error,  ///< A round's error was no better than chance.
  no_rows_left,  ///< A round left no row out of bag.
};

/// Completes the sentence "Training stopped because ...".
constexpr const char* describe(stop_reason reason) {
  switch (reason) {
    case stop_reason::completed: return "every tree was grown";
    case stop_reason::no_error: return "a round made almost no out-of-bag error";
    case stop_reason::chance_error: return "a round's out-of-bag error was no better than chance";
    case stop_reason::no_rows_left: return "a round left no row out of bag";
  }
  return "of an unknown reason";
}

/// One round of boosting.
struct round_report {
  double error = 0;   ///< Weighted and out of bag. NaN if no row was out of bag.
  double weight = 0;  ///< Alpha.
};

/// What the trees that did not draw a row say about it. A row that every tree drew has NaN throughout.
struct out_of_bag_report {
  std::vector<double> predictions{};    ///< One a row.
  std::vector<double> probabilities{};  ///< Classifiers: row-major, in the order of `model::labels()`.
  agreement score{};                    ///< Unweighted, over the rows that have a prediction and a weight.
};

/// How training went.
struct training_report {
  std::vector<round_report> rounds{};            ///< Boosting: those that the model keeps.
  stop_reason stopped = stop_reason::completed;  ///< Why it ended.
  out_of_bag_report out_of_bag{};                ///< Empty unless it was asked for.
};

/// What `train` returns.
struct trained {
  forest::model model;     ///< The forest.
  training_report report;  ///< How training went.
};

}  // namespace gpuml::forest
