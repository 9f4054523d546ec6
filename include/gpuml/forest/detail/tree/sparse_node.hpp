// A node of a sparse table.
//
// A large node reads whole columns, and keeps a bitmap of its rows in place of a list, so a split touches
// only the rows that leave. A small node reads its rows, and opens only the features that occur in them,
// which also proves at once that identical rows cannot be split. Few of its entries are in those features, so
// one pass sifts them out for the later ones.
#pragma once

#include <gpuml/forest/detail/tree/list_walk.hpp>
#include <gpuml/forest/detail/tree/listed_node.hpp>
#include <gpuml/forest/detail/tuning.hpp>

namespace gpuml::forest::detail {

template <class Block>
class sparse_node : public listed_node<Block, sparse_slots> {
  using base = listed_node<Block, sparse_slots>;

 public:
  static constexpr bool is_sparse = true;
  static constexpr bool summarises = false;
  using base::block;
  using base::job;
  using base::max_slots;
  using base::slots;

  GPUML_INLINE sparse_node(const Block& block, const growth& job, const sparse_table& table,
                           const node_scratch& scratch, int first, int last, const page_step* step)
      : base(block, job, scratch, first, last, step),
        table_(table),
        members_(scratch.members),
        present_(scratch.present),
        sieve_(scratch.sieve),
        spill_(scratch.spill),
        order_(0, 1) {}

  /// Chooses between columns and rows, before a search.
  GPUML_INLINE void prepare(int depth) {
    const int limit = depth < tuning::full_column_depth ? job.rules.row_limit / 4 * 3 : job.rules.row_limit;
    const bool large = this->page_column >= 0 || this->size() > limit;
    if (large && !by_columns_) mark_members();
    if (!large) write_rows();
    span_ = 0;
    in_window_ = skipped_ = opened_ = 0;
    rows_lined_up_ = false;
  }

  /// Brings the row list up to date.
  GPUML_INLINE void write_rows() {
    if (!by_columns_) return;
    by_columns_ = false;
    int count = 0;
    for (int tile = 0; tile < job.layout.member_words(); tile += block.size) {
      const int word = tile + block.lane;
      std::uint32_t bits = word < job.layout.member_words() ? members_[word] : 0;
      for (int place = block.scan(count_ones(bits), count); bits != 0; bits &= bits - 1)
        this->rows()[place++] = 32 * word + lowest_one(bits);
    }
    block.sync();
  }

  template <class Visit>
  GPUML_INLINE void for_each_row(const Visit& visit) const {
    if (!by_columns_) return base::for_each_row(visit);
    for (int word = block.lane; word < job.layout.member_words(); word += block.size) {
      for (std::uint32_t bits = members_[word]; bits != 0; bits &= bits - 1)
        visit(32 * word + lowest_one(bits));
    }
  }

  /// A second batch costs a block far more than a few more features do.
  [[nodiscard]] GPUML_INLINE int spare_slots(int needed) const { return block.size > 1 ? needed / 8 + 8 : 0; }

  GPUML_INLINE int open_slots(const feature_order& order, search_state& search, int wanted) {
    if (!by_columns_) return open_present(order, search, wanted);
    const int count =
        this->open_by_rank(order, search, wanted, [&] GPUML_INLINE_LAMBDA(int slot, int feature) {
          slots.name[slot] = this->page_column >= 0 ? this->page_column + slot : feature;
        });
    line_up(block, slots, table_.columns, count,
            [&] GPUML_INLINE_LAMBDA(int slot) { return slots.name[slot]; });
    sifted_ = -1;
    if constexpr (std::is_same_v<Block, single_thread>) sift_columns(count);
    return count;
  }

  /// It also visits the slots that lie between those that are chosen.
  template <slot_range Range, class Visit>
  GPUML_INLINE void for_each_run(int first, int last, const Visit& visit) {
    const int first_slot = Range == slot_range::chosen ? slots.chosen[first] : first;
    const int last_slot = Range == slot_range::chosen ? slots.chosen[last - 1] + 1 : last;
    if (sifted_ >= 0) {
      for (int i = block.lane; i < sifted_; i += block.size) {
        const sifted_entry entry =
            i < job.layout.sieve_size() ? sieve_[i] : spill_[i - job.layout.sieve_size()];
        const int slot = by_columns_ ? static_cast<int>(entry.place) : present_before(entry.place) - skipped_;
        if (slot >= first_slot && slot < last_slot) visit(slot, entry_run<1>{{entry.row}, {entry.value}});
      }
    } else if (by_columns_) {
      walk(block, slots, table_.columns, first_slot, last_slot,
           [&] GPUML_INLINE_LAMBDA(int slot, entry_packet run) {
             GPUML_UNROLL
             for (int i = 0; i < entry_packet::size; ++i)
               run.value[i] = select(has_bit(members_, run.index[i]), run.value[i], 0.F);
             visit(slot, run);
           });
    } else {
      const unsigned lowest = slots.rank[first_slot];
      walk_rows(lowest, slots.rank[last_slot - 1] + 1 - lowest,
                [&] GPUML_INLINE_LAMBDA(unsigned rank, int row, float value) {
                  visit(present_before(rank - window_) - skipped_, entry_run<1>{{row}, {value}});
                });
    }
  }

