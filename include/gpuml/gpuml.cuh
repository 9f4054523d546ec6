// All of gpuml.
#pragma once

#include <gpuml/forest.cuh>
#include <gpuml/svm.cuh>
