#include "support/forest_reference.hpp"

namespace gpuml::testing {
namespace {

forest::model small_model() {
  const table data = random_table({40, 3, 1, 3});
  forest::model model =
      forest::train(cpu{}, data.x, data.y, forest::tree{.max_depth = 3}, forest::bagged{2}).model;
  model.name_labels({"one", "", "thrée, \"3\"\n"});
  model.name_features({"a", "b", "c"});
  return model;
}

/// With its checksum made right again.
std::string resealed(std::string bytes) {
  io::detail::checksum sum;
  sum.add(bytes.data(), bytes.size() - 8);
  const std::uint64_t value = sum.value();
  std::memcpy(&bytes[bytes.size() - 8], &value, 8);
  return bytes;
}

TEST_CASE("a model survives saving and loading", "[forest]") {
  const scratch_folder folder;
  forest::model model = small_model();
  const forest::model loaded = forest::load(folder.file(bytes_of(model)));
  CHECK(same_bytes(loaded, model));
  CHECK(loaded.label_names() == model.label_names());
  CHECK(loaded.feature_names() == model.feature_names());
  CHECK(loaded.importances() == model.importances());
  CHECK_FAILS(model.name_labels({"few"}), invalid_argument, "1 names for 3 classes");
  CHECK_FAILS(forest::save({}, folder.path("file")), invalid_argument, "no trees");
  CHECK_THROWS_AS(forest::load(folder.path("absent")), io_error);
}

TEST_CASE("every cut and every altered byte of a model file is refused", "[forest]") {
  const scratch_folder folder;
  const std::string bytes = bytes_of(small_model());
  for (std::size_t place = 0; place < bytes.size(); ++place) {
    std::string altered = bytes;
    altered[place] = static_cast<char>(altered[place] ^ 1 << place % 8);
    CAPTURE(place);
    REQUIRE_THROWS_AS(forest::load(folder.file(altered)), parse_error);
    REQUIRE_THROWS_AS(forest::load(folder.file(bytes.substr(0, place))), parse_error);
  }
  CHECK_FAILS(forest::load(folder.file(bytes.substr(0, 200))), parse_error, "cut short");
  CHECK_FAILS(forest::load(folder.file(bytes + "\n")), parse_error, "length has changed");
  CHECK_FAILS(forest::load(folder.file("svm_type c_svc\n")), parse_error, "not a gpuml forest model");
  CHECK_FAILS(forest::load(folder.file(resealed(std::string{bytes}.replace(12, 1, "\x09")))), parse_error,
              "format version 9");
  CHECK_FAILS(forest::load(folder.file(resealed(std::string{bytes}.replace(8, 4, "else")))), parse_error,
              "another kind");
}

TEST_CASE("a file with a right checksum and wrong content is refused, or is safe to run", "[forest]") {
  const scratch_folder folder;
  const std::string bytes = bytes_of(small_model());
  const csr_matrix<double> rows = to_csr(random_table({30, 3, 1, 3}).x);
  int refused = 0;
  for (std::size_t place = 16; place < bytes.size() - 8; ++place) {
    for (const char value : {'\x00', '\x01', '\x7f', '\xff'}) {
      std::string altered = bytes;
      altered[place] = value;
      try {
        for (const double probability :
             forest::predictor{cpu{}, forest::load(folder.file(resealed(altered)))}.probabilities(rows))
          REQUIRE((probability >= 0 && probability <= 1));
      } catch (const parse_error&) {
        ++refused;
      }
    }
  }
  CHECK(refused > 500);
}

}  // namespace
}  // namespace gpuml::testing
