// Makes a table of an old one and some changes to it.
#pragma once

#include <gpuml/cf/detail/build/rating_table.hpp>
#include <gpuml/core/detail/thread_pool.hpp>

#include <numeric>
#include <span>

namespace gpuml::cf::detail {

/// An entry is a `rated_item`, or with times an `event`.
template <class Entry>
class table_merger {
 public:
  table_merger(thread_pool& threads, const rating_table& old, const io::rating_list& added)
      : threads_(threads),
        old_(old),
        added_(added),
        users_(threads, *old.users, added.users),
        items_(threads, *old.items, added.items) {
    resize_large(starts_, users_.size() + 1);
    resize_large(lengths_, users_.size());
  }

  /// Only the removals of `removed` are read.
  rating_table merge(const changes& removed, bool implicit) {
    std::vector<std::atomic<bool>> is_rated(items_.size());
    // Only one thread can fill a vector with zeros, and that takes about as long as all threads take to
    // merge.
    const index_t most = old_offsets().empty() ? std::ssize(added_.ratings)
                                               : old_offsets().back() + std::ssize(added_.ratings);
    thread_pool{most < 1 << 20 ? 1 : lesser(threads_.size(), 3)}.run(3, [&](index_t task) {
      if (task == 0) settle_rows(removed, implicit, is_rated);
      if (task == 1) resize_large(matrix_.indices, most);
      if (task == 2) resize_large(matrix_.values, most);
    });
    return compacted(is_rated);
  }

 private:
  static constexpr bool has_times = std::is_same_v<Entry, event>;

  void settle_rows(const changes& removed, bool implicit, std::vector<std::atomic<bool>>& is_rated) {
    lay_out_rows();
    copy_old(removed);
    for_each_added([&](index_t* next, const io::rating& each) {
      Entry& entry = entries_[next[each.user]++];
      entry.item = items_.of_new[each.item];
      entry.rating = each.value == 0 ? 0 : each.value;  // no -0
      if constexpr (has_times) entry.time = added_.times[&each - added_.ratings.data()];
    });
    for_each_user(std::ssize(lengths_), [&](index_t user) {
      Entry* row = entries_.data() + starts_[user];
      Entry* last = std::remove_if(row, entries_.data() + starts_[user + 1],
                                   [](const Entry& each) { return each.item < 0; });
      lengths_[user] = settle_row(row, last, implicit) - row;
      for (index_t i = 0; i < lengths_[user]; ++i) {
        if (!is_rated[row[i].item].load(std::memory_order_relaxed)) is_rated[row[i].item] = true;
      }
    });
  }

  [[nodiscard]] const std::vector<index_t>& old_offsets() const {
    return has_times ? old_.event_offsets : old_.matrix.offsets;
  }

  [[nodiscard]] Entry old_entry(index_t i) const {
    if constexpr (has_times) {
      return old_.events[i];
    } else {
      return {old_.matrix.indices[i], old_.matrix.values[i]};
    }
  }

  template <class Body>
  void for_each_user(index_t count, const Body& body) {
    constexpr index_t grain = 512;
    threads_.run(ceil_div(count, grain), [&](index_t task) {
      for (index_t user = task * grain; user < lesser(count, (task + 1) * grain); ++user) body(user);
    });
  }

  /// Each part of the list has a counter for each user, so parts run side by side and still keep their order.
  template <class Body>
  void for_each_added(const Body& body) {
    const index_t count = std::ssize(added_.ratings);
    threads_.run(parts_, [&](index_t part) {
      index_t* counters = counters_.data() + part * added_.users.size();
      for (index_t i = count * part / parts_, last = count * (part + 1) / parts_; i < last; ++i)
        body(counters, added_.ratings[i]);
    });
  }

