// The tree builder, for both executors. A block grows one path: it splits a node, hands the other child to
// the scheduler, and carries on with the default child, whose totals it already has.
#pragma once

#include <gpuml/forest/detail/tree/best_search.hpp>
#include <gpuml/forest/detail/tree/dense_node.hpp>
#include <gpuml/forest/detail/tree/sparse_node.hpp>

namespace gpuml::forest::detail {

template <class Block>
GPUML_INLINE void clear_scratch(const Block& block, const growth& job, const node_scratch& scratch) {
  for (index_t i = block.lane; i < job.layout.slot_bytes() / 4; i += block.size)
    reinterpret_cast<unsigned*>(scratch.slots)[i] = 0;
  for (index_t i = block.lane; i < job.layout.cell_bytes() / 4; i += block.size)
    reinterpret_cast<unsigned*>(scratch.cells)[i] = 0;
  for (index_t i = block.lane; i < job.layout.level_cells(); i += block.size) scratch.levels[i] = {};
  block.sync();
}

template <class Threshold, class Criterion, class Table, class Block, int DenseSlots = dense_slots>
class path_builder {
  using node_type =
      recoded_node<std::conditional_t<Table::is_sparse, sparse_node<Block>, dense_node<Block, DenseSlots>>,
                   is_plain<Table>>;
  static constexpr int max_slots = node_type::max_slots;

 public:
  GPUML_INLINE path_builder(const Block& block, const growth& job, const Table& table,
                            const node_scratch& scratch, int first, page_step* step)
      : block_(block),
        job_(job),
        scratch_(scratch),
        step_(step),
        path_(job.growing.paths[first]),
        node_(block, job, table, scratch, first, path_.last, step),
        histograms_(job.samples, job.samples.weights + first / job.growing.capacity * job.samples.tree_stride,
                    scratch) {}

  /// The last lane calls `scheduler.post(position, rows, may_wait)` for each new path, and for this one once
  /// `scheduler.hands_on(rows)`. With a page step, it takes only that step.
  template <class Scheduler>
  GPUML_INLINE void grow(Scheduler& scheduler) {
    const split_rules& rules = job_.rules;
    const row_span own = node_.own_rows();
    histograms_.open(block_, own.rows, own.count);
    const int first_depth = path_.depth;
    while (histograms_.settle(block_, node_) && may_split()) {
      if (is_halted(scheduler, path_.depth == first_depth)) break;
      const std::uint64_t key = keys_.of(node_.size());
      const feature_order order{key, rules.rank_bits};
      search_state search = step_ != nullptr ? step_->search : search_state{};
      const bool was_finished = search.finished(rules);
      node_.prepare(path_.depth);
      // A page's last step opens its one feature again, since the codes of its levels are gone.
      for (bool more = !was_finished ||
                       (node_.recodes() && rules.level_starts != nullptr && search.best.exists());
           more; more = step_ == nullptr && !search.finished(rules))
        search_batch(key, order, search, was_finished);

      if (block_.lane == 0) {
        node_.slots.moved = 0;
        node_.slots.witness = -1;
      }
      search.best.key = block_.max(search.best.key);
      if (step_ != nullptr && !was_finished) {
        if (block_.lane == 0) step_->search = search;
        return;
      }
      if (!search.best.exists()) break;
      split(static_cast<int>(order.feature(search.best.rank())), search.best, scheduler);
      if (step_ != nullptr) return node_.write_rows();
      if (scheduler.hands_on(node_.size()) && may_split()) return hand_on(scheduler);
    }
    end_in_leaf();
  }

 private:
  [[nodiscard]] GPUML_INLINE bool stores() const { return team_of(block_).rank == 0; }

  [[nodiscard]] GPUML_INLINE bool may_split() const {
    return path_.depth < job_.rules.max_depth && node_.size() >= job_.rules.min_split;
  }

