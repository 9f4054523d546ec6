// The bytes that the members of a group send each other.
#pragma once

#include <gpuml/core/error.hpp>

#include <cstring>
#include <span>
#include <vector>

namespace gpuml::detail {

/// Arrays of plain values, each with its length and padded to 8 bytes.
class message {
 public:
  /// Returns where the array's elements go, which holds until the next one is added.
  template <class T>
  T* add(index_t count) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= sizeof(index_t));
    words_.push_back(count);
    const index_t first = std::ssize(words_);
    words_.resize(first + words_for<T>(count));
    return reinterpret_cast<T*>(words_.data() + first);
  }

  template <class Range>
  void put(const Range& values) {
    auto* to = add<std::remove_cvref_t<decltype(*values.data())>>(std::ssize(values));
    if (std::ssize(values) > 0) std::memcpy(to, values.data(), values.size() * sizeof(*to));
  }

  template <class T>
  void put_one(const T& value) {
    *add<T>(1) = value;
  }

  [[nodiscard]] std::vector<index_t>& words() { return words_; }
  [[nodiscard]] const std::vector<index_t>& words() const { return words_; }

  template <class T>
  static index_t words_for(index_t count) {
    return ceil_div(count * index_t{sizeof(T)}, sizeof(index_t));
  }

 private:
  std::vector<index_t> words_;
};

inline void require_same_job(bool agrees) {
  require(agrees, "the members of the group were not given the same job: their data or parameters differ");
}

class message_reader {
 public:
  explicit message_reader(const message& source) : rest_(source.words()) {}

  /// `expected` is the length that it must have, if that is known.
  template <class T>
  std::span<const T> take(index_t expected = -1) {
    require_same_job(!rest_.empty() && rest_[0] >= 0 && (expected < 0 || rest_[0] == expected) &&
                     rest_[0] <= (std::ssize(rest_) - 1) * index_t{sizeof(index_t)} / index_t{sizeof(T)});
    const std::span<const T> values{reinterpret_cast<const T*>(rest_.data() + 1),
                                    static_cast<std::size_t>(rest_[0])};
    rest_ = rest_.subspan(1 + message::words_for<T>(rest_[0]));
    return values;
  }

  template <class T>
  T take_one() {
    return take<T>(1)[0];
  }

 private:
  std::span<const index_t> rest_;
};

}  // namespace gpuml::detail
