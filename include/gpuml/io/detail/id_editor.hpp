// Copies a large table of ids with a few changes, many times faster than adding each id anew.
#pragma once

#include <gpuml/core/detail/hot_loop.hpp>
#include <gpuml/core/detail/thread_pool.hpp>
#include <gpuml/io/id_table.hpp>

#include <algorithm>
#include <bit>
#include <numeric>

namespace gpuml::io::detail {

class id_editor {
 public:
  /// Id i of the result is `old[sources[i]]`, or if that is negative `added[~sources[i]]`. `new_of_old` is
  /// the inverse, with -1 for an id that goes.
  static id_table edited(gpuml::detail::thread_pool& threads, const id_table& old, const id_table& added,
                         const std::vector<int>& sources, const std::vector<int>& new_of_old) {
    id_table table;
    copy_texts(threads, old, added, sources, table);
    const auto slots = static_cast<index_t>(std::bit_ceil(2 * sources.size() + 2));
    const bool keeps_places =
        slots == old.slots_.size() && std::ranges::find(new_of_old, -1) == new_of_old.end();
    keeps_places ? renumber_slots(threads, old, new_of_old, table)
                 : copy_slots(old, new_of_old, slots, table);
    for (int number = 0; number < table.size(); ++number) {
      if (sources[number] < 0)
        table.insert({id_table::hash_of(table[number].data(), std::ssize(table[number])), number});
    }
    return table;
  }

 private:
  static constexpr int piece = 1 << 14;

  /// Calls `body(first, last)` for pieces of a range, on all threads.
  template <class Body>
  static void for_each_piece(gpuml::detail::thread_pool& threads, index_t count, const Body& body) {
    threads.run(gpuml::detail::ceil_div(count, piece), [&](index_t i) {
      gpuml::detail::optimised(
          [&] GPUML_INLINE_LAMBDA() { body(i * piece, gpuml::detail::lesser(count, (i + 1) * piece)); });
    });
  }

  static void copy_texts(gpuml::detail::thread_pool& threads, const id_table& old, const id_table& added,
                         const std::vector<int>& sources, id_table& table) {
    const auto text_of = [&, source = sources.data()] GPUML_INLINE_LAMBDA(index_t number) {
      const id_table& from = source[number] < 0 ? added : old;
      const int place = source[number] < 0 ? ~source[number] : source[number];
      return std::pair{from.bytes_.data() + from.start(place), from.ends_[place] - from.start(place)};
    };
    std::vector<index_t> starts(sources.size() / piece + 2);
    for_each_piece(threads, std::ssize(sources), [&] GPUML_INLINE_LAMBDA(index_t first, index_t last) {
      index_t bytes = 0;
      for (index_t number = first; number < last; ++number) bytes += text_of(number).second;
      starts[first / piece] = bytes;
    });
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), index_t{0});
    table.ends_.resize(std::ssize(sources));
    table.bytes_.resize(starts.back());
    for_each_piece(threads, std::ssize(sources), [&] GPUML_INLINE_LAMBDA(index_t first, index_t last) {
      for (index_t number = first, end = starts[first / piece]; number < last; ++number) {
        const auto [text, length] = text_of(number);
        for (index_t i = 0; i < length; ++i) table.bytes_[end++] = text[i];
        table.ends_[number] = end;
      }
    });
  }

  /// Where no id goes and the table need not grow.
  static void renumber_slots(gpuml::detail::thread_pool& threads, const id_table& old,
                             const std::vector<int>& new_of_old, id_table& table) {
    table.slots_.resize(old.slots_.size());
    for_each_piece(threads, old.slots_.size(),
                   [&, numbers = new_of_old.data()] GPUML_INLINE_LAMBDA(index_t first, index_t last) {
                     for (index_t i = first; i < last; ++i) {
                       const id_table::slot held = old.slots_[i];
                       table.slots_[i] = {held.hash, held.number < 0 ? -1 : numbers[held.number]};
                     }
                   });
  }

  /// In the order of the old slots, the new ones are written almost in order too.
  static void copy_slots(const id_table& old, const std::vector<int>& new_of_old, index_t count,
                         id_table& table) {
    table.slots_ = id_table::empty_slots(count);
    gpuml::detail::optimised([&, numbers = new_of_old.data()] GPUML_INLINE_LAMBDA() {
      for (index_t i = 0; i < old.slots_.size(); ++i) {
        const id_table::slot held = old.slots_[i];
        if (held.number >= 0 && numbers[held.number] >= 0) table.insert({held.hash, numbers[held.number]});
      }
    });
  }
};

}  // namespace gpuml::io::detail
