// The predictor's member functions: the upload, argument checks, and the hand-over to the pipeline.
#pragma once

#include <gpuml/chunked/array_bundle.hpp>
#include <gpuml/chunked/checked_output.hpp>
#include <gpuml/core/detail/cpu_queue.hpp>
#include <gpuml/forest/predictor.hpp>

namespace gpuml::forest::inline GPUML_ABI {

template <executor Executor>
predictor<Executor>::predictor(const Executor& executor, const model& trained)
    : predictor::predictor_calls(trained),
      executor_(executor),
      feature_count_(trained.feature_count()),
      first_index_(detail::access::state(trained).first_index),
      labels_fit_int_(!trained.is_regression()) {
  detail::require(trained.tree_count() > 0, "the model has no trees");
  const detail::tree_arrays& trees = detail::access::state(trained).trees;
  detail::array_bundle arrays;
  arrays.add(trees.starts, model_.trees.starts);
  arrays.add(trees.weights, model_.trees.weights);
  arrays.add(trees.features, model_.trees.features);
  arrays.add(trees.branches, model_.trees.branches);
  arrays.add(trees.shares, model_.trees.shares);
  arrays.add(trained.labels(), model_.labels);
  model_.classes = static_cast<int>(trained.labels().size());
  detail::state_of(executor).require_room(arrays.bytes() +
                                          detail::footprint<detail::counter>(model_.votes_per_row()));
  memory_ = std::make_shared<buffer<std::byte>>(arrays.upload(executor));

  double total = 0;
  for (const double weight : trees.weights) total += weight;
  model_.scale = (trained.is_regression() ? 1 : 0x1p62) / total;
  for (const index_t label : trained.labels()) {
    labels_fit_int_ &= static_cast<int>(label) == label;
    labels_fit_float_ &= static_cast<double>(static_cast<float>(label)) == static_cast<double>(label);
  }
  // A CPU takes a chunk through as many trees at a time as stay in its cache.
  constexpr index_t cached_nodes = 65536;
  for (index_t tree = 1; !detail::queue_t<Executor>::is_gpu && tree < trained.tree_count(); ++tree) {
    if (trees.starts[tree].node - trees.starts[passes_.back()].node > cached_nodes) passes_.push_back(tree);
  }
  passes_.push_back(trained.tree_count());
}

template <executor Executor>
gpuml::detail::row_job predictor<Executor>::checked_job(const matrix_view& rows, const outputs& out) const {
  using detail::require;
  constexpr bool is_gpu = detail::queue_t<Executor>::is_gpu;
  require(rows.layout == layout::csr || rows.rows == 0 || rows.columns == feature_count_, "rows have ",
          rows.columns, " features, but the model has ", feature_count_);
  require(!out.probabilities.wanted || model_.classes > 0, "a regression model has no class probabilities");
  require(!out.labels.wanted || out.labels.type != element_type::f32 || labels_fit_float_,
          "labels: float cannot hold this model's labels exactly");
  const index_t votes = model_.votes_per_row();
  return {
      .rows = rows,
      .outputs = {detail::checked_output(out.labels, rows.rows, 1, "labels", labels_fit_int_, is_gpu),
                  detail::checked_output(out.probabilities, rows.rows, model_.classes, "probabilities", false,
                                         is_gpu),
                  detail::checked_status(out.status, rows.rows)},
      .preferred_rows =
          detail::ceil_div(is_gpu ? 64_MiB : 8_MiB, 8 * detail::greater<index_t>(votes, is_gpu ? 8 : 64)),
      .scratch_bytes = [votes](index_t count) { return detail::footprint<detail::counter>(count * votes); }};
}

template <executor Executor>
void predictor<Executor>::predict_chunk(const gpuml::detail::chunk& piece, const outputs& out,
                                        gpuml::detail::counter* fault) const {
  const detail::queue_t<Executor> queue{executor_};
  const matrix_view& rows = piece.rows;
  auto* votes = reinterpret_cast<detail::counter*>(piece.scratch);
  queue.zero(votes, sizeof(detail::counter) * rows.rows * model_.votes_per_row());
  const int shift = detail::column_shift(rows, first_index_);
  for (std::size_t pass = 1; pass < passes_.size(); ++pass) {
    const index_t first = passes_[pass - 1];
    const index_t last = passes_[pass];
    if (rows.layout == layout::csr) {
      queue.for_each_group(rows.rows, detail::warp_size * (last - first),
                           detail::cast_votes<true>{model_, rows, shift, first, last, votes});
    } else {
      queue.for_each_group(rows.rows, last - first,
                           detail::cast_votes<false>{model_, rows, 0, first, last, votes});
    }
  }
  queue.for_each_group(rows.rows, detail::greater<index_t>(rows.columns, model_.classes),
                       detail::count_votes{model_,
                                           rows,
                                           votes,
                                           {piece.outputs[0], out.labels.type},
                                           {piece.outputs[1], out.probabilities.type},
                                           static_cast<row_status*>(piece.outputs[2]),
                                           fault,
                                           piece.first});
}

template <executor Executor>
void predictor<Executor>::predict(const matrix_view& rows, const outputs& out,
                                  const progress_callback& progress) const {
  const detail::row_job job = checked_job(rows, out);
  detail::pipeline<Executor> pipeline{executor_};
  pipeline.run(
      job, [&](const detail::chunk& piece) { predict_chunk(piece, out, pipeline.flag()); }, progress);
  detail::first_fault::throw_if_set(*pipeline.flag());
}

}  // namespace gpuml::forest::inline GPUML_ABI
