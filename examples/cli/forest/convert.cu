// gpuml forest-convert.
#include "../commands.hpp"
#include "../common/result_lines.hpp"
#include "models.hpp"

namespace gpuml::cli {
namespace {

/// Other libraries take a category's levels as numbers, and may give classes as numbers too.
void write_levels(const forest::model& model, io::output_file& file) {
  std::string text = "column,word,number\n";
  const auto add = [&](const std::string& column, const std::string& word, index_t number) {
    append_field(text, column);
    append_field(text += ',', word);
    append(text, ',', number, '\n');
  };
  const io::schema table = model.takes_missing() ? model.schema() : io::schema{};
  for (const index_t feature : table.categorical()) {
    for (index_t number = 0; const std::string& level : table.features[feature].levels)
      add(feature_name(model, feature, 1), level, number++);
  }
  for (index_t number = 0; number < std::ssize(model.labels()); ++number) {
    add(table.label.name.empty() ? "label" : table.label.name,
        model.label_names().empty() ? concat(model.labels()[number]) : model.label_names()[number], number);
  }
  file.write(text);
  file.commit();
}

}  // namespace

void forest_convert(arguments& args) {
  enum class format : std::uint8_t { onnx, treelite, gpuml };
  std::optional<format> to;
  std::string levels_path;
  args.option("--to FORMAT", "onnx, treelite or gpuml (default: by the ending .onnx, .tl or .forest)",
              [&](const option_value& value) {
                to = static_cast<format>(value.choice({"onnx", "treelite", "gpuml"}));
              });
  args.option("--levels FILE", "write the number of each level and class as CSV",
              [&](const option_value& value) { levels_path = value.text(); });
  const std::vector<std::string> files = args.parse("INPUT MODEL");
  if (!to && files[1].ends_with(".onnx")) to = format::onnx;
  if (!to && files[1].ends_with(".tl")) to = format::treelite;
  require(to || files[1].ends_with(".forest"), "the ending of ", files[1],
          " names no format; give one with --to");
  std::optional<io::output_file> levels;
  if (!levels_path.empty()) levels.emplace(output_path(levels_path));

  const forest::model model = load_forest(files[0]);
  const auto save = to == format::onnx ? forest::save_onnx
                                       : (to == format::treelite ? forest::save_treelite : forest::save);
  save(model, output_path(files[1]));
  if (levels) write_levels(model, *levels);
}

}  // namespace gpuml::cli
