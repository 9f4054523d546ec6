// Runs the benchmarks, and fails if any of them got a wrong result.
#include "support/harness.hpp"

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return gpuml::bench::any_failed ? 1 : 0;
}
