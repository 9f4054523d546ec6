// Forests of a raw table, which says itself which columns are categories. For a GPU, include train.cuh and
// predictor.cuh too.
#pragma once

#include <gpuml/forest/choose.hpp>
#include <gpuml/forest/validation.hpp>
#include <gpuml/io/table.hpp>

namespace gpuml::forest {
namespace detail {

inline train_options options_for(const io::table& data, criterion_kind criterion, train_options options) {
  require(options.categorical.empty(), "a table's categories are set by read_options::categorical");
  require(criterion != criterion_kind::squared_error || data.schema.label.kind == io::column_kind::number,
          "regression needs labels that are numbers");
  options.categorical = data.schema.categorical();
  options.missing_values = true;
  return options;
}

}  // namespace detail

inline namespace GPUML_ABI {

/// As for a matrix.
template <executor Executor>
recipe choose_recipe(const Executor& executor, const io::table& data,
                     criterion_kind criterion = criterion_kind::gini, const train_options& options = {}) {
  return forest::choose_recipe(executor, data.x, data.y, criterion,
                               detail::options_for(data, criterion, options));
}

/// The model takes missing values, and has the table's names.
template <executor Executor>
trained train(const Executor& executor, const io::table& data, const recipe& how,
              const train_options& options = {}) {
  trained result =
      forest::train(executor, data.x, data.y, how, detail::options_for(data, how.criterion, options));
  result.model.name_columns(data.schema);
  return result;
}

/// As for a matrix.
template <executor Executor>
scorecard cross_validate(const Executor& executor, const io::table& data, const recipe& how, metric by,
                         index_t folds = 5, const train_options& options = {}) {
  return forest::cross_validate(executor, data.x, data.y, how, by, folds,
                                detail::options_for(data, how.criterion, options));
}

}  // namespace GPUML_ABI
}  // namespace gpuml::forest
