#include "support/commands.hpp"
#include "support/executors.hpp"

using namespace gpuml;
using namespace gpuml::testing;

TEMPLATE_TEST_CASE("svm-grid prints and writes what grid.py does", "[cli]", cpu, gpu) {
  const std::string device = device_flag<TestType>();
  const shell run;
  run.need("command -v svm-grid", "LIBSVM's grid.py, as svm-grid");
  const std::string options =
      GENERATE("-log2c -1,3,2 -log2g -1,-5,-1", "-log2c null -v 3", "-log2g null -log2c -2,1,1 -t 0 -w1 2");
  const std::string arguments = options + " -e 0.000001 -gnuplot null " + data_word("svm/heart_scale");
  CHECK(run.output("gpuml svm-grid", device, arguments) ==
        run.output("svm-grid -svmtrain $(command -v svm-train) -out theirs  ", arguments));
  CHECK(run.read("heart_scale.out") == run.read("theirs"));
}

TEST_CASE("svm-grid resumes, plots, and minimises a regression's error", "[cli]") {
  const shell run;
  const std::string heart = data_word("svm/heart_scale");
  run.file("log2c=0.0 log2g=-3.0 rate=99.5\n", "heart_scale.out");
  run.file("#!/bin/sh\ncat > script\n", "plotter");
  const std::string log = run.output(
      "chmod +x plotter; gpuml svm-grid -log2c 0,1,1 -log2g -3,-2,1 -gnuplot ./plotter -resume ", heart);
  CHECK(log.starts_with("[resumed] 0.0 -3.0 99.5 (best c=1.0, g=0.125, rate=99.5)\n"));
  CHECK(log.ends_with("\n1.0 0.125 99.5\n"));
  CHECK(run.output("wc -l < heart_scale.out") == "4\n");
  CHECK_THAT(run.read("script"), Catch::Matchers::ContainsSubstring("set output 'heart_scale.png'"));

  CHECK(run.output("gpuml svm-grid -s 3 -log2c -20,0,20 -log2g null -out null ", heart, " | tail -n 1")
            .starts_with("1.0 0."));
  run.refuses("gpuml svm-grid -log2c 0,5,-1 " + heart, "step must lead");
  run.refuses("gpuml svm-grid -log2c null -log2g null " + heart, "cannot both be null");
}
