// Makes neighbour lists, and learns their weights. Where the ratings are paged, it merges the lists from each
// range of targets.
#pragma once

#include <gpuml/cf/detail/build/neighbour_problem.hpp>
#include <gpuml/cf/detail/learn/weight_learner.hpp>
#include <gpuml/cf/detail/list_parts.hpp>
#include <gpuml/cf/detail/list_transfer.hpp>
#include <gpuml/cf/settings.hpp>

namespace gpuml::cf::detail {

struct found_lists {
  index_summary summary;
  list_arrays lists;
};

inline list_arrays merge_lists(thread_pool& threads, const list_arrays& a, const list_arrays& b,
                               index_t most) {
  list_arrays merged;
  const index_t count = std::ssize(a.offsets) - 1;
  for (index_t i = 0; i < count; ++i)
    merged.offsets.push_back(merged.offsets.back() +
                             lesser(most, a.offsets[i + 1] - a.offsets[i] + b.offsets[i + 1] - b.offsets[i]));
  merged.entries.resize(merged.offsets.back());
  cpu_launcher{threads}.for_each(
      count,
      [&, starts = merged.offsets.data(), in_a = a.offsets.data(), in_b = b.offsets.data()]
      GPUML_INLINE_LAMBDA(index_t list) {
        for (index_t out = starts[list], i = in_a[list], j = in_b[list]; out < starts[list + 1]; ++out) {
          // All of a's items are below b's, so a wins ties.
          const bool from_a =
              j == in_b[list + 1] || (i < in_a[list + 1] && a.entries[i].score >= b.entries[j].score);
          merged.entries[out] = from_a ? a.entries[i++] : b.entries[j++];
        }
      },
      256);
  return merged;
}

/// Keeps the best of each run of lists that are one row's grains.
inline list_arrays joined_grains(list_arrays parts, const std::vector<std::int8_t>& grains, index_t most) {
  std::vector<index_t> offsets{0};
  scored_item* entries = parts.entries.data();
  for (std::size_t first = 0, last = 0; first < grains.size(); first = last) {
    last = first + (grains[first] < 0 ? 1 : target_grains);
    const std::span all{entries + parts.offsets[first], entries + parts.offsets[last]};
    const index_t length = lesser<index_t>(most, std::ssize(all));
    if (grains[first] >= 0)
      std::ranges::partial_sort(all, all.begin() + length, std::greater{},
                                [](scored_item each) { return similarity_key(each); });
    if (length > 0) std::memmove(entries + offsets.back(), all.data(), length * sizeof(scored_item));
    offsets.push_back(offsets.back() + length);
  }
  parts.entries.resize(offsets.back());
  parts.offsets = std::move(offsets);
  return parts;
}

inline std::vector<int> numbers_in(task_range range) {
  std::vector<int> numbers(range.size());
  std::iota(numbers.begin(), numbers.end(), static_cast<int>(range.first));
  return numbers;
}

inline namespace GPUML_ABI {

template <class Executor, class Similarity>
class list_builder {
 public:
  /// Indexes the ratings, which must outlive it, as must `watch`.
  list_builder(const Executor& executor, const matrix_view& ratings, const Similarity& similarity,
               const settings& chosen, const progress_callback& watch);

  [[nodiscard]] const index_summary& summary() const { return rows_->summary(); }

  /// The builder's last use.
  [[nodiscard]] index_summary take_summary() { return rows_->take_summary(); }

  /// Every item's list, and its weights if they are learned. Members take blocks of items with equal work.
  list_arrays build(communicator& comm);

  /// The lists of some items, which ascend.
  list_arrays lists_of(std::span<const int> items, const list_revision& revision = {});

  /// Gives `lists` their weights.
  void learn(std::span<const int> items, list_arrays& lists);

  /// For later lists. The builder must have been made with some shrink.
  void set_shrink(double shrink) { chosen_.shrink = shrink; }

 private:
  /// An item may repeat, with each of its `grains`.
  list_arrays rows_of(std::span<const int> items, std::span<const std::int8_t> grains,
                      const list_revision& revision);
  void append_batch(const anchor_batch& batch, const list_revision& revision, list_arrays& lists);
  template <class Weights>
  void index(const Weights& weights);
  void count(index_t items);

  [[nodiscard]] bool learns() const { return chosen_.ranking == ranking::learned; }

  const Executor& executor_;
  matrix_view ratings_;
  Similarity similarity_;
  settings chosen_;
  const progress_callback& watch_;
  row_needs needs_;
  std::unique_ptr<item_rows<Executor>> rows_;
  bool holds_similarity_ = true;  ///< Otherwise `rows_` has the plain ratings in the place of its weights.
  progress done_{};
};

template <class Executor, class Similarity>
list_builder<Executor, Similarity>::list_builder(const Executor& executor, const matrix_view& ratings,
                                                 const Similarity& similarity, const settings& chosen,
                                                 const progress_callback& watch)
    : executor_(executor),
      ratings_(ratings),
      similarity_(similarity),
      chosen_(chosen),
      watch_(watch),
      needs_{
          greater(static_cast<int>(similarity.needs()), chosen.shrink > 0 || chosen.min_support > 1 ? 2 : 1),
          static_cast<int>(
              lesser<index_t>(chosen.list_size > 0 ? chosen.list_size : unlimited, ratings.columns)),
          sizeof(scored_item)} {
  index(similarity);
}

template <class Executor, class Similarity>
template <class Weights>
void list_builder<Executor, Similarity>::index(const Weights& weights) {
  rows_.reset();
  rows_ = std::make_unique<item_rows<Executor>>(
      executor_, ratings_, weights, learns() && chosen_.implicit, needs_,
      learns() ? least_learning_bytes(ratings_.columns, needs_.most_kept) : 0);
}

template <class Executor, class Similarity>
void list_builder<Executor, Similarity>::count(index_t items) {
  done_.done += items;
  report_progress(watch_, done_.done, done_.total = greater(done_.total, done_.done));
}

template <class Executor, class Similarity>
list_arrays list_builder<Executor, Similarity>::build(communicator& comm) {
  const trace_range<Executor> call{"gpuml::cf::neighbours"};
  task_range mine{0, ratings_.columns};
  if (!comm.is_alone()) {
    std::vector<index_t> work_before{0};
    for (index_t item = 0; item < ratings_.columns; ++item)
      work_before.push_back(work_before.back() + 1 + summary().profiles[item].work);
    const task_range work = comm.share(work_before.back());
    mine = {first_not_below(work_before.data(), 0, ratings_.columns, work.first),
            first_not_below(work_before.data(), 0, ratings_.columns, work.last)};
  }
  done_.total = mine.size() * (rows_->ranges() + (learns() ? 1 : 0));
  const std::vector<int> items = numbers_in(mine);
  list_arrays lists = lists_of(items);
  if (learns()) learn(items, lists);
  comm.count(mine.size());
  gather_lists(comm, lists);
  return lists;
}

template <class Executor, class Similarity>
list_arrays list_builder<Executor, Similarity>::lists_of(std::span<const int> items,
                                                         const list_revision& revision) {
  const trace_range<Executor> stage{"neighbour lists"};
  if (!std::exchange(holds_similarity_, true)) index(similarity_);
  const bool may_part = launcher_t<Executor>::is_gpu && rows_->ranges() == 1 &&
                        ratings_.columns >= tuning::least_parted_items &&
                        std::ssize(items) <= tuning::most_parted_rows &&
                        needs_.most_kept <= tuning::longest_revised_list;
  if (!may_part) return rows_of(items, {}, revision);
  // A few rows take as long as the heaviest, so that gets a multiprocessor for each grain.
  std::vector<int> repeated;
  std::vector<std::int8_t> grains;
  for (const int item : items) {
    const bool is_heavy = summary().profiles[item].work >= tuning::least_parted_work;
    for (int grain = is_heavy ? 0 : -1; grain < (is_heavy ? target_grains : 0); ++grain) {
      repeated.push_back(item);
      grains.push_back(static_cast<std::int8_t>(grain));
    }
  }
  return joined_grains(rows_of(repeated, grains, revision), grains, needs_.most_kept);
}

template <class Executor, class Similarity>
list_arrays list_builder<Executor, Similarity>::rows_of(std::span<const int> items,
                                                        std::span<const std::int8_t> grains,
                                                        const list_revision& revision) {
  done_.total = greater(done_.total, done_.done + std::ssize(items) * rows_->ranges());
  const auto room_of = [&](std::size_t i) {
    const index_t others = summary().profiles[items[i]].work - summary().records[items[i]].count;
    return static_cast<int>(lesser<index_t>(lesser(needs_.most_kept, rows_->targets()), others));
  };
  rows_->prepare(items, needs_.planes);
  list_arrays merged;
  for (int range = 0; range < rows_->ranges(); ++range) {
    list_arrays lists;
    reserve_large(lists.offsets, std::ssize(items) + 1);
    const auto run = [&](anchor_batch batch) {
      if (!grains.empty()) batch.grains = grains.subspan(batch.items.data() - items.data());
      append_batch(batch, revision, lists);
    };
    rows_->for_each_batch(range, items, needs_, room_of, run, [&](index_t done) { count(done); });
    merged = range == 0 ? std::move(lists)
                        : merge_lists(state_of(executor_).threads(), merged, lists, needs_.most_kept);
  }
  return merged;
}

/// A large batch goes in parts, so that one's lists reach the host while the next one's are found.
template <class Executor, class Similarity>
void list_builder<Executor, Similarity>::append_batch(const anchor_batch& batch,
                                                      const list_revision& revision, list_arrays& lists) {
  const index_t most_parts = launcher_t<Executor>::is_gpu ? tuning::most_batch_parts : 1;
  const index_t parts = lesser(1 + batch.results() / tuning::least_part_results, most_parts);
  std::vector<list_slots> slots(parts);
  const auto lay_out = [&](arena& space) {
    for (index_t i = 0; i < parts; ++i) {
      const anchor_batch part = batch.part(i, parts);
      slots[i] = {space, std::ssize(part.items), part.results()};
    }
  };
  const bool screens = is_within_cosine(similarity_) && chosen_.shrink < 1e9;
  buffer<std::byte> memory{executor_, measured(lay_out)};
  arena space{memory.data()};
  lay_out(space);
  const auto queue = [&](index_t i) {
    if (i == parts || slots[i].count == 0) return;
    const neighbour_job job{chosen_.shrink, chosen_.min_support, needs_.planes,   screens,
                            revision,       slots[i].lengths,    slots[i].entries};
    rows_->multiply(batch.part(i, parts), needs_, [&]<bool Wide>(const item_product<Wide>& product) {
      return neighbour_problem<Similarity, Wide>{product, job, similarity_};
    });
  };
  pipeline<Executor> bus{executor_};
  queue(0);
  if (parts > 1) {
    lists.entries.reserve(lists.entries.size() + batch.results());
    touch_pages(state_of(executor_).threads(), lists.entries.data() + lists.entries.size(), batch.results());
  }
  for (index_t i = 0; i < parts; ++i) {
    if (parts > 1) bus.download_from_here();
    queue(i + 1);
    slots[i].append_to(executor_, bus, lists, batch.part(i, parts).first_results);
  }
}

template <class Executor, class Similarity>
void list_builder<Executor, Similarity>::learn(std::span<const int> items, list_arrays& lists) {
  bool weighs_by_rating = false;
  if constexpr (std::is_same_v<Similarity, any_similarity>)
    weighs_by_rating = similarity_.kind <= similarity_kind::corated_cosine;
  if (!weighs_by_rating && std::exchange(holds_similarity_, false)) index(any_similarity{});
  done_.total = greater(done_.total, done_.done + std::ssize(items));
  rows_->prepare(items, 1);
  weight_learner<Executor>{executor_, *rows_, [&](index_t done) { count(done); }}.learn(items, lists);
}

}  // namespace GPUML_ABI
}  // namespace gpuml::cf::detail
