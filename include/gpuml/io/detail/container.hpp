// The binary container of forest and recommender models. docs/files.md gives its layout.
#pragma once

#include <gpuml/core/detail/hot_loop.hpp>
#include <gpuml/io/output_file.hpp>

#include <bit>
#include <cstring>
#include <vector>

namespace gpuml::io::detail {

static_assert(std::endian::native == std::endian::little, "gpuml: model files are little-endian");

/// The high bit and the line ends show when a file has been treated as text.
inline constexpr std::string_view container_magic = "\x89gpuml\r\n";

/// What a container holds, and the newest version of that format.
struct container_kind {
  std::string_view tag;  ///< Four characters.
  const char* name;
  std::uint32_t version;
};

/// Every step is one-to-one, so a change within any one word always shows.
class checksum {
 public:
  /// A last part of a word counts as padded with zeros.
  void add(const void* data, std::size_t bytes) {
    state_ = optimised([state = state_, at = static_cast<const char*>(data), bytes] GPUML_INLINE_LAMBDA() {
      std::uint64_t sum = state;
      for (std::size_t done = 0; done < bytes; done += 8) {
        std::uint64_t word = 0;
        if (bytes - done >= 8) {
          __builtin_memcpy(&word, at + done, 8);
        } else {
          __builtin_memcpy(&word, at + done, bytes - done);
        }
        sum = (sum ^ word) * 0x9e37'79b9'7f4a'7c15ULL;
        sum ^= sum >> 32U;
      }
      return sum;
    });
  }

  [[nodiscard]] std::uint64_t value() const { return state_; }

 private:
  std::uint64_t state_ = 0;
};

class container_writer {
 public:
  container_writer(const std::string& path, const container_kind& kind) : file_(path) {
    std::string header = concat(container_magic, kind.tag);
    header.append(reinterpret_cast<const char*>(&kind.version), sizeof(kind.version));
    write(header.data(), header.size());
  }

  template <class T>
    requires(sizeof(T) == 8)
  void number(T value) {
    write(&value, sizeof(T));
  }

  /// The elements must have no padding.
  template <class Range>
  void array(const Range& values) {
    number(std::ssize(values));
    write(values.data(), values.size() * sizeof(*values.data()));
  }

  void texts(const std::vector<std::string>& values) {
    std::vector<index_t> ends;
    ends.reserve(values.size());
    std::string joined;
    for (const std::string& value : values) ends.push_back(std::ssize(joined += value));
    array(ends);
    array(joined);
  }

  void commit() {
    number(sum_.value());
    file_.commit();
  }

 private:
  void write(const void* data, std::size_t bytes) {
    sum_.add(data, bytes);
    file_.write({static_cast<const char*>(data), bytes});
    file_.write({"\0\0\0\0\0\0\0", (8 - bytes % 8) % 8});
  }

  output_file file_;
  checksum sum_;
};

/// Checks the whole file when it opens it, and every size against the file before it allocates.
class container_reader {
 public:
  container_reader(const std::string& path, const container_kind& kind) : path_(path) {
    load();
    if (!rest_.starts_with(container_magic.substr(0, rest_.size())) || rest_.empty())
      throw parse_error{
          path, concat("this is not a gpuml ", kind.name, rest_.empty() ? ": the file is empty" : "")};
    expect(rest_.size() >= header_bytes + 8 && rest_.size() % 8 == 0,
           "it is cut short, or its length has changed");
    if (rest_.substr(container_magic.size(), 4) != kind.tag)
      throw parse_error{path, concat("this is a gpuml model of another kind, not a ", kind.name)};
    std::memcpy(&version_, rest_.data() + header_bytes - 4, 4);
    checksum sum;
    sum.add(rest_.data(), rest_.size() - 8);
    const std::uint64_t expected = sum.value();
    expect(std::memcmp(&expected, rest_.data() + rest_.size() - 8, 8) == 0,
           "its checksum does not match, so it is cut short or altered");
    if (version_ < 1 || version_ > kind.version)
      throw parse_error{path, concat("it has format version ", version_,
                                     ", and this gpuml reads up to version ", kind.version)};
    rest_ = rest_.substr(header_bytes, rest_.size() - header_bytes - 8);
  }

  [[nodiscard]] std::uint32_t version() const { return version_; }

  template <class T>
    requires(sizeof(T) == 8)
  T number() {
    T value{};
    std::memcpy(&value, take(1, sizeof(T)).data(), sizeof(T));
    return value;
  }

  template <class T, class Array = std::vector<T>>
  Array array() {
    const std::string_view bytes = take(number<std::uint64_t>(), sizeof(T));
    Array values(bytes.size() / sizeof(T));
    if (!bytes.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

  std::vector<std::string> texts() {
    const std::vector<index_t> ends = array<index_t>();
    const std::string_view joined = take(number<std::uint64_t>(), 1);
    std::vector<std::string> values;
    values.reserve(ends.size());
    index_t start = 0;
    for (const index_t end : ends) {
      expect(end >= start && end <= std::ssize(joined), "a name lies outside its table");
      values.emplace_back(joined.substr(start, end - start));
      start = end;
    }
    return values;
  }

  void expect_end() const { expect(rest_.empty(), "it has bytes left over"); }

  void expect(bool holds, const char* otherwise) const {
    if (!holds) throw parse_error{path_, concat("the model file is damaged: ", otherwise)};
  }

 private:
  static constexpr std::size_t header_bytes = 16;

  void load() {
    input_file file{path_};
    mapped_ = file.size() >= 0 ? file.map() : nullptr;
    // A pipe is read only while it may still be a model.
    for (index_t wanted = container_magic.size(), count = wanted; file.size() < 0 && count == wanted;) {
      if (!piped_.empty() && !piped_.starts_with(container_magic)) break;
      const index_t held = std::ssize(piped_);
      wanted = greater(wanted, held);
      piped_.resize(held + wanted);
      count = file.read(piped_.data() + held, wanted);
      piped_.resize(held + count);
    }
    rest_ = mapped_ ? std::string_view{mapped_.get(), static_cast<std::size_t>(file.size())} : piped_;
  }

  std::string_view take(std::uint64_t count, std::size_t element_bytes) {
    expect(count <= rest_.size() / element_bytes, "an array is longer than the file");
    const std::string_view bytes = rest_.substr(0, count * element_bytes);
    rest_.remove_prefix(round_up(std::ssize(bytes), 8));
    return bytes;
  }

  std::string path_;
  std::shared_ptr<const char> mapped_;
  std::string piped_;
  std::string_view rest_;
  std::uint32_t version_ = 0;
};

}  // namespace gpuml::io::detail
