// The scorers on a group, where each member takes a run of the rows.
#pragma once

#include <gpuml/parallel/detail/replicas.hpp>
#include <gpuml/svm/record_scorer.hpp>

namespace gpuml::svm {
namespace detail {

template <class Replicas>
void score_shares(const Replicas& scorers, const matrix_view& rows, const outputs& out,
                  const progress_callback& report) {
  scorers.for_rows(
      rows.rows, report, [&](const auto& member, row_share& share, const progress_callback& watch) {
        member.predict(
            rows.slice(share.first(), share.count()),
            {share(out.labels), share(out.decision_values), share(out.probabilities), share(out.status)},
            watch);
      });
}

}  // namespace detail

inline namespace GPUML_ABI {

/// It has the calls that wait.
template <class Member, class Kernel>
class scorer<group<Member>, Kernel> : public detail::scorer_calls<scorer<group<Member>, Kernel>> {
 public:
  scorer(const group<Member>& executor, const basic_model<Kernel>& model, const scorer_options& options = {})
      : scorer::scorer_calls(model), members_(executor, model, options) {}

  using scorer::scorer_calls::predict;

  void predict(const matrix_view& rows, const outputs& out, const progress_callback& progress = {}) const {
    detail::score_shares(members_, rows, out, progress);
  }

 private:
  detail::replicas<Member, scorer<Member, Kernel>> members_;
};

template <class Member>
class record_scorer<group<Member>> {
 public:
  record_scorer(const group<Member>& executor, const record_model& model, const scorer_options& options = {})
      : members_(executor, model, options) {}

  void predict(const matrix_view& records, const outputs& out, const progress_callback& progress = {}) const {
    detail::score_shares(members_, records, out, progress);
  }

  [[nodiscard]] std::vector<double> predict(const matrix_view& records) const {
    std::vector<double> labels(records.rows);
    predict(records, {.labels = labels});
    return labels;
  }

 private:
  detail::replicas<Member, record_scorer<Member>> members_;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::svm
