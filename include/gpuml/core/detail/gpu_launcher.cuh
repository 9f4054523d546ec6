// The GPU executor's primitives: launches on one stream. They mirror cpu_launcher's.
#pragma once

#include <gpuml/core/detail/cpu_launcher.hpp>
#include <gpuml/core/detail/thread_group.cuh>
#include <gpuml/core/gpu.hpp>

#include <cuda_runtime.h>

namespace gpuml::detail {

/// The lanes for an item of `length` elements.
GPUML_INLINE int lanes_for(index_t length) {
  int lanes = 1;
  while (lanes < warp_size && lanes < length) lanes *= 2;
  return lanes;
}

inline namespace GPUML_ABI {

#ifdef __CUDA_ARCH_LIST__
inline constexpr int compiled_architectures[] = {__CUDA_ARCH_LIST__};
#else
inline constexpr int compiled_architectures[] = {750};
#endif

GPUML_KERNEL void empty_kernel() {}

/// The architecture of the code that the current device runs. Only the driver knows which of several that is,
/// since some may lack PTX.
inline int running_architecture([[maybe_unused]] int device) {
  if constexpr (std::size(compiled_architectures) == 1) {
    return compiled_architectures[0] / 10;
  } else {
    thread_local std::pair<int, int> last{-1, 0};
    if (last.first != device) {
      cudaFuncAttributes found{};
      check(cudaFuncGetAttributes(&found, empty_kernel), "find code for this GPU");
      last = {device, found.ptxVersion};
    }
    return last.second;
  }
}

inline constexpr int for_each_threads = 256;

template <class Body>
GPUML_KERNEL void __launch_bounds__(for_each_threads) for_each_kernel(index_t count, const Body body) {
  const index_t i = index_t{blockIdx.x} * for_each_threads + threadIdx.x;
  if (i < count) body(i);
}

template <class Body>
GPUML_KERNEL void __launch_bounds__(for_each_threads)
    for_each_lane_group_kernel(index_t count, int lanes, const Body body) {
  const index_t i = (index_t{blockIdx.x} * for_each_threads + threadIdx.x) >> (__ffs(lanes) - 1);
  if (i < count) body(i, lane_group{lanes});
}

/// Half of a multiprocessor's registers, so that a block can start beside another stream's blocks.
inline constexpr int block_threads = 512;

template <class Body>
GPUML_KERNEL void __launch_bounds__(block_threads, 2) for_each_block_kernel(const Body body) {
  body(blockIdx.x, thread_block<block_threads>{});
}

struct launch_shape {
  index_t blocks;
  int threads;
  std::size_t shared_bytes = 0;
  int cluster_blocks = 1;  ///< More need sm_90.
};

/// Keeps the executor's device current while it lives.
class gpu_launcher {
 public:
  static constexpr bool is_gpu = true;

  explicit gpu_launcher(const gpu& executor, cudaStream_t stream = nullptr)
      : call_(state_of(executor), stream == nullptr),
        properties_(state_of(executor).properties()),
        stream_(stream != nullptr ? stream : executor.stream()) {
    properties_.architecture = running_architecture(state_of(executor).device());
  }

  gpu_launcher(const gpu& executor, side_stream /*tag*/) : gpu_launcher(executor) {
    own_stream_ = make_stream(cudaStreamNonBlocking);
    stream_ = own_stream_.get();
  }

  gpu_launcher(const gpu_launcher&) = delete;
  gpu_launcher& operator=(const gpu_launcher&) = delete;

  /// Memory is freed in the order of the executor's stream, which knows nothing of a side stream's work.
  ~gpu_launcher() {
    if (own_stream_) cudaStreamSynchronize(stream_);
  }

  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  [[nodiscard]] const device_properties& properties() const { return properties_; }

  /// The blocks of 256 threads that run at once.
  [[nodiscard]] index_t concurrent_blocks() const { return index_t{4} * properties_.multiprocessors; }

  /// The rows of work that make a launch's last wave of blocks matter little.
  [[nodiscard]] index_t saturating_rows() const { return index_t{4096} * properties_.multiprocessors; }

  template <class... Parameters>
  void launch(void (*kernel)(Parameters...), launch_shape shape,
              const std::type_identity_t<Parameters>&... arguments) const {
    if (shape.blocks == 0) return;
    require(shape.blocks <= std::numeric_limits<int>::max(), "a launch of ", shape.blocks,
            " blocks is too large");
    const auto* entry = reinterpret_cast<const void*>(kernel);
    if (shape.shared_bytes > 36_KiB) allow_shared_memory(entry, shape.shared_bytes);
    void* pointers[] = {static_cast<void*>(const_cast<Parameters*>(&arguments))...};
    cudaLaunchAttribute clusters{};
    clusters.id = cudaLaunchAttributeClusterDimension;
    clusters.val.clusterDim = {static_cast<unsigned>(shape.cluster_blocks), 1, 1};
    const cudaLaunchConfig_t config{dim3(static_cast<unsigned>(shape.blocks)),
                                    dim3(shape.threads),
                                    shape.shared_bytes,
                                    stream_,
                                    &clusters,
                                    shape.cluster_blocks > 1 ? 1U : 0U};
    check(cudaLaunchKernelExC(&config, entry, pointers), "launch a kernel");
  }

  template <class Body>
  void for_each(index_t count, const Body& body, index_t /*cost*/ = 0) const {
    launch(for_each_kernel<Body>, {ceil_div(count, for_each_threads), for_each_threads}, count, body);
  }

  template <class Body>
  void for_each_lane_group(index_t count, index_t length, const Body& body) const {
    const int lanes = lanes_for(length);
    launch(for_each_lane_group_kernel<Body>, {ceil_div(count * lanes, for_each_threads), for_each_threads},
           count, lanes, body);
  }

  template <class Body>
  void for_each_block(index_t count, const Body& body) const {
    launch(for_each_block_kernel<Body>, {count, block_threads}, body);
  }

  void copy(void* to, const void* from, std::size_t bytes) const {
    copy_async(to, from, bytes);
    wait();
  }

  void copy_async(void* to, const void* from, std::size_t bytes) const {
    detail::copy_async(to, from, bytes, stream_);
  }

  void zero(void* memory, std::size_t bytes) const {
    if (bytes > 0) check(cudaMemsetAsync(memory, 0, bytes, stream_), "clear memory");
  }

  /// It waits when it ends, so it can guard a host array that queued work reads.
  class milestone {
   public:
    milestone() = default;
    milestone(const milestone&) = delete;
    milestone& operator=(const milestone&) = delete;
    ~milestone() {
      if (event_) cudaEventSynchronize(event_.get());
    }

    void wait() const {
      if (event_) check(cudaEventSynchronize(event_.get()), "run the queued work");
    }

    [[nodiscard]] bool is_reached() const { return !event_ || is_done(cudaEventQuery(event_.get())); }

   private:
    friend gpu_launcher;
    owned_event event_;
  };

  void mark(milestone& point) const {
    if (!point.event_) point.event_ = make_event();
    check(cudaEventRecord(point.event_.get(), stream_), "record an event");
  }

  void wait() const { check(cudaStreamSynchronize(stream_), "run the queued work"); }

  [[nodiscard]] bool is_idle() const { return is_done(cudaStreamQuery(stream_)); }

 private:
  static bool is_done(cudaError_t state) {
    if (state != cudaErrorNotReady) check(state, "run the queued work");
    return state == cudaSuccess;
  }

  /// The limit belongs to the kernel, not the launch, so it only ever gets one value: threads cannot race.
  void allow_shared_memory(const void* kernel, std::size_t bytes) const {
    cudaFuncAttributes found{};
    check(cudaFuncGetAttributes(&found, kernel), "read a kernel's attributes");
    if (static_cast<int>(bytes) <= found.maxDynamicSharedSizeBytes) return;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               properties_.shared_bytes - static_cast<int>(found.sharedSizeBytes)),
          "reserve shared memory");
  }

  gpu_call call_;
  device_properties properties_;
  cudaStream_t stream_;
  owned_stream own_stream_;
};

}  // namespace GPUML_ABI

template <>
struct launcher_of<gpu> {
  using type = gpu_launcher;
};

}  // namespace gpuml::detail
