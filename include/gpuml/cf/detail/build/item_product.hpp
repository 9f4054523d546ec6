// What the products over items share: an item's row adds up the ratings of each of its users.
#pragma once

#include <gpuml/cf/detail/build/rating_index.hpp>

namespace gpuml::cf::detail {

/// An item whose row is wanted.
struct anchor {
  item_record record;
  index_t first_rating;
  index_t first_result;
  unsigned work;  ///< It saturates.
  int item;
  int results;
  int place;  ///< In its batch, before that was sorted.
};

/// The part of a job that is the same for any problem and format.
struct item_job {
  int planes = 0;
  int first_target = 0;
  int last_target = 0;
  int item_bits = 0;
  const index_t* row_offsets = nullptr;
  const item_record* records = nullptr;  ///< The targets'.
  const wide_entry* columns = nullptr;
  const anchor* anchors = nullptr;
  tile_marks* marks = nullptr;  ///< Optional: one a user.
};

template <bool Wide>
struct item_product : item_job {
  using entry = std::conditional_t<Wide, wide_entry, unsigned>;
  using cell = std::conditional_t<Wide, counter, unsigned>;

  const entry* entries;

  [[nodiscard]] GPUML_INLINE int target(const entry& rating) const {
    if constexpr (Wide) {
      return rating.index;
    } else {
      return static_cast<int>(rating & ((1U << item_bits) - 1));
    }
  }

  /// In the order of `pair_sums`.
  template <int Planes, class Block>
  GPUML_INLINE void add(const Block& block, cell* cells, int stride, int factor, const entry& rating) const {
    std::make_signed_t<cell> y = 0;
    if constexpr (Wide) {
      y = rating.weight;
    } else {
      y = static_cast<int>(rating) >> item_bits;
    }
    const decltype(y) x = factor;
    const decltype(y) terms[] = {x * y, 1, x * x, y * y, x, y};
    GPUML_UNROLL
    for (int plane = 0; plane < Planes; ++plane)
      block.add(cells + plane * stride, static_cast<cell>(terms[plane]));
  }

  [[nodiscard]] GPUML_INLINE weighted_list<int> ratings_by(wide_entry user) const {
    return {row_offsets[user.index], row_offsets[user.index + 1], user.weight,
            marks != nullptr ? marks + user.index : nullptr};
  }

  GPUML_INLINE static double value_of(cell sum, int exponent) {
    return static_cast<double>(static_cast<std::make_signed_t<cell>>(sum)) * power_of_two(exponent);
  }
};

}  // namespace gpuml::cf::detail
