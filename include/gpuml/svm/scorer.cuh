// The SVM scorer on both executors, and what it takes to load a model for it.
#pragma once

#include <gpuml/chunked/gpu_pipeline.hpp>
#include <gpuml/svm/detail/direct.cuh>
#include <gpuml/svm/detail/gpu_tiles.cuh>
#include <gpuml/svm/model_file.hpp>
#include <gpuml/svm/scorer.hpp>
