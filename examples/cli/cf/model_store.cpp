// Two files cannot be swapped at once. So the old journal first gains a mark that says what the new model
// lacks, then the model is swapped, and then the journal. Each state on the way reads rightly.
#include "model_store.hpp"

#include "../common/console.hpp"
#include "carry_over.hpp"
#include "pending_edits.hpp"

#include <gpuml/cf/model_file.hpp>
#include <gpuml/io/output_file.hpp>

namespace gpuml::cli {
namespace {

namespace fs = std::filesystem;

/// A model is known by the checksum that ends its file. 0 if there is no such file.
std::uint64_t checksum_of(const std::string& path) {
  std::uint64_t checksum = 0;
  std::error_code unreadable;
  if (!fs::is_regular_file(path, unreadable)) return 0;
  const descriptor file{path, O_RDONLY};
  return ::pread(file.get(), &checksum, 8, status_of(file.get()).st_size - 8) == 8 ? checksum : 0;
}

bool are_one_file(const std::string& a, const std::string& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing);
}

void sync_folder_of(const std::string& file) {
  const descriptor folder{model_paths::folder_of(file), O_RDONLY};
  if (folder && ::fsync(folder.get()) != 0 && errno != EINVAL) throw_errno("write", file);
}

void remove_file(const std::string& file) {
  if (::unlink(file.c_str()) != 0 && errno != ENOENT) throw_errno("remove", file);
  sync_folder_of(file);
}

void put_in_place(const std::string& draft, const std::string& target) {
  if (::rename(draft.c_str(), target.c_str()) != 0) throw_errno("replace", target);
  sync_folder_of(target);
}

/// The next content of a file, beside it. Only the holder of that file's lock may make one.
class draft {
 public:
  template <class Write>
  draft(const std::string& target, const Write& write) : path_(model_paths::hidden(target, "draft")) {
    struct stat old{};
    const bool exists = ::stat(target.c_str(), &old) == 0;
    if (exists && ::access(target.c_str(), W_OK) != 0) throw_errno("write", target);
    ::unlink(path_.c_str());
    write(path_);
    if (!exists) return;
    // A server must still be able to write a journal that root has replaced. Others cannot give files away.
    if (::chown(path_.c_str(), old.st_uid, old.st_gid) != 0)
      std::ignore = ::chown(path_.c_str(), -1, old.st_gid);
    ::chmod(path_.c_str(), old.st_mode & 0777U);
  }

