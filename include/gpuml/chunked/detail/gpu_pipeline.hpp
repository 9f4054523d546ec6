// The out-of-core pipeline on a GPU. Host threads fill a pinned slot while earlier chunks are uploaded,
// computed on the executor's stream, and downloaded. Arrays that are on the device already stay where they
// are.
#pragma once

#include <gpuml/chunked/detail/cpu_pipeline.hpp>
#include <gpuml/core/gpu.hpp>

namespace gpuml::detail {

/// Whether the matrix is in the device's memory. Its arrays must all be on one side.
inline bool on_device(const gpu_state& state, const matrix_view& matrix) {
  if (matrix.own_layout != nullptr) return true;
  if (matrix.layout != layout::csr) return state.holds(matrix.values);
  const bool held = state.holds(matrix.offsets);
  require(matrix.entries == 0 || (state.holds(matrix.indices) == held && state.holds(matrix.values) == held),
          "the offsets, indices and values of a CSR matrix must be all on the host or all on the device");
  return held;
}

/// One run of a pass through the slots.
class chunk_stream {
 public:
  chunk_stream(const gpu& executor, staging& set, const row_pass& pass, const transfers& moved)
      : state_(state_of(executor)),
        set_(set),
        pass_(pass),
        fault_(new (set.flags.reserve(sizeof(counter))) counter{0}),
        moved_(moved),
        plan_(pass, moved_, state_),
        memory_(executor, plan_.total_bytes()),
        // A lone chunk has nothing to overlap with, and crossing streams would only add latency.
        upload_(plan_.depth() > 1 && moved_.rows ? set.upload.get() : state_.stream()),
        download_(plan_.depth() > 1 && plan_.output_bytes() > 0 ? set.download.get() : state_.stream()) {
    // The upload stream must not run ahead of the allocation, and pinned rows may still be the target of the
    // caller's queued copies.
    if (moved_.rows && (plan_.depth() > 1 || state_.reaches(pass.rows.values))) state_.wait();
  }

  chunk_stream(const chunk_stream&) = delete;
  chunk_stream& operator=(const chunk_stream&) = delete;

  /// After a failure, nothing may still be using the slots or the caller's arrays.
  ~chunk_stream() {
    if (drained()) return;
    for (cudaStream_t stream : {upload_, state_.stream(), download_}) cudaStreamSynchronize(stream);
  }

  [[nodiscard]] bool drained() const { return retired_ == submitted_; }
  [[nodiscard]] bool full() const { return submitted_ - retired_ == plan_.depth(); }
  [[nodiscard]] bool rows_left() const { return next_row_ < pass_.rows.rows && fault() == 0; }
  [[nodiscard]] counter fault() const { return std::atomic_ref{*fault_}.load(std::memory_order_relaxed); }

  void submit(const std::function<void(const chunk&)>& work) {
    const index_t place = submitted_++ % plan_.depth();
    staging::slot& slot = set_.slots[place];
    std::byte* input =
        memory_.data() + plan_.scratch_bytes() + place * (plan_.input_bytes() + plan_.output_bytes());
    std::byte* pinned_output = slot.output.reserve(plan_.output_bytes());
    // A kernel writes a few results across the bus in less time than a copy takes to start.
    std::byte* output = plan_.output_bytes() <= 1024 ? pinned_output : input + plan_.input_bytes();

    const index_t count = plan_.rows_from(next_row_);
    chunk piece = pass_.in_place(next_row_, count, memory_.data(), plan_.max_rows(), fault_);
    piece.stream = state_.stream();
    in_flight_[place] = piece;
    next_row_ += count;

    if (moved_.rows) {
      std::byte* pinned = slot.input.reserve(plan_.input_bytes());
      piece.rows = pass_.ids != nullptr
                       ? compact_chosen(state_.threads(), piece.rows, pass_.ids + piece.first, pinned, input)
                       : compact(state_.threads(), piece.rows, pinned, input);
      copy_async(input, pinned, compact_arrays{piece.rows, count, piece.rows.entries}.bytes, upload_);
      order_streams(upload_, slot.uploaded.get(), state_.stream());
    }
    arena outputs{output};
    for (int i = 0; i < max_outputs; ++i) {
      if (moved_.outputs[i])
        piece.outputs[i] = outputs.take<std::byte>(count * pass_.how.outputs[i].row_bytes);
    }
    // A launch with chevrons reports its failure only here, where an earlier, unrelated error may be waiting
    // too.
    const cudaError_t earlier = cudaPeekAtLastError();
    work(piece);
    if (const cudaError_t latest = cudaPeekAtLastError(); latest != earlier)
      check(latest, "queue a chunk's work");
    order_streams(state_.stream(), slot.computed.get(), download_);
    if (output != pinned_output) copy_async(pinned_output, output, outputs.used(), download_);
    check(cudaEventRecord(slot.finished.get(), download_), "record an event");
  }

