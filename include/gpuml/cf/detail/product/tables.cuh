// A team's sums for a window of the targets, in shared memory. A plane's cells are `size` apart.
#pragma once

#include <gpuml/cf/detail/product/product.hpp>

namespace gpuml::cf::detail {

struct target_window {
  int first;
  int last;
  bool is_whole;
  sort_key floor;

  [[nodiscard]] GPUML_DEVICE bool covers(int target) const { return target >= first && target < last; }
};

/// A cell for every target.
template <class Cell>
struct tile_table : target_window {
  static constexpr bool is_hashed = false;
  static constexpr bool has_overflowed = false;
  Cell* cells;
  int size = last - first;

  [[nodiscard]] GPUML_DEVICE Cell* at(int target) const { return cells + (target - first); }
  [[nodiscard]] GPUML_DEVICE Cell sum_for(int target) const { return covers(target) ? *at(target) : 0; }
  [[nodiscard]] GPUML_DEVICE int target_in(int place) const { return first + place; }
};

template <class Cell>
struct hash_table : target_window {
  static constexpr bool is_hashed = true;
  static constexpr int most_probes = 256;
  Cell* cells;
  int size;
  int* targets;                 ///< Plus one, and 0 where there is none.
  bool has_overflowed = false;  ///< For this thread. The sums are then wrong.

  [[nodiscard]] GPUML_DEVICE int target_in(int place) const { return targets[place] - 1; }

  [[nodiscard]] GPUML_DEVICE Cell sum_for(int target) const {
    int place = home_of(target);
    for (int probe = 0; probe < most_probes && targets[place] != 0; ++probe, place = after(place)) {
      if (targets[place] == target + 1) return cells[place];
    }
    return 0;
  }

  [[nodiscard]] GPUML_DEVICE Cell* at(int target) {
    int place = home_of(target);
    for (int probe = 0; !has_overflowed; place = after(place)) {
      const int held = atomicCAS(targets + place, 0, target + 1);
      if (held == 0 || held == target + 1) break;
      has_overflowed = ++probe == most_probes;
    }
    return cells + place;
  }

 private:
  [[nodiscard]] GPUML_DEVICE int home_of(int target) const {
    return static_cast<int>(__umulhi(target * 0x9e37'79b9U, size));
  }

  [[nodiscard]] GPUML_DEVICE int after(int place) const { return place + 1 < size ? place + 1 : 0; }
};

}  // namespace gpuml::cf::detail
