// A batch of linear problems on an executor, and how each pass is launched over them.
#pragma once

#include <gpuml/svm/detail/linear/feature_passes.hpp>
#include <gpuml/svm/detail/linear/row_passes.hpp>
#include <gpuml/svm/detail/linear/variable_passes.hpp>
#include <gpuml/svm/detail/train/batch_memory.hpp>
#include <gpuml/svm/detail/train/training_rows.hpp>

namespace gpuml::svm::detail::inline GPUML_ABI {

using linear_tasks = std::vector<linear_task>;

/// The parts depend on nothing but the problem and the kind of executor, and so neither do the sums.
template <class Executor, class Policies>
class linear_batch {
  using launcher_type = launcher_t<Executor>;
  using row_layout = typename Policies::layout;
  using rows_type = training_rows<Executor, Policies>;
  static constexpr bool is_gpu = launcher_type::is_gpu;
  static constexpr int most_parts = is_gpu ? 256 : 64;

 public:
  /// What one problem adds to a batch. With `frugal`, its sums have a single copy.
  static index_t bytes_for(const rows_type& rows, const problem_shape& shape, bool frugal) {
    batch_regions sizes;
    take_arrays(sizes, rows, shape, frugal);
    return sizes.bytes() + footprint<pass_totals>(most_parts) + 3 * allocation_alignment;
  }

  /// `reachable` is the rows in the executor's reach, or null if they must stream.
  linear_batch(rows_type& rows, const matrix_view* reachable, std::vector<dual_problem>& problems,
               bool frugal)
      : launcher_(rows.executor()),
        rows_(rows),
        reachable_(reachable),
        problems_(problems),
        memory_(rows.executor(), [&](batch_regions& regions) { lay_out(regions, frugal); }) {
    auto* const zeros = reinterpret_cast<std::byte*>(arrays_[0].trial);
    launcher_.zero(zeros, memory_.bytes().data() + memory_.bytes().size() - zeros);
    memory_.pair(arrays_, resident_arrays_);
    for (std::size_t i = 0; i < problems.size(); ++i) {
      memory_.pair(problems[i].rows, arrays_[i].rows);
      memory_.pair(problems[i].bounds, arrays_[i].bounds);
      memory_.pair(problems[i].targets, arrays_[i].residuals);
      memory_.pair(problems[i].a, arrays_[i].centre);
    }
    memory_.transfer(direction::upload);
  }

  void download() {
    for (std::size_t i = 0; i < problems_.size(); ++i) {
      memory_.pair(problems_[i].a, arrays_[i].trial);
      memory_.pair(problems_[i].f, arrays_[i].work);
    }
    memory_.transfer(direction::download);
  }

  template <class Body>
  void over_variables(linear_tasks& tasks, const Body& body) {
    for (linear_task& task : tasks) divide(task, arrays_[task.id].variables, is_gpu ? 2048 : 8192);
    launch(tasks, body);
  }

  void over_features(linear_tasks& tasks, feature_work what) {
    for (linear_task& task : tasks) divide(task, arrays_[task.id].unknowns(), is_gpu ? 512 : 8192);
    launch(tasks, update_features{{}, what});
  }

  /// The tasks give their items. For a sum they also give in `scale` a bound on its terms, and get the
  /// `scale` and `copies` of its cells.
  void over_rows(linear_tasks& tasks, int list, row_work what) {
    const bool sums = what > row_work::times_gradient;
    const index_t length = rows_.mean_length() + 8;
    for (linear_task& task : tasks) {
      const linear_arrays& problem = arrays_[task.id];
      // On a CPU each part's copy of the cells is more to add up.
      const index_t entries =
          is_gpu ? 8192 : greater<index_t>(32768, sums ? index_t{8} * problem.unknowns() : 0);
      divide(task, task.count, ceil_div(entries, length), is_gpu ? 2048 : sums ? problem.copies : 1024);
      task.copies = lesser(task.parts, problem.copies);
      const double terms = reachable_ != nullptr ? 2. * task.count / task.copies + 2 : task.count + 1;
      const double most = terms * task.scale;
      task.scale =
          is_gpu && sums && most > 1e-280 && is_finite(most) ? std::ldexp(1., 61 - std::ilogb(most)) : 1;
    }
    launch_rows(tasks, list, [&](const listed_rows<row_layout>& rows) {
      return multiply_rows<row_layout>{{}, rows, what};
    });
  }

  /// The tasks give the number of free variables.
  void factorise(linear_tasks& tasks) {
    for (linear_task& task : tasks) {
      divide(task, task.count, is_gpu ? 4 * gram_panel_rows : 1024, arrays_[task.id].grams);
      task.copies = task.parts;
    }
    launch_rows(tasks, free_list,
                [](const listed_rows<row_layout>& rows) { return add_outer_products<row_layout>{{}, rows}; });
    for (linear_task& task : tasks) {
      const int size = arrays_[task.id].unknowns();
      divide(task, size * (size + 1), is_gpu ? 512 : 16384);
    }
    launch(tasks, assemble_system{});
    for (linear_task& task : tasks) task.parts = 1;
    launch(tasks, solve_system{});
  }

