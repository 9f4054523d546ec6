// The tensor cores' exact product of bytes.
#pragma once

#include <gpuml/core/config.hpp>

namespace gpuml::detail {

/// A warp multiplies 16 rows by 8 vectors, 32 signed bytes deep. A lane gives two words of vector `lane / 4`,
/// and the same words of that row and of the one 8 below, in turn. It gets two neighbouring sums of each.
GPUML_DEVICE void multiply_bytes(int* sums, const std::uint32_t* rows, const std::uint32_t* vectors) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(rows[0]), "r"(rows[1]), "r"(rows[2]), "r"(rows[3]), "r"(vectors[0]), "r"(vectors[1]));
#else
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+r"(sums[i % 2 * 2]), "+r"(sums[i % 2 * 2 + 1])
        : "r"(rows[i]), "r"(vectors[i / 2]));
  }
#endif
}

}  // namespace gpuml::detail
