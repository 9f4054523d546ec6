// The CUDA target. Rows and outputs may each be on the host or the device.
#pragma once

#include <gpuml/codegen/detail/float_table.hpp>
#include <gpuml/codegen/detail/model_tables.hpp>
#include <gpuml/codegen/detail/row_code.hpp>
#include <gpuml/codegen/options.hpp>

namespace gpuml::codegen::detail {

struct cuda_target {
  static constexpr std::string_view build = "nvcc -O2 -arch=native FILE.cu";

  static void write(source_text& out, const flat_model& model, const options& chosen) {
    const model_tables tables{model, out};
    const std::optional<float_table> floats =
        chosen.precision == precision::f64 ? std::nullopt : float_table::of(model);
    out.code('\n', tables.constants());
    out.define("USES_FLOATS", floats ? 1 : 0);
    out.code(prelude, "#if @KERNEL == 2", library_exponential, "#endif\n", transform_code, kernel_code,
             decision_code, general_kernels);
    tables.write_arrays(out);
    if (floats) write_float_kernel(out, *floats);
    out.code(set_up, batches);
  }

 private:
  static void write_float_kernel(source_text& out, const float_table& floats) {
    out.array("floats", floats.entries);
    out.define("ENTRY", floats.width);
    out.define("ENTRIES", std::ssize(floats.entries) / floats.width);
    out.define("RUN", float_table::run);
    out.define("SCALE", floats.scale);
    out.define("LARGEST_NORM", static_cast<float>(floats.largest_norm));
    out.code("static __constant__ double @centre[] = {");
    for (const double value : floats.centre) out.code(number_literal(value), ", ");
    out.code("};\n", float_kernel);
  }

  static constexpr std::string_view prelude = R"(
#include <cuda_runtime.h>

#define @FUNCTION static __device__ inline
#define @GLOBAL
#define @EACH_LANE for (int lane = 0; lane < @LANES; ++lane)
#define @AT(r, i) ((r)->work[(size_t)(i) * (r)->stride])
#define @THREADS 128

)";

  static constexpr std::string_view general_kernels = R"(
struct @batch {
  const double* reals;
  const int* ints;
  const double* rows;
  size_t count;
  size_t width;
  double* work;
  double* labels;
  double* decisions;
  unsigned char* status;

  __device__ @row row(size_t i) const {
    const @row made = {reals, ints, rows + i * width, width, work + i, count};
    return made;
  }
};

static __global__ void @begin_rows(const @batch batch) {
  const size_t i = (size_t)blockIdx.x * @THREADS + threadIdx.x;
  if (i >= batch.count) return;
  const @row row = batch.row(i);
  batch.status[i] = (unsigned char)@begin(&row);
}

/* Computes in double whatever sums the float kernel has left. */
static __global__ void __launch_bounds__(@THREADS) @finish_rows(const @batch batch) {
  const size_t i = (size_t)blockIdx.x * @THREADS + threadIdx.x;
  if (i >= batch.count) return;
  const @row row = batch.row(i);
  const int state = batch.status[i];
  if (@is_scored(state) && (!@USES_FLOATS || !isfinite(@AT(&row, @SUMS)))) @sum(&row);
  @finish(&row, state, i, batch.labels, batch.decisions, batch.status);
}
)";

  static constexpr std::string_view float_kernel = R"(
#define @HELD (@FEATURES <= 12 ? 8 : 4) /* rows in a thread's registers */
#define @TILE 256

/* With a row x and a vector s centred and scaled, their kernel value is 2^(2 s.x - |s|^2 - |x|^2). An entry holds
   2 s, -|s|^2 and the weight. A sum whose sign rounding could have changed is left as NaN. */
