#include "support/executors.hpp"

#include <gpuml/core/detail/spare_elements.hpp>
#include <gpuml/core/matrix.hpp>

#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <algorithm>
#include <cuda/std/mdspan>
#include <span>

using namespace gpuml;

TEST_CASE("every layout reads as the same matrix", "[core]") {
  const std::vector<double> expected{1, 0, 1, 0, 0, 1};
  const thrust::host_vector<float> by_column(std::vector<float>{1, 0, 0, 0, 1, 1});
  const std::array<double, 8> padded{1, 0, 1, 9, 0, 0, 1, 9};
  const std::vector<int> offsets{0, 2, 3};
  const std::vector<int> indices{0, 2, 2};
  const std::vector<float> ones(3, 1);
  const std::vector<std::uint32_t> words{0b1111'0101, 0b100};
  using extents = cuda::std::dextents<int, 2>;
  const cuda::std::mdspan<const float, extents, cuda::std::layout_left> span{by_column.data(), 2, 3};

  for (const matrix_view& view :
       {row_major(expected, 2, 3), column_major(by_column, 2, 3), strided(padded.data(), 2, 3, 4, 1),
        strided(span), csr(offsets, indices, ones, 3), bit_packed(words, 2, 3)}) {
    CHECK(to_dense(view).values == expected);
    CHECK(to_dense(view.slice(1, 1)).values == std::vector<double>{0, 0, 1});
    CHECK(to_csr(view).indices == indices);
    CHECK(to_bits(view).words == std::vector<std::uint32_t>{0b101, 0b100});
  }
}

template <class Values>
concept viewable = requires(Values&& values) { row_major(std::forward<Values>(values), 1, 1); };
static_assert(viewable<std::vector<float>&> && viewable<std::span<float>> && !viewable<std::vector<float>>);

TEST_CASE("a view that cannot be right is refused", "[core]") {
  const std::vector<float> values{1, 2, 3};
  CHECK_FAILS(row_major(values, 2, 2), invalid_argument, "2 x 2 does not fit");
  CHECK_FAILS(row_major(values, -1, 2), invalid_argument, "rows must not be negative");
  CHECK_FAILS(row_major(values.data(), 1, index_t{1} << 31), invalid_argument, "columns must be");
  CHECK_FAILS(row_major(static_cast<const float*>(nullptr), 1, 1), invalid_argument, "null");
  CHECK_FAILS(row_major(values, 3, 1).slice(2, 2), invalid_argument, "slice");
  const std::vector<int> offsets{0, 3};
  const std::vector<int> indices{0, 1};
  CHECK_FAILS(csr(offsets, indices, values, 3), invalid_argument, "indices has 2");
  CHECK_FAILS(to_bits(row_major(values, 3, 1)), row_error, "row 1");
}

TEST_CASE("a Thrust device vector is wrapped without a copy", "[core]") {
  testing::need_gpu();
  thrust::device_vector<float> values(6);
  const matrix_view view = row_major(values, 2, 3);
  CHECK(view.values == thrust::raw_pointer_cast(values.data()));
  CHECK(row_major(values.data(), 2, 3).values == view.values);
  CHECK(output_view{values}.device_only);
  CHECK_FAILS(to_dense(view), invalid_argument, "host memory");
}

TEST_CASE("spare elements serve any count up to their first estimate", "[core]") {
  constexpr index_t estimate = 3'000'001;
  const index_t count = GENERATE(0, 1'000'003, 2'000'000, 3'000'001, 3'000'002);
  detail::spare_elements spare{element_type::f32, estimate, GENERATE(1, 4)};
  spare.expect(estimate / 2);
  std::vector<float> values;
  spare.give(values, count);
  CHECK((values.capacity() >= estimate) == (count <= estimate));
  values.resize(count);
  CHECK(std::ranges::count(values, 0) == count);
}

TEST_CASE("a GPU that is not there is a clear error", "[core]") {
  CHECK_FAILS(gpu{{.device = 999}}, invalid_argument, "there is no GPU 999");
}
