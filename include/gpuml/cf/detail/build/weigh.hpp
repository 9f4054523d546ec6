// The second half of indexing: gives each rating the policy's weight, as an integer.
#pragma once

#include <gpuml/cf/detail/build/transpose.hpp>

namespace gpuml::cf::detail {

inline constexpr double most_weight = 1e60;

template <class Similarity>
struct weigher {
  Similarity similarity;
  rating_index index;
  double lowest;
  double length_scale;  ///< Makes the items' magnitudes average 1.
  bool takes_ones;      ///< In the place of the ratings.

  [[nodiscard]] GPUML_INLINE bool is_usual() const
    requires std::is_same_v<Similarity, any_similarity>
  {
    return similarity.kind == similarity_kind::cosine && !takes_ones;
  }

  GPUML_INLINE void assume_usual() {
    similarity.kind = similarity_kind::cosine;
    takes_ones = false;
  }

  [[nodiscard]] GPUML_INLINE double weight(index_t user, index_t item, float rating) const {
    return similarity.weight(
        {.rating = takes_ones ? 1 : rating,
         .user_mean = index.user_means[user],
         .user_count = static_cast<double>(index.row_offsets[user + 1] - index.row_offsets[user]),
         .item_mean = index.profiles[item].mean,
         .item_count = static_cast<double>(index.column_offsets[item + 1] - index.column_offsets[item]),
         .item_length = index.profiles[item].magnitude * length_scale,
         .lowest = lowest,
         .users = static_cast<double>(index.users),
         .items = static_cast<double>(index.items)});
  }

  [[nodiscard]] GPUML_INLINE int whole_weight(index_t user, index_t item, float rating, int exponent) const {
    const double scaled = weight(user, item, rating) * power_of_two(-exponent);
    return static_cast<int>(scaled + (scaled < 0 ? -0.5 : 0.5));
  }
};

/// Finds how large and how fine the weights are.
template <class Similarity>
struct measure_weights : weigher<Similarity> {
  template <class Block>
  GPUML_INLINE void operator()(index_t item, const Block& block) const {
    const rating_index& all = this->index;
    std::uint64_t largest = 0;
    std::uint64_t finest = 0;  // the least lowest bit, negated so that 0 is none
    int is_varied = 0;
    for (index_t i = all.column_offsets[item] + block.lane, last = all.column_offsets[item + 1]; i < last;
         i += block.size) {
      const wide_entry entry = all.columns[i];
      const double weight = this->weight(entry.index, item, bit_cast<float>(entry.weight));
      const std::uint64_t bits = bit_cast<std::uint64_t>(weight) << 1U >> 1U;
      is_varied |= weight != 1 ? 1 : 0;
      const double upper_bits =
          bit_cast<double>(select<std::uint64_t>(bits << 12U != 0, bits & (bits - 1), 0));
      largest = greater(largest, bits);
      finest = greater(finest, 0 - bit_cast<std::uint64_t>(bit_cast<double>(bits) - upper_bits));
    }
    largest = block.max(largest);
    finest = block.max(finest);
    is_varied = block.max(is_varied);
    if (block.lane != 0) return;
    all.profiles[item].largest_weight = bit_cast<double>(largest);
    atomic_max(&all.totals->weight, largest);
    atomic_max(&all.totals->precision,
               finest == 0 ? 0 : precision_bias + 1023 - static_cast<int>((0 - finest) >> 52U));
    atomic_max(&all.totals->is_varied, is_varied);
  }
};

template <class Similarity>
struct weigh_column : weigher<Similarity> {
  template <class Block>
  GPUML_INLINE void operator()(index_t item, const Block& block) const {
    const rating_index& all = this->index;
    const index_t first = all.column_offsets[item];
    const index_t last = all.column_offsets[item + 1];
    // With squares that sum to less than 2^62, no product of two columns can overflow.
    const int wide_bits = lesser(30, (62 - bit_length(last - first)) / 2);
    const int exponent = all.format.is_wide ? exponent_above(all.profiles[item].largest_weight) - wide_bits
                                            : all.format.exponent;
    index_t squares = 0;
    index_t work = 0;
    for (index_t i = first + block.lane; i < last; i += block.size) {
      const wide_entry entry = all.columns[i];
      const int weight = this->whole_weight(entry.index, item, bit_cast<float>(entry.weight), exponent);
      all.columns[i] = {entry.index, weight};
      squares += index_t{weight} * weight;
      work += all.row_offsets[entry.index + 1] - all.row_offsets[entry.index];
    }
    squares = block.sum(squares);
    work = block.sum(work);
    if (block.lane != 0) return;
    all.profiles[item].work = work;
    all.units[item] = squares > 0 ? static_cast<float>(1 / __builtin_sqrt(static_cast<double>(squares))) : 0;
    all.records[item] = {__builtin_sqrt(static_cast<double>(squares)) * power_of_two(exponent),
                         static_cast<int>(last - first), exponent};
  }
};

template <class Similarity>
struct weigh_row : weigher<Similarity> {
  rating_rows given;

