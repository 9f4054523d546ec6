// The scorer inside a user's own CUDA code: streams, graphs, allocators and the device-side ref.
#include "support/executors.hpp"
#include "support/svm_reference.hpp"

#include <gpuml/svm.cuh>

using namespace gpuml;
using namespace gpuml::testing;
using detail::check;

namespace {

struct counting_allocator {
  int allocations = 0;
  int fail_at = -1;
  std::size_t held = 0;

  void* allocate(std::size_t bytes, cudaStream_t stream) {
    if (allocations++ == fail_at) throw std::bad_alloc{};
    void* pointer = nullptr;
    check(cudaMallocAsync(&pointer, bytes, stream), "allocate");
    held += bytes;
    return pointer;
  }

  void deallocate(void* pointer, std::size_t bytes, cudaStream_t stream) {
    held -= bytes;
    cudaFreeAsync(pointer, stream);
  }
};

struct score_by_ref {
  svm::model_ref<> model;
  matrix_view rows;
  double* labels;
  double* decisions;

  GPUML_INLINE void operator()(index_t row) const {
    const double* features = static_cast<const double*>(rows.values) + row * rows.columns;
    labels[row] = model.predict(features, rows.columns, decisions + row * model.decision_count());
  }
};

__global__ void wait_for_release(const volatile int* released) {
  while (*released == 0) {
  }
}

}  // namespace

TEMPLATE_TEST_CASE("predict_async scores any number of rows in its workspace", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const svm::model model = random_model(svm::rbf{0.3}, random_rows(700, 20, 1), 3);
  const svm::scorer scorer{exec, model};
  dense_matrix<double> host = random_rows(2500, 20, 2);
  const std::vector<double> expected = reference_labels(model, reference_decisions(model, host));
  host.values[20 * 2400] = std::nan("");
  const resident_matrix rows{exec, host};
  buffer<int> labels{exec, 2500};
  buffer<row_status> status{exec, 2500};
  svm::workspace scratch = scorer.reserve(GENERATE(100, 1000, 5000));

  scorer.predict_async(rows, {.labels = labels, .status = status}, scratch);
  CHECK(differences(labels.to_host(), expected) == 1);
  CHECK(status.to_host()[2400] == row_status::not_finite);
  CHECK(std::ranges::count(status.to_host(), row_status::ok) == 2499);
  if (on_gpu<TestType>)
    CHECK_FAILS(scorer.predict_async(host, {.labels = labels}, scratch), invalid_argument,
                "device or pinned");
}

TEST_CASE("predict_async is captured in graphs that run on two streams at once", "[svm]") {
  need_gpu();
  counting_allocator allocator;
  const gpu exec = make_gpu({.allocator = std::ref(allocator)});
  const auto [kind, features, count] =
      GENERATE(table<data_kind, index_t, index_t>({{data_kind::uniform, 10, 256},
                                                   {data_kind::uniform, 10, 9000},
                                                   {data_kind::uniform, 70, 3000},
                                                   {data_kind::very_sparse, 200, 900},
                                                   {data_kind::binary, 70, 900}}));
  const svm::model model = random_model(svm::rbf{0.1}, random_rows(400, features, 1, kind));
  const svm::scorer scorer{exec, model};

  struct lane {
    dense_matrix<double> host;
    resident_matrix rows;
    buffer<float> decisions;
    svm::workspace scratch;
    detail::owned_stream stream = detail::make_stream(cudaStreamNonBlocking);
    cudaGraphExec_t replay = nullptr;
  };
  std::array<lane, 2> lanes;
  unsigned seed = 2;
  for (lane& each : lanes) {
    each.host = random_rows(count, features, seed++, kind);
    each.rows = {exec, each.host};
    each.decisions = {exec, count};
    each.scratch = scorer.reserve(count);
    const int allocations = allocator.allocations;
    cudaGraph_t graph = nullptr;
    // A capture fails if anything allocates, waits or uses the default stream.
    check(cudaStreamBeginCapture(each.stream.get(), cudaStreamCaptureModeGlobal), "capture");
    scorer.predict_async(each.rows, {.decision_values = each.decisions}, each.scratch, each.stream.get());
    check(cudaStreamEndCapture(each.stream.get(), &graph), "capture");
    check(cudaGraphInstantiate(&each.replay, graph), "instantiate");
    check(cudaGraphDestroy(graph), "destroy");
    CHECK(allocator.allocations == allocations);
  }
  for (int round = 0; round < 20; ++round) {
    for (const lane& each : lanes) check(cudaGraphLaunch(each.replay, each.stream.get()), "replay");
  }
  for (const lane& each : lanes) {
    check(cudaStreamSynchronize(each.stream.get()), "wait");
    CHECK(relative_error(each.decisions.to_host(), reference_decisions(model, each.host)) <= 1e-5);
    check(cudaGraphExecDestroy(each.replay), "destroy");
  }
}

