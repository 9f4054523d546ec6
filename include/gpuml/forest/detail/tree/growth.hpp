// Everything that the blocks need to grow the queued paths.
#pragma once

#include <gpuml/forest/detail/tree/feature_order.hpp>
#include <gpuml/forest/detail/tree/growing_trees.hpp>
#include <gpuml/forest/detail/tree/scratch.hpp>
#include <gpuml/forest/detail/tree/tables.hpp>
#include <gpuml/forest/detail/tree/team.hpp>

#include <functional>

namespace gpuml::forest::detail {

struct split_rules {
  int max_depth;
  int min_split;
  int min_leaf;
  int candidates;
  int features;
  int rank_bits;
  int row_limit;               ///< Sparse nodes of up to this many rows read rows, and larger ones columns.
  bool takes_missing = false;  ///< Whether splits say where missing values go,
  bool has_missing = false;    ///< and whether the table has any.
  bool binned = false;         ///< Whether the table holds bins in place of numbers.
  bool has_codes = false;      ///< Whether any feature is bins, bytes or levels.
  /// Where each feature's level cells start, and the end. Null without categories.
  const int* level_starts = nullptr;

  [[nodiscard]] GPUML_INLINE bool recodes() const { return has_missing || level_starts != nullptr; }
};

/// The rows' targets, and their weights in each tree. Sums are of integers, so their order does not matter.
struct samples {
  int classes;  ///< 0 for regression.
  const int* labels;
  const double* values;  ///< Regression.
  int value_bits;        ///< What sums of the weights leave for a value in fixed point.
  int gain_exponent;     ///< Gains are in units of two to twice this power.
  const unsigned* weights;
  index_t tree_stride;  ///< 0 where the trees share their weights.
};

/// Where a search puts a feature's missing values among its numbers.
enum class missing_side : std::uint8_t { none, high, low };

struct split_choice {
  key_pair key;  ///< The best merit wins, then the lowest name, then the lowest threshold.

  GPUML_INLINE static unsigned name_of(unsigned rank, missing_side side) {
    return rank << 2U | static_cast<unsigned>(side);
  }

  GPUML_INLINE void consider(double merit, unsigned name, float threshold) {
    key = greater(key, key_pair{order_key(merit), ~(std::uint64_t{name} << 32U | order_key(threshold))});
  }

  [[nodiscard]] GPUML_INLINE bool may_lose_to(double merit) const { return order_key(merit) >= key.major; }
  [[nodiscard]] GPUML_INLINE bool exists() const { return key.major != 0; }
  [[nodiscard]] GPUML_INLINE double merit() const { return from_order_key(key.major); }
  [[nodiscard]] GPUML_INLINE unsigned rank() const { return static_cast<unsigned>(~key.minor >> 34U); }
  [[nodiscard]] GPUML_INLINE missing_side missing() const {
    return static_cast<missing_side>(~key.minor >> 32U & 3U);
  }
  [[nodiscard]] GPUML_INLINE float threshold() const {
    return from_order_key(static_cast<std::uint32_t>(~key.minor));
  }
};

/// How far a node's search for its split has come.
struct search_state {
  unsigned next_rank = 0;
  int opened = 0;
  int found = 0;  ///< The opened features that were not constant.
  split_choice best{};

  [[nodiscard]] GPUML_INLINE bool finished(const split_rules& rules) const {
    return found == rules.candidates || opened == rules.features || next_rank == 1U << rules.rank_bits;
  }
};

/// One step for a node whose rows do not fit in memory: search a batch of features, or once that is finished,
/// divide the rows. The table holds just the columns for it.
struct page_step {
  enum class result : std::uint8_t { searched, became_leaf, divided, divided_off_leaf };

  int first;
  path_record path;
  int first_row = 0;  ///< In a table of the steps' own rows.
  int first_column = 0;
  int width = 0;
  search_state search{};
  result outcome = result::searched;
  int middle = 0;  ///< Where the other child starts.
};

GPUML_INLINE std::uint64_t tree_key(std::uint64_t seed, index_t tree) {
  return random_bits(random_bits(seed, 0), tree);
}

/// The keys of a path's nodes. A range names a node as well as its place in the tree does.
struct path_keys {
  std::uint64_t tree;
  unsigned start;

  [[nodiscard]] GPUML_INLINE std::uint64_t of(int rows) const {
    return random_bits(tree, std::uint64_t{start} << 32U | static_cast<unsigned>(rows));
  }
};

/// How the host follows trees as they grow, and cuts them short.
struct growth_watch {
  counter settled_rows;  ///< In leaves.
  int halt;              ///< Once it is set, nodes of any size become leaves.
};

/// On a GPU, a dense table's nodes pass through up to three launches as they get smaller. They get a team of
/// large blocks, then a block, and then a warp.
struct dense_stages {
  int team_blocks = 0;  ///< The most in a team. 0: there is no such launch.
  scratch_layout team_layout{};
  int warp_rows = 0;  ///< The most in a warp's node, or 0 likewise.
  scratch_layout warp_layout{};
};

struct growth {
  split_rules rules;
  detail::samples samples;
  detail::growing_trees growing;
  std::uint64_t seed;
  index_t first_tree;  ///< The number in the forest of the first growing tree.
  page_step* steps;    ///< If set, one for each queued path.
  int blocks;
  int block_size;
  scratch_layout layout;
  std::byte* block_scratch;  ///< Of each block, what is not in shared memory.
  dense_stages stages;
  int roots;            ///< The queued paths, if they are whole trees. Otherwise 0.
  int stage;            ///< The launches before this one.
  int handed_rows;      ///< Nodes of up to so many rows wait for the next launch.
  growth_watch* watch;  ///< Optional.
  /// The CPU executor calls this often, on every thread, while there is a watch.
  const std::function<void()>* tick;

  [[nodiscard]] GPUML_INLINE path_keys keys_from(int first) const {
    const int tree = first / growing.capacity;
    return {tree_key(seed, first_tree + tree), static_cast<unsigned>(first - tree * growing.capacity)};
  }
};

}  // namespace gpuml::forest::detail
