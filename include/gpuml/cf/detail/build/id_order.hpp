// The order of ids, which settles ties: numbers by value, and then other texts by their bytes.
#pragma once

#include <gpuml/core/detail/cpu_launcher.hpp>
#include <gpuml/core/detail/sort.hpp>
#include <gpuml/io/detail/id_editor.hpp>

#include <algorithm>
#include <compare>
#include <tuple>
#include <vector>

namespace gpuml::cf::detail {

using namespace gpuml::detail;

/// Numbers are compared as text, so they may have any number of digits.
class id_key {
 public:
  explicit id_key(std::string_view id) : id_(id) {
    const bool negative = id.starts_with('-');
    if (negative || id.starts_with('+')) id.remove_prefix(1);
    const std::size_t point = lesser(id.find('.'), id.size());
    whole_ = id.substr(0, point);
    fraction_ = id.substr(lesser(point + 1, id.size()));
    const auto all_digits = [](std::string_view text) {
      return std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
    };
    if (whole_.empty() || !all_digits(whole_) || !all_digits(fraction_)) {
      whole_ = fraction_ = {};
      return;
    }
    kind_ = negative ? kind::negative : kind::positive;
    while (whole_.starts_with('0')) whole_.remove_prefix(1);
    while (fraction_.ends_with('0')) fraction_.remove_suffix(1);
  }

  /// It never falls as ids rise, among texts that all start with the same `skipped` bytes.
  [[nodiscard]] index_t rough_rank(std::size_t skipped) const {
    constexpr index_t step = index_t{1} << 60;
    if (kind_ == kind::negative) return 0;
    index_t rank = 0;
    if (kind_ == kind::positive) {
      for (const char digit : whole_.substr(0, 18)) rank = 10 * rank + (digit - '0');
      return whole_.size() > 18 ? step - 1 : rank;
    }
    for (std::size_t i = skipped; i < skipped + 7; ++i)
      rank = rank << 8 | (i < id_.size() ? static_cast<unsigned char>(id_[i]) : 0);
    return step + rank;
  }

  bool operator<(const id_key& other) const {
    if (kind_ != other.kind_) return kind_ < other.kind_;
    const std::strong_ordering order = magnitude() <=> other.magnitude();
    return std::is_eq(order) ? id_ < other.id_ : std::is_lt(order) == (kind_ == kind::positive);
  }

 private:
  enum class kind : std::uint8_t { negative, positive, text };

  [[nodiscard]] std::tuple<std::size_t, std::string_view, std::string_view> magnitude() const {
    return {whole_.size(), whole_, fraction_};
  }

  std::string_view id_;
  std::string_view whole_;
  std::string_view fraction_;
  kind kind_ = kind::text;
};

/// Puts some of a table's numbers in the order of their ids. A radix sort leaves few to compare.
inline void sort_by_id(thread_pool& threads, const io::id_table& ids, std::vector<int>& numbers) {
  if (numbers.empty()) return;
  std::string_view shared = ids[numbers[0]];
  for (std::size_t i = 0; i < numbers.size() && !shared.empty(); ++i)
    shared = {shared.begin(), std::ranges::mismatch(shared, ids[numbers[i]]).in1};
  std::vector<index_t> ranks(numbers.size());
  constexpr index_t grain = 4096;
  threads.run(ceil_div(std::ssize(ranks), grain), [&](index_t task) {
    for (index_t i = task * grain; i < lesser(std::ssize(ranks), (task + 1) * grain); ++i)
      ranks[i] = id_key{ids[numbers[i]]}.rough_rank(shared.size());
  });
  if (!std::ranges::is_sorted(ranks))
    sort_by_key(ranks, numbers, 0, std::bit_width<std::uint64_t>(std::ranges::max(ranks)));
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = last) {
    while (last < ranks.size() && ranks[last] == ranks[first]) ++last;
    if (last - first > 1)
      std::ranges::sort(numbers.data() + first, numbers.data() + last, std::less{},
                        [&](int number) { return id_key{ids[number]}; });
  }
}

/// The first number from `first` on whose id is not below `id`, in a table that is in order.
inline int place_among(const io::id_table& ids, int first, std::string_view id) {
  for (int last = ids.size(); first < last;) {
    const int middle = first + (last - first) / 2;
    const bool is_before = id_key{ids[middle]} < id_key{id};
    (is_before ? first : last) = is_before ? middle + 1 : middle;
  }
  return first;
}

/// The ids of a table that is in order, and of one that need not be, together and in order.
class id_union {
 public:
  host_array<int> of_old;  ///< Each id's place in the union.
  std::vector<int> of_new;

  id_union(thread_pool& threads, const io::id_table& old, const io::id_table& added)
      : of_old(old.size()), threads_(threads), old_(old), added_(added) {
    resize_large(of_new, added.size());
    std::vector<int> fresh;
    for (int i = 0; i < added.size(); ++i) {
      of_new[i] = old.size() > 0 ? old.find(added[i]) : -1;
      if (of_new[i] < 0) fresh.push_back(i);
    }
    sort_by_id(threads, added, fresh);
    sources_.resize(old.size() + std::ssize(fresh));
    const std::vector<int> known = of_new;
    int next = 0;
    int place = 0;
    const auto take_old = [&](int end) {
      if (end == next) return;
      const auto take = [places = of_old.data(), sources = sources_.data(), next, place]
          GPUML_INLINE_LAMBDA(index_t i) {
            places[next + i] = place + static_cast<int>(i);
            sources[place + i] = next + static_cast<int>(i);
          };
      cpu_launcher{threads}.for_each(end - next, take, 1);
      place += end - next;
      next = end;
    };
    for (const int i : fresh) {
      take_old(place_among(old, next, added[i]));
      sources_[of_new[i] = place++] = ~i;
    }
    take_old(old.size());
    for (int i = 0; i < added.size(); ++i) of_new[i] = known[i] >= 0 ? of_old[known[i]] : of_new[i];
  }

  [[nodiscard]] int size() const { return static_cast<int>(sources_.size()); }

  /// Each place's number among those that `is_kept(place)`, or -1.
  template <class IsKept>
  [[nodiscard]] std::vector<int> numbers(const IsKept& is_kept) const {
    std::vector<int> found(size());
    for (int place = 0, next = 0; place < size(); ++place) found[place] = is_kept(place) ? next++ : -1;
    return found;
  }

  /// Of the places that have such a number.
  [[nodiscard]] io::id_table table(const std::vector<int>& numbers) const {
    // The editor is quick for the ids of its first table.
    const bool swaps = old_.size() < added_.size() / 2;
    std::vector<int> sources;
    sources.reserve(size());
    std::vector<int> inverse(swaps ? added_.size() : old_.size(), -1);
    for (int place = 0; place < size(); ++place) {
      if (numbers[place] < 0) continue;
      sources.push_back(swaps ? ~sources_[place] : sources_[place]);
      if (sources.back() >= 0) inverse[sources.back()] = numbers[place];
    }
    return io::detail::id_editor::edited(threads_, swaps ? added_ : old_, swaps ? old_ : added_, sources,
                                         inverse);
  }

  /// Each place's old number, or the complement of its new one. This is the union's last use.
  [[nodiscard]] host_array<int> take_sources() { return std::move(sources_); }

 private:
  thread_pool& threads_;
  const io::id_table& old_;
  const io::id_table& added_;
  host_array<int> sources_;
};

}  // namespace gpuml::cf::detail
