// gpuml svm-grid: the options, result file and lines of LIBSVM's grid.py, with all points solved side by
// side.
#include "../commands.hpp"
#include "../common/word_file.hpp"
#include "grid_plot.hpp"
#include "training_options.hpp"

#include <gpuml/svm.cuh>

namespace gpuml::cli {
namespace {

/// Exponents of two. Empty: the parameter is not searched.
struct axis {
  std::vector<double> values;
  bool from_flag = false;  ///< grid.py holds its defaults as integers, and prints them so.

  static axis stepping(double begin, double end, double step, bool from_flag) {
    require(step != 0 && (end - begin) / step >= 0 && (end - begin) / step < 1000,
            "a range's step must lead from its begin to its end in fewer than 1000 steps");
    std::vector<double> ascending;
    for (double value = begin; step > 0 ? value <= end : value >= end;
         value += step) {  // NOLINT(*-float-loop-counter): as grid.py
      require(std::abs(value) <= 1000 && value + step != value,
              "a range's exponents must be from -1000 to 1000");
      ascending.push_back(value);
    }
    return {coarse_to_fine(ascending), from_flag};
  }

  static axis parse(const option_value& value) {
    if (value.text() == "null") return {};
    const option_value parts{value.option, value.list()};
    if (parts.words.size() != 3) value.refuse("BEGIN,END,STEP or null");
    return stepping(parts.number<double>(0), parts.number<double>(1), parts.number<double>(2), true);
  }

  /// The middle value, then those of the two halves in turn.
  static std::vector<double> coarse_to_fine(const std::vector<double>& values) {
    if (values.size() <= 1) return values;
    const auto middle = values.begin() + std::ssize(values) / 2;
    const std::vector<double> left = coarse_to_fine({values.begin(), middle});
    const std::vector<double> right = coarse_to_fine({middle + 1, values.end()});
    std::vector<double> ordered{*middle};
    for (std::size_t i = 0; i < left.size(); ++i) {
      ordered.push_back(left[i]);
      if (i < right.size()) ordered.push_back(right[i]);
    }
    return ordered;
  }

  [[nodiscard]] std::size_t count() const { return std::max<std::size_t>(values.size(), 1); }
  [[nodiscard]] double at(std::size_t i) const { return values.empty() ? 0 : values[i]; }
};

/// As Python prints a float.
std::string python_float(double value) {
  std::string text;
  const bool plain = value == 0 || (std::abs(value) >= 1e-4 && std::abs(value) < 1e16);
  put_number(text, value, plain ? std::chars_format::fixed : std::chars_format::scientific);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

using place = grid_scores::key_type;

class grid {
 public:
  axis c = axis::stepping(-5, 15, 2, false);
  axis gamma = axis::stepping(3, -15, -2, false);

  /// grid.py's order, which refines whichever axis is coarser so far. Ties for the best depend on it.
  [[nodiscard]] std::vector<place> places() const {
    std::vector<place> order;
    for (std::size_t i = 0, j = 0; i < c.count() || j < gamma.count();) {
      if (i * gamma.count() < j * c.count()) {
        for (std::size_t k = 0; k < j; ++k) order.emplace_back(c.at(i), gamma.at(k));
        ++i;
      } else {
        for (std::size_t k = 0; k < i; ++k) order.emplace_back(c.at(k), gamma.at(j));
        ++j;
      }
    }
    return order;
  }

  /// Each searched parameter, as `<name><value><separator>`.
  [[nodiscard]] std::string describe(const place& at, bool exponents, const char* c_name,
                                     const char* gamma_name, const char* separator) const {
    const auto part = [&](const axis& searched, double exponent, const char* name) -> std::string {
      if (searched.values.empty()) return "";
      if (!exponents) return concat(name, python_float(std::exp2(exponent)), separator);
      return concat(name, searched.from_flag ? python_float(exponent) : concat(exponent), separator);
    };
    return part(c, at.first, c_name) + part(gamma, at.second, gamma_name);
  }
};

/// Lines such as `log2c=5 log2g=-7 rate=84.4`. Returns the file's text.
std::string read_results(const std::string& path, grid_scores& scores) {
  std::string text;
  for (word_file lines{path}; lines.next();) {
    std::map<std::string, double> fields{{"log2c", 0}, {"log2g", 0}};
    for (const std::string_view word : lines.words()) {
      fields[std::string{word.substr(0, word.find('='))}] = lines.number(word.substr(word.find('=') + 1));
      append(text, word, ' ');
    }
    text.back() = '\n';
    if (!fields.contains("rate")) lines.fail(lines.words().back(), "the line has no rate");
    scores[{fields["log2c"], fields["log2g"]}] = fields["rate"];
  }
  return text;
}

/// The metric, to the digits that svm-train prints.
std::vector<double> search(training_options& chosen, const grid& axes, const std::vector<place>& places,
                           const std::string& path) {
  const io::dataset<matrix_view> data = chosen.load(path, table_use::if_raw);
  std::vector<svm::grid_point<>> points(places.size(), {chosen.kernel, chosen.form});
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (!axes.c.values.empty()) points[i].formulation.c = std::exp2(places[i].first);
    if (!axes.gamma.values.empty()) points[i].kernel.gamma = std::exp2(places[i].second);
  }
  std::vector<double> rates;
  if (points.empty()) return rates;
  const svm::scored_grid found = chosen.cross_validate(path, data, points);
  for (const svm::validation& point : found.points) {
    if (!point.converged)
      warn("training did not converge at ",
           axes.describe(places[rates.size()], true, "log2c=", "log2g=", " "));
    const double rate = shown_value(found.values[rates.size()], chosen.judging_metric());
    rates.push_back(to_number<double>(concat(brief(rate))).value_or(rate));
  }
  return rates;
}

struct file_options {
  std::optional<std::string> out;
  std::optional<std::string> png;
  std::optional<std::string> resume;
  std::optional<std::string> gnuplot;

