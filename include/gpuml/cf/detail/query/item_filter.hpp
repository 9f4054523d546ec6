// Finds, where the executor works, the items that a call's filters leave.
#pragma once

#include <gpuml/cf/detail/array_transfer.hpp>
#include <gpuml/cf/detail/build/rating_table.hpp>
#include <gpuml/cf/detail/query/attribute_index.hpp>
#include <gpuml/cf/detail/query/ranking_problem.hpp>
#include <gpuml/chunked/detail/array_bundle.hpp>
#include <gpuml/core/detail/scan.hpp>

namespace gpuml::cf::detail {

struct condition_place {
  index_t codes;   ///< Where its column's start.
  index_t passes;  ///< Where code 0's is.
};

/// Until the last step, `ranks` holds each item's verdict.
struct filter_job {
  static constexpr int unnamed = 0;
  static constexpr int allowed = 1;
  static constexpr int denied = -1;

  candidate_items all;
  int* order;
  int* ranks;
  int* count;
};

struct name_items : filter_job {
  const int* items;
  int verdict;

  GPUML_INLINE void operator()(index_t i) const { ranks[items[i]] = verdict; }
};

struct judge_items : filter_job {
  int least_verdict;
  const int* codes;
  const std::uint8_t* passes;
  const condition_place* conditions;
  int condition_count;

  GPUML_INLINE void operator()(index_t item) const {
    bool stays = ranks[item] >= least_verdict;
    for (int i = 0; stays && i < condition_count; ++i)
      stays = passes[conditions[i].passes + codes[conditions[i].codes + item]] != 0;
    ranks[item] = stays ? allowed : denied;
  }
};

struct number_items : filter_job {
  template <class Block>
  GPUML_INLINE void operator()(index_t /*block*/, const Block& block) const {
    const int total = scan_range(
        block, 0, all.count, 0,
        [&] GPUML_INLINE_LAMBDA(index_t i) { return ranks[all.order[i]] == allowed ? 1 : 0; },
        [&] GPUML_INLINE_LAMBDA(index_t i, int is_allowed, int rank) {
          if (const int item = all.order[i]; is_allowed != 0) order[ranks[item] = rank] = item;
        });
    if (block.lane == 0) *count = total;
  }
};

struct filtered_items {
  candidate_items candidates;
  buffer<std::byte> memory{};
};

inline namespace GPUML_ABI {

/// It suits any model with these items.
template <class Executor>
class item_filter {
 public:
  item_filter(const Executor& executor, shared_attributes attributes, shared_ids items)
      : executor_(executor), attributes_(std::move(attributes)), items_(std::move(items)) {
    const io::attribute_table& table = attributes_->table();
    const index_t count = table.columns.empty() ? 0 : items_->size();
    std::vector<int> codes(count * table.columns.size());
    cpu_launcher{state_of(executor).threads()}.for_each(count, [&](index_t item) {
      const int row = table.items.find((*items_)[static_cast<int>(item)]);
      for (std::size_t column = 0; column < table.columns.size(); ++column)
        codes[column * count + item] = row < 0 ? -1 : table.columns[column].codes[row];
    });
    codes_ = uploaded(executor, codes);
  }

  [[nodiscard]] const shared_attributes& attributes() const { return attributes_; }
  [[nodiscard]] const shared_ids& items() const { return items_; }

  /// It waits if there is any filter.
  [[nodiscard]] filtered_items apply(const candidate_items& all, const list_options& options) const {
    if (!options.allow && options.deny.empty() && options.where.empty()) return {all};
    const std::vector<int> allowed = options.allow ? known_once(*options.allow) : std::vector<int>{};
    const std::vector<int> denied = known_once(options.deny);
    std::vector<std::uint8_t> passes;
    std::vector<condition_place> conditions;
    for (const std::string& text : options.where) {
      const attribute_index::condition each = attributes_->parse(text);
      conditions.push_back({index_t{each.column} * all.count, std::ssize(passes) + 1});
      passes.insert(passes.end(), each.passes.begin(), each.passes.end());
    }
    const auto lay_out = [&](arena& space) {
      return filter_job{all, space.take<int>(all.count), space.take<int>(all.count), space.take<int>(1)};
    };
    filtered_items left{all, {executor_, measured(lay_out)}};
    arena space{left.memory.data()};
    const filter_job job = lay_out(space);
    name_items allow{job, nullptr, filter_job::allowed};
    name_items deny{job, nullptr, filter_job::denied};
    judge_items judge{job,           options.allow ? filter_job::allowed : filter_job::unnamed,
                      codes_.data(), nullptr,
                      nullptr,       static_cast<int>(conditions.size())};
    array_bundle arrays;
    arrays.add(allowed, allow.items);
    arrays.add(denied, deny.items);
    arrays.add(passes, judge.passes);
    arrays.add(conditions, judge.conditions);
    const buffer<std::byte> inputs = arrays.upload(executor_);

    const launcher_t<Executor> launcher{executor_};
    launcher.zero(job.ranks, all.count * sizeof(int));
    launcher.for_each(std::ssize(allowed), allow);
    launcher.for_each(std::ssize(denied), deny);
    launcher.for_each(all.count, judge);
    launcher.for_each_block(1, number_items{job});
    left.candidates = {job.order, job.ranks, 0};
    launcher.copy(&left.candidates.count, job.count, sizeof(int));
    return left;
  }

 private:
  [[nodiscard]] std::vector<int> known_once(const std::vector<int>& items) const {
    std::vector<bool> is_taken(items.empty() ? 0 : items_->size());
    std::vector<int> known;
    for (const int item : items) {
      if (item < 0 || item >= items_->size() || is_taken[item]) continue;
      is_taken[item] = true;
      known.push_back(item);
    }
    return known;
  }

  Executor executor_;
  shared_attributes attributes_;
  shared_ids items_;
  buffer<int> codes_;  ///< [column][item]
};

}  // namespace GPUML_ABI
}  // namespace gpuml::cf::detail
