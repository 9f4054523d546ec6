// The subcommands. Each throws on failure.
#pragma once

#include "common/arguments.hpp"

namespace gpuml::cli {

void svm_train(arguments& args);
void svm_predict(arguments& args);
void svm_scale(arguments& args);
void svm_grid(arguments& args);
void svm_codegen(arguments& args);
void forest_train(arguments& args);
void forest_predict(arguments& args);
void forest_importances(arguments& args);
void forest_convert(arguments& args);
void cf_build(arguments& args);
void cf_update(arguments& args);
void cf_predict(arguments& args);
void cf_recommend(arguments& args);
void cf_similar(arguments& args);
void cf_evaluate(arguments& args);
void cf_search(arguments& args);
void cf_serve(arguments& args);
void cf_split(arguments& args);

}  // namespace gpuml::cli
