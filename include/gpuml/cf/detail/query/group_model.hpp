// A model on every member of a group, each of which takes a run of the queries.
#pragma once

#include <gpuml/cf/detail/list_parts.hpp>
#include <gpuml/cf/detail/query/prepared_model.hpp>
#include <gpuml/parallel/detail/replicas.hpp>

namespace gpuml::cf::detail::inline GPUML_ABI {

template <class Member>
class prepared_model<group<Member>> {
  using replica = prepared_model<Member>;

 public:
  prepared_model(const group<Member>& executor, const cf::model& built, const shared_attributes& attributes)
      : executor_(executor), members_(executor, built, attributes) {}

  [[nodiscard]] const group<Member>& executor() const { return executor_; }
  [[nodiscard]] const loaded_model<Member>& loaded() const { return members_.front().loaded(); }
  [[nodiscard]] const shared_attributes& attributes() const { return members_.front().attributes(); }

  void predict(array_view<const pair> pairs, const outputs& out, const progress_callback& progress) const {
    members_.for_rows(pairs.size(), progress,
                      [&](const replica& member, row_share& share, const progress_callback& watch) {
                        member.predict({pairs.data() + share.first(), share.count()},
                                       {share(out.ratings), share(out.status)}, watch);
                      });
  }

  [[nodiscard]] recommendations recommend(const std::vector<int>& users, const csr_matrix<float>* given,
                                          const list_options& options) const {
    return gathered<recommendations>(
        users, options, [&](const replica& member, communicator& comm, const auto& mine, const auto& own) {
          recommendations found = member.recommend(mine, given, own);
          gather_lists(comm, access::state(access::state(found).lists));
          return found;
        });
  }

  void recommend_into(array_view<const int> users, array_view<scored_item> lists,
                      const list_options& options) const {
    members_.for_rows(users.size(), options.progress,
                      [&](const replica& member, row_share& share, const progress_callback& watch) {
                        list_options own = options;
                        own.progress = watch;
                        member.recommend_into({users.data() + share.first(), share.count()}, share(lists),
                                              own);
                      });
  }

  [[nodiscard]] item_lists similar(const std::vector<int>& items, const list_options& options) const {
    return gathered<item_lists>(
        items, options, [](const replica& member, communicator& /*comm*/, const auto& mine, const auto& own) {
          return member.similar(mine, own);
        });
  }

 private:
  template <class Lists, class Find>
  [[nodiscard]] Lists gathered(const std::vector<int>& queries, const list_options& options,
                               const Find& find) const {
    Lists kept;
    members_.run(options.progress, [&](const replica& member, communicator& comm,
                                       const progress_callback& watch, bool is_first) {
      const task_range mine = comm.share(std::ssize(queries));
      list_options own = options;
      own.progress = watch;
      Lists found = find(member, comm,
                         std::vector<int>{queries.begin() + mine.first, queries.begin() + mine.last}, own);
      comm.count(mine.size());
      gather_lists(comm, access::state<item_lists>(found));
      if (is_first) kept = std::move(found);
    });
    return kept;
  }

  group<Member> executor_;
  replicas<Member, replica> members_;
};

}  // namespace gpuml::cf::detail::inline GPUML_ABI
