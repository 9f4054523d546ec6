// The data sets that several workloads use.
#pragma once

#include "support/harness.hpp"
#include "support/synthetic_sets.hpp"

#include <gpuml/io/csv.hpp>
#include <gpuml/io/detail/file.hpp>
#include <gpuml/io/libsvm.hpp>

#include <cmath>
#include <numbers>

namespace gpuml::bench {

using labelled = io::dataset<any_matrix>;

inline labelled sparse_set(const std::string& name) {
  auto [x, y] = io::read_libsvm(data_file(name));
  return {std::move(x), std::move(y)};
}

inline labelled dense_set(const std::string& name) {
  const labelled data = sparse_set(name);
  return {to_dense(data.x), data.y};
}

inline labelled bit_set(const std::string& name) {
  const labelled data = sparse_set(name);
  return {to_bits(data.x), data.y};
}

/// Each row is scaled to norm 1.
inline labelled text_set(const std::string& name) {
  auto [x, y] = io::read_libsvm(data_file(name));
  for (index_t row = 0; row < x.rows; ++row) {
    double norm = 0;
    for (index_t i = x.offsets[row]; i < x.offsets[row + 1]; ++i) norm += x.values[i] * x.values[i];
    for (index_t i = x.offsets[row]; i < x.offsets[row + 1]; ++i) x.values[i] /= std::sqrt(norm);
  }
  return {std::move(x), std::move(y)};
}

/// `part` is "train" or "t10k". Pixels are divided by 255.
inline labelled fashion_set(const std::string& part) {
  const auto bytes = [&](const std::string& name, index_t header) {
    const std::string packed =
        testing::environment("GPUML_FASHION_DIR", "/usr/share/datasets/fashion-mnist") + "/" + name + ".gz";
    if (!std::filesystem::exists(packed))
      throw unavailable{"install dataset-fashion-mnist, or set GPUML_FASHION_DIR"};
    const io::detail::input_file file{
        available(testing::cached(name, "gzip -dc " + testing::shell_word(packed) + " >"))};
    const std::shared_ptr<const char> content = file.map();
    return std::vector<unsigned char>(content.get() + header, content.get() + file.size());
  };
  const std::vector<unsigned char> pixels = bytes(part + "-images-idx3-ubyte", 16);
  const std::vector<unsigned char> labels = bytes(part + "-labels-idx1-ubyte", 8);
  dense_matrix<float> x{std::ssize(labels), 784, {pixels.begin(), pixels.end()}};
  for (float& value : x.values) value /= 255;
  return {std::move(x), {labels.begin(), labels.end()}};
}

/// The label is the sign of the sum over k < 4 of sin(2 pi x[2k]) x[2k + 1].
inline labelled waves_set(index_t rows, std::uint64_t seed) {
  dense_matrix<float> x{rows, 32, uniform_values(seed, rows * 32)};
  std::vector<double> y(rows);
  for (index_t row = 0; row < rows; ++row) {
    double sum = 0;
    for (index_t k = row * 32; k < row * 32 + 8; k += 2)
      sum += std::sin(2 * std::numbers::pi * x.values[k]) * x.values[k + 1];
    y[row] = sum > 0 ? 1 : -1;
  }
  return {std::move(x), std::move(y)};
}

inline labelled cluster_set(const testing::cluster_shape& shape) {
  testing::cluster_set set = testing::clusters(shape);
  return {std::move(set.x), std::move(set.classes)};
}

inline labelled plane_set(index_t rows, std::uint64_t seed) {
  auto [x, classes] = testing::plane(rows, 100, seed);
  return {std::move(x), std::move(classes)};
}

inline labelled document_set(const testing::document_shape& shape) {
  auto [x, classes] = testing::documents(shape);
  return {std::move(x), std::move(classes)};
}

/// Forest cover, scaled to [0, 1], with class 2 against the rest or all seven. Every fifth row is held out.
inline labelled cover_set(bool held_out, bool all_classes = false) {
  const auto table = io::read_csv(data_file("tables/covtype.csv"), {.label = "Cover_Type"});
  const dense_matrix<float> all = to_dense<float>(table.x);
  std::vector<float> lowest(all.columns, HUGE_VALF);
  std::vector<float> highest(all.columns, -HUGE_VALF);
  for (index_t i = 0; i < std::ssize(all.values); ++i) {
    lowest[i % all.columns] = std::min(lowest[i % all.columns], all.values[i]);
    highest[i % all.columns] = std::max(highest[i % all.columns], all.values[i]);
  }
  dense_matrix<float> x{0, all.columns};
  std::vector<double> y;
  for (index_t row = 0; row < all.rows; ++row) {
    if ((row % 5 == 0) != held_out) continue;
    for (index_t j = 0; j < all.columns; ++j)
      x.values.push_back((all.values[row * all.columns + j] - lowest[j]) / (highest[j] - lowest[j]));
    y.push_back(all_classes ? table.y[row] : (table.y[row] == 2 ? 1 : -1));
    ++x.rows;
  }
  return {std::move(x), std::move(y)};
}

}  // namespace gpuml::bench
