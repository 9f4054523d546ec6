// SVMs on raw tables, and the metrics of the commands.
#include "support/commands.hpp"
#include "support/executors.hpp"

#include <cmath>

namespace gpuml::testing {
namespace {

double value_after(const std::string& text, const std::string& title) {
  INFO(text);
  REQUIRE(text.find(title + " = ") != std::string::npos);
  return std::stod(text.substr(text.find(title + " = ") + title.size() + 3));
}

// The figures are those of scikit-learn's pipeline of an imputer, a one-hot encoder, a scaler and an SVM.
TEMPLATE_TEST_CASE("svm-train takes a raw table, and svm-predict scores one", "[cli]", cpu, gpu) {
  const shell run;
  const std::string device = device_flag<TestType>();
  const auto scores = [&](const std::string& set, const std::string& flags) {
    run.output("gpuml svm-train -q --standardize", device, flags, ' ',
               data_word("tables/" + set + ".train.csv"), " model.pmml");
    return run.output("gpuml svm-predict --report", device, data_word("tables/" + set + ".test.csv"),
                      " model.pmml out");
  };
  // Its TRUE and FALSE are numbers here, and words there.
  CHECK(value_after(scores("heart", "--label num --ignore id"), "Accuracy") >= 53.6);
  CHECK(std::abs(std::sqrt(value_after(scores("beijing", "-s 3 --label TEMP --ignore No --skip-incomplete"),
                                       "Mean squared error")) -
                 3.08) < 0.02);
  const std::string adult = scores("adult", "--label income");
  CHECK(std::abs(value_after(adult, "Accuracy") - 85.2) < 0.1);
  CHECK(value_after(adult, "AUC") > 0.88);
  CHECK(run.output("sort -u out") == "<=50K\n>50K\n");
}

TEST_CASE("a raw table is cross-validated by any metric, and refused for a LIBSVM model", "[cli]") {
  const shell run;
  std::string text = "size,kind,bought\n";
  for (int row = 0; row < 60; ++row)
    detail::append(text, row % 11 == 0 ? "" : detail::concat(row % 9),
                   row % 3 == 0 ? ",new,yes\n" : ",old,no\n");
  run.file(text, "table.csv");
  run.refuses("gpuml svm-train --label bought table.csv model", "ends in .pmml");
  run.refuses("gpuml svm-train --label bought -b 1 table.csv model.pmml", "no probability");
  run.refuses("gpuml svm-train --label bought -v 3 --metric mae table.csv", "for regression");
  CHECK(run.output("gpuml svm-train --label bought --standardize -wyes 2 -v 3 --metric auc table.csv") ==
        "Cross Validation AUC = 1\n");
  CHECK(value_after(run.output("gpuml svm-train --label bought -t 0 -v 3 --metric log-loss table.csv"),
                    "Log loss") < 0.3);
  CHECK(run.output("gpuml svm-grid --label bought --standardize --metric balanced-accuracy -log2c -9,1,10 "
                   "-log2g null table.csv | tail -n 1") == "2.0 100.0\n");
  CHECK(run.output("gpuml forest-train -q --label bought -v 3 --metric auc table.csv") ==
        "Cross-validation AUC = 1\n");

  run.output(
      "gpuml svm-train -q --label bought -t 0 table.csv model.pmml && gpuml forest-train -q --label bought "
      "table.csv trees");
  run.file("kind,size,bought\nnew,3,yes\nold,,no\nold,2,no\nold,4,yes\n", "test.csv");
  for (const char* command :
       {"svm-predict --report test.csv model.pmml out", "forest-predict --report test.csv trees out"}) {
    const std::string report = run.output("gpuml ", command);
    CHECK(value_after(report, "Balanced accuracy") == 75);
    CHECK_THAT(report, Catch::Matchers::ContainsSubstring("\tno\tyes\nno\t2\t0\nyes\t1\t1\n") ||
                           Catch::Matchers::ContainsSubstring("\tyes\tno\nyes\t1\t1\nno\t0\t2\n"));
  }
}

TEST_CASE("a LIBSVM model's report ranks rows by their decision values or probabilities", "[cli]") {
  const shell run;
  const std::string data = data_word("svm/heart_scale");
  run.output("gpuml svm-train -q -b 1 ", data, " model");
  const std::string plain = run.output("gpuml svm-predict --report ", data, " model out");
  const std::string likely = run.output("gpuml svm-predict --report -b 1 ", data, " model shares");
  CHECK(std::abs(value_after(plain, "AUC") - 0.93139) < 1e-4);
  CHECK(std::abs(value_after(likely, "AUC") - 0.93139) < 1e-4);
  CHECK(value_after(likely, "Log loss") < 0.4);
  run.output("gpuml svm-predict ", data, " model - | head -n 270 | cmp - out");
}

}  // namespace
}  // namespace gpuml::testing
