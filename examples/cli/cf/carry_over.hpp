// Carries a journal's edits over to a model that it does not follow: a three-way merge of what the old model
// held, what the journal made of that, and what the new model holds.
#pragma once

#include "rating_edits.hpp"

namespace gpuml::cli {

class carry_over {
 public:
  /// `journal_wins` settles the conflicts.
  carry_over(std::span<const rating_edits> entries, const cf::model& model, bool journal_wins)
      : model_(model), journal_wins_(journal_wins) {
    for (index_t entry = 0; entry < std::ssize(entries); ++entry) {
      removed_.add(entries[entry].removals, entry);
      for (const rating_edit& each : entries[entry].removals) {
        if (!each.user.empty() && !each.item.empty()) clear(history_of(each, entry));
      }
      for (const rating_edit& each : entries[entry].ratings) rate(history_of(each, entry), each);
    }
    // An erasure always holds, whatever the new model has.
    for (const auto& [pair, entry] : removed_.all()) {
      const auto& [user, item] = pair;
      if (item.empty() ? model.users().find(user) >= 0 : user.empty() && model.items().find(item) >= 0)
        rest_.removals.push_back({user, item});
    }
    for (const auto& [pair, past] : pairs_) settle(pair.first, pair.second, past);
    rest_.follow(model);
  }

  /// What the new model lacks.
  [[nodiscard]] const rating_edits& rest() const { return rest_; }

  /// The pairs that both have changed.
  [[nodiscard]] const std::vector<rating_edit>& conflicts() const { return conflicts_; }

 private:
  struct history {
    pair_state was;
    pair_state now;
    std::optional<float> last = was.rating;      ///< With the edits on top of the old model,
    std::optional<float> replayed = now.rating;  ///< and of the new.
    bool has_had_now = was.rating == now.rating;
    index_t entry = -1;
    bool is_cleared = false;
    std::vector<rating_edit> events{};  ///< Since then.
  };

  history& history_of(const rating_edit& edit, index_t entry) {
    history& past =
        pairs_.try_emplace({edit.user, edit.item}, history{edit.was, state_in(model_, edit.user, edit.item)})
            .first->second;
    if (removed_.of_user_or_item(edit.user, edit.item) > std::exchange(past.entry, entry)) clear(past);
    return past;
  }

  static void clear(history& past) {
    past.last = past.replayed = std::nullopt;
    past.has_had_now |= !past.now.rating;
    past.is_cleared = true;
    past.events.clear();
  }

  void rate(history& past, const rating_edit& edit) const {
    for (std::optional<float>* value : {&past.last, &past.replayed})
      *value = edit.rating + (model_.settings().implicit ? value->value_or(0) : 0);
    past.has_had_now |= past.last == past.now.rating;
    past.events.push_back(edit);
  }

  void settle(const std::string& user, const std::string& item, const history& past) {
    const index_t erased = removed_.of_user_or_item(user, item);
    if (erased > past.entry) return;
    const bool has_gone =
        past.last && ((past.was.has_user && !past.now.has_user && removed_.find(user, "") < 0) ||
                      (past.was.has_item && !past.now.has_item && removed_.find("", item) < 0));
    // A rating that the pair has had is from before the journal's last. Any other may be from after it.
    const bool is_news = has_gone || !past.has_had_now;
    std::optional<float> wanted = is_news ? past.now.rating : past.last;
    // A count that has grown may have grown by other events than the journal's.
    if (is_news || past.last != past.replayed) {
      conflicts_.push_back({user, item});
      if (journal_wins_) wanted = past.replayed;
    }
    const bool held = erased < 0 && past.now.rating;
    if (held ? wanted == past.now.rating : !wanted) return;
    const cf::settings& chosen = model_.settings();
    // With a half-life each event has a time of its own, which one sum would lose.
    const bool replays = chosen.implicit && chosen.half_life > 0 && wanted == past.replayed;
    if (held && (!wanted || chosen.implicit) && (!replays || past.is_cleared))
      rest_.removals.push_back({user, item});
    if (replays) {
      std::ranges::copy(past.events, std::back_inserter(rest_.ratings));
    } else if (wanted) {
      rest_.ratings.push_back(
          {user, item, *wanted, {}, past.events.empty() ? std::nullopt : past.events.back().time});
    }
  }

  const cf::model& model_;
  bool journal_wins_;
  removal_index removed_;
  std::map<std::pair<std::string, std::string>, history> pairs_;
  rating_edits rest_;
  std::vector<rating_edit> conflicts_;
};

}  // namespace gpuml::cli
