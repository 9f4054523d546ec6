// Quantile bins for `binned_threshold`, from a sample of the rows that depends on neither their layout nor
// the executor.
#pragma once

#include <gpuml/core/detail/random.hpp>
#include <gpuml/forest/detail/table/feature_map.hpp>
#include <gpuml/forest/detail/table/row_statistics.hpp>
#include <gpuml/forest/detail/tree/random_search.hpp>
#include <gpuml/forest/detail/tree/segment_sort.hpp>

namespace gpuml::forest::detail {

// These are part of the policy's meaning: a change to one changes models.
inline constexpr int most_bins = 255;  ///< A byte's last code is for missing values.
inline constexpr index_t least_sample_rows = 4096;
inline constexpr index_t most_sample_rows = 32768;
inline constexpr index_t sample_values = index_t{1} << 22;

/// The training rows' features, as the host knows them. Without bins, values go into a table as they are.
struct table_features {
  row_statistics found;
  std::vector<feature_bins> bins;
  std::vector<float> edges;

  [[nodiscard]] index_t count() const { return std::ssize(found.columns); }

  [[nodiscard]] feature_map map(const matrix_view& rows) const {
    return {found.columns.data(), static_cast<int>(count()), static_cast<int>(rows.columns - count()),
            bins.empty() ? nullptr : bins.data(), edges.data()};
  }
};

/// Adds a sampled row's non-zero numbers to their features' lists, or without `values` only counts them.
template <class Layout>
struct sample_row {
  typed_matrix<Layout> rows;
  feature_map map;
  const int* ids;
  index_t* ends;
  float* values;

