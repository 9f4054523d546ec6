// Text from strings and numbers, whatever the process locale.
#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <type_traits>

namespace gpuml::detail {

/// A real number as printf's `%.<digits>g` writes it in the C locale.
struct with_digits {
  double value;
  int digits;
};

template <class... Arguments>
void append_number(std::string& text, Arguments... arguments) {
  std::array<char, 40> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), arguments...).ptr);
}

template <class Part>
void append_part(std::string& text, const Part& part) {
  if constexpr (std::is_same_v<Part, with_digits>) {
    append_number(text, part.value, std::chars_format::general, part.digits);
  } else if constexpr (std::is_arithmetic_v<Part> && !std::is_same_v<Part, char>) {
    append_number(text, part);
  } else {
    text += part;
  }
}

template <class... Parts>
void append(std::string& text, const Parts&... parts) {
  (append_part<std::decay_t<const Parts>>(text, parts), ...);
}

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  append(text, parts...);
  return text;
}

}  // namespace gpuml::detail
