// The fused product on host threads. Each has a cell for every target, and a heap of the best keys.
#pragma once

#include <gpuml/cf/detail/product/product.hpp>
#include <gpuml/core/detail/cpu_launcher.hpp>

namespace gpuml::cf::detail {

/// The least key is on top.
class key_heap {
 public:
  GPUML_ALWAYS_INLINE key_heap(sort_key* keys, int capacity) : keys_(keys), capacity_(capacity) {}

  GPUML_ALWAYS_INLINE void offer(sort_key key) {
    if (key <= floor_) return;
    if (size_ < capacity_) {
      int place = size_++;
      for (; place > 0 && keys_[(place - 1) / 2] > key; place = (place - 1) / 2)
        keys_[place] = keys_[(place - 1) / 2];
      keys_[place] = key;
    } else {
      replace_top(key);
    }
    if (size_ == capacity_) floor_ = keys_[0];
  }

  [[nodiscard]] GPUML_ALWAYS_INLINE int size() const { return size_; }
  [[nodiscard]] GPUML_ALWAYS_INLINE sort_key floor() const { return floor_; }

  GPUML_ALWAYS_INLINE sort_key pop() {
    const sort_key least = keys_[0];
    replace_top(keys_[--size_]);
    return least;
  }

 private:
  GPUML_ALWAYS_INLINE void replace_top(sort_key key) {
    index_t place = 0;
    for (index_t child = 1; child < size_; place = child, child = 2 * child + 1) {
      child += child + 1 < size_ && keys_[child + 1] < keys_[child] ? 1 : 0;
      if (key <= keys_[child]) break;
      keys_[place] = keys_[child];
    }
    keys_[place] = key;
  }

  sort_key* keys_;
  int capacity_;
  int size_ = 0;
  sort_key floor_ = 0;
};

/// With `Notes` it lists the targets that are touched, so that a light row never visits the rest.
template <class Cell, bool Notes>
struct thread_table {
  static constexpr bool is_whole = true;
  static constexpr sort_key floor = 1;
  Cell* cells;
  int planes;
  int first;
  bool* is_touched;
  int* touched;
  int count;

  GPUML_INLINE static bool covers(int /*target*/) { return true; }

  [[nodiscard]] GPUML_INLINE Cell sum_for(int target) const {
    return cells[index_t{target - first} * planes];
  }

  GPUML_INLINE Cell* at(int target) {
    if constexpr (Notes) {
      touched[count] = target - first;
      count += is_touched[target - first] ? 0 : 1;
      is_touched[target - first] = true;
    }
    return cells + index_t{target - first} * planes;
  }
};

template <>
struct multiplier<cpu> {
  static index_t scratch_bytes(const cpu_launcher& launcher, const product_shape& shape, index_t room) {
    return thread_bytes(shape) *
           greater<index_t>(
               1, lesser(room / thread_bytes(shape), lesser(shape.rows, launcher.concurrent_blocks())));
  }

  template <class Problem>
  static void run(const cpu_launcher& launcher, const Problem& problem, const product_shape& shape,
                  std::byte* scratch, index_t bytes) {
    std::atomic<index_t> next{0};
    launcher.threads().run(lesser(shape.rows, bytes / thread_bytes(shape)), [&](index_t thread) {
      arena space{scratch + thread * thread_bytes(shape)};
      const thread_scratch mine{space, shape};
      std::memset(mine.cells, 0, reinterpret_cast<std::byte*>(mine.touched) - mine.cells);
      for (index_t row = next++; row < shape.rows; row = next++)
        optimised([&] GPUML_INLINE_LAMBDA() { run_row(problem, row, mine); });
    });
  }

 private:
  /// The cells and the marks are zero between rows.
  struct thread_scratch {
    std::byte* cells;
    bool* is_touched;
    int* touched;
    sort_key* keys;

