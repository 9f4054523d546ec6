#include "support/files.hpp"

#include <gpuml/io/output_file.hpp>

using namespace gpuml;
using namespace gpuml::testing;
namespace fs = std::filesystem;

TEST_CASE("the old file stays whole until the commit", "[io]") {
  const scratch_folder folder;
  const std::string path = folder.file("old");
  io::output_file{path}.write("abandoned");
  CHECK(read_file(path) == "old");
  CHECK(folder.file_count() == 1);

  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("file", folder.path("link"));
  io::output_file file{folder.path("link")};
  file.write("new");
  CHECK(read_file(path) == "old");
  file.commit();
  CHECK(read_file(path) == "new");
  CHECK(fs::is_symlink(folder.path("link")));
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(folder.file_count() == 2);
}

TEST_CASE("a write that cannot succeed is an error", "[io]") {
  const scratch_folder folder;
  CHECK_FAILS(io::output_file{folder.path("absent/file")}, io_error, "No such file");
  CHECK_FAILS(io::output_file{folder.path()}, io_error, "directory");
  CHECK_FAILS(io::output_file{"/dev/full"}.write("x"), io_error, "No space");
}