  /// Waits for the oldest chunk and delivers its outputs. Returns the rows that are done.
  index_t retire() {
    const index_t place = retired_ % plan_.depth();
    staging::slot& slot = set_.slots[place];
    const chunk& piece = in_flight_[place];
    check(cudaEventSynchronize(slot.finished.get()), "run the queued work");
    arena outputs{slot.output.reserve(plan_.output_bytes())};
    for (int i = 0; i < max_outputs; ++i) {
      if (!moved_.outputs[i]) continue;
      const index_t bytes = piece.rows.rows * pass_.how.outputs[i].row_bytes;
      parallel_copy(state_.threads(), piece.outputs[i], outputs.take<std::byte>(bytes), bytes);
    }
    ++retired_;
    return piece.first + piece.rows.rows;
  }

 private:
  gpu_state& state_;
  staging& set_;
  const row_pass& pass_;
  counter* fault_;  ///< In pinned memory, so that a pass which never sets it pays for no transfer.
  transfers moved_;
  chunk_plan plan_;
  buffer<std::byte> memory_;
  cudaStream_t upload_;
  cudaStream_t download_;
  std::array<chunk, staging::depth> in_flight_{};
  index_t next_row_ = 0;
  index_t submitted_ = 0;
  index_t retired_ = 0;
};

template <>
class pipeline<gpu> {
 public:
  explicit pipeline(gpu executor)
      : executor_(std::move(executor)),
        call_(state_of(executor_)),
        set_(state_of(executor_).shelf().borrow()) {}

  pipeline(const pipeline&) = delete;
  pipeline& operator=(const pipeline&) = delete;
  ~pipeline() { finish_uploads(); }

  /// Whether the executor can read the matrix where it lies.
  static bool reaches(const gpu& executor, const matrix_view& matrix) {
    return on_device(state_of(executor), matrix);
  }

  /// Throws unless the pass could run without any transfer.
  static void require_in_place(const gpu& executor, const row_pass& pass) {
    if (pass.rows.rows == 0) return;
    const gpu_state& state = state_of(executor);
    const matrix_view& rows = pass.rows;
    for (const void* array : {rows.values, rows.offsets, static_cast<const void*>(rows.indices)}) {
      require(array == nullptr || state.reaches(array),
              "an asynchronous call needs rows in device or pinned memory");
    }
    for (const chunked::output& output : pass.how.outputs) {
      require(output.row_bytes == 0 || state.reaches(output.data),
              "an asynchronous call needs outputs in device or pinned memory");
    }
  }

  static transfers transfers_of(const gpu& executor, const row_pass& pass) {
    const gpu_state& state = state_of(executor);
    transfers moved{.rows = !on_device(state, pass.rows), .depth = staging::depth};
    require(moved.rows || pass.ids == nullptr, "a selection needs rows in host memory");
    for (int i = 0; i < max_outputs; ++i)
      moved.outputs[i] = pass.how.outputs[i].row_bytes > 0 && !state.holds(pass.how.outputs[i].data);
    return moved;
  }

