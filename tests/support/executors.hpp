// Executors for tests that run on both.
#pragma once

#include "support/files.hpp"

#include <gpuml/core/cpu.hpp>
#include <gpuml/core/gpu.hpp>

namespace gpuml::testing {

inline void need_gpu() {
  if (gpu::count() == 0) missing("GPUML_REQUIRE_GPU", "a GPU");
}

/// GPUML_GENERAL_PATHS=1 runs the suite as a card without usable tensor cores, and with sm_75's shared
/// memory, would.
inline bool uses_tensor_cores() { return environment("GPUML_GENERAL_PATHS") != "1"; }

inline gpu make_gpu(gpu_options options = {}) {
  need_gpu();
  options.tensor_cores = uses_tensor_cores();
  const gpu made{options};
  if (!uses_tensor_cores())
    const_cast<detail::device_properties&>(detail::state_of(made).properties()).shared_bytes = 64_KiB;
  return made;
}

template <class Executor>
inline constexpr bool on_gpu = std::is_same_v<Executor, gpu>;

/// For the command, with a blank on each side.
template <class Executor>
std::string device_flag() {
  if (on_gpu<Executor>) need_gpu();
  return on_gpu<Executor> ? " --device gpu " : " --device cpu ";
}

template <class Executor>
Executor make_executor(std::size_t budget = 0, int threads = 0) {
  if constexpr (on_gpu<Executor>) {
    return make_gpu({.memory_budget = budget, .threads = threads});
  } else {
    return cpu{{.threads = threads, .memory_budget = budget}};
  }
}

}  // namespace gpuml::testing
