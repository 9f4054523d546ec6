// Reads a SupportVectorMachineModel's features, kernel, vectors and machines.
#pragma once

#include <gpuml/pmml/detail/core_model.hpp>
#include <gpuml/pmml/detail/scope.hpp>

#include <set>
#include <unordered_map>

namespace gpuml::pmml::detail {

inline svm::any_kernel read_kernel(const element& model) {
  const element kernel = model.optional_child(
      {"LinearKernelType", "PolynomialKernelType", "RadialBasisKernelType", "SigmoidKernelType"});
  if (!kernel) model.fail("it has no kernel");
  const double gamma = kernel.number("gamma", 1);
  const double coef0 = kernel.number("coef0", 1);
  const double degree = kernel.number("degree", 1);
  if (gamma < 0) kernel.fail("a negative gamma is not supported");
  if (degree < 0 || degree > 1024 || degree != std::floor(degree))
    kernel.fail("degree must be a whole number from 0 to 1024, not ", degree);
  if (kernel.name() == "PolynomialKernelType") return svm::polynomial{static_cast<int>(degree), gamma, coef0};
  if (kernel.name() == "RadialBasisKernelType") return svm::rbf{gamma};
  if (kernel.name() == "SigmoidKernelType") return svm::sigmoid{gamma, coef0};
  return svm::linear{};
}

class vector_dictionary {
 public:
  vector_dictionary(const element& dictionary, index_t features) : vectors_{.columns = features} {
    const std::vector<element> instances = dictionary.children("VectorInstance");
    dictionary.check_count("numberOfVectors", instances.size());
    for (const element& instance : instances) {
      if (!numbers_.try_emplace(instance.get("id"), vectors_.rows).second)
        instance.fail("the id ", in_quotes(instance.get("id")), " is used twice");
      const element array = instance.optional_child({"Array", "REAL-SparseArray"});
      if (!array) instance.fail("it has no array");
      if (array.number("n", static_cast<double>(features)) != static_cast<double>(features))
        array.fail("n is ", in_quotes(array.get("n")), ", but there are ", features, " vector fields");
      if (array.name() == "Array") {
        std::ignore = array.choice("type", {"real", "int"});
        add(array, array.numbers());
      } else {
        add_sparse(array);
      }
    }
  }

  [[nodiscard]] const csr_matrix<double>& vectors() const { return vectors_; }

  [[nodiscard]] int find(const element& reference) const {
    const auto found = numbers_.find(reference.get("vectorId"));
    if (found == numbers_.end()) reference.fail("there is no vector ", in_quotes(reference.get("vectorId")));
    return found->second;
  }

  /// Returns the new vector's number.
  int add(const element& where, const std::vector<double>& values) {
    if (std::ssize(values) != vectors_.columns)
      where.fail("it has ", values.size(), " values, but there are ", vectors_.columns, " vector fields");
    for (index_t i = 0; i < vectors_.columns; ++i) {
      if (values[i] != 0) vectors_.push(i, values[i]);
    }
    return end_vector(where);
  }

 private:
  int end_vector(const element& where) {
    if (std::ssize(vectors_.values) > max_values)
      where.fail("the vectors have more than the limit of ", max_values, " values");
    vectors_.end_row();
    return static_cast<int>(vectors_.rows - 1);
  }

  void add_sparse(const element& array) {
    const std::vector<double> indices = array.optional_child({"Indices"}).numbers();
    const std::vector<double> values = array.optional_child({"REAL-Entries"}).numbers();
    if (indices.size() != values.size())
      array.fail("it has ", indices.size(), " indices for ", values.size(), " entries");
    std::vector<std::pair<index_t, double>> entries;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      if (indices[i] < 1 || indices[i] > static_cast<double>(vectors_.columns) ||
          indices[i] != std::floor(indices[i]))
        array.fail("the index ", indices[i], " is not one from 1 to ", vectors_.columns);
      entries.emplace_back(static_cast<index_t>(indices[i]) - 1, values[i]);
    }
    std::ranges::sort(entries);

    const double absent = array.number("defaultValue", 0);
    index_t next = 0;
    const auto fill_to = [&](index_t end) {
      for (; absent != 0 && next < end; ++next) vectors_.push(next, absent);
    };
    for (const auto& [column, entry] : entries) {
      if (column < next) array.fail("the index ", column + 1, " is there twice");
      fill_to(column);
      if (entry != 0) vectors_.push(column, entry);
      next = column + 1;
    }
    fill_to(vectors_.columns);
    end_vector(array);
  }

  csr_matrix<double> vectors_;
  std::unordered_map<std::string_view, int> numbers_;
};

/// Old versions of R's pmml wrote some attributes as extensions.
inline std::optional<class_name> named_class(const element& owner, const char* attribute) {
  if (owner.has(attribute)) return class_name{owner, owner.get(attribute)};
  for (const element& extension : owner.children("Extension")) {
    if (extension.get("name", "") == attribute) return class_name{extension, extension.get("value")};
  }
  return std::nullopt;
}

inline std::optional<class_name> alternate_of(const element& model, const element& machine) {
  const std::optional<class_name> own = named_class(machine, "alternateTargetCategory");
  return own ? own : named_class(model, "alternateBinaryTargetCategory");
}

