// Reads a Treelite checkpoint as a forest.
#pragma once

#include <gpuml/forest/detail/exchange/treelite_format.hpp>
#include <gpuml/forest/detail/model_checks.hpp>
#include <gpuml/forest/exchange.hpp>
#include <gpuml/io/detail/file.hpp>
#include <gpuml/io/detail/numbers.hpp>

#include <cmath>
#include <map>
#include <set>

namespace gpuml::forest {
namespace detail::treelite {

/// It reads a long array a piece at a time, so a false length costs no more memory than the file has bytes.
class field_reader {
 public:
  explicit field_reader(const std::string& path) : file_(path) {}

  template <class... Fields>
  void operator()(Fields&&... fields) {
    (get(fields), ...);
  }

  template <class... Parts>
  void expect(bool holds, const Parts&... otherwise) const {
    if (!holds) throw parse_error{file_.path(), concat(otherwise...)};
  }

  void expect_sound(bool holds, const char* otherwise) const {
    if (!holds) expect(false, "the Treelite file is damaged: ", otherwise);
  }

  void expect_end() {
    char extra = 0;
    expect_sound(file_.read(&extra, 1) == 0, "it has bytes left over");
  }

 private:
  void read(void* to, index_t bytes) {
    expect_sound(file_.read(static_cast<char*>(to), bytes) == bytes, "it is cut short");
  }

  template <class T>
  void get(T& value) {
    read(&value, sizeof(T));
  }

  template <class T>
  void get(std::vector<T>& values) {
    std::uint64_t count = 0;
    get(count);
    get_elements(values, count);
  }

  template <class T>
  void get_elements(std::vector<T>& values, std::uint64_t count) {
    values.clear();
    while (values.size() < count) {
      const std::size_t held = values.size();
      values.resize(lesser<std::uint64_t>(count, 2 * held + 65536));
      read(values.data() + held, (values.size() - held) * sizeof(T));
    }
  }

  void get(extension& /*unused*/) {
    int count = 0;
    for (get(count); count > 0; --count) {
      std::vector<char> bytes;
      std::uint64_t element_bytes = 0;
      std::uint64_t elements = 0;
      (*this)(bytes, element_bytes, elements);  // its name comes first
      get_elements(bytes, element_bytes * elements);
    }
  }

  io::detail::input_file file_;
};

/// The highest float for which `value <= threshold` holds, or with `strict`, `value < threshold`.
inline float highest_passing(double threshold, bool strict) {
  auto rounded = static_cast<float>(std::clamp<double>(threshold, -largest_float, largest_float));
  if (rounded > threshold || (strict && rounded == threshold)) rounded = std::nextafter(rounded, -HUGE_VALF);
  return rounded < 0 ? lesser(rounded, -0x1p-126F) : rounded;  // some builds take subnormals for 0
}

/// Adds one of the file's trees to a model, in gpuml's order.
template <class Real>
class tree_importer {
 public:
  tree_importer(const field_reader& file, const tree<Real>& source, int width, model_state& state)
      : file_(file), source_(source), width_(width), state_(state) {
    const auto& s = source;
    for (const std::size_t size :
         {s.types.size(), s.left.size(), s.right.size(), s.features.size(), s.missing_goes_left.size(),
          s.values.size(), s.thresholds.size(), s.comparisons.size(), s.list_goes_right.size(),
          s.vector_begins.size(), s.vector_ends.size(), s.level_begins.size(), s.level_ends.size()})
      file.expect_sound(s.nodes > 0 && size == static_cast<std::size_t>(s.nodes),
                        "a tree's arrays disagree in size");
  }

  /// Leaves hold element `column` of their vectors, or their scalars, or with `as_shares` the whole vectors.
  void add(double weight, int column, bool as_shares, std::set<index_t>& categorical) {
    features_.clear();
    branches_.clear();
    shares_.clear();
    leaf_total_ = as_shares ? 0 : 1;
    std::vector<bool> seen(source_.nodes);
    // Each entry is a node of the file, and the split whose other child it is.
    for (std::vector<std::pair<int, int>> waiting{{0, -1}}; !waiting.empty();) {
      const auto [node, parent] = waiting.back();
      waiting.pop_back();
      file_.expect_sound(node >= 0 && node < source_.nodes && !seen[node], "its nodes do not make a tree");
      seen[node] = true;
      const auto place = static_cast<int>(features_.size());
      if (parent >= 0) branches_[parent].link |= place;
      if (source_.types[node] == node_type::leaf) {
        as_shares ? add_shares(node) : add_value(node, column);
        continue;
      }
      if (source_.types[node] == node_type::category) categorical.insert(source_.features[node]);
      const bool zero_goes_left = add_split(node);
      waiting.emplace_back(zero_goes_left ? source_.right[node] : source_.left[node], place);
      waiting.emplace_back(zero_goes_left ? source_.left[node] : source_.right[node], -1);
    }
    tree_arrays& trees = state_.trees;
    append(trees.features, features_);
    append(trees.branches, branches_);
    append(trees.shares, shares_);
    trees.starts.push_back({trees.features.size(), trees.shares.size()});
    trees.weights.push_back(weight * leaf_total_);
  }

