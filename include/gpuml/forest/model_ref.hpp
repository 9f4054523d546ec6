// A prepared forest, for use inside the user's own kernel.
#pragma once

#include <gpuml/core/detail/thread_group.hpp>
#include <gpuml/forest/detail/predict/votes.hpp>

namespace gpuml::forest {

/// Get one from `predictor::ref()` and pass it to a kernel by value. It is valid while the predictor lives,
/// and only where the predictor's executor runs.
class model_ref {
 public:
  /// Only a predictor can make one.
  explicit model_ref(const detail::resident_forest& model) : model_(model) {}

  /// The probabilities of a row: one a class, and none for regression.
  [[nodiscard]] GPUML_INLINE index_t probability_count() const { return model_.classes; }

  /// Predicts one dense row in the calling thread. Writes `probability_count()` probabilities and returns the
  /// label. If the row is bad, or `count` is not the model's feature count, all of those are NaN.
  template <class T>
  GPUML_HOST_DEVICE double predict(const T* features, index_t count, double* probabilities) const {
    static_assert(detail::matrix_element<T>,
                  "gpuml: features must be float, double, __half, __nv_bfloat16 or uint8_t");
    using detail::bit_cast;
    using detail::counter;
    const matrix_view view{
        .type = detail::element_type_of<T>, .rows = 1, .columns = count, .values = features};
    const detail::input_row<policy::row_major<T>, false> row{{view, 0}};
    const bool sound =
        count == model_.feature_count && row.reader.inspect(0, 1, model_.takes_missing) == row_status::ok;
    for (int label = 0; label < model_.classes; ++label)
      probabilities[label] = sound ? 0 : detail::not_a_number();
    if (!sound) return detail::not_a_number();

    // The probabilities' bits hold the integer votes at first, so that ties fall as the predictor's do.
    const auto votes = [&] GPUML_INLINE_LAMBDA(int label) { return bit_cast<counter>(probabilities[label]); };
    const double sum = model_.vote(detail::single_thread{}, row, 0, model_.tree_count,
                                   [&] GPUML_INLINE_LAMBDA(int label, counter vote) {
                                     probabilities[label] = bit_cast<double>(votes(label) + vote);
                                   });
    if (model_.classes == 0) return model_.value_of(sum);
    return model_.label_of(detail::single_thread{}, votes,
                           [&] GPUML_INLINE_LAMBDA(int label, double part) { probabilities[label] = part; });
  }

 private:
  detail::resident_forest model_;
};

}  // namespace gpuml::forest
