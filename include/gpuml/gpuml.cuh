// All of gpuml.
#pragma once

#include <gpuml/svm.cuh>
