// gpuml svm-predict: LIBSVM's flags, output file and result lines, a block of rows at a time.
#include "../commands.hpp"
#include "../common/tables.hpp"
#include "files.hpp"
#include "pmml_options.hpp"
#include "record_run.hpp"

#include <gpuml/svm.cuh>

#include <cmath>

namespace gpuml::cli {
namespace {

struct settings {
  bool probabilities = false;
  bool decision_values = false;
  bool status = false;
  bool quiet = false;
  bool reports = false;
  std::optional<precision> accuracy;
  std::optional<svm::scaling_ranges> ranges;
};

void print_agreement(const agreement& found, bool regression) {
  if (regression) {
    print("Mean squared error = ", brief(found.mean_squared_error()), " (regression)\n",
          "Squared correlation coefficient = ", brief(found.squared_correlation()), " (regression)\n");
  } else {
    print("Accuracy = ", brief(found.accuracy() * 100), "% (", found.matches(), "/", found.count(),
          ") (classification)\n");
  }
}

class prediction_run {
 public:
  prediction_run(const settings& chosen, const svm::model& model, std::string data_path,
                 const io::read_options& reading)
      : settings_(chosen),
        model_(model),
        data_path_(std::move(data_path)),
        reader_(data_path_, reading),
        threads_(reading.threads),
        more_(reader_.next()),
        card_{.is_regression = is_regression(model.type)} {
    if (chosen.probabilities) extra_count_ = is_regression(model.type) ? 0 : model.probability_count();
    if (chosen.decision_values) extra_count_ = model.decision_count();
    const matrix_view& rows = reader_.rows();
    if (rows.layout == layout::dense && rows.rows > 0 && rows.columns < reading.features) {
      warn(data_path_, " has ", rows.columns,
           " feature columns where the model has more, so the rest count as zeros");
    }
    // A model from sparse rows may be narrower than its data, and then the width proves nothing.
    const bool label_by_place =
        rows.layout == layout::dense && reading.label.empty() && reader_.feature_names().empty();
    require(
        !label_by_place || !is_classifier(model.type) ||
            std::ranges::all_of(reader_.labels(), [](double label) { return label == std::floor(label); }),
        data_path_,
        ": its first column holds fractions, so it may be a feature and not the label; set --label");
  }

  /// The whole job's arithmetic, judged by the first block.
  [[nodiscard]] double operations() const {
    const matrix_view vectors = model_.support_vectors;
    const svm::kernel_type kernel = model_.kernel.type;
    const bool is_linear = kernel == svm::kernel_type::linear || kernel == svm::kernel_type::precomputed;
    const index_t per_row = is_linear ? 0 : vectors.entries + 8 * vectors.rows;
    return expected_rows(reader_) * static_cast<double>(per_row);
  }

  template <class Executor>
  void write(const Executor& exec, io::output_file& output) {
    // Labels are the same at f32, but printed reals would differ from LIBSVM's in their last digits.
    const bool prints_reals = extra_count_ > 0 || is_regression(model_.type);
    const svm::scorer scorer{
        exec, model_, {settings_.accuracy.value_or(prints_reals ? precision::f64 : precision::f32)}};
    progress_line line{"scoring", settings_.quiet};
    output.write(header());
    for (; more_; more_ = reader_.next()) {
      const index_t step = 1 + (index_t{1} << 21) / (1 + extra_count_);
      for (index_t first = 0; first < reader_.rows().rows; first += step) {
        score(scorer, reader_.rows().slice(first, std::min(step, reader_.rows().rows - first)));
        write_lines(threads_, output, std::ssize(labels_),
                    [&](std::string& text, index_t row) { append_row(text, row); });
        for (std::size_t i = 0; reader_.has_labels() && i < labels_.size(); ++i)
          tally(i, scaled_target(reader_.labels()[first + i]));
      }
      line.show(reader_.position());
    }
    report_skipped(data_path_, reader_);
  }

  void print_results() const {
    if (rows_done_ == 0) warn(data_path_, " has no rows");
    if (reader_.has_labels()) print_agreement(card_.score, card_.is_regression);
    if (settings_.reports)
      print_report(card_, has_probabilities(), [](double label) { return concat(label); });
  }

 private:
  [[nodiscard]] bool has_probabilities() const { return settings_.probabilities && extra_count_ > 0; }
  [[nodiscard]] bool ranks_rows() const {
    return settings_.reports && !card_.is_regression && model_.decision_count() == 1;
  }

  void tally(std::size_t row, double target) {
    card_.add(labels_[row], target);
    if (settings_.reports && has_probabilities()) {
      card_.classes.add(target, classes_, {extras_.data() + row * extra_count_, classes_.size()});
    } else if (ranks_rows()) {
      add_margin(card_, {classes_[0], classes_[1]}, labels_[row], target, extras_[row]);
    }
  }

  [[nodiscard]] std::string header() const {
    if (!settings_.probabilities || is_regression(model_.type)) return "";
    if (model_.type == svm::model_type::one_class) return "label normal outlier\n";
    std::string text = "labels";
    for (const int label : model_.labels) append(text, ' ', label);
    return text + '\n';
  }

  [[nodiscard]] double scaled_target(double label) const {
    if (!settings_.ranges || !settings_.ranges->target) return label;
    return rescale(label, settings_.ranges->target->observed, settings_.ranges->target->scaled);
  }

