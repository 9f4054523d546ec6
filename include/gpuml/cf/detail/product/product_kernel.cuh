// The fused product's kernel. A resident block takes rows, heaviest first, and adds each into shared memory.
// As they get lighter it halves into teams, each with its share of that memory, down to a warp a row.
#pragma once

#include <gpuml/cf/detail/product/add_lists.cuh>
#include <gpuml/cf/detail/product/best_keys.cuh>

namespace gpuml::cf::detail {

struct product_launch {
  index_t rows;
  int targets;
  int cell_bytes;
  int most_kept;
  int warp_bytes;  ///< Of shared memory.
  counter* next_row;
  const counter* all_work;
  const scored_item* order;  ///< Each row and its work. Without it, rows come in turn and blocks stay whole.
  sort_key* far_keys;        ///< For lists that are too long for shared memory, which also keep blocks whole.
  grain_marks marks;

  [[nodiscard]] GPUML_DEVICE int key_capacity(int threads) const {
    return key_search::capacity_for(most_kept, threads);
  }

  [[nodiscard]] GPUML_DEVICE int table_bytes(int threads) const {
    return threads / warp_size * warp_bytes -
           (far_keys != nullptr ? 0 : key_capacity(threads) * int{sizeof(sort_key)});
  }

  [[nodiscard]] GPUML_DEVICE int tile_size(int bytes) const { return lesser(bytes / cell_bytes, 1 << 16); }

  /// The targets that a hash table takes with few probes.
  [[nodiscard]] GPUML_DEVICE int hash_room(int bytes) const {
    return bytes / (cell_bytes + 4) * tuning::hash_eighths / 8;
  }

  /// A hashed entry costs several cells of a tile.
  [[nodiscard]] GPUML_DEVICE bool is_sparse(index_t work) const {
    return work * tuning::cells_per_hashed_entry < targets;
  }

  /// Whether a team of so many would hold the row, and end well before the rest.
  [[nodiscard]] GPUML_DEVICE bool suits(int threads, float work, bool prunes) const {
    const int bytes = table_bytes(threads);
    const index_t teams = index_t{gridDim.x} * (blockDim.x / threads);
    // Once a row takes windows anyway, more of them cost little, so long as they are marked.
    const bool takes_windows =
        marks.places != nullptr && (prunes || targets > tile_size(table_bytes(static_cast<int>(blockDim.x))));
    const int widest = takes_windows ? marks.grain * tuning::least_window_grains : targets;
    return far_keys == nullptr && teams <= rows &&
           work * static_cast<float>(teams) <= tuning::largest_row_share * static_cast<float>(*all_work) &&
           (lesser(widest, targets) <= tile_size(bytes) || work <= static_cast<float>(hash_room(bytes)));
  }

  /// Of a row's windows, if each may have `most` targets.
  [[nodiscard]] GPUML_DEVICE int even_width(int most) const {
    if (most >= targets) return targets;
    const int unit = marks.places != nullptr && most >= marks.grain ? marks.grain : 1;
    const int units = (targets - 1) / unit + 1;
    return ((units - 1) / ((units - 1) / (most / unit) + 1) + 1) * unit;
  }
};

/// What a team shares beside its keys and its table. Little is left to registers, since with shared memory
/// at its largest a spill goes to the L2 cache.
template <class Row>
struct team_state {
  Row row;
  key_search search;
  index_t number;
  int next_task;
  int table_bytes;
  int slots;  ///< Of a hash table, or 0 for tiles.
  int first;  ///< The window's.
  int last;
  int width;  ///< The most that a window may have.
  int end;    ///< Of the targets that may still be listed.
};

template <class Problem>
class row_runner {
  using cell = typename Problem::cell;

 public:
  GPUML_DEVICE row_runner(team& members, const Problem& problem, const product_launch& job,
                          team_state<typename Problem::row>& state, std::byte* memory,
                          waiting_places& waiting)
      : team_(members), problem_(problem), job_(job), state_(state), memory_(memory), waiting_(waiting) {}

