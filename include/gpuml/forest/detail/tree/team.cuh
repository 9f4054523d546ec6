// A team on a GPU is a thread block cluster, whose blocks reach each other's shared memory. Before sm_90, and
// in a launch without clusters, it is one block.
#pragma once

#include <gpuml/core/detail/thread_group.cuh>
#include <gpuml/forest/detail/tree/team.hpp>

namespace gpuml::forest::detail {

struct teamed_block : thread_block<0> {
  index_t far_bytes = 0;  ///< From one block's scratch in device memory to the next one's.
};

#if __CUDA_ARCH__ >= 900

class cluster_team {
 public:
  int rank = static_cast<int>(__clusterRelativeBlockRank());
  int size = static_cast<int>(__clusterSizeInBlocks());

  GPUML_DEVICE explicit cluster_team(const teamed_block& block) : block_(block) {}

  GPUML_DEVICE void sync() const {
    if (size == 1) return;
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
  }

  template <class T>
  GPUML_DEVICE T sum(T value) const {
    return size == 1 ? value : warp_sum(across_blocks(value, T{0}));
  }

  template <class T>
  GPUML_DEVICE T max(T value) const {
    return size == 1 ? value : warp_max(across_blocks(value, value));
  }

  GPUML_DEVICE int scan(int count, int& next) const {
    if (size == 1) return single_thread::scan(count, next);
    const int each = across_blocks(count, 0);
    return single_thread::scan(warp_sum(each), next) + warp_sum(block_.lane % warp_size < rank ? each : 0);
  }

  template <class Place>
  GPUML_DEVICE void add_up(int count, const Place& place) const {
    merge(count, place, [](auto a, auto b) { return a + b; });
  }

  template <class Place>
  GPUML_DEVICE void raise(int count, const Place& place) const {
    merge(count, place, [](auto a, auto b) { return greater(a, b); });
  }

 private:
  template <class T>
  GPUML_DEVICE T* in_block(int other, T* own) const {
    if (__isShared(own) != 0) return static_cast<T*>(__cluster_map_shared_rank(own, other));
    return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(own) + (other - rank) * block_.far_bytes);
  }

  /// Lane i of every warp gets block i's value.
  template <class T>
  GPUML_DEVICE T across_blocks(T value, T otherwise) const {
    __shared__ T shown;
    if (block_.lane == 0) shown = value;
    sync();
    const int other = block_.lane % warp_size;
    const T found = other < size ? *in_block(other, &shown) : otherwise;
    sync();
    return found;
  }

  template <class Place, class Combine>
  GPUML_DEVICE void merge(int count, const Place& place, const Combine& combine) const {
    if (size == 1) return;
    sync();
    GPUML_ROLLED
    for (int i = rank * block_.size + block_.lane; i < count; i += size * block_.size) {
      auto* own = place(i);
      auto merged = *in_block(0, own);
      GPUML_ROLLED
      for (int other = 1; other < size; ++other) merged = combine(merged, *in_block(other, own));
      GPUML_ROLLED
      for (int other = 0; other < size; ++other) *in_block(other, own) = merged;
    }
    sync();
  }

  const teamed_block& block_;
};

GPUML_DEVICE cluster_team team_of(const teamed_block& block) { return cluster_team{block}; }

#endif

}  // namespace gpuml::forest::detail
