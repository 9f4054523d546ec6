// Indexes ratings within a budget, and runs products over them. Ratings that fit are indexed where the
// executor works. Others are indexed on the host, and paged: the users' ratings of one range of targets stay
// put while the items' columns stream past.
#pragma once

#include <gpuml/cf/detail/build/dense_core.hpp>
#include <gpuml/cf/detail/build/item_product.hpp>
#include <gpuml/cf/detail/build/weigh.hpp>
#include <gpuml/cf/detail/product/cpu_product.hpp>
#include <gpuml/chunked/detail/upload.hpp>

#include <numeric>
#include <optional>
#include <span>

namespace gpuml::cf::detail {

/// What a problem asks of each row.
struct row_needs {
  int planes;
  int most_kept;
  index_t result_bytes = 0;  ///< For each of an anchor's results, in its batch.
};

/// Each array has running sums, which need not start at 0.
struct anchor_batch {
  std::span<const int> items;
  std::span<const index_t> first_results;
  std::span<const index_t> first_ratings;  ///< Only if they are paged.
  index_t spare_bytes;                     ///< For `multiply`, once the results have theirs.
  std::span<const std::int8_t> grains{};   ///< Optional: as in `anchor`.

  [[nodiscard]] index_t results() const { return first_results.back() - first_results[0]; }

