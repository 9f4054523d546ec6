// Replies are written as text, which is several times quicker than building them as JSON values.
#pragma once

#include <nlohmann/json.hpp>

#include <algorithm>

namespace gpuml::cli {

/// JSON has no way to hold bytes that are not UTF-8, so they become U+FFFD.
inline void append_json(std::string& text, std::string_view value) {
  if (std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
    text.append(1, '"').append(value).append(1, '"');
  } else {
    text += nlohmann::json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
}

/// Calls `append(i)` for each element.
template <class Append>
void append_json_array(std::string& text, std::size_t count, const Append& append) {
  text += '[';
  for (std::size_t i = 0; i < count; ++i) {
    if (i > 0) text += ',';
    append(i);
  }
  text += ']';
}

}  // namespace gpuml::cli
