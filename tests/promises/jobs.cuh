// One small job for each public call and each engine behind it.
#pragma once

#include "support/cf_reference.hpp"
#include "support/raw_tables.hpp"
#include "support/svm_reference.hpp"

#include <gpuml/svm.cuh>

namespace gpuml::testing {

using result = std::vector<double>;
using watch = const progress_callback&;

template <class Executor>
struct job {
  const char* name;
  std::function<result(const Executor&, watch)> run;
  bool caches_pairs = false;  ///< Of rows, as far as the budget allows.
};

template <class Executor>
using job_list = std::vector<job<Executor>>;

struct inputs {
  table data;
  table long_data;  ///< Enough rows for Newton's method.
  table text;
  table raw;
  dense_matrix<float> many_raw;  ///< Enough rows for tiles.
  io::rating_list ratings;
  csr_matrix<float> few_items;  ///< In the least budget, learning takes a dozen steps an item.
  csr_matrix<double> sparse = to_csr(data.x);
  csr_matrix<double> words = to_csr(text.x);
  svm::model machine = random_model(svm::rbf{0.01}, random_rows(50, 40, 1), 3);
  forest::model trees = forest::train(cpu{}, data.x, data.y, {.max_depth = 4}, forest::bagged{5}).model;
  forest::model raw_trees =
      forest::train(cpu{}, raw.x, raw.y, {.max_depth = 4}, forest::bagged{3}, {.categorical = raw_categories})
          .model;
  cf::model lists = cf::build(cpu{}, ratings);
  cf::settings learned{.list_size = 6, .ranking = cf::ranking::learned, .half_life = 5};
  cf::model timed_lists = cf::build(cpu{}, ratings, cf::cosine{}, learned);

