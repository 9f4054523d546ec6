// Item-based collaborative filtering, on either executor, with its files.
#pragma once

#ifndef __CUDACC__
#error "gpuml: a .cuh needs nvcc; in plain C++, include <gpuml/cf/build.hpp> or <gpuml/cf/recommender.hpp>"
#else

#include <gpuml/cf/batcher.hpp>
#include <gpuml/cf/build.cuh>
#include <gpuml/cf/evaluate.hpp>
#include <gpuml/cf/grid_search.hpp>
#include <gpuml/cf/model_file.hpp>
#include <gpuml/cf/recommender.cuh>
#include <gpuml/cf/update.cuh>
#include <gpuml/io/attribute_file.hpp>
#include <gpuml/io/ratings.hpp>

#endif
