// Runs queries on a loaded model, in batches.
#pragma once

#include <gpuml/cf/detail/build/biases.hpp>
#include <gpuml/cf/detail/product/cpu_product.hpp>
#include <gpuml/cf/detail/query/history_batch.hpp>
#include <gpuml/cf/detail/query/item_filter.hpp>
#include <gpuml/cf/detail/query/loaded_model.hpp>
#include <gpuml/cf/detail/query/query_batch.hpp>
#include <gpuml/cf/model_ref.hpp>
#include <gpuml/chunked/detail/checked_output.hpp>
#include <gpuml/chunked/workspace.hpp>

namespace gpuml::cf::detail::inline GPUML_ABI {

template <class Executor>
class prepared_model : public std::enable_shared_from_this<prepared_model<Executor>> {
  using launcher_type = launcher_t<Executor>;

 public:
  prepared_model(const Executor& executor, const cf::model& built, const shared_attributes& attributes);

  /// The next version of `earlier`.
  prepared_model(const prepared_model& earlier, outline_state facts, model_arrays arrays, index_t stale);

  [[nodiscard]] const Executor& executor() const { return executor_; }
  [[nodiscard]] const loaded_model<Executor>& loaded() const { return loaded_; }
  [[nodiscard]] const shared_attributes& attributes() const { return filter_->attributes(); }

  void predict(array_view<const pair> pairs, const outputs& out, const progress_callback& progress) const;

  /// With `given`, the users are its rows.
  [[nodiscard]] recommendations recommend(const std::vector<int>& users, const csr_matrix<float>* given,
                                          const list_options& options) const;
  [[nodiscard]] item_lists similar(const std::vector<int>& items, const list_options& options) const;
  void recommend_into(array_view<const int> users, array_view<scored_item> lists,
                      const list_options& options) const;

  [[nodiscard]] workspace reserve(index_t queries, const list_options& options) const;
  void predict_async(array_view<const pair> pairs, const outputs& out, workspace& scratch,
                     CUstream_st* stream) const;
  void recommend_async(array_view<const int> users, array_view<scored_item> lists, workspace& scratch,
                       CUstream_st* stream) const;

  [[nodiscard]] model_ref ref() const {
    require_ratings("ref");
    return {resident_, histories_};
  }

 private:
  static constexpr index_t batch_lists =
      launcher_type::is_gpu ? tuning::gpu_batch_lists : tuning::cpu_batch_lists;

  /// What a call's options come to. The job lacks only its users and results.
  struct list_request {
    buffer<std::byte> filter_memory;
    ranking_job job;
  };

  [[nodiscard]] resident_model resident_view() const;
  [[nodiscard]] history_table history_view() const;

  /// The model's ratings, where they are not in the executor's memory.
  [[nodiscard]] host_histories histories_on_host(const float* values) const {
    const model_state& state = *access::state(loaded_.model());
    return {state.table->matrix, values, state.user_biases};
  }

  void require_ratings(const char* call) const {
    require(histories_.rows > 0, call,
            " needs the model's ratings in the executor's memory, but they did not fit in its budget");
  }

  /// `for_each_chunk` moves rows of a matrix. A pair has the size of a double, and a user that of a float.
  static matrix_view as_rows(const pair* pairs, index_t count) {
    return row_major(reinterpret_cast<const double*>(pairs), count, 1);
  }
  static matrix_view as_rows(const int* users, index_t count) {
    return row_major(reinterpret_cast<const float*>(users), count, 1);
  }

  [[nodiscard]] product_shape shape_for(index_t users, int keep) const {
    const bool is_large = users * tuning::marked_items_per_user >= resident_.items;
    return {users,
            resident_.items,
            sizeof(unsigned),
            keep,
            is_large && users >= tuning::least_marked_users ? resident_.items : 0,
            true};
  }

  static chunked::options pair_pass(index_t count, const outputs& out);
  void predict_chunk(const launcher_type& launcher, const history_table& histories, const chunk& piece,
                     element_type type) const;