 private:
  template <class T>
  static void append(host_array<T>& whole, const std::vector<T>& part) {
    whole.resize(whole.size() + std::ssize(part));
    std::ranges::copy(part, whole.data() + whole.size() - part.size());
  }

  [[nodiscard]] const Real* vector_of(int node) const {
    const std::uint64_t end = source_.vector_ends[node];
    file_.expect_sound(end <= source_.vectors.size() && end >= static_cast<unsigned>(width_) &&
                           end - width_ == source_.vector_begins[node],
                       "a leaf's vector has the wrong length");
    return source_.vectors.data() + end - width_;
  }

  void add_value(int node, int column) {
    features_.push_back(-1);
    branches_.push_back(
        bit_cast<branch>(double{column >= 0 ? vector_of(node)[column] : source_.values[node]}));
  }

  /// A tree's weight may be in its leaves, which then all sum to it.
  void add_shares(int node) {
    const Real* parts = vector_of(node);
    double total = 0;
    for (int label = 0; label < width_; ++label) total += parts[label] >= 0 ? parts[label] : not_a_number();
    leaf_total_ = leaf_total_ > 0 ? leaf_total_ : total;
    file_.expect(total > 0 && math::abs(total / leaf_total_ - 1) < 1e-4,
                 "its leaves are neither margins nor probabilities");
    const auto first = static_cast<int>(shares_.size());
    for (int label = 0; label < width_; ++label) {
      if (parts[label] > 0) shares_.push_back({label, static_cast<float>(parts[label] / total)});
    }
    const int count = static_cast<int>(shares_.size()) - first;
    if (count == 1) shares_.pop_back();
    features_.push_back(-count);
    branches_.push_back(
        {static_cast<std::uint32_t>(std::max_element(parts, parts + width_) - parts), count > 1 ? first : 0});
  }

  /// Returns whether 0 goes left.
  bool add_split(int node) {
    file_.expect_sound(source_.features[node] >= 0, "a split has no feature");
    branch fork{};
    bool zero_goes_left = false;
    if (source_.types[node] == node_type::category) {
      fork = {add_set(node), static_cast<int>(branch::by_level)};
      zero_goes_left = fork.holds(0, shares_.data()) != (source_.list_goes_right[node] != 0);
    } else {
      const comparison test = source_.comparisons[node];
      file_.expect(test >= comparison::less && test <= comparison::greater_equal &&
                       !std::isnan(source_.thresholds[node]),
                   "it has a test that is not of a number against a threshold, or of a level against a set");
      const float threshold = highest_passing(source_.thresholds[node],
                                              test == comparison::less || test == comparison::greater_equal);
      fork.word = bit_cast<std::uint32_t>(threshold);
      zero_goes_left = (0 <= threshold) == (test <= comparison::less_equal);
    }
    if (zero_goes_left != (source_.missing_goes_left[node] != 0))
      fork.link |= static_cast<int>(branch::missing_goes_away);
    features_.push_back(source_.features[node]);
    branches_.push_back(fork);
    return zero_goes_left;
  }

  std::uint32_t add_set(int node) {
    file_.expect_sound(source_.level_begins[node] <= source_.level_ends[node] &&
                           source_.level_ends[node] <= source_.levels.size(),
                       "a set of levels lies outside its array");
    std::map<int, std::uint32_t> words;
    std::uint32_t highest = 0;
    for (std::uint64_t i = source_.level_begins[node]; i < source_.level_ends[node]; ++i) {
      const std::uint32_t level = source_.levels[i];
      file_.expect(level < max_levels, "it has a level of 2^24 or more, which a float cannot hold");
      words[static_cast<int>(level / 32)] |= 1U << level % 32;
      highest = greater(highest, level);
    }
    if (highest < branch::inline_levels) return words[0];
    const auto start = static_cast<std::uint32_t>(shares_.size());
    shares_.push_back(bit_cast<share>(level_word{static_cast<int>(words.size()), 0}));
    for (const auto& [number, bits] : words) shares_.push_back(bit_cast<share>(level_word{number, bits}));
    return branch::stored_set | start;
  }

