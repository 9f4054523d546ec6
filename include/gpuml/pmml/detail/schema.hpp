// The elements and attributes that the reader understands. A file with any other is refused before it is
// read, so that nothing in it can be ignored by mistake.
#pragma once

#include <gpuml/pmml/detail/functions.hpp>

#include <unordered_map>

namespace gpuml::pmml::detail {

inline constexpr int max_nesting = 128;

/// Lists of words, with a blank between them.
struct element_rule {
  std::string_view attributes;
  std::string_view children{};
  bool holds_expressions = false;
};

inline bool lists(std::string_view words, std::string_view word) {
  for (std::size_t start = 0; start < words.size();) {
    const std::size_t end = lesser(words.find(' ', start), words.size());
    if (words.substr(start, end - start) == word) return true;
    start = end + 1;
  }
  return false;
}

class schema {
 public:
  void check(const element& node, int depth = 1) const {
    if (depth > max_nesting) node.fail("elements are nested deeper than the limit of ", max_nesting);
    const element_rule& rule = rules_.at(node.name());
    check_attributes(node, rule);
    if (node.name() == "Apply") function_of(node);
    for (const element& child : node.children()) {
      if (lists(descriptions, child.name())) continue;
      if (!lists(rule.children, child.name()) &&
          !(rule.holds_expressions && lists(expressions, child.name()))) {
        child.fail("this element is not supported in ", node.name(),
                   depth == 1 ? "; the model must be a SupportVectorMachineModel" : "");
      }
      check(child, depth + 1);
    }
  }

 private:
  /// These describe a model, and have no part in its results.
  static constexpr std::string_view descriptions =
      "Header MiningBuildTask ModelStats ModelExplanation ModelVerification";
  static constexpr std::string_view expressions = "Constant FieldRef NormContinuous NormDiscrete Apply";

  static void check_attributes(const element& node, const element_rule& rule) {
    for (const pugi::xml_attribute attribute : node.node().attributes()) {
      const std::string_view name = attribute.name();
      if (name == "xmlns" || name.find(':') != std::string_view::npos) continue;
      if (!lists(rule.attributes, name)) node.fail("the attribute ", in_quotes(name), " is not supported");
      if (attribute != node.node().attribute(attribute.name())) node.fail("it has two ", name, " attributes");
    }
  }

  std::unordered_map<std::string_view, element_rule> rules_{
      {"PMML",
       {"version x-baseVersion",
        "DataDictionary TransformationDictionary SupportVectorMachineModel AnomalyDetectionModel"}},
      {"DataDictionary", {"numberOfFields", "DataField"}},
      {"DataField", {"name displayName optype dataType isCyclic", "Value Interval"}},
      {"Value", {"value displayValue property"}},
      {"Interval", {"closure leftMargin rightMargin"}},
      {"TransformationDictionary", {"", "DerivedField"}},
      {"LocalTransformations", {"", "DerivedField"}},
      {"DerivedField", {"name displayName optype dataType", "", true}},
      {"Constant", {"dataType missing"}},
      {"FieldRef", {"field mapMissingTo"}},
      {"NormContinuous", {"field mapMissingTo outliers", "LinearNorm"}},
      {"LinearNorm", {"orig norm"}},
      {"NormDiscrete", {"field value method mapMissingTo"}},
      {"Apply", {"function mapMissingTo defaultValue invalidValueTreatment", "", true}},
      {"AnomalyDetectionModel",
       {"modelName functionName algorithmName algorithmType sampleDataSize isScorable",
        "MiningSchema Output LocalTransformations SupportVectorMachineModel"}},
      {"SupportVectorMachineModel",
       {"modelName functionName algorithmName threshold svmRepresentation classificationMethod maxWins "
        "isScorable",
        "MiningSchema Output Targets LocalTransformations LinearKernelType PolynomialKernelType "
        "RadialBasisKernelType SigmoidKernelType VectorDictionary SupportVectorMachine"}},
      {"MiningSchema", {"", "MiningField"}},
      {"MiningField",
       {"name usageType optype importance outliers lowValue highValue missingValueReplacement "
        "missingValueTreatment invalidValueTreatment invalidValueReplacement"}},
      {"Output", {"", "OutputField"}},
      {"OutputField", {"name displayName optype dataType targetField feature value isFinalResult", "", true}},
      {"Targets", {"", "Target"}},
      {"Target", {"field optype castInteger min max rescaleConstant rescaleFactor", "TargetValue"}},
      {"TargetValue", {"value displayValue priorProbability"}},
      {"LinearKernelType", {"description"}},
      {"PolynomialKernelType", {"description gamma coef0 degree"}},
      {"RadialBasisKernelType", {"description gamma"}},
      {"SigmoidKernelType", {"description gamma coef0"}},
      {"VectorDictionary", {"numberOfVectors", "VectorFields VectorInstance"}},
      {"VectorFields", {"numberOfFields", "FieldRef CategoricalPredictor"}},
      {"CategoricalPredictor", {"name value coefficient"}},
      {"VectorInstance", {"id", "Array REAL-SparseArray"}},
      {"Array", {"n type"}},
      {"REAL-SparseArray", {"n defaultValue", "Indices REAL-Entries"}},
      {"Indices", {""}},
      {"REAL-Entries", {""}},
      {"SupportVectorMachine",
       {"targetCategory alternateTargetCategory threshold", "SupportVectors Coefficients"}},
      {"SupportVectors", {"numberOfSupportVectors numberOfAttributes", "SupportVector"}},
      {"SupportVector", {"vectorId"}},
      {"Coefficients", {"numberOfCoefficients absoluteValue", "Coefficient"}},
      {"Coefficient", {"value"}},
  };
};

}  // namespace gpuml::pmml::detail
