#include "support/commands.hpp"
#include "support/executors.hpp"
#include "support/seeded_files.hpp"
#include "support/svm_reference.hpp"

#include <gpuml/svm/model_file.hpp>

#include <map>

using namespace gpuml;
using namespace gpuml::testing;

namespace {

using table_row = std::map<std::string, std::string>;

std::vector<table_row> reference_cases() {
  std::istringstream lines{read_file(data_file("svm/expected.tsv"))};
  std::vector<std::string> names;
  std::vector<table_row> rows;
  for (std::string line; std::getline(lines, line);) {
    std::vector<std::string> cells;
    std::istringstream fields{line};
    for (std::string cell; std::getline(fields, cell, '\t');)
      cells.push_back(cell.ends_with(".xz") ? cell.substr(0, cell.size() - 3) : cell);
    if (names.empty()) {
      names = cells;
      continue;
    }
    table_row& row = rows.emplace_back();
    for (std::size_t i = 0; i < names.size(); ++i) row[names[i]] = cells[i];
  }
  return rows;
}

double number_after(const std::string& text, const std::string& label) {
  REQUIRE(text.find(label) != std::string::npos);
  return std::stod(text.substr(text.find(label) + label.size()));
}

double largest_difference(const std::vector<double>& a, const std::vector<double>& b) {
  double largest = 0;
  for (std::size_t i = 0; i < b.size(); ++i) largest = std::max(largest, std::abs(a.at(i) - b[i]));
  return largest;
}

/// One column of svm-predict's output.
std::vector<double> column_of(const std::string& text, std::size_t column) {
  std::vector<double> values;
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("label")) values.push_back(numbers_in(line).at(column));
  }
  return values;
}

/// What a script that parses the output relies on: the lines, without their numbers.
std::string shape_of(const std::string& output) {
  std::string shape;
  std::istringstream words{output};
  for (std::string word; words >> word;) {
    if (word.find_first_not_of(".*") != std::string::npos)
      shape += numbers_in(word).empty() ? word + " " : "N ";
  }
  return shape;
}

void check_predictions(const std::vector<double>& found, const std::vector<double>& expected) {
  const index_t changed = differences(found, expected);
  CHECK((changed >= 0 && changed <= std::max<index_t>(1, std::ssize(expected) / 1000)));
}

}  // namespace

TEMPLATE_TEST_CASE("svm-train gives LIBSVM's answers on the reference cases", "[cli]", cpu, gpu) {
  const std::string device = device_flag<TestType>();
  const shell run;
  std::vector<table_row> cases = reference_cases();
  REQUIRE(cases.size() == 27);
  for (table_row& expected : cases) {
    INFO(expected["case"]);
    const bool nu_svc = expected["flags"].starts_with("-s 1");
    const std::string log = run.output("timeout 120 gpuml svm-train", device, expected["flags"], " ",
                                       data_word("svm/" + expected["train_file"]), " model");
    const svm::model model = svm::load_libsvm(run.path("model"));
    if (expected["objective"] != "NA")
      CHECK(std::abs(number_after(log, "obj = ") / std::stod(expected["objective"]) - 1) <=
            (nu_svc ? 1e-3 : 1e-5));
    // At C = 1e5, LIBSVM's own rho moves by 0.03 with the tolerance, and by 1.3 with gamma's last bits.
    CHECK(std::abs(model.rho[0] - std::stod(expected["rho"])) <= (expected["case"] == "heart_bigC" ? 0.3
                                                                  : nu_svc                         ? 3e-2
                                                                                                   : 5e-3));
    const long vectors = std::stol(expected["total_sv"]);
    CHECK(std::abs(model.vector_count() - vectors) <= std::max(3L, vectors / 50));
    std::string labels;
    for (const int label : model.labels) detail::append(labels, labels.empty() ? "" : ",", label);
    CHECK(labels == (expected["label_order"] == "NA" ? "" : expected["label_order"]));

    const std::string result =
        run.output("gpuml svm-predict --device cpu ", expected["flags"].ends_with("-b 1") ? "-b 1 " : "",
                   data_word("svm/" + expected["test_file"]), " model out");
    const std::string reference = read_file(data_file("svm/predictions/" + expected["case"]));
    if (expected["metric"] == "mse") {
      CHECK(std::abs(number_after(result, "error = ") / std::stod(expected["accuracy_or_mse"]) - 1) <= 1e-3);
    } else if (expected["case"] == "heart_oneclass_prob") {
      // It is tested on its training rows, whose free support vectors lie on the boundary itself. LIBSVM's
      // own labels change for five of them when its tolerance is tightened.
      run.output("gpuml svm-predict --decision-values ", data_word("svm/heart_scale"), " model decisions");
      const std::vector<double> decisions = column_of(run.read("decisions"), 1);
      const std::vector<double> theirs = column_of(reference, 0);
      std::vector<double> ours = column_of(run.read("out"), 0);
      for (std::size_t i = 0; i < ours.size(); ++i)
        ours[i] = std::abs(decisions[i]) < 1e-3 ? theirs[i] : ours[i];
      check_predictions(ours, theirs);
      CHECK(largest_difference(column_of(run.read("out"), 1), column_of(reference, 1)) < 0.11);  // one bin
    } else {
      check_predictions(column_of(run.read("out"), 0), column_of(reference, 0));
      if (!model.platt.empty())
        CHECK(largest_difference(column_of(run.read("out"), 1), column_of(reference, 1)) < 2e-3);
    }
  }
}

