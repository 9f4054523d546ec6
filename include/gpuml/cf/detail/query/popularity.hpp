// How popular each item is: in all, and with a half-life lately. docs/recommending.md gives the formulas.
#pragma once

#include <gpuml/cf/detail/build/rating_table.hpp>
#include <gpuml/cf/detail/build/transpose.hpp>
#include <gpuml/cf/detail/decay.hpp>
#include <gpuml/cf/detail/query/fold.hpp>
#include <gpuml/cf/detail/query/sort_items.hpp>

namespace gpuml::cf::detail {

/// The top half of an order key: a float with a double's range, and 20 bits after the point.
GPUML_INLINE std::uint32_t wide_key(double value) {
  return static_cast<std::uint32_t>(order_key(value) >> 32U);
}

GPUML_INLINE double from_wide_key(std::uint32_t key) { return from_order_key(std::uint64_t{key} << 32U); }

struct event_summary {
  double mean = 0;
  double latest = 0;
};

struct popularity {
  unsigned* counts;  ///< Of ratings, or with times of events.
  int* order;        ///< The highest prior first, and then the highest count.
  int* ranks;        ///< Each item's place in `order`.
  double* priors;    ///< Null without a half-life.

  popularity() = default;
  popularity(arena& space, index_t items, bool has_priors)
      : counts(space.take<unsigned>(items)),
        order(space.take<int>(items)),
        ranks(space.take<int>(items)),
        priors(has_priors ? space.take<double>(items) : nullptr) {}
};

struct popularity_scratch {
  index_t parts;  ///< Runs of users that count into counters of their own.
  folded* total;
  unsigned* counters;
  counter* latest_likes;  ///< As order keys. A like is an event of at least the mean.
  counter* like_sums;     ///< As of that time, in units of 2^-31.
  unsigned* keys;
  scored_item* sorted;
  std::byte* for_sort;

  template <class Launcher>
  popularity_scratch(arena& space, const Launcher& launcher, const table_view& table)
      : parts(parts_for(launcher, {.columns = table.item_count, .entries = table.entries})),
        total(space.take<folded>(1)),
        counters(space.take<unsigned>(parts * table.item_count)),
        latest_likes(space.take<counter>(table.item_count)),
        like_sums(space.take<counter>(table.item_count)),
        keys(space.take<unsigned>(table.item_count)),
        sorted(space.take<scored_item>(table.item_count)),
        for_sort(space.take<std::byte>(sort_scratch_bytes(launcher, table.item_count))) {}
};

struct popularity_job {
  table_view table;
  popularity found;
  popularity_scratch scratch;
  double half_life;
  double scale;  ///< Of a step's sum, or what divides by one.
  double mean;
  double latest_like;
};

struct count_items : popularity_job {
  template <class Lanes>
  GPUML_INLINE void operator()(index_t user, const Lanes& lanes, index_t part = 0) const {
    const bool has_times = table.event_count > 0;
    const index_t* offsets = has_times ? table.event_offsets : table.offsets;
    for (index_t i = offsets[user] + lanes.lane; i < offsets[user + 1]; i += lanes.size)
      lanes.add(
          scratch.counters + part * table.item_count + (has_times ? table.events[i].item : table.items[i]),
          1U);
  }
};

struct key_by_count : popularity_job {
  GPUML_INLINE void operator()(index_t item) const {
    unsigned count = 0;
    for (index_t part = 0; part < scratch.parts; ++part)
      count += scratch.counters[part * table.item_count + item];
    found.counts[item] = count;
    scratch.keys[item] = ~count;
    scratch.sorted[item] = {static_cast<int>(item), 0};
  }
};

struct event_totals : popularity_job {
  GPUML_INLINE folded operator()(index_t i) const {
    return {static_cast<counter>(table.events[i].rating * scale), order_key(table.events[i].time)};
  }
};

struct note_like : popularity_job {
  GPUML_INLINE folded operator()(index_t i) const {
    const event each = table.events[i];
    if (each.rating < mean) return {};
    atomic_max(scratch.latest_likes + each.item, order_key(each.time));
    return {0, order_key(each.time)};
  }
};

struct add_like : popularity_job {
  GPUML_INLINE void operator()(index_t i) const {
    const event each = table.events[i];
    if (each.rating < mean) return;
    const double age = from_order_key(std::uint64_t{scratch.latest_likes[each.item]}) - each.time;
    atomic_add(scratch.like_sums + each.item, static_cast<counter>(decay(age, half_life) * 0x1p31));
  }
};

struct raw_prior : popularity_job {
  GPUML_INLINE folded operator()(index_t item) const {
    const counter sum = scratch.like_sums[item];
    const double age = sum == 0 ? 0 : latest_like - from_order_key(std::uint64_t{scratch.latest_likes[item]});
    found.priors[item] = static_cast<double>(sum) * 0x1p-31 * decay(age, half_life);
    return {static_cast<counter>(found.priors[item] * scale), 0};
  }
};

struct key_by_prior : popularity_job {
  GPUML_INLINE void operator()(index_t place) const {
    scratch.keys[place] = ~wide_key(found.priors[scratch.sorted[place].item] *= scale);
  }
};

struct rank_items : popularity_job {
  GPUML_INLINE void operator()(index_t rank) const {
    found.ranks[found.order[rank] = scratch.sorted[rank].item] = static_cast<int>(rank);
  }
};

inline namespace GPUML_ABI {

/// `highest` is at least the highest rating. With a `half_life`, in days, the table must have times.
template <class Launcher>
event_summary find_popularity(const Launcher& launcher, const table_view& table, double half_life,
                              double highest, const popularity_scratch& scratch, const popularity& found) {
  const index_t items = table.item_count;
  popularity_job job{table, found, scratch, half_life, 0, 0, 0};
  launcher.zero(scratch.counters,
                reinterpret_cast<std::byte*>(scratch.keys) - reinterpret_cast<std::byte*>(scratch.counters));
  for_each_user(launcher, table.matrix(), scratch.parts, count_items{job});
  launcher.for_each(items, key_by_count{job});
  sort_items(launcher, scratch.keys, scratch.sorted, items, 32, scratch.for_sort);
  double latest = 0;
  if (half_life > 0) {
    const auto events = static_cast<double>(table.event_count);
    job.scale = fixed_point_scale(table.event_count, highest);
    const folded totals = fold(launcher, table.event_count, event_totals{job}, scratch.total);
    job.mean = static_cast<double>(totals.sum) / job.scale / events;
    latest = from_order_key(std::uint64_t{totals.largest});
    job.latest_like = from_order_key(
        std::uint64_t{fold(launcher, table.event_count, note_like{job}, scratch.total).largest});
    launcher.for_each(table.event_count, add_like{job});
    job.scale = fixed_point_scale(1, events);
    job.scale /=
        static_cast<double>(greater<counter>(fold(launcher, items, raw_prior{job}, scratch.total).sum, 1));
    launcher.for_each(items, key_by_prior{job});
    sort_items(launcher, scratch.keys, scratch.sorted, items, 32, scratch.for_sort);
  }
  launcher.for_each(items, rank_items{job});
  return {job.mean, latest};
}

}  // namespace GPUML_ABI
}  // namespace gpuml::cf::detail
