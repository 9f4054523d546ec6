// Grid search on a raw table. `pmml::train` makes a model of one. For a GPU, include train.cuh too.
#pragma once

#include <gpuml/svm/detail/table_encoding.hpp>
#include <gpuml/svm/train.hpp>

namespace gpuml::svm {

/// How a raw table becomes features. A blank number is always its column's mean, and each level of a
/// category, with a blank as one more, is an indicator.
struct table_options {
  bool standardize = false;  ///< Give every feature a mean of 0 and a variance of 1.
};

namespace detail {

inline std::vector<double> host_weights(const train_options& options) {
  return {options.sample_weights.data(), options.sample_weights.data() + options.sample_weights.size()};
}

}  // namespace detail

inline namespace GPUML_ABI {

/// As for a matrix, but the means, spreads and levels are learned inside each fold. Weights are on the host.
template <executor Executor>
scored_grid grid_search(const Executor& executor, const io::table& data, const table_options& preparation,
                        const std::vector<grid_point<>>& points, metric by, index_t folds = 5,
                        const train_options& options = {}) {
  using namespace detail;
  require(!points.empty(), "the grid has no points");
  const model_type type = points[0].formulation.type;
  const std::vector<double> y =
      checked_targets(cpu{{.threads = 1}}, data.x.rows, data.y, type, options.sample_weights).y;
  glibc_random random{options.seed};
  const fold_plan plan = folds_for(is_classifier(type), y, folds, random);
  unseen_grid found;
  for (int fold = 0; fold < plan.count(); ++fold) {
    std::vector<double> weights = host_weights(options);
    weights.resize(y.size(), 1);
    for (const int row : plan.held_out(fold)) weights[row] = 0;
    const csr_matrix<double> x =
        table_encoding{data, weights, preparation.standardize, points[0].kernel.type}.encoded();
    train_options own = options;
    own.progress = part_of(options.progress, fold, plan.count());
    found.add_fold(predict_unseen<policies<>>(
        "gpuml::svm::grid_search", executor, static_cast<matrix_view>(x), y, points, {folds, by, fold}, own));
  }
  return found.scored(by);
}

}  // namespace GPUML_ABI
}  // namespace gpuml::svm
