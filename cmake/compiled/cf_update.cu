#include <gpuml/cf/update.cuh>

template class gpuml::cf::detail::updater<gpuml::cpu, gpuml::cf::any_similarity>;
template class gpuml::cf::detail::updater<gpuml::gpu, gpuml::cf::any_similarity>;
