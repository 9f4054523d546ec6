// Include this in place of <gpuml/svm.cuh> to link the templates that this folder compiles.
#pragma once

#include <gpuml/svm.cuh>

extern template class gpuml::svm::scorer<gpuml::cpu>;
extern template class gpuml::svm::scorer<gpuml::gpu>;
extern template class gpuml::svm::record_scorer<gpuml::cpu>;
extern template class gpuml::svm::record_scorer<gpuml::gpu>;
extern template class gpuml::svm::q_matrix<gpuml::cpu>;
extern template class gpuml::svm::q_matrix<gpuml::gpu>;
extern template class gpuml::svm::detail::trainer<gpuml::cpu, gpuml::svm::any_kernel>;
extern template class gpuml::svm::detail::trainer<gpuml::gpu, gpuml::svm::any_kernel>;
