// A linear model as one weight vector for each decision value.
#pragma once

#include <gpuml/svm/detail/score/model_arrays.hpp>
#include <gpuml/svm/detail/tiles/postings.hpp>

namespace gpuml::svm::detail {

/// A sum of rows. Where columns outnumber the non-zeros, only those that occur get a place.
class row_sum {
 public:
  explicit row_sum(const csr_matrix<double>& rows)
      : rows_(rows), has_gaps_(rows.columns > std::ssize(rows.indices)) {
    if (has_gaps_) {
      const postings by_column{rows};
      for (const index_t key : by_column.keys) {
        if (columns_.empty() || columns_.back() != key >> 32)
          columns_.push_back(static_cast<std::int32_t>(key >> 32));
      }
      for (const std::int32_t column : rows.indices)
        places_.push_back(
            static_cast<std::int32_t>(first_not_below(columns_.data(), 0, std::ssize(columns_), column)));
    }
    totals_.resize(has_gaps_ ? std::ssize(columns_) : rows.columns);
  }

  void add(index_t first, index_t last, const double* weights) {
    optimised([=, offsets = rows_.offsets.data(), places = has_gaps_ ? places_.data() : rows_.indices.data(),
               values = rows_.values.data(), totals = totals_.data()] GPUML_INLINE_LAMBDA() {
      for (index_t row = first; row < last; ++row) {
        if (weights[row] == 0) continue;
        for (index_t i = offsets[row]; i < offsets[row + 1]; ++i)
          totals[places[i]] += weights[row] * values[i];
      }
    });
  }

  /// Starts again from zero.
  void move_to(csr_matrix<double>& sums) {
    for (index_t place = 0; place < std::ssize(totals_); ++place) {
      if (totals_[place] != 0)
        sums.push(has_gaps_ ? columns_[place] : place, std::exchange(totals_[place], 0));
    }
    sums.end_row();
  }

 private:
  const csr_matrix<double>& rows_;
  bool has_gaps_;
  std::vector<std::int32_t> columns_;
  std::vector<std::int32_t> places_;  ///< Of each entry.
  std::vector<double> totals_;
};

/// Each decision value's weighted sum of the support vectors.
template <class Kernel>
csr_matrix<double> weight_vectors(const basic_model<Kernel>& model, const csr_matrix<double>& vectors) {
  const index_t classes = model.class_count();
  std::vector<index_t> class_start{0};
  for (const index_t size :
       is_classifier(model.type) ? model.class_sizes : std::vector<index_t>{vectors.rows, 0}) {
    class_start.push_back(class_start.back() + size);
  }

  csr_matrix<double> sums{.columns = vectors.columns};
  row_sum sum{vectors};
  for (index_t i = 0; i < classes; ++i) {
    for (index_t j = i + 1; j < classes; ++j) {
      sum.add(class_start[i], class_start[i + 1], model.coefficients.data() + (j - 1) * vectors.rows);
      sum.add(class_start[j], class_start[j + 1], model.coefficients.data() + i * vectors.rows);
      sum.move_to(sums);
    }
  }
  return sums;
}

}  // namespace gpuml::svm::detail
