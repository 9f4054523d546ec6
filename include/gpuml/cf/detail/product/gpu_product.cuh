// The fused product on a GPU. A resident block takes a row at a time, and adds into shared memory: a hash
// table if the row is light, and otherwise as many tiles of the targets as it takes.
#pragma once

#include <gpuml/cf/detail/product/block_best.cuh>
#include <gpuml/cf/detail/tuning.hpp>
#include <gpuml/core/detail/gpu_launcher.cuh>

namespace gpuml::cf::detail {

/// A plane's cells are `size` apart.
template <class Cell>
struct tile_table {
  Cell* cells;
  int size;
  int first;
  bool is_whole;
  int number;

  [[nodiscard]] GPUML_DEVICE bool covers(int target) const {
    return target >= first && target - first < size;
  }
  [[nodiscard]] GPUML_DEVICE Cell* at(int target) const { return cells + (target - first); }
  [[nodiscard]] GPUML_DEVICE Cell sum_for(int target) const { return covers(target) ? *at(target) : 0; }
  [[nodiscard]] GPUML_DEVICE int target_in(int place) const { return first + place; }
};

template <class Cell>
struct hash_table {
  static constexpr bool is_whole = true;
  static constexpr int first = 0;
  static constexpr int number = 0;
  Cell* cells;
  int size;      ///< A power of two.
  int* targets;  ///< Plus one, and 0 where there is none.

  GPUML_DEVICE static bool covers(int /*target*/) { return true; }
  [[nodiscard]] GPUML_DEVICE int target_in(int place) const { return targets[place] - 1; }

