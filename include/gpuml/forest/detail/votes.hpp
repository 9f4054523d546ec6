// Prediction's two steps: the trees vote for a row, and its votes become its results.
#pragma once

#include <gpuml/core/detail/first_fault.hpp>
#include <gpuml/core/detail/output_array.hpp>
#include <gpuml/core/detail/row_reader.hpp>
#include <gpuml/forest/detail/row_filter.hpp>

namespace gpuml::forest::detail {

/// A row of the user's matrix, by the model's features.
template <bool Sparse>
struct input_row {
  static constexpr bool is_sparse = Sparse;
  row_reader reader;

  [[nodiscard]] GPUML_INLINE int size() const { return static_cast<int>(reader.size()); }
  [[nodiscard]] GPUML_INLINE int feature(int entry) const { return static_cast<int>(reader.column(entry)); }
  [[nodiscard]] GPUML_INLINE float value(int feature) const {
    return static_cast<float>(Sparse ? reader.at(feature) : reader.value(feature));
  }
};

/// A model in an executor's memory.
struct voters {
  trees_view trees;
  const index_t* labels;
  int classes;  ///< 0 for regression.
  double
      scale;  ///< For the trees' weights. Class votes are integers that sum to about 2^62, so ties are exact.

  [[nodiscard]] GPUML_INLINE int votes_per_row() const { return greater(classes, 1); }
};

/// Adds the votes of trees [first, last). A regressor's one vote is a double.
template <bool Sparse>
struct cast_votes {
  voters model;
  matrix_view rows;
  int shift;
  index_t first;
  index_t last;
  counter* votes;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    counter* mine = votes + row * model.votes_per_row();
    double sum = 0;
    with_filter(lanes, input_row<Sparse>{{rows, row, shift}}, [&] GPUML_INLINE_LAMBDA(const auto& features) {
      for (index_t number = first + lanes.lane; number < last; number += lanes.size) {
        const tree_view tree = model.trees[number];
        const int leaf = tree.descend(features);
        const double weight = model.trees.weights[number] * model.scale;
        if (model.classes == 0) {
          sum += weight * tree.branches[leaf].value();
          continue;
        }
        tree.for_each_share(leaf, [&] GPUML_INLINE_LAMBDA(int label, float part) {
          add_vote(mine + label, static_cast<index_t>(weight * part));
        });
      }
    });
    if (model.classes > 0) return;
    sum = lanes.sum(sum);
    if (lanes.lane == 0) *mine = bit_cast<counter>(bit_cast<double>(*mine) + sum);
  }

  GPUML_INLINE static void add_vote(counter* target, counter vote) {
#ifdef __CUDA_ARCH__
    atomicAdd(target, vote);
#else
    *target += vote;
#endif
  }
};

struct count_votes {
  voters model;
  matrix_view rows;
  const counter* votes;
  output_array labels;
  output_array probabilities;
  row_status* status;
  counter* fault;  ///< Where there is no `status`.
  index_t first_row;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    const auto found = static_cast<row_status>(
        lanes.max(static_cast<int>(row_reader{rows, row}.inspect(lanes.lane, lanes.size))));
    const bool sound = found == row_status::ok;
    const counter* mine = votes + row * model.votes_per_row();
    const double result = model.classes == 0 ? bit_cast<double>(*mine) : winner(row, lanes, sound);
    if (lanes.lane != 0) return;
    if (labels.wanted()) labels.set(row, sound ? result : not_a_number());
    if (status != nullptr) status[row] = found;
    if (status == nullptr && !sound) first_fault::record(fault, first_row + row, found);
  }

  /// Also writes the probabilities. Ties go to the lowest class.
  template <class Lanes>
  GPUML_INLINE double winner(index_t row, const Lanes& lanes, bool sound) const {
    const counter* mine = votes + row * model.classes;
    counter total = 0;
    counter most = 0;
    int best = 0;
    for (int label = lanes.lane; label < model.classes; label += lanes.size) {
      total += mine[label];
      if (mine[label] > most) {
        most = mine[label];
        best = label;
      }
    }
    const auto all = static_cast<double>(lanes.sum(total));
    for (int label = lanes.lane; probabilities.wanted() && label < model.classes; label += lanes.size)
      probabilities.set(row * model.classes + label,
                        sound ? static_cast<double>(mine[label]) / all : not_a_number());
    return static_cast<double>(model.labels[-lanes.max(most == lanes.max(most) ? -best : -model.classes)]);
  }
};

}  // namespace gpuml::forest::detail
