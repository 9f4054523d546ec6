// A text file as blocks of whole UTF-8 lines that each end in '\n', however it was encoded and saved.
#pragma once

#include <gpuml/core/detail/owner.hpp>
#include <gpuml/io/detail/file.hpp>

#include <cstring>
#include <string_view>

namespace gpuml::io::detail {

inline constexpr index_t max_line_bytes = 256_MiB;

class text_input {
 public:
  explicit text_input(std::string path, index_t block_bytes = 8_MiB)
      : file_(std::move(path)), block_bytes_(greater<index_t>(block_bytes, 16)) {
    if (file_.size() >= 0) block_bytes_ = lesser(block_bytes_, greater<index_t>(file_.size() + 16, 4_KiB));
    pending_.resize(6);
    pending_.resize(file_.read(pending_.data(), 6));
    detect_encoding();
  }

  [[nodiscard]] const std::string& path() const { return file_.path(); }
  [[nodiscard]] index_t file_size() const { return file_.size(); }
  [[nodiscard]] index_t bytes_read() const { return bytes_read_; }

  /// The number of the first line that `lines()` gives.
  [[nodiscard]] index_t line() const { return line_; }

  /// Whether the file starts as a NumPy array does. Ask before reading.
  [[nodiscard]] bool is_npy() const { return pending_ == "\x93NUMPY"; }

  /// Known once the last line has been read.
  [[nodiscard]] bool lacks_final_newline() const { return lacks_final_newline_; }

  /// The unconsumed whole lines: about a block, and empty only at the end of the file.
  std::string_view lines() {
    while (whole_ == begin_ && read_more()) {
    }
    return {buffer_.get() + begin_, static_cast<std::size_t>(whole_ - begin_)};
  }

  /// Adds another block to the unconsumed text. Returns false at the end of the file.
  bool read_more() {
    if (ended_) return false;
    if (end_ - begin_ > max_line_bytes)
      throw parse_error{path(), line_, 1, "the line is longer than the limit of 256 MiB"};
    make_room(2 * block_bytes_ + 16);
    const index_t count = utf16_ ? read_utf16() : read_utf8();
    bytes_read_ += count;
    ended_ = count < block_bytes_;
    find_line_ends();
    return true;
  }

  void consume(std::size_t bytes, index_t lines) {
    begin_ += static_cast<index_t>(bytes);
    line_ += lines;
  }

  /// Takes one line, without its ending. Returns false at the end of the file.
  bool next_line(std::string_view& text) {
    const std::string_view block = lines();
    if (block.empty()) return false;
    text = block.substr(0, block.find('\n'));
    consume(text.size() + 1, 1);
    if (text.ends_with('\r')) text.remove_suffix(1);
    return true;
  }

 private:
  void detect_encoding() {
    using namespace std::string_view_literals;
    const auto starts = [&](std::string_view prefix) { return pending_.starts_with(prefix); };
    for (const std::string_view magic :
         {"\x1f\x8b"sv, "\xfd\x37zXZ"sv, "\x28\xb5\x2f\xfd"sv, "PK\x03\x04"sv, "BZh9"sv}) {
      if (starts(magic))
        throw parse_error{path(), "the file is compressed or a workbook; unpack it, or save it as text"};
    }
    if (starts("\xff\xfe\0\0"sv) || starts("\0\0\xfe\xff"sv))
      throw parse_error{path(), "UTF-32 is not supported; save it as UTF-8"};
    const bool marked = starts("\xff\xfe") || starts("\xfe\xff");
    utf16_ = marked || (pending_.size() >= 2 && (pending_[0] == 0) != (pending_[1] == 0));
    big_endian_ = starts("\xfe\xff") || starts("\0"sv);
    if (marked) pending_.erase(0, 2);
    while (starts("\xef\xbb\xbf")) pending_.erase(0, 3);
  }

