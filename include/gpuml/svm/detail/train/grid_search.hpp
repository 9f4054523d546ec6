// Cross-validates the points of a grid on the same folds. Points that differ only in C form a *chain*, in
// which each starts from the last one's solution.
#pragma once

#include <gpuml/svm/detail/train/fit.hpp>
#include <gpuml/svm/detail/train/unseen_grid.hpp>

#include <mutex>
#include <set>

namespace gpuml::svm::detail {

using grid_chain = std::vector<int>;

/// Each chain's C ascends. Kernels count as the same if they agree on a few numbers.
template <class Kernel>
std::vector<grid_chain> chains_of(const std::vector<grid_point<Kernel>>& points, bool warm) {
  const auto trace = [](const grid_point<Kernel>& point) {
    const formulation& form = point.formulation;
    return std::array{kernel_value(point.kernel, 1e-6), kernel_value(point.kernel, 0.37),
                      term_of(point.kernel, 0.3, 0.7), form.nu, form.epsilon};
  };
  std::vector<grid_chain> chains;
  for (int point = 0; point < std::ssize(points); ++point) {
    const auto is_alike = [&](const grid_chain& chain) {
      return trace(points[chain[0]]) == trace(points[point]);
    };
    const auto found = warm ? std::ranges::find_if(chains, is_alike) : chains.end();
    grid_chain& chain = found != chains.end() ? *found : chains.emplace_back();
    const auto is_larger = [&](int other) {
      return points[other].formulation.c > points[point].formulation.c;
    };
    chain.insert(std::ranges::find_if(chain, is_larger), point);
  }
  return chains;
}

class grid_validation {
 public:
  grid_validation(thread_pool& threads, const row_targets& data, std::vector<const formulation*> forms,
                  const fold_request& request, const train_options& options)
      : threads_(threads),
        data_(data),
        forms_(std::move(forms)),
        type_(forms_[0]->type),
        probability_(options.probability && is_classifier(type_)),
        after_folds_(options.seed),
        plan_(folds_for(is_classifier(type_), data.y, request.folds, after_folds_)),
        first_fold_(request.only_fold.value_or(0)),
        last_fold_(request.only_fold ? first_fold_ + 1 : plan_.count()),
        random_(forms_.size(), after_folds_),
        found_{data.y} {
    if (needs_class_scores(request.by)) {
      const std::set<double> labels{data.y.begin(), data.y.end()};
      found_.labels = {labels.begin(), labels.end()};
    }
    found_.points.resize(forms_.size(), {std::vector<double>(data.y.size()),
                                         std::vector<double>(data.y.size() * found_.labels.size())});
  }

  [[nodiscard]] int fold_count() const { return last_fold_ - first_fold_; }

  /// Takes `folds_at_once` folds along all of the chains before the next.
  unseen_grid run(problem_sink& sink, const std::vector<grid_chain>& chains, int folds_at_once) {
    std::size_t links = 0;
    for (const grid_chain& chain : chains) links = greater(links, chain.size());
    if (links == 1) folds_at_once = 1;
    for (int first = first_fold_; first < last_fold_; first += folds_at_once) {
      std::vector<std::shared_ptr<const fit_rows>> splits;
      for (int fold = first; fold < lesser(first + folds_at_once, last_fold_); ++fold)
        splits.push_back(
            std::make_shared<fit_rows>(threads_, data_, type_, plan_.kept(fold), plan_.held_out(fold)));
      std::vector<training_report> solutions(splits.size() * chains.size());
      for (std::size_t link = 0; link < links; ++link) {
        for (std::size_t i = 0; i < solutions.size(); ++i) {
          const grid_chain& chain = chains[i % chains.size()];
          if (link < chain.size())
            submit(sink, chain[link], splits[i / chains.size()], link > 0 ? &solutions[i] : nullptr,
                   link + 1 < chain.size() ? &solutions[i] : nullptr);
        }
        if (links > 1) sink.flush();
      }
    }
    sink.flush();
    return std::move(found_);
  }

 private:
  void submit(problem_sink& sink, int point, const std::shared_ptr<const fit_rows>& split,
              const training_report* start, training_report* end) {
    if (split->held_out.empty()) return;
    const auto own = std::make_shared<fit>(
        threads_, data_, fit_request{forms_[point], point, split, probability_, start, end != nullptr});
    own->submit(sink, random_[point], [this, point, end](fit& done) {
      record(point, done);
      if (end != nullptr && !done.has_more_slices()) *end = done.take_solution();
    });
    while (own->has_more_slices()) {
      sink.flush();
      own->submit_next_slice(sink);
      if (!own->has_more_slices()) sink.flush();
    }
  }

  void record(int point, const fit& done) {
    unseen_grid::point& result = found_.points[point];
    const std::vector<double>& labels = found_.labels;
    const score_sink note = [&](int row, int label, double score) {
      result.scores[row * labels.size() + (std::ranges::lower_bound(labels, label) - labels.begin())] = score;
    };
    const std::vector<double> predictions = done.predictions(labels.empty() ? nullptr : note);
    for (std::size_t i = 0; i < predictions.size(); ++i)
      result.predictions[done.held_out()[i]] = predictions[i];
    const std::scoped_lock lock{mutex_};
    result.converged &= done.converged();
  }

  thread_pool& threads_;
  const row_targets& data_;
  std::vector<const formulation*> forms_;
  model_type type_;
  bool probability_;
  glibc_random after_folds_;
  fold_plan plan_;
  int first_fold_;
  int last_fold_;
  std::vector<glibc_random> random_;  ///< For each point.
  unseen_grid found_;
  std::mutex mutex_;
};

}  // namespace gpuml::svm::detail
