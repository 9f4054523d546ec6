// Tables with words and missing cells.
#include "support/files.hpp"
#include "support/text_variants.hpp"

#include <gpuml/io/data_reader.hpp>

#include <cmath>
#include <random>

namespace gpuml::testing {
namespace {

using detail::concat;
using words = std::vector<std::string>;
constexpr auto category = io::column_kind::category;

io::table table_of(const std::string& text, const io::read_options& options = {}) {
  const scratch_folder folder;
  return io::read_table(folder.file(text), options);
}

/// With -1 for a missing cell.
std::vector<double> shown(std::vector<double> values) {
  std::ranges::replace_if(values, [](double value) { return std::isnan(value); }, -1);
  return values;
}

/// A column `a` of these cells, and a label.
std::string column_of(int rows, const std::function<std::string(int)>& cell) {
  std::string text = "a,label\n";
  for (int row = 0; row < rows; ++row) text += concat(cell(row), ',', row % 2, '\n');
  return text;
}

const std::string people =
    "age,town,member,paid\n"
    "31,Oslo,TRUE,yes\n"
    "NA,Bergen,FALSE,no\n"
    "47.5,,true,no\n"
    "?, Oslo,,yes\n"
    "8,\"Mo, Rana\",False,no\n";

TEST_CASE("a table's columns have names, kinds and levels, however it was saved", "[io][table]") {
  const io::schema expected{{{"age"}, {"town", category, {"Bergen", "Mo, Rana", "Oslo"}}, {"member"}},
                            {"paid", category, {"no", "yes"}}};
  for (const std::string& text : saved_forms(people)) {
    const io::table found = table_of(text, {.label = "paid"});
    CHECK(found.schema == expected);
    CHECK(shown(found.x.values) == std::vector<double>{31, 2, 1, -1, 0, 0, 47.5, -1, 1, -1, 2, -1, 8, 1, 0});
    CHECK(found.y == std::vector<double>{1, 0, 0, 1, 0});
  }
  CHECK(expected.categorical() == std::vector<index_t>{1});
  CHECK(table_of(people, {.label = "paid", .ignore = {"TOWN", "1"}}).schema.distinct_names() ==
        words{"member"});
  CHECK_FAILS(table_of(people), parse_error, "which of its 4 columns is the label");
  CHECK_FAILS(table_of(people, {.label = "paid", .ignore = {"paid"}}), parse_error,
              "both ignored and needed");
  CHECK_FAILS(table_of(people, {.label = "paid", .ignore = {"city"}}), parse_error, "no column 'city'");
}

TEST_CASE("every mark of a missing cell is one in either kind of column", "[io][table]") {
  for (const std::string mark : {"", "NA", "NaN", "NULL", "N/A", "?", "\"\"", " NA "}) {
    const io::table found = table_of(concat("n,w,label\n1,x,0\n", mark, ',', mark, ",1\n2,y,0\n"));
    CAPTURE(mark);
    CHECK(shown(found.x.values) == std::vector<double>{1, 0, -1, -1, 2, 1});
  }
  // These are missing among numbers, and levels among words.
  const io::table found = table_of("n,w,label\n1,None,0\nNone,-,1\n-,brick,0\n");
  CHECK(shown(found.x.values) == std::vector<double>{1, 1, -1, 0, -1, 2});
}

TEST_CASE("a stray word among numbers is an error that names its cell", "[io][table]") {
  for (const int place : {0, 2500, 99'999}) {
    const std::string text =
        column_of(100'000, [&](int row) { return row == place ? "1O" : concat(row % 3); });
    CHECK_FAILS(
        table_of(text), parse_error,
        concat("line ", place + 2, ", column 1: expected a finite number in field 'a', but found '1O'"));
    CHECK(table_of(text, {.categorical = {"a"}}).schema.features[0].levels == words{"0", "1", "1O", "2"});
  }
  const auto refused = [](const std::function<std::string(int)>& cell, const char* word) {
    CHECK_FAILS(table_of(column_of(300, cell)), parse_error, concat("found '", word, "'"));
  };
  refused([](int row) { return row % 4 == 1 ? "unknown" : concat(row * 0.5); }, "unknown");
  refused([](int row) { return concat('$', row % 50, ".25"); }, "$0.25");
  refused([](int row) { return row % 9 == 8 ? "inf" : concat(row); }, "inf");
}

TEST_CASE("numbers among many words are levels, and so are True and False", "[io][table]") {
  const auto levels = [](const std::function<std::string(int)>& cell) {
    return table_of(column_of(400, cell)).schema.features[0].levels;
  };
  CHECK(levels([](int row) { return words{"0", "1.0", "1", "3+"}[row % 4]; }) == words{"0", "1", "3+"});
  CHECK(levels([](int row) { return row == 7 ? "FAL SE" : words{"TRUE", "FALSE"}[row % 2]; }) ==
        words{"FAL SE", "FALSE", "TRUE"});
  CHECK(levels([](int row) { return concat(row % 4 == 0 ? "PC " : "", 1000 + row % 280); }).size() == 280);
}

TEST_CASE("a column of ids is refused, unless it is named", "[io][table]") {
  const std::string text = column_of(200, [](int row) { return concat("customer-", row % 195); });
  CHECK_FAILS(table_of(text), parse_error,
              "its own word in field 'a', as an id or free text would; leave it out with the ignore option");
  CHECK(table_of(text, {.ignore = {"a"}}).x.columns == 0);
  CHECK(table_of(text, {.categorical = {"a"}}).schema.features[0].levels.size() == 195);
}

TEST_CASE("a table of words alone loses no row to its header", "[io][table]") {
  const std::string rows = "y,n,left\nn,n,right\ny,y,left\n?,y,right\nn,y,left\n";
  for (const std::string header : {"", "first,second,party\n", "Votes\nfirst,second,party\n"}) {
    const io::table found = table_of(header + rows, {.label = "3"});
    CAPTURE(header);
    CHECK(found.y == std::vector<double>{0, 1, 0, 1, 0});
    CHECK(found.schema.label.name == (header.empty() ? "" : "party"));
  }
}

TEST_CASE("a schema reads another table as the first was read", "[io][table]") {
  const io::read_options same{.schema = table_of(people, {.label = "paid"}).schema};
  const std::string text =
      "id,PAID,member,town,age\nk,maybe,TRUE,Oslo,1\nl,,TR UE,Paris,None\nm,no,0,Bergen,3\n";
  const io::table found = table_of(text, same);
  CHECK(shown(found.x.values) == std::vector<double>{1, 2, 1, -1, -1, -1, 3, 0, 0});
  CHECK(shown(found.y) == std::vector<double>{2, -1, 0});
  CHECK(found.schema.label.levels == words{"no", "yes", "maybe"});
  CHECK(table_of("town,member,age\nOslo,,\n", same).y.empty());
  CHECK_FAILS(table_of("age,town,member\nold,Oslo,1\n", same), parse_error, "line 2, column 1");
  CHECK_FAILS(table_of("age,member\n1,1\n", same), parse_error, "needs a column 'town'");

  const scratch_folder folder;
  io::data_reader reader{folder.file(text), same};
  REQUIRE(reader.next());
  CHECK(shown(to_dense(reader.rows()).values) == shown(found.x.values));
  CHECK(reader.unknown_levels() == 2);
  CHECK_FAILS((io::data_reader{folder.path("file"), {.label = "paid", .raw_cells = true}}.next()),
              invalid_argument, "schema");
  CHECK_FAILS(io::read_csv(folder.path("file"), same), invalid_argument, "read_table");
}

TEST_CASE("a table is the same for any blocks and threads", "[io][table]") {
  std::mt19937 random{3};
  std::string text = "late,many,label\n";
  std::vector<double> expected;
  for (int row = 0; row < 30'000; ++row) {
    const int many = static_cast<int>(random() % 900);
    const int late = row < 20'000 ? -1 : row % 2;
    text += concat(late < 0 ? "" : words{"a", "b"}[late], ",w", 100 + many, ',', row * 0.25, '\n');
    expected.insert(expected.end(), {1. * late, 1. * many});
  }
  for (const index_t block_bytes : {1000, 200'000, 8 << 20}) {
    const io::table found =
        table_of(text, {.threads = block_bytes == 1000 ? 1 : 3, .block_bytes = block_bytes});
    CHECK((shown(found.x.values) == expected));
    CHECK(found.y.back() == 29'999 * 0.25);
  }
}

TEST_CASE("a no-break space in a level is a blank", "[io]") {
  const io::table table = table_of("town,label\nNew York,1\nNew\u00a0York,0\nOslo\u00a0,1\n");
  CHECK(table.schema.features[0].levels == words{"New York", "Oslo"});
  CHECK(table.x.values == std::vector<double>{0, 0, 1});
}

}  // namespace
}  // namespace gpuml::testing
