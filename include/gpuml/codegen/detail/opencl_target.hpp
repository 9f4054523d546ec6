// The OpenCL 1.2 target: C99 host code, with the kernel's source as strings.
#pragma once

#include <gpuml/codegen/detail/model_tables.hpp>
#include <gpuml/codegen/detail/row_code.hpp>
#include <gpuml/codegen/options.hpp>

namespace gpuml::codegen::detail {

struct opencl_target {
  static constexpr std::string_view build = "cc -std=c99 -O2 FILE.c -lOpenCL -lm";

  static void write(source_text& out, const flat_model& model, const options& /*chosen*/) {
    const model_tables tables{model, out};
    source_text device = out.sibling();
    device.code(prelude, tables.constants(), status_code, library_exponential, transform_code, kernel_code,
                decision_code, kernel);
    out.code('\n', tables.constants(), "\nstatic const char* @source[] = {\n");
    for (std::string_view rest = device.text(); !rest.empty(); rest.remove_prefix(rest.find('\n') + 1)) {
      out.literal(rest.substr(0, rest.find('\n') + 1));
      out.code(",\n");
    }
    out.code("};\n");
    tables.write_arrays(out);
    out.code(set_up, functions);
  }

 private:
  static constexpr std::string_view prelude = R"(#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define @FUNCTION __attribute__((unused)) static
#define @GLOBAL __global
#define @EACH_LANE for (int lane = 0; lane < @LANES; ++lane)
#define @AT(r, i) ((r)->work[(size_t)(i) * (r)->stride])
)";

  static constexpr std::string_view kernel = R"(
__kernel void @score(const __global double* reals, const __global int* ints, const __global double* rows,
                     __global double* work, __global double* labels, __global double* decisions,
                     __global unsigned char* status, ulong count, ulong width) {
  const size_t i = get_global_id(0);
  if (i >= count) return;
  const @row row = {reals, ints, rows + i * width, width, work + i, count};
  const int state = @begin(&row);
  if (@is_scored(state)) @sum(&row);
  @finish(&row, state, i, labels, decisions, status);
}
)";

  static constexpr std::string_view set_up = R"(
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif

/* The kernel's buffers, in the order of its arguments. */
enum { @REALS, @INTS, @ROWS, @SCRATCH, @LABELS_OUT, @DECISIONS_OUT, @STATUS_OUT, @BUFFERS };

struct @handle {
  cl_context context;
  cl_command_queue queue;
  cl_program program;
  cl_kernel kernel;
  cl_mem buffers[@BUFFERS];
  size_t batch_bytes;
  size_t capacity; /* the rows, of `width` numbers, that the buffers hold */
  size_t width;
};

static cl_device_id @find_device(cl_device_type type) {
  cl_platform_id platforms[16];
  cl_uint platform_count = 0;
  if (clGetPlatformIDs(16, platforms, &platform_count) != CL_SUCCESS) return NULL;
  for (cl_uint p = 0; p < platform_count && p < 16; ++p) {
    cl_device_id devices[16];
    cl_uint count = 0;
    if (clGetDeviceIDs(platforms[p], type, 16, devices, &count) != CL_SUCCESS) continue;
    for (cl_uint d = 0; d < count && d < 16; ++d) {
      cl_device_fp_config doubles = 0;
      clGetDeviceInfo(devices[d], CL_DEVICE_DOUBLE_FP_CONFIG, sizeof doubles, &doubles, NULL);
      if (doubles != 0) return devices[d];
    }
  }
  return NULL;
}

/* Replaces a buffer, with a copy of `content` if that is not NULL. */
static int @make_buffer(@handle* model, cl_uint which, size_t bytes, const void* content) {
  cl_mem* buffer = &model->buffers[which];
  if (*buffer) clReleaseMemObject(*buffer);
  *buffer = clCreateBuffer(model->context, content ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE, bytes, NULL, NULL);
  return *buffer && clSetKernelArg(model->kernel, which, sizeof(cl_mem), buffer) == CL_SUCCESS &&
         (!content || clEnqueueWriteBuffer(model->queue, *buffer, CL_TRUE, 0, bytes, content, 0, NULL, NULL) == CL_SUCCESS);
}

