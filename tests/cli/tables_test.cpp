// Columns keep their meaning from training to prediction, and incomplete rows are accounted for.
#include "support/commands.hpp"

using namespace gpuml::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

struct clinic : shell {
  clinic() {
    file("y,age,\"mass, kg\",ward\n1,3,0.5,0\n0,1,2,0\n1,4,1.5,0\n0,2,3,0\n", "train");
    file("ward;note;Mass, kg;y;age\n0;a;0.5;1;3\n0;b;2;0;1\n0;c;1.5;1;4\n0;d;3;0;2\n", "shuffled");
    file("1 1:3 2:0.5\n0 1:1 2:2\n1 1:4 2:1.5\n0 1:2 2:3\n", "sparse");
    file("3,0.5,0\n1,2,0\n4,1.5,0\n2,3,0\n", "unlabelled");
  }

  /// The decision values, which show any misread cell.
  [[nodiscard]] std::string scores(const std::string& arguments) const {
    return output("gpuml svm-predict -q --decision-values ", arguments, " -");
  }
};

}  // namespace

TEST_CASE("SVM models and range files find their columns by name", "[cli][files-cli]") {
  const clinic run;
  run.output("gpuml svm-train train model");
  const std::string expected = run.scores("sparse model");
  CHECK(run.scores("shuffled model") == expected);
  CHECK(run.scores("unlabelled model") == expected);
  run.refuses("sed s/age/years/ train | gpuml svm-predict - model out",
              "column 'age', which the header lacks; list its features, by name or number, in --columns");
  run.output("sed s/age/years/ train > renamed");
  CHECK(run.scores("--columns 2,3,4 renamed model") == expected);

  const std::string scaled = run.output("gpuml svm-scale -s range train | tee scaled");
  CHECK(run.output("gpuml svm-scale -r range shuffled") == scaled);
  run.output("gpuml svm-train scaled model");
  CHECK(run.scores("--range range shuffled model") == run.scores("--range range sparse model"));
  run.refuses("gpuml svm-train renamed model && gpuml svm-predict --range range train model out",
              "different columns");
}

TEST_CASE("LIBSVM reads files with names, and leaves none in those it writes", "[cli][files-cli]") {
  const clinic run;
  run.need("command -v svm-train", "LIBSVM's svm-train");
  const std::string scaled = run.output("gpuml svm-scale -y 0 2 -s range train");
  CHECK(scaled == run.output("svm-scale -r range sparse"));
  run.output(
      "gpuml svm-train -s 3 train model && svm-predict sparse model theirs && gpuml svm-predict shuffled "
      "model ours");
  CHECK(run.output("paste ours theirs | awk '($1 - $2) ^ 2 < 1e-20' | wc -l") == "4\n");
  run.output("svm-train sparse model && cut -d, -f1-3 train | sed '1s/.*/y,p,q/' > other");
  CHECK(run.scores("other model") == run.scores("sparse model"));
}

TEST_CASE("a last column of zeros still counts towards a table's width", "[cli][files-cli]") {
  const clinic run;
  run.output("tail -n +2 train > bare && gpuml svm-train bare model");
  CHECK(run.scores("unlabelled model") == run.scores("sparse model"));
  run.output("gpuml svm-scale -s range bare > scaled && gpuml svm-train scaled model");
  CHECK(run.scores("--range range unlabelled model") == run.scores("--range range sparse model"));
  run.refuses("gpuml svm-scale -r range unlabelled", "--label");
  run.refuses("gpuml svm-train sparse model && echo 0.5,3,0 | gpuml svm-predict - model out", "--label");
}

TEST_CASE("--skip-incomplete drops rows with their weights, and says how many", "[cli][files-cli]") {
  const clinic run;
  run.output(
      "sed '2i NA,9,9,9\n$a ,8,,8' train > gaps && printf '7\\n1\\n2\\n3\\n4\\n7\\n' > all && seq 4 > kept "
      "&& gpuml svm-train train svm && gpuml forest-train train forest");
  for (const std::string command :
       {"svm-train -q --sample-weights $w $d -", "svm-predict $d svm -", "svm-scale $d",
        "svm-grid -v 2 -log2g null -out null $d", "forest-train -q --sample-weights $w $d -",
        "forest-predict $d forest -"}) {
    CAPTURE(command);
    if (!command.starts_with("forest-predict"))
      run.refuses("d=gaps w=all; gpuml " + command, "set --skip-incomplete");
    const outcome result = run("d=gaps w=all; gpuml ", command, " --skip-incomplete");
    CHECK(result.out == run.output("d=train w=kept; gpuml ", command));
    CHECK_THAT(result.err, ContainsSubstring("gaps: skipped 2 incomplete rows"));
  }
  CHECK(run.output("gpuml forest-predict gaps forest out && wc -l <out") ==
        run.output("gpuml forest-predict train forest out") + "6\n");
  run.refuses("printf '? 1:1\\n1 1:1\\n0.5 1:2\\n' | gpuml svm-train --skip-incomplete - out", "row 3");
  CHECK_THAT(run("printf 'x,class\\n1,NA\\n2,EU\\n' | gpuml forest-train - out").err,
             ContainsSubstring("'NA' was taken for a real label"));
}

TEST_CASE("cf-build says which column it took for what, and which flag would help", "[cli][files-cli]") {
  const shell run;
  run.file("stars,movieId,userId\n5,1,7\n4,2,7\n,2,8\n", "ratings");
  run.refuses("gpuml cf-build ratings model", "set --skip-incomplete");
  CHECK(run("gpuml cf-build --skip-incomplete ratings model").err ==
        "gpuml: ratings: user = 'userId', item = 'movieId', rating = 'stars'\ngpuml: warning: ratings: "
        "skipped 1 incomplete row\n");
  run.refuses("echo 7,1,1600000000 | gpuml cf-evaluate - model", "with --columns");
  run.refuses("echo 7,1 | gpuml cf-build - other", "set --columns, or --implicit");
}

TEST_CASE("the commands take what LIBSVM's take", "[cli][files-cli]") {
  const clinic run;
  CHECK(run.output("gpuml svm-train -q -s 0.0 -t 1. -d 2.00 -h 0.0 -w1.0 2 sparse -") ==
        run.output("gpuml svm-train -q -t 1 -d 2 -h 0 -w1 2 sparse - | tee model"));
  run.refuses("gpuml svm-train -d 2.5 sparse out", "-d takes an integer");
  run.output("head -c -2 model > cut");
  CHECK(run.scores("sparse cut") == run.scores("sparse model"));
  CHECK_THAT(run("gpuml svm-predict sparse cut out").err,
             ContainsSubstring("warning: cut: the model may be truncated"));

  run.file("1 0:4 1:1\n0 0:0 1:3\n1 0:3 1:2\n", "from0");
  const std::string scaled = "1 0:1 1:-1 \n0 0:-1 1:1 \n1 0:0.5 \n";
  CHECK(run.output("gpuml svm-scale -s range from0 | tee scaled") == scaled);
  CHECK(run.output("tail -n 1 from0 | gpuml svm-scale -r range -") == "1 0:0.5 \n");
  CHECK(run.output("grep -v '^0' range > theirs && gpuml svm-scale -r theirs from0") == scaled);
  run.output("gpuml svm-train scaled model");
  CHECK(run.scores("--range range from0 model") == run.scores("scaled model"));
  run.refuses("gpuml svm-predict --range theirs from0 model out", "index 0");
}
