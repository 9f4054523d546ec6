#include "support/commands.hpp"
#include "support/executors.hpp"

using namespace gpuml::testing;

TEST_CASE("the examples that run anywhere give their results", "[cli][examples]") {
  const shell run;
  CHECK(numbers_in(run.output("demo")).back() > 99);
  CHECK(run.output("custom_kernel") == "decision values: 0.4656 -0.3834\n");
  const std::string heart = data_word("svm/heart_scale");
  // From SciPy's L-BFGS-B on the same problem.
  CHECK(run.output("own_solver ", heart).starts_with("objective -96.133 from"));
  CHECK(numbers_in(run.output("train ", heart, " model")).at(2) > 82);
  CHECK(run.read("model").starts_with("svm_type c_svc"));
}

TEST_CASE("the GPU examples give their results", "[cli][examples]") {
  need_gpu();
  const shell run;
  CHECK(run.output("device_ref") == "labels: 1 1 -1 -1\n");
  CHECK(run.output("cuda_graph") == "labels: 1 -1\n");
  run.output("predict_file ", data_word("svm/models/heart_default.model"), " ", data_word("svm/heart_scale"),
             " > out");
  CHECK(run.same("out", data_word("svm/predictions/heart_default")));
}
