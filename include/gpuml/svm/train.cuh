// SVM training on both executors.
#pragma once

#include <gpuml/chunked/gpu_pipeline.hpp>
#include <gpuml/svm/detail/gpu_tiles.cuh>
#include <gpuml/svm/detail/train/set_solver.cuh>
#include <gpuml/svm/train.hpp>
