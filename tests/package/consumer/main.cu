// A user's program. It exits with 0 if it gets the right labels.
#include <gpuml/svm/scorer.cuh>

namespace {

template <class Executor>
bool is_right(const Executor& exec) {
  const std::vector<double> points{0, 0, 1, 2};
  const std::vector<double> coefficients{1, -1};
  const gpuml::matrix_view rows = gpuml::row_major(points, 2, 2);
  const gpuml::svm::scorer scorer{exec,
                                  gpuml::svm::make_model(gpuml::svm::rbf{.gamma = 1}, rows, coefficients, 0)};
  return scorer.predict(rows) == coefficients;
}

}  // namespace

int main() try {
  return is_right(gpuml::cpu{}) && (gpuml::gpu::count() == 0 || is_right(gpuml::gpu{})) ? 0 : 1;
} catch (...) {
  return 2;
}
