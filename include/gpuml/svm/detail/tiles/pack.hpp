// Packs rows of any layout into a tile format.
#pragma once

#include <gpuml/svm/detail/tiles/format.hpp>
#include <gpuml/svm/detail/tiles/pair_sums.hpp>

namespace gpuml::svm::detail {

/// Beside the values of row_status: the format cannot hold this row, so it must be computed directly.
inline constexpr std::uint8_t needs_direct = 0xff;

/// What some features add to their row's squared norm about the centre, and to its product with the centre.
struct norm_terms {
  double norm = 0;  ///< NaN or infinite if the row does not fit the format.
  double along_centre = 0;
};

template <class Policies, class Layout>
struct pack_rows {
  using row_type = feature_row<Layout>;

  typename Policies::kernel kernel;
  tile_format format;
  typed_rows<Layout> source;
  row_count rows;
  tile_operand packed;
  std::uint8_t* states;  ///< Optional: 0, or `needs_direct`.
  double step = 1 / format.scale;

  /// A lane packs a unit of bits, or four other features, at a time.
  GPUML_INLINE static int pieces_of(const tile_format& format) {
    return format.path == tile_path::bits ? format.units : static_cast<int>(format.width() / 4);
  }

  template <class Lanes>
  GPUML_INLINE void operator()(index_t first, const Lanes& lanes) const {
    GPUML_ROLLED
    for (index_t row = first; row < rows.get(); row += rows.launched()) pack_row(row, lanes);
  }

 private:
  template <class Lanes>
  GPUML_INLINE void pack_row(index_t row, const Lanes& lanes) const {
    const row_type features = source[row];
    const bool bits = Policies::uses_bits && format.path == tile_path::bits;
    unit* units = packed.data + row * format.units;
    norm_terms share;
    const int pieces = pieces_of(format);
    GPUML_ROLLED
    for (int piece = lanes.lane; piece < pieces; piece += lanes.size) {
      if (bits) {
        share.norm += pack_bits(features, index_t{128} * piece, units[piece]);
      } else if constexpr (Policies::uses_f64) {
        pack_four(features, piece, units, share);
      }
    }
    const double norm = lanes.sum(share.norm);
    const double along_centre = uses_distance(kernel) ? 0 : lanes.sum(share.along_centre);
    const double outside = outside_sum(kernel, features, format.width(), lanes);
    bool fits = is_finite(norm + outside) && norm + math::abs(outside) <= format.norm_limit;
    // A plain dense row shows any fault in its norm.
    if (features.raw().sparse() || features.scaled()) fits &= inspect_row(features, lanes) == row_status::ok;
    if (lanes.lane != 0) return;

    if (bits) {
      const int count =
          fits && outside <= static_cast<double>(format.width()) ? static_cast<int>(outside) : 0;
      fits &= count == outside;
      packed.norms_as<int>()[row] = count;
    } else {
      // Tensor cores give only the product of the centred rows.
      const double own = uses_distance(kernel) ? norm : along_centre;
      packed.norms_as<double>()[row] = outside + (format.on_tensor_cores() ? own : 0);
    }
    if (states != nullptr) states[row] = fits ? 0 : needs_direct;
  }

  GPUML_INLINE void pack_four(const row_type& features, int piece, unit* units, norm_terms& share) const {
    double values[4];
    double centre[4];
    features.read(index_t{4} * piece, values);
    GPUML_UNROLL
    for (int i = 0; i < 4; ++i) {
      centre[i] = format.centre != nullptr ? format.centre[4 * piece + i] : 0;
      values[i] -= centre[i];
    }
    store(values, piece, units);
    GPUML_UNROLL
    for (int i = 0; i < 4; ++i) {
      share.norm += values[i] * values[i];
      share.along_centre += centre[i] * (values[i] + centre[i] / 2);
    }
  }

  /// Leaves in `values` what the format holds of them.
  GPUML_INLINE void store(double (&values)[4], int piece, unit* units) const {
#ifdef __CUDA_ARCH__
    if (Policies::uses_slices && format.path == tile_path::halves) return store_halves(values, piece, units);
    if (Policies::uses_slices && format.path == tile_path::slices) return store_slices(values, piece, units);
    if (Policies::uses_slices && format.path == tile_path::half_and_byte)
      return store_half_and_byte(values, piece, units);
#endif
    if (Policies::uses_f32 && format.path == tile_path::f32) {
      float rounded[4];
      for (int i = 0; i < 4; ++i) rounded[i] = static_cast<float>(values[i]);
      // A square that overflows a float must show in the norm.
      for (double& value : values) value = math::abs(value) < 1e17 ? value : infinity();
      put(rounded, units + piece);
    } else {
      put(values, units + index_t{2} * piece);
    }
  }

  /// A plain memcpy would move single bytes on a GPU.
  template <class T>
  GPUML_INLINE static void put(const T (&values)[4], unit* to) {
    unit whole[4 * sizeof(T) / (sizeof(unit))];
    __builtin_memcpy(whole, values, sizeof(values));
    for (const unit& each : whole) *to++ = each;
  }

