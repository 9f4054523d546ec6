// Makes compressed rows, in an executor's memory, of some of an old array's and some of a patch's.
#pragma once

#include <gpuml/cf/detail/array_transfer.hpp>
#include <gpuml/cf/detail/build/rating_table.hpp>
#include <gpuml/core/detail/primitives.hpp>

namespace gpuml::cf::detail {

struct row_sources {
  const int* sources;  ///< A row of the old array, or the complement of one of the patch.
  const index_t* old_offsets;
  const index_t* patch_offsets;
  index_t rows;
  index_t* offsets;

  [[nodiscard]] GPUML_INLINE const index_t* bounds(index_t row) const {
    return sources[row] < 0 ? patch_offsets + ~sources[row] : old_offsets + sources[row];
  }

  GPUML_INLINE void operator()(index_t row) const {
    offsets[row] = row < rows ? bounds(row)[1] - bounds(row)[0] : 0;
  }
};

template <class T>
struct copy_row : row_sources {
  const T* old;
  const T* patch;
  const int* new_of_old;  ///< Optional: for the items in the old array.
  T* out;

  template <class Lanes>
  GPUML_INLINE void operator()(index_t row, const Lanes& lanes) const {
    const bool is_old = sources[row] >= 0;
    const T* from = (is_old ? old : patch) + bounds(row)[0];
    for (index_t i = lanes.lane, first = offsets[row], length = offsets[row + 1] - first; i < length;
         i += lanes.size)
      out[first + i] = is_old && new_of_old != nullptr ? renumbered(from[i]) : from[i];
  }

  [[nodiscard]] GPUML_INLINE T renumbered(T entry) const {
    if constexpr (std::is_same_v<T, int>) entry = new_of_old[entry];
    if constexpr (std::is_class_v<T>) entry.item = new_of_old[entry.item];
    return entry;
  }
};

struct number_rows {
  int* numbers;
  GPUML_INLINE void operator()(index_t row) const { numbers[row] = static_cast<int>(row); }
};

struct point_to_patch {
  const int* rows;
  int* sources;
  GPUML_INLINE void operator()(index_t i) const { sources[rows[i]] = ~static_cast<int>(i); }
};

inline namespace GPUML_ABI {

/// A copy of `numbers`, or if that is empty, 0 to `count`.
template <class Executor>
buffer<int> uploaded_or_counted(const Executor& executor, const host_array<int>& numbers, index_t count) {
  if (numbers.size() > 0) return uploaded(executor, numbers);
  buffer<int> counted{executor, count};
  launcher_t<Executor>{executor}.for_each(count, number_rows{counted.data()}, 1);
  return counted;
}

/// Makes a patch's rows the sources of `rows`, in order.
template <class Executor>
void take_from_patch(const Executor& executor, const std::vector<int>& rows, buffer<int>& sources) {
  const buffer<int> resident = uploaded(executor, rows);
  launcher_t<Executor>{executor}.for_each(resident.size(), point_to_patch{resident.data(), sources.data()},
                                          1);
}

template <class Executor>
class splice {
 public:
  /// `patch_offsets` is on the host. It waits.
  splice(const Executor& executor, const buffer<int>& sources, const index_t* old_offsets,
         const std::vector<index_t>& patch_offsets)
      : executor_(executor),
        launcher_(executor),
        patch_offsets_(uploaded(executor, patch_offsets)),
        offsets_(executor, sources.size() + 1),
        rows_{sources.data(), old_offsets, patch_offsets_.data(), sources.size(), offsets_.data()} {
    buffer<std::byte> scratch{executor, scan_scratch_bytes(offsets_.size())};
    launcher_.for_each(offsets_.size(), rows_);
    exclusive_scan(launcher_, offsets_.data(), offsets_.size(), scratch.data());
    launcher_.copy(&entries_, offsets_.data() + sources.size(), sizeof(entries_));
  }

  [[nodiscard]] index_t entries() const { return entries_; }

  /// `patch` is on the host.
  template <class T, class Array>
  [[nodiscard]] buffer<T> join(const T* old, const Array& patch, const int* new_of_old = nullptr) const {
    const buffer<T> resident = uploaded(executor_, patch);
    buffer<T> out{executor_, entries_};
    launcher_.for_each_lane_group(rows_.rows, ceil_div(entries_, greater<index_t>(rows_.rows, 1)),
                                  copy_row<T>{rows_, old, resident.data(), new_of_old, out.data()});
    return out;
  }

  [[nodiscard]] buffer<index_t> take_offsets() { return std::move(offsets_); }

 private:
  const Executor& executor_;
  launcher_t<Executor> launcher_;
  buffer<index_t> patch_offsets_;
  buffer<index_t> offsets_;
  row_sources rows_;
  index_t entries_ = 0;
};

}  // namespace GPUML_ABI
}  // namespace gpuml::cf::detail
