// How finished trees are stored, and how a row goes down one.
//
// Nodes are in preorder with the default child first, so most of a sparse row's way down a tree is along runs
// of adjacent nodes.
#pragma once

#include <gpuml/core/detail/host_array.hpp>
#include <gpuml/core/detail/thread_group.hpp>
#include <gpuml/forest/detail/branch.hpp>
#include <gpuml/forest/detail/tuning.hpp>

#include <vector>

namespace gpuml::forest::detail {

/// How a row's leaves become its result. Only a boosted model from another library has any but the first: its
/// leaves are margins, each tree's for one class, which add up from a base.
enum class link_function : std::uint8_t { mean, identity, exponential, logistic, softmax };

struct tree_start {
  index_t node = 0;
  index_t share = 0;
};

/// One tree. `features` must be aligned to, and readable in, whole groups of four nodes of the forest.
struct tree_view {
  const int* features;
  const branch* branches;
  const share* shares;
  int misalignment;

  /// The leaf of a row, which has `value(feature)`, and if it is sparse is a `filtered_row`.
  template <class Row>
  [[nodiscard]] GPUML_INLINE int descend(const Row& row) const {
    int node = 0;
    while (!advance(row, node)) {
    }
    return node;
  }

  /// Takes a row a short way down from `node`, and returns whether it has reached its leaf.
  template <class Row>
  GPUML_INLINE bool advance(const Row& row, int& node) const {
    if constexpr (Row::is_sparse) {
      if (!skip_zeros(row, node)) return false;
    }
    const int feature = features[node];
    const branch fork = branches[node];
    if (feature < 0) return true;
    node = fork.sends_away(row.value(feature), shares) ? fork.other_child() : node + 1;
    return false;
  }

  /// Calls `visit(label, part)` for each class of a leaf.
  template <class Visit>
  GPUML_INLINE void for_each_share(int leaf, const Visit& visit) const {
    const int count = -features[leaf];
    const branch content = branches[leaf];
    if (count == 1) return visit(content.label(), 1.F);
    for (int i = content.link; i < content.link + count; ++i) visit(shares[i].label, shares[i].part);
  }

  [[nodiscard]] GPUML_INLINE float part_of(int leaf, int label) const {
    const int count = -features[leaf];
    const branch content = branches[leaf];
    if (count == 1) return content.label() == label ? 1 : 0;
    const share* first = shares + content.link;
    for (int length = count; length > 1; length -= length / 2) {
      if (first[length / 2].label <= label) first += length / 2;
    }
    return first->label == label ? first->part : 0;
  }

  /// The set of a split by level, ascending.
  [[nodiscard]] std::vector<int> levels_of(int node) const {
    const branch fork = branches[node];
    std::vector<int> levels;
    const auto add = [&](level_word word) {
      for (; word.bits != 0; word.bits &= word.bits - 1)
        levels.push_back(32 * word.number + lowest_one(word.bits));
    };
    if (!fork.has_stored_set()) add({0, fork.word});
    for (int i = 1; fork.has_stored_set() && i <= bit_cast<level_word>(shares[fork.set_start()]).number; ++i)
      add(bit_cast<level_word>(shares[fork.set_start() + i]));
    return levels;
  }

 private:
  /// Moves on to the next node that is a leaf, or whose feature the row may hold. A GPU returns false rather
  /// than go far, since the other lanes wait.
  template <class Row>
  GPUML_INLINE bool skip_zeros(const Row& row, int& node) const {
#ifdef __CUDA_ARCH__
    // Lanes are in different trees, so each load is a transaction of its own: make it count four times.
    const int passed = (node + misalignment) & 3;
    unsigned ahead = ~0U << passed;
    node -= passed;
    GPUML_UNROLL
    for (int load = 0; load < tuning::loads_per_skip; ++load, node += 4, ahead = ~0U) {
      const int4 four = __ldg(reinterpret_cast<const int4*>(features + node));
      unsigned stops = 0;
      GPUML_UNROLL
      for (const int feature : {four.w, four.z, four.y, four.x})
        stops = __funnelshift_l(row.mark_of(feature) | feature, stops, 1);
      if ((stops & ahead) == 0) continue;
      node += lowest_one(stops & ahead);
      return true;
    }
    return false;
#else
    while ((row.mark_of(features[node]) | features[node]) >= 0) ++node;
    return true;
#endif
  }
};

/// Trees end to end, in an executor's memory or the host's.
struct trees_view {
  const tree_start* starts;
  const double* weights;
  const int* features;
  const branch* branches;
  const share* shares;

  GPUML_INLINE tree_view operator[](index_t tree) const {
    const tree_start start = starts[tree];
    return {features + start.node, branches + start.node, shares + start.share,
            static_cast<int>(start.node % 4)};
  }

  /// Calls `take(number, tree, leaf)` for this lane's share of trees [first, last), in order.
  template <class Lanes, class Row, class Take>
  GPUML_INLINE void for_each_leaf(const Lanes& lanes, const Row& row, index_t first, index_t last,
                                  const Take& take) const {
    index_t number = first + lanes.lane;
    if constexpr (Row::is_sparse && !std::is_same_v<Lanes, single_thread>) {
      // These paths differ widely in length, so a lane goes on to its next tree without waiting for the rest.
      tree_view tree = (*this)[lesser(number, last)];
      for (int node = 0; lanes.any(number < last);) {
        if (number >= last || !tree.advance(row, node)) continue;
        take(number, tree, node);
        number += lanes.size;
        tree = (*this)[lesser(number, last)];
        node = 0;
      }
    } else {
      for (; number < last; number += lanes.size) {
        const tree_view tree = (*this)[number];
        take(number, tree, tree.descend(row));
      }
    }
  }
};

struct tree_arrays {
  std::vector<tree_start> starts{tree_start{}};  ///< One more than the trees.
  std::vector<double> weights;
  host_array<int> features;
  host_array<branch> branches;
  host_array<share> shares;

  [[nodiscard]] trees_view view() const {
    return {starts.data(), weights.data(), features.data(), branches.data(), shares.data()};
  }
};

}  // namespace gpuml::forest::detail
