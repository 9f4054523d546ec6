// A stable radix sort on the host.
#pragma once

#include <gpuml/core/detail/hot_loop.hpp>

#include <algorithm>
#include <utility>
#include <vector>

namespace gpuml::detail {

/// Sorts non-negative keys by their bits [first_bit, last_bit), and moves the values with them.
template <class Key, class Value>
void sort_by_key(Key* keys, Value* values, Key* spare_keys, Value* spare_values, index_t count, int first_bit,
                 int last_bit) {
  static constexpr int digit_bits = 11;
  static constexpr index_t digits = index_t{1} << digit_bits;
  bool is_in_spare = false;
  for (int bit = first_bit; bit < last_bit; bit += digit_bits, is_in_spare = !is_in_spare) {
    optimised([=] GPUML_INLINE_LAMBDA() {
      index_t starts[digits + 1] = {};
      for (index_t i = 0; i < count; ++i) ++starts[(keys[i] >> bit & (digits - 1)) + 1];
      for (index_t digit = 0; digit < digits; ++digit) starts[digit + 1] += starts[digit];
      for (index_t i = 0; i < count; ++i) {
        const index_t place = starts[keys[i] >> bit & (digits - 1)]++;
        spare_keys[place] = keys[i];
        spare_values[place] = values[i];
      }
    });
    std::swap(keys, spare_keys);
    std::swap(values, spare_values);
  }
  if (!is_in_spare) return;
  std::copy_n(keys, count, spare_keys);
  std::copy_n(values, count, spare_values);
}

template <class Value>
void sort_by_key(std::vector<index_t>& keys, std::vector<Value>& values, int first_bit, int last_bit) {
  std::vector<index_t> spare_keys(keys.size());
  std::vector<Value> spare_values(values.size());
  sort_by_key(keys.data(), values.data(), spare_keys.data(), spare_values.data(), std::ssize(keys), first_bit,
              last_bit);
}

}  // namespace gpuml::detail