  [[nodiscard]] GPUML_DEVICE unsigned home_of(int target) const {
    return __umulhi(target * 0x9e37'79b9U, size);
  }

  [[nodiscard]] GPUML_DEVICE Cell sum_for(int target) const {
    unsigned place = home_of(target);
    while (targets[place] != 0 && targets[place] != target + 1) place = (place + 1) & (size - 1);
    return cells[place];
  }

  [[nodiscard]] GPUML_DEVICE Cell* at(int target) const {
    for (unsigned place = home_of(target);; place = (place + 1) & (size - 1)) {
      const int held = atomicCAS(targets + place, 0, target + 1);
      if (held == 0 || held == target + 1) return cells + place;
    }
  }
};

/// Where boundary `number`, which is at `target`, falls in a list. Rows that race to mark it write the same
/// value.
template <class Problem, class List>
GPUML_DEVICE index_t boundary_in(const Problem& problem, const List& list, int number, int target) {
  volatile unsigned short* mark =
      list.marks != nullptr && number < tile_marks::count ? list.marks->places + number : nullptr;
  if (const int known = mark != nullptr ? *mark : 0; known > 0) return list.first + known - 1;
  const index_t found = seek_target(problem, list.first, list.last, target);
  if (mark != nullptr && found - list.first < 0xffff)
    *mark = static_cast<unsigned short>(found - list.first + 1);
  return found;
}

/// Piece `piece` of `pieces` of the part of a list that is in the table.
template <class Problem, class Table, class List>
GPUML_DEVICE List piece_of(const Problem& problem, const Table& table, List list, int piece, int pieces) {
  if (!table.is_whole) {
    const List whole = list;
    if (table.first > problem.first_target)
      list.first = boundary_in(problem, whole, table.number - 1, table.first);
    if (table.first + table.size < problem.last_target)
      list.last = boundary_in(problem, whole, table.number, table.first + table.size);
  }
  if (pieces == 1) return list;
  const index_t length = round_up(static_cast<unsigned>(list.last - list.first) / pieces + 1, 4 * warp_size);
  list.first = lesser(list.last, list.first + piece * length);
  list.last = lesser(list.last, list.first + length);
  return list;
}

template <int Planes, int InFlight, class Problem, class Table, class Factor>
GPUML_DEVICE void add_entries(const Problem& problem, const Table& table, const typename Problem::entry* mine,
                              int left, Factor factor) {
  typename Problem::entry loaded[InFlight];
  GPUML_UNROLL
  for (int i = 0; i < InFlight; ++i) {
    if (i * warp_size < left) loaded[i] = mine[i * warp_size];
  }
  GPUML_UNROLL
  for (int i = 0; i < InFlight; ++i) {
    if (i * warp_size < left)
      problem.template add<Planes>(atomic_updates{}, table.at(problem.target(loaded[i])), table.size, factor,
                                   loaded[i]);
  }
}

/// A warp takes a few lists at a time. Its lanes look them up side by side, and then walk each one together.
template <int Planes, class Problem, class Row, class Table>
GPUML_DEVICE void add_sources(const Problem& problem, const Row& row, const Table& table, int* next_task) {
  constexpr int in_flight =
      std::is_same_v<Table, tile_table<typename Problem::cell>> && Planes <= 2 ? tuning::loads_in_flight : 2;
  const int lane = static_cast<int>(threadIdx.x) % warp_size;
  const int warps = static_cast<int>(blockDim.x) / warp_size;
  const int pieces =
      greater(1, lesser<int>(lesser<index_t>(warps, row.work / (index_t{256} * row.sources + 1)),
                             (table.is_whole ? 16 : 4) * warps / greater(row.sources, 1)));
  const int tasks = row.sources * pieces;
  // Finding a list's part in a tile is slow, and so worth sharing among more lanes.
  const int batch = greater(1, lesser(tasks / ((table.is_whole ? 8 : 2) * warps), int{warp_size}));
  while (true) {
    const int first = __shfl_sync(whole_warp, lane == 0 ? atomicAdd(next_task, batch) : 0, 0);
    if (first >= tasks) return;
    decltype(row.source(0)) list{};
    if (const int task = first + lane; lane < batch && task < tasks)
      list = piece_of(problem, table, row.source(task % row.sources), task / row.sources, pieces);
    const auto length = static_cast<int>(list.last - list.first);
    for (int i = 0; length <= tuning::short_list && i < length; ++i)
      add_entries<Planes, 1>(problem, table, problem.entries + list.first + i, 1, list.factor);
    for (unsigned waiting = __ballot_sync(whole_warp, length > tuning::short_list); waiting != 0;
         waiting &= waiting - 1) {
      const int leader = lowest_one(waiting);
      const auto* mine = problem.entries + __shfl_sync(whole_warp, list.first, leader) + lane;
      const auto factor = __shfl_sync(whole_warp, list.factor, leader);
      int left = __shfl_sync(whole_warp, length, leader);
      for (; left >= in_flight * warp_size; left -= in_flight * warp_size, mine += in_flight * warp_size)
        add_entries<Planes, in_flight>(problem, table, mine, in_flight * warp_size, factor);
      if (left <= 2 * warp_size) {
        add_entries<Planes, 2>(problem, table, mine, left - lane, factor);
      } else if constexpr (in_flight > 2) {
        left <= 4 * warp_size ? add_entries<Planes, 4>(problem, table, mine, left - lane, factor)
                              : add_entries<Planes, in_flight>(problem, table, mine, left - lane, factor);
      }
    }
  }
}

/// `bytes` of the table are cleared first.
template <class Problem, class Row, class Table>
GPUML_DEVICE void offer_targets(const Problem& problem, const Row& row, Table table, int bytes,
                                block_best& best) {
  __shared__ int next_task;
  const thread_block<0> block;
  for (int i = block.lane; 16 * i < bytes; i += block.size) reinterpret_cast<int4*>(table.cells)[i] = {};
  if (block.lane == 0) next_task = 0;
  block.sync();
  if constexpr (Problem::most_planes > 1) {
    if (problem.planes == 2) add_sources<2>(problem, row, table, &next_task);
    if (problem.planes == 4) add_sources<4>(problem, row, table, &next_task);
    if (problem.planes == 6) add_sources<6>(problem, row, table, &next_task);
  }
  if (problem.planes == 1) add_sources<1>(problem, row, table, &next_task);
  block.sync();
  row.finish(block, table);
  best.offer(
      table.size, [&](int place) { return row.may_list(table.cells + place, table.size); },
      [&](int place) {
        const int target = table.target_in(place);
        return target < 0 ? 0 : row.key(target, table.cells + place, table.size);
      });
}

struct product_launch {
  index_t rows;
  int table_bytes;
  counter* next_row;
  sort_key* far_keys;  ///< For lists that are too long for shared memory.
  int far_capacity;
};

inline namespace GPUML_ABI {

template <class Problem>
GPUML_KERNEL void __launch_bounds__(tuning::product_threads, 1)
    product_kernel(const __grid_constant__ Problem problem, const product_launch job) {
  using cell = typename Problem::cell;
  extern __shared__ __align__(16) sort_key near_keys[];
  __shared__ index_t number;
  __shared__ int key_count;
  const thread_block<0> block;
  auto* cells = reinterpret_cast<cell*>(near_keys + tuning::shared_keys);
  const int cell_bytes = problem.planes * static_cast<int>(sizeof(cell));
  const int targets = problem.last_target - problem.first_target;
  const auto tile = static_cast<int>(ceil_div(targets, ceil_div(targets, job.table_bytes / cell_bytes)));
  while (true) {
    if (block.lane == 0) number = static_cast<index_t>(atomic_add(job.next_row, 1));
    block.sync();
    if (number >= job.rows) return;
    const auto row = problem.open(block, number);
    const bool is_near = 4 * row.keep <= tuning::shared_keys;
    block_best best{is_near ? near_keys : job.far_keys + index_t{blockIdx.x} * job.far_capacity,
                    is_near ? tuning::shared_keys : job.far_capacity, row.keep, &key_count};
    const index_t slots = index_t{32} << bit_length((row.work + row.work / 2) / 32);
    if (row.keep == 0) {
      block.sync();
    } else if (slots * (cell_bytes + 4) <= job.table_bytes && 4 * slots <= targets) {
      const auto size = static_cast<int>(slots);
      offer_targets(problem, row,
                    hash_table<cell>{cells, size, reinterpret_cast<int*>(cells + size * problem.planes)},
                    size * (cell_bytes + 4), best);
    } else {
      for (int done = 0; done < targets; done += lesser(tile, targets - done)) {
        const int size = lesser(tile, targets - done);
        offer_targets(
            problem, row,
            tile_table<cell>{cells, size, problem.first_target + done, size == targets, done / tile},
            size * cell_bytes, best);
      }
    }
    const int length = best.finish([&](int rank, sort_key key) { row.out[rank] = row.result(key); });
    if (block.lane == 0) *row.length = length;
  }
}

}  // namespace GPUML_ABI

template <>
struct multiplier<gpu> {
  static index_t scratch_bytes(const gpu_launcher& launcher, const product_shape& shape, index_t room) {
    const index_t each = far_capacity(shape) * index_t{sizeof(sort_key)};
    const index_t fitting = greater<index_t>(1, (room - allocation_alignment) / greater<index_t>(each, 1));
    return allocation_alignment + each * lesser(fitting, most_blocks(launcher, shape));
  }

