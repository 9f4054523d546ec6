// Puts a PMML document's parts together as a record model.
#pragma once

#include <gpuml/pmml/detail/results.hpp>
#include <gpuml/pmml/detail/schema.hpp>
#include <gpuml/svm/record_model.hpp>

namespace gpuml::pmml::detail {

/// The root's one model, which is an SVM or is wrapped around one.
inline element top_model_of(const element& root) {
  if (root.name() != "PMML") root.fail("the root element must be PMML");
  const std::string_view version = root.get("version", "4.4");
  if (!lists("3.2 4.0 4.1 4.2 4.3 4.4", version.substr(0, version.find('.', 2))))
    root.fail("version ", in_quotes(version), " is not supported; 3.2 to 4.4 are");
  schema{}.check(root);
  const element model = root.optional_child({"SupportVectorMachineModel", "AnomalyDetectionModel"});
  if (!model) root.fail("it has no SupportVectorMachineModel");
  std::ignore = model.choice("algorithmType", {"ocsvm"});
  return model;
}

class document_reader {
 public:
  document_reader(const element& root, bool strict)
      : top_(top_model_of(root)),
        model_(top_.name() == "AnomalyDetectionModel" ? top_.child("SupportVectorMachineModel") : top_),
        vector_fields_(model_.child("VectorDictionary").child("VectorFields")),
        data_fields_(read_data_fields(root)),
        target_(find_target()),
        classes_(target_, model_.children("SupportVectorMachine")),
        file_{{static_cast<int>(vector_fields_.children().size()), static_cast<int>(classes_.names().size())},
              strict,
              data_fields_},
        outer_(file_, top_, nullptr, root.optional_child({"TransformationDictionary"})) {
    for (const element& model : {top_, model_}) {
      if (!model.truth("isScorable", true)) model.fail("it is marked as not scorable");
    }
    if (model_.node() != top_.node()) inner_.emplace(file_, model_, &outer_, element{});
  }

  svm::detail::record_logic read(const std::string& output) && {
    const std::vector<element> features = vector_fields_.children();
    if (features.empty()) vector_fields_.fail("it is empty");
    vector_fields_.check_count("numberOfFields", features.size());
    const expression_compiler& expressions = (inner_ ? *inner_ : outer_).expressions();
    for (int i = 0; i < std::ssize(features); ++i)
      file_.code.set_feature(
          i, file_.code.like(features[i], expressions.compile(features[i]), data_type::real).operand);

    std::tie(logic_.machines, logic_.core) = read_machines(model_, classes_, std::ssize(features));
    const int prediction = compile_prediction(output);
    // So that the scorer settles values near zero in double.
    if (logic_.machines.rule == choice_rule::value && !logic_.labels.empty())
      logic_.core.type = svm::model_type::one_class;
    logic_.words = file_.code.words();
    logic_.words.add_trimmed_forms();
    logic_.program = std::move(file_.code).finish(prediction);
    list_fields();
    return std::move(logic_);
  }

 private:
  static elements_by_name read_data_fields(const element& root) {
    elements_by_name fields;
    add_by_name(fields, root.child("DataDictionary"));
    return fields;
  }

  /// Its DataField, or null.
  [[nodiscard]] element find_target() const {
    for (const element& field : top_.child("MiningSchema").children()) {
      const auto found = data_fields_.find(field.get("name"));
      if (lists("predicted target", field.get("usageType", "active")) && found != data_fields_.end())
        return found->second;
    }
    return {};
  }

  int compile_prediction(const std::string& output_name) {
    results made{file_.code, model_, logic_.machines, classes_};
    if (inner_) made.add_outputs(model_, *inner_);
    made.add_outputs(top_, outer_);
    if (target_) outer_.offer(target_.get("name"), made.predicted());

    const auto [output, fields] = made.answer(output_name);
    const bool is_predicted = !output || feature_of(output) == "predictedValue";
    const value result = is_predicted ? made.predicted() : fields->field(output, output.get("name"));
    const bool is_regression = logic_.machines.rule == choice_rule::value;
    const bool is_number = !result.is_text() && result.type != data_type::boolean;
    if (is_regression ? output_name.empty() && is_number : is_predicted)
      logic_.target = target_.get("name", "");
    if (is_predicted && !is_regression) {
      logic_.labels = classes_.names();
      return file_.code.raw_result();
    }
    if (result.is_open_text) output.fail("an output that repeats a text field is not supported");
    if (result.type == data_type::boolean) {
      logic_.labels = {"false", "true"};
      return file_.code.negation(file_.code.negation(result.operand));
    }
    const io::id_table& texts = file_.code.words().texts();
    for (int i = 0; result.is_text() && i < texts.size(); ++i) logic_.labels.emplace_back(texts[i]);
    return result.operand;
  }

  /// Columns take the MiningSchema's order.
  void list_fields() {
    std::map<std::string_view, int> first_uses;
    for (const element& input : file_.inputs) first_uses.emplace(input.get("name"), first_uses.size());
    std::vector<int> columns(file_.inputs.size());
    for (const element& mining : top_.child("MiningSchema").children()) {
      const auto used = first_uses.find(mining.get("name"));
      if (used == first_uses.end()) continue;
      columns[used->second] = static_cast<int>(logic_.fields.size());
      logic_.fields.emplace_back(used->first);
      logic_.spellings.push_back(
          spellings_of(file_.inputs[used->second], logic_.words.texts().find("NA") >= 0));
    }
    if (logic_.fields.empty()) vector_fields_.fail("no feature depends on an input field");
    for (svm::detail::instruction& step : logic_.program.code) {
      if (step.op == opcode::input) step.a = columns[step.a];
    }
  }

  element top_;
  element model_;
  element vector_fields_;
  elements_by_name data_fields_;
  element target_;
  class_list classes_;
  file_context file_;
  scope outer_;
  std::optional<scope> inner_;
  svm::detail::record_logic logic_;
};

}  // namespace gpuml::pmml::detail