  const field_reader& file_;
  const tree<Real>& source_;
  int width_;
  model_state& state_;
  double leaf_total_ = 0;
  std::vector<int> features_;
  std::vector<branch> branches_;
  std::vector<share> shares_;
};

class importer {
 public:
  importer(const std::string& path, model_state& state) : file_(path), state_(state) {
    head_.transfer_version(file_);
    file_.expect(head_.major == 4, "this is not a Treelite checkpoint of version 4");
    head_.transfer_rest(file_);
    check_header();
    choose_link();
    head_.leaf_type == real_type::f32 ? read_trees<float>() : read_trees<double>();
    file_.expect_end();
    const char* fault = fault_in(state);
    file_.expect_sound(fault == nullptr, fault);
  }

 private:
  [[nodiscard]] int width() const { return head_.classes[0]; }

  void check_header() const {
    const header& h = head_;
    file_.expect(h.targets == 1, "it has ", h.targets, " targets, and a gpuml forest has one");
    file_.expect_sound(
        h.threshold_type == h.leaf_type && (h.leaf_type == real_type::f32 || h.leaf_type == real_type::f64),
        "its types are unknown");
    file_.expect_sound(h.classes.size() == 1 && width() >= 1 && std::ssize(h.base_scores) == width() &&
                           h.trees > 0 && h.tree_classes.size() == h.trees,
                       "its header's arrays disagree in size");
    file_.expect_sound(
        std::ranges::all_of(h.tree_classes, [&](int label) { return label >= -1 && label < width(); }),
        "a tree's class is out of range");
  }

  void choose_link() {
    const std::string name{head_.postprocessor.begin(), head_.postprocessor.end()};
    const bool is_identity = name == "identity" || name == "identity_multiclass";
    const bool is_logistic = name == "sigmoid" || name == "multiclass_ova";
    const bool has_shares = is_identity && head_.task == task_type::multi_class && head_.averages != 0 &&
                            std::ranges::count(head_.tree_classes, -1) == std::ssize(head_.tree_classes) &&
                            std::ranges::count(head_.base_scores, 0.) == width();
    file_.expect(has_shares || is_logistic ||
                     (width() == 1 ? is_identity || name == "exponential" : name == "softmax"),
                 "its postprocessor, ", io::detail::in_quotes(name),
                 ", is none that gpuml has for such a model");
    is_binary_ = is_logistic && width() == 1 && head_.task == task_type::binary;
    slope_ = is_logistic ? head_.sigmoid_alpha : 1;
    state_.feature_count = head_.features;
    state_.takes_missing = true;
    const int classes = is_binary_ ? 2 : (has_shares || width() > 1 ? width() : 0);
    for (int label = 0; label < classes; ++label) state_.labels.push_back(label);
    if (has_shares) return;
    state_.link = is_identity ? link_function::identity : link_function::exponential;
    if (is_logistic) state_.link = link_function::logistic;
    if (is_binary_ || name == "softmax") state_.link = link_function::softmax;
    state_.base_margins.resize(is_binary_ ? 1 : 0);
    for (const double score : head_.base_scores) state_.base_margins.push_back(slope_ * score);
  }

  template <class Real>
  void read_trees() {
    // A class's mean is over its own trees, and those that have every class.
    std::map<int, double> counts;
    for (const int label : head_.tree_classes) ++counts[label];
    std::set<index_t> categorical;
    tree<Real> source;
    for (const int own : head_.tree_classes) {
      source.transfer(file_);
      tree_importer<Real> each{file_, source, width(), state_};
      if (state_.link == link_function::mean) {
        each.add(1, -1, true, categorical);
        continue;
      }
      for (int label = greater(own, 0); label < (own < 0 ? width() : own + 1); ++label) {
        each.add(slope_ / (head_.averages != 0 ? counts[label] + counts[-1] : 1), own < 0 ? label : -1, false,
                 categorical);
        if (!state_.labels.empty()) state_.tree_classes.push_back(is_binary_ ? 1 : label);
      }
    }
    state_.categorical.assign(categorical.begin(), categorical.end());
  }

  field_reader file_;
  model_state& state_;
  header head_;
  bool is_binary_ = false;
  double slope_ = 1;
};

}  // namespace detail::treelite

GPUML_API model load_treelite(const std::string& path) {
  model loaded;
  const detail::treelite::importer reading{path, detail::access::state(loaded)};
  return loaded;
}

}  // namespace gpuml::forest
