// Writes a forest as ONNX: one TreeEnsembleRegressor with a target for each class, and then the link and the
// choice of label as operators of their own. The newer TreeEnsemble has only one class in a leaf.
#pragma once

#include <gpuml/forest/detail/exchange/plain_split.hpp>
#include <gpuml/forest/exchange.hpp>
#include <gpuml/io/output_file.hpp>

namespace gpuml::forest {
namespace detail::onnx {

/// A Protocol Buffers message. Fields go by their numbers in onnx.proto.
class message {
 public:
  message& integer(int field, index_t value) { return packed(field << 3).packed(value); }

  message& text(int field, std::string_view value) {
    packed(field << 3 | 2).packed(std::ssize(value)).bytes_ += value;
    return *this;
  }

  message& part(int field, const message& value) { return text(field, value.bytes_); }

  /// Elements of a packed list.
  message& packed(index_t value) {
    auto rest = static_cast<std::uint64_t>(value);
    for (; rest >= 0x80; rest >>= 7U) bytes_ += static_cast<char>(rest | 0x80U);
    bytes_ += static_cast<char>(rest);
    return *this;
  }

  void packed_float(double value) {
    const auto rounded = static_cast<float>(value);
    bytes_.append(reinterpret_cast<const char*>(&rounded), sizeof(rounded));
  }

