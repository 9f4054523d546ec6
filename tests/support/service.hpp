// Talks to a cf-serve process, and holds every request and reply to docs/openapi.json.
#pragma once

#include "support/commands.hpp"
#include "support/http.hpp"

#include <nlohmann/json.hpp>

#include <set>
#include <thread>

namespace gpuml::testing {

using nlohmann::json;

inline const json& openapi() {
  static const json file = json::parse(read_file("docs/openapi.json"));
  return file;
}

inline const json& resolved(const json& node) {
  return node.contains("$ref") ? openapi().at(json::json_pointer{node["$ref"].get<std::string>().substr(1)})
                               : node;
}

/// The part of JSON Schema that the file uses.
inline bool conforms(const json& value, const json& reference) {
  const json& schema = resolved(reference);
  const auto among = [](const json& choices, const json& one) {
    return std::ranges::count(choices, one) > 0;
  };
  bool holds = among(schema.at("type"), value.type_name()) ||
               (value.is_number_integer() && among(schema["type"], "integer"));
  holds &= !schema.contains("enum") || among(schema["enum"], value);
  holds &= !schema.contains("minimum") || (value >= schema["minimum"] && value <= schema["maximum"]);
  if (!holds || value.is_primitive()) return holds;
  for (const json& name : schema.value("required", json::array())) holds &= value.contains(name);
  for (const auto& [name, member] : value.items()) {
    holds &= value.is_array()
                 ? conforms(member, schema["items"])
                 : schema["properties"].contains(name) && conforms(member, schema["properties"][name]);
  }
  return holds;
}

template <class Condition>
bool eventually(const Condition& holds) {
  for (int attempt = 0; attempt < 3000 && !holds(); ++attempt)
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  return holds();
}

class service : public server_process {
 public:
  /// Serves the file "model" of the folder, and logs to "log".
  explicit service(const shell& folder, const std::string& flags = "--device cpu",
                   const std::string& before = "")
      : server_process(flags + " model 2>>log", "cd " + shell_word(folder.path()) + ";" + before) {}

  /// Checks the reply's status, and returns its JSON.
  json expect(int status, const std::string& line, const std::string& body = "",
              const std::string& headers = "") {
    const http_response reply = http_client{*this}.ask(line, body, headers);
    CAPTURE(line, body.substr(0, 200), reply.body.substr(0, 200));
    REQUIRE(reply.status == status);
    const std::string method = line.starts_with("GET") ? "get" : "post";
    const std::string path = line.substr(line.find('/'), line.find('?') - line.find('/'));
    const bool is_routed = status != 404 && status != 405;
    const json& operation =
        is_routed ? openapi().at("paths").at(path).at(method) : openapi().at("components");
    const json& content = resolved(operation.at("responses").at(std::to_string(status))).at("content");
    CHECK(reply.headers.find("Content-Type: " + content.begin().key()) != std::string::npos);
    json found = content.contains("text/plain") ? json(reply.body) : json::parse(reply.body);
    CHECK(conforms(found, content.front()["schema"]));
    if (status != 200) return found;
    if (!body.empty())
      CHECK(conforms(json::parse(body), operation.at("requestBody")["content"].front()["schema"]));
    exercised.insert(method + path);
    return found;
  }

  json get(const std::string& target) { return expect(200, "GET " + target); }
  json post(const std::string& path, const std::string& body) { return expect(200, "POST " + path, body); }

  void refuses(int status, const std::string& line, const std::string& body, const std::string& reason) {
    CHECK_THAT(expect(status, line, body)["error"], Catch::Matchers::ContainsSubstring(reason));
  }

  void wait_for_rebuild() {
    REQUIRE(eventually([&] { return get("/healthz")["pending"] == 0; }));
  }

  /// The value of the series whose line starts so, or 0.
  double metric(const std::string& series) {
    const std::string text = get("/metrics");
    const std::size_t start = text.find('\n' + series + ' ');
    return start == std::string::npos ? 0 : std::stod(text.substr(start + series.size() + 2));
  }

  std::set<std::string> exercised;
};

/// A folder with a small model, in which everyone who rated x rated y.
struct small_shop : shell {
  explicit small_shop(const std::string& flags = "") {
    file("a,x,5\na,y,4\nb,x,4\nb,y,5\nb,z,1\nc,y,3\nc,007,2\n", "ratings");
    output("gpuml cf-build --device cpu ", flags, " ratings model");
  }
};

}  // namespace gpuml::testing
