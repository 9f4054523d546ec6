// Boosted and bagged tree ensembles, and the readers for their data.
#pragma once

#ifndef __CUDACC__
#error \
    "gpuml: a .cuh needs nvcc; in plain C++, include <gpuml/forest/predictor.hpp> or <gpuml/forest/train.hpp>"
#else

#include <gpuml/core/metrics.hpp>
#include <gpuml/forest/exchange.hpp>
#include <gpuml/forest/group_predictor.hpp>
#include <gpuml/forest/predictor.cuh>
#include <gpuml/forest/table.hpp>
#include <gpuml/forest/train.cuh>
#include <gpuml/io/data_reader.hpp>

#endif
