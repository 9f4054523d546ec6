#include "support/raw_tables.hpp"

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

forest::model table_model() {
  const table data = raw_table(60, 2, 6);
  forest::model model = forest::train(cpu{}, data.x, data.y, forest::tree{.max_depth = 3}, forest::bagged{2},
                                      {.categorical = raw_categories})
                            .model;
  constexpr auto category = io::column_kind::category;
  model.name_columns(
      {{{"a"}, {"b", category, {"x", "y", "z"}}, {"c"}, {"d", category}, {"e", category}, {"f"}},
       {"outcome", category, {"no", "yes"}}});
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

TEST_CASE("a file has version 2 only for what version 1 cannot hold", "[forest]") {
  const scratch_folder folder;
  forest::model model = table_model();
  const std::string bytes = bytes_of(model);
  CHECK((bytes[12] == 2 && bytes_of(small_model())[12] == 1));
  const forest::model loaded = forest::load(folder.file(bytes));
  CHECK((bytes_of(loaded) == bytes && loaded.takes_missing()));
  CHECK(loaded.categorical() == raw_categories);
  CHECK(loaded.schema().features[1].levels == std::vector<std::string>{"x", "y", "z"});
  CHECK(loaded.schema().label == io::column{"outcome", io::column_kind::category, {"no", "yes"}});
  CHECK_FAILS(model.name_columns({std::vector<io::column>(6)}), invalid_argument,
              "categories are not the model's");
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
  const bool is_raw = GENERATE(false, true);
  const std::string bytes = bytes_of(is_raw ? table_model() : small_model());
  const csr_matrix<double> rows = to_csr((is_raw ? raw_table(30, 2, 6) : random_table({30, 3, 1, 3})).x);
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
      } catch (const row_error&) {
        REQUIRE(is_raw);  // it no longer takes missing values
      }
    }
  }
  CHECK(refused > 500);
}

}  // namespace
}  // namespace gpuml::testing
