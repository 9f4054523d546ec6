// How events fade with their age, in seconds, for a half-life in days.
#pragma once

#include <gpuml/cf/lists.hpp>
#include <gpuml/core/detail/portable_math.hpp>

namespace gpuml::cf::detail {

/// It stops short of 0, so that old items keep an order.
GPUML_INLINE double decay(double age, double half_life) {
  return portable_exp(-lesser(greater(age, 0.) / (86400 * half_life), 900.) * 0.6931471805599453);
}

/// A taste lasts longer than a fashion.
GPUML_INLINE double history_decay(double age, double half_life) { return decay(age, 10 * half_life); }

}  // namespace gpuml::cf::detail
