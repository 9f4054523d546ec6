// gpuml svm-train: LIBSVM's flags, model file and result lines.
#include "../commands.hpp"
#include "training_options.hpp"

#include <gpuml/svm.cuh>

#ifdef GPUML_HAS_PMML
#include <gpuml/pmml/train.hpp>
#endif

namespace gpuml::cli {
namespace {

constexpr const char* unconverged = "reaching max number of iterations: training stopped before it converged";

void print_report(const svm::training_report& report, svm::model_type type) {
  const char* equivalent = type == svm::model_type::nu_svc   ? "C"
                           : type == svm::model_type::nu_svr ? "epsilon"
                                                             : "nu";
  for (const svm::problem_report& problem : report.problems) {
    std::fprintf(printed_to(), "*\noptimization finished, #iter = %ld\n", problem.iterations);
    if (problem.equivalent) std::fprintf(printed_to(), "%s = %f\n", equivalent, *problem.equivalent);
    std::fprintf(printed_to(), "obj = %f, rho = %f\nnSV = %zu, nBSV = %ld\n", problem.objective, problem.rho,
                 problem.rows.size(), problem.bounded_vectors);
  }
  if (is_classifier(type)) std::fprintf(printed_to(), "Total nSV = %zu\n", report.support_vectors.size());
}

void train(training_options& chosen, const io::dataset<matrix_view>& data, const std::string& data_path,
           const std::string& model_path, const std::string& warm_path) {
  svm::training_report start;
  if (!warm_path.empty()) {
    const svm::model earlier = svm::load_libsvm(input_path(warm_path));
    require(earlier.type == chosen.form.type, warm_path,
            " is another type of SVM, so it cannot be a warm start");
    start = svm::warm_start_from(earlier, data.x, data.y);
    chosen.options.warm_start = &start;
  }
  svm::trained<> result;
  chosen.run(data_path, data.x, 1, [&](const auto& exec) {
    result = svm::train(exec, data.x, data.y, chosen.kernel, chosen.form, chosen.options);
  });
  result.model.feature_names = chosen.feature_names();
  const svm::model& model = result.model;
  if (!result.report.converged) warn(unconverged);
  if (model.class_count() == 1) warn("the training data has only one class");
  if (chosen.options.probability && model.type == svm::model_type::one_class && model.density_marks.empty()) {
    warn("fewer than 5 rows lie on one side of the boundary, so the model has no probabilities");
  }
  if (!chosen.quiet) print_report(result.report, model.type);
  if (!chosen.quiet && model.laplace_scale) print_laplace_scale(*model.laplace_scale);
  std::fflush(stdout);
  svm::save_libsvm(model, model_path);
}

void train_table([[maybe_unused]] training_options& chosen, [[maybe_unused]] const std::string& data_path,
                 const std::string& model_path) {
#ifdef GPUML_HAS_PMML
  const io::dataset<matrix_view> data = chosen.load(data_path, table_use::always);
  chosen.run(data_path, data.x, 1, [&](const auto& exec) {
    const pmml::trained result =
        pmml::train(exec, *chosen.table(), chosen.preparation, chosen.kernel, chosen.form, chosen.options);
    if (!result.report.converged) warn(unconverged);
    if (!chosen.quiet) print_report(result.report, chosen.form.type);
    pmml::save(result.model, output_path(model_path));
  });
#else
  throw invalid_argument{concat(model_path, " would be PMML, but this gpuml was built without pugixml")};
#endif
}

void cross_validate(training_options& chosen, const std::string& data_path) {
  const io::dataset<matrix_view> data = chosen.load(data_path, table_use::if_raw);
  const svm::scored_grid found = chosen.cross_validate(data_path, data, {{chosen.kernel, chosen.form}});
  if (!found.points[0].converged) warn(unconverged);
  print("Cross Validation ");
  print_metric(found.values[0], chosen.judging_metric());
  if (chosen.judging_metric() == metric::mean_squared_error)
    print("Cross Validation Squared correlation coefficient = ",
          brief(found.points[0].score.squared_correlation()), '\n');
}

}  // namespace

void svm_train(arguments& args) {
  training_options chosen{args};
  std::string warm_path;
  args.option("--warm-start FILE", "a model of much the same rows, to start from",
              [&](const option_value& value) { warm_path = value.text(); });
  const std::vector<std::string> files = args.parse("DATA [MODEL]");
  require(warm_path.empty() || chosen.folds == 0, "--warm-start does not go with -v");
  if (chosen.folds > 0) return cross_validate(chosen, files[0]);
  const std::string model_name = files.size() > 1 ? files[1] : base_name(files[0]) + ".model";
  if (files.size() == 1) args.files().writes("MODEL", model_name);
  check_writable(output_path(model_name));
  if (model_name.ends_with(".pmml")) {
    require(warm_path.empty(), "--warm-start is for LIBSVM models");
    train_table(chosen, files[0], model_name);
    return;
  }
  train(chosen, chosen.load(files[0], table_use::never), files[0], output_path(model_name), warm_path);
}

}  // namespace gpuml::cli
