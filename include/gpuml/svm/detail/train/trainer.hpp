// Checks a training job's inputs, and runs its fits through a scheduler.
#pragma once

#include <gpuml/core/detail/labels.hpp>
#include <gpuml/parallel/group.hpp>
#include <gpuml/svm/detail/train/grid_search.hpp>
#include <gpuml/svm/detail/train/scheduler.hpp>
#include <gpuml/svm/detail/train/shared_sink.hpp>

namespace gpuml::svm::detail {

template <class Kernel>
Kernel with_defaults(const Kernel& kernel, const matrix_view& rows) {
  kernel_traits<Kernel>::validate(kernel);
  return kernel_traits<Kernel>::with_defaults(kernel, rows.columns - (rows.first_index == 0 ? 1 : 0));
}

template <class Executor>
row_targets checked_targets(const Executor& executor, index_t rows, const label_view& y, model_type type,
                            const array_view<const double>& weights) {
  row_targets data;
  // One-class training needs no labels, and cross-validates against +1 without them.
  data.y = type == model_type::one_class && y.size == 0 ? std::vector<double>(rows, 1)
                                                        : host_doubles(executor, y, rows, "y");
  if (weights.size() > 0) data.weights = host_doubles(executor, weights, rows, "sample_weights");
  const auto check_row = [&](index_t row) {
    const double label = data.y[row];
    if (!is_finite(label)) throw row_error{row, "has a label that is not finite"};
    if (is_classifier(type) && (math::abs(label) > 2147483647 || label != static_cast<int>(label))) {
      throw row_error{row,
                      "has a class label that is not a 32-bit integer; real targets need a regression type"};
    }
    if (!is_finite(data.weight(static_cast<int>(row))) || data.weight(static_cast<int>(row)) < 0)
      throw row_error{row, "has a weight that is negative or not finite"};
  };
  constexpr index_t run = 1 << 16;
  state_of(executor).threads().run(ceil_div(rows, run), [&](index_t task) {
    for (index_t row = task * run; row < lesser(rows, (task + 1) * run); ++row) check_row(row);
  });
  return data;
}

inline void validate(const train_options& options, model_type type) {
  require_positive(options.tolerance, "the tolerance");
  require(options.max_iterations >= 0, "max_iterations must not be negative");
  if (options.warm_start == nullptr) return;
  const training_report& earlier = *options.warm_start;
  const index_t classes = is_classifier(type) ? std::ssize(earlier.labels) : 2;
  require(is_classifier(type) != earlier.labels.empty() &&
              std::ssize(earlier.problems) == classes * (classes - 1) / 2,
          "warm_start comes from another kind of model");
  for (const problem_report& problem : earlier.problems) {
    require_size(problem.alphas.size(), std::ssize(problem.rows), "warm_start's alphas");
    require_finite(problem.alphas, "warm_start's alphas");
  }
}

/// For a call that names no policy. The built-in kernels then share their code.
template <class Kernel, class Rows>
using default_policies = policies<stored_kernel<checked_kernel<Kernel>>, policy::any_precision,
                                  layout_for<policy::any_layout, Rows>>;

template <class Kernel, class Precision, class Layout, class Rows>
using named_policies =
    policies<named_kernel<checked_kernel<Kernel>>, checked_precision<Precision>, layout_for<Layout, Rows>>;

inline namespace GPUML_ABI {

template <class Executor, class Policies>
class trainer {
  using job_kernel = typename Policies::kernel;

 public:
  trainer(const Executor& executor, communicator& comm, const matrix_view& x, const label_view& y,
          std::vector<grid_point<job_kernel>> points, const train_options& options);

  trained<stored_kernel<job_kernel>> train();
  unseen_grid cross_validate(const fold_request& request);

 private:
  /// Runs `submit(sink)`, which adds `fits` fits, and solves their problems.
  void solve(index_t fits, const std::function<void(problem_sink&)>& submit);

  [[nodiscard]] thread_pool& threads() const { return state_of(rows_.executor()).threads(); }

  training_rows<Executor, Policies> rows_;
  communicator& communicator_;
  std::vector<grid_point<job_kernel>> points_;
  train_options options_;
  model_type type_;
  row_targets data_;
  std::shared_ptr<const fit_rows> all_rows_;
  std::vector<int> columns_;  ///< For a precomputed kernel.
  index_t classes_ = 2;
};

template <class Executor, class Policies>
trainer<Executor, Policies>::trainer(const Executor& executor, communicator& comm, const matrix_view& x,
                                     const label_view& y, std::vector<grid_point<job_kernel>> points,
                                     const train_options& options)
    : rows_(executor, x),
      communicator_(comm),
      points_(std::move(points)),
      options_(options),
      type_(points_[0].formulation.type),
      data_(checked_targets(executor, x.rows, y, type_, options.sample_weights)) {
  validate(options, type_);
  all_rows_ = std::make_shared<fit_rows>(threads(), data_, type_, counting(x.rows));
  const class_groups& classes = all_rows_->classes;
  if (is_classifier(type_)) classes_ = classes.count();
  require(classes_ <= 16384, "the labels make ", classes_,
          " classes, and the limit is 16384; real targets need a regression type");
  for (grid_point<job_kernel>& point : points_) {
    point.kernel = with_defaults(point.kernel, x);
    validate(point.formulation, data_, classes);
    require(point.formulation.type == type_ &&
                Policies::traits::type_of(point.kernel) == Policies::traits::type_of(points_[0].kernel),
            "the points of a grid must have one SVM type and one type of kernel");
  }
  if (is_precomputed(points_[0].kernel)) columns_ = precomputed_columns(rows_);
}

template <class Executor, class Policies>
void trainer<Executor, Policies>::solve(index_t fits, const std::function<void(problem_sink&)>& submit) {
  std::vector<job_kernel> kernels;
  kernels.reserve(points_.size());
  for (const grid_point<job_kernel>& point : points_) kernels.push_back(point.kernel);
  const index_t problems =
      fits * classes_ * (classes_ - 1) / 2 * (options_.probability ? 1 + fit::probability_folds : 1);
  job_outline outline{.problems = ceil_div(problems, communicator_.size()),
                      .variables = rows_.view().rows * (is_regression(type_) ? 2 : 1),
                      .bound = 0,
                      .columns = columns_,
                      .classes = &all_rows_->classes.rows};
  for (const grid_point<job_kernel>& point : points_) {
    outline.bound = greater(outline.bound, cost_of(point.formulation, not_a_number()));
    for (const int label : all_rows_->classes.labels)
      outline.bound = greater(outline.bound, cost_of(point.formulation, label));
  }
  if (!data_.weights.empty()) outline.bound *= std::ranges::max(data_.weights);
  const training_job<Executor, Policies> job{rows_, std::move(kernels), std::move(outline), options_};
  scheduler<Executor, Policies> solver{job};
  if (communicator_.is_alone()) {
    submit(solver);
    communicator_.count(problems);
  } else {
    shared_sink shared{solver, communicator_, threads()};
    submit(shared);
    shared.flush();
  }
  solver.finish();
}

template <class Executor, class Policies>
auto trainer<Executor, Policies>::train() -> trained<stored_kernel<job_kernel>> {
  trained<stored_kernel<job_kernel>> result{{.kernel = points_[0].kernel}, {}};
  glibc_random random{options_.seed};
  solve(1, [&](problem_sink& sink) {
    const fit_request request{&points_[0].formulation, 0, all_rows_, options_.probability,
                              options_.warm_start};
    std::make_shared<fit>(threads(), data_, request)->submit(sink, random, [&](fit& done) {
      done.assemble(result.model, result.report);
    });
  });
  if (columns_.empty()) {
    result.model.support_vectors = rows_.take(result.report.support_vectors);
    return result;
  }
  csr_matrix<double> units{.first_index = 1};
  for (const int row : result.report.support_vectors) {
    units.push(columns_[row] - (rows_.view().first_index == 0 ? 1 : 0), 1);
    units.end_row();
  }
  result.model.support_vectors = std::move(units);
  return result;
}

template <class Executor, class Policies>
unseen_grid trainer<Executor, Policies>::cross_validate(const fold_request& request) {
  const index_t rows = rows_.view().rows;
  check_metric(request.by, is_regression(type_));
  require(type_ != model_type::one_class || !needs_class_scores(request.by),
          "that metric needs two classes to train on");
  options_.probability |= request.by == metric::log_loss ||
                          (request.by == metric::auc && class_groups{data_.y, counting(rows)}.count() > 2);
  std::vector<const formulation*> forms;
  forms.reserve(points_.size());
  for (const grid_point<job_kernel>& point : points_) forms.push_back(&point.formulation);
  grid_validation grid{threads(), data_, forms, request, options_};
  const index_t folds = grid.fold_count();

  // A chain's points wait for each other, which pays only if the chains alone keep the executor busy.
  std::vector<grid_chain> chains = chains_of(points_, true);
  const auto folds_at_once = static_cast<int>(lesser(folds, tuning::chained_folds));
  const index_t side_by_side = std::ssize(chains) * folds_at_once * classes_ * (classes_ - 1) / 2;
  const index_t busy = launcher_t<Executor>::is_gpu
                           ? lesser(tuning::gpu_busy_problems, tuning::gpu_busy_rows * classes_ / 2 / rows)
                           : 1;
  // Members wait for each other after every link, so each needs several problems to even that out.
  if (side_by_side < (communicator_.is_alone() ? busy : greater<index_t>(busy, 8) * communicator_.size()))
    chains = chains_of(points_, false);

  unseen_grid results;
  solve(folds * std::ssize(points_),
        [&](problem_sink& sink) { results = grid.run(sink, chains, folds_at_once); });
  return results;
}

/// Calls `job(trainer)` on the executor, or on each of its members.
template <class Policies, class Executor, class Job>
auto with_trainer(const char* name, const Executor& executor, const matrix_view& x, const label_view& y,
                  const std::vector<grid_point<typename Policies::kernel>>& points,
                  const train_options& options, const Job& job) {
  const precision accuracy = chosen_precision<typename Policies::precision>(options.precision);
  return on_members(
      executor, options.progress,
      [&]<class Member>(const Member& member, communicator& comm, const progress_callback& watch) {
        const trace_range<Member> range{name};
        const reservation whole_job{state_of(member), 0};
        train_options own = options;
        own.precision = accuracy;
        own.progress = watch;
        trainer<Member, Policies> made{member, comm, x, y, points, own};
        return job(made);
      });
}

template <class Policies, class Executor, class Rows, class Kernel>
auto train_with(const Executor& executor, const Rows& x, const label_view& y, const Kernel& kernel,
                const formulation& form, const train_options& options) {
  return with_trainer<Policies>("gpuml::svm::train", executor, view_as<typename Policies::layout>(x), y,
                                {{if_sound(kernel), form}}, options, [](auto& job) { return job.train(); });
}

template <class Policies, class Executor, class Rows, class Kernel>
unseen_grid predict_unseen(const char* name, const Executor& executor, const Rows& x, const label_view& y,
                           const std::vector<grid_point<Kernel>>& points, const fold_request& request,
                           const train_options& options) {
  std::vector<grid_point<typename Policies::kernel>> stored;
  stored.reserve(points.size());
  for (const grid_point<Kernel>& point : points)
    stored.push_back({if_sound(point.kernel), point.formulation});
  return with_trainer<Policies>(name, executor, view_as<typename Policies::layout>(x), y, stored, options,
                                [&](auto& job) { return job.cross_validate(request); });
}

template <class Policies, class Executor, class Rows, class Kernel>
validation validate_with(const Executor& executor, const Rows& x, const label_view& y, const Kernel& kernel,
                         const formulation& form, index_t folds, const train_options& options) {
  const fold_request request{folds, usual_metric(form.type)};
  unseen_grid found =
      predict_unseen<Policies>("gpuml::svm::cross_validate", executor, x, y,
                               std::vector<grid_point<Kernel>>{{kernel, form}}, request, options);
  validation result = found.scored(request.by).points[0];
  result.predictions = std::move(found.points[0].predictions);
  return result;
}

template <class Policies, class Executor, class Rows, class Kernel>
scored_grid search_with(const Executor& executor, const Rows& x, const label_view& y,
                        const std::vector<grid_point<Kernel>>& points, metric by, index_t folds,
                        const train_options& options) {
  require(!points.empty(), "the grid has no points");
  return predict_unseen<Policies>("gpuml::svm::grid_search", executor, x, y, points, {folds, by}, options)
      .scored(by);
}

template <class Policies, class Executor, class Rows, class Kernel>
grid_result search_with(const Executor& executor, const Rows& x, const label_view& y,
                        const std::vector<grid_point<Kernel>>& points, index_t folds,
                        const train_options& options) {
  const metric by = usual_metric(points.empty() ? model_type::c_svc : points[0].formulation.type);
  scored_grid found = search_with<Policies>(executor, x, y, points, by, folds, options);
  return {std::move(found.points), found.best};
}

}  // namespace GPUML_ABI
}  // namespace gpuml::svm::detail
