// Forest training. This header serves the CPU executor and compiles without nvcc; train.cuh adds the GPU.
#pragma once

#include <gpuml/forest/detail/ensemble/trainer.hpp>
#include <gpuml/parallel/group.hpp>

namespace gpuml::forest::inline GPUML_ABI {

/// As the other `train`, but compiled only for one layout of the rows, as in `train<policy::csr<float>>`. The
/// model is the same.
template <class Layout, executor Executor, class Threshold = random_threshold, class Criterion = gini,
          class Rows = matrix_view>
  requires(!executor<Layout>)
trained train(const Executor& executor, const Rows& x, const label_view& y,
              const tree<Threshold, Criterion>& trees = {}, const ensemble& method = boosted{},
              const train_options& options = {}) {
  using rows_layout = detail::layout_for<Layout, Rows>;
  matrix_view rows;
  if constexpr (layout_policy<Layout> && (!detail::is_own_layout<Layout, Rows> || custom_layout<Rows>))
    rows = detail::view_as<rows_layout>(x);
  const tree<> limits{trees.max_depth, trees.min_split, trees.min_leaf, trees.candidates};
  const auto on_member = [&]<class Member>(const Member& member, detail::communicator& comm,
                                           const progress_callback& watch) {
    static_assert(std::same_as<Member, Executor> || !custom_layout<rows_layout>,
                  "gpuml: a group trains on rows in host memory, of a built-in layout");
    const detail::trace_range<Member> range{"gpuml::forest::train"};
    train_options own = options;
    own.progress = watch;
    auto builder = detail::builder_for<Member, detail::checked_threshold<Threshold>,
                                       detail::checked_criterion<Criterion>, rows_layout>();
    builder.bins = std::same_as<Threshold, binned_threshold>;
    return detail::trainer<Member, rows_layout>{member, comm, rows, y, builder, limits, method, own}.train();
  };
  return detail::on_members(executor, options.progress, on_member);
}

/// Trains on `x`: a `matrix_view`, an `mdspan` or a `custom_layout`. Rows and labels may be on the host or
/// the device. The call waits, and throws `row_error` for a bad row.
template <executor Executor, class Threshold = random_threshold, class Criterion = gini,
          class Rows = matrix_view>
trained train(const Executor& executor, const Rows& x, const label_view& y,
              const tree<Threshold, Criterion>& trees = {}, const ensemble& method = boosted{},
              const train_options& options = {}) {
  return forest::train<policy::any_layout>(executor, x, y, trees, method, options);
}

}  // namespace gpuml::forest::inline GPUML_ABI
