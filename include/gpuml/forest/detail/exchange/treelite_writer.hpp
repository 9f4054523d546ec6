// Writes a forest as a Treelite checkpoint.
#pragma once

#include <gpuml/forest/detail/exchange/plain_split.hpp>
#include <gpuml/forest/detail/exchange/treelite_format.hpp>
#include <gpuml/forest/exchange.hpp>
#include <gpuml/io/output_file.hpp>

namespace gpuml::forest {
namespace detail::treelite {

struct field_writer {
  std::string bytes;

  template <class... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }

  template <class T>
  void put(const T& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
  }

  template <class T>
  void put(const std::vector<T>& values) {
    put(std::uint64_t{values.size()});
    if (!values.empty())
      bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  }

  void put(extension /*none*/) { put(0); }
};

/// Two classes whose trees all speak for the second are one logistic margin.
inline bool is_binary(const model_state& state) {
  return state.link == link_function::softmax && state.labels.size() == 2 &&
         std::ranges::count(state.tree_classes, 0) == 0;
}

inline std::string_view postprocessor_for(const model_state& state) {
  const bool classifies = !state.labels.empty() && !is_binary(state);
  switch (state.link) {
    case link_function::exponential: return "exponential";
    case link_function::logistic: return classifies ? "multiclass_ova" : "sigmoid";
    case link_function::softmax: return classifies ? "softmax" : "sigmoid";
    default: return classifies ? "identity_multiclass" : "identity";
  }
}

inline header header_for(const model_state& state) {
  const std::size_t trees = state.trees.weights.size();
  const auto classes = static_cast<int>(state.labels.size());
  const std::string_view postprocessor = postprocessor_for(state);
  header made;
  made.trees = trees;
  made.features = static_cast<int>(state.feature_count);
  made.averages = state.link == link_function::mean ? 1 : 0;
  made.tree_targets = made.tree_classes = std::vector<int>(trees);
  made.postprocessor.assign(postprocessor.begin(), postprocessor.end());
  made.base_scores = state.base_margins;
  if (is_binary(state)) {
    made.task = task_type::binary;
    made.base_scores = {state.base_margins[1] - state.base_margins[0]};
  } else if (classes > 0) {
    made.task = task_type::multi_class;
    made.classes = {classes};
    made.tree_classes = state.tree_classes;
  }
  made.base_scores.resize(made.classes[0]);
  if (classes > 0 && state.link == link_function::mean) {
    made.threshold_type = made.leaf_type = real_type::f32;
    made.leaf_shape = {1, classes};
    made.tree_classes.assign(trees, -1);
  }
  return made;
}

/// Its leaves are multiplied by `factor`. With `classes`, they are vectors of shares.
template <class Real>
tree<Real> tree_for(const tree_view& own, int nodes, double factor, int classes) {
  tree<Real> made;
  made.nodes = nodes;
  made.types.resize(nodes);
  made.left = made.right = made.features = std::vector<int>(nodes, -1);
  made.missing_goes_left = made.list_goes_right = std::vector<std::uint8_t>(nodes);
  made.values = made.thresholds = std::vector<Real>(nodes);
  made.comparisons.resize(nodes);
  for (int node = 0; node < nodes; ++node) {
    const branch fork = own.branches[node];
    made.vector_begins.push_back(made.vectors.size());
    made.level_begins.push_back(made.levels.size());
    if (own.features[node] >= 0) {
      const plain_split split{own, node};
      made.types[node] = fork.is_by_level() ? node_type::category : node_type::number;
      made.left[node] = split.yes;
      made.right[node] = split.no;
      made.features[node] = own.features[node];
      made.missing_goes_left[node] = split.missing_is_yes ? 1 : 0;
    } else if (classes > 0) {
      made.vectors.resize(made.vectors.size() + classes);
      own.for_each_share(node, [&](int label, float part) {
        made.vectors[made.vector_begins.back() + label] = static_cast<Real>(factor * part);
      });
    } else {
      made.values[node] = static_cast<Real>(factor * fork.value());
    }
    if (made.types[node] == node_type::category) {
      made.has_categories = 1;
      for (const int level : own.levels_of(node)) made.levels.push_back(level);
    } else if (made.types[node] == node_type::number) {
      made.thresholds[node] = fork.threshold();
      made.comparisons[node] = comparison::less_equal;
    }
    made.vector_ends.push_back(made.vectors.size());
    made.level_ends.push_back(made.levels.size());
  }
  return made;
}

}  // namespace detail::treelite

GPUML_API void save_treelite(const model& saved, const std::string& path) {
  using namespace detail::treelite;
  detail::require(saved.tree_count() > 0, "the model has no trees");
  const detail::model_state& state = detail::access::state(saved);
  header head = header_for(state);
  field_writer fields;
  head.transfer_version(fields);
  head.transfer_rest(fields);
  io::output_file file{path};
  const double unit = weight_unit(state) * static_cast<double>(head.averages != 0 ? head.trees : 1);
  for (index_t number = 0; number < saved.tree_count(); ++number) {
    const detail::tree_view own = state.trees.view()[number];
    const int nodes = node_count(state.trees, number);
    const double factor = state.trees.weights[number] * unit;
    if (head.leaf_type == real_type::f32) {
      tree_for<float>(own, nodes, factor, head.classes[0]).transfer(fields);
    } else {
      tree_for<double>(own, nodes, factor, 0).transfer(fields);
    }
    file.write(std::exchange(fields.bytes, {}));
  }
  file.commit();
}

}  // namespace gpuml::forest
