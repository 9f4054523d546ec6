// The files in v1 were written by the first release. Never regenerate them.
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