  /// One of `parts` that have about as many results.
  [[nodiscard]] anchor_batch part(index_t number, index_t parts) const {
    const auto start_of = [&](index_t each) {
      const index_t wanted = first_results[0] + results() * each / parts;
      return each == parts ? std::ssize(items)
                           : first_not_below(first_results.data(), 0, std::ssize(items), wanted);
    };
    const index_t first = start_of(number);
    const index_t count = start_of(number + 1) - first;
    const auto cut = [&](auto all, index_t length) { return all.empty() ? all : all.subspan(first, length); };
    return {cut(items, count), cut(first_results, count + 1), cut(first_ratings, count + 1), spare_bytes,
            cut(grains, count)};
  }
};

inline namespace GPUML_ABI {

template <class Executor>
class item_rows {
 public:
  /// No later problem may need more than `most`. `kept_bytes` of the budget stay free for the caller.
  template <class Similarity>
  item_rows(const Executor& executor, const matrix_view& ratings, const Similarity& similarity,
            bool takes_ones, const row_needs& most, index_t kept_bytes)
      : executor_(executor),
        launcher_(executor),
        bus_(executor),
        ratings_(ratings),
        items_(static_cast<int>(ratings.columns)),
        least_batch_(multiplier<Executor>::scratch_bytes(launcher_, shape_for(most, 1, items_, true), 0) +
                     batch_overhead + most.result_bytes * most.most_kept),
        kept_bytes_(kept_bytes),
        resident_need_(index_bytes(launcher_) + greater(copy_bytes(), least_batch_ + kept_bytes)),
        share_(state_of(executor), launcher_.is_gpu && copy_bytes() == 0 ? resident_need_ : 0, resident_need_,
               lifetime::step) {
    const trace_range<Executor> stage{"index ratings"};
    const auto fill = [&](const auto& launcher, const matrix_view& reached, std::byte* memory) {
      arena space{memory};
      index_ = {space, ratings_.rows, items_, ratings_.entries, parts_for(launcher, ratings_)};
      summary_ = fill_index(launcher, reached, similarity, takes_ones, index_,
                            [&](auto& host, const auto* array, index_t count) {
                              host.resize(count);
                              if constexpr (std::remove_cvref_t<decltype(launcher)>::is_gpu) {
                                download_array(executor_, bus_, host.data(), array, count);
                              } else {
                                std::copy_n(array, count, host.data());
                              }
                            });
    };
    // Paging is several times slower, so the index is worth all that the job can have now.
    if (share_.bytes() < resident_need_) {
      share_.trim(0);
      const cpu_launcher host{state_of(executor_).threads()};
      host_memory_.resize(index_bytes(host) / index_t{sizeof(item_record)});
      fill(host, ratings_, reinterpret_cast<std::byte*>(host_memory_.data()));
      if (plan_pages()) return;
    }
    memory_ = {executor_, index_bytes(launcher_)};
    buffer<std::byte> copy;
    fill(launcher_, copy_bytes() == 0 ? ratings_ : uploaded(copy), memory_.data());
    job_.last_target = items_;
    job_.row_offsets = index_.row_offsets;
    job_.records = index_.records;
    job_.units = index_.units;
    job_.column_offsets = index_.column_offsets;
    entries_ = index_.rows;
  }

  [[nodiscard]] const index_summary& summary() const { return summary_; }
  [[nodiscard]] index_summary take_summary() { return std::move(summary_); }
  [[nodiscard]] index_t least_batch_bytes() const { return least_batch_; }

  /// Of targets. A row is whole only over all of them.
  [[nodiscard]] int ranges() const { return is_paged() ? static_cast<int>(range_ends_.size()) - 1 : 1; }

  /// Those of the range in hand.
  [[nodiscard]] int targets() const { return job_.last_target - job_.first_target; }

  /// Makes a dense core, if that pays for the rows of `items`. The caller must hold no reservation that is
  /// younger than this object.
  void prepare(std::span<const int> items, int planes);

  /// Calls `run(anchor_batch)` for the ascending `items`, of which the i-th has `results_of(i)` results. Then
  /// it tells `count(items)` of them, with no memory reserved.
  template <class ResultsOf, class Run, class Count>
  void for_each_batch(int range, std::span<const int> items, const row_needs& needs,
                      const ResultsOf& results_of, const Run& run, const Count& count);

  /// Queues `make(item_product)` for a batch.
  template <class Make>
  void multiply(const anchor_batch& batch, const row_needs& needs, const Make& make);

 private:
  static constexpr index_t batch_overhead = 6 * allocation_alignment;

  static product_shape shape_for(const row_needs& needs, index_t rows, int targets, bool is_wide) {
    return {rows, targets, needs.planes * (is_wide ? 8 : 4), lesser(needs.most_kept, targets)};
  }

  [[nodiscard]] product_shape shape_for(const row_needs& needs, index_t rows) const {
    const int planes = planes_for(needs.planes);
    product_shape shape = shape_for({planes, needs.most_kept}, rows, targets(), index_.format.is_wide);
    shape.lists = index_.users * (core_for(planes).size > 0 ? 2 : 1);
    return shape;
  }

  [[nodiscard]] int planes_for(int sums) const { return index_.format.is_ones ? 1 : sums; }
  [[nodiscard]] core_view core_for(int planes) const { return core_ ? core_->view(planes) : core_view{}; }

  [[nodiscard]] bool is_paged() const { return !range_ends_.empty(); }

  template <class Launcher>
  [[nodiscard]] index_t index_bytes(const Launcher& launcher) const {
    return measured([&](arena& space) {
      return rating_index{space, ratings_.rows, items_, ratings_.entries, parts_for(launcher, ratings_)};
    });
  }

  [[nodiscard]] index_t copy_bytes() const {
    return pipeline<Executor>::reaches(executor_, ratings_)
               ? 0
               : compact_arrays{ratings_, ratings_.rows, ratings_.entries}.bytes;
  }

  matrix_view uploaded(buffer<std::byte>& memory);
  bool plan_pages();
  template <bool Wide>
  void load_range(int first, int last);

  const Executor& executor_;
  launcher_t<Executor> launcher_;
  pipeline<Executor> bus_;
  matrix_view ratings_;
  int items_;
  index_t least_batch_;  ///< The job keeps this much reserved.
  index_t kept_bytes_;
  index_t resident_need_;
  reservation share_;
  std::optional<reservation> late_share_;
  host_array<item_record> host_memory_;
  buffer<std::byte> memory_;  ///< The index, or a page.
  rating_index index_;
  index_summary summary_;
  std::vector<int> range_ends_;
  item_job job_{};
  const void* entries_ = nullptr;
  std::optional<dense_core<Executor>> core_;
};

template <class Executor>
void item_rows<Executor>::prepare(std::span<const int> items, int planes) {
  if constexpr (launcher_t<Executor>::is_gpu) {
    const double share = static_cast<double>(items.size()) / items_;
    planes = planes_for(planes);
    if (core_ || is_paged() || index_.format.is_wide || planes > 2 || share < tuning::least_core_share ||
        !launcher_.properties().tensor_cores)
      return;
    core_.emplace(executor_, index_, ratings_.entries, planes, share, least_batch_ + kept_bytes_);
  }
}

template <class Executor>
matrix_view item_rows<Executor>::uploaded(buffer<std::byte>& memory) {
  memory = {executor_, copy_bytes()};
  const compact_arrays copy{ratings_, ratings_.rows, ratings_.entries, memory.data()};
  const auto upload = [&](void* to, const void* from, index_t bytes) {
    upload_array(executor_, bus_, static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
  };
  upload(copy.offsets, ratings_.offsets, (ratings_.rows + 1) * size_of(ratings_.offset_type));
  upload(copy.indices, ratings_.indices, ratings_.entries * size_of(ratings_.index_type));
  upload(copy.values, ratings_.values, ratings_.entries * size_of(ratings_.type));
  return copy.view(ratings_);
}

/// Returns false if pages would take no less than the whole index, for which it then has room.
template <class Executor>
bool item_rows<Executor>::plan_pages() {
  const auto longest = static_cast<index_t>(index_.totals->count);
  const index_t fixed = footprint<index_t>(index_.users + 1) + 3 * allocation_alignment;
  constexpr index_t item_bytes = sizeof(item_record) + sizeof(float);
  const auto range_bytes = [&](int first, int last) {
    return (index_.column_offsets[last] - index_.column_offsets[first]) * index_.format.entry_bytes() +
           (last - first) * item_bytes;
  };
  const index_t least_range = greater(range_bytes(0, items_) / tuning::most_ranges, 8 * longest + item_bytes);
  const index_t beside_range = fixed + least_batch_ + 8 * longest + kept_bytes_;
  if (resident_need_ <= beside_range + least_range) {
    late_share_.emplace(state_of(executor_), resident_need_);
    host_memory_ = {};
    return false;
  }
  least_batch_ += 8 * longest;
  const index_t room =
      late_share_
          .emplace(state_of(executor_), beside_range + least_range, beside_range + range_bytes(0, items_))
          .bytes() -
      beside_range;
  range_ends_ = {0};
  for (int item = 0; item < items_; ++item) {
    if (range_bytes(range_ends_.back(), item + 1) > room) range_ends_.push_back(item);
  }
  range_ends_.push_back(items_);
  memory_ = {executor_, (fixed + room) / allocation_alignment * allocation_alignment};
  return true;
}

template <class Executor>
template <bool Wide>
void item_rows<Executor>::load_range(int first, int last) {
  using entry = typename item_product<Wide>::entry;
  const trace_range<Executor> stage{"page ratings"};
  const item_product<Wide> reader{{.item_bits = index_.format.item_bits},
                                  reinterpret_cast<const entry*>(index_.rows)};
  host_array<index_t> starts{index_.users};
  std::vector<index_t> offsets;
  resize_large(offsets, index_.users + 1);
  cpu_launcher{state_of(executor_).threads()}.for_each(
      index_.users,
      [&, whole = index_.row_offsets, start = starts.data(), length = offsets.data()]
      GPUML_INLINE_LAMBDA(index_t user) {
        start[user] = seek_target(reader, whole[user], whole[user + 1], first);
        length[user] = seek_target(reader, start[user], whole[user + 1], last) - start[user];
      },
      128);
  std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), index_t{0});
  arena space{memory_.data()};
  auto* row_offsets = space.take<index_t>(index_.users + 1);
  auto* records = space.take<item_record>(last - first);
  auto* units = space.take<float>(last - first);
  auto* entries = space.take<entry>(offsets.back());
  upload_array(executor_, bus_, row_offsets, offsets.data(), index_.users + 1);
  upload_array(executor_, bus_, records, index_.records + first, last - first);
  upload_array(executor_, bus_, units, index_.units + first, last - first);
  upload_runs(executor_, bus_, entries, offsets, [&](index_t user) { return reader.entries + starts[user]; });
  job_ = {.first_target = first,
          .last_target = last,
          .row_offsets = row_offsets,
          .records = records,
          .units = units};
  entries_ = entries;
}

template <class Executor>
template <class ResultsOf, class Run, class Count>
void item_rows<Executor>::for_each_batch(int range, std::span<const int> items, const row_needs& needs,
                                         const ResultsOf& results_of, const Run& run, const Count& count) {
  if (is_paged() && job_.last_target != range_ends_[range + 1]) {
    index_.format.is_wide ? load_range<true>(range_ends_[range], range_ends_[range + 1])
                          : load_range<false>(range_ends_[range], range_ends_[range + 1]);
  }
  const scratch_range scratch = scratch_for<Executor>(launcher_, shape_for(needs, std::ssize(items)));
  const index_t most_work =
      launcher_.is_gpu ? tuning::gpu_batch_work : launcher_.concurrent_blocks() * tuning::cpu_batch_work;
  const auto running_sums = [&](const auto& term) {
    host_array<index_t> sums{std::ssize(items) + 1};
    cpu_launcher{state_of(executor_).threads()}.for_each(
        std::ssize(items), [&](index_t i) { sums[i] = term(i); }, 4);
    sums[std::ssize(items)] = 0;
    exclusive_scan(cpu_launcher{state_of(executor_).threads()}, sums.data(), sums.size(), nullptr);
    return sums;
  };
  const host_array<index_t> results = running_sums(results_of);
  const host_array<index_t> work = running_sums([&](index_t i) { return summary_.profiles[items[i]].work; });
  const host_array<index_t> ratings =
      is_paged() ? running_sums([&](index_t i) { return summary_.records[items[i]].count; })
                 : host_array<index_t>{};
  const auto run_from = [&](index_t first) {
    const reservation step{state_of(executor_), least_batch_, tuning::build_batch_bytes + scratch.most,
                           lifetime::step};
    const index_t room = step.bytes() - scratch.within(step.bytes() - least_batch_) - batch_overhead;
    const auto result_bytes = [&](index_t last) {
      const index_t all = results[last] - results[first];
      const index_t between_parts = all / tuning::least_part_results * 2 * index_t{allocation_alignment};
      return 4 * (last - first) + needs.result_bytes * all + between_parts;
    };
    const auto fits = [&](index_t last) {
      const index_t column_bytes = is_paged() ? 8 * (ratings[last] - ratings[first]) : 0;
      return result_bytes(last) + (last - first) * index_t{sizeof(anchor)} + column_bytes <= room &&
             work[last - 1] - work[first] < most_work;
    };
    index_t last = first + 1;
    for (index_t stride = index_t{1} << bit_length(items.size()); stride > 0; stride /= 2)
      last += last + stride <= std::ssize(items) && fits(last + stride) ? stride : 0;
    const auto part_of = [&](const host_array<index_t>& sums) {
      return sums.size() > 0 ? std::span(sums.data() + first, last - first + 1) : std::span<const index_t>{};
    };
    run(anchor_batch{items.subspan(first, last - first), part_of(results), part_of(ratings),
                     step.bytes() - 2 * allocation_alignment - result_bytes(last)});
    return last - first;
  };
  for (index_t done = 0; done < std::ssize(items);) {
    const index_t taken = run_from(done);
    done += taken;
    count(taken);
  }
}

template <class Executor>
template <class Make>
void item_rows<Executor>::multiply(const anchor_batch& batch, const row_needs& needs, const Make& make) {
  buffer<anchor> anchors{executor_, std::ssize(batch.items)};
  const auto write_anchors = [&](index_t first, index_t count, void* to) {
    for (index_t i = first; i < first + count; ++i) {
      const int item = batch.items[i];
      static_cast<anchor*>(to)[i - first] = {
          summary_.records[item],
          is_paged() ? batch.first_ratings[i] - batch.first_ratings[0] : 0,
          batch.first_results[i] - batch.first_results[0],
          static_cast<unsigned>(lesser<index_t>(summary_.profiles[item].work, 0xffff'ffff)),
          item,
          static_cast<int>(batch.first_results[i + 1] - batch.first_results[i]),
          batch.grains.empty() ? -1 : batch.grains[i]};
    }
  };
  bus_.upload(anchors.data(), anchors.size(), sizeof(anchor),
              in_parallel(state_of(executor_).threads(), sizeof(anchor), write_anchors));
  buffer<wide_entry> columns{executor_, is_paged() ? batch.first_ratings.back() - batch.first_ratings[0] : 0};
  if (is_paged()) {
    upload_runs(executor_, bus_, columns.data(), batch.first_ratings,
                [&](index_t i) { return index_.columns + index_.column_offsets[batch.items[i]]; });
  }

  item_job job = job_;
  job.planes = planes_for(needs.planes);
  job.item_bits = index_.format.item_bits;
  job.columns = is_paged() ? columns.data() : index_.columns;
  job.anchors = anchors.data();
  job.core = core_for(job.planes);
  const product_shape shape = shape_for(needs, anchors.size());
  const index_t room =
      batch.spare_bytes - footprint<anchor>(anchors.size()) - footprint<wide_entry>(columns.size());
  buffer<std::byte> scratch{executor_, multiplier<Executor>::scratch_bytes(launcher_, shape, room)};
  const auto run = [&](const auto& product) {
    multiplier<Executor>::run(launcher_, make(product), shape, scratch.data(), scratch.size());
  };
  if (index_.format.is_wide) {
    run(item_product<true>{job, static_cast<const wide_entry*>(entries_)});
  } else {
    run(item_product<false>{job, static_cast<const unsigned*>(entries_)});
  }
}

}  // namespace GPUML_ABI
}  // namespace gpuml::cf::detail