static const char* @set_up(@handle* model) {
  cl_device_id device = @find_device(CL_DEVICE_TYPE_GPU);
  if (!device) device = @find_device(CL_DEVICE_TYPE_ALL);
  if (!device) return "there is no OpenCL device with double precision";
  cl_ulong largest = model->batch_bytes;
  clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest, &largest, NULL);
  if (largest < model->batch_bytes) model->batch_bytes = (size_t)largest;

  model->context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  if (model->context) model->queue = clCreateCommandQueue(model->context, device, 0, NULL);
  if (!model->queue) return "OpenCL cannot open the device";
  model->program = clCreateProgramWithSource(model->context, sizeof @source / sizeof @source[0], @source, NULL, NULL);
  if (model->program && clBuildProgram(model->program, 1, &device, "-cl-std=CL1.2", NULL, NULL) == CL_SUCCESS)
    model->kernel = clCreateKernel(model->program, "@score", NULL);
  if (!model->kernel) return "OpenCL cannot build the kernel";
  if (!@make_buffer(model, @REALS, @reals_size, @reals) || !@make_buffer(model, @INTS, @ints_size, @ints))
    return "the model does not fit on the OpenCL device";
  return NULL;
}
)";

  static constexpr std::string_view functions = R"(
const char* @open(@handle** model, size_t batch_bytes) {
  *model = (@handle*)calloc(1, sizeof(@handle));
  if (!*model) return "out of memory";
  (*model)->batch_bytes = batch_bytes > 0 ? batch_bytes : (size_t)256 << 20;
  const char* problem = @set_up(*model);
  if (problem) @close(*model), *model = NULL;
  return problem;
}

void @close(@handle* model) {
  if (!model) return;
  for (int i = 0; i < @BUFFERS; ++i) {
    if (model->buffers[i]) clReleaseMemObject(model->buffers[i]);
  }
  if (model->kernel) clReleaseKernel(model->kernel);
  if (model->program) clReleaseProgram(model->program);
  if (model->queue) clReleaseCommandQueue(model->queue);
  if (model->context) clReleaseContext(model->context);
  free(model);
}

static const char* @reserve(@handle* model, size_t count, size_t width) {
  const size_t most = model->batch_bytes / (sizeof(double) * (width + @WORK + 1 + @DECISIONS) + 1);
  const size_t rows = count < most ? count : most;
  if (rows == 0) return "batch_bytes is too small for one row";
  if (width == model->width && rows <= model->capacity) return NULL;
  model->capacity = 0;
  const size_t column = rows * sizeof(double);
  if (!@make_buffer(model, @ROWS, column * width, NULL) || !@make_buffer(model, @SCRATCH, column * @WORK, NULL) ||
      !@make_buffer(model, @LABELS_OUT, column, NULL) || !@make_buffer(model, @STATUS_OUT, rows, NULL) ||
      !@make_buffer(model, @DECISIONS_OUT, column * @DECISIONS, NULL))
    return "the OpenCL device has no room for a batch";
  model->capacity = rows;
  model->width = width;
  return NULL;
}

static int @fetch(@handle* model, int which, void* output, size_t first, size_t count, size_t row_bytes) {
  return !output || clEnqueueReadBuffer(model->queue, model->buffers[which], CL_TRUE, 0, count * row_bytes,
                                        (char*)output + first * row_bytes, 0, NULL, NULL) == CL_SUCCESS;
}

const char* @predict(@handle* model, const double* rows, size_t count, size_t width, double* labels,
                     double* decisions, unsigned char* status) {
  const char* problem = @check(model, rows, count, width);
  if (!problem && count > 0) problem = @reserve(model, count, width);
  for (size_t first = 0; !problem && first < count; first += model->capacity) {
    const size_t batch = count - first < model->capacity ? count - first : model->capacity;
    const size_t items = (batch + 63) / 64 * 64;
    const cl_ulong shape[] = {batch, width};
    if (clEnqueueWriteBuffer(model->queue, model->buffers[@ROWS], CL_TRUE, 0, batch * width * sizeof(double),
                             rows + first * width, 0, NULL, NULL) != CL_SUCCESS ||
        clSetKernelArg(model->kernel, @BUFFERS, sizeof(cl_ulong), &shape[0]) != CL_SUCCESS ||
        clSetKernelArg(model->kernel, @BUFFERS + 1, sizeof(cl_ulong), &shape[1]) != CL_SUCCESS ||
        clEnqueueNDRangeKernel(model->queue, model->kernel, 1, NULL, &items, NULL, 0, NULL, NULL) != CL_SUCCESS ||
        !@fetch(model, @LABELS_OUT, labels, first, batch, sizeof(double)) ||
        !@fetch(model, @DECISIONS_OUT, decisions, first, batch, @DECISIONS * sizeof(double)) ||
        !@fetch(model, @STATUS_OUT, status, first, batch, 1))
      problem = "OpenCL failed to score a batch";
  }
  return problem;
}
)";
};

}  // namespace gpuml::codegen::detail
