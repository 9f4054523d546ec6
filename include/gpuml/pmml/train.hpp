// Trains an SVM on a raw table, and saves it with its preprocessing. This is part of the optional component
// gpuml::pmml. For a GPU, include svm/train.cuh too.
#pragma once

#include <gpuml/io/output_file.hpp>
#include <gpuml/pmml/detail/table_writer.hpp>
#include <gpuml/pmml/load.hpp>
#include <gpuml/svm/table.hpp>

namespace gpuml::pmml {

/// What `train` returns.
struct trained {
  svm::record_model model;      ///< It takes raw records, and gives word labels back.
  svm::training_report report;  ///< How it was reached.
};

namespace detail {

/// It is read from its own document, so it answers just as its file will.
inline svm::record_model model_of(std::string document) {
  svm::detail::record_logic logic = document_reader{xml_file{"the trained model", document}, false}.read("");
  logic.document = std::move(document);
  return svm::record_model{std::move(logic)};
}

}  // namespace detail

inline namespace GPUML_ABI {

/// A gamma of 0 means 1 / the features, of which each level is one. A class weight's label is a place among
/// the table's labels, if those are words. Weights are on the host, and there are no probabilities.
template <executor Executor>
trained train(const Executor& executor, const io::table& data, const svm::table_options& preparation = {},
              const svm::any_kernel& kernel = {}, const svm::formulation& form = {},
              const svm::train_options& options = {}) {
  detail::require(!options.probability, "a PMML model has no probability estimates");
  detail::require(!is_regression(form.type) || data.schema.label.kind == io::column_kind::number,
                  "regression needs labels that are numbers");
  const svm::detail::table_encoding encoding{data, svm::detail::host_weights(options),
                                             preparation.standardize, kernel.type};
  const csr_matrix<double> x = encoding.encoded();
  svm::trained<> fitted = svm::train(executor, static_cast<matrix_view>(x), data.y, kernel, form, options);
  return {detail::model_of(detail::table_writer{data.schema, encoding.features(), fitted.model}.text()),
          std::move(fitted.report)};
}

}  // namespace GPUML_ABI

/// Writes a model from `train` as PMML 4.4. A failed or killed write leaves the old file whole.
inline void save(const svm::record_model& model, const std::string& path) {
  const std::string& document = gpuml::detail::access::state(model)->document;
  detail::require(!document.empty(),
                  "only a model that gpuml trained can be saved; copy this one's own file");
  io::output_file file{path};
  file.write(document);
  file.commit();
}

}  // namespace gpuml::pmml
