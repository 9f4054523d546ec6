// The flags of LIBSVM's svm-train, which svm-grid takes too.
#pragma once

#include "../common/reports.hpp"
#include "../common/tables.hpp"

#include <gpuml/svm.cuh>

#include <algorithm>
#include <filesystem>

namespace gpuml::cli {

inline std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

/// Whether a job can take a raw table, or must.
enum class table_use : std::uint8_t { never, if_raw, always };

class training_options {
 public:
  svm::any_kernel kernel;
  svm::formulation form;
  svm::train_options options;
  index_t folds = 0;
  std::optional<metric> judged_by;
  svm::table_options preparation;
  bool quiet = false;
  device_options device;

  explicit training_options(arguments& args) : device(args) {
    const auto real = [&](const char* flag, const char* help, double& target) {
      args.option(flag, help, [&target](const option_value& value) { target = value.number<double>(); });
    };
    const auto yes_or_no = [&](const char* flag, const char* help, bool& target) {
      args.option(flag, help,
                  [&target](const option_value& value) { target = value.choice({"0", "1"}) == 1; });
    };
    args.option("-s TYPE", "0 C-SVC (default), 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR",
                [this](const option_value& value) {
                  form.type = static_cast<svm::model_type>(value.choice({"0", "1", "2", "3", "4"}));
                });
    args.option("-t KERNEL", "0 linear, 1 polynomial, 2 RBF (default), 3 sigmoid, 4 precomputed",
                [this](const option_value& value) {
                  kernel.type = static_cast<svm::kernel_type>(value.choice({"0", "1", "2", "3", "4"}));
                });
    args.option("-d DEGREE", "of the polynomial (default 3)",
                [this](const option_value& value) { kernel.degree = value.number<int>(); });
    real("-g GAMMA", "(default 1 / the largest feature index)", kernel.gamma);
    real("-r COEF0", "(default 0)", kernel.coef0);
    real("-c COST", "C (default 1)", form.c);
    real("-n NU", "(default 0.5)", form.nu);
    real("-p EPSILON", "of epsilon-SVR's loss (default 0.1)", form.epsilon);
    real("-e TOLERANCE", "of the stopping test (default 0.001)", options.tolerance);
    args.option("-m MEGABYTES", "accepted and not needed; see --memory-budget",
                [](const option_value& value) {
                  if (value.number<double>() <= 0) value.refuse("a positive number");
                });
    yes_or_no("-h 0|1", "use shrinking (default 1)", options.shrinking);
    yes_or_no("-b 0|1", "fit a probability model (default 0)", options.probability);
    args.option("-wLABEL WEIGHT", "multiply C for one class", [this](const option_value& value) {
      class_weights_.emplace_back(value.option.substr(2), value.number<double>());
    });
    args.option("-v FOLDS", "cross-validate", [this](const option_value& value) {
      folds = value.number<index_t>();
      if (folds < 2) value.refuse("at least 2 folds");
    });
    args.option("-q", "print only cross-validation results", [this](const option_value&) { quiet = true; });
    args.option("--seed N", "for folds (default 1, which gives LIBSVM's)",
                [this](const option_value& value) { options.seed = value.number<unsigned>(); });
    args.option("--max-iterations N", "for each problem",
                [this](const option_value& value) { options.max_iterations = value.number<index_t>(); });
    args.option("--sample-weights FILE", "one weight a line, for each row",
                [this](const option_value& value) { weights_path_ = value.text(); });
    add_precision_option(args, "f32 (default) or f64", precision_);
    add_metric_option(args, judged_by);
    args.option("--standardize", "CSV: give every feature a mean of 0 and a variance of 1",
                [this](const option_value&) { preparation.standardize = true; });
    args.option("--categorical A,B,...", "CSV: columns whose numbers name categories",
                [this](const option_value& value) { reading_.categorical = value.list(); });
    add_table_options(args, reading_);
    add_ignore_option(args, reading_);
  }

  /// Reads the data, which stays valid while these options live. A file that is not all numbers is a `table`.
  io::dataset<matrix_view> load(const std::string& path, table_use tables) {
    // LIBSVM checks a parameter only where the kernel uses it.
    if (kernel.type != svm::kernel_type::polynomial) kernel.degree = 3;
    if (kernel.type == svm::kernel_type::linear || kernel.type == svm::kernel_type::precomputed)
      kernel.gamma = 0;
    options.precision = precision_.value_or(precision::f32);
    reading_.threads = device.threads();
    if (!weights_path_.empty()) {
      const auto table = io::read_csv(input_path(weights_path_), {.label = "none", .unpack = unpack}).x;
      require(table.columns == 1, weights_path_, " must hold one weight a line");
      weights_ = table.values;
    }
    io::dataset<matrix_view> data = read(path, tables);
    report_skipped(path, *reader_);
    drop_skipped(weights_, *reader_);
    if (!weights_path_.empty()) options.sample_weights = weights_;
    require(data.x.rows > 0, path, " has no rows");
    require(!data.y.empty() || form.type == svm::model_type::one_class, path, " has no label column");
    for (const auto& [name, weight] : class_weights_) {
      const int label = label_named(name);
      form.class_weights.push_back({label, weight});
      if (std::ranges::find(data.y, label) == data.y.end())
        warn("class label ", name, " specified in weight is not found");
    }
    if (folds > data.x.rows) warn("there are more folds than rows, so one row is left out at a time");
    return data;
  }

