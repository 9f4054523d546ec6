// The straight-line program that turns a record into features, and a model's raw result into its prediction.
// Every value is a double: a text is its number in a table, NaN is missing and an infinity is invalid.
#pragma once

#include <gpuml/core/detail/row_reader.hpp>

#include <cmath>

namespace gpuml::svm::detail {

using namespace gpuml::detail;

/// The generated code's interpreter, in codegen/detail/row_code.hpp, has the same list.
enum class opcode : std::uint8_t {
  input,       ///< Column a of the record.
  is_missing,  ///< Of a.
  is_invalid,
  flag,  ///< If a is true, the row's status becomes b. It has no target.
  // From here on, an invalid or missing a is also the result.
  copy,
  select,  ///< b if a is true, else c.
  among,   ///< Whether a is one of the c ascending constants from number b.
  pick,    ///< Constant number b + a.
  log,
  exp,
  sqrt,
  floor,
  to_float,
  // From here on, so is an invalid or missing b.
  add,
  subtract,
  multiply,
  divide,
  power,
  minimum,
  maximum,
  less,
  less_equal,
  equal,
};

/// An operand is a register, or `~n` for constant number n.
struct instruction {
  opcode op;
  int target;
  int a;
  int b;
  int c;
};

/// How many of a, b and c are operands. The rest are plain numbers.
GPUML_INLINE constexpr int operand_count(opcode op) {
  if (op == opcode::input) return 0;
  if (op == opcode::select) return 3;
  return op >= opcode::add ? 2 : 1;
}

/// Tests the bits, so that it survives a user's -ffast-math.
GPUML_INLINE bool is_missing(double value) {
  return bit_cast<std::uint64_t>(value) << 1U > 0xffe0'0000'0000'0000ULL;
}

GPUML_INLINE bool is_invalid(double value) { return !is_finite(value) && !is_missing(value); }

GPUML_INLINE bool has_prediction(row_status status) {
  return status == row_status::ok || status == row_status::out_of_range;
}

/// One row's registers.
struct register_file {
  double* first;
  index_t stride;

  GPUML_INLINE double& operator[](index_t i) const { return first[i * stride]; }
};

struct program_ref {
  const instruction* code = nullptr;
  const double* constants = nullptr;

  /// Runs instructions [first, last), and returns the row's status, which was `status` before.
  [[nodiscard]] GPUML_INLINE row_status run(int first, int last, const row_reader& record,
                                            const register_file& registers, row_status status) const {
    for (int i = first; i < last; ++i) {
      const instruction step = code[i];
      if (step.op == opcode::input) {
        registers[step.target] = record.at(step.a);
      } else if (step.op != opcode::flag) {
        registers[step.target] = evaluate(step, registers);
      } else if (const double a = load(step.a, registers); is_finite(a) && a != 0 && has_prediction(status)) {
        status = static_cast<row_status>(step.b);
      }
    }
    return status;
  }

 private:
  [[nodiscard]] GPUML_INLINE double load(int operand, const register_file& registers) const {
    return operand < 0 ? constants[~operand] : registers[operand];
  }

  [[nodiscard]] GPUML_INLINE double evaluate(const instruction& step, const register_file& registers) const {
    const double a = load(step.a, registers);
    if (step.op == opcode::is_missing) return is_missing(a) ? 1 : 0;
    if (step.op == opcode::is_invalid) return is_invalid(a) ? 1 : 0;
    const double b = step.op >= opcode::add ? load(step.b, registers) : 0;
    if (!is_finite(a) || !is_finite(b)) return is_invalid(a) || is_finite(b) ? a : b;
    if (step.op == opcode::select) return load(a != 0 ? step.b : step.c, registers);
    if (step.op == opcode::pick) return constants[step.b + static_cast<int>(a)];
    const double result = step.op == opcode::among ? among(a, step.b, step.c) : arithmetic(step.op, a, b);
    return is_finite(result) ? result : infinity();
  }

  [[nodiscard]] GPUML_INLINE double among(double value, int first, int count) const {
    for (int last = first + count; first < last;) {
      const int middle = first + (last - first) / 2;
      if (constants[middle] == value) return 1;
      if (constants[middle] < value) {
        first = middle + 1;
      } else {
        last = middle;
      }
    }
    return 0;
  }

  GPUML_INLINE static double arithmetic(opcode op, double a, double b) {
    switch (op) {
      case opcode::log: return ::log(a);
      case opcode::exp: return ::exp(a);
      case opcode::sqrt: return ::sqrt(a);
      case opcode::floor: return ::floor(a);
      case opcode::to_float: return static_cast<float>(a);
      case opcode::add: return a + b;
      case opcode::subtract: return a - b;
      case opcode::multiply: return a * b;
      case opcode::divide: return a / b;
      case opcode::power: return ::pow(a, b);
      case opcode::minimum: return lesser(a, b);
      case opcode::maximum: return greater(a, b);
      case opcode::less: return a < b ? 1 : 0;
      case opcode::less_equal: return a <= b ? 1 : 0;
      case opcode::equal: return a == b ? 1 : 0;
      default: return a;
    }
  }
};

}  // namespace gpuml::svm::detail
