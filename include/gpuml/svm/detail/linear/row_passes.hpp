// The linear solver's passes over the rows: products with X and with its transpose. A row has one more
// feature, a 1 for its group's bias.
#pragma once

#include <gpuml/svm/detail/linear/linear_task.hpp>
#include <gpuml/svm/detail/tiles/row_source.hpp>

namespace gpuml::svm::detail {

inline constexpr int no_list = -1;

/// The rows of a list of variables.
template <class Layout>
struct listed_rows {
  typed_rows<Layout> source;
  int list;
  bool streamed;  ///< The source is only the task's own rows, in order.
  int lanes;      ///< For a row.

  [[nodiscard]] GPUML_INLINE int variable(const linear_arrays& problem, const linear_task& task,
                                          int item) const {
    if (list == no_list) return task.first + item;
    return (list == free_list ? problem.lists[free_list] : problem.lists[changed_list])[task.first + item];
  }

  [[nodiscard]] GPUML_INLINE basic_row_reader<Layout> row(const linear_arrays& problem, int item,
                                                          int variable) const {
    return source[streamed ? item : problem.rows[variable]].raw();
  }

  /// For a CPU: some items ahead a row's place is fetched, and fewer ahead the row.
  GPUML_INLINE void prefetch(const linear_arrays& problem, const linear_task& task, int item,
                             int last) const {
    if (streamed) return;
    source.prefetch_place(problem.rows[variable(problem, task, lesser(item + 12, last))]);
    source[problem.rows[variable(problem, task, lesser(item + 3, last))]].raw().prefetch();
  }
};

enum class row_work : std::uint8_t {
  times_direction,  ///< Into `work`.
  times_gradient,   ///< Into `work`.
  add_changes,      ///< Each row times its `work`, into the cells.
  add_squares,
  add_curvature,  ///< Each row times its product with the search direction.
};

template <class Layout>
struct multiply_rows : reports<> {
  listed_rows<Layout> rows;
  row_work what;

  template <class Block>
  GPUML_INLINE void operator()(const linear_arrays& problem, const linear_task& task, const task_part& part,
                               const Block& block, pass_totals& /*found*/) const {
    const auto lanes = block.part(rows.lanes);
    const double* vector = what == row_work::times_direction  ? problem.direction
                           : what == row_work::times_gradient ? problem.gradient
                           : what == row_work::add_curvature  ? problem.search
                                                              : nullptr;
    double* __restrict cells = problem.cells + index_t{part.number % task.copies} * problem.unknowns();
    double bias_sums[2] = {};
    for (int item = part.first + block.lane / lanes.size; item < part.last; item += block.size / lanes.size) {
      if constexpr (Block::size == 1) rows.prefetch(problem, task, item, part.last - 1);
      const int variable = rows.variable(problem, task, item);
      const int bias = problem.bias_of(variable);
      const basic_row_reader<Layout> row = rows.row(problem, item, variable);
      double weight = what == row_work::add_changes ? problem.work[variable] : 1;
      if (vector != nullptr) weight = product(row, vector, lanes) + vector[bias];
      if (what <= row_work::times_gradient) {
        if (lanes.lane == 0) problem.work[variable] = weight;
        continue;
      }
      weight *= task.scale;
      add(row, weight, cells, lanes);
      bias_sums[0] += lanes.lane == 0 && bias == problem.features ? weight : 0;
      bias_sums[1] += lanes.lane == 0 && bias != problem.features ? weight : 0;
    }
    GPUML_UNROLL
    for (int group = 0; group < 2; ++group) {
      if (what <= row_work::times_gradient || group == problem.groups) break;
      const double sum = block.sum(bias_sums[group]);
      if (block.lane == 0) add_to_cell(cells + problem.features + group, sum);
    }
  }

