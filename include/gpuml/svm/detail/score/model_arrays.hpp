// A model's arrays in an executor's memory, and the job that sums a batch of rows over them.
#pragma once

#include <gpuml/svm/detail/tiles/format.hpp>
#include <gpuml/svm/model.hpp>

namespace gpuml::svm::detail {

/// Support vectors come in groups: a class each where there are more than two, else one group. Every vector
/// has a weight in each of `columns` sums.
struct weight_table {
  int groups = 1;
  int columns = 1;
  const int* first_vector = nullptr;      ///< A group, and one past the last.
  const index_t* first_weight = nullptr;  ///< A group.
  const double* weights = nullptr;
  const float* float_weights = nullptr;
  index_t stride = 0;
  split_weights halves{};
};

/// Some of a model's vectors. Each piece after the first adds to the sums of those before it.
struct model_piece {
  /// Dense rows of doubles, padded to a multiple of four, or CSR.
  matrix_view vectors{};
  weight_table table{};
  inverted_index index{};  ///< For the sparse path.
  int first = 0;           ///< The vectors in earlier pieces.
};

/// The place of the pair i < j among the decision values.
GPUML_INLINE index_t pair_index(index_t classes, index_t i, index_t j) {
  return i * (2 * classes - i - 1) / 2 + j - i - 1;
}

/// Cuts each group into `splits` parts, so that a few rows still make many blocks.
struct sum_job {
  weight_table table;
  row_count count;
  int max_splits;
  int busy_rows;              ///< Rows times parts that keep the executor busy.
  double* sums;               ///< [part][column][row]
  bool keeps_floats = false;  ///< In the first half of each part.
  bool adds = false;
  int rows = 0;
  int splits = 1;

  [[nodiscard]] GPUML_INLINE sum_job with_rows(index_t known) const {
    sum_job job = *this;
    job.rows = static_cast<int>(known);
    job.splits = greater(1, lesser(max_splits, busy_rows / table.groups / greater(job.rows, 1)));
    return job;
  }

  [[nodiscard]] GPUML_INLINE sum_job current() const {
    return count.listed != nullptr ? with_rows(count.get()) : *this;
  }

  [[nodiscard]] sum_job over(const model_piece& piece) const {
    sum_job job = *this;
    job.table = piece.table;
    job.adds = piece.first > 0;
    return job;
  }

  [[nodiscard]] GPUML_INLINE int parts() const { return table.groups * splits; }
  [[nodiscard]] GPUML_INLINE int max_rows() const { return rows; }

  [[nodiscard]] GPUML_INLINE sum_task task(int part) const {
    const int group = part / splits;
    const int first = table.first_vector[group];
    const sum_task whole{.rows = {.count = rows},
                         .vectors = {.first = first, .count = table.first_vector[group + 1] - first},
                         .weights = table.weights + table.first_weight[group],
                         .float_weights = table.float_weights + table.first_weight[group],
                         .weight_stride = table.stride,
                         .columns = table.columns,
                         .sums = sums + index_t{group} * splits * table.columns * rows,
                         .sum_stride = rows,
                         .adds = adds,
                         .halves = table.halves.from(table.first_weight[group]),
                         .keeps_floats = keeps_floats};
    return whole.part(part % splits, splits);
  }

  template <class Inputs>
  GPUML_INLINE static Inputs inputs(const Inputs& shared, int /*part*/) {
    return shared;
  }

  /// Where there is one decision value.
  [[nodiscard]] GPUML_INLINE double total(index_t row) const {
    double sum = 0;
    for (int split = 0; split < splits; ++split) sum += sums[index_t{split} * rows + row];
    return sum;
  }

  /// The weighted kernel sums of class i with each of the later classes `others`. All of a split's loads are
  /// in flight together.
  template <int Count>
  GPUML_INLINE void pair_totals(int classes, int i, const int (&others)[Count], index_t row,
                                double (&totals)[Count]) const {
    keeps_floats ? add_pairs(reinterpret_cast<const float*>(sums) + row, classes, i, others, totals)
                 : add_pairs(sums + row, classes, i, others, totals);
  }

 private:
  template <class Sum, int Count>
  GPUML_INLINE void add_pairs(const Sum* part, int classes, int i, const int (&others)[Count],
                              double (&totals)[Count]) const {
    const index_t part_size = index_t{table.columns} * rows * (std::is_same_v<Sum, float> ? 2 : 1);
    const index_t group_size = splits * part_size;
    // A linear model has a column for each pair. Otherwise class i has one for each other class.
    const index_t own_start = table.groups == 1 ? pair_index(classes, i, 0) * rows : i * group_size - rows;
    GPUML_UNROLL
    for (int k = 0; k < Count; ++k) totals[k] = 0;
    GPUML_ROLLED
    for (int split = 0; split < splits; ++split, part += part_size) {
      const Sum* others_sums = part + index_t{i} * rows;
      GPUML_UNROLL
      for (int k = 0; k < Count; ++k) {
        totals[k] += part[own_start + index_t{others[k]} * rows] +
                     (table.groups == 1 ? 0 : others_sums[others[k] * group_size]);
      }
    }
  }
};

/// The pair that a column of a class's weights belongs to.
GPUML_INLINE index_t pair_of_column(index_t classes, index_t group, index_t column) {
  return column < group ? pair_index(classes, column, group) : pair_index(classes, group, column + 1);
}

/// What turns sums into answers.
struct decision_rule {
  model_type type = model_type::c_svc;
  int classes = 2;
  const double* rho = nullptr;
  const int* labels = nullptr;
  const platt_parameters* platt = nullptr;
  const double* density_marks = nullptr;

  [[nodiscard]] GPUML_INLINE index_t decision_count() const { return index_t{classes} * (classes - 1) / 2; }
};

template <class Kernel>
struct model_arrays {
  Kernel kernel;
  /// A linear model: the vectors are one weight vector a decision value, and there is no weight table.
  bool collapsed = false;
  scaling_ref scaling{};
  decision_rule rule{};
};

}  // namespace gpuml::svm::detail
