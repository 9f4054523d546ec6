// The baseline of a prediction. Every centring is a mean, a user's bias and an item's.
#pragma once

#include <gpuml/cf/detail/build/weigh.hpp>
#include <gpuml/cf/model.hpp>

namespace gpuml::cf::detail {

inline void find_item_biases(thread_pool& threads, const index_summary& found, outline_state& state) {
  const index_t items = found.records.size();
  double sum = 0;
  vectorised([&] GPUML_INLINE_LAMBDA(auto /*simd*/) {
    double total = 0;
    for (index_t item = 0; item < items; ++item)
      total = fused(found.profiles[item].mean, static_cast<double>(found.records[item].count), total);
    sum = total;
  });
  const double mean = sum / static_cast<double>(state.rating_count);
  state.summary = {mean, found.lowest, found.highest};
  state.item_biases.assign(items, 0);
  if (state.settings.centring == centring::none) return;
  const double damping = state.settings.centring == centring::biases ? state.settings.bias_damping : 0;
  cpu_launcher{threads}.for_each(
      items, [&found, mean, damping, biases = state.item_biases.data()] GPUML_INLINE_LAMBDA(index_t item) {
        const double count = found.records[item].count;
        biases[item] = (found.profiles[item].mean - mean) * (count / (count + damping));
      });
}

/// One thread adds up a user's ratings, so that every executor rounds alike.
struct find_user_bias {
  table_view table;
  const double* item_biases;
  double* biases;
  double mean;
  double damping;
  bool is_wanted;

  find_user_bias(const outline_state& state, const table_view& ratings, const double* of_items,
                 double* of_users)
      : table(ratings),
        item_biases(of_items),
        biases(of_users),
        mean(state.summary.mean),
        damping(state.settings.bias_damping),
        is_wanted(state.settings.centring == centring::biases) {}

  GPUML_INLINE void operator()(index_t user) const {
    double rest = 0;
    for (index_t i = table.offsets[user]; is_wanted && i < table.offsets[user + 1]; ++i)
      rest += table.ratings[i] - mean - item_biases[table.items[i]];
    biases[user] = rest / (static_cast<double>(table.offsets[user + 1] - table.offsets[user]) + damping);
  }
};

/// Of people who are not in the model.
inline std::vector<double> biases_of(const outline_state& state, const csr_matrix<float>& histories) {
  const matrix_view view = histories;
  require(view.columns <= state.items->size(), "histories have ", view.columns,
          " columns, but the model has ", state.items->size(), " items");
  std::vector<double> biases(view.rows);
  const find_user_bias find{state,
                            {.offsets = histories.offsets.data(),
                             .items = histories.indices.data(),
                             .ratings = histories.values.data()},
                            state.item_biases.data(),
                            biases.data()};
  for (index_t row = 0; row < view.rows; ++row) {
    const row_reader reader{view, row};
    if (const row_status status = reader.inspect(); status != row_status::ok)
      throw row_error{row, describe(status)};
    for (index_t i = 0; state.settings.half_life > 0 && i < reader.size(); ++i) {
      if (reader.value(i) < 0) throw row_error{row, negative_with_half_life};
    }
    if (reader.size() > 0) find(row);
  }
  return biases;
}

}  // namespace gpuml::cf::detail
