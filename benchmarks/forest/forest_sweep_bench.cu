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
    for (const threshold_kind kind : {threshold_kind::random, threshold_kind::best, threshold_kind::binned}) {
      kind_ = kind;
      start("rows");
      for (const index_t rows :
           {1'000, 4'000, 5'000, 30'000, 200'000, 500'000, 1'000'000, 3'000'000, 10'000'000}) {
        if (kind != threshold_kind::best || rows <= 1'000'000)
          add(static_cast<double>(rows), clustered(rows, 28), 12, 16);
      }
      move("features", {2, 8, 32, 33, 128, 512},
           [](double width) { return clustered(50'000, static_cast<index_t>(width)); });
      move("classes", {2, 5, 12, 30, 70, 160, 400, 1000},
           [](double classes) { return clustered(50'000, 28, static_cast<int>(classes)); });
      move("distinct", {2, 16, 255, 257, 4000}, [](double count) {
        return changed([count](float value, float /*chance*/) {
          return std::floor(static_cast<float>(count) / (1 + std::exp(-2 * value)));
        });
      });
      move("missing", {0, 1e-4, 0.01, 0.1, 0.5}, [](double share) {
        return changed([share](float value, float chance) { return chance < share ? NAN : value; });
      });
      start("depth");
      const testing::cluster_set set = clustered(200'000, 28);
      for (const int depth : {2, 4, 8, 12, 16, 24, 48}) add(depth, set, depth, 32);
    }
    points_.report(state);
  }

 private:
  static testing::cluster_set clustered(index_t rows, index_t features, int classes = 2) {
    return testing::clusters({rows, features, classes});
  }

  template <class Change>
  static testing::cluster_set changed(const Change& change) {
    testing::cluster_set set = clustered(100'000, 28);
    for (std::size_t i = 0; i < set.x.values.size(); ++i)
      set.x.values[i] = change(set.x.values[i], uniform(3, i));
    return set;
  }

  void start(const char* what) {
    constexpr const char* names[] = {"random ", "best ", "binned "};
    points_.move(names[static_cast<int>(kind_)] + std::string{what});
  }

  template <class Make>
  void move(const char* what, std::initializer_list<double> points, const Make& make) {
    start(what);
    for (const double point : points) add(point, make(point), 12, 32);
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
  sweep points_;
};

const workload forest_workload{"sweep/forest", [](benchmark::State& state) { forest_sweep{}.run(state); }};

}  // namespace
}  // namespace gpuml::bench::tree_sweep
