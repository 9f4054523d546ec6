// The service's routes. docs/openapi.json describes them.
#pragma once

#include "edit_json.hpp"
#include "json_output.hpp"
#include "live_model.hpp"
#include "query_string.hpp"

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
      model_.doubt_device();
      throw http_error{503, reason.what()};
    } catch (const http_error&) {
      throw;
    } catch (const invalid_argument& reason) {
      throw http_error{400, reason.what()};
    } catch (const std::exception&) {
      model_.doubt_device();
      throw;
    }
  }

  void observe(const std::string& path, int status, double seconds) const {
    const bool is_known = std::ranges::any_of(table(), [&](const route& each) { return each.path == path; });
    const std::string label = concat("route=\"", is_known ? path : "other", '"');
    metrics_.requests.add(concat(label, ",status=\"", status, '"'));
    metrics_.latency.add(label, seconds);
  }

 private:
  using request = const http_request&;

  static constexpr int max_top = 1000;
  static constexpr int max_reasons = 20;
  static constexpr std::size_t max_conditions = 20;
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
    if (allowed == nullptr) throw http_error{404, "there is no route ", in_quotes(in.path)};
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

  /// The parameters as a JSON object, in which all but `id` are integers if they look it. Only `where` may
  /// repeat.
  static nlohmann::json query_of(request in, std::string_view id) {
    nlohmann::json query = nlohmann::json::object();
    for (const auto& [name, text] : parse_query(in.query)) {
      if (name == "where") {
        query[name].push_back(text);
        continue;
      }
      if (query.contains(name)) throw http_error{400, "the parameter ", in_quotes(name), " is given twice"};
      const std::optional<index_t> number = name == id ? std::nullopt : to_number<index_t>(text);
      query[name] = number ? nlohmann::json(*number) : nlohmann::json(text);
    }
    return query;
  }

  static std::vector<int> numbers_of(const json_input& ids, const io::id_table& known) {
    std::vector<int> numbers;
    for (const json_input& each : ids.elements()) numbers.push_back(known.find(each.id()));
    return numbers;
  }

  static cf::list_options options_of(const json_input& input, const cf::model_outline& model) {
    cf::list_options options{.top = input["top"].count(10, 1, max_top),
                             .reasons = input["reasons"].count(0, 0, max_reasons)};
    if (input["allow"]) options.allow = numbers_of(input["allow"], model.items());
    options.deny = numbers_of(input["deny"], model.items());
    for (const json_input& each : input["where"].elements()) options.where.push_back(each.text());
    if (options.where.size() > max_conditions)
      input["where"].fail(concat("has more than ", max_conditions, " conditions"));
    return options;
  }

  static json_output items_of(const cf::model_outline& model, std::span<const cf::scored_item> items) {
    json_output list = array_for(items.size());
    for (const cf::scored_item& each : items)
      list.push_back(object_of("item", model.items()[each.item], "score", each.score));
    return list;
  }

  /// `user` is empty for a given history.
  static json_output list_of(const cf::model_outline& model, const std::string& user,
                             const cf::recommendations& lists, index_t list, bool with_reasons) {
    json_output items = items_of(model, lists[list]);
    for (std::size_t rank = 0; with_reasons && rank < items.size(); ++rank)
      items[rank]["reasons"] = items_of(model, lists.reasons(list, rank));
    if (user.empty()) return object_of("items", std::move(items));
    return object_of("user", user, "known", model.users().find(user) >= 0, "items", std::move(items));
  }

  [[nodiscard]] http_reply recommend_one(request in) const {
    const nlohmann::json query = query_of(in, "user");
    const json_input input{&query, "query"};
    input.allow({"user", "top", "reasons", "where"});
    const auto live = model_.current();
    const cf::model_outline& model = live->engine.outline();
    const std::string user = input["user"].id();
    const cf::list_options options = options_of(input, model);
    const cf::recommendations lists = live->engine.recommend({model.users().find(user)}, options);
    return {text_of(list_of(model, user, lists, 0, options.reasons > 0))};
  }

  static csr_matrix<float> history_of(const json_input& history, const cf::model_outline& model) {
    io::rating_list given;
    given.users.add("someone");
    for (const json_input& each : history.elements()) {
      each.allow({"item", "rating", "time"});
      given.add("someone", each["item"].id(), requested_rating(each, model.settings()),
                requested_time(each, model.settings()).value_or(0));
    }
    return model.histories(given);
  }

  [[nodiscard]] http_reply recommend_many(request in) const {
    const nlohmann::json body = parse_json(in.body);
    const json_input input{&body};
    input.allow({"users", "history", "top", "reasons", "allow", "deny", "where"});
    if (!input["users"] == !input["history"]) input.fail("must have either users or a history");
    const auto live = model_.current();
    const cf::model_outline& model = live->engine.outline();
    const cf::list_options options = options_of(input, model);
    const std::vector<json_input> users = input["users"].elements();
    if (std::ssize(users) * options.top * (1 + options.reasons) > max_results)
      input.fail(concat("asks for more than the limit of ", max_results, " items and reasons"));
    const cf::recommendations lists =
        input["users"] ? live->engine.recommend(numbers_of(input["users"], model.users()), options)
                       : live->engine.recommend_from(history_of(input["history"], model), options);
    json_output all = array_for(lists.size());
    for (index_t i = 0; i < lists.size(); ++i)
      all.push_back(list_of(model, users.empty() ? "" : users[i].id(), lists, i, options.reasons > 0));
    return {text_of(object_of("lists", std::move(all)))};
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
      pairs.push_back({live->engine.outline().users().find(each["user"].id()),
                       live->engine.outline().items().find(each["item"].id())});
    }
    const std::vector<cf::prediction> found = live->engine.predict(pairs);
    json_output all = array_for(found.size());
    for (std::size_t i = 0; i < found.size(); ++i) {
      all.push_back(object_of("user", asked[i]["user"].id(), "item", asked[i]["item"].id(), "prediction",
                              found[i].rating, "status", name_of(found[i].status)));
    }
    return {text_of(object_of("predictions", std::move(all)))};
  }

  [[nodiscard]] http_reply similar(request in) const {
    const nlohmann::json query = query_of(in, "item");
    const json_input input{&query, "query"};
    input.allow({"item", "top", "where"});
    const auto live = model_.current();
    const cf::model_outline& model = live->engine.outline();
    const int item = model.items().find(input["item"].id());
    const cf::item_lists lists = live->engine.similar({item}, options_of(input, model));
    return {text_of(
        object_of("item", input["item"].id(), "known", item >= 0, "items", items_of(model, lists[0])))};
  }

  [[nodiscard]] http_reply edit(request in) const {
    const auto live = model_.current();
    rating_edits edits = requested_edits(in.body, live->engine.outline().settings());
    if (live->engine.outline().similarity().kind == cf::similarity_kind::custom)
      throw http_error{409, "this model has a similarity of its user's own, so the server cannot rebuild it"};
    try {
      const std::size_t accepted = edits.size();
      return {text_of(object_of("accepted", accepted, "sequence", model_.record(std::move(edits))))};
    } catch (const io_error& failure) {
      warn(failure.what());
      throw http_error{507, "nothing was stored: ", failure.what()};
    }
  }

  [[nodiscard]] http_reply health(request /*in*/) const {
    if (const char* fault = model_.fault()) throw http_error{503, fault};
    const auto live = model_.current();
    return {text_of(object_of("status", "ready", "version", live->number, "applied", live->applied, "pending",
                              model_.recorded() - live->applied, "drift",
                              static_cast<float>(live->engine.drift)))};
  }

  [[nodiscard]] http_reply report(request /*in*/) const {
    const auto live = model_.current();
    const cf::model_outline& model = live->engine.outline();
    std::string text;
    for (const metric_family* each :
         {&metrics_.requests, &metrics_.latency, &metrics_.batches, &metrics_.builds})
      each->write(text);
    metric_family::write_gauge(text, "gpuml_model_users", "In the model being served.", model.users().size());
    metric_family::write_gauge(text, "gpuml_model_items", "In the model being served.", model.items().size());
    metric_family::write_gauge(text, "gpuml_model_ratings", "In the model being served.",
                               model.rating_count());
    metric_family::write_gauge(text, "gpuml_pending_edits", "Acknowledged requests that are not yet in it.",
                               model_.recorded() - live->applied);
    return {text, "text/plain; version=0.0.4"};
  }

  live_model& model_;
  service_metrics& metrics_;
  std::string token_;
};

}  // namespace gpuml::cli