  template <class Problem>
  static void run(const gpu_launcher& launcher, const Problem& problem, const product_shape& shape,
                  std::byte* scratch, index_t bytes) {
    const int capacity = far_capacity(shape);
    const int together = blocks_together(launcher, shape);
    const index_t blocks =
        capacity == 0 ? most_blocks(launcher, shape)
                      : lesser(most_blocks(launcher, shape),
                               (bytes - allocation_alignment) / (capacity * index_t{sizeof(sort_key)}));
    const auto table_bytes = static_cast<int>(
        lesser(table_room(launcher, together), round_up(shape.targets * shape.cell_bytes, 16)));
    launcher.zero(scratch, sizeof(counter));
    launcher.launch(
        product_kernel<Problem>,
        {blocks, tuning::product_threads / together, tuning::shared_keys * sizeof(sort_key) + table_bytes},
        problem,
        {shape.rows, table_bytes, reinterpret_cast<counter*>(scratch),
         reinterpret_cast<sort_key*>(scratch + allocation_alignment), capacity});
  }

 private:
  static int far_capacity(const product_shape& shape) {
    require(shape.most_kept <= 1 << 28, "a list may have at most 2^28 entries");
    return 4 * shape.most_kept <= tuning::shared_keys ? 0 : 4 << bit_length(shape.most_kept - 1);
  }

  static index_t table_room(const gpu_launcher& launcher, int together) {
    constexpr index_t other_bytes = tuning::shared_keys * sizeof(sort_key) + 2_KiB;
    return (launcher.properties().shared_bytes / together - other_bytes) / 16 * 16;
  }

  /// Blocks that share a multiprocessor hide each other's barriers, but take longer over the largest row.
  static int blocks_together(const gpu_launcher& launcher, const product_shape& shape) {
    const double share = greater(shape.largest_share, 1 / static_cast<double>(shape.rows + 1));
    const index_t bytes = shape.targets * shape.cell_bytes;
    // Once a row takes tiles anyway, more of them cost little, so long as their boundaries are marked.
    const int tiles = shape.has_marks && bytes > table_room(launcher, 1) ? tile_marks::count + 1 : 1;
    int together = tiles > 1 ? 2 : 4;
    while (together > 1 &&
           (bytes > tiles * table_room(launcher, together) ||
            share * together * launcher.properties().multiprocessors > tuning::largest_row_share))
      together /= 2;
    return together;
  }

  static index_t most_blocks(const gpu_launcher& launcher, const product_shape& shape) {
    return lesser<index_t>(shape.rows,
                           blocks_together(launcher, shape) * launcher.properties().multiprocessors);
  }
};

}  // namespace gpuml::cf::detail