static __global__ void __launch_bounds__(@THREADS) @sum_in_floats(const @batch batch, const float4* entries) {
  __shared__ float4 tile[@TILE * @ENTRY / 4];
  const size_t first = (size_t)blockIdx.x * @THREADS * @HELD + threadIdx.x;
  float x[@HELD][@FEATURES], norm[@HELD], magnitude[@HELD];
  double total[@HELD];
#pragma unroll
  for (int h = 0; h < @HELD; ++h) {
    const size_t i = first + h * @THREADS;
    const @row row = batch.row(i < batch.count ? i : batch.count - 1);
    norm[h] = (float)(@squares_from(&row, @FEATURES) * @SCALE * @SCALE);
    magnitude[h] = 0;
    total[h] = batch.reals[@OFFSETS];
#pragma unroll
    for (int j = 0; j < @FEATURES; ++j) {
      x[h][j] = (float)((@FEATURE(&row, j) - @centre[j]) * @SCALE);
      norm[h] = fmaf(x[h][j], x[h][j], norm[h]);
    }
  }

  for (int start = 0; start < @ENTRIES; start += @TILE) {
    const int count = min(@TILE, @ENTRIES - start);
    __syncthreads();
    for (int i = threadIdx.x; i < count * (@ENTRY / 4); i += @THREADS) tile[i] = entries[start * (@ENTRY / 4) + i];
    __syncthreads();
    for (int run = 0; run < count; run += @RUN) {
      float sum[@HELD] = {0};
#pragma unroll 4
      for (int k = 0; k < @RUN; ++k) {
        float s[@ENTRY];
#pragma unroll
        for (int j = 0; j < @ENTRY; j += 4) {
          const float4 four = tile[(run + k) * (@ENTRY / 4) + j / 4];
          s[j] = four.x, s[j + 1] = four.y, s[j + 2] = four.z, s[j + 3] = four.w;
        }
#pragma unroll
        for (int h = 0; h < @HELD; ++h) {
          float value = s[@FEATURES] - norm[h];
#pragma unroll
          for (int j = 0; j < @FEATURES; ++j) value = fmaf(s[j], x[h][j], value);
          asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
          sum[h] = fmaf(s[@FEATURES + 1], value, sum[h]);
        }
      }
#pragma unroll
      for (int h = 0; h < @HELD; ++h) total[h] += sum[h], magnitude[h] += fabsf(sum[h]);
    }
  }

#pragma unroll
  for (int h = 0; h < @HELD; ++h) {
    const size_t i = first + h * @THREADS;
    const float error = magnitude[h] * (2e-6f + 4e-7f * (norm[h] + @LARGEST_NORM)) + 1e-30f;
    if (i < batch.count) batch.work[@SUMS * batch.count + i] = fabs(total[h]) > error ? total[h] : (double)NAN;
  }
}
)";

  static constexpr std::string_view set_up = R"(
/* Two slots take turns, so that one batch is copied while the other is computed. */
struct @slot {
  cudaStream_t stream;
  char* memory;
  size_t bytes;
  size_t first;
  @batch batch;
};

struct @handle {
  void* tables[3];
  size_t slot_bytes;
  @slot slots[2];
};

#define @TRY(call) \
  do { \
    const cudaError_t error = (call); \
    if (error != cudaSuccess) return cudaGetErrorString(error); \
  } while (0)

static const char* @set_up(@handle* model) {
#if @USES_FLOATS
  const void* const tables[] = {@reals, @ints, @floats};
  const size_t sizes[] = {@reals_size, @ints_size, @floats_size};
#else
  const void* const tables[] = {@reals, @ints};
  const size_t sizes[] = {@reals_size, @ints_size};
#endif
  for (int i = 0; i < 2; ++i) @TRY(cudaStreamCreate(&model->slots[i].stream));
  for (int i = 0; i < 2 + @USES_FLOATS; ++i) {
    @TRY(cudaMalloc(&model->tables[i], sizes[i]));
    @TRY(cudaMemcpyAsync(model->tables[i], tables[i], sizes[i], cudaMemcpyHostToDevice, model->slots[0].stream));
  }
  @TRY(cudaStreamSynchronize(model->slots[0].stream));
  return NULL;
}

const char* @open(@handle** model, size_t batch_bytes) {
  *model = (@handle*)calloc(1, sizeof(@handle));
  if (!*model) return "out of memory";
  (*model)->slot_bytes = (batch_bytes > 0 ? batch_bytes : (size_t)256 << 20) / 2;
  const char* problem = @set_up(*model);
  if (problem) @close(*model), *model = NULL;
  return problem;
}

void @close(@handle* model) {
  if (!model) return;
  for (int i = 0; i < 2; ++i) {
    if (model->slots[i].stream) cudaStreamDestroy(model->slots[i].stream);
    cudaFree(model->slots[i].memory);
  }
  for (int i = 0; i < 3; ++i) cudaFree(model->tables[i]);
  free(model);
}
)";

  static constexpr std::string_view batches = R"(
/* One of the caller's arrays. It is used in place if it is on the device. */
struct @array {
  char* data;
  size_t row_bytes;
  bool on_device;

  @array(const void* first, size_t bytes) : data((char*)first), row_bytes(first ? bytes : 0), on_device(false) {
    cudaPointerAttributes found;
    if (first && cudaPointerGetAttributes(&found, first) == cudaSuccess)
      on_device = found.type == cudaMemoryTypeDevice || found.type == cudaMemoryTypeManaged;
  }

