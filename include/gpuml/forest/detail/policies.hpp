// What a training call's policies leave to compile.
#pragma once

#include <gpuml/core/detail/policy_checks.hpp>
#include <gpuml/forest/detail/trees.hpp>
#include <gpuml/forest/tree.hpp>

namespace gpuml::forest::detail {

/// `tree` has reported a wrong policy. It is replaced, so that no other errors follow.
/// Binned thresholds are the best ones of a table of bins.
template <class Threshold>
using checked_threshold =
    std::conditional_t<threshold_policy<Threshold> && !std::same_as<Threshold, random_threshold>,
                       best_threshold, random_threshold>;
template <class Criterion>
using checked_criterion = std::conditional_t<criterion_policy<Criterion>, Criterion, gini>;

/// Whether rows that are neither a `matrix_view` nor an `mdspan` stand in for a layout that was not named.
template <class Layout, class Rows>
concept is_own_layout = std::same_as<Layout, policy::any_layout> &&
                        !std::convertible_to<const Rows&, matrix_view> && !mdspan_like<Rows>;

/// The builder is compiled for each kind of table that the rows may become. Bits are often mostly zeros, and
/// a dense table takes 32 times their size.
template <class Layout>
inline constexpr bool may_make_dense_table = facts_of<Layout>.dense || facts_of<Layout>.bits;
template <class Layout>
inline constexpr bool may_make_sparse_table = facts_of<Layout>.csr || facts_of<Layout>.bits;

/// A custom layout is always where its executor runs.
template <class Launcher, class Layout>
inline constexpr bool host_may_read = !Launcher::is_gpu || !facts_of<Layout>.is_custom;

}  // namespace gpuml::forest::detail
