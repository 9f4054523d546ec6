#include "support/commands.hpp"
#include "support/executors.hpp"

#include <cmath>

using namespace gpuml::testing;
using Catch::Matchers::ContainsSubstring;

TEMPLATE_TEST_CASE("the cf commands give the reference's answers on MovieLens", "[cli][cf-cli]", gpuml::cpu,
                   gpuml::gpu) {
  const shell run;
  const std::string device = device_flag<TestType>();
  const std::string train = data_word("ratings/train.csv");
  const std::string test = data_word("ratings/test.csv");
  CHECK(run.output("gpuml cf-build", device, train, " model")
            .starts_with("610 users, 8955 items, 80896 ratings"));
  const std::string scores = run.output("gpuml cf-evaluate", device, test, " model");
  CHECK_THAT(scores, ContainsSubstring("rmse 0.8424") && ContainsSubstring("\nndcg@10 0.2791"));
  run.output("gpuml cf-recommend", device, "model lists && cut -d, -f1-3 lists > ours && cut -d, -f1-3 ",
             data_word("ratings/expected/ref_default_top10.csv"), " | cmp - ours");
  CHECK(run.output("gpuml cf-predict", device, test, " model - | head -2")
            .starts_with("user,item,prediction,status\n1,"));

  run.output("head -n 50001 ", train, " > first && tail -n +50002 ", train, " > rest");
  run.output("gpuml cf-build --memory-budget 400K", device, "first grown && gpuml cf-update", device,
             "rest grown");
  CHECK(run.same("model", "grown"));
  run.output("gpuml cf-build --list-size 75 --preset classic", device, train, " classic");
  CHECK(std::abs(numbers_in(run.output("gpuml cf-evaluate", device, test, " classic")).at(0) - 0.934) <
        0.002);
}

TEMPLATE_TEST_CASE("the cf commands learn, filter by attributes, and judge by time", "[cli][cf-cli]",
                   gpuml::cpu, gpuml::gpu) {
  const shell run;
  const std::string device = device_flag<TestType>();
  const std::string train = data_word("ratings/train.csv");
  const std::string test = data_word("ratings/test.csv");
  const std::string movies = data_word("ratings/movies.csv");
  run.output("gpuml cf-build --preset learned", device, train, " model");
  CHECK_THAT(run.output("gpuml cf-evaluate", device, test, " model"),
             ContainsSubstring("\nndcg@10 0.331") && ContainsSubstring("\nmost_rated_ndcg 0.163"));
  run.output("grep Comedy ", movies, " | grep -v Romance > comedies && gpuml cf-recommend --allow comedies",
             device, "model listed");
  run.output("gpuml cf-recommend --where genres=Comedy --where genres!=Romance --attributes ", movies, device,
             "model filtered");
  CHECK(run.same("listed", "filtered"));

  run.output("(cat ", train, "; tail -n +2 ", test,
             ") > all && gpuml cf-split --by-time --test-share 0.1 all past next");
  run.output("gpuml cf-build --half-life 30", device, "past timed");
  CHECK_THAT(run.output("gpuml cf-evaluate --known-users", device, "next timed"),
             ContainsSubstring("\nndcg@10 0.1886") && ContainsSubstring("\nranked_users 25\n") &&
                 ContainsSubstring("\nrecently_popular_ndcg 0."));
  CHECK_THAT(run.output("gpuml cf-search --by-time --test-share 0.1 --known-users --list-size 75 --shrink 5 "
                        "--half-lives 0,30",
                        device, "all"),
             ContainsSubstring("coverage\n--list-size 75 --shrink 5 --half-life 30,0.1886") &&
                 ContainsSubstring("\n--list-size 75 --shrink 5,0.12") &&
                 ContainsSubstring("\nmost_rated,0."));

  run.refuses("gpuml cf-build --repeats past other", "--repeats needs --half-life");
  run.refuses("gpuml cf-recommend --where a=b model -", "--where needs --attributes");
  run.refuses("echo a,x,5 | gpuml cf-update - timed", "no column holds the times");
}

