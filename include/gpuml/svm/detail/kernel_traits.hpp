// Every kernel policy seen one way: a sum of terms over the features, then a function of that sum.
#pragma once

#include <gpuml/svm/kernels.hpp>

namespace gpuml::svm::detail {

using namespace gpuml::detail;

struct product_term {
  template <class T>
  GPUML_INLINE T term(T a, T b) const {
    return a * b;
  }
};

struct squared_difference_term {
  template <class T>
  GPUML_INLINE T term(T a, T b) const {
    return (a - b) * (a - b);
  }
};

template <class Kernel>
inline constexpr bool is_builtin = std::is_same_v<Kernel, any_kernel>;

/// Whether the sum can be had from dot products, and so from tensor cores or bit counts.
template <class Kernel>
inline constexpr bool has_product_form = is_builtin<Kernel> || dot_kernel<Kernel> || distance_kernel<Kernel>;

template <class Kernel>
GPUML_INLINE bool uses_distance(const Kernel& kernel) {
  if constexpr (is_builtin<Kernel>) {
    return kernel.type == kernel_type::rbf;
  } else {
    return distance_kernel<Kernel>;
  }
}

template <class Kernel>
bool is_linear(const Kernel& kernel) {
  if constexpr (is_builtin<Kernel>) {
    return kernel.type == kernel_type::linear || kernel.type == kernel_type::precomputed;
  } else {
    return false;
  }
}

/// The factor by which an error in a squared distance shows in the kernel value, where that is known.
template <class Kernel>
double distance_sensitivity(const Kernel& kernel) {
  if constexpr (is_builtin<Kernel>) {
    return kernel.gamma;
  } else {
    return 1;
  }
}

/// Calls `body` with an object whose `term(a, b)` is the kernel's. Put whole loops inside.
template <class Kernel, class Body>
GPUML_INLINE auto visit_term(const Kernel& kernel, const Body& body) {
  if constexpr (is_builtin<Kernel>) {
    return uses_distance(kernel) ? body(squared_difference_term{}) : body(product_term{});
  } else if constexpr (distance_kernel<Kernel>) {
    return body(squared_difference_term{});
  } else if constexpr (dot_kernel<Kernel>) {
    return body(product_term{});
  } else {
    return body(kernel);
  }
}

template <class Kernel>
GPUML_INLINE double term_of(const Kernel& kernel, double a, double b) {
  return visit_term(kernel, [&] GPUML_INLINE_LAMBDA(const auto& terms) { return terms.term(a, b); });
}

/// What a feature that both rows have adds to the sum, beyond what each row's value adds against a zero.
template <class Kernel>
GPUML_INLINE double overlap_term(const Kernel& kernel, double a, double b) {
  if constexpr (has_product_form<Kernel>) {
    return (uses_distance(kernel) ? -2 * a : a) * b;
  } else {
    return kernel.term(a, b) - kernel.term(a, 0.) - kernel.term(0., b);
  }
}

/// The usual degrees without a loop, so that a tile of them vectorises.
struct low_degree_polynomial : polynomial {
  static constexpr int max_degree = 7;

  template <class T>
  GPUML_INLINE T of_dot(T dot) const {
    const T base = static_cast<T>(gamma) * dot + static_cast<T>(coef0);
    const T square = base * base;
    return select((degree & 1) != 0, base, T{1}) * select((degree & 2) != 0, square, T{1}) *
           select((degree & 4) != 0, square * square, T{1});
  }
};

template <class Kernel, class T>
GPUML_INLINE void apply_policy(const Kernel kernel, T* sums, int count) {
  GPUML_UNROLL
  for (int i = 0; i < count; ++i) {
    if constexpr (distance_kernel<Kernel>) {
      sums[i] = kernel.of_squared_distance(select(sums[i] < 0, T{0}, sums[i]));
    } else if constexpr (dot_kernel<Kernel>) {
      sums[i] = kernel.of_dot(sums[i]);
    } else {
      sums[i] = kernel.of_sum(sums[i]);
    }
  }
}

/// A sigmoid, or a polynomial of high degree.
template <class T>
GPUML_INLINE void apply_long_kernel(const any_kernel& kernel, T* sums, int count) {
  if (kernel.type == kernel_type::sigmoid)
    return apply_policy(sigmoid{kernel.gamma, kernel.coef0}, sums, count);
  apply_policy(polynomial{kernel.degree, kernel.gamma, kernel.coef0}, sums, count);
}

#ifdef __CUDA_ARCH__
/// A GPU's tiles are fully unrolled, so they call the long kernels, for a few sums at a time.
template <class T>
struct sum_run {
  static constexpr int size = 32 / sizeof(T);
  T sums[size];

  __device__ __noinline__ static sum_run finished(any_kernel kernel, sum_run run) {
    apply_long_kernel(kernel, run.sums, size);
    return run;
  }

  GPUML_DEVICE static void finish_all(const any_kernel& kernel, T* sums, int count) {
#pragma unroll
    for (int first = 0; first < count; first += size) {
      sum_run run;
#pragma unroll
      for (int i = 0; i < size; ++i) run.sums[i] = first + i < count ? sums[first + i] : 0;
      run = finished(kernel, run);
#pragma unroll
      for (int i = 0; i < size; ++i) {
        if (first + i < count) sums[first + i] = run.sums[i];
      }
    }
  }
};
#endif

/// As `apply_kernel`, for callers that have a way of their own for the built-in RBF.
template <class Kernel, class T>
GPUML_INLINE void apply_unless_rbf(const Kernel& kernel, T* sums, int count) {
  if constexpr (!is_builtin<Kernel>) {
    apply_policy(kernel, sums, count);
  } else if (kernel.type == kernel_type::polynomial && kernel.degree <= low_degree_polynomial::max_degree) {
    apply_policy(low_degree_polynomial{{kernel.degree, kernel.gamma, kernel.coef0}}, sums, count);
  } else if (kernel.type == kernel_type::polynomial || kernel.type == kernel_type::sigmoid) {
#ifdef __CUDA_ARCH__
    sum_run<T>::finish_all(kernel, sums, count);
#else
    apply_long_kernel(kernel, sums, count);
#endif
  }
}

/// Turns `count` sums into kernel values, in place, choosing the kernel once.
template <class Kernel, class T>
GPUML_INLINE void apply_kernel(const Kernel& kernel, T* sums, int count) {
  if constexpr (is_builtin<Kernel>) {
    if (kernel.type == kernel_type::rbf) return apply_policy(rbf{kernel.gamma}, sums, count);
  }
  apply_unless_rbf(kernel, sums, count);
}

template <class Kernel>
GPUML_INLINE double kernel_value(const Kernel& kernel, double sum) {
  apply_kernel(kernel, &sum, 1);
  return sum;
}

}  // namespace gpuml::svm::detail
