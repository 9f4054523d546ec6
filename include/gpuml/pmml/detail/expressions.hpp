// Compiles PMML's expressions.
#pragma once

#include <gpuml/pmml/detail/functions.hpp>

#include <functional>

namespace gpuml::pmml::detail {

/// Clamps or blanks a number outside [low, high].
inline int treat_outliers(typed_builder& code, int x, std::string_view treatment, int low, int high) {
  if (treatment == "asIs") return x;
  const int clamped = code.emit(opcode::minimum, code.emit(opcode::maximum, x, low), high);
  if (treatment == "asExtremeValues") return clamped;
  return code.select(code.emit(opcode::equal, x, clamped), x, code.missing());
}

class expression_compiler {
 public:
  /// Gives the field that an element's attribute names.
  using lookup = std::function<value(const element&, std::string_view)>;

  expression_compiler(typed_builder& code, lookup field) : code_(code), field_(std::move(field)) {}

  /// The one expression inside `parent`, as the parent's type.
  [[nodiscard]] value content_of(const element& parent) const {
    const std::vector<element> children = parent.children();
    if (children.size() != 1) parent.fail("it must hold one expression, but holds ", children.size());
    const value result = compile(children[0]);
    return code_.cast(parent, result, type_of(parent, result.type));
  }

  [[nodiscard]] value compile(const element& node) const {
    if (node.name() == "Constant") return constant(node);
    if (node.name() == "Apply") return apply(node);
    const bool is_predictor = node.name() == "CategoricalPredictor";
    if (is_predictor && node.number("coefficient", 1) != 1) node.fail("only a coefficient of 1 is supported");
    value result = field_(node, node.get(is_predictor ? "name" : "field"));
    if (node.name() == "NormContinuous")
      return normalised(node, code_.like(node, result, data_type::real).operand);
    if (node.name() != "FieldRef") {
      std::ignore = node.choice("method", {"indicator"});
      result = {code_.emit(opcode::equal, result.operand, code_.attribute(node, "value", result.type))};
    }
    return {code_.or_attribute(result.operand, node, "mapMissingTo", result.type),
            result.type,
            {},
            result.is_open_text};
  }

 private:
  [[nodiscard]] value constant(const element& node) const {
    const std::string text = node.text();
    if (node.truth("missing", false)) return {code_.missing(), type_of(node, data_type::real)};
    if (!node.has("dataType") && stripped(text).empty()) node.fail("it is empty");
    const data_type type = type_of(node, finite_number(text) ? data_type::real : data_type::text);
    return {code_.constant(code_.code_of(node, text, type)), type, text};
  }

  [[nodiscard]] value apply(const element& node) const {
    const function& called = function_of(node);
    std::vector<value> arguments;
    for (const element& child : node.children()) arguments.push_back(compile(child));
    if (arguments.size() < called.least_arguments || arguments.size() > called.most_arguments)
      node.fail("the function ", in_quotes(called.name), " cannot take ", arguments.size(), " arguments");
    value result = called.compile({code_, node, arguments});
    result.literal.reset();

    if (node.choice("invalidValueTreatment", {"returnInvalid", "asIs", "asMissing"}) == "asMissing")
      result.operand =
          code_.select(code_.emit(opcode::is_invalid, result.operand), code_.missing(), result.operand);
    result.operand = code_.or_attribute(result.operand, node, "defaultValue", result.type);
    for (std::size_t i = 0; node.has("mapMissingTo") && i < arguments.size(); ++i) {
      result.operand = code_.select(code_.emit(opcode::is_missing, arguments[i].operand),
                                    code_.attribute(node, "mapMissingTo", result.type), result.operand);
    }
    return result;
  }

  [[nodiscard]] value normalised(const element& node, int x) const {
    std::vector<std::pair<double, double>> points;
    for (const element& point : node.children())
      points.emplace_back(point.number("orig"), point.number("norm"));
    if (points.size() < 2) node.fail("it needs two LinearNorm points");
    std::ranges::sort(points);
    const int first = code_.constant(points.front().first);
    const int last = code_.constant(points.back().first);
    const std::string_view outliers = node.choice("outliers", {"asIs", "asExtremeValues", "asMissingValues"});
    x = treat_outliers(code_, x, outliers, first, last);

    int result = 0;
    for (std::size_t i = 0; i + 1 < points.size(); ++i) {
      const auto [from, to] = points[i];
      const double slope = (points[i + 1].second - to) / (points[i + 1].first - from);
      if (!is_finite(slope)) {
        node.fail("two LinearNorm points of ", in_quotes(node.get("field")),
                  " have the same orig, so the scale is lost");
      }
      const int offset = code_.emit(opcode::subtract, x, code_.constant(from));
      const int line = code_.emit(opcode::add, code_.emit(opcode::multiply, offset, code_.constant(slope)),
                                  code_.constant(to));
      result = i == 0 ? line : code_.select(code_.emit(opcode::less, x, code_.constant(from)), result, line);
    }
    return {code_.or_attribute(result, node, "mapMissingTo", data_type::real)};
  }

  typed_builder& code_;
  lookup field_;
};

}  // namespace gpuml::pmml::detail
