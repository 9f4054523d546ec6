// What training takes and returns.
#pragma once

#include <gpuml/core/precision.hpp>
#include <gpuml/core/progress.hpp>
#include <gpuml/core/scorecard.hpp>
#include <gpuml/svm/model.hpp>

namespace gpuml::svm {

/// Multiplies C for one class. Repeats multiply, and a label that is not in the data has no effect.
struct class_weight {
  int label = 0;      ///< The class.
  double weight = 1;  ///< The factor.
};

/// Classification, with a cost for each error.
struct c_svc {
  double c = 1;                               ///< The cost of an error.
  std::vector<class_weight> class_weights{};  ///< For C-SVC.
};

/// Classification, with a bound on the share of errors.
struct nu_svc {
  double nu = 0.5;  ///< At most this share are errors; at least this, support vectors.
};

/// Finds the region that most rows lie in.
struct one_class {
  double nu = 0.5;  ///< At most this share are errors; at least this, support vectors.
};

/// Regression that ignores small errors.
struct epsilon_svr {
  double c = 1;          ///< The cost of an error.
  double epsilon = 0.1;  ///< Errors up to this cost nothing.
};

/// Regression that chooses its own epsilon.
struct nu_svr {
  double c = 1;     ///< The cost of an error.
  double nu = 0.5;  ///< At most this share are errors; at least this, support vectors.
};

/// Any of the five, chosen at run time.
struct formulation {
  model_type type = model_type::c_svc;  ///< Which one. It ignores the others' parameters.
  double c = 1;                         ///< The cost of an error.
  double nu = 0.5;                      ///< At most this share are errors; at least this, support vectors.
  double epsilon = 0.1;                 ///< Errors up to this cost nothing.
  std::vector<class_weight> class_weights{};  ///< For C-SVC.

  formulation() = default;
  /// C-SVC.
  formulation(c_svc given) : c(given.c), class_weights(std::move(given.class_weights)) {}
  /// nu-SVC.
  formulation(nu_svc given) : type(model_type::nu_svc), nu(given.nu) {}
  /// One-class.
  formulation(one_class given) : type(model_type::one_class), nu(given.nu) {}
  /// epsilon-SVR.
  formulation(epsilon_svr given) : type(model_type::epsilon_svr), c(given.c), epsilon(given.epsilon) {}
  /// nu-SVR.
  formulation(nu_svr given) : type(model_type::nu_svr), c(given.c), nu(given.nu) {}
};

/// The outcome of one optimisation: a pair of classes, or the whole of a regression or one-class problem.
struct problem_report {
  double objective = 0;         ///< Of the dual, which is minimised.
  double rho = 0;               ///< Minus the bias.
  index_t iterations = 0;       ///< SMO's two-variable steps, and Newton's steps.
  bool converged = true;        ///< Whether it reached the tolerance.
  index_t bounded_vectors = 0;  ///< Those at their upper bound.
  /// The other parameter that gives the same solution: nu for C-SVC (if both classes have one C) and for
  /// epsilon-SVR, C for nu-SVC, and epsilon for nu-SVR.
  std::optional<double> equivalent{};
  std::vector<int> rows{};       ///< Its support vectors, as training rows,
  std::vector<double> alphas{};  ///< and their signed dual variables, before nu-SVC rescales them.
};

/// How training went.
struct training_report {
  double objective = 0;    ///< Summed over the problems.
  index_t iterations = 0;  ///< Summed over the problems.
  /// False if any problem, those behind the probabilities included, stopped short of the tolerance.
  bool converged = true;
  std::vector<int> support_vectors{};      ///< The training row of each of the model's support vectors.
  std::vector<int> labels{};               ///< Classifiers: the classes, in the model's order.
  std::vector<problem_report> problems{};  ///< One a decision value.
};

/// How to train. The defaults are LIBSVM's.
struct train_options {
  /// LIBSVM's `-e`: stop once no pair of variables violates the optimality conditions by this much.
  double tolerance = 1e-3;
  /// For each problem. 0: ten million, or a hundred a variable if that is more.
  index_t max_iterations = 0;
  bool shrinking = true;  ///< Set aside the variables that have settled.
  /// Also fit a probability model, which takes a five-fold cross-validation.
  bool probability = false;
  /// One a row, multiplying its C. A row of weight 0 is left out.
  array_view<const double> sample_weights{};
  /// Start from an earlier run on the same rows. Parameters may differ, and rows may have been appended.
  const training_report* warm_start = nullptr;
  /// `f32` recomputes in double what rounding leaves in doubt. `fast` is the same as `f32`.
  gpuml::precision precision = precision::f32;
  /// For folds. 1 gives those of LIBSVM on glibc.
  unsigned seed = 1;
  progress_callback progress{};  ///< Is told of the work done, and can cancel.
};

/// What `train` returns.
template <class Kernel = any_kernel>
struct trained {
  basic_model<Kernel> model;  ///< Ready to score or save.
  training_report report;     ///< How it was reached.
};

/// What `cross_validate` returns.
struct validation {
  /// For each row, from the model that did not see it. A grid search keeps only the score.
  std::vector<double> predictions{};
  agreement score{};      ///< Over all rows.
  bool converged = true;  ///< Whether every problem reached the tolerance.
};

/// One setting for `grid_search` to try.
template <class Kernel = any_kernel>
struct grid_point {
  Kernel kernel{};                 ///< With its parameters.
  svm::formulation formulation{};  ///< With its C or nu.
};

/// What `grid_search` returns.
struct grid_result {
  std::vector<validation> points{};  ///< In the grid's order.
  /// The first point of highest accuracy, or for regression of least squared error.
  index_t best = 0;
};

/// What it returns for a `metric`.
struct scored_grid {
  std::vector<validation> points{};  ///< In the grid's order.
  std::vector<double> values{};      ///< The metric at each.
  index_t best = 0;                  ///< The first point of the best value.
};

}  // namespace gpuml::svm
