// Lets entries that arrive during one write share the next, since each write waits for the disk.
#pragma once

#include <gpuml/core/config.hpp>

#include <exception>
#include <mutex>
#include <utility>
#include <vector>

namespace gpuml::cli {

template <class Entry>
class group_commit {
 public:
  /// `write(entries)` returns the number of the first. This returns the entry's own, or throws what that did.
  template <class Write>
  index_t add(Entry entry, const Write& write) {
    ticket mine{std::move(entry)};
    {
      const std::scoped_lock lock{queue_mutex_};
      waiting_.push_back(&mine);
    }
    const std::scoped_lock turn{write_mutex_};
    if (mine.number < 0 && !mine.failure) write_waiting(write);
    if (mine.failure) std::rethrow_exception(mine.failure);
    return mine.number;
  }

 private:
  struct ticket {
    Entry entry;
    index_t number = -1;
    std::exception_ptr failure{};
  };

  template <class Write>
  void write_waiting(const Write& write) {
    std::unique_lock lock{queue_mutex_};
    const std::vector<ticket*> batch = std::exchange(waiting_, {});
    lock.unlock();
    try {
      std::vector<Entry> entries;
      entries.reserve(batch.size());
      for (ticket* each : batch) entries.push_back(std::move(each->entry));
      for (index_t number = write(std::move(entries)); ticket* each : batch) each->number = number++;
    } catch (...) {
      for (ticket* each : batch) each->failure = std::current_exception();
    }
  }

  std::mutex queue_mutex_;
  std::mutex write_mutex_;
  std::vector<ticket*> waiting_;
};

}  // namespace gpuml::cli
