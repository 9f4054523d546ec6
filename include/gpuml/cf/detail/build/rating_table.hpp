// Ratings by user, with their repeats settled and their ids in order. A table depends only on the ratings
// that it holds, so one that was changed equals one that was made afresh.
#pragma once

#include <gpuml/cf/detail/build/id_order.hpp>
#include <gpuml/cf/settings.hpp>
#include <gpuml/core/matrix.hpp>

#include <memory>

namespace gpuml::cf::detail {

struct rated_item {
  int item;
  float rating;
};

/// A rating and its time. An implicit pair has one for each repeat.
struct alignas(16) event {
  int item;
  float rating;
  double time;

  auto operator<=>(const event&) const = default;
};

/// A table's arrays, on the host or in an executor's memory.
struct table_view {
  index_t users = 0;
  int item_count = 0;
  index_t entries = 0;
  const index_t* offsets = nullptr;
  const int* items = nullptr;
  const float* ratings = nullptr;
  index_t event_count = 0;  ///< 0 without times.
  const index_t* event_offsets = nullptr;
  const event* events = nullptr;

  [[nodiscard]] matrix_view matrix() const {
    return csr(offsets, items, ratings, users, item_count, entries);
  }
};

/// An update that adds and removes no id shares these with its source.
using shared_ids = std::shared_ptr<const io::id_table>;

struct rating_table {
  shared_ids users = std::make_shared<io::id_table>();
  shared_ids items = std::make_shared<io::id_table>();
  csr_matrix<float> matrix{};
  std::vector<index_t> event_offsets{};  ///< By user. Empty without times.
  host_array<event> events{};            ///< A user's ascend.

  [[nodiscard]] table_view view() const {
    return {matrix.rows,
            items->size(),
            std::ssize(matrix.values),
            matrix.offsets.data(),
            matrix.indices.data(),
            matrix.values.data(),
            events.size(),
            event_offsets.empty() ? nullptr : event_offsets.data(),
            events.data()};
  }
};

/// Sorts one user's ratings, which are oldest first, and settles repeats. Returns the new end.
template <class Entry>
Entry* settle_row(Entry* first, Entry* last, bool implicit) {
  const auto not_before = [](const Entry& a, const Entry& b) { return a.item >= b.item; };
  if (std::adjacent_find(first, last, not_before) == last) return last;
  if constexpr (std::is_same_v<Entry, event>) {
    if (implicit) {
      std::sort(first, last);
      return last;
    }
  }
  std::stable_sort(first, last, [](const Entry& a, const Entry& b) { return a.item < b.item; });
  Entry* kept = first;
  for (const Entry* next = first + 1; next != last; ++next) {
    const bool repeats = next->item == kept->item;
    const float earlier = repeats && implicit ? kept->rating : 0;
    kept += repeats ? 0 : 1;
    *kept = *next;
    kept->rating += earlier;
  }
  return kept + 1;
}

inline constexpr const char* negative_with_half_life =
    "has a negative rating, which a half-life cannot weigh";

/// What a half-life needs of ratings.
inline void check_times(const io::rating_list& list) {
  require(list.times.size() == list.ratings.size(),
          "a half-life needs a time for each rating, but there are ", list.times.size(), " for ",
          list.ratings.size());
  for (index_t i = 0; i < std::ssize(list.times); ++i) {
    if (!io::detail::is_time(list.times[i]))
      throw row_error{i, "has a time that is not within 1e12 seconds of 1970"};
    if (list.ratings[i].value < 0) throw row_error{i, negative_with_half_life};
  }
}

inline void check_rating(const io::rating_list& list, const io::rating& each) {
  if (each.user >= 0 && each.user < list.users.size() && each.item >= 0 && each.item < list.items.size() &&
      is_finite(each.value))
    return;
  throw row_error{&each - list.ratings.data(), is_finite(each.value)
                                                   ? "has a user or an item that is not in its list's tables"
                                                   : "has a rating that is not a finite number"};
}

/// `weight_of(i)` scales rating i.
template <class WeightOf>
csr_matrix<float> histories_of(const io::rating_list& given, const io::id_table& items, bool implicit,
                               const WeightOf& weight_of) {
  std::vector<std::vector<rated_item>> rows(given.users.size());
  for (index_t i = 0; const io::rating& each : given.ratings) {
    check_rating(given, each);
    const auto rating = static_cast<float>(each.value * weight_of(i++));
    if (const int item = items.find(given.items[each.item]); item >= 0)
      rows[each.user].push_back({item, rating});
  }
  csr_matrix<float> matrix{.columns = items.size()};
  for (std::vector<rated_item>& row : rows) {
    row.resize(settle_row(row.data(), row.data() + row.size(), implicit) - row.data());
    for (const rated_item& each : row) matrix.push(each.item, each.rating);
    matrix.end_row();
  }
  return matrix;
}

}  // namespace gpuml::cf::detail
