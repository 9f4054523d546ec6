// Chooses a table for rows that stay in the executor's memory, and builds it.
#pragma once

#include <gpuml/forest/detail/ensemble/source.hpp>
#include <gpuml/forest/detail/table/byte_coding.hpp>

namespace gpuml::forest::detail {
inline namespace GPUML_ABI {

template <class Executor, class Layout>
class table_plan {
 public:
  table_plan(const Executor& executor, const matrix_view& rows, const table_features& features)
      : executor_(executor), rows_(rows), features_(features), format_(features.count()) {
    const auto nonzeros = static_cast<index_t>(features.found.totals.nonzeros);
    const bool reached = pipeline<Executor>::reaches(executor, rows);
    const index_t cells =
        rows.layout == layout::csr ? tuning::csr_cells_per_nonzero : tuning::dense_cells_per_nonzero;
    sparse_ = !may_make_dense_table<Layout> ||
              (may_make_sparse_table<Layout> && rows.rows * features.count() > cells * nonzeros);
    if constexpr (may_make_dense_table<Layout>) {
      if (!sparse_) try_bytes();
    }
    may_stay_ = !sparse_ && reached && rows.layout == layout::dense && rows.type == element_type::f32 &&
                rows.own_layout == nullptr && features.bins.empty();
    if (!reached) {
      const index_t longest = rows.layout == layout::csr ? longest_row(rows) : 0;
      staging_bytes_ = 3 * static_cast<index_t>(compact_arrays{rows, 1, longest}.bytes);
    }
  }

  [[nodiscard]] bool is_sparse() const { return sparse_; }
  [[nodiscard]] bool has_bytes() const { return !format_.places().empty(); }

  /// Whether bytes are only a faster copy of floats that could be used where they lie.
  [[nodiscard]] bool can_do_without_bytes() const { return has_bytes() && may_stay_; }
  void drop_bytes() { format_ = row_format{features_.count()}; }

  /// A block numbers a batch's packets with an int.
  [[nodiscard]] bool is_possible() const {
    return !sparse_ ||
           features_.found.totals.nonzeros / entry_packet::size + greater(features_.count(), rows_.rows) <
               std::numeric_limits<int>::max();
  }

  [[nodiscard]] index_t bytes() const {
    return static_cast<index_t>(measured([&](arena& space) { lay_out(space); }));
  }

  /// What building takes for a while, on top of that.
  [[nodiscard]] index_t staging_bytes() const { return staging_bytes_; }

  /// `memory` has `bytes()`, and must outlive the source.
  [[nodiscard]] std::unique_ptr<source<Executor>> build(const builder_ref<launcher_t<Executor>>& builder,
                                                        std::byte* memory) const {
    const trace_range<Executor> range{"build table"};
    arena space{memory};
    const arrays laid = lay_out(space);
    const auto upload = [&]<class T>(T* resident, const std::vector<T>& host) -> const T* {
      if (host.empty()) return nullptr;
      launcher_t<Executor>{executor_}.copy(resident, host.data(), host.size() * sizeof(T));
      return resident;
    };
    feature_map map = features_.map(rows_);
    map.columns = upload(laid.columns, features_.found.columns);
    map.bins = upload(laid.bins, features_.bins);
    map.edges = upload(laid.edges, features_.edges);
    if constexpr (may_make_sparse_table<Layout>) {
      if (laid.sparse) {
        build_sparse<Layout>(executor_, rows_, map, *laid.sparse);
        return std::make_unique<resident_source<Executor, sparse_table>>(builder, laid.sparse->table());
      }
    }
    std::unique_ptr<source<Executor>> dense;
    if constexpr (may_make_dense_table<Layout>) {
      dense_table table{laid.values, format_.words()};
      if (stays()) {
        table = {static_cast<const float*>(rows_.values), rows_.row_stride, rows_.column_stride,
                 map.unused > 0 ? laid.columns : nullptr};
      } else {
        table.places = upload(laid.places, format_.places());
        table.dictionaries = upload(laid.dictionaries, format_.dictionaries());
        table.zero_row = upload(laid.zero_row, format_.zero_row());
        build_dense<Layout>(executor_, rows_, map, table, laid.values);
      }
      dense = std::make_unique<resident_source<Executor, dense_table>>(builder, table);
    }
    return dense;
  }

 private:
  struct arrays {
    int* columns;
    feature_bins* bins;
    float* edges;
    dense_column* places;
    byte_dictionary* dictionaries;
    std::uint8_t* zero_row;
    float* values;
    std::optional<sparse_arrays> sparse{};
  };

  [[nodiscard]] bool stays() const { return may_stay_ && !has_bytes(); }

  void try_bytes() {
    if (rows_.rows < tuning::least_coded_rows) return;
    row_format coded{features_, features_.bins.empty() ? values_of<Layout>(executor_, rows_, features_)
                                                       : std::vector<value_set>{}};
    if (4 * coded.words() <= tuning::most_coded_quarters * features_.count()) format_ = std::move(coded);
  }

  arrays lay_out(arena& space) const {
    const row_totals& totals = features_.found.totals;
    arrays laid{space.take<int>(features_.count()),
                space.take<feature_bins>(std::ssize(features_.bins)),
                space.take<float>(std::ssize(features_.edges)),
                space.take<dense_column>(std::ssize(format_.places())),
                space.take<byte_dictionary>(std::ssize(format_.dictionaries())),
                space.take<std::uint8_t>(has_bytes() ? 4 * format_.words() : 0),
                space.take<float>(sparse_ || stays() ? 0 : rows_.rows * format_.words())};
    if (sparse_)
      laid.sparse.emplace(space, rows_.rows, features_.count(), totals.row_packets, totals.nonzeros);
    return laid;
  }

  const Executor& executor_;
  const matrix_view& rows_;
  const table_features& features_;
  row_format format_;
  bool sparse_;
  bool may_stay_;
  index_t staging_bytes_ = 0;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::forest::detail