  void make_room(index_t bytes) {
    const index_t kept = end_ - begin_;
    if (kept + bytes > capacity_) {
      auto larger = make_uninitialised<char>(2 * kept + bytes);
      capacity_ = 2 * kept + bytes;
      if (kept > 0) std::memcpy(larger.get(), buffer_.get() + begin_, kept);
      buffer_ = std::move(larger);
    } else if (begin_ > 0) {
      std::memmove(buffer_.get(), buffer_.get() + begin_, kept);
    }
    whole_ -= begin_;
    scanned_ -= begin_;
    end_ = kept;
    begin_ = 0;
  }

  index_t read_utf8() {
    end_ += static_cast<index_t>(pending_.copy(buffer_.get() + end_, pending_.size()));
    pending_.clear();
    const index_t count = file_.read(buffer_.get() + end_, block_bytes_);
    end_ += count;
    return count;
  }

  index_t read_utf16() {
    const std::size_t kept = pending_.size();
    pending_.resize(kept + block_bytes_);
    const index_t count = file_.read(pending_.data() + kept, block_bytes_);
    const std::size_t size = kept + count;
    const auto* bytes = reinterpret_cast<const unsigned char*>(pending_.data());
    const auto code_at = [&](std::size_t i) -> unsigned {
      return big_endian_ ? bytes[i] * 256U + bytes[i + 1] : bytes[i + 1] * 256U + bytes[i];
    };
    std::size_t used = 0;
    while (used + 2 <= size) {
      unsigned code = code_at(used);
      const bool pair = code >> 10U == 0xd800U >> 10U;
      if (pair && used + 4 > size) break;
      if (pair) code = 0x10000 + ((code & 0x3ffU) << 10U) + (code_at(used + 2) & 0x3ffU);
      used += pair ? 4 : 2;
      put_utf8(code);
    }
    if (count < block_bytes_ && used != size)
      throw parse_error{path(), "the file ends in the middle of a UTF-16 character"};
    pending_ = pending_.substr(used, size - used);
    return count;
  }

  void put_utf8(unsigned code) {
    const unsigned trailing = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
    buffer_.get()[end_++] =
        static_cast<char>(trailing == 0 ? code : 0xff80U >> trailing | code >> 6 * trailing);
    for (unsigned i = trailing; i-- > 0;)
      buffer_.get()[end_++] = static_cast<char>(0x80U | (code >> 6 * i & 0x3fU));
  }

  /// Turns a carriage return that ends a line by itself into '\n', and notes where the last whole line ends.
  void find_line_ends() {
    char* text = buffer_.get();
    if (ended_ && end_ > begin_ && text[end_ - 1] != '\n') {
      lacks_final_newline_ = text[end_ - 1] != '\r';
      text[end_++] = '\n';
    }
    const index_t last = greater(scanned_, end_ - 1);
    for (char* at = text + scanned_;
         (at = static_cast<char*>(std::memchr(at, '\r', text + last - at))) != nullptr; ++at) {
      if (at[1] != '\n' && at[1] != '\r') *at = '\n';
    }
    if (const void* newline = ::memrchr(text + scanned_, '\n', end_ - scanned_)) {
      whole_ = static_cast<const char*>(newline) - text + 1;
    }
    scanned_ = greater(last, whole_);
  }

  input_file file_;
  index_t block_bytes_;
  std::string pending_;  ///< Read, but not yet decoded.
  bool utf16_ = false;
  bool big_endian_ = false;
  bool ended_ = false;
  bool lacks_final_newline_ = false;

  // begin_ <= whole_ <= scanned_ <= end_ <= capacity_
  owned_array<char> buffer_;
  index_t begin_ = 0;
  index_t whole_ = 0;
  index_t scanned_ = 0;
  index_t end_ = 0;
  index_t capacity_ = 0;
  index_t line_ = 1;
  index_t bytes_read_ = 0;
};

}  // namespace gpuml::io::detail
