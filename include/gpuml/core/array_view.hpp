// Non-owning one-dimensional views, of host or device memory.
#pragma once

#include <gpuml/core/config.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace gpuml {

enum class element_type : std::uint8_t { f32, f64, i32, i64, u32 };

namespace detail {

/// Unwraps Thrust's pointers without including Thrust.
template <class Pointer>
auto* raw_pointer(Pointer pointer) {
  if constexpr (std::is_pointer_v<Pointer>) {
    return pointer;
  } else {
    return pointer.get();
  }
}

template <class Range>
concept contiguous = requires(Range& range) {
  range.data();
  range.size();
};

template <class Range>
using element_of = std::remove_pointer_t<decltype(raw_pointer(std::declval<Range&>().data()))>;

/// Whether the type alone shows device memory: such pointers dereference to a proxy.
template <class Range>
inline constexpr bool device_range = !std::is_reference_v<decltype(*std::declval<Range&>().data())>;

template <class T, class... Candidates>
concept one_of = (std::same_as<std::remove_cv_t<T>, Candidates> || ...);

template <class T>
inline constexpr element_type element_type_of = one_of<T, float>    ? element_type::f32
                                                : one_of<T, double> ? element_type::f64
                                                : sizeof(T) == 8    ? element_type::i64
                                                : one_of<T, int>    ? element_type::i32
                                                                    : element_type::u32;

GPUML_INLINE constexpr index_t size_of(element_type type) {
  return type == element_type::f64 || type == element_type::i64 ? 8 : 4;
}

}  // namespace detail

/// A run of `T`. Converts from standard and Thrust vectors, arrays and spans.
template <class T>
class array_view {
 public:
  array_view() = default;
  array_view(T* data, index_t size) : data_(data), size_(size) {}

  template <detail::contiguous Range>
    requires std::convertible_to<detail::element_of<Range> (*)[], T (*)[]>
  array_view(Range&& range)
      : data_(detail::raw_pointer(range.data())), size_(static_cast<index_t>(range.size())) {}

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] index_t size() const { return size_; }

 private:
  T* data_ = nullptr;
  index_t size_ = 0;
};

/// Labels or targets: a run of `float`, `double` or `int`.
struct label_view {
  const void* data = nullptr;
  index_t size = 0;
  element_type type = element_type::f64;
  bool device_only = false;  ///< Known, from the container's type, to be out of the host's reach.

  label_view() = default;

  template <detail::one_of<float, double, int> T>
  label_view(const T* first, index_t count) : data(first), size(count), type(detail::element_type_of<T>) {}

  template <detail::contiguous Range>
    requires detail::one_of<detail::element_of<const Range>, float, double, int>
  label_view(const Range& range)
      : label_view(detail::raw_pointer(range.data()), static_cast<index_t>(range.size())) {
    device_only = detail::device_range<const Range>;
  }
};

/// Where results go: a run of `float`, `double` or `int`. A default-constructed view asks for nothing.
struct output_view {
  void* data = nullptr;
  index_t size = 0;
  element_type type = element_type::f64;
  bool wanted = false;
  bool device_only = false;  ///< Known, from the container's type, to be out of the host's reach.

  output_view() = default;

  template <detail::one_of<float, double, int> T>
  output_view(T* first, index_t count)
      : data(first), size(count), type(detail::element_type_of<T>), wanted(true) {}

  template <detail::contiguous Range>
    requires detail::one_of<detail::element_of<Range>, float, double, int>
  output_view(Range&& range)
      : output_view(detail::raw_pointer(range.data()), static_cast<index_t>(range.size())) {
    device_only = detail::device_range<Range>;
  }
};

}  // namespace gpuml
