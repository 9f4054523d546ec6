// The predictor on a group, where each member takes a run of the rows.
#pragma once

#include <gpuml/forest/predictor.hpp>
#include <gpuml/parallel/detail/replicas.hpp>

namespace gpuml::forest::inline GPUML_ABI {

template <class Member>
class predictor<group<Member>> : public detail::predictor_calls<predictor<group<Member>>> {
 public:
  predictor(const group<Member>& executor, const model& trained)
      : predictor::predictor_calls(trained), members_(executor, trained) {}

  using predictor::predictor_calls::predict;

  void predict(const matrix_view& rows, const outputs& out, const progress_callback& progress = {}) const {
    members_.for_rows(rows.rows, progress,
                      [&](const auto& member, detail::row_share& share, const progress_callback& watch) {
                        member.predict(rows.slice(share.first(), share.count()),
                                       {share(out.labels), share(out.probabilities), share(out.status)},
                                       watch);
                      });
  }

 private:
  detail::replicas<Member, predictor<Member>> members_;
};

}  // namespace gpuml::forest::inline GPUML_ABI
