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

  /// It lists nothing.
  struct row {
    static constexpr int keep = 1;
    const gram_problem& job;
    anchor own;
    int sources;
    index_t work;
    scored_item* out;
    int* length;

    [[nodiscard]] GPUML_INLINE weighted_list<int> source(int i) const {
      return job.ratings_by(job.columns[own.first_rating + i]);
    }

    template <class Block, class Table>
    GPUML_INLINE void finish(const Block& block, Table& table) const {
      const auto lanes = block.part(warp_size);
      const regressions& all = job.batch;
      const double scale = all.scales[own.item];
      for (int i = block.lane / lanes.size; i < own.results; i += block.size / lanes.size) {
        const auto [list, place] = job.mentions[own.first_result + i];
        const packed_system system = all.system(list);
        const scored_item* members = all.neighbours + all.offsets[list];
        for (int c = place + 1 + lanes.lane; c <= system.size; c += lanes.size) {
          const int other = c < system.size ? members[c].item : all.items[list];
          const cell sum = other >= job.first_target && other < job.last_target ? table.sum_for(other) : 0;
          if (sum == 0) continue;
          const int exponent = own.record.exponent + job.records[other - job.first_target].exponent;
          system.row(place)[c] = static_cast<float>(job.value_of(sum, exponent) * scale * all.scales[other]);
        }
      }
    }

    GPUML_INLINE static bool may_list(const cell* /*cells*/, int /*stride*/) { return false; }
    GPUML_INLINE static sort_key key(int /*target*/, const cell* /*cells*/, int /*stride*/) { return 0; }
    GPUML_INLINE static scored_item result(sort_key /*key*/) { return {}; }
  };

  template <class Block>
  [[nodiscard]] GPUML_INLINE row open(const Block& /*block*/, index_t number) const {
    const anchor mine = this->anchors[number];
    return {*this, mine, mine.record.count, mine.work, nullptr, unused_lengths + mine.place};
  }
};

}  // namespace gpuml::cf::detail
