// An executor's memory: the one place where its allocations are counted against the budget.
#pragma once

#include <gpuml/core/error.hpp>

#include <mutex>

namespace gpuml {

/// An executor's allocations, in bytes.
struct memory_usage {
  std::size_t budget = 0;
  std::size_t current = 0;
  std::size_t peak = 0;
};

namespace detail {

inline constexpr index_t allocation_alignment = 256;

/// What `count` elements cost against the budget.
template <class T = std::byte>
constexpr std::size_t footprint(index_t count) {
  return round_up(count * static_cast<index_t>(sizeof(T)), allocation_alignment);
}

class memory {
 public:
  explicit memory(std::size_t budget) : usage_{.budget = budget} {}
  memory(const memory&) = delete;
  memory& operator=(const memory&) = delete;
  virtual ~memory() = default;

  [[nodiscard]] memory_usage usage() const {
    const std::scoped_lock lock{mutex_};
    return usage_;
  }

  [[nodiscard]] std::size_t available() const {
    const memory_usage now = usage();
    return now.budget - now.current;
  }

  /// Throws unless `bytes` more would fit. Jobs call it first, so that the error names their whole need.
  void require_room(std::size_t bytes) const { require_room(usage(), bytes); }

  void* allocate(std::size_t bytes) {
    {
      const std::scoped_lock lock{mutex_};
      require_room(usage_, bytes);
      usage_.current += bytes;
      usage_.peak = greater(usage_.peak, usage_.current);
    }
    try {
      return acquire(bytes);
    } catch (...) {
      refund(bytes);
      throw;
    }
  }

  void deallocate(void* pointer, std::size_t bytes) noexcept {
    release(pointer, bytes);
    refund(bytes);
  }

  /// Copies between the host and this memory, in order with the executor's work, and waits.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;

 private:
  virtual void* acquire(std::size_t bytes) = 0;
  virtual void release(void* pointer, std::size_t bytes) noexcept = 0;

  static void require_room(const memory_usage& now, std::size_t bytes) {
    if (bytes > now.budget - now.current) throw budget_error{now.budget, now.current + bytes};
  }

  void refund(std::size_t bytes) noexcept {
    const std::scoped_lock lock{mutex_};
    usage_.current -= bytes;
  }

  mutable std::mutex mutex_;
  memory_usage usage_;
};

/// Lays several arrays out in one allocation. With no base it only measures them.
class arena {
 public:
  explicit arena(std::byte* base = nullptr) : base_(base) {}

  template <class T>
  T* take(index_t count) {
    std::byte* start = base_ == nullptr ? nullptr : base_ + used_;
    used_ += footprint<T>(count);
    return reinterpret_cast<T*>(start);
  }

  [[nodiscard]] std::size_t used() const { return used_; }

 private:
  std::byte* base_;
  std::size_t used_ = 0;
};

/// The bytes that `lay_out(arena&)` takes.
template <class LayOut>
std::size_t measured(const LayOut& lay_out) {
  arena space;
  lay_out(space);
  return space.used();
}

/// Lets the library reach the state behind an executor's handle.
struct access {
  template <class Handle>
  static auto& state(Handle& handle) {
    return handle.state_;
  }
};

template <class Executor>
auto& state_of(const Executor& executor) {
  return *access::state(executor);
}

}  // namespace detail
}  // namespace gpuml