  GPUML_DEVICE void run(index_t number) const {
    const auto row = problem_.open(team_, number);
    if (team_.lane == 0) start(row);
    for (team_.sync(); state_.first < state_.end; team_.sync()) {
      const bool is_done =
          state_.slots > 0 ? run_window([&] { return hashed(); }) : run_window([&] { return tile(); });
      if constexpr (Problem::prunes) best_keys{team_, state_.search}.trim();
      if (team_.lane == 0) is_done ? advance() : narrow();
    }
    team_.forget();
    const int length = best_keys{team_, state_.search}.finish(
        [&](int rank, sort_key key) { state_.row.out[rank] = problem_.result(state_.row, key); });
    if (team_.lane == 0) *state_.row.length = length;
  }

 private:
  GPUML_DEVICE void start(const typename Problem::row& row) const {
    const int bytes = job_.table_bytes(team_.size);
    const int capacity = job_.key_capacity(team_.size);
    state_.row = row;
    state_.search = {job_.far_keys != nullptr ? job_.far_keys + index_t{blockIdx.x} * capacity
                                              : reinterpret_cast<sort_key*>(memory_ + bytes),
                     1, capacity, row.keep, 0};
    state_.table_bytes = bytes;
    state_.end = row.keep > 0 ? problem_.last_target : problem_.first_target;
    const int tile = job_.tile_size(bytes);
    const int room = greater(job_.hash_room(bytes), 1);
    const bool hashes = job_.is_sparse(row.work) || (row.work <= room && tile < job_.targets);
    const int parts = hashes ? greater(static_cast<int>(row.work) - 1, 0) / room + 1 : 0;
    state_.width = job_.even_width(hashes ? greater((job_.targets - 1) / parts + 1, tile) : tile);
    state_.slots = hashes && (state_.width > tile || parts == 1)
                       ? lesser(2 * static_cast<int>(row.work) + warp_size, bytes / (job_.cell_bytes + 4))
                       : 0;
    // The first grain of a heavy row sets a floor that may spare it most of the others.
    const bool scouts = Problem::prunes && row.work >= tuning::least_pruned_work && state_.slots == 0;
    int first = problem_.first_target;
    if constexpr (requires { row.own.grain; }) {
      if (row.own.grain >= 0) {
        first += static_cast<int>(lesser<index_t>(index_t{row.own.grain} * job_.marks.grain, job_.targets));
        state_.end = lesser(state_.end - first, job_.marks.grain) + first;
      }
    }
    open_window(first, scouts ? lesser(state_.width, job_.marks.grain) : state_.width);
  }

  GPUML_DEVICE void open_window(int first, int width) const {
    state_.first = first;
    state_.last = first + lesser(width, state_.end - first);
  }

  GPUML_DEVICE void advance() const {
    if constexpr (Problem::prunes) {
      const int grain = job_.marks.grain;
      index_t end = round_up(state_.last - problem_.first_target, grain) + problem_.first_target;
      while (end < state_.end && problem_.may_reach(state_.row, static_cast<int>(end), state_.search.floor))
        end += grain;
      state_.end = static_cast<int>(lesser<index_t>(end, state_.end));
    }
    open_window(state_.last, state_.width);
  }

  /// After a hash table has overflowed.
  GPUML_DEVICE void narrow() const {
    const int tile = job_.tile_size(state_.table_bytes);
    state_.width = job_.even_width(greater(state_.width / 2, tile));
    if (state_.width <= tile) state_.slots = 0;
    open_window(state_.first, state_.width);
  }

  [[nodiscard]] GPUML_DEVICE target_window window() const {
    return {state_.first, state_.last, state_.last - state_.first == job_.targets, state_.search.floor};
  }

  [[nodiscard]] GPUML_DEVICE tile_table<cell> tile() const {
    return {window(), reinterpret_cast<cell*>(memory_)};
  }

