// The Q matrix on both executors.
#pragma once

#include <gpuml/chunked/gpu_pipeline.hpp>
#include <gpuml/svm/detail/gpu_tiles.cuh>
#include <gpuml/svm/q_matrix.hpp>