  /// Waits for the last pass, whose tasks these were.
  std::vector<pass_totals> totals(const linear_tasks& tasks) {
    const int parts = most_parts_of(tasks);
    std::vector<pass_totals> by_part(tasks.size() * parts);
    launcher_.copy(by_part.data(), totals_, by_part.size() * sizeof(pass_totals));
    uploads_.clear();
    std::vector<pass_totals> by_task(tasks.size());
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      for (int part = 0; part < tasks[i].parts; ++part) by_task[i].add(by_part[i * parts + part]);
    }
    return by_task;
  }

 private:
  static linear_arrays take_arrays(batch_regions& memory, const rows_type& rows, const problem_shape& shape,
                                   bool frugal) {
    auto& [inputs, results, working] = memory;
    const index_t variables = shape.variables;
    const index_t features = rows.view().columns;
    const index_t unknowns = features + shape.groups;
    const index_t width = is_narrow(features) ? round_up(unknowns, 4) : 0;
    const index_t searched = is_narrow(features) ? 0 : unknowns;
    const auto up_to = [&](index_t wanted, index_t most) {
      return frugal ? 1 : greater<index_t>(1, lesser(wanted, most));
    };
    const index_t copies =
        up_to(variables * rows.mean_length() / (8 * unknowns), is_gpu && is_narrow(features) ? 64
                                                               : is_gpu                      ? 16
                                                                                             : 32);
    const index_t grams = up_to(variables / (512 + 4 * width), is_gpu ? 256 : 32);
    return {.variables = shape.variables,
            .groups = shape.groups,
            .features = static_cast<int>(features),
            .copies = static_cast<int>(copies),
            .grams = static_cast<int>(grams),
            .rows = inputs.take<int>(variables + shape.predicted),
            .bounds = inputs.take<double>(variables),
            .residuals = inputs.take<double>(variables),
            .centre = inputs.take<double>(variables),
            .trial = results.take<double>(variables),
            .work = results.take<double>(variables + shape.predicted),
            .lists = {working.take<int>(variables), working.take<int>(variables)},
            .list_sizes = working.take<int>(index_t{2} * most_parts),
            .weights = working.take<double>(unknowns),
            .gradient = working.take<double>(unknowns),
            .direction = working.take<double>(unknowns),
            .cells = working.take<double>(copies * unknowns),
            .error = working.take<double>(searched),
            .search = working.take<double>(searched),
            .product = working.take<double>(searched),
            .preconditioner = working.take<double>(searched),
            .panels = working.take<double>(grams * width * gram_panel_rows),
            .gram = working.take<double>(grams * width * width),
            .system = working.take<double>(width * (width + 1))};
  }

  void lay_out(batch_regions& memory, bool frugal) {
    const index_t count = std::ssize(problems_);
    resident_arrays_ = memory.inputs.take<linear_arrays>(count);
    tasks_ = memory.working.take<linear_task>(count);
    totals_ = memory.working.take<pass_totals>(count * most_parts);
    arrays_.clear();
    for (const dual_problem& problem : problems_)
      arrays_.push_back(take_arrays(memory, rows_, problem, frugal));
  }

  static void divide(linear_task& task, int count, index_t part_size, int most = most_parts) {
    task.count = count;
    task.parts = static_cast<int>(greater<index_t>(1, lesser<index_t>(ceil_div(count, part_size), most)));
  }

  static int most_parts_of(const linear_tasks& tasks) {
    int parts = 1;
    for (const linear_task& task : tasks) parts = greater(parts, task.parts);
    return parts;
  }

  template <class Body>
  void launch(const linear_tasks& tasks, const Body& body) {
    if (tasks.empty()) return;
    if (tasks.size() > 1)
      launcher_.copy_async(tasks_, uploads_.emplace_back(tasks).data(), tasks.size() * sizeof(linear_task));
    const int parts = most_parts_of(tasks);
    launcher_.for_each_block(std::ssize(tasks) * parts,
                             linear_pass<Body>{body, resident_arrays_, tasks[0],
                                               tasks.size() > 1 ? tasks_ : nullptr, parts, totals_});
  }

  template <class MakeBody>
  void launch_rows(const linear_tasks& tasks, int list, const MakeBody& make_body) {
    const auto lanes = static_cast<int>(
        lesser<std::uint64_t>(std::bit_ceil<std::uint64_t>(rows_.mean_length() / 16 + 1), warp_size));
    if (reachable_ != nullptr) return launch(tasks, make_body({row_source{*reachable_}, list, false, lanes}));
    for (const linear_task& whole : tasks) {
      std::vector<int> ids(whole.count);
      if (list != no_list)
        launcher_.copy(ids.data(), arrays_[whole.id].lists[list], ids.size() * sizeof(int));
      for (int i = 0; i < whole.count; ++i)
        ids[i] = problems_[whole.id].rows[list == no_list ? whole.first + i : ids[i]];
      rows_.stream({whole.count, nullptr, ids.data()}, {}, [&](const row_run& run) {
        linear_task task = whole;
        task.first += static_cast<int>(run.first);
        task.count = run.count;
        launch({task}, make_body({run.source, list, true, lanes}));
      });
    }
  }

  launcher_type launcher_;
  rows_type& rows_;
  const matrix_view* reachable_;
  std::vector<dual_problem>& problems_;
  std::vector<linear_arrays> arrays_;
  linear_arrays* resident_arrays_ = nullptr;
  linear_task* tasks_ = nullptr;
  pass_totals* totals_ = nullptr;
  std::vector<linear_tasks> uploads_;  ///< Queued copies read these.
  batch_memory<Executor> memory_;
};

}  // namespace gpuml::svm::detail::inline GPUML_ABI
