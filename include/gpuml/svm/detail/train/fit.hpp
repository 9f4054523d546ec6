// One model's worth of problems: a problem for each pair of classes, and the folds behind its probabilities.
// Rows that are held out ride along with each problem, so that cross-validation needs no model or scorer.
#pragma once

#include <gpuml/svm/detail/train/calibration.hpp>
#include <gpuml/svm/detail/train/held_out.hpp>
#include <gpuml/svm/detail/train/solution.hpp>

#include <atomic>
#include <memory>

namespace gpuml::svm::detail {

/// The rows of a fit. The points of a grid share each fold's.
struct fit_rows {
  std::vector<int> training;
  std::vector<int> held_out;
  class_groups classes;

  fit_rows(thread_pool& threads, const row_targets& data, model_type type, std::vector<int> rows,
           std::vector<int> unseen = {})
      : training(data.weighted(std::move(rows))), held_out(std::move(unseen)) {
    require(!training.empty(), "no row of positive weight is left to train on");
    if (is_classifier(type)) classes = {threads, data.y, training};
  }
};

struct fit_request {
  const formulation* form;
  int kernel = 0;
  std::shared_ptr<const fit_rows> rows;
  bool probability = false;
  const training_report* warm_start = nullptr;
  bool keeps_solution = true;
};

class fit : public std::enable_shared_from_this<fit> {
 public:
  static constexpr int probability_folds = 5;

  fit(thread_pool& threads, const row_targets& data, fit_request request)
      : threads_(threads),
        data_(data),
        request_(std::move(request)),
        form_(*request_.form),
        rows_(*request_.rows),
        classes_(rows_.classes),
        held_out_(rows_.held_out, is_classifier(form_.type) ? classes_.count() : 2, request_.probability) {
    const index_t count = held_out_.pairs();
    if (request_.keeps_solution || held_out_.has_more_slices()) problems_.resize(count);
    scales_.resize(count);
    if (request_.probability) unseen_decisions_.resize(count);
  }

  /// Adds the problems to the sink. `on_complete` is called when the last of them is solved.
  void submit(problem_sink& sink, glibc_random& random, std::function<void(fit&)> on_complete) {
    on_complete_ = std::move(on_complete);
    if (!is_classifier(form_.type)) submit_pair(sink, random, 0, 1, rows_.training, no_rows_);
    // LIBSVM draws the pairs' folds in turn, which is not the order that they are solved in.
    std::vector<glibc_random> draws;
    for (int i = 0; request_.probability && i < classes_.count(); ++i) {
      for (int j = i + 1; j < classes_.count(); ++j) {
        draws.push_back(random);
        random.skip(classes_.rows[i].size() + classes_.rows[j].size());
      }
    }
    for_each_pair(classes_.count(), [&](int i, int j) {
      submit_pair(sink, draws.empty() ? random : draws[pair_index(classes_.count(), i, j)], i, j,
                  classes_.rows[i], classes_.rows[j]);
    });
    count_down();
  }

  /// Once complete: whether held-out rows are left, for `submit_next_slice`, which completes it again.
  [[nodiscard]] bool has_more_slices() const { return held_out_.has_more_slices(); }

  void submit_next_slice(problem_sink& sink) {
    held_out_.next_slice();
    outstanding_ = 1;
    for_each_pair(classes_.count(), [&](int i, int j) {
      const index_t pair = pair_index(classes_.count(), i, j);
      dual_problem problem;
      problem.variables = static_cast<int>(problems_[pair].rows.size());
      problem.predicted = static_cast<int>(held_out_.slice().size());
      problem.write_out = [this, pair](dual_problem& blank) {
        pose_solved(blank, problems_[pair], held_out_.slice());
      };
      add(sink, std::move(problem), [this, i, j, pair](const dual_problem& solved) {
        held_out_.record(i, j, [&](int row) {
          return -solved.f[solved.variables + row] / scales_[pair] - problems_[pair].rho;
        });
      });
    });
    count_down();
  }

  [[nodiscard]] bool converged() const { return converged_; }
  [[nodiscard]] const std::vector<int>& held_out() const { return held_out_.slice(); }

  /// The label or value for each of `held_out()`.
  [[nodiscard]] std::vector<double> predictions(const score_sink& note) const {
    return held_out_.predictions({form_.type, held_out_.classes(), nullptr, classes_.labels.data(),
                                  platt_.empty() ? nullptr : platt_.data()},
                                 note);
  }

