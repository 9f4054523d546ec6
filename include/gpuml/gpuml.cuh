// All of gpuml.
#pragma once

#include <gpuml/cf.cuh>
#include <gpuml/forest.cuh>
#include <gpuml/svm.cuh>
