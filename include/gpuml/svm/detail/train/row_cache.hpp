// Decides which rows of a matrix stay in a fixed number of slots: those used most recently.
#pragma once

#include <gpuml/core/detail/hot_loop.hpp>
#include <gpuml/core/error.hpp>

#include <vector>

namespace gpuml::svm::detail {

using namespace gpuml::detail;

class row_cache {
 public:
  row_cache(index_t rows, int slots) : slot_of_(rows, -1), entries_(slots + 1) {
    for (int i = 0; i <= slots; ++i) entries_[i] = {-1, (i + slots) % (slots + 1), (i + 1) % (slots + 1)};
  }

  [[nodiscard]] int slots() const { return static_cast<int>(entries_.size()) - 1; }

  /// Gives each of `count` rows a slot, and lists the rows that were absent with theirs. Returns how many.
  int assign(const int* rows, int count, int* slots, int* missing_rows, int* missing_slots) {
    return optimised([&, slot_of = slot_of_.data(), entries = entries_.data(), end = this->slots()]
                     GPUML_INLINE_LAMBDA() {
                       const auto renew = [&] GPUML_INLINE_LAMBDA(int slot) {
                         entry& moved = entries[slot];
                         entries[moved.older].newer = moved.newer;
                         entries[moved.newer].older = moved.older;
                         moved = {moved.row, entries[end].older, end};
                         entries[moved.older].newer = entries[end].older = slot;
                       };
                       // Present rows are renewed first, so that none is evicted to make room for another
                       // of the same call.
                       for (int i = 0; i < count; ++i) {
                         if (slot_of[rows[i]] >= 0) renew(slot_of[rows[i]]);
                       }
                       int missing = 0;
                       for (int i = 0; i < count; ++i) {
                         if (slot_of[rows[i]] < 0) {
                           const int oldest = entries[end].newer;
                           if (entries[oldest].row >= 0) slot_of[entries[oldest].row] = -1;
                           missing_rows[missing] = entries[oldest].row = rows[i];
                           missing_slots[missing++] = slot_of[rows[i]] = oldest;
                           renew(oldest);
                         }
                         slots[i] = slot_of[rows[i]];
                       }
                       return missing;
                     });
  }

  void clear() { *this = {std::ssize(slot_of_), slots()}; }

 private:
  /// A ring in order of use. The entry after the last slot joins its newest end to its oldest.
  struct entry {
    int row;
    int older;
    int newer;
  };

  std::vector<int> slot_of_;
  std::vector<entry> entries_;
};

}  // namespace gpuml::svm::detail
