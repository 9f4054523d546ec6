#include "support/failing_new.hpp"

#include <cstdlib>
#include <new>

void* operator new(std::size_t bytes) {
  std::atomic<int>& left = gpuml::testing::news_until_failure;
  void* memory = left.load(std::memory_order_relaxed) >= 0 && left.fetch_sub(1) == 0
                     ? nullptr
                     : std::malloc(bytes + (bytes == 0 ? 1 : 0));
  if (memory == nullptr) throw std::bad_alloc{};
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