  explicit file_options(arguments& args) {
    const auto text = [&](const char* flag, const char* help, std::optional<std::string>& target) {
      args.option(flag, help,
                  [&target](const option_value& value) { target = value.words.empty() ? "" : value.text(); });
    };
    text("-out FILE|null", "the result file (default DATA.out)", out);
    text("-png PICTURE", "the contour plot (default DATA.png)", png);
    text("-gnuplot PROGRAM", "what draws it, or null (default gnuplot, if it is installed)", gnuplot);
    text("-resume [FILE]", "skip the points in this result file (default DATA.out)", resume);
    args.option("-svmtrain PROGRAM", "accepted and not needed", [](const option_value&) {});
  }

  /// Resuming from the result file adds to it, and loses nothing.
  void declare(file_uses& uses, const std::string& name, bool draws) const {
    const std::string results = out.value_or(name + ".out");
    if (results != "null") uses.writes("-out", results);
    if (draws) uses.writes("-png", png.value_or(name + ".png"));
    if (resume && (results == "null" || !is_same_file(resumed(name), results)))
      uses.reads("-resume", resumed(name));
  }

  [[nodiscard]] std::string resumed(const std::string& name) const {
    return resume.value_or("").empty() ? name + ".out" : resume.value_or("");
  }
};

}  // namespace

void svm_grid(arguments& args) {
  grid axes;
  args.option("-log2c BEGIN,END,STEP", "exponents of C, or null (default -5,15,2)",
              [&](const option_value& value) { axes.c = axis::parse(value); });
  args.option("-log2g BEGIN,END,STEP", "exponents of gamma, or null (default 3,-15,-2)",
              [&](const option_value& value) { axes.gamma = axis::parse(value); });
  const file_options files{args};
  training_options chosen{args};
  chosen.folds = 5;
  const std::string path = args.parse("DATA")[0];
  require(!axes.c.values.empty() || !axes.gamma.values.empty(), "-log2c and -log2g cannot both be null");
  const std::string name = base_name(path);
  const bool draws = files.gnuplot != "null" && axes.c.count() > 1 && axes.gamma.count() > 1;
  files.declare(args.files(), name, draws);

  grid_scores scores;
  std::string results = files.resume ? read_results(files.resumed(name), scores) : "";
  std::optional<io::output_file> output;
  if (files.out != "null") output.emplace(output_path(files.out.value_or(name + ".out")));
  std::vector<place> order = axes.places();
  std::erase_if(order, [&](const place& at) { return scores.contains(at); });
  const std::vector<double> rates = search(chosen, axes, order, path);

  const double sign = is_loss(chosen.judging_metric()) ? -1 : 1;
  std::optional<place> best;
  const auto show = [&](const char* source, const place& at) {
    const bool tie =
        best && scores[at] == scores[*best] && at.second == best->second && at.first < best->first;
    if (!best || tie || sign * scores[at] > sign * scores[*best]) best = at;
    print('[', source, "] ", axes.describe(at, true, "", "", " "), python_float(scores[at]), " (best ",
          axes.describe(*best, false, "c=", "g=", ", "), "rate=", python_float(scores[*best]), ")\n");
  };
  for (const auto& resumed : scores) show("resumed", resumed.first);
  for (std::size_t i = 0; i < order.size(); ++i) {
    scores[order[i]] = rates[i];
    show("local", order[i]);
    append(results, axes.describe(order[i], true, "log2c=", "log2g=", " "), "rate=", python_float(rates[i]),
           '\n');
  }
  const place winner = best.value_or(place{});
  print(axes.describe(winner, false, "", "", " "), python_float(scores[winner]), '\n');
  if (output) {
    output->write(results);
    output->commit();
  }
  if (!ranks::is_first() || !draws) return;
  const std::string title =
      concat(name, ": best ", axes.describe(winner, true, "log2(C) = ", "log2(gamma) = ", ", "),
             brief(scores[winner]));
  const bool drawn = plot_grid(files.gnuplot.value_or("gnuplot"), files.png.value_or(name + ".png"), title,
                               title_of(chosen.judging_metric()), scores);
  if (!drawn && (files.gnuplot || files.png)) warn("gnuplot could not draw the plot");
}

}  // namespace gpuml::cli
