// How well a recommender does on ratings that it has not seen.
#pragma once

#include <gpuml/cf/detail/list_judge.hpp>
#include <gpuml/cf/recommender.hpp>
#include <gpuml/cf/split.hpp>

namespace gpuml::cf {
namespace detail {

/// Without baselines.
template <class Executor>
evaluation judged(const recommender<Executor>& engine, const io::rating_list& test, const list_judge& judge,
                  const list_options& options) {
  const std::vector<pair> pairs = engine.outline().pairs(test);
  std::vector<double> predicted(pairs.size());
  std::vector<prediction_status> status(pairs.size());
  engine.predict(pairs, {predicted, status});
  const auto count = static_cast<double>(pairs.size());
  double squares = 0;
  double magnitudes = 0;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const double error = predicted[i] - test.ratings[i].value;
    squares += error * error / count;
    magnitudes += std::abs(error) / count;
  }
  const recommendations lists = engine.recommend(judge.users(), options);
  const baseline own = judge.score("", [&](std::size_t i) { return lists[static_cast<index_t>(i)]; });
  return {.rmse = std::sqrt(squares),
          .mae = magnitudes,
          .coverage = static_cast<double>(std::ranges::count(status, prediction_status::ok)) / count,
          .precision = own.precision,
          .recall = own.recall,
          .ndcg = own.ndcg,
          .ranked_users = lists.size(),
          .catalogue_coverage = own.catalogue_coverage};
}

}  // namespace detail

/// Recall counts every relevant item, even one that the model lacks. nDCG has binary gains.
template <class Executor>
evaluation evaluate(const recommender<Executor>& engine, const io::rating_list& test,
                    const evaluation_options& options = {}) {
  const detail::trace_range<Executor> range{"gpuml::cf::evaluate"};
  const detail::list_judge judge{engine.outline(), test, options};
  evaluation found = detail::judged(engine, test, judge, {.top = options.top, .progress = options.progress});
  const detail::model_state& state = *detail::access::state(engine.model());
  found.baselines = judge.baselines(detail::state_of(detail::access::state(engine)->executor()).threads(),
                                    state.table->view(), state.summary.highest, state.settings.half_life,
                                    state.settings.repeats);
  return found;
}

}  // namespace gpuml::cf
