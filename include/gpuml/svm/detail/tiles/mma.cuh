// The tensor cores' instructions. A warp multiplies 16 rows by 8 vectors, and each lane gets two neighbouring
// sums of row `lane / 4`, then two of the row 8 below. Hopper's wgmma repeats that along a whole tile.
#pragma once

#include <gpuml/core/detail/byte_mma.cuh>
#include <gpuml/svm/detail/tiles/format.hpp>

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
#define GPUML_DETAIL_WGMMA 1
#else
#define GPUML_DETAIL_WGMMA 0
#endif

#if __CUDA_ARCH__ >= 800
#define GPUML_DETAIL_DOUBLE_MMA true
#else
#define GPUML_DETAIL_DOUBLE_MMA false
#endif

namespace gpuml::svm::detail {

GPUML_DEVICE unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// Lanes 8i to 8i + 7 name the rows of an 8 x 8 matrix, and word i of each lane gets its part of that matrix.
GPUML_DEVICE unit load_matrices(unsigned address) {
  unit part{};
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(part.words[0]), "=r"(part.words[1]), "=r"(part.words[2]), "=r"(part.words[3])
               : "r"(address)
               : "memory");
  return part;
}

/// 8 halves deep.
GPUML_DEVICE void multiply_add(float* sums, std::uint32_t upper, std::uint32_t lower, std::uint32_t vector) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(upper), "r"(lower), "r"(vector));
}

/// 16 halves deep.
GPUML_DEVICE void multiply_add(float* sums, const unit& rows, const std::uint32_t* vectors) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(rows.words[0]), "r"(rows.words[1]), "r"(rows.words[2]), "r"(rows.words[3]), "r"(vectors[0]),
        "r"(vectors[1]));
#else
  multiply_add(sums, rows.words[0], rows.words[1], vectors[0]);
  multiply_add(sums, rows.words[2], rows.words[3], vectors[1]);
#endif
}

GPUML_DEVICE split_pair split([[maybe_unused]] float first, [[maybe_unused]] float second) {
#ifdef __CUDA_ARCH__
  const __half2 high = __floats2half2_rn(first, second);
  const __half2 low = __floats2half2_rn(first - __low2float(high), second - __high2float(high));
  return {reinterpret_cast<const std::uint32_t&>(high), reinterpret_cast<const std::uint32_t&>(low)};
#else
  return {};
#endif
}

/// 32 signed bytes deep.
GPUML_DEVICE void multiply_add(int* sums, const unit& rows, const std::uint32_t* vectors) {
  multiply_bytes(sums, rows.words, vectors);
}

/// 4 doubles deep, from sm_80 on. A lane has place `lane % 4` of its two rows, and of vector `lane / 4`.
GPUML_DEVICE void multiply_add([[maybe_unused]] double* sums, [[maybe_unused]] double upper,
                               [[maybe_unused]] double lower, [[maybe_unused]] double vector) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(upper), "d"(lower), "d"(vector));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
  for (int i = 0; i < 4; i += 2) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(sums[i]), "+d"(sums[i + 1])
        : "d"(i == 0 ? upper : lower), "d"(vector));
  }
#endif
}

#if GPUML_DETAIL_WGMMA

/// Describes lines of 128 bytes, swizzled, whose first is at a multiple of 1,024 bytes. Adding 1 moves a unit
/// along.
GPUML_DEVICE std::uint64_t describe_lines(const unit* shared) {
  constexpr std::uint64_t swizzle_128 = 1ULL << 62U;
  constexpr std::uint64_t units_in_eight_lines = 64ULL << 32U;
  return swizzle_128 | units_in_eight_lines | 1U << 16U | (shared_address(shared) & 0x3ffffU) >> 4U;
}

// clang-format off
#define GPUML_DETAIL_8(c, a, i) c(a[i]), c(a[i + 1]), c(a[i + 2]), c(a[i + 3]), c(a[i + 4]), c(a[i + 5]), c(a[i + 6]), c(a[i + 7])
#define GPUML_DETAIL_32(c, a, i) \
  GPUML_DETAIL_8(c, a, i), GPUML_DETAIL_8(c, a, i + 8), GPUML_DETAIL_8(c, a, i + 16), GPUML_DETAIL_8(c, a, i + 24)
#define GPUML_DETAIL_FIRST_32 \
  "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define GPUML_DETAIL_FIRST_64 GPUML_DETAIL_FIRST_32 \
  ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"

#define GPUML_DETAIL_64(c, a, i) GPUML_DETAIL_32(c, a, i), GPUML_DETAIL_32(c, a, i + 32)
#define GPUML_DETAIL_PRODUCT(Sum, count, type, shape, operands, options)                                    \
  template <bool Adds>                                                                                      \
  GPUML_DEVICE void start_product(Sum (&sums)[count], std::uint64_t rows, std::uint64_t vectors) {          \
    if constexpr (Adds) {                                                                                   \
      asm volatile("wgmma.mma_async.sync.aligned." shape " {" GPUML_DETAIL_FIRST_##count "}, " operands     \
                   ", 1" options ";" : GPUML_DETAIL_##count("+" type, sums, 0) : "l"(rows), "l"(vectors));  \
    } else {                                                                                                \
      asm volatile("wgmma.mma_async.sync.aligned." shape " {" GPUML_DETAIL_FIRST_##count "}, " operands     \
                   ", 0" options ";" : GPUML_DETAIL_##count("=" type, sums, 0) : "l"(rows), "l"(vectors));  \
    }                                                                                                       \
  }

// Each starts a warp group's product of 64 rows and a tile of vectors, which is added to the sums or replaces them.
GPUML_DETAIL_PRODUCT(int, 32, "r", "m64n64k32.s32.s8.s8", "%32, %33", "")
GPUML_DETAIL_PRODUCT(int, 64, "r", "m64n128k32.s32.s8.s8", "%64, %65", "")
GPUML_DETAIL_PRODUCT(float, 64, "f", "m64n128k16.f32.f16.f16", "%64, %65", ", 1, 1, 0, 0")

#undef GPUML_DETAIL_PRODUCT
#undef GPUML_DETAIL_64
#undef GPUML_DETAIL_8
#undef GPUML_DETAIL_32
#undef GPUML_DETAIL_FIRST_32
#undef GPUML_DETAIL_FIRST_64
// clang-format on

/// Lets the products that follow see what ordinary copies have put in shared memory.
GPUML_DEVICE void admit_copies() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

GPUML_DEVICE void open_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
GPUML_DEVICE void close_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int LeftRunning>
GPUML_DEVICE void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(LeftRunning) : "memory");
}

/// Keeps the compiler from moving a use of a sum in among the products.
GPUML_DEVICE void pin(int& sum) { asm volatile("" : "+r"(sum)::"memory"); }
GPUML_DEVICE void pin(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }

#endif

}  // namespace gpuml::svm::detail