TEMPLATE_TEST_CASE("svm-train gives LIBSVM's objectives on seeded data", "[cli]", cpu, gpu) {
  const shell run;
  run.file(seeded_libsvm(700, 12, 2), "data");
  // From LIBSVM 3.24's svm-train -e 1e-7.
  const auto [flags, objective] =
      GENERATE(Catch::Generators::table<std::string, double>({{"-t 0", -121.788106},
                                                              {"-t 1 -r 1", -121.652915},
                                                              {"-c 8", -806.390894},
                                                              {"-t 3 -r -1", -183.537239},
                                                              {"-s 1 -n 0.6", 6.996545},
                                                              {"-s 2", 29035.761152},
                                                              {"-s 3", -63.616770},
                                                              {"-s 4", -98.568312}}));
  const std::string log =
      run.output("gpuml svm-train", device_flag<TestType>(), "-e 1e-5 -g 0.125 ", flags, " data model");
  INFO(flags);
  CHECK(std::abs(number_after(log, "obj = ") / objective - 1) < 1e-5);
}

TEMPLATE_TEST_CASE("a6a to a9a keep LIBSVM's accuracy", "[cli]", cpu, gpu) {
  const std::string device = device_flag<TestType>();
  const shell run;
  const auto [name, right, rows] = GENERATE(table<std::string, double, double>(
      {{"a6a", 17963, 21341}, {"a7a", 13923, 16461}, {"a8a", 8386, 9865}, {"a9a", 13809, 16281}}));
  run.output("gpuml svm-train -q", device, data_word("svm/" + name));
  const std::string result =
      run.output("gpuml svm-predict", device, data_word("svm/" + name + ".t"), " ", name, ".model out");
  CHECK(std::abs(number_after(result, "% (") - right) <= rows / 1000);
}

TEMPLATE_TEST_CASE("every kind of model passes to and from LIBSVM", "[cli]", cpu, gpu) {
  const std::string predict = "gpuml svm-predict" + device_flag<TestType>();
  const shell run;
  run.need("command -v svm-train", "LIBSVM's svm-train");
  const int type = GENERATE(0, 1, 2, 3, 4);
  run.file(seeded_libsvm(400, 16, 3), "data");
  run.output(
      "awk '{split($2 \":\" $3 \":\" $4, f, \":\"); y[NR] = $1; a[NR] = f[2] + NR / 999; b[NR] = f[6]} END "
      "{for (i = 1; i <= NR; i++) {",
      "printf \"%d 0:%d\", y[i], i; for (j = 1; j <= NR; j++) printf \" %d:%g\", j, (i == j) + exp(-(a[i] - "
      "a[j]) ^ 2 - (b[i] - b[j]) ^ 2);",
      "print \"\"}}' data > gram");
  for (int kernel = 0; kernel < 5; ++kernel) {
    CAPTURE(type, kernel);
    const std::string data = kernel == 4 ? " gram" : " data";
    // Debian's LIBSVM has no one-class probabilities. A tight tolerance makes the two models comparable.
    const std::string flags = detail::concat(" -e 1e-6 -n 0.5 -g 0.0625 -s ", type, " -t ", kernel,
                                             kernel == 1   ? " -r 1"
                                             : kernel == 3 ? " -r -1"
                                                           : "");
    const std::string probability = type == 2 ? " -b 0" : " -b 1";
    const std::string their_log = run.output("svm-train", flags, data, " theirs");
    const std::string our_log = run.output("gpuml svm-train", device_flag<TestType>(), flags, data, " ours");
    CHECK(shape_of(our_log) == shape_of(their_log));
    for (const char* label : {"obj = ", "rho = ",
                              type == 1   ? "C = "
                              : type == 4 ? "epsilon = "
                              : type == 2 ? "nSV = "
                                          : "nu = "}) {
      CHECK(std::abs(number_after(our_log, label) - number_after(their_log, label)) <=
            5e-3 * (1 + std::abs(number_after(their_log, label))));
    }

    run.output("svm-train -q", flags, probability, data, " theirs");
    run.output("gpuml svm-train -q", device_flag<TestType>(), flags, probability, data, " ours");
    for (const std::string model : {"theirs", "ours"}) {
      CHECK(run.output(predict, probability, data, " ", model, " a.", model) ==
            run.output("svm-predict", probability, data, " ", model, " b"));
      CHECK(relative_error(numbers_in(run.read("a." + model)), numbers_in(run.read("b"))) < 1e-7);
    }
    const svm::model ours = svm::load_libsvm(run.path("ours"));
    const svm::model theirs = svm::load_libsvm(run.path("theirs"));
    CHECK(std::abs(ours.laplace_scale.value_or(1) / theirs.laplace_scale.value_or(1) - 1) < 1e-3);
    REQUIRE(ours.platt.size() == theirs.platt.size());
    for (std::size_t i = 0; i < ours.platt.size(); ++i)
      CHECK(std::abs(ours.platt[i].a - theirs.platt[i].a) + std::abs(ours.platt[i].b - theirs.platt[i].b) <
            1e-2);
  }
}

