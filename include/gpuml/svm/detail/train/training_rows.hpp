// The training rows, wherever they lie: checked, measured, and brought to the executor on demand.
#pragma once

#include <gpuml/chunked/for_each_chunk.hpp>
#include <gpuml/chunked/resident_matrix.hpp>
#include <gpuml/core/detail/cpu_launcher.hpp>
#include <gpuml/core/detail/take_rows.hpp>
#include <gpuml/svm/detail/tiles/row_statistics.hpp>

#include <optional>

namespace gpuml::svm::detail {

/// Some rows by number, in executor memory and, where the rows are on the host, there too. Null: 0, 1, ...
struct row_ids {
  index_t count = 0;
  const int* resident = nullptr;
  const int* host = nullptr;
};

/// A run of the chosen rows, in the executor's reach.
struct row_run {
  row_source source;
  index_t first;
  int count;
  std::byte* scratch;
};

inline namespace GPUML_ABI {

template <class Executor, class Policies>
class training_rows {
  using row_layout = typename Policies::layout;
  using launcher_type = launcher_t<Executor>;

 public:
  training_rows(const Executor& executor, const matrix_view& rows)
      : executor_(executor), rows_(rows), in_reach_(pipeline<Executor>::reaches(executor, rows)) {
    const trace_range<Executor> range{"gpuml::svm: row statistics"};
    if constexpr (facts_of<row_layout>.is_custom) {
      layout_ = std::make_shared<row_layout>(*static_cast<const row_layout*>(rows.own_layout));
      rows_.own_layout = layout_.get();
    }
    require(rows.rows > 0, "there are no rows to train on");
    require(rows.rows < index_t{1} << 29, "there must be fewer than 2^29 training rows");
    totals_ = collect<row_statistics>(1, [&](const auto& launcher, row_statistics* out) {
      const gather_statistics<row_layout> pass{row_source{rows}, rows.rows, out};
      launcher.for_each_lane_group(pass.items(),
                                   launcher.is_gpu ? mean_length() / 8 : mean_length() * pass.run, pass);
    })[0];
    first_fault::throw_if_set(totals_.fault);
  }

  [[nodiscard]] const Executor& executor() const { return executor_; }
  [[nodiscard]] const matrix_view& view() const { return rows_; }
  [[nodiscard]] const row_statistics& totals() const { return totals_; }
  [[nodiscard]] bool in_reach() const { return in_reach_; }
  [[nodiscard]] index_t nonzeros() const { return static_cast<index_t>(totals_.nonzeros); }

  [[nodiscard]] index_t mean_length() const {
    return rows_.layout == layout::csr ? rows_.entries / rows_.rows : rows_.columns;
  }

  /// Of dense rows. It is measured on first use.
  const data_extent& extent() {
    if (extent_) return *extent_;
    const index_t width = centre_length(rows_.columns);
    centres_ = {executor_, 2 * width};
    std::vector<double> centre = collect<double>(width, [&](const auto& launcher, double* out) {
      launcher.for_each_lane_group(rows_.columns, centre_sample_rows,
                                   find_centre<row_layout>{row_source{rows_}, rows_.rows, out});
    });
    const launcher_type own{executor_};
    if (on_device()) own.copy(centres_.data(), centre.data(), width * sizeof(double));
    const auto collect_about_centre = [&](auto& results, const auto& pass) {
      using result = std::decay_t<decltype(results[0])>;
      results = collect<result>(std::ssize(results), [&](const auto& launcher, result* out) {
        pass(launcher, out, on_device() ? centres_.data() : centre.data());
      });
    };
    // Fewer features cost no more as halves.
    const bool with_grid = own.properties().tensor_cores && rows_.columns > tuning::half_features;
    extent_ =
        measure_rows<row_layout>({rows_}, rows_.rows, rows_.columns, centre, with_grid, collect_about_centre);
    own.copy(centres_.data(), centre.data(), centre.size() * sizeof(double));
    extent_->centres = centres_.data();
    return *extent_;
  }

  /// The rows in host memory. Rows on a device are copied the first time.
  const matrix_view& on_host() {
    if (!on_device()) return rows_;
    if (!host_view_) {
      std::vector<int> all(rows_.rows);
      for (int i = 0; i < std::ssize(all); ++i) all[i] = i;
      host_view_ = rows_.layout == layout::csr ? download_csr() : (host_copy_ = take(all)).view();
    }
    return *host_view_;
  }

  /// `stream` calls this after each run, since one pass can be long.
  void watch_streams(progress_callback watcher) { watcher_ = std::move(watcher); }

  /// Calls `work(run)` for runs of the chosen rows, which pass through the pipeline if they must, and waits.
  void stream(const row_ids& ids, const std::function<std::size_t(index_t)>& scratch_bytes,
              const std::function<void(const row_run&)>& work) const {
    // Rows that are in reach are chosen where they lie, so only their number is cut into chunks.
    const bool in_place = in_reach_ && ids.resident != nullptr;
    const auto take_run = [&](const chunk& piece) {
      const row_source source = in_place ? row_source{.matrix = rows_, .order = ids.resident + piece.first}
                                         : row_source{piece.rows};
      work({source, piece.first, static_cast<int>(piece.rows.rows), piece.scratch});
    };
    if (ids.count == 0) return;
    chunked::for_each_chunk(executor_, in_place ? matrix_view{.rows = ids.count} : rows_, take_run,
                            {.scratch_bytes = scratch_bytes,
                             .max_rows = 1 << 18,
                             .selection = {in_reach_ ? nullptr : ids.host, ids.count},
                             .progress = watcher_});
  }

  /// Says that about this many rows will be taken. Filling a large array with zeros can take as long as a
  /// linear problem does, so for rows on a device another thread starts on it.
  void expect_to_take(index_t count) {
    const index_t elements = count * rows_.columns;
    if (spare_) return spare_->expect(elements);
    if (!on_device() || rows_.layout != layout::dense || elements < 1 << 22) return;
    spare_ = std::make_unique<spare_elements>(rows_.type, elements, state_of(executor_).threads().size());
  }

  /// A host copy of the chosen rows, in their own layout.
  any_matrix take(const std::vector<int>& ids) {
    if (!on_device() || host_view_)
      return take_rows<row_layout>(state_of(executor_).threads(), on_host(), ids);
    const launcher_type launcher{executor_};
    const buffer<int> resident{executor_, ids};
    if constexpr (facts_of<row_layout>.csr) {
      if (rows_.layout == layout::csr && rows_.type == element_type::f64)
        return download_rows<double>(ids, resident);
      if (rows_.layout == layout::csr) return download_rows<float>(ids, resident);
    }
    return filled_like(
        state_of(executor_).threads(), rows_, resident.size(),
        [&](void* values) {
          const index_t row_bytes = copy_row<row_layout>{rows_, nullptr, nullptr}.row_bytes();
          const auto copy = [&](const chunk& piece) {
            if constexpr (facts_of<row_layout>.dense || facts_of<row_layout>.bits)
              launcher.for_each_lane_group(
                  piece.rows.rows, row_bytes / 4,
                  copy_row<row_layout>{rows_, resident.data() + piece.first, piece.outputs[0]});
          };
          chunked::for_each_chunk(executor_, {.rows = resident.size()}, copy,
                                  {.outputs = {chunked::output{values, row_bytes}}, .max_rows = 1 << 20});
        },
        spare_.get());
  }

 private:
  [[nodiscard]] bool on_device() const { return launcher_type::is_gpu && in_reach_; }

  /// Runs `pass(launcher, results)` where the rows lie, and returns the results, which start as zeros.
  template <class T, class Pass>
  std::vector<T> collect(index_t count, const Pass& pass) const {
    std::vector<T> results(count);
    if (!on_device()) {
      pass(cpu_launcher{state_of(executor_).threads()}, results.data());
      return results;
    }
    const launcher_type launcher{executor_};
    buffer<T> resident{executor_, count};
    launcher.zero(resident.data(), count * sizeof(T));
    pass(launcher, resident.data());
    return resident.to_host();
  }

  template <class T>
  csr_matrix<T> download_rows(const std::vector<int>& ids, const buffer<int>& resident) const {
    const launcher_type launcher{executor_};
    std::vector<std::byte> all_offsets((rows_.rows + 1) * size_of(rows_.offset_type));
    launcher.copy(all_offsets.data(), rows_.offsets, all_offsets.size());
    matrix_view shape = rows_;
    shape.offsets = all_offsets.data();
    csr_matrix<T> taken = sized_for<T>(state_of(executor_).threads(), shape, ids);
    const buffer<index_t> offsets{executor_, taken.offsets};
    const auto copy = [&](const chunk& piece) {
      launcher.for_each(piece.rows.rows,
                        copy_entry<row_layout>{rows_, resident.data(), offsets.data(), resident.size(),
                                               piece.first, piece.output<std::int32_t>(0), piece.outputs[1]});
    };
    chunked::for_each_chunk(executor_, {.rows = taken.offsets.back()}, copy,
                            {.outputs = {taken.indices, taken.values}});
    return taken;
  }

  matrix_view download_csr() {
    const compact_arrays sizes{rows_, rows_.rows, rows_.entries};
    host_bytes_ = std::make_unique_for_overwrite<std::byte[]>(sizes.bytes);
    const compact_arrays arrays{rows_, rows_.rows, rows_.entries, host_bytes_.get()};
    const launcher_type launcher{executor_};
    launcher.copy(arrays.values, rows_.values, rows_.entries * size_of(rows_.type));
    launcher.copy(arrays.indices, rows_.indices, rows_.entries * size_of(rows_.index_type));
    launcher.copy(arrays.offsets, rows_.offsets, (rows_.rows + 1) * size_of(rows_.offset_type));
    matrix_view copy = arrays.view(rows_);
    copy.device_only = false;
    return copy;
  }

  Executor executor_;
  matrix_view rows_;
  std::shared_ptr<const void> layout_;  ///< A copy of a custom layout, which may have been a temporary.
  bool in_reach_;
  progress_callback watcher_;
  row_statistics totals_;
  std::optional<data_extent> extent_;
  buffer<double> centres_;
  std::optional<matrix_view> host_view_;
  std::unique_ptr<spare_elements> spare_;
  any_matrix host_copy_;
  std::unique_ptr<std::byte[]> host_bytes_;
};

/// The rows where the executor can read them: in place, or uploaded.
template <class Executor, class Policies>
class reachable_rows {
 public:
  reachable_rows() = default;
  explicit reachable_rows(training_rows<Executor, Policies>& rows) : view_(rows.view()) {
    if (rows.in_reach()) return;
    const bool has_gaps =
        view_.layout != layout::csr && (view_.column_stride != 1 || view_.row_stride != row_length(view_));
    if (has_gaps) {
      copy_ = {rows.executor(), view_};
      view_ = copy_.view();
    } else {
      upload(rows.executor(), rows.view());
    }
  }

  static index_t bytes(const training_rows<Executor, Policies>& rows) {
    return rows.in_reach() ? 0 : compact_bytes(rows.view());
  }

  [[nodiscard]] const matrix_view& view() const { return view_; }

 private:
  /// Straight through the pinned slots, which is several times quicker than by a compact copy.
  void upload(const Executor& executor, const matrix_view& host) {
    const index_t entries = stored_entries(host);
    storage_ = {executor, compact_bytes(host)};
    const compact_arrays to{host, host.rows, entries, storage_.data()};
    view_ = to.view(host);
    view_.device_only = true;
    std::vector<placed_array> arrays;
    const auto add = [&](const void* from, const void* place, index_t bytes) {
      arrays.push_back({const_cast<void*>(from),
                        static_cast<std::size_t>(static_cast<const std::byte*>(place) - storage_.data()),
                        static_cast<std::size_t>(bytes)});
    };
    if (host.layout == layout::csr) {
      view_.first_entry = csr_offset(host, 0);
      view_.entries = entries;
      const index_t skipped = view_.first_entry - host.first_entry;
      add(static_cast<const std::byte*>(host.values) + skipped * size_of(host.type), to.values,
          entries * size_of(host.type));
      add(csr_index(host, skipped), to.indices, entries * size_of(host.index_type));
      add(host.offsets, to.offsets, (host.rows + 1) * size_of(host.offset_type));
    } else {
      add(host.values, to.values, host.rows * row_length(host) * size_of(host.type));
    }
    pipeline<Executor>{executor}.transfer(arrays, storage_.data(), direction::upload);
  }

  buffer<std::byte> storage_;
  resident_matrix copy_;
  matrix_view view_;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::svm::detail
