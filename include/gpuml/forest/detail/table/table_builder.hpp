// Builds the tables from rows of any layout, which stream through `for_each_chunk`.
#pragma once

#include <gpuml/chunked/for_each_chunk.hpp>
#include <gpuml/core/detail/primitives.hpp>
#include <gpuml/forest/detail/table/feature_map.hpp>
#include <gpuml/forest/detail/table/row_statistics.hpp>

namespace gpuml::forest::detail {

/// Writes every value of a row.
template <class Layout>
struct fill_dense_rows {
  typed_matrix<Layout> rows;
  feature_map map;
  dense_table table;
  float* values;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    const auto reader = rows.row(row);
    float* words = values + row * table.row_stride;
    if (reader.sparse()) {
      for (int feature = lanes.lane; feature < map.features; feature += lanes.size) put(words, feature, 0);
      lanes.sync();
    }
    for (index_t entry = lanes.lane; entry < reader.size(); entry += lanes.size) {
      const int feature = map.feature_of(reader.column(entry));
      if (feature >= 0) put(words, feature, map.code(feature, static_cast<float>(reader.value(entry))));
    }
  }

  GPUML_INLINE void put(float* words, int feature, float value) const {
    const dense_column place = table.column(feature);
    if (place.dictionary < 0) {
      words[place.word] = value;
    } else {
      reinterpret_cast<std::uint8_t*>(words)[place.byte()] =
          static_cast<std::uint8_t>(table.dictionaries[place.dictionary].code_of(value));
    }
  }
};

/// Without `packets`, it only writes each row's length in `offsets`.
template <class Layout>
struct fill_sparse_rows {
  typed_matrix<Layout> rows;
  feature_map map;
  index_t* offsets;
  entry_packet* packets;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    const auto reader = rows.row(row);
    int count = 0;
    int last_feature = -1;
    for (index_t tile = 0; tile < reader.size(); tile += lanes.size) {
      const index_t entry = tile + lanes.lane;
      const float value = entry < reader.size() ? static_cast<float>(reader.value(entry)) : 0;
      const int feature = value != 0 ? map.feature_of(reader.column(entry)) : -1;
      const int place = lanes.number(feature >= 0, count);
      last_feature = greater(last_feature, feature);
      if (feature >= 0 && packets != nullptr) put(row, place, feature, map.code(feature, value));
    }
    if (packets == nullptr) {
      if (lanes.lane == 0) offsets[row] = ceil_div(count, entry_packet::size);
      return;
    }
    last_feature = lanes.max(last_feature);
    for (int place = count + lanes.lane; place < round_up(count, entry_packet::size); place += lanes.size)
      put(row, place, last_feature, 0);
  }

  GPUML_INLINE void put(index_t row, int place, int feature, float value) const {
    entry_packet& packet = packets[offsets[row] + place / entry_packet::size];
    packet.index[place % entry_packet::size] = feature;
    packet.value[place % entry_packet::size] = value;
  }
};

/// Adds a row's entries to their columns, or without `packets` only counts them.
struct scatter_row {
  sparse_table table;
  unsigned* counts;
  entry_packet* packets;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    const sparse_row entries = table[row];
    for (int entry = lanes.lane; entry < entries.size(); entry += lanes.size) {
      const float value = entries.packets[entry / entry_packet::size].value[entry % entry_packet::size];
      if (value == 0) continue;
      const int feature = entries.feature(entry);
      const unsigned place = atomic_add(counts + feature, 1U);
      if (packets == nullptr) continue;
      entry_packet& packet = packets[table.columns.offsets[feature] + place / entry_packet::size];
      packet.index[place % entry_packet::size] = static_cast<int>(row);
      packet.value[place % entry_packet::size] = value;
    }
  }
};

struct count_column_packets {
  unsigned* counts;
  index_t* offsets;

  GPUML_INLINE void operator()(index_t feature) const {
    offsets[feature] = ceil_div(counts[feature], entry_packet::size);
    counts[feature] = 0;
  }
};

