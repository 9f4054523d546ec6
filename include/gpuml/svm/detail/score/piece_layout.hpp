// A piece of a model as one block of memory, which can be kept on the executor or streamed through it.
#pragma once

#include <gpuml/svm/detail/score/arrangement.hpp>

namespace gpuml::svm::detail {

class piece_layout {
 public:
  /// For `count` vectors from position `first` of the order. `float_copies` is 1 for the weights rounded, and
  /// 2 for their remainders too.
  piece_layout(const arrangement& model, int first, int count, int float_copies)
      : first_(first),
        count_(count),
        groups_(model.collapsed ? 0 : model.groups()),
        columns_(model.columns),
        float_copies_(float_copies),
        is_dense_(model.is_dense()),
        is_indexed_(model.storage == tile_path::sparse && !model.collapsed),
        width_(is_dense_ ? model.dense.columns : model.features),
        entries_(is_dense_ ? count * width_ : 0),
        half_unit_(std::ldexp(1.F, std::ilogb(model.largest_weight) - 14)) {
    for (int i = first; !is_dense_ && i < first + count; ++i)
      entries_ += model.sparse.offsets[model.order[i] + 1] - model.sparse.offsets[model.order[i]];
    for_each_group(model, [&](int /*group*/, int /*start*/, int size) { stride_ += padded(size); });
  }

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] index_t bytes() const {
    return measured([&](arena& space) { take(space); });
  }

  [[nodiscard]] model_piece at(const void* block) const {
    arena space{static_cast<std::byte*>(const_cast<void*>(block))};
    const arrays own = take(space);
    return {is_dense_ ? row_major(own.values, count_, width_)
                      : csr(own.offsets, own.indices, own.values, count_, width_, entries_),
            {greater(groups_, 1),
             columns_,
             own.first_vector,
             own.first_weight,
             own.weights,
             own.float_weights,
             stride_,
             {own.halves, half_unit_}},
            {own.keys, own.inverted, is_indexed_ ? entries_ : 0},
            first_};
  }

  /// The block is on the host, and holds zeros.
  void fill(const cpu_launcher& host, const arrangement& model, void* block) const {
    arena space{static_cast<std::byte*>(block)};
    const arrays own = take(space);
    const int* ids = model.order.data() + first_;
    if (is_dense_) {
      host.for_each(
          count_,
          [&, from = model.dense.values.data()] GPUML_INLINE_LAMBDA(index_t i) {
            __builtin_memcpy(own.values + i * width_, from + ids[i] * width_, width_ * sizeof(double));
          },
          width_);
    } else {
      fill_sparse(gather_nonzeros({.matrix = model.sparse, .order = ids}, count_), own);
    }
    index_t first_weight = 0;
    for_each_group(model, [&](int group, int start, int size) {
      own.first_vector[group + 1] = start + size;
      own.first_weight[group] = first_weight;
      host.for_each(
          columns_,
          [&, all = model.count()] GPUML_INLINE_LAMBDA(index_t column) {
            for (int i = 0; i < size; ++i)
              put_weight(own, column, first_weight + i, model.coefficients[column * all + ids[start + i]]);
          },
          size);
      first_weight += padded(size);
    });
  }

 private:
  struct arrays {
    double* values;
    std::int32_t* indices;
    index_t* offsets;
    index_t* keys;
    double* inverted;
    int* first_vector;
    index_t* first_weight;
    double* weights;
    float* float_weights;
    split_pair* halves;
  };

  arrays take(arena& space) const {
    return {
        space.take<double>(entries_),
        space.take<std::int32_t>(is_dense_ ? 0 : entries_),
        space.take<index_t>(is_dense_ ? 0 : count_ + 1),
        space.take<index_t>(is_indexed_ ? entries_ : 0),
        space.take<double>(is_indexed_ ? entries_ : 0),
        space.take<int>(groups_ + 1),
        space.take<index_t>(groups_),
        space.take<double>(columns_ * stride_),
        space.take<float>(float_copies_ * stride_ * columns_),
        space.take<split_pair>(has_halves() ? stride_ * round_up(columns_, 8) / 2 + 4 * weight_granule : 0)};
  }

  [[nodiscard]] GPUML_ALWAYS_INLINE bool has_halves() const {
    return float_copies_ > 0 && is_dense_ && columns_ >= least_split_columns;
  }

  [[nodiscard]] index_t padded(int size) const {
    return round_up(size, columns_ == 1 ? weight_granule : class_granule);
  }

  /// Calls `body(group, its first place in the piece, its size)`.
  template <class Body>
  void for_each_group(const arrangement& model, const Body& body) const {
    const int* ids = model.order.data() + first_;
    for (int group = 0, start = 0, end = 0; group < groups_; ++group, start = end) {
      while (end < count_ && ids[end] < model.group_starts[group + 1]) ++end;
      body(group, start, end - start);
    }
  }

  GPUML_ALWAYS_INLINE void put_weight(const arrays& own, index_t column, index_t vector,
                                      double weight) const {
    const index_t place = column * stride_ + vector;
    own.weights[place] = weight;
    const auto rounded = static_cast<float>(weight);
    if (float_copies_ > 0) own.float_weights[place] = rounded;
    if (float_copies_ > 1)
      own.float_weights[columns_ * stride_ + place] = static_cast<float>(weight - rounded);
    if (!has_halves()) return;
    split_pair& pair = own.halves[split_weights::place(stride_, column, vector)];
    const auto shift = static_cast<unsigned>(vector % 2 * 16);
    const float scaled = rounded / half_unit_;
    const std::uint16_t high = to_half(scaled);
    pair.high |= std::uint32_t{high} << shift;
    pair.low |= std::uint32_t{to_half(scaled - from_half(high))} << shift;
  }

  void fill_sparse(const csr_matrix<double>& rows, const arrays& own) const {
    std::copy(rows.values.begin(), rows.values.end(), own.values);
    std::copy(rows.indices.begin(), rows.indices.end(), own.indices);
    std::copy(rows.offsets.begin(), rows.offsets.end(), own.offsets);
    if (!is_indexed_) return;
    const postings inverted{rows};
    std::copy(inverted.keys.begin(), inverted.keys.end(), own.keys);
    std::copy(inverted.values.begin(), inverted.values.end(), own.inverted);
  }

  int first_;
  int count_;
  int groups_;
  int columns_;
  int float_copies_;
  bool is_dense_;
  bool is_indexed_;
  index_t width_;
  index_t entries_;
  float half_unit_;
  index_t stride_ = 0;
};

}  // namespace gpuml::svm::detail
