// A sum and a maximum over a range, in integers, so that every executor finds the same.
#pragma once

#include <gpuml/cf/detail/product/product.hpp>
#include <gpuml/core/detail/portable_math.hpp>

namespace gpuml::cf::detail {

struct folded {
  counter sum;
  counter largest;
};

/// What makes `count` terms of up to `largest` into integers whose sum fits.
GPUML_INLINE double fixed_point_scale(index_t count, double largest) {
  return power_of_two(62 - bit_length(count) - exponent_above(largest));
}

template <class Term>
struct fold_piece {
  static constexpr index_t size = 4096;
  index_t count;
  Term term;
  folded* total;

  template <class Block>
  GPUML_INLINE void operator()(index_t piece, const Block& block) const {
    folded mine{};
    for (index_t i = piece * size + block.lane; i < lesser(count, (piece + 1) * size); i += block.size) {
      const folded next = term(i);
      mine = {mine.sum + next.sum, greater(mine.largest, next.largest)};
    }
    mine = {block.sum(mine.sum), block.max(mine.largest)};
    if (block.lane != 0) return;
    atomic_add(&total->sum, mine.sum);
    atomic_max(&total->largest, mine.largest);
  }
};

inline namespace GPUML_ABI {

/// Of `term(i)` for each i below `count`. It waits.
template <class Launcher, class Term>
folded fold(const Launcher& launcher, index_t count, const Term& term, folded* scratch) {
  launcher.zero(scratch, sizeof(folded));
  launcher.for_each_block(ceil_div(count, fold_piece<Term>::size), fold_piece<Term>{count, term, scratch});
  folded total{};
  launcher.copy(&total, scratch, sizeof(total));
  return total;
}

}  // namespace GPUML_ABI
}  // namespace gpuml::cf::detail
