// Signals, crashes and full disks.
#include "support/service.hpp"

#include <future>

using namespace gpuml;
using namespace gpuml::testing;
using gpuml::detail::concat;

namespace {

std::string rating_of(const std::string& item) {
  return concat(R"({"ratings": [{"user": "a", "item": ")", item, R"(", "rating": 3}]})");
}

bool knows(service& server, const std::string& item) {
  return server.get("/v1/similar?item=" + item)["known"];
}

}  // namespace

TEST_CASE("an acknowledged rating survives kill -9 during writes", "[serve]") {
  const small_shop run;
  std::vector<std::string> acknowledged;
  for (int round = 0; round < 4; ++round) {
    service server{run};
    for (const std::string& item : acknowledged) REQUIRE(knows(server, item));
    std::atomic<int> count = 0;
    auto writer = std::async(std::launch::async, [&] {
      for (http_client client{server};; ++count) {
        const std::string item = concat(round, '-', count.load());
        if (client.ask("POST /v1/ratings", rating_of(item)).status != 200) return;
        acknowledged.push_back(item);
      }
    });
    const bool is_writing = eventually([&] { return count >= 10; });
    server.signal(SIGKILL);
    writer.get();
    CHECK(is_writing);
  }
}

TEST_CASE("a torn last write is dropped, and damage before it is refused", "[serve]") {
  const small_shop run;
  for (const char* item : {"first", "second"}) service{run}.post("/v1/ratings", rating_of(item));
  const std::string whole = run.read("model.journal");
  const std::size_t first_end = whole.rfind('\n', whole.size() - 2) + 1;
  for (const std::size_t kept :
       {std::size_t{0}, std::size_t{5}, first_end - 1, first_end, first_end + 9, whole.size() - 1}) {
    run.file(whole.substr(0, kept) + std::string(kept % 2 * 300, '\0'), "model.journal");
    service{run}.post("/v1/ratings", rating_of("third"));
    service server{run};
    CAPTURE(kept);
    CHECK(knows(server, "first") == (kept >= first_end));
    CHECK(!knows(server, "second"));
    CHECK(knows(server, "third"));
  }
  run.file(std::string{whole}.replace(whole.find("first"), 1, "F"), "model.journal");
  run.refuses("gpuml cf-serve --port 0 model", "model.journal: line 2, column 1: this line is damaged");
}

TEST_CASE("a rating that cannot be stored is not acknowledged", "[serve]") {
  const small_shop run;
  {
    service server{run, "--device cpu", "ulimit -f 2;"};
    server.post("/v1/ratings", rating_of("small"));
    server.refuses(507, "POST /v1/ratings", rating_of(std::string(3000, 'x')), "nothing was stored");
    server.post("/v1/ratings", rating_of("later"));
    service second{run};
    second.refuses(507, "POST /v1/ratings", rating_of("other"), "in use by another server");
  }
  service server{run};
  CHECK(server.metric("gpuml_model_items") == 6);
  CHECK(knows(server, "later"));
}

TEST_CASE("implicit ratings count once, wherever a fold is cut short", "[serve]") {
  const small_shop run{"--implicit"};
  service{run}.post("/v1/ratings", R"({"ratings": [{"user": "a", "item": "x"}]})");
  run.output(
      "cp model old && cp model.journal unmarked && ln model.journal marked && (cat ratings; echo a,x,1) "
      ">all && ",
      "gpuml cf-build -q --implicit all fresh");
  service{run, "--fold"}.get("/healthz");
  for (const char* state :
       {"cp old model; cp unmarked", "cp old model; cp marked", "cp fresh model; cp marked"}) {
    run.output(state, " model.journal");
    service{run, "--fold"}.get("/healthz");
    CHECK(run.same("model", "fresh"));
  }
}

TEST_CASE("edits that leave no model wait for later ones", "[serve]") {
  const small_shop run;
  service{run}.post("/v1/ratings", R"({"remove": [{"user": "a"}, {"user": "b"}, {"user": "c"}]})");
  service server{run};
  CHECK(knows(server, "x"));
  server.post("/v1/ratings", rating_of("only"));
  server.wait_for_rebuild();
  CHECK(server.metric("gpuml_model_ratings") == 1);
}

TEST_CASE("SIGHUP reloads a good file, keeps the journal, and survives a bad file", "[serve]") {
  const small_shop run;
  service server{run};
  server.post("/v1/ratings", rating_of("posted"));
  run.output("echo a,built,1 | gpuml cf-update - model");
  server.signal(SIGHUP);
  CHECK(eventually([&] { return knows(server, "built"); }));
  run.file(run.read("model").substr(0, 200), "model");
  server.signal(SIGHUP);
  CHECK(eventually(
      [&] { return server.metric(R"(gpuml_builds_total{kind="reload",outcome="failed"})") == 1; }));
  CHECK(knows(server, "built"));
  CHECK(knows(server, "posted"));
  CHECK_THAT(run.read("log"), Catch::Matchers::ContainsSubstring("the old model goes on serving"));
}

TEST_CASE("SIGTERM finishes the requests in flight", "[serve]") {
  const small_shop run;
  service server{run};
  http_client idle{server};
  {
    http_client client{server};
    const std::string body = rating_of("late");
    client.send(http_client::request_text(
        "POST /v1/ratings", "", concat("Expect: 100-continue\r\nContent-Length: ", body.size(), "\r\n")));
    REQUIRE(client.receive().status == 100);
    server.signal(SIGTERM);
    CHECK(idle.receive().status == 0);
    client.send(body);
    CHECK(client.receive().status == 200);
  }
  CHECK(server.wait() == 0);
  service again{run};
  CHECK(knows(again, "late"));
}
