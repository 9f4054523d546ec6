// Writes C: our code under the user's prefix, and the model's texts and numbers as data.
#pragma once

#include <gpuml/core/error.hpp>
#include <gpuml/core/math.hpp>

#include <bit>
#include <vector>

namespace gpuml::codegen::detail {

using namespace gpuml::detail;

/// Any bytes as a string literal. '?' is escaped for the sake of trigraphs.
inline void append_literal(std::string& text, std::string_view bytes) {
  text += '"';
  for (const char c : bytes) {
    const auto code = static_cast<unsigned char>(c);
    if (code >= ' ' && code <= '~' && c != '"' && c != '\\' && c != '?') {
      text += c;
    } else {
      const char escape[] = {'\\', static_cast<char>('0' + code / 64), static_cast<char>('0' + code / 8 % 8),
                             static_cast<char>('0' + code % 8)};
      text.append(escape, sizeof escape);
    }
  }
  text += '"';
}

/// The shortest literal that gives the same value.
template <class T>
std::string number_literal(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (bit_cast<std::uint64_t>(double{value}) << 1U > 0xffe0'0000'0000'0000ULL) return "NAN";
    if (!is_finite(value)) return value > 0 ? "INFINITY" : "-INFINITY";
    const std::string digits = concat(value);
    return concat(digits, digits.find_first_of(".e") == std::string::npos ? ".0" : "",
                  sizeof(T) == 4 ? "f" : "");
  } else {
    return concat(value);
  }
}

class source_text {
 public:
  explicit source_text(std::string prefix) : prefix_(std::move(prefix)) {}

  [[nodiscard]] const std::string& text() const { return text_; }
  std::string take() && { return std::move(text_); }

  /// An empty source with the same prefix.
  [[nodiscard]] source_text sibling() const { return source_text{prefix_}; }

  /// Each @ becomes the prefix and an underscore. Nothing from a model's texts may pass through here.
  template <class... Parts>
  void code(const Parts&... parts) {
    for (const char c : concat(parts...)) {
      if (c == '@') {
        append(text_, prefix_, '_');
      } else {
        text_ += c;
      }
    }
  }

  void literal(std::string_view bytes) { append_literal(text_, bytes); }

  template <class T>
  void define(const char* name, T value) {
    code("#define @", name, " (", number_literal(value), ")\n");
  }

  /// Defines `@name` as the values, and `@name_size` as their bytes.
  template <class T>
  void array(const char* name, const std::vector<T>& values) {
    const char* type = std::is_same_v<T, int> ? "int" : sizeof(T) == 4 ? "float" : "double";
    code("\n#define @", name, "_size (", values.size(), " * sizeof(", type, "))\n");
    if (values.size() > most_literals) return array_as_bytes(name, type, values);
    code("static const ", type, " @", name, "[] = {");
    std::size_t line_end = 0;
    for (const T value : values) {
      const std::string item = number_literal(value);
      if (text_.size() + item.size() >= line_end) {
        text_ += "\n ";
        line_end = text_.size() + 107;
      }
      append(text_, ' ', item, ',');
    }
    text_ += "\n};\n";
  }

 private:
  /// Compilers take 300 bytes of memory for a literal number, and far less for its part of a string.
  static constexpr std::size_t most_literals = 1 << 16;

  template <class T>
  void array_as_bytes(const char* name, const char* type, const std::vector<T>& values) {
    static_assert(std::endian::native == std::endian::little);
    const std::string_view bytes{reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
    code("#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__\n",
         "#error \"A model of this size is stored as little-endian bytes\"\n#endif\n", "#define @", name,
         " (@", name, "_image.values)\nstatic const union {\n  char bytes[@", name, "_size + 1];\n  ", type,
         " values[", values.size(), "];\n} @", name, "_image = {");
    constexpr std::size_t line_bytes = 256;
    text_.reserve(text_.size() + 4 * bytes.size());
    for (std::size_t first = 0; first < bytes.size(); first += line_bytes) {
      text_ += '\n';
      literal(bytes.substr(first, line_bytes));
    }
    text_ += "};\n";
  }

  std::string prefix_;
  std::string text_;
};

}  // namespace gpuml::codegen::detail
