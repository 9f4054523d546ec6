// What a model's lists say of one user and one item: a rating, and the reasons for it.
#pragma once

#include <gpuml/cf/detail/product/product.hpp>
#include <gpuml/cf/model.hpp>
#include <gpuml/cf/queries.hpp>
#include <gpuml/core/detail/output_array.hpp>

namespace gpuml::cf::detail {

struct history {
  const int* items;
  const float* ratings;
  int size;

  /// Its place, or -1.
  [[nodiscard]] GPUML_INLINE int find(int item) const {
    if (size == 0) return -1;
    int place = 0;
    for (int length = size; length > 1; length -= length / 2)
      place += items[place + length / 2] <= item ? length / 2 : 0;
    return items[place] == item ? place : -1;
  }
};

/// Ratings in an executor's memory: all of the model's, or just those of one batch.
struct history_table {
  const index_t* offsets = nullptr;
  const int* items = nullptr;
  const float* ratings = nullptr;
  const double* biases = nullptr;
  index_t rows = 0;
  bool by_place = false;  ///< Whether row i is for the batch's i-th query, and not for user i.

  /// -1 for an unknown user.
  [[nodiscard]] GPUML_INLINE index_t row_for(index_t query, int user) const {
    if (by_place) return query;
    return user >= 0 && user < rows ? user : -1;
  }

  GPUML_INLINE history operator[](index_t row) const {
    return row < 0 ? history{}
                   : history{items + offsets[row], ratings + offsets[row],
                             static_cast<int>(offsets[row + 1] - offsets[row])};
  }

  [[nodiscard]] GPUML_INLINE double bias(index_t row) const { return row < 0 ? 0 : biases[row]; }
};

struct estimate {
  double rating;
  bool has_neighbours;
};

/// A model in an executor's memory, but for its ratings.
struct resident_model {
  const index_t* offsets;
  const scored_item* lists;
  const float* weights;  ///< Null unless they are learned.
  const double* item_biases;
  int items;
  int neighbours;
  double damping;
  cf::centring centring;
  rating_summary summary;

  [[nodiscard]] GPUML_INLINE double clipped(double rating) const {
    return greater(summary.lowest, lesser(rating, summary.highest));
  }

  template <class Lanes>
  [[nodiscard]] GPUML_INLINE estimate rate(const Lanes& lanes, const history& rated, double user_bias,
                                           int item) const {
    const double level = centring == centring::none ? 0 : summary.mean + user_bias;
    double sum = 0;
    double weight = 0;
    int used = 0;
    for (index_t tile = offsets[item], last = rated.size > 0 ? offsets[item + 1] : 0;
         tile < last && used < neighbours; tile += lanes.size) {
      const scored_item entry = tile + lanes.lane < last ? lists[tile + lanes.lane] : scored_item{-1, 0};
      const int place = rated.find(entry.item);
      if (lanes.number(place >= 0, used) >= neighbours || place < 0) continue;
      sum = fused(static_cast<double>(entry.score), rated.ratings[place] - level - item_biases[entry.item],
                  sum);
      weight += entry.score;
    }
    if (used == 0) return {clipped(summary.mean + user_bias + item_biases[item]), false};
    return {clipped(level + item_biases[item] + lanes.sum(sum) / (lanes.sum(weight) + damping)), true};
  }
};

struct predict_pair {
  resident_model model;
  history_table histories;
  const pair* pairs;
  index_t first;  ///< The place in its batch of `pairs[0]`.
  output_array ratings;
  prediction_status* status;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t i, const Lanes& lanes) const {
    const pair asked = pairs[i];
    const index_t row = histories.row_for(first + i, asked.user);
    const history rated = histories[row];
    const bool knows_user = rated.size > 0;
    const bool knows_item = asked.item >= 0 && asked.item < model.items;
    estimate found{model.clipped(model.summary.mean + histories.bias(row)), false};
    if (knows_item && (knows_user || model.centring == centring::biases))
      found = model.rate(lanes, rated, histories.bias(row), asked.item);
    if (lanes.lane != 0) return;
    if (ratings.wanted()) ratings.set(i, found.rating);
    if (status == nullptr) return;
    if (knows_user && knows_item) {
      status[i] = found.has_neighbours ? prediction_status::ok : prediction_status::no_neighbours;
    } else {
      status[i] = knows_item
                      ? prediction_status::unknown_user
                      : (knows_user ? prediction_status::unknown_item : prediction_status::unknown_both);
    }
  }
};

/// One call for each slot of each list. It takes the largest term that is left, once for each reason.
struct find_reasons {
  resident_model model;
  history_table histories;
  const int* users;
  int keep;
  const int* lengths;
  const scored_item* recommended;
  int most;
  bool repeats;
  int* reason_counts;
  scored_item* reasons;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t slot, const Lanes& lanes) const {
    const index_t query = slot / keep;
    const history rated = histories[histories.row_for(query, users[query])];
    const int item = slot % keep < lengths[query] ? recommended[slot].item : -1;
    int count = 0;
    if (const int own = repeats ? rated.find(item) : -1; own >= 0) {
      if (lanes.lane == 0) reasons[slot * most] = {item, rated.ratings[own]};
      ++count;
    }
    for (sort_key ceiling = ~sort_key{0}; item >= 0 && count < most; ++count) {
      sort_key best = 0;
      for (index_t i = model.offsets[item] + lanes.lane; i < model.offsets[item + 1]; i += lanes.size) {
        const scored_item entry = model.lists[i];
        const int place = rated.find(entry.item);
        // A negative weight only offsets what other neighbours count twice.
        const double weight = model.weights != nullptr ? greater(model.weights[i], 0.F) : entry.score;
        const float term = place < 0 ? 0 : finite_float(weight * rated.ratings[place]);
        if (const sort_key key = make_key(order_key(term), entry.item); term != 0 && key < ceiling)
          best = greater(best, key);
      }
      ceiling = lanes.max(best);
      if (ceiling == 0) break;
      if (lanes.lane == 0)
        reasons[slot * most + count] = {number_in(ceiling), from_order_key(score_in(ceiling))};
    }
    if (lanes.lane == 0) reason_counts[slot] = count;
  }
};

}  // namespace gpuml::cf::detail
