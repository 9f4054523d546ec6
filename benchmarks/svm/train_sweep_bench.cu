// sweep/train
#include "support/data_sets.hpp"
#include "support/sweep.hpp"

#include <gpuml/svm.cuh>

namespace gpuml::bench::training_sweep {
namespace {

/// SMO's work is that of LIBSVM's: a kernel value for each of a problem's rows in each step, and a working
/// set's worth to choose it. Newton's is a pass over the rows in each step.
class train_sweep {
 public:
  void run(benchmark::State& state) {
    points_.move("rows");
    for (const index_t rows : {1000, 1024, 1025, 4000, 16'000, 64'000, 199'999, 200'000, 1'000'000})
      add(rows, cluster_set({rows, 28}), svm::rbf{});
    const labelled documents = document_set({1'000'000});
    points_.move("sparse rows");
    for (const index_t rows : {1000, 4000, 16'000, 50'000, 60'000, 150'000})
      add_first(rows, documents, svm::rbf{0.5});
    points_.move("linear rows");
    for (const index_t rows : {1025, 4096, 4097, 30'000, 200'000, 1'000'000})
      add(rows, cluster_set({rows, 28}), svm::linear{});
    points_.move("linear text");
    for (const index_t rows : {8193, 30'000, 200'000, 1'000'000}) add_first(rows, documents, svm::linear{});
    points_.move("classes");
    for (const int classes : {2, 3, 6, 10, 20, 50, 150, 250, 400})
      add(classes, cluster_set({20'000, 28, classes, 0.4}), svm::rbf{});
    points_.move("text classes");
    for (const int classes : {2, 3, 6, 20, 60}) add(classes, document_set({30'000, classes}), svm::rbf{0.5});

    const labelled data = cluster_set({20'000, 28});
    points_.move("C");
    for (const double c : {0.1, 1., 10., 100., 200., 201., 1000.}) add(c, data, svm::rbf{}, c);
    points_.move("gamma");
    for (const double gamma : {0.001, 0.01, 0.1, 1., 10.}) add(gamma, data, svm::rbf{gamma});

    // The budget is a multiple of the data's size. Going from resident to paged rows may cost more.
    const labelled wide = cluster_set({30'000, 1024});
    const labelled text = document_set({20'000, 4});
    move_budget("budget", wide, svm::rbf{}, 122'880'000, {8, 4, 2.5});
    move_budget("paged", wide, svm::rbf{}, 122'880'000, {1, 0.5, 0.25, 0.2, 0.16, 0.13, 0.1});
    move_budget("text budget", text, svm::rbf{0.5}, 13'400'000, {350, 250, 170, 120, 85, 42, 30, 21, 15});
    points_.report(state);
  }

 private:
  void move_budget(const std::string& name, const labelled& data, const svm::any_kernel& kernel, double bytes,
                   std::initializer_list<double> multiples) {
    points_.move(name);
    for (const double multiple : multiples) {
      const gpu exec = make_gpu(static_cast<std::size_t>(multiple * bytes));
      // A long point is timed only once, and must not pay for a new executor's pinned slots and pool.
      svm::train(exec, data.x, data.y, kernel, svm::c_svc{}, {.max_iterations = 1});
      add_on(exec, multiple, data.x, data.y, kernel, 1);
    }
  }

  template <class Point>
  void add(Point point, const labelled& data, const svm::any_kernel& kernel, double c = 1) {
    add_on(exec_, static_cast<double>(point), resident_matrix{exec_, data.x}, data.y, kernel, c);
  }

  void add_first(index_t rows, const labelled& data, const svm::any_kernel& kernel) {
    add_on(exec_, static_cast<double>(rows), resident_matrix{exec_, data.x.view().slice(0, rows)},
           {data.y.begin(), data.y.begin() + rows}, kernel, 1);
  }

  void add_on(const gpu& exec, double point, const matrix_view& x, const std::vector<double>& y,
              const svm::any_kernel& kernel, double c) {
    svm::training_report report;
    points_.add(point, [&] {
      report = svm::train(exec, x, y, kernel, svm::c_svc{c}).report;
      const double rows = 2. * static_cast<double>(x.rows) / static_cast<double>(report.labels.size());
      return static_cast<double>(report.iterations) * (rows + 1024);
    });
    expect(report.converged, "training did not converge at ", point);
  }

  gpu exec_ = make_gpu();
  sweep points_{"sweep/train"};
};

const workload workloads[] = {{"sweep/train", [](benchmark::State& state) { train_sweep{}.run(state); }}};

}  // namespace
}  // namespace gpuml::bench::training_sweep
