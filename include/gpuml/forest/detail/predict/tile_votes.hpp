// The votes for many dense rows on a GPU. A thread has a row, whose features lie down a bank of shared
// memory, so that no lookup conflicts. Where a tile has fewer rows than the block has threads, teams share
// the trees.
#pragma once

#include <gpuml/core/detail/scan.hpp>
#include <gpuml/forest/detail/predict/compact_nodes.hpp>
#include <gpuml/forest/detail/predict/tree_tops.hpp>

namespace gpuml::forest::detail {

/// Keeps a row's votes for two classes in registers. Most trees agree, so few votes go to memory before the
/// end.
class vote_cache {
 public:
  GPUML_INLINE explicit vote_cache(counter* votes) : votes_(votes) {}

  GPUML_INLINE void add(int label, counter vote) {
    if (label != first_label_ && label != second_label_) {
      if (second_ > first_) swap();
      flush(second_label_, second_);
      second_label_ = label;
      second_ = 0;
    }
    first_ += label == first_label_ ? vote : 0;
    second_ += label == first_label_ ? 0 : vote;
  }

  /// For a model of two classes, which are then never put out of the cache.
  GPUML_INLINE void add_both(counter first, counter second) {
    first_ += first;
    second_ += second;
  }

  GPUML_INLINE void flush() const {
    flush(first_label_, first_);
    flush(second_label_, second_);
  }

 private:
  GPUML_INLINE void flush(int label, counter vote) const {
    if (vote != 0) atomic_add(votes_ + label, vote);
  }

  GPUML_INLINE void swap() {
    const vote_cache old = *this;
    first_label_ = old.second_label_;
    second_label_ = old.first_label_;
    first_ = old.second_;
    second_ = old.first_;
  }

  counter* votes_;
  int first_label_ = 0;
  int second_label_ = 1;
  counter first_ = 0;
  counter second_ = 0;
};

/// A thread's row in a tile. Both sizes are in bytes, and the stride is a power of two.
struct tile_row {
  std::byte* tile;
  unsigned offset;
  unsigned stride;

  [[nodiscard]] GPUML_INLINE float& at(unsigned feature_start) const {
    return *reinterpret_cast<float*>(tile + (feature_start | offset));
  }
  GPUML_INLINE float& operator[](unsigned feature) const { return at(feature * stride); }
};

template <class Layout>
struct cast_tile_votes {
  static constexpr int abreast = tile_shape::abreast;

  resident_forest model;
  tile_shape shape;
  const top_entry* tops;
  const compact_node* nodes;
  typed_matrix<Layout> rows;
  counter* votes;

  template <class Block>
  GPUML_INLINE void operator()(index_t tile, const Block& block, std::byte* shared) const {
    auto* stage = reinterpret_cast<top_entry*>(shared);
    const int team = block.lane / shape.rows;
    const int teams = block.size / shape.rows;
    const index_t row = tile * shape.rows + block.lane % shape.rows;
    const tile_row mine{reinterpret_cast<std::byte*>(stage + shape.stage_entries()),
                        4U * (block.lane % shape.rows), 4U * shape.rows};
    const bool has_missing = block.any(load_row(lesser(row, rows.rows - 1), team, teams, mine));

    vote_cache cache{votes + row * model.votes_per_row()};
    double sum = 0;
    for (index_t first = 0; first < model.tree_count; first += shape.stage_trees) {
      const auto trees = static_cast<int>(lesser<index_t>(shape.stage_trees, model.tree_count - first));
      load_stage(block, first, trees, stage);
      for (int tree = team * abreast; row < rows.rows && tree < trees; tree += teams * abreast) {
        top_entry exits[abreast];
        int features[abreast] = {};
        has_missing ? descend<true>(first + tree, stage, tree, mine, exits, features)
                    : descend<false>(first + tree, stage, tree, mine, exits, features);
        count(first + tree, stage + tree * shape.top_entries(), exits, features, cache, sum);
      }
      block.sync();
    }
    cache.flush();
    if (model.classes > 0) return;
    auto* sums = reinterpret_cast<double*>(shared);
    sums[block.lane] = sum;
    block.sync();
    if (team > 0 || row >= rows.rows) return;
    for (int other = 1; other < teams; ++other) sum += sums[other * shape.rows + block.lane];
    votes[row] = bit_cast<counter>(sum);
  }