    thread_scratch(arena& space, const product_shape& shape)
        : cells(space.take<std::byte>(shape.targets * shape.cell_bytes)),
          is_touched(space.take<bool>(shape.targets)),
          touched(space.take<int>(shape.targets + 1)),
          keys(space.take<sort_key>(shape.most_kept)) {}
  };

  static index_t thread_bytes(const product_shape& shape) {
    return measured([&](arena& space) { return thread_scratch{space, shape}; });
  }

  template <class Problem>
  GPUML_ALWAYS_INLINE static void run_row(const Problem problem, index_t number, const thread_scratch& mine) {
    const auto row = problem.open(single_thread{}, number);
    key_heap best{mine.keys, row.keep};
    if (row.keep > 0 && row.work < (problem.last_target - problem.first_target) / 2) {
      offer_targets<true>(problem, row, mine, best);
    } else if (row.keep > 0) {
      offer_targets<false>(problem, row, mine, best);
    }
    *row.length = best.size();
    for (int i = best.size(); i-- > 0;) row.out[i] = problem.result(row, best.pop());
  }

  template <bool Notes, class Problem, class Row>
  GPUML_ALWAYS_INLINE static void offer_targets(const Problem& problem, const Row& row,
                                                const thread_scratch& mine, key_heap& best) {
    using cell = typename Problem::cell;
    thread_table<cell, Notes> table{reinterpret_cast<cell*>(mine.cells),
                                    problem.planes,
                                    problem.first_target,
                                    mine.is_touched,
                                    mine.touched,
                                    0};
    if constexpr (Problem::most_planes > 1) {
      if (problem.planes == 2) add_sources<2>(problem, row, table);
      if (problem.planes == 4) add_sources<4>(problem, row, table);
      if (problem.planes == 6) add_sources<6>(problem, row, table);
    }
    if (problem.planes == 1) add_sources<1>(problem, row, table);
    problem.finish(row, single_thread{}, table);
    const int count = Notes ? table.count : problem.last_target - problem.first_target;
    for (int i = 0; i < count; ++i) {
      const index_t place = Notes ? mine.touched[i] : i;
      const int target = problem.first_target + static_cast<int>(place);
      const cell* cells = table.cells + place * problem.planes;
      if (problem.may_list(row, target, cells, 1, best.floor()))
        best.offer(problem.key(row, target, cells, 1));
      if constexpr (Notes) {
        mine.is_touched[place] = false;
        for (int plane = 0; plane < problem.planes; ++plane) table.cells[place * problem.planes + plane] = 0;
      }
    }
    if constexpr (!Notes) __builtin_memset(table.cells, 0, sizeof(cell) * count * problem.planes);
  }

  /// It works on copies, since the compiler must assume that a cell could be any int that it can reach.
  template <int Planes, class Problem, class Row, class Table>
  GPUML_ALWAYS_INLINE static void add_sources(const Problem problem, const Row& row, Table& shared) {
    Table table = shared;
    table.planes = Planes;
    const auto add = [&] GPUML_INLINE_LAMBDA(const auto& entry, auto factor) {
      problem.template add<Planes>(single_thread{}, table.at(problem.target(entry)), 1, factor, entry);
    };
    // Lists are too short for the processor to foresee, so each line of one fetches a line of the next.
    constexpr int line = 64 / sizeof(*problem.entries);
    for (int i = 0; i < row.sources; ++i) {
      const auto list = problem.source(row, i);
      const auto next = problem.source(row, lesser(i + 1, row.sources - 1));
      __builtin_prefetch(problem.entries + problem.source(row, lesser(i + 3, row.sources - 1)).first);
      index_t place = list.first;
      for (index_t ahead = next.first; place + line <= list.last; place += line) {
        __builtin_prefetch(problem.entries + lesser(ahead += line, next.last));
        GPUML_UNROLL
        for (int k = 0; k < line; ++k) add(problem.entries[place + k], list.factor);
      }
      for (; place < list.last; ++place) add(problem.entries[place], list.factor);
    }
    shared.count = table.count;
  }
};

}  // namespace gpuml::cf::detail
