// Works out on the host what some changes do to a table, from the rows of the users that they touch.
#pragma once

#include <gpuml/cf/detail/build/table_merger.hpp>

namespace gpuml::cf::detail {

/// A table's ids, after some have come and gone. If none has, the two long arrays stay empty.
struct renumbering {
  shared_ids ids;
  host_array<int> sources;     ///< Each id's old number, or the complement of its number in the patch.
  host_array<int> new_of_old;  ///< -1 for one that has gone.
  std::vector<int> new_of_patch;

  /// Of the old numbers `doubtful`, those that `patch` lacks go.
  renumbering(thread_pool& threads, const shared_ids& old, const io::id_table& patch,
              std::vector<int> doubtful)
      : ids(old), new_of_patch(patch.size()) {
    std::erase_if(doubtful, [&](int number) { return patch.find((*old)[number]) >= 0; });
    for (int i = 0; i < patch.size(); ++i) new_of_patch[i] = old->find(patch[i]);
    if (doubtful.empty() && std::ranges::count(new_of_patch, -1) == 0) return;

    id_union all{threads, *old, patch};
    std::vector<std::uint8_t> has_gone(all.size());
    for (const int number : doubtful) has_gone[all.of_old[number]] = 1;
    const std::vector<int> numbers = all.numbers([&](int place) { return has_gone[place] == 0; });
    ids = std::make_shared<io::id_table>(all.table(numbers));
    sources = all.take_sources();
    const auto is_gone = [&](int source) { return source >= 0 && has_gone[all.of_old[source]] != 0; };
    sources.resize(std::remove_if(sources.data(), sources.data() + sources.size(), is_gone) - sources.data());
    new_of_old = std::move(all.of_old);
    for (int& place : std::span(new_of_old.data(), new_of_old.size())) place = numbers[place];
    for (int i = 0; i < patch.size(); ++i) new_of_patch[i] = numbers[all.of_new[i]];
  }
};

inline void sort_and_drop_repeats(std::vector<int>& numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
}

/// Appends the numbers of those of `ids` that are `known`.
template <class Ids>
void append_known(std::vector<int>& numbers, const Ids& ids, const io::id_table& known) {
  for (int i = 0; i < static_cast<int>(ids.size()); ++i) {
    if (const int number = known.find(ids[i]); number >= 0) numbers.push_back(number);
  }
}

inline void renumber_items(rating_table& table, const std::function<int(int)>& new_number) {
  for (int& item : table.matrix.indices) item = new_number(item);
  for (index_t i = 0; i < table.events.size(); ++i) table.events[i].item = new_number(table.events[i].item);
}

/// Makes some users' rows a table of their own. Returns its items' numbers in the whole.
inline std::vector<int> name_rows(rating_table& rows, const std::vector<int>& users,
                                  const io::id_table& all_users, const io::id_table& all_items) {
  const auto ids_of = [](const std::vector<int>& numbers, const io::id_table& all) {
    const auto ids = std::make_shared<io::id_table>();
    for (const int number : numbers) ids->add(all[number]);
    return ids;
  };
  std::vector<int> items = rows.matrix.indices;
  sort_and_drop_repeats(items);
  renumber_items(rows, [&](int item) {
    return static_cast<int>(std::ranges::lower_bound(items, item) - items.begin());
  });
  rows.matrix.columns = std::ssize(items);
  rows.users = ids_of(users, all_users);
  rows.items = ids_of(items, all_items);
  return items;
}

/// How many of each item's ratings, or with times of its events, a table has.
inline std::vector<unsigned> item_counts(const rating_table& table) {
  std::vector<unsigned> counts(table.items->size());
  for (index_t i = 0; i < table.events.size(); ++i) ++counts[table.events[i].item];
  for (const int item : table.matrix.indices) counts[item] += table.events.size() == 0 ? 1 : 0;
  return counts;
}

/// The ratings that one table has and the other lacks, or has with another value.
struct table_difference {
  index_t ratings = 0;
  io::id_table items;

  table_difference(const rating_table& before, const rating_table& after) {
    add_unmatched(before, after, false);
    add_unmatched(after, before, true);
  }

 private:
  void add_unmatched(const rating_table& own, const rating_table& other, bool by_value) {
    std::vector<int> other_items(own.items->size());
    for (int item = 0; item < own.items->size(); ++item)
      other_items[item] = other.items->find((*own.items)[item]);
    const csr_matrix<float>& theirs = other.matrix;
    for (int user = 0; user < own.users->size(); ++user) {
      const int row = other.users->find((*own.users)[user]);
      const index_t last = theirs.offsets[row + 1];
      for (index_t i = own.matrix.offsets[user]; i < own.matrix.offsets[user + 1]; ++i) {
        const int item = other_items[own.matrix.indices[i]];
        const index_t place =
            first_not_below(theirs.indices.data(), row < 0 ? 0 : theirs.offsets[row], last, item);
        if (place < last && theirs.indices[place] == item &&
            (!by_value || theirs.values[place] == own.matrix.values[i]))
          continue;
        ++ratings;
        items.add((*own.items)[own.matrix.indices[i]]);
      }
    }
  }
};

}  // namespace gpuml::cf::detail
