// The gpuml command: finds the subcommand, and turns exceptions into messages.
#include "commands.hpp"
#include "common/ranks.hpp"

#include <array>
#include <csignal>
#include <cstdio>

namespace gpuml::cli {
namespace {

struct command {
  const char* name;
  const char* summary;
  void (*run)(arguments&);
  const char* outputs = "";  ///< See `arguments`.
  bool runs_on_ranks = false;
};

constexpr std::array commands{
    command{"svm-train", "train an SVM, or cross-validate one", svm_train, "MODEL", true},
    command{"svm-predict", "score a data file with an SVM model", svm_predict, "OUTPUT", true},
    command{"svm-scale", "scale each feature to an interval", svm_scale, "-s"},
    command{"svm-grid", "search for the best C and gamma", svm_grid, "", true},
    command{"svm-codegen", "turn an SVM model into C, CUDA or OpenCL source", svm_codegen, "OUTPUT_SOURCE"},
    command{"forest-train", "train boosted or bagged trees", forest_train, "MODEL --importances", true},
    command{"forest-predict", "predict a data file's rows with a forest", forest_predict, "OUTPUT", true},
    command{"forest-importances", "rank its features by shuffling each", forest_importances, "OUTPUT", true},
    command{"forest-convert", "write a forest as ONNX or Treelite's file, or from that", forest_convert,
            "MODEL --levels"},
    command{"cf-build", "build a recommender from ratings", cf_build, "MODEL", true},
    command{"cf-update", "add, change or remove its ratings", cf_update, "MODEL"},
    command{"cf-predict", "predict the ratings of pairs", cf_predict, "OUTPUT"},
    command{"cf-recommend", "list the best items for users", cf_recommend, "OUTPUT"},
    command{"cf-similar", "list items' nearest neighbours", cf_similar, "OUTPUT"},
    command{"cf-evaluate", "score it on test ratings", cf_evaluate},
    command{"cf-search", "search for the settings whose lists do best", cf_search},
    command{"cf-serve", "serve it over HTTP", cf_serve},
    command{"cf-split", "split ratings into training and test", cf_split, "TRAIN TEST"},
};

const command* find_command(std::string_view name) {
  for (const command& candidate : commands) {
    if (name == candidate.name) return &candidate;
  }
  return nullptr;
}

void print_usage(std::FILE* to) {
  std::fputs("Usage: gpuml COMMAND [options] ...\n\nCommands:\n", to);
  for (const command& each : commands) std::fprintf(to, "  %-20s%s\n", each.name, each.summary);
  std::fputs("\n'gpuml COMMAND --help' lists a command's options.\n", to);
}

/// The library speaks of "the decimal mark option", which here is --decimal-mark.
std::string with_flags(std::string message) {
  for (std::string name : {"categorical", "columns", "comments", "decimal mark", "delimiter", "header",
                           "ignore", "implicit", "item column", "label", "skip_incomplete"}) {
    const std::string phrase = "the " + name + " option";
    std::ranges::replace_if(name, [](char c) { return c == ' ' || c == '_'; }, '-');
    if (const std::size_t at = message.rfind(phrase); at != std::string::npos)
      message.replace(at, phrase.size(), "--" + name);
  }
  return message;
}

int run(std::vector<std::string> words) {
  // Called through a link such as svm-predict, the program is that subcommand.
  const command* chosen = find_command(words[0].substr(words[0].rfind('/') + 1));
  words.erase(words.begin());
  if (chosen == nullptr) {
    const std::string first = words.empty() ? "" : words[0];
    if (first == "--version") {
      std::printf("gpuml %d.%d.%d\n", GPUML_VERSION_MAJOR, GPUML_VERSION_MINOR, GPUML_VERSION_PATCH);
      return 0;
    }
    const bool wants_help = first == "--help" || first == "-h" || first == "help";
    chosen = find_command(first);
    if (chosen == nullptr) {
      if (!wants_help && !first.empty())
        std::fprintf(stderr, "gpuml: there is no command '%s'\n\n", first.c_str());
      print_usage(wants_help ? stdout : stderr);
      return wants_help ? 0 : 1;
    }
    words.erase(words.begin());
  }
  arguments args{chosen->name, std::move(words), chosen->outputs, chosen->runs_on_ranks};
  try {
    chosen->run(args);
  } catch (const help_requested& help) {
    std::fputs(help.what(), stdout);
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw io_error{"cannot write to standard output"};
  ranks::finish();
  return 0;
}

}  // namespace
}  // namespace gpuml::cli

int main(int argc, char** argv) try {
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit is then an ordinary write error
  return gpuml::cli::run({argv, argv + argc});
} catch (const std::bad_alloc&) {
  gpuml::cli::ranks::fail("out of memory");
  return 1;
} catch (const std::exception& error) {
  gpuml::cli::ranks::fail(gpuml::cli::with_flags(error.what()).c_str());
  return 1;
}
