// What ranking needs beyond the model itself, worked out wherever the ratings are.
#pragma once

#include <gpuml/cf/detail/query/popularity.hpp>
#include <gpuml/core/detail/primitives.hpp>

namespace gpuml::cf::detail {

/// Lists on the host or in an executor's memory.
struct list_view {
  const index_t* offsets = nullptr;
  const scored_item* entries = nullptr;
  const float* weights = nullptr;  ///< Null unless they are learned.
  index_t size = 0;

  /// What an entry counts for in a ranking.
  [[nodiscard]] GPUML_INLINE float weight(index_t i) const {
    return weights != nullptr ? weights[i] : entries[i].score;
  }
};

inline list_view view_of(const list_arrays& lists) {
  return {lists.offsets.data(), lists.entries.data(),
          lists.weights.size() > 0 ? lists.weights.data() : nullptr, lists.entries.size()};
}

/// For each item, the items whose lists it is in, with its weight there. They go by their places, strongest
/// first. An item's strength, the sum of its list's magnitudes, bounds its score, so a ranking can stop
/// early.
struct mention_lists {
  index_t* offsets;
  scored_item* entries;
  int* places;
  scored_item* by_place;  ///< Each item and its strength.
};

struct ranking_totals {
  event_summary events;
  index_t longest_list = 0;
  bool has_negative_weights = false;
  double largest_weight = 0;
  double largest_sum = 0;  ///< Of the magnitudes in one item's own list.
  double lift = 0;  ///< Over an item's damped count, it turns the item's sum into a multiple of its prior.
};

struct ranking_tables {
  detail::popularity popularity;
  mention_lists mentions;
  ranking_totals totals;

  ranking_tables() = default;
  ranking_tables(arena& space, index_t items, index_t entries, bool has_priors)
      : popularity(space, items, has_priors),
        mentions{space.take<index_t>(items + 1), space.take<scored_item>(entries), space.take<int>(items),
                 space.take<scored_item>(items)} {}
};

struct ranking_scratch {
  popularity_scratch for_items;
  unsigned* keys;
  std::byte* for_sort;
  std::byte* for_scan;

