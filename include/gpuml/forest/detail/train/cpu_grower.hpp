// Grows the queued chains on host threads.
#pragma once

#include <gpuml/core/detail/cpu_queue.hpp>
#include <gpuml/forest/detail/train/builder.hpp>

#include <condition_variable>

namespace gpuml::forest::detail {

/// The chains that any thread may take, newest first so that their rows are still in a cache.
class shared_chains {
 public:
  struct entry {
    int position;
    int ticket;
  };

  explicit shared_chains(const grove& trees) {
    for (auto i = static_cast<int>(trees.counters->posted_and_done); i-- > 0;)
      waiting_.push_back({std::exchange(trees.queue[i], 0) - 1, i});
  }

  void post(int position) {
    const std::scoped_lock lock{mutex_};
    waiting_.push_back({position, -1});
    changed_.notify_one();
  }

  /// Calls `work(entry)` until no chain is waiting or being grown.
  template <class Work>
  void drain(const Work& work) {
    std::unique_lock lock{mutex_};
    while (true) {
      changed_.wait(lock, [&] { return !waiting_.empty() || working_ == 0 || failed_; });
      if (waiting_.empty() || failed_) break;
      const entry next = waiting_.back();
      waiting_.pop_back();
      ++working_;
      lock.unlock();
      try {
        work(next);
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
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<entry> waiting_;
  int working_ = 0;
  bool failed_ = false;
};

/// The small chains that a thread keeps to itself. They stack in the grove's idle queue, where each one's
/// place holds the position of the one below it, plus one.
struct own_chains {
  static constexpr int most_rows = 256;

  int* below;
  int top;
  shared_chains* shared;

  GPUML_INLINE int take() {
    const int position = top;
    top = below[position] - 1;
    below[position] = 0;
    return position;
  }

  GPUML_INLINE void post(int position, [[maybe_unused]] int rows) {
#ifndef __CUDA_ARCH__
    if (rows > most_rows) return shared->post(position);
#endif
    below[position] = top + 1;
    top = position;
  }
};

template <class Executor>
struct grower;

template <>
struct grower<cpu> {
  /// What a thread's cache holds.
  static index_t near_limit(const cpu_queue& /*queue*/, int /*team_size*/) { return 256_KiB; }
  static int team_size(const cpu_queue& /*queue*/, bool /*sparse*/, index_t /*trees*/, index_t /*classes*/) {
    return 1;
  }
  static index_t teams(const cpu_queue& queue, int /*team_size*/) { return queue.concurrent_blocks(); }
  static index_t bench_bytes(const bench_layout& layout) {
    return round_up(layout.near_bytes() + layout.far_bytes(), 128);
  }

  template <class Threshold, class Criterion, class Table>
  static void grow(const cpu_queue& queue, const growth& job, const Table& table) {
    shared_chains shared{job.grove};
    queue.threads().run(job.teams, [&](index_t team) {
      std::byte* memory = job.benches + team * bench_bytes(job.layout);
      const workbench bench = job.layout.at(memory, memory + job.layout.near_bytes());
      optimised([&] GPUML_INLINE_LAMBDA() { clear_bench(solo_team{}, job, bench); });
      shared.drain([&](shared_chains::entry first) {
        vectorised([&] GPUML_INLINE_LAMBDA(auto /*simd*/) {
          grow_from<Threshold, Criterion>(job, table, bench, first, shared);
        });
      });
    });
  }

 private:
  template <class Threshold, class Criterion, class Table>
  GPUML_ALWAYS_INLINE static void grow_from(const growth job, const Table table, const workbench bench,
                                            shared_chains::entry first, shared_chains& shared) {
    const solo_team team;
    page_step* step = job.steps != nullptr ? job.steps + first.ticket : nullptr;
    own_chains chains{job.grove.queue, first.position, &shared};
    while (chains.top >= 0)
      chain_builder<Threshold, Criterion, Table, solo_team>{team, job, table, bench, chains.take(), step}
          .grow(chains);
  }
};

}  // namespace gpuml::forest::detail
