// Lists of items, best first: each item's neighbours, or each user's recommendations.
#pragma once

#include <gpuml/core/detail/host_array.hpp>
#include <gpuml/core/detail/memory.hpp>

#include <span>
#include <vector>

/// Item-based collaborative filtering.
namespace gpuml::cf {

/// An entry of a list.
struct alignas(8) scored_item {
  int item;     ///< Its number in `model::items()`.
  float score;  ///< A similarity, a weight, or what a ranking gave it.

  /// Compares both members.
  bool operator==(const scored_item&) const = default;
};

namespace detail {

using namespace gpuml::detail;

struct list_arrays {
  std::vector<index_t> offsets{0};
  host_array<scored_item> entries;
  host_array<float> weights;  ///< Learned ones, for each entry, or none.
};

}  // namespace detail

/// A plain value in host memory.
class item_lists {
 public:
  /// The number of lists.
  [[nodiscard]] index_t size() const { return std::ssize(state_.offsets) - 1; }

  /// One list. Throws `invalid_argument` if there is no such list.
  std::span<const scored_item> operator[](index_t list) const {
    detail::require(list >= 0 && list < size(), "there is no list ", list, " among ", size());
    return {state_.entries.data() + state_.offsets[list], state_.entries.data() + state_.offsets[list + 1]};
  }

  /// All of the lists, end to end.
  [[nodiscard]] std::span<const scored_item> entries() const {
    return {state_.entries.data(), static_cast<std::size_t>(state_.entries.size())};
  }

 private:
  friend gpuml::detail::access;
  detail::list_arrays state_;
};

}  // namespace gpuml::cf
