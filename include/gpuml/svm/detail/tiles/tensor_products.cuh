// A warp's dot products of 16 rows and a tile of vectors, in each of the tensor cores' arithmetics.
#pragma once

#include <gpuml/svm/detail/tiles/epilogue.cuh>
#include <gpuml/svm/detail/tiles/line_ring.cuh>

namespace gpuml::svm::detail {

template <int Width>
using tensor_fragment = fragment<2, 8, Width / 4, 4, 2>;

/// Where the i-th sum that the instructions give belongs in a tensor_fragment.
template <int Width>
GPUML_DEVICE constexpr int fragment_place(int i) {
  return i / 2 % 2 * (Width / 4) + i / 4 * 2 + i % 2;
}

#if GPUML_DETAIL_WGMMA
/// A line is released once the next has been started, so that the tensor cores are never idle.
template <class Sums, class Ring>
GPUML_DEVICE void multiply_lines(Sums& sums, Ring& ring, int first_row) {
  constexpr int step_units = 2 * Sums::parts;
  std::uint64_t rows = 0;
  std::uint64_t vectors = 0;
  const auto await_line = [&](int line) {
    rows = describe_lines(ring.rows(line) + first_row / 64 * 64 * line_units);
    vectors = describe_lines(ring.vectors());
    ring.await_full();
    admit_copies();
  };
  ring.await_turn(first_row);
  await_line(0);
  sums.template start_step<false>(rows, vectors);
  int slot = 0;
#pragma unroll 1
  for (int line = 0;;) {
    const int units = ring.lines.units_in(line);
#pragma unroll
    for (int place = step_units; place + step_units <= line_units; place += step_units) {
      if (place < units) sums.template start_step<true>(rows + place, vectors + place);
    }
    slot = ring.current().slot;
    ring.advance();
    if (++line == ring.lines.count) break;
    await_line(line);
    sums.template start_step<true>(rows, vectors);
    await_products<1>();
    ring.release(slot);
  }
  ring.pass_turn(first_row);
  await_products<0>();
  ring.release(slot);
  sums.pin_all();
}

#else
inline constexpr unsigned unit_bytes = sizeof(unit);

/// One step's operands. A vector's part is loaded where it is used, 16 vectors at a time.
template <int Parts>
class step_operands {
 public:
  unit rows[Parts];

  /// The addresses are this lane's for the step's first part. Lines are aligned, so XOR moves along one.
  GPUML_DEVICE step_operands(unsigned row_address, unsigned vector_address) : vectors_(vector_address) {
#pragma unroll
    for (unsigned i = 0; i < Parts; ++i) rows[i] = load_matrices(row_address ^ i * part_bytes);
  }

  [[nodiscard]] GPUML_DEVICE unit vectors(unsigned first, unsigned part) const {
    return load_matrices((vectors_ ^ part * part_bytes) + first * line_units * unit_bytes);
  }

  template <class Sum>
  GPUML_DEVICE void add(Sum* sums, int row_part, const unit& sixteen) const {
    multiply_add(sums, rows[row_part], sixteen.words);
    multiply_add(sums + 4, rows[row_part], sixteen.words + 2);
  }

 private:
  static constexpr unsigned part_bytes = 2 * unit_bytes;

