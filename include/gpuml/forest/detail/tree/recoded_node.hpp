// A node whose values are all numbers, which is what the searches take. A level becomes its code in the node.
// A missing number becomes infinite, and a feature that has any is searched once with each sign.
#pragma once

#include <gpuml/forest/detail/tree/levels.hpp>

namespace gpuml::forest::detail {

/// One candidate, as it makes its offers.
struct contender {
  unsigned name;
  float trust;
  double own_merit;

  [[nodiscard]] GPUML_INLINE double counted(double merit) const {
    return trust < 1 ? fused(trust, merit - own_merit, own_merit) : merit;
  }
};

template <class Node, bool Plain>
class recoded_node : public Node {
 public:
  using Node::block;
  using Node::job;
  using Node::slots;

  template <class Block, class Table>
  GPUML_INLINE recoded_node(const Block& block, const growth& job, const Table& table,
                            const node_scratch& scratch, int first, int last, const page_step* step)
      : Node(block, job, table, scratch, first, last, step), scratch_(scratch) {}

  [[nodiscard]] GPUML_INLINE bool recodes() const { return !Plain && job.rules.recodes(); }

  /// Follows `open_slots`. The next pass counts the gaps.
  template <class Histograms>
  GPUML_INLINE void recode_slots(const feature_order& order, int count, const Histograms& stats) {
    if (!recodes()) return;
    missing_ = missing_side::none;
    bool any_levels = false;
    for (int slot = block.lane; slot < count; slot += block.size) {
      const slot_coding coding = scratch_.codings[slot] = coding_of(order.feature(slots.rank[slot]));
      if (coding.levels == 0) continue;
      levels_of(coding).start();
      any_levels = true;
    }
    if (block.any(any_levels)) rank_levels(count, stats);
  }

  /// Follows that pass.
  GPUML_INLINE void merge_extremes(int count) const {
    const auto team = team_of(block);
    team.raise(2 * count,
               [&] GPUML_INLINE_LAMBDA(int i) { return (i % 2 == 0 ? slots.top : slots.bottom) + i / 2; });
    team.add_up(recodes() ? 2 * count : count, [&] GPUML_INLINE_LAMBDA(int i) {
      return i < count ? slots.holders + i : &scratch_.codings[i - count].gaps;
    });
  }

  GPUML_INLINE void send_missing(missing_side side) { missing_ = side; }
  [[nodiscard]] GPUML_INLINE missing_side missing() const { return missing_; }

  [[nodiscard]] GPUML_INLINE unsigned gaps(int slot) const {
    return recodes() ? scratch_.codings[slot].gaps : 0;
  }

  [[nodiscard]] GPUML_INLINE bool is_category(int slot) const {
    return recodes() && scratch_.codings[slot].levels > 0;
  }

  /// Whether the slot's values are whole numbers that are less than 256 apart.
  [[nodiscard]] GPUML_INLINE bool is_whole(int slot) const { return job.rules.binned || is_category(slot); }

  /// Lists the candidates for which `wanted(slot)` holds, and returns their number. The search with missing
  /// values low is only for those that have some.
  template <class Wanted>
  GPUML_INLINE int list_candidates(int count, const Wanted& wanted) {
    int listed = 0;
    block.sync();
    for (int tile = 0; tile < count; tile += block.size) {
      const int slot = tile + block.lane;
      const bool chosen = slot < count && slots.holders[slot] > 0 &&
                          (missing_ != missing_side::low || gaps(slot) > 0) && wanted(slot);
      const int candidate = block.number(chosen, listed);
      if (slot < count) slots.candidate[slot] = chosen ? candidate : -1;
      if (chosen) slots.chosen[candidate] = slot;
    }
    block.sync();
    return listed;
  }

  template <class Histograms>
  [[nodiscard]] GPUML_INLINE contender contender_in(int slot, const Histograms& stats) const {
    const float trust = recodes() ? scratch_.codings[slot].trust : 1;
    return {split_choice::name_of(slots.rank[slot], gaps(slot) > 0 ? missing_ : missing_side::none), trust,
            trust < 1 ? stats.own_merit(single_thread{}) : 0};
  }

  template <slot_range Range, class Visit>
  GPUML_INLINE void for_each_run(int first, int last, const Visit& visit) {
    Node::template for_each_run<Range>(first, last, [&] GPUML_INLINE_LAMBDA(int slot, auto run) {
      if (recodes()) run = recoded(slot, run);
      visit(slot, run);
    });
  }

