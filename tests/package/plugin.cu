// A shared library that runs every algorithm on a GPU. It is built twice, for different architectures.
#include <gpuml/gpuml.cuh>

/// Returns how many of the three got the right answer.
extern "C" int count_right_answers() {
  using namespace gpuml;
  const gpu exec;
  dense_matrix<float> x{2000, 40, std::vector<float>(80'000)};
  std::vector<double> y;
  io::rating_list ratings;
  for (int row = 0; row < x.rows; ++row) {
    y.push_back(row % 2);
    for (int column = 0; column < x.columns; ++column)
      x.values[row * x.columns + column] =
          static_cast<float>(row % 2) + static_cast<float>(row * column % 17) / 50;
    ratings.add(std::to_string(row / 2), row % 2 == 0 ? "a" : "b", 4);
  }
  const bool machines = svm::scorer{exec, svm::train(exec, x, y).model}.predict(x) == y;
  const bool trees = forest::predictor{exec, forest::train(exec, x, y).model}.predict(x) == y;
  const bool lists = cf::recommender{exec, cf::build(exec, ratings)}.similar({0})[0][0].item == 1;
  return (machines ? 1 : 0) + (trees ? 1 : 0) + (lists ? 1 : 0);
}
