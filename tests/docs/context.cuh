// The names that the docs' samples take as given.
#pragma once

#include <gpuml/gpuml.cuh>

#include <iostream>

namespace samples {

namespace svm = gpuml::svm;
namespace forest = gpuml::forest;
using namespace gpuml::literals;

extern int argc;
extern char** argv;
extern gpuml::gpu exec;
extern cudaStream_t stream;
extern gpuml::matrix_view x, rows, device_rows;
extern std::vector<double> y, labels, probabilities, doubles;
extern std::vector<float> floats;
extern std::vector<int> ints, ids;
extern gpuml::buffer<int> device_labels;
extern gpuml::buffer<gpuml::row_status> device_status;
extern gpuml::progress_callback progress;
extern gpuml::io::rating_list ratings;
extern svm::model model;
extern svm::scorer<gpuml::gpu> scorer;

namespace recommending_page {
namespace cf = gpuml::cf;
extern cf::model model;
extern cf::recommender<gpuml::gpu> recommender;
}  // namespace recommending_page

namespace serving_page {
extern gpuml::cf::model model;
}

}  // namespace samples
