// Learns the weights of neighbour lists, as many at a time as the budget holds systems for.
// docs/recommending.md gives the formulas.
#pragma once

#include <gpuml/cf/detail/array_transfer.hpp>
#include <gpuml/cf/detail/build/item_rows.hpp>
#include <gpuml/cf/detail/learn/gram_problem.hpp>

namespace gpuml::cf::detail {

/// An item's penalty is so many mean squared ratings, and this share of its own square.
inline constexpr double ridge_ratings = 50;
inline constexpr double ridge_share = 0.5;

inline constexpr index_t regression_bytes(index_t neighbours) {
  return 20 + 20 * neighbours + 2 * neighbours * (neighbours + 3);
}

inline index_t least_learning_bytes(index_t items, index_t longest) {
  return footprint<double>(items) + 10 * allocation_alignment + regression_bytes(longest);
}

/// Where some lists mention each item.
struct batch_mentions {
  std::vector<int> items;  ///< Those that are mentioned.
  std::vector<int> counts;
  host_array<list_place> places;

  batch_mentions(std::span<const index_t> offsets, const scored_item* neighbours, index_t all_items)
      : places(offsets.back()) {
    std::vector<index_t> starts(all_items);
    optimised([&, next = starts.data()] GPUML_INLINE_LAMBDA() {
      for (index_t i = 0; i < places.size(); ++i) ++next[neighbours[i].item];
    });
    for (int item = 0; item < all_items; ++item) {
      if (starts[item] == 0) continue;
      items.push_back(item);
      counts.push_back(static_cast<int>(starts[item]));
    }
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), index_t{0});
    optimised([&, next = starts.data(), first = offsets.data(), lists = std::ssize(offsets) - 1]
              GPUML_INLINE_LAMBDA() {
                for (int list = 0; list < lists; ++list) {
                  for (index_t i = first[list]; i < first[list + 1]; ++i)
                    places[next[neighbours[i].item]++] = {list, static_cast<int>(i - first[list])};
                }
              });
  }
};

inline namespace GPUML_ABI {

template <class Executor>
class weight_learner {
 public:
  /// The weights in `rows` must be the ratings. `count` hears of finished lists, and of none now and then.
  weight_learner(const Executor& executor, item_rows<Executor>& rows, std::function<void(index_t)> count)
      : executor_(executor), launcher_(executor), rows_(rows), count_(std::move(count)) {}

  void learn(std::span<const int> items, list_arrays& lists);

 private:
  [[nodiscard]] std::vector<double> scales() const;
  void learn_batch(std::span<const int> items, std::span<const index_t> offsets, list_arrays& lists);
  void gather(const regressions& batch, const batch_mentions& mentions, const list_place* places);

  const Executor& executor_;
  launcher_t<Executor> launcher_;
  item_rows<Executor>& rows_;
  std::function<void(index_t)> count_;
  buffer<double> scales_;
};

template <class Executor>
std::vector<double> weight_learner<Executor>::scales() const {
  const std::span records(rows_.summary().records.data(), rows_.summary().records.size());
  double squares = 0;
  double count = 0;
  for (const item_record& each : records) {
    squares = fused(each.norm, each.norm, squares);
    count += each.count;
  }
  const double penalty = squares > 0 ? ridge_ratings * squares / count : 1;
  std::vector<double> found(records.size());
  std::ranges::transform(records, found.begin(), [&](const item_record& each) {
    return 1 / std::sqrt(fused((1 + ridge_share) * each.norm, each.norm, penalty));
  });
  return found;
}

template <class Executor>
void weight_learner<Executor>::learn(std::span<const int> items, list_arrays& lists) {
  const trace_range<Executor> stage{"learn weights"};
  lists.weights.resize(lists.entries.size());
  const auto length_of = [&](std::size_t list) { return lists.offsets[list + 1] - lists.offsets[list]; };
  index_t longest = 0;
  index_t wanted = 0;
  for (std::size_t list = 0; list < items.size(); ++list) {
    longest = greater(longest, length_of(list));
    wanted += regression_bytes(length_of(list));
  }
  const std::vector<double> host_scales = scales();
  const index_t least = least_learning_bytes(std::ssize(host_scales), longest) + rows_.least_batch_bytes();
  const reservation share{
      state_of(executor_), least,
      least + lesser(wanted, launcher_.is_gpu ? tuning::gpu_system_bytes : tuning::cpu_system_bytes)};
  scales_ = uploaded(executor_, host_scales);
  for (std::size_t first = 0, last = 0; first < items.size(); first = last) {
    for (index_t room = share.bytes() - least + regression_bytes(longest);
         last < items.size() && (room -= regression_bytes(length_of(last))) >= 0;)
      ++last;
    learn_batch(items.subspan(first, last - first), std::span{lists.offsets}.subspan(first, last - first + 1),
                lists);
    count_(static_cast<index_t>(last - first));
  }
  scales_ = {};
}

template <class Executor>
void weight_learner<Executor>::learn_batch(std::span<const int> items, std::span<const index_t> offsets,
                                           list_arrays& lists) {
  std::vector<index_t> own_offsets{0};
  std::vector<index_t> system_offsets{0};
  index_t longest = 0;
  for (std::size_t list = 0; list < items.size(); ++list) {
    const index_t length = offsets[list + 1] - offsets[list];
    own_offsets.push_back(own_offsets.back() + length);
    system_offsets.push_back(system_offsets.back() + packed_system::floats(length));
    longest = greater(longest, length);
  }
  const index_t entries = own_offsets.back();
  if (entries == 0) return;
  const scored_item* host_neighbours = lists.entries.data() + offsets[0];
  const batch_mentions mentions{own_offsets, host_neighbours, scales_.size()};

  const buffer<int> owners = uploaded(executor_, items);
  const buffer<index_t> starts = uploaded(executor_, own_offsets);
  const buffer<index_t> system_starts = uploaded(executor_, system_offsets);
  const buffer<scored_item> neighbours = uploaded(executor_, std::span(host_neighbours, entries));
  const buffer<list_place> places = uploaded(executor_, mentions.places);
  buffer<float> systems{executor_, system_offsets.back()};
  buffer<float> weights{executor_, entries};
  const regressions batch{owners.data(),  starts.data(),  neighbours.data(), system_starts.data(),
                          systems.data(), scales_.data(), weights.data()};
  launcher_.zero(systems.data(), systems.size() * sizeof(float));
  gather(batch, mentions, places.data());
  solve_all(launcher_, batch, std::ssize(items), static_cast<int>(longest));
  pipeline<Executor> bus{executor_};
  download_array(executor_, bus, lists.weights.data() + offsets[0], weights.data(), entries);
}

template <class Executor>
void weight_learner<Executor>::gather(const regressions& batch, const batch_mentions& mentions,
                                      const list_place* places) {
  constexpr row_needs needs{.planes = 1, .most_kept = 1};
  for (int range = 0; range < rows_.ranges(); ++range) {
    const list_place* next = places;
    const auto run = [&](const anchor_batch& rows) {
      buffer<int> lengths{executor_, std::ssize(rows.items)};
      rows_.multiply(rows, needs, [&]<bool Wide>(const item_product<Wide>& product) {
        return gram_problem<Wide>{product, batch, next, lengths.data()};
      });
      next += rows.results();
      launcher_.wait();
    };
    rows_.for_each_batch(
        range, mentions.items, needs, [&](std::size_t i) { return mentions.counts[i]; }, run,
        [&](index_t /*rows*/) { count_(0); });
  }
}

}  // namespace GPUML_ABI
}  // namespace gpuml::cf::detail
