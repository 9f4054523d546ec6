// The three policies of a call, checked, and the tile paths that they leave.
#pragma once

#include <gpuml/core/detail/policy_checks.hpp>
#include <gpuml/svm/detail/kernel_traits.hpp>

namespace gpuml::svm::detail {

enum class tile_path : std::uint8_t {
  bits,           ///< 0/1 features, counted; values come from a table of doubles
  sparse,         ///< an inverted index of the vectors, in double
  halves,         ///< tensor cores: three products of f16 halves
  half_and_byte,  ///< tensor cores: fixed-point numbers, as an f16 product and two of bytes to correct it
  slices,         ///< tensor cores: exact products of the bytes of fixed-point numbers
  tensor_f64,     ///< tensor cores: doubles
  f32,            ///< term by term
  f64,            ///< term by term
};

/// A wrong kernel gets one message and is then replaced, so that no other errors follow.
template <class Kernel>
constexpr auto sound_kernel() {
  if constexpr (kernel_policy<Kernel>) {
    return std::type_identity<Kernel>{};
  } else {
    if constexpr (!std::is_trivially_copyable_v<Kernel>) {
      static_assert(kernel_policy<Kernel>, "gpuml: a kernel_policy must be trivially copyable");
    } else if constexpr (
        requires(const Kernel& k) { k.term(0., 0.); } && !requires(const Kernel& k) { k.of_sum(0.); }) {
      static_assert(kernel_policy<Kernel>, "gpuml: this kernel_policy has term, but lacks T of_sum(T) const");
    } else if constexpr (
        requires(const Kernel& k) { k.of_sum(0.); } && !requires(const Kernel& k) { k.term(0., 0.); }) {
      static_assert(kernel_policy<Kernel>,
                    "gpuml: this kernel_policy has of_sum, but lacks T term(T, T) const");
    } else {
      static_assert(kernel_policy<Kernel>,
                    "gpuml: a kernel_policy needs T of_dot(T) const, T of_squared_distance(T) const, or T "
                    "term(T, T) const "
                    "and T of_sum(T) const, for T of float and double");
    }
    return std::type_identity<any_kernel>{};
  }
}

template <class Kernel>
using checked_kernel = typename decltype(sound_kernel<Kernel>())::type;

template <class Kernel>
checked_kernel<Kernel> if_sound([[maybe_unused]] const Kernel& kernel) {
  if constexpr (kernel_policy<Kernel>) {
    return kernel;
  } else {
    return {};
  }
}

/// The kernel of a trained model. It asserts nothing, since overloads that lose are substituted too.
template <class Kernel>
using trained_kernel = std::conditional_t<kernel_policy<Kernel>, stored_kernel<Kernel>, any_kernel>;

/// The type that a call with named policies compiles for: a built-in kernel as itself.
template <class Kernel>
using named_kernel = std::conditional_t<one_of<Kernel, linear, polynomial, rbf, sigmoid, precomputed>, Kernel,
                                        stored_kernel<Kernel>>;

/// `Scores` is for the scorer, whose vectors are a model's and not its rows.
template <class Kernel = any_kernel, class Precision = policy::any_precision,
          class Layout = policy::any_layout, bool Scores = false>
struct policies {
  using kernel = Kernel;
  using precision = Precision;
  using layout = Layout;
  using traits = kernel_traits<Kernel>;

  static constexpr bool may_be_rbf = traits::may_be(kernel_type::rbf);
  static constexpr bool may_be_other_than_rbf = traits::may_differ_from(kernel_type::rbf);
  static constexpr bool may_be_precomputed = traits::may_be(kernel_type::precomputed);
  static constexpr bool may_be_linear = traits::may_be(kernel_type::linear) || may_be_precomputed;

  /// A precomputed kernel is looked up, and a linear model is scored by its weight vectors.
  static constexpr bool uses_tiles = traits::may_differ_from(kernel_type::precomputed) &&
                                     (!Scores || traits::may_differ_from(kernel_type::linear));

  static constexpr bool uses_bits =
      uses_tiles && traits::has_product_form && (facts_of<Layout>.csr || facts_of<Layout>.bits);
  static constexpr bool uses_sparse = uses_tiles && facts_of<Layout>.csr;
  static constexpr bool uses_reals = uses_tiles && (!uses_bits || facts_of<Layout>.csr);
  static constexpr bool uses_f64 = uses_reals || (uses_tiles && Scores);
  static constexpr bool uses_f32 = uses_reals && !std::same_as<Precision, policy::f64>;
  static constexpr bool uses_tensor_f64 = uses_reals && traits::has_product_form;
  static constexpr bool uses_slices = uses_f32 && traits::has_product_form;  ///< And halves.
};

}  // namespace gpuml::svm::detail