  explicit inputs(int rows)
      : data(random_table({rows, 40, 0.2, 3})),
        long_data(random_table({index_t{27} * rows, 5, 1, 2})),
        text(random_table({rows, 1000, 0.01, 3})),
        raw(raw_table(index_t{21} * rows, 2)),
        many_raw(to_dense<float>(raw_table(index_t{82} * rows, 2).x)),
        ratings(with_times(random_ratings(rows, 100, 12 * rows), 30)),
        few_items(cf::build(cpu{}, random_ratings(rows, std::min(100, rows / 2), 12 * rows)).ratings()) {}
};

template <class Model>
result labels_by(const Model& prepared, const matrix_view& x, watch report) {
  result labels(x.rows);
  prepared.predict(x, {.labels = labels}, report);
  return labels;
}

inline result scores_of(const cf::item_lists& lists) {
  result scores;
  for (const cf::scored_item& entry : lists.entries()) scores.push_back(entry.score);
  return scores;
}

template <class Executor>
job_list<Executor> svm_jobs(const inputs& in) {
  using exec = const Executor&;
  const auto objective = [](exec e, const matrix_view& x, const table& data, svm::any_kernel kernel,
                            watch report) {
    return result{svm::train(e, x, data.y, kernel, svm::c_svc{}, {.progress = report}).report.objective};
  };
  return {
      {"svm::scorer",
       [&in](exec e, watch report) { return labels_by(svm::scorer{e, in.machine}, in.data.x, report); }},
      {"svm::train",
       [=, &in](exec e, watch report) { return objective(e, in.data.x, in.data, svm::rbf{}, report); }},
      {"svm::train, linear",
       [=, &in](exec e, watch report) {
         return objective(e, in.long_data.x, in.long_data, svm::linear{}, report);
       }},
      {"svm::train, text",
       [=, &in](exec e, watch report) { return objective(e, in.words, in.text, svm::rbf{0.01}, report); },
       true},
      {"svm::cross_validate",
       [&in](exec e, watch report) {
         return result{svm::cross_validate(e, in.sparse, in.data.y, svm::rbf{}, svm::epsilon_svr{}, 2,
                                           {.progress = report})
                           .score.mean_squared_error()};
       }},
      {"svm::grid_search",
       [&in](exec e, watch report) {
         const std::vector<svm::grid_point<>> points{{{}, svm::epsilon_svr{1}}, {{}, svm::epsilon_svr{2}}};
         return svm::grid_search(e, in.data.x, in.data.y, points, metric::mean_absolute_error, 2,
                                 {.progress = report})
             .values;
       }},
  };
}

template <class Executor>
job_list<Executor> forest_jobs(const inputs& in) {
  using exec = const Executor&;
  const auto on_raw = [&in](forest::threshold_kind kind) {
    return [&in, kind](exec e, watch report) {
      const forest::recipe how{.threshold = kind, .limits = {.max_depth = 2}, .method = forest::bagged{2}};
      return forest::train(e, in.raw.x, in.raw.y, how, {.progress = report, .categorical = raw_categories})
          .model.importances();
    };
  };
  return {
      {"forest::predictor",
       [&in](exec e, watch report) { return labels_by(forest::predictor{e, in.trees}, in.data.x, report); }},
      {"forest::predictor, raw",
       [&in](exec e, watch report) {
         return labels_by(forest::predictor{e, in.raw_trees}, in.many_raw, report);
       }},
      {"forest::boosted",
       [&in](exec e, watch report) {
         return forest::train(e, in.sparse, in.data.y, {.max_depth = 3}, forest::boosted{3, 2},
                              {.progress = report})
             .model.importances();
       }},
      {"forest::bagged",
       [&in](exec e, watch report) {
         return forest::train(e, in.data.x, in.data.y, {.max_depth = 5}, forest::bagged{3},
                              {.progress = report})
             .model.importances();
       }},
      {"forest::best_threshold", on_raw(forest::threshold_kind::best)},
      {"forest::binned_threshold", on_raw(forest::threshold_kind::binned)},
      {"forest::cross_validate",
       [&in](exec e, watch report) {
         const forest::recipe how{.limits = {.max_depth = 2}, .method = forest::bagged{2}};
         return result{
             forest::cross_validate(e, in.data.x, in.data.y, how, metric::auc, 2, {.progress = report})
                 .value(metric::auc)};
       }},
      {"forest::permutation_importances",
       [&in](exec e, watch report) {
         result means;
         for (const auto& each : forest::permutation_importances(e, in.raw_trees, in.raw.x, in.raw.y,
                                                                 {.repeats = 1, .progress = report}))
           means.push_back(each.mean);
         return means;
       }},
  };
}

template <class Executor>
job_list<Executor> cf_jobs(const inputs& in) {
  using exec = const Executor&;
  const auto updating = [](const cf::model& model) {
    return [&model](exec e, watch report) {
      cf::changes changed{.removed_items = {"7"}};
      changed.ratings.add("3", "new", 4, model.latest_time());
      return scores_of(cf::update(cf::recommender{e, model}, changed, {.progress = report}).recommend_all());
    };
  };
  return {
      {"cf::build",
       [&in](exec e, watch report) {
         return scores_of(cf::build(e, in.ratings, cf::cosine{}, {}, {report}).neighbours());
       }},
      {"cf::build, learned",
       [&in](exec e, watch report) {
         return scores_of(cf::neighbours(e, in.few_items, cf::cosine{},
                                         {.list_size = 6, .ranking = cf::ranking::learned}, {report}));
       }},
      {"cf::recommender",
       [&in](exec e, watch report) {
         const cf::recommender engine{e, in.lists};
         result found = scores_of(engine.recommend_all({.reasons = 1, .progress = report}));
         found.push_back(engine.predict(in.lists.pairs(in.ratings)).back());
         return found;
       }},
      {"cf::update", updating(in.lists)},
      {"cf::update, learned and timed", updating(in.timed_lists)},
      {"cf::grid_search",
       [&in](exec e, watch report) {
         const cf::grid_result found =
             cf::grid_search(e, cf::split_by_time(in.ratings), {.half_lives = {0, 4}}, cf::cosine{},
                             {.list_size = 5}, {.progress = report});
         return result{found.points[0].scores.rmse, found.points[1].scores.ndcg};
       }},
  };
}

template <class Executor>
job_list<Executor> jobs_on(const inputs& in) {
  job_list<Executor> all = svm_jobs<Executor>(in);
  std::ranges::copy(forest_jobs<Executor>(in), std::back_inserter(all));
  std::ranges::copy(cf_jobs<Executor>(in), std::back_inserter(all));
  return all;
}

}  // namespace gpuml::testing
