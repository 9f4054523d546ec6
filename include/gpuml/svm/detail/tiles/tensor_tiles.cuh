// The tensor engine. Its warps are specialised: one group copies, and two multiply and then apply the
// kernel. Those two take turns, so that one's epilogue overlaps the other's products.
#pragma once

#include <gpuml/svm/detail/kernel_traits.hpp>
#include <gpuml/svm/detail/tiles/exp2_table.cuh>
#include <gpuml/svm/detail/tiles/tensor_products.cuh>

namespace gpuml::svm::detail {

/// `Real` is the epilogue's type: float, double or float_pair.
template <class Policies, class Real>
struct tensor_engine {
  static constexpr int rows = 128;
  static constexpr int threads = group_threads + rows / 16 * warp_size;
  static constexpr int min_blocks = 1;

  /// A tile's sums must fit in the registers, of which wgmma's warps can borrow more.
  static constexpr int width = (GPUML_DETAIL_WGMMA ? 512 : 256) / static_cast<int>(sizeof(Real));
  using shape = tensor_fragment<width>;
  using ring_type = line_ring<rows, width>;

  /// What the epilogue needs of a tile's vectors. The copiers can be a ring ahead of a tile that is released.
  struct tile_notes {
    static constexpr int count = most_slots + 1;
    alignas(16) Real terms[512 / sizeof(Real)];
    alignas(16) Real weights[512 / sizeof(Real)];
  };

  /// The ring's memory follows, at the next multiple of 1,024 bytes.
  struct storage {
    tile_notes notes[tile_notes::count];
    exp2_table<Real> exp2;
    ring_barriers<rows> barriers;
  };

  /// Room for two copies of the rows and two tiles of vectors, if the card has it.
  static std::size_t shared_bytes(const device_properties& card, const tile_format& format) {
    const int lines = line_shape{format}.count;
    const int slots = greater(4, lesser(2 * lines, int{most_slots}));
    const std::size_t units = line_units * (std::size_t{2} * rows * lines + slots * (512 / sizeof(Real)));
    return lesser<std::size_t>(card.shared_bytes, sizeof(storage) + 1_KiB + sizeof(unit) * units);
  }

  template <class Kernel, class Job>
  GPUML_DEVICE static void run_all(const tile_inputs<Kernel>& in, const Job& job, storage& shared) {
    const int thread = thread_index();
    if (thread == threads - 1) shared.barriers.start();
    if constexpr (!is_float) shared.exp2.fill(thread);
    __syncthreads();

    unsigned bytes = 0;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    const unsigned start = shared_address(&shared);
    const unsigned skipped = (start + sizeof(storage) + 1023) / 1024 * 1024 - start;
    ring_type ring{shared.barriers, reinterpret_cast<unit*>(reinterpret_cast<std::byte*>(&shared) + skipped),
                   static_cast<int>((bytes - skipped) / sizeof(unit)), line_shape{in.format}};
    // The shuffle tells the compiler that a warp's number is uniform.
    const int warp = __shfl_sync(whole_warp, thread / warp_size, 0);
    if (warp >= rows / 16) {
#if GPUML_DETAIL_WGMMA
      asm volatile("setmaxnreg.dec.sync.aligned.u32 72;");
#endif
      copier copies{ring, shared};
      for_each_item<rows>(in, job, [&](const auto& own, const auto& task, int first_row) {
        copies.run(own, task, first_row);
      });
    } else {
#if GPUML_DETAIL_WGMMA
      asm volatile("setmaxnreg.inc.sync.aligned.u32 216;");
#endif
      multiplier products{ring, shared, 16 * warp};
      if (warp >= 4) ring.pass_turn(16 * warp);
      for_each_item<rows>(in, job, [&](const auto& own, const auto& task, int first_row) {
        products.run(own, task, first_row);
      });
      if (warp < 4) ring.await_turn(16 * warp);
    }
  }

 private:
  static constexpr bool is_float = std::is_same_v<Real, float>;

  template <class Kernel>
  GPUML_DEVICE static bool is_rbf(const Kernel& kernel) {
    return Policies::may_be_rbf && (std::is_same_v<Real, float_pair> || uses_distance(kernel));
  }

