// Builds the tables from rows of any layout, which stream through the pipeline.
#pragma once

#include <gpuml/core/detail/scan.hpp>
#include <gpuml/forest/detail/train/survey.hpp>

namespace gpuml::forest::detail {

struct feature_map {
  const int* columns;
  int features;
  int unused;  ///< The columns that are no feature.

  /// -1 for an unused column.
  [[nodiscard]] GPUML_INLINE int feature_of(index_t column) const {
    const index_t last = lesser<index_t>(column + 1, features);
    const index_t feature = first_not_below(columns, greater<index_t>(column - unused, 0), last, column);
    return feature < last && columns[feature] == column ? static_cast<int>(feature) : -1;
  }
};

/// The values must start as zeros.
struct fill_dense_rows {
  matrix_view rows;
  feature_map map;
  float* values;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    const row_reader reader{rows, row};
    for (index_t entry = lanes.lane; entry < reader.size(); entry += lanes.size) {
      const int feature = map.feature_of(reader.column(entry));
      if (feature >= 0) values[row * map.features + feature] = static_cast<float>(reader.value(entry));
    }
  }
};

/// Without `blocks`, it only writes each row's length in `offsets`.
struct fill_sparse_rows {
  matrix_view rows;
  feature_map map;
  index_t* offsets;
  entry_block* blocks;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    const row_reader reader{rows, row};
    int count = 0;
    int last_feature = -1;
    for (index_t tile = 0; tile < reader.size(); tile += lanes.size) {
      const index_t entry = tile + lanes.lane;
      const float value = entry < reader.size() ? static_cast<float>(reader.value(entry)) : 0;
      const int feature = value != 0 ? map.feature_of(reader.column(entry)) : -1;
      const int place = lanes.number(feature >= 0, count);
      last_feature = greater(last_feature, feature);
      if (feature >= 0 && blocks != nullptr) put(row, place, feature, value);
    }
    if (blocks == nullptr) {
      if (lanes.lane == 0) offsets[row] = ceil_div(count, entry_block::size);
      return;
    }
    last_feature = lanes.max(last_feature);
    for (int place = count + lanes.lane; place < round_up(count, entry_block::size); place += lanes.size)
      put(row, place, last_feature, 0);
  }

  GPUML_INLINE void put(index_t row, int place, int feature, float value) const {
    entry_block& block = blocks[offsets[row] + place / entry_block::size];
    block.index[place % entry_block::size] = feature;
    block.value[place % entry_block::size] = value;
  }
};

/// Adds a row's entries to their columns, or without `blocks` only counts them.
struct scatter_row {
  sparse_table table;
  unsigned* counts;
  entry_block* blocks;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    const sparse_row entries = table[row];
    for (int entry = lanes.lane; entry < entries.size(); entry += lanes.size) {
      const float value = entries.blocks[entry / entry_block::size].value[entry % entry_block::size];
      if (value == 0) continue;
      const int feature = entries.feature(entry);
      const unsigned place = atomic_add(counts + feature, 1U);
      if (blocks == nullptr) continue;
      entry_block& block = blocks[table.columns.offsets[feature] + place / entry_block::size];
      block.index[place % entry_block::size] = static_cast<int>(row);
      block.value[place % entry_block::size] = value;
    }
  }
};

struct count_column_blocks {
  unsigned* counts;
  index_t* offsets;

  GPUML_INLINE void operator()(index_t feature) const {
    offsets[feature] = ceil_div(counts[feature], entry_block::size);
    counts[feature] = 0;
  }
};

/// The arrays of a sparse table.
struct sparse_arrays {
  index_t rows;
  index_t features;
  index_t row_blocks;
  index_t column_blocks;
  index_t* row_offsets;
  entry_block* row_entries;
  index_t* column_offsets;
  entry_block* column_entries;
  unsigned* counts;
  index_t* scan_scratch;

  /// The counts of blocks and non-zeros may be upper bounds. With no features, there are only rows.
  sparse_arrays(arena& space, index_t rows, index_t features, index_t row_blocks, index_t nonzeros)
      : rows(rows),
        features(features),
        row_blocks(row_blocks),
        column_blocks(features == 0 ? 0
                                    : lesser(nonzeros, (nonzeros + (entry_block::size - 1) * features) /
                                                           entry_block::size)),
        row_offsets(space.take<index_t>(rows + 1)),
        row_entries(space.take<entry_block>(row_blocks)),
        column_offsets(space.take<index_t>(features + 1)),
        column_entries(space.take<entry_block>(column_blocks)),
        counts(space.take<unsigned>(features)),
        scan_scratch(space.take<index_t>(scan_parts)) {}

  [[nodiscard]] sparse_table table() const {
    return {{row_offsets, row_entries}, {column_offsets, column_entries}};
  }
};

inline namespace GPUML_ABI {

/// Makes the columns from the rows.
template <class Queue>
void transpose(const Queue& queue, const sparse_arrays& arrays) {
  const index_t length = ceil_div(arrays.row_blocks * entry_block::size, arrays.rows);
  queue.zero(arrays.counts, arrays.features * sizeof(unsigned));
  queue.zero(arrays.column_offsets + arrays.features, sizeof(index_t));
  queue.zero(arrays.column_entries, arrays.column_blocks * sizeof(entry_block));
  queue.for_each_group(arrays.rows, length, scatter_row{arrays.table(), arrays.counts, nullptr});
  queue.for_each(arrays.features, count_column_blocks{arrays.counts, arrays.column_offsets});
  exclusive_scan(queue, arrays.column_offsets, arrays.features + 1, arrays.scan_scratch);
  queue.for_each_group(arrays.rows, length,
                       scatter_row{arrays.table(), arrays.counts, arrays.column_entries});
}

/// Calls `queue.for_each_group` on each chunk of `rows`, with the body that `make(chunk)` returns.
template <class Executor, class Make>
void stream_rows(const Executor& executor, const matrix_view& rows, const Make& make) {
  const queue_t<Executor> queue{executor};
  const index_t length = rows.layout == layout::csr ? ceil_div(rows.entries, rows.rows) : rows.columns;
  pipeline<Executor>{executor}.run({.rows = rows, .preferred_rows = rows.rows}, [&](const chunk& piece) {
    queue.for_each_group(piece.rows.rows, length, make(piece));
  });
}

template <class Executor>
void build_dense(const Executor& executor, const matrix_view& rows, const feature_map& map, float* values) {
  queue_t<Executor>{executor}.zero(values, rows.rows * map.features * sizeof(float));
  stream_rows(executor, rows, [&](const chunk& piece) {
    return fill_dense_rows{piece.rows, map, values + piece.first * map.features};
  });
}

template <class Executor>
void build_sparse(const Executor& executor, const matrix_view& rows, const feature_map& map,
                  const sparse_arrays& arrays) {
  const queue_t<Executor> queue{executor};
  const auto fill = [&](entry_block* blocks) {
    stream_rows(executor, rows, [&](const chunk& piece) {
      return fill_sparse_rows{piece.rows, map, arrays.row_offsets + piece.first, blocks};
    });
  };
  queue.zero(arrays.row_offsets + rows.rows, sizeof(index_t));
  fill(nullptr);
  exclusive_scan(queue, arrays.row_offsets, rows.rows + 1, arrays.scan_scratch);
  fill(arrays.row_entries);
  transpose(queue, arrays);
}

}  // namespace GPUML_ABI
}  // namespace gpuml::forest::detail
