// The commands on several ranks, and on several cards.
#include "support/executors.hpp"
#include "support/ranks.hpp"

using namespace gpuml::testing;

namespace {

/// Runs each command both ways, and compares what it prints and writes.
void check_commands(const std::string& alone, const std::string& launcher, const std::string& shared) {
  const shell run;
  run.output("head -n 700 ", data_word("svm/letter.scale"), " >letters && head -n 20000 ",
             data_word("ratings/train.csv"), " >ratings");
  const auto both = [&](const std::string& command, const std::string& name) {
    CAPTURE(command);
    const std::string printed = run.output("gpuml ", command, " ", name, alone);
    CHECK(run.output(launcher, "gpuml ", command, " shared", shared) == printed);
    CHECK(run.same(name, "shared"));
  };
  both("cf-build ratings", "recommender");
  both("forest-train --rounds 3 letters", "forest");
  both("forest-predict letters forest", "labels");
  both("svm-train -q -c 16 letters", "svm");
  both("svm-predict letters svm", "labels");
  both("svm-grid -log2c 0,4,4 -log2g 0,0,1 -v 2 -gnuplot null letters -out", "grid");
}

}  // namespace

TEST_CASE("the commands give one process's results on several ranks", "[parallel]") {
  check_commands(" --device cpu", mpirun(GENERATE(1, 2, 3)), " --device cpu --mpi");
}

TEST_CASE("the commands give one card's results on a card listed twice", "[parallel]") {
  need_gpu();
  check_commands(" --device gpu", "", " --device gpu:0,0");
}

TEST_CASE("a failure on one rank ends the job with its message, and leaves the old file", "[parallel]") {
  const shell run;
  run.file("a,x,1\na,y,2\n", "ratings");
  run.file("a,x,1\n", "other");
  run.file("old", "model");
  const std::string build = "gpuml cf-build --mpi --device cpu ";
  for (const auto& [arguments, message] :
       {std::pair{"--memory-budget 256 ratings", "budget of 256 bytes is too small"},
        {"absent", "rank 1: cannot open absent"},
        {"other", "other is not the file that rank 0 has"}}) {
    run.refuses(gpuml::detail::concat(mpirun(1), build, "ratings model : -n 1 ", build, arguments, " model"),
                message);
    CHECK(run.read("model") == "old");
    CHECK(run.file_count() == 5);
  }
}
