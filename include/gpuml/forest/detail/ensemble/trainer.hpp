// Runs a training job. It queues whole rounds without waiting, and collects one finished batch of trees while
// the executor fills the next.
#pragma once

#include <gpuml/forest/detail/ensemble/memory_plan.hpp>
#include <gpuml/forest/detail/ensemble/model_assembly.hpp>
#include <gpuml/forest/detail/ensemble/progress_meter.hpp>
#include <gpuml/forest/detail/ensemble/settings.hpp>
#include <gpuml/forest/detail/ensemble/shared_trees.hpp>
#include <gpuml/forest/detail/table/table_plan.hpp>
#include <gpuml/forest/detail/tree/cpu_grower.hpp>

namespace gpuml::forest::detail {
inline namespace GPUML_ABI {

template <class Executor, class Threshold, class Criterion, class Layout = policy::any_layout>
builder_ref<launcher_t<Executor>> builder_for() {
  builder_ref<launcher_t<Executor>> builder{std::is_same_v<Threshold, best_threshold>, false,
                                            std::is_same_v<Criterion, squared_error>};
  if constexpr (may_make_dense_table<Layout>)
    builder.dense = grower<Executor>::template grow<Threshold, Criterion, dense_table>;
  if constexpr (may_make_sparse_table<Layout>)
    builder.sparse = grower<Executor>::template grow<Threshold, Criterion, sparse_table>;
  return builder;
}

template <class Executor, class Layout = policy::any_layout>
class trainer {
  using launcher_type = launcher_t<Executor>;

 public:
  trainer(const Executor& executor, communicator& comm, const matrix_view& x, const label_view& y,
          const builder_ref<launcher_type>& builder, const tree<>& limits, const ensemble& method,
          const train_options& options);

  trainer(const trainer&) = delete;
  trainer& operator=(const trainer&) = delete;

  /// After a failure or a cancel, queued work may still be reading the caller's rows.
  ~trainer() {
    try {
      launcher_.wait();
    } catch (const cuda_error&) {
      return;  // the call that is unwinding has reported it
    }
  }

  trained train();

 private:
  static matrix_view checked(const Executor& executor, const matrix_view& x) {
    require(x.rows > 0, "there are no rows to train on");
    require(x.rows < index_t{1} << 29, "there must be fewer than 2^29 training rows");
    pipeline<Executor>::reaches(executor, x);
    return x;
  }

  /// Sets up the blocks, and returns the least plan for them.
  memory_plan shape_blocks(bool sparse, bool paged);
  [[nodiscard]] memory_plan wished_plan() const;
  void allocate();
  reservation& reserve_share(table_plan<Executor, Layout>& table, index_t paged_need);
  void upload_targets();
  void sum_weights();
  void queue_round(const finished_batch& finished, index_t first_in_batch, index_t first_tree, int trees);
  void queue_boosting(const finished_batch& finished, index_t first_in_batch, bool is_first,
                      const round_leaves& round);

  /// Returns whether training goes on.
  bool collect(const finished_batch& finished, index_t trees, bool is_last_queued, training_report& report);

  Executor executor_;
  reservation whole_job_;             ///< Empty. It lets the planner count the job from its first allocation.
  std::optional<reservation> share_;  ///< With pages, it keeps room for the least one.
  launcher_type launcher_;
  launcher_type side_;
  communicator& communicator_;
  const train_options& options_;
  builder_ref<launcher_type> builder_;
  settings settings_;
  matrix_view x_;
  targets targets_;
  table_features features_;
  job_shape shape_;
  std::vector<int> level_starts_;
  model_assembly assembly_;

  growth job_{};
  memory_plan plan_;
  job_arrays arrays_{};
  bool paged_ = false;
  buffer<std::byte> table_memory_;
  buffer<std::byte> memory_;
  std::unique_ptr<source<Executor>> source_;
  std::unique_ptr<progress_meter<launcher_type>> meter_;
  std::function<void()> tick_ = [this] { meter_->tick(); };
};

template <class Executor, class Layout>
trainer<Executor, Layout>::trainer(const Executor& executor, communicator& comm, const matrix_view& x,
                                   const label_view& y, const builder_ref<launcher_type>& builder,
                                   const tree<>& limits, const ensemble& method, const train_options& options)
    : executor_(executor),
      whole_job_(state_of(executor), 0),
      launcher_(executor),
      side_(executor, side_stream{}),
      communicator_(comm),
      options_(options),
      builder_(builder),
      settings_(limits, builder.sorts, builder.regression, method, options, x.columns),
      x_(checked(executor, x)),
      targets_(executor, x.rows, y, builder.regression, options),
      features_(features_of<Layout>(
          executor, x, targets_.active_rows() < x.rows ? targets_.weights() : std::vector<double>{},
          settings_.categorical, builder.bins)),
      shape_{.rows = x.rows,
             .active_rows = targets_.active_rows(),
             .features = features_.count(),
             .classes = std::ssize(targets_.classes()),
             .trees = settings_.trees,
             .round_trees = settings_.round_trees,
             .max_depth = settings_.limits.max_depth,
             .bootstrap = settings_.bootstrap,
             .weighted = !targets_.weights().empty(),
             .out_of_bag = options.out_of_bag,
             .sorts = builder.sorts},
      level_starts_(shape_.add_levels(features_.found)),
      assembly_(state_of(executor).threads(), features_.map(x), settings_.trees) {
  job_.rules = settings_.rules(x.columns, features_.count());
  job_.rules.has_missing = features_.found.totals.has_missing != 0;
  job_.rules.takes_missing = job_.rules.has_missing || options.missing_values || !options.categorical.empty();
  job_.rules.binned = builder.bins;
  job_.rules.row_limit = row_limit_for(x.rows, job_.rules);
  job_.seed = options.seed;
  allocate();
  upload_targets();
  constexpr double drawn_share = 0.632;
  meter_ = std::make_unique<progress_meter<launcher_type>>(
      side_, options.progress, arrays_.watch, shape_.trees,
      static_cast<double>(shape_.active_rows) * (shape_.bootstrap ? drawn_share : 1) / comm.size());
  if (communicator_.is_alone()) return;
  // Members meet after each round, so their rounds must be the same whatever their budgets.
  plan_.batch_trees = communicator_.least(plan_.batch_trees);
  plan_.batches = 1;
}

template <class Executor, class Layout>
memory_plan trainer<Executor, Layout>::shape_blocks(bool sparse, bool paged) {
  const index_t at_once = shape_.boosts() ? shape_.round_trees : shape_.trees;
  job_.block_size = grower<Executor>::block_size(launcher_, sparse, paged ? 1 : at_once, shape_.active_rows,
                                                 shape_.classes);
  const int slots = sparse ? sparse_slots : dense_slots;
  const index_t candidates = lesser(job_.rules.candidates, slots);
  const index_t sweeps = 2 * (candidates + job_.block_size);
  const index_t bins = job_.rules.binned ? most_bins + 2 : greater(most_bins + 2, tuning::most_coarse_bins);
  const scratch_needs needs{
      .sparse = sparse,
      .recodes = job_.rules.has_missing || shape_.level_cells > 0,
      .slots = slots,
      .block_size = job_.block_size,
      .items = shape_.sorts ? tuning::block_sort_items : 0,
      .rows = shape_.rows,
      .rank_bits = job_.rules.rank_bits,
      .classes = shape_.classes,
      .level_cells = shape_.level_cells,
      .histogram_bytes = shape_.classes > 0 ? 4 * (shape_.classes + 2) : 24,
      .histograms = shape_.sorts ? greater(sweeps, sparse ? 0 : candidates * bins) : candidates};
  job_.layout = {needs, grower<Executor>::near_limit(launcher_, needs)};
  job_.stages = grower<Executor>::stages(launcher_, needs, builder_.bins ? most_bins + 2 : 0);
  shape_.has_stages = job_.stages.team_blocks > 0 || job_.stages.warp_rows > 0;
  return least_plan(shape_, grower<Executor>::scratch_bytes(job_));
}

template <class Executor, class Layout>
memory_plan trainer<Executor, Layout>::wished_plan() const {
  // Enough trees to keep every block busy, but few enough that progress is reported every so often.
  const index_t blocks =
      lesser(grower<Executor>::blocks(launcher_, job_.block_size), growing_trees::max_takers);
  index_t gpu_trees = lesser(tuning::gpu_batch_trees, ceil_div(tuning::gpu_batch_rows, shape_.active_rows));
  if (job_.stages.team_blocks > 1 && !paged_)
    gpu_trees = lesser(gpu_trees,
                       greater(tuning::least_teamed_trees, tuning::teamed_batch_rows / shape_.active_rows));
  const index_t trees = communicator_.size() * (launcher_type::is_gpu ? gpu_trees : 2 * blocks);
  const index_t rounds =
      launcher_type::is_gpu && !paged_
          ? lesser(tuning::gpu_batch_rounds,
                   ceil_div(tuning::gpu_batch_nodes, shape_.round_trees * shape_.largest_tree().node + 1))
          : 1;
  const index_t at_once =
      shape_.boosts() ? shape_.round_trees : ceil_div(shape_.trees, ceil_div(shape_.trees, trees));
  return {.concurrent_trees = lesser(at_once, (index_t{1} << 30) / shape_.active_rows),
          .batch_trees = lesser(shape_.trees, rounds * shape_.round_trees),
          .batches = launcher_type::is_gpu && !paged_ ? 2 : 1,
          .blocks = blocks};
}

template <class Executor, class Layout>
reservation& trainer<Executor, Layout>::reserve_share(table_plan<Executor, Layout>& table,
                                                      index_t paged_need) {
  const auto need_with = [&](const table_plan<Executor, Layout>& chosen) {
    return chosen.bytes() +
           greater(chosen.staging_bytes(), bytes_of(shape_, shape_blocks(chosen.is_sparse(), false)));
  };
  const index_t wanted = need_with(table);
  table_plan<Executor, Layout> lean = table;
  if (lean.can_do_without_bytes()) lean.drop_bytes();
  const index_t resident_need = need_with(lean);
  const bool on_host = !launcher_type::is_gpu || !pipeline<Executor>::reaches(executor_, x_);
  require(on_host || table.is_possible(), "sparse rows with 2^34 non-zeros or more must be in host memory");
  const bool may_page =
      on_host && job_.rules.features > 0 && (paged_need < resident_need || !table.is_possible());
  // Paging is several times slower, so a table is worth all that the job can have now.
  reservation& share =
      share_.emplace(state_of(executor_), may_page ? paged_need : resident_need, wanted, lifetime::step);
  paged_ = may_page && (share.bytes() < resident_need || !table.is_possible());
  if (share.bytes() < wanted && table.can_do_without_bytes()) table.drop_bytes();
  return share;
}

template <class Executor, class Layout>
void trainer<Executor, Layout>::allocate() {
  table_plan<Executor, Layout> table{executor_, x_, features_};
  job_.rules.has_codes = builder_.bins || table.has_bytes() || shape_.level_cells > 0;
  const index_t least_page = footprint(least_page_bytes(shape_.rows, job_.rules.features));
  reservation& share =
      reserve_share(table, least_page + bytes_of(shape_, shape_blocks(x_.layout == layout::csr, true)));

  if (paged_) {
    plan_ = shape_blocks(x_.layout == layout::csr, true);
    plan_ = widest_plan(
        shape_, plan_, wished_plan(),
        lesser(share.bytes() - least_page, share.bytes() / (1 + tuning::page_bytes_per_tree_byte)));
    share.trim(bytes_of(shape_, plan_) + least_page);
    // Other jobs may leave much free when they end, but a page has no use for more than the whole table as
    // floats.
    source_ = page_rows<Layout>(
        executor_, builder_, x_, features_,
        {least_page, least_page + lesser(4 * table.bytes() + share.bytes(), tuning::most_page_bytes)});
    memory_ = {executor_, bytes_of(shape_, plan_)};
  } else {
    table_memory_ = {executor_, table.bytes()};
    source_ = table.build(builder_, table_memory_.data());
    plan_ = shape_blocks(table.is_sparse(), false);
    const reservation room{state_of(executor_), bytes_of(shape_, plan_),
                           bytes_of(shape_, widest_plan(shape_, plan_, wished_plan(), unlimited))};
    plan_ = widest_plan(shape_, plan_, wished_plan(), room.bytes());
    memory_ = {executor_, bytes_of(shape_, plan_)};
  }
  arena space{memory_.data()};
  arrays_ = job_arrays::lay_out(space, shape_, plan_);
  job_.growing = arrays_.growing;
  job_.blocks = static_cast<int>(plan_.blocks);
  job_.block_scratch = arrays_.block_scratch;
  job_.rules.level_starts = level_starts_.empty() ? nullptr : arrays_.level_starts;
  job_.watch = options_.progress ? arrays_.watch : nullptr;
  job_.tick = &tick_;
}

template <class Executor, class Layout>
void trainer<Executor, Layout>::sum_weights() {
  const cumulative_weights& cumulative = arrays_.weights.cumulative;
  launcher_.for_each(shape_.rows + 1, scale_weight{cumulative, arrays_.weights.values});
  exclusive_scan(launcher_, cumulative.sums, shape_.rows + 1, arrays_.scan_scratch);
}

template <class Executor, class Layout>
void trainer<Executor, Layout>::upload_targets() {
  const auto upload = [&](auto* resident, const auto& host) {
    launcher_.copy(resident, host.data(), host.size() * sizeof(*resident));
  };
  job_.samples = {static_cast<int>(shape_.classes),  arrays_.labels, arrays_.values, 0, 0, arrays_.counts,
                  shape_.bootstrap ? shape_.rows : 0};
  std::uint64_t total_weight = shape_.active_rows;
  if (!shape_.bootstrap) {
    const std::vector<unsigned> weights = targets_.whole_weights();
    total_weight = std::accumulate(weights.begin(), weights.end(), std::uint64_t{0});
    upload(arrays_.counts, weights);
  }
  if (shape_.classes > 0) {
    upload(arrays_.labels, targets_.class_numbers());
  } else {
    upload(arrays_.values, targets_.y());
    job_.samples.value_bits = 61 - bit_length(total_weight);
    job_.samples.gain_exponent = value_histograms::exponent_for(targets_.range(), job_.samples.value_bits);
  }
  if (arrays_.weights.values != nullptr) {
    if (shape_.weighted) {
      upload(arrays_.weights.values, targets_.weights());
    } else {
      fill(launcher_, arrays_.weights.values, shape_.rows, 1.);
    }
    sum_weights();
  }
  if (!level_starts_.empty()) upload(arrays_.level_starts, level_starts_);
  launcher_.zero(arrays_.stopped, sizeof(int));
  launcher_.zero(arrays_.watch, sizeof(growth_watch));
  launcher_.zero(arrays_.growing.paths, arrays_.growing.cleared_bytes());
  if (shape_.out_of_bag)
    launcher_.zero(arrays_.votes, shape_.rows * (greater<index_t>(shape_.classes, 1) + 1) * sizeof(double));
  for (int i = 0; i < plan_.batches; ++i) launcher_.zero(arrays_.batches[i].starts, sizeof(tree_start));
}

template <class Executor, class Layout>
void trainer<Executor, Layout>::queue_round(const finished_batch& finished, index_t first_in_batch,
                                            index_t first_tree, int trees) {
  const trace_range<Executor> range{"grow trees"};
  if (shape_.bootstrap) {
    launcher_.zero(arrays_.counts, trees * shape_.rows * sizeof(unsigned));
    launcher_.for_each(trees * shape_.active_rows,
                       draw_rows{arrays_.weights.cumulative, job_.seed, first_tree, arrays_.counts}, 64);
  }
  const task_range mine = communicator_.share(trees);
  for (index_t first = mine.first; first < mine.last; first += plan_.concurrent_trees) {
    const auto count = static_cast<int>(lesser(plan_.concurrent_trees, mine.last - first));
    growth job = job_;
    job.first_tree = first_tree + first;
    job.samples.weights += first * job.samples.tree_stride;
    launcher_.for_each_block(
        count, start_trees{job.growing, job.samples, shape_.rows, count, arrays_.stopped, !paged_});
    source_->grow(launcher_, job, count);
    store_trees(launcher_, job.growing, count, finished, first_in_batch + first - mine.first,
                shape_.classes == 0);
    communicator_.count(count);
  }
  if (!communicator_.is_alone()) {
    typename launcher_type::milestone grown;
    launcher_.mark(grown);
    meter_->await(grown);
    share_trees(launcher_, communicator_, finished, first_in_batch, trees);
  }
  if (arrays_.leaves == nullptr) return;
  const round_leaves round{finished.view(first_in_batch), trees, shape_.rows, arrays_.leaves};
  source_->search_leaves(launcher_,
                         {round, arrays_.counts, arrays_.labels, arrays_.tree_verdicts, arrays_.stopped});
  if (shape_.boosts()) queue_boosting(finished, first_in_batch, first_tree == 0, round);
  if (!shape_.out_of_bag) return;
  const round_result* result = shape_.boosts() ? finished.rounds + first_in_batch / trees : nullptr;
  launcher_.for_each_lane_group(shape_.rows, shape_.classes + 1,
                                add_votes{round, job_.samples.classes, result, arrays_.votes});
}

template <class Executor, class Layout>
void trainer<Executor, Layout>::queue_boosting(const finished_batch& finished, index_t first_in_batch,
                                               bool is_first, const round_leaves& round) {
  const trace_range<Executor> range{"boost"};
  const int classes = job_.samples.classes;
  double* tree_weights = finished.weights + first_in_batch;
  launcher_.for_each_block(
      round.count, weigh_trees{arrays_.weights, arrays_.tree_verdicts, tree_weights, arrays_.stopped});
  launcher_.for_each_lane_group(shape_.rows, classes,
                                judge_rows{round, arrays_.tree_verdicts, arrays_.labels, classes,
                                           arrays_.verdicts, arrays_.mostly_wrong, arrays_.stopped});
  launcher_.for_each_block(1, close_round{arrays_.weights, arrays_.verdicts, arrays_.mostly_wrong, classes,
                                          settings_.rate, is_first, round.count, tree_weights,
                                          finished.rounds + first_in_batch / round.count, arrays_.stopped});
  sum_weights();
}

template <class Executor, class Layout>
bool trainer<Executor, Layout>::collect(const finished_batch& finished, index_t trees, bool is_last_queued,
                                        training_report& report) {
  const trace_range<Executor> range{"collect trees"};
  // The pipeline is several times faster, but it works in order with the executor's stream.
  const auto download = [&](void* host, const void* resident, std::size_t bytes) {
    if (!is_last_queued || bytes < 1_MiB) return side_.copy(host, resident, bytes);
    pipeline<Executor>{executor_}.transfer(
        {{host, 0, bytes}}, static_cast<std::byte*>(const_cast<void*>(resident)), direction::download);
  };
  if (shape_.boosts()) {
    std::vector<round_result> rounds(trees / shape_.round_trees);
    download(rounds.data(), finished.rounds, rounds.size() * sizeof(round_result));
    trees = 0;
    for (std::size_t i = 0; i < rounds.size() && report.stopped == stop_reason::completed; ++i) {
      report.stopped = rounds[i].stop;
      if (!rounds[i].kept) continue;
      report.rounds.push_back(rounds[i].report);
      trees += shape_.round_trees;
    }
  }
  assembly_.collect(download, finished, trees);
  return report.stopped == stop_reason::completed;
}

template <class Executor, class Layout>
trained trainer<Executor, Layout>::train() {
  const index_t batches = ceil_div(shape_.trees, plan_.batch_trees);
  const auto trees_in = [&](index_t batch) {
    return lesser(plan_.batch_trees, shape_.trees - batch * plan_.batch_trees);
  };
  typename launcher_type::milestone filled[2];
  trained result;
  for (index_t queued = 0, collected = 0; collected < batches; ++collected) {
    for (; queued < lesser(batches, collected + plan_.batches); ++queued) {
      const index_t step = shape_.boosts() ? shape_.round_trees : trees_in(queued);
      for (index_t first = 0; first < trees_in(queued); first += step) {
        queue_round(arrays_.batches[queued % plan_.batches], first, queued * plan_.batch_trees + first,
                    static_cast<int>(step));
      }
      launcher_.mark(filled[queued % 2]);
    }
    meter_->await(filled[collected % 2]);
    const bool goes_on = collect(arrays_.batches[collected % plan_.batches], trees_in(collected),
                                 queued == collected + 1, result.report);
    meter_->report(goes_on ? collected * plan_.batch_trees + trees_in(collected) : shape_.trees);
    if (!goes_on) break;
  }
  std::vector<double> votes(shape_.out_of_bag ? shape_.rows * (greater<index_t>(shape_.classes, 1) + 1) : 0);
  launcher_.copy(votes.data(), arrays_.votes, votes.size() * sizeof(double));
  if (shape_.out_of_bag) result.report.out_of_bag = summarise_votes(votes, targets_);

  model_state& state = access::state(result.model);
  state.feature_count = x_.columns;
  state.first_index = x_.first_index == 0 ? 0 : 1;
  state.labels = targets_.classes();
  state.takes_missing = job_.rules.takes_missing;
  state.categorical = settings_.categorical;
  assembly_.move_into(state);
  return result;
}

}  // namespace GPUML_ABI
}  // namespace gpuml::forest::detail
