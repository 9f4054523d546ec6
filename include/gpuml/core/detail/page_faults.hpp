// Takes a large array's page faults on several threads, since they cost more than filling it does.
#pragma once

#include <gpuml/core/detail/host_array.hpp>
#include <gpuml/core/detail/thread_pool.hpp>

namespace gpuml::detail {

/// The content is lost.
template <class T>
void touch_pages(thread_pool& threads, T* values, index_t count) {
  constexpr index_t huge_page = 2_MiB;
  const auto before = static_cast<index_t>(-reinterpret_cast<std::uintptr_t>(values) % huge_page);
  threads.run(greater<index_t>(count * index_t{sizeof(T)} - before, 0) / huge_page, [&](index_t page) {
    std::byte* first = reinterpret_cast<std::byte*>(values) + before + page * huge_page;
    for (index_t i = 0; i < huge_page; i += 4_KiB) first[i] = {};
  });
}

template <class T>
void resize_with(thread_pool& threads, std::vector<T>& values, index_t count) {
  reserve_large(values, count);
  if (values.empty()) touch_pages(threads, values.data(), count);
  values.resize(count);
}

}  // namespace gpuml::detail
