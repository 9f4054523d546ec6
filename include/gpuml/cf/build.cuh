// build.hpp, for either executor.
#pragma once

#include <gpuml/cf/build.hpp>
#include <gpuml/cf/detail/gpu_product.cuh>
#include <gpuml/chunked/gpu_pipeline.hpp>
