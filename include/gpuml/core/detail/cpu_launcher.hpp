// The CPU executor's primitives. Drivers are written once over these and gpu_launcher's, which mirror them.
#pragma once

#include <gpuml/core/cpu.hpp>
#include <gpuml/core/detail/device_properties.hpp>
#include <gpuml/core/detail/hot_loop.hpp>
#include <gpuml/core/detail/thread_group.hpp>

namespace gpuml::detail {

/// Asks for a stream that is independent of the executor's own. What it uses must be ready beforehand.
struct side_stream {};

class cpu_launcher {
 public:
  static constexpr bool is_gpu = false;

  explicit cpu_launcher(thread_pool& threads) : threads_(&threads) {}
  explicit cpu_launcher(const cpu& executor, const void* /*stream*/ = nullptr)
      : cpu_launcher(state_of(executor).threads()) {}

  cpu_launcher(const cpu& executor, side_stream /*tag*/) : cpu_launcher(executor) {}

  [[nodiscard]] thread_pool& threads() const { return *threads_; }

  [[nodiscard]] static device_properties properties() { return {}; }

  /// The tasks that run at once.
  [[nodiscard]] index_t concurrent_blocks() const { return threads_->size(); }

  /// The rows of work that keep every thread busy.
  [[nodiscard]] index_t saturating_rows() const { return index_t{128} * threads_->size(); }

  /// Calls `body(i)` for each i below `count`. `cost` is a rough count of one call's operations.
  template <class Body>
  void for_each(index_t count, const Body& body, index_t cost = 16) const {
    const index_t grain = ceil_div(operations_per_task, greater<index_t>(cost, 1));
    threads_->run(ceil_div(count, grain), [&](index_t task) {
      optimised([&] GPUML_INLINE_LAMBDA() {
        const Body local = body;
        const index_t last = lesser(count, (task + 1) * grain);
        for (index_t i = task * grain; i < last; ++i) local(i);
      });
    });
  }

  /// Calls `body(i, lanes)` for each i below `count`, where the lanes share about `length` elements.
  template <class Body>
  void for_each_lane_group(index_t count, index_t length, const Body& body) const {
    for_each(count, [body] GPUML_INLINE_LAMBDA(index_t i) { body(i, single_thread{}); }, 4 * length + 16);
  }

  /// Calls `body(i, block)` for each i below `count`.
  template <class Body>
  void for_each_block(index_t count, const Body& body) const {
    threads_->run(count, [&](index_t i) {
      vectorised([&] GPUML_INLINE_LAMBDA(auto /*simd*/) { body(i, single_thread{}); });
    });
  }

  /// Copies between the host and the executor, after the queued work, and waits.
  static void copy(void* to, const void* from, std::size_t bytes) {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }

  /// The host's array is in use until a later wait, even if it is pageable: some devices read that directly.
  static void copy_async(void* to, const void* from, std::size_t bytes) { copy(to, from, bytes); }

  static void zero(void* memory, std::size_t bytes) {
    if (bytes > 0) std::memset(memory, 0, bytes);
  }

  /// A point in the stream, which the host can wait for while later work runs.
  struct milestone {
    static void wait() {}
    [[nodiscard]] static bool is_reached() { return true; }
  };

  static void mark(milestone& /*point*/) {}

  static void wait() {}
  [[nodiscard]] static bool is_idle() { return true; }

 private:
  static constexpr index_t operations_per_task = 32768;
  thread_pool* threads_;
};

template <class Executor>
struct launcher_of;

template <>
struct launcher_of<cpu> {
  using type = cpu_launcher;
};

template <class Executor>
using launcher_t = typename launcher_of<Executor>::type;

}  // namespace gpuml::detail
