// A split as other libraries state one: a test, and a child for each answer.
#pragma once

#include <gpuml/forest/model.hpp>

namespace gpuml::forest::detail {

/// The test is whether a value is in the set, or is not above the threshold.
struct plain_split {
  int yes;
  int no;
  bool missing_is_yes;

  plain_split(const tree_view& tree, int node) {
    const branch fork = tree.branches[node];
    const bool zero_is_yes = fork.is_by_level() ? fork.holds(0, tree.shares) : !(0.F > fork.threshold());
    yes = zero_is_yes ? node + 1 : fork.other_child();
    no = zero_is_yes ? fork.other_child() : node + 1;
    missing_is_yes = fork.sends_missing_away() != zero_is_yes;
  }
};

inline int node_count(const tree_arrays& trees, index_t tree) {
  return static_cast<int>(trees.starts[tree + 1].node - trees.starts[tree].node);
}

/// What turns the trees' weights into their factors in a row's sum.
inline double weight_unit(const model_state& state) {
  double total = 0;
  for (const double weight : state.trees.weights) total += weight;
  return state.link == link_function::mean ? 1 / total : 1;
}

}  // namespace gpuml::forest::detail
