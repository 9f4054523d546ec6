// Writes an SVM, and the encoding of the table that it was trained on, as a PMML 4.4 document.
#pragma once

#include <gpuml/io/detail/missing.hpp>
#include <gpuml/pmml/detail/xml.hpp>
#include <gpuml/svm/detail/table_encoding.hpp>

#include <sstream>

namespace gpuml::pmml::detail {

class table_writer {
  using node = pugi::xml_node;
  using feature = svm::detail::table_feature;

 public:
  table_writer(const io::schema& schema, const std::vector<feature>& features, const svm::model& model)
      : schema_(schema), features_(features), model_(model), vectors_(to_csr(model.support_vectors)) {
    require(model.decision_count() > 0, "the training data has only one class, which PMML cannot hold");
    for (const io::column& column : schema.features) {
      const int place = names_.size();
      require(names_.add(column.name.empty() ? concat('x', place + 1) : column.name) == place,
              "two columns are named ", in_quotes(column.name));
    }
    target_ = new_name(is_one_class() || schema.label.name.empty() ? "label" : schema.label.name);
  }

  std::string text() {
    pugi::xml_document document;
    const node root = add(document, "PMML", "xmlns", "http://www.dmg.org/PMML-4_4", "version", "4.4");
    add(add(root, "Header"), "Application", "name", "gpuml");
    const node dictionary = add(root, "DataDictionary");
    const node machine = add(root, "SupportVectorMachineModel", "functionName",
                             classifies() ? "classification" : "regression");
    if (classifies()) set(machine, "classificationMethod", "OneAgainstOne");
    const node mining = add(machine, "MiningSchema");
    write_target(dictionary, mining);
    write_inputs(dictionary, mining);
    const node transformations = add(machine, "LocalTransformations");
    write_kernel(machine);
    const node vectors = add(machine, "VectorDictionary");
    const node fields = add(vectors, "VectorFields");
    for (const feature& each : features_) add(fields, "FieldRef", "field", derive(transformations, each));
    write_machines(machine, vectors);
    std::ostringstream out;
    document.save(out, " ");
    return std::move(out).str();
  }

 private:
  static void set(node /*element*/) {}

  template <class Value, class... More>
  static void set(node element, const char* attribute, const Value& value, const More&... more) {
    element.append_attribute(attribute) = concat(value).c_str();
    set(element, more...);
  }

  /// With names and values of attributes, in turn.
  template <class... Attributes>
  static node add(node parent, const char* name, const Attributes&... attributes) {
    const node element = parent.append_child(name);
    set(element, attributes...);
    return element;
  }

  [[nodiscard]] bool classifies() const { return !is_regression(model_.type); }
  [[nodiscard]] bool is_one_class() const { return model_.type == svm::model_type::one_class; }

  std::string new_name(std::string name) {
    while (names_.find(name) >= 0) name += '_';
    names_.add(name);
    return name;
  }

  [[nodiscard]] std::string class_name(index_t place) const {
    if (is_one_class()) return place == 0 ? "1" : "-1";
    const int label = model_.labels[place];
    return has_word_labels() ? schema_.label.levels.at(label) : concat(label);
  }

  [[nodiscard]] bool has_word_labels() const {
    return !is_one_class() && schema_.label.kind == io::column_kind::category;
  }

  [[nodiscard]] std::string level_name(index_t column, std::size_t level) const {
    const std::vector<std::string>& levels = schema_.features[column].levels;
    std::string name = level < levels.size() ? levels[level] : "(blank)";
    while (level == levels.size() && std::ranges::count(levels, name) > 0) name += '_';
    return name;
  }

  /// The order of the classes settles tied votes.
  void write_target(node dictionary, node mining) const {
    const node field =
        add(dictionary, "DataField", "name", target_, "optype", classifies() ? "categorical" : "continuous",
            "dataType", classifies() ? (has_word_labels() ? "string" : "integer") : "double");
    for (index_t i = 0; classifies() && i < model_.class_count(); ++i)
      add(field, "Value", "value", class_name(i));
    add(mining, "MiningField", "name", target_, "usageType", "target");
  }