  template <class Kernel>
  GPUML_DEVICE static bool is_fixed_point(const tile_inputs<Kernel>& in) {
    return std::is_same_v<Real, double> && Policies::uses_slices && in.format.path == tile_path::slices &&
           is_rbf(in.kernel);
  }

  /// The RBF's sums are scaled to be the argument of its exponential.
  template <class Kernel>
  GPUML_DEVICE static double gain_of([[maybe_unused]] const Kernel& kernel) {
    if constexpr (Policies::may_be_rbf) {
      if (is_rbf(kernel)) return -kernel.gamma * log2_e * (is_float ? 1 : exp2_table<Real>::size);
    }
    return 1;
  }

  GPUML_DEVICE static int after(int note) { return note + 1 < tile_notes::count ? note + 1 : 0; }

  class copier {
    static constexpr int rows_at_once = group_threads / line_units;

   public:
    GPUML_DEVICE copier(const ring_type& ring, storage& shared) : ring_(ring), shared_(shared) {}

    template <class Kernel, class Task>
    GPUML_DEVICE void run(const tile_inputs<Kernel>& in, const Task& task, int first_row) {
      if (task.vectors.count == 0) return;
      note next = read_note(in, task, 0);
      int row_ids[rows / rows_at_once];
      look_up(task.rows, first_row, row_ids);
      ring_.await_release(ring_.has_two_copies() ? ends_[1] : ends_[0]);
      ends_[1] = ends_[0];
      for (int first = 0; first < task.vectors.count; first += width, note_ = after(note_)) {
        int vector_ids[width / rows_at_once];
        look_up(task.vectors, first, vector_ids);
#pragma unroll 1
        for (int line = 0; line < ring_.lines.count; ++line, ring_.advance()) {
          ring_.await_empty();
          copy_line(ring_.vectors(), in.vectors, vector_ids, task.vectors.count - first, line, in.format);
          if (first == 0 || !ring_.keeps(line))
            copy_line(ring_.rows(line), in.rows, row_ids, rows, line, in.format);
          if (line == 0 && thread() < width) {
            shared_.notes[note_].terms[thread()] = Real(gain_of(in.kernel) * next.term);
            shared_.notes[note_].weights[thread()] = Real(next.weight);
          }
          ring_.publish();
          ends_[0] = ring_.current();
        }
        if (first + width < task.vectors.count) next = read_note(in, task, first + width);
      }
      ring_.next_task();
    }

   private:
    struct note {
      double term = 0;
      double weight = 0;
    };

    GPUML_DEVICE static int thread() { return static_cast<int>(threadIdx.x % group_threads); }

    template <class Kernel, class Task>
    GPUML_DEVICE static note read_note(const tile_inputs<Kernel>& in, const Task& task, int first) {
      if (thread() >= width) return {};
      note found{in.vectors.template norms_as<double>()[task.vectors[first + thread()]]};
      if constexpr (std::is_same_v<Task, sum_task>) {
        if (task.columns == 1) found.weight = task.weights[first + thread()];
      }
      return found;
    }

    template <int Count>
    GPUML_DEVICE static void look_up(const selection& chosen, int first, int (&ids)[Count]) {
#pragma unroll
      for (int i = 0; i < Count; ++i) ids[i] = chosen[first + i * rows_at_once + thread() / line_units];
    }

    template <int Count>
    GPUML_DEVICE void copy_line(unit* to, const tile_operand& from, const int (&ids)[Count], int count,
                                int line, const tile_format& format) const {
      const int row = thread() / line_units;
      const int place = thread() % line_units;
      if (place >= ring_.lines.units_in(line)) return;
      to += row * line_units + (place ^ swizzle_of(row, format.path == tile_path::tensor_f64));
      const unit* source = from.data + line * ring_.lines.full + place;
#pragma unroll
      for (int i = 0; i < Count; ++i)
        start_copy(to + i * group_threads, source + index_t{ids[i]} * format.units,
                   i * rows_at_once + row >= count);
    }

    ring_type ring_;
    storage& shared_;
    int note_ = 0;
    typename ring_type::place ends_[2] = {{0, -2}, {0, -2}};  ///< The last lines of the last two tasks.
  };

  class multiplier {
   public:
    GPUML_DEVICE multiplier(const ring_type& ring, const storage& shared, int warp_row)
        : ring_(ring), shared_(shared), warp_row_(warp_row) {}