  template <class Launcher>
  ranking_scratch(arena& space, const Launcher& launcher, const table_view& table, index_t entries)
      : for_items(space, launcher, table),
        keys(space.take<unsigned>(entries)),
        for_sort(space.take<std::byte>(sort_scratch_bytes(launcher, entries))),
        for_scan(space.take<std::byte>(scan_scratch_bytes(table.item_count))) {}
};

struct list_job {
  list_view lists;
  mention_lists mentions;
  unsigned* keys;
  const unsigned* counts;
  unsigned* item_keys;
  double scale;
};

struct place_item : list_job {
  GPUML_INLINE void operator()(index_t place) const {
    const int item = mentions.by_place[place].item;
    mentions.places[item] = static_cast<int>(place);
    mentions.offsets[place] = lists.offsets[item + 1] - lists.offsets[item];
  }
};

/// The offsets are those of the lists by place, for now.
struct write_mentions : list_job {
  template <class Lanes>
  GPUML_INLINE void operator()(index_t item, const Lanes& lanes) const {
    const int place = mentions.places[item];
    const index_t shift = mentions.offsets[place] - lists.offsets[item];
    for (index_t i = lists.offsets[item] + lanes.lane; i < lists.offsets[item + 1]; i += lanes.size) {
      keys[i + shift] = lists.entries[i].item;
      mentions.entries[i + shift] = {place, lists.weight(i)};
    }
  }
};

struct find_mentions : list_job {
  GPUML_INLINE void operator()(index_t item) const {
    mentions.offsets[item] = first_not_below(keys, 0, lists.size, item);
  }
};

struct list_length : list_job {
  GPUML_INLINE folded operator()(index_t item) const {
    return {0, static_cast<counter>(lists.offsets[item + 1] - lists.offsets[item])};
  }
};

/// It also notes the item's strength.
struct list_magnitude : list_job {
  GPUML_INLINE folded operator()(index_t item) const {
    double sum = 0;
    for (index_t i = lists.offsets[item]; i < lists.offsets[item + 1]; ++i) sum += math::abs(lists.weight(i));
    const auto strength = static_cast<float>(sum < 3e38 ? sum + 0x1p-126 : infinity());
    mentions.by_place[item] = {static_cast<int>(item), strength};
    item_keys[item] = ~bit_cast<unsigned>(strength);
    return {0, bit_cast<counter>(sum)};
  }
};

struct weight_magnitude : list_job {
  GPUML_INLINE folded operator()(index_t i) const {
    return {lists.weight(i) < 0 ? 1U : 0U, bit_cast<unsigned>(math::abs(lists.weight(i)))};
  }
};

struct weighted_count : list_job {
  GPUML_INLINE folded operator()(index_t i) const {
    return {static_cast<counter>(greater(lists.weight(i), 0.F) * scale * counts[lists.entries[i].item]), 0};
  }
};

/// Gives each pair the sum of its events' ratings, each less by its age.
struct age_ratings {
  table_view table;
  double latest;
  double half_life;
  float* aged;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t user, const Lanes& lanes) const {
    const index_t end = table.event_offsets[user + 1];
    const index_t repeats = end - table.event_offsets[user] - (table.offsets[user + 1] - table.offsets[user]);
    for (index_t pair = table.offsets[user] + lanes.lane; pair < table.offsets[user + 1];
         pair += lanes.size) {
      index_t i = table.event_offsets[user] + pair - table.offsets[user];
      for (index_t last = i + repeats; i < last;) {
        const index_t middle = (i + last) / 2;
        const bool is_before = table.events[middle].item < table.items[pair];
        (is_before ? i : last) = is_before ? middle + 1 : middle;
      }
      double sum = 0;
      for (; i < end && table.events[i].item == table.items[pair]; ++i)
        sum = fused(table.events[i].rating, history_decay(latest - table.events[i].time, half_life), sum);
      aged[pair] = finite_float(sum);
    }
  }
};

inline namespace GPUML_ABI {

template <class Launcher>
void fill_tables(const Launcher& launcher, const table_view& table, const list_view& lists, double half_life,
                 double highest, const ranking_scratch& scratch, ranking_tables& tables) {
  const index_t items = table.item_count;
  ranking_totals& totals = tables.totals;
  totals.events = find_popularity(launcher, table, half_life, highest, scratch.for_items, tables.popularity);
  list_job job{lists, tables.mentions, scratch.keys, tables.popularity.counts, scratch.for_items.keys, 0};
  folded* total = scratch.for_items.total;
  totals.largest_sum = bit_cast<double>(fold(launcher, items, list_magnitude{job}, total).largest);
  sort_items(launcher, job.item_keys, tables.mentions.by_place, items, 32, scratch.for_items.for_sort);
  launcher.for_each(items, place_item{job});
  exclusive_scan(launcher, tables.mentions.offsets, items, scratch.for_scan);
  launcher.for_each_lane_group(items, ceil_div(lists.size, items), write_mentions{job});
  sort_items(launcher, scratch.keys, tables.mentions.entries, lists.size, bit_length(items - 1),
             scratch.for_sort);
  launcher.for_each(items + 1, find_mentions{job});
  totals.longest_list = static_cast<index_t>(fold(launcher, items, list_length{job}, total).largest);
  const folded weights = fold(launcher, lists.size, weight_magnitude{job}, total);
  totals.has_negative_weights = weights.sum > 0;
  totals.largest_weight = bit_cast<float>(static_cast<unsigned>(weights.largest));
  if (half_life == 0) return;
  // No list holds an item twice, so a list's counts add up to at most the events.
  const auto events = static_cast<double>(table.event_count);
  job.scale = fixed_point_scale(items, totals.largest_weight * events);
  const double sum =
      static_cast<double>(fold(launcher, lists.size, weighted_count{job}, total).sum) / job.scale;
  totals.lift = sum > 0 ? events * events / sum : 0;
}

}  // namespace GPUML_ABI
}  // namespace gpuml::cf::detail
