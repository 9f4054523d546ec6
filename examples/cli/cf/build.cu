// gpuml cf-build.
#include "../commands.hpp"
#include "build_flags.hpp"
#include "writer.hpp"

namespace gpuml::cli {

void cf_build(arguments& args) {
  const build_flags flags{args};
  bool quiet = false;
  args.option("-q", "print nothing", [&](const option_value&) { quiet = true; });
  rating_files input{args};
  const std::vector<std::string> files = args.parse("RATINGS MODEL");
  input.tells_columns = !quiet;
  const cf::settings chosen = flags.settings();
  require(!chosen.repeats || chosen.half_life > 0, "--repeats needs --half-life");
  check_writable(output_path(files[1]));
  const io::rating_list ratings = input.read(files[0], needs_of(chosen));
  make_model(input.device, operations(static_cast<double>(ratings.ratings.size()), ratings.users.size()),
             files[1], quiet, [&](const auto& exec, const cf::build_options& options) {
               return cf::build(exec, ratings, flags.similarity, chosen, options);
             });
}

}  // namespace gpuml::cli
