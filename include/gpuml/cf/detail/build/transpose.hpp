// The first half of indexing: checks the ratings, lists them by item, and finds their means.
#pragma once

#include <gpuml/cf/detail/build/rating_index.hpp>
#include <gpuml/cf/detail/tuning.hpp>
#include <gpuml/core/detail/cpu_launcher.hpp>
#include <gpuml/core/detail/first_fault.hpp>
#include <gpuml/core/detail/row_reader.hpp>

namespace gpuml::cf::detail {

/// A pass may have `is_usual()` and `assume_usual()`. The second changes nothing where the first holds, but
/// the compiler then knows the types, which halves a CPU's work.
template <class Pass, class Loop>
GPUML_ALWAYS_INLINE inline void specialised(const Pass& pass, const Loop& loop) {
  if constexpr (requires { pass.is_usual(); }) {
    if (pass.is_usual()) {
      Pass usual = pass;
      usual.assume_usual();
      return loop(usual);
    }
  }
  loop(Pass{pass});
}

struct rating_rows {
  matrix_view ratings;

  [[nodiscard]] GPUML_INLINE bool is_usual() const {
    return ratings.type == element_type::f32 && ratings.index_type == element_type::i32;
  }

  GPUML_INLINE void assume_usual() {
    ratings.layout = layout::csr;
    ratings.type = element_type::f32;
    ratings.index_type = element_type::i32;
  }
};

struct count_ratings : rating_rows {
  rating_index index;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t user, const Lanes& lanes, index_t part = 0) const {
    const row_reader row{ratings, user};
    const auto status =
        static_cast<row_status>(lanes.max(static_cast<int>(row.inspect(lanes.lane, lanes.size))));
    if (status != row_status::ok) return first_fault::record(&index.totals->fault, user, status);
    double sum = 0;
    unsigned highest = 0;
    unsigned lowest = 0;
    for (index_t i = lanes.lane; i < row.size(); i += lanes.size) {
      const auto rating = static_cast<float>(row.value(i));
      if (!is_finite(rating)) first_fault::record(&index.totals->fault, user, row_status::too_large);
      sum += rating;
      highest = greater(highest, order_key(rating));
      lowest = greater(lowest, ~order_key(rating));
      lanes.add(index.counters + part * index.items + row.column(i), 1U);
    }
    sum = lanes.sum(sum);
    highest = lanes.max(highest);
    lowest = lanes.max(lowest);
    if (lanes.lane != 0) return;
    atomic_max(&index.totals->highest, highest);
    atomic_max(&index.totals->lowest, lowest);
    index.user_means[user] = sum / static_cast<double>(greater<index_t>(row.size(), 1));
    index.row_offsets[user] = csr_offset(ratings, user) - ratings.first_entry;
    if (user + 1 == index.users)
      index.row_offsets[user + 1] = csr_offset(ratings, user + 1) - ratings.first_entry;
  }
};

/// Turns each part's count into its first place in the column.
struct size_column {
  rating_index index;

  GPUML_INLINE void operator()(index_t item) const {
    unsigned count = 0;
    for (index_t i = item; item < index.items && i < index.parts * index.items; i += index.items)
      index.counters[i] = single_thread::scan(index.counters[i], count);
    index.column_offsets[item] = count;
    atomic_max(&index.totals->count, count);
  }
};

struct scatter_user : rating_rows {
  rating_index index;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t user, const Lanes& lanes, index_t part = 0) const {
    const row_reader row{ratings, user};
    for (index_t i = lanes.lane; i < row.size(); i += lanes.size) {
      const index_t item = row.column(i);
      const unsigned place = lanes.add(index.counters + part * index.items + item, 1U);
      wide_entry* entry = index.columns + index.column_offsets[item] + place;
      *entry = {static_cast<int>(user), bit_cast<int>(static_cast<float>(row.value(i)))};
#ifndef __CUDA_ARCH__
      __builtin_prefetch(entry + 8, 1, 2);
#endif
    }
  }
};

struct average_column {
  rating_index index;

  template <class Block>
  GPUML_INLINE void operator()(index_t item, const Block& block) const {
    const index_t first = index.column_offsets[item];
    const index_t last = index.column_offsets[item + 1];
    unsigned largest = 0;
    for (index_t i = first + block.lane; i < last; i += block.size)
      largest = greater(largest, bit_cast<unsigned>(math::abs(bit_cast<float>(index.columns[i].weight))));
    // The item's own scale makes its ratings integers, so that another item's outlier costs it no digits.
    const double scale =
        power_of_two(62 - bit_length(last - first) - exponent_above(bit_cast<float>(block.max(largest))));
    index_t sum = 0;
    index_t magnitude = 0;
    for (index_t i = first + block.lane; i < last; i += block.size) {
      const auto rating = static_cast<index_t>(bit_cast<float>(index.columns[i].weight) * scale);
      sum += rating;
      magnitude += greater(rating, -rating);
    }
    sum = block.sum(sum);
    magnitude = block.sum(magnitude);
    if (block.lane != 0) return;
    index.profiles[item].mean =
        static_cast<double>(sum) / scale / static_cast<double>(greater<index_t>(last - first, 1));
    index.profiles[item].magnitude = static_cast<double>(magnitude) / scale;
  }
};