  [[nodiscard]] GPUML_DEVICE hash_table<cell> hashed() const {
    return {window(), reinterpret_cast<cell*>(memory_), state_.slots,
            reinterpret_cast<int*>(memory_ + state_.slots * job_.cell_bytes)};
  }

  /// Returns false if the table overflowed. Each step reads its table anew.
  template <class TableOf>
  GPUML_DEVICE bool run_window(const TableOf& table_of) const {
    using table_type = decltype(table_of());
    const int bytes = table_of().size * (job_.cell_bytes + (table_type::is_hashed ? 4 : 0));
    for (int i = team_.lane; 16 * i < bytes; i += team_.size) reinterpret_cast<int4*>(memory_)[i] = {};
    if (team_.lane == 0) state_.next_task = team_.size / warp_size;
    team_.sync();
    team_.forget();
    if (team_.any(!add_all(table_of()))) return false;
    team_.forget();
    table_type table = table_of();
    problem_.finish(state_.row, team_, table);
    if (table_type::is_hashed && team_.any(table.has_overflowed)) return false;
    best_keys{team_, state_.search}.offer(
        table.size, waiting_,
        [&](int place, sort_key floor) {
          return problem_.may_list(state_.row, table.target_in(place), table.cells + place, table.size,
                                   floor);
        },
        [&](int place) {
          return problem_.key(state_.row, table.target_in(place), table.cells + place, table.size);
        });
    return true;
  }

  template <class Table>
  GPUML_DEVICE bool add_all(Table table) const {
    if constexpr (Problem::most_planes > 1) {
      if (problem_.planes == 2)
        add_lists<2>(team_, problem_, state_.row, table, job_.marks, &state_.next_task);
      if (problem_.planes == 4)
        add_lists<4>(team_, problem_, state_.row, table, job_.marks, &state_.next_task);
      if (problem_.planes == 6)
        add_lists<6>(team_, problem_, state_.row, table, job_.marks, &state_.next_task);
    }
    if (problem_.planes == 1) add_lists<1>(team_, problem_, state_.row, table, job_.marks, &state_.next_task);
    return !table.has_overflowed;
  }

  team& team_;
  const Problem& problem_;
  const product_launch& job_;
  team_state<typename Problem::row>& state_;
  std::byte* memory_;
  waiting_places& waiting_;
};

/// A warp's part of the shared memory that is not tables or keys.
inline constexpr int state_bytes = 208;
inline constexpr int fixed_warp_bytes = state_bytes + sizeof(waiting_places);

inline namespace GPUML_ABI {

template <class Problem>
GPUML_KERNEL void __launch_bounds__(tuning::product_threads, 1)
    product_kernel(const __grid_constant__ Problem problem, const __grid_constant__ product_launch job) {
  using state_type = team_state<typename Problem::row>;
  static_assert(sizeof(state_type) <= state_bytes);
  extern __shared__ __align__(16) std::byte block_memory[];
  constexpr int warps = team::most_warps;
  auto* states = reinterpret_cast<state_type*>(block_memory);
  auto* waiting = reinterpret_cast<waiting_places*>(block_memory + warps * state_bytes);
  for (team members;; members.forget()) {
    if (members.lane == 0)
      states[members.first_warp()].number = static_cast<index_t>(atomic_add(job.next_row, 1));
    members.sync();
    index_t number = states[members.first_warp()].number;
    if (number >= job.rows) return;
    bool has_row = true;
    if (job.order != nullptr) {
      const scored_item next = job.order[number];
      number = next.item;
      while (has_row && members.size > warp_size && job.suits(members.size / 2, next.score, Problem::prunes))
        has_row = members.halve();
    }
    if (!has_row) continue;
    std::byte* memory = block_memory + warps * fixed_warp_bytes + members.first_warp() * job.warp_bytes;
    row_runner<Problem>{
        members, problem, job, states[members.first_warp()], memory, waiting[threadIdx.x / warp_size]}
        .run(number);
  }
}

}  // namespace GPUML_ABI
}  // namespace gpuml::cf::detail
