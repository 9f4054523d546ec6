// The built-in functions of an Apply element.
#pragma once

#include <gpuml/pmml/detail/values.hpp>

#include <numbers>

namespace gpuml::pmml::detail {

/// One use of a function.
struct call {
  typed_builder& code;
  const element& node;
  const std::vector<value>& arguments;

  [[nodiscard]] int number(std::size_t i) const {
    return code.like(node, arguments[i], data_type::real).operand;
  }

  [[nodiscard]] value unary(opcode op) const { return {code.emit(op, number(0))}; }

  [[nodiscard]] value fold(opcode op) const {
    int result = number(0);
    for (std::size_t i = 1; i < arguments.size(); ++i) result = code.emit(op, result, number(i));
    return {result};
  }

  /// As `fold`, but missing arguments are passed over.
  [[nodiscard]] value aggregate(opcode op) const {
    int result = number(0);
    for (std::size_t i = 1; i < arguments.size(); ++i) {
      const int next = number(i);
      result = code.or_else(code.emit(op, result, next), code.or_else(result, next));
    }
    return {result};
  }

  [[nodiscard]] value average() const {
    int count = code.constant(static_cast<double>(arguments.size()));
    for (std::size_t i = 0; i < arguments.size(); ++i)
      count = code.emit(opcode::subtract, count, code.emit(opcode::is_missing, number(i)));
    return {code.emit(opcode::divide, aggregate(opcode::add).operand, count)};
  }

  [[nodiscard]] value order(opcode op, std::size_t low, std::size_t high) const {
    return {code.emit(op, number(low), number(high)), data_type::boolean};
  }

  /// Whether the first argument equals any other.
  [[nodiscard]] value is_in() const {
    int found = code.constant(0);
    for (std::size_t i = 1; i < arguments.size(); ++i) {
      const auto [a, b] = alike(0, i);
      if (a.is_open_text && b.is_open_text) node.fail("comparing two text fields is not supported");
      found = code.emit(opcode::maximum, found, code.emit(opcode::equal, a.operand, b.operand));
    }
    return {found, data_type::boolean};
  }

  [[nodiscard]] value negated(const value& truth) const {
    return {code.negation(truth.operand), data_type::boolean};
  }

  [[nodiscard]] value choose() const {
    if (arguments.size() == 2)
      return {code.select(number(0), arguments[1].operand, code.missing()),
              arguments[1].type,
              {},
              arguments[1].is_open_text};
    const auto [a, b] = alike(1, 2);
    return {code.select(number(0), a.operand, b.operand),
            a.type == b.type ? a.type : data_type::real,
            {},
            a.is_open_text || b.is_open_text};
  }

 private:
  /// A constant takes the type of the other one.
  [[nodiscard]] std::pair<value, value> alike(std::size_t i, std::size_t j) const {
    const bool first_leads =
        arguments[j].operand < 0 && (arguments[i].operand >= 0 || arguments[i].is_text());
    const data_type type = arguments[first_leads ? i : j].type;
    return {code.like(node, arguments[i], type), code.like(node, arguments[j], type)};
  }
};

inline int minus(typed_builder& code, int number) {
  return code.emit(opcode::subtract, code.constant(0), number);
}
inline int ceiling(typed_builder& code, int number) {
  return minus(code, code.emit(opcode::floor, minus(code, number)));
}

/// Halves go up.
inline int rounded(typed_builder& code, int number) {
  return code.emit(opcode::floor, code.emit(opcode::add, number, code.constant(0.5)));
}

struct function {
  std::string_view name;
  std::size_t least_arguments;
  std::size_t most_arguments;
  value (*compile)(const call&);
};

inline const function& function_of(const element& apply) {
  constexpr std::size_t any = SIZE_MAX;
  constexpr data_type boolean = data_type::boolean;
  using use = const call&;
  static constexpr function known[] = {
      {"+", 2, 2, [](use c) { return c.fold(opcode::add); }},
      {"-", 2, 2, [](use c) { return c.fold(opcode::subtract); }},
      {"*", 2, 2, [](use c) { return c.fold(opcode::multiply); }},
      {"/", 2, 2, [](use c) { return c.fold(opcode::divide); }},
      {"pow", 2, 2, [](use c) { return c.fold(opcode::power); }},
      {"min", 1, any, [](use c) { return c.aggregate(opcode::minimum); }},
      {"max", 1, any, [](use c) { return c.aggregate(opcode::maximum); }},
      {"sum", 1, any, [](use c) { return c.aggregate(opcode::add); }},
      {"product", 1, any, [](use c) { return c.aggregate(opcode::multiply); }},
      {"avg", 1, any, [](use c) { return c.average(); }},
      {"ln", 1, 1, [](use c) { return c.unary(opcode::log); }},
      {"log10", 1, 1,
       [](use c) {
         return value{
             c.code.emit(opcode::divide, c.unary(opcode::log).operand, c.code.constant(std::numbers::ln10))};
       }},
      {"exp", 1, 1, [](use c) { return c.unary(opcode::exp); }},
      {"sqrt", 1, 1, [](use c) { return c.unary(opcode::sqrt); }},
      {"abs", 1, 1,
       [](use c) { return value{c.code.emit(opcode::maximum, c.number(0), minus(c.code, c.number(0)))}; }},
      {"floor", 1, 1, [](use c) { return c.unary(opcode::floor); }},
      {"ceil", 1, 1, [](use c) { return value{ceiling(c.code, c.number(0))}; }},
      {"round", 1, 1, [](use c) { return value{rounded(c.code, c.number(0))}; }},
      {"threshold", 2, 2, [](use c) { return value{c.order(opcode::less, 1, 0).operand}; }},
      {"lessThan", 2, 2, [](use c) { return c.order(opcode::less, 0, 1); }},
      {"lessOrEqual", 2, 2, [](use c) { return c.order(opcode::less_equal, 0, 1); }},
      {"greaterThan", 2, 2, [](use c) { return c.order(opcode::less, 1, 0); }},
      {"greaterOrEqual", 2, 2, [](use c) { return c.order(opcode::less_equal, 1, 0); }},
      {"equal", 2, 2, [](use c) { return c.is_in(); }},
      {"notEqual", 2, 2, [](use c) { return c.negated(c.is_in()); }},
      {"isIn", 2, any, [](use c) { return c.is_in(); }},
      {"isNotIn", 2, any, [](use c) { return c.negated(c.is_in()); }},
      {"and", 2, any, [](use c) { return value{c.fold(opcode::minimum).operand, boolean}; }},
      {"or", 2, any, [](use c) { return value{c.fold(opcode::maximum).operand, boolean}; }},
      {"not", 1, 1, [](use c) { return c.negated({c.number(0)}); }},
      {"isMissing", 1, 1,
       [](use c) { return value{c.code.emit(opcode::is_missing, c.arguments[0].operand), boolean}; }},
      {"isNotMissing", 1, 1,
       [](use c) { return c.negated({c.code.emit(opcode::is_missing, c.arguments[0].operand)}); }},
      {"if", 2, 3, [](use c) { return c.choose(); }},
  };
  const std::string_view name = apply.get("function");
  for (const function& candidate : known) {
    if (candidate.name == name) return candidate;
  }
  apply.fail("the function ", in_quotes(name), " is not supported");
}

}  // namespace gpuml::pmml::detail
