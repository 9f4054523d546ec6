// The fused product on a GPU: lays out its scratch, puts the rows in order, and launches it.
#pragma once

#include <gpuml/cf/detail/product/product_kernel.cuh>
#include <gpuml/cf/detail/query/sort_items.cuh>

namespace gpuml::cf::detail {

/// Eight grades to a doubling of the work, and the heaviest lowest. A row gets the most work of its grade.
template <class Problem>
struct grade_row {
  static constexpr int bits = 8;
  Problem problem;
  unsigned* grades;
  scored_item* order;
  counter* all_work;

  GPUML_DEVICE void operator()(index_t row, const lane_group& lanes) const {
    const index_t work = lesser<index_t>(problem.work_of(lanes, row), 1 << 30);
    if (lanes.lane != 0) return;
    const unsigned ceiling = bit_cast<unsigned>(static_cast<float>(work + 1)) | 0xf'ffffU;
    grades[row] = ~(ceiling - bit_cast<unsigned>(1.F)) >> 20U;
    order[row] = {static_cast<int>(row), bit_cast<float>(ceiling)};
    atomic_add(all_work, work);
  }
};

template <>
struct multiplier<gpu> {
  static index_t scratch_bytes(const gpu_launcher& launcher, const product_shape& shape, index_t room) {
    return measured([&](arena& space) { return layout{space, launcher, shape, room}; });
  }

  template <class Problem>
  static void run(const gpu_launcher& launcher, const Problem& problem, const product_shape& shape,
                  std::byte* scratch, index_t bytes) {
    arena space{scratch};
    const layout parts{space, launcher, shape, bytes};
    const auto targets = static_cast<int>(shape.targets);
    const grain_marks marks{parts.marks, (targets - 1) / target_grains + 1};
    launcher.zero(parts.counters, 2 * sizeof(counter));
    if (parts.marks != nullptr)
      launcher.for_each(shape.lists * target_grains, mark_grain<Problem>{problem, marks});
    if (parts.order != nullptr) {
      launcher.for_each_lane_group(
          shape.rows, Problem::counting_lanes,
          grade_row<Problem>{problem, parts.grades, parts.order, parts.counters + 1});
      sort_items(launcher, parts.grades, parts.order, shape.rows, grade_row<Problem>::bits, parts.for_sort);
    }
    launcher.launch(product_kernel<Problem>,
                    {parts.blocks, tuning::product_threads,
                     static_cast<std::size_t>(warps * (fixed_warp_bytes + warp_bytes(launcher)))},
                    problem,
                    {shape.rows, targets, shape.cell_bytes, shape.most_kept, warp_bytes(launcher),
                     parts.counters, parts.counters + 1, parts.order, parts.far_keys, marks});
  }

 private:
  static constexpr int warps = tuning::product_threads / warp_size;

  static int warp_bytes(const gpu_launcher& launcher) {
    constexpr int static_bytes = 2 << 10;
    return (launcher.properties().shared_bytes - static_bytes) / warps / 16 * 16 - fixed_warp_bytes;
  }

  /// Beyond the least, room goes to more blocks, then to the order, and then to marks.
  struct layout {
    index_t blocks;
    counter* counters;
    unsigned* marks = nullptr;
    sort_key* far_keys = nullptr;
    unsigned* grades = nullptr;
    scored_item* order = nullptr;
    std::byte* for_sort = nullptr;

    layout(arena& space, const gpu_launcher& launcher, const product_shape& shape, index_t room)
        : blocks(lesser<index_t>(shape.rows, launcher.properties().multiprocessors)),
          counters(space.take<counter>(2)) {
      require(shape.most_kept <= 1 << 28, "a list may have at most 2^28 entries");
      const index_t block_bytes = warps * index_t{warp_bytes(launcher)};
      const index_t key_bytes =
          footprint<sort_key>(key_search::capacity_for(shape.most_kept, tuning::product_threads));
      const bool is_far = 5 * key_bytes > 2 * block_bytes;
      room -= space.used();
      if (is_far) blocks = lesser(blocks, greater<index_t>(1, room / key_bytes));
      room -= is_far ? blocks * key_bytes : 0;
      const bool is_many = shape.rows > launcher.properties().multiprocessors;
      const index_t sort_bytes = is_many ? sort_scratch_bytes(launcher, shape.rows) : 0;
      if (is_many)
        room -= footprint<unsigned>(shape.rows) + footprint<scored_item>(shape.rows) + footprint(sort_bytes);
      const index_t places = shape.lists * target_grains;
      const bool takes_windows = shape.prunes || shape.targets * shape.cell_bytes + key_bytes > block_bytes;
      if (takes_windows && places > 0 && room >= footprint<unsigned>(places))
        marks = space.take<unsigned>(places);
      if (is_far) far_keys = reinterpret_cast<sort_key*>(space.take<std::byte>(blocks * key_bytes));
      if (!is_many || room < 0) return;
      grades = space.take<unsigned>(shape.rows);
      order = space.take<scored_item>(shape.rows);
      for_sort = space.take<std::byte>(sort_bytes);
    }
  };
};

}  // namespace gpuml::cf::detail