  template <class TakesOther, class Leave>
  GPUML_INLINE void divide(int feature, const TakesOther& takes_other, const Leave& leave) {
    if (!by_columns_) {
      this->divide_list([&] GPUML_INLINE_LAMBDA(int row) { return takes_other(table_[row].value(feature)); },
                        leave, [] GPUML_INLINE_LAMBDA(int /*row*/) {});
      return;
    }
    const int column = this->page_column >= 0 ? this->page_column : feature;
    const entry_packet* packets = table_.columns.packets + table_.columns.offsets[column];
    const int entries = table_.columns.length(column) * entry_packet::size;
    int* leavers = job.growing.rows + this->last - 1;
    for (int entry = block.lane; entry < entries; entry += block.size) {
      const entry_packet& packet = packets[entry / entry_packet::size];
      const int row = packet.index[entry % entry_packet::size];
      if (!takes_other(packet.value[entry % entry_packet::size]) ||
          !block.take_bit(members_ + row / 32, 1U << row % 32))
        continue;
      leavers[-block.add(&slots.moved, 1)] = row;
      leave(row);
    }
    block.sync();
    this->last -= slots.moved;
  }

 private:
  GPUML_INLINE void mark_members() {
    by_columns_ = true;
    for (int word = block.lane; word < job.layout.member_words(); word += block.size) members_[word] = 0;
    block.sync();
    for (int i = block.lane; i < this->size(); i += block.size) {
      const int row = this->rows()[i];
      block.set_bits(members_ + row / 32, 1U << row % 32);
    }
    block.sync();
  }

  /// Without branches, for a lone thread. It gives up where too many entries are the node's.
  GPUML_INLINE void sift_columns(int count) {
    if (this->size() > 16 * job.layout.member_words()) return;
    sifted_entry* next = sieve_;
    const sifted_entry* full = sieve_ + job.layout.sieve_size() - entry_packet::size;
    for (int slot = 0; slot < count; ++slot) {
      const entry_packet* packets = table_.columns.packets + slots.source[slot];
      for (const entry_packet *packet = packets + slots.start[slot], *end = packets + slots.start[slot + 1];
           packet != end; ++packet) {
        if (next > full) return;
        for (int i = 0; i < entry_packet::size; ++i) {
          *next = {static_cast<unsigned>(slot), packet->index[i], packet->value[i]};
          next += has_bit(members_, next->row);
        }
      }
    }
    sifted_ = static_cast<int>(next - sieve_);
  }

  /// Returns how many rows it lined up.
  GPUML_INLINE int line_up_rows(int first) {
    const int count = lesser(int{max_slots}, this->size() - first);
    if (!rows_lined_up_)
      line_up(block, slots, table_.rows, count,
              [&] GPUML_INLINE_LAMBDA(int i) { return this->rows()[first + i]; });
    rows_lined_up_ = this->size() <= max_slots;
    return count;
  }

  /// Calls `visit(rank, row, value)` for the node's entries whose ranks are in [lowest, lowest + span).
  template <class Visit>
  GPUML_INLINE void walk_rows(unsigned lowest, unsigned span, const Visit& visit) {
    if constexpr (std::is_same_v<Block, single_thread>) {
      walk_rows_alone(lowest, span, visit);
    } else {
      const auto sift = [&] GPUML_INLINE_LAMBDA(int list, const entry_packet& packet) {
        for (unsigned wanted = order_.within(packet.index, lowest, span); wanted != 0; wanted &= wanted - 1) {
          const int i = lowest_one(wanted);
          visit(order_.rank(packet.index[i]), slots.name[list], packet.value[i]);
        }
      };
      for (int tile = 0; tile < this->size(); tile += max_slots)
        walk(block, slots, table_.rows, 0, line_up_rows(tile), sift);
    }
  }

