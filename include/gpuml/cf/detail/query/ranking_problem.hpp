// Recommendations as a fused product: a user's row adds up, for each rated item, the lists that mention it.
#pragma once

#include <gpuml/cf/detail/query/predict.hpp>
#include <gpuml/cf/detail/query/ranking_tables.hpp>

namespace gpuml::cf::detail {

/// With a half-life: what is added to the count of an item's events, and to a history in mean ratings, and
/// what a user's own item gains.
inline constexpr double item_damping = 50;
inline constexpr double history_damping = 5;
inline constexpr double repeat_weight = 2;

/// The items that may be listed, most popular first.
struct candidate_items {
  const int* order;
  const int* ranks;  ///< Each item's place in `order`, or -1.
  int count;
};

GPUML_INLINE int nearest_int(float value) {
#ifdef __CUDA_ARCH__
  return __float2int_rn(value);
#else
  return static_cast<int>(__builtin_lrintf(value));
#endif
}

struct ranking_job {
  resident_model model;
  ranking_tables tables;
  bool repeats;
  history_table histories;
  candidate_items candidates;
  int keep;
  int stride;  ///< From one list of `results` to the next.
  const int* users = nullptr;
  int* lengths = nullptr;
  scored_item* results = nullptr;
};

/// One call a place of the results. It marks those that a short list left empty.
struct pad_list {
  const int* lengths;
  scored_item* results;
  int stride;

  GPUML_INLINE void operator()(index_t place) const {
    if (place % stride >= lengths[place / stride]) results[place] = {-1, 0};
  }
};

enum class score_kind : std::uint8_t {
  sum,
  prediction,    ///< The cells only mark the items that have a rated neighbour.
  lifted_prior,  ///< Sums are even, and a cell's lowest bit marks a repeat.
};

template <score_kind Kind>
struct ranking_problem : ranking_job {
  using entry = scored_item;
  using cell = unsigned;
  static constexpr int most_planes = 1;
  static constexpr int planes = 1;
  static constexpr int first_target = 0;
  static constexpr int sum_step = Kind == score_kind::lifted_prior ? 2 : 1;
  /// No sum comes near these. A filler is a popular item whose sum is 0.
  static constexpr cell rated_mark = 0x8000'0000U;
  static constexpr cell filler_mark = rated_mark + 2;

  int last_target = model.items;
  const entry* entries = tables.mentions.entries;

  GPUML_INLINE static int target(const entry& mention) { return mention.item; }

  template <int Planes, class Block>
  GPUML_INLINE static void add(const Block& block, cell* cells, int /*stride*/, float factor,
                               const entry& mention) {
    block.add(cells, Kind == score_kind::prediction
                         ? 1U
                         : static_cast<cell>(sum_step * nearest_int(factor * mention.score)));
  }

  struct row {
    const ranking_problem& job;
    history rated;
    double bias;   ///< For a prediction. For a lifted prior, what a rating counts for in its history.
    int exponent;  ///< Sums are in units of two to this power.
    int sources;
    index_t work;
    int keep;
    scored_item* out;
    int* length;

    [[nodiscard]] GPUML_INLINE weighted_list<float> source(int i) const {
      const index_t* offsets = job.tables.mentions.offsets + rated.items[i];
      return {offsets[0], offsets[1], finite_float(rated.ratings[i] * power_of_two(-exponent) / sum_step)};
    }

    /// Once `keep` popular items have a sum of at least 0, no later one whose sum is 0 can be listed.
    template <class Block, class Table>
    GPUML_INLINE void finish(const Block& block, Table& table) const {
      for (int i = block.lane; i < rated.size; i += block.size) {
        if (!table.covers(rated.items[i])) continue;
        cell& own = *table.at(rated.items[i]);
        own = job.repeats ? own | 1U : rated_mark;
      }
      block.sync();
      const int step = filler_step(block, keep, rated);
      for (int first = 0, found = 0; first < job.candidates.count && found < keep; first += step) {
        const bool looks = block.lane < lesser(step, job.candidates.count - first);
        const int item = looks ? job.candidates.order[first + block.lane] : -1;
        cell* sum = looks && table.covers(item) ? table.at(item) : nullptr;
        const bool counts = sum != nullptr && static_cast<int>(*sum) >= 0;
        if (counts && *sum == 0) *sum = filler_mark;
        found += block.sum(counts ? 1 : 0);
      }
    }

    GPUML_INLINE static bool may_list(const cell* cells, int /*stride*/) { return *cells << 1U != 0; }

