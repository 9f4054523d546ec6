// A trained forest.
#pragma once

#include <gpuml/core/detail/memory.hpp>
#include <gpuml/forest/detail/trees.hpp>
#include <gpuml/io/schema.hpp>

#include <algorithm>
#include <string>

namespace gpuml::forest {
namespace detail {

struct model_state {
  index_t feature_count = 0;
  int first_index = 1;  ///< The index that LIBSVM text gives feature 0.
  std::vector<index_t> labels;
  std::vector<std::string> label_names;
  std::vector<std::string> feature_names;
  std::vector<int> split_features;  ///< Ascending: the features that have an importance.
  std::vector<double> importances;
  tree_arrays trees;
  bool takes_missing = false;
  std::vector<index_t> categorical;                   ///< Ascending.
  std::vector<std::vector<std::string>> level_names;  ///< For each of those, or none.
  std::string label_column;
  link_function link = link_function::mean;
  std::vector<double> base_margins;  ///< With any other link: one a class, or one.
  std::vector<int> tree_classes;     ///< The same, for a classifier: one a tree.
};

}  // namespace detail

/// A plain value in host memory. It comes from `train`, `load` or `load_treelite`, and a `predictor` runs it.
class model {
 public:
  /// Whether it predicts values and not classes.
  [[nodiscard]] bool is_regression() const { return state_.labels.empty(); }

  /// The columns of the rows that it was trained on.
  [[nodiscard]] index_t feature_count() const { return state_.feature_count; }

  /// The trees of all rounds.
  [[nodiscard]] index_t tree_count() const { return std::ssize(state_.trees.weights); }

  /// The splits and leaves of all trees.
  [[nodiscard]] index_t node_count() const { return state_.trees.features.size(); }

  /// The classes, ascending, which is also the order of the probabilities.
  [[nodiscard]] const std::vector<index_t>& labels() const { return state_.labels; }

  /// One a feature: its part of the decrease in impurity, averaged over the trees by their weights. They sum
  /// to 1, unless no split decreases it.
  [[nodiscard]] std::vector<double> importances() const {
    std::vector<double> all(state_.feature_count);
    for (std::size_t i = 0; i < state_.importances.size(); ++i)
      all[state_.split_features[i]] = state_.importances[i];
    return all;
  }

  /// Whether it takes NaN as a missing value. Otherwise a row with one is bad.
  [[nodiscard]] bool takes_missing() const { return state_.takes_missing; }

  /// The features that are categories, ascending.
  [[nodiscard]] const std::vector<index_t>& categorical() const { return state_.categorical; }

  /// The classes' names, or none. They are saved with the model.
  [[nodiscard]] const std::vector<std::string>& label_names() const { return state_.label_names; }

  /// The features' names, or none. They are saved with the model.
  [[nodiscard]] const std::vector<std::string>& feature_names() const { return state_.feature_names; }

  /// One for each of `labels()`, or none.
  void name_labels(std::vector<std::string> names) {
    detail::require(names.empty() || names.size() == state_.labels.size(), "there are ", names.size(),
                    " names for ", state_.labels.size(), " classes");
    state_.label_names = std::move(names);
  }

  /// One a feature, or none.
  void name_features(std::vector<std::string> names) {
    detail::require(names.empty() || std::ssize(names) == state_.feature_count, "there are ", names.size(),
                    " names for ", state_.feature_count, " features");
    state_.feature_names = std::move(names);
  }

  /// Takes every name from the table that it was trained on: of the features, their levels, the label column
  /// and the classes.
  void name_columns(const io::schema& table) {
    detail::require(std::ssize(table.features) == state_.feature_count, "the schema has ",
                    table.features.size(), " features, but the model has ", state_.feature_count);
    detail::require(
        table.categorical() == state_.categorical,
        "the schema's categories are not the model's; train with categorical = schema.categorical()");
    std::vector<std::string> classes;
    for (const index_t label : table.label.levels.empty() ? std::vector<index_t>{} : state_.labels) {
      detail::require(label >= 0 && label < std::ssize(table.label.levels),
                      "the schema has no name for class ", label);
      classes.push_back(table.label.levels[label]);
    }
    name_labels(std::move(classes));
    name_features(table.distinct_names());
    state_.label_column = table.label.name;
    state_.level_names.clear();
    for (const index_t feature : state_.categorical)
      state_.level_names.push_back(table.features[feature].levels);
  }

  /// For `io::read_options::schema`, so that another table is read as the training table was.
  [[nodiscard]] io::schema schema() const {
    io::schema table{std::vector<io::column>(state_.feature_count), {.name = state_.label_column}};
    for (std::size_t i = 0; i < state_.feature_names.size(); ++i)
      table.features[i].name = state_.feature_names[i];
    for (std::size_t i = 0; i < state_.level_names.size(); ++i) {
      io::column& feature = table.features[state_.categorical[i]];
      feature.levels = state_.level_names[i];
      if (!feature.levels.empty()) feature.kind = io::column_kind::category;
    }
    // Levels are places, so they can stand only for the classes 0, 1, 2 and so on.
    if (!state_.label_names.empty() && state_.labels.front() == 0 &&
        state_.labels.back() + 1 == std::ssize(state_.labels))
      table.label = {state_.label_column, io::column_kind::category, state_.label_names};
    return table;
  }

 private:
  friend gpuml::detail::access;
  detail::model_state state_;
};

}  // namespace gpuml::forest
