#include "support/catch.hpp"

#include <gpuml/core/detail/owner.hpp>

#include <utility>

namespace {

struct count_release {
  void operator()(int* releases) const noexcept { ++*releases; }
};
using counted = gpuml::detail::owner<int, count_release>;

}  // namespace

TEST_CASE("an owner releases its pointer once, wherever it has moved", "[core]") {
  int first = 0;
  int second = 0;
  {
    counted original{&first};
    counted moved{std::move(original)};
    CHECK(moved.get() == &first);
    CHECK(first == 0);

    moved = counted{&second};
    CHECK(first == 1);
    CHECK(second == 0);
  }
  CHECK(first == 1);
  CHECK(second == 1);
  CHECK_FALSE(counted{});
}
