// The subcommands. Each throws on failure.
#pragma once

#include "arguments.hpp"

namespace gpuml::cli {

void svm_predict(arguments& args);

}  // namespace gpuml::cli