  template <class Scorer>
  void score(const Scorer& scorer, const matrix_view& rows) {
    labels_.resize(rows.rows);
    extras_.resize(rows.rows * std::max<index_t>(extra_count_, ranks_rows() ? 1 : 0));
    svm::outputs out{.labels = labels_};
    if (!extras_.empty()) (has_probabilities() ? out.probabilities : out.decision_values) = extras_;
    try {
      scorer.predict(rows, out);
    } catch (const row_error& bad) {
      throw in_file(data_path_, reader_, bad, rows_done_);
    }
    rows_done_ += rows.rows;
  }

  void append_row(std::string& text, index_t row) const {
    if (is_regression(model_.type)) {
      append(text, exact(labels_[row]));
    } else {
      append(text, static_cast<int>(labels_[row]));
    }
    for (index_t i = row * extra_count_; i < (row + 1) * extra_count_; ++i) {
      append(text, ' ', settings_.probabilities ? brief(extras_[i]) : exact(extras_[i]));
    }
    text += '\n';
  }

  const settings& settings_;
  const svm::model& model_;
  std::string data_path_;
  io::data_reader reader_;
  int threads_;
  bool more_;
  index_t extra_count_ = 0;  ///< The values after the label on each line.
  index_t rows_done_ = 0;
  std::vector<double> labels_;
  std::vector<double> extras_;
  scorecard card_;
  std::vector<double> classes_ = is_classifier(model_.type)
                                     ? std::vector<double>{model_.labels.begin(), model_.labels.end()}
                                     : std::vector{1., -1.};
};

/// Checks `-b` against the model, and prints what LIBSVM prints about it.
void announce_probabilities(const settings& chosen, const svm::model& model) {
  const bool supported = !model.platt.empty() || !model.density_marks.empty() || model.laplace_scale;
  require(!chosen.probabilities || supported || model.decision_count() == 0,
          "-b 1: the model does not support probability estimates; train it with -b 1");
  if (chosen.quiet || !supported) return;
  if (!chosen.probabilities) {
    print("Model supports probability estimates, but disabled in prediction.\n");
  } else if (model.laplace_scale) {
    print_laplace_scale(*model.laplace_scale);
  }
}

void predict_records(const settings& chosen, const device_options& device, const svm::record_model& model,
                     const std::vector<std::string>& files, const io::read_options& reading) {
  require(!chosen.probabilities, "-b 1: a PMML model has no probability estimates");
  require(!chosen.ranges, "--range is for LIBSVM models: a PMML model has its own scaling");
  require(!reading.skip_incomplete, "--skip-incomplete: a PMML model answers for every record");
  record_run run{
      model, input_path(files[0]), reading, {chosen.decision_values, chosen.status, chosen.reports}};
  io::output_file output{output_path(files[2])};
  device.run(run.operations(), [&](const auto& exec) {
    run.write(exec, chosen.accuracy.value_or(precision::f64), chosen.quiet, output);
  });
  output.commit();
  if (chosen.quiet) return;
  run.print_warnings();
  if (run.results().score.count() > 0) print_agreement(run.results().score, model.labels().empty());
  if (!chosen.reports) return;
  print_report(run.results(), false, [&](double place) {
    return place >= 0 && place < static_cast<double>(model.labels().size())
               ? model.labels()[static_cast<std::size_t>(place)]
               : "(other)";
  });
}

}  // namespace

void svm_predict(arguments& args) {
  settings chosen;
  io::read_options reading;
  std::string range_name;
  args.option("-b 0|1", "write probability estimates (default 0)",
              [&](const option_value& value) { chosen.probabilities = value.choice({"0", "1"}) == 1; });
  args.option("-q", "print nothing", [&](const option_value&) { chosen.quiet = true; });
  args.option("--decision-values", "write the decision values after each label",
              [&](const option_value&) { chosen.decision_values = true; });
  args.option("--range FILE", "scale the rows first, by a range file of svm-scale",
              [&](const option_value& value) { range_name = value.text(); });
  add_precision_option(args, "f64, f32 or fast (default: f32 for LIBSVM's labels, else f64)",
                       chosen.accuracy);
  args.option("--status", "PMML: end each line with the row's status",
              [&](const option_value&) { chosen.status = true; });
  add_report_option(args, chosen.reports);
  const pmml_options pmml{args};
  add_table_options(args, reading);
  const device_options device{args};
  const std::vector<std::string> files = args.parse("DATA MODEL OUTPUT");
  require(!chosen.probabilities || !chosen.decision_values, "-b 1 and --decision-values cannot be combined");
  require(!chosen.reports || !chosen.quiet, "--report does not go with -q");
  reading.threads = device.threads();
  chosen.ranges = read_ranges(range_name);
  const plain_file file{input_path(files[1])};
  if (file.read(is_pmml)) {
    predict_records(chosen, device, file.read([&](const std::string& path) { return pmml.load(path); }),
                    files, reading);
    return;
  }
  pmml.refuse_for_libsvm();
  require(!chosen.status, "--status is for PMML models");

  const svm::model model = read_model(file, files[1], chosen.ranges);
  announce_probabilities(chosen, model);
  reading.features = chosen.ranges ? std::ssize(model.scaling.factors) : model.feature_count();
  reading.feature_names = model.feature_names;
  if (!model.feature_names.empty()) reading.features = std::ssize(model.feature_names);

  prediction_run run{chosen, model, input_path(files[0]), reading};
  io::output_file output{output_path(files[2])};
  device.run(run.operations(), [&](const auto& exec) { run.write(exec, output); });
  output.commit();
  if (!chosen.quiet) run.print_results();
}

}  // namespace gpuml::cli
