// Gathers host data into an executor's memory, and scatters it back, in order with the executor's work. The
// host's arrays are free again on return.
#pragma once

#include <gpuml/chunked/detail/cpu_pipeline.hpp>
#include <gpuml/core/detail/page_faults.hpp>

#include <span>

namespace gpuml::detail {

/// Calls `visit` from several threads, on pieces that make up the whole.
inline item_visitor in_parallel(thread_pool& threads, index_t item_bytes, item_visitor visit) {
  return [&threads, item_bytes, visit = std::move(visit)](index_t first, index_t count, void* at) {
    const index_t grain = ceil_div(64_KiB, item_bytes);
    threads.run(ceil_div(count, grain), [&](index_t task) {
      visit(first + task * grain, lesser(grain, count - task * grain),
            static_cast<std::byte*>(at) + task * grain * item_bytes);
    });
  };
}

/// Calls `visit(run, skipped, length, at)` for the parts of an array's runs. The first starts at
/// `offsets[0]`.
template <class T, class Visit>
item_visitor by_runs(thread_pool& threads, std::span<const index_t> offsets, Visit visit) {
  return in_parallel(threads, sizeof(T), [offsets, visit](index_t first, index_t count, void* at) {
    first += offsets[0];
    index_t run = first_not_below(offsets.data(), 0, std::ssize(offsets), first + 1) - 1;
    for (index_t next = first; next < first + count; next = offsets[++run]) {
      const index_t length = lesser(offsets[run + 1], first + count) - next;
      if (length > 0) visit(run, next - offsets[run], length, static_cast<T*>(at) + (next - first));
    }
  });
}

/// Fills an array in the executor's memory with runs, of which the i-th comes from `source(i)`.
template <class Executor, class T, class Source>
void upload_runs(const Executor& executor, pipeline<Executor>& bus, T* resident,
                 std::span<const index_t> offsets, const Source& source) {
  const auto copy = [&](index_t run, index_t skipped, index_t length, T* to) {
    std::memcpy(to, source(run) + skipped, length * sizeof(T));
  };
  bus.upload(resident, offsets.back() - offsets[0], sizeof(T),
             by_runs<T>(state_of(executor).threads(), offsets, copy));
}

template <class Executor, class T>
void upload_array(const Executor& executor, pipeline<Executor>& bus, T* resident, const T* host,
                  index_t count) {
  const index_t whole[] = {0, count};
  upload_runs(executor, bus, resident, whole, [host](index_t /*run*/) { return host; });
}

/// Waits.
template <class Executor, class T>
void download_array(const Executor& executor, pipeline<Executor>& bus, T* host, const T* resident,
                    index_t count) {
  touch_pages(state_of(executor).threads(), host, count);
  bus.download(
      resident, count, sizeof(T),
      in_parallel(state_of(executor).threads(), sizeof(T), [&](index_t first, index_t length, void* from) {
        std::memcpy(host + first, from, length * sizeof(T));
      }));
}

}  // namespace gpuml::detail
