// A linear model's weight vectors.
#pragma once

#include <gpuml/svm/detail/score/weight_vectors.hpp>

namespace gpuml::svm {

/// One row for each decision value, which is that row's product with the features, minus its `rho`. The
/// features are those after the model's scaling, if it has one. Throws unless the kernel is linear.
inline csr_matrix<double> weight_vectors(const model& linear_model) {
  detail::validate(linear_model);
  detail::require(linear_model.kernel.type == kernel_type::linear, "only a linear model has weight vectors");
  const matrix_view vectors = linear_model.support_vectors;
  csr_matrix<double> weights =
      detail::weight_vectors(linear_model, detail::gather_nonzeros({vectors}, vectors.rows));
  weights.first_index = vectors.first_index;
  return weights;
}

}  // namespace gpuml::svm
