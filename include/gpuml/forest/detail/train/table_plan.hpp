// Chooses a table for rows that stay in the executor's memory, and builds it.
#pragma once

#include <gpuml/forest/detail/train/source.hpp>

namespace gpuml::forest::detail {
inline namespace GPUML_ABI {

template <class Executor>
class table_plan {
 public:
  table_plan(const Executor& executor, const matrix_view& rows, const survey& found)
      : executor_(executor), rows_(rows), found_(found), features_(std::ssize(found.columns)) {
    const auto nonzeros = static_cast<index_t>(found.totals.nonzeros);
    const bool reached = pipeline<Executor>::reaches(executor, rows);
    // CSR becomes dense only where that is no larger. Mostly empty dense rows are far quicker as sparse ones.
    sparse_ = rows.rows * features_ > (rows.layout == layout::csr ? 4 : 24) * nonzeros;
    in_place_ = !sparse_ && reached && rows.layout == layout::dense && rows.type == element_type::f32;
    if (!reached) {
      const index_t longest = rows.layout == layout::csr ? longest_row(rows) : 0;
      staging_bytes_ = 3 * static_cast<index_t>(compact_arrays{rows, 1, longest}.bytes);
    }
  }

  [[nodiscard]] bool is_sparse() const { return sparse_; }

  /// A team numbers a batch's blocks with an int.
  [[nodiscard]] bool is_possible() const {
    return !sparse_ || found_.totals.nonzeros / entry_block::size + greater(features_, rows_.rows) <
                           std::numeric_limits<int>::max();
  }

  [[nodiscard]] index_t bytes() const {
    return static_cast<index_t>(measured([&](arena& space) { lay_out(space); }));
  }

  /// What building takes for a while, on top of that.
  [[nodiscard]] index_t staging_bytes() const { return staging_bytes_; }

  /// `memory` has `bytes()`, and must outlive the source.
  [[nodiscard]] std::unique_ptr<source<Executor>> build(const builder_ref<queue_t<Executor>>& builder,
                                                        std::byte* memory) const {
    arena space{memory};
    const arrays laid = lay_out(space);
    queue_t<Executor>{executor_}.copy(laid.columns, found_.columns.data(), features_ * sizeof(int));
    const feature_map map{laid.columns, static_cast<int>(features_),
                          static_cast<int>(rows_.columns - features_)};
    if (laid.sparse) {
      build_sparse(executor_, rows_, map, *laid.sparse);
      return std::make_unique<resident_source<Executor, sparse_table>>(builder, laid.sparse->table());
    }
    dense_table table{laid.values, features_};
    if (in_place_) {
      table = {static_cast<const float*>(rows_.values), rows_.row_stride, rows_.column_stride,
               map.unused > 0 ? laid.columns : nullptr};
    } else {
      build_dense(executor_, rows_, map, laid.values);
    }
    return std::make_unique<resident_source<Executor, dense_table>>(builder, table);
  }

 private:
  struct arrays {
    int* columns;
    float* values;
    std::optional<sparse_arrays> sparse{};
  };

  arrays lay_out(arena& space) const {
    arrays laid{space.take<int>(features_),
                space.take<float>(sparse_ || in_place_ ? 0 : rows_.rows * features_)};
    if (sparse_)
      laid.sparse.emplace(space, rows_.rows, features_, found_.totals.row_blocks, found_.totals.nonzeros);
    return laid;
  }

  const Executor& executor_;
  const matrix_view& rows_;
  const survey& found_;
  index_t features_;
  bool sparse_;
  bool in_place_;
  index_t staging_bytes_ = 0;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::forest::detail
