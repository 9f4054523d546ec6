// The tile engine on the CPU. Dense and bit rows are transposed into a panel, so that each vector register
// holds one feature of many rows and no sum has to cross lanes.
#pragma once

#include <gpuml/core/detail/cpu_launcher.hpp>
#include <gpuml/svm/detail/kernel_traits.hpp>
#include <gpuml/svm/detail/tiles/format.hpp>

#include <memory>
#include <vector>

namespace gpuml::svm::detail {

inline constexpr int panel_rows = 32;
inline constexpr int panel_vectors = 32;

/// The empty statement keeps GCC from merging the calls of a loop, which it then cannot vectorise.
template <class T>
GPUML_ALWAYS_INLINE inline void add_scaled(double* __restrict sums, double weight,
                                           const T* __restrict values) {
  for (index_t row = 0; row < panel_rows; ++row) sums[row] += weight * values[row];
  asm volatile("");
}

template <class Task>
class cpu_epilogue;

template <>
class cpu_epilogue<sum_task> {
 public:
  /// For `count` rows from position `first_row`.
  cpu_epilogue(const sum_task& task, int first_row, int count)
      : task_(task),
        first_row_(first_row),
        count_(count),
        storage_(index_t{task.columns} * panel_rows),
        totals_(storage_.data()) {}

  /// Takes `values[vector][row]` for `count` vectors from position `first`.
  template <class T>
  GPUML_ALWAYS_INLINE void take_panel(int first, int count, const T* values) {
    for (index_t column = 0; column < task_.columns; ++column) {
      const double* weights = task_.weights + column * task_.weight_stride + first;
      // With many classes most weights are zero, in no order that a branch could predict.
      index_t used[panel_vectors];
      index_t used_count = 0;
      for (index_t vector = 0; vector < count; ++vector) {
        used[used_count] = vector;
        used_count += bit_cast<std::uint64_t>(weights[vector]) << 1U != 0 ? 1 : 0;
      }
      for (index_t i = 0; i < used_count; ++i)
        add_scaled(totals_ + column * panel_rows, weights[used[i]], values + used[i] * panel_rows);
    }
  }

  /// Takes one row's values for all of the vectors, padded to a multiple of `class_granule`.
  GPUML_ALWAYS_INLINE void take_row(int row, const double* values) {
    for (index_t column = 0; column < task_.columns; ++column) {
      const double* weights = task_.weights + column * task_.weight_stride;
      double sums[class_granule] = {};
      for (int first = 0; first < task_.vectors.count; first += class_granule) {
        for (int i = 0; i < class_granule; ++i) sums[i] += weights[first + i] * values[first + i];
      }
      for (const double sum : sums) totals_[column * panel_rows + row] += sum;
    }
  }

  GPUML_ALWAYS_INLINE void finish() const {
    for (index_t column = 0; column < task_.columns; ++column) {
      double* sums = task_.sums + column * task_.sum_stride + first_row_;
      for (int row = 0; row < count_; ++row)
        sums[row] = totals_[column * panel_rows + row] + (task_.adds ? sums[row] : 0);
    }
  }

 private:
  sum_task task_;
  int first_row_;
  int count_;
  std::vector<double> storage_;
  double* totals_;
};

template <>
class cpu_epilogue<store_task> {
 public:
  cpu_epilogue(const store_task& task, int first_row, int count)
      : task_(task), first_row_(first_row), count_(count) {}

  /// The rows' places must be consecutive.
  template <class T>
  GPUML_ALWAYS_INLINE void take_panel(int first, int count, const T* values) const {
    float signs[panel_rows];
    for (int row = 0; row < panel_rows; ++row) signs[row] = task_.sign(task_.rows, first_row_ + row);
    for (int vector = 0; vector < count; ++vector) {
      const float sign = task_.sign(task_.vectors, first + vector);
      write(task_.vector_axis[first + vector] + task_.row_axis[first_row_], count_,
            [&]
            GPUML_INLINE_LAMBDA(int row) { return sign * signs[row] * values[vector * panel_rows + row]; });
    }
  }

  /// The vectors' places must be consecutive.
  GPUML_ALWAYS_INLINE void take_row(int row, const double* values) const {
    const float sign = task_.sign(task_.rows, first_row_ + row);
    write(task_.row_axis[first_row_ + row] + task_.vector_axis[0], task_.vectors.count,
          [&] GPUML_INLINE_LAMBDA(int vector) {
            return sign * task_.sign(task_.vectors, vector) * values[vector];
          });
  }