TEST_CASE("ids that were written as reals get a warning", "[cli][cf-cli]") {
  const shell run;
  run.file("user,item,rating\n1.0,7,5\n2.0,7,4\n", "ratings");
  CHECK_THAT(run("gpuml cf-build ratings model").err, ContainsSubstring("'1.0' is not the id without"));
}

TEST_CASE("the cf commands filter, explain and keep ids as written", "[cli][cf-cli]") {
  const shell run;
  run.file("007,x,5\n007,\"a,b\",4\n7,x,4\n7,=SUM(1),5\nc,x,1\nc,z,2\n", "ratings");
  run.output("gpuml cf-build --shrink 0 --similarity jaccard ratings model");
  const auto items = [&](const std::string& flags) {
    return run.output("gpuml cf-recommend ", flags, " model - | sed -E '1d; s/,[0-9.]+($|,)/\\1/g'");
  };
  CHECK(items("--user 007") == "007,=SUM(1)\n007,z\n");
  CHECK(items("--user 007 --top 1 --spreadsheet --reasons 2") == "007,'=SUM(1),x,\n");
  run.file("\xef\xbb\xbfitem\r\n\"a,b\"\r\nz\r\n", "some");
  CHECK(items("--user 7 --allow some") == "7,\"a,b\"\n7,z\n");
  CHECK(items("--user nobody --deny some") == "nobody,x\nnobody,=SUM(1)\n");
  run.file("new,z,5\n", "history");
  CHECK(items("--history history --top 1") == "new,x\n");
  CHECK(run.output("gpuml cf-similar --item z model -") ==
        "item,rank,neighbour,similarity\nz,1,x,0.33333334\n");
  run.file("07,x\n7,z\n", "pairs");
  CHECK(run.output("gpuml cf-predict pairs model - | cut -d, -f1,2,4") ==
        "user,item,status\n07,x,unknown_user\n7,z,ok\n");

  run.file("c,z\n", "gone");
  CHECK(run.output("echo 007 | gpuml cf-update --remove gone --remove-users - /dev/null model")
            .starts_with("2 users, 2 items, 3 ratings"));
  CHECK(run.output("gpuml cf-split --test-share 0.5 ratings train test && cat train test | wc -l") == "8\n");
  CHECK(run.output("printf 'a x\\na x\\na y\\n' | gpuml cf-build --implicit - clicks")
            .starts_with("1 users, 2 items, 2 ratings"));
}

TEST_CASE("a failed update leaves the old model whole, and updates at once lose nothing", "[cli][cf-cli]") {
  const shell run;
  run.output("printf 'a,x,1\\na,y,2\\n' | gpuml cf-build - model && cp model old");
  run.refuses("printf 'b,x,1\\nb,y,inf\\n' | gpuml cf-update - model", "line 2, column 5");
  run.refuses("gpuml cf-update /dev/null model", "empty");
  run.refuses("echo a | gpuml cf-update --remove-users - model", "no ratings");
  run.refuses("seq -f %g,x,1 300 > many && ulimit -f 1 && gpuml cf-update many model", "cannot write");
  CHECK(run.same("model", "old"));
  run.refuses("head -c 100 model > cut && gpuml cf-recommend cut out", "cut: the model file is damaged");
  run.output("for user in 1 2 3 4 5 6; do echo $user,x,3 | gpuml cf-update - model & done; wait");
  CHECK(run.output("echo a,x,2 | gpuml cf-update - model").starts_with("7 users"));
}

TEST_CASE("the recommender examples give their results", "[cli][cf-cli]") {
  const shell run;
  CHECK(run.output("custom_similarity") == "cake -> tea 1\ntea -> cake 0.25\n");
  CHECK(run.output("recommend_films ", data_word("ratings/train.csv"), " ", data_word("ratings/movies.csv"),
                   " 1")
            .starts_with("1. Terminator 2: Judgment Day (1991)\n   because you rated "));
}
