// Numbers distinct texts in the order that they first appear.
#pragma once

#include <gpuml/core/config.hpp>

#include <string>
#include <unordered_map>
#include <vector>

namespace gpuml::io::detail {

class name_table {
 public:
  index_t number_of(const std::string& name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, std::ssize(names_));
    if (is_new) names_.push_back(name);
    return entry->second;
  }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

 private:
  std::unordered_map<std::string, index_t> numbers_;
  std::vector<std::string> names_;
};

}  // namespace gpuml::io::detail
