// The ids of users and items.
#pragma once

#include <gpuml/core/detail/host_array.hpp>
#include <gpuml/core/error.hpp>

#include <limits>
#include <string_view>

namespace gpuml::io {
namespace detail {
class id_editor;
}  // namespace detail

/// Distinct texts, numbered from 0 in the order that they were added.
class id_table {
 public:
  /// How many ids there are.
  [[nodiscard]] int size() const { return static_cast<int>(ends_.size()); }

  /// The id with this number, valid until the next `add`.
  std::string_view operator[](int number) const {
    return {bytes_.data() + start(number), static_cast<std::size_t>(ends_[number] - start(number))};
  }

  /// The id's number, or -1 if it is not there. Ids match only byte for byte.
  [[nodiscard]] int find(std::string_view id) const { return find(id.data(), std::ssize(id)); }

  /// The same, for `length` bytes at `id`.
  [[nodiscard]] GPUML_ALWAYS_INLINE int find(const char* id, index_t length) const {
    if (slots_.size() == 0) return -1;
    const unsigned hash = hash_of(id, length);
    for (index_t place = hash;; ++place) {
      const slot held = slots_[place & (slots_.size() - 1)];
      if (held.number < 0) return -1;
      if (held.hash == hash && ends_[held.number] - start(held.number) == length &&
          (length == 0 || __builtin_memcmp(bytes_.data() + start(held.number), id, length) == 0))
        return held.number;
    }
  }

  /// Returns the id's number, which is new only if the id is.
  int add(std::string_view id) {
    if (const int number = find(id); number >= 0) return number;
    const int number = size();
    gpuml::detail::require(number < std::numeric_limits<int>::max(), "there must be fewer than 2^31 ids");
    if (2 * index_t{number} >= slots_.size()) grow();
    const index_t first = start(number);
    bytes_.resize(first + std::ssize(id));
    id.copy(bytes_.data() + first, id.size());
    ends_.resize(number + 1);
    ends_[number] = bytes_.size();
    insert({hash_of(id.data(), std::ssize(id)), number});
    return number;
  }

 private:
  friend detail::id_editor;

  struct slot {
    unsigned hash;
    int number;
  };

  GPUML_ALWAYS_INLINE static unsigned hash_of(const char* id, index_t length) {
    std::uint64_t hash = 0xcbf2'9ce4'8422'2325ULL;
    for (index_t i = 0; i < length; ++i)
      hash = (hash ^ static_cast<unsigned char>(id[i])) * 0x100'0000'01b3ULL;
    return static_cast<unsigned>((hash ^ hash >> 29U) * 0x9e37'79b9'7f4a'7c15ULL >> 32U);
  }

  [[nodiscard]] GPUML_ALWAYS_INLINE index_t start(int number) const {
    return number == 0 ? 0 : ends_[number - 1];
  }

  GPUML_ALWAYS_INLINE void insert(slot entry) {
    index_t place = entry.hash;
    while (slots_[place & (slots_.size() - 1)].number >= 0) ++place;
    slots_[place & (slots_.size() - 1)] = entry;
  }

  static gpuml::detail::host_array<slot> empty_slots(index_t count) {
    gpuml::detail::host_array<slot> slots{count};
    std::memset(slots.data(), 0xff, count * sizeof(slot));
    return slots;
  }

  void grow() {
    const auto old =
        std::exchange(slots_, empty_slots(gpuml::detail::greater<index_t>(16, 2 * slots_.size())));
    for (index_t i = 0; i < old.size(); ++i) {
      if (old[i].number >= 0) insert(old[i]);
    }
  }

  gpuml::detail::host_array<char> bytes_;
  gpuml::detail::host_array<index_t> ends_;
  gpuml::detail::host_array<slot> slots_;
};

}  // namespace gpuml::io
