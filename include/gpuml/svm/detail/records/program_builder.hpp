// Assembles a record program, and gives its values registers.
#pragma once

#include <gpuml/svm/detail/records/program.hpp>

#include <algorithm>
#include <map>
#include <vector>

namespace gpuml::svm::detail {

/// The registers are the features, then the raw result, then each class's votes, then temporaries.
struct record_program {
  std::vector<instruction> code{};
  std::vector<double> constants{};
  int features = 0;
  int classes = 0;
  int registers = 0;
  /// The instructions before this one make the features. The rest turn the raw result into the prediction.
  int split = 0;
};

class program_builder {
 public:
  program_builder(int features, int classes)
      : program_{.features = features, .classes = classes}, next_(fixed_registers()) {}

  /// The winning class's number, or the regression value.
  [[nodiscard]] int raw_result() const { return program_.features; }
  [[nodiscard]] int votes(int class_number) const { return program_.features + 1 + class_number; }

  int constant(double value) {
    const auto [place, is_new] = constants_.try_emplace(bit_cast<std::uint64_t>(value), constant_count());
    if (is_new) program_.constants.push_back(value);
    return ~place->second;
  }

  int emit(opcode op, int a, int b = 0, int c = 0) {
    program_.code.push_back({op, next_, a, b, c});
    return next_++;
  }

  int select(int condition, int if_true, int otherwise) {
    return emit(opcode::select, condition, if_true, otherwise);
  }

  int negation(int truth) { return emit(opcode::equal, truth, constant(0)); }
  int or_else(int value, int if_missing) {
    return select(emit(opcode::is_missing, value), if_missing, value);
  }

  int among(int value, std::vector<double> choices) {
    std::ranges::sort(choices);
    return emit(opcode::among, value, table(choices), static_cast<int>(choices.size()));
  }

  int pick(int number, const std::vector<double>& choices) {
    return emit(opcode::pick, number, table(choices));
  }

  void flag(int condition, row_status status) {
    program_.code.push_back({opcode::flag, 0, condition, static_cast<int>(status), 0});
  }

  void set_feature(int feature, int value) {
    program_.code.push_back({opcode::copy, feature, value, 0, 0});
    program_.split = static_cast<int>(program_.code.size());
  }

  /// Temporaries share registers wherever their lives do not overlap.
  record_program finish(int prediction) && {
    const int fixed = fixed_registers();
    program_.code.push_back({opcode::copy, raw_result(), prediction, 0, 0});
    std::vector<int> uses_left(next_);
    for (instruction& step : program_.code) for_each_temporary(step, [&](int& value) { ++uses_left[value]; });

    std::vector<int> home(next_);
    std::vector<int> vacant;
    program_.registers = fixed;
    for (instruction& step : program_.code) {
      for_each_temporary(step, [&](int& value) {
        if (--uses_left[value] == 0) vacant.push_back(home[value]);
        value = home[value];
      });
      if (step.target < fixed) continue;
      if (vacant.empty()) vacant.push_back(program_.registers++);
      home[step.target] = vacant.back();
      if (uses_left[step.target] > 0) vacant.pop_back();
      step.target = home[step.target];
    }
    return std::move(program_);
  }

 private:
  [[nodiscard]] int fixed_registers() const { return votes(program_.classes); }
  [[nodiscard]] int constant_count() const { return static_cast<int>(program_.constants.size()); }

  int table(const std::vector<double>& values) {
    const int first = constant_count();
    program_.constants.insert(program_.constants.end(), values.begin(), values.end());
    return first;
  }

  template <class Visitor>
  void for_each_temporary(instruction& step, const Visitor& visit) const {
    int* const operands[] = {&step.a, &step.b, &step.c};
    for (int i = 0; i < operand_count(step.op); ++i) {
      if (*operands[i] >= fixed_registers()) visit(*operands[i]);
    }
  }

  record_program program_;
  std::map<std::uint64_t, int> constants_;
  int next_;
};

}  // namespace gpuml::svm::detail
