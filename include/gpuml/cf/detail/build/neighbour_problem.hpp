// Neighbour lists as a fused product.
#pragma once

#include <gpuml/cf/detail/build/item_product.hpp>
#include <gpuml/cf/detail/update/revision.hpp>

namespace gpuml::cf::detail {

struct neighbour_job {
  double shrink;
  int min_support;
  list_revision revision;  ///< Optional: it hears of every similarity.
  int* lengths;
  scored_item* results;
};

template <class Similarity, bool Wide>
struct neighbour_problem : item_product<Wide>, neighbour_job {
  using cell = typename item_product<Wide>::cell;
  static constexpr int most_planes = 6;

  Similarity similarity;

  struct row {
    const neighbour_problem& job;
    item_record own;
    const wide_entry* column;
    int item;
    int sources;
    index_t work;
    int keep;
    scored_item* out;
    int* length;

    [[nodiscard]] GPUML_INLINE weighted_list<int> source(int i) const { return job.ratings_by(column[i]); }

    template <class Block, class Table>
    GPUML_INLINE void finish(const Block& /*block*/, Table& /*table*/) const {}

    [[nodiscard]] GPUML_INLINE bool may_list(const cell* cells, int stride) const {
      return job.planes > 1 ? cells[stride] >= static_cast<cell>(job.min_support) : cells[0] != 0;
    }

    [[nodiscard]] GPUML_INLINE sort_key key(int target, const cell* cells, int stride) const {
      if (target == item) return 0;
      const item_record other = job.records[target - job.first_target];
      const auto sum = [&] GPUML_INLINE_LAMBDA(int plane, int exponent) {
        return plane < job.planes ? job.value_of(cells[plane * stride], exponent) : 0;
      };
      const pair_sums pair{sum(0, own.exponent + other.exponent),
                           sum(1, 0),
                           sum(2, 2 * own.exponent),
                           sum(3, 2 * other.exponent),
                           sum(4, own.exponent),
                           sum(5, other.exponent)};
      double value = job.similarity(pair, {own.norm, static_cast<double>(own.count)},
                                    {other.norm, static_cast<double>(other.count)});
      if (job.shrink > 0) value *= pair.count / (pair.count + job.shrink);
      const float score = value > 0 ? finite_float(value) : 0;
      if (score > 0 && job.revision.lists != nullptr) job.revision.offer(target, {item, score});
      return score > 0 ? similarity_key({target, score}) : 0;
    }

    GPUML_INLINE static scored_item result(sort_key key) {
      return {number_in(key), bit_cast<float>(score_in(key))};
    }
  };

  template <class Block>
  [[nodiscard]] GPUML_INLINE row open(const Block& /*block*/, index_t number) const {
    const anchor mine = this->anchors[number];
    return {
        *this,     mine.record,  this->columns + mine.first_rating, mine.item,           mine.record.count,
        mine.work, mine.results, results + mine.first_result,       lengths + mine.place};
  }
};

}  // namespace gpuml::cf::detail
