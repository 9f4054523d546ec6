#include "support/files.hpp"
#include "support/text_variants.hpp"

#include <gpuml/io/ratings.hpp>

using namespace gpuml;
using namespace gpuml::testing;

namespace {

std::string listed(const io::rating_list& list) {
  std::string text;
  for (const io::rating& each : list.ratings)
    detail::append(text, list.users[each.user], '/', list.items[each.item], '=', each.value, ' ');
  return text;
}

std::string read(const std::string& text, const io::rating_options& options = {}) {
  return listed(io::read_ratings(scratch_folder{}.file(text), options));
}

const std::string expected = "1/007=4.5 2/007=0 1/B0X=-2 ";

}  // namespace

TEST_CASE("every layout of ratings is recognised", "[io]") {
  const std::string text = GENERATE(
      "1::007::4.5::9\n2::007::0::9\n1::B0X::-2::9\n", "1\t007\t4.5\t9\n2\t007\t0\t9\n1\tB0X\t-2\t9\n",
      "userId,movieId,rating,timestamp\r\n1,007,4.5,9\r\n2,007,0.0,9\r\n1,B0X,-2,9\r\n",
      "007:\n1,4.5,2005-09-06\n2,0,2005-09-06\nB0X:\n1,-2,2005-09-06\n",
      "\"User-ID\";\"ISBN\";\"Book-Rating\"\n\"1\";\"007\";\"4.5\"\n\"2\";\"007\";\"0\"\n\"1\";\"B0X\";\"-"
      "2\"\n",
      "1,007,4.5,9\n2,007,0,9\n1,B0X,-2,9\n",
      "rating,Parent_ASIN,text,user_id\n4.5,007,\"good,\n\"\"very\"\"\",1\n0,007,,2\n-2,B0X,bad,1\n",
      "1 007 4.5\r\n2  007 0\n 1 B0X -2 \n",
      "Exported ratings\n\nuser;item;rating\n1;007;4,5\n# a note\n2;007;0\n1;B0X;-2\n;;\n",
      ",user,item,stars\n0,1,007,4.5\n1,2,007,0\n2,1,B0X,-2e0\n",
      "sep=|\nwho|what|liking\n1|007|4.5\n2|007|0\n1|B0X|-2\n",
      "#user,item,rating\n1, 007, \"4,5\"\n2, 007, 0\n#note\n1, B0X, -2\n");
  CAPTURE(text);
  CHECK(read(text) == expected);
  CHECK(read(text, {.block_bytes = 16}) == expected);
}

TEST_CASE("ratings are the same however the file was saved", "[io]") {
  for (const std::string& text : saved_forms("user,item,rating\n1,007,4.5\n2,007,0\n1,B0X,-2\n")) {
    CAPTURE(text);
    CHECK(read(text) == expected);
  }
}

TEST_CASE("ids come back as written, and pairs need no rating", "[io]") {
  CHECK(read("A2X,B00,5\n#7,\" a,\"\"b\"\"\",1\n") == "A2X/B00=5 #7/ a,\"b\"=1 ");
  CHECK(read("\"1\";\"\\\"043\xe9\\\"\";\"6\"\n") == "1/\"043\xe9\"=6 ");
  CHECK(read("5,x,a\n", {.columns = {"rating", "item", "user"}}) == "a/x=5 ");
  CHECK(read("a,b,c\nu,x,1\n", {.header = true}) == "u/x=1 ");
  CHECK(read("Ann Lee,Apollo 13\nb,x\n", {.values = io::rating_values::optional}) ==
        "Ann Lee/Apollo 13=1 b/x=1 ");
  CHECK(read("user,item,timestamp\na,x,99\n", {.values = io::rating_values::optional}) == "a/x=1 ");
  CHECK(read("nobody,nothing\n1,2,\n", {.values = io::rating_values::ignored}) == "nobody/nothing=1 1/2=1 ");
  CHECK(read("9:\n1,2005-12-19\n8:\n2\n", {.values = io::rating_values::optional}) == "1/9=1 2/8=1 ");
  CHECK(read("").empty());
}

TEST_CASE("a large file, and a folder of files, keep their order", "[io]") {
  const scratch_folder folder;
  std::string text;
  std::string all;
  for (int i = 0; i < 90'000; ++i) {
    if (i % 40'000 == 0) detail::append(text, i, ":\n");
    detail::append(text, i * 31 % 5'003, ',', i % 5, '\n');
    detail::append(all, i * 31 % 5'003, '/', i / 40'000 * 40'000, '=', i % 5, ' ');
  }
  folder.file(text, "a");
  folder.file("u x 1\n", "b");
  CHECK((listed(io::read_ratings(folder.path(), {.threads = 3, .block_bytes = 300'000})) == all + "u/x=1 "));
}

TEST_CASE("a bad line of ratings is refused with its place", "[io]") {
  CHECK_FAILS(read("a,x,1\nb,y,nan\n"), parse_error, "line 2, column 5: expected a finite number");
  CHECK_FAILS(read("a,x,1e39\n"), parse_error, "line 1, column 5");
  CHECK_FAILS(read("a,x,1\nb,y\nc,z,2\n"), parse_error, "line 2");
  CHECK_FAILS(read("a,x,1\n,y,3\n"), parse_error, "a user's id");
  CHECK_FAILS(read("a,x,1\nb,\"y,3\n"), parse_error, "line 2, column 3: this quote");
  CHECK_FAILS(read("user,item,rating\n1,2,3,5\n"), parse_error, "the header has 3 fields");
  CHECK_FAILS(read("a,x,good\nb,y,3\n"), parse_error, "header option");
  CHECK_FAILS(read("a\tx\t1,234\n"), parse_error, "decimal mark");
  CHECK_FAILS(read("user,item\na,x\n"), parse_error, "no column holds the ratings");
}
