// Runs programs as a user would, in a scratch folder.
#pragma once

#include "support/files.hpp"

#include <gpuml/core/detail/concat.hpp>

#include <sys/wait.h>

namespace gpuml::testing {

struct outcome {
  int status;
  std::string out;
  std::string err;
};

class shell : public scratch_folder {
 public:
  /// The build's `gpuml` and examples are on the path.
  template <class... Parts>
  outcome operator()(const Parts&... command) const {
    const std::string line =
        detail::concat("cd ", shell_word(path()), " && PATH=", shell_word(build_folder() / "bin"), ":",
                       shell_word(build_folder() / "examples"), ":$PATH && (", command..., ") >.out 2>.err");
    const int status = std::system(line.c_str());
    return {WEXITSTATUS(status), read_file(path(".out")), read_file(path(".err"))};
  }

  /// Runs a command that must succeed, and returns its standard output.
  template <class... Parts>
  std::string output(const Parts&... command) const {  // NOLINT(*-nodiscard)
    const outcome result = (*this)(command...);
    INFO(detail::concat(command..., '\n', result.err));
    REQUIRE(result.status == 0);
    return result.out;
  }

  /// Checks that a command exits with 1, and says why.
  void refuses(const std::string& command, const std::string& message) const {
    const outcome result = (*this)(command);
    INFO(command);
    CHECK(result.status == 1);
    CHECK_THAT(result.err, Catch::Matchers::ContainsSubstring(message));
  }

  void need(const std::string& probe, const std::string& what) const {
    if ((*this)(probe).status != 0) missing("GPUML_REQUIRE_TOOLS", what);
  }

  [[nodiscard]] std::string read(const std::string& name) const { return read_file(path(name)); }
  [[nodiscard]] bool same(const std::string& a, const std::string& b) const {
    return (*this)("cmp ", a, " ", b).status == 0;
  }
};

/// The Python that should have scikit-learn.
inline std::string python() { return environment("GPUML_PYTHON", GPUML_PYTHON); }

/// A data file as a word of a command.
inline std::string data_word(const std::string& name) {
  return shell_word(std::filesystem::absolute(data_file(name)));
}

}  // namespace gpuml::testing