 private:
  /// Returns whether a value is missing.
  GPUML_INLINE bool load_row(index_t row, int first, int step, const tile_row& mine) const {
    const auto reader = rows.row(row);
    bool any = false;
    for (int feature = first; feature < model.feature_count; feature += step) {
      const auto value = static_cast<float>(reader.value(feature));
      mine[feature] = value;
      any |= is_missing(value);
    }
    return any;
  }

  template <class Block>
  GPUML_INLINE void load_stage(const Block& block, index_t first, int trees, top_entry* stage) const {
    struct alignas(16) entry_pair {
      top_entry both[2];
    };
    const auto* from = reinterpret_cast<const entry_pair*>(tops + first * shape.top_entries());
    transform_range(
        block, static_cast<int>(round_up(trees, abreast)) * shape.top_entries() / 2,
        [from] GPUML_INLINE_LAMBDA(int i) { return from[i]; },
        [stage] GPUML_INLINE_LAMBDA(int i, const entry_pair& pair) {
          reinterpret_cast<entry_pair*>(stage)[i] = pair;
        });
    block.sync();
  }

  /// Takes the row to its leaves in the trees from `first`. An exit that goes on becomes its leaf's branch,
  /// and gets the leaf's feature.
  template <bool HasMissing>
  GPUML_INLINE void descend(index_t first, const top_entry* stage, int first_top, const tile_row& mine,
                            top_entry (&exits)[abreast], int (&features)[abreast]) const {
    descend_tops<HasMissing>(stage, first_top, mine, exits);
    bool any = false;
    GPUML_UNROLL
    for (const top_entry& exit : exits) any |= exit.second == top_entry::goes_on;
    if (any) descend_rest<HasMissing>(first, mine, exits, features);
  }

  /// Places are bytes into the stage, which spares each step the sums that an index would need.
  template <bool HasMissing>
  GPUML_INLINE void descend_tops(const top_entry* stage, int first_top, const tile_row& mine,
                                 top_entry (&exits)[abreast]) const {
    constexpr int entry_bytes = sizeof(top_entry);
    const auto entry_at = [stage] GPUML_INLINE_LAMBDA(int place) {
      return *reinterpret_cast<const top_entry*>(reinterpret_cast<const std::byte*>(stage) + place);
    };
    int origins[abreast];
    int places[abreast];
    GPUML_UNROLL
    for (int i = 0; i < abreast; ++i) {
      origins[i] = (first_top + i) * shape.top_entries() * entry_bytes;
      places[i] = origins[i] + entry_bytes;
    }
    GPUML_ROLLED
    for (int level = 0; level < shape.depth; ++level) {
      GPUML_UNROLL
      for (int i = 0; i < abreast; ++i) {
        const top_entry test = entry_at(places[i]);
        const float value = mine.at(test.second & ~top_entry::missing_goes_above);
        bool above = value > bit_cast<float>(test.first);
        if constexpr (HasMissing) above |= is_missing(value) & (test.second >= top_entry::missing_goes_above);
        places[i] = 2 * places[i] - (above ? origins[i] - entry_bytes : origins[i]);
      }
    }
    GPUML_UNROLL
    for (int i = 0; i < abreast; ++i) exits[i] = entry_at(places[i]);
  }

