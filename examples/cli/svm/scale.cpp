// gpuml svm-scale: LIBSVM's flags, range file and output. It streams, and so needs no GPU and little memory.
#include "../commands.hpp"
#include "../common/in_order.hpp"
#include "../common/tables.hpp"
#include "files.hpp"

#include <algorithm>
#include <filesystem>
#include <unordered_map>

namespace gpuml::cli {
namespace {

/// Calls `visit(index, value)` for a row's entries, by LIBSVM's index. A reader's rows are CSR with 64-bit
/// offsets, or dense.
template <class Visitor>
void for_each_item(const matrix_view& rows, index_t row, const Visitor& visit) {
  const index_t shift = rows.first_index == 0 ? 0 : 1;
  const auto value = [&](index_t place) -> double {
    return rows.type == element_type::f32 ? static_cast<const float*>(rows.values)[place]
                                          : static_cast<const double*>(rows.values)[place];
  };
  if (rows.layout == layout::csr) {
    const index_t* offsets = static_cast<const index_t*>(rows.offsets) + row;
    for (index_t i = offsets[0] - rows.first_entry; i < offsets[1] - rows.first_entry; ++i)
      visit(rows.indices[i] + shift, value(i));
  } else {
    for (index_t column = 0; column < rows.columns; ++column)
      visit(column + shift, value(row * rows.row_stride + column * rows.column_stride));
  }
}

/// A data file that can be read twice. A pipe is kept in memory.
class data_passes {
 public:
  data_passes(std::string path, io::read_options options)
      : path_(std::move(path)), options_(std::move(options)) {}

  /// The last pass's.
  [[nodiscard]] const io::data_reader& reader() const { return *reader_; }

  /// Calls `visit(rows, labels)` for each block.
  template <class Visitor>
  void pass(const char* activity, const Visitor& visit) {
    progress_line line{activity, false};
    if (!whole_) {
      reader_ = std::make_unique<io::data_reader>(path_, options_);
      if (!std::filesystem::is_regular_file(path_)) whole_ = reader_->read_all();
    }
    if (whole_) return visit(whole_->x, whole_->y);
    while (reader_->next()) {
      visit(reader_->rows(), reader_->labels());
      line.show(reader_->position());
    }
  }

 private:
  std::string path_;
  io::read_options options_;
  std::unique_ptr<io::data_reader> reader_;
  std::optional<io::dataset<matrix_view>> whole_;
};

class observations {
 public:
  void add(const matrix_view& rows, const std::vector<double>& labels) {
    if (rows.layout == layout::dense && rows.rows > 0) width_ = rows.columns;
    for (index_t row = 0; row < rows.rows; ++row, ++rows_) {
      targets_.add(labels.empty() ? 0 : labels[row]);
      for_each_item(rows, row, [&](index_t index, double value) {
        if (!std::isfinite(value)) throw row_error{rows_, describe(row_status::not_finite)};
        features_[index].add(value);
        ++items_;
      });
    }
  }

  [[nodiscard]] index_t items() const { return items_; }

  /// A table's features. 0 for LIBSVM text.
  [[nodiscard]] index_t width() const { return width_; }

  [[nodiscard]] svm::interval targets() const {
    return targets_.count > 0 ? targets_.seen : svm::interval{0, 0};
  }

  /// The features that vary. An absent entry is a zero.
  [[nodiscard]] std::vector<svm::scaling_ranges::feature> varying() const {
    std::vector<svm::scaling_ranges::feature> found;
    for (auto [index, values] : features_) {
      if (values.count < rows_) values.add(0);
      if (values.seen.lower != values.seen.upper) found.push_back({index, values.seen});
    }
    std::ranges::sort(found, {}, &svm::scaling_ranges::feature::index);
    return found;
  }

 private:
  struct extent {
    svm::interval seen{HUGE_VAL, -HUGE_VAL};
    index_t count = 0;

    void add(double value) {
      seen = {std::min(seen.lower, value), std::max(seen.upper, value)};
      ++count;
    }
  };

  std::unordered_map<index_t, extent> features_;
  extent targets_;
  index_t width_ = 0;
  index_t rows_ = 0;
  index_t items_ = 0;
};

class scaled_writer {
 public:
  scaled_writer(const svm::scaling_ranges& ranges, int threads) : ranges_(ranges), threads_(threads) {
    for (const feature& range : ranges.features) {
      append_item(zeros_, range, 0);
      zero_starts_.push_back(zeros_.size());
    }
  }

  [[nodiscard]] index_t items() const { return items_; }

  void write(const matrix_view& rows, const std::vector<double>& labels) {
    const index_t rows_per_piece = 1 + 4096 / (1 + std::ssize(zeros_) / 128);
    format_in_order(
        threads_, rows.rows, rows_per_piece,
        [&](std::string& text, index_t row) {
          append_row(text, rows, row, labels.empty() ? 0 : labels[row]);
        },
        [&](const std::string& text) {
          items_ += std::ranges::count(text, ':');
          std::fwrite(text.data(), 1, text.size(), stdout);
        });
  }

 private:
  using feature = svm::scaling_ranges::feature;

