// SVM training and scoring. A model crosses as plain arrays, in LIBSVM's conventions.
#include "calls.cuh"

#include <gpuml/svm/scorer.cuh>
#include <gpuml/svm/train.cuh>

#include <nanobind/stl/vector.h>

namespace gpuml::python {
namespace {

using namespace nb::literals;

struct svm_scorer {
  std::variant<svm::scorer<cpu>, svm::scorer<gpu>> chosen;
};

/// A dense array, or the values, indices and offsets of a sparse one.
nb::object vectors_of(const matrix_view& vectors, nb::handle owner) {
  using any_array = nb::ndarray<nb::numpy, nb::ro>;
  const auto dtype = vectors.type == element_type::f32 ? nb::dtype<float>() : nb::dtype<double>();
  const auto count = static_cast<std::size_t>(vectors.rows);
  if (vectors.layout == layout::dense) {
    return any_array{vectors.values,
                     {count, static_cast<std::size_t>(vectors.columns)},
                     owner,
                     {vectors.row_stride, vectors.column_stride},
                     dtype}
        .cast();
  }
  const auto entries = static_cast<std::size_t>(vectors.entries);
  return nb::make_tuple(any_array{vectors.values, {entries}, owner, {}, dtype},
                        any_array{vectors.indices, {entries}, owner, {}, nb::dtype<int>()},
                        any_array{vectors.offsets, {count + 1}, owner, {}, nb::dtype<index_t>()});
}

nb::dict train(const any_executor& executor, const rows& x, const host_vector<double>& y,
               const svm::any_kernel& kernel, const svm::formulation& form,
               const host_vector<double>& weights, double tolerance, index_t max_iterations, bool shrinking,
               bool probability, unsigned seed) {
  const auto [result, owner] =
      adopted(without_gil(executor.chosen, [&](const auto& exec, const progress_callback& progress) {
        return svm::train(exec, x.view(), y.is_valid() ? label_view{view_of(y)} : label_view{}, kernel, form,
                          {.tolerance = tolerance,
                           .max_iterations = max_iterations,
                           .shrinking = shrinking,
                           .probability = probability,
                           .sample_weights = view_of(weights),
                           .seed = seed,
                           .progress = progress});
      }));
  svm::model& model = result->model;
  std::vector<double> platt;
  for (const svm::platt_parameters& pair : model.platt) platt.insert(platt.end(), {pair.a, pair.b});
  std::vector<index_t> iterations;
  for (const svm::problem_report& problem : std::exchange(result->report.problems, {}))
    iterations.push_back(problem.iterations);
  nb::dict found;
  found["vectors"] = vectors_of(model.support_vectors, owner);
  found["rows"] = to_numpy(std::move(result->report.support_vectors));
  found["coefficients"] = to_numpy(std::move(model.coefficients));
  found["rho"] = to_numpy(std::move(model.rho));
  found["labels"] = to_numpy(std::move(model.labels));
  found["class_sizes"] = to_numpy(std::move(model.class_sizes));
  found["platt"] = to_numpy(std::move(platt));
  found["iterations"] = to_numpy(std::move(iterations));
  found["converged"] = result->report.converged;
  return found;
}

/// A classifier's labels are the numbers of its classes.
void prepare(svm_scorer* self, const any_executor& executor, int type, const svm::any_kernel& kernel,
             const rows& vectors, const host_vector<double>& coefficients, const host_vector<double>& rho,
             const host_vector<index_t>& class_sizes, const host_vector<double>& platt) {
  svm::model model{.type = static_cast<svm::model_type>(type),
                   .kernel = kernel,
                   .coefficients = copy_of(coefficients),
                   .rho = copy_of(rho),
                   .class_sizes = copy_of(class_sizes)};
  for (int label = 0; label < std::ssize(model.class_sizes); ++label) model.labels.push_back(label);
  for (std::size_t i = 1; i < platt.size(); i += 2) model.platt.push_back({platt(i - 1), platt(i)});
  new (self)
      svm_scorer{without_gil(executor.chosen, [&](const auto& exec, const progress_callback& /*progress*/) {
        const matrix_view& given = vectors.view();
        model.support_vectors =
            given.layout == layout::dense ? any_matrix{to_dense(given)} : any_matrix{to_csr(given)};
        return svm_scorer{svm::scorer{exec, model}};
      })};
}

void predict(const svm_scorer& self, const rows& x, const output_array& labels, const output_array& values,
             const output_array& probabilities) {
  const svm::outputs out{view_of(labels), view_of(values), view_of(probabilities)};
  without_gil(self.chosen, [&](const auto& scorer, const progress_callback& progress) {
    scorer.predict(x.view(), out, progress);
  });
}

void make_kernel(svm::any_kernel* self, int type, int degree, double gamma, double coef0) {
  new (self) svm::any_kernel{svm::polynomial{.degree = degree, .gamma = gamma, .coef0 = coef0}};
  self->type = static_cast<svm::kernel_type>(type);
}

void make_formulation(svm::formulation* self, int type, double c, double nu, double epsilon,
                      const std::vector<double>& class_weights) {
  new (self) svm::formulation{svm::epsilon_svr{.c = c, .epsilon = epsilon}};
  self->type = static_cast<svm::model_type>(type);
  self->nu = nu;
  for (int label = 0; label < std::ssize(class_weights); ++label)
    self->class_weights.push_back({label, class_weights[label]});
}

}  // namespace

void bind_svm(nb::module_& scope) {
  nb::class_<svm::any_kernel>(scope, "Kernel").def("__init__", make_kernel);
  nb::class_<svm::formulation>(scope, "Formulation").def("__init__", make_formulation);
  scope.def("train_svm", train, "executor"_a, "x"_a, "y"_a.none(), "kernel"_a, "formulation"_a,
            "weights"_a.none(), "tolerance"_a, "max_iterations"_a, "shrinking"_a, "probability"_a, "seed"_a);
  nb::class_<svm_scorer>(scope, "Scorer")
      .def("__init__", prepare)
      .def("predict", predict, "x"_a, "labels"_a.noconvert() = nb::none(),
           "values"_a.noconvert() = nb::none(), "probabilities"_a.noconvert() = nb::none());
}

}  // namespace gpuml::python
