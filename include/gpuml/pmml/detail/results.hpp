// From the machines' raw result, through Targets and Output, to the prediction.
#pragma once

#include <gpuml/pmml/detail/machine_reader.hpp>
#include <gpuml/pmml/detail/scope.hpp>

namespace gpuml::pmml::detail {

inline int apply_target(typed_builder& code, const element& target, int f) {
  if (target.has("min")) f = code.emit(opcode::maximum, f, code.constant(target.number("min")));
  if (target.has("max")) f = code.emit(opcode::minimum, f, code.constant(target.number("max")));
  if (target.has("rescaleFactor"))
    f = code.emit(opcode::multiply, f, code.constant(target.number("rescaleFactor")));
  if (target.has("rescaleConstant"))
    f = code.emit(opcode::add, f, code.constant(target.number("rescaleConstant")));
  if (!target.has("castInteger")) return f;
  const std::string_view cast = target.choice("castInteger", {"round", "ceiling", "floor"});
  if (cast == "floor") return code.emit(opcode::floor, f);
  return cast == "round" ? rounded(code, f) : ceiling(code, f);
}

inline std::string_view feature_of(const element& output) {
  return output.choice("feature", {"predictedValue", "transformedValue", "decision", "probability"});
}

class results {
 public:
  results(typed_builder& code, const element& model, const svm::detail::machine_set& machines,
          const class_list& classes)
      : code_(code), machines_(machines), classes_(classes), predicted_{code.raw_result()} {
    const element target = model.optional_child({"Targets"}).optional_child({"Target"});
    const int adjusted = apply_target(code, target, code.raw_result());
    if (machines.rule == choice_rule::value) {
      predicted_ = {adjusted};
      return;
    }
    if (adjusted != code.raw_result()) target.fail("a class cannot be rescaled or clamped");
    std::vector<double> codes;
    for (const std::string& name : classes.names())
      codes.push_back(code.code_of(model, name, classes.type()));
    predicted_ = {code.pick(code.raw_result(), codes), classes.type()};
  }

  [[nodiscard]] const value& predicted() const { return predicted_; }

  /// Makes a model's outputs fields of its scope. An inner model's must come first.
  void add_outputs(const element& model, scope& fields) {
    for (const element& output : model.optional_child({"Output"}).children()) {
      std::ignore = feature_of(output);
      fields.define(output, [this, output, &fields] { return compile(output, fields); });
      outputs_.emplace_back(output, &fields);
    }
  }

  /// The output of this name or, with none given, the one that holds the model's real answer: a regression's
  /// decision, else its last boolean, else its last transformed value. Null if it is the predicted value.
  [[nodiscard]] std::pair<element, scope*> answer(const std::string& name) const {
    std::pair<element, scope*> best;
    int best_rank = 1;
    for (const auto& candidate : outputs_) {
      const int rank = name.empty() ? rank_of(candidate.first) : candidate.first.get("name") == name ? 1 : 0;
      if (rank < best_rank) continue;
      best = candidate;
      best_rank = rank;
    }
    require(name.empty() || best.first, "the model has no OutputField named ", in_quotes(name));
    return best;
  }

 private:
  [[nodiscard]] int rank_of(const element& output) const {
    if (machines_.rule != choice_rule::value || !output.truth("isFinalResult", true)) return 0;
    if (feature_of(output) == "decision") return 3;
    if (feature_of(output) != "transformedValue") return 0;
    return output.get("dataType", "") == "boolean" ? 2 : 1;
  }

  [[nodiscard]] value compile(const element& output, const scope& fields) const {
    const std::string_view feature = feature_of(output);
    if (feature == "predictedValue") return predicted_;
    if (feature != "probability") return fields.expressions().content_of(output);

    if (machines_.rule != choice_rule::votes) output.fail("only a model that votes has probabilities");
    int votes = code_.constant(0);
    for (int i = 0; i < machines_.classes; ++i) {
      if (!output.has("value") || classes_.find(output, "value") == i)
        votes = code_.emit(opcode::maximum, votes, code_.votes(i));
    }
    return {code_.emit(opcode::divide, votes, code_.constant(static_cast<double>(machines_.list.size())))};
  }

  typed_builder& code_;
  const svm::detail::machine_set& machines_;
  const class_list& classes_;
  value predicted_;
  std::vector<std::pair<element, scope*>> outputs_;
};

}  // namespace gpuml::pmml::detail
