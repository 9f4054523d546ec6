// A copy of host rows in which one feature at a time is shuffled.
#pragma once

#include <gpuml/core/detail/random.hpp>
#include <gpuml/core/matrix.hpp>
#include <gpuml/forest/detail/trees.hpp>

#include <algorithm>
#include <numeric>

namespace gpuml::forest::detail {

/// By Fisher and Yates's method, with the library's own random numbers: those of <random> differ by platform.
inline std::vector<int> shuffled_order(index_t count, std::uint64_t seed) {
  require(count <= std::numeric_limits<int>::max(), "there must be fewer than 2^31 rows");
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (index_t i = 1; i < count; ++i) std::swap(order[i], order[scale_below(random_bits(seed, i), i + 1)]);
  return order;
}

/// Those that any split tests, ascending.
inline std::vector<int> features_in(const tree_arrays& trees) {
  std::vector<bool> used;
  for (index_t node = 0; node < trees.features.size(); ++node) {
    const int feature = trees.features[node];
    if (feature >= std::ssize(used)) used.resize(feature + 1);
    if (feature >= 0) used[feature] = true;
  }
  std::vector<int> features;
  for (int feature = 0; feature < std::ssize(used); ++feature) {
    if (used[feature]) features.push_back(feature);
  }
  return features;
}

class shuffled_rows {
 public:
  /// `first_index` is the model's.
  shuffled_rows(const matrix_view& rows, int first_index)
      : rows_(rows), shift_(column_shift(rows, first_index)) {
    if (rows.layout != layout::csr) dense_ = to_dense<float>(rows, order::column_major);
  }

  /// Valid until the next call. Sparse rows stay sparse.
  matrix_view with_shuffled(int feature, std::uint64_t seed) {
    const std::vector<int> order = shuffled_order(rows_.rows, seed);
    const auto value_for = [&](index_t row) {
      return static_cast<float>(row_reader{rows_, order[row], shift_}.at(feature));
    };
    if (rows_.layout != layout::csr) {
      for (index_t row = 0; row < rows_.rows; ++row) {
        if (last_ >= 0 && last_ != feature)
          dense_.values[last_ * rows_.rows + row] = static_cast<float>(row_reader{rows_, row}.value(last_));
        dense_.values[feature * rows_.rows + row] = value_for(row);
      }
      last_ = feature;
      return dense_;
    }
    sparse_ = {};
    for (index_t row = 0; row < rows_.rows; ++row) {
      const row_reader reader{rows_, row, shift_};
      for (index_t entry = reader.seek(0); entry < reader.seek(feature); ++entry) push(reader, entry);
      if (const float value = value_for(row); value != 0) sparse_.push(feature, value);
      for (index_t entry = reader.seek(feature + index_t{1}); entry < reader.size(); ++entry)
        push(reader, entry);
      sparse_.end_row();
    }
    return sparse_;
  }

 private:
  void push(const row_reader& reader, index_t entry) {
    sparse_.push(reader.column(entry), static_cast<float>(reader.value(entry)));
  }

  matrix_view rows_;
  int shift_;
  index_t last_ = -1;
  dense_matrix<float> dense_;
  csr_matrix<float> sparse_;
};

}  // namespace gpuml::forest::detail