  /// Takes the other's fields.
  message& merge(const message& other) {
    bytes_ += other.bytes_;
    return *this;
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

enum element : std::uint8_t { floats = 1, integers = 7, strings = 8 };

inline message attribute(const char* name, int type) { return message{}.text(1, name).integer(20, type); }
inline message int_attribute(const char* name, index_t value) { return attribute(name, 2).integer(3, value); }
inline message ints_attribute(const char* name, const message& list) {
  return attribute(name, 7).part(8, list);
}
inline message floats_attribute(const char* name, const message& list) {
  return attribute(name, 6).part(7, list);
}

inline message operation(const char* type, const char* input, const char* output) {
  return message{}.text(1, input).text(2, output).text(4, type);
}

/// A tensor of any number of rows, with `width` in each if that is not negative.
inline message value_info(const char* name, element type, index_t width) {
  message shape = message{}.part(1, message{}.text(2, "rows"));
  if (width >= 0) shape.part(1, message{}.integer(1, width));
  return message{}.text(1, name).part(2, message{}.part(1, message{}.integer(1, type).part(2, shape)));
}

class ensemble_writer {
 public:
  explicit ensemble_writer(const model_state& state) : state_(state), unit_(weight_unit(state)) {
    for (index_t tree = 0; tree < std::ssize(state.trees.weights); ++tree) add_tree(tree);
  }

  [[nodiscard]] message node(const char* output) const {
    message base;
    for (const double margin : state_.base_margins) base.packed_float(margin);
    message made = operation("TreeEnsembleRegressor", "X", output).text(7, "ai.onnx.ml");
    made.part(5, int_attribute("n_targets", greater<index_t>(std::ssize(state_.labels), 1)))
        .part(5, ints_attribute("nodes_treeids", trees_))
        .part(5, ints_attribute("nodes_nodeids", nodes_))
        .part(5, ints_attribute("nodes_featureids", features_))
        .part(5, attribute("nodes_modes", 8).merge(modes_))
        .part(5, floats_attribute("nodes_values", values_))
        .part(5, ints_attribute("nodes_truenodeids", yes_))
        .part(5, ints_attribute("nodes_falsenodeids", no_))
        .part(5, ints_attribute("nodes_missing_value_tracks_true", missing_))
        .part(5, ints_attribute("target_treeids", leaf_trees_))
        .part(5, ints_attribute("target_nodeids", leaf_nodes_))
        .part(5, ints_attribute("target_ids", targets_))
        .part(5, floats_attribute("target_weights", weights_));
    if (!state_.base_margins.empty()) made.part(5, floats_attribute("base_values", base));
    return made;
  }

 private:
  struct test {
    const char* mode;
    int feature = 0;
    double value = 0;
    index_t yes = 0;
    index_t no = 0;
    bool missing_is_yes = false;
  };

  void add_tree(index_t number) {
    const tree_view tree = state_.trees.view()[number];
    const int nodes = node_count(state_.trees, number);
    index_t spare = nodes;
    for (int node = 0; node < nodes; ++node) {
      const int feature = tree.features[node];
      if (feature < 0) {
        add_leaf(number, node);
        continue;
      }
      const plain_split split{tree, node};
      if (!tree.branches[node].is_by_level()) {
        add_node(number, node,
                 {"BRANCH_LEQ", feature, tree.branches[node].threshold(), split.yes, split.no,
                  split.missing_is_yes});
        continue;
      }
      // A set is a chain of tests for one level each, which share their child.
      const std::vector<int> levels = tree.levels_of(node);
      for (index_t i = 0, id = node; i == 0 || i < std::ssize(levels); ++i) {
        const index_t next = i + 1 < std::ssize(levels) ? spare++ : split.no;
        add_node(number, std::exchange(id, next),
                 {"BRANCH_EQ", feature, levels.empty() ? not_a_number() : levels[i], split.yes, next,
                  split.missing_is_yes});
      }
    }
  }

  void add_node(index_t tree, index_t id, const test& made) {
    trees_.packed(tree);
    nodes_.packed(id);
    features_.packed(made.feature);
    modes_.text(9, made.mode);
    values_.packed_float(made.value);
    yes_.packed(made.yes);
    no_.packed(made.no);
    missing_.packed(made.missing_is_yes ? 1 : 0);
  }

  void add_leaf(index_t number, int node) {
    add_node(number, node, {"LEAF"});
    const tree_view tree = state_.trees.view()[number];
    const auto add = [&](int target, double value) {
      leaf_trees_.packed(number);
      leaf_nodes_.packed(node);
      targets_.packed(target);
      weights_.packed_float(value * state_.trees.weights[number] * unit_);
    };
    if (state_.labels.empty() || state_.link != link_function::mean) {
      add(state_.tree_classes.empty() ? 0 : state_.tree_classes[number], tree.branches[node].value());
    } else {
      tree.for_each_share(node, add);
    }
  }

  const model_state& state_;
  double unit_;
  message trees_, nodes_, features_, modes_, values_, yes_, no_, missing_;
  message leaf_trees_, leaf_nodes_, targets_, weights_;
};

inline const char* operator_for(link_function link) {
  if (link == link_function::softmax) return "Softmax";
  if (link == link_function::logistic) return "Sigmoid";
  return link == link_function::exponential ? "Exp" : "Identity";
}

inline void add_labels(message& graph, const model_state& state) {
  const element type = state.label_names.empty() ? integers : strings;
  message classes = message{}.integer(1, std::ssize(state.labels)).integer(2, type).text(8, "classes");
  for (const std::string& name : state.label_names) classes.text(6, name);
  for (const index_t label : type == integers ? state.labels : std::vector<index_t>{})
    classes.integer(7, label);
  graph.part(5, classes)
      .part(1, operation("ArgMax", "sums", "best")
                   .part(5, int_attribute("axis", 1))
                   .part(5, int_attribute("keepdims", 0)))
      .part(1, operation("Gather", "classes", "label").text(1, "best"))
      .part(12, value_info("label", type, -1));
}

}  // namespace detail::onnx

GPUML_API void save_onnx(const model& saved, const std::string& path) {
  using namespace detail::onnx;
  detail::require(saved.tree_count() > 0, "the model has no trees");
  const detail::model_state& state = detail::access::state(saved);
  const char* result = saved.is_regression() ? "value" : "probabilities";
  message graph;
  graph.text(2, "forest")
      .part(11, value_info("X", floats, state.feature_count))
      .part(1, ensemble_writer{state}.node("sums"))
      .part(1, operation(operator_for(state.link), "sums", result));
  if (!saved.is_regression()) add_labels(graph, state);
  graph.part(12, value_info(result, floats, detail::greater<index_t>(std::ssize(state.labels), 1)));

  message whole;
  whole.integer(1, 8)
      .text(2, "gpuml")
      .part(7, graph)
      .part(8, message{}.text(1, "").integer(2, 15))
      .part(8, message{}.text(1, "ai.onnx.ml").integer(2, 3));
  detail::require(whole.bytes().size() < 2_GiB, "the forest's ", saved.node_count(),
                  " nodes pass ONNX's limit of 2 GiB; use Treelite's file, or smaller trees");
  io::output_file file{path};
  file.write(whole.bytes());
  file.commit();
}

}  // namespace gpuml::forest
