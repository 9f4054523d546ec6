// Two shared libraries that hold gpuml, built for different architectures.
#include "support/commands.hpp"
#include "support/executors.hpp"

#include <dlfcn.h>

using namespace gpuml::testing;

namespace {

std::string library(const char* name) { return build_folder() / "bin" / name; }

}  // namespace

// The dynamic linker merges functions of one name, so any such function could launch the other library's
// kernels.
TEST_CASE("whatever calls an architecture's code has that architecture in its name", "[promises]") {
  const shell run;
  run.file(R"(/^[0-9a-f]+ </ { name = $2; tagged += name ~ /_sm750/; next }
              /# .*\+0x[0-9a-f]+>$/ { next }  # a constant, shown by whichever name comes before it
              /_sm750/ && name ~ /^<_ZZ?N[KO]*5gpuml/ && name !~ /_sm750/ && !seen[name]++ { print name }
              END { if (tagged < 100) print "too few names have the tag" })",
           "untagged.awk");
  CHECK_THAT(run.output("objdump -d --no-show-raw-insn ", shell_word(library("libplugin_sm75.so")),
                        " | awk -f untagged.awk | c++filt"),
             Catch::Matchers::Equals(""));
}

TEST_CASE("two shared libraries for different architectures share a process", "[promises][libraries]") {
  need_gpu();
  std::vector<int (*)()> entries;
  for (const char* name : {"libplugin_sm75.so", "libplugin_native.so"}) {
    void* loaded = dlopen(library(name).c_str(), RTLD_NOW | RTLD_GLOBAL);
    REQUIRE(loaded != nullptr);
    entries.push_back(reinterpret_cast<int (*)()>(dlsym(loaded, "count_right_answers")));
  }
  for (const int which : {1, 0, 1}) CHECK(entries[which]() == 3);
}
