// Pages: small tables cut from host rows that do not fit in the executor's memory. One holds either some
// whole rows, or the columns that some large nodes need for their next step.
#pragma once

#include <gpuml/chunked/detail/upload.hpp>
#include <gpuml/forest/detail/table/binning.hpp>
#include <gpuml/forest/detail/table/table_builder.hpp>
#include <gpuml/forest/detail/tree/growth.hpp>

#include <algorithm>

namespace gpuml::forest::detail {

/// A node that the host is steering.
struct paged_node {
  page_step step;
  std::vector<int> rows{};      ///< In the order of its list, where a page needs them.
  std::vector<int> features{};  ///< For its next step.

  [[nodiscard]] index_t size() const { return step.path.last - step.first; }
};

inline namespace GPUML_ABI {

template <class Executor, class Layout>
class dense_pages {
 public:
  using table_type = dense_table;

  /// A page for steps holds only the nodes' own rows.
  static constexpr bool steps_renumber_rows = true;

  dense_pages(const Executor& executor, const matrix_view& rows, const table_features& features)
      : threads_(state_of(executor).threads()),
        rows_(rows),
        map_(features.map(rows)),
        features_(features.count()) {}

  /// What a page takes however few its rows, and then for each row.
  [[nodiscard]] static index_t fixed_bytes(bool /*for_growth*/) { return 0; }
  [[nodiscard]] index_t row_bytes(int /*row*/, bool /*for_growth*/) const { return 4 * features_; }
  [[nodiscard]] index_t usual_row_bytes() const { return 4 * features_; }
  [[nodiscard]] static index_t column_bytes(const paged_node& node, int /*feature*/) {
    return 4 * node.size();
  }

  dense_table load_rows(pipeline<Executor>& bus, arena& space, const std::vector<int>& ids,
                        bool /*for_growth*/) const {
    float* values = space.take<float>(std::ssize(ids) * features_);
    bus.upload(values, std::ssize(ids), 4 * features_,
               in_parallel(threads_, 4 * features_, [&](index_t first, index_t count, void* to) {
                 gather(ids.data() + first, count, nullptr, features_, features_, static_cast<float*>(to));
               }));
    return {values, features_};
  }

  /// The nodes have one width, and their rows are numbered end to end.
  dense_table load_columns(pipeline<Executor>& bus, arena& space, std::vector<paged_node>& nodes) const {
    const index_t width = nodes[0].step.width;
    const index_t rows = nodes.back().step.first_row + nodes.back().size();
    float* values = space.take<float>(rows * width);
    const auto write = [&](index_t first, index_t count, void* to) {
      for (const paged_node& node : nodes) {
        const index_t start = node.step.first_row;
        const index_t from = greater(first, start);
        const index_t rows_here = lesser(first + count, start + node.size()) - from;
        if (rows_here > 0)
          gather(&node.rows[from - start], rows_here, node.features.data(), std::ssize(node.features), width,
                 static_cast<float*>(to) + (from - first) * width);
      }
    };
    bus.upload(values, rows, 4 * width, in_parallel(threads_, 4 * width, write));
    return {values, width};
  }

 private:
  /// Without `features`, it takes them all.
  void gather(const int* ids, index_t count, const int* features, index_t width, index_t stride,
              float* to) const {
    const bool whole_rows = features == nullptr && width == rows_.columns && map_.bins == nullptr &&
                            rows_.column_stride == 1 && rows_.type == element_type::f32 &&
                            rows_.own_layout == nullptr;
    optimised([&, rows = rows_, map = map_] GPUML_INLINE_LAMBDA() {
      for (index_t i = 0; i < count; ++i) {
        if (whole_rows) {
          __builtin_memcpy(to + i * stride, static_cast<const float*>(rows.values) + ids[i] * rows.row_stride,
                           4 * width);
          continue;
        }
        const auto reader = rows.row(ids[i]);
        for (int j = 0; j < width; ++j) {
          const int feature = features != nullptr ? features[j] : j;
          to[i * stride + j] = map.code(feature, static_cast<float>(reader.value(map.columns[feature])));
        }
      }
    });
  }

  thread_pool& threads_;
  typed_matrix<Layout> rows_;
  feature_map map_;
  index_t features_;
};

/// It indexes the rows by column once, in host memory.
template <class Executor, class Layout>
class sparse_pages {
 public:
  using table_type = sparse_table;
  static constexpr bool steps_renumber_rows = false;

  sparse_pages(const Executor& executor, const matrix_view& rows, const table_features& features)
      : executor_(executor), features_(features.count()) {
    const row_statistics& found = features.found;
    usual_row_bytes_ = 8 + 2 * packet_bytes * static_cast<index_t>(found.totals.row_packets) / rows.rows;
    const cpu host{{.threads = state_of(executor).threads().size()}};
    const auto lay_out = [&](arena& space) {
      return sparse_arrays{space, rows.rows, features_, static_cast<index_t>(found.totals.row_packets),
                           static_cast<index_t>(found.totals.nonzeros)};
    };
    memory_ = {host, measured(lay_out)};
    arena space{memory_.data()};
    const sparse_arrays arrays = lay_out(space);
    build_sparse<Layout>(host, rows, features.map(rows), arrays);
    table_ = arrays.table();
  }

  /// A byte a feature and a row is for the scan's scratch.
  [[nodiscard]] index_t fixed_bytes(bool for_growth) const {
    return for_growth ? (13 + packet_bytes) * features_ : 0;
  }
  [[nodiscard]] index_t row_bytes(int row, bool for_growth) const {
    return 9 + (for_growth ? 2 : 1) * packet_bytes * table_.rows.length(row);
  }
  [[nodiscard]] index_t usual_row_bytes() const { return usual_row_bytes_; }
  [[nodiscard]] index_t column_bytes(const paged_node& /*node*/, int feature) const {
    return 8 + packet_bytes * table_.columns.length(feature);
  }

  sparse_table load_rows(pipeline<Executor>& bus, arena& space, const std::vector<int>& ids,
                         bool for_growth) const {
    const std::vector<index_t> offsets = offsets_of(table_.rows, ids);
    const sparse_arrays arrays{space, std::ssize(ids), for_growth ? features_ : 0, offsets.back(),
                               offsets.back() * entry_packet::size};
    load(bus, table_.rows, ids, offsets, arrays.row_offsets, arrays.row_entries);
    if (for_growth) transpose(launcher_t<Executor>{executor_}, arrays);
    return arrays.table();
  }

  sparse_table load_columns(pipeline<Executor>& bus, arena& space, std::vector<paged_node>& nodes) const {
    std::vector<int> features;
    for (paged_node& node : nodes) {
      node.step.first_column = static_cast<int>(features.size());
      features.insert(features.end(), node.features.begin(), node.features.end());
    }
    const std::vector<index_t> offsets = offsets_of(table_.columns, features);
    auto* resident_offsets = space.take<index_t>(std::ssize(offsets));
    auto* packets = space.take<entry_packet>(offsets.back());
    load(bus, table_.columns, features, offsets, resident_offsets, packets);
    return {.rows = {}, .columns = {resident_offsets, packets}};
  }

 private:
  static constexpr index_t packet_bytes = sizeof(entry_packet);

  static std::vector<index_t> offsets_of(const packet_lists& lists, const std::vector<int>& chosen) {
    std::vector<index_t> offsets{0};
    for (const int list : chosen) offsets.push_back(offsets.back() + lists.length(list));
    return offsets;
  }

  void load(pipeline<Executor>& bus, const packet_lists& lists, const std::vector<int>& chosen,
            const std::vector<index_t>& offsets, index_t* resident_offsets, entry_packet* packets) const {
    upload_array(executor_, bus, resident_offsets, offsets.data(), std::ssize(offsets));
    upload_runs(executor_, bus, packets, offsets,
                [&](index_t i) { return lists.packets + lists.offsets[chosen[i]]; });
  }

  Executor executor_;
  index_t features_;
  index_t usual_row_bytes_;
  buffer<std::byte> memory_;
  sparse_table table_;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::forest::detail
