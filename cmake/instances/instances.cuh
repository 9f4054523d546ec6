// Include this in place of <gpuml/gpuml.cuh> to link the templates that this folder compiles.
#pragma once

#include <gpuml/gpuml.cuh>

extern template class gpuml::svm::scorer<gpuml::cpu>;
extern template class gpuml::svm::scorer<gpuml::gpu>;