  [[nodiscard]] GPUML_INLINE bool is_usual() const
    requires std::is_same_v<Similarity, any_similarity>
  {
    return weigher<Similarity>::is_usual() && given.is_usual() && !this->index.format.is_wide;
  }

  GPUML_INLINE void assume_usual() {
    weigher<Similarity>::assume_usual();
    given.assume_usual();
    this->index.format.is_wide = false;
  }

  template <class Lanes>
  GPUML_INLINE void operator()(index_t user, const Lanes& lanes, index_t /*part*/ = 0) const {
    const rating_index& all = this->index;
    const row_reader row{given.ratings, user};
    const index_t first = all.row_offsets[user];
    for (index_t i = lanes.lane; i < row.size(); i += lanes.size) {
      const auto item = static_cast<int>(row.column(i));
      const int weight =
          this->whole_weight(user, item, static_cast<float>(row.value(i)),
                             all.format.is_wide ? all.records[item].exponent : all.format.exponent);
      if (all.format.is_wide) {
        all.rows[first + i] = {item, weight};
      } else {
        reinterpret_cast<unsigned*>(all.rows)[first + i] =
            static_cast<unsigned>(weight) << all.format.item_bits | item;
      }
    }
  }
};

inline index_format format_for(const index_totals& totals, index_t items) {
  require(totals.weight < bit_cast<counter>(most_weight),
          "the similarity gave a rating a weight that is not finite, or is beyond 1e60");
  const int item_bits = bit_length(items - 1);
  const int exponent =
      totals.precision == 0 ? 0 : greater(precision_bias - static_cast<int>(totals.precision), -401);
  const double largest = bit_cast<double>(totals.weight) * power_of_two(-exponent);
  const bool fits = exponent > -401 && largest < power_of_two(31 - item_bits) &&
                    largest * largest * static_cast<double>(totals.count) < 0x1p31;
  return {!fits, item_bits, exponent, fits && totals.is_varied == 0};
}

/// What the host knows of an index.
struct index_summary {
  double lowest = 0;
  double highest = 0;
  host_array<item_profile> profiles;
  host_array<item_record> records;
};

inline namespace GPUML_ABI {

/// `read(host array, array, count)` downloads from wherever the launcher works.
template <class Launcher, class Similarity, class Read>
index_summary fill_index(const Launcher& launcher, const matrix_view& ratings, const Similarity& similarity,
                         bool takes_ones, rating_index& index, const Read& read) {
  index_summary summary;
  std::tie(summary.lowest, summary.highest) = transpose(launcher, ratings, index);
  bool may_read_lengths = true;
  if constexpr (std::is_same_v<Similarity, any_similarity>)
    may_read_lengths = similarity.kind == similarity_kind::bm25;
  if (may_read_lengths) read(summary.profiles, index.profiles, index.items);
  double magnitude = 0;
  for (index_t item = 0; item < summary.profiles.size(); ++item)
    magnitude += summary.profiles[item].magnitude;
  weigher<Similarity> weights{similarity, index, summary.lowest,
                              magnitude > 0 ? static_cast<double>(index.items) / magnitude : 0, takes_ones};
  for_each_item(launcher, index, ratings.entries, measure_weights<Similarity>{weights});
  weights.index.format = index.format = format_for(read_totals(launcher, index), index.items);
  for_each_item(launcher, index, ratings.entries, weigh_column<Similarity>{weights});
  read(summary.records, index.records, index.items);
  read(summary.profiles, index.profiles, index.items);
  for_each_user(launcher, ratings, index.parts, weigh_row<Similarity>{weights, {ratings}});
  return summary;
}

}  // namespace GPUML_ABI
}  // namespace gpuml::cf::detail
