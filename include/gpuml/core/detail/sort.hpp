// A stable radix sort on the host.
#pragma once

#include <gpuml/core/detail/hot_loop.hpp>

#include <utility>
#include <vector>

namespace gpuml::detail {

/// Sorts non-negative keys by their bits [first_bit, last_bit), and moves the values with them.
template <class Value>
void sort_by_key(std::vector<index_t>& keys, std::vector<Value>& values, int first_bit, int last_bit) {
  static constexpr int digit_bits = 11;
  static constexpr index_t digits = index_t{1} << digit_bits;
  std::vector<index_t> sorted_keys(keys.size());
  std::vector<Value> sorted_values(values.size());
  for (int bit = first_bit; bit < last_bit; bit += digit_bits) {
    optimised([bit, count = std::ssize(keys), from = keys.data(), to = sorted_keys.data(),
               values_from = values.data(), values_to = sorted_values.data()] GPUML_INLINE_LAMBDA() {
      index_t starts[digits + 1] = {};
      for (index_t i = 0; i < count; ++i) ++starts[(from[i] >> bit & (digits - 1)) + 1];
      for (index_t digit = 0; digit < digits; ++digit) starts[digit + 1] += starts[digit];
      for (index_t i = 0; i < count; ++i) {
        const index_t place = starts[from[i] >> bit & (digits - 1)]++;
        to[place] = from[i];
        values_to[place] = values_from[i];
      }
    });
    keys.swap(sorted_keys);
    values.swap(sorted_values);
  }
}

}  // namespace gpuml::detail
