// The training rows as the tree builder reads them: floats, with only the columns that hold a non-zero. Those
// are its features, numbered in order, so that how the rows were stored never changes a tree.
#pragma once

#include <gpuml/forest/detail/trees.hpp>

namespace gpuml::forest::detail {

/// Entries of one row or one column. A value of 0 is padding.
template <int Size>
struct alignas(Size % 4 == 0 ? 16 : 4) entry_run {
  static constexpr int size = Size;
  int index[Size];
  float value[Size];
};

/// What a thread loads at once.
using entry_packet = entry_run<8>;

/// What the bytes of a column stand for.
struct byte_dictionary {
  static constexpr int size = 256;

  /// Ascending, with 0 among them. Infinities fill it up, and if any value is missing the last is NaN.
  float values[size];
  /// Each value's place, counting from 0's. Values that are bins or levels already are their own ranks.
  float ranks[size];

  [[nodiscard]] GPUML_INLINE int code_of(float value) const {
    if (is_missing(value)) return size - 1;
    // Bins, levels and indicators need no search.
    if (const float place = value - values[0];
        place >= 0 && place < size && values[static_cast<int>(place)] == value)
      return static_cast<int>(place);
    int code = 0;
    GPUML_UNROLL
    for (int step = size / 2; step > 0; step /= 2) code += select(values[code + step - 1] < value, step, 0);
    return code;
  }

  [[nodiscard]] GPUML_INLINE float value_of_rank(int rank) const {
    return values[rank - static_cast<int>(ranks[0])];
  }
};

/// Where a feature is in a row.
struct alignas(16) dense_column {
  index_t word;
  int shift = 0;        ///< A byte's first bit.
  int dictionary = -1;  ///< -1 for a float.

  [[nodiscard]] GPUML_INLINE index_t byte() const { return 4 * word + shift / 8; }
};

/// Rows of four-byte words, each a float or four bytes.
struct dense_table {
  static constexpr bool is_sparse = false;
  const float* values;
  index_t row_stride;
  index_t column_stride = 1;
  const int* columns = nullptr;          ///< Each feature's column. Null: its own number.
  const dense_column* places = nullptr;  ///< Each feature's, where some are bytes.
  const byte_dictionary* dictionaries = nullptr;
  const std::uint8_t* zero_row = nullptr;  ///< The bytes of a row of zeros.

  [[nodiscard]] GPUML_INLINE dense_column column(int feature) const {
    if (places != nullptr) return places[feature];
    return {(columns != nullptr ? columns[feature] : feature) * column_stride};
  }

  [[nodiscard]] GPUML_INLINE float at(index_t row, const dense_column& place) const {
    const float word = values[row * row_stride + place.word];
    if (place.dictionary < 0) return word;
    return dictionaries[place.dictionary].values[bit_cast<std::uint32_t>(word) >> place.shift & 0xffU];
  }

  /// For a CPU, whose branches keep it from running far ahead.
  GPUML_INLINE void prefetch([[maybe_unused]] index_t row, [[maybe_unused]] index_t word) const {
#ifndef __CUDA_ARCH__
    __builtin_prefetch(values + row * row_stride + word);
#endif
  }

  struct row_type {
    static constexpr bool is_sparse = false;
    const dense_table& table;
    index_t row;

    [[nodiscard]] GPUML_INLINE float value(int feature) const { return table.at(row, table.column(feature)); }
  };

  GPUML_INLINE row_type operator[](index_t row) const { return {*this, row}; }
};

/// Its features ascend, and its padding repeats the last.
struct sparse_row {
  static constexpr bool is_sparse = true;
  const entry_packet* packets;
  int packet_count;

  [[nodiscard]] GPUML_INLINE int size() const { return packet_count * entry_packet::size; }
  [[nodiscard]] GPUML_INLINE int feature(int entry) const {
    return packets[entry / entry_packet::size].index[entry % entry_packet::size];
  }

  [[nodiscard]] GPUML_INLINE float value(int feature) const {
    if (packet_count == 0) return 0;
    const entry_packet* packet = packets;
    for (int length = packet_count; length > 1; length -= length / 2) {
      if (packet[length / 2].index[0] <= feature) packet += length / 2;
    }
    const entry_packet entries = *packet;
    float found = 0;
    GPUML_UNROLL
    for (int i = entry_packet::size - 1; i >= 0; --i)
      found = select(entries.index[i] == feature, entries.value[i], found);
    return found;
  }
};

/// Rows or columns, each a run of whole packets.
struct packet_lists {
  const index_t* offsets = nullptr;
  const entry_packet* packets = nullptr;

  [[nodiscard]] GPUML_INLINE int length(index_t list) const {
    return static_cast<int>(offsets[list + 1] - offsets[list]);
  }
};

struct sparse_table {
  static constexpr bool is_sparse = true;
  packet_lists rows;
  packet_lists columns;  ///< In no order within a column.

  GPUML_INLINE sparse_row operator[](index_t row) const {
    return {rows.packets + rows.offsets[row], rows.length(row)};
  }
};

/// A whole table that has no missing values or categories, for a builder compiled without them or page steps.
template <class Table>
struct plain_table : Table {};

template <class Table>
inline constexpr bool is_plain = false;
template <class Table>
inline constexpr bool is_plain<plain_table<Table>> = true;

}  // namespace gpuml::forest::detail
