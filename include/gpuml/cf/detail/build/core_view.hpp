// The dense core of a rating matrix is the busy users' small weights for the popular items. It holds most of
// the pairs, and tensor cores multiply it. A popular item's row starts from that product, and adds the rest.
#pragma once

#include <gpuml/cf/detail/build/rating_index.hpp>

namespace gpuml::cf::detail {

struct core_view {
  int size = 0;                ///< The popular items.
  int stride = 0;              ///< The same, padded.
  index_t least_ratings = 0;   ///< Of a busy user.
  const int* ranks = nullptr;  ///< Each item's place among the popular, or -1.
  const int* items = nullptr;  ///< The inverse.
  int* sums = nullptr;         ///< [plane][rank][rank]
  index_t users = 0;
  index_t rest_shift = 0;       ///< From a busy user's ratings to a copy of those that are not in the core.
  int* rest_lengths = nullptr;  ///< By user.

  /// Four bits hold stars, half stars and most counts.
  GPUML_INLINE static bool holds(int weight) { return weight >= 0 && weight < 16; }

  [[nodiscard]] GPUML_INLINE dense_sums sums_of(int item) const {
    if (size == 0 || ranks[item] < 0) return {};
    return {size, items, sums + index_t{ranks[item]} * stride, index_t{stride} * stride};
  }

  /// What a popular item has yet to add of one user's ratings.
  [[nodiscard]] GPUML_INLINE weighted_list<int> rest_of(const weighted_list<int>& all) const {
    const int length = rest_lengths[all.number];
    if (all.last - all.first < least_ratings || !holds(all.factor)) return all;
    return {all.first + rest_shift, all.first + rest_shift + length, all.factor,
            static_cast<unsigned>(all.number + users)};
  }
};

}  // namespace gpuml::cf::detail
