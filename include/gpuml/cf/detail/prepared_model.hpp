// A model in an executor's memory, and the batches that run on it.
#pragma once

#include <gpuml/cf/detail/cpu_product.hpp>
#include <gpuml/cf/detail/history_batch.hpp>
#include <gpuml/cf/detail/ranking_problem.hpp>
#include <gpuml/cf/detail/ranking_tables.hpp>
#include <gpuml/chunked/array_bundle.hpp>
#include <gpuml/chunked/checked_output.hpp>

namespace gpuml::cf::detail::inline GPUML_ABI {

template <class Executor>
class prepared_model {
  using queue_type = queue_t<Executor>;

 public:
  prepared_model(const Executor& executor, const cf::model& built);

  [[nodiscard]] const cf::model& model() const { return model_; }
  void predict(array_view<const pair> pairs, const outputs& out, const progress_callback& progress) const;

  /// With `given`, the users are its rows.
  [[nodiscard]] recommendations recommend(const std::vector<int>& users, const csr_matrix<float>* given,
                                          const list_options& options) const;
  [[nodiscard]] item_lists similar(const std::vector<int>& items, const list_options& options) const;

 private:
  static const model_state& checked(const cf::model& built) {
    require(built.items().size() > 0, "the model is empty");
    return *access::state(built);
  }

  /// Half of what is left, so that other threads' calls can run too.
  [[nodiscard]] index_t batch_room() const {
    return static_cast<index_t>(lesser(state_of(executor_).available() / 2, 128_MiB));
  }

  /// The end of the batch from `first`, which has at least one query.
  template <class BytesOf>
  [[nodiscard]] index_t batch_end(index_t first, index_t count, const BytesOf& bytes_of) const {
    const index_t last = lesser(count, first + (queue_type::is_gpu ? 1 << 16 : 1 << 12));
    index_t room = batch_room() - 16 * allocation_alignment - bytes_of(first);
    for (index_t next = first + 1; next < last; ++next) {
      room -= bytes_of(next);
      if (room < 0) return next;
    }
    return last;
  }

  /// Any filtered copy lives in `memory`.
  candidate_items candidates_for(const list_options& options, buffer<std::byte>& memory) const;
  void predict_slice(const history_table& histories, const pair* pairs, row_job job, element_type type,
                     const progress_callback& progress) const;
  void recommend_batch(ranking_job job, const int* users, index_t count, int reasons,
                       recommendations& found) const;

