// An SVM that takes raw records: named fields, texts and missing values, with its transforms built in.
#pragma once

#include <gpuml/core/detail/memory.hpp>
#include <gpuml/svm/detail/records/machines.hpp>
#include <gpuml/svm/detail/records/program.hpp>
#include <gpuml/svm/detail/records/vocabulary.hpp>

namespace gpuml::svm {
namespace detail {

struct record_logic {
  std::vector<std::string> fields{};
  std::vector<field_spellings> spellings{};
  vocabulary words{};
  std::vector<std::string> labels{};
  std::string target{};
  record_program program{};
  machine_set machines{};
  model core{};            ///< Over the program's features.
  std::string document{};  ///< Its PMML, if it was trained here.
};

}  // namespace detail

/// Made by `pmml::load` or `pmml::train`. It is immutable, and copies share their data.
class record_model {
 public:
  /// For the loaders.
  explicit record_model(detail::record_logic logic)
      : state_(std::make_shared<const detail::record_logic>(std::move(logic))) {}

  /// The names of a record's columns, in order.
  [[nodiscard]] const std::vector<std::string>& fields() const { return state_->fields; }

  /// Whether the field holds texts, which only `encode` can turn into its numbers.
  [[nodiscard]] bool is_text(index_t field) const { return spellings(field).is_text; }

  /// The number to put in a record for a cell as a file would hold it. An empty cell or NA gives NaN, which
  /// is a missing value. In a numeric field, true and false are 1 and 0, and any other word gives an
  /// infinity, which is an invalid value.
  [[nodiscard]] double encode(index_t field, std::string_view cell) const {
    return state_->words.encode(spellings(field), cell, '.');
  }

  /// If there are any, a prediction is a place in this list. Otherwise it is the predicted number.
  [[nodiscard]] const std::vector<std::string>& labels() const { return state_->labels; }

  /// The name of the field that is predicted, or empty.
  [[nodiscard]] const std::string& target() const { return state_->target; }

  /// Decision values a row: each machine's f(x), in the file's order.
  [[nodiscard]] index_t decision_count() const { return std::ssize(state_->machines.list); }

  /// The support vectors, or a linear model's vectors of weights.
  [[nodiscard]] index_t vector_count() const { return state_->core.vector_count(); }

 private:
  friend gpuml::detail::access;

  [[nodiscard]] const detail::field_spellings& spellings(index_t field) const {
    detail::require(field >= 0 && field < std::ssize(fields()), "there is no field ", field,
                    " among the model's ", fields().size());
    return state_->spellings[field];
  }

  std::shared_ptr<const detail::record_logic> state_;
};

}  // namespace gpuml::svm
