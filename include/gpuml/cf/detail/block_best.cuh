// A block's search for the highest keys. Keys above a floor go into a buffer, and when that fills, the floor
// rises until few are left.
#pragma once

#include <gpuml/cf/detail/product.hpp>

namespace gpuml::cf::detail {

class block_best {
 public:
  /// `capacity` is a power of two, and at least four times `keep`. `count` is in shared memory. The block
  /// must sync before it offers keys.
  GPUML_DEVICE block_best(sort_key* keys, int capacity, int keep, int* count)
      : keys_(keys), capacity_(capacity), keep_(keep), count_(count) {
    if (team_.lane == 0) *count = 0;
  }

  /// Offers `key_of(i)` for each i below `count` that `has_key(i)`, and syncs. It may ask for a key twice.
  template <class HasKey, class KeyOf>
  GPUML_DEVICE void offer(int count, const HasKey& has_key, const KeyOf& key_of) {
    for (int i = team_.lane;; cut(2 * keep_)) {
      // Keys are slow and often few, so each lane finds its next one before the warp works any out.
      for (bool is_full = false; __any_sync(whole_warp, i < count && !is_full);) {
        while (i < count && !has_key(i)) i += team_.size;
        __syncwarp();
        if (i >= count || is_full) continue;
        if (const sort_key key = key_of(i); key >= floor_) {
          const int place = atomicAdd(count_, 1);
          is_full = place >= capacity_;
          if (is_full) continue;
          keys_[place] = key;
        }
        i += team_.size;
      }
      if (!team_.any(i < count)) return;
    }
  }

  /// Calls `put(rank, key)` for each of the best, and returns their number.
  template <class Put>
  GPUML_DEVICE int finish(const Put& put) {
    if (const int most = greater(64, 2 * keep_); *count_ > most) cut(most);
    const int count = *count_;
    if (count <= team_.size) {
      // So few that counting the keys above each one beats the barriers of a sort.
      if (team_.lane < count) {
        const sort_key mine = keys_[team_.lane];
        int rank = 0;
        for (int i = 0; i < count; ++i) rank += keys_[i] > mine ? 1 : 0;
        if (rank < keep_) put(rank, mine);
      }
    } else {
      sort(count);
      for (int rank = team_.lane; rank < lesser(count, keep_); rank += team_.size) put(rank, keys_[rank]);
    }
    return lesser(count, keep_);
  }

 private:
  /// Bisects for a floor that leaves from `keep` to `most` keys, and drops the rest.
  GPUML_DEVICE void cut(int most) {
    const int count = lesser(*count_, capacity_);
    sort_key high = 0;
    sort_key low = ~high;
    for (int i = team_.lane; i < count; i += team_.size) {
      high = greater(high, keys_[i]);
      low = lesser(low, keys_[i]);
    }
    high = team_.max(high);
    low = ~team_.max(~low);
    while (true) {
      floor_ = high - (high - low) / 2;
      int above = 0;
      for (int i = team_.lane; i < count; i += team_.size) above += keys_[i] >= floor_ ? 1 : 0;
      above = team_.sum(above);
      if (above >= keep_ && above <= most) break;
      (above < keep_ ? high : low) = above < keep_ ? floor_ - 1 : floor_;
    }
    int kept = 0;
    for (int tile = 0; tile < count; tile += team_.size) {
      const sort_key key = tile + team_.lane < count ? keys_[tile + team_.lane] : 0;
      const int place = team_.number(key >= floor_, kept);
      if (key >= floor_) keys_[place] = key;
    }
    if (team_.lane == 0) *count_ = kept;
    team_.sync();
  }

  /// Bitonic, and descending.
  GPUML_DEVICE void sort(int count) {
    const int size = 1 << bit_length(count - 1);
    for (int i = count + team_.lane; i < size; i += team_.size) keys_[i] = 0;
    for (int run = 2; run <= size; run *= 2) {
      for (int step = run / 2; step > 0; step /= 2) {
        team_.sync();
        for (int pair = team_.lane; pair < size / 2; pair += team_.size) {
          const int i = 2 * pair - (pair & (step - 1));
          const sort_key first = keys_[i];
          const sort_key second = keys_[i + step];
          if ((first < second) != ((i & run) == 0)) continue;
          keys_[i] = second;
          keys_[i + step] = first;
        }
      }
    }
    team_.sync();
  }

  block_team<0> team_;
  sort_key* keys_;
  int capacity_;
  int keep_;
  int* count_;
  sort_key floor_ = 1;
};

}  // namespace gpuml::cf::detail