  GPUML_INLINE static double pack_bits(const row_type& features, index_t first, unit& bytes) {
    const std::uint32_t* words = features.scaled() ? nullptr : features.raw().words();
    bool binary = true;
    GPUML_ROLLED
    for (int word = 0; word < 4; ++word) {
      const index_t start = first + index_t{32} * word;
      std::uint32_t bits = 0;
      if (words != nullptr && start + 32 <= features.size()) {
        bits = words[start / 32];
      } else {
        const index_t last = features.seek(start + 32);
        GPUML_ROLLED
        for (index_t entry = features.seek(start); entry < last; ++entry) {
          const double value = features.value(entry);
          binary &= value == 0 || value == 1;
          if (value == 1) bits |= 1U << (features.column(entry) & 31);
        }
      }
      bytes = {bytes.words[1], bytes.words[2], bytes.words[3], bits};
    }
    return binary ? 0 : not_a_number();
  }

#ifdef __CUDA_ARCH__
  GPUML_DEVICE void store_halves(double (&values)[4], int piece, unit* units) const {
    alignas(8) __half high[4];
    alignas(8) __half low[4];

    for (int i = 0; i < 4; ++i) {
      const auto scaled = static_cast<float>(values[i] * format.scale);
      high[i] = __float2half_rn(scaled);
      low[i] = __float2half_rn(scaled - __half2float(high[i]));
      values[i] = (__half2float(high[i]) + __half2float(low[i])) * step;
    }
    uint2* place = reinterpret_cast<uint2*>(units) + piece / 4 * 8 + piece % 4;
    place[0] = *reinterpret_cast<const uint2*>(high);
    place[4] = *reinterpret_cast<const uint2*>(low);
  }

  /// The half counts 256s, and its byte 4,096s.
  GPUML_DEVICE void store_half_and_byte(double (&values)[4], int piece, unit* units) const {
    alignas(8) __half high[4];
    std::uint32_t rounded = 0;
    std::uint32_t rest = 0;
    for (int i = 0; i < 4; ++i) {
      const bool fits = fabs(values[i] * format.scale) <= half_and_byte_range;
      const int whole = fits ? __double2int_rn(values[i] * format.scale) : 0;
      high[i] = __int2half_rn((whole + 128) >> 8);
      rounded |= static_cast<std::uint32_t>((whole + 2048) >> 12 & 0xff) << 8 * i;
      rest |= static_cast<std::uint32_t>(whole & 0xff) << 8 * i;
      values[i] = fits ? whole * step : not_a_number();
    }
    unit* parts = units + piece / 8 * 8;
    reinterpret_cast<uint2*>(parts)[piece % 8] = *reinterpret_cast<const uint2*>(high);
    reinterpret_cast<std::uint32_t*>(parts + 4)[piece % 8] = rounded;
    reinterpret_cast<std::uint32_t*>(parts + 6)[piece % 8] = rest;
  }

  /// With 128 added to each signed digit, they are the bytes of one unsigned number.
  GPUML_DEVICE void store_slices(double (&values)[4], int piece, unit* units) const {
    const std::uint32_t most = ~0U >> (32 - 8 * format.parts);
    const double bias = most & 0x8080'8080U;

    std::uint32_t digits[4];
    for (int i = 0; i < 4; ++i) {
      const double whole = rint(values[i] * format.scale);
      const bool fits =
          whole >= -bias && whole + bias <= most && fabs(values[i] * format.scale - whole) <= format.slack;
      digits[i] = __double2uint_rn(whole + bias) ^ 0x8080'8080U;
      values[i] = fits ? whole * step : not_a_number();
    }
    std::uint32_t* place = reinterpret_cast<std::uint32_t*>(units) + piece / 8 * 8 * format.parts + piece % 8;
#pragma unroll 1
    for (int byte = format.parts - 1; byte >= 0; --byte, place += 8) {
      const unsigned of_both = 0x40 + 0x11 * byte;
      *place = __byte_perm(__byte_perm(digits[0], digits[1], of_both),
                           __byte_perm(digits[2], digits[3], of_both), 0x5410);
    }
  }
#endif
};

template <class Policies, class Layout = typename Policies::layout, class Launcher>
void pack(const Launcher& launcher, const typename Policies::kernel& kernel, const tile_format& format,
          const row_source& source, const row_count& rows, const tile_operand& packed,
          std::uint8_t* states = nullptr) {
  using body = pack_rows<Policies, Layout>;
  const index_t length = format.path == tile_path::sparse ? 32 : ceil_div(body::pieces_of(format), 2);
  if constexpr (Policies::uses_tiles)
    launcher.for_each_lane_group(rows.launched(), length, body{kernel, format, source, rows, packed, states});
}

}  // namespace gpuml::svm::detail
