// Prediction's two steps: the trees vote for a row, and its votes become its results.
#pragma once

#include <gpuml/chunked/chunk.hpp>
#include <gpuml/core/detail/output_array.hpp>
#include <gpuml/core/detail/row_reader.hpp>
#include <gpuml/forest/detail/predict/row_filter.hpp>

namespace gpuml::forest::detail {

/// A row of the user's matrix, by the model's features.
template <class Layout, bool Sparse>
struct input_row {
  static constexpr bool is_sparse = Sparse;
  basic_row_reader<Layout> reader;

  [[nodiscard]] GPUML_INLINE int size() const { return static_cast<int>(reader.size()); }
  [[nodiscard]] GPUML_INLINE int feature(int entry) const { return static_cast<int>(reader.column(entry)); }
  [[nodiscard]] GPUML_INLINE float value(int feature) const {
    return static_cast<float>(Sparse ? reader.at(feature) : reader.value(feature));
  }
};

/// A model in an executor's memory.
struct resident_forest {
  trees_view trees;
  const index_t* labels;
  const double* base_margins;
  const int* tree_classes;
  index_t tree_count;
  index_t feature_count;
  int classes;  ///< 0 for regression.
  link_function link;
  bool takes_missing;
  /// For the trees' weights. Class votes are integers that sum to at most about 2^62, so ties are exact.
  double scale;

  [[nodiscard]] GPUML_INLINE int votes_per_row() const { return greater(classes, 1); }
  [[nodiscard]] GPUML_INLINE bool leaves_hold_values() const {
    return classes == 0 || link != link_function::mean;
  }

  /// Takes a row down this lane's share of trees [first, last). A classifier calls `add(label, vote)`, and a
  /// regressor returns the weighted sum.
  template <class Lanes, class Row, class Add>
  [[nodiscard]] GPUML_INLINE double vote(const Lanes& lanes, const Row& row, index_t first, index_t last,
                                         const Add& add) const {
    double sum = 0;
    const auto count = [&] GPUML_INLINE_LAMBDA(index_t number, const tree_view& tree, int leaf) {
      const double weight = trees.weights[number] * scale;
      if (leaves_hold_values()) return add_value(number, weight * tree.branches[leaf].value(), sum, add);
      tree.for_each_share(leaf, [&] GPUML_INLINE_LAMBDA(int label, float part) {
        add(label, static_cast<index_t>(weight * part));
      });
    };
    trees.for_each_leaf(lanes, row, first, last, count);
    return sum;
  }

  template <class Add>
  GPUML_INLINE void add_value(index_t tree, double weighted, double& sum, const Add& add) const {
    if (classes == 0) sum += weighted;
    if (classes > 0) add(tree_classes[tree], static_cast<index_t>(weighted));
  }

  /// A regressor's result.
  [[nodiscard]] GPUML_INLINE double value_of(double sum) const {
    if (link == link_function::mean) return sum;
    return link == link_function::identity ? sum + base_margins[0] : linked(sum + base_margins[0]);
  }

  /// Returns a classifier's label, and calls `put(class, probability)` once it has read `votes(class)` for
  /// the last time. Ties go to the lowest class.
  template <class Lanes, class Votes, class Put>
  GPUML_INLINE double label_of(const Lanes& lanes, const Votes& votes, const Put& put) const {
    const bool is_mean = link == link_function::mean;
    const auto margin = [&] GPUML_INLINE_LAMBDA(int label) {
      return static_cast<double>(static_cast<index_t>(votes(label))) / scale + base_margins[label];
    };
    counter total = 0;
    counter most = 0;
    int best = 0;
    for (int label = lanes.lane; label < classes; label += lanes.size) {
      const counter score = is_mean ? votes(label) : order_key(margin(label) + 0.);
      total += score;
      best = score > most ? label : best;
      most = greater(most, score);
    }
    const counter top = lanes.max(most);
    const double shift = link == link_function::softmax ? from_order_key(std::uint64_t{top}) : 0;
    double all = is_mean ? static_cast<double>(lanes.sum(total)) : 1;
    if (link == link_function::softmax) {
      all = 0;
      for (int label = lanes.lane; label < classes; label += lanes.size) all += linked(margin(label) - shift);
      all = lanes.sum(all);
    }
    for (int label = lanes.lane; label < classes; label += lanes.size)
      put(label, (is_mean ? static_cast<double>(votes(label)) : linked(margin(label) - shift)) / all);
    return static_cast<double>(labels[-lanes.max(most == top ? -best : -classes)]);
  }

 private:
  [[nodiscard]] GPUML_INLINE double linked(double margin) const {
    const bool logistic = link == link_function::logistic;
    const double power = math::exp(logistic ? -margin : margin);
    return logistic ? 1 / (1 + power) : power;
  }
};

/// On the CPU a row has one thread.
GPUML_INLINE void add_vote(counter* target, counter vote) {
#ifdef __CUDA_ARCH__
  atomic_add(target, vote);
#else
  *target += vote;
#endif
}

/// Adds the votes of trees [first, last). A regressor's one vote is a double.
template <class Layout, bool Sparse>
struct cast_votes {
  resident_forest model;
  typed_matrix<Layout> rows;
  int shift;
  index_t first;
  index_t last;
  counter* votes;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    counter* mine = votes + row * model.votes_per_row();
    const auto add = [mine] GPUML_INLINE_LAMBDA(int label, counter vote) { add_vote(mine + label, vote); };
    double sum = 0;
    with_filter(lanes, input_row<Layout, Sparse>{rows.row(row, shift)},
                [&] GPUML_INLINE_LAMBDA(const auto& features) {
                  sum = model.vote(lanes, features, first, last, add);
                });
    if (model.classes > 0) return;
    sum = lanes.sum(sum);
    if (lanes.lane == 0) *mine = bit_cast<counter>(bit_cast<double>(*mine) + sum);
  }
};

template <class Layout>
struct count_votes {
  resident_forest model;
  typed_matrix<Layout> rows;
  const counter* votes;
  output_array labels;
  output_array probabilities;
  row_status* status;
  chunked::fault_log faults;  ///< Where there is no `status`.

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    const auto found = static_cast<row_status>(
        lanes.max(static_cast<int>(rows.row(row).inspect(lanes.lane, lanes.size, model.takes_missing))));
    const bool sound = found == row_status::ok;
    const counter* mine = votes + row * model.votes_per_row();
    const auto put = [&] GPUML_INLINE_LAMBDA(int label, double probability) {
      if (probabilities.wanted())
        probabilities.set(row * model.classes + label, sound ? probability : not_a_number());
    };
    const double result =
        model.classes == 0
            ? model.value_of(bit_cast<double>(*mine))
            : model.label_of(lanes, [mine] GPUML_INLINE_LAMBDA(int label) { return mine[label]; }, put);
    if (lanes.lane != 0) return;
    if (labels.wanted()) labels.set(row, sound ? result : not_a_number());
    if (status != nullptr) status[row] = found;
    if (status == nullptr && !sound) faults.record(row, found);
  }
};

}  // namespace gpuml::forest::detail
