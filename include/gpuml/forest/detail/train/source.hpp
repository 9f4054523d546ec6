// Where a trainer's rows come from: a table that stays in the executor's memory, or pages.
#pragma once

#include <gpuml/forest/detail/train/growth.hpp>
#include <gpuml/forest/detail/train/out_of_bag.hpp>
#include <gpuml/forest/detail/train/table_builder.hpp>

namespace gpuml::forest::detail {

/// The builder for one pair of policies. Everything else in training is compiled once for all of them.
template <class Queue>
struct builder_ref {
  bool sorts;
  bool regression;
  void (*dense)(const Queue&, const growth&, const dense_table&);
  void (*sparse)(const Queue&, const growth&, const sparse_table&);

  void operator()(const Queue& queue, const growth& job, const dense_table& table) const {
    dense(queue, job, table);
  }
  void operator()(const Queue& queue, const growth& job, const sparse_table& table) const {
    sparse(queue, job, table);
  }
};

/// Above this, a batch's columns are less work than the node's rows. On text, factors from 3 to 6 do about as
/// well.
inline int row_limit_for(index_t rows, const split_rules& rules) {
  return static_cast<int>(lesser<index_t>(
      rows,
      greater<index_t>(32, 4 * rows * lesser(rules.candidates, max_slots) / greater(rules.features, 1))));
}

inline namespace GPUML_ABI {

template <class Queue, class Table>
void queue_leaf_search(const Queue& queue, const leaf_search& search, const Table& table, index_t first_row,
                       index_t rows) {
  queue.for_each_group(rows, (Table::is_sparse ? warp_size : 1) * search.round.count,
                       find_leaves<Table>{search, table, first_row});
}

template <class Executor>
class source {
 public:
  source() = default;
  source(const source&) = delete;
  source& operator=(const source&) = delete;
  virtual ~source() = default;

  /// Grows the grove's first `trees` trees, which have been planted.
  virtual void grow(const queue_t<Executor>& queue, const growth& job, int trees) = 0;

  virtual void search_leaves(const queue_t<Executor>& queue, const leaf_search& search) = 0;
};

/// It only queues work.
template <class Executor, class Table>
class resident_source final : public source<Executor> {
  using queue_type = queue_t<Executor>;

 public:
  resident_source(const builder_ref<queue_type>& builder, const Table& table)
      : builder_(builder), table_(table) {}

  void grow(const queue_type& queue, const growth& job, int /*trees*/) override {
    builder_(queue, job, table_);
  }

  void search_leaves(const queue_type& queue, const leaf_search& search) override {
    queue_leaf_search(queue, search, table_, 0, search.round.rows);
  }

 private:
  builder_ref<queue_type> builder_;
  Table table_;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::forest::detail