  [[nodiscard]] const io::table* table() const { return table_.get(); }
  [[nodiscard]] metric judging_metric() const {
    return judged_by.value_or(is_regression(form.type) ? metric::mean_squared_error : metric::accuracy);
  }

  [[nodiscard]] svm::scored_grid cross_validate(const std::string& path, const io::dataset<matrix_view>& data,
                                                const std::vector<svm::grid_point<>>& points) {
    svm::scored_grid found;
    run(path, data.x, folds * std::ssize(points), [&](const auto& exec) {
      found = table_ ? svm::grid_search(exec, *table_, preparation, points, judging_metric(), folds, options)
                     : svm::grid_search(exec, data.x, data.y, points, judging_metric(), folds, options);
    });
    return found;
  }

  [[nodiscard]] std::vector<std::string> feature_names() const { return reader_->schema().distinct_names(); }

  /// Calls `work(executor)` for `fits` trainings on the data, showing progress.
  template <class Work>
  void run(const std::string& path, const matrix_view& x, index_t fits, const Work& work) {
    progress_line line{"training", quiet};
    options.progress = line.callback();
    const double row_cost =
        16 + static_cast<double>(x.layout == layout::csr ? x.entries / x.rows : x.columns);
    const auto rows = static_cast<double>(x.rows);
    try {
      device.run(rows * rows * row_cost * static_cast<double>(fits * (options.probability ? 5 : 1)), work);
    } catch (const row_error& bad) {
      throw in_file(path, *reader_, bad);
    }
  }

 private:
  static constexpr const char* pmml_hint =
      "only PMML can hold a table's preprocessing: name a MODEL that ends in .pmml";

  io::dataset<matrix_view> read(const std::string& path, table_use tables) {
    require(!judged_by || folds > 0, "--metric needs -v");
    require(!judged_by || (judged_by >= metric::mean_squared_error) == is_regression(form.type),
            "--metric: that is for ", is_regression(form.type) ? "classification" : "regression");
    if (tables == table_use::always || preparation.standardize || !reading_.categorical.empty()) {
      require(tables != table_use::never, pmml_hint);
      return read_table(path);
    }
    try {
      reader_ = std::make_unique<io::data_reader>(input_path(path), reading_);
      return reader_->read_all();
    } catch (const parse_error& fault) {
      if (!std::filesystem::is_regular_file(path) || !is_raw_table(path)) throw;
      require(tables != table_use::never, fault.what(), ". If the table is meant to have words or blanks, ",
              pmml_hint);
    }
    if (!quiet) note(path, " has words or blanks, so it is taken as a raw table");
    return read_table(path);
  }

  bool is_raw_table(const std::string& path) try {
    read_table(path);
    return true;
  } catch (const error&) {
    return false;
  }

  io::dataset<matrix_view> read_table(const std::string& path) {
    if (!table_) {
      io::read_options raw = reading_;
      raw.raw_cells = true;
      raw.text_labels = !is_regression(form.type);
      reader_ = std::make_unique<io::data_reader>(input_path(path), raw);
      require(reader_->format() == io::data_format::csv, path,
              " is not a CSV table, which PMML and its preprocessing need");
      io::dataset<matrix_view> data = reader_->read_all();
      warn_of_doubtful(path, "label", reader_->doubtful_label());
      table_ = std::make_unique<io::table>(io::table{to_dense(data.x), std::move(data.y), reader_->schema()});
    }
    return {table_->x, table_->y};
  }

  [[nodiscard]] int label_named(const std::string& name) const {
    if (!table_ || table_->schema.label.levels.empty()) return option_value{"-w", {name}}.number<int>();
    const std::vector<std::string>& words = table_->schema.label.levels;
    return static_cast<int>(std::ranges::find(words, name) - words.begin());
  }

  std::vector<std::pair<std::string, double>> class_weights_;
  std::unique_ptr<io::table> table_;
  std::optional<precision> precision_;
  io::read_options reading_;
  std::unique_ptr<io::data_reader> reader_;
  std::string weights_path_;
  std::vector<double> weights_;
};

}  // namespace gpuml::cli
