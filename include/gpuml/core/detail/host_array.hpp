// A large host array that starts uninitialised, so that its pages are first touched by the threads that fill
// it.
#pragma once

#include <gpuml/core/config.hpp>

#include <sys/mman.h>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>
#include <vector>

namespace gpuml::detail {

/// A kernel that lacks the advice ignores it. It takes in the pages at both ends, since advice for part of a
/// mapping splits that, and then `realloc` has to copy.
inline void advise_pages(void* memory, std::size_t bytes, int advice) {
  const std::size_t before = reinterpret_cast<std::uintptr_t>(memory) % 4_KiB;
  ::madvise(static_cast<std::byte*>(memory) - before, before + bytes, advice);
}

/// Faults on small pages can cost more than the work that fills them.
inline void prefer_huge_pages(void* memory, std::size_t bytes) {
  if (bytes >= 3_MiB) advise_pages(memory, bytes, MADV_HUGEPAGE);
}

inline void populate_pages(void* memory, std::size_t bytes) {
  constexpr int populate_write = 23;  // older C libraries have no name for it
  advise_pages(memory, bytes, populate_write);
}

/// Gives back the whole pages of some memory, whose content is lost.
inline void release_pages(void* memory, std::size_t bytes) {
  constexpr std::size_t page = 64_KiB;  // the largest that there is
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(memory) % page;
  if (bytes > before)
    ::madvise(static_cast<std::byte*>(memory) + before, (bytes - before) / page * page, MADV_DONTNEED);
}

template <class T>
void reserve_large(std::vector<T>& values, index_t count) {
  values.reserve(count);
  prefer_huge_pages(values.data(), count * sizeof(T));
}

template <class T>
void resize_large(std::vector<T>& values, index_t count) {
  reserve_large(values, count);
  values.resize(count);
}

template <class T>
class host_array {
 public:
  host_array() = default;
  explicit host_array(index_t size) { resize(size); }
  host_array(const T* values, index_t size) : host_array(size) {
    if (size > 0) std::memcpy(data_, values, size * sizeof(T));
  }
  host_array(const host_array& other) : host_array(other.data_, other.size_) {}
  host_array(host_array&& other) noexcept { swap(other); }
  host_array& operator=(host_array other) noexcept {
    swap(other);
    return *this;
  }
  ~host_array() { std::free(data_); }

  [[nodiscard]] GPUML_ALWAYS_INLINE T* data() { return data_; }
  [[nodiscard]] GPUML_ALWAYS_INLINE const T* data() const { return data_; }
  [[nodiscard]] GPUML_ALWAYS_INLINE index_t size() const { return size_; }
  GPUML_ALWAYS_INLINE T& operator[](index_t i) { return data_[i]; }
  GPUML_ALWAYS_INLINE const T& operator[](index_t i) const { return data_[i]; }

  void reserve(index_t capacity) {
    if (capacity <= capacity_) return;
    void* larger = std::realloc(data_, capacity * sizeof(T));
    if (larger == nullptr) throw std::bad_alloc{};
    data_ = static_cast<T*>(larger);
    capacity_ = capacity;
    prefer_huge_pages(data_, capacity * sizeof(T));
  }

  void resize(index_t size) {
    if (size > capacity_) reserve(greater(size, capacity_ + capacity_ / 2));
    size_ = size;
  }

 private:
  void swap(host_array& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  T* data_ = nullptr;
  index_t size_ = 0;
  index_t capacity_ = 0;
};

}  // namespace gpuml::detail
