// gpuml._native, which only the package itself calls. _native.pyi declares it.
#include "calls.cuh"

namespace gpuml::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const invalid_argument& fault) {
    PyErr_SetString(PyExc_ValueError, fault.what());
  } catch (const parse_error& fault) {
    PyErr_SetString(PyExc_ValueError, fault.what());
  } catch (const io_error& fault) {
    PyErr_SetString(PyExc_OSError, fault.what());
  } catch (const budget_error& fault) {
    PyErr_SetString(PyExc_MemoryError, fault.what());
  } catch (const cuda_error& fault) {
    PyErr_SetString(fault.code() == cudaErrorMemoryAllocation ? PyExc_MemoryError : PyExc_RuntimeError,
                    fault.what());
  }
}

void bind_core(nb::module_& scope) {
  nb::register_exception_translator(translate);
  scope.def("gpu_count", gpu::count);
  nb::class_<any_executor>(scope, "Executor")
      .def("__init__", [](any_executor* self, int device, int threads) {
        if (device < 0) {
          new (self) any_executor{cpu{{.threads = threads}}};
        } else {
          new (self) any_executor{gpu{{.device = device, .threads = threads}}};
        }
      });
  nb::class_<rows>(scope, "Rows")
      .def(nb::init<input_matrix>())
      .def(nb::init<input_vector, input_vector, input_vector, index_t>());
}

}  // namespace
}  // namespace gpuml::python

NB_MODULE(_native, scope) {            // NOLINT: nanobind's macro
  nanobind::set_leak_warnings(false);  // executors are cached until the process ends
  gpuml::python::bind_core(scope);
  gpuml::python::bind_svm(scope);
  gpuml::python::bind_forest(scope);
  gpuml::python::bind_cf(scope);
}
