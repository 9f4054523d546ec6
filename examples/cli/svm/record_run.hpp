// svm-predict with a PMML model: CSV records in, and a line for each, whether it has a prediction or not.
#pragma once

#include "../common/console.hpp"
#include "../common/reports.hpp"
#include "../common/result_lines.hpp"

#include <gpuml/svm.cuh>

namespace gpuml::cli {

struct record_columns {
  bool decision_values = false;
  bool status = false;
  bool reports = false;
};

class record_run {
 public:
  record_run(svm::record_model model, std::string data_path, const io::read_options& reading,
             record_columns columns)
      : model_(std::move(model)),
        data_path_(std::move(data_path)),
        columns_(columns),
        reader_(data_path_, model_, reading),
        threads_(reading.threads),
        more_(reader_.next()),
        card_{.is_regression = model_.labels().empty()} {}

  [[nodiscard]] double operations() const {
    return expected_rows(reader_) *
           static_cast<double>(model_.vector_count() * (8 + std::ssize(model_.fields())));
  }

  template <class Executor>
  void write(const Executor& exec, precision accuracy, bool quiet, io::output_file& output) {
    const svm::record_scorer scorer{exec, model_, {accuracy}};
    const index_t width = columns_.decision_values ? model_.decision_count() : 0;
    const index_t step = 1 + (index_t{1} << 21) / (1 + width);
    progress_line line{"scoring", quiet};
    for (; more_; more_ = reader_.next()) {
      for (index_t first = 0; first < reader_.rows().rows; first += step) {
        const index_t count = std::min(step, reader_.rows().rows - first);
        labels_.resize(count);
        decisions_.resize(count * (ranks_rows() ? 1 : width));
        status_.resize(count);
        scorer.predict(reader_.rows().slice(first, count),
                       {.labels = labels_,
                        .decision_values = !decisions_.empty() ? decisions_ : output_view{},
                        .status = status_});
        write_lines(threads_, output, count,
                    [&](std::string& text, index_t row) { append_row(text, row, width); });
        tally(reader_.labels().data() + first);
      }
      line.show(reader_.position());
    }
  }

  void print_warnings() const {
    if (rows_done_ == 0) warn(data_path_, " has no rows");
    if (reader_.empty_records() > 0)
      warn("rows of empty cells were taken for records: ", reader_.empty_records());
    for (const auto& [field, text] : reader_.unknown_texts()) {
      const bool is_text =
          model_.is_text(std::ranges::find(model_.fields(), field) - model_.fields().begin());
      warn(in_quotes(field), " holds ", in_quotes(text),
           is_text ? ", which the model never mentions" : ", which is not a finite number");
    }
    for (const auto& [status, found] : flagged_) {
      warn("row ", found.first, ' ', describe(status),
           has_prediction(status) ? "" : ", and so got no prediction",
           found.count > 1 ? concat(" (", found.count, " rows in all)") : "");
    }
  }

  /// Over the rows that have both a prediction and a true answer.
  [[nodiscard]] const scorecard& results() const { return card_; }

 private:
  struct occurrences {
    index_t first;
    index_t count = 0;
  };

  static const char* name_of(row_status status) {
    switch (status) {
      case row_status::ok: return "ok";
      case row_status::out_of_range: return "out_of_range";
      case row_status::missing_value: return "missing_value";
      case row_status::overflow: return "overflow";
      default: return "invalid_value";
    }
  }

  [[nodiscard]] bool ranks_rows() const {
    return columns_.reports && model_.labels().size() == 2 && model_.decision_count() == 1;
  }

  void tally(const double* answers) {
    for (std::size_t i = 0; i < labels_.size(); ++i) {
      ++rows_done_;
      if (status_[i] != row_status::ok)
        ++flagged_.try_emplace(status_[i], occurrences{rows_done_}).first->second.count;
      if (!std::isfinite(labels_[i]) || !std::isfinite(answers[i])) continue;
      card_.add(labels_[i], answers[i]);
      if (ranks_rows()) add_margin(card_, {0, 1}, labels_[i], answers[i], decisions_[i]);
    }
  }

  void append_row(std::string& text, index_t row, index_t width) const {
    const bool answered = has_prediction(status_[row]);
    if (!answered) {
      text += "NA";
    } else if (model_.labels().empty()) {
      append(text, exact(labels_[row]));
    } else {
      for (const char c : model_.labels()[static_cast<std::size_t>(labels_[row])])
        text += c == '\n' || c == '\r' ? ' ' : c;
    }
    for (index_t i = row * width; i < (row + 1) * width; ++i)
      append(text, ' ', answered ? concat(exact(decisions_[i])) : "NA");
    if (columns_.status) append(text, ' ', name_of(status_[row]));
    text += '\n';
  }

  svm::record_model model_;
  std::string data_path_;
  record_columns columns_;
  svm::record_reader reader_;
  int threads_;
  bool more_;
  index_t rows_done_ = 0;
  std::vector<double> labels_;
  std::vector<double> decisions_;
  std::vector<row_status> status_;
  std::map<row_status, occurrences> flagged_;
  scorecard card_;
};

}  // namespace gpuml::cli
