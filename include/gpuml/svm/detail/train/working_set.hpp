// Picks a round's working set. One block does it.
#pragma once

#include <gpuml/svm/detail/train/active_set.hpp>

namespace gpuml::svm::detail {

template <class Block>
class working_set {
 public:
  GPUML_INLINE working_set(solver_state& problem, const active_set<Block>& active, const Block& block)
      : block_(block), problem_(problem), active_(active), arrays_(problem.arrays), status_(problem.status) {}

  GPUML_INLINE void clear() {
    for (int i = block_.lane; i < status_.set_size; i += block_.size) arrays_.in_set[arrays_.set[i]] = 0;
    status_.set_size = 0;
  }

  /// Half of the last set stays, its free variables and its newest first, which stops successive sets undoing
  /// each other's work. The rest are the violators that violate the optimality conditions most. New ones come
  /// first.
  GPUML_INLINE void select(bool just_shrunk) {
    const int capacity = problem_.settings.set_capacity;
    int kept = 0;
    GPUML_ROLLED
    for (int free = 1; free >= 0 && kept < capacity / 2; --free) {
      for (int i = block_.lane; i - block_.lane < status_.set_size; i += block_.size) {
        const int variable = arrays_.set[lesser(i, status_.set_size - 1)];
        const bool fits = is_free(arrays_.a[variable], arrays_.bounds[variable]) == (free == 1);
        const bool stays = i < status_.set_size && fits && !(just_shrunk && active_.is_settled(variable));
        const int place = block_.number(stays, kept);
        if (i < status_.set_size && (free == 1 || fits))
          arrays_.in_set[variable] = stays && place < capacity / 2 ? 1 : 0;
        if (stays) arrays_.previous_set[place] = variable;
      }
    }
    kept = lesser(kept, capacity / 2);
    block_.sync();
    if (status_.active <= capacity) {
      for (int i = block_.lane; i < status_.active; i += block_.size) admit(i, arrays_.active[i]);
      status_.set_size = status_.active;
    } else {
      int size = 0;
      const int lists = 2 * problem_.settings.groups;
      for (int list = 0; list < lists; ++list)
        admit_best(list, (capacity - kept - size) / (lists - list), just_shrunk, size);
      for (int i = block_.lane; i < kept; i += block_.size) admit(size + i, arrays_.previous_set[i]);
      status_.set_size = size + kept;
    }
    block_.sync();
    for (int i = block_.lane; i < status_.set_size; i += block_.size)
      arrays_.set_rows[i] = arrays_.rows[arrays_.set[i]];
    status_.has_new_set = status_.set_size > 0;
  }

 private:
  struct cutoff {
    int key;
    bool needs_ties;
  };

  GPUML_INLINE void admit(int place, int variable) const {
    arrays_.set[place] = variable;
    arrays_.in_set[variable] = 1;
  }

  /// Bisects for the least key that at most `wanted` keys exceed. Nearly that many will do.
  [[nodiscard]] GPUML_INLINE cutoff find_cutoff(const int* keys, int owned, int wanted) const {
    index_t low = no_key;
    index_t high = order_key(status_.gap > 0 && is_finite(status_.gap) ? status_.gap : infinity());
    // It mostly lies within a few octaves of the gap.
    for (auto threshold = static_cast<int>(high - (8 << 20)); low < high;
         threshold = static_cast<int>((low + high) >> 1)) {
      int above = 0;
      GPUML_UNROLL
      for (int i = 0; i < owned; ++i) above += keys[i] > threshold ? 1 : 0;
      above = block_.sum(above);
      if (above <= wanted && above >= wanted - wanted / 32) return {threshold, false};
      if (above <= wanted) high = threshold;
      if (above > wanted) low = index_t{threshold} + 1;
    }
    return {static_cast<int>(high), high != no_key};
  }

  /// Each member keeps its buckets' keys in registers.
  GPUML_INLINE void admit_best(int list, int wanted, bool just_shrunk, int& size) const {
    constexpr int most = buckets_per_place * max_set_size / Block::size;
    const int buckets = problem_.buckets();
    const int owned = Block::size == 1 ? buckets : most;
    const double middle = (list % 2 == 0 ? 1 : -1) * (list < 2 ? status_.middle[0] : status_.middle[1]);
    const violator* violators = problem_.violators(list);
    const std::uint8_t* in_set = arrays_.in_set;
    int variables[most];
    int keys[most];
    GPUML_UNROLL
    for (int i = 0; i < owned; ++i) {
      const int bucket = i * Block::size + block_.lane;
      const violator candidate = violators[lesser(bucket, buckets - 1)];
      variables[i] = candidate.variable;
      const bool is_new = in_set[greater(variables[i], 0)] == 0;
      keys[i] =
          is_new && bucket < buckets && variables[i] >= 0 ? order_key(candidate.value - middle) : no_key;
    }
    GPUML_UNROLL
    for (int i = 0; i < owned; ++i) {
      if (just_shrunk && keys[i] != no_key && active_.is_settled(variables[i])) keys[i] = no_key;
    }
    const cutoff cut = find_cutoff(keys, owned, wanted);
    const int limit = size + wanted;
    for (int ties = 0; ties < (cut.needs_ties ? 2 : 1); ++ties) {
      const auto is_chosen = [&]
          GPUML_INLINE_LAMBDA(int key) { return ties == 0 ? key > cut.key : key == cut.key; };
      int count = 0;
      GPUML_UNROLL
      for (int i = 0; i < owned; ++i) count += is_chosen(keys[i]) ? 1 : 0;
      int place = block_.scan(count, size);
      GPUML_UNROLL
      for (int i = 0; i < owned; ++i) {
        if (is_chosen(keys[i]) && place < limit) admit(place++, variables[i]);
      }
    }
    size = lesser(size, limit);
    block_.sync();
  }

  Block block_;
  const solver_state& problem_;
  const active_set<Block>& active_;
  const solver_arrays& arrays_;
  solver_status& status_;
};

}  // namespace gpuml::svm::detail
