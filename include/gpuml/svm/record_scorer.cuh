// The scorer of raw records on both executors, and their reader.
#pragma once

#include <gpuml/svm/record_reader.hpp>
#include <gpuml/svm/record_scorer.hpp>
#include <gpuml/svm/scorer.cuh>