  /// What a warm start needs. The fit no longer has it.
  training_report take_solution() {
    return {.converged = converged_, .labels = classes_.labels, .problems = std::move(problems_)};
  }

  /// Everything of the model but its kernel and support vectors, whose rows the report lists.
  template <class Kernel>
  void assemble(basic_model<Kernel>& model, training_report& report) {
    report = take_solution();
    model.type = form_.type;
    model.labels = classes_.labels;
    for (const problem_report& problem : report.problems) {
      report.objective += problem.objective;
      report.iterations += problem.iterations;
      model.rho.push_back(problem.rho);
    }
    if (report.problems.size() == 1) {
      const problem_report& only = report.problems[0];
      report.support_vectors = only.rows;
      model.coefficients = only.alphas;
      for (double& coefficient : model.coefficients) coefficient /= scales_[0];
      const index_t first = std::ranges::count_if(only.alphas, [](double alpha) { return alpha > 0; });
      if (is_classifier(form_.type)) model.class_sizes = {first, std::ssize(only.rows) - first};
    } else {
      const std::vector<int> places = number_vectors(report, model.class_sizes);
      model.coefficients = coefficients(report, model.class_count(), places);
    }
    model.platt = platt_;
    if (!request_.probability) return;
    if (form_.type == model_type::one_class) model.density_marks = density_marks(unseen_decisions_[0].values);
    if (is_regression(form_.type)) model.laplace_scale = laplace_scale(residuals());
  }

 private:
  /// Decision values from models that did not see the row: the positive rows' first.
  struct unseen {
    std::vector<double> values;
    index_t positives = 0;
  };

  [[nodiscard]] earlier_solution earlier(int i, int j) const {
    const training_report* report = request_.warm_start;
    if (report == nullptr) return {};
    if (!is_classifier(form_.type)) return {report->problems.data()};
    const index_t count = std::ssize(report->labels);
    const index_t first = std::ranges::find(report->labels, classes_.labels[i]) - report->labels.begin();
    const index_t second = std::ranges::find(report->labels, classes_.labels[j]) - report->labels.begin();
    if (first == count || second == count) return {};
    return {&report->problems[pair_index(count, lesser(first, second), greater(first, second))],
            first < second ? 1. : -1.};
  }

  /// Lists the rows that any pair uses, class by class, and returns each one's place in that list.
  std::vector<int> number_vectors(training_report& report, std::vector<index_t>& class_sizes) const {
    std::vector<int> places(data_.y.size(), -1);
    for (const problem_report& problem : report.problems) {
      for (const int row : problem.rows) places[row] = 0;
    }
    for (const std::vector<int>& rows : classes_.rows) {
      const index_t before = std::ssize(report.support_vectors);
      for (const int row : rows) {
        if (places[row] < 0) continue;
        places[row] = static_cast<int>(report.support_vectors.size());
        report.support_vectors.push_back(row);
      }
      class_sizes.push_back(std::ssize(report.support_vectors) - before);
    }
    return places;
  }

  void add(problem_sink& sink, dual_problem problem, std::function<void(const dual_problem&)> take) {
    problem.kernel = request_.kernel;
    problem.on_solved = [self = shared_from_this(), take = std::move(take)](const dual_problem& solved) {
      if (solved.outcome != outcome::converged) self->converged_ = false;
      take(solved);
      self->count_down();
    };
    ++outstanding_;
    sink.add(std::move(problem));
  }

  /// The lists must live until the problem is solved, as this fit's own do.
  [[nodiscard]] dual_problem problem_of(const problem_rows& rows, const earlier_solution& start) const {
    dual_problem problem;
    static_cast<problem_shape&>(problem) =
        shape_of(form_.type, std::ssize(rows.positive) + std::ssize(rows.negative));
    problem.predicted = static_cast<int>(rows.predicted.size());
    problem.write_out = [this, rows, start](dual_problem& blank) {
      pose(threads_, blank, form_, data_, rows, start);
    };
    return problem;
  }

  void count_down() {
    if (--outstanding_ > 0) return;
    for (std::size_t pair = platt_.size(); is_classifier(form_.type) && pair < unseen_decisions_.size();
         ++pair) {
      const unseen own = std::move(unseen_decisions_[pair]);
      platt_.push_back(platt_fit{own.values, own.positives}.solve());
    }
    on_complete_(*this);
  }

