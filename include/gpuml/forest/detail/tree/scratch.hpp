// A block's working memory. On a GPU as much of it as fits is in shared memory, and the rest in device
// memory, which is why rows, features, levels and classes have no limit.
#pragma once

#include <gpuml/core/detail/atomics.hpp>
#include <gpuml/forest/detail/tree/value_window.hpp>

#include <limits>

namespace gpuml::forest::detail {

/// A node opens features a batch at a time, each in a slot, in the order of their ranks.
inline constexpr int sparse_slots = 512;
inline constexpr int dense_slots = 128;
inline constexpr int warp_slots = 32;

template <int Slots>
struct slot_arrays {
  static constexpr int size = Slots;

  unsigned rank[Slots];
  // Of the feature's non-zeros in the node: the order key of the largest, the complement of that of the
  // least, and their number. Once candidates are chosen, their extremes take in any zeros, and other slots
  // have no holders.
  unsigned top[Slots];
  unsigned bottom[Slots];
  unsigned holders[Slots];
  int candidate[Slots];  ///< Its number among the candidates that are being searched, or -1.
  int chosen[Slots];     ///< Each of those candidates' slots.
  union {
    float threshold[Slots];    ///< The random search's.
    unsigned gathered[Slots];  ///< The sorted search's count of items.
    int first_bin[Slots];      ///< The whole number that the counted search's bin 0 stands for.
  };

  // The rows or columns that are being read.
  index_t source[Slots];
  int start[Slots + 1];
  int name[Slots];

  int sifted;                     ///< Counts entries as they are sifted.
  int moved;                      ///< Counts rows as they are listed.
  int witness;                    ///< Some row that went to the other child.
  float constants_per_candidate;  ///< Dense: in the block's last node, as a guess for its next.
  int ticket;
  int position;

  GPUML_INLINE void open(int slot, unsigned its_rank) {
    rank[slot] = its_rank;
    top[slot] = bottom[slot] = holders[slot] = 0;
  }
};

/// What a range counts: the slots themselves, or their places in `slot_arrays::chosen`.
enum class slot_range : std::uint8_t { all, chosen };

/// One of a sparse node's entries, in a feature that it may open.
struct sifted_entry {
  unsigned place;  ///< Its rank within the window, or when reading columns its slot.
  int row;
  float value;
};

/// What a slot needs besides, in a table with missing values or categories.
struct slot_coding {
  int first_level;  ///< Among the block's level cells.
  int levels;       ///< 0 for a feature of numbers.
  unsigned gaps;    ///< The node's missing numbers.
  float trust;      ///< The part of a split's gain that counts.
};

/// A category has one for each level, one for its missing values, and a last that counts its list. The list
/// of the levels in the node, and the words of a set, run through the same cells.
struct level_cell {
  counter sum;  // These three are zero between uses.
  unsigned weight;
  unsigned rows;
  float code;
  int listed;
  unsigned listed_rows;
  unsigned set_bits;  ///< Zero between uses.
};

struct node_scratch {
  std::byte* slots;
  index_t* item_starts;    ///< Best thresholds: where each candidate's items or bins start.
  std::uint64_t* items;    ///< Best thresholds: twice `scratch_layout::items()`.
  value_window* windows;   ///< Best thresholds, in a block's dense nodes.
  std::uint32_t* present;  ///< Sparse: a bit for each rank in a window, and then the bits before each word.
  std::uint32_t* members;  ///< Sparse: a bit a row.
  sifted_entry* sieve;     ///< Sparse,
  sifted_entry* spill;     ///< and for what that cannot hold.
  slot_coding* codings;
  level_cell* levels;
  unsigned* classes;  ///< Four words a class.
  std::byte* cells;   ///< Histograms. Whoever fills them leaves them zero.
};

/// What a block's scratch is for.
struct scratch_needs {
  bool sparse;
  bool recodes;
  int slots;
  int block_size;
  int items;  ///< Small nodes sort all of their candidates at once in this many. 0 where nothing is sorted.
  index_t rows;
  int rank_bits;
  index_t classes;
  index_t level_cells;
  index_t histogram_bytes;
  index_t histograms;  ///< As many as can be used at once.
};

class scratch_layout {
 public:
  scratch_layout() = default;

