// The service's routes. docs/openapi.json describes them.
#pragma once

#include "json_text.hpp"
#include "live_model.hpp"

namespace gpuml::cli {

class routes {
 public:
  routes(live_model& model, service_metrics& metrics, std::string token)
      : model_(model), metrics_(metrics), token_(std::move(token)) {}

  void admit(const http_request& request) const {
    if (request.path != "/healthz") authorise(request);
    std::ignore = find(request);
  }

  [[nodiscard]] http_reply answer(const http_request& request) const {
    try {
      return (this->*find(request).answer)(request);
    } catch (const overloaded& reason) {
      throw http_error{503, reason.what()};
    } catch (const budget_error& reason) {
      throw http_error{503, reason.what()};
    }
  }

  void observe(const std::string& path, int status, double seconds) const {
    const bool is_known = std::ranges::any_of(table(), [&](const route& each) { return each.path == path; });
    const std::string label = detail::concat("route=\"", is_known ? path : "other", '"');
    metrics_.requests.add(detail::concat(label, ",status=\"", status, '"'));
    metrics_.latency.add(label, seconds);
  }

 private:
  using request = const http_request&;

  static constexpr int max_top = 1000;
  static constexpr int max_reasons = 20;
  static constexpr index_t max_results = 100'000;

  struct route {
    std::string_view method;
    std::string_view path;
    http_reply (routes::*answer)(request) const;
  };

  static std::span<const route> table() {
    static constexpr route all[] = {{"GET", "/v1/recommend", &routes::recommend_one},
                                    {"POST", "/v1/recommend", &routes::recommend_many},
                                    {"POST", "/v1/predict", &routes::predict},
                                    {"GET", "/v1/similar", &routes::similar},
                                    {"POST", "/v1/ratings", &routes::edit},
                                    {"GET", "/healthz", &routes::health},
                                    {"GET", "/metrics", &routes::report}};
    return all;
  }

  static const route& find(request in) {
    const std::string_view method = in.method == "HEAD" ? "GET" : std::string_view{in.method};
    const char* allowed = nullptr;
    for (const route& each : table()) {
      if (each.path != in.path) continue;
      if (each.method == method) return each;
      allowed = allowed != nullptr ? "GET, POST" : each.method.data();
    }
    if (allowed == nullptr) throw http_error{404, "there is no route ", io::detail::in_quotes(in.path)};
    throw with_header(http_error{405, in.path, " takes ", allowed}, "Allow", allowed);
  }

  static http_error with_header(http_error reason, const char* name, const char* value) {
    reason.header = {name, value};
    return reason;
  }

  void authorise(request in) const {
    // Otherwise any page in a local browser could post ratings.
    if (token_.empty() && in.has_origin)
      throw http_error{403, "without a token, requests from web pages are refused"};
    if (token_.empty()) return;
    constexpr std::string_view scheme = "bearer ";
    const std::string_view given =
        std::string_view{in.authorization}.substr(std::min(scheme.size(), in.authorization.size()));
    // The time taken does not depend on where they differ.
    std::size_t difference = given.size() ^ token_.size();
    for (std::size_t i = 0; i < given.size(); ++i)
      difference |= static_cast<unsigned char>(given[i] ^ token_[i % token_.size()]);
    if (difference != 0 || ::strncasecmp(in.authorization.c_str(), scheme.data(), scheme.size()) != 0)
      throw with_header(http_error{401, "this route needs the bearer token"}, "WWW-Authenticate", "Bearer");
  }

  /// The parameters as a JSON object, in which all but `id` are integers if they look it.
  static nlohmann::json query_of(request in, std::string_view id) {
    nlohmann::json query = nlohmann::json::object();
    for (const auto& [name, text] : in.parameters) {
      if (query.contains(name))
        throw http_error{400, "the parameter ", io::detail::in_quotes(name), " is given twice"};
      const std::optional<index_t> number = name == id ? std::nullopt : io::detail::to_number<index_t>(text);
      query[name] = number ? nlohmann::json(*number) : nlohmann::json(text);
    }
    return query;
  }

  static std::vector<int> numbers_of(const json_input& ids, const io::id_table& known) {
    std::vector<int> numbers;
    for (const json_input& each : ids.elements()) numbers.push_back(known.find(each.id()));
    return numbers;
  }

  static cf::list_options options_of(const json_input& input, const cf::model& model) {
    cf::list_options options{.top = input["top"].count(10, 1, max_top),
                             .reasons = input["reasons"].count(0, 0, max_reasons)};
    if (input["allow"]) options.allow = numbers_of(input["allow"], model.items());
    options.deny = numbers_of(input["deny"], model.items());
    return options;
  }

  /// Calls `more(rank)` inside each entry.
  template <class More>
  static void append_items(std::string& text, const cf::model& model, std::span<const cf::scored_item> items,
                           const More& more) {
    append_json_array(text, items.size(), [&](std::size_t rank) {
      append_json(text += "{\"item\":", model.items()[items[rank].item]);
      detail::append(text, ",\"score\":", items[rank].score);
      more(rank);
      text += '}';
    });
  }

  /// `user` is empty for a given history.
  static void append_list(std::string& text, const cf::model& model, const std::string& user,
                          const cf::recommendations& lists, index_t list, bool with_reasons) {
    text += '{';
    if (!user.empty()) {
      append_json(text += "\"user\":", user);
      detail::append(text, ",\"known\":", model.users().find(user) >= 0 ? "true," : "false,");
    }
    append_items(text += "\"items\":", model, lists[list], [&](index_t rank) {
      if (with_reasons)
        append_items(text += ",\"reasons\":", model, lists.reasons(list, rank), [](index_t) {});
    });
    text += '}';
  }

