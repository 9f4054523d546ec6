// Registers workloads, times them warm, and checks their results.
#pragma once

#include "support/data_files.hpp"

#include <gpuml/core/gpu.hpp>

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>

namespace gpuml::bench {

inline bool any_failed = false;

/// Thrown by a workload that cannot run on this machine.
struct unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using workload_body = std::function<void(benchmark::State&)>;

/// Define one at namespace scope for each workload.
struct workload {
  workload(const std::string& name, const workload_body& body,
           benchmark::TimeUnit unit = benchmark::kMillisecond) {
    const auto guarded = [body](benchmark::State& state) {
      try {
        body(state);
      } catch (const unavailable& reason) {
        state.SkipWithMessage(reason.what());
      } catch (const std::exception& error) {
        any_failed = true;
        state.SkipWithError(error.what());
      }
    };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns it
    benchmark::RegisterBenchmark(name, guarded)->Unit(unit)->UseManualTime()->Iterations(1);
  }
};

/// Reports the median wall time of `runs` calls, after one to warm up. One iteration holds them all, so that
/// a workload is set up and checked just once.
inline void time_median(benchmark::State& state, int runs, const std::function<void()>& call) {
  if (runs > 1) call();
  while (state.KeepRunning()) {
    std::vector<double> seconds;
    for (int i = 0; i < runs; ++i) {
      const auto start = std::chrono::steady_clock::now();
      call();
      seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    std::ranges::sort(seconds);
    state.SetIterationTime(seconds[runs / 2]);
  }
}

template <class... Parts>
void expect(bool holds, const Parts&... otherwise) {
  if (!holds) throw std::runtime_error{detail::concat("wrong result: ", otherwise...)};
}

inline gpu make_gpu(std::size_t budget = 0) {
  if (gpu::count() == 0) throw unavailable{"no GPU"};
  return gpu{{.memory_budget = budget}};
}

inline std::string available(const std::optional<std::string>& path) {
  if (!path) throw unavailable{"its data is missing: set GPUML_DATA_DIR"};
  return *path;
}

inline std::string data_file(const std::string& name) { return available(testing::find_data(name)); }

/// Element `i` of stream `seed`, uniform in [0, 1). peers/svm.py makes the same numbers.
inline float uniform(std::uint64_t seed, std::uint64_t i) {
  std::uint64_t bits = (i + 1) * 0x9e37'79b9'7f4a'7c15ULL + seed;
  bits = (bits ^ bits >> 30U) * 0xbf58'476d'1ce4'e5b9ULL;
  bits = (bits ^ bits >> 27U) * 0x94d0'49bb'1331'11ebULL;
  return static_cast<float>(bits >> 40U) * 0x1p-24F;
}

inline std::vector<float> uniform_values(std::uint64_t seed, index_t count) {
  std::vector<float> values(count);
  constexpr index_t piece = 1 << 20;
  detail::thread_pool{0}.run(detail::ceil_div(count, piece), [&](index_t task) {
    for (index_t i = task * piece; i < std::min(count, (task + 1) * piece); ++i) values[i] = uniform(seed, i);
  });
  return values;
}

}  // namespace gpuml::bench
