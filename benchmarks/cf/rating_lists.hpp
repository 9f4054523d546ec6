// The recommender's workloads' ratings, each made once.
#pragma once

#include "support/cf_reference.hpp"
#include "support/harness.hpp"
#include "support/rating_sets.hpp"

#include <fstream>

namespace gpuml::bench::recommending {

using testing::rating_shape;

/// peers/cf.py asks for a copy through GPUML_RATINGS_COPY.
inline const csr_matrix<float>& ratings_of(const rating_shape& shape) {
  static std::map<const rating_shape*, csr_matrix<float>> made;
  if (made.contains(&shape)) return made[&shape];
  const csr_matrix<float>& set = made[&shape] = testing::rating_set(shape);
  double pairs = 0;
  for (index_t user = 0; user < set.rows; ++user)
    pairs += std::pow(set.offsets[user + 1] - set.offsets[user], 2);
  expect(std::abs(pairs / sum_of_squares(shape.users, shape.ratings) - 1) < 0.01, "the set has ", pairs,
         " pairs");
  if (const std::string path = testing::environment("GPUML_RATINGS_COPY"); !path.empty()) {
    const auto write = [&](const char* name, const auto& array) {
      std::ofstream{path + name}.write(reinterpret_cast<const char*>(array.data()),
                                       array.size() * sizeof(array[0]));
    };
    write("/offsets", set.offsets);
    write("/indices", set.indices);
    write("/values", set.values);
  }
  return set;
}

inline const csr_matrix<float>& purchases() {
  static const csr_matrix<float> set = testing::purchases();
  return set;
}

/// Ids are the numbers of the rows and the columns.
inline const io::rating_list& list_of(const csr_matrix<float>& set) {
  static std::map<const void*, io::rating_list> lists;
  io::rating_list& made = lists[&set];
  if (!made.ratings.empty()) return made;
  for (int user = 0; user < set.rows; ++user) made.users.add(detail::concat(user));
  for (int item = 0; item < set.columns; ++item) made.items.add(detail::concat(item));
  made.ratings.reserve(set.values.size());
  for (int user = 0; user < set.rows; ++user) {
    for (index_t i = set.offsets[user]; i < set.offsets[user + 1]; ++i)
      made.ratings.push_back({user, set.indices[i], set.values[i]});
  }
  return made;
}

inline const io::rating_list& netflix_list() { return list_of(ratings_of(testing::netflix)); }

inline cf::model purchases_model(const gpu& exec) {
  return cf::build(exec, list_of(purchases()), cf::cosine{}, {.implicit = true});
}

/// Event `number` of an endless run, by any user for an item that is drawn by its popularity.
inline std::pair<std::string, std::string> later_purchase(index_t number) {
  return {detail::concat(detail::scale_below(detail::random_bits(8, number), purchases().rows)),
          detail::concat(testing::purchased_item({}, detail::random_bits(9, number)))};
}

}  // namespace gpuml::bench::recommending
