// Packs a dense core, and multiplies it by itself on the tensor cores: one triangle, which gives the other.
#pragma once

#include <gpuml/cf/detail/build/dense_core.hpp>
#include <gpuml/core/detail/byte_mma.cuh>
#include <gpuml/core/detail/gpu_launcher.cuh>

namespace gpuml::cf::detail {

/// Parts a busy user's ratings. Users take their places in any order, which changes no sum.
struct pack_user {
  rating_index index;
  core_view core;
  core_weights weights;

  template <class Lanes>
  GPUML_DEVICE void operator()(index_t user, const Lanes& lanes) const {
    const index_t first = index.row_offsets[user];
    const index_t count = index.row_offsets[user + 1] - first;
    auto* entries = reinterpret_cast<unsigned*>(index.rows) + first;
    int kept = 0;
    if (count >= core.least_ratings) {
      unsigned* next_place = weights.words + weights.planes * weights.plane_words();
      const unsigned place = lanes.max(lanes.lane == 0 ? atomicAdd(next_place, 1) : 0);
      unsigned* words = weights.words +
                        index_t{place / core_weights::panel_users} * core.stride * core_weights::panel_words +
                        place / 8 % core_weights::panel_words;
      for (index_t tile = 0; tile < count; tile += lanes.size) {
        const bool exists = tile + lanes.lane < count;
        const unsigned entry = exists ? entries[tile + lanes.lane] : 0;
        const int weight = static_cast<int>(entry) >> index.format.item_bits;
        const int rank = core.ranks[entry & ((1U << index.format.item_bits) - 1)];
        const bool is_packed = exists && rank >= 0 && core_view::holds(weight);
        const int rest = lanes.number(exists && !is_packed, kept);
        if (exists && !is_packed) entries[core.rest_shift + rest] = entry;
        for (int plane = 0; is_packed && plane < weights.planes; ++plane)
          atomicOr(words + plane * weights.plane_words() + rank * core_weights::panel_words,
                   (plane == 0 ? weight : 1U) << place % 8 * 4);
      }
    }
    if (lanes.lane == 0) core.rest_lengths[user] = kept;
  }
};

/// A warp's 64 x 64 sums. At four bits a weight the caches keep up, so nothing goes through shared memory.
struct core_tile {
  static constexpr int side = 64;
  static constexpr int groups = side / 8;
  int sums[groups / 2][groups][4] = {};

  /// A lane's two words of each eighth item.
  struct operand {
    uint2 words[groups];

    GPUML_DEVICE explicit operand(const uint2* mine) {
      GPUML_UNROLL
      for (int i = 0; i < groups; ++i) words[i] = __ldg(mine + i * warp_size);
    }

    [[nodiscard]] GPUML_DEVICE unsigned bytes(int group, int word, int half) const {
      return (word == 0 ? words[group].x : words[group].y) >> 4 * half & 0x0f0f'0f0fU;
    }
  };

  GPUML_DEVICE void add(const operand& rows, const operand& columns) {
    GPUML_UNROLL
    for (int step = 0; step < 2 * groups / 2 * groups; ++step) {
      const int word = step / (groups / 2 * groups);
      const int i = step / groups % (groups / 2);
      const int j = step % groups;
      const unsigned left[] = {rows.bytes(2 * i, word, 0), rows.bytes(2 * i + 1, word, 0),
                               rows.bytes(2 * i, word, 1), rows.bytes(2 * i + 1, word, 1)};
      const unsigned right[] = {columns.bytes(j, word, 0), columns.bytes(j, word, 1)};
      multiply_bytes(sums[i][j], left, right);
    }
  }

  GPUML_DEVICE void add_to(int* all, int stride, int first_row, int first_column) const {
    const int lane = thread_index() % warp_size;
    GPUML_UNROLL
    for (int place = 0; place < groups / 2 * groups * 4; ++place) {
      const int sum = sums[place / 4 / groups][place / 4 % groups][place % 4];
      const int row = first_row + place / 4 / groups * 16 + place % 4 / 2 * 8 + lane / 4;
      const int column = first_column + place / 4 % groups * 8 + lane % 4 * 2 + place % 2;
      atomicAdd(all + row * stride + column, sum);
      if (first_row != first_column) atomicAdd(all + column * stride + row, sum);
    }
  }
};

inline constexpr int core_threads = 8 * warp_size;

inline namespace GPUML_ABI {

/// A block has 256 rows by 128 columns, for one plane and one run of the panels.
template <class Weights>
GPUML_KERNEL void __launch_bounds__(core_threads, 1)
    core_kernel(const Weights weights, int* sums, int tiles, int runs) {
  const int warp = thread_index() / warp_size;
  const int run = static_cast<int>(blockIdx.x) / tiles % runs;
  const int plane = static_cast<int>(blockIdx.x) / tiles / runs;
  int row = 0;
  int column = static_cast<int>(blockIdx.x) % tiles;
  for (; column >= 2 * (row + 1); ++row) column -= 2 * (row + 1);
  row = (4 * row + warp % 4) * core_tile::side;
  column = (2 * column + warp / 4) * core_tile::side;
  const index_t last = weights.panels * (run + 1) / runs;
  index_t panel = weights.panels * run / runs;
  if (column > row || panel == last) return;
  const auto operand_at = [&](index_t number, int rank) {
    const unsigned* words = weights.words + plane * weights.plane_words() +
                            (number * weights.stride + rank) * core_weights::panel_words;
    return core_tile::operand{reinterpret_cast<const uint2*>(words) + threadIdx.x % warp_size};
  };
  core_tile tile;
  for (core_tile::operand rows = operand_at(panel, row), columns = operand_at(panel, column); panel < last;) {
    const index_t next = lesser(++panel, last - 1);
    const core_tile::operand next_rows = operand_at(next, row);
    const core_tile::operand next_columns = operand_at(next, column);
    tile.add(rows, columns);
    rows = next_rows;
    columns = next_columns;
  }
  tile.add_to(sums + plane * index_t{weights.stride} * weights.stride, weights.stride, row, column);
}

template <class Launcher>
void multiply_core(const Launcher& launcher, const rating_index& index, const core_view& core,
                   const core_weights& weights) {
  launcher.zero(weights.words, (weights.planes * weights.plane_words() + 1) * sizeof(unsigned));
  launcher.zero(core.sums, weights.planes * index_t{core.stride} * core.stride * sizeof(int));
  for_each_run(launcher, index.row_offsets, index.users, core.rest_shift, pack_user{index, core, weights});
  const int bands = core.stride / core_weights::rank_step;
  const int tiles = bands * (bands + 1);
  // Enough blocks for several waves, if each still has far more to multiply than to write.
  const auto runs = static_cast<int>(
      lesser(ceil_div(8 * launcher.properties().multiprocessors, tiles), ceil_div(weights.panels, 128)));
  launcher.launch(core_kernel<core_weights>, {index_t{tiles} * runs * weights.planes, core_threads}, weights,
                  core.sums, tiles, runs);
}

}  // namespace GPUML_ABI
}  // namespace gpuml::cf::detail
