// The body of POST /v1/ratings, which is also a journal's entry, and the merging of many into one update.
#pragma once

#include "json_input.hpp"

#include <gpuml/cf/settings.hpp>

#include <span>

namespace gpuml::cli {

/// In a removal, an empty user or item stands for all of them.
struct rating_edit {
  std::string user;
  std::string item;
  float rating = 0;
};

struct rating_edits {
  std::vector<rating_edit> removals;  ///< They apply first.
  std::vector<rating_edit> ratings;

  /// An implicit model's ratings may be left out, and are then 1.
  rating_edits(const nlohmann::json& body, bool implicit) {
    const json_input input{&body};
    input.allow({"ratings", "remove"});
    for (const json_input& each : input["remove"].elements()) {
      each.allow({"user", "item"});
      if (!each["user"] && !each["item"]) each.fail("must name a user, an item or both");
      removals.push_back({each["user"] ? each["user"].id() : "", each["item"] ? each["item"].id() : ""});
    }
    for (const json_input& each : input["ratings"].elements()) {
      each.allow({"user", "item", "rating"});
      ratings.push_back(
          {each["user"].id(), each["item"].id(), implicit && !each["rating"] ? 1 : each["rating"].rating()});
    }
    if (removals.empty() && ratings.empty()) input.fail("has no ratings and nothing to remove");
  }
};

/// One update with the effect of the entries in turn. A rating is left out if a later entry removes it.
inline cf::changes merge_edits(std::span<const std::string> entries) {
  std::map<std::pair<std::string, std::string>, std::size_t> last_removal;
  std::vector<std::vector<rating_edit>> ratings;
  for (const std::string& entry : entries) {
    rating_edits edits{parse_json(entry), true};
    for (const rating_edit& each : edits.removals) last_removal[{each.user, each.item}] = ratings.size();
    ratings.push_back(std::move(edits.ratings));
  }
  cf::changes merged;
  for (const auto& [pair, entry] : last_removal) {
    const auto& [user, item] = pair;
    if (item.empty()) {
      merged.removed_users.push_back(user);
    } else if (user.empty()) {
      merged.removed_items.push_back(item);
    } else {
      merged.removed_pairs.add(user, item);
    }
  }
  for (std::size_t entry = 0; entry < ratings.size(); ++entry) {
    const auto is_removed = [&](const std::string& user, const std::string& item) {
      const auto found = last_removal.find({user, item});
      return found != last_removal.end() && found->second > entry;
    };
    for (const auto& [user, item, rating] : ratings[entry]) {
      if (!is_removed(user, item) && !is_removed(user, "") && !is_removed("", item))
        merged.ratings.add(user, item, rating);
    }
  }
  return merged;
}

}  // namespace gpuml::cli
