// The parts of a Treelite checkpoint, version 4. Each lists its fields once, for reading and for writing.
#pragma once

#include <gpuml/core/config.hpp>

#include <bit>
#include <vector>

namespace gpuml::forest::detail::treelite {

static_assert(std::endian::native == std::endian::little, "gpuml: model files are little-endian");

enum class real_type : std::uint8_t { f32 = 2, f64 = 3 };
enum class task_type : std::uint8_t { binary, regression, multi_class, ranking, isolation };
enum class node_type : std::uint8_t { leaf, number, category };
enum class comparison : std::uint8_t { none, equal, less, less_equal, greater, greater_equal };

/// Optional fields, which no version yet has, but which a reader must skip.
struct extension {};

struct header {
  int major = 4;
  int minor = 0;
  int patch = 0;
  real_type threshold_type = real_type::f64;
  real_type leaf_type = real_type::f64;
  std::uint64_t trees = 0;
  int features = 0;
  task_type task = task_type::regression;
  std::uint8_t averages = 0;
  int targets = 1;
  std::vector<int> classes{1};
  std::vector<int> leaf_shape{1, 1};
  std::vector<int> tree_targets;
  std::vector<int> tree_classes;  ///< -1 for a tree whose leaves have every class.
  std::vector<char> postprocessor;
  float sigmoid_alpha = 1;
  float ratio_c = 1;
  std::vector<double> base_scores;
  std::vector<char> attributes;

  template <class File>
  void transfer_version(File& file) {
    file(major, minor, patch);
  }

  template <class File>
  void transfer_rest(File& file) {
    file(threshold_type, leaf_type, trees, features, task, averages, targets, classes, leaf_shape,
         tree_targets, tree_classes, postprocessor, sigmoid_alpha, ratio_c, base_scores, attributes,
         extension{});
  }
};

/// A test that holds goes left.
template <class Real>
struct tree {
  int nodes = 0;
  std::uint8_t has_categories = 0;
  std::vector<node_type> types;
  std::vector<int> left;
  std::vector<int> right;
  std::vector<int> features;
  std::vector<std::uint8_t> missing_goes_left;
  std::vector<Real> values;
  std::vector<Real> thresholds;
  std::vector<comparison> comparisons;
  std::vector<std::uint8_t> list_goes_right;
  std::vector<Real> vectors;
  std::vector<std::uint64_t> vector_begins;
  std::vector<std::uint64_t> vector_ends;
  std::vector<std::uint32_t> levels;
  std::vector<std::uint64_t> level_begins;
  std::vector<std::uint64_t> level_ends;

  template <class File>
  void transfer(File& file) {
    file(nodes, has_categories, types, left, right, features, missing_goes_left, values, thresholds,
         comparisons, list_goes_right, vectors, vector_begins, vector_ends, levels, level_begins, level_ends);
    // Each node's count of rows, sum of Hessians and gain, with flags for which are there.
    for (int statistic = 0; statistic < 3; ++statistic) {
      std::vector<double> figures;
      std::vector<std::uint8_t> present;
      file(figures, present);
    }
    file(extension{}, extension{});
  }
};

}  // namespace gpuml::forest::detail::treelite