    /// Items that score 0 go by popularity, as do all ties between lifted priors.
    [[nodiscard]] GPUML_INLINE sort_key key(int item, const cell* cells, int /*stride*/) const {
      const int rank = job.candidates.ranks[item];
      if (rank < 0) return 0;
      const cell sum = *cells == filler_mark ? 0 : *cells;
      if constexpr (Kind == score_kind::lifted_prior) {
        return make_key(wide_key(lifted_prior(item, sum)), rank);
      } else if constexpr (Kind == score_kind::prediction) {
        if (sum == 0) return make_key(0, rank);
        return make_key(
            order_key(static_cast<float>(job.model.rate(single_thread{}, rated, bias, item).rating)), item);
      } else {
        return make_key(sum ^ rated_mark, sum == 0 ? rank : item);
      }
    }

    [[nodiscard]] GPUML_INLINE scored_item result(sort_key key) const {
      if constexpr (Kind == score_kind::lifted_prior) {
        return {job.candidates.order[number_in(key)], finite_float(from_wide_key(score_in(key)))};
      } else {
        if (score_in(key) == (Kind == score_kind::prediction ? 0 : rated_mark))
          return {job.candidates.order[number_in(key)], 0};
        if (Kind == score_kind::prediction) return {number_in(key), from_order_key(score_in(key))};
        return {number_in(key),
                finite_float(static_cast<int>(score_in(key) ^ rated_mark) * power_of_two(exponent))};
      }
    }

    [[nodiscard]] GPUML_INLINE double lifted_prior(int item, cell sum) const {
      const popularity& items = job.tables.popularity;
      const double history_sum = static_cast<int>(sum & ~1U) * power_of_two(exponent) * bias;
      const double lift = fused(job.tables.totals.lift / (items.counts[item] + item_damping), history_sum, 1);
      return fused(items.priors[item], lift,
                   (sum & 1U) != 0 ? repeat_weight * bias * rated.ratings[rated.find(item)] : 0);
    }
  };

  /// The popular items that a block looks at together: mostly, enough to fill the list.
  template <class Block>
  GPUML_INLINE static int filler_step(const Block& block, int keep, const history& rated) {
    return static_cast<int>(lesser<index_t>(block.size, index_t{keep} + rated.size));
  }

  /// One over the damped sum of a history, whose ratings are at most `largest`.
  template <class Block>
  [[nodiscard]] GPUML_INLINE double history_scale(const Block& block, const history& rated,
                                                  float largest) const {
    const double scale = fixed_point_scale(rated.size, largest);
    index_t sum = 0;
    for (int i = block.lane; i < rated.size; i += block.size)
      sum += static_cast<index_t>(rated.ratings[i] * scale);
    const double damped =
        fused(history_damping, tables.totals.events.mean, static_cast<double>(block.sum(sum)) / scale);
    return damped > 0 ? 1 / damped : 0;
  }

  template <class Block>
  [[nodiscard]] GPUML_INLINE row open(const Block& block, index_t query) const {
    const index_t place = histories.row_for(query, users[query]);
    const history rated = histories[place];
    index_t work = 0;
    unsigned largest_bits = 0;
    for (int i = block.lane; i < rated.size; i += block.size) {
      work += tables.mentions.offsets[rated.items[i] + 1] - tables.mentions.offsets[rated.items[i]];
      largest_bits = greater(largest_bits, bit_cast<unsigned>(math::abs(rated.ratings[i])));
    }
    work = block.sum(work) + rated.size + keep + filler_step(block, keep, rated);
    const auto largest = bit_cast<float>(block.max(largest_bits));
    const double bound =
        largest * lesser(tables.totals.largest_sum, tables.totals.largest_weight * rated.size);
    return {*this,
            rated,
            Kind == score_kind::lifted_prior ? history_scale(block, rated, largest) : histories.bias(place),
            exponent_above(bound) - 30,
            rated.size,
            work,
            keep,
            results + query * stride,
            lengths + query};
  }
};

/// The first of an item's neighbours that may be listed.
struct find_similar {
  resident_model model;
  candidate_items candidates;
  const int* items;
  int keep;
  int* lengths;
  scored_item* results;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t query, const Lanes& lanes) const {
    const int item = items[query];
    const bool known = item >= 0 && item < model.items;
    int count = 0;
    for (index_t tile = known ? model.offsets[item] : 0, last = known ? model.offsets[item + 1] : 0;
         tile < last && count < keep; tile += lanes.size) {
      const bool listed =
          tile + lanes.lane < last && candidates.ranks[model.lists[tile + lanes.lane].item] >= 0;
      const int rank = lanes.number(listed, count);
      if (listed && rank < keep) results[query * keep + rank] = model.lists[tile + lanes.lane];
    }
    if (lanes.lane == 0) lengths[query] = lesser(count, keep);
  }
};

}  // namespace gpuml::cf::detail
