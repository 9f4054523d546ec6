// What the calls that train or predict several times share.
#pragma once

#include <gpuml/core/matrix_view.hpp>
#include <gpuml/forest/detail/ensemble/targets.hpp>
#include <gpuml/parallel/group.hpp>

namespace gpuml::forest::detail {

/// Checks the labels and the weights, and brings them to the host, for a group too.
template <class Executor>
targets targets_of(const Executor& executor, const matrix_view& rows, const label_view& y, bool regression,
                   const train_options& options) {
  require(rows.rows > 0, "there are no rows");
  return on_members(executor, {}, [&](const auto& member, auto&&...) {
    return targets{member, rows.rows, y, regression, options};
  });
}

}  // namespace gpuml::forest::detail