  size_t staged_bytes() const { return on_device ? 0 : row_bytes; }

  char* place(size_t first, size_t count, char** spare) const {
    if (!data || on_device) return data ? data + first * row_bytes : NULL;
    *spare += count * row_bytes;
    return *spare - count * row_bytes;
  }

  cudaError_t fetch(const @slot& slot, const void* from) const {
    if (staged_bytes() == 0) return cudaSuccess;
    return cudaMemcpyAsync(data + slot.first * row_bytes, from, slot.batch.count * row_bytes, cudaMemcpyDeviceToHost,
                           slot.stream);
  }
};

struct @call {
  @array rows, labels, decisions, status;
  size_t row_bytes() const {
    return rows.staged_bytes() + labels.staged_bytes() + decisions.staged_bytes() + @WORK * sizeof(double) + 1;
  }
};

static cudaError_t @launch(const void* kernel, size_t rows_per_block, @slot& slot, void* table) {
  void* arguments[] = {&slot.batch, &table};
  const unsigned blocks = (unsigned)((slot.batch.count + rows_per_block - 1) / rows_per_block);
  return cudaLaunchKernel(kernel, dim3(blocks), dim3(@THREADS), arguments, 0, slot.stream);
}

static const char* @submit(@handle* model, @slot& slot, const @call& call, size_t first, size_t count) {
  if (slot.bytes < count * call.row_bytes()) {
    cudaFree(slot.memory);
    slot.memory = NULL, slot.bytes = 0;
    @TRY(cudaMalloc((void**)&slot.memory, count * call.row_bytes()));
    slot.bytes = count * call.row_bytes();
  }
  char* spare = slot.memory + count * @WORK * sizeof(double);
  char* rows = call.rows.place(first, count, &spare);
  @batch& batch = slot.batch;
  slot.first = first;
  batch.reals = (const double*)model->tables[0];
  batch.ints = (const int*)model->tables[1];
  batch.rows = (const double*)rows;
  batch.count = count;
  batch.width = call.rows.row_bytes / sizeof(double);
  batch.work = (double*)slot.memory;
  batch.labels = (double*)call.labels.place(first, count, &spare);
  batch.decisions = (double*)call.decisions.place(first, count, &spare);
  batch.status = (unsigned char*)(call.status.data ? call.status.place(first, count, &spare) : spare);
  if (!call.rows.on_device) {
    @TRY(cudaMemcpyAsync(rows, call.rows.data + first * call.rows.row_bytes, count * call.rows.row_bytes,
                         cudaMemcpyHostToDevice, slot.stream));
  }
  @TRY(@launch((const void*)@begin_rows, @THREADS, slot, NULL));
#if @USES_FLOATS
  @TRY(@launch((const void*)@sum_in_floats, @THREADS * @HELD, slot, model->tables[2]));
#endif
  @TRY(@launch((const void*)@finish_rows, @THREADS, slot, NULL));
  return NULL;
}

static const char* @retire(const @slot& slot, const @call& call) {
  @TRY(call.labels.fetch(slot, slot.batch.labels));
  @TRY(call.decisions.fetch(slot, slot.batch.decisions));
  @TRY(call.status.fetch(slot, slot.batch.status));
  return NULL;
}

const char* @predict(@handle* model, const double* rows, size_t count, size_t width, double* labels,
                     double* decisions, unsigned char* status) {
  const char* problem = @check(model, rows, count, width);
  if (problem || count == 0) return problem;
  const @call call = {@array(rows, width * sizeof(double)), @array(labels, sizeof(double)),
                      @array(decisions, @DECISIONS * sizeof(double)), @array(status, 1)};
  const size_t capacity = model->slot_bytes / call.row_bytes();
  if (capacity == 0) return "batch_bytes is too small for two rows";
  const size_t batches = (count + capacity - 1) / capacity;
  for (size_t i = 0; !problem && i <= batches; ++i) {
    const size_t first = i * capacity;
    if (i < batches) problem = @submit(model, model->slots[i % 2], call, first, i + 1 < batches ? capacity : count - first);
    if (!problem && i > 0) problem = @retire(model->slots[(i - 1) % 2], call);
  }
  for (int i = 0; i < 2; ++i) {
    const cudaError_t error = cudaStreamSynchronize(model->slots[i].stream);
    if (!problem && error != cudaSuccess) problem = cudaGetErrorString(error);
  }
  return problem;
}
)";
};

}  // namespace gpuml::codegen::detail
