// The times of ratings, and tables of items' attributes.
#include "support/files.hpp"

#include <gpuml/io/attribute_file.hpp>
#include <gpuml/io/ratings.hpp>

namespace gpuml::testing {
namespace {

/// 2024-02-29 at noon in Greenwich, by date(1).
constexpr double leap_noon = 1'709'208'000;

TEST_CASE("a time is the same however it is written", "[io]") {
  for (const char* text : {"1709208000", "1709208000000", "1709208000000000", "1.709208e18",
                           "2024-02-29T12:00:00Z", "2024-02-29 12:00", "2024/02/29 12:00:00.000 UTC",
                           "2024-02-29T13:30:00+01:30", "2024-02-29 07:00:00 -0500", "2024-03-01T00:00+12"}) {
    CAPTURE(text);
    CHECK(io::parse_time(text) == leap_noon);
  }
  CHECK(io::parse_time("1969-12-31") == -86400);
  CHECK(io::parse_time("1970-01-01T00:00:01.5") == 1.5);
  for (const char* text : {"", "2023-02-29", "01/02/2024", "2024-02", "2024-0229", "2024-02-29T25:00",
                           "2024-02-29 noon", "nan", "1e300"}) {
    CAPTURE(text);
    CHECK(!io::parse_time(text));
  }
}

TEST_CASE("a ratings file's times are found by their name or their look", "[io]") {
  const scratch_folder folder;
  const auto read = [&](const std::string& text, const std::vector<std::string>& columns = {}) {
    return io::read_ratings(
        folder.file(text),
        {.values = io::rating_values::optional, .columns = columns, .times = io::rating_values::required});
  };
  const std::vector<double> midnights{leap_noon - 43200, leap_noon + 43200};
  for (const char* text :
       {"a::x::5::1709164800\nb::y::4::1709251200\n", "a,x,2024-02-29\nb,y,2024-03-01\n",
        "day;created_at;user;item\n4;1709164800000;a;x\n5;1709251200000;b;y\n",
        "user,item,date\na,x,20240229\nb,y,20240301\n", "7:\n1,5,2024-02-29\n8:\n2,4,2024-03-01\n"}) {
    CAPTURE(text);
    CHECK(read(text).times == midnights);
  }
  CHECK(read("3,a,x\n90,b,y\n", {"time", "user", "item"}).times == std::vector<double>{3, 90});
  CHECK(io::read_ratings(folder.file("a,x,5\n"), {.times = io::rating_values::optional}).times.empty());
  CHECK_FAILS(read("user,item,rating,year\na,x,5,2024\n"), parse_error, "no column holds the times");
  CHECK_FAILS(read("user,item,created,updated\na,x,2024-02-29,2024-03-01\n"), parse_error,
              "more than one column");
  CHECK_FAILS(read("user,item,date\na,x,2024-02-29\nb,y,01/03/2024\n"), parse_error,
              "line 3, column 5: expected a Unix time");
}

TEST_CASE("a table of attributes gives each item its cells", "[io]") {
  const scratch_folder folder;
  const auto cells_of = [&](const std::string& text, const std::string& item_column = "") {
    const io::attribute_table table = io::read_attributes(folder.file(text), {.item_column = item_column});
    std::string cells;
    for (int item = 0; item < table.items.size(); ++item) {
      cells += table.items[item];
      for (const io::attribute& each : table.columns)
        detail::append(cells, ' ', each.name, '=', each.cells[each.codes[item]]);
      cells += ';';
    }
    return cells;
  };
  CHECK(cells_of("title,movieId,genres\r\n\"Up, \"\"2\"\"\",007,A|B\r\n\r\nDown,8,\r\n") ==
        "007 title=Up, \"2\" genres=A|B;8 title=Down genres=;");
  CHECK(cells_of("id;price;tag\na;1,5;x\na;1,5;y\n") == "a price=1.5 tag=x|y;");
  CHECK(cells_of("part\tkind\na\tx\n", "Part") == "a kind=x;");
  CHECK_FAILS(cells_of("part,kind\na,x\n"), parse_error, "the item column option");
  CHECK_FAILS(cells_of("1,x\n2,y\n"), parse_error, "needs a header");
  CHECK_FAILS(cells_of("sku,kind\na,x\nb,y\nc,y,z\n"), parse_error,
              "line 4, column 1: the header has 2 fields");
}

}  // namespace
}  // namespace gpuml::testing
