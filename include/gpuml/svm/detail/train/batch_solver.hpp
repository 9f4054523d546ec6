// Solves a batch of problems side by side, by SMO. This is the driver that both executors run.
#pragma once

#include <gpuml/svm/detail/train/batch_memory.hpp>
#include <gpuml/svm/detail/train/candidates.hpp>
#include <gpuml/svm/detail/train/folds.hpp>
#include <gpuml/svm/detail/train/kernel_source.hpp>
#include <gpuml/svm/detail/train/planner.hpp>
#include <gpuml/svm/detail/train/set_solver.hpp>

#include <list>

namespace gpuml::svm::detail {

inline constexpr int max_update_splits = max_set_size / weight_granule;

inline solver_arrays take_arrays(batch_regions& memory, const solver_settings& settings, int splits,
                                 bool doubles) {
  auto& [inputs, results, working] = memory;
  const index_t variables = settings.variables;
  const index_t listed = greater(settings.variables, settings.predicted);
  const index_t changes = round_up(variables, weight_granule);
  const index_t set = settings.set_capacity;
  int* rows = inputs.take<int>(variables + settings.predicted);
  return {.rows = settings.may_be_renumbered ? inputs.take<int>(variables + settings.predicted) : rows,
          .exact_rows = rows,
          .bounds = inputs.take<double>(variables),
          .targets = inputs.take<double>(variables),
          .a = results.take<double>(variables),
          .f = results.take<double>(variables + settings.predicted),
          .saved_a = working.take<double>(variables),
          .saved_f = working.take<double>(variables),
          .earlier_a = working.take<double>(variables),
          .in_set = working.take<std::uint8_t>(variables),
          .active = working.take<int>(listed),
          .active_rows = working.take<int>(listed),
          .changed_rows = working.take<int>(changes),
          .changes = working.take<double>(changes),
          .float_changes = working.take<float>(changes),
          .set = working.take<int>(set),
          .previous_set = working.take<int>(set),
          .set_rows = working.take<int>(set),
          .violators = working.take<violator>(index_t{2} * settings.groups * buckets_per_place * set),
          .kernel_block = working.take<float>(set * set * (doubles ? 2 : 1)),
          .sums = working.take<double>(listed * splits)};
}

inline namespace GPUML_ABI {

template <class Executor>
class batch_solver {
  using launcher_type = launcher_t<Executor>;
  using source_type = kernel_source<Executor>;

 public:
  /// What one problem adds to a batch.
  static index_t bytes_for(const launcher_type& launcher, const solver_settings& settings, bool doubles) {
    batch_regions sizes;
    take_arrays(sizes, settings, splits_of(launcher, settings), doubles);
    return sizes.bytes() + 8 * allocation_alignment;
  }

  /// `exact_source` is called only if a problem needs a refresh.
  batch_solver(const Executor& executor, source_type& source, std::function<source_type&()> exact_source,
               std::vector<dual_problem>& problems, const std::vector<solver_settings>& settings,
               bool doubles)
      : executor_(executor),
        launcher_(executor),
        source_(source),
        exact_source_(std::move(exact_source)),
        problems_(problems),
        settings_(settings),
        status_(problems.size()),
        doubles_(doubles),
        memory_(executor, [&](batch_regions& regions) { lay_out(regions); }) {
    upload(source.focus(problems));
  }

  /// Calls `report(problems done)` now and then. Leaves each problem's solution and outcome in it.
  void run(const std::function<void(double)>& report) {
    const auto count = static_cast<int>(problems_.size());
    const int stream_count = launcher_type::is_gpu && source_.serves_many_streams()
                                 ? lesser(1 + count / tuning::problems_per_stream, tuning::most_streams)
                                 : 1;
    std::list<problem_stream> streams;
    std::list<launcher_type> sides;
    for (int i = 0; i < stream_count; ++i) {
      problem_stream& added = streams.emplace_back(
          problem_stream{i == 0 ? &launcher_ : &sides.emplace_back(executor_, side_stream{}), batch_});
      added.first = count * i / stream_count;
      added.last = count * (i + 1) / stream_count;
      added.batch.live += added.first;
      for (int id = added.first; id < added.last; ++id) added.live.push_back(id);
      queue_rounds(added, stream_count);
    }
    while (!streams.empty()) {
      streams.remove_if([&](problem_stream& each) {
        if (streams.size() > 1 && !each.launcher->is_idle()) return false;
        look_at(each);
        if (!each.live.empty()) queue_rounds(each, stream_count);
        double done = 0;
        for (const solver_status& status : status_) done += share_done(status);
        report(done);
        return each.live.empty();
      });
    }
    download();
  }

 private:
  /// Problems [first, last), which go through their rounds in step. Streams do not wait for each other, so
  /// one's steps, which are bound by latency, overlap another's updates, which are bound by throughput.
  struct problem_stream {
    const launcher_type* launcher;
    solver_batch batch;
    int first = 0;
    int last = 0;
    std::vector<int> live{};
    int looks = 0;
  };

  static int splits_of(const launcher_type& launcher, const solver_settings& settings) {
    return splits_for(launcher, greater(settings.variables, settings.predicted), settings.set_capacity);
  }

  [[nodiscard]] double share_done(const solver_status& status) const {
    if (status.phase == phase::finished) return status.outcome == outcome::imprecise ? 0 : 1;
    return share_closed(status.first_gap, status.gap, settings_[0].tolerance);
  }

  void lay_out(batch_regions& memory) {
    const index_t count = std::ssize(problems_);
    batch_ = {.settings = memory.inputs.take<solver_settings>(count),
              .arrays = memory.inputs.take<solver_arrays>(count),
              .status = memory.inputs.take<solver_status>(count),
              .block_tasks = memory.working.take<store_task>(count),
              .update_tasks = memory.working.take<sum_task>(count),
              .kernels = memory.inputs.take<int>(count),
              .live = memory.working.take<int>(count),
              .doubles = doubles_};
    arrays_.clear();
    for (const solver_settings& settings : settings_)
      arrays_.push_back(take_arrays(memory, settings, splits_of(launcher_, settings), doubles_));
  }

  void upload(bool renumbered) {
    const std::vector<int> own_numbers = counting(renumbered ? std::ssize(problems_[0].rows) : 0);
    std::vector<int> kernels;
    for (std::size_t i = 0; i < problems_.size(); ++i) {
      kernels.push_back(problems_[i].kernel);
      status_[i].steps = problems_[i].steps;
      if (!renumbered) arrays_[i].rows = arrays_[i].exact_rows;
    }
    memory_.pair(settings_, batch_.settings);
    memory_.pair(arrays_, batch_.arrays);
    memory_.pair(status_, batch_.status);
    memory_.pair(kernels, batch_.kernels);
    for (std::size_t i = 0; i < problems_.size(); ++i) {
      memory_.pair(problems_[i].rows, arrays_[i].exact_rows);
      if (renumbered) memory_.pair(own_numbers, arrays_[i].rows);
      memory_.pair(problems_[i].bounds, arrays_[i].bounds);
      memory_.pair(problems_[i].targets, arrays_[i].targets);
    }
    for (std::size_t i = 0; i < problems_.size(); ++i) memory_.pair(problems_[i].a, arrays_[i].a);
    memory_.transfer(direction::upload);
  }

  void download() {
    for (std::size_t i = 0; i < problems_.size(); ++i) {
      dual_problem& problem = problems_[i];
      memory_.pair(problem.a, arrays_[i].a);
      memory_.pair(problem.f, arrays_[i].f);
      problem.steps = status_[i].steps;
      problem.outcome = status_[i].outcome;
    }
    memory_.transfer(direction::download);
  }

  /// Sizes the launches for the problems that are left.
  void narrow(problem_stream& part) const {
    solver_batch& batch = part.batch;
    if (std::ssize(part.live) != batch.count)
      part.launcher->copy(const_cast<int*>(batch.live), part.live.data(), part.live.size() * sizeof(int));
    batch.count = static_cast<int>(part.live.size());
    batch.max_rows = batch.max_set = 0;
    batch.splits = max_update_splits;
    index_t rows = 0;
    for (const int id : part.live) {
      const solver_settings& settings = settings_[id];
      batch.max_rows = greater(batch.max_rows, greater(settings.variables, settings.predicted));
      batch.max_set = greater(batch.max_set, settings.set_capacity);
      batch.splits = lesser(batch.splits, splits_of(launcher_, settings));
      rows += status_[id].phase == phase::starting ? settings.variables : status_[id].active;
    }
    batch.splits = lesser(batch.splits, splits_for(launcher_, rows, batch.max_set));
  }

  /// How many changes to each problem take short enough for the host to report progress in time.
  [[nodiscard]] index_t affordable_changes(const source_type& source, index_t rows) const {
    const index_t work = launcher_type::is_gpu ? tuning::gpu_work_per_look
                                               : tuning::cpu_work_per_look * launcher_.concurrent_blocks();
    return work / source.value_cost() / rows;
  }

  [[nodiscard]] static int longest_update(const source_type& source, const solver_batch& batch,
                                          index_t changes) {
    const index_t most =
        lesser(changes, source.longest_update(batch.count)) / weight_granule * weight_granule;
    return static_cast<int>(greater(lesser<index_t>(most, 1 << 30), round_up(batch.max_set, weight_granule)));
  }

  void queue_rounds(problem_stream& part, int stream_count) {
    narrow(part);
    solver_batch batch = part.batch;
    const index_t rows = index_t{stream_count} * batch.count * batch.max_rows;
    const auto awaits = [&](int id) { return status_[id].awaits_exact_round(); };
    if (std::ranges::any_of(part.live, awaits)) {
      source_type& exact = exact_source_();
      batch.exact = true;
      batch.longest_update =
          longest_update(exact, batch, affordable_changes(exact, rows) * batch.max_rows / most_active(part));
      queue_round(*part.launcher, exact, batch);
      batch.exact = false;
    }
    const index_t changes = affordable_changes(source_, rows);
    const int wanted = launcher_type::is_gpu && !source_.is_paged()
                           ? lesser(tuning::first_rounds + part.looks, tuning::most_rounds)
                           : 2;
    const index_t rounds = greater<index_t>(1, lesser<index_t>(wanted, changes / batch.max_set));
    batch.longest_update = longest_update(source_, batch, changes / rounds);
    for (int round = 0; round < rounds; ++round) queue_round(*part.launcher, source_, batch);
  }

  [[nodiscard]] int most_active(const problem_stream& part) const {
    int most = 1;
    for (const int id : part.live) most = greater(most, status_[id].active);
    return most;
  }

  static void queue_round(const launcher_type& launcher, source_type& source, const solver_batch& batch) {
    launcher.for_each_block(batch.count, plan_round{batch});
    if (!batch.exact) {
      source.fill_blocks(launcher, batch);
      solve_sets(launcher, batch);
    }
    source.update(launcher, batch);
    const index_t buckets = index_t{buckets_per_place} * batch.max_set;
    launcher.for_each_lane_group(batch.count * buckets,
                                 ceil_div(batch.max_rows, buckets * (batch.count > 8 ? 4 : 1)),
                                 select_candidates{batch});
  }

  void look_at(problem_stream& part) {
    part.launcher->copy(&status_[part.first], batch_.status + part.first,
                        (part.last - part.first) * sizeof(solver_status));
    std::erase_if(part.live, [&](int id) { return status_[id].phase == phase::finished; });
    ++part.looks;
  }

  Executor executor_;
  launcher_type launcher_;
  source_type& source_;
  std::function<source_type&()> exact_source_;
  std::vector<dual_problem>& problems_;
  const std::vector<solver_settings>& settings_;
  std::vector<solver_status> status_;
  std::vector<solver_arrays> arrays_;
  bool doubles_;
  solver_batch batch_{};
  batch_memory<Executor> memory_;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::svm::detail