  unsigned vectors_;
};

template <class Sums, class Ring>
GPUML_DEVICE void multiply_lines(Sums& sums, Ring& ring, int first_row) {
  constexpr int step_units = 2 * Sums::parts;
  const int lane = thread_index() % warp_size;
  const auto offset = [lane](int row, int half) {
    return (row * line_units + (half ^ swizzle_of(lane))) * unit_bytes;
  };
  const unsigned own_row = offset(first_row + lane % 16, lane / 16);
  const unsigned own_vector = offset(lane % 8 + lane / 16 * 8, lane / 8 % 2);
  int line = 0;
#pragma unroll 1
  do {
    const unsigned rows = shared_address(ring.rows(line)) + own_row;
    const unsigned vectors = shared_address(ring.vectors()) + own_vector;
    const int slot = ring.current().slot;
    ring.await_full();
    ring.advance();
    int place = 0;
#pragma unroll 1
    do {
      sums.add_step({rows ^ place * unit_bytes, vectors ^ place * unit_bytes});
    } while (2 * step_units <= line_units && (place += step_units) < ring.lines.units_in(line));
    ring.release(slot);
  } while (++line < ring.lines.count);
}
#endif

template <class Sums, class Ring, class Real, int Count>
GPUML_DEVICE void multiply_tile(Ring& ring, int first_row, Real (&dots)[Count]) {
  Sums sums;
  multiply_lines(sums, ring, first_row);
#pragma unroll
  for (int i = 0; i < Count; ++i) dots[fragment_place<2 * Count>(i)] = sums.template total<Real>(i);
}

/// Numbers in `Parts` parts, of falling size. A product of parts i and j is at level i + j, and the levels
/// below the last part's are dropped. Slices keep a sum for each level, which is exact. Halves share one.
template <class Sum, int Parts, int Width>
class split_products {
  static constexpr bool is_exact = std::is_same_v<Sum, int>;
  static constexpr int levels = is_exact ? Parts : 1;

 public:
  static constexpr int parts = Parts;

  /// In the units of `product_unit`. Three or four slices are summed at the second level, where the format's
  /// limit on the norm keeps them within an int. Four also keep a byte of the third.
  template <class Real>
  [[nodiscard]] GPUML_DEVICE Real total(int i) const {
    using whole = std::conditional_t<std::is_same_v<Real, float_pair>, std::int64_t, int>;
    if constexpr (!is_exact) {
      return sums_[0][i];
    } else if constexpr (Parts == 1) {
      return Real(whole{sums_[0][i]});
    } else if constexpr (Parts == 2) {
      return fmaf(static_cast<float>(sums_[0][i]), 256, static_cast<float>(sums_[1][i]));
    } else {
      const int low = sums_[2][i] + (Parts == 4 ? sums_[Parts - 1][i] >> 8 : 0);
      const auto high = static_cast<int>(256U * sums_[0][i] + sums_[1][i] + (low >> 8));
      if constexpr (Parts == 3) {
        return Real(whole{high});
      } else if constexpr (std::is_same_v<Real, double>) {
        return __hiloint2double(0x4338'0000 + (high >> 16), static_cast<int>(__byte_perm(low, high, 0x5400)));
      } else {
        return Real(whole{high} * 65536 + (low & 255) * 256);
      }
    }
  }

#if GPUML_DETAIL_WGMMA
  GPUML_DEVICE void pin_all() {
#pragma unroll
    for (int i = 0; i < levels * Width / 2; ++i) pin(sums_[i / (Width / 2)][i % (Width / 2)]);
  }

  /// The small products come first, since tensor cores truncate as they add floats.
  template <bool Adds>
  GPUML_DEVICE void start_step(std::uint64_t rows, std::uint64_t vectors) {
    open_products();
#pragma unroll
    for (int level = Parts - 1; level >= 0; --level) {
      if (is_exact || level == Parts - 1) {
        start_product<Adds>(sums_[level % levels], rows, vectors + 2 * level);
      } else {
        start_product<true>(sums_[0], rows, vectors + 2 * level);
      }
#pragma unroll
      for (int i = 1; i <= level; ++i)
        start_product<true>(sums_[level % levels], rows + 2 * i, vectors + 2 * (level - i));
    }
    close_products();
  }
#else
  /// The small products come first, since tensor cores truncate as they add floats.
  GPUML_DEVICE void add_step(const step_operands<Parts>& step) {
#pragma unroll
    for (int j = Parts - 1; j >= 0; --j) {
#pragma unroll
      for (int first = 0; first < Width; first += 16) {
        const unit vectors = step.vectors(first, j);
#pragma unroll
        for (int i = Parts - 1 - j; i >= 0; --i) step.add(sums_[(i + j) % levels] + first / 2, i, vectors);
      }
    }
  }
#endif

 private:
  Sum sums_[levels][Width / 2] = {};
};

/// Numbers as a half and a byte. The products of one with the other are small, so a byte will do for the
/// half.
template <int Width>
class corrected_halves {
 public:
  static constexpr int parts = 4;

