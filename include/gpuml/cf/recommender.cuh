// recommender.hpp, for either executor.
#pragma once

#ifndef __CUDACC__
#error "gpuml: a .cuh needs nvcc; in plain C++, include <gpuml/cf/recommender.hpp>"
#else

#include <gpuml/cf/detail/product/gpu_product.cuh>
#include <gpuml/cf/detail/query/sort_items.cuh>
#include <gpuml/cf/recommender.hpp>
#include <gpuml/chunked/for_each_chunk.cuh>
#include <gpuml/core/detail/primitives.cuh>

#ifdef GPUML_COMPILED
extern template class gpuml::cf::detail::loaded_model<gpuml::cpu>;
extern template class gpuml::cf::detail::loaded_model<gpuml::gpu>;
extern template class gpuml::cf::detail::prepared_model<gpuml::cpu>;
extern template class gpuml::cf::detail::prepared_model<gpuml::gpu>;
#endif

#endif