  void write_inputs(node dictionary, node mining) const {
    for (const feature& each : features_) {
      if (&each != features_.data() && (&each - 1)->column == each.column) continue;
      const io::column& column = schema_.features[each.column];
      const std::string_view name = names_[static_cast<int>(each.column)];
      const bool is_number = each.level == feature::no_level;
      const node field =
          add(dictionary, "DataField", "name", name, "optype", is_number ? "continuous" : "categorical",
              "dataType", is_number ? "double" : "string");
      for (std::size_t level = 0; !is_number && level <= column.levels.size(); ++level)
        add(field, "Value", "value", level_name(each.column, level));
      const auto add_missing = [&](std::string_view mark) {
        if (std::ranges::count(column.levels, mark) == 0)
          add(field, "Value", "value", mark, "property", "missing");
      };
      std::ranges::for_each(io::detail::missing_marks, add_missing);
      if (is_number) std::ranges::for_each(io::detail::missing_number_marks, add_missing);
      add(mining, "MiningField", "name", name, "missingValueReplacement",
          is_number ? concat(each.mean) : level_name(each.column, column.levels.size()),
          "missingValueTreatment", is_number ? "asMean" : "asValue", "invalidValueTreatment",
          is_number ? "returnInvalid" : "asIs");
    }
  }

  /// Returns the name of the field that holds the feature.
  std::string derive(node transformations, const feature& each) {
    std::string source{names_[static_cast<int>(each.column)]};
    const bool is_number = each.level == feature::no_level;
    if (is_number && each.offset == 0 && each.spread == 1) return source;
    std::string name = new_name(is_number ? concat("standard(", source, ')')
                                          : concat(source, '=', level_name(each.column, each.level)));
    node inner =
        add(transformations, "DerivedField", "name", name, "optype", "continuous", "dataType", "double");
    const node quotient = each.spread != 1 ? inner = add(inner, "Apply", "function", "/") : node{};
    const node difference = each.offset != 0 ? inner = add(inner, "Apply", "function", "-") : node{};
    is_number ? add(inner, "FieldRef", "field", source)
              : add(inner, "NormDiscrete", "field", source, "value", level_name(each.column, each.level));
    // A null node takes no child.
    add(difference, "Constant", "dataType", "double").text() = concat(each.offset).c_str();
    add(quotient, "Constant", "dataType", "double").text() = concat(each.spread).c_str();
    return name;
  }

  void write_kernel(node machine) const {
    const svm::any_kernel& kernel = model_.kernel;
    if (kernel.type == svm::kernel_type::linear) add(machine, "LinearKernelType");
    if (kernel.type == svm::kernel_type::rbf) add(machine, "RadialBasisKernelType", "gamma", kernel.gamma);
    if (kernel.type == svm::kernel_type::sigmoid)
      add(machine, "SigmoidKernelType", "gamma", kernel.gamma, "coef0", kernel.coef0);
    if (kernel.type == svm::kernel_type::polynomial)
      add(machine, "PolynomialKernelType", "gamma", kernel.gamma, "coef0", kernel.coef0, "degree",
          kernel.degree);
  }

