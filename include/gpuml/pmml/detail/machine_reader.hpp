// Reads a SupportVectorMachineModel's kernel, vectors, classes and machines.
#pragma once

#include <gpuml/pmml/detail/data_field.hpp>
#include <gpuml/svm/detail/records/machines.hpp>

#include <unordered_map>

namespace gpuml::pmml::detail {

using svm::detail::choice_rule;

inline constexpr index_t max_values = index_t{1} << 27;
inline constexpr int max_classes = 1024;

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

/// The classes that the machines name, in the order that breaks ties: the target's values, then as they
/// appear.
class class_list {
 public:
  class_list(const element& target, const std::vector<element>& machines)
      : type_(type_of(target, data_type::text)) {
    std::map<key, std::string_view> named;
    std::vector<std::pair<key, std::string_view>> order;
    for (const element& listed : target.children("Value")) {
      if (property_of(listed) == "valid") order.emplace_back(key_of(listed, "value"), listed.get("value"));
    }
    for (const element& machine : machines) {
      for (const char* attribute : {"targetCategory", "alternateTargetCategory"}) {
        if (!machine.has(attribute)) continue;
        named.insert(order.emplace_back(key_of(machine, attribute), machine.get(attribute)));
        if (named.size() > max_classes)
          machine.fail("there are more classes than the limit of ", max_classes);
      }
    }
    for (const auto& [identity, name] : order) {
      if (named.contains(identity) && numbers_.try_emplace(identity, names_.size()).second)
        names_.emplace_back(name);
    }
  }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] data_type type() const { return type_; }

  /// -1 if no machine names it.
  [[nodiscard]] int find(const element& where, const char* attribute) const {
    const auto found = numbers_.find(key_of(where, attribute));
    return found != numbers_.end() ? found->second : -1;
  }

 private:
  /// In a numeric field, 1 and 1.0 are one class.
  using key = std::pair<std::string_view, double>;

  [[nodiscard]] key key_of(const element& where, const char* attribute) const {
    const std::string_view text = where.get(attribute);
    const std::optional<double> number =
        type_ == data_type::text ? std::nullopt : number_of_type(text, type_);
    return number ? key{"", *number} : key{text, infinity()};
  }

  data_type type_;
  std::map<key, int> numbers_;
  std::vector<std::string> names_;
};

/// By the machines' structure, since exporters leave out the attribute that should say it.
inline choice_rule read_rule(const element& model, const std::vector<element>& machines) {
  if (machines.empty()) model.fail("it has no SupportVectorMachine");
  std::ignore = model.get("functionName");
  if (model.choice("functionName", {"regression", "classification"}) == "regression") {
    if (machines.size() > 1) machines[1].fail("a regression has only one machine");
    return choice_rule::value;
  }
  const bool pairs =
      model.choice("classificationMethod", {"OneAgainstAll", "OneAgainstOne"}) == "OneAgainstOne" ||
      machines.size() == 1 ||
      std::ranges::any_of(machines, [](const element& each) { return each.has("alternateTargetCategory"); });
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

inline std::pair<svm::detail::machine_set, svm::model> read_machines(const element& model,
                                                                     const class_list& classes,
                                                                     index_t features) {
  const std::vector<element> elements = model.children("SupportVectorMachine");
  svm::detail::machine_set machines{.rule = read_rule(model, elements),
                                    .max_wins = model.truth("maxWins", false)};
  if (machines.rule != choice_rule::value) machines.classes = static_cast<int>(classes.names().size());
  const svm::any_kernel kernel = read_kernel(model);
  const bool by_weights =
      model.choice("svmRepresentation", {"SupportVectors", "Coefficients"}) == "Coefficients";
  if (by_weights && kernel.type != svm::kernel_type::linear)
    model.fail("the Coefficients representation needs a linear kernel");

  vector_dictionary dictionary{model.child("VectorDictionary"), features};
  std::vector<svm::detail::machine_terms> terms;
  for (const element& each : elements) {
    svm::detail::machine& made = machines.list.emplace_back();
    if (machines.rule != choice_rule::value) made.target = classes.find(each, "targetCategory");
    if (machines.rule == choice_rule::votes) {
      made.alternate = classes.find(each, "alternateTargetCategory");
      made.threshold = each.number("threshold", model.number("threshold", 0));
    }
    terms.push_back(read_terms(each, by_weights, dictionary));
  }
  const svm::detail::libsvm_translation translation{machines, terms};
  if (translation.classes() > max_classes + 1)
    model.fail("it has more than the limit of ", max_classes, " machines that are not its pairs of classes");
  std::optional<svm::model> core = translation.translate(kernel, dictionary.vectors(), max_values);
  if (!core) model.fail("its vectors times its classes pass the limit of ", max_values);
  return {std::move(machines), std::move(*core)};
}

}  // namespace gpuml::pmml::detail