/// In the order of their appearance. `exporter` is the Application's name, in lower case.
inline std::vector<class_name> classes_of_machines(const element& model, std::string_view exporter) {
  std::vector<class_name> names;
  const std::vector<element> machines = model.children("SupportVectorMachine");
  const std::optional<class_name> shared = named_class(model, "alternateBinaryTargetCategory");
  for (const element& machine : machines) {
    names.push_back({machine, machine.get("targetCategory")});
    if (const std::optional<class_name> own = named_class(machine, "alternateTargetCategory")) {
      names.push_back(*own);
    } else if (shared) {
      // Other readers round f to 0 or 1 for it, so only the exporter tells what is meant.
      if (machines.size() > 1 || !exporter.starts_with("rattle"))
        model.fail(
            "'alternateBinaryTargetCategory' is not supported, except for one machine from Rattle/PMML");
      names.push_back(*shared);
    }
  }
  return names;
}

/// By the machines' structure, since exporters leave out the attribute that should say it.
inline choice_rule read_rule(const element& model, const std::vector<element>& machines) {
  if (machines.empty()) model.fail("it has no SupportVectorMachine");
  if (!classifies(model)) {
    if (machines.size() > 1) machines[1].fail("a regression has only one machine");
    return choice_rule::value;
  }
  const bool pairs =
      model.choice("classificationMethod", {"OneAgainstAll", "OneAgainstOne"}) == "OneAgainstOne" ||
      machines.size() == 1 || std::ranges::any_of(machines, [](const element& each) {
        return named_class(each, "alternateTargetCategory").has_value();
      });
  return pairs ? choice_rule::votes : choice_rule::extreme;
}

inline svm::detail::machine_terms read_terms(const element& machine, bool is_weight_vector,
                                             vector_dictionary& dictionary) {
  const element list = machine.child("Coefficients");
  std::vector<double> coefficients;
  for (const element& each : list.children()) coefficients.push_back(each.number("value", 0));
  list.check_count("numberOfCoefficients", coefficients.size());
  svm::detail::machine_terms terms{.bias = list.number("absoluteValue", 0)};
  if (is_weight_vector) {
    if (const element vectors = machine.optional_child({"SupportVectors"}))
      vectors.fail("the Coefficients representation has no support vectors");
    terms.weights = {{dictionary.add(list, coefficients), 1}};
    return terms;
  }
  const element vectors = machine.child("SupportVectors");
  const std::vector<element> references = vectors.children();
  vectors.check_count("numberOfSupportVectors", references.size());
  if (references.size() != coefficients.size())
    list.fail("it has ", coefficients.size(), " coefficients for ", references.size(), " support vectors");
  for (std::size_t i = 0; i < references.size(); ++i)
    terms.weights.emplace_back(dictionary.find(references[i]), coefficients[i]);
  return terms;
}

/// Returns their number.
inline index_t add_vector_fields(typed_builder& code, const element& model, scope& fields) {
  const element list = model.child("VectorDictionary").child("VectorFields");
  const std::vector<element> entries = list.children();
  if (entries.empty()) list.fail("it is empty");
  list.check_count("numberOfFields", entries.size());
  // Where a one-hot encoder has a column for "missing", its other columns are then 0.
  std::set<int> has_missing_column;
  std::vector<int> features;
  for (const element& entry : entries) {
    features.push_back(code.like(entry, fields.expressions().compile(entry), data_type::real).operand);
    if (const std::optional<int> tested = code.tested_by(features.back())) has_missing_column.insert(*tested);
  }
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const bool is_zero_if_missing =
        entries[i].name() == "CategoricalPredictor" &&
        has_missing_column.contains(fields.field(entries[i], entries[i].get("name")).operand);
    code.add_feature(is_zero_if_missing ? code.or_else(features[i], code.constant(0)) : features[i]);
  }
  return std::ssize(entries);
}

inline core_model read_machines(typed_builder& code, const element& model, scope& fields,
                                const class_list& classes) {
  const index_t features = add_vector_fields(code, model, fields);
  std::vector<element> elements = model.children("SupportVectorMachine");
  // `table_writer` adds these for other evaluators. They give each class one vote, so they change nothing
  // here.
  std::erase_if(elements,
                [](const element& each) { return named_class(each, "gpuml-tie-order").has_value(); });
  svm::detail::machine_set machines{.rule = read_rule(model, elements),
                                    .max_wins = model.truth("maxWins", false)};
  machines.classes = classes.size();
  const svm::any_kernel kernel = read_kernel(model);
  const bool by_weights =
      model.choice("svmRepresentation", {"SupportVectors", "Coefficients"}) == "Coefficients";
  if (by_weights && kernel.type != svm::kernel_type::linear)
    model.fail("the Coefficients representation needs a linear kernel");

  vector_dictionary dictionary{model.child("VectorDictionary"), features};
  std::vector<svm::detail::machine_terms> terms;
  std::set<int> targets;
  for (const element& each : elements) {
    svm::detail::machine& made = machines.list.emplace_back();
    if (machines.rule != choice_rule::value) made.target = classes.find(each.get("targetCategory"));
    if (machines.rule == choice_rule::extreme && !targets.insert(made.target).second)
      each.fail("an earlier machine has the same targetCategory, and neither has an alternateTargetCategory");
    if (machines.rule == choice_rule::votes) {
      const std::optional<class_name> alternate = alternate_of(model, each);
      if (!alternate) each.fail("it has no alternateTargetCategory attribute");
      made.alternate = classes.find(alternate->text);
      made.threshold = each.number("threshold", model.number("threshold", 0));
    }
    terms.push_back(read_terms(each, by_weights, dictionary));
  }
  return make_core(model, std::move(machines), terms, kernel, dictionary.vectors());
}

}  // namespace gpuml::pmml::detail
