// The forest's subcommands on tables as they are.
#include "support/commands.hpp"

#include <array>
#include <map>
#include "support/executors.hpp"

namespace gpuml::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Trains with no option but those that describe the file, and returns what prediction prints.
std::string trained_on(const shell& run, const std::string& set, const std::string& device,
                       const std::string& options) {
  CHECK_THAT(run.output("gpuml forest-train", device, options, ' ', data_word("tables/" + set + ".train.csv"),
                        " model"),
             ContainsSubstring("Chosen from the data: --method bagged"));
  return run.output("gpuml forest-predict", device, data_word("tables/" + set + ".test.csv"), " model out");
}

/// From a file of probabilities, and one of the labels.
double area_under_curve(const std::string& probabilities, const std::string& labels,
                        const std::string& positive) {
  std::istringstream shares{probabilities.substr(probabilities.find('\n'))};
  std::istringstream truths{labels};
  std::map<double, std::array<double, 2>> counts;
  std::string word;
  for (double first = 0, second = 0; shares >> word >> first >> second && truths >> word;)
    ++counts[second][word == positive ? 1 : 0];
  double pairs = 0;
  std::array<double, 2> all{};
  for (const auto& [score, here] : counts) {
    pairs += here[1] * (all[0] + here[0] / 2);
    all = {all[0] + here[0], all[1] + here[1]};
  }
  return pairs / (all[0] * all[1]);
}

TEMPLATE_TEST_CASE("the default forest reaches scikit-learn's scores on raw tables", "[cli][forest-cli]", cpu,
                   gpu) {
  const shell run;
  const std::string device = device_flag<TestType>();
  CHECK(numbers_in(trained_on(run, "heart", device, "--label num --ignore id")).at(0) >= 53);
  CHECK(std::sqrt(numbers_in(trained_on(run, "beijing", device,
                                        "--label PM2.5 --ignore No --regression --skip-incomplete"))
                      .at(0)) <= 15.5);
  CHECK(numbers_in(run.read("out")).size() == 1756);

  CHECK(numbers_in(trained_on(run, "adult", device, "--label income")).at(0) >= 85);
  const std::string test = data_word("tables/adult.test.csv");
  const std::string shares = run.output("gpuml forest-predict -q --probabilities", device, test, " model -");
  CHECK(shares.starts_with("labels <=50K >50K\n<=50K "));
  CHECK(area_under_curve(shares, run.output("tail -n +2 ", test, " | cut -d, -f15"), ">50K") >= 0.9);
}

TEST_CASE("a table's words, blanks and ids need no preparing", "[cli][forest-cli]") {
  const shell run;
  std::string text = "customer,plan,zip,spend,left\n";
  for (int row = 0; row < 120; ++row) {
    const char* const plans[] = {"basic", "\"gold, old\"", "NA"};
    text += detail::concat('c', row, ',', plans[row % 3], ',', 10'115 + row % 4, ',',
                           row % 7 == 0 ? "" : "4.5", ',', row % 3 == 1 || row % 4 == 2 ? "yes" : "no", '\n');
  }
  run.file(text, "train.csv");
  run.refuses("gpuml forest-train --label left train.csv model",
              "field 'customer', as an id or free text would; leave it out with --ignore");
  const std::string train = "gpuml forest-train --label left --ignore customer --categorical zip train.csv ";
  const std::string log = run.output(train, "-v 4 model");
  CHECK_THAT(log, ContainsSubstring("Cross-validation accuracy = 100% (120/120)"));
  CHECK_THAT(run.output(train, "-v 3 -q"), ContainsSubstring("(120/120)"));
  run.refuses(train, "expected DATA MODEL");

  // What it says that it chose makes the same model.
  const std::size_t start = log.find("--method");
  run.output(train, log.substr(start, log.find('\n') - start), " named");
  CHECK(run.same("model", "named"));

  run.file(
      "zip;note;spend;plan\n10117;a;;basic\n10115;b;1;gold, old\n10115;c;2;basic\n10115;d;;new\n10115;e;;\n",
      "new.csv");
  const outcome predicted = run("gpuml forest-predict new.csv model -");
  CHECK(predicted.out == "yes\nyes\nno\nno\nno\n");
  CHECK_THAT(predicted.err, ContainsSubstring("1 cell has a level that training never saw"));
  run.refuses("echo '0 1:1' | gpuml forest-predict - model out", "is not CSV");

  const std::string ranks = run.output("gpuml forest-importances train.csv model -");
  CHECK(ranks.starts_with("feature,importance,deviation\nplan,0."));
  CHECK_THAT(ranks, ContainsSubstring("\nspend,0,0\n"));
  CHECK(run.output("gpuml forest-convert --levels - model model.onnx")
            .starts_with("column,word,number\nplan,basic,0\nplan,\"gold, old\",1\nzip,10115,0\n"));
  run.refuses("gpuml forest-convert model model.bin", "--to");
}

TEST_CASE("forests go to ONNX Runtime and Treelite, and other libraries' come back", "[cli][forest-cli]") {
  const shell run;
  const std::string peers =
      shell_word(environment("GPUML_EXCHANGE_PYTHON", build_folder() / "exchange/bin/python"));
  run.need(peers + " -c 'import onnxruntime, treelite'", "a Python with tests/exchange/requirements.txt");
  CHECK_THAT(run.output(peers, ' ', shell_word(std::filesystem::absolute("tests/exchange/check.py"))),
             ContainsSubstring("All agree"));
}

}  // namespace
}  // namespace gpuml::testing
