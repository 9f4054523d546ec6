#include <gpuml/svm/scorer.cuh>

template class gpuml::svm::scorer<gpuml::cpu>;
template class gpuml::svm::scorer<gpuml::gpu>;
