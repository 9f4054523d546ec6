// Rough counts of operations, by which --device auto chooses.
#pragma once

#include <gpuml/cf/model.hpp>

namespace gpuml::cli {

/// A build takes a few for each pair of one user's ratings, taking the spread of the users to triple those.
inline double operations(double ratings, double users) { return 20 * ratings * ratings / users; }

inline constexpr double operations_a_pair = 4000;

inline double operations_a_list(const cf::model& model) {
  return static_cast<double>(model.neighbours().entries().size()) *
         (model.settings().ranking == cf::ranking::prediction ? 30 : 1);
}

}  // namespace gpuml::cli