  Executor executor_;
  cf::model model_;
  const model_state& state_;
  candidate_arrays popularity_;
  buffer<std::byte> memory_;
  buffer<std::byte> rating_memory_;
  resident_model resident_{};
  mention_lists mentions_{};
  candidate_items candidates_{};
  history_table histories_;  ///< No rows if the ratings stay on the host.
  index_t longest_list_ = 0;
};

template <class Executor>
prepared_model<Executor>::prepared_model(const Executor& executor, const cf::model& built)
    : executor_(executor),
      model_(built),
      state_(checked(built)),
      popularity_(state_of(executor).threads(), built.ratings()) {
  const settings& chosen = state_.settings;
  const list_arrays& lists = access::state(state_.neighbours);
  for (std::size_t i = 1; i < lists.offsets.size(); ++i)
    longest_list_ = greater(longest_list_, lists.offsets[i] - lists.offsets[i - 1]);
  const mention_arrays mentions{lists};
  resident_ = {nullptr,
               nullptr,
               nullptr,
               built.items().size(),
               chosen.neighbours > 0 ? chosen.neighbours : std::numeric_limits<int>::max(),
               chosen.damping,
               chosen.centring,
               state_.summary};
  mentions_ = {nullptr, nullptr, mentions.largest_score, mentions.largest_sum};
  candidates_.count = resident_.items;
  array_bundle arrays;
  arrays.add(lists.offsets, resident_.offsets);
  arrays.add(lists.entries, resident_.lists);
  arrays.add(state_.item_biases, resident_.item_biases);
  arrays.add(mentions.offsets, mentions_.offsets);
  arrays.add(mentions.entries, mentions_.entries);
  arrays.add(popularity_.popular, candidates_.popular);
  arrays.add(popularity_.ranks, candidates_.ranks);
  // Enough for one query from a user who has rated everything, with filters.
  const index_t query_bytes = 64_KiB + 2 * (28 + 8) * index_t{resident_.items};
  state_of(executor).require_room(arrays.bytes() + query_bytes);
  memory_ = arrays.upload(executor);

  const csr_matrix<float>& ratings = built.ratings();
  if constexpr (!queue_type::is_gpu) {
    histories_ = {ratings.offsets.data(), ratings.indices.data(), ratings.values.data(),
                  state_.user_biases.data(), ratings.rows};
    return;
  }
  array_bundle rows;
  rows.add(ratings.offsets, histories_.offsets);
  rows.add(ratings.indices, histories_.items);
  rows.add(ratings.values, histories_.ratings);
  rows.add(state_.user_biases, histories_.biases);
  if (rows.bytes() + query_bytes > state_of(executor).available() / 4 * 3) return;
  rating_memory_ = rows.upload(executor);
  histories_.rows = ratings.rows;
}

template <class Executor>
void prepared_model<Executor>::predict_slice(const history_table& histories, const pair* pairs, row_job job,
                                             element_type type, const progress_callback& progress) const {
  // The pipeline moves rows of a matrix, and a pair has the size of a double.
  job.rows = row_major(reinterpret_cast<const double*>(pairs), job.rows.rows, 1);
  job.preferred_rows = queue_type::is_gpu ? 1 << 19 : 1 << 16;
  const queue_type queue{executor_};
  pipeline<Executor>{executor_}.run(
      job,
      [&](const chunk& piece) {
        queue.for_each_group(piece.rows.rows, 256,
                             predict_pair{resident_,
                                          histories,
                                          static_cast<const pair*>(piece.rows.values),
                                          piece.first,
                                          {piece.outputs[0], type},
                                          static_cast<prediction_status*>(piece.outputs[1])});
      },
      progress);
}

template <class Executor>
void prepared_model<Executor>::predict(array_view<const pair> pairs, const outputs& out,
                                       const progress_callback& progress) const {
  const index_t count = pairs.size();
  require(out.status.data() == nullptr || out.status.size() == count, "status has ", out.status.size(),
          " elements for ", count, " pairs");
  row_job job{.rows = {.rows = count},
              .outputs = {checked_output(out.ratings, count, 1, "ratings", false, queue_type::is_gpu),
                          {out.status.data(), out.status.data() != nullptr ? 1 : 0}}};
  if (count == 0) return;
  if (histories_.rows > 0) return predict_slice(histories_, pairs.data(), job, out.ratings.type, progress);

  std::vector<pair> on_host(count);
  state_of(executor_).copy(on_host.data(), pairs.data(), count * sizeof(pair));
  std::vector<int> users(count);
  for (index_t i = 0; i < count; ++i) users[i] = on_host[i].user;
  const host_histories all{model_.ratings(), state_.user_biases};
  for (index_t first = 0; first < count; first += job.rows.rows) {
    job.rows.rows = batch_end(first, count, [&](index_t i) { return all.bytes_of(users[i]); }) - first;
    const history_batch<Executor> batch{executor_, all, users.data() + first, job.rows.rows};
    predict_slice(batch.table(), on_host.data() + first, job, out.ratings.type, {});
    for (row_output& output : job.outputs)
      output.data = static_cast<std::byte*>(output.data) + job.rows.rows * output.row_bytes;
    report_progress(progress, first + job.rows.rows, count);
  }
}

template <class Executor>
candidate_items prepared_model<Executor>::candidates_for(const list_options& options,
                                                         buffer<std::byte>& memory) const {
  require(options.top >= 0, "top must not be negative, but is ", options.top);
  require(options.reasons >= 0, "reasons must not be negative, but is ", options.reasons);
  if (!options.allow && options.deny.empty()) return candidates_;
  const candidate_arrays filtered{popularity_, options};
  candidate_items candidates{nullptr, nullptr, static_cast<int>(filtered.popular.size())};
  array_bundle arrays;
  arrays.add(filtered.popular, candidates.popular);
  arrays.add(filtered.ranks, candidates.ranks);
  memory = arrays.upload(executor_);
  return candidates;
}

template <class Executor>
void prepared_model<Executor>::recommend_batch(ranking_job job, const int* users, index_t count, int reasons,
                                               recommendations& found) const {
  const index_t slots = count * job.keep;
  const auto lay_out = [&](arena& space) {
    return std::tuple{space.take<int>(count), list_slots{space, count, slots},
                      list_slots{space, reasons > 0 ? slots : 0, slots * reasons}};
  };
  buffer<std::byte> memory{executor_, static_cast<index_t>(measured(lay_out))};
  arena space{memory.data()};
  const auto [resident_users, lists, reason_lists] = lay_out(space);
  job.users = resident_users;
  job.lengths = lists.lengths;
  job.results = lists.entries;

  const queue_type queue{executor_};
  pipeline<Executor> bus{executor_};
  upload_array(executor_, bus, resident_users, users, count);
  const product_shape shape{count, resident_.items, sizeof(unsigned), job.keep};
  buffer<std::byte> scratch{
      executor_,
      multiplier<Executor>::scratch_bytes(
          queue, shape, static_cast<index_t>(lesser(state_of(executor_).available() / 2, 64_GiB)))};
  if (state_.settings.ranking == ranking::prediction) {
    multiplier<Executor>::run(queue, ranking_problem<true>{job}, shape, scratch.data(), scratch.size());
  } else {
    multiplier<Executor>::run(queue, ranking_problem<false>{job}, shape, scratch.data(), scratch.size());
  }
  queue.for_each_group(reason_lists.count, 256,
                       find_reasons{resident_, job.histories, job.users, job.keep, lists.lengths,
                                    lists.entries, reasons, reason_lists.lengths, reason_lists.entries});
  lists.append_to(executor_, bus, access::state<item_lists>(found),
                  [&](index_t /*list*/) { return job.keep; });
  reason_lists.append_to(executor_, bus, access::state(access::state(found).lists),
                         [&](index_t /*list*/) { return reasons; });
}

template <class Executor>
recommendations prepared_model<Executor>::recommend(const std::vector<int>& users,
                                                    const csr_matrix<float>* given,
                                                    const list_options& options) const {
  buffer<std::byte> filter_memory;
  ranking_job job{resident_, mentions_, histories_, candidates_for(options, filter_memory),
                  nullptr,   0,         nullptr,    nullptr};
  job.keep = lesser(options.top, job.candidates.count);
  const auto reasons = static_cast<int>(lesser<index_t>(options.reasons, longest_list_));
  const std::vector<double> biases = given != nullptr ? biases_of(state_, *given) : std::vector<double>{};
  const host_histories all{given != nullptr ? *given : model_.ratings(),
                           given != nullptr ? biases : state_.user_biases};
  const bool gathers = given != nullptr || histories_.rows == 0;
  const index_t result_bytes = 8 + job.keep * (8 + (reasons > 0 ? 4 + 8 * index_t{reasons} : 0));

  recommendations found;
  access::state(found).stride = job.keep;
  for (index_t first = 0, last = 0; first < std::ssize(users); first = last) {
    last = batch_end(first, std::ssize(users),
                     [&](index_t i) { return result_bytes + (gathers ? all.bytes_of(users[i]) : 0); });
    std::optional<history_batch<Executor>> batch;
    if (gathers) job.histories = batch.emplace(executor_, all, users.data() + first, last - first).table();
    recommend_batch(job, users.data() + first, last - first, reasons, found);
    report_progress(options.progress, last, std::ssize(users));
  }
  return found;
}

template <class Executor>
item_lists prepared_model<Executor>::similar(const std::vector<int>& items,
                                             const list_options& options) const {
  buffer<std::byte> filter_memory;
  const candidate_items candidates = candidates_for(options, filter_memory);
  const auto keep = static_cast<int>(lesser<index_t>(options.top, longest_list_));
  item_lists found;
  for (index_t first = 0, count = 0; first < std::ssize(items); first += count) {
    count = batch_end(first, std::ssize(items), [&](index_t /*i*/) { return 8 + 8 * index_t{keep}; }) - first;
    const auto lay_out = [&](arena& space) {
      return std::tuple{space.take<int>(count), list_slots{space, count, count * keep}};
    };
    buffer<std::byte> memory{executor_, static_cast<index_t>(measured(lay_out))};
    arena space{memory.data()};
    const auto [resident_items, lists] = lay_out(space);
    pipeline<Executor> bus{executor_};
    upload_array(executor_, bus, resident_items, items.data() + first, count);
    queue_type{executor_}.for_each_group(
        count, keep, find_similar{resident_, candidates, resident_items, keep, lists.lengths, lists.entries});
    lists.append_to(executor_, bus, access::state(found), [&](index_t /*list*/) { return keep; });
    report_progress(options.progress, first + count, std::ssize(items));
  }
  return found;
}

}  // namespace gpuml::cf::detail::inline GPUML_ABI
