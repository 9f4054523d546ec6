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
  static constexpr int counting_lanes = 16;
  static constexpr bool prunes = Kind == score_kind::sum;
  static constexpr int sum_step = Kind == score_kind::lifted_prior ? 2 : 1;
  /// No sum comes near these. A filler is a popular item whose sum is 0.
  static constexpr cell rated_mark = 0x8000'0000U;
  static constexpr cell filler_mark = rated_mark + 2;

  int last_target = model.items;
  const entry* entries = tables.mentions.entries;

  [[nodiscard]] GPUML_INLINE weighted_list<float> list(unsigned item, float factor = 1) const {
    return {tables.mentions.offsets[item], tables.mentions.offsets[item + 1], factor, item};
  }

  GPUML_INLINE static int target(const entry& mention) { return mention.item; }

  template <int Planes, class Block>
  GPUML_INLINE static void add(const Block& block, cell* cells, int /*stride*/, float factor,
                               const entry& mention) {
    block.add(cells, Kind == score_kind::prediction
                         ? 1U
                         : static_cast<cell>(sum_step * nearest_int(factor * mention.score)));
  }

  struct row {
    history rated;
    double bias;    ///< For a prediction. For a lifted prior, what a rating counts for in its history.
    int exponent;   ///< Sums are in units of two to this power.
    float largest;  ///< Of the ratings' magnitudes.
    int most_fillers;
    int sources;
    index_t work;
    int keep;
    scored_item* out;
    int* length;
  };

  [[nodiscard]] GPUML_INLINE weighted_list<float> source(const row& mine, int i) const {
    return list(mine.rated.items[i],
                finite_float(mine.rated.ratings[i] * power_of_two(-mine.exponent) / sum_step));
  }

  /// Once `keep` popular items have a sum of at least 0, no later one whose sum is 0 can be listed.
  template <class Block, class Table>
  GPUML_INLINE void finish(const row& mine, const Block& block, Table& table) const {
    for (int i = block.lane; i < mine.rated.size; i += block.size) {
      const int place = tables.mentions.places[mine.rated.items[i]];
      if (!table.covers(place)) continue;
      cell& own = *table.at(place);
      own = repeats ? own | 1U : rated_mark;
    }
    block.sync();
    // A whole table has room for one step that mostly fills the list. A window holds few of a step's items.
    const int step = table.is_whole
                         ? static_cast<int>(lesser<index_t>(block.size, index_t{mine.keep} + mine.rated.size))
                         : block.size;
    for (int first = 0, found = 0;
         first < mine.most_fillers && found < mine.keep && filler_key(mine, first) >= table.floor;
         first += step) {
      const bool looks = block.lane < lesser(step, mine.most_fillers - first);
      const int place = looks ? tables.mentions.places[candidates.order[first + block.lane]] : -1;
      cell* sum = looks && table.covers(place) ? table.at(place) : nullptr;
      const bool counts = sum != nullptr && static_cast<int>(*sum) >= 0;
      if (counts && *sum == 0) *sum = filler_mark;
      found += block.sum(counts ? 1 : 0);
    }
  }

  [[nodiscard]] GPUML_INLINE sort_key filler_key(const row& mine, int rank) const {
    if constexpr (Kind == score_kind::lifted_prior) {
      return make_key(wide_key(lifted_prior(mine, candidates.order[rank], 0)), rank);
    } else {
      return make_key(Kind == score_kind::prediction ? 0 : rated_mark, rank);
    }
  }

  GPUML_INLINE static bool may_list(const row& /*mine*/, int /*place*/, const cell* cells, int /*stride*/,
                                    sort_key floor) {
    const cell sum = *cells == filler_mark ? 0 : *cells;
    return (*cells << 1U != 0) & (Kind != score_kind::sum || (sum ^ rated_mark) >= score_in(floor));
  }

  /// The margins are for the rounding of the strength, and of each term.
  [[nodiscard]] GPUML_INLINE bool may_reach(const row& mine, int place, sort_key floor) const {
    const double most =
        1.0001 * mine.largest * power_of_two(-mine.exponent) * tables.mentions.by_place[place].score;
    return !(most + static_cast<double>(tables.totals.longest_list + 1) <
             static_cast<int>(score_in(floor) ^ rated_mark));
  }

  /// Items that score 0 go by popularity, as do all ties between lifted priors.
  [[nodiscard]] GPUML_INLINE sort_key key(const row& mine, int place, const cell* cells,
                                          int /*stride*/) const {
    const int item = tables.mentions.by_place[place].item;
    const int rank = candidates.ranks[item];
    if (rank < 0) return 0;
    const cell sum = *cells == filler_mark ? 0 : *cells;
    if constexpr (Kind == score_kind::lifted_prior) {
      return make_key(wide_key(lifted_prior(mine, item, sum)), rank);
    } else if constexpr (Kind == score_kind::prediction) {
      if (sum == 0) return filler_key(mine, rank);
      return make_key(
          order_key(static_cast<float>(model.rate(single_thread{}, mine.rated, mine.bias, item).rating)),
          item);
    } else {
      return make_key(sum ^ rated_mark, sum == 0 ? rank : item);
    }
  }

  [[nodiscard]] GPUML_INLINE scored_item result(const row& mine, sort_key key) const {
    if constexpr (Kind == score_kind::lifted_prior) {
      return {candidates.order[number_in(key)], finite_float(from_wide_key(score_in(key)))};
    } else {
      if (score_in(key) == (Kind == score_kind::prediction ? 0 : rated_mark))
        return {candidates.order[number_in(key)], 0};
      if (Kind == score_kind::prediction) return {number_in(key), from_order_key(score_in(key))};
      return {number_in(key),
              finite_float(static_cast<int>(score_in(key) ^ rated_mark) * power_of_two(mine.exponent))};
    }
  }

  [[nodiscard]] GPUML_INLINE double lifted_prior(const row& mine, int item, cell sum) const {
    const popularity& items = tables.popularity;
    const double history_sum = static_cast<int>(sum & ~1U) * power_of_two(mine.exponent) * mine.bias;
    const double lift = fused(tables.totals.lift / (items.counts[item] + item_damping), history_sum, 1);
    return fused(items.priors[item], lift,
                 (sum & 1U) != 0 ? repeat_weight * mine.bias * mine.rated.ratings[mine.rated.find(item)] : 0);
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

  template <class Lanes>
  [[nodiscard]] GPUML_INLINE index_t work_of(const Lanes& lanes, index_t query) const {
    const history rated = histories[histories.row_for(query, users[query])];
    index_t work = 0;
    for (int i = lanes.lane; i < rated.size; i += lanes.size) {
      const weighted_list<float> mentions = list(rated.items[i]);
      work += mentions.last - mentions.first;
    }
    return lanes.sum(work) + 2 * (index_t{rated.size} + keep);
  }

  template <class Block>
  [[nodiscard]] GPUML_INLINE row open(const Block& block, index_t query) const {
    const index_t place = histories.row_for(query, users[query]);
    const history rated = histories[place];
    unsigned largest_bits = 0;
    bool may_be_negative = tables.totals.has_negative_weights;
    for (int i = block.lane; i < rated.size; i += block.size) {
      largest_bits = greater(largest_bits, bit_cast<unsigned>(math::abs(rated.ratings[i])));
      may_be_negative |= rated.ratings[i] < 0;
    }
    const index_t work = work_of(block, query);
    const index_t passed_over = block.any(may_be_negative) ? work : rated.size;
    const auto largest = bit_cast<float>(block.max(largest_bits));
    const double bound =
        largest * lesser(tables.totals.largest_sum, tables.totals.largest_weight * rated.size);
    return {rated,
            Kind == score_kind::lifted_prior ? history_scale(block, rated, largest) : histories.bias(place),
            exponent_above(bound) - 30,
            largest,
            static_cast<int>(lesser<index_t>(candidates.count, keep + passed_over)),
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
