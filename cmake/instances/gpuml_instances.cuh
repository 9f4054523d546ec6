// Include this in place of <gpuml/gpuml.cuh> to link the templates that this folder compiles.
#pragma once

#include <cf_instances.cuh>
#include <forest_instances.cuh>
#include <svm_instances.cuh>
