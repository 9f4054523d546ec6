// The ratings as the product reads them: by user and by item, with their weights as integers, so that sums do
// not depend on their order.
#pragma once

#include <gpuml/cf/detail/product/product.hpp>
#include <gpuml/cf/similarity.hpp>
#include <gpuml/core/detail/primitives.hpp>

namespace gpuml::cf::detail {

/// A user and a weight, or an item and a weight. In a column, it holds the rating's bits until it is weighed.
struct alignas(8) wide_entry {
  int index;
  int weight;
};

struct alignas(16) item_record {
  double norm;
  int count;
  int exponent;  ///< Its weights are in units of two to this power.
};

struct item_profile {
  double mean;
  double magnitude;  ///< The sum of its ratings' magnitudes.
  double largest_weight;
  index_t work;  ///< The ratings of its users.
};

/// Each is the largest over all ratings.
struct index_totals {
  counter fault;
  counter highest;    ///< As an order key.
  counter lowest;     ///< As the complement of one.
  counter count;      ///< Of an item.
  counter weight;     ///< The bits of a magnitude.
  counter precision;  ///< `precision_bias` less the exponent of a weight's lowest set bit.
  counter is_varied;  ///< Some weight is not 1.
};

inline constexpr int precision_bias = 2048;

/// A narrow entry has the item in its low bits and the weight above them, and its sums fit in 32 bits. That
/// is exact for stars, half stars and most counts. Wide weights are rounded, to 15 to 30 bits of their item's
/// largest.
struct index_format {
  bool is_wide = true;
  int item_bits = 0;
  int exponent = 0;      ///< Narrow.
  bool is_ones = false;  ///< Then a pair's sums are all the same.

  [[nodiscard]] index_t entry_bytes() const { return is_wide ? 8 : 4; }
};

struct rating_index {
  index_t users;
  index_t items;
  index_t parts;  ///< Runs of users that count into counters of their own.
  index_totals* totals;
  unsigned* counters;  ///< [part][item]
  double* user_means;
  index_t* row_offsets;
  wide_entry* rows;  ///< Narrow entries use the first half, and a dense core the second.
  index_t* column_offsets;
  wide_entry* columns;  ///< Only roughly in order.
  item_profile* profiles;
  item_record* records;
  float* units;  ///< What scales an item's whole weights to a norm of 1.
  std::byte* scan_scratch;
  index_format format{};

  rating_index() = default;
  rating_index(arena& space, index_t users, index_t items, index_t entries, index_t parts)
      : users(users),
        items(items),
        parts(parts),
        totals(space.take<index_totals>(1)),
        counters(space.take<unsigned>(parts * items)),
        user_means(space.take<double>(users)),
        row_offsets(space.take<index_t>(users + 1)),
        rows(space.take<wide_entry>(entries)),
        column_offsets(space.take<index_t>(items + 1)),
        columns(space.take<wide_entry>(entries)),
        profiles(space.take<item_profile>(items)),
        records(space.take<item_record>(items)),
        units(space.take<float>(items)),
        scan_scratch(space.take<std::byte>(scan_scratch_bytes(items + 1))) {}
};

}  // namespace gpuml::cf::detail
