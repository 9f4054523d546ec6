// The recommender. This header serves the CPU executor and compiles without nvcc; recommender.cuh adds the
// GPU.
#pragma once

#include <gpuml/cf/detail/group_model.hpp>

namespace gpuml::cf::inline GPUML_ABI {

/// A model prepared on an executor. Copies share it, and every call is thread-safe and waits.
template <executor Executor>
class recommender {
 public:
  /// The lists must fit in the budget. The ratings stay on the host if they do not.
  recommender(const Executor& executor, const cf::model& built)
      : prepared_(std::make_shared<detail::prepared_model<Executor>>(executor, built)) {}

  [[nodiscard]] const cf::model& model() const { return prepared_->model(); }

  /// Predicts any number of pairs, on the host or the device.
  void predict(array_view<const pair> pairs, const outputs& out,
               const progress_callback& progress = {}) const {
    prepared_->predict(pairs, out, progress);
  }

  [[nodiscard]] std::vector<double> predict(array_view<const pair> pairs) const {
    std::vector<double> ratings(pairs.size());
    predict(pairs, {.ratings = ratings});
    return ratings;
  }

  /// An unknown user gets the most rated items.
  [[nodiscard]] recommendations recommend(const std::vector<int>& users,
                                          const list_options& options = {}) const {
    return prepared_->recommend(users, nullptr, options);
  }

  [[nodiscard]] recommendations recommend_all(const list_options& options = {}) const {
    return recommend(first_numbers(model().users().size()), options);
  }

  /// For people who need not be in the model: a row each, as `model::histories` makes them.
  [[nodiscard]] recommendations recommend_from(const csr_matrix<float>& histories,
                                               const list_options& options = {}) const {
    return prepared_->recommend(first_numbers(histories.rows), &histories, options);
  }

  /// Each item's nearest neighbours. An unknown item has none.
  [[nodiscard]] item_lists similar(const std::vector<int>& items, const list_options& options = {}) const {
    return prepared_->similar(items, options);
  }

 private:
  static std::vector<int> first_numbers(index_t count) {
    std::vector<int> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }

  std::shared_ptr<const detail::prepared_model<Executor>> prepared_;
};

}  // namespace gpuml::cf::inline GPUML_ABI
