// Where a trainer's rows come from: a table that stays in the executor's memory, or pages.
#pragma once

#include <gpuml/forest/detail/ensemble/out_of_bag.hpp>
#include <gpuml/forest/detail/table/table_builder.hpp>
#include <gpuml/forest/detail/tree/growth.hpp>
#include <gpuml/forest/detail/tuning.hpp>

namespace gpuml::forest::detail {

/// The builder for one pair of policies. Everything else in training is compiled once for all of them.
/// A kind of table that the layout never makes has none.
template <class Launcher>
struct builder_ref {
  bool sorts;
  bool bins;
  bool regression;
  void (*dense)(const Launcher&, const growth&, const dense_table&) = nullptr;
  void (*sparse)(const Launcher&, const growth&, const sparse_table&) = nullptr;

  void operator()(const Launcher& launcher, const growth& job, const dense_table& table) const {
    dense(launcher, job, table);
  }
  void operator()(const Launcher& launcher, const growth& job, const sparse_table& table) const {
    sparse(launcher, job, table);
  }
};

/// Above this, a batch's columns are less work than the node's rows.
inline int row_limit_for(index_t rows, const split_rules& rules) {
  return static_cast<int>(
      lesser<index_t>(rows, greater(tuning::least_column_rows, tuning::column_work_factor * rows *
                                                                   lesser(rules.candidates, sparse_slots) /
                                                                   greater(rules.features, 1))));
}

inline namespace GPUML_ABI {

template <class Launcher, class Table>
void queue_leaf_search(const Launcher& launcher, const leaf_search& search, const Table& table,
                       index_t first_row, index_t rows) {
  launcher.for_each_lane_group(rows, (Table::is_sparse ? warp_size : 1) * search.round.count,
                               find_leaves<Table>{search, table, first_row});
}

template <class Executor>
class source {
 public:
  source() = default;
  source(const source&) = delete;
  source& operator=(const source&) = delete;
  virtual ~source() = default;

  /// Grows the first `trees` trees, whose rows have been listed.
  virtual void grow(const launcher_t<Executor>& launcher, const growth& job, int trees) = 0;

  virtual void search_leaves(const launcher_t<Executor>& launcher, const leaf_search& search) = 0;
};

/// It only queues work.
template <class Executor, class Table>
class resident_source final : public source<Executor> {
  using launcher_type = launcher_t<Executor>;

 public:
  resident_source(const builder_ref<launcher_type>& builder, const Table& table)
      : builder_(builder), table_(table) {}

  void grow(const launcher_type& launcher, const growth& job, int trees) override {
    growth whole = job;
    whole.roots = trees;
    builder_(launcher, whole, table_);
  }

  void search_leaves(const launcher_type& launcher, const leaf_search& search) override {
    queue_leaf_search(launcher, search, table_, 0, search.round.rows);
  }

 private:
  builder_ref<launcher_type> builder_;
  Table table_;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::forest::detail
