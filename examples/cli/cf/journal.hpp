// An append-only file of lines, each with a checksum. docs/serving.md gives the format.
#pragma once

#include "../common/descriptor.hpp"

#include <sys/file.h>
#include <tuple>
#include <vector>

namespace gpuml::cli {

/// The journal is sound, but this server is not the one that takes its edits.
struct journal_in_use : io_error {
  using io_error::io_error;
};

struct journal_content {
  std::string path;
  /// The checksum of the model that it follows. Version 1 does not say.
  std::optional<std::uint64_t> model{};
  std::vector<std::string> entries{};
};

/// Not thread-safe. A file that is not there reads as empty.
class journal {
 public:
  journal() = default;

  explicit journal(std::string path) : path_(std::move(path)), file_(path_, O_RDONLY) {
    if (!file_ && errno != ENOENT) throw_errno("open", path_);
    seen_ = stamp_of(file_);
  }

  static std::string text_of(std::uint64_t model, const std::vector<std::string>& entries) {
    std::string text = concat(header, model, '\n');
    for (const std::string& entry : entries) text += line_of(entry);
    return text;
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] index_t bytes() const { return end_; }
  [[nodiscard]] bool exists() const { return static_cast<bool>(file_); }

  /// Whether another process has written, made, replaced or removed the file since it was opened.
  [[nodiscard]] bool has_changed() const { return stamp_of(descriptor{path_, O_RDONLY}) != seen_; }

  /// Must come before any write. A bad line is a torn write, which was never acknowledged, unless a good one
  /// follows it.
  journal_content read() {
    const std::string text = read_bytes();
    std::string_view rest = text;
    journal_content content{path_};
    if (is_torn_header(rest.substr(0, rest.find_last_not_of('\0') + 1))) return content;
    const std::string_view first = rest.substr(0, rest.find('\n'));
    if (first.starts_with(header)) content.model = to_number<std::uint64_t>(first.substr(header.size()));
    if ((!content.model && first != first_header) || first.size() == rest.size())
      throw parse_error{path_, 1, 1, "this is not a gpuml journal of version 1 or 2"};
    rest.remove_prefix(first.size() + 1);
    end_ = std::ssize(first) + 1;
    bool torn = false;
    for (std::size_t length = 0; (length = rest.find('\n')) != std::string_view::npos;
         rest.remove_prefix(length + 1)) {
      const std::string_view line = rest.substr(0, length);
      if (line.size() <= checksum_digits ||
          !line.starts_with(checksum_of(line.substr(checksum_digits + 1)))) {
        torn = true;
        continue;
      }
      if (torn)
        throw parse_error{path_, std::ssize(content.entries) + 2, 1,
                          "this line is damaged; remove it to go on without it"};
      content.entries.emplace_back(line.substr(checksum_digits + 1));
      end_ += std::ssize(line) + 1;
    }
    return content;
  }

  /// Becomes the one server that adds to this file, for as long as it is open.
  void claim() {
    open_for_writing();
    if (::flock(file_.get(), LOCK_EX | LOCK_NB) == 0) return;
    if (errno == EWOULDBLOCK) throw journal_in_use{path_ + " is in use by another server"};
    throw_errno("lock", path_);
  }

  /// The entry has no newline, and is on the disk when this returns. If it throws, the file is as it was.
  void append(std::string_view entry) { write(line_of(entry), true); }

  /// Throws unless an entry of that size could be added. Cut short, it leaves what reads as a torn write.
  void check_room(std::size_t bytes) { write(std::string(checksum_digits + bytes + 2, ' '), false); }

 private:
  using stamp = std::tuple<ino_t, off_t, time_t, long>;

  static constexpr std::string_view first_header = "gpuml-journal 1";
  static constexpr std::string_view header = "gpuml-journal 2 ";
  static constexpr std::size_t checksum_digits = 16;

  static stamp stamp_of(const descriptor& file) {
    const struct stat status = status_of(file.get());
    return {status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
  }

  static bool is_torn_header(std::string_view text) {
    return first_header.starts_with(text) ||
           (header.starts_with(text.substr(0, header.size())) &&
            text.find_first_not_of("0123456789", header.size()) == std::string_view::npos);
  }

  static std::string checksum_of(std::string_view entry) {
    std::uint64_t sum = 0;
    const auto add = [&](std::uint64_t word) {
      sum = (sum ^ word) * 0x9e37'79b9'7f4a'7c15ULL;
      sum ^= sum >> 32U;
    };
    add(entry.size() + 1);
    for (std::size_t done = 0; done < entry.size(); done += sizeof sum) {
      std::uint64_t word = 0;
      entry.copy(reinterpret_cast<char*>(&word), sizeof word, done);
      add(word);
    }
    std::string digits(checksum_digits, '0');
    for (auto digit = digits.rbegin(); sum != 0; sum /= 16) *digit++ = "0123456789abcdef"[sum % 16];
    return digits;
  }

  static std::string line_of(std::string_view entry) { return concat(checksum_of(entry), ' ', entry, '\n'); }

  [[nodiscard]] std::string read_bytes() const {
    std::string text;
    std::string block(64_KiB, '\0');
    for (ssize_t count = 1; file_ && count != 0;) {
      count = ::pread(file_.get(), block.data(), block.size(), std::ssize(text));
      if (count < 0 && errno != EINTR) throw_errno("read", path_);
      text.append(block, 0, std::max<ssize_t>(count, 0));
    }
    return text;
  }

  void open_for_writing() {
    if (is_writable_) return;
    descriptor file{path_, O_RDWR};
    if (!file) throw_errno("write", path_);
    file_ = std::move(file);
    is_writable_ = true;
  }

  void write(const std::string& text, bool keeps) {
    open_for_writing();
    // What lies past the end is a write that was torn, or that failed.
    bool written = ::ftruncate(file_.get(), end_) == 0;
    for (index_t done = 0; written && done < std::ssize(text);) {
      const ssize_t count = ::pwrite(file_.get(), text.data() + done, text.size() - done, end_ + done);
      written = count > 0 || errno == EINTR;
      done += std::max<ssize_t>(count, 0);
    }
    written = written && ::fdatasync(file_.get()) == 0;
    const int cause = errno;
    if (written && keeps) {
      end_ += std::ssize(text);
    } else if (::ftruncate(file_.get(), end_) == 0) {
      ::fdatasync(file_.get());
    }
    seen_ = stamp_of(file_);
    errno = cause;
    if (!written) throw_errno("write", path_);
  }

  std::string path_;
  descriptor file_;
  stamp seen_;
  bool is_writable_ = false;
  index_t end_ = 0;
};

}  // namespace gpuml::cli
