// What the tile engine works on. It computes kernel values between two operands, "rows" and "vectors", that
// have been packed in one format, and hands each tile of values to a task's epilogue.
#pragma once

#include <gpuml/core/detail/atomics.hpp>
#include <gpuml/core/detail/memory.hpp>
#include <gpuml/svm/detail/policies.hpp>
#include <gpuml/svm/detail/tiles/row_source.hpp>
#include <gpuml/svm/detail/tuning.hpp>

namespace gpuml::svm::detail {

/// Packed rows are made of units, each one 16-byte load.
struct alignas(16) unit {
  std::uint32_t words[4];
};

/// What the paths that compute in double hand over.
enum class value_form : std::uint8_t {
  exact,
  /// Rounded to float, as LIBSVM keeps them while training. On an ill-conditioned problem that rounding moves
  /// the optimum, so its answer can be had only by rounding alike.
  libsvm,
};

template <class Kernel, class T>
GPUML_INLINE void finish_values(const Kernel& kernel, value_form form, T* sums, int count) {
  apply_kernel(kernel, sums, count);
  if (std::is_same_v<T, double> && form == value_form::libsvm) {
    GPUML_UNROLL
    for (int i = 0; i < count; ++i) sums[i] = static_cast<float>(sums[i]);
  }
}

/// What the kernel's function and the weighted sum are computed in. Pairs are for cards whose double is slow.
enum class epilogue_type : std::uint8_t { floats, float_pairs, doubles };

/// For tensor cores a row is a series of *steps*, each one instruction deep. A step has 32 bytes of each of
/// its parts: the high and low halves of 16 features, each slice of 32 features, or 4 doubles. With a half
/// and a byte, 32 features have two parts of halves, then those rounded to bytes, and then what the halves
/// leave.
struct tile_format {
  tile_path path = tile_path::f64;
  int units = 0;  ///< A row.
  int parts = 1;  ///< Of each number.
  epilogue_type epilogue = epilogue_type::doubles;
  const double* centre = nullptr;  ///< Subtracted before rounding. `width()` long.
  double scale = 1;                ///< Brings the features into the range of the halves or the slices.
  double slack = 0.5;              ///< Slices: how far a scaled feature may lie from a whole number.
  double norm_limit = infinity();  ///< Rows of a larger squared norm would lose accuracy.
  const double* table = nullptr;   ///< Bits: the kernel value for each count below `table_size()`.

  value_form form = value_form::exact;

  [[nodiscard]] GPUML_INLINE bool is_split() const {
    return path == tile_path::halves || path == tile_path::half_and_byte || path == tile_path::slices;
  }

  [[nodiscard]] GPUML_INLINE bool on_tensor_cores() const {
    return is_split() || path == tile_path::tensor_f64;
  }

  [[nodiscard]] GPUML_INLINE bool is_rounded() const { return is_split() || path == tile_path::f32; }

  /// The features in a unit of one part.
  [[nodiscard]] GPUML_INLINE int features_per_unit() const {
    if (path == tile_path::bits) return 128;
    if (path == tile_path::slices || path == tile_path::half_and_byte) return 16;
    if (path == tile_path::halves) return 8;
    return path == tile_path::f32 ? 4 : 2;
  }

  /// The columns that are packed, padding included.
  [[nodiscard]] GPUML_INLINE index_t width() const { return index_t{units / parts} * features_per_unit(); }
  [[nodiscard]] GPUML_INLINE index_t table_size() const { return 2 * width() + 1; }

  [[nodiscard]] const char* name() const {
    constexpr const char* paths[] = {
        "bits", "sparse", "tensor split f16", "tensor f16 + int8", "", "tensor f64", "f32", "f64"};
    constexpr const char* slices[] = {"tensor int8", "tensor 2 x int8", "tensor 3 x int8", "tensor 4 x int8"};
    return path == tile_path::slices ? slices[parts - 1] : paths[static_cast<int>(path)];
  }
};

inline constexpr double half_and_byte_range = 127 << 12;

inline tile_format format_for(tile_path path, index_t features, int slices = 1) {
  tile_format format{.path = path, .parts = path == tile_path::halves ? 2 : slices};
  if (path == tile_path::half_and_byte) format.parts = 4;
  if (format.is_rounded() && path != tile_path::slices) format.epilogue = epilogue_type::floats;
  if (path == tile_path::sparse) return format;
  const index_t step = path == tile_path::bits || path == tile_path::f32 ? 1 : 2;
  const index_t units = round_up(ceil_div(greater<index_t>(features, 1), format.features_per_unit()), step);
  format.units = static_cast<int>(units * format.parts);
  return format;
}

/// Rows whose number may be known only on the device, since an earlier kernel lists them.
struct row_count {
  index_t most = 0;
  const counter* listed = nullptr;

  [[nodiscard]] GPUML_INLINE index_t get() const {
    return listed != nullptr ? static_cast<index_t>(*listed) : most;
  }

  /// A list is seldom long, so fewer threads are launched, and stride over it.
  [[nodiscard]] GPUML_INLINE index_t launched() const {
    return listed != nullptr ? lesser<index_t>(most, 4096) : most;
  }
};

/// The non-zeros of the vectors, sorted by column and then by vector.
struct inverted_index {
  const index_t* keys = nullptr;
  const double* values = nullptr;
  index_t size = 0;