  /// It looks seldom enough to cost nothing.
  template <class Scheduler>
  GPUML_INLINE bool is_halted(Scheduler& scheduler, bool is_first) const {
    if (job_.watch == nullptr || node_.size() < (is_first ? 64 : 4096)) return false;
    scheduler.tick();
    const bool seen = block_.any(block_.lane == 0 && fresh_load(&job_.watch->halt) != 0);
    return team_of(block_).max(seen ? 1 : 0) != 0;
  }

  /// Opens the next features, finds their extremes, and tries as many of those that vary as are still needed.
  GPUML_INLINE void search_batch(std::uint64_t key, const feature_order& order, search_state& search,
                                 bool only_recodes) {
    const int needed = job_.rules.candidates - search.found;
    if (only_recodes) search.next_rank = search.best.rank();
    const int count = node_.open_slots(
        order, search, only_recodes ? 1 : (step_ != nullptr ? step_->width : slots_to_open(needed)));
    if (count == 0) return;
    node_.recode_slots(order, count, histograms_);
    if (only_recodes) return;
    note_extremes(count);
    const int varying = choose_candidates(key, count, needed);
    search.opened += count;
    search.found += lesser(varying, needed);
    constants_per_candidate_ = static_cast<float>(count - varying) / static_cast<float>(varying + 1);
    if (!Table::is_sparse && block_.lane == 0) node_.slots.constants_per_candidate = constants_per_candidate_;
    node_.send_missing(missing_side::high);
    GPUML_ROLLED
    for (int candidates = lesser(varying, needed); candidates > 0;) {
      threshold_search<Threshold>::run(node_, histograms_, scratch_, count, candidates, search.best);
      if (!node_.recodes() || !job_.rules.has_missing || node_.missing() == missing_side::low) break;
      node_.send_missing(missing_side::low);
      candidates = node_.list_candidates(count, [] GPUML_INLINE_LAMBDA(int /*slot*/) { return true; });
    }
  }

  /// Only the speed depends on this guess.
  [[nodiscard]] GPUML_INLINE int slots_to_open(int needed) const {
    const int candidates = lesser(needed, int{max_slots});
    const float constants = constants_per_candidate_ > 0
                                ? 1.3F * constants_per_candidate_ * static_cast<float>(candidates) + 2
                                : 0;
    return lesser(int{max_slots}, candidates + static_cast<int>(constants) + node_.spare_slots(candidates));
  }

  GPUML_INLINE void note_extremes(int count) {
    auto& slots = node_.slots;
    int unknown = count;
    if constexpr (node_type::summarises) {
      unknown = 0;
      for (int slot = 0; slot < count; ++slot) {
        if (node_.is_category(slot) || !node_.recall_extremes(slot, count)) slots.chosen[unknown++] = slot;
      }
      if (unknown == 0) return;
    }
    constexpr slot_range range = node_type::summarises ? slot_range::chosen : slot_range::all;
    node_.template for_each_run<range>(0, unknown, [&] GPUML_INLINE_LAMBDA(int slot, const auto& run) {
      unsigned top = 0;
      unsigned bottom = 0;
      unsigned holders = 0;
      GPUML_UNROLL
      for (const float value : run.value) {
        const unsigned held = bit_cast<unsigned>(value) << 1U != 0 ? ~0U : 0U;
        top = greater(top, order_key(value) & held);
        bottom = greater(bottom, ~order_key(value) & held);
        holders -= held;
      }
      if (block_.size > 1 && holders == 0) return;
      block_.raise(slots.top + slot, top);
      block_.raise(slots.bottom + slot, bottom);
      block_.add(slots.holders + slot, holders);
    });
    block_.sync();
    node_.merge_extremes(count);
  }

