// What the recommender's tests share, beyond its formulas.
#pragma once

#include "support/cf_reference.hpp"
#include "support/files.hpp"

namespace gpuml::testing {

inline std::string bytes_of(const cf::model& model) {
  const scratch_folder folder;
  cf::save(model, folder.path("model"));
  return read_file(folder.path("model"));
}

inline io::rating_list movielens(const std::string& part) {
  return io::read_ratings(data_file("ratings/" + part + ".csv"), {.times = io::rating_values::required});
}

}  // namespace gpuml::testing
