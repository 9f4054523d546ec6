// Grows the queued paths on host threads.
#pragma once

#include <gpuml/core/detail/cpu_launcher.hpp>
#include <gpuml/forest/detail/tree/builder.hpp>
#include <gpuml/forest/detail/tuning.hpp>

#include <condition_variable>

namespace gpuml::forest::detail {

/// The paths that any thread may take, newest first so that their rows are still in a cache.
class shared_paths {
 public:
  struct entry {
    int position;
    int ticket;
  };

  explicit shared_paths(const growth& job) : tick_(job.watch != nullptr ? job.tick : nullptr) {
    const growing_trees& trees = job.growing;
    for (auto i = static_cast<int>(trees.counters->posted_and_done); i-- > 0;)
      waiting_.push_back({std::exchange(trees.queue[i], 0) - 1, i});
  }

  void post(int position) {
    const std::scoped_lock lock{mutex_};
    waiting_.push_back({position, -1});
    changed_.notify_one();
  }

  void tick() const {
    if (tick_ != nullptr) (*tick_)();
  }

  /// Calls `work(entry)` until no path is waiting or being grown.
  template <class Work>
  void drain(const Work& work) {
    std::unique_lock lock{mutex_};
    while (true) {
      const bool ready = changed_.wait_for(lock, std::chrono::milliseconds{100},
                                           [&] { return !waiting_.empty() || working_ == 0 || failed_; });
      if (ready && (waiting_.empty() || failed_)) break;
      const entry next = ready ? waiting_.back() : entry{};
      if (ready) waiting_.pop_back();
      ++working_;
      lock.unlock();
      try {
        ready ? work(next) : tick();
      } catch (...) {
        lock.lock();
        failed_ = true;
        changed_.notify_all();
        throw;
      }
      lock.lock();
      --working_;
    }
    changed_.notify_all();
  }

 private:
  const std::function<void()>* tick_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<entry> waiting_;
  int working_ = 0;
  bool failed_ = false;
};

/// The small paths that a thread or a warp keeps to itself. They stack in an idle work queue, where each
/// one's place holds the position of the one below it, plus one.
struct path_stack {
  int* below;
  int top;

  GPUML_INLINE int take() {
    const int position = top;
    top = below[position] - 1;
    below[position] = 0;
    return position;
  }

  GPUML_INLINE void push(int position) {
    below[position] = top + 1;
    top = position;
  }
};

struct thread_paths : path_stack {
  shared_paths* shared;

  GPUML_INLINE static bool hands_on(int /*rows*/) { return false; }

  GPUML_INLINE void tick() const {
#ifndef __CUDA_ARCH__
    shared->tick();
#endif
  }

  GPUML_INLINE void post(int position, [[maybe_unused]] int rows, bool /*may_wait*/) {
#ifndef __CUDA_ARCH__
    if (rows > tuning::cpu_own_rows) return shared->post(position);
#endif
    push(position);
  }
};

template <class Executor>
struct grower;

template <>
struct grower<cpu> {
  static index_t near_limit(const cpu_launcher& /*launcher*/, const scratch_needs& /*needs*/) {
    return tuning::cpu_near_bytes;
  }
  static int block_size(const cpu_launcher& /*launcher*/, bool /*sparse*/, index_t /*trees*/,
                        index_t /*rows*/, index_t /*classes*/) {
    return 1;
  }
  static index_t blocks(const cpu_launcher& launcher, int /*block_size*/) {
    return launcher.concurrent_blocks();
  }
  static dense_stages stages(const cpu_launcher& /*launcher*/, const scratch_needs& /*needs*/, int /*bins*/) {
    return {};
  }
  static index_t scratch_bytes(const growth& job) {
    return round_up(job.layout.near_bytes() + job.layout.far_bytes(), 128);
  }

  template <class Threshold, class Criterion, class Table>
  static void grow(const cpu_launcher& launcher, const growth& job, const Table& table) {
    shared_paths shared{job};
    launcher.threads().run(job.blocks, [&](index_t block) {
      std::byte* memory = job.block_scratch + block * scratch_bytes(job);
      const node_scratch scratch = job.layout.at(memory, memory + job.layout.near_bytes());
      optimised([&] GPUML_INLINE_LAMBDA() { clear_scratch(single_thread{}, job, scratch); });
      shared.drain([&](shared_paths::entry first) {
        vectorised<32>([&] GPUML_INLINE_LAMBDA(auto /*simd*/) {
          grow_from<Threshold, Criterion>(job, table, scratch, first, shared);
        });
      });
    });
  }

 private:
  template <class Threshold, class Criterion, class Table>
  GPUML_ALWAYS_INLINE static void grow_from(const growth job, const Table table, const node_scratch scratch,
                                            shared_paths::entry first, shared_paths& shared) {
    const single_thread block;
    page_step* step = job.steps != nullptr ? job.steps + first.ticket : nullptr;
    thread_paths paths{{job.growing.queue, first.position}, &shared};
    while (paths.top >= 0)
      path_builder<Threshold, Criterion, Table, single_thread>{block, job, table, scratch, paths.take(), step}
          .grow(paths);
  }
};

}  // namespace gpuml::forest::detail