  GPUML_INLINE void count(index_t first, const top_entry* top, const top_entry (&exits)[abreast],
                          const int (&features)[abreast], vote_cache& cache, double& sum) const {
    const auto add = [&] GPUML_INLINE_LAMBDA(int label, counter vote) { cache.add(label, vote); };
    GPUML_UNROLL
    for (int i = 0; i < abreast; ++i) {
      if (first + i >= model.tree_count) break;
      const auto weight = bit_cast<double>(top[i * shape.top_entries()]);
      const auto vote_for = [&]
          GPUML_INLINE_LAMBDA(float part) { return static_cast<index_t>(weight * part); };
      if (model.leaves_hold_values()) {
        model.add_value(first + i, weight * bit_cast<double>(exits[i]), sum, add);
      } else if (features[i] == 0) {
        cache.add_both(vote_for(bit_cast<float>(exits[i].first)), vote_for(bit_cast<float>(exits[i].second)));
      } else {
        const auto leaf = bit_cast<branch>(exits[i]);
        const share* shares = features[i] < -1 ? model.trees[first + i].shares + leaf.link : nullptr;
        for (int k = 0; k < -features[i]; ++k) {
          const share each = shares != nullptr ? shares[k] : share{leaf.label(), 1};
          add(each.label, vote_for(each.part));
        }
      }
    }
  }

  /// Integer instructions bound this loop, so all but the usual step is kept out of it.
  template <bool HasMissing>
  GPUML_INLINE void descend_rest(index_t first, const tile_row& mine, top_entry (&exits)[abreast],
                                 int (&features)[abreast]) const {
    // Nodes count from the first tree's root. A tree has under 2^30, so an unsigned holds them.
    const index_t origin = model.trees.starts[first].node;
    const compact_node* near = nodes + origin;
    unsigned at[abreast] = {};
    compact_node found[abreast];
    GPUML_UNROLL
    for (int i = 0; i < abreast; ++i) {
      found[i] = {0, compact_node::leaf};
      if (exits[i].second != top_entry::goes_on) continue;
      at[i] = static_cast<unsigned>(model.trees.starts[first + i].node - origin) + exits[i].first;
      found[i] = near[at[i]];
    }
    for (;;) {
      std::uint32_t all = 0;
      std::uint32_t least = ~0U;
      GPUML_UNROLL
      for (const compact_node& each : found) {
        all |= each.rest;
        least = lesser(least, each.rest);
      }
      if (least != compact_node::other_split && all == compact_node::leaf) break;
      GPUML_UNROLL
      for (int i = 0; least == compact_node::other_split && i < abreast; ++i) {
        if (found[i].rest != compact_node::other_split) continue;
        at[i] += distance_to_child(first + i, origin + at[i], mine);
        found[i] = near[at[i]];
      }
      GPUML_UNROLL
      for (int i = 0; i < abreast; ++i)
        at[i] += found[i].template distance_to_child<HasMissing>(mine[found[i].feature()]);
      GPUML_UNROLL
      for (int i = 0; i < abreast; ++i) {
        if (found[i].is_split()) found[i] = near[at[i]];
      }
    }
    GPUML_UNROLL
    for (int i = 0; i < abreast; ++i) {
      if (exits[i].second != top_entry::goes_on) continue;
      const bool is_plain = found[i].word != compact_node::no_one_class;
      features[i] = is_plain ? -1 : model.trees.features[origin + at[i]];
      exits[i] =
          is_plain ? top_entry{found[i].word, 0} : bit_cast<top_entry>(model.trees.branches[origin + at[i]]);
    }
  }

  /// By the model's own arrays, in which the split is at `node`.
  GPUML_INLINE unsigned distance_to_child(index_t tree, index_t node, const tile_row& mine) const {
    const tree_start start = model.trees.starts[tree];
    const branch fork = model.trees.branches[node];
    const bool goes_away =
        fork.sends_away(mine[model.trees.features[node]], model.trees.shares + start.share);
    return goes_away ? static_cast<unsigned>(start.node + fork.other_child() - node) : 1;
  }
};

}  // namespace gpuml::forest::detail
