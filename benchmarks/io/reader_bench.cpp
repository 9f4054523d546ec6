// The text readers, on files that are made here and kept in the build folder. peers/readers.py reads the
// same.
#include "support/harness.hpp"

#include <gpuml/io/data_reader.hpp>
#include <gpuml/io/output_file.hpp>

#include <cmath>

namespace gpuml::bench {
namespace {

constexpr index_t file_rows = 200'000;
constexpr index_t row_values = 40;

double value_at(index_t i) { return std::round(1e6 * uniform(9, i)) / 1e4; }

/// `append(text, row, column)` writes one value, with what goes before it.
std::string text_file(const char* name, void (*append)(std::string&, index_t, index_t)) {
  std::string path = testing::build_folder() / name;
  std::string text;
  for (index_t row = 0; row < file_rows; ++row) {
    for (index_t column = 0; column < row_values; ++column) append(text, row, column);
  }
  io::output_file file{path};
  file.write(text + '\n');
  file.commit();
  return path;
}

template <class Read>
void time_reader(benchmark::State& state, const std::string& path, const Read& read) {
  std::vector<double> values;
  time_median(state, 5, [&] { values = read(); });
  expect(std::ssize(values) == file_rows * row_values, "there are ", values.size(), " values");
  for (index_t i = 0; i < std::ssize(values); ++i)
    expect(values[i] == value_at(i), "value ", i, " is ", values[i]);
  state.counters["megabytes"] = static_cast<double>(std::filesystem::file_size(path)) / 1e6;
}

void read_libsvm(benchmark::State& state, int threads) {
  const std::string path = text_file("rows.libsvm", [](std::string& text, index_t row, index_t column) {
    if (column == 0) detail::append(text, row > 0 ? "\n" : "", row % 2);
    detail::append(text, ' ', 1 + 25 * column + row % 25, ':', value_at(row * row_values + column));
  });
  time_reader(state, path, [&] { return io::read_libsvm(path, {.threads = threads}).x.values; });
}

void read_csv(benchmark::State& state, int threads) {
  const std::string path = text_file("rows.csv", [](std::string& text, index_t row, index_t column) {
    if (column == 0) detail::append(text, row > 0 ? "\n" : "", row % 2);
    detail::append(text, ',', value_at(row * row_values + column));
  });
  time_reader(state, path, [&] { return io::read_csv(path, {.threads = threads}).x.values; });
}

const workload reader_workloads[] = {
    {"read/libsvm", [](benchmark::State& state) { read_libsvm(state, 1); }},
    {"read/libsvm-threads", [](benchmark::State& state) { read_libsvm(state, 0); }},
    {"read/csv", [](benchmark::State& state) { read_csv(state, 1); }},
    {"read/csv-threads", [](benchmark::State& state) { read_csv(state, 0); }},
};

}  // namespace
}  // namespace gpuml::bench