  scratch_layout(const scratch_needs& needs, index_t near_limit)
      : slots_(needs.slots),
        item_count_(needs.items),
        member_words_(needs.sparse ? static_cast<int>(ceil_div(needs.rows, 32)) : 0),
        window_words_(needs.sparse ? 1 << (lesser(needs.rank_bits, near_limit < 64 * 1024 ? 16 : 17) - 5)
                                   : 0),
        sieve_size_(!needs.sparse ? 0 : (needs.block_size > 1 ? lesser<int>(2048, near_limit / 64) : 8192)),
        spill_size_(needs.sparse ? static_cast<int>(lesser<index_t>(2048 + needs.rows / 16, 65536)) : 0),
        level_cells_(needs.level_cells) {
    const auto near_if_small = [&](index_t bytes) {
      return place(bytes, bytes <= (near_limit - near_bytes_) / 2);
    };
    constexpr index_t pair_bytes = sizeof(slot_arrays<4>) - sizeof(slot_arrays<2>);
    place(index_t{sizeof(slot_arrays<2>)} + pair_bytes * (slots_ / 2 - 1), true);
    item_starts_ = place(needs.items > 0 ? sizeof(index_t) * (slots_ + 1) : 0, true);
    windows_ = place(needs.items > 0 && slots_ == dense_slots ? sizeof(value_window) * slots_ : 0, true);
    present_ = place(8 * index_t{window_words_}, true);
    sieve_ = place(index_t{sizeof(sifted_entry)} * sieve_size_, true);
    spill_ = place(index_t{sizeof(sifted_entry)} * spill_size_, false);
    items_ = place(16 * needs.items, false);
    codings_ = near_if_small(needs.recodes ? index_t{sizeof(slot_coding)} * slots_ : 0);
    classes_ = near_if_small(16 * needs.classes);
    members_ = near_if_small(4 * index_t{member_words_});
    levels_ = near_if_small(index_t{sizeof(level_cell)} * level_cells_);
    const index_t least = 2 * needs.histogram_bytes;
    const index_t room = near_limit - near_bytes_ - 16;
    cell_bytes_ =
        greater(least, lesser(needs.histograms * needs.histogram_bytes, least <= room ? room : 256 * 1024));
    cells_ = place(cell_bytes_, least <= room);
  }

  [[nodiscard]] GPUML_INLINE index_t near_bytes() const { return near_bytes_; }
  [[nodiscard]] GPUML_INLINE index_t far_bytes() const { return far_bytes_; }
  [[nodiscard]] GPUML_INLINE index_t slot_bytes() const { return item_starts_.offset; }
  [[nodiscard]] GPUML_INLINE index_t cell_bytes() const { return cell_bytes_; }
  [[nodiscard]] GPUML_INLINE index_t level_cells() const { return level_cells_; }
  [[nodiscard]] GPUML_INLINE int slots() const { return slots_; }
  [[nodiscard]] GPUML_INLINE int items() const { return item_count_; }
  [[nodiscard]] GPUML_INLINE int member_words() const { return member_words_; }
  [[nodiscard]] GPUML_INLINE int window_words() const { return window_words_; }
  [[nodiscard]] GPUML_INLINE int sieve_size() const { return sieve_size_; }
  [[nodiscard]] GPUML_INLINE int spill_size() const { return spill_size_; }

  [[nodiscard]] GPUML_INLINE node_scratch at(std::byte* near, std::byte* far) const {
    return {near,
            reinterpret_cast<index_t*>(near + item_starts_.offset),
            reinterpret_cast<std::uint64_t*>(far + items_.offset),
            reinterpret_cast<value_window*>(near + windows_.offset),
            reinterpret_cast<std::uint32_t*>(near + present_.offset),
            reinterpret_cast<std::uint32_t*>(members_.in(near, far)),
            reinterpret_cast<sifted_entry*>(near + sieve_.offset),
            reinterpret_cast<sifted_entry*>(far + spill_.offset),
            reinterpret_cast<slot_coding*>(codings_.in(near, far)),
            reinterpret_cast<level_cell*>(levels_.in(near, far)),
            reinterpret_cast<unsigned*>(classes_.in(near, far)),
            cells_.in(near, far)};
  }

 private:
  struct region {
    index_t offset = 0;
    bool is_near = true;

    [[nodiscard]] GPUML_INLINE std::byte* in(std::byte* near, std::byte* far) const {
      return (is_near ? near : far) + offset;
    }
  };

  region place(index_t bytes, bool is_near) {
    index_t& used = is_near ? near_bytes_ : far_bytes_;
    const region placed{used, is_near};
    used += round_up(bytes, 16);
    return placed;
  }

  int slots_ = 0;
  int item_count_ = 0;
  int member_words_ = 0;
  int window_words_ = 0;
  int sieve_size_ = 0;
  int spill_size_ = 0;
  index_t level_cells_ = 0;
  index_t near_bytes_ = 0;
  index_t far_bytes_ = 0;
  index_t cell_bytes_ = 0;
  region item_starts_;
  region items_;
  region windows_;
  region present_;
  region sieve_;
  region spill_;
  region members_;
  region codings_;
  region levels_;
  region classes_;
  region cells_;
};

}  // namespace gpuml::forest::detail
