// Each SVM type as a dual_problem.
#pragma once

#include <gpuml/core/detail/cpu_launcher.hpp>
#include <gpuml/svm/detail/train/dual_problem.hpp>
#include <gpuml/svm/detail/train/folds.hpp>
#include <gpuml/svm/detail/tuning.hpp>
#include <gpuml/svm/training.hpp>

namespace gpuml::svm::detail {

/// The labels and weights, on the host.
struct row_targets {
  std::vector<double> y;
  std::vector<double> weights;  ///< Empty: all 1.

  [[nodiscard]] double weight(int row) const { return weights.empty() ? 1 : weights[row]; }

  [[nodiscard]] double total_weight(const std::vector<int>& rows) const {
    if (weights.empty()) return static_cast<double>(rows.size());
    double sum = 0;
    for (const int row : rows) sum += weights[row];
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

/// Takes the earlier variables, within today's bounds. If C has grown, those that were at their bound will
/// mostly be there again, so all grow with it.
inline void start_from(dual_problem& problem, const earlier_solution& start) {
  const problem_report& earlier = *start.report;
  std::unordered_map<int, double> alphas{earlier.rows.size()};
  for (std::size_t i = 0; i < earlier.rows.size(); ++i)
    alphas[earlier.rows[i]] = start.sign * earlier.alphas[i];
  double growth = earlier.bounded_vectors > 0 ? infinity() : 1;
  for (int i = 0; i < problem.variables; ++i) {
    const auto found = alphas.find(problem.rows[i]);
    if (found == alphas.end()) continue;
    problem.a[i] = within(found->second, problem.bounds[i]);
    if (problem.a[i] != 0) growth = lesser(growth, problem.bounds[i] / problem.a[i]);
  }
  for (int i = 0; i < problem.variables && growth > 1 && is_finite(growth); ++i) {
    const double grown = growth * problem.a[i];
    problem.a[i] = grown / problem.bounds[i] > 1 - 1e-12 ? problem.bounds[i] : grown;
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

/// The rows of a problem: two classes, or for the other types all of the rows as `positive`.
struct problem_rows {
  const std::vector<int>& positive;
  const std::vector<int>& negative;
  const std::vector<int>& predicted;
};

/// Appends a value for each row: `constant`, combined with the row's entry of `own` unless that is empty.
template <class Combine>
void append_values(std::vector<double>& values, const std::vector<int>& rows, double constant,
                   const std::vector<double>& own, Combine combine) {
  values.insert(values.end(), rows.size(), constant);
  if (own.empty()) return;
  optimised([=, out = values.data() + values.size() - rows.size(), ids = rows.data(), count = rows.size(),
             from = own.data()] GPUML_INLINE_LAMBDA() {
    for (std::size_t i = 0; i < count; ++i) out[i] = combine(constant, from[ids[i]]);
  });
}

/// A large problem's arrays are filled side by side, since most of that time goes to their new pages.
inline void write_variables(thread_pool& threads, dual_problem& problem, const formulation& form,
                            const row_targets& data, const problem_rows& rows) {
  const bool regression = is_regression(form.type);
  const std::vector<int>& falling = regression ? rows.positive : rows.negative;
  const double margin = form.type == model_type::c_svc         ? 1
                        : form.type == model_type::epsilon_svr ? -form.epsilon
                                                               : 0;
  const std::vector<double> none;
  const std::function<void()> writers[] = {
      [&] {
        reserve_large(problem.bounds, problem.variables);
        append_values(problem.bounds, rows.positive, cost_of(form, data.y[rows.positive[0]]), data.weights,
                      std::multiplies{});
        if (!falling.empty())
          append_values(problem.bounds, falling, -cost_of(form, data.y[falling[0]]), data.weights,
                        std::multiplies{});
      },
      [&] {
        reserve_large(problem.targets, problem.variables);
        append_values(problem.targets, rows.positive, margin, regression ? data.y : none, std::plus{});
        append_values(problem.targets, falling, -margin, regression ? data.y : none, std::plus{});
      },
      [&] {
        reserve_large(problem.rows, problem.variables + problem.predicted);
        for (const std::vector<int>* list : {&rows.positive, &falling, &rows.predicted})
          problem.rows.insert(problem.rows.end(), list->begin(), list->end());
      },
      [&] { resize_large(problem.a, problem.variables); },
      [&] { resize_large(problem.f, problem.variables + problem.predicted); }};
  if (problem.variables >= 1 << 16) return threads.run(std::size(writers), [&](index_t i) { writers[i](); });
  for (const auto& write : writers) write();
}

/// Writes out the variables, at a feasible point.
inline void pose(thread_pool& threads, dual_problem& problem, const formulation& form,
                 const row_targets& data, const problem_rows& rows, const earlier_solution& start) {
  const bool nu = problem.groups == 2;
  const bool regression = is_regression(form.type);
  write_variables(threads, problem, form, data, rows);
  problem.is_warm = start.report != nullptr;
  problem.starts_at_zero = !problem.is_warm && !nu && form.type != model_type::one_class;
  if (start.report != nullptr) start_from(problem, start);
  const double weight = data.total_weight(rows.positive) + data.total_weight(rows.negative);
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

/// A problem that is solved from the start, and so only predicts rows by a known solution: every variable is
/// at its bound, and is held there by its target.
inline void pose_solved(dual_problem& problem, const problem_report& solution,
                        const std::vector<int>& predicted) {
  problem.rows = solution.rows;
  problem.rows.insert(problem.rows.end(), predicted.begin(), predicted.end());
  problem.a = problem.bounds = solution.alphas;
  for (const double alpha : solution.alphas) problem.targets.push_back(std::copysign(1e30, alpha));
  problem.f.resize(problem.rows.size());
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
