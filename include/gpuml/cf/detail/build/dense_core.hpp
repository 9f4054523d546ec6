// Chooses a dense core by what it saves, and makes it. Its sums are exact, so it changes no list.
#pragma once

#include <gpuml/cf/detail/build/core_view.hpp>
#include <gpuml/cf/detail/build/transpose.hpp>
#include <gpuml/core/buffer.hpp>
#include <gpuml/core/detail/trace.hpp>

#include <optional>

namespace gpuml::cf::detail {

/// Four to a doubling.
struct grade {
  static constexpr int count = 124;

  GPUML_INLINE static int of(index_t number) {
    const int doublings = bit_length(number | 1) - 1;
    return 4 * doublings + static_cast<int>(4 * number >> doublings) % 4;
  }

  /// The least number with at least that grade.
  static index_t least_in(int place) { return ceil_div(index_t{4 + place % 4} << place / 4, 4); }
};

/// The core's weights, as [plane][panel][rank][word]. A word has four bits for each of eight users.
struct core_weights {
  static constexpr int panel_users = 64;
  static constexpr int panel_words = panel_users / 8;
  static constexpr int rank_step = 256;
  unsigned* words;
  index_t panels;
  int stride;
  int planes;

  [[nodiscard]] GPUML_INLINE index_t plane_words() const { return panels * stride * panel_words; }
};

struct core_plan {
  int least_item_grade = 0;
  int least_user_grade = 0;
  int items = 0;
  index_t users = 0;
  double gain = tuning::least_core_gain;  ///< In pairs of the sparse product.

  [[nodiscard]] int stride() const { return static_cast<int>(round_up(items, core_weights::rank_step)); }
  [[nodiscard]] index_t panels() const { return ceil_div(users, core_weights::panel_users); }

  [[nodiscard]] index_t bytes(const rating_index& index, int planes) const {
    return 8 * allocation_alignment + 4 * (index.users + index.items + items) +
           planes * index_t{4} * stride() * (stride() + panels() * core_weights::panel_words);
  }
};

/// Of the users and items that have enough ratings to be in a core.
struct core_census {
  unsigned users[grade::count];
  unsigned items[grade::count];
  counter work[grade::count];
  counter all_work;

  /// For a job that wants this `share` of the rows' work. It has no items if none that `fits` pays.
  template <class Fits>
  [[nodiscard]] core_plan best_plan(double share, const Fits& fits) const {
    core_plan best;
    core_plan plan;
    double popular_work = 0;
    for (int place = grade::count - 1; place >= 0 && plan.items + items[place] <= tuning::most_core_items;
         --place) {
      plan = {place, grade::count, plan.items + static_cast<int>(items[place])};
      popular_work += static_cast<double>(work[place]);
      const double cells = static_cast<double>(plan.stride()) * plan.stride();
      plan.gain = -tuning::pairs_per_core_cell * cells;
      for (int busy = grade::count; busy-- > 0;) {
        if (users[busy] == 0) continue;
        const double ratings = 1.1 * static_cast<double>(grade::least_in(busy));
        const double popular = ratings * popular_work / static_cast<double>(all_work + 1);
        const double gain = share * popular * popular - cells / 2 / tuning::core_products_per_pair -
                            tuning::pairs_per_core_rating * ratings;
        if (gain < 0) break;
        plan.least_user_grade = busy;
        plan.users += users[busy];
        plan.gain += gain * users[busy];
      }
      if (plan.gain > best.gain && fits(plan)) best = plan;
    }
    return best;
  }
};

struct take_census {
  rating_index index;
  core_census* census;

  GPUML_INLINE void operator()(index_t i) const {
    if (const index_t ratings = i < index.users ? run_length(index.row_offsets, i) : 0;
        ratings >= tuning::least_core_ratings)
      atomic_add(census->users + grade::of(ratings), 1);
    if (i >= index.items) return;
    atomic_add(&census->all_work, index.profiles[i].work);
    if (const int ratings = index.records[i].count; ratings >= tuning::least_core_ratings) {
      atomic_add(census->items + grade::of(ratings), 1);
      atomic_add(census->work + grade::of(ratings), index.profiles[i].work);
    }
  }
};

/// In any order, which changes no sum.
struct rank_popular {
  const item_record* records;
  index_t least_ratings;
  int* ranks;
  int* items;
  int* next_rank;

  GPUML_INLINE void operator()(index_t item) const {
    const int rank = ranks[item] = records[item].count >= least_ratings ? atomic_add(next_rank, 1) : -1;
    if (rank >= 0) items[rank] = static_cast<int>(item);
  }
};

inline namespace GPUML_ABI {

/// For a narrow index that is resident on a GPU.
template <class Executor>
class dense_core {
 public:
  /// `kept_bytes` of the budget stay free.
  dense_core(const Executor& executor, const rating_index& index, index_t entries, int planes, double share,
             index_t kept_bytes)
      : planes_(planes) {
    if (share * static_cast<double>(entries) * static_cast<double>(lesser(entries, index.items)) <
        tuning::least_core_gain)
      return;
    const trace_range<Executor> stage{"dense core"};
    const launcher_t<Executor> launcher{executor};
    static_assert(scan_scratch_bytes(0) >= sizeof(core_census));
    auto* counts = reinterpret_cast<core_census*>(index.scan_scratch);
    core_census census{};
    launcher.zero(counts, sizeof(census));
    launcher.for_each(greater(index.users, index.items), take_census{index, counts});
    launcher.copy(&census, counts, sizeof(census));
    core_plan plan = census.best_plan(share, [](const core_plan& /*any*/) { return true; });
    const index_t room =
        share_.emplace(state_of(executor), kept_bytes, kept_bytes + plan.bytes(index, planes)).bytes() -
        kept_bytes;
    plan = census.best_plan(share, [&](const core_plan& each) { return each.bytes(index, planes) <= room; });
    if (plan.items == 0) {
      share_.reset();
      return;
    }
    ranks_ = {executor, index.items};
    items_ = {executor, plan.items};
    launcher.zero(counts, sizeof(int));
    launcher.for_each(index.items,
                      rank_popular{index.records, grade::least_in(plan.least_item_grade), ranks_.data(),
                                   items_.data(), reinterpret_cast<int*>(counts)});
    sums_ = {executor, planes * index_t{plan.stride()} * plan.stride()};
    rest_lengths_ = {executor, index.users};
    view_ = {plan.items,    plan.stride(), grade::least_in(plan.least_user_grade),
             ranks_.data(), items_.data(), sums_.data(),
             index.users,   entries,       rest_lengths_.data()};
    core_weights weights{nullptr, plan.panels(), plan.stride(), planes};
    buffer<unsigned> words{executor, planes * weights.plane_words() + 1};
    weights.words = words.data();
    multiply_core(launcher, index, view_, weights);
    share_->trim(kept_bytes + plan.bytes(index, planes) - words.size() * index_t{sizeof(unsigned)});
  }

  /// It is empty if the core lacks some of the planes.
  [[nodiscard]] core_view view(int planes) const { return planes <= planes_ ? view_ : core_view{}; }

 private:
  int planes_;
  std::optional<reservation> share_;
  buffer<int> ranks_;
  buffer<int> items_;
  buffer<int> sums_;
  buffer<int> rest_lengths_;
  core_view view_;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::cf::detail
