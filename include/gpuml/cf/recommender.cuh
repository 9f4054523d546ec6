// recommender.hpp, for either executor.
#pragma once

#include <gpuml/cf/detail/gpu_product.cuh>
#include <gpuml/cf/recommender.hpp>
#include <gpuml/chunked/gpu_pipeline.hpp>
