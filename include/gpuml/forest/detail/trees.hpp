// How finished trees are stored, and how a row goes down one.
//
// Nodes are in preorder with the default child first, so most of a sparse row's way down a tree is along runs
// of adjacent nodes.
#pragma once

#include <gpuml/core/detail/host_array.hpp>
#include <gpuml/forest/detail/branch.hpp>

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

  /// The leaf of a row, which has `may_hold(feature)`, a quick test for a non-zero, and `value(feature)`.
  template <class Row>
  [[nodiscard]] GPUML_INLINE int descend(const Row& row) const {
    for (int node = 0;;) {
      int feature = 0;
      if constexpr (Row::is_sparse) {
        node = skip_zeros(row, node, feature);
      } else {
        feature = features[node];
      }
      const branch fork = branches[node];
      if (feature < 0) return node;
      node = fork.sends_away(row.value(feature), shares) ? fork.other_child() : node + 1;
    }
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
  /// The first node from `node` on that is a leaf, or whose feature the row may hold.
  template <class Row>
  GPUML_INLINE int skip_zeros(const Row& row, int node, int& feature) const {
#ifdef __CUDA_ARCH__
    // Lanes are in different trees, so each load is a transaction of its own: make it count four times.
    for (int group = ((node + misalignment) & ~3) - misalignment;; group += 4) {
      const int4 four = __ldg(reinterpret_cast<const int4*>(features + group));
      const int each[] = {four.x, four.y, four.z, four.w};
      int stop = -1;
      GPUML_UNROLL
      for (int i = 3; i >= 0; --i) {
        if ((group + i >= node) & ((each[i] < 0) | row.may_hold(each[i]))) {
          stop = group + i;
          feature = each[i];
        }
      }
      if (stop >= 0) return stop;
    }
#else
    while ((feature = features[node]) >= 0 && !row.may_hold(feature)) ++node;
    return node;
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
