// An append-only file of lines, each with a checksum. A line is on the disk before `append` returns.
#pragma once

#include <gpuml/io/detail/container.hpp>

#include <sys/file.h>

namespace gpuml::cli {

/// Not thread-safe. The file is made and locked at the first write, so a server that only reads needs
/// neither.
class journal {
 public:
  explicit journal(std::string path)
      : path_(std::move(path)), file_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (!file_ && errno != ENOENT) io::detail::throw_errno("open", path_);
    if (file_) read_new_lines();
  }

  [[nodiscard]] const std::vector<std::string>& entries() const { return entries_; }

  /// Becomes the one writer. It takes in what an earlier one has added since this file was opened.
  void claim() {
    if (claimed_) return;
    io::detail::descriptor file{::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)};
    if (!file) io::detail::throw_errno("write", path_);
    if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      throw io_error{path_ + " is in use by another server"};
    if (is_removed(file) || (file_ && is_removed(file_)))
      throw io_error{path_ + " has been folded or removed; restart this server"};
    file_ = std::move(file);
    read_new_lines();
    sync_folder();
    claimed_ = true;
  }

  /// The entry has no newline. If this throws, the file is as it was.
  void append(std::string entry) {
    claim();
    if (is_removed(file_)) throw io_error{path_ + " has been removed; restart this server"};
    entries_.reserve(std::bit_ceil(entries_.size() + 1));
    const std::string text = detail::concat(end_ == 0 ? header : "", checksum_of(entry), ' ', entry, '\n');
    // What lies past the end is a write that was torn, or that failed.
    bool written = ::ftruncate(file_.get(), end_) == 0;
    for (index_t done = 0; written && done < std::ssize(text);) {
      const ssize_t count = ::pwrite(file_.get(), text.data() + done, text.size() - done, end_ + done);
      written = count > 0 || errno == EINTR;
      done += std::max<ssize_t>(count, 0);
    }
    if (!written || ::fdatasync(file_.get()) != 0) {
      const int cause = errno;
      if (::ftruncate(file_.get(), end_) == 0) ::fdatasync(file_.get());
      errno = cause;
      io::detail::throw_errno("write", path_);
    }
    end_ += std::ssize(text);
    entries_.push_back(std::move(entry));
  }

  /// Makes the names in the journal's folder durable.
  void sync_folder() const {
    const std::size_t slash = path_.rfind('/');
    const std::string folder = slash == std::string::npos ? "." : path_.substr(0, slash + 1);
    const io::detail::descriptor handle{::open(folder.c_str(), O_RDONLY | O_CLOEXEC)};
    if (handle) ::fsync(handle.get());
  }

 private:
  static constexpr std::string_view header = "gpuml-journal 1\n";
  static constexpr std::size_t checksum_digits = 16;

  static bool is_removed(const io::detail::descriptor& file) {
    struct stat status{};
    return ::fstat(file.get(), &status) == 0 && status.st_nlink == 0;
  }

  static std::string checksum_of(std::string_view entry) {
    io::detail::checksum sum;
    const std::uint64_t size = entry.size() + 1;
    sum.add(&size, sizeof size);
    sum.add(entry.data(), entry.size());
    std::string digits;
    detail::append_number(digits, sum.value(), 16);
    return std::string(checksum_digits - digits.size(), '0') + digits;
  }

  static bool is_whole(std::string_view line) {
    return line.size() > checksum_digits && line.starts_with(checksum_of(line.substr(checksum_digits + 1)));
  }

  [[nodiscard]] std::string read_rest() const {
    std::string text;
    std::string block(1_MiB, '\0');
    for (ssize_t count = 1; count != 0;) {
      count = ::pread(file_.get(), block.data(), block.size(), end_ + std::ssize(text));
      if (count < 0 && errno != EINTR) io::detail::throw_errno("read", path_);
      text.append(block, 0, std::max<ssize_t>(count, 0));
    }
    return text;
  }

  /// A bad line is a torn write, which was never acknowledged, unless a good one follows it.
  void read_new_lines() {
    const std::string text = read_rest();
    std::string_view rest = text;
    if (end_ == 0) {
      if (header.starts_with(rest.substr(0, rest.find_last_not_of('\0') + 1))) return;
      if (!rest.starts_with(header))
        throw parse_error{path_, 1, 1, "this is not a gpuml journal of version 1"};
      rest.remove_prefix(header.size());
      end_ = std::ssize(header);
    }
    bool torn = false;
    for (std::size_t length = 0; (length = rest.find('\n')) != std::string_view::npos;
         rest.remove_prefix(length + 1)) {
      const std::string_view line = rest.substr(0, length);
      if (!is_whole(line)) {
        torn = true;
        continue;
      }
      if (torn)
        throw parse_error{path_, std::ssize(entries_) + 2, 1,
                          "this line is damaged; remove it to go on without it"};
      entries_.emplace_back(line.substr(checksum_digits + 1));
      end_ += std::ssize(line) + 1;
    }
  }

  std::string path_;
  io::detail::descriptor file_;
  bool claimed_ = false;
  index_t end_ = 0;
  std::vector<std::string> entries_;
};

}  // namespace gpuml::cli