TEST_CASE("scoring neither uses the default stream nor waits for the device", "[svm][concurrent]") {
  need_gpu();
  const detail::owned_stream stream = detail::make_stream(cudaStreamNonBlocking);
  const gpu exec = make_gpu({.stream = stream.get(), .memory_budget = 2_MiB});
  const svm::scorer scorer{exec, random_model(svm::rbf{0.3}, random_rows(100, 20, 1))};
  const dense_matrix<double> rows = random_rows(20'000, 20, 2);
  // Loading a kernel and pinning memory both wait for the device, but happen only once.
  const std::vector<double> expected = scorer.predict(rows);

  const detail::owned_pinned word = detail::make_pinned(sizeof(int));
  auto* released = static_cast<volatile int*>(word.get());
  *released = 0;
  wait_for_release<<<1, 1>>>(released);
  const std::jthread watchdog{[&](const std::stop_token& stop) {
    for (int i = 0; i < 500 && !stop.stop_requested(); ++i)
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    *released = 1;
  }};
  CHECK(differences(scorer.predict(rows), expected) == 0);
  CHECK(cudaStreamQuery(nullptr) == cudaErrorNotReady);
  *released = 1;
  check(cudaStreamSynchronize(nullptr), "wait");
}

TEST_CASE("a failed allocation or an unrelated CUDA error leaves the executor usable", "[svm]") {
  need_gpu();
  counting_allocator allocator;
  const gpu exec = make_gpu({.allocator = std::ref(allocator)});
  const svm::model model = random_model(svm::rbf{0.3}, random_rows(100, 20, 1), 3);
  const dense_matrix<double> rows = random_rows(1000, 20, 2);
  const std::vector<double> expected = svm::scorer{exec, model}.predict(rows);
  for (int failing = allocator.allocations - 1; failing >= 0; --failing) {
    allocator = {.fail_at = failing};
    CHECK_THROWS_AS(svm::scorer(exec, model).predict(rows), std::bad_alloc);
    CHECK(allocator.held == 0);
    CHECK(exec.memory().current == 0);
  }
  REQUIRE(cudaSetDevice(9999) != cudaSuccess);
  CHECK(differences(svm::scorer{exec, model}.predict(rows), expected) == 0);
  cudaGetLastError();
}

TEST_CASE("more than 2^31 elements on the device are used in place", "[svm][large]") {
  const auto exec = make_executor<gpu>();
  constexpr index_t features = 64;
  constexpr index_t rows = (index_t{1} << 25) + 1001;
  if (exec.memory().budget < 10_GiB) SKIP("the card is too small");
  const svm::model model = random_model(svm::rbf{0.05}, random_rows(4, features, 1));
  const dense_matrix<float> tail = to_dense<float>(random_rows(2000, features, 2));
  buffer<float> values{exec, rows * features};
  check(cudaMemsetAsync(values.data(), 0, values.size() * sizeof(float), exec.stream()), "clear");
  const bool by_column = GENERATE(false, true);
  const matrix_view all =
      by_column ? column_major(values, rows, features) : row_major(values, rows, features);
  const dense_matrix<float> laid_out =
      to_dense<float>(tail, by_column ? order::column_major : order::row_major);
  const index_t run = by_column ? tail.rows : features;
  check(cudaMemcpy2DAsync(values.data() + (rows - tail.rows) * all.row_stride,
                          sizeof(float) * (by_column ? rows : features), laid_out.values.data(),
                          sizeof(float) * run, sizeof(float) * run, std::ssize(tail.values) / run,
                          cudaMemcpyDefault, exec.stream()),
        "copy");

  const std::vector<double> decisions = svm::scorer{exec, model}.decision_values(all);
  CHECK(relative_error(std::vector<double>(decisions.end() - tail.rows, decisions.end()),
                       reference_decisions(model, tail)) <= 1e-5);
  CHECK(exec.memory().peak < values.size() * sizeof(float) + 256_MiB);
}

TEMPLATE_TEST_CASE("a ref scores a row inside the user's kernel", "[svm]", cpu, gpu) {
  const auto exec = make_executor<TestType>();
  const data_kind kind = GENERATE(data_kind::uniform, data_kind::very_sparse, data_kind::binary);
  const svm::any_kernel kernel = GENERATE(svm::any_kernel{svm::rbf{0.1}}, svm::any_kernel{svm::linear{}});
  const svm::model model = random_model(kernel, random_rows(90, 80, 1, kind), GENERATE(2, 5));
  const svm::scorer scorer{exec, model};
  const dense_matrix<double> host = random_rows(70, 85, 2, kind);
  const resident_matrix rows{exec, host};
  buffer<double> labels{exec, 70};
  buffer<double> decisions{exec, 70 * model.decision_count()};
  detail::launcher_t<TestType>{exec}.for_each(
      70, score_by_ref{scorer.ref(), rows, labels.data(), decisions.data()});
  const std::vector<double> expected = reference_decisions(model, host);
  CHECK(relative_error(decisions.to_host(), expected) <= 1e-12);
  CHECK(differences(labels.to_host(), reference_labels(model, expected)) == 0);
}