  GPUML_ALWAYS_INLINE static void finish() {}

 private:
  template <class Value>
  GPUML_ALWAYS_INLINE void write(index_t first, int count, const Value& value) const {
    if (task_.doubles) {
      double* __restrict out = static_cast<double*>(task_.out) + first;
      for (int i = 0; i < count; ++i) out[i] = value(i);
    } else {
      float* __restrict out = static_cast<float*>(task_.out) + first;
      for (int i = 0; i < count; ++i) out[i] = static_cast<float>(value(i));
    }
  }

  store_task task_;
  int first_row_;
  int count_;
};

template <class T>
GPUML_INLINE T load_element(const unit* row, index_t position) {
  T element;
  __builtin_memcpy(&element, reinterpret_cast<const char*>(row) + position * sizeof(T), sizeof(T));
  return element;
}

/// Sums the kernel's terms between a panel and `Block` vectors at once, which keeps eight registers busy.
template <int Block, class T, class Terms>
GPUML_INLINE void sum_terms(const Terms& terms, const T* panel, const T* start, index_t depth,
                            const unit* const* vectors, T* out) {
  T sums[Block][panel_rows];
  for (int vector = 0; vector < Block; ++vector) {
    for (int row = 0; row < panel_rows; ++row) sums[vector][row] = start[row];
  }
  for (index_t feature = 0; feature < depth; ++feature) {
    for (int vector = 0; vector < Block; ++vector) {
      const T value = load_element<T>(vectors[vector], feature);
      for (int row = 0; row < panel_rows; ++row)
        sums[vector][row] += terms.term(panel[feature * panel_rows + row], value);
    }
  }
  for (int vector = 0; vector < Block; ++vector) {
    for (int row = 0; row < panel_rows; ++row) out[vector * panel_rows + row] = sums[vector][row];
  }
}

template <class T, int SimdBytes, class Kernel>
GPUML_INLINE void real_tile(const tile_inputs<Kernel>& in, const T* panel, const T* start,
                            const unit* const* vectors, int count, T* values) {
  constexpr int block = greater<int>(1, 8 * SimdBytes / (panel_rows * sizeof(T)));
  visit_term(in.kernel, [&] GPUML_INLINE_LAMBDA(const auto& terms) {
    for (index_t first = 0; first < count; first += block) {
      sum_terms<block>(terms, panel, start, in.format.width(), vectors + first, values + first * panel_rows);
    }
  });
  finish_values(in.kernel, in.format.form, values, count * panel_rows);
}

template <class Kernel>
GPUML_ALWAYS_INLINE inline void bit_tile(const tile_inputs<Kernel>& in, const std::uint64_t* panel,
                                         const std::uint64_t* start, const unit* const* vectors, int count,
                                         double* values) {
  const index_t depth = index_t{2} * in.format.units;
  const double* table = in.format.table;
  const auto fill = [&] GPUML_INLINE_LAMBDA(const auto& combine) {
    for (index_t vector = 0; vector < count; ++vector) {
      std::uint64_t counts[panel_rows];
      for (index_t word = 0; word < depth; word += 2) {
        const auto low = load_element<std::uint64_t>(vectors[vector], word);
        const auto high = load_element<std::uint64_t>(vectors[vector], word + 1);
        const std::uint64_t* before = word == 0 ? start : counts;
        for (int row = 0; row < panel_rows; ++row) {
          counts[row] = before[row] + __builtin_popcountll(combine(panel[word * panel_rows + row], low)) +
                        __builtin_popcountll(combine(panel[(word + 1) * panel_rows + row], high));
        }
      }
      for (int row = 0; row < panel_rows; ++row) values[vector * panel_rows + row] = table[counts[row]];
    }
  };
  if (uses_distance(in.kernel)) {
    fill([] GPUML_INLINE_LAMBDA(std::uint64_t a, std::uint64_t b) { return a ^ b; });
  } else {
    fill([] GPUML_INLINE_LAMBDA(std::uint64_t a, std::uint64_t b) { return a & b; });
  }
}

/// `Element` is float, double, or a word of bits.
template <class Element, class Kernel, class Task>
void run_panel(const tile_inputs<Kernel>& in, const Task& task, int first_row, cpu_epilogue<Task>& epilogue) {
  static constexpr bool bits = std::is_integral_v<Element>;
  const index_t units = in.format.units;
  const index_t depth = units * sizeof(unit) / sizeof(Element);
  // On a cache line, so that no load spans two.
  struct alignas(64) feature {
    Element rows[panel_rows];
  };
  const auto storage = std::make_unique_for_overwrite<feature[]>(depth);
  vectorised(
      [&, panel = reinterpret_cast<Element*>(storage.get())] GPUML_INLINE_LAMBDA([[maybe_unused]] auto simd) {
        Element start[panel_rows];
        for (int row = 0; row < panel_rows; ++row) {
          const int id = task.rows[first_row + row];
          start[row] =
              static_cast<Element>(in.rows.template norms_as<std::conditional_t<bits, int, double>>()[id]);
          for (index_t i = 0; i < depth; ++i)
            panel[i * panel_rows + row] = load_element<Element>(in.rows.data + id * units, i);
        }
        for (int first = 0; first < task.vectors.count; first += panel_vectors) {
          const int count = lesser(int{panel_vectors}, task.vectors.count - first);
          const unit* vectors[panel_vectors];
          for (int i = 0; i < panel_vectors; ++i)
            vectors[i] = in.vectors.data + task.vectors[first + i] * units;
          alignas(64) std::conditional_t<bits, double, Element> values[panel_vectors * panel_rows];
          if constexpr (bits) {
            bit_tile(in, panel, start, vectors, count, values);
          } else {
            real_tile<Element, decltype(simd)::bytes>(in, panel, start, vectors, count, values);
          }
          epilogue.take_panel(first, count, values);
        }
        epilogue.finish();
      });
}

/// The vectors must be a plain run: the index cannot gather them.
template <class Kernel, class Task>
void run_sparse_rows(const tile_inputs<Kernel>& in, const Task& task, int first_row, int rows,
                     cpu_epilogue<Task>& epilogue) {
  const int count = task.vectors.count;
  std::vector<double> storage(round_up(count, panel_vectors));
  vectorised([&, sums = storage.data()] GPUML_INLINE_LAMBDA(auto /*simd*/) {
    const inverted_index index = in.vectors.index;
    const double* vector_norms = in.vectors.template norms_as<double>() + task.vectors.first;
    for (int row = 0; row < rows; ++row) {
      const int id = task.rows[first_row + row];
      const auto features = in.rows.source[id];
      const double norm = in.rows.template norms_as<double>()[id];
      for (int i = 0; i < count; ++i) sums[i] = norm + vector_norms[i];
      for (index_t entry = 0; entry < features.size(); ++entry) {
        const double value = features.value(entry);
        if (value == 0) continue;
        const index_t key = inverted_index::key(features.column(entry), task.vectors.first);
        for (index_t i = first_not_below(index.keys, 0, index.size, key);
             i < index.size && index.keys[i] < key + count; ++i) {
          sums[index.keys[i] - key] += overlap_term(in.kernel, value, index.values[i]);
        }
      }
      finish_values(in.kernel, in.format.form, sums, count);
      epilogue.take_row(row, sums);
    }
    epilogue.finish();
  });
}

template <class Policies, class Kernel, class Job>
void run_tiles(const cpu_launcher& launcher, const tile_inputs<Kernel>& shared, const Job& job) {
  const index_t panels = ceil_div(job.max_rows(), panel_rows);
  // Panels of one part come together, so that its vectors stay in the cache.
  launcher.threads().run(job.parts() * panels, [&](index_t item) {
    const task_of<Job> task = job.task(static_cast<int>(item / panels));
    const auto first_row = static_cast<int>(item % panels * panel_rows);
    const int rows = lesser(int{panel_rows}, task.rows.count - first_row);
    if (rows <= 0) return;
    const tile_inputs<Kernel> in = job.inputs(shared, static_cast<int>(item / panels));
    cpu_epilogue<task_of<Job>> epilogue{task, first_row, rows};
    const tile_path path = in.format.path;
    if constexpr (Policies::uses_sparse) {
      if (path == tile_path::sparse) run_sparse_rows(in, task, first_row, rows, epilogue);
    }
    if constexpr (Policies::uses_bits) {
      if (path == tile_path::bits) run_panel<std::uint64_t>(in, task, first_row, epilogue);
    }
    if constexpr (Policies::uses_f32) {
      if (path == tile_path::f32) run_panel<float>(in, task, first_row, epilogue);
    }
    if constexpr (Policies::uses_f64) {
      if (path == tile_path::f64) run_panel<double>(in, task, first_row, epilogue);
    }
  });
}

}  // namespace gpuml::svm::detail
