// The GPU executor.
#pragma once

#include <gpuml/core/detail/cuda_handles.hpp>
#include <gpuml/core/detail/memory.hpp>
#include <gpuml/core/detail/staging.hpp>
#include <gpuml/core/detail/thread_pool.hpp>
#include <gpuml/core/device_allocator.hpp>

#include <memory>

namespace gpuml {

struct gpu_options {
  /// The stream that orders all work; it must outlive the executor. Null: the executor makes its own.
  cudaStream_t stream = nullptr;
  /// The most device bytes to hold at once, models included. 0: nine tenths of what is free now.
  std::size_t memory_budget = 0;
  /// -1: the current device.
  int device = -1;
  /// Host threads that stage transfers. 0: as for the CPU executor.
  int threads = 0;
  /// Empty: a memory pool of the executor's own.
  device_allocator allocator{};
  /// False keeps to the general kernels.
  bool tensor_cores = true;
};

namespace detail {

struct device_properties {
  int multiprocessors = 0;
  int shared_bytes = 0;  ///< The most that one block can have.
  bool tensor_cores = false;
};

class pool_allocator {
 public:
  /// Freed memory stays in the pool up to `kept_bytes`, since mapping it again takes milliseconds.
  pool_allocator(int device, std::uint64_t kept_bytes) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, device};
    cudaMemPool_t pool = nullptr;
    check(cudaMemPoolCreate(&pool, &properties), "create a memory pool");
    pool_ = owned_pool{pool};
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
          "set up a memory pool");
  }

  void* allocate(std::size_t bytes, cudaStream_t stream) {
    void* pointer = nullptr;
    check(cudaMallocFromPoolAsync(&pointer, bytes, pool_.get(), stream), "allocate device memory");
    return pointer;
  }

  static void deallocate(void* pointer, std::size_t /*bytes*/, cudaStream_t stream) {
    cudaFreeAsync(pointer, stream);
  }

 private:
  owned_pool pool_;
};

class gpu_state final : public memory {
 public:
  /// The device must be current.
  explicit gpu_state(const gpu_options& options)
      : memory(options.memory_budget > 0 ? options.memory_budget : free_bytes() / 10 * 9),
        device_(current_device()),
        // A blocking stream, so that it follows what the user queued on the default stream.
        own_stream_(options.stream == nullptr ? make_stream(cudaStreamDefault) : owned_stream{}),
        stream_(own_stream_ ? own_stream_.get() : options.stream),
        properties_{attribute(cudaDevAttrMultiProcessorCount),
                    attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin), options.tensor_cores},
        allocator_(options.allocator ? options.allocator
                                     : device_allocator{pool_allocator{device_, lesser(available(), 2_GiB)}}),
        threads_(options.threads) {}

  [[nodiscard]] int device() const { return device_; }
  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  [[nodiscard]] const device_properties& properties() const { return properties_; }
  thread_pool& threads() { return threads_; }
  staging_shelf& shelf() { return shelf_; }

  void wait() const { check(cudaStreamSynchronize(stream_), "run the queued work"); }

  void copy(void* to, const void* from, std::size_t bytes) override {
    const device_scope scope{device_};
    copy_async(to, from, bytes, stream_);
    wait();
  }

  /// Whether `pointer` is this device's memory, or managed. Another device's is an error.
  [[nodiscard]] bool holds(const void* pointer) const {
    const cudaPointerAttributes found = attributes_of(pointer);
    require(found.type != cudaMemoryTypeDevice || found.device == device_, "the data is on GPU ",
            found.device, ", but the executor uses GPU ", device_);
    return found.type == cudaMemoryTypeDevice || found.type == cudaMemoryTypeManaged;
  }

  /// Whether a kernel can address `pointer`, as it can pinned host memory.
  [[nodiscard]] bool reaches(const void* pointer) const {
    return holds(pointer) || attributes_of(pointer).type == cudaMemoryTypeHost;
  }

 private:
  static std::size_t free_bytes() {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "read the free memory");
    return free;
  }

  static cudaPointerAttributes attributes_of(const void* pointer) {
    cudaPointerAttributes found{};
    if (pointer != nullptr) check(cudaPointerGetAttributes(&found, pointer), "locate a pointer");
    return found;
  }

  [[nodiscard]] int attribute(cudaDeviceAttr which) const {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, device_), "read the GPU's properties");
    return value;
  }

  void* acquire(std::size_t bytes) override {
    const device_scope scope{device_};
    return allocator_.allocate(bytes, stream_);
  }

  void release(void* pointer, std::size_t bytes) noexcept override {
    try {
      const device_scope scope{device_};
      allocator_.deallocate(pointer, bytes, stream_);
    } catch (...) {
      return;  // only a lost context fails here, and the memory went with it
    }
  }

  int device_;
  owned_stream own_stream_;
  cudaStream_t stream_;
  device_properties properties_;
  device_allocator allocator_;
  thread_pool threads_;
  staging_shelf shelf_;
};

}  // namespace detail

/// Runs work on one GPU. Copies share one stream, one budget and one set of pinned slots, and are
/// thread-safe.
class gpu {
 public:
  gpu() : gpu(gpu_options{}) {}

  explicit gpu(const gpu_options& options) {
    const int device = options.device == -1 ? detail::current_device() : options.device;
    detail::require(device >= 0 && device < count(), "there is no GPU ", device, ": this machine has ",
                    count());
    const detail::device_scope scope{device};
    state_ = std::make_shared<detail::gpu_state>(options);
  }

  /// The number of usable GPUs: 0 where there is no driver.
  static int count() noexcept {
    int devices = 0;
    return cudaGetDeviceCount(&devices) == cudaSuccess ? devices : 0;
  }

  [[nodiscard]] int device() const { return state_->device(); }
  [[nodiscard]] cudaStream_t stream() const { return state_->stream(); }
  [[nodiscard]] memory_usage memory() const { return state_->usage(); }

  /// Waits for the work on the executor's stream.
  void wait() const { state_->wait(); }

 private:
  friend detail::access;
  std::shared_ptr<detail::gpu_state> state_;
};

}  // namespace gpuml
