// sweep/cf: the cost of a build must not jump as one property of the ratings moves. The work is the pairs of
// one user's ratings, with a rating as 16 pairs, a list's entry, which goes to the host, as 32, and an item
// as 256.
#include "rating_lists.hpp"
#include "support/sweep.hpp"

#include <gpuml/chunked/resident_matrix.hpp>

namespace gpuml::bench::recommending::sweeping {
namespace {

class cf_sweep {
 public:
  void run(benchmark::State& state) {
    points_.move("items");
    for (const int count : {1'000, 3'000, 10'000, 20'000, 40'000, 100'000, 300'000, 1'000'000, 3'000'000})
      add(count, testing::purchases({users, count}));
    points_.move("skew");
    for (const double offset : {1e6, 1e4, 1e3, 100., 10., 1.})
      add(1 / offset, testing::purchases({users, items, offset}));
    csr_matrix<float> set = testing::purchases({users, items});
    points_.move("list size");
    for (const int size : {10, 30, 75, 200, 512, 513, 1'000}) add(size, set, {.list_size = size});
    points_.move("values");
    const std::function<double(double)> kinds[] = {
        [](double chance) { return std::floor(1 + 5 * chance); },
        [](double chance) { return std::floor(1 / (0.002 + chance)); }, [](double chance) { return chance; }};
    const auto fill = [&](int kind) {
      for (std::size_t i = 0; i < set.values.size(); ++i)
        set.values[i] = static_cast<float>(kinds[kind](detail::unit_interval(detail::random_bits(4, i))));
    };
    for (const int kind : {0, 1, 2}) {
      fill(kind);
      add(kind, set);
    }
    fill(0);
    points_.move("similarity");
    for (const int kind : {4, 0, 2, 5, 1, 3})  // by the bytes of a target's sums
      add(kind, set, {}, cf::any_similarity{static_cast<cf::similarity_kind>(kind)});
    points_.report(state);
  }

 private:
  static constexpr int users = 300'000;
  static constexpr int items = 50'000;

  void add(double point, const csr_matrix<float>& set, const cf::settings& chosen = {},
           cf::any_similarity similarity = {}) {
    double pairs = 0;
    for (index_t user = 0; user < set.rows; ++user)
      pairs += std::pow(set.offsets[user + 1] - set.offsets[user], 2);
    const resident_matrix rows{exec_, set};
    points_.add(point, [&] {
      const cf::item_lists lists = cf::neighbours(exec_, rows.view(), similarity, chosen);
      return pairs +
             static_cast<double>(16 * set.values.size() + 32 * lists.entries().size() + 256 * set.columns);
    });
  }

  gpu exec_ = make_gpu();
  sweep points_{"sweep/cf"};
};

const workload sweep_workload{"sweep/cf", [](benchmark::State& state) { cf_sweep{}.run(state); }};

}  // namespace
}  // namespace gpuml::bench::recommending::sweeping
