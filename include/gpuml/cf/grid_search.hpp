// Finds the settings whose lists do best. For a GPU, include build.cuh and recommender.cuh too.
#pragma once

#include <gpuml/cf/build.hpp>
#include <gpuml/cf/evaluate.hpp>

namespace gpuml::cf {

/// The values to try, in every combination. Where there are none, the given settings' own is taken.
struct grid_axes {
  std::vector<int> list_sizes{};     ///< For `settings::list_size`.
  std::vector<double> shrinks{};     ///< For `settings::shrink`.
  std::vector<double> half_lives{};  ///< For `settings::half_life`. At 0 there are no repeats.
};

/// One combination.
struct scored_settings {
  cf::settings settings{};  ///< All of them.
  evaluation scores{};      ///< Without baselines.
};

/// What `grid_search` finds.
struct grid_result {
  std::vector<scored_settings> points{};  ///< By shrink, then by list size, and then by half-life.
  index_t best = 0;                       ///< The first point of highest nDCG.
  /// With times, what is recently popular goes by the best half-life, or else by one of a week.
  std::vector<baseline> baselines{};
};

namespace detail {

inline list_arrays first_entries(const list_arrays& lists, int most) {
  list_arrays shorter;
  for (std::size_t i = 1; i < lists.offsets.size(); ++i) {
    const index_t first = lists.offsets[i - 1];
    const std::array bounds{first, most == 0 ? lists.offsets[i] : lesser(lists.offsets[i], first + most)};
    append_lists(shorter, bounds, lists.entries.data());
  }
  return shorter;
}

inline std::vector<scored_settings> points_of(const grid_axes& grid, const settings& base) {
  const auto or_own = []<class T>(const std::vector<T>& values, T own) {
    return values.empty() ? std::vector{own} : values;
  };
  std::vector<scored_settings> points;
  settings chosen = base;
  for (const double shrink : or_own(grid.shrinks, base.shrink)) {
    for (const int list_size : or_own(grid.list_sizes, base.list_size)) {
      for (const double half_life : or_own(grid.half_lives, base.half_life)) {
        chosen.shrink = shrink;
        chosen.list_size = list_size;
        chosen.half_life = half_life;
        chosen.repeats = base.repeats && (half_life > 0 || grid.half_lives.empty());
        check(chosen);
        points.push_back({chosen});
      }
    }
  }
  return points;
}

/// Settings whose table and index serve every point.
inline settings widest_of(const std::vector<scored_settings>& points) {
  settings widest = points[0].settings;
  for (const scored_settings& each : points) {
    const int size = each.settings.list_size;
    widest.list_size = size == 0 || widest.list_size == 0 ? 0 : greater(widest.list_size, size);
    widest.shrink = greater(widest.shrink, each.settings.shrink);
    widest.half_life = greater(widest.half_life, each.settings.half_life);
  }
  return widest;
}

inline namespace GPUML_ABI {

template <class Executor, class Similarity>
grid_result search_on(const Executor& executor, const rating_split& parts, const Similarity& similarity,
                      const std::vector<scored_settings>& points, const evaluation_options& options) {
  constexpr double week = 7;
  thread_pool& threads = state_of(executor).threads();
  settings widest = widest_of(points);
  const auto is_negative = [](const io::rating& each) { return each.value < 0; };
  if (!parts.train.times.empty() && std::ranges::none_of(parts.train.ratings, is_negative))
    widest.half_life = week;
  const auto table = std::make_shared<const rating_table>(merged_table(threads, {}, parts.train, {}, widest));
  const auto timeless =
      widest.half_life == 0
          ? table
          : std::make_shared<const rating_table>(rating_table{table->users, table->items, table->matrix});
  check_ratings(table->matrix);

  grid_result result;
  const progress_callback tick = [&](const progress& /*step*/) {
    return !options.progress || options.progress({std::ssize(result.points), std::ssize(points)});
  };
  auto builder = naming_overflow(*table->users, [&] {
    return list_builder<Executor, Similarity>{executor, table->matrix, similarity, widest, tick};
  });
  const std::vector<int> items = numbers_in({0, table->items->size()});
  list_arrays longest;
  list_arrays lists;
  std::unique_ptr<const list_judge> judge;
  for (const scored_settings& point : points) {
    const settings& chosen = point.settings;
    const bool is_new_shrink = result.points.empty() || result.points.back().settings.shrink != chosen.shrink;
    builder.set_shrink(chosen.shrink);
    if (is_new_shrink) longest = builder.lists_of(items);
    if (is_new_shrink || result.points.back().settings.list_size != chosen.list_size) {
      lists = first_entries(longest, chosen.list_size);
      if (chosen.ranking == ranking::learned) builder.learn(items, lists);
    }
    const recommender engine{executor, assemble(threads, chosen.half_life > 0 ? table : timeless, similarity,
                                                chosen, builder.summary(), lists)};
    if (!judge) judge = std::make_unique<list_judge>(engine.outline(), parts.test, options);
    result.points.push_back(
        {chosen, judged(engine, parts.test, *judge, {.top = options.top, .progress = tick})});
    report_progress(tick, 0, 0);
  }
  const auto ndcg = [](const scored_settings& each) { return each.scores.ndcg; };
  result.best = std::ranges::max_element(result.points, {}, ndcg) - result.points.begin();
  const settings timed = std::ranges::max(result.points, {}, [&](const scored_settings& each) {
                           return each.settings.half_life > 0 ? ndcg(each) : -1;
                         }).settings;
  result.baselines =
      judge->baselines(threads, table->view(), builder.summary().highest,
                       timed.half_life > 0 ? timed.half_life : widest.half_life, timed.repeats);
  return result;
}

}  // namespace GPUML_ABI
}  // namespace detail

inline namespace GPUML_ABI {

/// Builds from `parts.train` and evaluates on `parts.test`, at each point. The ratings are indexed once, a
/// shrink's longest lists give its shorter ones, and half-lives share their lists and weights. Progress
/// counts points. A group's first member does the work.
template <executor Executor, class Similarity = cosine>
grid_result grid_search(const Executor& executor, const rating_split& parts, const grid_axes& grid,
                        const Similarity& similarity = {}, const settings& base = {},
                        const evaluation_options& options = {}) {
  const detail::trace_range<Executor> range{"gpuml::cf::grid_search"};
  if constexpr (requires { executor.members(); }) {
    return grid_search(executor.members()[0], parts, grid, similarity, base, options);
  } else {
    return detail::search_on(executor, parts, detail::checked_similarity(similarity),
                             detail::points_of(grid, base), options);
  }
}

}  // namespace GPUML_ABI
}  // namespace gpuml::cf
