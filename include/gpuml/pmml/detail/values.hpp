// PMML's typed values, as operands of a record program.
#pragma once

#include <gpuml/pmml/detail/xml.hpp>
#include <gpuml/svm/detail/records/program_builder.hpp>
#include <gpuml/svm/detail/records/vocabulary.hpp>

namespace gpuml::pmml::detail {

using svm::detail::opcode;

enum class data_type : std::uint8_t { text, boolean, integer, single, real };

struct value {
  int operand = 0;
  data_type type = data_type::real;
  /// A constant's spelling, by which it can still take another type.
  std::optional<std::string> literal{};
  /// Whether it may be a text from the record. All texts that the model never mentions have one code.
  bool is_open_text = false;

  [[nodiscard]] bool is_text() const { return type == data_type::text; }
};

inline data_type type_of(const element& node, data_type otherwise) {
  if (!node.has("dataType")) return otherwise;
  const std::string_view name = node.choice("dataType", {"string", "boolean", "integer", "float", "double"});
  if (name == "string") return data_type::text;
  if (name == "boolean") return data_type::boolean;
  if (name == "integer") return data_type::integer;
  return name == "float" ? data_type::single : data_type::real;
}

inline std::optional<double> number_of_type(std::string_view text, data_type type) {
  const std::string word = lower_case(std::string{stripped(text)});
  if (type == data_type::boolean && (word == "true" || word == "false")) return word == "true" ? 1 : 0;
  const std::optional<double> number = finite_number(text);
  if (!number || type != data_type::single) return number;
  return static_cast<float>(*number);
}

class typed_builder : public svm::detail::program_builder {
 public:
  using program_builder::program_builder;

  svm::detail::vocabulary& words() { return words_; }

  int missing() { return constant(not_a_number()); }
  int invalid() { return constant(infinity()); }

  double code_of(const element& where, std::string_view text, data_type type) {
    if (type == data_type::text) return words_.add(text);
    const std::optional<double> number = number_of_type(text, type);
    if (!number || !is_finite(*number))
      where.fail("expected a finite number, but found ",
                 stripped(text).empty() ? "nothing" : in_quotes(text));
    return *number;
  }

  int attribute(const element& where, const char* name, data_type type) {
    return constant(code_of(where, where.get(name), type));
  }

  /// Puts the attribute, if there is one, in place of a missing value.
  int or_attribute(int operand, const element& where, const char* name, data_type type) {
    return where.has(name) ? or_else(operand, attribute(where, name, type)) : operand;
  }

  /// As a text or as a number, whichever `type` is. Only a constant can change between them.
  value like(const element& where, value given, data_type type) {
    const bool wants_text = type == data_type::text;
    if (given.is_text() == wants_text) return given;
    if (given.operand == missing()) return {missing(), type};
    if (!given.literal)
      where.fail(wants_text ? "a number cannot stand for a text here"
                            : "a text cannot stand for a number here");
    return {constant(code_of(where, *given.literal, type)), type};
  }

  value cast(const element& where, const value& given, data_type type) {
    value result = like(where, given, type);
    if (type == data_type::single && result.type != type)
      result.operand = emit(opcode::to_float, result.operand);
    result.type = type;
    return result;
  }

 private:
  svm::detail::vocabulary words_;
};

}  // namespace gpuml::pmml::detail
