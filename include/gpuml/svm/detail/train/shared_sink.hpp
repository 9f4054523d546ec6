// Divides a job's problems among the members of a group: class pairs, folds and grid points alike. Every
// member is given all of them, solves its own, and is sent the others' solutions.
#pragma once

#include <gpuml/parallel/detail/communicator.hpp>
#include <gpuml/svm/detail/train/dual_problem.hpp>

#include <algorithm>
#include <deque>

namespace gpuml::svm::detail {

template <class Solver>
class shared_sink final : public problem_sink {
 public:
  shared_sink(Solver& solver, communicator& comm, thread_pool& threads)
      : solver_(solver), communicator_(comm), threads_(threads), loads_(comm.size()) {}

  void add(dual_problem problem) override {
    const auto lightest = std::ranges::min_element(loads_);
    *lightest += static_cast<double>(problem.variables) * (problem.variables + problem.predicted);
    wave_rows_ += problem.variables + problem.predicted;
    wave_.push_back({static_cast<int>(lightest - loads_.begin()), problem});
    held& entry = wave_.back();
    if (entry.owner == communicator_.rank()) {
      problem.on_solved = [&entry](dual_problem& solved) {
        entry.problem.a = std::move(solved.a);
        entry.problem.f = std::move(solved.f);
        entry.problem.steps = solved.steps;
        entry.problem.outcome = solved.outcome;
      };
      solver_.add(std::move(problem));
    }
    if (wave_rows_ >= most_wave_rows && std::ssize(wave_) >= 4 * communicator_.size()) flush();
  }

  /// Ends a wave: solves and shares what is waiting.
  void flush() override {
    solver_.flush();
    message mine;
    for (held& entry : wave_) {
      if (entry.owner != communicator_.rank()) continue;
      mine.put_one(ending{entry.problem.steps, static_cast<index_t>(entry.problem.outcome)});
      mine.put(std::exchange(entry.problem.a, {}));
      mine.put(std::exchange(entry.problem.f, {}));
      communicator_.count(1);
    }
    communicator_.exchange(std::move(mine), [&](int member, message_reader in) { complete(member, in); });
    wave_.clear();
    wave_rows_ = 0;
    std::ranges::fill(loads_, 0);
  }

 private:
  /// Bounds the memory of a large grid, whose solutions every member holds until their wave ends.
  static constexpr index_t most_wave_rows = index_t{1} << 25;

  struct held {
    int owner;
    dual_problem problem;
  };

  struct ending {
    index_t steps;
    index_t outcome;
  };

  struct solution {
    dual_problem* problem;
    ending result;
    std::span<const double> a;
    std::span<const double> f;
  };

  void complete(int member, message_reader& in) {
    std::vector<solution> solutions;
    for (auto& [owner, problem] : wave_) {
      if (owner != member) continue;
      solutions.push_back({&problem, in.take_one<ending>(), in.take<double>(problem.variables),
                           in.take<double>(problem.variables + problem.predicted)});
    }
    threads_.run(std::ssize(solutions), [&](index_t i) {
      const solution& found = solutions[i];
      dual_problem problem = std::move(*found.problem);
      problem.pose();
      problem.a.assign(found.a.begin(), found.a.end());
      problem.f.assign(found.f.begin(), found.f.end());
      problem.steps = found.result.steps;
      problem.outcome = static_cast<outcome>(found.result.outcome);
      problem.on_solved(problem);
    });
  }

  Solver& solver_;
  communicator& communicator_;
  thread_pool& threads_;
  std::vector<double> loads_;
  std::deque<held> wave_;
  index_t wave_rows_ = 0;
};

}  // namespace gpuml::svm::detail
