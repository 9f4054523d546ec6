// Makes writers of one file take turns, so that a read, a change and a write lose nothing.
#pragma once

#include <gpuml/io/detail/file.hpp>

#include <sys/file.h>

namespace gpuml::io::detail {

/// It waits for the lock. Files are replaced, not rewritten, so it then checks that it has locked the current
/// one.
class file_lock {
 public:
  explicit file_lock(const std::string& path) {
    for (struct stat held{}, current{}; !file_ || held.st_ino != current.st_ino;) {
      file_ = descriptor{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
      if (!file_) throw_errno("open", path);
      // Some file systems have no locks, and the work goes on without.
      while (::flock(file_.get(), LOCK_EX) != 0 && errno == EINTR) {
      }
      if (::fstat(file_.get(), &held) != 0 || ::stat(path.c_str(), &current) != 0) throw_errno("open", path);
    }
  }

 private:
  descriptor file_;
};

}  // namespace gpuml::io::detail
