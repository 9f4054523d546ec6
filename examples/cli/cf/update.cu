// gpuml cf-update.
#include "../commands.hpp"
#include "writer.hpp"

namespace gpuml::cli {
namespace {

/// `known` is the model's table, and `side` says which ids of the journal's ratings belong with it.
std::vector<std::string> known_ids(const std::string& path, const io::id_table& known,
                                   const std::vector<rating_edits>& journal,
                                   std::string rating_edit::* side) {
  if (path.empty()) return {};
  io::id_table all = known;
  for (const rating_edits& entry : journal) {
    for (const rating_edit& each : entry.ratings) all.add(each.*side);
  }
  std::vector<std::string> ids;
  for (const int number : read_known_ids(path, all)) ids.emplace_back(all[number]);
  return ids;
}

}  // namespace

void cf_update(arguments& args) {
  using value = const option_value&;
  std::string pairs;
  std::string users;
  std::string items;
  bool quiet = false;
  preference preferred = preference::neither;
  args.option("--remove PAIRS", "remove these ratings first", [&](value v) { pairs = v.text(); });
  args.option("--remove-users FILE", "and these users, one a line", [&](value v) { users = v.text(); });
  args.option("--remove-items FILE", "and these items", [&](value v) { items = v.text(); });
  add_prefer_option(args, preferred);
  args.option("-q", "print nothing", [&](value) { quiet = true; });
  const rating_files input{args};
  const std::vector<std::string> files = args.parse("[RATINGS] MODEL");
  const bool removes = !(pairs + users + items).empty();
  require(removes || files.size() == 2 || preferred != preference::neither,
          "there is nothing to change: give RATINGS, or something to remove");
  model_update turn{files.back(), preferred};
  const cf::model& old = turn.old().model();
  const cf::changes changed = turn.after_journal(
      {files.size() == 2 ? input.read(files[0], needs_of(old.settings()), removes) : io::rating_list{},
       pairs.empty() ? io::rating_list{} : input.read(pairs, {io::rating_values::ignored}, true),
       known_ids(users, old.users(), turn.old().edits(), &rating_edit::user),
       known_ids(items, old.items(), turn.old().edits(), &rating_edit::item)});
  const auto ratings = static_cast<double>(old.ratings().values.size() + changed.ratings.ratings.size());
  const cf::model updated =
      build_on(input.device, operations(ratings, old.users().size() + changed.ratings.users.size()), quiet,
               [&](const auto& exec, const cf::build_options& options) {
                 return cf::update(exec, old, changed, options);
               });
  turn.commit(updated);
  if (!quiet) print_size(updated);
}

}  // namespace gpuml::cli
