// The files in v1 and v2 were written by the release that brought each version. Never regenerate them.
#include "support/commands.hpp"

#ifdef GPUML_HAS_SERVER
#include "support/http.hpp"
#endif

using namespace gpuml::testing;

TEST_CASE("version 1 files open, and give their results", "[formats]") {
  const shell run;
  run.output("cp ", shell_word(std::filesystem::absolute("tests/formats/v1")), "/* .");
  CHECK(run.output("gpuml forest-predict -q --probabilities fruit.csv fruit.forest -") ==
        run.read("fruit.expected"));
  CHECK(run.output("gpuml forest-predict -q prices.libsvm prices.forest -") == run.read("prices.expected"));
  CHECK(run.output("gpuml cf-recommend --reasons 1 shop.recommender - && gpuml cf-predict shop.ratings "
                   "shop.recommender -") == run.read("shop.expected"));
#ifdef GPUML_HAS_SERVER
  const server_process server{"--device cpu " + shell_word(run.path("shop.recommender"))};
  CHECK(http_client{server}.ask("GET /v1/recommend?user=dee").body == run.read("journal.expected"));
#endif
}

TEST_CASE("version 2 forests open, and give their results", "[formats]") {
  const shell run;
  const std::string name = GENERATE("members", "margins");
  run.output("cp ", shell_word(std::filesystem::absolute("tests/formats/v2")), "/", name, ".* .");
  CHECK(run.output("gpuml forest-predict -q --probabilities ", name, ".rows ", name, ".forest -") ==
        run.read(name + ".expected"));
}

TEST_CASE("a version 2 recommender opens, and gives its results", "[formats]") {
  const shell run;
  run.output("cp ", shell_word(std::filesystem::absolute("tests/formats/v2")), "/grocer.* .");
  CHECK(run.output("gpuml cf-recommend --top 3 --reasons 1 grocer.recommender -") ==
        run.read("grocer.expected"));
}

#ifdef GPUML_HAS_SERVER
TEST_CASE("a version 1 journal takes more edits, updates and builds", "[formats]") {
  const shell run;
  run.output("cp ", shell_word(std::filesystem::absolute("tests/formats/v1")), "/shop.* .");
  run.output("(grep -v ',7,' shop.ratings; echo dee,tea,5; echo eve,tea,1) | gpuml cf-build - expected");
  const std::string model = "--device cpu " + shell_word(run.path("shop.recommender"));
  SECTION("an edit") {
    const server_process server{model};
    CHECK(http_client{server}
              .ask("POST /v1/ratings", R"({"ratings": [{"user": "eve", "item": "tea", "rating": 1}]})")
              .body == "{\"accepted\":1,\"sequence\":3}\n");
    CHECK(run.read("shop.recommender.journal").starts_with("gpuml-journal 2 "));
  }
  SECTION("an update") { run.output("echo eve,tea,1 | gpuml cf-update - shop.recommender"); }
  SECTION("a build") { run.output("(cat shop.ratings; echo eve,tea,1) | gpuml cf-build - shop.recommender"); }
  SECTION("a build over a damaged model") {
    run.output(
        "cp shop.ratings shop.recommender && (cat shop.ratings; echo eve,tea,1) | gpuml cf-build - "
        "shop.recommender");
  }
  const server_process folding{"--fold " + model};
  CHECK(run.output("gpuml cf-recommend shop.recommender -") == run.output("gpuml cf-recommend expected -"));
}

TEST_CASE("version 2 journals open, and give their results", "[formats]") {
  const shell run;
  const std::string name = GENERATE("shop", "marked");
  const std::string formats = shell_word(std::filesystem::absolute("tests/formats"));
  run.output("cp ", formats, "/v1/journal.expected . && cp ", formats, "/v1/shop.recommender model && cp ",
             formats, "/v2/", name, ".journal model.journal");
  const server_process server{"--device cpu " + shell_word(run.path("model"))};
  CHECK(http_client{server}.ask("GET /v1/recommend?user=dee").body == run.read("journal.expected"));
}
#endif
