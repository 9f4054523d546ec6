// The C99 target. It allocates nothing and keeps no state.
#pragma once

#include <gpuml/codegen/detail/model_tables.hpp>
#include <gpuml/codegen/detail/row_code.hpp>
#include <gpuml/codegen/options.hpp>

namespace gpuml::codegen::detail {

struct c_target {
  static constexpr std::string_view build = "cc -std=c99 -O2 FILE.c -lm";

  static void write(source_text& out, const flat_model& model, const options& /*chosen*/) {
    const model_tables tables{model, out};
    out.code('\n', tables.constants(), prelude, transform_code, kernel_code, decision_code);
    tables.write_arrays(out);
    out.code(functions);
  }

 private:
  static constexpr std::string_view prelude = R"(
#define @FUNCTION static inline
#define @GLOBAL
#define @AT(r, i) ((r)->work[i])
#if defined(__GNUC__) && __GNUC__ >= 8 /* so that the lanes stay in registers at -O2 */
#define @EACH_LANE _Pragma("GCC unroll 4") for (int lane = 0; lane < @LANES; ++lane)
#else
#define @EACH_LANE for (int lane = 0; lane < @LANES; ++lane)
#endif

#if @KERNEL == 2
/* Compilers vectorise this, as they do not libm's exp. Results below 1e-308 are 0. */
@FUNCTION void @exponentiate(double* values) {
#if FLT_EVAL_METHOD == 0
  @EACH_LANE values[lane] = values[lane] < -709.0 ? -709.0 : values[lane];
  @EACH_LANE {
    /* Adding 1.5 * 2^52 rounds to an integer, which lands in the low bits. */
    double power = values[lane] * 1.4426950408889634 + 6755399441055744.0;
    const double n = power - 6755399441055744.0;
    const double r = (values[lane] - n * 0.6931471803691238) - n * 1.9082149292705877e-10;
    const double r2 = r * r, r4 = r2 * r2;
    const double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
    const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
    const double high = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600);
    uint64_t bits;
    memcpy(&bits, &power, sizeof bits);
    bits = (bits + 1023) << 52;
    memcpy(&power, &bits, sizeof bits);
    values[lane] = power * (1 + (r + r2 * (low + r4 * (middle + r4 * high))));
  }
#else
  @EACH_LANE values[lane] = exp(values[lane]);
#endif
}
#endif
)";

  static constexpr std::string_view functions = R"(
/* AVX2 is chosen at run time. The operations and their order are the same, and so are the results. */
#if defined(__GNUC__) && defined(__x86_64__) && defined(__linux__) && !defined(__AVX2__)
__attribute__((target("avx2"), flatten)) static void @sum_with_avx2(const @row* r) { @sum(r); }
#define @BEST_SUM (__builtin_cpu_supports("avx2") ? @sum_with_avx2 : @sum)
#else
#define @BEST_SUM @sum
#endif

struct @handle {
  char unused;
};

const char* @open(@handle** model, size_t batch_bytes) {
  static @handle only;
  (void)batch_bytes;
  *model = &only;
  return NULL;
}

void @close(@handle* model) { (void)model; }

const char* @predict(@handle* model, const double* rows, size_t count, size_t width, double* labels,
                     double* decisions, unsigned char* status) {
  const char* problem = @check(model, rows, count, width);
  double work[@WORK] = {0};
  for (size_t i = 0; !problem && i < count; ++i) {
    const @row row = {@reals, @ints, rows + i * width, width, work, 1};
    const int state = @begin(&row);
    if (@is_scored(state)) @BEST_SUM(&row);
    @finish(&row, state, i, labels, decisions, status);
  }
  return problem;
}
)";
};

}  // namespace gpuml::codegen::detail
