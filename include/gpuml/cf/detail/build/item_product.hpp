// What the products over items share: an item's row adds up the ratings of each of its users.
#pragma once

#include <gpuml/cf/detail/build/core_view.hpp>

namespace gpuml::cf::detail {

/// An item whose row is wanted.
struct anchor {
  item_record record;
  index_t first_rating;
  index_t first_result;
  unsigned work;  ///< It saturates.
  int item;
  int results;
  int grain;  ///< The one of the targets that it is for, or -1.
};

struct item_row {
  anchor own;
  dense_sums dense;
  index_t work;
  int sources;
  int keep;
  scored_item* out;
  int* length;
};

/// The part of a job that is the same for any problem and format.
struct item_job {
  int planes = 0;
  int first_target = 0;
  int last_target = 0;
  int item_bits = 0;
  const index_t* row_offsets = nullptr;
  const item_record* records = nullptr;  ///< The targets',
  const float* units = nullptr;          ///< and theirs.
  const wide_entry* columns = nullptr;
  const index_t* column_offsets = nullptr;  ///< By item. Without them, the anchors say.
  const anchor* anchors = nullptr;
  core_view core{};
};

template <bool Wide>
struct item_product : item_job {
  using entry = std::conditional_t<Wide, wide_entry, unsigned>;
  using cell = std::conditional_t<Wide, counter, unsigned>;
  static constexpr int counting_lanes = 1;
  static constexpr bool prunes = false;

  const entry* entries;

  template <class Lanes>
  [[nodiscard]] GPUML_INLINE index_t work_of(const Lanes& /*lanes*/, index_t row) const {
    return anchors[row].work;
  }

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

  [[nodiscard]] GPUML_INLINE item_row row_of(anchor own, int keep, scored_item* out, int* length) const {
    if (column_offsets != nullptr) own.first_rating = column_offsets[own.item];
    return {own, core.sums_of(own.item), own.work, own.record.count, keep, out, length};
  }

  /// A user's ratings, or after all of those what is left of them beside a dense core.
  [[nodiscard]] GPUML_INLINE weighted_list<int> list(unsigned number) const {
    const bool is_rest = core.size > 0 && number >= core.users;
    const auto user = static_cast<unsigned>(is_rest ? number - core.users : number);
    const weighted_list<int> all{row_offsets[user], row_offsets[user + 1], 1, user};
    return is_rest ? core.rest_of(all) : all;
  }

  /// The ratings of the item's i-th user that its dense sums lack.
  [[nodiscard]] GPUML_INLINE weighted_list<int> source(const item_row& row, int i) const {
    const wide_entry user = columns[row.own.first_rating + i];
    const weighted_list<int> all{row_offsets[user.index], row_offsets[user.index + 1], user.weight,
                                 static_cast<unsigned>(user.index)};
#ifdef __CUDA_ARCH__
    if (!Wide && row.dense.size > 0) return core.rest_of(all);
#endif
    return all;
  }

  GPUML_INLINE static double value_of(cell sum, int exponent) {
    return static_cast<double>(static_cast<std::make_signed_t<cell>>(sum)) * power_of_two(exponent);
  }
};

}  // namespace gpuml::cf::detail
