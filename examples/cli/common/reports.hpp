// Metrics by name, and the report that the predict commands give.
#pragma once

#include "arguments.hpp"
#include "console.hpp"

#include <gpuml/core/scorecard.hpp>

namespace gpuml::cli {

inline void add_metric_option(arguments& args, std::optional<metric>& chosen) {
  args.option("--metric NAME", "cross-validate by accuracy, balanced-accuracy, auc, log-loss, mse, mae or r2",
              [&chosen](const option_value& value) {
                chosen = static_cast<metric>(
                    value.choice({"accuracy", "balanced-accuracy", "auc", "log-loss", "mse", "mae", "r2"}));
              });
}

inline void add_report_option(arguments& args, bool& reports) {
  args.option("--report", "print more scores, and the confusion matrix",
              [&reports](const option_value&) { reports = true; });
}

inline const char* title_of(metric kind) {
  constexpr std::array titles{"Accuracy",           "Balanced accuracy",   "AUC", "Log loss",
                              "Mean squared error", "Mean absolute error", "R2"};
  return titles.at(static_cast<std::size_t>(kind));
}

/// Accuracies are in per cent.
inline double shown_value(double value, metric kind) {
  return kind <= metric::balanced_accuracy ? 100 * value : value;
}

inline void print_metric(double value, metric kind) {
  print(title_of(kind), " = ", brief(shown_value(value, kind)),
        kind <= metric::balanced_accuracy ? "%\n" : "\n");
}

inline void print_metric(const scorecard& card, metric kind) { print_metric(card.value(kind), kind); }

/// Ranks a row by how far it is on the side of the class that it got, of two.
inline void add_margin(scorecard& card, const std::array<double, 2>& labels, double predicted, double target,
                       double decision) {
  const double first = predicted == labels[0] ? std::abs(decision) : -std::abs(decision);
  card.classes.add(target, labels, std::array{first, -first});
}

/// What the usual lines lack.
inline void print_report(const scorecard& card, bool has_probabilities,
                         const std::function<std::string(double)>& name_of) {
  require(card.score.count() > 0, "--report needs rows that have labels");
  if (card.is_regression) {
    for (const metric kind : {metric::mean_absolute_error, metric::r_squared}) print_metric(card, kind);
    return;
  }
  print_metric(card, metric::balanced_accuracy);
  if (card.classes.count() > 0) print_metric(card, metric::auc);
  if (has_probabilities) print_metric(card, metric::log_loss);
  const std::vector<double> labels = card.confusion.labels();
  std::string table = "Confusion matrix, with a row for each true class:\n";
  for (const double predicted : labels) append(table, '\t', name_of(predicted));
  for (const double target : labels) {
    append(table, '\n', name_of(target));
    for (const double predicted : labels) append(table, '\t', card.confusion.count(predicted, target));
  }
  print(table, '\n');
}

}  // namespace gpuml::cli