  void submit_pair(problem_sink& sink, glibc_random& random, int i, int j, const std::vector<int>& positive,
                   const std::vector<int>& negative) {
    const auto pair = static_cast<int>(pair_index(held_out_.classes(), i, j));
    const bool marks_density = request_.probability && form_.type == model_type::one_class;
    if (request_.probability && !marks_density) submit_folds(sink, random, pair, positive, negative);
    add(sink, problem_of({positive, negative, held_out_.slice()}, earlier(i, j)),
        [=, this](const dual_problem& solved) {
          const solution found{threads_, solved, form_.type};
          if (!problems_.empty()) problems_[pair] = found.report(form_, data_);
          scales_[pair] = found.scale();
          held_out_.record(i, j, [&](int row) { return found.at(solved.variables + row); });
          for (int row = 0; marks_density && row < solved.variables; ++row)
            unseen_decisions_[0].values.push_back(found.at(row));
        });
  }

  void submit_folds(problem_sink& sink, glibc_random& random, int pair, const std::vector<int>& positive,
                    const std::vector<int>& negative) {
    const index_t positives = std::ssize(positive);
    const index_t count = positives + std::ssize(negative);
    const auto row_at = [&](int place) {
      return place < positives ? positive[place] : negative[place - positives];
    };
    unseen_decisions_[pair] = {std::vector<double>(count), positives};
    const fold_plan folds{
        {counting(count)},
        is_classifier(form_.type) ? probability_folds : lesser<index_t>(probability_folds, count),
        random};
    for (int fold = 0; fold < folds.count(); ++fold) {
      const auto lists = std::make_shared<std::array<std::vector<int>, 3>>();
      std::array<std::vector<int>, 3>& sides = *lists;  // positive, negative, held out
      for (const int place : folds.kept(fold)) sides[place < positives ? 0 : 1].push_back(row_at(place));
      const std::vector<int> places = folds.held_out(fold);
      if (places.empty() || sides[0].empty() || (sides[1].empty() && is_classifier(form_.type))) {
        for (const int place : places)
          unseen_decisions_[pair].values[place] = (sides[0].empty() ? 0 : 1) - (sides[1].empty() ? 0 : 1);
        continue;
      }
      for (const int place : places) sides[2].push_back(row_at(place));
      add(sink, problem_of({sides[0], sides[1], sides[2]}, {}),
          [this, pair, places, lists](const dual_problem& solved) {
            const solution found{threads_, solved, form_.type};
            for (int i = 0; i < std::ssize(places); ++i)
              unseen_decisions_[pair].values[places[i]] = found.at(solved.variables + i);
          });
    }
  }

  [[nodiscard]] std::vector<double> residuals() const {
    std::vector<double> values = unseen_decisions_[0].values;
    for (std::size_t i = 0; i < values.size(); ++i) values[i] -= data_.y[rows_.training[i]];
    return values;
  }

  [[nodiscard]] std::vector<double> coefficients(const training_report& report, index_t classes,
                                                 const std::vector<int>& places) const {
    const index_t vectors = std::ssize(report.support_vectors);
    std::vector<double> runs((classes - 1) * vectors);
    for (index_t i = 0, pair = 0; i < classes; ++i) {
      for (index_t j = i + 1; j < classes; ++j, ++pair) {
        const problem_report& problem = report.problems[pair];
        for (std::size_t k = 0; k < problem.rows.size(); ++k) {
          runs[(problem.alphas[k] > 0 ? j - 1 : i) * vectors + places[problem.rows[k]]] =
              problem.alphas[k] / scales_[pair];
        }
      }
    }
    return runs;
  }

  thread_pool& threads_;
  const row_targets& data_;
  fit_request request_;
  const formulation& form_;
  const fit_rows& rows_;
  const class_groups& classes_;
  held_out_rows held_out_;
  std::vector<int> no_rows_;
  std::vector<problem_report> problems_;  ///< Empty if nothing needs them.
  std::vector<double> scales_;
  std::vector<platt_parameters> platt_;
  std::vector<unseen> unseen_decisions_;
  std::atomic<bool> converged_ = true;
  std::atomic<index_t> outstanding_ = 1;  ///< One for `submit` itself.
  std::function<void(fit&)> on_complete_;
};

}  // namespace gpuml::svm::detail
