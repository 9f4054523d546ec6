#include "support/files.hpp"

#include <gpuml/io/data_reader.hpp>

using namespace gpuml;
using namespace gpuml::testing;

namespace {

template <class T>
std::string npy(const std::string& type, const std::string& shape, const std::vector<T>& values,
                bool by_column = false) {
  std::string header = "{'descr': '" + type + "', 'fortran_order': " + (by_column ? "True" : "False") +
                       ", 'shape': " + shape + ", }";
  header.resize(117, ' ');
  return std::string{"\x93NUMPY\x01\x00\x76\x00", 10} + header + '\n' +
         std::string{reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace

TEST_CASE("the three formats are told apart, and stream the same rows", "[io]") {
  const auto [content, format] = GENERATE(table<std::string, io::data_format>({
      {"# a, b\n1\t1:2\t2:3\n-4 1:5 2:6\n", io::data_format::libsvm},
      {"1,2,3\n-4,5,6\n", io::data_format::csv},
      {"Saved at 12:30\nlabel\ta\tb\n1\t2\t3\n-4\t5\t6\n", io::data_format::csv},
      {npy<double>("<f8", "(2, 3)", {1, 2, 3, -4, 5, 6}), io::data_format::npy},
      {npy<float>("<f4", "(2, 3)", {1, -4, 2, 5, 3, 6}, true), io::data_format::npy},
      {npy<std::int8_t>("|i1", "(2L, 3L)", {1, 2, 3, -4, 5, 6}), io::data_format::npy},
      {npy<std::uint16_t>(">i2", "(2, 3)", {0x100, 0x200, 0x300, 0xfcff, 0x500, 0x600}),
       io::data_format::npy},
  }));
  const scratch_folder folder;
  io::data_reader reader{folder.file(content), {.block_bytes = GENERATE(1, 4096)}};
  CHECK(reader.format() == format);
  std::vector<double> found;
  while (reader.next()) {
    const csr_matrix<double> rows = to_csr(reader.rows());
    for (index_t row = 0; row < rows.rows; ++row) {
      found.insert(found.end(), {reader.labels()[row], rows.values[2 * row], rows.values[2 * row + 1]});
    }
  }
  CHECK(found == std::vector<double>{1, 2, 3, -4, 5, 6});
}

TEST_CASE("a .npy file is used in place, or refused with its cause", "[io]") {
  const scratch_folder folder;
  const std::string good = npy<float>("<f4", "(3,)", {1, 2, 3});
  const io::npy_file file{folder.file(good, "good")};
  CHECK(to_dense(file).values == std::vector<double>{1, 2, 3});
  CHECK(file.read(1, 2).values == std::vector<double>{2, 3});

  for (std::size_t size = 0; size < good.size(); ++size)
    CHECK_THROWS_AS(io::npy_file{folder.file(good.substr(0, size))}, parse_error);
  CHECK_FAILS(io::npy_file{folder.file(npy<float>("<f4", "(4611686018427387904, 4)", {1}))}, parse_error,
              "truncated");
  CHECK_FAILS(io::npy_file{folder.file(npy<float>("<f4", "(1, 1, 1)", {1}))}, parse_error, "3 dimensions");
  CHECK_FAILS(io::npy_file{folder.file(npy<float>("|O", "(1,)", {1}))}, parse_error, "element type '|O'");
  CHECK_FAILS(io::npy_file{folder.file(npy<int>("<i4", "(1,)", {1}))}.view(), parse_error, "read()");
}