  /// A negative f votes for a machine's target, where LIBSVM's positive value does.
  void write_machines(node parent, node dictionary) const {
    const bool is_linear = model_.kernel.type == svm::kernel_type::linear;
    for (index_t row = 0; !is_linear && row < vectors_.rows; ++row)
      write_vector(dictionary, row + 1, vectors_, row);
    if (model_.class_count() > 2)
      write_tie_order(parent, is_linear || vectors_.rows == 0 ? vectors_.rows + 1 : 1);
    const double sign = classifies() ? -1 : 1;
    for (index_t first = 0, pair = 0; first < model_.class_count(); ++first) {
      for (index_t second = first + 1; second < model_.class_count(); ++second, ++pair) {
        const node machine = add(parent, "SupportVectorMachine");
        if (classifies())
          set(machine, "targetCategory", class_name(first), "alternateTargetCategory", class_name(second));
        std::vector<std::pair<index_t, double>> terms = terms_of(first, second);
        if (is_linear || terms.empty()) {
          const index_t id = vectors_.rows + pair;
          write_vector(dictionary, id + 1, summed(terms), 0);
          terms = {{id, is_linear ? 1 : 0}};
        }
        const node references = add(machine, "SupportVectors");
        const node coefficients = add(machine, "Coefficients", "absoluteValue", -sign * model_.rho[pair]);
        for (const auto& [row, coefficient] : terms) {
          add(references, "SupportVector", "vectorId", row + 1);
          add(coefficients, "Coefficient", "value", sign * coefficient);
        }
      }
    }
  }

  /// JPMML gives a tie to the class that got a vote first, so each gets one in turn from a constant machine.
  void write_tie_order(node parent, index_t any_vector) const {
    for (index_t place = 0; place < model_.class_count(); ++place) {
      const node machine = add(parent, "SupportVectorMachine", "targetCategory", class_name(place),
                               "alternateTargetCategory", class_name(place == 0 ? 1 : 0));
      add(machine, "Extension", "name", "gpuml-tie-order", "value", place + 1);
      add(add(machine, "SupportVectors"), "SupportVector", "vectorId", any_vector);
      add(add(machine, "Coefficients", "absoluteValue", -1), "Coefficient", "value", 0);
    }
  }

  /// A pair's support vectors, each with its coefficient.
  [[nodiscard]] std::vector<std::pair<index_t, double>> terms_of(index_t first, index_t second) const {
    std::vector<std::pair<index_t, double>> terms;
    const auto take = [&](index_t start, index_t count, index_t run) {
      for (index_t row = start; row < start + count; ++row) {
        if (const double value = model_.coefficients[run * vectors_.rows + row]; value != 0)
          terms.emplace_back(row, value);
      }
    };
    if (!is_classifier(model_.type)) take(0, vectors_.rows, 0);
    for (index_t own = 0, start = 0; own < std::ssize(model_.class_sizes);
         start += model_.class_sizes[own++]) {
      if (own == first || own == second)
        take(start, model_.class_sizes[own], own == first ? second - 1 : first);
    }
    return terms;
  }

  [[nodiscard]] csr_matrix<double> summed(const std::vector<std::pair<index_t, double>>& terms) const {
    dense_matrix<double> sum{1, std::ssize(features_), std::vector<double>(features_.size())};
    for (const auto& [row, coefficient] : terms) {
      for (index_t i = vectors_.offsets[row]; i < vectors_.offsets[row + 1]; ++i)
        sum.values[vectors_.indices[i]] += coefficient * vectors_.values[i];
    }
    return to_csr(sum);
  }

  void write_vector(node dictionary, index_t id, const csr_matrix<double>& vectors, index_t row) const {
    const node array =
        add(add(dictionary, "VectorInstance", "id", id), "REAL-SparseArray", "n", features_.size());
    std::string indices;
    std::string values;
    for (index_t i = vectors.offsets[row]; i < vectors.offsets[row + 1]; ++i) {
      append(indices, indices.empty() ? "" : " ", vectors.indices[i] + 1);
      append(values, values.empty() ? "" : " ", vectors.values[i]);
    }
    if (indices.empty()) return;
    add(array, "Indices").text() = indices.c_str();
    add(array, "REAL-Entries").text() = values.c_str();
  }

  const io::schema& schema_;
  const std::vector<feature>& features_;
  const svm::model& model_;
  csr_matrix<double> vectors_;
  io::id_table names_;  ///< Of all fields. The columns' come first.
  std::string target_;
};

}  // namespace gpuml::pmml::detail