  /// A row has room for its old ratings, and then for each part's.
  void lay_out_rows() {
    const index_t users = added_.users.size();
    parts_ = lesser<index_t>(threads_.size(), 1 + std::ssize(added_.ratings) / (4 * users + 4096));
    counters_.resize(parts_ * users);
    threads_.run(parts_, [&](index_t part) { std::fill_n(counters_.data() + part * users, users, 0); });
    for_each_added([&](index_t* counts, const io::rating& each) {
      check_rating(added_, each);
      ++counts[each.user];
    });
    for (int user = 0; user < old_.users->size(); ++user)
      starts_[users_.of_old[user]] = old_offsets()[user + 1] - old_offsets()[user];
    for_each_user(users, [&](index_t user) {
      index_t& length = starts_[users_.of_new[user]];
      for (index_t part = 0; part < parts_; ++part)
        length += std::exchange(counters_[part * users + user], length);
    });
    std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), index_t{0});
    for_each_user(users, [&](index_t user) {
      for (index_t part = 0; part < parts_; ++part)
        counters_[part * users + user] += starts_[users_.of_new[user]];
    });
    entries_.resize(starts_.back());
  }

  /// What is removed gets item -1.
  void copy_old(const changes& removed) {
    const std::vector<index_t>& offsets = old_offsets();
    host_array<int> items = items_.of_old;
    for (const std::string& id : removed.removed_items) {
      if (const int item = old_.items->find(id); item >= 0) items[item] = -1;
    }
    const auto place_of = [&](index_t user, index_t entry) -> Entry& {
      return entries_[starts_[users_.of_old[user]] + entry - offsets[user]];
    };
    for_each_user(old_.users->size(), [&](index_t user) {
      for (index_t i = offsets[user]; i < offsets[user + 1]; ++i) {
        Entry& entry = place_of(user, i) = old_entry(i);
        entry.item = items[entry.item];
      }
    });
    for (const std::string& id : removed.removed_users) {
      const int user = old_.users->find(id);
      for (index_t i = user < 0 ? 0 : offsets[user]; user >= 0 && i < offsets[user + 1]; ++i)
        place_of(user, i).item = -1;
    }
    const io::rating_list& pairs = removed.removed_pairs;
    for (const io::rating& pair : pairs.ratings) {
      check_rating(pairs, pair);
      const int user = old_.users->find(pairs.users[pair.user]);
      if (user < 0) continue;
      const int item = old_.items->find(pairs.items[pair.item]);
      for (index_t i = offsets[user]; i < offsets[user + 1]; ++i) {
        if (old_entry(i).item == item) place_of(user, i).item = -1;
      }
    }
  }

  /// Leaves out the users and items that have no rating.
  rating_table compacted(const std::vector<std::atomic<bool>>& is_rated) {
    const std::vector<int> items = items_.numbers([&](int item) { return is_rated[item].load(); });
    std::vector<index_t> sources;
    std::vector<index_t> offsets{0};
    reserve_large(sources, users_.size());
    reserve_large(offsets, users_.size() + 1);
    for (std::size_t user = 0; user < lengths_.size(); ++user) {
      if (lengths_[user] == 0) continue;
      sources.push_back(starts_[user]);
      offsets.push_back(offsets.back() + lengths_[user]);
    }
    rating_table table{std::make_shared<io::id_table>(
                           users_.table(users_.numbers([&](int user) { return lengths_[user] > 0; }))),
                       std::make_shared<io::id_table>(items_.table(items))};
    table.matrix = std::move(matrix_);
    table.matrix.rows = table.users->size();
    table.matrix.columns = table.items->size();
    const auto row_of = [&](index_t user) {
      return std::span<const Entry>(entries_.data() + sources[user], offsets[user + 1] - offsets[user]);
    };
    fill_matrix(table.matrix, items, row_of);
    if constexpr (has_times) {
      table.events.resize(offsets.back());
      for_each_user(table.matrix.rows, [&](index_t user) {
        for (index_t i = offsets[user]; const event& each : row_of(user))
          table.events[i++] = {items[each.item], each.rating, each.time};
      });
      table.event_offsets = std::move(offsets);
    }
    return table;
  }

  /// The events of a pair add up.
  template <class RowOf>
  void fill_matrix(csr_matrix<float>& matrix, const std::vector<int>& items, const RowOf& row_of) {
    resize_large(matrix.offsets, matrix.rows + 1);
    for_each_user(matrix.rows, [&](index_t user) {
      const std::span<const Entry> row = row_of(user);
      index_t& pairs = matrix.offsets[user] = std::ssize(row);
      for (std::size_t i = 1; has_times && i < row.size(); ++i)
        pairs -= row[i].item == row[i - 1].item ? 1 : 0;
    });
    std::exclusive_scan(matrix.offsets.begin(), matrix.offsets.end(), matrix.offsets.begin(), index_t{0});
    const auto trim = [&](auto& array) {
      array.resize(matrix.offsets.back());
      if (array.size() < array.capacity() / 8 * 7) array.shrink_to_fit();
    };
    trim(matrix.indices);
    trim(matrix.values);
    for_each_user(matrix.rows, [&](index_t user) {
      index_t i = matrix.offsets[user] - 1;
      for (int previous = -1; const Entry& each : row_of(user)) {
        i += each.item != std::exchange(previous, each.item) ? 1 : 0;
        matrix.indices[i] = items[each.item];
        matrix.values[i] += each.rating;
      }
    });
  }

  thread_pool& threads_;
  const rating_table& old_;
  const io::rating_list& added_;
  id_union users_;
  id_union items_;
  index_t parts_ = 1;
  host_array<index_t> counters_;
  std::vector<index_t> starts_;
  std::vector<index_t> lengths_;
  host_array<Entry> entries_;
  csr_matrix<float> matrix_;
};

/// Only the removals of `removed` are read. The table has times if the settings have a half-life.
inline rating_table merged_table(thread_pool& threads, const rating_table& old, const io::rating_list& added,
                                 const changes& removed, const settings& chosen) {
  if (chosen.half_life == 0)
    return table_merger<rated_item>{threads, old, added}.merge(removed, chosen.implicit);
  check_times(added);
  return table_merger<event>{threads, old, added}.merge(removed, chosen.implicit);
}

}  // namespace gpuml::cf::detail