/// The arrays of a sparse table.
struct sparse_arrays {
  index_t rows;
  index_t features;
  index_t row_packets;
  index_t column_packets;
  index_t* row_offsets;
  entry_packet* row_entries;
  index_t* column_offsets;
  entry_packet* column_entries;
  unsigned* counts;
  std::byte* scan_scratch;

  /// The counts of packets and non-zeros may be upper bounds. With no features, there are only rows.
  sparse_arrays(arena& space, index_t rows, index_t features, index_t row_packets, index_t nonzeros)
      : rows(rows),
        features(features),
        row_packets(row_packets),
        column_packets(features == 0 ? 0
                                     : lesser(nonzeros, (nonzeros + (entry_packet::size - 1) * features) /
                                                            entry_packet::size)),
        row_offsets(space.take<index_t>(rows + 1)),
        row_entries(space.take<entry_packet>(row_packets)),
        column_offsets(space.take<index_t>(features + 1)),
        column_entries(space.take<entry_packet>(column_packets)),
        counts(space.take<unsigned>(features)),
        scan_scratch(space.take<std::byte>(scan_scratch_bytes(greater(rows, features) + 1))) {}

  [[nodiscard]] sparse_table table() const {
    return {{row_offsets, row_entries}, {column_offsets, column_entries}};
  }
};

inline namespace GPUML_ABI {

/// Makes the columns from the rows.
template <class Launcher>
void transpose(const Launcher& launcher, const sparse_arrays& arrays) {
  const index_t length = ceil_div(arrays.row_packets * entry_packet::size, arrays.rows);
  launcher.zero(arrays.counts, arrays.features * sizeof(unsigned));
  launcher.zero(arrays.column_offsets + arrays.features, sizeof(index_t));
  launcher.zero(arrays.column_entries, arrays.column_packets * sizeof(entry_packet));
  launcher.for_each_lane_group(arrays.rows, length, scatter_row{arrays.table(), arrays.counts, nullptr});
  launcher.for_each(arrays.features, count_column_packets{arrays.counts, arrays.column_offsets});
  exclusive_scan(launcher, arrays.column_offsets, arrays.features + 1, arrays.scan_scratch);
  launcher.for_each_lane_group(arrays.rows, length,
                               scatter_row{arrays.table(), arrays.counts, arrays.column_entries});
}

/// Calls `launcher.for_each_lane_group` on each chunk of `rows`, with the body that `make(chunk)` returns.
template <class Executor, class Make>
void stream_rows(const Executor& executor, const matrix_view& rows, const Make& make) {
  const launcher_t<Executor> launcher{executor};
  chunked::for_each_chunk(executor, rows, [&](const chunk& piece) {
    launcher.for_each_lane_group(piece.rows.rows, mean_row_length(rows), make(piece));
  });
}

template <class Layout, class Executor>
void build_dense(const Executor& executor, const matrix_view& rows, const feature_map& map,
                 const dense_table& table, float* values) {
  stream_rows(executor, rows, [&](const chunk& piece) {
    return fill_dense_rows<Layout>{piece.rows, map, table, values + piece.first * table.row_stride};
  });
}

template <class Layout, class Executor>
void build_sparse(const Executor& executor, const matrix_view& rows, const feature_map& map,
                  const sparse_arrays& arrays) {
  const launcher_t<Executor> launcher{executor};
  const auto fill = [&](entry_packet* packets) {
    stream_rows(executor, rows, [&](const chunk& piece) {
      return fill_sparse_rows<Layout>{piece.rows, map, arrays.row_offsets + piece.first, packets};
    });
  };
  launcher.zero(arrays.row_offsets + rows.rows, sizeof(index_t));
  fill(nullptr);
  exclusive_scan(launcher, arrays.row_offsets, rows.rows + 1, arrays.scan_scratch);
  fill(arrays.row_entries);
  transpose(launcher, arrays);
}

}  // namespace GPUML_ABI
}  // namespace gpuml::forest::detail
