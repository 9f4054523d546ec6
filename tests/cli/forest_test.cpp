#include "support/commands.hpp"
#include "support/executors.hpp"

using namespace gpuml::testing;
using Catch::Matchers::ContainsSubstring;
using gpuml::detail::concat;

namespace {

/// Three kinds of flower, told apart by their first measure. `line` lays a row out.
template <class Line>
std::string flowers(std::string text, const Line& line) {
  const char* const kinds[] = {"setosa", "\"iris, wild\"", "y"};
  for (int row = 2; row < 62; ++row)
    text += line(concat(row % 3 * 10 + row % 4, ".5"), concat(row % 7), kinds[row % 3]) + '\n';
  return text;
}

using word = const std::string&;

}  // namespace

TEMPLATE_TEST_CASE("forest-train and forest-predict classify text", "[cli][forest-cli]", gpuml::cpu,
                   gpuml::gpu) {
  const shell run;
  const std::string device = device_flag<TestType>();
  const std::string train = data_word("text/r52.train.svm");
  const std::string log =
      run.output("gpuml forest-train", device, "--rounds 6 --out-of-bag ", train, " model");
  CHECK_THAT(log, ContainsSubstring("round 6: error") && ContainsSubstring("48 trees") &&
                      ContainsSubstring("Out-of-bag accuracy"));
  run.output("gpuml forest-train --device cpu --threads 1 --method boosted --rounds 6 --trees 8 --seed 1 ",
             train, " same");
  CHECK(run.same("model", "same"));

  const std::string test = data_word("text/r52.test.svm");
  const std::string scores = run.output("gpuml forest-predict", device, test, " model labels");
  const std::vector<double> right = numbers_in(
      run.output("cut -d' ' -f1 ", test, " | paste - labels | awk '$1 == $2 { n++ } END { print n, NR }'"));
  CHECK(right.at(0) > 0.85 * right.at(1));
  CHECK_THAT(scores, ContainsSubstring(concat("(", right[0], "/", right[1], ")")) &&
                         ContainsSubstring("Macro-F1 = "));
  run.output("gpuml forest-predict --probabilities", device, test,
             " model shares && tail -n +2 shares | cut -d' ' -f1 | cmp - labels");
  CHECK(run.output("awk 'NR > 1 { s = 0; for (i = 2; i <= NF; i++) s += $i; if (NF != 53 || s < 0.9999 || s "
                   "> 1.0001) print }' shares")
            .empty());
}

TEST_CASE("text labels come back, and columns are matched by name", "[cli][forest-cli]") {
  const shell run;
  run.file(flowers("length,width,species\n",
                   [](word a, word b, word kind) { return concat(a, ',', b, ',', kind); }),
           "train.csv");
  run.output(
      "gpuml forest-train --method bagged --class-weight setosa 2 --importances ranks train.csv model");
  CHECK(run.read("ranks").starts_with("feature,importance\nlength,0."));
  const std::string expected = flowers(
      "", [](word, word, word kind) { return kind[0] == '"' ? kind.substr(1, kind.size() - 2) : kind; });
  const std::string variants[] = {
      run.read("train.csv"),
      flowers("Species;id;WIDTH;Length\r\n",
              [](word a, word b, word kind) { return concat(kind, ";9;", b, ';', a, '\r'); }),
      flowers("", [](word a, word b, word kind) { return concat(kind, ',', a, ',', b); }),
      flowers("", [](word a, word b, word kind) { return concat(a, '\t', b, '\t', kind); }),
  };
  for (const std::string& text : variants) {
    CAPTURE(text.substr(0, 60));
    run.file(text, "test.csv");
    CHECK_THAT(run.output("gpuml forest-predict test.csv model out"),
               ContainsSubstring("(60/60)\nMicro-F1 = 100%\nMacro-F1 = 100%"));
    CHECK(run.read("out") == expected);
  }
  run.file("width,length\n1,21.5\n", "bare.csv");
  CHECK(run.output("gpuml forest-predict --probabilities bare.csv model -")
            .starts_with("labels \"iris, wild\" setosa y\ny "));
  run.file("width,height\n1,2\n", "other.csv");
  run.refuses("gpuml forest-predict other.csv model out", "needs a column 'length'");
  run.file("a,label\n1,x\n2,\n3,y\n", "gap.csv");
  run.refuses("gpuml forest-train gap.csv model", "line 3");
}

TEST_CASE("forest-train regresses, and refuses what it cannot do", "[cli][forest-cli]") {
  const shell run;
  const std::string data = data_word("svm/cadata.tr");
  run.output("gpuml forest-train --regression --threshold best --trees 5 --min-leaf 3 --candidates 0.5 ",
             data, " model");
  CHECK(numbers_in(run.output("gpuml forest-predict ", data_word("svm/cadata.te"), " model out")).at(1) >
        0.7);
  run.refuses("gpuml forest-predict --probabilities " + data + " model out", "regression");
  run.refuses("gpuml forest-train --regression --method boosted " + data + " model",
              "boosting is for classification");
  run.refuses("gpuml forest-train --method bagged --rounds 3 " + data + " model", "--rounds");
  run.refuses("gpuml forest-train --class-weight 0.25 2 " + data + " model", "no row has the label");
  run.refuses("echo '0.5 1:1' | gpuml forest-train - model", "row 1");
  run.refuses("gpuml forest-train /dev/null model", "no rows");
  run.refuses("head -c 4000 model > cut && gpuml forest-predict " + data + " cut out", "damaged");
}

TEST_CASE("the text example learns a vocabulary and classifies a new document", "[cli][forest-cli]") {
  const shell run;
  std::string lines;
  for (int i = 0; i < 30; ++i)
    lines += concat("sport\tThe team scored goal ", i, "\nfood\tThe soup needs salt, ", i, " pinches\n");
  run.file(lines, "documents");
  run.output("classify_text train documents model");
  CHECK(run.output("echo 'More SALT in this soup; it needs two pinches!' | classify_text classify model")
            .starts_with("food "));
  CHECK(run.output("echo 'Our team scored a goal' | classify_text classify model").starts_with("sport "));
}
