// Forest training. This header serves the CPU executor and compiles without nvcc; train.cuh adds the GPU.
#pragma once

#include <gpuml/forest/detail/train/trainer.hpp>
#include <gpuml/parallel/group.hpp>

namespace gpuml::forest::inline GPUML_ABI {

/// Rows and labels may be on the host or the device. The call waits.
template <executor Executor, class Threshold = random_threshold, class Criterion = gini>
trained train(const Executor& executor, const matrix_view& x, const label_view& y,
              const tree<Threshold, Criterion>& trees = {}, const ensemble& method = boosted{},
              const train_options& options = {}) {
  const tree<> limits{trees.max_depth, trees.min_split, trees.min_leaf, trees.candidates};
  const auto on_member = [&]<class Member>(const Member& member, detail::peers& others,
                                           const progress_callback& watch) {
    train_options own = options;
    own.progress = watch;
    return detail::trainer<Member>{member, others, x,  y, detail::builder_for<Member, Threshold, Criterion>(),
                                   limits, method, own}
        .train();
  };
  return detail::on_members(executor, options.progress, on_member);
}

}  // namespace gpuml::forest::inline GPUML_ABI
