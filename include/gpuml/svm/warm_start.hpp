// Starts training from a model, such as one that was loaded from a file.
#pragma once

#include <gpuml/core/cpu.hpp>
#include <gpuml/core/detail/labels.hpp>
#include <gpuml/core/detail/random.hpp>
#include <gpuml/svm/detail/score/probabilities.hpp>
#include <gpuml/svm/detail/tiles/row_source.hpp>
#include <gpuml/svm/training.hpp>

#include <algorithm>

namespace gpuml::svm {
namespace detail {

/// Finds rows by their values. A model file rounds them, so rows are told apart by a random projection.
class row_finder {
 public:
  explicit row_finder(const matrix_view& rows) {
    for (int row = 0; row < rows.rows; ++row) sorted_.push_back({project(rows, row).sum, row});
    std::ranges::sort(sorted_, {}, [](const entry& each) { return std::pair{each.sum, each.row}; });
  }

  /// The nearest row that matches and that `fits`, or -1. Each is found only once.
  template <class Fits>
  int take(const matrix_view& vectors, index_t vector, const Fits& fits) {
    const projection wanted = project(vectors, vector);
    const double slack = 1e-7 * wanted.size;
    entry* best = nullptr;
    auto each = std::ranges::lower_bound(sorted_, wanted.sum - slack, {}, &entry::sum);
    for (; each != sorted_.end() && each->sum <= wanted.sum + slack; ++each) {
      if (best != nullptr && math::abs(each->sum - wanted.sum) >= math::abs(best->sum - wanted.sum)) break;
      if (each->row >= 0 && fits(each->row)) best = &*each;
    }
    return best != nullptr ? std::exchange(best->row, -1) : -1;
  }

 private:
  struct entry {
    double sum;
    int row;
  };

  struct projection {
    double sum = 0;
    double size = 0;
  };

  static projection project(const matrix_view& matrix, index_t row) {
    projection found;
    const row_reader values{matrix, row, first_index_of(matrix)};
    for (index_t i = 0; i < values.size(); ++i) {
      const index_t feature = values.column(i) + (values.sparse() ? 0 : first_index_of(matrix));
      const double term = values.value(i) * (1 + unit_interval(random_bits(0, feature)));
      found = {found.sum + term, found.size + math::abs(term)};
    }
    if (!is_finite(found.size)) throw row_error{row, "holds a value that is not finite"};
    return found;
  }

  std::vector<entry> sorted_;
};

}  // namespace detail

/// A report for `train_options::warm_start`, made by finding the model's support vectors among the new
/// training rows. Those may be in any order, and may include more rows or fewer. `x` and `y` are in host
/// memory.
template <class Kernel>
training_report warm_start_from(const basic_model<Kernel>& model, const matrix_view& x, const label_view& y) {
  using namespace detail;
  validate(model);
  require(!is_precomputed(model.kernel) && model.scaling.empty(),
          "a warm start needs a model of the rows as they are, with no scaling or precomputed kernel");
  require(!x.device_only, "a warm start needs the rows in host memory");
  const std::vector<double> labels =
      is_classifier(model.type) ? host_doubles(cpu{{.threads = 1}}, y, x.rows, "y") : std::vector<double>{};
  const index_t count = model.vector_count();
  const index_t classes = model.class_count();
  training_report report{.labels = model.labels,
                         .problems = std::vector<problem_report>(model.decision_count())};
  row_finder finder{x};
  for (index_t own = 0, vector = 0; own < (is_classifier(model.type) ? classes : 1); ++own) {
    for (const index_t end = is_classifier(model.type) ? vector + model.class_sizes[own] : count;
         vector < end; ++vector) {
      const int row = finder.take(model.support_vectors, vector, [&](int found) {
        return !is_classifier(model.type) || labels[found] == model.labels[own];
      });
      for (index_t column = 0; row >= 0 && column + 1 < classes; ++column) {
        const double alpha = model.coefficients[column * count + vector];
        if (alpha == 0) continue;
        problem_report& problem = report.problems[pair_of_column(classes, own, column)];
        problem.rows.push_back(row);
        problem.alphas.push_back(alpha);
      }
    }
  }
  // Variables that share the largest size were at their bound, which for nu-SVC was 1 before it rescaled
  // them.
  for (problem_report& problem : report.problems) {
    double largest = 0;
    for (const double alpha : problem.alphas) largest = greater(largest, math::abs(alpha));
    const index_t ties =
        std::ranges::count_if(problem.alphas, [&](double alpha) { return math::abs(alpha) == largest; });
    problem.bounded_vectors = ties > 2 ? ties : 0;
    for (double& alpha : problem.alphas) alpha /= model.type == model_type::nu_svc ? largest : 1;
  }
  return report;
}

}  // namespace gpuml::svm
