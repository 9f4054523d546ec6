// sweep/forest: the cost of training must not jump as one property of the table moves. The work is the rows
// that pass through the splits, times the candidates, with a leaf as a few rows' worth.
#include "support/data_sets.hpp"
#include "support/sweep.hpp"

#include <gpuml/chunked/resident_matrix.hpp>

#include <gpuml/forest.cuh>

namespace gpuml::bench::tree_sweep {
namespace {

using forest::threshold_kind;

/// Of some of the rows, over all of the trees.
double summed_depth(const forest::model& model, const matrix_view& x) {
  constexpr index_t sampled = 64;
  const forest::detail::trees_view trees = detail::access::state(model).trees.view();
  double steps = 0;
  for (index_t i = 0; i < sampled * model.tree_count(); ++i) {
    const forest::detail::tree_view tree = trees[i / sampled];
    const detail::row_reader row{x, i * 7919 % x.rows};
    for (int node = 0; tree.features[node] >= 0; ++steps) {
      const forest::detail::branch fork = tree.branches[node];
      node = fork.sends_away(static_cast<float>(row.at(tree.features[node])), tree.shares)
                 ? fork.other_child()
                 : node + 1;
    }
  }
  return steps / sampled;
}

class forest_sweep {
 public:
  void run(benchmark::State& state) {
    move(
        "rows", {1e3, 4e3, 5e3, 3e4, 2e5, 5e5, 1e6, 3e6, 1e7},
        [](double rows) { return clustered(static_cast<index_t>(rows), 28); }, 16);
    move("features", {2, 8, 32, 33, 128, 512},
         [](double width) { return clustered(50'000, static_cast<index_t>(width)); });
    move("classes", {2, 5, 12, 30, 70, 160, 400, 1000},
         [](double classes) { return clustered(50'000, 28, static_cast<int>(classes)); });
    const testing::cluster_set plain = clustered(100'000, 28);
    move("distinct", {2, 16, 255, 257, 4000}, [&](double count) {
      return changed(plain, [count](float value, float /*chance*/) {
        return std::floor(static_cast<float>(count) / (1 + std::exp(-2 * value)));
      });
    });
    move("missing", {0, 1e-4, 0.01, 0.1, 0.5}, [&](double share) {
      return changed(plain, [share](float value, float chance) { return chance < share ? NAN : value; });
    });
    const testing::cluster_set set = clustered(200'000, 28);
    for_each_kind("depth", [&] {
      for (const int depth : {2, 4, 8, 10, 12, 16, 24, 48}) add(depth, set, depth, 32);
    });
    points_.report(state);
  }

 private:
  static testing::cluster_set clustered(index_t rows, index_t features, int classes = 2) {
    return testing::clusters({rows, features, classes});
  }

  template <class Change>
  static testing::cluster_set changed(testing::cluster_set set, const Change& change) {
    for (std::size_t i = 0; i < set.x.values.size(); ++i)
      set.x.values[i] = change(set.x.values[i], uniform(3, i));
    return set;
  }

  void for_each_kind(const char* what, const std::function<void()>& series) {
    for (const auto& [kind, name] : {std::pair{threshold_kind::random, "random "},
                                     {threshold_kind::best, "best "},
                                     {threshold_kind::binned, "binned "}}) {
      kind_ = kind;
      points_.move(std::string{name} + what);
      series();
    }
  }

  void move(const char* what, const std::vector<double>& points,
            const std::function<testing::cluster_set(double)>& make, int trees = 32) {
    std::vector<testing::cluster_set> sets(points.size());
    std::ranges::transform(points, sets.begin(), make);
    for_each_kind(what, [&] {
      for (std::size_t i = 0; i < sets.size(); ++i) {
        if (kind_ != threshold_kind::best || sets[i].x.rows <= 1'000'000) add(points[i], sets[i], 12, trees);
      }
    });
  }

  void add(double point, const testing::cluster_set& set, int depth, int trees) {
    const resident_matrix rows{exec_, set.x};
    const forest::recipe how{
        .threshold = kind_, .limits = {.max_depth = depth}, .method = forest::bagged{trees}};
    const auto train = [&] { return forest::train(exec_, rows, set.classes, how).model; };
    const forest::model model = train();
    const double visits = summed_depth(model, set.x) * static_cast<double>(set.x.rows) +
                          16. * static_cast<double>(model.node_count());
    points_.add(point, visits * std::sqrt(static_cast<double>(set.x.columns)), train);
  }

  gpu exec_ = make_gpu();
  threshold_kind kind_{};
  sweep points_{"sweep/forest"};
};

const workload forest_workload{"sweep/forest", [](benchmark::State& state) { forest_sweep{}.run(state); }};

}  // namespace
}  // namespace gpuml::bench::tree_sweep
