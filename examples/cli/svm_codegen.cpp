// gpuml svm-codegen: a LIBSVM or PMML model as one source file.
#include "commands.hpp"
#include "common_options.hpp"
#include "pmml_options.hpp"

#include <gpuml/codegen/generate.hpp>
#include <gpuml/svm/model_file.hpp>
#include <gpuml/svm/range_file.hpp>

namespace gpuml::cli {

void svm_codegen(arguments& args) {
  codegen::options chosen;
  std::optional<precision> accuracy;
  std::optional<svm::scaling_ranges> ranges;
  args.option("--target LANGUAGE", "c (default), cuda or opencl", [&](const option_value& value) {
    chosen.target = static_cast<codegen::target>(value.choice({"c", "cuda", "opencl"}));
  });
  args.option("--name PREFIX", "the start of every name in the source (default: model)",
              [&](const option_value& value) { chosen.name = value.text(); });
  args.option("--main", "make a whole program, which scores standard input",
              [&](const option_value&) { chosen.main = true; });
  args.option("--range FILE", "build in the scaling of a range file of svm-scale",
              [&](const option_value& value) { ranges = svm::load_ranges(value.text()); });
  add_precision_option(args, "f64 keeps the CUDA target from using floats", accuracy);
  const pmml_options pmml{args};
  const device_options unused{args};
  const std::vector<std::string> files = args.parse("MODEL OUTPUT_SOURCE");
  chosen.precision = accuracy.value_or(chosen.precision);

  if (is_pmml(files[0])) {
    require(!ranges, "--range is for LIBSVM models: a PMML model has its own scaling");
    codegen::save(pmml.load(files[0]), output_path(files[1]), chosen);
    return;
  }
  pmml.refuse_for_libsvm();
  svm::model model = svm::load_libsvm(input_path(files[0]));
  if (ranges) model.scaling = ranges->to_scaling();
  codegen::save(model, output_path(files[1]), chosen);
}

}  // namespace gpuml::cli
