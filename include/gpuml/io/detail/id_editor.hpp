// Copies a large table of ids with a few changes, many times faster than adding each id anew.
#pragma once

#include <gpuml/core/detail/hot_loop.hpp>
#include <gpuml/core/detail/thread_pool.hpp>
#include <gpuml/io/id_table.hpp>

#include <bit>

namespace gpuml::io::detail {

class id_editor {
 public:
  /// Id i of the result is `old[sources[i]]`, or if that is negative `added[~sources[i]]`. `new_of_old` is
  /// the inverse, with -1 for an id that goes.
  static id_table edited(gpuml::detail::thread_pool& threads, const id_table& old, const id_table& added,
                         const std::vector<int>& sources, const std::vector<int>& new_of_old) {
    id_table table;
    threads.run(2, [&](index_t part) {
      part == 0 ? copy_texts(old, added, sources, table) : copy_slots(old, new_of_old, sources.size(), table);
    });
    for (int number = 0; number < table.size(); ++number) {
      if (sources[number] < 0)
        table.insert({id_table::hash_of(table[number].data(), std::ssize(table[number])), number});
    }
    return table;
  }

 private:
  static void copy_texts(const id_table& old, const id_table& added, const std::vector<int>& sources,
                         id_table& table) {
    table.ends_.resize(std::ssize(sources));
    table.bytes_.resize(old.bytes_.size() + added.bytes_.size());
    table.bytes_.resize(
        gpuml::detail::optimised([&, count = table.size(), source = sources.data()] GPUML_INLINE_LAMBDA() {
          index_t end = 0;
          for (int number = 0; number < count; ++number) {
            const id_table& from = source[number] < 0 ? added : old;
            const int place = source[number] < 0 ? ~source[number] : source[number];
            for (index_t i = from.start(place), last = from.ends_[place]; i < last; ++i)
              table.bytes_[end++] = from.bytes_[i];
            table.ends_[number] = end;
          }
          return end;
        }));
  }

  /// In the order of the old slots, the new ones are written almost in order too.
  static void copy_slots(const id_table& old, const std::vector<int>& new_of_old, std::size_t count,
                         id_table& table) {
    table.slots_ = id_table::empty_slots(static_cast<index_t>(std::bit_ceil(2 * count + 2)));
    gpuml::detail::optimised([&, numbers = new_of_old.data()] GPUML_INLINE_LAMBDA() {
      for (index_t i = 0; i < old.slots_.size(); ++i) {
        const id_table::slot held = old.slots_[i];
        if (held.number >= 0 && numbers[held.number] >= 0) table.insert({held.hash, numbers[held.number]});
      }
    });
  }
};

}  // namespace gpuml::io::detail
