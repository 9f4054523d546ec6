// The synthetic RBF models and rows that scoring is timed on.
#pragma once

#include "support/harness.hpp"
#include "support/svm_reference.hpp"

namespace gpuml::bench {

struct shape {
  index_t rows;
  index_t features;
  index_t vectors;
  double gamma;

  [[nodiscard]] constexpr shape with_rows(index_t count) const { return {count, features, vectors, gamma}; }
};

inline constexpr shape fraud{6'362'620, 10, 1'609, 8.347};
inline constexpr shape mid{1'048'576, 128, 16'384, 1. / 16};
inline constexpr shape wide{262'144, 784, 8'192, 0.01};

struct problem {
  dense_matrix<float> rows;
  svm::model model;

  explicit problem(const shape& size)
      : rows{size.rows, size.features, uniform_values(1, size.rows * size.features)} {
    std::vector<double> coefficients(size.vectors);
    for (index_t i = 0; i < size.vectors; ++i) coefficients[i] = 2. * uniform(3, i) - 1;
    const std::vector<float> vectors = uniform_values(2, size.vectors * size.features);
    model = svm::make_model(svm::rbf{size.gamma}, row_major(vectors, size.vectors, size.features),
                            coefficients, 0);
  }

  /// Compares rows from the first to the last with float64.
  void check(benchmark::State& state, const std::vector<float>& decisions,
             precision accuracy = precision::f32) const {
    const index_t count = std::min<index_t>(rows.rows, 128);
    dense_matrix<float> sample{count, rows.columns};
    std::vector<float> found;
    for (index_t i = 0; i < count; ++i) {
      const index_t row = i * (rows.rows - 1) / std::max<index_t>(count - 1, 1);
      sample.values.insert(sample.values.end(), rows.values.data() + row * rows.columns,
                           rows.values.data() + (row + 1) * rows.columns);
      found.push_back(decisions[row]);
    }
    const double error = testing::relative_error(found, testing::reference_decisions(model, sample));
    // The results were stored as floats.
    expect(error <= std::max(testing::tolerance_of(accuracy), 0x1p-24), "the relative error is ", error);
    state.counters["error"] = error;
    state.counters["first"] = decisions[0];
  }
};

/// A one-thread program gets this many of the fraud rows.
inline constexpr shape fraud_sample = fraud.with_rows(20'000);

}  // namespace gpuml::bench