  void run(const row_pass& pass, const std::function<void(const chunk&)>& work) {
    chunk_stream chunks{executor_, *set_, pass, transfers_of(executor_, pass)};
    while (chunks.rows_left() || !chunks.drained()) {
      while (chunks.rows_left() && !chunks.full()) chunks.submit(work);
      if (!chunks.drained()) report_progress(pass.how.progress, chunks.retire(), pass.rows.rows);
    }
    first_fault::throw_if_set(chunks.fault());
  }

  /// Copies between the arrays and a region of device memory, through a pinned slot, and waits. An upload
  /// leaves the gaps between the arrays undefined.
  void transfer(const std::vector<placed_array>& arrays, std::byte* region, direction way) {
    finish_uploads();
    gpu_state& state = state_of(executor_);
    const std::size_t end = arrays.back().place + arrays.back().bytes;
    for (std::size_t first = arrays.front().place; first < end; first += chunk_plan::slot_bytes) {
      const std::size_t bytes = lesser(end - first, std::size_t{chunk_plan::slot_bytes});
      std::byte* pinned = set_->slots[0].input.reserve(bytes);
      if (way == direction::download) state.copy(pinned, region + first, bytes);
      copy_window(state.threads(), arrays, pinned, first, first + bytes, way);
      if (way == direction::upload) state.copy(region + first, pinned, bytes);
    }
  }

  /// Fills a device array with items that the host makes, in order with the executor's work. The host writes
  /// into the pinned slots while earlier work runs.
  void upload(void* array, index_t count, index_t item_bytes, const item_visitor& write) {
    if (item_bytes == 0) return;
    const index_t step = greater<index_t>(1, chunk_plan::slot_bytes / item_bytes);
    cudaStream_t stream = executor_.stream();
    for (index_t first = 0; first < count; first += step) {
      const index_t items = lesser(step, count - first);
      staging::slot& slot = set_->slots[uploads_++ % staging::depth];
      check(cudaEventSynchronize(slot.uploaded.get()), "run the queued work");
      std::byte* pinned = slot.input.reserve(items * item_bytes);
      write(first, items, pinned);
      copy_async(static_cast<std::byte*>(array) + first * item_bytes, pinned, items * item_bytes, stream);
      check(cudaEventRecord(slot.uploaded.get(), stream), "record an event");
    }
  }

  /// Later downloads wait only for the work that is queued now, and so overlap the rest.
  void download_from_here() {
    downloads_ = set_->download.get();
    order_streams(executor_.stream(), set_->slots[0].computed.get(), downloads_);
  }

  /// The reverse of `upload`. The host reads one slot while the next is filled. It waits.
  void download(const void* array, index_t count, index_t item_bytes, const item_visitor& read) {
    // An array of a few slots would hardly overlap in pieces of a whole slot.
    const index_t step = greater<index_t>(1, chunk_plan::slot_bytes / 4 / item_bytes);
    const index_t first_slot = uploads_;
    const auto slot_of = [&](index_t first) -> staging::slot& {
      staging::slot& slot = set_->slots[(first_slot + first / step) % staging::depth];
      check(cudaEventSynchronize(slot.uploaded.get()), "run the queued work");
      return slot;
    };
    for (index_t first = 0, queued = 0; first < count; first += step) {
      for (; queued < lesser(count, first + staging::depth * step); queued += step) {
        const index_t bytes = lesser(step, count - queued) * item_bytes;
        staging::slot& slot = slot_of(queued);
        ++uploads_;
        copy_async(slot.input.reserve(bytes), static_cast<const std::byte*>(array) + queued * item_bytes,
                   bytes, downloads_);
        check(cudaEventRecord(slot.uploaded.get(), downloads_), "record an event");
      }
      const index_t items = lesser(step, count - first);
      read(first, items, slot_of(first).input.reserve(items * item_bytes));
    }
  }

 private:
  void finish_uploads() noexcept {
    for (index_t i = 0; i < lesser<index_t>(uploads_, staging::depth); ++i)
      cudaEventSynchronize(set_->slots[i].uploaded.get());
    uploads_ = 0;
  }

  gpu executor_;
  gpu_call call_;
  staging_shelf::loan set_;
  index_t uploads_ = 0;
  cudaStream_t downloads_ = executor_.stream();
};

}  // namespace gpuml::detail
