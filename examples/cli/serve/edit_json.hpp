// Edits as JSON, in a request and in the journal.
#pragma once

#include "../cf/journal.hpp"
#include "../cf/rating_edits.hpp"
#include "json_input.hpp"

namespace gpuml::cli {

/// `read_rest(element, edit, is_rating)` reads what is not an id.
template <class ReadRest>
rating_edits read_edits(const json_input& input, const ReadRest& read_rest) {
  input.allow({"ratings", "remove"});
  rating_edits edits;
  for (const json_input& each : input["remove"].elements()) {
    rating_edit& edit = edits.removals.emplace_back();
    read_rest(each, edit, false);
    if (!each["user"] && !each["item"]) each.fail("must name a user, an item or both");
    if (each["user"]) edit.user = each["user"].id();
    if (each["item"]) edit.item = each["item"].id();
  }
  for (const json_input& each : input["ratings"].elements()) {
    rating_edit& edit = edits.ratings.emplace_back();
    read_rest(each, edit, true);
    edit.user = each["user"].id();
    edit.item = each["item"].id();
  }
  if (edits.size() == 0) input.fail("has no ratings and nothing to remove");
  return edits;
}

/// An implicit model's ratings may be left out, and are then 1.
inline float requested_rating(const json_input& entry, const cf::settings& chosen) {
  const float rating = chosen.implicit && !entry["rating"] ? 1 : entry["rating"].rating();
  if (rating < 0 && chosen.half_life > 0)
    entry["rating"].fail("must not be negative, as this model has a half-life");
  return rating;
}

/// With a half-life, a rating without a time is of now. Ages count from the latest, so one from the future
/// would make all others old.
inline std::optional<double> requested_time(const json_input& entry, const cf::settings& chosen) {
  const double now =
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  if (!entry["time"]) return chosen.half_life > 0 ? std::optional{now} : std::nullopt;
  if (entry["time"].time() > now + 86400)
    entry["time"].fail("is more than a day ahead of the server's clock");
  return entry["time"].time();
}

inline rating_edits requested_edits(std::string_view body, const cf::settings& chosen) {
  const nlohmann::json parsed = parse_json(body);
  return read_edits(json_input{&parsed}, [&](const json_input& each, rating_edit& edit, bool is_rating) {
    is_rating ? each.allow({"user", "item", "rating", "time"}) : each.allow({"user", "item"});
    if (!is_rating) return;
    edit.rating = requested_rating(each, chosen);
    edit.time = requested_time(each, chosen);
  });
}

/// The edits in the text at a journal's line: one object, or an array of them.
inline std::vector<rating_edits> stored_edits(std::string_view text, const std::string& path,
                                              index_t line) try {
  const auto read_rest = [](const json_input& each, rating_edit& edit, bool is_rating) {
    each.allow({"user", "item", "rating", "time", "was"});
    if (each["time"]) edit.time = each["time"].time();
    if (is_rating) edit.rating = each["rating"] ? each["rating"].any_float() : 1;
    const json_input was = each["was"];
    if (!was) return;
    was.allow({"user", "item", "rating"});
    edit.was = {was["user"].flag(), was["item"].flag()};
    if (was["rating"]) edit.was.rating = was["rating"].any_float();
  };
  const nlohmann::json parsed = parse_json(text);
  const json_input input{&parsed, "entry"};
  std::vector<rating_edits> found;
  for (const json_input& each : parsed.is_array() ? input.elements() : std::vector{input})
    found.push_back(read_edits(each, read_rest));
  return found;
} catch (const http_error& fault) {
  throw parse_error{path, line, 1, fault.what()};
}

inline std::string stored_text(const rating_edits& edits) {
  const auto json_of = [](const rating_edit& edit) {
    nlohmann::json object{{"was", {{"user", edit.was.has_user}, {"item", edit.was.has_item}}}};
    if (edit.was.rating) object["was"]["rating"] = *edit.was.rating;
    if (!edit.user.empty()) object["user"] = edit.user;
    if (!edit.item.empty()) object["item"] = edit.item;
    if (edit.time) object["time"] = *edit.time;
    return object;
  };
  nlohmann::json entry;
  for (const rating_edit& each : edits.removals) entry["remove"].push_back(json_of(each));
  for (const rating_edit& each : edits.ratings)
    entry["ratings"].emplace_back(json_of(each))["rating"] = each.rating;
  return entry.dump();
}

}  // namespace gpuml::cli
