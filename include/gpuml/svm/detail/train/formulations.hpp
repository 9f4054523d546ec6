// Each SVM type as a dual_problem, and its solution in LIBSVM's terms.
#pragma once

#include <gpuml/svm/detail/train/dual_problem.hpp>
#include <gpuml/svm/detail/train/folds.hpp>
#include <gpuml/svm/training.hpp>

namespace gpuml::svm::detail {

/// The labels and weights, on the host.
struct row_targets {
  std::vector<double> y;
  std::vector<double> weights;  ///< Empty: all 1.

  [[nodiscard]] double weight(int row) const { return weights.empty() ? 1 : weights[row]; }

  [[nodiscard]] double total_weight(const std::vector<int>& rows) const {
    double sum = 0;
    for (const int row : rows) sum += weight(row);
    return sum;
  }

  [[nodiscard]] std::vector<int> weighted(std::vector<int> rows) const {
    if (!weights.empty()) std::erase_if(rows, [&](int row) { return weights[row] == 0; });
    return rows;
  }
};

/// The bound on a row's variables, before its own weight.
inline double cost_of(const formulation& form, double label) {
  if (form.type != model_type::c_svc) return is_regression(form.type) ? form.c : 1;
  double cost = form.c;
  for (const class_weight& given : form.class_weights) cost *= given.label == label ? given.weight : 1;
  return cost;
}

/// A solution to start from. `sign` is -1 where it had the two classes the other way round.
struct earlier_solution {
  const problem_report* report = nullptr;
  double sign = 1;
};

/// Takes the earlier variables, clipped to today's bounds.
inline void start_from(dual_problem& problem, const earlier_solution& start) {
  std::unordered_map<int, double> alphas;
  for (std::size_t i = 0; i < start.report->rows.size(); ++i)
    alphas[start.report->rows[i]] = start.sign * start.report->alphas[i];
  for (int i = 0; i < problem.variables; ++i) {
    const auto found = alphas.find(problem.rows[i]);
    if (found == alphas.end()) continue;
    problem.a[i] = greater(lower_of(problem.bounds[i]), lesser(found->second, upper_of(problem.bounds[i])));
  }
}

/// Adds up to `missing` to each sign's total in a regression, in equal pairs that leave the function as it
/// is.
inline void raise_twins(dual_problem& problem, double missing) {
  const int rows = problem.variables / 2;
  for (int i = 0; i < rows && missing > 1e-9 * problem.bounds[i]; ++i) {
    const double room = problem.bounds[i] - greater(problem.a[i], -problem.a[rows + i]);
    const double step = lesser(room, missing);
    problem.a[i] = lesser(problem.a[i] + step, problem.bounds[i]);
    problem.a[rows + i] = greater(problem.a[rows + i] - step, -problem.bounds[i]);
    missing -= step;
  }
}

inline problem_shape shape_of(model_type type, index_t rows) {
  return {.variables = static_cast<int>(rows * (is_regression(type) ? 2 : 1)),
          .groups = type == model_type::nu_svc || type == model_type::nu_svr ? 2 : 1,
          .rescaled = type == model_type::nu_svc};
}

/// Writes out the variables for two classes, or for the other types with all of the rows as `positive`.
inline void pose(dual_problem& problem, const formulation& form, const row_targets& data,
                 const std::vector<int>& positive, const std::vector<int>& negative,
                 const earlier_solution& start) {
  const bool nu = problem.groups == 2;
  const bool regression = is_regression(form.type);
  problem.rows.reserve(problem.variables + problem.predicted);
  for (std::vector<double>* values : {&problem.bounds, &problem.targets, &problem.a})
    values->reserve(problem.variables);
  for (const int sign : {1, -1}) {
    const std::vector<int>& rows = sign > 0 || regression ? positive : negative;
    if (rows.empty()) continue;
    const double cost = cost_of(form, data.y[rows[0]]);
    const double margin = form.type == model_type::c_svc         ? 1
                          : form.type == model_type::epsilon_svr ? -form.epsilon
                                                                 : 0;
    for (const int row : rows)
      problem.add(row, sign * cost * data.weight(row), sign * margin + (regression ? data.y[row] : 0));
  }

  if (start.report != nullptr) start_from(problem, start);
  const double weight = data.total_weight(positive) + data.total_weight(negative);
  if (form.type == model_type::one_class) {
    problem.set_total(1, form.nu * weight);
  } else if (nu || start.report != nullptr) {
    const double total =
        nu ? form.nu * weight * (regression ? form.c : 1) / 2 : lesser(problem.total(1), problem.total(-1));
    if (regression && start.report != nullptr) raise_twins(problem, total - problem.total(1));
    problem.set_total(1, total);
    problem.set_total(-1, total);
  }
}

/// A solved problem's decision function is `(Ka - offset) / scale`.
struct decision_function {
  double offset;
  double scale = 1;
  double half_distance = 0;  ///< The nu types: half of the distance between the groups' levels.

