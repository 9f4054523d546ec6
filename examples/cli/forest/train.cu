// gpuml forest-train.
#include "../commands.hpp"
#include "../common/reports.hpp"
#include "../common/result_lines.hpp"
#include "../common/word_file.hpp"
#include "models.hpp"
#include "train_options.hpp"

namespace gpuml::cli {
namespace {

index_t find_label(const std::string& name, const std::vector<std::string>& names,
                   const std::vector<double>& y) {
  const double label = names.empty() ? label_number(name).value_or(NAN)
                                     : static_cast<double>(std::ranges::find(names, name) - names.begin());
  require(std::ranges::find(y, label) != y.end(), "--class-weight: no row has the label ", in_quotes(name));
  return static_cast<index_t>(label);
}

std::vector<double> read_weights(const std::string& path) {
  std::vector<double> weights;
  for (word_file lines{input_path(path)}; lines.next();) {
    const std::vector<std::string_view>& words = lines.words();
    weights.push_back(lines.number(words[0]));
    if (words.size() > 1)
      lines.fail(words[1], "expected the end of the line, but found " + in_quotes(words[1]));
  }
  require(!weights.empty(), path, " has no weights");
  return weights;
}

double operations(const forest_options& chosen, const matrix_view& x) {
  const forest::ensemble method = chosen.leave_the_choice() && x.layout != layout::csr
                                      ? forest::bagged{chosen.trees.value_or(300)}
                                      : chosen.named().method;
  const auto* boosting = std::get_if<forest::boosted>(&method);
  const double trees =
      boosting != nullptr ? 1. * boosting->rounds * boosting->trees : std::get<forest::bagged>(method).trees;
  return static_cast<double>(1 + chosen.folds) * trees * static_cast<double>(x.rows) * 2000 *
         std::sqrt(static_cast<double>(x.columns));
}

void write_importances(const forest::model& model, int first_number, io::output_file& file) {
  std::string text = "feature,importance\n";
  const std::vector<double> importances = model.importances();
  for (index_t feature = 0; feature < model.feature_count(); ++feature) {
    append_field(text, feature_name(model, feature, first_number));
    append(text, ',', brief(importances[feature]), '\n');
  }
  file.write(text);
  file.commit();
}

void print_score(const char* how, const agreement& score, bool regression) {
  if (regression) return print(how, " mean squared error = ", brief(score.mean_squared_error()), '\n');
  print(how, " accuracy = ", brief(100 * score.accuracy()), "% (", score.matches(), "/", score.count(),
        ")\n");
}

void print_report(const forest::trained& result, bool out_of_bag) {
  for (int number = 0; const forest::round_report& round : result.report.rounds) {
    print("round ", ++number, ": error = ", brief(round.error), ", weight = ", brief(round.weight), '\n');
  }
  print(result.model.tree_count(), " trees, ", result.model.node_count(), " nodes. Training stopped because ",
        describe(result.report.stopped), ".\n");
  if (out_of_bag) print_score("Out-of-bag", result.report.out_of_bag.score, result.model.is_regression());
}

/// Returns no trees if there is to be no model.
template <class Executor>
forest::trained run_training(const Executor& exec, const io::dataset<matrix_view>& data,
                             forest_options chosen, std::optional<metric> judged_by, bool makes_model) {
  const auto step = [&](const char* activity, const auto& work) {
    progress_line line{activity, chosen.quiet};
    chosen.options.progress = line.callback();
    return work();
  };
  const forest::recipe how = !chosen.leave_the_choice() ? chosen.named() : step("choosing", [&] {
    return chosen.applied_to(forest::choose_recipe(exec, data.x, data.y, chosen.criterion, chosen.options));
  });
  if (chosen.leave_the_choice() && !chosen.quiet) print("Chosen from the data: ", as_options(how), '\n');
  if (judged_by) {
    const scorecard card = step("validating", [&] {
      return forest::cross_validate(exec, data.x, data.y, how, *judged_by, chosen.folds, chosen.options);
    });
    print("Cross-validation ");
    print_metric(card, *judged_by);
  } else if (chosen.folds > 0) {
    const forest::validation found = step("validating", [&] {
      return forest::cross_validate(exec, data.x, data.y, how, chosen.folds, chosen.options);
    });
    print_score("Cross-validation", found.score, chosen.is_regression());
  }
  if (!makes_model) return {};
  return step("training", [&] { return forest::train(exec, data.x, data.y, how, chosen.options); });
}

}  // namespace

void forest_train(arguments& args) {
  forest_options chosen;
  io::read_options reading;
  add_ensemble_options(args, chosen);
  add_tree_options(args, chosen);
  std::optional<metric> judged_by;
  add_metric_option(args, judged_by);
  add_table_options(args, reading);
  add_ignore_option(args, reading);
  args.option("--categorical A,B,...", "CSV, .npy: columns whose numbers name categories",
              [&](const option_value& value) { reading.categorical = value.list(); });
  const device_options device{args};
  const std::vector<std::string> files = args.parse("DATA [MODEL]");
  require(!judged_by || chosen.folds > 0, "--metric needs -v");
  const bool makes_model = files.size() == 2;
  require(makes_model || (chosen.folds > 0 && chosen.importances_path.empty()),
          "expected DATA MODEL, but found 1 file name");
  if (makes_model) check_writable(output_path(files[1]));
  std::optional<io::output_file> importances;
  if (!chosen.importances_path.empty()) importances.emplace(output_path(chosen.importances_path));

  reading.threads = device.threads();
  reading.text_labels = !chosen.is_regression();
  reading.raw_cells = true;
  io::data_reader reader{input_path(files[0]), reading};
  const io::dataset<matrix_view> data = reader.read_all();
  const io::schema table = reader.schema();
  const bool is_table = reader.format() != io::data_format::libsvm;
  report_skipped(files[0], reader);
  warn_of_doubtful(files[0], "label", reader.doubtful_label());
  require(data.x.rows > 0, files[0], " has no rows to train on");
  require(reader.has_labels(), files[0], " has no label column; name one with --label");
  for (const auto& [name, weight] : chosen.class_weights)
    chosen.options.class_weights.push_back({find_label(name, table.label.levels, data.y), weight});
  std::vector<double> weights =
      chosen.weights_path.empty() ? std::vector<double>{} : read_weights(chosen.weights_path);
  drop_skipped(weights, reader);
  chosen.options.sample_weights = weights;
  chosen.options.categorical = table.categorical();
  chosen.options.missing_values = is_table;

  forest::trained result;
  try {
    device.run(operations(chosen, data.x),
               [&](const auto& exec) { result = run_training(exec, data, chosen, judged_by, makes_model); });
  } catch (const row_error& bad) {
    throw in_file(files[0], reader, bad);
  }
  if (!makes_model) return;
  if (is_table) result.model.name_columns(table);
  forest::save(result.model, output_path(files[1]));
  if (importances) write_importances(result.model, data.x.first_index == 0 ? 0 : 1, *importances);
  if (!chosen.quiet && files[1] != "-") print_report(result, chosen.options.out_of_bag);
}

}  // namespace gpuml::cli
