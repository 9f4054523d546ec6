// Reads a request's JSON strictly. A fault is a 400 that says where it is.
#pragma once

#include "http_server.hpp"

#include <gpuml/io/time.hpp>

#include <nlohmann/json.hpp>

namespace gpuml::cli {

inline constexpr int max_json_depth = 8;

inline nlohmann::json parse_json(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); i += quoted && text[i] == '\\' ? 2 : 1) {
    if (text[i] == '"') quoted = !quoted;
    if (!quoted && (text[i] == ']' || text[i] == '}')) --depth;
    if (!quoted && (text[i] == '[' || text[i] == '{') && ++depth > max_json_depth)
      throw http_error{400, "the JSON is nested deeper than the limit of ", max_json_depth};
  }
  try {
    return nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& fault) {
    const std::string_view reason = fault.what();
    throw http_error{400, "the body is not valid JSON: ", reason.substr(reason.find("] ") + 2, 200)};
  }
}

/// A value, or the lack of one, and the path to it.
class json_input {
 public:
  explicit json_input(const nlohmann::json* value, std::string path = "")
      : value_(value), path_(std::move(path)) {}

  explicit operator bool() const { return value_ != nullptr; }

  [[noreturn]] void fail(const std::string& problem) const {
    throw http_error{400, path_.empty() ? "the body" : path_, ' ', problem};
  }

  /// Checks that this is an object with no other members.
  void allow(std::initializer_list<std::string_view> names) const {
    if (!present().is_object()) fail("must be an object");
    for (const auto& member : value_->items()) {
      if (std::ranges::find(names, member.key()) == names.end())
        fail(concat("has an unknown member ", in_quotes(member.key())));
    }
  }

  json_input operator[](const char* name) const {
    const auto found = value_->find(name);
    return json_input{found != value_->end() ? &*found : nullptr,
                      concat(path_, path_.empty() ? "" : ".", name)};
  }

  /// None if the array is left out.
  [[nodiscard]] std::vector<json_input> elements() const {
    std::vector<json_input> found;
    if (value_ == nullptr) return found;
    if (!value_->is_array()) fail("must be an array");
    found.reserve(value_->size());
    for (const nlohmann::json& each : *value_)
      found.emplace_back(&each, concat(path_, '[', found.size(), ']'));
    return found;
  }

  /// An integer stands for its digits.
  [[nodiscard]] std::string id() const {
    if (present().is_number_integer()) return value_->dump();
    if (!value_->is_string() || value_->get_ref<const std::string&>().empty())
      fail("must be a string that is not empty, or an integer");
    return value_->get<std::string>();
  }

  /// The bound keeps any sum of implicit ratings within a float.
  [[nodiscard]] float rating() const {
    if (!present().is_number() || std::abs(value_->get<double>()) > 1e15)
      fail("must be a number from -1e15 to 1e15");
    return value_->get<float>();
  }

  /// A Unix time or an ISO date, in seconds.
  [[nodiscard]] double time() const {
    const std::optional<double> seconds =
        io::parse_time(present().is_string() ? value_->get<std::string>() : value_->dump());
    if (!seconds) fail("must be a Unix time, or a date such as 2024-01-31T12:00:00Z");
    return *seconds;
  }

  [[nodiscard]] std::string text() const {
    if (!present().is_string()) fail("must be a string");
    return value_->get<std::string>();
  }

  [[nodiscard]] float any_float() const {
    if (!present().is_number() || std::abs(value_->get<double>()) > std::numeric_limits<float>::max())
      fail("must be a number that a float holds");
    return value_->get<float>();
  }

  [[nodiscard]] bool flag() const {
    if (!present().is_boolean()) fail("must be true or false");
    return value_->get<bool>();
  }

  [[nodiscard]] int count(int otherwise, int least, int most) const {
    if (value_ == nullptr) return otherwise;
    if (!value_->is_number_integer() || value_->get<double>() < least || value_->get<double>() > most)
      fail(concat("must be an integer from ", least, " to ", most));
    return value_->get<int>();
  }

 private:
  [[nodiscard]] const nlohmann::json& present() const {
    if (value_ == nullptr) fail("is missing");
    return *value_;
  }

  const nlohmann::json* value_;
  std::string path_;
};

}  // namespace gpuml::cli
