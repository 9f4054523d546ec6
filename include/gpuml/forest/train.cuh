// Forest training on both executors.
#pragma once

#include <gpuml/chunked/gpu_pipeline.hpp>
#include <gpuml/forest/detail/train/gpu_grower.cuh>
#include <gpuml/forest/train.hpp>
