// Neighbour lists as a fused product.
#pragma once

#include <gpuml/cf/detail/build/item_product.hpp>
#include <gpuml/cf/detail/update/revision.hpp>

namespace gpuml::cf::detail {

struct neighbour_job {
  double shrink;
  int min_support;
  int sums;                ///< Those of `pair_sums` that are wanted. With one plane, they are all the same.
  bool screens;            ///< Whether a cosine in floats may rule a target out.
  list_revision revision;  ///< Optional: it hears of every similarity that it needs.
  int* lengths;
  scored_item* results;
  float rough_shrink = static_cast<float>(lesser(shrink, 1e30));
};

/// Whether the similarity of its weights is never above their cosine.
template <class Similarity>
bool is_within_cosine([[maybe_unused]] const Similarity& similarity) {
  if constexpr (std::is_same_v<Similarity, any_similarity>) {
    using enum similarity_kind;
    return similarity.kind == cosine || similarity.kind == adjusted_cosine || similarity.kind == jaccard;
  } else {
    return false;
  }
}

template <class Similarity, bool Wide>
struct neighbour_problem : item_product<Wide>, neighbour_job {
  using cell = typename item_product<Wide>::cell;
  static constexpr int most_planes = 6;

  Similarity similarity;

  struct row : item_row {
    float bar;  ///< Turns a score into a product with the target's unit weights, less a margin for rounding.
  };

  template <class Block>
  [[nodiscard]] GPUML_INLINE row open(const Block& /*block*/, index_t number) const {
    const anchor mine = this->anchors[number];
    return {
        this->row_of(mine, mine.results, results + mine.first_result, lengths + number),
        screens ? static_cast<float>(0.9999 * mine.record.norm * power_of_two(-mine.record.exponent)) : 0};
  }

  template <class Block, class Table>
  GPUML_INLINE void finish(const row& /*mine*/, const Block& /*block*/, Table& /*table*/) const {}

  [[nodiscard]] GPUML_INLINE bool may_list(const row& mine, int target, const cell* cells, int stride,
                                           sort_key floor) const {
    const cell shared = cells[this->planes > 1 ? stride : 0];
    const bool is_supported = shared >= static_cast<cell>(min_support);
    const int known = is_supported ? target : this->first_target;
    const float unit = this->units[known - this->first_target];
    if (revision.lists != nullptr) floor = lesser(floor, revision.lists[known].floor);
    const float count = rough_shrink > 0 ? static_cast<float>(static_cast<int>(shared)) : 1;
    const auto product = static_cast<float>(static_cast<std::make_signed_t<cell>>(cells[0]));
    const float needed = bit_cast<float>(score_in(floor)) * mine.bar * (count + rough_shrink);
    return is_supported & (!screens | (product * unit * count >= needed));
  }

  [[nodiscard]] GPUML_INLINE sort_key key(const row& mine, int target, const cell* cells, int stride) const {
    const anchor& own = mine.own;
    if (target == own.item) return 0;
    const item_record other = this->records[target - this->first_target];
    const auto sum = [&] GPUML_INLINE_LAMBDA(int plane, int exponent) {
      return plane < sums ? this->value_of(cells[this->planes > 1 ? plane * stride : 0], exponent) : 0;
    };
    const pair_sums pair{sum(0, own.record.exponent + other.exponent),
                         sum(1, 0),
                         sum(2, 2 * own.record.exponent),
                         sum(3, 2 * other.exponent),
                         sum(4, own.record.exponent),
                         sum(5, other.exponent)};
    double value = similarity(pair, {own.record.norm, static_cast<double>(own.record.count)},
                              {other.norm, static_cast<double>(other.count)});
    if (shrink > 0) value *= pair.count / (pair.count + shrink);
    const float score = value > 0 ? finite_float(value) : 0;
    if (score > 0 && revision.lists != nullptr) revision.offer(target, {own.item, score});
    return score > 0 ? similarity_key({target, score}) : 0;
  }

  GPUML_INLINE static scored_item result(const row& /*mine*/, sort_key key) {
    return {number_in(key), bit_cast<float>(score_in(key))};
  }
};

}  // namespace gpuml::cf::detail
