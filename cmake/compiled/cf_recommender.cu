#include <gpuml/cf/recommender.cuh>

template class gpuml::cf::detail::loaded_model<gpuml::cpu>;
template class gpuml::cf::detail::loaded_model<gpuml::gpu>;
template class gpuml::cf::detail::prepared_model<gpuml::cpu>;
template class gpuml::cf::detail::prepared_model<gpuml::gpu>;
