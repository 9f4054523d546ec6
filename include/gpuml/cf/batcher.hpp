// For servers: merges the small calls of many threads into batches for one recommender.
#pragma once

#include <gpuml/cf/detail/list_parts.hpp>
#include <gpuml/cf/detail/query/merge_queue.hpp>
#include <gpuml/cf/model.hpp>

namespace gpuml::cf {

/// A batcher's limits.
struct batcher_options {
  /// The most queries, such as users or pairs, to merge.
  index_t max_batch = 4096;
  /// While so many queries are waiting or running, a call throws `overloaded`.
  index_t max_pending = 65536;
  /// Told of each batch, on any thread: "recommend", "predict" or "similar", and its queries.
  std::function<void(const char*, index_t)> on_batch{};
};

/// What `batcher::predict` gives for a pair.
struct prediction {
  float rating;              ///< The predicted rating.
  prediction_status status;  ///< Whether it is only the baseline, and why.
};

/// Each call waits, and gives what the recommender would. Calls share a batch if they have the same `top`,
/// `reasons` and `where`; one with `allow`, `deny`, a history or a progress callback is a batch of its own.
/// Copies share their queues.
class batcher {
 public:
  /// Serves a `recommender` on any executor, which it shares.
  template <class Recommender>
    requires requires(const Recommender& engine) { engine.recommend_all(); }
  explicit batcher(const Recommender& engine, batcher_options options = {})
      : state_(std::make_shared<state>(engine.outline(), std::move(options))) {
    detail::require(state_->options.max_batch > 0 && state_->options.max_pending > 0,
                    "max_batch and max_pending must be positive");
    state_->model = [engine]() -> const cf::model& { return engine.model(); };
    state_->recommend = [engine](const auto& users, const auto& chosen) {
      return engine.recommend(users, chosen);
    };
    state_->recommend_from = [engine](const auto& given, const auto& chosen) {
      return engine.recommend_from(given, chosen);
    };
    state_->similar = [engine](const auto& items, const auto& chosen) {
      return engine.similar(items, chosen);
    };
    state_->predict = [engine](const auto& pairs, const outputs& out) { engine.predict(pairs, out); };
  }

  /// As `recommender::outline`.
  [[nodiscard]] const model_outline& outline() const { return state_->outline; }

  /// As `recommender::model`.
  [[nodiscard]] const cf::model& model() const { return state_->model(); }

  /// As `recommender::recommend`.
  [[nodiscard]] recommendations recommend(const std::vector<int>& users,
                                          const list_options& options = {}) const {
    return lists("recommend", state_->user_queue, state_->recommend, users, options);
  }

  /// As `recommender::similar`.
  [[nodiscard]] item_lists similar(const std::vector<int>& items, const list_options& options = {}) const {
    return lists("similar", state_->item_queue, state_->similar, items, options);
  }

  /// As `recommender::recommend_from`.
  [[nodiscard]] recommendations recommend_from(const csr_matrix<float>& histories,
                                               const list_options& options = {}) const {
    const admission admitted{*state_, histories.rows};
    report("recommend", histories.rows);
    return state_->recommend_from(histories, options);
  }

  /// As `recommender::predict`.
  [[nodiscard]] std::vector<prediction> predict(const std::vector<pair>& pairs) const {
    const admission admitted{*state_, std::ssize(pairs)};
    const auto [whole, first] =
        state_->pair_queue.call(0, pairs, state_->options.max_batch, [&](const std::vector<pair>& all) {
          report("predict", std::ssize(all));
          predictions found{std::vector<float>(all.size()), std::vector<prediction_status>(all.size())};
          state_->predict(all, {found.ratings, found.status});
          return found;
        });
    std::vector<prediction> mine(pairs.size());
    for (index_t i = 0; i < std::ssize(pairs); ++i)
      mine[i] = {whole->ratings[first + i], whole->status[first + i]};
    return mine;
  }

 private:
  template <class Lists>
  using list_call = std::function<Lists(const std::vector<int>&, const list_options&)>;
  template <class Lists>
  using list_queue = detail::merge_queue<std::tuple<int, int, std::vector<std::string>>, int, Lists>;

  struct predictions {
    std::vector<float> ratings;
    std::vector<prediction_status> status;
  };

  struct state {
    state(model_outline served, batcher_options chosen)
        : outline(std::move(served)), options(std::move(chosen)) {}

    model_outline outline;
    batcher_options options;
    std::function<const cf::model&()> model;
    list_call<recommendations> recommend;
    list_call<item_lists> similar;
    std::function<recommendations(const csr_matrix<float>&, const list_options&)> recommend_from;
    std::function<void(const std::vector<pair>&, const outputs&)> predict;
    list_queue<recommendations> user_queue;
    list_queue<item_lists> item_queue;
    detail::merge_queue<int, pair, predictions> pair_queue;
    std::atomic<index_t> pending = 0;
  };

  class admission {
   public:
    admission(state& shared, index_t queries) : pending_(shared.pending), queries_(queries) {
      if (pending_.fetch_add(queries) < shared.options.max_pending) return;
      pending_ -= queries;
      throw overloaded{
          detail::concat("the limit of ", shared.options.max_pending, " pending queries has been reached")};
    }
    admission(const admission&) = delete;
    admission& operator=(const admission&) = delete;
    ~admission() { pending_ -= queries_; }

   private:
    std::atomic<index_t>& pending_;
    index_t queries_;
  };

  void report(const char* kind, index_t queries) const {
    if (state_->options.on_batch) state_->options.on_batch(kind, queries);
  }

  template <class Lists>
  Lists lists(const char* kind, list_queue<Lists>& queue, const list_call<Lists>& find,
              const std::vector<int>& queries, const list_options& options) const {
    const index_t count = std::ssize(queries);
    const admission admitted{*state_, count};
    const auto run = [&](const std::vector<int>& all) {
      report(kind, std::ssize(all));
      return find(all, options);
    };
    if (options.allow || !options.deny.empty() || options.progress || count >= state_->options.max_batch)
      return run(queries);
    const auto [whole, first] =
        queue.call({options.top, options.reasons, options.where}, queries, state_->options.max_batch, run);
    return detail::part_of(*whole, first, count);
  }

  std::shared_ptr<state> state_;
};

}  // namespace gpuml::cf
