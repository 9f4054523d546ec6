// Grows trees from rows that stay on the host. The executor still makes every decision, with the same
// builder; the host only brings it what it asks for. A large node takes a step at a time, on a page of the
// columns that it needs next. Once a node's whole rows fit in a page, its subtree is grown in one go.
#pragma once

#include <gpuml/forest/detail/ensemble/source.hpp>
#include <gpuml/forest/detail/paging/pages.hpp>

#include <numeric>

namespace gpuml::forest::detail {

struct seed_paths {
  detail::growing_trees growing;
  const page_step* steps;
  int count;

  GPUML_INLINE void operator()(index_t i) const {
    growing.seed(static_cast<int>(i), count, steps[i].first, steps[i].path);
  }
};

/// Gives the rows of a page's nodes their numbers in the page, and copies their samples there; or gives them
/// their own numbers back.
struct renumber_rows {
  detail::growing_trees growing;
  detail::samples samples;
  const page_step* steps;
  int count;
  int* ids;
  unsigned* weights;
  double* targets;  ///< Labels use the first half.
  bool back;

  GPUML_INLINE void operator()(index_t page_row) const {
    const page_step* step = steps;
    for (int length = count; length > 1; length -= length / 2) {
      if (step[length / 2].first_row <= page_row) step += length / 2;
    }
    int& row = growing.rows[step->first + (page_row - step->first_row)];
    if (back) {
      row = ids[row];
      return;
    }
    ids[page_row] = row;
    weights[page_row] = samples.weights[step->first / growing.capacity * samples.tree_stride + row];
    if (samples.classes > 0) {
      reinterpret_cast<int*>(targets)[page_row] = samples.labels[row];
    } else {
      targets[page_row] = samples.values[row];
    }
    row = static_cast<int>(page_row);
  }
};

/// In bytes. The least must stay reserved while the source lives.
struct page_limits {
  index_t least;
  index_t most;
};

/// What a page spends on alignment and a scan's fixed scratch, and on each renumbered row.
inline constexpr index_t page_overhead = 8_KiB;
inline constexpr index_t sample_bytes = 16;

/// Enough for a few columns of the largest node, and for any one row.
inline index_t least_page_bytes(index_t rows, index_t features) {
  return 2 * page_overhead + greater((sample_bytes + 16) * rows, 8 * features);
}

inline namespace GPUML_ABI {

template <class Executor, class Pages>
class paged_source final : public source<Executor> {
  using launcher_type = launcher_t<Executor>;

 public:
  paged_source(const Executor& executor, const builder_ref<launcher_type>& builder, const matrix_view& rows,
               const table_features& features, page_limits limits)
      : executor_(executor),
        builder_(builder),
        pages_(executor, rows, features),
        limits_(limits),
        bus_(executor) {}

  void grow(const launcher_type& launcher, const growth& job, int trees) override {
    const page_loan loan{*this};
    std::vector<int> sizes(trees);
    launcher.copy(sizes.data(), job.growing.sizes, trees * sizeof(int));
    std::vector<paged_node> fresh;
    for (int tree = 0; tree < trees && sizes[tree] > 0; ++tree) {
      const int first = tree * job.growing.capacity;
      fresh.push_back({{first, {first + sizes[tree], 0, 0, 0}}});
    }
    for (admit(launcher, job, fresh); !searching_.empty() || !dividing_.empty();
         admit(launcher, job, fresh)) {
      fresh = take_steps(launcher, job, !searching_.empty() ? searching_ : dividing_);
    }
    finish_small(launcher, job);
  }

  void search_leaves(const launcher_type& launcher, const leaf_search& search) override {
    const page_loan loan{*this};
    for (int first = 0; first < search.round.rows;) {
      std::vector<int> ids;
      for (index_t row = first, used = 0;
           row < search.round.rows && (used += pages_.row_bytes(static_cast<int>(row), false)) <= room_;
           ++row) {
        ids.push_back(static_cast<int>(row));
      }
      arena space{page_};
      queue_leaf_search(launcher, search, pages_.load_rows(bus_, space, ids, false), first, std::ssize(ids));
      first += static_cast<int>(ids.size());
    }
  }

 private:
  /// The page is held for one call, so that other jobs get their turns between calls.
  class page_loan {
   public:
    explicit page_loan(paged_source& user)
        : share_(state_of(user.executor_), user.limits_.least, user.limits_.most, lifetime::step),
          memory_(user.executor_, share_.bytes() / allocation_alignment * allocation_alignment) {
      user.page_ = memory_.data();
      user.room_ = memory_.size() - page_overhead;
    }

   private:
    reservation share_;
    buffer<std::byte> memory_;
  };

  [[nodiscard]] index_t subtree_bytes(const paged_node& node) const {
    index_t bytes = sizeof(page_step);
    for (const int row : node.rows) bytes += sample_bytes + pages_.row_bytes(row, true);
    return bytes;
  }

  [[nodiscard]] index_t subtree_room() const { return room_ - pages_.fixed_bytes(true); }

  /// Sorts new nodes by what they need next.
  void admit(const launcher_type& launcher, const growth& job, std::vector<paged_node>& nodes) {
    for (paged_node& node : nodes) {
      // Most steps of a long path are spared this copy.
      if (!Pages::steps_renumber_rows &&
          node.size() * (sample_bytes + pages_.usual_row_bytes()) > subtree_room())
        continue;
      node.rows.resize(node.size());
      launcher.copy(node.rows.data(), job.growing.rows + node.step.first, node.size() * sizeof(int));
    }
    for (paged_node& node : nodes) {
      if (node.step.path.depth >= job.rules.max_depth) {
        node.step.search.found = job.rules.candidates;
        dividing_.push_back(std::move(node));
      } else {
        (!node.rows.empty() && subtree_bytes(node) <= subtree_room() ? small_ : searching_)
            .push_back(std::move(node));
      }
    }
  }

  /// Lists up to `width` features for a node's next step, while they fit in `room`. Returns the bytes of the
  /// step.
  index_t plan_step(const growth& job, paged_node& node, int width, index_t room) const {
    const search_state& search = node.step.search;
    const feature_order order{job.keys_from(node.step.first).of(node.step.path.last - node.step.first),
                              job.rules.rank_bits};
    index_t bytes = sizeof(page_step) + (Pages::steps_renumber_rows ? sample_bytes * node.size() : 0);
    node.features.clear();
    if (search.finished(job.rules)) {
      node.features.push_back(search.best.exists() ? static_cast<int>(order.feature(search.best.rank())) : 0);
      return bytes + pages_.column_bytes(node, node.features[0]);
    }
    for (unsigned rank = search.next_rank; rank < order.end() && std::ssize(node.features) < width; ++rank) {
      const unsigned feature = order.feature(rank);
      if (feature >= static_cast<unsigned>(job.rules.features)) continue;
      const index_t more = pages_.column_bytes(node, static_cast<int>(feature));
      if (bytes + more > room) break;
      bytes += more;
      node.features.push_back(static_cast<int>(feature));
    }
    return bytes;
  }

  /// Takes from `waiting` as many nodes as fit in a page. The first sets the width for all.
  std::vector<paged_node> choose_steps(const growth& job, std::vector<paged_node>& waiting) const {
    const int wanted = lesser(job.rules.candidates, job.layout.slots());
    int width = lesser(wanted + wanted / 4 + 2, job.layout.slots());
    std::vector<paged_node> chosen;
    for (index_t used = 0, rows = 0; !waiting.empty(); waiting.pop_back()) {
      paged_node& node = waiting.back();
      used += plan_step(job, node, width, chosen.empty() ? room_ : std::numeric_limits<index_t>::max());
      if (chosen.empty()) width = greater(1, static_cast<int>(node.features.size()));
      used += (width - std::ssize(node.features)) * pages_.column_bytes(node, 0);
      if (!chosen.empty() && used > room_) break;
      node.step.width = width;
      node.step.first_row = static_cast<int>(rows);
      rows += node.size();
      chosen.push_back(std::move(node));
    }
    return chosen;
  }

  /// Returns the nodes that the steps made.
  std::vector<paged_node> take_steps(const launcher_type& launcher, const growth& job,
                                     std::vector<paged_node>& waiting) {
    const trace_range<Executor> range{"page columns"};
    std::vector<paged_node> nodes = choose_steps(job, waiting);
    arena space{page_};
    const auto table = pages_.load_columns(bus_, space, nodes);
    std::vector<page_step> steps(nodes.size());
    launcher.copy(steps.data(), run(launcher, job, space, nodes, table, true),
                  steps.size() * sizeof(page_step));
    std::vector<paged_node> made;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const page_step& step = nodes[i].step = steps[i];
      const int depth = step.path.depth + 1;
      if (step.outcome == page_step::result::searched) {
        (step.search.finished(job.rules) ? dividing_ : searching_).push_back(std::move(nodes[i]));
      } else if (step.outcome != page_step::result::became_leaf) {
        made.push_back({{step.first, {step.middle, depth, step.path.splits + 1, 0}}});
        if (step.outcome == page_step::result::divided)
          made.push_back({{step.middle, {step.path.last, depth, 0, 0}}});
      }
    }
    return made;
  }

  void finish_small(const launcher_type& launcher, const growth& job) {
    const trace_range<Executor> range{"page rows"};
    // The largest first, and then whichever fill the page.
    std::sort(small_.begin(), small_.end(),
              [](const paged_node& a, const paged_node& b) { return a.size() > b.size(); });
    std::vector<index_t> bytes;
    bytes.reserve(small_.size());
    for (const paged_node& node : small_) bytes.push_back(subtree_bytes(node));
    for (std::size_t left = small_.size(); left > 0;) {
      std::vector<paged_node> nodes;
      std::vector<int> ids;
      index_t room = subtree_room();
      for (std::size_t i = 0; i < small_.size(); ++i) {
        // A block's scratch has a bit for as many rows as there are, and no more.
        if (bytes[i] == 0 || bytes[i] > room || std::ssize(ids) + small_[i].size() > job.growing.capacity)
          continue;
        room -= std::exchange(bytes[i], 0);
        small_[i].step.first_row = static_cast<int>(ids.size());
        ids.insert(ids.end(), small_[i].rows.begin(), small_[i].rows.end());
        nodes.push_back(std::move(small_[i]));
      }
      left -= nodes.size();
      arena space{page_};
      growth subtrees = job;
      subtrees.rules.row_limit = row_limit_for(std::ssize(ids), job.rules);
      run(launcher, subtrees, space, nodes, pages_.load_rows(bus_, space, ids, true), false);
    }
    small_.clear();
  }

  /// Queues the builder on a loaded page. Returns the steps in the executor's memory.
  page_step* run(const launcher_type& launcher, growth job, arena& space,
                 const std::vector<paged_node>& nodes, const typename Pages::table_type& table,
                 bool one_step) {
    if (job.watch != nullptr) (*job.tick)();
    const auto count = static_cast<int>(nodes.size());
    auto* steps = space.take<page_step>(count);
    bus_.upload(steps, count, sizeof(page_step), [&](index_t first, index_t length, void* to) {
      for (index_t i = 0; i < length; ++i) static_cast<page_step*>(to)[i] = nodes[first + i].step;
    });
    launcher.for_each(count, seed_paths{job.growing, steps, count});
    job.steps = one_step ? steps : nullptr;
    const index_t rows =
        !one_step || Pages::steps_renumber_rows ? nodes.back().step.first_row + nodes.back().size() : 0;
    renumber_rows renumber{job.growing,
                           job.samples,
                           steps,
                           count,
                           space.take<int>(rows),
                           space.take<unsigned>(rows),
                           space.take<double>(rows),
                           false};
    if (rows > 0) {
      launcher.for_each(rows, renumber);
      job.samples.labels = reinterpret_cast<const int*>(renumber.targets);
      job.samples.values = renumber.targets;
      job.samples.weights = renumber.weights;
      job.samples.tree_stride = 0;
    }
    builder_(launcher, job, table);
    renumber.back = true;
    if (one_step) launcher.for_each(rows, renumber);
    return steps;
  }

  Executor executor_;
  builder_ref<launcher_type> builder_;
  Pages pages_;
  page_limits limits_;
  std::byte* page_ = nullptr;  ///< During a loan.
  index_t room_ = 0;
  pipeline<Executor> bus_;
  std::vector<paged_node> searching_;
  std::vector<paged_node> dividing_;
  std::vector<paged_node> small_;
};

template <class Layout, class Executor>
std::unique_ptr<source<Executor>> page_rows(const Executor& executor,
                                            const builder_ref<launcher_t<Executor>>& builder,
                                            const matrix_view& rows, const table_features& features,
                                            page_limits limits) {
  const auto with = [&]<class Pages>(std::type_identity<Pages> /*kind*/) {
    return std::make_unique<paged_source<Executor, Pages>>(executor, builder, rows, features, limits);
  };
  std::unique_ptr<source<Executor>> paged;
  if constexpr (facts_of<Layout>.csr) {
    if (rows.layout == layout::csr) paged = with(std::type_identity<sparse_pages<Executor, Layout>>{});
  }
  if constexpr (may_make_dense_table<Layout> && host_may_read<launcher_t<Executor>, Layout>) {
    if (rows.layout != layout::csr) paged = with(std::type_identity<dense_pages<Executor, Layout>>{});
  }
  return paged;
}

}  // namespace GPUML_ABI
}  // namespace gpuml::forest::detail
