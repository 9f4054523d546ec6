// The arithmetics for dense rows, from rough and quick to exact: what each costs on a card, and its error.
#pragma once

#include <gpuml/core/detail/device_properties.hpp>
#include <gpuml/core/precision.hpp>
#include <gpuml/svm/detail/tiles/row_statistics.hpp>

namespace gpuml::svm::detail {

/// Code for the others runs only on cards whose double is fast, so it leaves the float pairs out.
constexpr bool may_have_slow_double(int architecture) { return architecture != 90 && architecture != 100; }

/// The standard deviation of a format's errors, taking its roundings as independent.
struct rounding_model {
  double of_sum = 0;        ///< In the kernel's sum,
  double per_distance = 0;  ///< and beside that, for each unit of the pair's distance.
  double of_value = 0;      ///< Relative, from the kernel's function and the weighted sum.
  double of_twins = 0;      ///< In the sum of two equal rows, whose dropped products can be squares.
};

struct rung {
  tile_format format;
  double cost;  ///< A multiprocessor's cycles for a kernel value.
  rounding_model error;

  /// Rows off the grid need another rung.
  [[nodiscard]] bool needs_grid() const { return format.path == tile_path::slices && format.parts == 1; }
};

template <class Policies>
class ladder {
  using job_kernel = typename Policies::kernel;

 public:
  ladder(const device_properties& card, const job_kernel& kernel, const data_extent& extent)
      : card_(card),
        kernel_(kernel),
        extent_(extent),
        is_distance_(uses_distance(kernel)),
        // Code for an older card has no use for a newer one's double.
        slow_double_(card.floats_per_double > 4 || card.architecture == 75 || card.architecture == 86 ||
                     card.architecture == 89),
        radius_(std::sqrt(extent.squared_norm) + (is_distance_ ? 0 : extent.centre_norm)) {}

  /// Every rung that the precision allows, cheapest first. Of two that cost the same, the one with more
  /// room for rows beyond the data comes first.
  [[nodiscard]] std::vector<rung> rungs(precision accuracy) const {
    std::vector<rung> all;
    const auto add = [&](const rung& next) {
      auto place = all.begin();
      while (place != all.end() && place->cost <= next.cost) ++place;
      all.insert(place, next);
    };
    add(doubles());
    const bool tensor = card_.tensor_cores && Policies::uses_tensor_f64;
    if (tensor && !slow_double_ && extent_.reach < 1e100) add(tensor_doubles());
    const bool fits_float = extent_.reach < 1e15 && extent_.reach > 1e-15 && radius_ < 1e15;
    if (!Policies::uses_f32 || accuracy == precision::f64 || !fits_float) return all;
    add(floats());
    if (!tensor || extent_.features > tuning::sliced_features) return all;
    add(halves());
    for (const double headroom : tuning::headrooms) add(half_and_byte(headroom));
    const bool on_grid = extent_.grid.slack < 0.5;
    if (on_grid || accuracy == precision::fast) add(slices(1, 1, epilogue_type::floats));
    if (on_grid) add(slices(1, 1, accurate_epilogue()));
    for (int count = 2; count <= 4; ++count) {
      for (const double headroom : tuning::headrooms)
        add(slices(count, headroom, count == 2 ? epilogue_type::floats : accurate_epilogue()));
    }
    return all;
  }

  /// The error of any one kernel value, relative to the largest that there can be.
  [[nodiscard]] double value_error(const rounding_model& error) const {
    const double of_sum = error.of_sum + error.of_twins / 4;  // the twins' is a bound, not a deviation
    if (!is_distance_) {
      const double growth = kernel_traits<job_kernel>::float_error(kernel_) / float_rounding;
      return error.of_value + (radius_ > 0 ? growth * of_sum / (radius_ * radius_) / 4 : 0);
    }
    const steepness steep = kernel_traits<job_kernel>::steepness_of(kernel_);
    return error.of_value + steep.per_squared_distance * of_sum +
           std::sqrt(steep.squared_per_distance) * error.per_distance / 2;
  }

 private:
  static constexpr double float_rounding = 4e-8;
  static constexpr double double_rounding = 1e-16;

  // The costs are fitted to sweep/score. Tensor cores differ less between cards, relative to float, than
  // double does.

  [[nodiscard]] double double_rate() const {
    return 128. / (slow_double_ ? greater(card_.floats_per_double, 32) : 2);
  }

  /// The epilogue overlaps the products, so the smaller of the two adds little.
  [[nodiscard]] static double tensor_cost(const tile_format& format, int byte_products, double epilogue) {
    return std::hypot(static_cast<double>(byte_products * format.width()) / 3000, epilogue);
  }

  [[nodiscard]] epilogue_type accurate_epilogue() const {
    const bool pairs = slow_double_ && may_have_slow_double(card_.architecture) &&
                       Policies::traits::type_of(kernel_) == kernel_type::rbf;
    return pairs ? epilogue_type::float_pairs : epilogue_type::doubles;
  }

  [[nodiscard]] tile_format format_of(tile_path path, int slices = 1) const {
    tile_format format = format_for(path, extent_.features, slices);
    if (is_distance_ || format.is_split()) format.centre = extent_.centres;
    // The error of a dot product grows with the row, where that of a distance is damped.
    if (!is_distance_ && format.is_rounded()) format.norm_limit = 4 * radius_ * radius_;
    return format;
  }

