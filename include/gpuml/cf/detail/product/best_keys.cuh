// A team's search for the highest keys. Keys above a floor go into a buffer, and when that fills, the floor
// rises until few are left.
#pragma once

#include <gpuml/cf/detail/product/product.hpp>
#include <gpuml/cf/detail/product/team.cuh>

namespace gpuml::cf::detail {

/// In shared memory.
struct key_search {
  sort_key* keys;
  sort_key floor;
  int capacity;
  int keep;
  int count;

  /// A power of two, for a team of `threads`.
  GPUML_INLINE static int capacity_for(int keep, int threads) {
    return greater(2 * threads, 1 << bit_length(2 * keep + 63));
  }
};

/// The places that a warp has yet to find keys for. Keys are slow and often few, so it waits for a full set.
struct waiting_places {
  static constexpr int scanned = 4;  ///< By each lane at once.
  std::uint16_t places[(scanned + 1) * warp_size];

  /// Adds those of the places from `first` on, and below `count`, that `is_wanted`.
  template <class IsWanted>
  GPUML_DEVICE void scan(int first, int count, int& queued, const IsWanted& is_wanted) {
    const lane_group warp{warp_size};
    bool wanted[scanned];
    bool any = false;
    GPUML_UNROLL
    for (int i = 0, place = first + warp.lane; i < scanned; ++i, place += warp_size) {
      wanted[i] = (place < count) & is_wanted(lesser(place, count - 1));
      any |= wanted[i];
    }
    if (!__any_sync(whole_warp, any)) return;
    GPUML_UNROLL
    for (int i = 0; i < scanned; ++i) {
      const int slot = warp.number(wanted[i], queued);
      if (wanted[i]) places[slot] = static_cast<std::uint16_t>(first + i * warp_size + warp.lane);
    }
  }
};

class best_keys {
 public:
  GPUML_DEVICE best_keys(const team& members, key_search& search) : team_(members), search_(search) {}

  /// Offers `key_of(i)` for each i below `count`, at most 2^16, that `may_have_key(i, floor)`, and syncs.
  template <class MayHaveKey, class KeyOf>
  GPUML_DEVICE void offer(int count, waiting_places& waiting, const MayHaveKey& may_have_key,
                          const KeyOf& key_of) const {
    constexpr int scanned = waiting_places::scanned;
    const lane_group warp{warp_size};
    int next = (team_.lane - warp.lane) * scanned;
    int queued = 0;
    for (sort_key held = 0;; cut()) {
      const sort_key floor = search_.floor;
      while (!__any_sync(whole_warp, (held = held >= floor ? stored(held) : 0) != 0)) {
        for (; queued < warp_size && next < count; next += team_.size * scanned)
          waiting.scan(next, count, queued, [&](int place) { return may_have_key(place, floor); });
        if (queued == 0) break;
        warp.sync();
        if (warp.lane < queued) held = key_of(waiting.places[queued - 1 - warp.lane]);
        queued = greater(0, queued - warp_size);
        warp.sync();
      }
      if (!team_.any(held != 0)) return;
    }
  }

  /// Raises the floor until few keys are left.
  GPUML_DEVICE void trim() const {
    while (search_.count > greater(warp_size, search_.keep + search_.keep / 2 + 1)) cut();
  }

  /// Calls `put(rank, key)` for each of the best, and returns their number.
  template <class Put>
  GPUML_DEVICE int finish(const Put& put) const {
    const int keep = search_.keep;
    trim();
    const int count = search_.count;
    const sort_key* keys = search_.keys;
    if (count <= greater(team_.size, 128)) {
      // So few that counting the keys above each one beats the barriers of a sort.
      for (int place = team_.lane; place < count; place += team_.size) {
        const sort_key mine = keys[place];
        int rank = 0;
        for (int i = 0; i < count; ++i) rank += keys[i] > mine ? 1 : 0;
        if (rank < keep) put(rank, mine);
      }
    } else {
      sort(count);
      for (int rank = team_.lane; rank < lesser(count, keep); rank += team_.size) put(rank, keys[rank]);
    }
    return lesser(count, keep);
  }

 private:
  /// Returns the key if there is no room for it, and otherwise 0.
  [[nodiscard]] GPUML_DEVICE sort_key stored(sort_key key) const {
    const int place = atomicAdd(&search_.count, 1);
    if (place >= search_.capacity) return key;
    search_.keys[place] = key;
    return 0;
  }

  /// Every warp takes the same sample of the keys, and the floor is the highest of those that leaves enough.
  /// With half as many again as it must keep, some sample has such a key above its lowest.
  [[nodiscard]] GPUML_DEVICE sort_key higher_floor(const sort_key* keys, int count) const {
    for (int place = team_.lane % warp_size * (count / warp_size);;
         place = place + 1 < count ? place + 1 : 0) {
      const sort_key sampled = keys[place];
      int rank = 0;
      for (int other = 0; other < warp_size; ++other)
        rank += __shfl_sync(whole_warp, sampled, other) > sampled ? 1 : 0;
      for (int tried = search_.keep / (count / warp_size + 1) + 1; tried < warp_size - 1; ++tried) {
        const sort_key floor =
            __shfl_sync(whole_warp, sampled, lowest_one(__ballot_sync(whole_warp, rank == tried)));
        int above = 0;
        for (int i = team_.lane; i < count; i += team_.size) above += keys[i] >= floor ? 1 : 0;
        if (team_.sum(above) >= search_.keep) return floor;
      }
    }
  }

  GPUML_DEVICE void cut() const {
    sort_key* keys = search_.keys;
    const int count = lesser(search_.count, search_.capacity);
    const sort_key floor = higher_floor(keys, count);
    int kept = 0;
    for (int tile = 0; tile < count; tile += team_.size) {
      const sort_key key = tile + team_.lane < count ? keys[tile + team_.lane] : 0;
      const int place = team_.number(key >= floor, kept);
      if (key >= floor) keys[place] = key;
    }
    if (team_.lane == 0) {
      search_.count = kept;
      search_.floor = floor;
    }
    team_.sync();
  }

  /// Bitonic, and descending.
  GPUML_DEVICE void sort(int count) const {
    sort_key* keys = search_.keys;
    const int size = 1 << bit_length(count - 1);
    for (int i = count + team_.lane; i < size; i += team_.size) keys[i] = 0;
    for (int run = 2; run <= size; run *= 2) {
      for (int step = run / 2; step > 0; step /= 2) {
        team_.sync();
        for (int pair = team_.lane; pair < size / 2; pair += team_.size) {
          const int i = 2 * pair - (pair & (step - 1));
          const sort_key first = keys[i];
          const sort_key second = keys[i + step];
          if ((first < second) != ((i & run) == 0)) continue;
          keys[i] = second;
          keys[i + step] = first;
        }
      }
    }
    team_.sync();
  }

  const team& team_;
  key_search& search_;
};

}  // namespace gpuml::cf::detail
