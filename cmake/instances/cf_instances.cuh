// Include this in place of <gpuml/cf.cuh> to link the templates that this folder compiles.
#pragma once

#include <gpuml/cf.cuh>

extern template class gpuml::cf::detail::list_builder<gpuml::cpu, gpuml::cf::any_similarity>;
extern template class gpuml::cf::detail::list_builder<gpuml::gpu, gpuml::cf::any_similarity>;
extern template class gpuml::cf::detail::prepared_model<gpuml::cpu>;
extern template class gpuml::cf::detail::prepared_model<gpuml::gpu>;
