// update.hpp, for either executor.
#pragma once

#ifndef __CUDACC__
#error "gpuml: a .cuh needs nvcc; in plain C++, include <gpuml/cf/update.hpp>"
#else

#include <gpuml/cf/build.cuh>
#include <gpuml/cf/recommender.cuh>
#include <gpuml/cf/update.hpp>

#ifdef GPUML_COMPILED
extern template class gpuml::cf::detail::updater<gpuml::cpu, gpuml::cf::any_similarity>;
extern template class gpuml::cf::detail::updater<gpuml::gpu, gpuml::cf::any_similarity>;
#endif

#endif
