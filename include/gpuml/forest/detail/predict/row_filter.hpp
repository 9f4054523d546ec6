// A sparse row with a small bitmap in front of it, which answers most lookups without a search.
#pragma once

#include <gpuml/forest/detail/trees.hpp>

namespace gpuml::forest::detail {

/// `Row` has `size()`, `feature(entry)` and `value(feature)`.
template <class Row>
struct filtered_row {
  static constexpr bool is_sparse = true;
  static constexpr unsigned bits = 8192;

  Row row;
  const std::uint32_t* words;

  /// Negative if the row may hold the feature, so that one test finds those nodes and leaves alike.
  [[nodiscard]] GPUML_INLINE int mark_of(int feature) const {
    const unsigned place = static_cast<unsigned>(feature) % bits;
    return static_cast<int>(words[place / 32] << place % 32);
  }
  [[nodiscard]] GPUML_INLINE float value(int feature) const { return row.value(feature); }
};

/// Calls `use(row)`, with a filter if the row is sparse. On a GPU, `lanes` is then a whole warp of a block of
/// 256 threads.
template <class Lanes, class Row, class Use>
GPUML_INLINE void with_filter(const Lanes& lanes, const Row& row, const Use& use) {
  if constexpr (Row::is_sparse) {
    constexpr unsigned bits = filtered_row<Row>::bits;
#ifdef __CUDA_ARCH__
    __shared__ std::uint32_t filters[8][bits / 32];
    std::uint32_t* words = filters[threadIdx.x / 32];
#else
    std::uint32_t words[bits / 32];
#endif
    for (unsigned i = lanes.lane; i < bits / 32; i += lanes.size) words[i] = 0;
    lanes.sync();
    for (int entry = lanes.lane; entry < row.size(); entry += lanes.size) {
      const unsigned place = static_cast<unsigned>(row.feature(entry)) % bits;
      lanes.set_bits(words + place / 32, 0x8000'0000U >> place % 32);
    }
    lanes.sync();
    use(filtered_row<Row>{row, words});
  } else {
    use(row);
  }
}

}  // namespace gpuml::forest::detail
