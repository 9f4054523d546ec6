// A unique pointer. Each type of std::unique_ptr brings some sixty functions, which every user's file would
// compile: together, a tenth of the scorer's build time.
#pragma once

#include <cstddef>
#include <utility>

namespace gpuml::detail {

template <class T, class Release>
class owner {
 public:
  owner() = default;
  explicit owner(T* pointer, Release release = {}) noexcept
      : pointer_(pointer), release_(std::move(release)) {}
  owner(owner&& other) noexcept : pointer_(other.pointer_), release_(std::move(other.release_)) {
    other.pointer_ = nullptr;
  }
  owner& operator=(owner&& other) noexcept {
    if (this == &other) return *this;
    if (pointer_ != nullptr) release_(pointer_);
    pointer_ = other.pointer_;
    release_ = std::move(other.release_);
    other.pointer_ = nullptr;
    return *this;
  }
  ~owner() {
    if (pointer_ != nullptr) release_(pointer_);
  }

  explicit operator bool() const { return pointer_ != nullptr; }
  [[nodiscard]] T* get() const { return pointer_; }
  T* operator->() const { return pointer_; }
  auto& operator*() const { return *pointer_; }
  [[nodiscard]] const Release& releaser() const { return release_; }

 private:
  T* pointer_ = nullptr;
  Release release_{};
};

template <class T>
struct delete_array {
  void operator()(const T* first) const noexcept { delete[] first; }
};

template <class T>
using owned_array = owner<T, delete_array<T>>;

template <class T>
owned_array<T> make_uninitialised(std::size_t size) {
  return owned_array<T>{new T[size]};
}

}  // namespace gpuml::detail
