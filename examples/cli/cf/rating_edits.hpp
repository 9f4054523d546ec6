// Edits of a model's ratings, and the merging of many into one update.
#pragma once

#include <gpuml/cf/model.hpp>

#include <algorithm>
#include <map>
#include <span>

namespace gpuml::cli {

/// What a model holds of a user and an item.
struct pair_state {
  bool has_user = false;
  bool has_item = false;
  std::optional<float> rating{};

  bool operator==(const pair_state&) const = default;
};

inline pair_state state_in(const cf::model& model, const std::string& user, const std::string& item) {
  const int row = model.users().find(user);
  const int column = model.items().find(item);
  if (row < 0 || column < 0) return {row >= 0, column >= 0};
  const csr_matrix<float>& ratings = model.ratings();
  const auto last = ratings.indices.begin() + ratings.offsets[row + 1];
  const auto found = std::lower_bound(ratings.indices.begin() + ratings.offsets[row], last, column);
  if (found == last || *found != column) return {true, true};
  return {true, true, ratings.values[found - ratings.indices.begin()]};
}

/// In a removal, an empty user or item stands for all of them.
struct rating_edit {
  std::string user;
  std::string item;
  float rating = 0;
  pair_state was{};  ///< In the model that the journal follows.
  std::optional<double> time{};

  bool operator==(const rating_edit&) const = default;
};

/// The body of POST /v1/ratings, and a journal's entry.
struct rating_edits {
  std::vector<rating_edit> removals{};  ///< They apply first.
  std::vector<rating_edit> ratings{};

  [[nodiscard]] std::size_t size() const { return removals.size() + ratings.size(); }

  void follow(const cf::model& model) {
    for (std::vector<rating_edit>* list : {&removals, &ratings}) {
      for (rating_edit& each : *list) each.was = state_in(model, each.user, each.item);
    }
  }

  bool operator==(const rating_edits&) const = default;
};

/// The last entry to remove each user, item or pair.
class removal_index {
 public:
  void add(const std::vector<rating_edit>& removals, index_t entry) {
    for (const rating_edit& each : removals) last_[{each.user, each.item}] = entry;
  }

  /// -1 if there is none.
  [[nodiscard]] index_t find(const std::string& user, const std::string& item) const {
    const auto found = last_.find({user, item});
    return found == last_.end() ? -1 : found->second;
  }

  [[nodiscard]] index_t of_user_or_item(const std::string& user, const std::string& item) const {
    return std::max(find(user, ""), find("", item));
  }

  [[nodiscard]] index_t of_rating(const rating_edit& given) const {
    return std::max(find(given.user, given.item), of_user_or_item(given.user, given.item));
  }

  [[nodiscard]] const auto& all() const { return last_; }

 private:
  std::map<std::pair<std::string, std::string>, index_t> last_;
};

inline std::vector<rating_edit> removals_of(const cf::changes& changed) {
  std::vector<rating_edit> removals;
  const io::rating_list& pairs = changed.removed_pairs;
  removals.reserve(pairs.ratings.size() + changed.removed_users.size() + changed.removed_items.size());
  for (const io::rating& each : pairs.ratings)
    removals.push_back({std::string{pairs.users[each.user]}, std::string{pairs.items[each.item]}});
  for (const std::string& user : changed.removed_users) removals.push_back({user, ""});
  for (const std::string& item : changed.removed_items) removals.push_back({"", item});
  return removals;
}

/// One update with the effect of the entries in turn, and then of `later`. A rating is left out if something
/// after it removes it. One from before the model had a half-life counts as of the model's latest time.
inline cf::changes merge_edits(const cf::model_outline& model, std::span<const rating_edits> entries,
                               cf::changes later = {}) {
  if (entries.empty()) return later;
  removal_index removed;
  for (index_t entry = 0; entry < std::ssize(entries); ++entry) removed.add(entries[entry].removals, entry);
  removed.add(removals_of(later), std::ssize(entries));
  cf::changes merged;
  for (const auto& [pair, entry] : removed.all()) {
    const auto& [user, item] = pair;
    if (item.empty()) {
      merged.removed_users.push_back(user);
    } else if (user.empty()) {
      merged.removed_items.push_back(item);
    } else {
      merged.removed_pairs.add(user, item);
    }
  }
  for (index_t entry = 0; entry < std::ssize(entries); ++entry) {
    for (const rating_edit& each : entries[entry].ratings) {
      if (removed.of_rating(each) > entry) continue;
      merged.ratings.add(each.user, each.item, each.rating);
      if (model.settings().half_life > 0)
        merged.ratings.times.push_back(each.time.value_or(model.latest_time()));
    }
  }
  for (const io::rating& each : later.ratings.ratings)
    merged.ratings.add(later.ratings.users[each.user], later.ratings.items[each.item], each.value);
  std::ranges::copy(later.ratings.times, std::back_inserter(merged.ratings.times));
  return merged;
}

}  // namespace gpuml::cli