  /// Makes the node its default child. Lane 0 gets the split, whose link has only its flags.
  template <class Leave>
  GPUML_INLINE branch divide(int feature, const split_choice& choice, const Leave& leave) {
    const slot_coding coding = recodes() ? coding_of(feature) : slot_coding{};
    const level_table levels = levels_of(coding);
    const float threshold = choice.threshold();
    const bool missing_leaves = takes_other_child(stand_in(choice.missing()), threshold);
    branch fork{bit_cast<std::uint32_t>(threshold), 0};
    if (coding.levels > 0) {
      if (const auto lanes = block.part(warp_size); block.lane < lanes.size)
        fork = levels.settle(lanes, threshold,
                             team_of(block).rank == 0 ? job.growing.sets_at(this->first) : set_pool{});
      block.sync();
    }
    const int rows = this->size();
    Node::divide(
        feature,
        [&] GPUML_INLINE_LAMBDA(float value) {
          if (coding.levels > 0) return levels.code(value) != 0;
          return is_missing(value) ? missing_leaves : takes_other_child(value, threshold);
        },
        leave);
    if (job.rules.takes_missing && coding.levels == 0 &&
        (choice.missing() != missing_side::none ? missing_leaves : 2 * this->size() < rows))
      fork.link = static_cast<int>(branch::missing_goes_away);
    return fork;
  }

 private:
  GPUML_INLINE static float stand_in(missing_side side) {
    return static_cast<float>(side == missing_side::high ? infinity() : -infinity());
  }

  [[nodiscard]] GPUML_INLINE slot_coding coding_of(unsigned feature) const {
    const int* starts = job.rules.level_starts;
    if (starts == nullptr || starts[feature] == starts[feature + 1]) return {0, 0, 0, 1};
    return {starts[feature], starts[feature + 1] - starts[feature] - level_table::cells_for(0), 0, 1};
  }

  [[nodiscard]] GPUML_INLINE level_table levels_of(const slot_coding& coding) const {
    return {scratch_.levels + coding.first_level, coding.levels};
  }

  template <class Run>
  GPUML_DETAIL_OUTLINE Run recoded(int slot, Run run) const {
    slot_coding& coding = scratch_.codings[slot];
    if (coding.levels > 0) {
      const level_table levels = levels_of(coding);
      GPUML_UNROLL
      for (float& value : run.value) value = levels.code(value);
      return run;
    }
    const bool counts = missing_ == missing_side::none;
    unsigned gaps = 0;
    GPUML_UNROLL
    for (float& value : run.value) {
      gaps += is_missing(value) ? 1 : 0;
      value = select(is_missing(value), counts ? 0 : stand_in(missing_), value);
    }
    if (counts && gaps > 0) block.add(&coding.gaps, gaps);
    return run;
  }

  template <class Histograms>
  GPUML_DETAIL_OUTLINE void rank_levels(int count, const Histograms& stats) {
    const auto marks = stats.marks();
    mark_moments all{static_cast<unsigned>(this->size()), 0, 0, 0};
    this->for_each_row([&] GPUML_INLINE_LAMBDA(int row) {
      const auto one = stats.sample_of(row);
      const counter mark = marks(one);
      all = {all.rows, all.weight + one.weight, all.sum + one.weight * mark,
             all.squares + one.weight * mark * mark};
    });
    Node::template for_each_run<slot_range::all>(
        0, count, [&] GPUML_INLINE_LAMBDA(int slot, const auto& run) {
          if (scratch_.codings[slot].levels == 0) return;
          const level_table levels = levels_of(scratch_.codings[slot]);
          GPUML_UNROLL
          for (int i = 0; i < std::remove_reference_t<decltype(run)>::size; ++i) {
            if (run.value[i] == 0) continue;
            const auto one = stats.sample_of(run.index[i]);
            levels.add(block, run.value[i], one.weight, marks(one));
          }
        });
    const auto team = team_of(block);
    all = {all.rows, team.sum(block.sum(all.weight)), team.sum(block.sum(all.sum)),
           team.sum(block.sum(all.squares))};
    for (int slot = 0; team.size > 1 && slot < count; ++slot) {
      if (scratch_.codings[slot].levels > 0) levels_of(scratch_.codings[slot]).merge(block);
    }
    const auto lanes = block.part(8);
    for (int slot = block.lane / lanes.size; slot < count; slot += block.size / lanes.size) {
      if (scratch_.codings[slot].levels == 0) continue;
      const float trust = levels_of(scratch_.codings[slot]).rank(lanes, all);
      if (lanes.lane == 0) scratch_.codings[slot].trust = trust;
    }
    block.sync();
  }

  const node_scratch& scratch_;
  missing_side missing_ = missing_side::none;
};

}  // namespace gpuml::forest::detail
