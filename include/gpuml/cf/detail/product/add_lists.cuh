// Adds a row's lists into a team's table. A warp looks up 32 lists side by side. It walks each long one with
// all of its lanes, and the short ones as if they were joined end to end.
#pragma once

#include <gpuml/cf/detail/product/tables.cuh>
#include <gpuml/cf/detail/product/team.cuh>
#include <gpuml/cf/detail/tuning.hpp>

namespace gpuml::cf::detail {

/// The targets fall into equal grains, and most windows are whole grains. This has where they start in each
/// list, which saves every row a search.
struct grain_marks {
  unsigned* places;  ///< [list][grain], or null.
  int grain;

  /// The marks for a window that starts so far into the targets, or null.
  [[nodiscard]] GPUML_DEVICE const unsigned* column_for(int skipped) const {
    return places != nullptr && skipped % grain == 0 ? places + skipped / grain : nullptr;
  }
};

template <class Problem>
struct mark_grain {
  Problem problem;
  grain_marks marks;

  GPUML_DEVICE void operator()(index_t i) const {
    const auto list = problem.list(static_cast<unsigned>(i / target_grains));
    const index_t target = problem.first_target + i % target_grains * marks.grain;
    marks.places[i] =
        static_cast<unsigned>(seek_target(problem, list.first, list.last,
                                          static_cast<int>(lesser<index_t>(target, problem.last_target))) -
                              list.first);
  }
};

template <class Problem, class List>
GPUML_DEVICE index_t boundary_in(const Problem& problem, const List& list, int target,
                                 const unsigned* column) {
  return column != nullptr ? list.first + column[index_t{list.number} * target_grains]
                           : seek_target(problem, list.first, list.last, target);
}

/// Each lane keeps what its list has of part `part` of all the lanes' entries.
template <class List>
GPUML_DEVICE void keep_part(List& list, int part, int parts) {
  index_t total = 0;
  const index_t origin = list.first - lane_group{warp_size}.scan(list.last - list.first, total);
  const index_t length = round_up((total >> (bit_length(parts) - 1)) + 1, warp_size);
  list.first = greater(list.first, origin + part * length);
  list.last = greater(list.first, lesser(list.last, origin + (part + 1) * length));
}

/// Those of a lane's next entries that are among the `left`.
template <int Planes, int InFlight, class Problem, class Table, class Factor>
GPUML_DEVICE void add_entries(const Problem& problem, Table& table, const typename Problem::entry* mine,
                              int left, Factor factor) {
  typename Problem::entry loaded[InFlight];
  GPUML_UNROLL
  for (int i = 0; i < InFlight; ++i)
    loaded[i] = i * warp_size < left ? mine[i * warp_size] : typename Problem::entry{};
  GPUML_UNROLL
  for (int i = 0; i < InFlight; ++i) {
    if (i * warp_size >= left) break;
    problem.template add<Planes>(atomic_updates{}, table.at(problem.target(loaded[i])), table.size, factor,
                                 loaded[i]);
  }
}

template <int Planes, int InFlight, class Problem, class Table, class List>
GPUML_DEVICE void add_long_lists(const Problem& problem, Table& table, const List& list, bool is_long) {
  constexpr int step = InFlight * warp_size;
  const int lane = thread_index() % warp_size;
  const auto length = static_cast<int>(list.last - list.first);
  for (unsigned waiting = __ballot_sync(whole_warp, is_long); waiting != 0; waiting &= waiting - 1) {
    const int leader = lowest_one(waiting);
    const auto* mine = problem.entries + __shfl_sync(whole_warp, list.first, leader) + lane;
    const auto factor = __shfl_sync(whole_warp, list.factor, leader);
    for (int left = __shfl_sync(whole_warp, length, leader); left > 0; left -= step, mine += step) {
      !Table::is_hashed&& left >= step
          ? add_entries<Planes, InFlight>(problem, table, mine, step, factor)
          : add_entries<Planes, InFlight>(problem, table, mine, left - lane, factor);
      __syncwarp();
    }
  }
}

template <int Planes, int InFlight, class Problem, class Table, class List>
GPUML_DEVICE void add_short_lists(const Problem& problem, Table& table, const List& list, int length) {
  const lane_group warp{warp_size};
  int total = 0;
  const int start = warp.scan(length, total);
  if (total == 0) return;
  // Lane i stands for the i-th list that has entries, so that counting starts finds an entry's list.
  const auto source = static_cast<int>(__fns(__ballot_sync(whole_warp, length > 0), 0, warp.lane + 1));
  const index_t origin = __shfl_sync(whole_warp, list.first - start, source);
  const auto own_factor = __shfl_sync(whole_warp, list.factor, source);
  for (int done = 0, last_owner = -1; done < total; done += InFlight * warp_size) {
    typename Problem::entry loaded[InFlight];
    decltype(list.factor) factors[InFlight];
    GPUML_UNROLL
    for (int i = 0, first = done; i < InFlight; ++i, first += warp_size) {
      const auto place = static_cast<unsigned>(start - first);
      const unsigned starts = warp_sum(static_cast<int>(length > 0 && place < warp_size ? 1U << place : 0));
      const int owner = last_owner + __popc(starts << (warp_size - 1 - warp.lane));
      last_owner += __popc(starts);
      factors[i] = __shfl_sync(whole_warp, own_factor, owner);
      const index_t entry = __shfl_sync(whole_warp, origin, owner) + first + warp.lane;
      loaded[i] = first + warp.lane < total ? problem.entries[entry] : typename Problem::entry{};
    }
    GPUML_UNROLL
    for (int i = 0; i < InFlight; ++i) {
      if (done + i * warp_size + warp.lane < total)
        problem.template add<Planes>(atomic_updates{}, table.at(problem.target(loaded[i])), table.size,
                                     factors[i], loaded[i]);
    }
  }
}

template <int Planes, class Table>
GPUML_DEVICE void add_dense(const team& members, Table& table, const dense_sums& dense) {
  for (int i = members.lane; i < dense.size; i += members.size) {
    const int target = dense.targets[i];
    if (!table.covers(target)) continue;
    GPUML_UNROLL
    for (int plane = 0; plane < Planes; ++plane) {
      if (const unsigned sum = dense.sums[plane * dense.plane_stride + i])
        members.add(table.at(target) + plane * table.size, sum);
    }
  }
}

/// `next_task` is the team's, and starts at the number of its warps.
template <int Planes, class Problem, class Row, class Table>
GPUML_DEVICE void add_lists(const team& members, const Problem& problem, const Row& row, Table& table,
                            const grain_marks& marks, int* next_task) {
  if constexpr (Planes <= 2 && sizeof(*table.cells) == sizeof(int) && requires { row.dense; })
    add_dense<Planes>(members, table, row.dense);
  constexpr int in_flight = Planes > 2 ? 2 : Table::is_hashed ? 4 : tuning::loads_in_flight;
  const int lane = members.lane % warp_size;
  const int warps = members.size / warp_size;
  const int batches = static_cast<int>(ceil_div(row.sources, warp_size));
  // Warps share a batch until each has some tasks, which evens out their ends.
  const int tasks_each =
      static_cast<int>(lesser<index_t>(1 + (row.work >> (bit_length(warps) + tuning::task_entry_bits)), 8));
  int parts = 1;
  while (parts < warps && 2 * parts * batches <= warps * tasks_each) parts *= 2;
  const unsigned* first_marks = marks.column_for(table.first - problem.first_target);
  const unsigned* last_marks = marks.column_for(table.last - problem.first_target);
  for (int task = members.lane / warp_size; task < batches * parts;
       task = __shfl_sync(whole_warp, lane == 0 ? atomicAdd(next_task, 1) : 0, 0)) {
    decltype(problem.source(row, 0)) list{};
    if (const int source = (task >> (bit_length(parts) - 1)) * warp_size + lane; source < row.sources) {
      const auto whole = list = problem.source(row, source);
      if (table.first > problem.first_target)
        list.first = boundary_in(problem, whole, table.first, first_marks);
      if (table.last < problem.last_target) list.last = boundary_in(problem, whole, table.last, last_marks);
    }
    if (parts > 1) keep_part(list, task & (parts - 1), parts);
    const bool is_long = list.last - list.first >= tuning::long_list;
    add_short_lists<Planes, lesser(in_flight, 4)>(problem, table, list,
                                                  is_long ? 0 : static_cast<int>(list.last - list.first));
    add_long_lists<Planes, in_flight>(problem, table, list, is_long);
  }
}

}  // namespace gpuml::cf::detail