/// The ratings of a user or an item, between offsets or in a row of a matrix.
GPUML_INLINE index_t run_length(const index_t* offsets, index_t run) {
  return offsets[run + 1] - offsets[run];
}
GPUML_INLINE index_t run_length(const matrix_view& ratings, index_t run) {
  return row_reader{ratings, run}.size();
}

template <class Runs, class Body>
struct on_light_runs {
  Runs runs;
  Body body;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t run, const Lanes& lanes) const {
    if (run_length(runs, run) <= tuning::light_ratings) body(run, lanes);
  }
};

/// Each block looks at runs that are far apart, so that heavy ones which are together get shared out.
template <class Runs, class Body>
struct on_heavy_runs {
  Runs runs;
  index_t count;
  index_t blocks;
  Body body;

  template <class Block>
  GPUML_INLINE void operator()(index_t number, const Block& block) const {
    for (index_t first = number; first < count; first += blocks * block.size) {
      const index_t mine = first + blocks * block.lane;
      int waiting = mine < count && run_length(runs, mine) > tuning::light_ratings ? block.lane : -1;
      for (int next = block.max(waiting); next >= 0;
           next = block.max(waiting = waiting == next ? -1 : waiting))
        body(first + blocks * next, block);
    }
  }
};

/// Threads that shared counters would fight over the popular items' cache lines. A GPU's atomics do not mind.
template <class Launcher>
index_t parts_for(const Launcher& launcher, const matrix_view& ratings) {
  return Launcher::is_gpu
             ? 1
             : lesser(launcher.concurrent_blocks(), 1 + ratings.entries / (4 * ratings.columns + 4096));
}

inline namespace GPUML_ABI {

/// On a GPU.
template <class Launcher, class Runs, class Body>
void for_each_run(const Launcher& launcher, const Runs& runs, index_t count, index_t entries,
                  const Body& body) {
  const index_t blocks =
      lesser(lesser(count, tuning::heavy_blocks), ceil_div(entries, tuning::light_ratings));
  launcher.for_each_block(blocks, on_heavy_runs<Runs, Body>{runs, count, blocks, body});
  launcher.for_each_lane_group(count, ceil_div(entries, count * tuning::ratings_per_lane),
                               on_light_runs<Runs, Body>{runs, body});
}

template <class Launcher, class Body>
void for_each_item(const Launcher& launcher, const rating_index& index, index_t entries, const Body& body) {
  if constexpr (Launcher::is_gpu) {
    for_each_run(launcher, index.column_offsets, index.items, entries, body);
  } else {
    launcher.for_each_block(index.items, [&] GPUML_INLINE_LAMBDA(index_t item, single_thread alone) {
      specialised(body, [&] GPUML_INLINE_LAMBDA(const Body& local) { local(item, alone); });
    });
  }
}

template <class Launcher, class Body>
void for_each_user(const Launcher& launcher, const matrix_view& ratings, index_t parts, const Body& body) {
  if constexpr (Launcher::is_gpu) {
    for_each_run(launcher, ratings, ratings.rows, ratings.entries, body);
  } else {
    launcher.threads().run(parts, [&](index_t part) {
      vectorised([&] GPUML_INLINE_LAMBDA(auto /*simd*/) {
        specialised(body, [&] GPUML_INLINE_LAMBDA(const Body& local) {
          for (index_t user = ratings.rows * part / parts, last = ratings.rows * (part + 1) / parts;
               user < last; ++user)
            local(user, single_thread{}, part);
        });
      });
    });
  }
}

template <class Launcher>
index_totals read_totals(const Launcher& launcher, const rating_index& index) {
  index_totals totals{};
  launcher.copy(&totals, index.totals, sizeof(totals));
  first_fault::throw_if_set(totals.fault);
  return totals;
}

/// Returns the lowest and the highest rating.
template <class Launcher>
std::pair<double, double> transpose(const Launcher& launcher, const matrix_view& ratings,
                                    const rating_index& index) {
  launcher.zero(index.totals, footprint<index_totals>(1) + index.parts * index.items * sizeof(unsigned));
  for_each_user(launcher, ratings, index.parts, count_ratings{{ratings}, index});
  launcher.for_each(index.items + 1, size_column{index});
  exclusive_scan(launcher, index.column_offsets, index.items + 1, index.scan_scratch);
  const index_totals totals = read_totals(launcher, index);
  const double lowest = totals.count == 0 ? 0 : from_order_key(~static_cast<unsigned>(totals.lowest));
  const double highest = totals.count == 0 ? 0 : from_order_key(static_cast<unsigned>(totals.highest));
  for_each_user(launcher, ratings, index.parts, scatter_user{{ratings}, index});
  for_each_item(launcher, index, ratings.entries, average_column{index});
  return {lowest, highest};
}

}  // namespace GPUML_ABI
}  // namespace gpuml::cf::detail
