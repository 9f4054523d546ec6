// What the models of a grid say of the rows that they did not see, and how that scores.
#pragma once

#include <gpuml/svm/training.hpp>

namespace gpuml::svm::detail {

struct fold_request {
  index_t folds;
  metric by;
  std::optional<int> only_fold{};  ///< The other folds' rows then get zeros.
};

constexpr metric usual_metric(model_type type) {
  return is_regression(type) ? metric::mean_squared_error : metric::accuracy;
}

struct unseen_grid {
  struct point {
    std::vector<double> predictions;
    std::vector<double> scores;  ///< [row][label]
    bool converged = true;
  };

  std::vector<double> y{};
  std::vector<double> labels{};  ///< Ascending. Empty unless the metric needs a score for each.
  std::vector<point> points{};

  void add_fold(unseen_grid fold) {
    if (points.empty()) return void(*this = std::move(fold));
    const auto add = [](std::vector<double>& sums, const std::vector<double>& terms) {
      std::ranges::transform(sums, terms, sums.begin(), std::plus{});
    };
    for (std::size_t i = 0; i < points.size(); ++i) {
      add(points[i].predictions, fold.points[i].predictions);
      add(points[i].scores, fold.points[i].scores);
      points[i].converged &= fold.points[i].converged;
    }
  }

  [[nodiscard]] scored_grid scored(metric by) const {
    scored_grid result;
    for (const point& each : points) {
      // Counting a confusion matrix takes longer than the rest, so only its own metric has one.
      scorecard card{.is_regression = by != metric::balanced_accuracy};
      for (std::size_t row = 0; row < y.size(); ++row) {
        card.add(each.predictions[row], y[row]);
        if (!labels.empty())
          card.classes.add(y[row], labels, {each.scores.data() + row * labels.size(), labels.size()});
      }
      result.points.push_back({{}, card.score, each.converged});
      result.values.push_back(card.value(by));
    }
    result.best =
        (is_loss(by) ? std::ranges::min_element(result.values) : std::ranges::max_element(result.values)) -
        result.values.begin();
    return result;
  }
};

}  // namespace gpuml::svm::detail
