// Support vector machines, and the readers for their data.
#pragma once

#ifndef __CUDACC__
#error "gpuml: a .cuh needs nvcc; in plain C++, include <gpuml/svm/scorer.hpp> or <gpuml/svm/train.hpp>"
#else

#include <gpuml/core/metrics.hpp>
#include <gpuml/io/data_reader.hpp>
#include <gpuml/svm/group_scorer.hpp>
#include <gpuml/svm/q_matrix.cuh>
#include <gpuml/svm/range_file.hpp>
#include <gpuml/svm/record_scorer.cuh>
#include <gpuml/svm/scorer.cuh>
#include <gpuml/svm/table.hpp>
#include <gpuml/svm/train.cuh>

#endif