  [[nodiscard]] list_request request_for(const list_options& options) const;
  void rank(const launcher_type& launcher, const ranking_job& job, index_t users, std::byte* scratch,
            index_t bytes) const;
  void recommend_batch(ranking_job job, const int* users, index_t count, int reasons, index_t scratch_bytes,
                       recommendations& found) const;

  /// For lists of one length. `launcher` must outlive it.
  [[nodiscard]] chunked::options list_pass(const launcher_type& launcher, int keep) const;
  static chunked::output checked_lists(array_view<scored_item> lists, index_t users, int top);
  void recommend_chunk(const launcher_type& launcher, ranking_job job, const chunk& piece) const;

  Executor executor_;
  loaded_model<Executor> loaded_;
  std::shared_ptr<const item_filter<Executor>> filter_;
  resident_model resident_ = resident_view();
  history_table histories_ = history_view();  ///< No rows if the ratings stay on the host.
  index_t longest_list_ = loaded_.tables().totals.longest_list;
};

template <class Executor>
prepared_model<Executor>::prepared_model(const Executor& executor, const cf::model& built,
                                         const shared_attributes& attributes)
    : executor_(executor),
      loaded_(executor, built),
      filter_(std::make_shared<item_filter<Executor>>(executor, attributes, loaded_.facts().items)) {}

template <class Executor>
prepared_model<Executor>::prepared_model(const prepared_model& earlier, outline_state facts,
                                         model_arrays arrays, index_t stale)
    : executor_(earlier.executor_),
      loaded_(executor_, std::move(facts), std::move(arrays), stale),
      filter_(loaded_.facts().items == earlier.filter_->items()
                  ? earlier.filter_
                  : std::make_shared<item_filter<Executor>>(executor_, earlier.attributes(),
                                                            loaded_.facts().items)) {}

template <class Executor>
resident_model prepared_model<Executor>::resident_view() const {
  const model_arrays& arrays = loaded_.arrays();
  const settings& chosen = loaded_.facts().settings;
  return {arrays.lists.offsets,
          arrays.lists.entries,
          arrays.lists.weights,
          arrays.item_biases,
          loaded_.facts().items->size(),
          chosen.neighbours > 0 ? chosen.neighbours : std::numeric_limits<int>::max(),
          chosen.damping,
          chosen.centring,
          loaded_.facts().summary};
}

template <class Executor>
history_table prepared_model<Executor>::history_view() const {
  const table_view& ratings = loaded_.arrays().ratings;
  return {ratings.offsets, ratings.items, ratings.ratings, loaded_.arrays().user_biases, ratings.users};
}

template <class Executor>
chunked::options prepared_model<Executor>::pair_pass(index_t count, const outputs& out) {
  require(out.status.data() == nullptr || out.status.size() == count, "status has ", out.status.size(),
          " elements for ", count, " pairs");
  return {.outputs = {checked_output(out.ratings, count, 1, "ratings", integers::none, launcher_type::is_gpu),
                      checked_status(out.status, count)},
          .max_rows = launcher_type::is_gpu ? tuning::gpu_chunk_pairs : tuning::cpu_chunk_pairs};
}

template <class Executor>
void prepared_model<Executor>::predict_chunk(const launcher_type& launcher, const history_table& histories,
                                             const chunk& piece, element_type type) const {
  launcher.for_each_lane_group(piece.rows.rows, 256,
                               predict_pair{resident_,
                                            histories,
                                            static_cast<const pair*>(piece.rows.values),
                                            piece.first,
                                            {piece.outputs[0], type},
                                            piece.output<prediction_status>(1)});
}

template <class Executor>
void prepared_model<Executor>::predict(array_view<const pair> pairs, const outputs& out,
                                       const progress_callback& progress) const {
  const trace_range<Executor> range{"gpuml::cf::recommender::predict"};
  const index_t total = pairs.size();
  chunked::options how = pair_pass(total, out);
  if (total == 0) return;
  const launcher_type launcher{executor_};
  const auto run = [&](const history_table& histories, const pair* first, index_t count) {
    chunked::for_each_chunk(
        executor_, as_rows(first, count),
        [&](const chunk& piece) { predict_chunk(launcher, histories, piece, out.ratings.type); }, how);
  };
  if (histories_.rows > 0) {
    how.progress = progress;
    return run(histories_, pairs.data(), total);
  }

  const reservation whole_job{state_of(executor_), 0};
  std::vector<pair> on_host(total);
  state_of(executor_).copy(on_host.data(), pairs.data(), total * sizeof(pair));
  std::vector<int> users(total);
  for (index_t i = 0; i < total; ++i) users[i] = on_host[i].user;
  const host_histories all = histories_on_host(loaded_.model().ratings().values.data());
  constexpr index_t staged_bytes = sizeof(pair) + sizeof(double) + sizeof(prediction_status);
  query_batches{total, batch_lists, {}, progress}.for_each(
      state_of(executor_), [&](index_t i) { return staged_bytes + all.bytes_of(users[i]); },
      [&](index_t first, index_t count, index_t /*scratch_bytes*/) {
        const history_batch<Executor> batch{executor_, all, users.data() + first, count};
        run(batch.table(), on_host.data() + first, count);
        for (chunked::output& output : how.outputs)
          output.data = static_cast<std::byte*>(output.data) + count * output.row_bytes;
      });
}

template <class Executor>
void prepared_model<Executor>::predict_async(array_view<const pair> pairs, const outputs& out,
                                             workspace& scratch, CUstream_st* stream) const {
  const trace_range<Executor> range{"gpuml::cf::recommender::predict_async"};
  const launcher_type launcher{executor_, stream};
  for_each_chunk_async(
      executor_, as_rows(pairs.data(), pairs.size()),
      [&](const chunk& piece) { predict_chunk(launcher, histories_, piece, out.ratings.type); },
      pair_pass(pairs.size(), out), scratch, this);
}

template <class Executor>
auto prepared_model<Executor>::request_for(const list_options& options) const -> list_request {
  require(options.top >= 0, "top must not be negative, but is ", options.top);
  require(options.reasons >= 0, "reasons must not be negative, but is ", options.reasons);
  const ranking_tables& tables = loaded_.tables();
  filtered_items left =
      filter_->apply({tables.popularity.order, tables.popularity.ranks, resident_.items}, options);
  history_table ranked = histories_;
  ranked.ratings = loaded_.ranked_ratings();
  return {std::move(left.memory),
          {resident_, tables, loaded_.facts().settings.repeats, ranked, left.candidates,
           lesser(options.top, left.candidates.count), options.top}};
}

template <class Executor>
void prepared_model<Executor>::rank(const launcher_type& launcher, const ranking_job& job, index_t users,
                                    std::byte* scratch, index_t bytes) const {
  const trace_range<Executor> stage{"rank items"};
  const auto run = [&](const auto& problem) {
    multiplier<Executor>::run(launcher, problem, shape_for(users, job.keep), scratch, bytes);
  };
  const settings& chosen = loaded_.facts().settings;
  if (chosen.half_life > 0) {
    run(ranking_problem<score_kind::lifted_prior>{job});
  } else if (chosen.ranking == ranking::prediction) {
    run(ranking_problem<score_kind::prediction>{job});
  } else {
    run(ranking_problem<score_kind::sum>{job});
  }
}

template <class Executor>
void prepared_model<Executor>::recommend_batch(ranking_job job, const int* users, index_t count, int reasons,
                                               index_t scratch_bytes, recommendations& found) const {
  const index_t slots = count * job.keep;
  const auto lay_out = [&](arena& space) {
    return std::tuple{space.take<int>(count), list_slots{space, count, slots},
                      list_slots{space, reasons > 0 ? slots : 0, slots * reasons}};
  };
  buffer<std::byte> memory{executor_, measured(lay_out)};
  arena space{memory.data()};
  const auto [resident_users, lists, reason_lists] = lay_out(space);
  job.stride = job.keep;
  job.users = resident_users;
  job.lengths = lists.lengths;
  job.results = lists.entries;

  const launcher_type launcher{executor_};
  pipeline<Executor> bus{executor_};
  upload_array(executor_, bus, resident_users, users, count);
  buffer<std::byte> scratch{
      executor_, multiplier<Executor>::scratch_bytes(launcher, shape_for(count, job.keep), scratch_bytes)};
  rank(launcher, job, count, scratch.data(), scratch.size());
  launcher.for_each_lane_group(
      reason_lists.count, 256,
      find_reasons{resident_, job.histories, job.users, job.keep, lists.lengths, lists.entries, reasons,
                   job.repeats, reason_lists.lengths, reason_lists.entries});
  lists.append_to(executor_, bus, access::state<item_lists>(found));
  reason_lists.append_to(executor_, bus, access::state(access::state(found).lists));
}

template <class Executor>
recommendations prepared_model<Executor>::recommend(const std::vector<int>& users,
                                                    const csr_matrix<float>* given,
                                                    const list_options& options) const {
  const trace_range<Executor> range{"gpuml::cf::recommender::recommend"};
  const reservation whole_job{state_of(executor_), 0};
  list_request request = request_for(options);
  ranking_job& job = request.job;
  const auto reasons = static_cast<int>(lesser<index_t>(options.reasons, longest_list_));
  const std::vector<double> biases =
      given != nullptr ? biases_of(loaded_.facts(), *given) : std::vector<double>{};
  std::optional<host_histories> gathered;
  if (given != nullptr) {
    gathered.emplace(host_histories{*given, given->values.data(), biases});
  } else if (histories_.rows == 0) {
    gathered.emplace(histories_on_host(loaded_.ranked_ratings()));
  }
  const index_t result_bytes = 8 + job.keep * (8 + (reasons > 0 ? 4 + 8 * index_t{reasons} : 0));
  const scratch_range scratch =
      scratch_for<Executor>(launcher_type{executor_}, shape_for(std::ssize(users), job.keep));

  recommendations found;
  access::state(found).stride = job.keep;
  reserve_large(access::state<item_lists>(found).offsets, std::ssize(users) + 1);
  query_batches{std::ssize(users), batch_lists, scratch, options.progress}.for_each(
      state_of(executor_),
      [&](index_t i) { return result_bytes + (gathered ? gathered->bytes_of(users[i]) : 0); },
      [&](index_t first, index_t count, index_t scratch_bytes) {
        std::optional<history_batch<Executor>> batch;
        if (gathered)
          job.histories = batch.emplace(executor_, *gathered, users.data() + first, count).table();
        recommend_batch(job, users.data() + first, count, reasons, scratch_bytes, found);
      });
  return found;
}

template <class Executor>
item_lists prepared_model<Executor>::similar(const std::vector<int>& items,
                                             const list_options& options) const {
  const trace_range<Executor> range{"gpuml::cf::recommender::similar"};
  const reservation whole_job{state_of(executor_), 0};
  const list_request request = request_for(options);
  const auto keep = static_cast<int>(lesser<index_t>(options.top, longest_list_));
  item_lists found;
  const auto run = [&](index_t first, index_t count, index_t /*scratch_bytes*/) {
    const auto lay_out = [&](arena& space) {
      return std::tuple{space.take<int>(count), list_slots{space, count, count * keep}};
    };
    buffer<std::byte> memory{executor_, measured(lay_out)};
    arena space{memory.data()};
    const auto [resident_items, lists] = lay_out(space);
    pipeline<Executor> bus{executor_};
    upload_array(executor_, bus, resident_items, items.data() + first, count);
    launcher_type{executor_}.for_each_lane_group(
        count, keep,
        find_similar{resident_, request.job.candidates, resident_items, keep, lists.lengths, lists.entries});
    lists.append_to(executor_, bus, access::state(found));
  };
  query_batches{std::ssize(items), batch_lists, {}, options.progress}.for_each(
      state_of(executor_), [&](index_t /*i*/) { return 8 + 8 * index_t{keep}; }, run);
  return found;
}

template <class Executor>
chunked::options prepared_model<Executor>::list_pass(const launcher_type& launcher, int keep) const {
  return {.scratch_bytes =
              [this, &launcher, keep](index_t users) {
                return footprint<int>(users) + scratch_for<Executor>(launcher, shape_for(users, keep)).most;
              },
          .max_rows = batch_lists};
}

template <class Executor>
chunked::output prepared_model<Executor>::checked_lists(array_view<scored_item> lists, index_t users,
                                                        int top) {
  require(lists.size() == users * top, "lists has ", lists.size(), " elements, but ", users,
          " users with a top of ", top, " need ", users * top);
  require(lists.data() != nullptr || lists.size() == 0, "lists must not be null");
  return {lists.data(), top * index_t{sizeof(scored_item)}};
}

template <class Executor>
void prepared_model<Executor>::recommend_chunk(const launcher_type& launcher, ranking_job job,
                                               const chunk& piece) const {
  arena space{piece.scratch};
  job.users = static_cast<const int*>(piece.rows.values);
  job.lengths = space.take<int>(piece.scratch_rows);
  job.results = piece.output<scored_item>();
  rank(launcher, job, piece.rows.rows, piece.scratch + space.used(),
       scratch_for<Executor>(launcher, shape_for(piece.scratch_rows, job.keep)).most);
  launcher.for_each(piece.rows.rows * job.stride, pad_list{job.lengths, job.results, job.stride});
}

template <class Executor>
void prepared_model<Executor>::recommend_into(array_view<const int> users, array_view<scored_item> lists,
                                              const list_options& options) const {
  require(options.reasons == 0, "lists in an array have no room for reasons");
  require(options.top >= 0, "top must not be negative, but is ", options.top);
  const chunked::output results = checked_lists(lists, users.size(), options.top);
  const matrix_view rows = as_rows(users.data(), users.size());
  if (lists.size() == 0) return;
  if (histories_.rows == 0) {
    std::vector<int> on_host(users.size());
    state_of(executor_).copy(on_host.data(), users.data(), users.size() * sizeof(int));
    const recommendations found = recommend(on_host, nullptr, options);
    std::vector<scored_item> padded(lists.size(), {-1, 0});
    for (index_t i = 0; i < found.size(); ++i) std::ranges::copy(found[i], padded.begin() + i * options.top);
    return state_of(executor_).copy(lists.data(), padded.data(), lists.size() * sizeof(scored_item));
  }
  const trace_range<Executor> range{"gpuml::cf::recommender::recommend"};
  const reservation whole_job{state_of(executor_), 0};
  const list_request request = request_for(options);
  const launcher_type launcher{executor_};
  chunked::options how = list_pass(launcher, request.job.keep);
  how.outputs[0] = results;
  how.progress = options.progress;
  chunked::for_each_chunk(
      executor_, rows, [&](const chunk& piece) { recommend_chunk(launcher, request.job, piece); }, how);
}

template <class Executor>
workspace prepared_model<Executor>::reserve(index_t queries, const list_options& options) const {
  require_ratings("reserve");
  require(options.reasons == 0, "lists in an array have no room for reasons");
  const auto request = std::make_shared<const list_request>(request_for(options));
  const launcher_type launcher{executor_};
  workspace scratch =
      reserve_workspace(executor_, queries, list_pass(launcher, request->job.keep), this->shared_from_this());
  access::state(scratch).extra = request;
  return scratch;
}

template <class Executor>
void prepared_model<Executor>::recommend_async(array_view<const int> users, array_view<scored_item> lists,
                                               workspace& scratch, CUstream_st* stream) const {
  const trace_range<Executor> range{"gpuml::cf::recommender::recommend_async"};
  require(access::state(scratch).model.get() == this, "the workspace must come from this object's reserve()");
  const ranking_job& job = static_cast<const list_request*>(access::state(scratch).extra.get())->job;
  const launcher_type launcher{executor_, stream};
  for_each_chunk_async(
      executor_, as_rows(users.data(), users.size()),
      [&](const chunk& piece) { recommend_chunk(launcher, job, piece); },
      {.outputs = {checked_lists(lists, users.size(), job.stride)}}, scratch, this);
}

}  // namespace gpuml::cf::detail::inline GPUML_ABI
