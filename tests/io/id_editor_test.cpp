#include "support/files.hpp"

#include <gpuml/io/detail/id_editor.hpp>

using namespace gpuml;

TEST_CASE("an edited table of ids finds each at its new number", "[io]") {
  // The slots stay in place, are too few, or lose some ids.
  const auto [count, dropped] = GENERATE(table<int, int>({{40'000, 0}, {32'760, 0}, {40'000, 5}}));
  io::id_table old;
  io::id_table added;
  std::vector<int> sources;
  std::vector<int> new_of_old(count, -1);
  for (int i = 0; i < count; ++i) {
    if (i % 1000 == 0) sources.push_back(~added.add(detail::concat("new", i)));
    old.add(detail::concat(i));
    if (i < dropped) continue;
    new_of_old[i] = static_cast<int>(sources.size());
    sources.push_back(i);
  }
  detail::thread_pool threads{3};
  const io::id_table edited = io::detail::id_editor::edited(threads, old, added, sources, new_of_old);
  REQUIRE(edited.size() == std::ssize(sources));
  int wrong = 0;
  for (int i = 0; i < edited.size(); ++i) {
    const std::string_view id = sources[i] < 0 ? added[~sources[i]] : old[sources[i]];
    wrong += edited[i] != id || edited.find(id) != i ? 1 : 0;
  }
  CHECK(wrong == 0);
  CHECK(edited.find("0") == new_of_old[0]);
}
