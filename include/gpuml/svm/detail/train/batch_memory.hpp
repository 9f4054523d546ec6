// The arrays of a batch of problems, in one allocation.
#pragma once

#include <gpuml/chunked/for_each_chunk.hpp>
#include <gpuml/core/buffer.hpp>

namespace gpuml::svm::detail {

using namespace gpuml::detail;

/// Three regions, so that each direction takes one copy.
struct batch_regions {
  arena inputs;   ///< Uploaded.
  arena results;  ///< Downloaded, and perhaps uploaded.
  arena working;

  [[nodiscard]] index_t bytes() const { return inputs.used() + results.used() + working.used(); }
};

template <class Executor>
class batch_memory {
 public:
  /// Calls `lay_out(batch_regions&)` twice: to measure the arrays, and to place them.
  template <class LayOut>
  batch_memory(const Executor& executor, const LayOut& lay_out) : executor_(executor) {
    batch_regions sizes;
    lay_out(sizes);
    memory_ = {executor, sizes.bytes()};
    std::byte* results = memory_.data() + sizes.inputs.used();
    batch_regions places{arena{memory_.data()}, arena{results}, arena{results + sizes.results.used()}};
    lay_out(places);
  }

  [[nodiscard]] buffer<std::byte>& bytes() { return memory_; }

  /// Lists a host array and its resident twin for the next transfer. Their places must ascend.
  template <class T>
  void pair(const std::vector<T>& host, const T* resident) {
    pairs_.push_back({const_cast<T*>(host.data()),
                      static_cast<std::size_t>(reinterpret_cast<const std::byte*>(resident) - memory_.data()),
                      host.size() * sizeof(T)});
  }

  void transfer(direction way) {
    pipeline<Executor>{executor_}.transfer(std::exchange(pairs_, {}), memory_.data(), way);
  }

 private:
  Executor executor_;
  buffer<std::byte> memory_;
  std::vector<placed_array> pairs_;
};

}  // namespace gpuml::svm::detail
