// What every algorithm promises its host program.
#include "promises/jobs.cuh"
#include "support/failing_new.hpp"

#include <future>

namespace gpuml::testing {
namespace {

const inputs& small() {
  static const inputs made{200};
  return made;
}

/// Refuses one allocation, and counts the bytes itself.
struct watched_allocator {
  std::atomic<int> until_failure = -1;
  std::atomic<std::size_t> held = 0;
  std::size_t peak = 0;

  void* allocate(std::size_t bytes, cudaStream_t stream) {
    if (until_failure-- == 0) throw std::bad_alloc{};
    void* pointer = nullptr;
    detail::check(cudaMallocAsync(&pointer, bytes, stream), "allocate");
    peak = std::max(peak, held += bytes);
    return pointer;
  }

  void deallocate(void* pointer, std::size_t bytes, cudaStream_t stream) {
    held -= bytes;
    cudaFreeAsync(pointer, stream);
  }
};

template <class Executor>
Executor watched_executor(watched_allocator& allocator, std::size_t budget = 0) {
  if constexpr (on_gpu<Executor>) {
    return make_gpu({.memory_budget = budget, .allocator = std::ref(allocator)});
  } else {
    return cpu{{.threads = 1, .memory_budget = budget}};
  }
}

/// Follows the budget errors until one is accepted.
template <class Executor>
std::size_t least_budget(const job<Executor>& each) {
  for (std::size_t budget = 256;;) {
    try {
      each.run(make_executor<Executor>(budget), {});
      return budget;
    } catch (const budget_error& refusal) {
      REQUIRE(refusal.required() > budget);
      budget = refusal.required();
    }
  }
}

/// Fails allocation `first` of a job, and every `step`-th after it, in a run each. Returns the runs that
/// threw.
template <class Executor>
int fail_allocations(const job<Executor>& each, std::size_t budget, int first, int step) {
  watched_allocator allocator;
  const auto exec = watched_executor<Executor>(allocator, budget);
  const result expected = each.run(exec, {});
  std::atomic<int>& until_failure = on_gpu<Executor> ? allocator.until_failure : news_until_failure;
  int failures = 0;
  for (int turn = first, left = -1; left < 0; turn += step) {
    result found = expected;
    until_failure = turn;
    try {
      found = each.run(exec, {});
    } catch (const std::bad_alloc&) {
      ++failures;
    }
    left = until_failure.exchange(-1);
    detail::require(found == expected, "another result at turn ", turn);
    detail::require(allocator.held + exec.memory().current == 0, "a leak at turn ", turn);
  }
  return failures;
}

__global__ void hold_stream(const volatile int* released) {
  while (*released == 0) {
  }
}

}  // namespace

TEST_CASE("no job uses the default stream or waits for the device", "[promises][concurrent]") {
  need_gpu();
  const detail::owned_stream stream = detail::make_stream(cudaStreamNonBlocking);
  const detail::owned_pinned word = detail::make_pinned(sizeof(int));
  auto* released = static_cast<volatile int*>(word.get());
  for (const job<gpu>& each : jobs_on<gpu>(small())) {
    for (const std::size_t budget : {std::size_t{0}, least_budget(each)}) {
      CAPTURE(each.name, budget);
      const gpu exec = make_gpu({.stream = stream.get(), .memory_budget = budget});
      // Loading a kernel and pinning memory both wait for the device, but happen only once.
      const result expected = each.run(exec, {});
      *released = 0;
      hold_stream<<<1, 1>>>(released);
      auto running = std::async(std::launch::async, [&] { return each.run(exec, {}); });
      CHECK(running.wait_for(std::chrono::seconds{10}) == std::future_status::ready);
      *released = 1;
      CHECK(running.get() == expected);
      detail::check(cudaStreamSynchronize(nullptr), "wait");
    }
  }
}

TEMPLATE_TEST_CASE("every job keeps to its budget, and frees what it took", "[promises][sanitize]", cpu,
                   gpu) {
  for (const job<TestType>& each : jobs_on<TestType>(small())) {
    const result expected = each.run(make_executor<TestType>(), {});
    const std::size_t least = least_budget(each);
    for (const std::size_t budget : {least, least + least / 7, 3 * least}) {
      CAPTURE(each.name, budget);
      watched_allocator allocator;
      const auto exec = watched_executor<TestType>(allocator, budget);
      CHECK(relative_error(each.run(exec, {}), expected) < 1e-3);
      CHECK(std::max(allocator.peak, exec.memory().peak) <= budget);
      CHECK(allocator.held + exec.memory().current == 0);
    }
  }
}

// On the GPU these are the device's allocations, and on the CPU every one of the host's.
TEMPLATE_TEST_CASE("a failure at any allocation leaves the executor usable", "[promises]", cpu, gpu) {
  const inputs tiny{40};
  const bool is_tight = GENERATE(false, true);
  if (on_gpu<TestType>) need_gpu();
  // A paged job mostly waits for the device, so threads share its turns.
  constexpr int threads = on_gpu<TestType> ? 8 : 1;
  for (const job<TestType>& each : jobs_on<TestType>(tiny)) {
    CAPTURE(each.name, is_tight);
    const std::size_t budget = is_tight ? least_budget(each) : 0;
    std::vector<std::future<int>> shares(threads);
    for (int first = 0; first < threads; ++first)
      shares[first] = std::async(threads > 1 ? std::launch::async : std::launch::deferred,
                                 fail_allocations<TestType>, std::cref(each), budget, first, threads);
    int failures = 0;
    for (std::future<int>& share : shares) REQUIRE_NOTHROW(failures += share.get());
    CHECK(failures > 1);
  }
}

TEMPLATE_TEST_CASE("a cancel at any progress call leaves the executor usable", "[promises]", cpu, gpu) {
  for (const job<TestType>& each : jobs_on<TestType>(small())) {
    const auto exec = make_executor<TestType>(GENERATE(false, true) ? 2 * least_budget(each) : 0);
    int calls = 0;
    const result expected = each.run(exec, [&](const progress& now) {
      CHECK(now.done <= now.total);
      return ++calls > 0;
    });
    CAPTURE(each.name, calls);
    CHECK(calls > 0);
    for (int turn = 0; turn < calls; ++turn) {
      int left = turn;
      CHECK_THROWS_AS(each.run(exec, [&](const progress& /*now*/) { return left-- > 0; }), cancelled);
      CHECK(exec.memory().current == 0);
    }
    CHECK(each.run(exec, {}) == expected);
  }
}

TEMPLATE_TEST_CASE("eight threads share one executor", "[promises]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const std::vector<job<TestType>> jobs = jobs_on<TestType>(small());
  std::vector<result> expected(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) expected[i] = jobs[i].run(exec, {});
  std::vector<std::future<bool>> threads(8);
  for (std::size_t first = 0; first < threads.size(); ++first) {
    threads[first] = std::async(std::launch::async, [&, first] {
      bool same = true;
      for (std::size_t i = first; i < first + 2 * jobs.size(); ++i)
        same &= jobs[i % jobs.size()].run(exec, {}) == expected[i % jobs.size()];
      return same;
    });
  }
  for (std::future<bool>& thread : threads) CHECK(thread.get());
  CHECK(exec.memory().current == 0);
}

TEMPLATE_TEST_CASE("ten times the rows take no more than about ten times the memory", "[promises]", cpu,
                   gpu) {
  if (on_gpu<TestType>) need_gpu();
  const inputs usual{400};
  const inputs large{4000};
  const auto peak_of = [](const job<TestType>& each) {
    const auto exec = make_executor<TestType>(0, 1);
    each.run(exec, {});
    return exec.memory().peak;
  };
  const job_list<TestType> jobs = jobs_on<TestType>(usual);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    CAPTURE(jobs[i].name);
    CHECK(peak_of(jobs_on<TestType>(large)[i]) <= (jobs[i].caches_pairs ? 120 : 12) * peak_of(jobs[i]));
  }
}

}  // namespace gpuml::testing
