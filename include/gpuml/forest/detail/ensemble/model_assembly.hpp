// Copies finished batches to the host, and makes the model of them.
#pragma once

#include <gpuml/forest/detail/ensemble/finished_batch.hpp>
#include <gpuml/forest/detail/table/binning.hpp>

namespace gpuml::forest::detail {

class model_assembly {
 public:
  /// `features` points to the host's arrays, which must outlive this.
  model_assembly(thread_pool& threads, const feature_map& features, index_t expected_trees)
      : threads_(threads),
        features_(features),
        expected_trees_(expected_trees),
        importances_(features.features + sinks) {}

  /// Takes the first `count` trees of a finished batch, with `download(host, resident, bytes)`.
  template <class Download>
  void collect(const Download& download, const finished_batch& finished, index_t count) {
    const index_t first_tree = std::ssize(trees_.weights);
    const tree_start base = trees_.starts.back();
    const auto append = [&](auto& host, const auto* resident, index_t length) {
      const index_t size = std::ssize(host) + length;
      // Growing step by step would copy the forest several times.
      if (first_tree == 0) host.reserve(size + size / count * (expected_trees_ - count) * 9 / 8);
      host.resize(size);
      download(host.data() + size - length, resident, length * sizeof(*resident));
    };
    if (count == 0) return;
    append(trees_.starts, finished.starts + 1, count);
    append(trees_.weights, finished.weights, count);
    const tree_start size = trees_.starts.back();
    append(trees_.features, finished.features, size.node);
    append(trees_.branches, finished.branches, size.node);
    append(trees_.shares, finished.shares, size.share);
    gains_.resize(size.node);
    download(gains_.data(), finished.gains, size.node * sizeof(float));
    for (index_t tree = first_tree; tree < first_tree + count; ++tree) {
      tree_start& end = trees_.starts[tree + 1];
      end = {base.node + end.node, base.share + end.share};
    }
    if (features_.features > 0) adopt(first_tree, count);
  }

  void move_into(model_state& state) {
    double total = 0;
    for (int feature = 0; feature < features_.features; ++feature) total += importances_[feature];
    for (int feature = 0; feature < features_.features; ++feature) {
      if (importances_[feature] == 0) continue;
      state.split_features.push_back(features_.columns[feature]);
      state.importances.push_back(importances_[feature] / total);
    }
    state.trees = std::move(trees_);
  }

 private:
  /// Leaves are half of the nodes, in no pattern. They add their zeros to these, and so need no branch.
  static constexpr int sinks = 8;

  struct batch_tree {
    int* features;
    branch* branches;
    const float* gains;
    index_t nodes;
  };

  /// Adds each tree's gains, scaled to its weight, to the importances, and then gives it the user's columns.
  void adopt(index_t first_tree, index_t count) {
    const auto tree_at = [&](index_t i) {
      const index_t first = trees_.starts[first_tree + i].node;
      return batch_tree{trees_.features.data() + first, trees_.branches.data() + first,
                        gains_.data() + (first - trees_.starts[first_tree].node),
                        trees_.starts[first_tree + i + 1].node - first};
    };
    // Small trees are not worth waking the threads for.
    const index_t grain = ceil_div(count << 16U, gains_.size());
    const auto for_each_tree = [&](const auto& visit) {
      threads_.run(ceil_div(count, grain), [&](index_t task) {
        for (index_t i = task * grain; i < lesser(count, (task + 1) * grain); ++i) visit(i);
      });
    };
    std::vector<double> totals(count);
    for_each_tree([&](index_t i) { totals[i] = total_gain(tree_at(i)); });
    for (index_t i = 0; i < count; ++i)
      add_gains(tree_at(i), totals[i] > 0 ? trees_.weights[first_tree + i] / totals[i] : 0);
    if (features_.unused > 0 || features_.bins != nullptr)
      for_each_tree([&](index_t i) { translate(tree_at(i)); });
  }

  static double total_gain(batch_tree tree) {
    return optimised([tree] GPUML_INLINE_LAMBDA() {
      double total = 0;
      for (index_t node = 0; node < tree.nodes; ++node) total += tree.gains[node];
      return total;
    });
  }

  void add_gains(batch_tree tree, double scale) {
    optimised([tree, scale, first_sink = features_.features, sums = importances_.data()]
              GPUML_INLINE_LAMBDA() {
                for (index_t node = 0; node < tree.nodes; ++node) {
                  const int feature = tree.features[node];
                  const int sink = first_sink + static_cast<int>(node & (sinks - 1));
                  sums[select(feature < 0, sink, feature)] += tree.gains[node] * scale;
                }
              });
  }

  void translate(batch_tree tree) const {
    optimised([tree, map = features_] GPUML_INLINE_LAMBDA() {
      for (index_t node = 0; node < tree.nodes; ++node) {
        const int feature = tree.features[node];
        tree.features[node] = select(feature < 0, feature, map.columns[greater(feature, 0)]);
        if (branch& fork = tree.branches[node]; map.bins != nullptr && feature >= 0 && !fork.is_by_level())
          fork.word = bit_cast<std::uint32_t>(map.edge_at(feature, fork.threshold()));
      }
    });
  }

  thread_pool& threads_;
  feature_map features_;
  index_t expected_trees_;
  tree_arrays trees_;
  std::vector<double> importances_;
  host_array<float> gains_;
};

}  // namespace gpuml::forest::detail