 private:
  template <class Lanes>
  GPUML_INLINE static double product(const basic_row_reader<Layout>& row, const double* vector,
                                     const Lanes& lanes) {
    double chains[4] = {};
    row.for_each(lanes.lane, lanes.size, [&] GPUML_INLINE_LAMBDA(index_t column, double value, int chain) {
      chains[chain] += value * vector[column];
    });
    return lanes.sum((chains[0] + chains[1]) + (chains[2] + chains[3]));
  }

  template <class Lanes>
  GPUML_INLINE void add(const basic_row_reader<Layout>& row, double weight, double* __restrict cells,
                        const Lanes& lanes) const {
    const auto add_terms = [&] GPUML_INLINE_LAMBDA(const auto& term) {
      row.for_each(lanes.lane, lanes.size,
                   [&] GPUML_INLINE_LAMBDA(index_t column, double value, int /*chain*/) {
                     add_to_cell(cells + column, term(value));
                   });
    };
    if (what == row_work::add_squares)
      return add_terms([&] GPUML_INLINE_LAMBDA(double value) { return weight * value * value; });
    add_terms([&] GPUML_INLINE_LAMBDA(double value) { return weight * value; });
  }
};

/// Adds the rows' outer products to the upper triangle of the part's Gram matrix. Rows of any layout are
/// first spread into a dense panel.
template <class Layout>
struct add_outer_products : reports<> {
  listed_rows<Layout> rows;

  template <class Block>
  GPUML_INLINE void operator()(const linear_arrays& problem, const linear_task& task, const task_part& part,
                               const Block& block, pass_totals& /*found*/) const {
    const auto lanes = block.part(8);
    const index_t width = problem.padded();
    const auto tiles = static_cast<int>(width / 4);
    double* panel = problem.panels + part.number * width * gram_panel_rows;
    for (int first = part.first; first < part.last; first += gram_panel_rows) {
      const int count = lesser(int{gram_panel_rows}, part.last - first);
      for (index_t i = block.lane; i < count * width; i += block.size) panel[i] = 0;
      block.sync();
      for (int i = block.lane / lanes.size; i < count; i += block.size / lanes.size) {
        const int variable = rows.variable(problem, task, first + i);
        double* line = panel + i * width;
        rows.row(problem, first + i, variable)
            .for_each(lanes.lane, lanes.size,
                      [&] GPUML_INLINE_LAMBDA(index_t column, double value, int /*chain*/) {
                        line[column] = value;
                      });
        if (lanes.lane == 0) line[problem.bias_of(variable)] = 1;
      }
      block.sync();
      // The triangle's rows pair up, a long with a short, into a rectangle.
      for (int tile = block.lane; tile < tiles * (tiles + 1) / 2; tile += block.size) {
        const int upper = tile / (tiles + 1);
        const int along = upper + tile % (tiles + 1);
        const int top = along < tiles ? upper : tiles - 1 - upper;
        add_tile(panel, width, count, 4 * top, 4 * (along < tiles ? along : along - 1 - upper),
                 problem.gram + part.number * width * width);
      }
      block.sync();
    }
  }

 private:
  struct alignas(16) four {
    double values[4];
  };

  GPUML_INLINE static void add_tile(const double* panel, index_t width, int count, int top, int left,
                                    double* gram) {
    four sums[4] = {};
    for (index_t row = 0; row < count; ++row) {
      const four a = *reinterpret_cast<const four*>(panel + row * width + top);
      const four b = *reinterpret_cast<const four*>(panel + row * width + left);
      GPUML_UNROLL
      for (int i = 0; i < 4; ++i) {
        GPUML_UNROLL
        for (int j = 0; j < 4; ++j) sums[i].values[j] += a.values[i] * b.values[j];
      }
    }
    GPUML_UNROLL
    for (int i = 0; i < 4; ++i) {
      four& total = *reinterpret_cast<four*>(gram + (top + i) * width + left);
      GPUML_UNROLL
      for (int j = 0; j < 4; ++j) total.values[j] += sums[i].values[j];
    }
  }
};

}  // namespace gpuml::svm::detail
