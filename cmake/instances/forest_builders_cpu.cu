#include "forest_instances.cuh"

GPUML_FOREST_BUILDERS(, cpu, random_threshold);
GPUML_FOREST_BUILDERS(, cpu, best_threshold);
