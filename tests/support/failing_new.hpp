// Makes one of the test program's host allocations fail.
#pragma once

#include <atomic>

namespace gpuml::testing {

/// Each `operator new` counts this down, and the one that finds 0 throws. Negative: none does.
inline std::atomic<int> news_until_failure = -1;

}  // namespace gpuml::testing
