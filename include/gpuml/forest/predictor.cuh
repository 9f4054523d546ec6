// The forest predictor on both executors, and model files.
#pragma once

#include <gpuml/chunked/gpu_pipeline.hpp>
#include <gpuml/core/detail/gpu_queue.cuh>
#include <gpuml/forest/model_file.hpp>
#include <gpuml/forest/predictor.hpp>
