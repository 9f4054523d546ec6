// Turns a raw table into an SVM's features: a blank number is the mean, and each level of a category, with a
// blank as one more, is an indicator.
#pragma once

#include <gpuml/io/table.hpp>
#include <gpuml/svm/training.hpp>

#include <algorithm>
#include <cmath>
#include <span>

namespace gpuml::svm::detail {

/// Its value is (the number, or the indicator - offset) / spread.
struct table_feature {
  static constexpr int no_level = -1;
  index_t column;
  int level;  ///< The column's number of levels stands for a blank.
  double mean;
  double offset = 0;
  double spread = 1;
};

class table_encoding {
 public:
  /// It learns from the rows that have a weight, or without any from all.
  table_encoding(const io::table& data, std::span<const double> weights, bool standardizes,
                 kernel_type kernel)
      : data_(data), cells_(data.x) {
    require(std::ssize(data.schema.features) == data.x.columns, "the table has ", data.x.columns,
            " columns, but its schema has ", data.schema.features.size());
    require(weights.empty() || std::ssize(weights) == data.x.rows, "sample_weights has ", weights.size(),
            " elements for ", data.x.rows, " rows");
    require(kernel != kernel_type::precomputed, "a table takes no precomputed kernel");
    for (index_t row = 0; row < data.x.rows; ++row) {
      if (weights.empty() || weights[row] > 0) rows_.push_back(row);
    }
    require(!rows_.empty(), "there are no rows to train on");
    for (index_t column = 0; column < data.x.columns; ++column) {
      starts_.push_back(features_.size());
      // A shift leaves distances as they are, so without it the indicators stay sparse.
      is_category(column) ? add_levels(column, standardizes, kernel != kernel_type::rbf)
                          : add_number(column, standardizes);
    }
    starts_.push_back(features_.size());
  }

  [[nodiscard]] const std::vector<table_feature>& features() const { return features_; }

  /// Of every row. A level that it has not learned sets no indicator.
  [[nodiscard]] csr_matrix<double> encoded() const {
    csr_matrix<double> x{.columns = std::ssize(features_)};
    for (index_t row = 0; row < data_.x.rows; ++row) {
      for (index_t column = 0; column < data_.x.columns; ++column) push_cell(x, row, column);
      x.end_row();
    }
    return x;
  }

 private:
  [[nodiscard]] bool is_category(index_t column) const {
    return data_.schema.features[column].kind == io::column_kind::category;
  }

  [[nodiscard]] double cell(index_t row, index_t column) const {
    return data_.x.values[row * cells_.row_stride + column * cells_.column_stride];
  }

  [[nodiscard]] int level_of(index_t row, index_t column) const {
    const auto levels = static_cast<int>(data_.schema.features[column].levels.size());
    const double value = cell(row, column);
    if (is_blank(value)) return levels;
    if (value < 0 || value >= levels || value != std::floor(value))
      throw row_error{row, "holds a level that its schema lacks"};
    return static_cast<int>(value);
  }

  /// By its bits, so that no compiler flag can make it false.
  static bool is_blank(double value) { return bit_cast<std::uint64_t>(value) << 1U > 0x7ffULL << 53U; }

  void add_number(index_t column, bool standardizes) {
    double count = 0;
    double mean = 0;
    double squares = 0;
    for (const index_t row : rows_) {
      const double value = cell(row, column);
      if (is_blank(value)) continue;
      if (!is_finite(value)) throw row_error{row, "holds an infinity"};
      const double step = value - mean;
      mean += step / ++count;
      squares += step * (value - mean);
    }
    const double spread = std::sqrt(squares / static_cast<double>(rows_.size()));
    features_.push_back({column, table_feature::no_level, mean, standardizes ? mean : 0,
                         standardizes && spread > 0 ? spread : 1});
  }

  void add_levels(index_t column, bool standardizes, bool centres) {
    std::vector<index_t> counts(data_.schema.features[column].levels.size() + 1);
    for (const index_t row : rows_) ++counts[level_of(row, column)];
    for (int level = 0; level < std::ssize(counts); ++level) {
      const double share = static_cast<double>(counts[level]) / static_cast<double>(rows_.size());
      if (share == 0) continue;
      features_.push_back({column, level, share, standardizes && centres ? share : 0,
                           standardizes && share < 1 ? std::sqrt(share * (1 - share)) : 1});
    }
  }

  void push_cell(csr_matrix<double>& x, index_t row, index_t column) const {
    const auto push = [&](const table_feature& feature, double value) {
      if (value != feature.offset)
        x.push(&feature - features_.data(), (value - feature.offset) / feature.spread);
    };
    const std::span own{features_.data() + starts_[column], features_.data() + starts_[column + 1]};
    if (!is_category(column))
      return push(own[0], is_blank(cell(row, column)) ? own[0].mean : cell(row, column));
    const int level = level_of(row, column);
    const auto first = std::ranges::lower_bound(own, level, {}, &table_feature::level);
    const std::span set{first, std::ranges::upper_bound(own, level, {}, &table_feature::level)};
    for (const table_feature& feature : own[0].offset != 0 ? own : set)
      push(feature, feature.level == level ? 1 : 0);
  }

  const io::table& data_;
  matrix_view cells_;
  std::vector<index_t> rows_;
  std::vector<table_feature> features_;
  std::vector<std::size_t> starts_;  ///< Of each column's features.
};

}  // namespace gpuml::svm::detail