  GPUML_INLINE void operator()(index_t i) const {
    const auto reader = rows.row(ids[i]);
    for (index_t entry = 0; entry < reader.size(); ++entry) {
      const auto value = static_cast<float>(reader.value(entry));
      const int feature = value == 0 || is_missing(value) ? -1 : map.feature_of(reader.column(entry));
      if (feature < 0) continue;
      const index_t place = atomic_add(ends + feature, 1);
      if (values != nullptr) values[place] = value;
    }
  }
};

/// Writes the edges for a feature's sorted sample, and returns their number. Zero gets a bin to itself. A
/// value that fills a bin does too, and the others share the rest evenly.
GPUML_INLINE int place_edges(const std::uint64_t* sorted, int count, float* edges) {
  const auto value = [&]
      GPUML_INLINE_LAMBDA(int i) { return from_order_key(static_cast<std::uint32_t>(sorted[i] >> 32U)); };
  int distinct = 0;
  for (int i = 0; i < count; ++i) distinct += i == 0 || sorted[i] != sorted[i - 1] ? 1 : 0;
  const int negatives = count_below(sorted, count, 1ULL << 63U);
  int placed = 0;
  const auto flank_zero = [&] GPUML_INLINE_LAMBDA() {
    constexpr float least_float = 0x1p-126F;
    edges[placed++] = negatives > 0 ? lesser(value(negatives - 1) / 2, -least_float) : -least_float;
    edges[placed++] = negatives < count && value(negatives) > 2 * least_float ? value(negatives) / 2 : 0;
  };
  if (negatives == 0) flank_zero();
  int free_edges = most_bins - 3;
  for (int i = 1, start = 0; i <= count; ++i) {
    if (i < count && sorted[i] == sorted[i - 1]) continue;
    --distinct;
    if (i == negatives) {
      flank_zero();
      start = i;
    } else if (i < count && free_edges > 0 &&
               (distinct <= free_edges || index_t{i - start} * (free_edges + 1) >= count - start)) {
      const float edge = midway(value(i - 1), value(i));
      if (math::abs(edge) < 0x1p-124F) continue;  // it could cross those beside zero
      edges[placed++] = edge;
      --free_edges;
      start = i;
    }
  }
  return placed;
}

/// One from each of equal runs of the rows that have a weight.
inline std::vector<int> sample_rows(index_t rows, const std::vector<double>& weights, index_t nonzeros) {
  std::vector<int> active;
  for (index_t row = 0; row < std::ssize(weights); ++row) {
    if (weights[row] > 0) active.push_back(static_cast<int>(row));
  }
  const index_t all = weights.empty() ? rows : std::ssize(active);
  const index_t count =
      lesser(all, std::clamp(sample_values * all / (nonzeros + 1), least_sample_rows, most_sample_rows));
  std::vector<int> ids(count);
  for (index_t i = 0; i < count; ++i) {
    const index_t first = i * all / count;
    const index_t place = first + scale_below(random_bits(0, i), (i + 1) * all / count - first);
    ids[i] = weights.empty() ? static_cast<int>(place) : active[place];
  }
  return ids;
}

/// `ends` closes each feature's run of `values`.
inline void bin_features(thread_pool& threads, const std::vector<index_t>& ends,
                         const std::vector<float>& values, table_features& features) {
  const auto start = [&](index_t feature) { return feature == 0 ? 0 : ends[feature - 1]; };
  index_t room = 0;
  for (index_t feature = 0; feature < features.count(); ++feature) {
    features.bins.push_back({room, 0, 0});
    room += lesser<index_t>(ends[feature] - start(feature) + 2, most_bins - 1);
  }
  features.edges.resize(room);
  const index_t grain = ceil_div(features.count(), 8 * threads.size());
  threads.run(ceil_div(features.count(), grain), [&](index_t task) {
    std::vector<std::uint64_t> items;
    for (index_t feature = task * grain; feature < lesser(features.count(), (task + 1) * grain); ++feature) {
      if (features.found.levels_of(feature) > 0) continue;
      const auto count = static_cast<int>(ends[feature] - start(feature));
      items.resize(2 * count);
      feature_bins& bins = features.bins[feature];
      optimised([&, from = values.data() + start(feature), sorted = items.data(),
                 edges = features.edges.data() + bins.first_edge] GPUML_INLINE_LAMBDA() {
        for (int i = 0; i < count; ++i) sorted[i] = std::uint64_t{order_key(from[i])} << 32U;
        const index_t whole[] = {0, count};
        sort_segments(single_thread{}, {whole, 1, count}, sorted, sorted + count);
        bins.edges = place_edges(sorted, count, edges);
        while (edges[bins.zero] < 0) ++bins.zero;
      });
    }
  });
}

inline namespace GPUML_ABI {

/// `weights` is empty, or has one a row.
template <class Layout, class Executor>
table_features features_of(const Executor& executor, const matrix_view& rows,
                           const std::vector<double>& weights, const std::vector<index_t>& categorical,
                           bool binned) {
  table_features features{statistics_of<Layout>(executor, rows, weights, categorical), {}, {}};
  if (!binned || features.count() == 0) return features;

  const trace_range<Executor> range{"find bins"};
  const std::vector<int> ids =
      sample_rows(rows.rows, weights, static_cast<index_t>(features.found.totals.active_nonzeros));
  std::vector<index_t> ends(features.count());
  std::vector<float> values;
  const auto pass = [&](const auto& launcher, const int* columns, const int* chosen, index_t* next,
                        float* to) {
    feature_map map = features.map(rows);
    map.columns = columns;
    // The least cost keeps it on one thread, since several would fight over the counts.
    launcher.for_each(std::ssize(ids), sample_row<Layout>{rows, map, chosen, next, to}, 1);
  };
  survey<Layout>(executor, rows, pass, std::as_const(features.found.columns), ids, ends, values);
  index_t total = 0;
  for (index_t& end : ends) end = single_thread::scan(end, total);
  values.resize(total);
  survey<Layout>(executor, rows, pass, std::as_const(features.found.columns), ids, ends, values);
  bin_features(state_of(executor).threads(), ends, values, features);
  return features;
}

}  // namespace GPUML_ABI
}  // namespace gpuml::forest::detail