  void append_item(std::string& text, const feature& range, double value) const {
    const double scaled =
        range.observed.lower == range.observed.upper ? 0 : rescale(value, range.observed, ranges_.scaled);
    if (scaled != 0) append(text, range.index, ':', brief(scaled), ' ');
  }

  void append_row(std::string& text, const matrix_view& rows, index_t row, double label) const {
    append(text,
           exact(ranges_.target ? rescale(label, ranges_.target->observed, ranges_.target->scaled) : label),
           ' ');
    const std::vector<feature>& features = ranges_.features;
    auto next = features.begin();
    const auto append_zeros = [&](auto end) {
      const std::size_t start = zero_starts_[next - features.begin()];
      text.append(zeros_, start, zero_starts_[end - features.begin()] - start);
      next = end;
    };
    for_each_item(rows, row, [&](index_t index, double value) {
      if (next != features.end() && next->index < index)
        append_zeros(std::ranges::lower_bound(next, features.end(), index, {}, &feature::index));
      if (next != features.end() && next->index == index) append_item(text, *next++, value);
    });
    append_zeros(features.end());
    text += '\n';
  }

  const svm::scaling_ranges& ranges_;
  std::string zeros_;  ///< The items of a row of zeros, which are most of the output for sparse rows.
  std::vector<std::size_t> zero_starts_{0};
  int threads_;
  index_t items_ = 0;
};

/// Takes the features from a range file, and says which of the data's it lacks.
void restore(svm::scaling_ranges& ranges, svm::scaling_ranges restored) {
  for (const auto& seen : ranges.features) {
    const auto found =
        std::ranges::lower_bound(restored.features, seen.index, {}, &svm::scaling_ranges::feature::index);
    if (found != restored.features.end() && found->index == seen.index) continue;
    // LIBSVM never saves index 0, and does the same.
    if (seen.index == 0) restored.features.insert(found, seen);
    warn("feature index ", seen.index, " is not in the range file, so it is scaled ",
         seen.index == 0 ? "by its range in this data" : "to 0");
  }
  if (!restored.target) restored.target = ranges.target;
  ranges = std::move(restored);
}

/// A table's width must be known later, to tell whether it has a label. Without names, a last feature that is
/// constant is saved for that.
void save(svm::scaling_ranges ranges, index_t width, const std::string& path) {
  if (ranges.feature_names.empty() && width > (ranges.features.empty() ? 0 : ranges.features.back().index))
    ranges.features.push_back({width, {0, 0}});
  svm::save_ranges(ranges, path);
}

}  // namespace

void svm_scale(arguments& args) {
  svm::scaling_ranges ranges;
  std::string restore_path;
  std::optional<std::string> save_path;
  io::read_options reading;
  args.option("-l LOWER", "(default -1)",
              [&](const option_value& value) { ranges.scaled.lower = value.number<double>(); });
  args.option("-u UPPER", "(default 1)",
              [&](const option_value& value) { ranges.scaled.upper = value.number<double>(); });
  args.option("-y LOWER UPPER", "scale the labels too", [&](const option_value& value) {
    ranges.target = {{value.number<double>(0), value.number<double>(1)}, {}};
    if (ranges.target->scaled.lower >= ranges.target->scaled.upper)
      value.refuse("a lower end below the upper");
  });
  args.option("-s FILE", "save the ranges", [&](const option_value& value) { save_path = value.text(); });
  args.option("-r FILE", "use saved ranges", [&](const option_value& value) { restore_path = value.text(); });
  add_table_options(args, reading);
  const device_options device{args};
  const std::string path = args.parse("DATA")[0];
  require(ranges.scaled.lower < ranges.scaled.upper, "-l must be below -u");
  require(!save_path || restore_path.empty(), "-s and -r cannot be combined");
  require(!save_path || !is_standard_output(*save_path),
          "-s needs a file of its own, since the rows go to standard output");
  if (save_path) check_writable(*save_path);
  const std::optional<svm::scaling_ranges> restored = read_ranges(restore_path);
  if (restored && !restored->feature_names.empty()) {
    reading.feature_names = restored->feature_names;
    reading.features = std::ssize(restored->feature_names);
  }
  reading.threads = device.threads();

  data_passes data{input_path(path), reading};
  observations seen;
  try {
    data.pass("measuring",
              [&](const matrix_view& rows, const std::vector<double>& labels) { seen.add(rows, labels); });
  } catch (const row_error& bad) {
    throw in_file(path, data.reader(), bad);
  }
  report_skipped(path, data.reader());
  ranges.feature_names = data.reader().schema().distinct_names();
  ranges.features = seen.varying();
  if (ranges.target) ranges.target->observed = seen.targets();
  if (restored) restore(ranges, *restored);
  if (save_path) save(ranges, seen.width(), *save_path);
  require(seen.width() == 0 || ranges.features.empty() || ranges.features.back().index <= seen.width(), path,
          " has ", seen.width(), " feature columns, but the range file has more; set --label or --columns");

  scaled_writer writer{ranges, device.threads()};
  data.pass("scaling",
            [&](const matrix_view& rows, const std::vector<double>& labels) { writer.write(rows, labels); });
  if (writer.items() > seen.items()) {
    warn("the non-zeros grew from ", seen.items(), " to ", writer.items(),
         "; if the features are sparse and not negative, use -l 0");
  }
}

}  // namespace gpuml::cli
