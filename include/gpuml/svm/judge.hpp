// Cross-validation by any metric, of numbers or of a raw table. For a GPU, include train.cuh and scorer.cuh
// too.
#pragma once

#include <gpuml/core/scorecard.hpp>
#include <gpuml/svm/detail/table_encoding.hpp>
#include <gpuml/svm/group_scorer.hpp>
#include <gpuml/svm/train.hpp>

namespace gpuml::svm {

/// How a raw table becomes features. A blank number is always its column's mean, and each level of a
/// category, with a blank as one more, is an indicator.
struct table_options {
  bool standardize = false;  ///< Give every feature a mean of 0 and a variance of 1.
};

/// What `judge` finds of one point.
struct judgement {
  scorecard scores{};     ///< Over all rows, each by the model that did not see it.
  bool converged = true;  ///< Whether every problem reached the tolerance.
};

namespace detail {

inline std::vector<double> host_weights(const train_options& options) {
  return {options.sample_weights.data(), options.sample_weights.data() + options.sample_weights.size()};
}

inline namespace GPUML_ABI {

/// Two classes are ranked by their decision value, unless there are probabilities.
template <class Executor>
void score_held_out(const Executor& executor, const model& trained, const matrix_view& x,
                    const std::vector<double>& y, const std::vector<int>& held_out, bool scores_classes,
                    scorecard& card) {
  const bool by_probability = !trained.platt.empty();
  const index_t width =
      !scores_classes ? 0 : (by_probability ? trained.class_count() : trained.decision_count());
  std::vector<double> labels(x.rows);
  std::vector<double> values(x.rows * width);
  outputs out{.labels = labels};
  if (width > 0) (by_probability ? out.probabilities : out.decision_values) = values;
  scorer<Executor>{executor, trained}.predict(x, out);
  const std::vector<double> classes{trained.labels.begin(), trained.labels.end()};
  for (const int row : held_out) {
    card.add(labels[row], y[row]);
    if (width == 0) continue;
    const std::array sides{values[row], -values[row]};
    card.classes.add(y[row], classes,
                     by_probability ? std::span<const double>(values.data() + row * width, width)
                                    : std::span<const double>{sides});
  }
}

/// `with_rows(weights, use)` calls `use(rows)` with features that owe nothing to a row of weight 0.
template <class Executor, class WithRows>
std::vector<judgement> judge_folds(const Executor& executor, const std::vector<double>& y,
                                   const std::vector<grid_point<>>& points, metric kind, index_t folds,
                                   train_options options, const WithRows& with_rows) {
  const index_t rows = std::ssize(y);
  const model_type type = points[0].formulation.type;
  check_metric(kind, is_regression(type));
  require(folds >= 2 && rows >= 2, "cross-validation needs 2 folds and 2 rows, or more");
  require(type != model_type::one_class || !needs_class_scores(kind),
          "that metric needs two classes to train on");
  std::vector<std::vector<int>> strata{counting(rows)};
  if (is_classifier(type)) {
    const auto is_label = [](double label) { return label == std::floor(label) && std::abs(label) < 0x1p31; };
    require(std::ranges::all_of(y, is_label), "a class's label must be a whole number");
    const class_groups groups{y, strata[0]};
    options.probability |= kind == metric::log_loss || (kind == metric::auc && groups.count() > 2);
    if (folds < rows) strata = groups.rows;
  }
  glibc_random random{options.seed};
  const fold_plan plan{strata, lesser(folds, rows), random};
  std::vector<double> given = host_weights(options);
  require(given.empty() || given.size() == y.size(), "sample_weights has ", given.size(), " elements for ",
          rows, " rows");
  given.resize(rows, 1);

  const progress_callback whole = options.progress;
  progress done{0, plan.count() * std::ssize(points)};
  options.progress = [&](const progress& /*of one fit*/) { return !whole || whole(done); };
  std::vector<judgement> found(points.size(), {{.is_regression = is_regression(type)}});
  for (int fold = 0; fold < plan.count(); ++fold) {
    const std::vector<int> held_out = plan.held_out(fold);
    std::vector<double> weights = given;
    for (const int row : held_out) weights[row] = 0;
    options.sample_weights = weights;
    with_rows(weights, [&](const matrix_view& x) {
      for (std::size_t i = 0; i < points.size(); ++i, ++done.done) {
        const trained<> fitted = svm::train(executor, x, y, points[i].kernel, points[i].formulation, options);
        found[i].converged &= fitted.report.converged;
        score_held_out(executor, fitted.model, x, y, held_out, needs_class_scores(kind), found[i].scores);
      }
    });
  }
  report_progress(whole, done.total, done.total);
  return found;
}

}  // namespace GPUML_ABI
}  // namespace detail

inline namespace GPUML_ABI {

/// Cross-validates each point on `grid_search`'s folds, with what the metric needs: it fits probabilities for
/// the log loss, and for the AUC of more than two classes. Points are solved in turn, so for accuracy or
/// squared error `grid_search` is quicker. Labels and weights are on the host.
template <executor Executor>
std::vector<judgement> judge(const Executor& executor, const matrix_view& x, const std::vector<double>& y,
                             const std::vector<grid_point<>>& points, metric kind, index_t folds = 5,
                             const train_options& options = {}) {
  detail::require(!points.empty(), "there are no points to judge");
  return detail::judge_folds(executor, y, points, kind, folds, options,
                             [&](const std::vector<double>& /*weights*/, const auto& use) { use(x); });
}

/// The same for a raw table, whose means, spreads and levels are learned inside each fold.
template <executor Executor>
std::vector<judgement> judge(const Executor& executor, const io::table& data,
                             const table_options& preparation, const std::vector<grid_point<>>& points,
                             metric kind, index_t folds = 5, const train_options& options = {}) {
  detail::require(!points.empty(), "there are no points to judge");
  return detail::judge_folds(
      executor, data.y, points, kind, folds, options,
      [&](const std::vector<double>& weights, const auto& use) {
        const csr_matrix<double> x =
            detail::table_encoding{data, weights, preparation.standardize, points[0].kernel.type}.encoded();
        use(x);
      });
}

}  // namespace GPUML_ABI
}  // namespace gpuml::svm
