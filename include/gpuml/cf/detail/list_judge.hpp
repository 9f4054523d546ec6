// Scores lists against held-out ratings, and makes the lists that any model should beat.
#pragma once

#include <gpuml/cf/detail/query/popularity.hpp>
#include <gpuml/cf/evaluation.hpp>
#include <gpuml/cf/model.hpp>

namespace gpuml::cf::detail {

class list_judge {
 public:
  /// It suits any model with these ids.
  list_judge(const model_outline& built, const io::rating_list& test, const evaluation_options& options)
      : top_(options.top), items_(built.items().size()) {
    require(!test.ratings.empty(), "there are no test ratings");
    require(options.top >= 1, "top must be at least 1, but is ", options.top);
    const bool implicit = built.settings().implicit;
    const csr_matrix<float> settled =
        histories_of(test, test.items, implicit, [](index_t /*i*/) { return 1.; });
    const auto least =
        static_cast<float>(options.relevant.value_or(implicit ? std::numeric_limits<float>::min() : 4));
    for (int row = 0; row < settled.rows; ++row) {
      std::vector<int> items;
      for (index_t i = settled.offsets[row]; i < settled.offsets[row + 1]; ++i) {
        if (settled.values[i] >= least) items.push_back(built.items().find(test.items[settled.indices[i]]));
      }
      const int user = built.users().find(test.users[row]);
      if (items.empty() || (user < 0 && options.known_users_only)) continue;
      std::ranges::sort(items);
      users_.push_back(user);
      relevant_.push_back(std::move(items));
    }
  }

  /// Those who have a relevant item.
  [[nodiscard]] const std::vector<int>& users() const { return users_; }

  /// `list_of(i)` is for the i-th of those.
  template <class ListOf>
  [[nodiscard]] baseline score(std::string name, const ListOf& list_of) const {
    baseline totals{std::move(name)};
    std::vector<bool> is_listed(items_);
    const auto users = static_cast<double>(users_.size());
    for (std::size_t i = 0; i < users_.size(); ++i) {
      double hits = 0;
      double gain = 0;
      double ideal = 0;
      for (int rank = 0; const scored_item entry : list_of(i)) {
        const bool is_hit = std::ranges::binary_search(relevant_[i], entry.item);
        hits += is_hit ? 1 : 0;
        gain += is_hit ? 1 / std::log2(rank + 2) : 0;
        is_listed[entry.item] = true;
        ++rank;
      }
      for (index_t rank = 0; rank < lesser<index_t>(top_, std::ssize(relevant_[i])); ++rank)
        ideal += 1 / std::log2(rank + 2);
      totals.precision += hits / top_ / users;
      totals.recall += hits / static_cast<double>(relevant_[i].size()) / users;
      totals.ndcg += gain / ideal / users;
    }
    totals.catalogue_coverage = static_cast<double>(std::ranges::count(is_listed, true)) / items_;
    return totals;
  }

  /// With a `half_life` the table has times.
  [[nodiscard]] std::vector<baseline> baselines(thread_pool& threads, const table_view& table, double highest,
                                                double half_life, bool repeats) const {
    std::vector<baseline> found;
    const auto add = [&](const char* name, const std::vector<int>& order, bool own_first) {
      found.push_back(score(name, [&](std::size_t i) {
        return filled(own_first ? most_frequent(table, users_[i]) : std::vector<scored_item>{}, order,
                      repeats && !own_first ? std::span<const int>{} : rated_by(table, users_[i]));
      }));
    };
    add("most_rated", order_of(threads, table, highest, 0), false);
    if (half_life == 0) return found;
    const std::vector<int> recent = order_of(threads, table, highest, half_life);
    add("recently_popular", recent, false);
    if (repeats) add("own_most_frequent", recent, true);
    return found;
  }

 private:
  static std::vector<int> order_of(thread_pool& threads, const table_view& table, double highest,
                                   double half_life) {
    const cpu_launcher launcher{threads};
    const auto lay_out = [&](arena& space) {
      return std::tuple{popularity{space, table.item_count, true},
                        popularity_scratch{space, launcher, table}};
    };
    host_array<std::byte> memory{measured(lay_out)};
    arena space{memory.data()};
    const auto [found, scratch] = lay_out(space);
    find_popularity(launcher, table, half_life, highest, scratch, found);
    return {found.order, found.order + table.item_count};
  }

  static std::span<const int> rated_by(const table_view& table, int user) {
    return user < 0 ? std::span<const int>{}
                    : std::span{table.items + table.offsets[user], table.items + table.offsets[user + 1]};
  }

  /// Of equally frequent items, the one with the later event comes first.
  [[nodiscard]] std::vector<scored_item> most_frequent(const table_view& table, int user) const {
    std::vector<std::tuple<float, double, int>> own;
    for (index_t i = user < 0 ? 0 : table.event_offsets[user]; user >= 0 && i < table.event_offsets[user + 1];
         ++i) {
      const event each = table.events[i];
      if (own.empty() || std::get<int>(own.back()) != each.item) own.emplace_back();
      own.back() = {std::get<float>(own.back()) - 1, -each.time, each.item};
    }
    std::ranges::sort(own);
    std::vector<scored_item> list(lesser<std::size_t>(own.size(), top_));
    for (std::size_t i = 0; i < list.size(); ++i) list[i].item = std::get<int>(own[i]);
    return list;
  }

  [[nodiscard]] std::vector<scored_item> filled(std::vector<scored_item> list, const std::vector<int>& order,
                                                std::span<const int> barred) const {
    for (auto item = order.begin(); item != order.end() && std::ssize(list) < top_; ++item) {
      if (!std::ranges::binary_search(barred, *item)) list.push_back({*item, 0});
    }
    return list;
  }

  int top_;
  int items_;
  std::vector<int> users_;
  std::vector<std::vector<int>> relevant_;  ///< Ascending, with -1 for each item that the model lacks.
};

}  // namespace gpuml::cf::detail