  draft(const draft&) = delete;
  draft& operator=(const draft&) = delete;
  ~draft() { ::unlink(path_.c_str()); }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

draft draft_of(const cf::model& model, const model_paths& paths) {
  return {paths.model, [&](const std::string& path) { cf::save(model, path); }};
}

file_lock lock_model(const model_paths& paths) {
  return {model_paths::hidden(paths.model, "lock"), paths.name};
}

file_lock lock_journal(const model_paths& paths) {
  return {model_paths::hidden(paths.journal, "lock"), paths.journal};
}

file_lock lock_for_update(const model_paths& paths) {
  require(!paths.is_stream(), paths.name, " is not a regular file, so it cannot be updated");
  if (::access(paths.name.c_str(), F_OK) != 0) throw_errno("open", paths.name);
  return lock_model(paths);
}

/// A build may be there to replace a damaged model.
cf::model load_or_empty(const std::string& path) try { return cf::load(path); } catch (const parse_error&) {
  return {};
}

/// Whether its edits have been handed on, to a model or to another journal.
bool is_spent(const journal_content& content) {
  return content.entries.empty() || is_mark(content.entries.back());
}

}  // namespace

model_store::model_store(const std::string& name, preference preferred)
    : model_store(model_paths{name}, preferred) {
  read(nullptr);
  if (!notice_.empty()) warn(notice_);
}

/// A link has a journal apart from its model's if it used to lead to another model, or from version 1.
journal_content model_store::open_journal() {
  if (paths_.is_stream()) return {};
  journal_ = journal{paths_.own_journal};
  journal_content own = journal_.read();
  if (paths_.name == paths_.model || are_one_file(paths_.named_journal, paths_.own_journal)) return own;
  journal of_link{paths_.named_journal};
  journal_content other = of_link.read();
  require(is_spent(own) || is_spent(other), "both the journal ", own.path, " and the journal ", other.path,
          " have edits for ", paths_.name, ". Move the first into the model with: gpuml cf-serve --fold ",
          paths_.model);
  if (other.entries.empty() || !is_spent(own)) return own;
  journal_ = std::move(of_link);
  return other;
}

/// The model of `known` is used if the file is still that.
void model_store::read(const model_store* known) {
  journal_content content;
  // A journal that is read while the model stays the same is that model's.
  do {
    checksum_ = checksum_of(paths_.name);
    const bool is_known = known != nullptr && checksum_ != 0 && known->checksum_ == checksum_;
    model_ = is_known ? known->model_ : cf::load(paths_.name);
    content = open_journal();
  } while (checksum_of(paths_.name) != checksum_);

  pending_edits pending{content, checksum_};
  edits_ = std::move(pending.entries);
  has_entries_ = !content.entries.empty();
  can_append_ = content.model == checksum_ && std::ranges::none_of(content.entries, is_mark) &&
                are_one_file(content.path, paths_.journal) && !fs::is_symlink(paths_.journal);
  if (!pending.model) {
    for (rating_edits& each : edits_) each.follow(model_);
  } else if (pending.model != checksum_) {
    notice_ = carry_to(model_);
  }
}

/// Makes the edits follow that model, and returns what the user should be told.
std::string model_store::carry_to(const cf::model& model) {
  const carry_over merged{edits_, model, preferred_ == preference::journal};
  const std::vector<rating_edit>& conflicts = merged.conflicts();
  std::string notice =
      concat("the journal ", journal_.path(), " was written for another model than this ", paths_.name);
  if (!conflicts.empty()) {
    append(notice, ", and both have changed ", conflicts.size(), " of its ratings, such as that of user ",
           in_quotes(conflicts[0].user), " for item ", in_quotes(conflicts[0].item));
    require(preferred_ != preference::neither, notice,
            ". Give cf-update or cf-serve --prefer model or --prefer journal, or put the old model back");
    append(notice, ". For those, the ", preferred_ == preference::model ? "model" : "journal", " wins");
  }
  edits_.clear();
  if (merged.rest().size() == 0) return conflicts.empty() ? "" : notice;
  edits_.push_back(merged.rest());
  return concat(notice, ". Edits carried over: ", merged.rest().size());
}

void model_store::reload(const model_store* known) {
  model_store next{model_paths{paths_.name}, preferred_};
  next.read(known);
  if (!next.notice_.empty()) warn(next.notice_);
  // The open journal holds this server's claim.
  if (can_append_ && !is_stale(next.paths_) && next.checksum_ == checksum_)
    next.journal_ = std::move(journal_);
  next.generation_ = generation_ + 1;
  next.wanted_bytes_ = wanted_bytes_;
  *this = std::move(next);
}

bool model_store::is_stale(const model_paths& now) const {
  return now.journal != paths_.journal || journal_.has_changed() ||
         (!can_append_ && !are_one_file(journal_.path(), now.journal) && fs::exists(now.journal));
}

void model_store::prepare_to_write(const model_paths& now) {
  if (now.is_stream()) throw io_error{now.name + " is not a regular file, so it has no journal"};
  const std::uint64_t checksum = checksum_of(now.name);
  if (is_stale(now) || (checksum != checksum_ && checksum != refused_checksum_)) {
    try {
      reload(this);
    } catch (const error& fault) {
      // The journal says which model it follows, so it can go on following the old one.
      if (is_stale(now)) throw io_error{fault.what()};
      refused_checksum_ = checksum;
      warn("the reload failed, so edits go on following the old model: ", fault.what());
    }
  }
  if (can_append_) {
    journal_.claim();
    link_journal(true);
    return;
  }
  if (journal_.exists()) journal_.claim();
  write_journal("");
  reopen_journal();
}

void model_store::record(std::vector<rating_edits> batch) {
  const model_paths now{paths_.name};
  const file_lock turn = lock_journal(now);
  prepare_to_write(now);
  // One line, so that a torn write is never followed by a whole one.
  std::string entry;
  for (rating_edits& each : batch) {
    each.follow(model_);
    append(entry, entry.empty() ? "" : ",", stored_text(each));
  }
  if (batch.size() > 1) entry = concat('[', entry, ']');
  wanted_bytes_ = entry.size();
  edits_.reserve(std::bit_ceil(edits_.size() + batch.size()));
  journal_.append(entry);
  std::ranges::move(batch, std::back_inserter(edits_));
  has_entries_ = true;
}

void model_store::fold(std::mutex& guard, const std::function<index_t()>& foldable, const updater& update) {
  std::unique_lock lock{guard};
  const model_paths paths = paths_;
  const index_t generation = generation_;
  const cf::model old = model_;
  const std::vector<rating_edits> taken{edits_.begin(), edits_.begin() + foldable()};
  lock.unlock();
  if (taken.empty()) return;
  const file_lock turn = lock_model(paths);
  const cf::model folded = update(old, merge_edits(old, taken));
  const draft next = draft_of(folded, paths);
  const std::scoped_lock to_swap{guard};
  const model_paths now{paths.name};
  const file_lock journal_turn = lock_journal(now);
  // Another writer has had its turn, and has seen to the journal.
  if (generation != generation_ || !can_append_ || is_stale(now) || checksum_of(now.name) != checksum_)
    return;
  take_folded(folded, next.path(), std::ssize(taken));
}

void model_store::take_folded(const cf::model& folded, const std::string& model_draft, index_t count) {
  std::vector<rating_edits> edits{edits_.begin() + count, edits_.end()};
  for (rating_edits& each : edits) each.follow(folded);
  std::uint64_t checksum = checksum_of(model_draft);
  const auto swap_states = [&] {
    std::swap(edits, edits_);
    std::swap(checksum, checksum_);
  };
  swap_states();
  can_append_ = false;
  try {
    write_journal(model_draft);
  } catch (...) {
    swap_states();
    throw;
  }
  model_ = folded;
  has_entries_ = !edits_.empty();
  reopen_journal();
}

void model_store::reopen_journal() {
  journal_ = journal{paths_.journal};
  journal_.read();
  can_append_ = journal_.exists();
  if (can_append_) journal_.claim();
}

void model_store::check_room() {
  const model_paths now{paths_.name};
  const file_lock turn = lock_journal(now);
  prepare_to_write(now);
  journal_.check_room(wanted_bytes_);
}

/// Makes the journal hold `edits_` and follow `checksum_`, which is that of the draft if there is one.
void model_store::write_journal(const std::string& model_draft) {
  std::vector<std::string> entries(edits_.size());
  std::ranges::transform(edits_, entries.begin(), stored_text);
  const bool swaps_model = !model_draft.empty();
  // Whatever can fail for want of room comes before the first change.
  std::optional<draft> next;
  if (!swaps_model || !entries.empty()) {
    next.emplace(paths_.journal, [&](const std::string& path) {
      io::output_file file{path};
      file.write(journal::text_of(checksum_, entries));
      file.commit();
    });
  }
  const bool moves = !are_one_file(journal_.path(), paths_.journal);
  if (has_entries_ && (swaps_model || moves)) journal_.append(mark_for(checksum_, entries));
  if (swaps_model) put_in_place(model_draft, paths_.model);
  if (!next && !journal_.exists()) return;
  next ? put_in_place(next->path(), paths_.journal) : remove_file(paths_.journal);
  link_journal(next.has_value());
}

/// Makes the journal of a link lead to that of its model.
void model_store::link_journal(bool exists) const {
  const std::string& link = paths_.named_journal;
  if (link == paths_.own_journal || link == paths_.journal || !model_paths::can_make(link)) return;
  if (!exists) {
    remove_file(link);
  } else if (!are_one_file(link, paths_.journal)) {
    const std::string next = model_paths::hidden(link, "draft");
    ::unlink(next.c_str());
    if (::symlink(fs::relative(paths_.journal, model_paths::folder_of(link)).c_str(), next.c_str()) != 0)
      throw_errno("write", link);
    put_in_place(next, link);
  }
}

void model_store::replace(const std::string& name, const cf::model& built) {
  model_store store{model_paths{name}, preference::model};
  if (store.paths_.is_stream()) {
    cf::save(built, name);
    return;
  }
  const file_lock turn = lock_model(store.paths_);
  const draft next = draft_of(built, store.paths_);
  const file_lock journal_turn = lock_journal(store.paths_);
  const journal_content content = store.open_journal();
  const std::uint64_t old_checksum = checksum_of(name);
  pending_edits pending{content, old_checksum};
  store.edits_ = std::move(pending.entries);
  if (!pending.model && !store.edits_.empty() && old_checksum != 0) {
    const cf::model old = load_or_empty(name);
    for (rating_edits& each : store.edits_) each.follow(old);
  }
  store.has_entries_ = !content.entries.empty();
  store.checksum_ = checksum_of(next.path());
  const std::string notice =
      pending.model.value_or(old_checksum) == store.checksum_ ? "" : store.carry_to(built);
  store.write_journal(next.path());
  if (!notice.empty()) warn(notice);
}

model_update::model_update(const std::string& name, preference preferred)
    : turn_(lock_for_update(model_paths{name})), old_(name, preferred) {}

cf::changes model_update::after_journal(cf::changes own) {
  removed_.add(removals_of(own), 0);
  return merge_edits(old_.model_, old_.edits_, std::move(own));
}

void model_update::commit(const cf::model& updated) const {
  const draft next = draft_of(updated, old_.paths_);
  const file_lock journal_turn = lock_journal(old_.paths_);
  model_store now{old_.paths_, old_.preferred_};
  now.read(&old_);
  const auto [taken, rest] = std::ranges::mismatch(old_.edits_, now.edits_);
  if (now.checksum_ != old_.checksum_ || taken != old_.edits_.end())
    throw io_error{old_.paths_.name +
                   " or its journal was replaced meanwhile, so nothing was changed; try again"};
  now.edits_.erase(now.edits_.begin(), rest);
  // What was rated before an erasure ended is erased too.
  for (rating_edits& each : now.edits_) {
    std::erase_if(each.ratings, [&](const rating_edit& edit) { return removed_.of_rating(edit) >= 0; });
    each.follow(updated);
  }
  std::erase_if(now.edits_, [](const rating_edits& each) { return each.size() == 0; });
  now.checksum_ = checksum_of(next.path());
  now.write_journal(next.path());
}

}  // namespace gpuml::cli
