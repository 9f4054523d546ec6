// What a recommender takes and returns. Users and items are numbers in the model's id tables, and any other
// number, such as the -1 of `find`, is unknown.
#pragma once

#include <gpuml/cf/lists.hpp>
#include <gpuml/core/array_view.hpp>
#include <gpuml/core/progress.hpp>

#include <optional>

namespace gpuml::cf {

/// A rating to predict.
struct alignas(8) pair {
  int user;  ///< A number in `model::users()`.
  int item;  ///< A number in `model::items()`.
};

/// Anything but `ok` says why a prediction is only the baseline.
enum class prediction_status : std::uint8_t {
  ok,             ///< From rated neighbours.
  no_neighbours,  ///< The user has rated none of the item's neighbours.
  unknown_user,   ///< The model lacks the user.
  unknown_item,   ///< The model lacks the item.
  unknown_both,   ///< It lacks both.
};

/// The enumerator's own name.
constexpr const char* name_of(prediction_status status) {
  switch (status) {
    case prediction_status::ok: return "ok";
    case prediction_status::no_neighbours: return "no_neighbours";
    case prediction_status::unknown_user: return "unknown_user";
    case prediction_status::unknown_item: return "unknown_item";
    case prediction_status::unknown_both: break;
  }
  return "unknown_both";
}

/// One a pair, on the host or the device. Leave out what you do not need.
struct outputs {
  output_view ratings{};                   ///< `float` or `double`.
  array_view<prediction_status> status{};  ///< Which ratings are only the baseline, and why.
};

/// What lists to make.
struct list_options {
  int top = 10;  ///< The most entries in a list.
  /// If set, the only items that may be listed. Filters apply before the cut, and so does leaving out what
  /// the user has rated.
  std::optional<std::vector<int>> allow{};
  /// Items that are never listed.
  std::vector<int> deny{};
  /// The most rated items to give as the reasons for each recommendation.
  int reasons = 0;
  /// Counts lists.
  progress_callback progress{};
  /// What an item's attributes must all meet, such as "genres=Comedy|Drama", "brand!=Acme" or "price<20".
  std::vector<std::string> where{};
};

/// A list for each user asked about, best first.
class recommendations : public item_lists {
 public:
  /// The rated items that led to a list's entry, each with its similarity or weight times its rating,
  /// largest first. An item that is listed only for being popular has none, and a repeat starts with itself.
  [[nodiscard]] std::span<const scored_item> reasons(index_t list, index_t rank) const {
    detail::require(rank >= 0 && rank < std::ssize((*this)[list]), "list ", list, " has no entry ", rank);
    return state_.lists.size() == 0 ? std::span<const scored_item>{}
                                    : state_.lists[list * state_.stride + rank];
  }

 private:
  friend gpuml::detail::access;
  struct {
    item_lists lists;
    index_t stride = 0;
  } state_;
};

}  // namespace gpuml::cf
