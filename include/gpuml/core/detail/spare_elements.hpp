// Sizes a large vector while its content is still being read.
#pragma once

#include <gpuml/core/detail/host_array.hpp>
#include <gpuml/core/detail/thread_pool.hpp>
#include <gpuml/core/matrix.hpp>

#include <tuple>

namespace gpuml::detail {

/// A dense matrix's elements, which other threads size ahead of need: one writes the zeros, and a few more
/// take the page faults before it.
class spare_elements {
 public:
  /// Later estimates may be lower, but not higher.
  spare_elements(element_type type, index_t estimate, int threads)
      : estimate_(estimate), threads_(lesser(threads, 5)) {
    thread_ = std::thread{[this, type, estimate] {
      try {
        type == element_type::f64 ? grow(doubles_, estimate) : grow(floats_, estimate);
      } catch (const std::exception&) {
        return;  // the taker will try again, and can throw
      }
    }};
  }

  spare_elements(const spare_elements&) = delete;
  spare_elements& operator=(const spare_elements&) = delete;
  ~spare_elements() { finish(0); }

  void expect(index_t estimate) { estimate_ = estimate; }

  /// Leaves `values` empty unless there is room for `count`.
  template <class T>
  void give(std::vector<T>& values, index_t count) {
    finish(count);
    if constexpr (std::is_floating_point_v<T>) {
      std::vector<T>& own = std::get<std::vector<T>&>(std::tie(floats_, doubles_));
      if (static_cast<index_t>(own.capacity()) < count) return;
      release_pages(own.data() + count, (own.capacity() - count) * sizeof(T));
      values.swap(own);
    }
  }

 private:
  template <class T>
  void grow(std::vector<T>& values, index_t most) {
    constexpr index_t piece = 2_MiB / sizeof(T);
    reserve_large(values, most);
    thread_pool{threads_}.run(1 + most / piece, [&, first = values.data()](index_t task) {
      if (task > 0 && task * piece <= estimate_) populate_pages(first + (task - 1) * piece, 2_MiB);
      while (task == 0 && std::ssize(values) < lesser(most, estimate_.load()))
        values.resize(lesser(most, std::ssize(values) + piece));
    });
  }

  void finish(index_t count) {
    expect(count);
    if (thread_.joinable()) thread_.join();
  }

  std::vector<float> floats_;
  std::vector<double> doubles_;
  std::atomic<index_t> estimate_;
  int threads_;
  std::thread thread_;
};

}  // namespace gpuml::detail
