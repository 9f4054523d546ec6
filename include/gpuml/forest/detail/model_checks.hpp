// Checks a model that came from a file, so that no prediction can read outside it.
#pragma once

#include <gpuml/core/detail/hot_loop.hpp>
#include <gpuml/core/matrix_view.hpp>
#include <gpuml/forest/model.hpp>

namespace gpuml::forest::detail {

template <class T>
bool ascends_within(const std::vector<T>& values, index_t end) {
  return std::ranges::adjacent_find(values, std::greater_equal{}) == values.end() &&
         (values.empty() || (values.front() >= 0 && values.back() < end));
}

/// Margins this large leave their sums room in a double.
inline bool is_sound_margin(double margin) { return math::abs(margin) < 1e100; }

class tree_check {
 public:
  tree_check(const model_state& state, index_t number)
      : tree_(state.trees.view()[number]),
        nodes_(state.trees.starts[number + 1].node - state.trees.starts[number].node),
        shares_(state.trees.starts[number + 1].share - state.trees.starts[number].share),
        features_(state.feature_count),
        classes_(std::ssize(state.labels)),
        has_margins_(state.link != link_function::mean),
        takes_missing_(state.takes_missing) {}

  /// Every path stays inside the tree and moves forward, so it ends in a leaf. No two nodes have one child,
  /// so that no walk over the paths takes longer than one over the nodes.
  [[nodiscard]] bool passes() {
    std::vector<std::uint32_t> reached(ceil_div(nodes_, 32));
    return optimised([&, words = reached.data()] GPUML_INLINE_LAMBDA() {
      for (int node = 0; node < nodes_; ++node) {
        if (!(tree_.features[node] >= 0 ? is_sound_split(node, words) : is_sound_leaf(node))) return false;
      }
      return true;
    });
  }

 private:
  /// Nodes do not share their shares, which bounds the time that checking them takes.
  GPUML_ALWAYS_INLINE bool claim(index_t first, index_t count) {
    claimed_ += count;
    return first >= 0 && first + count <= shares_ && claimed_ <= shares_;
  }

  GPUML_ALWAYS_INLINE bool is_sound_split(int node, std::uint32_t* reached) {
    const branch fork = tree_.branches[node];
    const int other = fork.other_child();
    if (tree_.features[node] >= features_ || other <= node + 1 || other >= nodes_) return false;
    for (const int child : {node + 1, other}) {
      if (has_bit(reached, child)) return false;
      reached[child / 32] |= 1U << child % 32;
    }
    if (!takes_missing_ && other != fork.link) return false;
    if (!fork.has_stored_set()) return true;
    if (!claim(fork.set_start(), 1)) return false;
    const int words = bit_cast<level_word>(tree_.shares[fork.set_start()]).number;
    if (words < 1 || !claim(index_t{fork.set_start()} + 1, words)) return false;
    for (int i = 1, previous = -1; i <= words; ++i) {
      const int number = bit_cast<level_word>(tree_.shares[fork.set_start() + i]).number;
      if (number <= previous || number >= max_levels / 32) return false;
      previous = number;
    }
    return true;
  }

  GPUML_ALWAYS_INLINE bool is_sound_leaf(int leaf) {
    const index_t count = -index_t{tree_.features[leaf]};
    const branch content = tree_.branches[leaf];
    if (has_margins_) return count == 1 && is_sound_margin(content.value());
    if (classes_ == 0) return count == 1 && is_finite(content.value());
    if (content.word >= classes_) return false;
    if (count == 1) return true;
    if (!claim(content.link, count)) return false;
    double total = 0;
    for (int i = content.link, previous = -1; i < content.link + count; previous = tree_.shares[i++].label) {
      const share each = tree_.shares[i];
      if (each.label <= previous || each.label >= classes_ || !is_finite(each.part) || each.part < 0)
        return false;
      total += each.part;
    }
    return math::abs(total - 1) < 1e-3;
  }

  tree_view tree_;
  index_t nodes_;
  index_t shares_;
  index_t features_;
  index_t classes_;
  bool has_margins_;
  bool takes_missing_;
  index_t claimed_ = 0;
};

inline const char* fault_in_trees(const model_state& state) {
  const tree_arrays& trees = state.trees;
  if (trees.weights.empty() || trees.starts.size() != trees.weights.size() + 1 ||
      trees.branches.size() != trees.features.size() || trees.starts[0].node != 0 ||
      trees.starts[0].share != 0)
    return "its arrays disagree in size";
  for (index_t tree = 0; tree < std::ssize(trees.weights); ++tree) {
    const tree_start first = trees.starts[tree];
    const tree_start last = trees.starts[tree + 1];
    if (last.node <= first.node || last.node > lesser(trees.features.size(), first.node + branch::by_level) ||
        last.share < first.share ||
        last.share > lesser(trees.shares.size(), first.share + std::numeric_limits<int>::max()))
      return "a tree lies outside its arrays";
    if (!(trees.weights[tree] > 1e-100) || trees.weights[tree] >= 1e100)
      return "a tree's weight is out of range";
    if (!tree_check{state, tree}.passes())
      return "a node points outside its tree, its features or its classes";
  }
  return nullptr;
}

inline bool has_sound_margins(const model_state& state) {
  const index_t classes = std::ssize(state.labels);
  if (state.link == link_function::mean) return state.base_margins.empty() && state.tree_classes.empty();
  const bool suits = classes > 0
                         ? state.link == link_function::softmax || state.link == link_function::logistic
                         : state.link != link_function::softmax;
  return suits && std::ssize(state.base_margins) == greater<index_t>(classes, 1) &&
         std::ranges::all_of(state.base_margins, is_sound_margin) &&
         state.tree_classes.size() == (classes > 0 ? state.trees.weights.size() : 0) &&
         std::ranges::all_of(state.tree_classes, [&](int label) { return label >= 0 && label < classes; });
}

/// Completes "the model file is damaged:". Null for a sound model.
inline const char* fault_in(const model_state& state) {
  if (state.feature_count < 0 || state.feature_count > max_columns)
    return "its feature count is out of range";
  if (std::ranges::adjacent_find(state.labels, std::greater_equal{}) != state.labels.end())
    return "its labels are out of order";
  if ((!state.label_names.empty() && state.label_names.size() != state.labels.size()) ||
      (!state.feature_names.empty() && std::ssize(state.feature_names) != state.feature_count))
    return "it has the wrong number of names";
  if (state.split_features.size() != state.importances.size() ||
      !ascends_within(state.split_features, state.feature_count))
    return "its importances do not fit its features";
  if (!ascends_within(state.categorical, state.feature_count))
    return "its categories do not fit its features";
  if (!has_sound_margins(state)) return "its margins do not fit its classes";
  return fault_in_trees(state);
}

}  // namespace gpuml::forest::detail
