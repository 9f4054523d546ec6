// A built recommender.
#pragma once

#include <gpuml/cf/detail/build/rating_table.hpp>
#include <gpuml/cf/detail/decay.hpp>
#include <gpuml/cf/queries.hpp>
#include <gpuml/cf/similarity.hpp>

#include <memory>

namespace gpuml::cf {
namespace detail {

struct rating_summary {
  double mean = 0;
  double lowest = 0;
  double highest = 0;
};

struct outline_state {
  cf::settings settings{};
  any_similarity similarity{};
  shared_ids users = std::make_shared<io::id_table>();
  shared_ids items = users;
  index_t rating_count = 0;
  double latest_time = 0;
  rating_summary summary{};
  std::vector<double> item_biases{};
};

struct model_state : outline_state {
  std::shared_ptr<const rating_table> table = std::make_shared<rating_table>();
  item_lists neighbours{};
  std::vector<double> user_biases{};

  void set_table(std::shared_ptr<const rating_table> given) {
    table = std::move(given);
    users = table->users;
    items = table->items;
    rating_count = std::ssize(table->matrix.values);
    const std::span events{table->events.data(), static_cast<std::size_t>(table->events.size())};
    latest_time = events.empty() ? 0 : std::ranges::max(events, {}, &event::time).time;
  }
};

}  // namespace detail

/// A model's ids and settings: all that it takes to put a query, and to read the answer. Users and items are
/// numbered in the order of their ids: numbers by value, and then other texts by their bytes.
class model_outline {
 public:
  /// The users' ids, by number.
  [[nodiscard]] const io::id_table& users() const { return *state_->users; }

  /// The items' ids, by number.
  [[nodiscard]] const io::id_table& items() const { return *state_->items; }

  /// The pairs that have a rating.
  [[nodiscard]] index_t rating_count() const { return state_->rating_count; }

  /// With a half-life, the time that ages count from, in seconds since 1970.
  [[nodiscard]] double latest_time() const { return state_->latest_time; }

  /// What it was built with.
  [[nodiscard]] const cf::settings& settings() const { return state_->settings; }

  /// Its kind is `custom` for a policy of your own.
  [[nodiscard]] const any_similarity& similarity() const { return state_->similarity; }

  /// A list's pairs, as `predict` takes them.
  [[nodiscard]] std::vector<pair> pairs(const io::rating_list& list) const {
    const auto numbers = [](const io::id_table& given, const io::id_table& known) {
      std::vector<int> found(given.size());
      for (int i = 0; i < given.size(); ++i) found[i] = known.find(given[i]);
      return found;
    };
    const std::vector<int> users = numbers(list.users, this->users());
    const std::vector<int> items = numbers(list.items, this->items());
    std::vector<pair> pairs;
    pairs.reserve(list.ratings.size());
    for (const io::rating& each : list.ratings) {
      detail::check_rating(list, each);
      pairs.push_back({users[each.user], items[each.item]});
    }
    return pairs;
  }

  /// Ratings by people who need not be in the model, as `recommend_from` takes them: a row for each of
  /// `given.users`, without the items that the model lacks. With a half-life, those that have times count
  /// less by their age.
  [[nodiscard]] csr_matrix<float> histories(const io::rating_list& given) const {
    const bool ages = settings().half_life > 0 && !given.times.empty();
    if (ages) detail::check_times(given);
    return detail::histories_of(given, items(), settings().implicit, [&](index_t i) {
      return ages ? detail::history_decay(latest_time() - given.times[i], settings().half_life) : 1;
    });
  }

 private:
  friend gpuml::detail::access;
  std::shared_ptr<const detail::outline_state> state_ = std::make_shared<detail::outline_state>();
};

/// An unchanging value in host memory, which copies share. It comes from `build`, `update` or `load`, and a
/// `recommender` runs it.
class model : public model_outline {
 public:
  /// A row a user, and a column an item.
  [[nodiscard]] const csr_matrix<float>& ratings() const { return state_->table->matrix; }

  /// A list an item.
  [[nodiscard]] const item_lists& neighbours() const { return state_->neighbours; }

  /// The learned weight of each of an item's neighbours. Empty for any other ranking.
  [[nodiscard]] std::span<const float> weights(index_t item) const {
    const std::span<const scored_item> list = neighbours()[item];
    const auto& all = detail::access::state(neighbours()).weights;
    if (all.size() == 0) return {};
    return {all.data() + (list.data() - neighbours().entries().data()), list.size()};
  }

 private:
  friend gpuml::detail::access;
  std::shared_ptr<const detail::model_state> state_ = std::make_shared<detail::model_state>();
};

namespace detail {

inline model model_of(model_state state) {
  model made;
  access::state<model_outline>(made) = access::state(made) = std::make_shared<model_state>(std::move(state));
  return made;
}

}  // namespace detail
}  // namespace gpuml::cf
