// Synthetic tables with the structure of real ones. The benchmarks use these too.
#pragma once

#include <gpuml/core/detail/random.hpp>
#include <gpuml/core/detail/thread_pool.hpp>
#include <gpuml/core/matrix.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace gpuml::testing {

/// Entry (row, column) of a fixed matrix with no pattern, and entries of variance 1.
inline double scatter(index_t row, index_t column) {
  constexpr index_t prime = 1'000'003;
  const index_t m = (7919 * row + 104'729 * (column + 1)) % prime;
  return std::sqrt(12.) * (static_cast<double>(m * m % prime * m % prime) / prime - 0.5);
}

/// One row's random numbers, so that rows can be made in any order.
class row_random {
 public:
  row_random(std::uint64_t seed, index_t row) : key_(detail::random_bits(seed, row)) {}

  double uniform() { return detail::unit_interval(detail::random_bits(key_, drawn_++)); }
  index_t below(index_t limit) { return static_cast<index_t>(uniform() * static_cast<double>(limit)); }

  float normal() {
    const float radius = std::sqrt(-2 * std::log(static_cast<float>(1 - uniform())));
    return radius * std::cos(static_cast<float>(2 * std::numbers::pi * uniform()));
  }

 private:
  std::uint64_t key_;
  index_t drawn_ = 0;
};

template <class Body>
void for_each_row(index_t rows, std::uint64_t seed, const Body& body) {
  constexpr index_t run = 1024;
  detail::thread_pool{0}.run(detail::ceil_div(rows, run), [&](index_t task) {
    for (index_t row = task * run; row < std::min(rows, (task + 1) * run); ++row)
      body(row, row_random{seed, row});
  });
}

struct cluster_shape {
  index_t rows;
  index_t features;
  int classes = 2;
  double spread = 1;
  std::uint64_t seed = 1;
};

struct cluster_set {
  dense_matrix<float> x;
  std::vector<double> classes;
  std::vector<double> targets;
};

/// Rows of about unit variance, near a space of 12 dimensions. A class is 8 overlapping clusters.
inline cluster_set clusters(const cluster_shape& shape) {
  constexpr index_t latent = 12;
  const index_t width = shape.features;
  std::vector<float> mixing(latent * width);
  for (index_t i = 0; i < latent * width; ++i)
    mixing[i] = static_cast<float>(scatter(5000 + i % latent, i / latent) / std::sqrt(double{latent}));
  cluster_set set{{shape.rows, width, std::vector<float>(shape.rows * width)},
                  std::vector<double>(shape.rows),
                  std::vector<double>(shape.rows)};
  for_each_row(shape.rows, shape.seed, [&](index_t row, row_random random) {
    const index_t cluster = random.below(index_t{8} * shape.classes);
    float z[latent];
    for (index_t k = 0; k < latent; ++k)
      z[k] = static_cast<float>((scatter(1 + cluster, k) + shape.spread * random.normal()) /
                                std::hypot(1, shape.spread));
    for (index_t j = 0; j < width; ++j) {
      float value = 0.2F * random.normal();
      for (index_t k = 0; k < latent; ++k) value += z[k] * mixing[j * latent + k];
      set.x.values[row * width + j] = value;
    }
    set.classes[row] = static_cast<double>(cluster % shape.classes);
    set.targets[row] = std::sin(2 * z[0]) + z[1] * z[2] + std::abs(z[3]) + 0.2 * random.normal();
  });
  return set;
}

template <class Matrix>
struct labelled_set {
  Matrix x;
  std::vector<double> classes;
};

/// Normal rows, labelled by the side of an off-centre plane, with noise.
inline labelled_set<dense_matrix<float>> plane(index_t rows, index_t features, std::uint64_t seed = 1) {
  std::vector<double> normal(features);
  for (index_t j = 0; j < features; ++j) normal[j] = scatter(1, j) / std::sqrt(static_cast<double>(features));
  labelled_set<dense_matrix<float>> set{{rows, features, std::vector<float>(rows * features)},
                                        std::vector<double>(rows)};
  for_each_row(rows, seed, [&](index_t row, row_random random) {
    double side = 0.3 + 0.4 * random.normal();
    for (index_t j = 0; j < features; ++j)
      side += normal[j] * (set.x.values[row * features + j] = random.normal());
    set.classes[row] = side > 0 ? 1 : -1;
  });
  return set;
}

struct document_shape {
  index_t rows;
  int classes = 2;
  int terms = 50'000;
  std::uint64_t seed = 1;
};

/// 100 words a row by Zipf's law, one in 20 moved to its class's own terms. Log weights, and rows of norm 1.
inline labelled_set<csr_matrix<float>> documents(const document_shape& shape) {
  constexpr index_t words = 100;
  labelled_set<csr_matrix<float>> set{{.columns = shape.terms}, std::vector<double>(shape.rows)};
  std::vector<int> text(shape.rows * words);
  for_each_row(shape.rows, shape.seed, [&](index_t row, row_random random) {
    const auto label = static_cast<int>(random.below(shape.classes));
    set.classes[row] = label;
    const auto first = text.begin() + row * words;
    std::generate_n(first, words, [&] {
      const int term = static_cast<int>(std::pow(shape.terms, random.uniform())) - 1;
      return random.uniform() < 0.05 ? (term + 500 + 997 * label) % shape.terms : term;
    });
    std::sort(first, first + words);
  });
  std::vector<double> logs(shape.terms + words);
  for (std::size_t i = 1; i < logs.size(); ++i) logs[i] = std::log(i);
  set.x.indices.reserve(text.size());
  set.x.values.reserve(text.size());
  for (auto word = text.begin(); word != text.end(); set.x.end_row()) {
    double norm = 0;
    for (const auto last = word + words; word != last;) {
      const auto next = std::find_if(word, last, [&](int term) { return term != *word; });
      const double weight = (1 + logs[next - word]) * logs[2 + *word];
      set.x.push(*word, static_cast<float>(weight));
      norm += weight * weight;
      word = next;
    }
    for (index_t i = set.x.offsets.back(); i < std::ssize(set.x.values); ++i)
      set.x.values[i] /= static_cast<float>(std::sqrt(norm));
  }
  return set;
}

}  // namespace gpuml::testing
