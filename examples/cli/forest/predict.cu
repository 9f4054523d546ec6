// gpuml forest-predict: a block of rows at a time.
#include "../commands.hpp"
#include "../common/reports.hpp"
#include "../common/result_lines.hpp"
#include "models.hpp"

namespace gpuml::cli {
namespace {

/// Scores predictions against a file's labels, which may be words that the model has never seen.
class score_sheet {
 public:
  explicit score_sheet(const forest::model& model)
      : model_(model),
        card_{.is_regression = model.is_regression()},
        classes_(model.labels().begin(), model.labels().end()) {}

  void note_names(const std::vector<std::string>& names) {
    while (values_.size() < names.size()) values_.push_back(value_of(names[values_.size()]));
  }

  /// `shares` has the classes' probabilities, or is empty.
  void add(double predicted, double label, std::span<const double> shares) {
    if (std::isnan(label)) return;
    if (!values_.empty()) {
      label = values_[static_cast<std::size_t>(label)];
    } else if (!model_.label_names().empty()) {
      label = value_of(concat(label));
    }
    card_.add(predicted, label);
    if (model_.is_regression()) return;
    if (!shares.empty()) card_.classes.add(label, classes_, shares);
    f1_.add(predicted, label);
    any_known_ = any_known_ || std::ranges::binary_search(model_.labels(), label, std::less<double>{});
  }

  void show() const {
    if (card_.score.count() == 0) return;
    if (model_.is_regression()) {
      print("Mean squared error = ", brief(card_.score.mean_squared_error()),
            "\nSquared correlation coefficient = ", brief(card_.score.squared_correlation()), '\n');
      return;
    }
    if (!any_known_) warn("none of the file's labels is a class of the model");
    print("Accuracy = ", brief(100 * card_.score.accuracy()), "% (", card_.score.matches(), "/",
          card_.score.count(), ")\nMicro-F1 = ", brief(100 * f1_.micro()),
          "%\nMacro-F1 = ", brief(100 * f1_.macro()), "%\n");
  }

  void report() const {
    print_report(card_, !model_.is_regression(), [&](double label) {
      const auto place = static_cast<std::size_t>(std::ranges::find(classes_, label) - classes_.begin());
      if (place < model_.label_names().size()) return model_.label_names()[place];
      const bool is_stranger = label > 0 && label < strangers_.size() && label - std::floor(label) == 0.5;
      return is_stranger ? std::string{strangers_[static_cast<int>(label)]} : concat(label);
    });
  }

 private:
  double value_of(const std::string& name) {
    const std::vector<std::string>& known = model_.label_names();
    if (const auto found = std::ranges::find(known, name); found != known.end())
      return static_cast<double>(model_.labels()[found - known.begin()]);
    if (const std::optional<double> number = label_number(name); number && known.empty()) return *number;
    return 0.5 + static_cast<double>(strangers_.add(name));  // no class is a fraction
  }

  const forest::model& model_;
  std::vector<double> values_;  ///< Of the file's numbered labels.
  io::id_table strangers_;
  bool any_known_ = false;
  scorecard card_;
  std::vector<double> classes_;
  f1_scores f1_;
};

class prediction_run {
 public:
  prediction_run(const forest::model& model, std::string data_path, const io::read_options& reading,
                 bool probabilities, bool reports)
      : model_(model),
        data_path_(std::move(data_path)),
        reader_(data_path_, reading),
        threads_(reading.threads),
        probability_count_(probabilities ? std::ssize(model.labels()) : 0),
        scores_(model),
        reports_(reports) {
    require_words(reading, reader_, data_path_);
    more_ = reader_.next();
  }

  [[nodiscard]] double operations() const {
    return expected_rows(reader_) * static_cast<double>(model_.tree_count()) * 4000;
  }