  [[nodiscard]] double float_value_error() const {
    return is_distance_ ? 1e-7 : kernel_traits<job_kernel>::float_error(kernel_) / 2;
  }

  [[nodiscard]] rounding_model term_by_term(double rounding, double of_value) const {
    return is_distance_ ? rounding_model{0, rounding * radius_, of_value}
                        : rounding_model{rounding * radius_ * radius_, 0, of_value};
  }

  [[nodiscard]] rung doubles() const {
    const tile_format format = format_for(tile_path::f64, extent_.features);
    return {format, static_cast<double>(3 * format.width() + 30) / double_rate(),
            term_by_term(double_rounding, double_rounding)};
  }

  [[nodiscard]] rung floats() const {
    const tile_format format = format_of(tile_path::f32);
    return {format, static_cast<double>(3 * format.width() + 24) / 128,
            term_by_term(float_rounding, float_value_error())};
  }

  [[nodiscard]] rung tensor_doubles() const {
    const tile_format format = format_of(tile_path::tensor_f64);
    return {format,
            static_cast<double>(format.width()) / 110 + 0.35,
            {double_rounding * radius_ * radius_, 0, 3 * double_rounding}};
  }

  [[nodiscard]] rung halves() const {
    tile_format format = format_of(tile_path::halves);
    // Near 2^9, rows may be a hundred times larger, and low halves a million times smaller stay normal.
    format.scale = std::ldexp(1., 9 - std::ilogb(extent_.reach));
    return {format, tensor_cost(format, 6, 0.12), {truncation(format), 0, float_value_error()}};
  }

  /// Tensor cores truncate as they add floats, so the error grows with each step of halves.
  [[nodiscard]] double truncation(const tile_format& format) const {
    return (1 + static_cast<double>(format.width()) / 16) * float_rounding * radius_ * radius_;
  }

  /// Both rows are rounded to steps, and the products that are dropped have a standard deviation in the sum.
  [[nodiscard]] rounding_model fixed_point(const tile_format& format, double dropped) const {
    const double rounding = format.slack / format.scale * std::sqrt(2. / 3);
    return is_distance_ ? rounding_model{2 * dropped, 2 * rounding}
                        : rounding_model{dropped + rounding * radius_};
  }

  /// Twenty bits, for two thirds of the halves' products. It takes a headroom as slices do.
  [[nodiscard]] rung half_and_byte(double headroom) const {
    tile_format format = format_of(tile_path::half_and_byte);
    format.scale = half_and_byte_range / (headroom * extent_.reach);
    // Each of a feature's two corrections lacks a byte times what rounding to 4,096s has left.
    const double square = 256. * 4096 / 12 / (format.scale * format.scale);
    const auto features = static_cast<double>(extent_.features);
    rounding_model error = fixed_point(format, std::sqrt(2 * features) * square);
    error.of_sum += truncation(format);
    error.of_value = float_value_error();
    error.of_twins = (is_distance_ ? 2 : 1) * features * square / 16;
    return {format, tensor_cost(format, 4, 0.17), error};
  }

  /// Rows may reach `headroom` times as far from the centre as the data does.
  [[nodiscard]] rung slices(int count, double headroom, epilogue_type epilogue) const {
    tile_format format = format_of(tile_path::slices, count);
    format.epilogue = epilogue;
    if (count == 1) {
      format.centre += format.centre != nullptr ? centre_length(extent_.features) : 0;
      format.scale = extent_.grid.scale;
      format.slack = extent_.grid.slack;
      format.norm_limit = infinity();
    } else {
      format.scale = std::ldexp(127., 8 * (count - 1)) / (headroom * extent_.reach);
    }
    if (count > 2) {
      // The second level's sums must fit an int, with room for the carries into them.
      const double longest = std::ldexp(1.1, 8 * count + 3);
      format.scale = lesser(format.scale, longest / (headroom * std::sqrt(extent_.squared_norm)));
      format.norm_limit = lesser(format.norm_limit, longest * longest / (format.scale * format.scale));
    }

    // Each dropped product is of two bytes whose variance is 256^2 / 12.
    const double step = 1 / format.scale;
    const double square = std::ldexp(1. / 12, 8 * count) * step * step;
    // Three slices also lose the last byte of their sum, which is like 12 more of them.
    const double dropped =
        std::sqrt(static_cast<double>(extent_.features * (count - 1) + (count == 3 ? 12 : 0))) * square;
    rounding_model error = fixed_point(format, dropped);
    if (count % 2 == 0)
      error.of_twins = (is_distance_ ? 2 : 1) * static_cast<double>(extent_.features) * square;

    // For each epilogue. One slice is not centred, so all of its rows may be as long as the longest.
    const auto place = static_cast<int>(epilogue);
    const double sum_roundings[] = {(count == 1 ? 2 : 1) * float_rounding, 1e-14, double_rounding};
    const double value_errors[] = {float_value_error(), 3e-9, 8e-10};
    const double costs[] = {0.12 + 0.035 * count, 0.6, 19 / double_rate()};
    error.of_sum += sum_roundings[place] * radius_ * radius_;
    error.of_value = value_errors[place];
    return {format, tensor_cost(format, count * (count + 1) / 2, costs[place]), error};
  }

  device_properties card_;
  job_kernel kernel_;
  data_extent extent_;
  bool is_distance_;
  bool slow_double_;
  double radius_;  ///< The largest norm of what is multiplied.
};

}  // namespace gpuml::svm::detail
