#include "forest_instances.cuh"

GPUML_FOREST_BUILDERS(, gpu, random_threshold);
GPUML_FOREST_BUILDERS(, gpu, best_threshold);