  /// Returns the number of slots whose feature varies in the node.
  GPUML_INLINE int choose_candidates(std::uint64_t key, int count, int needed) {
    auto& slots = node_.slots;
    const auto rows = static_cast<unsigned>(node_.size());
    int varying = 0;
    for (int tile = 0; tile < count; tile += block_.size) {
      const int slot = tile + block_.lane;
      const unsigned numbers = slot < count ? slots.holders[slot] : 0;
      const unsigned gaps = slot < count ? node_.gaps(slot) : 0;
      float low = numbers > 0 ? from_order_key(~slots.bottom[slot]) : 0;
      float high = numbers > 0 ? from_order_key(slots.top[slot]) : 0;
      if (numbers + gaps < rows) {
        low = lesser(low, 0.F);
        high = greater(high, 0.F);
      }
      const bool varies = low < high || (gaps > 0 && gaps < rows);
      const int candidate = block_.number(varies, varying);
      const bool chosen = varies && candidate < needed;
      if (slot >= count) continue;
      slots.candidate[slot] = chosen ? candidate : -1;
      slots.holders[slot] = chosen ? numbers + gaps : 0;
      if (!chosen) continue;
      slots.chosen[candidate] = slot;
      slots.bottom[slot] = ~order_key(low);
      slots.top[slot] = order_key(high);
      threshold_search<Threshold>::admit(slots, slot, low, high, key);
    }
    block_.sync();
    return varying;
  }

  template <class Scheduler>
  GPUML_INLINE void split(int feature, const split_choice& choice, Scheduler& scheduler) {
    const int last = node_.last;
    bool differs = false;
    const branch fork = node_.divide(feature, choice, [&] GPUML_INLINE_LAMBDA(int row) {
      histograms_.remove(block_, row);
      differs = differs || !histograms_.same_target(row, block_.claim(&node_.slots.witness, row));
    });
    // A team's blocks have different witnesses, so they leave it to the child to find that it is pure.
    const bool mixed = block_.any(differs) || team_of(block_).size > 1;
    const int middle = node_.last;
    const growing_trees& trees = job_.growing;
    ++path_.depth;
    if (!stores()) return;

    // The first and the last warp do this side by side.
    if (const auto lanes = block_.part(warp_size); block_.lane < lanes.size) {
      const auto gain = histograms_.gain(choice.merit() - histograms_.own_merit(lanes));
      if (lanes.lane == 0)
        trees.splits[middle] = {feature, fork.word, greater(gain, 0.F), node_.first,
                                static_cast<std::uint32_t>(fork.link | path_.splits)};
    }
    ++path_.splits;
    if (block_.lane != block_.size - 1) return;
    trees.paths[middle] = {last, path_.depth, 0, mixed ? 0 : 1};
    if (!mixed) {
      trees.shares[middle] = histograms_.leaf_like(node_.slots.witness);
      note_leaf(last - middle);
    }
    if (step_ != nullptr) {
      step_->middle = middle;
      step_->outcome = mixed ? page_step::result::divided : page_step::result::divided_off_leaf;
    } else if (mixed) {
      // A small child of a long path will be done long before it.
      const bool may_wait =
          Table::is_sparse && last - middle < node_.size() / 8 && job_.rules.max_depth - path_.depth > 32;
      scheduler.post(middle, last - middle, may_wait);
    }
  }

  template <class Scheduler>
  GPUML_INLINE void hand_on(Scheduler& scheduler) {
    path_.last = node_.last;
    if (block_.lane != block_.size - 1 || !stores()) return;
    job_.growing.paths[node_.first] = path_;
    scheduler.post(node_.first, node_.size(), false);
  }

  GPUML_INLINE void note_leaf(int rows) const {
    if (job_.watch != nullptr) atomic_add(&job_.watch->settled_rows, rows);
  }

  GPUML_INLINE void end_in_leaf() {
    const auto lanes = block_.part(warp_size);
    if (block_.lane >= lanes.size || !stores()) return;
    path_.classes = histograms_.write_leaf(lanes, job_.growing.shares + node_.first);
    if (lanes.lane != 0) return;
    job_.growing.paths[node_.first] = path_;
    note_leaf(node_.size());
    if (step_ != nullptr) step_->outcome = page_step::result::became_leaf;
  }

  const Block& block_;
  const growth& job_;
  const node_scratch& scratch_;
  page_step* step_;
  path_record path_;
  node_type node_;
  histograms_for<Criterion> histograms_;
  path_keys keys_ = job_.keys_from(node_.first);
  float constants_per_candidate_ = Table::is_sparse ? 0 : node_.slots.constants_per_candidate;
};

}  // namespace gpuml::forest::detail
