// The predictor's member functions: the upload, argument checks, and the hand-over to `for_each_chunk`.
#pragma once

#include <gpuml/chunked/detail/array_bundle.hpp>
#include <gpuml/chunked/detail/checked_output.hpp>
#include <gpuml/forest/detail/tuning.hpp>
#include <gpuml/forest/predictor.hpp>

namespace gpuml::forest::detail {

inline double vote_scale(const model_state& state) {
  const tree_arrays& trees = state.trees;
  const bool has_margins = state.link != link_function::mean;
  if (has_margins && state.labels.empty()) return 1;
  double total = has_margins ? 0x1p-64 : 0;
  for (index_t tree = 0; tree < std::ssize(trees.weights); ++tree) {
    double largest = has_margins ? 0 : 1;
    for (index_t node = trees.starts[tree].node; has_margins && node < trees.starts[tree + 1].node; ++node)
      largest = greater(largest, trees.features[node] < 0 ? math::abs(trees.branches[node].value()) : 0);
    total += trees.weights[tree] * largest;
  }
  return (state.labels.empty() ? 1 : 0x1p62) / total;
}

/// It points to the host's arrays.
inline resident_forest host_forest(const model_state& state) {
  return {.trees = state.trees.view(),
          .labels = state.labels.data(),
          .base_margins = state.base_margins.data(),
          .tree_classes = state.tree_classes.data(),
          .tree_count = std::ssize(state.trees.weights),
          .feature_count = state.feature_count,
          .classes = static_cast<int>(state.labels.size()),
          .link = state.link,
          .takes_missing = state.takes_missing,
          .scale = vote_scale(state)};
}

inline tile_shape tiles_for(const device_properties& card, const resident_forest& host) {
  int deepest = 0;
  for (index_t tree = 0; tree < host.tree_count && deepest < tuning::top_depth; ++tree)
    deepest = greater(deepest, depth_of(host.trees[tree], tuning::top_depth));
  return tile_shape::for_card(card, host.feature_count, deepest);
}

}  // namespace gpuml::forest::detail

