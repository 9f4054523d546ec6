// Finds the reference data, unpacked, and LIBSVM's models of it. The benchmarks use this too.
#pragma once

#include <unistd.h>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

namespace gpuml::testing {

inline std::string environment(const char* name, const std::string& otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != 0 ? value : otherwise;
}

inline std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string{"'\\''"} : std::string{c};
  return word + "'";
}

/// The folder above the one that holds this program.
inline std::filesystem::path build_folder() {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
}

/// A file in the build folder's cache, made on first use by `command DRAFT`.
inline std::optional<std::string> cached(const std::string& name, const std::string& command) {
  std::string path = build_folder() / "data" / name;
  if (std::filesystem::exists(path)) return path;
  create_directories(std::filesystem::path{path}.parent_path());
  const std::string draft = path + "." + std::to_string(getpid());
  if (std::system((command + " " + shell_word(draft)).c_str()) != 0) {
    std::filesystem::remove(draft);
    return std::nullopt;
  }
  std::filesystem::rename(draft, path);
  return path;
}

/// A file such as "svm/a1a" under GPUML_DATA_DIR, which may be stored as "svm/a1a.xz".
inline std::optional<std::string> find_data(const std::string& name) {
  std::string path = environment("GPUML_DATA_DIR", "../shared/data") + "/" + name;
  if (std::filesystem::exists(path)) return path;
  if (!std::filesystem::exists(path + ".xz")) return std::nullopt;
  return cached(name, "xz -dc " + shell_word(path + ".xz") + " >");
}

/// The model that LIBSVM's own svm-train makes of a data file.
inline std::optional<std::string> find_libsvm_model(const std::string& name, const std::string& data,
                                                    const std::string& flags) {
  const std::string file = "svm/models/" + name + ".model";
  if (auto shipped = find_data(file)) return shipped;
  const auto training = find_data("svm/" + data);
  if (!training) return std::nullopt;
  return cached(file, "svm-train -q -m 2000 " + flags + " " + shell_word(*training));
}

}  // namespace gpuml::testing
