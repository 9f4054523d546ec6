// The fields that one model can name. Each is compiled on its first use, so a field that nothing uses costs
// nothing, and need not be in the records.
#pragma once

#include <gpuml/pmml/detail/data_field.hpp>

#include <map>

namespace gpuml::pmml::detail {

using elements_by_name = std::map<std::string_view, element>;

inline void add_by_name(elements_by_name& table, const element& parent) {
  for (const element& field : parent.children()) {
    if (!table.try_emplace(field.get("name"), field).second)
      field.fail(in_quotes(field.get("name")), " is in ", parent.name(), " twice");
  }
}

inline bool is_active(const element& mining_field) {
  return mining_field.choice("usageType", {"active", "predicted", "target", "supplementary", "group", "order",
                                           "frequencyWeight", "analysisWeight"}) == "active";
}

/// What the models of one file share.
struct file_context {
  typed_builder code;
  bool strict = false;
  elements_by_name data_fields{};
  /// The DataFields in use. An `input` instruction holds a place in this list.
  std::vector<element> inputs{};
  int depth = 0;
};

class scope {
 public:
  using definition = std::function<value()>;

  /// `outer` is the scope of the model around this one, if any. `dictionary` is the file's derived fields.
  scope(file_context& file, const element& model, scope* outer, const element& dictionary)
      : file_(file),
        outer_(outer),
        expressions_(file.code,
                     [this](const element& where, std::string_view name) { return field(where, name); }) {
    elements_by_name mining;
    add_by_name(mining, model.child("MiningSchema"));
    for (const auto& entry : mining) {
      const element& declared = entry.second;
      if (is_active(declared)) define(declared, [this, declared] { return treated(declared); });
    }
    for (const element& list : {dictionary, model.optional_child({"LocalTransformations"})}) {
      for (const element& derived : list.children())
        define(derived, [this, derived] { return expressions_.content_of(derived); });
    }
  }

  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;
  ~scope() = default;

  [[nodiscard]] const expression_compiler& expressions() const { return expressions_; }

  void define(const element& where, definition compile) {
    if (!fields_.try_emplace(where.get("name"), entry{std::move(compile)}).second)
      where.fail("the field ", in_quotes(where.get("name")), " is defined twice");
  }

  /// For a name that may shadow another, and be a target's.
  void offer(std::string_view name, const value& known) { fields_.try_emplace(name, entry{{}, known}); }

  value field(const element& where, std::string_view name) {
    const auto found = fields_.find(name);
    if (found == fields_.end()) {
      if (outer_ != nullptr) return outer_->field(where, name);
      where.fail("the field ", in_quotes(name),
                 file_.data_fields.contains(name) ? " is not an active field of the MiningSchema"
                                                  : " is not defined");
    }
    entry& known = found->second;
    if (known.compiled) return *known.compiled;
    if (known.started) where.fail("the field ", in_quotes(name), " is defined by itself");
    const int cost = nesting_of(where);
    file_.depth += cost;
    if (file_.depth > max_depth)
      where.fail("fields depend on each other deeper than the limit of ", max_depth);
    known.started = true;
    known.compiled = known.compile();
    file_.depth -= cost;
    return *known.compiled;
  }

 private:
  static constexpr int max_depth = 512;

  struct entry {
    definition compile;
    std::optional<value> compiled{};
    bool started = false;
  };

  /// The calls of the compiler that are open at a reference.
  static int nesting_of(const element& reference) {
    int depth = 1;
    for (pugi::xml_node node = reference.node().parent(); element{node, nullptr}.name() == "Apply";
         node = node.parent())
      ++depth;
    return depth;
  }

  value treated(const element& mining) {
    const std::string_view name = mining.get("name");
    const auto found = file_.data_fields.find(name);
    const element data = found != file_.data_fields.end() ? found->second : element{};
    value raw;
    if (outer_ != nullptr) {
      raw = outer_->field(mining, name);
    } else {
      if (!data) mining.fail("the field ", in_quotes(name), " is not in the DataDictionary");
      raw = {file_.code.emit(opcode::input, static_cast<int>(file_.inputs.size())),
             type_of(data, data_type::real)};
      file_.inputs.push_back(data);
    }
    return {field_treatment{file_.code, data, mining, raw.type, file_.strict}.apply(raw.operand),
            raw.type,
            {},
            raw.is_text()};
  }

  file_context& file_;
  scope* outer_;
  expression_compiler expressions_;
  std::map<std::string_view, entry> fields_;
};

}  // namespace gpuml::pmml::detail
