// The forest predictor on both executors, and model files.
#pragma once

#ifndef __CUDACC__
#error "gpuml: a .cuh needs nvcc; in plain C++, include <gpuml/forest/predictor.hpp>"
#else

#include <gpuml/chunked/for_each_chunk.cuh>
#include <gpuml/core/detail/gpu_launcher.cuh>
#include <gpuml/forest/detail/predict/tile_kernel.cuh>
#include <gpuml/forest/model_file.hpp>
#include <gpuml/forest/predictor.hpp>

#ifdef GPUML_COMPILED
extern template class gpuml::forest::predictor<gpuml::cpu>;
extern template class gpuml::forest::predictor<gpuml::gpu>;
#endif

#endif
