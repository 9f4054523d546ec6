// Random models and rows, and their decision values by the textbook formula. It shares no code with the
// library.
#pragma once

#include <gpuml/core/precision.hpp>
#include <gpuml/svm/model.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

namespace gpuml::testing {

/// Only a very sparse model stays sparse on tensor cores.
enum class data_kind : std::uint8_t { uniform, sparse, binary, very_sparse };

/// Values are exact in float, so every layout and element type holds the same rows.
inline dense_matrix<double> random_rows(index_t rows, index_t columns, unsigned seed,
                                        data_kind kind = data_kind::uniform) {
  std::mt19937 random{seed};
  dense_matrix<double> matrix{rows, columns, std::vector<double>(rows * columns)};
  for (double& value : matrix.values) {
    value = static_cast<double>(random() >> 8U) * 0x1p-24;
    if (kind == data_kind::binary) value = value < 0.2 ? 1 : 0;
    if (kind == data_kind::sparse) value = random() % 72 == 0 ? 2 * value - 1 : 0;
    if (kind == data_kind::very_sparse) value = random() % 200 == 0 ? 2 * value - 1 : 0;
  }
  return matrix;
}

template <class Kernel>
svm::basic_model<svm::stored_kernel<Kernel>> random_model(const Kernel& kernel,
                                                          const dense_matrix<double>& vectors,
                                                          int classes = 2) {
  std::mt19937 random{7};
  std::uniform_real_distribution<double> coefficient{-1, 1};
  svm::basic_model<svm::stored_kernel<Kernel>> model{.kernel = kernel, .support_vectors = vectors};
  model.class_sizes.resize(classes);
  // The last of many classes gets no support vectors.
  for (index_t i = 0; i < vectors.rows; ++i)
    ++model.class_sizes[random() % (classes > 3 ? classes - 1 : classes)];
  for (int i = 0; i < classes; ++i) model.labels.push_back(7 - 3 * i);
  for (index_t i = 0; i < (classes - 1) * vectors.rows; ++i)
    model.coefficients.push_back(coefficient(random));
  for (index_t i = 0; i < model.decision_count(); ++i) model.rho.push_back(coefficient(random) / 8);
  return model;
}

using kernel_function = std::function<double(const double*, const double*, index_t)>;

inline kernel_function reference_kernel(const svm::any_kernel& kernel) {
  return [kernel](const double* x, const double* y, index_t width) {
    double dot = 0;
    double distance = 0;
    for (index_t j = 0; j < width; ++j) {
      dot += x[j] * y[j];
      distance += (x[j] - y[j]) * (x[j] - y[j]);
    }
    switch (kernel.type) {
      case svm::kernel_type::rbf: return std::exp(-kernel.gamma * distance);
      case svm::kernel_type::polynomial: return std::pow(kernel.gamma * dot + kernel.coef0, kernel.degree);
      case svm::kernel_type::sigmoid: return std::tanh(kernel.gamma * dot + kernel.coef0);
      default: return dot;
    }
  };
}

inline dense_matrix<double> widened(matrix_view matrix, index_t width) {
  const dense_matrix<double> dense = to_dense(matrix);
  dense_matrix<double> wide{dense.rows, width, std::vector<double>(dense.rows * width)};
  for (index_t i = 0; i < dense.rows; ++i) {
    for (index_t j = 0; j < std::min(width, dense.columns); ++j)
      wide.values[i * width + j] = dense.values[i * dense.columns + j];
  }
  return wide;
}

template <class Model>
std::vector<double> reference_decisions(const Model& model, const matrix_view& input,
                                        const kernel_function& kernel) {
  const index_t width = std::max(input.columns, model.feature_count());
  const dense_matrix<double> rows = widened(input, width);
  const dense_matrix<double> vectors = widened(model.support_vectors, width);
  std::vector<index_t> start{0};
  for (const index_t size :
       is_classifier(model.type) ? model.class_sizes : std::vector<index_t>{vectors.rows, 0}) {
    start.push_back(start.back() + size);
  }
  std::vector<double> decisions;
  std::vector<double> values(vectors.rows);
  for (index_t row = 0; row < rows.rows; ++row) {
    for (index_t v = 0; v < vectors.rows; ++v)
      values[v] = kernel(rows.values.data() + row * width, vectors.values.data() + v * width, width);
    for (index_t i = 0, pair = 0; i < model.class_count(); ++i) {
      for (index_t j = i + 1; j < model.class_count(); ++j) {
        double sum = -model.rho[pair++];
        for (index_t v = start[i]; v < start[i + 1]; ++v)
          sum += model.coefficients[(j - 1) * vectors.rows + v] * values[v];
        for (index_t v = start[j]; v < start[j + 1]; ++v)
          sum += model.coefficients[i * vectors.rows + v] * values[v];
        decisions.push_back(sum);
      }
    }
  }
  return decisions;
}

inline std::vector<double> reference_decisions(const svm::model& model, const matrix_view& rows) {
  return reference_decisions(model, rows, reference_kernel(model.kernel));
}

template <class Model>
std::vector<double> reference_labels(const Model& model, const std::vector<double>& decisions) {
  std::vector<double> labels;
  for (std::size_t next = 0; next < decisions.size();) {
    std::vector<int> votes(model.labels.size());
    for (std::size_t i = 0; i < votes.size(); ++i) {
      for (std::size_t j = i + 1; j < votes.size(); ++j) ++votes[decisions[next++] > 0 ? i : j];
    }
    labels.push_back(model.labels[std::max_element(votes.begin(), votes.end()) - votes.begin()]);
  }
  return labels;
}

/// Relative L2. Infinite if the sizes differ or a value is NaN.
template <class T>
double relative_error(const std::vector<T>& found, const std::vector<double>& expected) {
  if (found.size() != expected.size()) return HUGE_VAL;
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    error += (found[i] - expected[i]) * (found[i] - expected[i]);
    norm += expected[i] * expected[i];
  }
  if (std::isnan(error)) return HUGE_VAL;
  return error == 0 ? 0 : std::sqrt(error / norm);
}

/// A count, since a failed comparison of long vectors would print them whole.
template <class A, class B>
index_t differences(const A& found, const B& expected) {
  if (found.size() != expected.size()) return -1;
  index_t count = 0;
  for (std::size_t i = 0; i < found.size(); ++i) count += found[i] == expected[i] ? 0 : 1;
  return count;
}

inline double tolerance_of(precision accuracy) {
  if (accuracy == precision::f64) return 1e-11;
  return accuracy == precision::f32 ? 1e-5 : 2e-3;
}

}  // namespace gpuml::testing
