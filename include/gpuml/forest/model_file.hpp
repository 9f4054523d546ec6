// Forest model files. docs/files.md gives the format.
#pragma once

#include <gpuml/forest/detail/model_checks.hpp>
#include <gpuml/io/detail/container.hpp>

namespace gpuml::forest {
namespace detail {

inline constexpr io::detail::container_kind file_kind{"frst", "forest model", 2};

inline bool needs_version_2(const model_state& state) {
  return state.takes_missing || state.link != link_function::mean || !state.label_column.empty();
}

inline void write_version_2(io::detail::container_writer& file, const model_state& state) {
  file.number(index_t{state.takes_missing ? 1 : 0});
  file.array(state.categorical);
  for (std::size_t i = 0; i < state.categorical.size(); ++i)
    file.texts(state.level_names.empty() ? std::vector<std::string>{} : state.level_names[i]);
  file.array(state.label_column);
  file.number(static_cast<index_t>(state.link));
  file.array(state.base_margins);
  file.array(state.tree_classes);
}

inline void read_version_2(io::detail::container_reader& file, model_state& state) {
  state.takes_missing = file.number<index_t>() != 0;
  state.categorical = file.array<index_t>();
  for (std::size_t i = 0; i < state.categorical.size(); ++i) state.level_names.push_back(file.texts());
  const std::vector<char> name = file.array<char>();
  state.label_column.assign(name.begin(), name.end());
  const auto link = file.number<index_t>();
  file.expect(link >= 0 && link <= static_cast<index_t>(link_function::softmax),
              "its link function is unknown");
  state.link = static_cast<link_function>(link);
  state.base_margins = file.array<double>();
  state.tree_classes = file.array<int>();
}

}  // namespace detail

/// Writes a model file, in the oldest version that can hold it. A failed or killed write leaves the old file
/// whole.
inline void save(const model& saved, const std::string& path) {
  detail::require(saved.tree_count() > 0, "the model has no trees");
  const detail::model_state& state = detail::access::state(saved);
  io::detail::container_kind kind = detail::file_kind;
  kind.version = needs_version_2(state) ? 2 : 1;
  io::detail::container_writer file{path, kind};
  file.number(state.feature_count);
  file.number(index_t{state.first_index});
  file.array(state.labels);
  file.texts(state.label_names);
  file.texts(state.feature_names);
  file.array(state.split_features);
  file.array(state.importances);
  file.array(state.trees.starts);
  file.array(state.trees.weights);
  file.array(state.trees.features);
  file.array(state.trees.branches);
  file.array(state.trees.shares);
  if (kind.version >= 2) write_version_2(file, state);
  file.commit();
}

/// Reads a model file. Throws `parse_error` if it is damaged.
inline model load(const std::string& path) {
  using detail::host_array;
  io::detail::container_reader file{path, detail::file_kind};
  model loaded;
  detail::model_state& state = detail::access::state(loaded);
  state.feature_count = file.number<index_t>();
  const auto first_index = file.number<index_t>();
  file.expect(first_index == 0 || first_index == 1, "its first index is neither 0 nor 1");
  state.first_index = static_cast<int>(first_index);
  state.labels = file.array<index_t>();
  state.label_names = file.texts();
  state.feature_names = file.texts();
  state.split_features = file.array<int>();
  state.importances = file.array<double>();
  state.trees.starts = file.array<detail::tree_start>();
  state.trees.weights = file.array<double>();
  state.trees.features = file.array<int, host_array<int>>();
  state.trees.branches = file.array<detail::branch, host_array<detail::branch>>();
  state.trees.shares = file.array<detail::share, host_array<detail::share>>();
  if (file.version() >= 2) read_version_2(file, state);
  file.expect_end();
  const char* fault = detail::fault_in(state);
  file.expect(fault == nullptr, fault);
  return loaded;
}

}  // namespace gpuml::forest
