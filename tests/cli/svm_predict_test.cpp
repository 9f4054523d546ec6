#include "support/commands.hpp"
#include "support/executors.hpp"

using namespace gpuml;
using namespace gpuml::testing;

namespace {

constexpr const char* tiny_model =
    "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 1 -1\nnr_sv 1 1\nSV\n1 1:1 "
    "\n-1 2:1 \n";

}  // namespace

TEMPLATE_TEST_CASE("svm-predict writes LIBSVM's files and result lines", "[cli]", cpu, gpu) {
  const std::string predict = "gpuml svm-predict" + device_flag<TestType>();
  const shell run;
  const auto [name, flags, data, line] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"a1a_default", "", "a1a.t", "Accuracy = 83.5864% (25875/30956) (classification)\n"},
      {"shuttle_unscaled_weights", "--memory-budget 1M ", "shuttle.t",
       "Accuracy = 99.8276% (14475/14500) (classification)\n"},
      {"heart_prob", "-b 1 ", "heart_scale", "Accuracy = 86.2963% (233/270) (classification)\n"},
      {"heart_oneclass_prob", "-b 1 -q ", "heart_scale", ""},
  }));
  const std::string inputs = data_word("svm/" + data) + " " + data_word("svm/models/" + name + ".model");
  CHECK(run.output(predict, flags, inputs, " out") == line);
  CHECK(run.same("out", data_word("svm/predictions/" + name)));
}

TEST_CASE("svm-predict takes CSV, pipes and a link named after it", "[cli]") {
  const shell run;
  run.file(tiny_model, "model");
  run.file("a;b;Label\n2,5;1;1\n0;1;1\n", "labelled");
  run.file("2.5,1\n0,1\n", "plain");
  CHECK(run.output("gpuml svm-predict labelled model -") == "1\n-1\nAccuracy = 50% (1/2) (classification)\n");
  CHECK(run.output("cat plain | gpuml svm-predict --decision-values - model /dev/stdout") ==
        "1 1.5\n-1 -1\n");
  CHECK(
      run.output(
          "ln -s $(command -v gpuml) svm-predict && ./svm-predict --threads=1 plain model out && cat out") ==
      "1\n-1\n");
  CHECK(run.output("gpuml svm-predict --help").starts_with("Usage: gpuml svm-predict"));
}

TEST_CASE("svm-predict streams a file through little memory", "[cli]") {
  const shell run;
  run.file(tiny_model, "model");
  // 390 MB of text, which would parse to 1.5 GB.
  CHECK(run.output("yes '1 1:2 2:1 3:7' | head -n 28000000 | (ulimit -d 300000; gpuml svm-predict --device "
                   "cpu --threads 2 - model /dev/null)") ==
        "Accuracy = 100% (28000000/28000000) (classification)\n");
}

TEST_CASE("svm-predict refuses bad input, and keeps the old output", "[cli]") {
  const shell run;
  run.file(tiny_model, "model");
  run.file("1 1:1\n", "data");
  run.file("1 1:1\n1 1:nan\n", "bad");
  run.file("old", "out");
  run.refuses("gpuml svm-predict bad model out", "bad: line 2, column 5");
  run.refuses("head -n 9 model > cut; gpuml svm-predict data cut out",
              "cut: line 9, column 1: the model is truncated");
  run.refuses("gpuml svm-predict absent model out", "cannot open absent");
  run.refuses("gpuml svm-predict -b 1 data model out", "does not support probability");
  run.refuses("gpuml svm-predict -x data model out", "no option -x");
  run.refuses("gpuml svm-predict data model", "expected DATA MODEL OUTPUT");
  run.refuses("gpuml svm-predict --memory-budget lots data model out", "a size such as");
  run.refuses("gpuml svm-predict --memory-budget 1K data model out", "needs at least");
  run.refuses("gpuml svm-predict --device gpu:99 data model out", "no GPU");
  run.refuses("yes '1 1:1' | head -n 9000 > long; ulimit -f 1; gpuml svm-predict long model out",
              "cannot write out");
  run.refuses("gpuml svm-guess", "no command 'svm-guess'");
  CHECK(run.read("out") == "old");
}

TEMPLATE_TEST_CASE("an exported scikit-learn pipeline predicts as it does", "[cli]", cpu, gpu) {
  const std::string predict = "gpuml svm-predict" + device_flag<TestType>();
  const shell run;
  run.need(python() + " -c 'import sklearn'", "scikit-learn");
  run.output(python(), " ", shell_word(std::filesystem::absolute("examples/export_sklearn.py")), " .");
  for (const std::string name : {"wine", "wine_binary"}) {
    run.output(predict, "--range ", name, ".range ", name, ".csv ", name, ".model out");
    CHECK(run.same("out", name + ".expected"));
  }
}
