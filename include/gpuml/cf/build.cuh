// build.hpp, for either executor.
#pragma once

#ifndef __CUDACC__
#error "gpuml: a .cuh needs nvcc; in plain C++, include <gpuml/cf/build.hpp>"
#else

#include <gpuml/cf/build.hpp>
#include <gpuml/cf/detail/build/dense_core.cuh>
#include <gpuml/cf/detail/learn/ridge.cuh>
#include <gpuml/cf/detail/product/gpu_product.cuh>
#include <gpuml/chunked/for_each_chunk.cuh>
#include <gpuml/core/detail/primitives.cuh>

#ifdef GPUML_COMPILED
extern template class gpuml::cf::detail::list_builder<gpuml::cpu, gpuml::cf::any_similarity>;
extern template class gpuml::cf::detail::list_builder<gpuml::gpu, gpuml::cf::any_similarity>;
#endif

#endif
