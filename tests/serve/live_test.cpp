// Learned weights, times and attributes in the service, and its folding of the journal.
#include "support/service.hpp"

#include <future>

namespace gpuml::testing {
namespace {

std::string first_item(service& server, const std::string& query) {
  return server.get("/v1/recommend?" + query)["items"].at(0)["item"];
}

TEST_CASE("the service filters by attributes, and reloads them", "[serve]") {
  const small_shop run;
  run.file("item,kind,price\nx,film,3\ny,film|book,9\nz,book,5\n007,film,1\n", "items.csv");
  service server{run, "--device cpu --attributes items.csv"};
  CHECK(first_item(server, "user=new&where=kind=film&where=price%3C2") == "007");
  CHECK(server.get("/v1/similar?item=x&where=kind!=film")["items"].at(0)["item"] == "z");
  CHECK(server.post("/v1/recommend", R"({"users": ["a"], "where": ["kind=book"]})")["lists"][0]["items"]
            .size() == 1);
  server.refuses(400, "GET /v1/recommend?user=a&where=kind=toy", "", "no item has 'toy'");
  run.file("item,kind\nz,toy\n", "items.csv");
  server.signal(SIGHUP);
  CHECK(eventually(
      [&] { return http_client{server}.ask("GET /v1/recommend?user=a&where=kind=toy").status == 200; }));
}

TEST_CASE("posted ratings keep their times, through a restart, a new build and a fold", "[serve]") {
  const shell run;
  const std::string old = "user,item,time\na,x,2024-01-01\na,y,2024-01-01\nb,x,2024-01-02\nb,z,2024-01-03\n";
  const std::string build =
      "gpuml cf-build --device cpu --preset learned --implicit --half-life 2 --repeats ";
  run.file(old, "ratings");
  run.file(old + "c,y,2024-02-01\nc,y,2024-02-03\nc,z,2024-02-02\n", "later");
  run.output(build, "ratings model && ", build, "later expected");
  {
    service server{run, "--device cpu --max-drift 1"};
    CHECK(first_item(server, "user=new") == "x");
    server.post("/v1/ratings", R"({"ratings": [{"user": "c", "item": "y", "time": "2024-02-01"},
        {"user": "c", "item": "y", "time": 1706918400000}, {"user": "c", "item": "z", "time": 1706832000}]})");
    server.wait_for_rebuild();
    CHECK(first_item(server, "user=new") == "y");
    CHECK(eventually([&] { return server.get("/healthz")["drift"] == 0; }));
    const json list =
        server.post("/v1/recommend", R"({"history": [{"item": "x", "time": "2024-02-03"}], "top": 3})");
    CHECK(list["lists"][0]["items"].size() == 3);
    server.refuses(400, "POST /v1/ratings",
                   R"({"ratings": [{"user": "c", "item": "y", "time": "2999-01-01"}]})", "ahead");
    server.refuses(400, "POST /v1/ratings", R"({"ratings": [{"user": "c", "item": "y", "rating": -1}]})",
                   "negative");
  }
  run.output(build, "--list-size 9 ratings model && ", build, "ratings model");
  service{run, "--device cpu --fold"}.get("/healthz");
  CHECK(run.same("model", "expected"));
  service server{run};
  server.post("/v1/ratings", R"({"ratings": [{"user": "d", "item": "today"}]})");
  server.wait_for_rebuild();
  CHECK(first_item(server, "user=new") == "today");
}

TEST_CASE("the service folds its journal by itself, and kill -9 loses no rating and counts none twice",
          "[serve]") {
  const small_shop run{"--implicit"};
  constexpr int writers = 4;
  std::atomic<int> acknowledged = 0;
  for (int round = 1; round <= 3; ++round) {
    service server{run, "--device cpu --fold-at 2K"};
    const auto write = [&] {
      for (http_client client{server};
           client.ask("POST /v1/ratings", R"({"ratings": [{"user": "u", "item": "n"}]})").status == 200;)
        ++acknowledged;
    };
    std::vector<std::future<void>> running(writers);
    for (auto& each : running) each = std::async(std::launch::async, write);
    const bool has_folded =
        eventually([&] { return server.metric(R"(gpuml_builds_total{kind="fold",outcome="ok"})") >= 3; });
    server.signal(SIGKILL);
    running.clear();
    REQUIRE(has_folded);
    CHECK(std::ranges::count(run.read("model.journal"), '\n') < acknowledged);
    // The count shows in the score of an item whose only neighbour this is.
    service again{run, "--device cpu --fold-at never"};
    again.post(
        "/v1/ratings",
        R"({"ratings": [{"user": "v", "item": "n", "rating": 1e-3}, {"user": "v", "item": "m", "rating": 1e-3}]})");
    again.wait_for_rebuild();
    const double similarity = again.get("/v1/similar?item=m")["items"].at(0)["score"];
    const double count =
        again.get("/v1/recommend?user=u&top=1")["items"].at(0)["score"].get<double>() / similarity;
    CHECK((count > acknowledged - 0.5 && count < acknowledged + round * writers + 0.5));
  }
  CHECK(run.read("log").find("failed") == std::string::npos);
}

}  // namespace
}  // namespace gpuml::testing
