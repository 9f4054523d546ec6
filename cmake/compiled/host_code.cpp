#define GPUML_COMPILING_HOST_CODE
#include <gpuml/forest/exchange.hpp>
#include <gpuml/io/data_reader.hpp>
#include <gpuml/svm/model_file.hpp>
#include <gpuml/svm/range_file.hpp>
#include <gpuml/svm/record_reader.hpp>

namespace gpuml::io {

template dataset<dense_matrix<float>> read_csv(const std::string&, const read_options&);
template dataset<dense_matrix<double>> read_csv(const std::string&, const read_options&);
template dataset<csr_matrix<float>> read_libsvm(const std::string&, const read_options&);
template dataset<csr_matrix<double>> read_libsvm(const std::string&, const read_options&);

}  // namespace gpuml::io
