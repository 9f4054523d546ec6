// Dot products of some sparse rows with many. Word counts follow Zipf's law, so nearly all of the work is in
// a *head* of common columns, which is a dense product. The *tail* adds few pairs, through an inverted index.
#pragma once

#include <gpuml/core/detail/scan.hpp>
#include <gpuml/svm/detail/train/kernel_source.hpp>

namespace gpuml::svm::detail {

struct head_columns {
  const int* sorted = nullptr;
  int count = 0;

  /// -1 for a column of the tail.
  [[nodiscard]] GPUML_INLINE int place_of(index_t column) const {
    const auto place = static_cast<int>(first_not_below(sorted, 0, count, column));
    return place < count && sorted[place] == column ? place : -1;
  }
};

/// The columns that at least `share` of a host sample's rows have, ascending. If there are more than `most`,
/// the commonest.
inline std::vector<int> common_columns(const matrix_view& sample, double share, index_t most) {
  const postings inverted{gather_nonzeros({sample}, sample.rows)};
  std::vector<index_t> absences;
  std::vector<int> columns;
  for (index_t first = 0, last = 0; first < std::ssize(inverted.keys); first = last) {
    const index_t column = inverted.keys[first] >> 32;
    last = first_not_below(inverted.keys.data(), first, std::ssize(inverted.keys),
                           inverted_index::key(column + 1, 0));
    if (static_cast<double>(last - first) < share * static_cast<double>(sample.rows)) continue;
    absences.push_back(sample.rows - (last - first));
    columns.push_back(static_cast<int>(column));
  }
  sort_by_key(absences, columns, 0, 11);
  columns.resize(lesser(most, std::ssize(columns)));
  std::ranges::sort(columns);
  return columns;
}

/// Writes rows' heads into a dense block of zeros.
template <class Layout>
struct spread_heads {
  typed_rows<Layout> source;
  head_columns head;
  double* dense;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t i, const Lanes& lanes) const {
    const auto row = source[i].raw();
    for (index_t entry = lanes.lane; entry < row.size(); entry += lanes.size) {
      if (const int place = head.place_of(row.column(entry)); place >= 0)
        dense[i * head.count + place] = row.value(entry);
    }
  }
};

/// Columns share buckets by a hash, so that memory follows the non-zeros. A bucket's order is arbitrary.
struct tail_index {
  struct alignas(16) posting {
    int column;
    int place;
    double value;
  };

  int bucket_bits;
  index_t* ends;  ///< Entry 0 is 0, and the others are each bucket's end.
  posting* postings;

  [[nodiscard]] GPUML_INLINE index_t* end_of(index_t column) const {
    return ends + 1 + (static_cast<std::uint32_t>(column) * 0x9e37'79b1U >> (32 - bucket_bits));
  }
};

/// Counts each bucket's postings, or once the counts have become starts, writes them.
template <class Layout>
struct index_tails {
  typed_rows<Layout> source;
  head_columns head;
  tail_index index;
  bool writes;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t place, const Lanes& lanes) const {
    const auto row = source[place].raw();
    for (index_t entry = lanes.lane; entry < row.size(); entry += lanes.size) {
      const index_t column = row.column(entry);
      const double value = row.value(entry);
      if (value == 0 || head.place_of(column) >= 0) continue;
      const index_t next = atomic_add(index.end_of(column), 1);
      if (writes) index.postings[next] = {static_cast<int>(column), static_cast<int>(place), value};
    }
  }
};

struct start_buckets {
  tail_index index;

  template <class Block>
  GPUML_INLINE void operator()(index_t /*only*/, const Block& block) const {
    scan_range(
        block, 1, 1 + (index_t{1} << index.bucket_bits), index_t{0},
        [&] GPUML_INLINE_LAMBDA(index_t i) { return index.ends[i]; },
        [&] GPUML_INLINE_LAMBDA(index_t i, index_t /*length*/, index_t start) { index.ends[i] = start; });
  }
};

