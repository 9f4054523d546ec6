// How the tensor engine's operands pass through shared memory.
//
// A *line* is up to 128 bytes of a packed row: a whole number of steps. One warp group copies a line of each
// of a tile's vectors into the next slot of a ring, and two others multiply it by their rows. The rows stay
// for all of a task's tiles, as far as they fit, and their other lines travel with the slots.
#pragma once

#include <gpuml/svm/detail/tiles/mma.cuh>

namespace gpuml::svm::detail {

inline constexpr int line_units = 8;
inline constexpr int group_threads = 128;  ///< In a warp group.

/// A tile's spare places get zeros: every block would otherwise queue for the one row that pads it.
GPUML_DEVICE void start_copy(unit* shared, const unit* global, bool is_spare) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(shared)), "l"(global),
               "r"(is_spare ? 0 : 16)
               : "memory");
#else
  *shared = is_spare ? unit{} : *global;
#endif
}

GPUML_DEVICE void await_own_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// Completes a round whenever `Count` more threads have arrived.
template <int Count>
class round_barrier {
 public:
#if __CUDA_ARCH__ >= 800
  GPUML_DEVICE void start() {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "n"(Count) : "memory");
  }

  GPUML_DEVICE void arrive() {
    asm volatile("{.reg .b64 state; mbarrier.arrive.shared.b64 state, [%0];}" ::"r"(shared_address(this))
                 : "memory");
  }

  GPUML_DEVICE void arrive_after_copies() {
    asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(shared_address(this)) : "memory");
    arrive();
  }

  /// Round -1 is complete from the start.
  GPUML_DEVICE void await(int round) const {
    asm volatile(
        "{.reg .pred done; again:"
#if __CUDA_ARCH__ >= 900
        "mbarrier.try_wait.parity.shared.b64 done, [%0], %1;"
#else
        "mbarrier.test_wait.parity.shared.b64 done, [%0], %1;"
#endif
        "@!done bra again;}" ::"r"(shared_address(this)),
        "r"(round & 1)
        : "memory");
  }

 private:
  std::uint64_t state_;
#else
  GPUML_DEVICE void start() { arrivals_ = 0; }

  GPUML_DEVICE void arrive() {
    __threadfence_block();
    atomicAdd(&arrivals_, 1);
  }

  GPUML_DEVICE void arrive_after_copies() { arrive(); }

  GPUML_DEVICE void await(int round) const {
    while (static_cast<int>(*static_cast<const volatile unsigned*>(&arrivals_) - (round + 1U) * Count) < 0)
      __nanosleep(20);
    __threadfence_block();
  }

 private:
  alignas(8) unsigned arrivals_;
#endif
};

inline constexpr int most_slots = 8;

template <int Rows>
struct ring_barriers {
  round_barrier<group_threads> full[most_slots];
  round_barrier<Rows / 16 * warp_size> empty[most_slots];

  GPUML_DEVICE void start() {
#pragma unroll 1
    for (int i = 0; i < most_slots; ++i) {
      full[i].start();
      empty[i].start();
    }
  }
};

/// How a format's rows are cut into lines.
struct line_shape {
  int units;  ///< In a row.
  int full;   ///< In each line but the last.
  int count;

  GPUML_INLINE explicit line_shape(const tile_format& format)
      : units(format.units), full(format.parts == 3 ? 6 : line_units), count((units + full - 1) / full) {}

  [[nodiscard]] GPUML_INLINE int units_in(int line) const { return lesser(full, units - line * full); }
};

/// One warp's view of the ring, for tiles of `Rows` rows and `Width` vectors. All warps walk it alike.
template <int Rows, int Width>
class line_ring {
  static constexpr int row_line = Rows * line_units;
  static constexpr int vector_line = Width * line_units;

 public:
  struct place {
    int slot = 0;
    int round = 0;
  };

  GPUML_DEVICE line_ring(ring_barriers<Rows>& barriers, unit* memory, int units, const line_shape& shape)
      : lines(shape), barriers_(barriers), memory_(memory), kept_(shape.count) {
    if (kept_ * row_line + 3 * vector_line <= units) {
      // With a second copy, the next task's rows can arrive early.
      copy_stride_ =
          2 * kept_ * row_line + greater(4, lesser(2 * kept_, int{most_slots})) * vector_line <= units
              ? kept_ * row_line
              : 0;
      first_slot_ = kept_ * row_line + copy_stride_;
      slot_units_ = vector_line;
      slots_ = lesser(int{most_slots}, (units - first_slot_) / vector_line);
    } else {
      slot_units_ = vector_line + row_line;
      slots_ = lesser(Width > 64 ? 4 : 5, units / slot_units_);
      kept_ = (units - slots_ * slot_units_) / row_line;
      first_slot_ = kept_ * row_line;
    }
  }

  [[nodiscard]] GPUML_DEVICE place current() const { return at_; }
  [[nodiscard]] GPUML_DEVICE bool keeps(int line) const { return line < kept_; }
  [[nodiscard]] GPUML_DEVICE bool has_two_copies() const { return copy_stride_ > 0; }

  [[nodiscard]] GPUML_DEVICE unit* vectors() const { return memory_ + first_slot_ + at_.slot * slot_units_; }
  [[nodiscard]] GPUML_DEVICE unit* rows(int line) const {
    return keeps(line) ? memory_ + copy_ + line * row_line : vectors() + vector_line;
  }

  GPUML_DEVICE void next_task() { copy_ = copy_stride_ - copy_; }

  GPUML_DEVICE void advance() {
    if (++at_.slot == slots_) at_ = {0, at_.round + 1};
  }

  GPUML_DEVICE void await_empty() const { barriers_.empty[at_.slot].await(at_.round - 1); }
  GPUML_DEVICE void publish() const { barriers_.full[at_.slot].arrive_after_copies(); }
  GPUML_DEVICE void await_full() const { barriers_.full[at_.slot].await(at_.round); }

  GPUML_DEVICE void release(int slot) const { barriers_.empty[slot].arrive(); }

  /// Left alone, the two multiplying groups fall into step, and the tensor cores idle through both epilogues.
  /// They can take turns if the ring holds a whole tile. `row` is any of this warp's.
  GPUML_DEVICE void await_turn(int row) const {
    if (takes_turns())
      asm volatile("bar.sync %0, %1;" ::"r"(1 + row / 64), "n"(2 * group_threads) : "memory");
  }

  GPUML_DEVICE void pass_turn(int row) const {
    if (takes_turns())
      asm volatile("bar.arrive %0, %1;" ::"r"(2 - row / 64), "n"(2 * group_threads) : "memory");
  }

  /// Waits until an earlier line has been multiplied, unless `await_empty` is about to show that.
  GPUML_DEVICE void await_release(place earlier) const {
    if ((at_.round - earlier.round) * slots_ + at_.slot - earlier.slot < slots_)
      barriers_.empty[earlier.slot].await(earlier.round);
  }

  line_shape lines;

 private:
  [[nodiscard]] GPUML_DEVICE bool takes_turns() const { return GPUML_DETAIL_WGMMA && lines.count < slots_; }

  ring_barriers<Rows>& barriers_;
  unit* memory_;
  int kept_;
  int copy_stride_ = 0;
  int copy_ = 0;
  int first_slot_;
  int slot_units_;
  int slots_;
  place at_;
};

/// What a row's units are XORed with, so that the loads of a step span all banks. The first is wgmma's
/// pattern.
GPUML_DEVICE int swizzle_of(int row, bool doubles = false) { return doubles ? row % 4 * 2 : row % 8; }

}  // namespace gpuml::svm::detail
