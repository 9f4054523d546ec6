// The recommender. This header serves the CPU executor and compiles without nvcc; recommender.cuh adds the
// GPU.
#pragma once

#include <gpuml/cf/detail/query/group_model.hpp>

#include <numeric>

namespace gpuml::cf {

/// Scratch for `predict_async` and `recommend_async`.
using gpuml::workspace;

inline namespace GPUML_ABI {

/// A model prepared on an executor. Copies share it, and every call is thread-safe. Only the `_async` calls
/// do not wait. On a group it has neither those nor `ref`.
template <executor Executor>
class recommender {
  static constexpr bool is_single = requires { typename detail::launcher_t<Executor>; };
  using prepared = detail::prepared_model<Executor>;

 public:
  /// Uploads the model, and waits. Its lists must fit in the budget. Its ratings stay on the host if they
  /// would take most of the rest. The items' `attributes` are for `list_options::where`.
  recommender(const Executor& executor, const cf::model& built, io::attribute_table attributes = {})
      : state_(std::make_shared<prepared>(
            executor, built, std::make_shared<detail::attribute_index>(std::move(attributes)))) {}

  /// The ids and settings of its model.
  [[nodiscard]] const model_outline& outline() const { return state_->loaded().outline(); }

  /// The model that it runs. After an update, the first call copies that to the host.
  [[nodiscard]] const cf::model& model() const { return state_->loaded().model(); }

  /// The share of the ratings that has changed since the weights were learned. See `update_options`.
  [[nodiscard]] double drift() const {
    return static_cast<double>(state_->loaded().stale_ratings()) /
           static_cast<double>(outline().rating_count());
  }

  /// Predicts any number of pairs, on the host or the device.
  void predict(array_view<const pair> pairs, const outputs& out,
               const progress_callback& progress = {}) const {
    state_->predict(pairs, out, progress);
  }

  /// The ratings, on the host.
  [[nodiscard]] std::vector<double> predict(array_view<const pair> pairs) const {
    std::vector<double> ratings(pairs.size());
    predict(pairs, {.ratings = ratings});
    return ratings;
  }

  /// The best items that each user has not rated, or with `repeats` of all. An unknown user gets the most
  /// popular items.
  [[nodiscard]] recommendations recommend(const std::vector<int>& users,
                                          const list_options& options = {}) const {
    return state_->recommend(users, nullptr, options);
  }

  /// The same for users and lists on the host or the device, without reasons. Each list takes `options.top`
  /// places, and a short one is filled up with item -1.
  void recommend(array_view<const int> users, array_view<scored_item> lists,
                 const list_options& options) const {
    state_->recommend_into(users, lists, options);
  }

  /// For every user of the model.
  [[nodiscard]] recommendations recommend_all(const list_options& options = {}) const {
    return recommend(first_numbers(outline().users().size()), options);
  }

  /// For people who need not be in the model: a row each, as `model::histories` makes them.
  [[nodiscard]] recommendations recommend_from(const csr_matrix<float>& histories,
                                               const list_options& options = {}) const {
    return state_->recommend(first_numbers(histories.rows), &histories, options);
  }

  /// Each item's nearest neighbours. An unknown item has none.
  [[nodiscard]] item_lists similar(const std::vector<int>& items, const list_options& options = {}) const {
    return state_->similar(items, options);
  }

  /// Allocates scratch that suits calls of up to `queries` pairs or users, and waits. Larger calls work too,
  /// in pieces. It fixes `top` and the filters for `recommend_async`. Throws `invalid_argument` if the
  /// ratings stayed on the host.
  [[nodiscard]] workspace reserve(index_t queries, const list_options& options = {}) const
    requires is_single
  {
    return state_->reserve(queries, options);
  }

  /// Queues the prediction of device pairs into device outputs on `stream` (null: the executor's). It neither
  /// allocates nor waits, so a CUDA graph can capture it.
  void predict_async(array_view<const pair> pairs, const outputs& out, workspace& scratch,
                     CUstream_st* stream = nullptr) const
    requires is_single
  {
    state_->predict_async(pairs, out, scratch, stream);
  }

  /// The same for `recommend(users, lists, options)`, with the options that `scratch` was reserved for.
  void recommend_async(array_view<const int> users, array_view<scored_item> lists, workspace& scratch,
                       CUstream_st* stream = nullptr) const
    requires is_single
  {
    state_->recommend_async(users, lists, scratch, stream);
  }

  /// The model for use inside your own kernel. Throws `invalid_argument` if the ratings stayed on the host.
  [[nodiscard]] model_ref ref() const
    requires is_single
  {
    return state_->ref();
  }

 private:
  friend gpuml::detail::access;

  static std::vector<int> first_numbers(index_t count) {
    std::vector<int> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }

  std::shared_ptr<const prepared> state_;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::cf
