// How Python's calls reach an executor: without the GIL, and with an ear for Ctrl-C.
#pragma once

#include "arrays.hpp"

#include <gpuml/chunked/for_each_chunk.cuh>

#include <chrono>
#include <variant>

namespace gpuml::python {

struct any_executor {
  std::variant<cpu, gpu> chosen;
};

/// Returns `work(executor or prepared model, progress)`. If a signal's handler raises, so does this.
template <class Variant, class Work>
auto without_gil(const Variant& either, const Work& work) {
  using clock = std::chrono::steady_clock;
  const progress_callback progress = [last = clock::now()](const gpuml::progress& /*step*/) mutable {
    // A busy interpreter makes each wait for the GIL last milliseconds.
    if (clock::now() - last < std::chrono::milliseconds{50}) return true;
    const nb::gil_scoped_acquire held;
    last = clock::now();
    return PyErr_CheckSignals() == 0;
  };
  try {
    const nb::gil_scoped_release released;
    return std::visit([&](const auto& each) { return work(each, progress); }, either);
  } catch (const cancelled&) {
    throw nb::python_error{};
  }
}

void bind_svm(nb::module_& scope);
void bind_forest(nb::module_& scope);
void bind_cf(nb::module_& scope);

}  // namespace gpuml::python