TEMPLATE_TEST_CASE("svm-train cross-validates on LIBSVM's folds", "[cli]", cpu, gpu) {
  const std::string train = "gpuml svm-train" + device_flag<TestType>();
  const shell run;
  const std::string heart = data_word("svm/heart_scale");
  CHECK(run.output(train, "-v 5 ", heart) == "Cross Validation Accuracy = 82.963%\n");
  CHECK(run.output(train, "-v 5 ", data_word("svm/a1a")) == "Cross Validation Accuracy = 82.6168%\n");
  CHECK(run.output(train, "-v 5 --seed 3 ", heart) != run.output(train, "-v 5 ", heart));
}

TEMPLATE_TEST_CASE("cross-validation of seeded data scores as LIBSVM's does", "[cli]", cpu, gpu) {
  const std::string train = "gpuml svm-train" + device_flag<TestType>();
  const shell run;
  run.need("command -v svm-train", "LIBSVM's svm-train");
  run.file(seeded_libsvm(270, 13, 2), "data");
  for (const char* flags : {"-v 3 -b 1", "-v 4 -s 3", "-v 4 -s 2", "-v 300", "-v 7 -s 1 -t 0"}) {
    const std::string arguments = detail::concat(" -q -e 1e-7 -g 0.125 ", flags, " data");
    INFO(flags);
    CHECK(relative_error(numbers_in(run.output(train, arguments)),
                         numbers_in(run.output("svm-train", arguments))) < 1e-5);
  }
}

TEST_CASE("svm-train takes tables, weights and a link named after it", "[cli]") {
  const shell run;
  run.file("1 1:1 2:0.5\n2 1:-1 2:0.25\n2 1:-2 2:1\n", "text");
  run.file("a;kind;b\n1;1;0,5\n-1;2;0,25\n9;3;9\n-2;2;1\n", "table");
  run.file("1\n1\n0\n1\n", "weights");
  run.output("ln -s $(command -v gpuml) svm-train && ./svm-train -q ./text");
  run.output("gpuml svm-train -q --label kind --sample-weights weights table");
  CHECK(relative_error(numbers_in(run.read("table.model")), numbers_in(run.read("text.model"))) < 1e-6);
  CHECK_THAT(run("gpuml svm-train -w9 2 text").err, Catch::Matchers::ContainsSubstring("class label 9"));
  CHECK_THAT(run("gpuml svm-train --max-iterations 1 -c 99 text").err,
             Catch::Matchers::ContainsSubstring("before it converged"));
}

TEST_CASE("svm-train refuses bad input, and keeps the old model", "[cli]") {
  const shell run;
  run.file("1 1:100\n-1 1:-100\n-1 1:-300\n-1 1:7\n", "data");
  run.file("old", "model");
  for (const auto& [flags, message] :
       std::initializer_list<std::pair<std::string, std::string>>{{"-s 5", "-s takes one of"},
                                                                  {"-g -1", "gamma must be"},
                                                                  {"-t 1 -d -1", "degree must"},
                                                                  {"-c 0", "C must be"},
                                                                  {"-m 0", "-m takes"},
                                                                  {"-e x", "-e takes a finite number"},
                                                                  {"-v 1", "at least 2 folds"},
                                                                  {"-wx 2", "-w takes an integer"},
                                                                  {"-s 1 -n 0.9", "nu is infeasible"},
                                                                  {"-t 1 -d 99", "overflow"},
                                                                  {"-t 4", "0:serial"}}) {
    run.refuses("gpuml svm-train " + flags + " data model", message);
  }
  run.refuses("echo '1 1:nan' | gpuml svm-train - model", "line 1, column 5");
  run.refuses("echo '0.5 1:1' | gpuml svm-train - model", "row 1 (counting from 1) has a class label");
  run.refuses("gpuml svm-train /dev/null model", "no rows");
  run.refuses("gpuml svm-train data absent/model", "cannot write");
  CHECK(run.read("model") == "old");
}

TEMPLATE_TEST_CASE("svm-train starts from an earlier model", "[cli]", cpu, gpu) {
  const std::string train = "gpuml svm-train" + device_flag<TestType>();
  const shell run;
  run.file(seeded_libsvm(700, 12, 2), "data");
  const std::string cold = run.output(train, "-c 8 data first");
  const std::string warm = run.output(train, "-c 8 --warm-start first data second");
  CHECK(std::abs(number_after(warm, "obj = ") / number_after(cold, "obj = ") - 1) < 1e-5);
  CHECK(10 * number_after(warm, "#iter = ") < number_after(cold, "#iter = "));
  run.refuses(train + "-s 3 --warm-start first data second", "another type of SVM");
  run.refuses(train + "-v 2 --warm-start first data", "does not go with -v");
}
