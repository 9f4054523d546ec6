// libFuzzer's entry. GPUML_PARSER names the parser by its files' extension; run.sh builds and runs this.
#include "support/parsers.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const std::string extension = std::getenv("GPUML_PARSER");
  gpuml::testing::accepts(extension, {bytes, size});
  return 0;
}
