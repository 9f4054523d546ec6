// Gathers regressions' systems as a fused product. An item's row of the Gram matrix goes straight to the
// systems of the lists that mention the item, so that matrix is never held.
#pragma once

#include <gpuml/cf/detail/build/item_product.hpp>
#include <gpuml/cf/detail/learn/ridge.hpp>

namespace gpuml::cf::detail {

struct alignas(8) list_place {
  int list;
  int place;
};

template <bool Wide>
struct gram_problem : item_product<Wide> {
  using cell = typename item_product<Wide>::cell;
  static constexpr int most_planes = 1;

  regressions batch;
  const list_place* mentions;  ///< An anchor's are its results.
  int* unused_lengths;

  using row = item_row;

  /// It lists nothing.
  template <class Block>
  [[nodiscard]] GPUML_INLINE row open(const Block& /*block*/, index_t number) const {
    return this->row_of(this->anchors[number], 1, nullptr, unused_lengths + number);
  }

  template <class Block, class Table>
  GPUML_INLINE void finish(const row& mine, const Block& block, Table& table) const {
    const auto lanes = block.part(warp_size);
    const anchor own = mine.own;
    const double scale = batch.scales[own.item];
    for (int i = block.lane / lanes.size; i < own.results; i += block.size / lanes.size) {
      const auto [list, place] = mentions[own.first_result + i];
      const packed_system system = batch.system(list);
      const scored_item* members = batch.neighbours + batch.offsets[list];
      for (int c = place + 1 + lanes.lane; c <= system.size; c += lanes.size) {
        const int other = c < system.size ? members[c].item : batch.items[list];
        const cell sum = other >= this->first_target && other < this->last_target ? table.sum_for(other) : 0;
        if (sum == 0) continue;
        const int exponent = own.record.exponent + this->records[other - this->first_target].exponent;
        system.row(place)[c] =
            static_cast<float>(this->value_of(sum, exponent) * scale * batch.scales[other]);
      }
    }
  }

  GPUML_INLINE static bool may_list(const row& /*mine*/, int /*target*/, const cell* /*cells*/,
                                    int /*stride*/, sort_key /*floor*/) {
    return false;
  }
  GPUML_INLINE static sort_key key(const row& /*mine*/, int /*target*/, const cell* /*cells*/,
                                   int /*stride*/) {
    return 0;
  }
  GPUML_INLINE static scored_item result(const row& /*mine*/, sort_key /*key*/) { return {}; }
};

}  // namespace gpuml::cf::detail