    template <class Kernel, class Task>
    GPUML_DEVICE void run(const tile_inputs<Kernel>& in, const Task& task, int first_row) {
      first_row += warp_row_ + static_cast<int>(threadIdx.x % warp_size / 4);
      const double gain = gain_of(in.kernel);
      const double worth = gain * (uses_distance(in.kernel) ? -2 : 1) * product_unit(in.format);
      const auto row_term = [&](int row) {
        const double term = gain * in.rows.template norms_as<double>()[task.rows[row]];
        if (!std::is_same_v<Real, double>) return Real(term);
        return Real(fma(-worth, product_offset(in.format),
                        term + (is_fixed_point(in) ? exp2_table<Real>::fixed_point : 0)));
      };
      const auto factor = Real(worth);
      const Real row_terms[] = {row_term(first_row), row_term(first_row + 8)};

      gpu_epilogue<Task, shape> epilogue{task, first_row};
      for (int first = 0; first < task.vectors.count; first += width, note_ = after(note_)) {
        const tile_notes& notes = shared_.notes[note_];
        Real values[shape::size];
        multiply(in.format, values);
        const auto sums_to = [&](const auto& function) {
#pragma unroll
          for (int vector = 0; vector < shape::vectors; vector += 2) {
            const auto terms = load_packet<2>(notes.terms + shape::vector(vector));
#pragma unroll
            for (int i = 0; i < 4; ++i) {
              Real& value = values[i / 2 * shape::vectors + vector + i % 2];
              value = function(value * factor + (terms.values[i % 2] + row_terms[i / 2]));
            }
          }
        };
        apply(in, sums_to, values);
        epilogue.take(first, values, notes.weights);
      }
      epilogue.finish();
      if (task.vectors.count > 0) ring_.next_task();
    }

   private:
    GPUML_DEVICE void multiply([[maybe_unused]] const tile_format& format, Real (&dots)[shape::size]) {
      if constexpr (is_float) {
        if (format.path == tile_path::halves) return products<float, 2>(dots);
        if (format.path == tile_path::half_and_byte)
          return multiply_tile<corrected_halves<width>>(ring_, warp_row_, dots);
        if (format.parts == 2) return products<int, 2>(dots);
        products<int, 1>(dots);
      } else {
        if constexpr (Policies::uses_slices) {
          if (format.parts == 4) return products<int, 4>(dots);
          if (format.parts == 3) return products<int, 3>(dots);
          if (std::is_same_v<Real, float_pair> || format.path == tile_path::slices)
            return products<int, 1>(dots);
        }
        if constexpr (std::is_same_v<Real, double> && GPUML_DETAIL_DOUBLE_MMA)
          double_products(ring_, warp_row_, dots);
      }
    }

    template <class Sum, int Parts>
    GPUML_DEVICE void products(Real (&dots)[shape::size]) {
      multiply_tile<split_products<Sum, Parts, width>>(ring_, warp_row_, dots);
    }

    /// `sums_to(function)` replaces each dot product by that function of the kernel's sum.
    template <class Kernel, class SumsTo>
    GPUML_DEVICE void apply(const tile_inputs<Kernel>& in, const SumsTo& sums_to,
                            [[maybe_unused]] Real (&values)[shape::size]) const {
      const bool is_f64 = std::is_same_v<Real, double> && in.format.path == tile_path::tensor_f64;
      if (!is_rbf(in.kernel)) {
        if constexpr (Policies::may_be_other_than_rbf && !std::is_same_v<Real, float_pair>) {
          sums_to([](Real sum) { return sum; });
          kernel_traits<Kernel>::template apply<false>(in.kernel, values, shape::size);
        }
      } else if constexpr (is_float) {
        sums_to([](float power) { return hardware_exp2(power); });
      } else if (is_fixed_point(in)) {
        if constexpr (std::is_same_v<Real, double>)
          sums_to([&](Real power) { return shared_.exp2.near_power(power); });
      } else {
        sums_to([&](Real power) { return shared_.exp2.power(power); });
      }
      if (is_f64 && in.format.form == value_form::libsvm) {
#pragma unroll
        for (Real& value : values) value = Real(static_cast<double>(static_cast<float>(value)));
      }
    }

    ring_type ring_;
    const storage& shared_;
    int warp_row_;
    int note_ = 0;
  };
};

}  // namespace gpuml::svm::detail
