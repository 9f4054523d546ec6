// The linear solver's passes over the unknowns: the gradient, and Newton's system (ridge + sigma F'F) p = -g,
// where F is the free variables' rows.
#pragma once

#include <gpuml/core/detail/thread_group.hpp>
#include <gpuml/svm/detail/linear/linear_task.hpp>

namespace gpuml::svm::detail {

GPUML_INLINE double gradient_of(const linear_arrays& problem, const linear_task& task, int j) {
  return j < problem.features ? problem.gradient[j] : j == problem.features ? task.biases[0] : task.biases[1];
}

GPUML_INLINE double ridge_of(const linear_arrays& problem, const linear_task& task, int j) {
  return j < problem.features ? 1 : j == problem.features ? task.bias_ridges[0] : task.bias_ridges[1];
}

enum class feature_work : std::uint8_t {
  take_step,     ///< Moves the weights, and takes the trial's changes from the gradient. Sums its square.
  aim_at_trial,  ///< The direction becomes `factor` times X'trial.
  measure,       ///< Sums the direction times the gradient, its square, and each bias's part of it.
  start_search,  ///< Takes the squares of the free rows. Sums as `take_product` does.
  take_product,  ///< Takes the system times the search direction.
  turn_search,   ///< Goes `step` along the search direction, and keeps `factor` of it in the next.
};

struct update_features : reports<5> {
  /// For conjugate gradients. The first three are in the preconditioner's inner product.
  enum sum : std::uint8_t { squared_error, error_by_product, squared_product, curvature, squared_search };

  feature_work what;

  template <class Block>
  GPUML_INLINE void operator()(const linear_arrays& problem, const linear_task& task, const task_part& part,
                               const Block& block, pass_totals& found) const {
    const auto for_each = [&] GPUML_INLINE_LAMBDA(const auto& body) {
      for (int j = part.first + block.lane; j < part.last; j += block.size) body(j);
    };
    double* sums = found.sums;
    switch (what) {
      case feature_work::take_step:
        return for_each([&] GPUML_INLINE_LAMBDA(int j) {
          const double change = take_cells(problem, task, j);
          if (j >= problem.features) return;
          problem.weights[j] += task.step * problem.direction[j];
          const double gradient = problem.gradient[j] += task.step * problem.direction[j] - change;
          sums[0] += gradient * gradient;
        });
      case feature_work::aim_at_trial:
        return for_each([&] GPUML_INLINE_LAMBDA(int j) {
          problem.direction[j] = task.factor * (problem.weights[j] - problem.gradient[j]);
        });
      case feature_work::measure:
        return for_each([&] GPUML_INLINE_LAMBDA(int j) {
          const double direction = problem.direction[j];
          sums[0] += direction * gradient_of(problem, task, j);
          sums[1] += j < problem.features ? direction * direction : 0;
          sums[2] += j == problem.features ? direction : 0;
          sums[3] += j > problem.features ? direction : 0;
        });
      case feature_work::start_search:
        return for_each([&] GPUML_INLINE_LAMBDA(int j) {
          // The diagonal's square root. With few free rows the diagonal itself takes twice the iterations.
          const double inverse = problem.preconditioner[j] =
              1 / std::sqrt(ridge_of(problem, task, j) + task.sigma * take_cells(problem, task, j));
          const double error = problem.error[j] = -gradient_of(problem, task, j);
          const double search = problem.search[j] = error * inverse;
          problem.direction[j] = 0;
          sums[squared_error] += error * search;
          sums[squared_search] += search * search;
        });
      case feature_work::take_product:
        return for_each([&] GPUML_INLINE_LAMBDA(int j) {
          const double search = problem.search[j];
          const double error = problem.error[j];
          const double inverse = problem.preconditioner[j];
          const double product = problem.product[j] =
              ridge_of(problem, task, j) * search + task.sigma * take_cells(problem, task, j);
          sums[squared_error] += error * error * inverse;
          sums[error_by_product] += error * product * inverse;
          sums[squared_product] += product * product * inverse;
          sums[curvature] += search * product;
          sums[squared_search] += search * search;
        });
      case feature_work::turn_search:
        return for_each([&] GPUML_INLINE_LAMBDA(int j) {
          const double search = problem.search[j];
          const double error = problem.error[j] - task.step * problem.product[j];
          const double inverse = problem.preconditioner[j];
          problem.direction[j] += task.step * search;
          problem.error[j] = error;
          problem.search[j] = error * inverse + task.factor * search;
        });
    }
  }
};

/// Writes the upper triangle of the system from `copies` Gram matrices. Its last column is the right-hand
/// side.
struct assemble_system : reports<> {
  template <class Block>
  GPUML_INLINE void operator()(const linear_arrays& problem, const linear_task& task, const task_part& part,
                               const Block& block, pass_totals& /*found*/) const {
    const int size = problem.unknowns();
    const index_t width = problem.padded();
    for (int cell = part.first + block.lane; cell < part.last; cell += block.size) {
      const int i = cell / (size + 1);
      const int j = cell % (size + 1);
      if (j == size) problem.system[cell] = -gradient_of(problem, task, i);
      if (j < i || j == size) continue;
      double* parts = problem.gram + i * width + j;
      double sum = 0;
      for (index_t copy = 0; copy < task.copies; ++copy) sum += parts[copy * width * width];
      for (index_t copy = 0; copy < task.copies; ++copy) parts[copy * width * width] = 0;
      // The diagonal grows by more than the rounding of unscaled rows could take from it.
      problem.system[cell] =
          i == j ? ridge_of(problem, task, i) + task.sigma * sum * (1 + 1e-13) : task.sigma * sum;
    }
  }
};

/// Symmetric elimination, by one block.
struct solve_system : reports<> {
  template <class Block>
  GPUML_INLINE void operator()(const linear_arrays& problem, const linear_task& /*task*/,
                               const task_part& /*part*/, const Block& block, pass_totals& /*found*/) const {
    const auto lanes = block.part(16);
    const int size = problem.unknowns();
    const index_t stride = size + 1;
    double* system = problem.system;
    for (int k = 0; k < size; ++k) {
      const double* __restrict pivots = system + k * stride;
      const double inverse = 1 / pivots[k];
      for (int i = k + 1 + block.lane / lanes.size; i < size; i += block.size / lanes.size) {
        const double factor = pivots[i] * inverse;
        double* __restrict row = system + i * stride;
        for (int j = i + lanes.lane; j <= size; j += lanes.size) row[j] -= factor * pivots[j];
      }
      block.sync();
    }
    for (int k = size - 1; k >= 0; --k) {
      const double unknown = system[k * stride + size] / system[k * stride + k];
      for (int i = block.lane; i < k; i += block.size)
        system[i * stride + size] -= system[i * stride + k] * unknown;
      if (block.lane == 0) problem.direction[k] = unknown;
      block.sync();
    }
  }
};

}  // namespace gpuml::svm::detail
