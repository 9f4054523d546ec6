// A node of a dense table. Neighbouring lanes read one row's features, and each has eight rows in flight.
#pragma once

#include <gpuml/forest/detail/tree/byte_summary.hpp>

namespace gpuml::forest::detail {

template <class Block, int Slots>
class dense_node : public listed_node<Block, Slots> {
 public:
  static constexpr bool is_sparse = false;
  static constexpr bool summarises = std::is_same_v<Block, single_thread>;

  GPUML_INLINE dense_node(const Block& block, const growth& job, const dense_table& table,
                          const node_scratch& scratch, int first, int last, const page_step* step)
      : listed_node<Block, Slots>(block, job, scratch, first, last, step), table_(table) {}

  /// Features to open beyond those that are needed, in case of constants: only what idle lanes can read.
  [[nodiscard]] GPUML_INLINE int spare_slots(int needed) const {
    return index_t{this->size()} * needed <= 4 * this->block.size ? needed : 0;
  }

  GPUML_INLINE int open_slots(const feature_order& order, search_state& search, int wanted) {
    return this->open_by_rank(order, search, wanted, [&] GPUML_INLINE_LAMBDA(int slot, int feature) {
      const dense_column column = column_of(slot, feature);
      this->slots.source[slot] = column.word;
      this->slots.start[slot] = column.shift;
      this->slots.name[slot] = column.dictionary;
    });
  }

  /// Null for a column of floats.
  [[nodiscard]] GPUML_INLINE const byte_dictionary* dictionary(int slot) const {
    return this->slots.name[slot] < 0 ? nullptr : table_.dictionaries + this->slots.name[slot];
  }

  [[nodiscard]] GPUML_INLINE index_t byte_of(int slot) const {
    return dense_column{this->slots.source[slot], this->slots.start[slot]}.byte();
  }
  [[nodiscard]] GPUML_INLINE const std::uint8_t* bytes_of(int row) const {
    return reinterpret_cast<const std::uint8_t*>(table_.values + row * table_.row_stride);
  }

  GPUML_INLINE void prefetch(int place) const {
    table_.prefetch(this->rows()[lesser(place + prefetched_rows, this->size() - 1)], 0);
  }

  /// Has the passes that follow give bytes' ranks in place of their values.
  GPUML_INLINE void read_ranks(bool ranks) { ranks_ = ranks; }

  /// Notes a slot's extremes from a summary of the node, if that pays and it has no missing values.
  GPUML_INLINE bool recall_extremes(int slot, int opened) {
    const byte_dictionary* words = dictionary(slot);
    if (words == nullptr || !(has_summary_ || byte_summary::pays(table_, this->size(), opened))) return false;
    if (!has_summary_) summary_.read(table_, this->own_rows());
    has_summary_ = true;
    const byte_summary::column codes = summary_.at(byte_of(slot));
    if (codes.highest == byte_dictionary::size - 1) return false;
    this->slots.top[slot] = order_key(words->values[codes.highest]);
    this->slots.bottom[slot] = ~order_key(words->values[codes.lowest]);
    this->slots.holders[slot] = this->size() - codes.zeros;
    return true;
  }

  template <slot_range Range, class Visit>
  GPUML_INLINE void for_each_run(int first_slot, int last_slot, const Visit& visit) const {
    const Block& block = this->block;
    const int width = lesser<int>(last_slot - first_slot, block.size);
    const int streams = block.size / width;
    const int stream = block.lane / width;
    const row_span own = this->own_rows();
    const int size = stream < streams ? own.count : 0;
    for (int first = stream; first < size; first += streams * entry_packet::size) {
      entry_packet run;
      GPUML_UNROLL
      for (int i = 0; i < entry_packet::size; ++i)
        run.index[i] = first + i * streams < size ? own.rows[first + i * streams] : -1;
      for (int next = first_slot + block.lane % width; next < last_slot; next += width) {
        const int slot = Range == slot_range::chosen ? this->slots.chosen[next] : next;
        const float* column = table_.values + this->slots.source[slot];
        GPUML_UNROLL
        for (int i = 0; i < entry_packet::size; ++i)
          run.value[i] = run.index[i] >= 0 ? column[run.index[i] * table_.row_stride] : 0;
        if (table_.places != nullptr) decode(slot, run);
        visit(slot, run);
      }
    }
  }

  template <class TakesOther, class Leave>
  GPUML_INLINE void divide(int feature, const TakesOther& takes_other, const Leave& leave) {
    const dense_column column = column_of(0, feature);
    this->divide_list([&] GPUML_INLINE_LAMBDA(int row) { return takes_other(table_.at(row, column)); }, leave,
                      [&] GPUML_INLINE_LAMBDA(int row) { table_.prefetch(row, column.word); });
  }

  GPUML_INLINE void prepare(int /*depth*/) { has_summary_ = false; }
  GPUML_INLINE void write_rows() {}

 private:
  [[nodiscard]] GPUML_INLINE dense_column column_of(int slot, int feature) const {
    return this->page_column >= 0 ? dense_column{this->page_column + slot} : table_.column(feature);
  }

  GPUML_INLINE void decode(int slot, entry_packet& run) const {
    const byte_dictionary* words = dictionary(slot);
    if (words == nullptr) return;
    const float* meanings = ranks_ ? words->ranks : words->values;
    const int shift = this->slots.start[slot];
    GPUML_UNROLL
    for (int i = 0; i < entry_packet::size; ++i)
      run.value[i] = run.index[i] >= 0 ? meanings[bit_cast<std::uint32_t>(run.value[i]) >> shift & 0xffU] : 0;
  }

  const dense_table& table_;
  bool ranks_ = false;
  bool has_summary_ = false;
  std::conditional_t<summarises, byte_summary, std::false_type> summary_;
};

}  // namespace gpuml::forest::detail