/// A block takes one of the task's vectors at a time. A column touches each sum once and columns come in
/// order, so there are no atomics and results repeat exactly.
template <class Kernel, class Layout>
struct add_tails {
  Kernel kernel;
  typed_rows<Layout> source;
  tail_index index;
  const store_task* task;
  bool has_head;
  int blocks;

  template <class Block>
  GPUML_INLINE void operator()(index_t first, const Block& block) const {
    for (auto i = static_cast<int>(first); i < task->vectors.count; i += blocks) {
      double* sums = static_cast<double*>(task->out) + task->vector_axis[i];
      for (int place = block.lane, count = has_head ? 0 : task->rows.count; place < count;
           place += block.size)
        sums[place] = 0;
      const auto row = source[task->vectors[i]].raw();
      for (index_t entry = 0; entry < row.size(); ++entry)
        add_column(block, row.column(entry), row.value(entry), sums);
    }
  }

 private:
  template <class Block>
  GPUML_INLINE void add_column(const Block& block, index_t column, double value, double* sums) const {
    const index_t* end = index.end_of(column);
    const index_t last = end[0];
    const tail_index::posting* postings = index.postings;
    if (end[-1] == last || value == 0) return;
    block.sync();
    for (index_t i = end[-1] + block.lane; i < last; i += block.size) {
      const tail_index::posting other = postings[i];
      if (other.column != column) continue;
      sums[other.place] += kernel_traits<Kernel>::has_product_form ? value * other.value
                                                                   : overlap_term(kernel, value, other.value);
    }
  }
};