  [[nodiscard]] http_reply recommend_one(request in) const {
    const nlohmann::json query = query_of(in, "user");
    const json_input input{&query, "query"};
    input.allow({"user", "top", "reasons"});
    const auto live = model_.current();
    const cf::model& model = live->engine.model();
    const std::string user = input["user"].id();
    const cf::list_options options = options_of(input, model);
    std::string text;
    append_list(text, model, user, live->engine.recommend({model.users().find(user)}, options), 0,
                options.reasons > 0);
    return {text += '\n'};
  }

  static csr_matrix<float> history_of(const json_input& history, const cf::model& model) {
    io::rating_list given;
    given.users.add("someone");
    for (const json_input& each : history.elements()) {
      each.allow({"item", "rating"});
      given.add("someone", each["item"].id(),
                model.settings().implicit && !each["rating"] ? 1 : each["rating"].rating());
    }
    return model.histories(given);
  }

  [[nodiscard]] http_reply recommend_many(request in) const {
    const nlohmann::json body = parse_json(in.body);
    const json_input input{&body};
    input.allow({"users", "history", "top", "reasons", "allow", "deny"});
    if (!input["users"] == !input["history"]) input.fail("must have either users or a history");
    const auto live = model_.current();
    const cf::model& model = live->engine.model();
    const cf::list_options options = options_of(input, model);
    const std::vector<json_input> users = input["users"].elements();
    if (std::ssize(users) * options.top * (1 + options.reasons) > max_results)
      input.fail(detail::concat("asks for more than the limit of ", max_results, " items and reasons"));
    const cf::recommendations lists =
        input["users"] ? live->engine.recommend(numbers_of(input["users"], model.users()), options)
                       : live->engine.recommend_from(history_of(input["history"], model), options);
    std::string text = "{\"lists\":";
    append_json_array(text, lists.size(), [&](index_t i) {
      append_list(text, model, users.empty() ? "" : users[i].id(), lists, i, options.reasons > 0);
    });
    return {text += "}\n"};
  }

  [[nodiscard]] http_reply predict(request in) const {
    const nlohmann::json body = parse_json(in.body);
    const json_input input{&body};
    input.allow({"pairs"});
    if (!input["pairs"]) input["pairs"].fail("is missing");
    const auto live = model_.current();
    const std::vector<json_input> asked = input["pairs"].elements();
    std::vector<cf::pair> pairs;
    for (const json_input& each : asked) {
      each.allow({"user", "item"});
      pairs.push_back({live->engine.model().users().find(each["user"].id()),
                       live->engine.model().items().find(each["item"].id())});
    }
    const std::vector<cf::prediction> found = live->engine.predict(pairs);
    std::string text = "{\"predictions\":";
    append_json_array(text, found.size(), [&](std::size_t i) {
      append_json(text += "{\"user\":", asked[i]["user"].id());
      append_json(text += ",\"item\":", asked[i]["item"].id());
      detail::append(text, ",\"prediction\":", found[i].rating, ",\"status\":\"", name_of(found[i].status),
                     "\"}");
    });
    return {text += "}\n"};
  }

  [[nodiscard]] http_reply similar(request in) const {
    const nlohmann::json query = query_of(in, "item");
    const json_input input{&query, "query"};
    input.allow({"item", "top"});
    const auto live = model_.current();
    const cf::model& model = live->engine.model();
    const int item = model.items().find(input["item"].id());
    const cf::item_lists lists = live->engine.similar({item}, options_of(input, model));
    std::string text = "{\"item\":";
    append_json(text, input["item"].id());
    detail::append(text, ",\"known\":", item >= 0 ? "true" : "false", ",\"items\":");
    append_items(text, model, lists[0], [](index_t) {});
    return {text += "}\n"};
  }

  [[nodiscard]] http_reply edit(request in) const {
    const nlohmann::json body = parse_json(in.body);
    const auto live = model_.current();
    const rating_edits edits{body, live->engine.model().settings().implicit};
    if (live->engine.model().similarity().kind == cf::similarity_kind::custom)
      throw http_error{409, "this model has a similarity of its user's own, so the server cannot rebuild it"};
    try {
      return {detail::concat("{\"accepted\":", edits.ratings.size() + edits.removals.size(),
                             ",\"sequence\":", model_.record(body.dump()), "}\n")};
    } catch (const io_error& failure) {
      warn(failure.what());
      throw http_error{507, "nothing was stored: ", failure.what()};
    }
  }

  [[nodiscard]] http_reply health(request /*in*/) const {
    const auto live = model_.current();
    return {detail::concat(R"({"status":"ready","version":)", live->number, ",\"applied\":", live->applied,
                           ",\"pending\":", model_.recorded() - live->applied, "}\n")};
  }

  [[nodiscard]] http_reply report(request /*in*/) const {
    const auto live = model_.current();
    const cf::model& model = live->engine.model();
    std::string text;
    for (const metric* each : {&metrics_.requests, &metrics_.latency, &metrics_.batches, &metrics_.builds})
      each->write(text);
    metric::write_gauge(text, "gpuml_model_users", "In the model being served.", model.users().size());
    metric::write_gauge(text, "gpuml_model_items", "In the model being served.", model.items().size());
    metric::write_gauge(text, "gpuml_model_ratings", "In the model being served.",
                        std::ssize(model.ratings().values));
    metric::write_gauge(text, "gpuml_pending_edits", "Acknowledged requests that are not yet in it.",
                        model_.recorded() - live->applied);
    return {text, "text/plain; version=0.0.4"};
  }

  live_model& model_;
  service_metrics& metrics_;
  std::string token_;
};

}  // namespace gpuml::cli