  GPUML_INLINE static index_t key(index_t column, index_t vector) {
    return column * (index_t{1} << 32) + vector;
  }
  GPUML_INLINE static int vector_of(index_t key) { return static_cast<int>(key & 0x7fff'ffff); }
};

struct tile_operand {
  unit* data = nullptr;
  /// What each row adds to all of its sums: an int for bits, else a double.
  void* norms = nullptr;
  row_source source{};     ///< Sparse rows are read where they lie.
  inverted_index index{};  ///< Sparse vectors.

  static tile_operand take(arena& space, index_t units, index_t rows) {
    return {.data = space.take<unit>(rows * units), .norms = space.take<double>(rows)};
  }

  static index_t bytes(index_t units, index_t rows) {
    return footprint<unit>(rows * units) + footprint<double>(rows);
  }

  template <class T>
  [[nodiscard]] GPUML_INLINE T* norms_as() const {
    return static_cast<T*>(norms);
  }
};

template <class Kernel>
struct tile_inputs {
  Kernel kernel;
  tile_format format;
  tile_operand rows;
  tile_operand vectors;
};

/// Every engine's tile width divides this. A single column of weights ends in zeros up to a multiple of it.
inline constexpr int weight_granule = 128;
/// The same for each of several columns, since a class may have few vectors.
inline constexpr int class_granule = 8;

/// Two floats as halves, and what that leaves of them as halves.
struct alignas(8) split_pair {
  std::uint32_t high;
  std::uint32_t low;
};

/// Splitting a tile's values costs as much as a few columns of plain sums.
inline constexpr int least_split_columns = 4;

/// Weights as the right operand of a product: for each eight columns and each granule, one pair for each
/// lane. A whole tile can be read from any granule.
struct split_weights {
  const split_pair* pairs = nullptr;
  float unit = 1;  ///< What undoes their scaling into the range of halves.

  GPUML_INLINE static index_t place(index_t stride, index_t column, index_t vector) {
    return (column / 8 * stride + vector / class_granule * class_granule + column % 8) * 4 +
           vector % class_granule / 2;
  }

  /// `vector` is whole granules.
  [[nodiscard]] GPUML_INLINE split_weights from(index_t vector) const { return {pairs + 4 * vector, unit}; }
};

/// Some of an operand's rows: `ids[first], ...`, or `first, ...` where there are no ids.
struct selection {
  const int* ids = nullptr;
  int first = 0;
  int count = 0;

  /// Positions past the end give the last row, so that a ragged tile needs no other check.
  GPUML_INLINE int operator[](int position) const {
    const int place = first + lesser(position, count - 1);
    return ids != nullptr ? ids[place] : place;
  }

  /// One of `splits` nearly equal parts, each of which starts at a multiple of `granule`.
  [[nodiscard]] GPUML_INLINE selection part(int split, int splits, int granule) const {
    const int granules = (count + granule - 1) / granule;
    const int start = (granules / splits * split + lesser(split, granules % splits)) * granule;
    const int length = (granules / splits + (split < granules % splits ? 1 : 0)) * granule;
    return {ids, first + start, greater(0, lesser(length, count - start))};
  }
};

/// sums[c][r] = the sum over v of weights[c][v] * K(rows[r], vectors[v])
struct sum_task {
  selection rows;
  selection vectors;
  const double* weights;
  /// The same, rounded. For several columns of float pairs, the remainders follow.
  const float* float_weights;
  index_t weight_stride;
  int columns;
  double* sums;
  index_t sum_stride;
  bool adds = false;          ///< To what `sums` holds.
  split_weights halves{};     ///< From `least_split_columns` on.
  bool keeps_floats = false;  ///< In the first half of `sums`. Only products with `halves` can.

  /// The task for some of the vectors. The parts' sums lie one after another.
  [[nodiscard]] GPUML_INLINE sum_task part(int split, int splits) const {
    sum_task piece = *this;
    piece.vectors = vectors.part(split, splits, weight_granule);
    piece.weights += piece.vectors.first - vectors.first;
    piece.float_weights += piece.vectors.first - vectors.first;
    piece.halves = halves.from(piece.vectors.first - vectors.first);
    piece.sums += index_t{split} * columns * sum_stride;
    return piece;
  }
};

/// How one side of a store_task maps positions to places in the output.
struct store_axis {
  index_t stride = 1;
  const int* slots = nullptr;  ///< Optional: the place for each position.
  int first = 0;

  GPUML_INLINE index_t operator[](int position) const {
    return (slots != nullptr ? slots[first + position] : first + position) * stride;
  }
};

/// out[row_axis[r] + vector_axis[v]] = K(rows[r], vectors[v])
struct store_task {
  static constexpr int granule = 32;

  selection rows;
  selection vectors;
  void* out;
  bool doubles;  ///< Else floats. Only the paths that compute in double can store doubles.
  store_axis row_axis;
  store_axis vector_axis;
  const float* signs = nullptr;  ///< Optional: a factor for each row of the operands, applied on both sides.

  [[nodiscard]] GPUML_INLINE float sign(const selection& side, int position) const {
    return signs != nullptr ? signs[side[position]] : 1.F;
  }

  [[nodiscard]] GPUML_INLINE store_task part(int split, int splits) const {
    store_task piece = *this;
    piece.vectors = vectors.part(split, splits, granule);
    piece.vector_axis.first += piece.vectors.first - vectors.first;
    if (piece.vectors.count == 0) piece.rows.count = 0;
    return piece;
  }
};

// A job is a set of tasks that run in one launch. It has `parts()`, `max_rows()`, `task(part)`, and
// `inputs(shared, part)`, through which a part can have a kernel of its own. One with a `row_count` has
// `current()`, which reads it.
template <class Job>
using task_of = decltype(std::declval<const Job&>().task(0));

}  // namespace gpuml::svm::detail
