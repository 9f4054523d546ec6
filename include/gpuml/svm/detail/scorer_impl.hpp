// The scorer's member functions: argument checks, and the hand-over to the pipeline.
#pragma once

#include <gpuml/chunked/checked_output.hpp>
#include <gpuml/svm/scorer.hpp>

namespace gpuml::svm::inline GPUML_ABI {

template <executor Executor, class Kernel>
scorer<Executor, Kernel>::scorer(const Executor& executor, const basic_model<Kernel>& model,
                                 const scorer_options& options)
    : scorer::scorer_calls(model),
      model_(std::make_shared<detail::prepared_model<Executor, Kernel>>(executor, model, options.precision)),
      kernel_columns_(detail::is_precomputed(model.kernel) ? model.feature_count() : 0) {
  for (const int label : model.labels)
    labels_fit_float_ &= static_cast<double>(static_cast<float>(label)) == label;
}

template <executor Executor, class Kernel>
detail::row_job scorer<Executor, Kernel>::job_for(const matrix_view& rows, int units) const {
  // Scratch past this size gains nothing, which is why memory does not grow with the rows.
  constexpr std::size_t useful_bytes = queue_type::is_gpu ? 128_MiB : 16_MiB;
  const detail::batch_scorer<Kernel>* batches = &model_->scorer();
  const index_t row_bytes =
      sizeof(detail::unit) * units + 16 +
      sizeof(double) * (index_t{batches->model.table.groups} * batches->model.table.columns +
                        decision_scratch(batches->model.rule));
  return {.rows = rows,
          .preferred_rows =
              detail::round_up(detail::ceil_div(useful_bytes, row_bytes), row_bytes > 65536 ? 32 : 256),
          .scratch_bytes = [batches, units](index_t count) { return batches->scratch_bytes(count, units); }};
}

template <executor Executor, class Kernel>
detail::row_job scorer<Executor, Kernel>::checked_job(const matrix_view& rows, const outputs& out) const {
  using detail::require;
  const bool regression = is_regression(model_->scorer().model.rule.type);
  require(!out.probabilities.wanted || this->probability_count_ > 0, "this model has no class probabilities");
  require(!out.labels.wanted || out.labels.type != element_type::f32 || labels_fit_float_,
          "labels: float cannot hold this model's labels exactly");
  const index_t columns = rows.columns + detail::column_shift(rows, model_->scorer().first_index);
  require(rows.rows == 0 || kernel_columns_ == 0 || columns >= kernel_columns_, "rows have ", columns,
          " precomputed kernel values, but the model needs ", kernel_columns_);

  detail::row_job job = job_for(rows, path_for(out).format.units);
  constexpr bool is_gpu = queue_type::is_gpu;
  job.outputs = {detail::checked_output(out.labels, rows.rows, 1, "labels", !regression, is_gpu),
                 detail::checked_output(out.decision_values, rows.rows, this->decision_count_,
                                        "decision_values", false, is_gpu),
                 detail::checked_output(out.probabilities, rows.rows, this->probability_count_,
                                        "probabilities", false, is_gpu),
                 detail::checked_status(out.status, rows.rows)};
  return job;
}

template <executor Executor, class Kernel>
void scorer<Executor, Kernel>::score_chunk(const queue_type& queue, const detail::chunk& piece,
                                           const outputs& out, const detail::packed_model& path,
                                           detail::counter* fault) const {
  const detail::batch_scorer<Kernel>& batches = model_->scorer();
  const detail::batch_outputs targets{.labels = {piece.outputs[0], out.labels.type},
                                      .decisions = {piece.outputs[1], out.decision_values.type},
                                      .probabilities = {piece.outputs[2], out.probabilities.type},
                                      .status = static_cast<row_status*>(piece.outputs[3]),
                                      .fault = fault,
                                      .first_row = piece.first};
  detail::arena space{piece.scratch};
  batches.score(queue, batches.is_small(queue, piece.rows.rows) ? nullptr : &path, piece.rows, targets,
                batches.take_scratch(space, piece.scratch_rows, path.format.units));
}

template <executor Executor, class Kernel>
void scorer<Executor, Kernel>::predict(const matrix_view& rows, const outputs& out,
                                       const progress_callback& progress) const {
  const detail::row_job job = checked_job(rows, out);
  const queue_type queue{model_->executor()};
  detail::pipeline<Executor> pipeline{model_->executor()};
  detail::counter* fault = out.status.data() == nullptr ? pipeline.flag() : nullptr;
  pipeline.run(
      job, [&](const detail::chunk& piece) { score_chunk(queue, piece, out, path_for(out), fault); },
      progress);
  detail::first_fault::throw_if_set(*pipeline.flag());
}

template <executor Executor, class Kernel>
workspace scorer<Executor, Kernel>::reserve(index_t rows) const {
  detail::require(rows > 0, "reserve: rows must be positive, but is ", rows);
  const int units = detail::greater(model_->path(true).format.units, model_->path(false).format.units);
  const detail::chunk_plan plan{job_for({.rows = rows}, units), {}, detail::state_of(model_->executor())};
  workspace scratch;
  detail::access::state(scratch) = {
      {model_->executor(), static_cast<index_t>(plan.scratch_bytes())}, plan.max_rows(), model_};
  queue_type{model_->executor()}.wait();
  return scratch;
}

template <executor Executor, class Kernel>
void scorer<Executor, Kernel>::predict_async(const matrix_view& rows, const outputs& out, workspace& scratch,
                                             CUstream_st* stream) const {
  auto& reserved = detail::access::state(scratch);
  detail::require(reserved.model == model_, "the workspace must come from this scorer's reserve()");
  const detail::row_job job = checked_job(rows, out);
  const queue_type queue{model_->executor(), stream};
  detail::pipeline<Executor>::require_in_place(model_->executor(), job);
  for (index_t first = 0; first < rows.rows; first += reserved.rows) {
    const index_t count = detail::lesser(reserved.rows, rows.rows - first);
    score_chunk(queue, chunk_in_place(job, first, count, reserved.memory.data(), reserved.rows), out,
                path_for(out), nullptr);
  }
}

}  // namespace gpuml::svm::inline GPUML_ABI