  /// A CPU could not predict which packets have such entries, so it lists those first, with no branch.
  template <class Visit>
  GPUML_INLINE void walk_rows_alone(unsigned lowest, unsigned span, const Visit& visit) const {
    constexpr int most_hits = 128;
    struct {
      const entry_packet* packet;
      int row;
      unsigned wanted;
    } hits[most_hits];
    int count = 0;
    const auto visit_hits = [&] GPUML_INLINE_LAMBDA() {
      for (int next = 0; next < count;) {
        auto& [packet, row, wanted] = hits[next];
        const int i = lowest_one(wanted);
        visit(order_.rank(packet->index[i]), row, packet->value[i]);
        wanted &= wanted - 1;
        next += wanted == 0 ? 1 : 0;
      }
      count = 0;
    };
    const feature_order order = order_;
    for (int place = 0; place < this->size(); ++place) {
      const int row = this->rows()[place];
      const sparse_row entries = table_[row];
      for (const entry_packet *packet = entries.packets, *end = packet + entries.packet_count; packet != end;
           ++packet) {
        hits[count] = {packet, row, order.within(packet->index, lowest, span)};
        count += hits[count].wanted != 0 ? 1 : 0;
        if (count == most_hits) visit_hits();
      }
    }
    visit_hits();
  }

  [[nodiscard]] GPUML_INLINE int present_before(unsigned place) const {
    return static_cast<int>(present_[job.layout.window_words() + place / 32]) +
           count_ones(present_[place / 32] & ((1U << place % 32) - 1));
  }

  /// The next window's length: a guess at one that holds `wanted` of the node's features. Only speed depends
  /// on it.
  GPUML_INLINE unsigned next_span(int wanted) {
    const unsigned most = lesser(32U * job.layout.window_words(), order_.end() - window_);
    if (span_ > 0) return lesser(4 * span_, most);
    const int lined_up = line_up_rows(0);
    const float entries = static_cast<float>(slots.start[lined_up]) * entry_packet::size;
    // In text, a quarter to a half of that many features are distinct.
    const float share =
        4.F * static_cast<float>(wanted) / lesser(entries + 1, static_cast<float>(job.rules.features));
    return lesser(32 + static_cast<unsigned>(lesser(share, 1.F) * static_cast<float>(order_.end())), most);
  }

  /// Numbers the features that occur in the node and whose ranks are in the window, and sifts out their
  /// entries.
  GPUML_INLINE void find_present() {
    const auto words = static_cast<int>((span_ + 31) / 32);
    for (int word = block.lane; word < words; word += block.size) present_[word] = 0;
    if (block.lane == 0) slots.sifted = 0;
    block.sync();
    walk_rows(window_, span_, [&] GPUML_INLINE_LAMBDA(unsigned rank, int row, float value) {
      const unsigned place = rank - window_;
      block.set_bits(present_ + place / 32, 1U << place % 32);
      if (const int i = block.add(&slots.sifted, 1); i < job.layout.sieve_size()) {
        sieve_[i] = {place, row, value};
      } else if (i < job.layout.sieve_size() + job.layout.spill_size()) {
        spill_[i - job.layout.sieve_size()] = {place, row, value};
      }
    });
    block.sync();
    sifted_ = slots.sifted <= job.layout.sieve_size() + job.layout.spill_size() ? slots.sifted : -1;
    const int share = (words + block.size - 1) / block.size;
    const int first = block.lane * share;
    const int last = lesser(words, first + share);
    int count = 0;
    for (int word = first; word < last; ++word) count += count_ones(present_[word]);
    in_window_ = 0;
    count = block.scan(count, in_window_);
    for (int word = first; word < last; ++word) {
      present_[job.layout.window_words() + word] = count;
      count += count_ones(present_[word]);
    }
    skipped_ = opened_ = 0;
  }

  GPUML_INLINE int open_present(const feature_order& order, search_state& search, int wanted) {
    block.sync();
    if (skipped_ + opened_ == in_window_) {
      window_ = search.next_rank;
      order_ = order;
      span_ = next_span(wanted);
      find_present();
      block.sync();
    }
    skipped_ += opened_;
    opened_ = lesser(wanted, in_window_ - skipped_);
    for (int word = block.lane; 32U * word < span_; word += block.size) {
      int slot = static_cast<int>(present_[job.layout.window_words() + word]) - skipped_;
      if (slot >= opened_) break;
      for (std::uint32_t bits = present_[word]; bits != 0 && slot < opened_; bits &= bits - 1, ++slot) {
        if (slot >= 0) slots.open(slot, window_ + 32 * word + lowest_one(bits));
      }
    }
    block.sync();
    search.next_rank = skipped_ + opened_ < in_window_ ? slots.rank[opened_ - 1] + 1 : window_ + span_;
    return opened_;
  }

  const sparse_table& table_;
  std::uint32_t* members_;
  std::uint32_t* present_;
  sifted_entry* sieve_;
  sifted_entry* spill_;
  int sifted_ = -1;  ///< -1 where the sieve does not hold all of the open features' entries.
  bool by_columns_ = false;

  // By rows.
  feature_order order_;
  bool rows_lined_up_ = false;
  unsigned window_ = 0;  ///< Its first rank,
  unsigned span_ = 0;    ///< and its length.
  int in_window_ = 0;
  int skipped_ = 0;  ///< The window's features that earlier batches opened,
  int opened_ = 0;   ///< and this one.
};

}  // namespace gpuml::forest::detail