inline namespace GPUML_ABI {

template <class Executor, class Policies>
class sparse_products {
  using job_kernel = typename Policies::kernel;
  using row_layout = typename Policies::layout;
  using launcher_type = launcher_t<Executor>;
  /// The head's kernel is linear. Where the kernel is chosen at run time, that is compiled already.
  using head_policies =
      std::conditional_t<std::same_as<job_kernel, any_kernel>, Policies,
                         policies<linear, typename Policies::precision, policy::row_major<double>>>;
  using head_kernel = typename head_policies::kernel;
  static constexpr bool may_have_head = Policies::traits::has_product_form;

 public:
  /// Beside the head.
  static index_t least_bytes(const training_rows<Executor, Policies>& rows) {
    return footprint<index_t>(1 + (index_t{1} << bucket_bits(rows))) +
           footprint<tail_index::posting>(rows.nonzeros());
  }

  /// `reachable` is the same rows, in the executor's reach. The head takes up to `head_bytes`, and its
  /// products are within `tolerance`.
  sparse_products(training_rows<Executor, Policies>& rows, const matrix_view& reachable,
                  const job_kernel& kernel, index_t head_bytes, double tolerance)
      : source_{reachable}, kernel_(kernel), length_(rows.mean_length()) {
    if constexpr (may_have_head) pack_head(rows, head_bytes, tolerance);
    index_.bucket_bits = bucket_bits(rows);
    ends_ = {rows.executor(), 1 + (index_t{1} << index_.bucket_bits)};
    postings_ = {rows.executor(), rows.nonzeros()};
    index_.ends = ends_.data();
    index_.postings = postings_.data();
  }

  [[nodiscard]] index_t head_bytes() const { return footprint<int>(columns_.size()) + heads_.size(); }

  /// Indexes the rows that later tasks will have.
  void index_rows(const launcher_type& launcher, const int* ids, index_t count) const {
    const row_source chosen{.matrix = source_.matrix, .order = ids};
    launcher.zero(index_.ends, ends_.size() * sizeof(index_t));
    launcher.for_each_lane_group(count, length_, index_tails<row_layout>{chosen, head(), index_, false});
    launcher.for_each_block(1, start_buckets{index_});
    launcher.for_each_lane_group(count, length_, index_tails<row_layout>{chosen, head(), index_, true});
  }

  /// Runs a task of doubles that lies in the executor's memory. `zero` points there to a 0.
  void run(const launcher_type& launcher, const store_task* task, const int* zero, int rows,
           int usual_vectors) const {
    if constexpr (may_have_head) {
      const task_job<head_kernel, store_task> job{
          .splits = splits_for(launcher, rows, usual_vectors), .rows = rows, .live = zero, .tasks = task};
      if (head().count > 0)
        run_tiles<head_policies>(launcher, tile_inputs<head_kernel>{linear{}, format_, operand_, operand_},
                                 job);
    }
    const auto blocks = static_cast<int>((launcher_type::is_gpu ? 2 : 4) * launcher.concurrent_blocks());
    launcher.for_each_block(
        blocks, add_tails<job_kernel, row_layout>{kernel_, source_, index_, task, head().count > 0, blocks});
  }

 private:
  static int bucket_bits(const training_rows<Executor, Policies>& rows) {
    const index_t buckets = lesser(4 * rows.view().columns, rows.nonzeros() / 2);
    return lesser(26, greater(4, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(buckets)))));
  }

  [[nodiscard]] head_columns head() const { return {columns_.data(), static_cast<int>(columns_.size())}; }

  void pack_head(training_rows<Executor, Policies>& rows, index_t head_bytes, double tolerance) {
    const launcher_type launcher{rows.executor()};
    const index_t count = source_.matrix.rows;
    std::vector<int> sample(lesser(count, tuning::head_sample_rows));
    for (index_t i = 0; i < std::ssize(sample); ++i)
      sample[i] = static_cast<int>(i * count / std::ssize(sample));
    const bool on_tensor_cores = launcher.properties().tensor_cores;
    const index_t room = (head_bytes - 4096) / count / 8 - 33;
    const std::vector<int> columns = common_columns(
        rows.take(sample), on_tensor_cores ? tuning::tensor_head_share : tuning::plain_head_share,
        greater<index_t>(0, lesser(tuning::most_head_columns, room)));
    if (columns.empty()) return;

    const index_t width = std::ssize(columns);
    const double squared_norm = rows.totals().squared_norm.get();
    const ladder<head_policies> choices{
        launcher.properties(), linear{}, {width, std::sqrt(squared_norm), squared_norm}};
    const std::vector<rung> rungs = choices.rungs(tolerance > 0 ? precision::f32 : precision::f64);
    format_ = std::ranges::find_if(rungs, [&](const rung& each) {
                return !each.format.is_rounded() ||
                       (each.format.epilogue == epilogue_type::doubles && each.error.of_sum <= tolerance);
              })->format;
    columns_ = {rows.executor(), columns};
    heads_ = {rows.executor(), tile_operand::bytes(format_.units, count)};
    arena space{heads_.data()};
    operand_ = tile_operand::take(space, format_.units, count);
    const auto pack_chunk = [&](const chunk& piece) {
      auto* dense = reinterpret_cast<double*>(piece.scratch);
      launcher.zero(dense, piece.rows.rows * width * sizeof(double));
      launcher.for_each_lane_group(piece.rows.rows, length_,
                                   spread_heads<row_layout>{row_source{piece.rows}, head(), dense});
      pack<head_policies, policy::row_major<double>>(
          launcher, linear{}, format_, {row_major(dense, piece.rows.rows, width)}, {piece.rows.rows},
          {operand_.data + piece.first * format_.units, operand_.norms_as<double>() + piece.first});
    };
    chunked::for_each_chunk(
        rows.executor(), source_.matrix, pack_chunk,
        {.scratch_bytes = [&](index_t chunk_rows) { return footprint<double>(chunk_rows * width); },
         .max_rows = 1 << 14});
  }

  row_source source_;
  job_kernel kernel_;
  index_t length_;
  buffer<int> columns_;
  buffer<std::byte> heads_;
  tile_format format_;
  tile_operand operand_;
  buffer<index_t> ends_;
  buffer<tail_index::posting> postings_;
  tail_index index_{};
};

}  // namespace GPUML_ABI
}  // namespace gpuml::svm::detail