namespace gpuml::forest::inline GPUML_ABI {

template <executor Executor, class Layout>
predictor<Executor, Layout>::predictor(const Executor& executor, const model& trained)
    : predictor::predictor_calls(trained),
      executor_(executor),
      first_index_(detail::access::state(trained).first_index) {
  const detail::trace_range<Executor> range{"gpuml::forest::predictor"};
  detail::require(trained.tree_count() > 0, "the model has no trees");
  const detail::model_state& state = detail::access::state(trained);
  const detail::tree_arrays& trees = state.trees;
  model_ = detail::host_forest(state);
  detail::array_bundle arrays;
  arrays.add(trees.starts, model_.trees.starts);
  arrays.add(trees.weights, model_.trees.weights);
  arrays.add(trees.features, model_.trees.features);
  arrays.add(trees.branches, model_.trees.branches);
  arrays.add(trees.shares, model_.trees.shares);
  arrays.add(state.labels, model_.labels);
  arrays.add(state.base_margins, model_.base_margins);
  arrays.add(state.tree_classes, model_.tree_classes);

  std::vector<detail::top_entry> tops;
  if (launcher_type::is_gpu && (detail::facts_of<rows_layout>.dense || detail::facts_of<rows_layout>.bits))
    tiles_ = detail::tiles_for(launcher_type{executor}.properties(), model_);
  if (tiles_.threads > 0) tops = detail::tops_of(model_, tiles_);
  const bool goes_on = std::ranges::count(tops, detail::top_entry::goes_on, &detail::top_entry::second) > 0;
  // These only add speed, so they must leave the chunks some room.
  const index_t least = arrays.bytes() + detail::footprint<detail::counter>(model_.votes_per_row());
  const index_t wanted = least + 2 * detail::footprint<detail::top_entry>(std::ssize(tops)) +
                         detail::footprint<detail::compact_node>(goes_on ? trained.node_count() : 0);
  const detail::reservation with_one_row{detail::state_of(executor), least, wanted};
  detail::host_array<detail::compact_node> nodes;
  if (!tops.empty() && with_one_row.bytes() >= wanted) {
    if (goes_on) nodes = detail::compact_nodes_of(detail::state_of(executor).threads(), model_);
    arrays.add(tops, tops_);
    arrays.add(nodes, compact_nodes_);
  }
  memory_ = std::make_shared<buffer<std::byte>>(arrays.upload(executor));

  for (const index_t label : trained.labels()) {
    labels_fit_int_ &= static_cast<int>(label) == label;
    labels_fit_float_ &= static_cast<double>(static_cast<float>(label)) == static_cast<double>(label);
  }
  for (index_t tree = 1; !launcher_type::is_gpu && tree < trained.tree_count(); ++tree) {
    if (trees.starts[tree].node - trees.starts[sweeps_.back()].node > detail::tuning::cpu_cached_nodes)
      sweeps_.push_back(tree);
  }
  sweeps_.push_back(trained.tree_count());
}

template <executor Executor, class Layout>
chunked::options predictor<Executor, Layout>::pass() const {
  namespace tuning = detail::tuning;
  constexpr index_t bytes = launcher_type::is_gpu ? tuning::gpu_vote_bytes : tuning::cpu_vote_bytes;
  constexpr index_t least_votes = launcher_type::is_gpu ? tuning::gpu_least_votes : tuning::cpu_least_votes;
  const index_t votes = model_.votes_per_row();
  return {.scratch_bytes = [votes](index_t count) { return count * votes * sizeof(detail::counter); },
          .max_rows = detail::ceil_div(bytes, 8 * detail::greater(votes, least_votes))};
}

template <executor Executor, class Layout>
chunked::options predictor<Executor, Layout>::checked_pass(const matrix_view& rows,
                                                           const outputs& out) const {
  using detail::integers;
  using detail::require;
  require(rows.layout == layout::csr || rows.rows == 0 || rows.columns == model_.feature_count, "rows have ",
          rows.columns, " features, but the model has ", model_.feature_count);
  require(!out.probabilities.wanted || model_.classes > 0, "a regression model has no class probabilities");
  require(!out.labels.wanted || out.labels.type != element_type::f32 || labels_fit_float_,
          "labels: float cannot hold this model's labels exactly");
  const integers for_classes = labels_fit_int_ ? integers::any : integers::wide;
  constexpr bool is_gpu = launcher_type::is_gpu;
  chunked::options checked = pass();
  checked.outputs = {detail::checked_output(out.labels, rows.rows, 1, "labels",
                                            model_.classes > 0 ? for_classes : integers::none, is_gpu),
                     detail::checked_output(out.probabilities, rows.rows, model_.classes, "probabilities",
                                            integers::none, is_gpu),
                     detail::checked_status(out.status, rows.rows)};
  return checked;
}

template <executor Executor, class Layout>
void predictor<Executor, Layout>::cast(const launcher_type& launcher, const matrix_view& chunk,
                                       index_t all_rows, detail::counter* votes) const {
  constexpr detail::layout_facts facts = detail::facts_of<rows_layout>;
  const detail::typed_matrix<rows_layout> rows{chunk};
  // The whole call's rows decide, so that the budget cannot change the order of a regressor's sum.
  if constexpr (launcher_type::is_gpu && (facts.dense || facts.bits)) {
    if (tops_ != nullptr && rows.layout != layout::csr && all_rows >= detail::tuning::least_tiled_rows)
      return launch_tiles(
          launcher, detail::cast_tile_votes<rows_layout>{model_, tiles_, tops_, compact_nodes_, rows, votes});
  }
  for (std::size_t sweep = 1; sweep < sweeps_.size(); ++sweep) {
    const index_t first = sweeps_[sweep - 1];
    const index_t last = sweeps_[sweep];
    if constexpr (facts.csr) {
      if (rows.layout == layout::csr)
        launcher.for_each_lane_group(
            rows.rows, detail::warp_size * (last - first),
            detail::cast_votes<rows_layout, true>{model_, rows, detail::column_shift(rows, first_index_),
                                                  first, last, votes});
    }
    if constexpr (facts.dense || facts.bits) {
      if (rows.layout != layout::csr)
        launcher.for_each_lane_group(
            rows.rows, last - first,
            detail::cast_votes<rows_layout, false>{model_, rows, 0, first, last, votes});
    }
  }
}

template <executor Executor, class Layout>
void predictor<Executor, Layout>::run_chunk(const launcher_type& launcher, const chunked::chunk& piece,
                                            index_t all_rows, const outputs& out) const {
  const detail::typed_matrix<rows_layout> rows{piece.rows};
  auto* votes = reinterpret_cast<detail::counter*>(piece.scratch);
  launcher.zero(votes, sizeof(detail::counter) * rows.rows * model_.votes_per_row());
  cast(launcher, piece.rows, all_rows, votes);
  // A lane checks several features, so that short rows do not take a warp each.
  launcher.for_each_lane_group(rows.rows, detail::greater<index_t>(rows.columns / 8, model_.classes),
                               detail::count_votes<rows_layout>{model_,
                                                                rows,
                                                                votes,
                                                                {piece.outputs[0], out.labels.type},
                                                                {piece.outputs[1], out.probabilities.type},
                                                                piece.output<row_status>(2),
                                                                piece.faults});
}

template <executor Executor, class Layout>
void predictor<Executor, Layout>::run(const matrix_view& rows, const outputs& out,
                                      const progress_callback& progress) const {
  const detail::trace_range<Executor> range{"gpuml::forest::predictor::predict"};
  chunked::options how = checked_pass(rows, out);
  how.progress = progress;
  const launcher_type launcher{executor_};
  chunked::for_each_chunk(
      executor_, rows, [&](const chunked::chunk& piece) { run_chunk(launcher, piece, rows.rows, out); }, how);
}

template <executor Executor, class Layout>
workspace predictor<Executor, Layout>::reserve(index_t rows) const {
  return detail::reserve_workspace(executor_, rows, pass(), memory_);
}

template <executor Executor, class Layout>
void predictor<Executor, Layout>::run_async(const matrix_view& rows, const outputs& out, workspace& scratch,
                                            CUstream_st* stream) const {
  const detail::trace_range<Executor> range{"gpuml::forest::predictor::predict_async"};
  const launcher_type launcher{executor_, stream};
  detail::for_each_chunk_async(
      executor_, rows, [&](const chunked::chunk& piece) { run_chunk(launcher, piece, rows.rows, out); },
      checked_pass(rows, out), scratch, memory_.get());
}

}  // namespace gpuml::forest::inline GPUML_ABI
