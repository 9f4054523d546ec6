// Include this in place of <gpuml/forest.cuh> to link the templates that this folder compiles.
#pragma once

#include <gpuml/forest.cuh>

#define GPUML_FOREST_BUILDER(EXTERN, executor, threshold, criterion)                          \
  EXTERN template gpuml::forest::detail::builder_ref<gpuml::detail::queue_t<gpuml::executor>> \
  gpuml::forest::detail::builder_for<gpuml::executor, gpuml::forest::threshold, gpuml::forest::criterion>()

#define GPUML_FOREST_BUILDERS(EXTERN, executor, threshold)    \
  GPUML_FOREST_BUILDER(EXTERN, executor, threshold, gini);    \
  GPUML_FOREST_BUILDER(EXTERN, executor, threshold, entropy); \
  GPUML_FOREST_BUILDER(EXTERN, executor, threshold, squared_error)

extern template class gpuml::forest::predictor<gpuml::cpu>;
extern template class gpuml::forest::predictor<gpuml::gpu>;
extern template class gpuml::forest::detail::trainer<gpuml::cpu>;
extern template class gpuml::forest::detail::trainer<gpuml::gpu>;
GPUML_FOREST_BUILDERS(extern, cpu, random_threshold);
GPUML_FOREST_BUILDERS(extern, cpu, best_threshold);
GPUML_FOREST_BUILDERS(extern, gpu, random_threshold);
GPUML_FOREST_BUILDERS(extern, gpu, best_threshold);
