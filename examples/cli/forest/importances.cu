// gpuml forest-importances.
#include "../commands.hpp"
#include "../common/result_lines.hpp"
#include "models.hpp"

namespace gpuml::cli {
namespace {

/// From the file's labels to the model's. A word that is no class becomes a fraction, which no prediction is.
void match_labels(const forest::model& model, const std::vector<std::string>& words, std::vector<double>& y) {
  const std::vector<std::string>& known = model.label_names();
  if (words.empty() && known.empty()) return;
  for (double& label : y) {
    const std::string word = words.empty() ? concat(label) : words[static_cast<std::size_t>(label)];
    const auto found = std::ranges::find(known, word);
    label = found != known.end() ? static_cast<double>(model.labels()[found - known.begin()])
                                 : (known.empty() ? label_number(word).value_or(0.5) : 0.5);
  }
}

}  // namespace

void forest_importances(arguments& args) {
  using value = const option_value&;
  forest::permutation_options options;
  io::read_options reading;
  bool quiet = false;
  args.option("--repeats N", "shuffles of each feature (default 5)",
              [&](value v) { options.repeats = v.number<int>(); });
  args.option("--seed N", "(default 1)", [&](value v) { options.seed = v.number<std::uint64_t>(); });
  args.option("-q", "print nothing", [&](value) { quiet = true; });
  add_table_options(args, reading);
  add_ignore_option(args, reading);
  const device_options device{args};
  const std::vector<std::string> files = args.parse("DATA MODEL OUTPUT");

  const forest::model model = load_forest(files[1]);
  reading.threads = device.threads();
  read_for(model, reading);
  io::output_file output{output_path(files[2])};
  io::data_reader reader{input_path(files[0]), reading};
  require_words(reading, reader, files[0]);
  io::dataset<matrix_view> data = reader.read_all();
  report_skipped(files[0], reader);
  warn_of_unknown_levels(files[0], reader);
  require(reader.has_labels(), files[0], " has no label column; name one with --label");
  require(std::ranges::none_of(data.y, [](double label) { return std::isnan(label); }), files[0],
          " has rows without a label; set --skip-incomplete to drop them");
  match_labels(model, reading.schema ? reader.schema().label.levels : reader.label_names(), data.y);

  std::vector<forest::permutation_importance> found;
  try {
    progress_line line{"shuffling", quiet};
    options.progress = line.callback();
    const double passes = static_cast<double>(model.feature_count()) * options.repeats;
    device.run(passes * static_cast<double>(data.x.rows * model.tree_count()) * 400, [&](const auto& exec) {
      found = forest::permutation_importances(exec, model, data.x, data.y, options);
    });
  } catch (const row_error& bad) {
    throw in_file(files[0], reader, bad);
  }
  output.write("feature,importance,deviation\n");
  write_lines(reading.threads, output, model.feature_count(), [&](std::string& text, index_t feature) {
    append_field(text, feature_name(model, feature, data.x.first_index == 0 ? 0 : 1));
    append(text, ',', brief(found[feature].mean), ',', brief(found[feature].deviation), '\n');
  });
  output.commit();
}

}  // namespace gpuml::cli