  template <class Executor>
  void write(const Executor& exec, io::output_file& output, bool quiet) {
    const forest::predictor predictor{exec, model_};
    progress_line line{"predicting", quiet};
    if (probability_count_ > 0) output.write(header());
    const index_t step = 1 + (index_t{1} << 21) / (1 + share_count());
    for (; more_; more_ = reader_.next()) {
      scores_.note_names(reader_.label_names());
      for (index_t first = 0; first < reader_.rows().rows; first += step) {
        predict(predictor, reader_.rows().slice(first, std::min(step, reader_.rows().rows - first)));
        write_lines(threads_, output, std::ssize(labels_),
                    [&](std::string& text, index_t row) { append_row(text, row); });
        for (std::size_t i = 0; reader_.has_labels() && i < labels_.size(); ++i)
          scores_.add(labels_[i], reader_.labels()[first + i],
                      std::span{probabilities_}.subspan(i * share_count(), reports_ ? share_count() : 0));
      }
      line.show(reader_.position());
    }
    report_skipped(data_path_, reader_);
    warn_of_unknown_levels(data_path_, reader_);
  }

  void print_results() const {
    if (rows_done_ == 0) warn(data_path_, " has no rows");
    scores_.show();
    if (reports_) scores_.report();
  }

 private:
  /// The probabilities that a row needs, to write or to judge.
  [[nodiscard]] index_t share_count() const {
    return reports_ ? std::ssize(model_.labels()) : probability_count_;
  }

  template <class Predictor>
  void predict(const Predictor& predictor, const matrix_view& rows) {
    labels_.resize(rows.rows);
    probabilities_.resize(rows.rows * share_count());
    forest::outputs out{.labels = labels_};
    if (share_count() > 0) out.probabilities = probabilities_;
    try {
      predictor.predict(rows, out);
    } catch (const row_error& bad) {
      throw in_file(data_path_, reader_, bad, rows_done_);
    }
    rows_done_ += rows.rows;
  }

  void append_label(std::string& text, index_t label) const {
    if (model_.label_names().empty()) return append(text, label);
    const std::string& name =
        model_.label_names()[std::ranges::lower_bound(model_.labels(), label) - model_.labels().begin()];
    append_field(text, name, probability_count_ > 0 ? ' ' : '\n');
  }

  [[nodiscard]] std::string header() const {
    std::string text = "labels";
    for (const index_t label : model_.labels()) append_label(text += ' ', label);
    return text + '\n';
  }

  void append_row(std::string& text, index_t row) const {
    if (model_.is_regression()) {
      append(text, labels_[row]);
    } else {
      append_label(text, static_cast<index_t>(labels_[row]));
    }
    for (index_t i = row * probability_count_; i < (row + 1) * probability_count_; ++i)
      append(text, ' ', brief(probabilities_[i]));
    text += '\n';
  }

  const forest::model& model_;
  std::string data_path_;
  io::data_reader reader_;
  int threads_;
  bool more_ = false;
  index_t probability_count_;
  index_t rows_done_ = 0;
  std::vector<double> labels_;
  std::vector<double> probabilities_;
  score_sheet scores_;
  bool reports_;
};

}  // namespace

void forest_predict(arguments& args) {
  bool probabilities = false;
  bool quiet = false;
  bool reports = false;
  io::read_options reading;
  args.option("--probabilities", "write the classes' probabilities after each label",
              [&](const option_value&) { probabilities = true; });
  args.option("-q", "print nothing", [&](const option_value&) { quiet = true; });
  add_report_option(args, reports);
  add_table_options(args, reading);
  add_ignore_option(args, reading);
  const device_options device{args};
  const std::vector<std::string> files = args.parse("DATA MODEL OUTPUT");

  const forest::model model = load_forest(files[1]);
  require(!probabilities || !model.is_regression(), "--probabilities: a regression model has none");
  require(!reports || !quiet, "--report does not go with -q");
  reading.threads = device.threads();
  read_for(model, reading);

  prediction_run run{model, input_path(files[0]), reading, probabilities, reports};
  io::output_file output{output_path(files[2])};
  device.run(run.operations(), [&](const auto& exec) { run.write(exec, output, quiet); });
  output.commit();
  if (!quiet) run.print_results();
}

}  // namespace gpuml::cli
