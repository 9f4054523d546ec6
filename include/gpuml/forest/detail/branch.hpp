// One node of a finished tree, and the test that a split makes.
//
// Of a split's two children, the value 0 goes to the default child, whether it is a number or a level.
#pragma once

#include <gpuml/core/detail/bits.hpp>

namespace gpuml::forest::detail {

using namespace gpuml::detail;

/// A float holds every level below this.
inline constexpr int max_levels = 1 << 24;
inline constexpr float largest_float = 0x1.fffffep127F;

GPUML_INLINE bool is_missing(float value) { return bit_cast<std::uint32_t>(value) << 1U > 0xffU << 24U; }

GPUML_INLINE bool is_level(float value) {
  return value >= 0 && value < max_levels && static_cast<float>(static_cast<int>(value)) == value;
}

GPUML_INLINE bool takes_other_child(float value, float threshold) {
  return (value > threshold) != (0.F > threshold);
}

/// A class and its part of a leaf's weight.
struct alignas(8) share {
  int label;
  float part;
};

/// Thirty-two levels of a set. A set is stored among its tree's shares: a head whose `number` counts its
/// words, and then those that are not empty, ascending.
struct alignas(8) level_word {
  int number;
  std::uint32_t bits;
};

/// A node's second half. Its first is a feature, or in a leaf minus the number of its classes.
struct alignas(8) branch {
  // In a split's link.
  static constexpr std::uint32_t missing_goes_away = 1U << 31U;
  static constexpr std::uint32_t by_level = 1U << 30U;
  static constexpr std::uint32_t flags = missing_goes_away | by_level;
  /// In the word of a split by level: the rest is where its set starts, and not the set itself.
  static constexpr std::uint32_t stored_set = 1U << 31U;
  static constexpr int inline_levels = 31;

  std::uint32_t word;  ///< A split's threshold or set, or a leaf's heaviest class.
  int link;  ///< Within the tree: a split's other child, or the first share of a leaf of several classes.

  [[nodiscard]] GPUML_INLINE float threshold() const { return bit_cast<float>(word); }
  [[nodiscard]] GPUML_INLINE int label() const { return static_cast<int>(word); }
  [[nodiscard]] GPUML_INLINE int other_child() const { return static_cast<int>(link & ~flags); }
  [[nodiscard]] GPUML_INLINE bool sends_missing_away() const { return link < 0; }
  [[nodiscard]] GPUML_INLINE bool is_by_level() const { return (link & by_level) != 0; }
  [[nodiscard]] GPUML_INLINE bool has_stored_set() const { return is_by_level() && (word & stored_set) != 0; }
  [[nodiscard]] GPUML_INLINE int set_start() const { return static_cast<int>(word & ~stored_set); }

  /// A leaf that holds a value uses all eight bytes.
  [[nodiscard]] GPUML_INLINE double value() const { return bit_cast<double>(*this); }

  /// Whether a split by level has this one in its set.
  [[nodiscard]] GPUML_INLINE bool holds(int level, const share* shares) const {
    if ((word & stored_set) == 0) return level < inline_levels && (word >> level & 1U) != 0;
    const share* first = shares + set_start() + 1;
    for (int length = bit_cast<level_word>(first[-1]).number; length > 1; length -= length / 2) {
      if (bit_cast<level_word>(first[length / 2]).number <= level / 32) first += length / 2;
    }
    const auto found = bit_cast<level_word>(*first);
    return found.number == level / 32 && (found.bits >> level % 32 & 1U) != 0;
  }

  /// Whether a split sends this value to its other child. `shares` are the tree's.
  [[nodiscard]] GPUML_INLINE bool sends_away(float value, const share* shares) const {
    if (is_missing(value)) return sends_missing_away();
    if (!is_by_level()) return takes_other_child(value, threshold());
    return (is_level(value) && holds(static_cast<int>(value), shares)) != holds(0, shares);
  }
};

}  // namespace gpuml::forest::detail