  template <class Real>
  [[nodiscard]] GPUML_DEVICE Real total(int i) const {
    return fmaf(static_cast<float>(corrections_[i]), 0x1p-4F, sums_[i]);
  }

#if GPUML_DETAIL_WGMMA
  GPUML_DEVICE void pin_all() {
#pragma unroll
    for (int i = 0; i < Width / 2; ++i) {
      pin(sums_[i]);
      pin(corrections_[i]);
    }
  }

  template <bool Adds>
  GPUML_DEVICE void start_step(std::uint64_t rows, std::uint64_t vectors) {
    open_products();
    start_product<Adds>(sums_, rows, vectors);
    start_product<true>(sums_, rows + 2, vectors + 2);
    start_product<Adds>(corrections_, rows + 4, vectors + 6);
    start_product<true>(corrections_, rows + 6, vectors + 4);
    close_products();
  }
#else
  GPUML_DEVICE void add_step(const step_operands<parts>& step) {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
#pragma unroll
      for (int first = 0; first < Width; first += 16) {
        step.add(sums_ + first / 2, i, step.vectors(first, i));
        step.add(corrections_ + first / 2, 2 + i, step.vectors(first, 3 - i));
      }
    }
  }
#endif

 private:
  float sums_[Width / 2] = {};
  int corrections_[Width / 2] = {};
};

/// What one unit of a format's dot products is worth.
GPUML_DEVICE double product_unit(const tile_format& format) {
  const double step = 1 / format.scale;
  if (format.path == tile_path::half_and_byte) return step * step * 0x1p16;
  if (format.path != tile_path::slices || format.parts == 1) return step * step;
  return step * step * (format.parts == 2 ? 0x1p8 : 0x1p24);
}

/// What is added to each, in those units. It spares four slices a conversion to double.
GPUML_DEVICE double product_offset(const tile_format& format) {
  return format.parts == 4 && format.epilogue == epilogue_type::doubles ? 0x1.8p52 : 0;
}

template <int Rows, int Width>
GPUML_DEVICE void double_products(line_ring<Rows, Width>& ring, int first_row, double (&dots)[Width / 2]) {
  double sums[Width / 2] = {};
  constexpr int line_doubles = 2 * line_units;
  const auto lane = static_cast<int>(threadIdx.x % warp_size);
#pragma unroll 1
  for (int line = 0; line < ring.lines.count; ++line, ring.advance()) {
    const double* rows =
        reinterpret_cast<const double*>(ring.rows(line)) + (first_row + lane / 4) * line_doubles;
    const double* vectors = reinterpret_cast<const double*>(ring.vectors()) + lane / 4 * line_doubles;
    const int units = ring.lines.units_in(line);
    ring.await_full();
#pragma unroll
    for (int place = 0; place < line_units; place += 2) {
      if (place >= units) break;
      const int mine = 2 * (place ^ swizzle_of(lane / 4, true)) + lane % 4;
#pragma unroll
      for (int first = 0; first < Width; first += 8)
        multiply_add(sums + first / 2, rows[mine], rows[mine + 8 * line_doubles],
                     vectors[mine + first * line_doubles]);
    }
    ring.release(ring.current().slot);
  }
#pragma unroll
  for (int i = 0; i < Width / 2; ++i) dots[fragment_place<Width>(i)] = sums[i];
}

}  // namespace gpuml::svm::detail
