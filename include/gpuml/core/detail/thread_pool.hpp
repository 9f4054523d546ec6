// The host threads that an executor owns.
#pragma once

#include <gpuml/core/error.hpp>

#include <sched.h>
#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace gpuml::detail {

/// OMP_NUM_THREADS if it is set, else the cores that this process may use.
inline int default_thread_count() {
  int count = 0;
  if (const char* text = std::getenv("OMP_NUM_THREADS")) {
    std::from_chars(text, text + std::strlen(text), count);
  }
  if (count > 0) return count;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
  return greater(1, static_cast<int>(std::thread::hardware_concurrency()));
}

/// Runs numbered tasks on the caller and on threads that start when first needed.
class thread_pool {
 public:
  static constexpr int max_threads = 4096;

  explicit thread_pool(int threads)
      : size_(threads > 0 ? threads : lesser(default_thread_count(), int{max_threads})) {
    require(threads >= 0 && threads <= max_threads, "threads must be from 0 to ", max_threads, ", but is ",
            threads);
  }

  thread_pool(const thread_pool&) = delete;
  thread_pool& operator=(const thread_pool&) = delete;

  ~thread_pool() {
    {
      const std::scoped_lock lock{mutex_};
      stopping_ = true;
      ++generation_;
    }
    wake_.notify_all();
    for (std::thread& worker : workers_) worker.join();
  }

  [[nodiscard]] int size() const { return size_; }

  /// Calls `task(i)` for each i below `count`, and waits. Of the tasks that throw, the lowest-numbered one's
  /// exception is rethrown. A nested or concurrent call runs on its caller alone.
  template <class Task>
  void run(index_t count, const Task& task) {
    job work{count, &task, [](const void* erased, index_t i) { (*static_cast<const Task*>(erased))(i); }};
    const bool shared = count > 1 && size_ > 1 && publish(work);
    drain(work);
    if (shared) retire(work);
    if (work.failure) std::rethrow_exception(work.failure);
  }

 private:
  struct job {
    index_t count;
    const void* task;
    void (*call)(const void*, index_t);
    std::atomic<index_t> next{0};
    std::atomic<int> helpers{0};
    std::exception_ptr failure{};
    index_t failed_task = count;
  };

  bool publish(job& work) {
    {
      const std::scoped_lock lock{mutex_};
      if (current_ != nullptr) return false;
      while (static_cast<index_t>(workers_.size()) + 1 < lesser<index_t>(size_, work.count)) {
        workers_.emplace_back([this] { serve(); });
      }
      current_ = &work;
      ++generation_;
    }
    wake_.notify_all();
    return true;
  }

  void retire(job& work) {
    {
      const std::scoped_lock lock{mutex_};
      current_ = nullptr;
    }
    while (work.helpers != 0) std::this_thread::yield();
  }

  void drain(job& work) {
    for (index_t i = work.next++; i < work.count; i = work.next++) {
      try {
        work.call(work.task, i);
      } catch (...) {
        const std::scoped_lock lock{mutex_};
        if (i < work.failed_task) {
          work.failed_task = i;
          work.failure = std::current_exception();
        }
        work.next = work.count;
      }
    }
  }

  /// A steady clock. <chrono> would cost every user's file more to compile than the rest of this one.
  static std::int64_t microseconds() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return std::int64_t{now.tv_sec} * 1'000'000 + now.tv_nsec / 1000;
  }

  void serve() {
    for (std::uint64_t seen = 0;;) {
      // Jobs come in quick runs, and waking from sleep takes longer than many of them do.
      const std::int64_t patience = microseconds() + 500;
      while (generation_ == seen && microseconds() < patience) std::this_thread::yield();

      std::unique_lock lock{mutex_};
      wake_.wait(lock, [&] { return generation_ != seen; });
      if (stopping_) return;
      seen = generation_;
      if (job* work = current_) {
        ++work->helpers;
        lock.unlock();
        drain(*work);
        --work->helpers;
      }
    }
  }

  int size_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<std::uint64_t> generation_{0};
  job* current_ = nullptr;
  bool stopping_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace gpuml::detail