  decision_function(const dual_problem& problem, model_type type) : offset(-problem.level(0)) {
    if (problem.groups == 1) return;
    half_distance = (problem.level(1) + offset) / 2;
    offset -= half_distance;
    if (type != model_type::nu_svc) return;
    scale = half_distance;
    require(is_finite(1 / (scale * scale)),
            "nu-SVC finds no margin between two classes at this nu: raise nu, or use C-SVC");
  }

  /// For the problem's i-th row.
  [[nodiscard]] double at(const dual_problem& problem, int i) const {
    return ((i < problem.variables ? problem.targets[i] : 0) - problem.f[i] - offset) / scale;
  }
};

inline problem_report summarise(const dual_problem& problem, const formulation& form,
                                const row_targets& data) {
  const decision_function function{problem, form.type};
  problem_report report{.objective = problem.objective() / (function.scale * function.scale),
                        .rho = function.offset / function.scale,
                        .iterations = problem.steps,
                        .converged = problem.converged};
  require(is_finite(report.objective) && is_finite(report.rho),
          "the solution overflows a double: scale the data, or lower C");
  const bool regression = is_regression(form.type);
  const int count = problem.variables / (regression ? 2 : 1);
  double total = 0;
  double capacity = 0;
  for (int i = 0; i < count; ++i) {
    const double alpha = problem.a[i] + (regression ? problem.a[count + i] : 0);
    total += math::abs(alpha);
    capacity += math::abs(problem.bounds[i]);
    if (alpha == 0) continue;
    report.rows.push_back(problem.rows[i]);
    report.alphas.push_back(alpha);
    report.bounded_vectors += math::abs(alpha) >= math::abs(problem.bounds[i]) ? 1 : 0;
  }
  const auto cost = [&](int variable) { return cost_of(form, data.y[problem.rows[variable]]); };
  if (form.type == model_type::epsilon_svr ||
      (form.type == model_type::c_svc && cost(0) == cost(count - 1))) {
    report.equivalent = total / capacity;
  }
  if (form.type == model_type::nu_svc) report.equivalent = 1 / function.scale;
  if (form.type == model_type::nu_svr) report.equivalent = -function.half_distance;
  return report;
}

inline void require_positive(double value, const char* name) {
  require(is_finite(value) && value > 0, name, " must be positive and finite, but is ", value);
}

/// Checks each parameter where the type uses it.
inline void validate(const formulation& form, const row_targets& data, const class_groups& classes) {
  const bool uses_nu = form.type != model_type::c_svc && form.type != model_type::epsilon_svr;
  if (form.type == model_type::c_svc || is_regression(form.type)) require_positive(form.c, "C");
  require(!uses_nu || (form.nu > 0 && form.nu <= 1), "nu must be above 0 and at most 1, but is ", form.nu);
  require(form.type != model_type::epsilon_svr || (is_finite(form.epsilon) && form.epsilon >= 0),
          "epsilon must be finite and not negative, but is ", form.epsilon);
  for (const int label : classes.labels) require_positive(cost_of(form, label), "C times a class's weight");
  if (form.type != model_type::nu_svc || classes.count() < 2) return;

  int lightest = 0;
  int heaviest = 0;
  std::vector<double> weights;
  for (int i = 0; i < classes.count(); ++i) {
    weights.push_back(data.total_weight(classes.rows[i]));
    lightest = weights[i] < weights[lightest] ? i : lightest;
    heaviest = weights[i] >= weights[heaviest] ? i : heaviest;
  }
  const double both = weights[lightest] + weights[heaviest];
  require(form.nu * both / 2 <= weights[lightest], "the specified nu is infeasible: classes ",
          classes.labels[lightest], " and ", classes.labels[heaviest], " allow at most ",
          2 * weights[lightest] / both);
}

}  // namespace gpuml::svm::detail
